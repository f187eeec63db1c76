"""Limits of detection and quantitation of a least-squares calibration line, in units of x."""

import math
import operator
from fractions import Fraction
from typing import NamedTuple

from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Points
from linfit.notices import Notice, NoticeCode
from linfit.numeric import student
from linfit.numeric.rounding import compute_sqrt, divide_or_none

_ICH_FACTORS = Fraction("3.3"), Fraction(10)
_MIN_REPLICATE_COUNT = 3  # Fewer replicates do not estimate their own variance.
_DIN_K = 3  # At the limit of quantitation, the interval's half-width is 1/k of the result.


class DetectionLimits(NamedTuple):
    lod: float | None = None
    loq: float | None = None
    din_decision: float | None = None
    din_detection: float | None = None
    din_quantitation: float | None = None


def compute_limits(line: LineFit, points: Points) -> tuple[DetectionLimits, list[Notice]]:
    """Return the limits, and notices that explain any missing ones."""
    line = line.ols_fit  # The standards define the limits with OLS errors.
    model, covariance, residual_summary = line.model, line.covariance, line.residual_summary
    if model.log:
        return DetectionLimits(), [Notice(NoticeCode.LOG_FIT_HAS_NO_LIMITS)]
    if residual_summary is None:
        return DetectionLimits(), [Notice(NoticeCode.LIMITS_NEED_LEAST_SQUARES)]
    if covariance is None or residual_summary.variance is None or not line.slope:
        return DetectionLimits(), [Notice(NoticeCode.LIMITS_NEED_SLOPE)]
    blank_variance = residual_summary.variance
    if model.weighting:
        low_variance = _estimate_low_reading_variance(points, residual_summary.variance)
        blank_variance = max(low_variance, Fraction(*covariance.compute_variance((0, 1))))
    ich = [compute_sqrt(blank_variance * (factor / line.slope) ** 2) for factor in _ICH_FACTORS]
    if model.weighting or model.through_origin or model.confidence <= 0.5:
        return _round_limits(ich), [Notice(NoticeCode.DIN_NOT_APPLICABLE)]

    reading_variance = residual_summary.variance.as_integer_ratio()
    one_sided = student.compute_critical_value(
        float(2 * Fraction(repr(model.confidence)) - 1), covariance.df
    )
    decision = Fraction(one_sided) * compute_sqrt(
        Fraction(*line.compute_inverse_variance((0, 1), reading_variance))
    )
    # Solve x = k·t·SE(x), where (k·t·SE)² = c + g·(x − x̄)². Take the smaller positive root.
    factor = (
        _DIN_K * Fraction(student.compute_critical_value(model.confidence, covariance.df))
    ) ** 2
    c = factor * Fraction(
        *line.compute_inverse_variance(covariance.pivot.as_integer_ratio(), reading_variance)
    )
    g, mean = factor * covariance.slope_variance / line.slope**2, covariance.pivot
    discriminant = c * (1 - g) + g * mean**2
    denominator = g * mean + compute_sqrt(discriminant) if discriminant >= 0 else -math.inf
    if c and denominator <= 0:
        notice = Notice(NoticeCode.NO_DIN_QUANTITATION)
        return _round_limits([*ich, decision, 2 * decision]), [notice]
    quantitation = (c + g * mean**2) / Fraction(denominator) if c else c
    return _round_limits([*ich, decision, 2 * decision, quantitation]), []


def _estimate_low_reading_variance(points: Points, unit_weight_variance: Fraction) -> Fraction:
    """Return the variance of one reading of the lowest standard in a weighted fit."""
    lowest = points.select(points.x.compare(operator.eq, points.x.bounds[0]))
    if lowest.size >= _MIN_REPLICATE_COUNT:
        return lowest._replace(w=None).compute_sums().compute_centred_sums()[2] / (lowest.size - 1)
    assert lowest.w
    inverse_weights = (1 / lowest.w.get_value(index) for index in range(lowest.size))
    return unit_weight_variance * sum(inverse_weights) / lowest.size


def _round_limits(values: list[Fraction]) -> DetectionLimits:
    return DetectionLimits(*(divide_or_none(*value.as_integer_ratio()) for value in values))
