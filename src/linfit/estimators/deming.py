"""Deming regression, for errors in x and y with a known ratio δ of y's variance to x's.

The line comes from the exact sums. Its covariance is Linnet's jackknife, computed in float64.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from linfit.errors import LinfitError
from linfit.fitting.least_squares import fit_least_squares
from linfit.fitting.line_fit import Covariance, LineFit
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.numeric.double_double import sum_reproducibly
from linfit.numeric.rational_array import round_linear_combination
from linfit.numeric.rounding import compute_sqrt, find_nearby_power_of_two

_SQRT_BITS = 400  # This precision keeps the intercept accurate despite cancellation.


def fit_line(points: Points, sums: Sums, model: ModelSpec) -> LineFit:
    ols_fit, ratio = fit_least_squares(sums, model), model.error_ratio or Fraction(1)
    if ols_fit.residual_summary and not ols_fit.residual_summary.rss:
        # The points are collinear, so every method gives this line.
        return ols_fit._replace(residual_summary=None)
    n, sum_x, sum_y, *_ = sums.to_fractions()
    mean_x, mean_y = sum_x / n, sum_y / n
    sxx, sxy, syy = sums.compute_centred_sums()
    if not sxy and syy >= ratio * sxx:
        raise LinfitError("x and y are not correlated at all, so Deming's line has no slope.")
    compute_steep, compute_shallow = _build_slope_formulas(
        sxx, sxy, syy, ratio, lambda value: compute_sqrt(value, _SQRT_BITS)
    )
    slope = compute_steep() if syy > ratio * sxx else compute_shallow()
    line = LineFit(model, sums, slope, mean_y - slope * mean_x, ols_fit.df)
    covariance = _compute_jackknife_covariance(line, points, mean_x, mean_y, ratio)
    if covariance is None:
        return line._replace(notices=(Notice(NoticeCode.NO_JACKKNIFE),))
    return line._replace(covariance=covariance)


def _build_slope_formulas(
    sxx: Any, sxy: Any, syy: Any, ratio: Any, sqrt: Callable[[Any], Any]
) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Return two formulas for the slope. The first is stable if Syy > δ·Sxx, else the second."""
    excess = syy - sxx * ratio
    radius = sqrt(excess * excess + sxy * sxy * (4 * ratio))
    return lambda: (radius + excess) / (2 * sxy), lambda: sxy * (2 * ratio) / (radius - excess)


@np.errstate(all="ignore")
def _compute_jackknife_covariance(
    line: LineFit, points: Points, mean_x: Fraction, mean_y: Fraction, ratio: Fraction
) -> Covariance | None:
    n, (x_low, x_high), (y_low, y_high) = line.sums.n, line.sums.x_range, line.sums.y_range
    x_unit, y_unit = (
        find_nearby_power_of_two(x_high - x_low),
        find_nearby_power_of_two(y_high - y_low),
    )
    x = round_linear_combination([points.x], [(-mean_x / x_unit, 1 / x_unit)])
    y = round_linear_combination([points.y], [(-mean_y / y_unit, 1 / y_unit)])
    scaled_ratio = float(min(ratio * (x_unit / y_unit) ** 2, Fraction(10**100)))

    # Omitting a point subtracts n/(n − 1) times its product from each centred sum.
    sxx, sxy, syy = (
        sum_reproducibly(values) - values * (n / (n - 1)) for values in (x * x, x * y, y * y)
    )
    compute_steep, compute_shallow = _build_slope_formulas(sxx, sxy, syy, scaled_ratio, np.sqrt)
    slopes = np.where(syy > sxx * scaled_ratio, compute_steep(), compute_shallow())
    # The value of each leave-one-out line at the mean of all x.
    fitted_means = (slopes * x - y) / (n - 1)

    b, h = (values - sum_reproducibly(values) / n for values in (slopes, fitted_means))
    moments = [sum_reproducibly(values) * (n - 1) / n for values in (b * b, b * h, h * h)]
    if not all(map(math.isfinite, moments)) or sxx.min() < 1e-13 * abs(sxx).max():
        return None
    bb, bh, hh = map(Fraction, moments)
    shift = bh / bb if bb else Fraction(0)
    pivot_variance = max(hh - shift * bh, Fraction(0))
    return Covariance(
        bb * (y_unit / x_unit) ** 2, mean_x - shift * x_unit, pivot_variance * y_unit**2, n - 2
    )
