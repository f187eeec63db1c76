"""The statistics of a fitted line, each rounded once. An undefined statistic is None."""

import math
from fractions import Fraction
from typing import NamedTuple

from linfit.fitting.line_fit import Estimate, Interval, LineFit
from linfit.fitting.sums import Sums
from linfit.numeric import student
from linfit.numeric.rounding import (
    Ratio,
    add_ratios,
    compute_ratio_sqrt,
    divide_or_none,
    round_fraction,
    round_ratio,
)
lazy from linfit.numeric.distributions import compute_chi_squared_tail

# Each statistic is a ratio of a few sums. If no sum has more bits than this, no statistic can
# overflow or underflow a float64.
_SAFE_BITS = 170


class Uncertainty(NamedTuple):
    stderr: float | None = None
    low: float | None = None
    high: float | None = None


def may_overflow(line: LineFit) -> bool:
    w, _, _, wxx, _, wyy = line.sums.terms
    bit_count = max(w, wxx, wyy, *line.sums.denominators).bit_length()
    return not line.model.is_least_squares or bit_count > _SAFE_BITS


def rescale_ratio(x: Ratio, origin: Fraction, unit: Fraction | int) -> Ratio:
    """Return (x − origin) / unit."""
    numerator, denominator = add_ratios(x, (-origin.numerator, origin.denominator))
    return numerator * unit.denominator, denominator * unit.numerator


def compute_slope(line: LineFit, unit: Fraction) -> Ratio:
    return line.slope.numerator * unit.numerator, line.slope.denominator * unit.denominator


def compute_mean(sums: Sums, axis: int) -> Ratio:
    return sums.terms[1 + axis], sums.terms[0] * sums.denominators[axis]


def compute_pearson_r(line: LineFit) -> float | None:
    sxx, sxy, syy = line.sums.compute_centred_numerators()
    if not (sxx and syy):
        return None
    numerator, denominator = compute_ratio_sqrt(sxy * sxy, sxx * syy)
    return numerator / denominator if sxy >= 0 else -numerator / denominator


def compute_pearson_r_squared(line: LineFit) -> Ratio | None:
    sxx, sxy, syy = line.sums.compute_centred_numerators()
    return (sxy * sxy, sxx * syy) if sxx and syy else None


def compute_r_squared(line: LineFit) -> Ratio | None:
    """Return R², which is uncentred for a line through the origin."""
    if not line.model.through_origin:
        return compute_pearson_r_squared(line)
    *_, wxx, wxy, wyy = line.sums.terms
    return (wxy * wxy, wxx * wyy) if wyy else None


def compute_x_intercept(line: LineFit) -> Ratio:
    """Return −intercept/slope."""
    (a, a_denominator), (b, b_denominator) = (
        line.intercept.as_integer_ratio(),
        line.slope.as_integer_ratio(),
    )
    return -a * b_denominator, a_denominator * b


def compute_x_intercept_stderr(line: LineFit, unit: Fraction | int) -> float | None:
    if not (line.covariance and line.slope) or line.model.through_origin:
        return None
    numerator, denominator = line.compute_inverse_variance(compute_x_intercept(line), (0, 1))
    return divide_or_none(
        *compute_ratio_sqrt(numerator * unit.denominator**2, denominator * unit.numerator**2)
    )


def compute_growth_rate(slope: float) -> float | None:
    try:
        return math.expm1(slope)
    except OverflowError:
        return None


def compute_doubling_time(slope: float) -> float | None:
    time = math.log(2) / slope if slope else math.inf
    return time if math.isfinite(time) else None


def compute_slope_uncertainty(line: LineFit, unit: Fraction) -> Uncertainty:
    if line.rank_inference:
        return _round_interval(line.rank_inference.slope, unit, "slope")
    if line.covariance is None:
        return Uncertainty()
    return _round_estimate(line.estimate_slope(unit))


def compute_fitted_uncertainty(line: LineFit, x: Ratio) -> Uncertainty:
    """Return the standard error and the interval of the fitted value at x."""
    if line.rank_inference:
        return _round_interval(line.rank_inference.intercept, 1, "intercept")
    if line.covariance is None or line.model.through_origin:
        return Uncertainty()
    return _round_estimate(line.estimate_fitted_value(x))


def _round_estimate(estimate: Estimate) -> Uncertainty:
    return Uncertainty(*[round_ratio(*ratio, "error or interval") for ratio in estimate])


def _round_interval(interval: Interval, unit: Fraction | int, name: str) -> Uncertainty:
    low, high = (
        None if bound is None else round_fraction(bound * unit, f"{name}'s interval")
        for bound in interval
    )
    return Uncertainty(None, low, high)


def compute_slope_test(line: LineFit) -> tuple[float | None, float | None]:
    """Return the t statistic and the p-value of the test against the null slope."""
    if line.covariance is None:
        return None, line.rank_inference.p_value if line.rank_inference else None
    null, null_denominator = line.model.null_slope.as_integer_ratio()
    difference, difference_denominator = add_ratios(
        line.slope.as_integer_ratio(), (-null, null_denominator)
    )
    variance, denominator = line.covariance.slope_variance.as_integer_ratio()
    magnitude = None
    if variance:
        magnitude = divide_or_none(
            *compute_ratio_sqrt(
                difference * difference * denominator, difference_denominator**2 * variance
            )
        )
    if magnitude is None:
        return None, 0.0 if difference else None
    t = magnitude if difference >= 0 else -magnitude
    if line.profile:
        t = line.profile.compute_t_value(line.covariance.slope_variance, t)
    return t, student.compute_two_sided_p(abs(t), line.covariance.df)


def get_effective_df(line: LineFit) -> float | None:
    if line.robust:
        return line.robust.df
    return line.covariance.df if line.covariance and line.covariance.df < math.inf else None


def compute_residual_sd(line: LineFit) -> float | None:
    if not (line.residual_summary and line.df):
        return None
    numerator, denominator = line.residual_summary.rss.as_integer_ratio()
    return round_ratio(*compute_ratio_sqrt(numerator, denominator * line.df), "residual sd")


def round_chi_squared(line: LineFit) -> float | None:
    return None if line.chi_squared is None else round_fraction(line.chi_squared, "chi squared")


def compute_chi_squared_p(line: LineFit) -> float | None:
    statistic = round_chi_squared(line)
    return (
        None if statistic is None or not line.df else compute_chi_squared_tail(statistic, line.df)
    )
