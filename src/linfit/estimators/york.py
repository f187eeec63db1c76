"""York regression, for known and uncorrelated errors in x and y (York et al. 2004).

It minimises χ² = Σ W·(y − a − b·x)², where W = 1/(σy² + b²·σx²). It is computed in float64, and its
standard errors are not scaled by χ².
"""

import math
import operator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.errors import LinfitError, format_option, join_message
from linfit.fitting.influence import compute_residuals
from linfit.fitting.least_squares import fit_least_squares
from linfit.fitting.line_fit import Covariance, LineFit
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.numeric.array_types import Floats
from linfit.numeric.double_double import sum_reproducibly
from linfit.numeric.rational_array import round_linear_combination
from linfit.numeric.rounding import find_nearby_power_of_two
from linfit.numeric.sampling import sample_by_stride

_MAX_ITERATIONS = 500

_SCAN_ANGLE_COUNT = 90
_MAX_SCANNED_POINTS = 300
# A local minimum of the sample is refined if it is within this factor of the lowest.
_MAX_CHI_SQUARED_RATIO = 3

_TOLERANCE = 1e-13  # For a step, relative to the slope's standard error or to the total change.


class _ScaledPoints(NamedTuple):
    """y is the residual of an initial fit, so that nearly collinear points lose no precision."""

    x: Floats
    y: Floats
    x_variance: Floats
    y_variance: Floats
    initial_slope: float


class _Iteration(NamedTuple):
    change: float  # The next slope minus the current one.
    weights: Floats
    x_mean: float
    y_mean: float
    adjusted_x: Floats  # York's β: the estimated true x, minus x_mean.
    chi_squared: float


@np.errstate(all="ignore")
def fit_line(points: Points, sums: Sums, model: ModelSpec) -> LineFit:
    initial_fit = fit_least_squares(sums, ModelSpec())
    (x_low, x_high), (x_sigma, y_sigma) = sums.x_range, points.sigmas
    x_unit = find_nearby_power_of_two(x_high - x_low)
    y_unit = find_nearby_power_of_two(
        Fraction(y_sigma.max()) + abs(initial_fit.slope) * Fraction(x_sigma.max())
    )
    try:
        x_sigma, y_sigma = x_sigma / float(x_unit), y_sigma / float(y_unit)
        scaled = _ScaledPoints(
            round_linear_combination([points.x], [(-x_low / x_unit, 1 / x_unit)]),
            compute_residuals([initial_fit], points, unit=y_unit),
            x_sigma * x_sigma,
            y_sigma * y_sigma,
            float(initial_fit.slope * x_unit / y_unit),
        )
        slope_offset, iteration = _find_global_minimum(scaled)
        weight = sum_reproducibly(iteration.weights)
        pivot = sum_reproducibly(iteration.weights * iteration.adjusted_x) / weight
        u = iteration.adjusted_x - pivot
        covariance = Covariance(
            (y_unit / x_unit) ** 2 / Fraction(sum_reproducibly(iteration.weights * u * u)),
            x_low + (Fraction(iteration.x_mean) + Fraction(pivot)) * x_unit,
            y_unit**2 / Fraction(weight),
            math.inf,
        )
        chi_squared = Fraction(iteration.chi_squared)
    except ArithmeticError, ValueError:
        raise LinfitError(
            "York's iteration does not converge. The errors in x may be as large as the range "
            "of x, so that the points set no slope. Check ",
            join_message(format_option("sigma-x"), " and ", format_option("sigma"), "."),
        ) from None
    slope = initial_fit.slope + Fraction(slope_offset) * y_unit / x_unit
    x_mean = x_low + Fraction(iteration.x_mean) * x_unit
    intercept = initial_fit.evaluate(x_mean) + Fraction(iteration.y_mean) * y_unit - slope * x_mean
    return LineFit(
        model, sums, slope, intercept, initial_fit.df, covariance, chi_squared=chi_squared
    )


def _find_global_minimum(scaled: _ScaledPoints) -> tuple[float, _Iteration]:
    """χ² may have several local minima. Iterate from each one that a scan of angles finds."""
    minima = []
    for low, start, high in _bracket_minima(scaled):
        with suppress(ArithmeticError, ValueError):
            minima.append(_iterate_to_convergence(scaled, start, low, high))
    if not minima:
        return _iterate_to_convergence(scaled, 0.0, -math.inf, math.inf)
    return min(minima, key=lambda minimum: minimum[1].chi_squared)


def _bracket_minima(scaled: _ScaledPoints) -> list[tuple[float, float, float]]:
    """Return the slope offset of each local minimum of χ², with its lower and upper bracket."""
    order = np.argsort(scaled.x, kind="stable")
    sample = order[sample_by_stride(len(order), _MAX_SCANNED_POINTS)]
    x, y, x_variance, y_variance = (column[sample].tolist() for column in scaled[:4])

    def compute_chi_squared(slope_offset: float) -> float:
        square = (scaled.initial_slope + slope_offset) ** 2
        weights = [1 / (var_y + var_x * square) for var_x, var_y in zip(x_variance, y_variance)]
        residuals = [b - a * slope_offset for a, b in zip(x, y)]
        mean = math.fsum(map(operator.mul, weights, residuals)) / math.fsum(weights)
        return math.fsum([w * (residual - mean) ** 2 for w, residual in zip(weights, residuals)])

    y_values = [b + a * scaled.initial_slope for a, b in zip(x, y)]
    scale = (max(y_values) - min(y_values)) / (max(x) - min(x) or 1) or 1
    angles = (
        math.pi * ((index + 0.5) / _SCAN_ANGLE_COUNT - 0.5) for index in range(_SCAN_ANGLE_COUNT)
    )
    slope_offsets = sorted(
        {0.0, *(scale * math.tan(angle) - scaled.initial_slope for angle in angles)}
    )
    values = [math.inf, *map(compute_chi_squared, slope_offsets), math.inf]
    slope_offsets = [-math.inf, *slope_offsets, math.inf]
    minima = [
        index
        for index in range(1, len(slope_offsets) - 1)
        if values[index - 1] > values[index] <= values[index + 1]
    ]
    # The minima of a sample only approximate the true ones, so they give no brackets.
    if len(order) > _MAX_SCANNED_POINTS:
        # Iteration from a much higher minimum is slow and cannot reach the lowest.
        bound = _MAX_CHI_SQUARED_RATIO * min(values)
        return [
            (-math.inf, slope_offsets[index], math.inf)
            for index in minima
            if values[index] <= bound
        ]
    return [
        (slope_offsets[index - 1], slope_offsets[index], slope_offsets[index + 1])
        for index in minima
    ]


def _iterate_to_convergence(
    scaled: _ScaledPoints, slope_offset: float, low: float, high: float
) -> tuple[float, _Iteration]:
    """Return the slope offset. A step is damped if it oscillates or leaves the bracket."""
    damping, previous = 1.0, 0.0
    for _ in range(_MAX_ITERATIONS):
        iteration = _compute_iteration(scaled, slope_offset)
        residual_norm = math.sqrt(iteration.chi_squared)
        u = scaled.x - iteration.x_mean
        error = residual_norm / math.sqrt(sum_reproducibly(iteration.weights * u * u))
        if abs(iteration.change) <= _TOLERANCE * max(error, abs(slope_offset)):
            return slope_offset, iteration
        if iteration.change * previous < 0 and abs(iteration.change) > abs(previous) / 2:
            damping /= 2
        next_offset = slope_offset + damping * iteration.change
        if not low < next_offset < high:
            next_offset = (slope_offset + (low if iteration.change < 0 else high)) / 2
        slope_offset, previous = next_offset, iteration.change
    raise ArithmeticError


def _compute_iteration(scaled: _ScaledPoints, slope_offset: float) -> _Iteration:
    slope = scaled.initial_slope + slope_offset
    weights = 1 / (scaled.y_variance + scaled.x_variance * (slope * slope))
    weight = sum_reproducibly(weights)
    x_mean, y_mean = (
        sum_reproducibly(weights * values) / weight for values in (scaled.x, scaled.y)
    )
    u = scaled.x - x_mean
    residuals = scaled.y - y_mean - u * slope_offset
    adjusted = u + weights * residuals * scaled.x_variance * slope
    change = sum_reproducibly(weights * adjusted * residuals) / abs(
        sum_reproducibly(weights * adjusted * u)
    )
    if not math.isfinite(change):
        raise ArithmeticError
    return _Iteration(
        change, weights, x_mean, y_mean, adjusted, sum_reproducibly(weights * residuals * residuals)
    )
