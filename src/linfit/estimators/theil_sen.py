"""The Theil–Sen estimator: the median slope of all pairs with different x (Sen 1968).

Its interval and p-value come from Kendall's S: the slopes above a value minus those below it.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from linfit.diagnostics.result_types import ErrorCandidate
from linfit.estimators.pair_slopes import (
    PairSlopes,
    compute_median_ranks,
    compute_untied_variance,
    count_pairs,
)
from linfit.fitting.influence import compute_residuals
from linfit.fitting.least_squares import fit_least_squares
from linfit.fitting.line_fit import LineFit, RankInference, RobustInference
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.seasonal import (
    build_seasonal_line,
    compute_season_sums,
    fit_seasonal_least_squares,
)
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.numeric import student
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.rounding import compute_sqrt, find_nearby_power_of_two

_MAX_POINTS_FOR_EXACT_P = 10
_UNCLIPPED_FRACTION = 0.75  # The fraction of the residuals that is not clipped.
_SCORE_STEPS = 1 << 20


def fit_line(points: Points, sums: Sums, model: ModelSpec) -> LineFit:
    season_sums = compute_season_sums(points) if model.season else None
    slopes, n = PairSlopes(points), sums.n
    y_ties = slopes.find_intercept_ties(Fraction(0))
    variance = compute_untied_variance(slopes.sizes) - compute_untied_variance(
        [*chain(*slopes.x_ties, *y_ties)]
    )
    bound_ranks = _compute_interval_ranks(slopes.size, max(variance, Fraction(0)), model.confidence)
    left, right, *bounds = slopes.select(compute_median_ranks(slopes.size) + bound_ranks)
    slope = (left + right) / 2
    ties = slopes.find_intercept_ties(model.null_slope) if model.null_slope else y_ties
    below, equal = slopes.count(model.null_slope)
    s, p = slopes.size - equal - 2 * below, None
    if 2 < n <= _MAX_POINTS_FOR_EXACT_P and not (season_sums or any(ties + slopes.x_ties)):
        p = _compute_exact_p(s, n)
    elif n > 2:
        variances = map(_compute_kendall_variance, slopes.sizes, slopes.x_ties, ties)
        p = _compute_normal_p(s, sum(variances, Fraction(0)))
    if season_sums:
        line = build_seasonal_line(
            slopes.compute_seasonal_intercepts(slope), slope, season_sums, model
        )
    else:
        line = LineFit(model, sums, slope, slopes.compute_median_intercept(slope), n - 2)
    return _attach_rank_inference(line, bounds, p)


def _attach_rank_inference(line: LineFit, bounds: Sequence[Fraction], p: float | None) -> LineFit:
    if not bounds:
        return line._replace(
            rank_inference=RankInference((None, None), p_value=p),
            notices=(
                Notice(NoticeCode.THEIL_SEN_HAS_NO_ERRORS),
                Notice(NoticeCode.THEIL_SEN_TOO_FEW_POINTS),
            ),
        )
    return line._replace(
        rank_inference=RankInference((bounds[0], bounds[1]), p_value=p),
        notices=(Notice(NoticeCode.THEIL_SEN_HAS_NO_ERRORS),),
    )


def _compute_interval_ranks(count: int, variance: Fraction, confidence: float) -> list[int]:
    """Return the ranks of Sen's bounds, or none if the extreme slopes do not reach the level."""
    half_width = student.compute_critical_value(confidence, math.inf) * math.sqrt(variance)
    low, high = round((count - half_width) / 2) - 1, round((count + half_width) / 2)
    return [low, high] if low >= 0 and high < count else []


def _compute_kendall_variance(n: int, x_ties: list[int], y_ties: list[int]) -> Fraction:
    """Return the variance of Kendall's S, corrected for ties in both columns."""
    variance = compute_untied_variance([n]) - compute_untied_variance([*x_ties, *y_ties])
    variance += Fraction(count_pairs(x_ties) * count_pairs(y_ties), math.comb(n, 2) or 1)
    x_triples, y_triples = (sum(math.comb(k, 3) for k in ties) for ties in (x_ties, y_ties))
    return variance + Fraction(2 * x_triples * y_triples, 3 * math.comb(n, 3) or 1)


def _compute_normal_p(s: int, variance: Fraction) -> float | None:
    return (
        student.compute_two_sided_p(abs(s) / math.sqrt(variance), math.inf)
        if variance > 0
        else None
    )


def _compute_exact_p(s: int, n: int) -> float:
    """Return the exact p-value, from the number of permutations with each inversion count."""
    counts = [1]
    for size in range(2, n + 1):
        counts = [
            sum(counts[max(index - size + 1, 0) : index + 1])
            for index in range(len(counts) + size - 1)
        ]
    inversions = (math.comb(n, 2) - abs(s)) // 2
    return min(2 * sum(counts[: inversions + 1]) / math.factorial(n), 1.0)


class Scores(NamedTuple):
    """The residuals, clipped so that an outlier has no more influence than it has on ranks."""

    points: Points
    line: LineFit  # The least-squares line of the scores.
    unit: Fraction  # The size of one score step in units of y.


def compute_scores(line: LineFit, points: Points) -> Scores | None:
    low, high = line.sums.y_range
    unit = find_nearby_power_of_two((high - low) or Fraction(1))
    e = compute_residuals([line], points, unit)
    rank = int(len(e) * _UNCLIPPED_FRACTION)
    limit = float(np.partition(abs(e), rank)[rank])
    if not 0 < limit < math.inf:
        return None
    clipped = e.clip(-limit, limit)
    scores = points._replace(y=RationalArray((clipped / limit * _SCORE_STEPS).astype(np.int64)))
    if points.seasons is None:
        ols_fit = fit_least_squares(scores.compute_sums(), line.model)
    else:
        ols_fit = fit_seasonal_least_squares(compute_season_sums(scores), line.model)
    return Scores(scores, ols_fit, unit * Fraction(limit / _UNCLIPPED_FRACTION) / _SCORE_STEPS)


def apply_serial_errors(line: LineFit, scores: Scores, serial: ErrorCandidate) -> LineFit:
    """Widen the interval to slope ± t·SE, and raise the p-value to that of the same t test."""
    assert line.rank_inference
    (low, high), df = line.rank_inference.slope, serial.df
    if low is None or high is None or scores.line.covariance is None:
        return line
    # The median of a few independent batches has a larger variance than their mean.
    median_inflation = 1 + 2 / df
    factor = Fraction(max(serial.factor * median_inflation, 1))
    error = compute_sqrt(scores.line.covariance.slope_variance * factor) * scores.unit
    half_width = error * Fraction(student.compute_critical_value(line.model.confidence, df))
    t = abs(line.slope - line.model.null_slope) / error
    p = max(
        student.compute_two_sided_p(float(min(t, Fraction(10**100))), df),
        line.rank_inference.p_value or 0.0,
    )
    interval = min(low, line.slope - half_width), max(high, line.slope + half_width)
    return line._replace(
        rank_inference=RankInference(interval, p_value=p), robust=RobustInference("serial", df)
    )
