"""Each point's residual and influence.

The fitted value and the residual are the doubles nearest to the truth. With residual e,
weight w, leverage h, p parameters and residual sum of squares S, the rest follow in doubles:

    leave-one-out error   e / (1 − h)
    share of S            u = w·e² / ((1 − h)·S), which is what dropping the point removes
    studentized residual  ±√((df − 1)·u / (1 − u))
    Cook's distance       df·u·h / (p·(1 − h))

Where 1 − h or 1 − u would lose digits, the same formulas are worked in fractions.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Points
from linfit.fitting.seasonal import expand_seasons
from linfit.numeric.array_types import Floats
from linfit.numeric.rational_array import round_linear_combination
from linfit.numeric.rounding import find_nearby_power_of_two

# Above this h or u, fractions are used. At most three points of a fit exceed it.
_MAX_FLOAT_INFLUENCE = 0.99


class InfluenceMeasures(NamedTuple):
    """An undefined value is NaN. A studentized residual may be infinite."""

    fitted: Floats
    residual: Floats
    leverage: Floats
    studentized: Floats
    cooks_distance: Floats
    loo_residual: Floats


class _LineParameters(NamedTuple):
    """The parameters of a line, with x and y scaled by powers of two to prevent overflow."""

    pivot: Any
    x_unit: Any
    y_unit: Any
    pivot_variance: Any
    slope_variance: Any
    rss: Any
    df: Any
    parameter_count: Any


_NO_PARAMETERS = _LineParameters(Fraction(0), Fraction(1), *[math.nan] * 6)


def compute_residuals(
    lines: Sequence[LineFit | None], points: Points, unit: Fraction | int = 1
) -> Floats:
    lines, points = expand_seasons(lines, points)
    coefficients = [
        (-line.intercept / unit, -line.slope / unit, 1 / Fraction(unit)) if line else (0, 0, 0)
        for line in lines
    ]
    return _mask_unfitted(
        round_linear_combination([points.x, points.y], coefficients, points.fits), lines, points
    )


@np.errstate(all="ignore")
def compute_influence(lines: Sequence[LineFit | None], points: Points) -> InfluenceMeasures:
    lines, points = expand_seasons(lines, points)
    coefficients = [(line.intercept, line.slope) if line else (0, 0) for line in lines]
    fitted = _mask_unfitted(
        round_linear_combination([points.x], coefficients, points.fits), lines, points
    )
    residual = compute_residuals(lines, points)
    parameters_by_fit = [_extract_parameters(line) for line in lines]
    rounded = _LineParameters(
        *(points.broadcast(list(map(_round_or_nan, values))) for values in zip(*parameters_by_fit))
    )
    offsets = [
        (-parameters.pivot / parameters.x_unit, 1 / parameters.x_unit)
        for parameters in parameters_by_fit
    ]
    dx = round_linear_combination([points.x], offsets, points.fits)
    h, u, *others = _apply_influence_formulas(
        residual, dx, points.w.to_floats() if points.w else 1.0, rounded, operator.truediv
    )
    columns = [h, *others]
    needs_fractions = ((h > _MAX_FLOAT_INFLUENCE) & np.isfinite(h)) | (
        (u > _MAX_FLOAT_INFLUENCE) & np.isfinite(u)
    )
    for index in np.flatnonzero(needs_fractions).tolist():
        fit_index = 0 if points.fits is None else points.fits[index]
        exact = _compute_exact_influence(
            points, index, lines[fit_index], parameters_by_fit[fit_index]
        )
        for column, value in zip(columns, exact):
            column[index] = value
    leverage, squared, cook, loo = columns
    return InfluenceMeasures(
        fitted, residual, leverage, np.copysign(np.sqrt(squared), residual) + 0.0, cook, loo
    )


def _apply_influence_formulas(
    e: Any, dx: Any, w: Any, parameters: _LineParameters, divide: Callable[[Any, Any], Any]
) -> list[Any]:
    """Return h, u, the squared studentized residual, Cook's distance and the leave-one-out error.

    The arguments are either arrays or the fractions of one point.
    """
    h = (dx * dx * parameters.slope_variance + parameters.pivot_variance) * w
    complement, scaled = 1 - h, e / parameters.y_unit
    u = divide(scaled * scaled * w, complement * parameters.rss)
    cook = divide(u * h * parameters.df, complement * parameters.parameter_count)
    return [h, u, divide(u * (parameters.df - 1), 1 - u), cook, divide(e, complement)]


def _compute_exact_influence(
    points: Points, index: int, line: LineFit | None, parameters: _LineParameters
) -> list[float]:
    assert line
    x, w = points.x.get_value(index), points.w.get_value(index) if points.w else 1
    e, dx = points.y.get_value(index) - line.evaluate(x), (x - parameters.pivot) / parameters.x_unit
    h, u, squared, cook, loo = _apply_influence_formulas(
        e, dx, w, parameters, lambda left, right: left / right if right else math.nan
    )
    if u == 1 and parameters.df > 1:  # The other points lie exactly on a line.
        squared = math.inf
    return list(map(_round_or_nan, (h, squared, cook, loo)))


def _round_or_nan(value: Fraction | float) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.nan


def _extract_parameters(line: LineFit | None) -> _LineParameters:
    if line is None or line.residual_summary is None:
        return _NO_PARAMETERS
    rss, _, covariance = line.residual_summary
    low, high = line.sums.x_range
    x_unit = find_nearby_power_of_two(max(high - covariance.pivot, covariance.pivot - low))
    low, high = line.sums.y_range
    y_unit = find_nearby_power_of_two(max(high, -low) or Fraction(1)) / 2
    return _LineParameters(
        covariance.pivot,
        x_unit,
        y_unit,
        covariance.pivot_variance,
        covariance.slope_variance * x_unit**2,
        rss / y_unit**2 if rss else math.nan,
        line.df,
        line.sums.n - line.df,
    )


def _mask_unfitted(values: Floats, lines: Sequence[LineFit | None], points: Points) -> Floats:
    if all(lines):
        return values
    return np.where(points.broadcast([line is not None for line in lines]), values, math.nan)
