"""Weighted least squares in float64, from sums. Searches use it to compare many candidate lines."""

from typing import Any, NamedTuple

import numpy as np

from linfit.numeric.array_types import Floats


class FloatLine(NamedTuple):
    """Each field is a float, or an array with one element per line."""

    slope: Any
    intercept: Any
    sxx: Any
    explained: Any  # The part of Σw·y² that the slope and the intercept explain.


def solve_line(weight: Any, wx: Any, wy: Any, wxx: Any, wxy: Any, min_sxx: float = 0) -> FloatLine:
    """Solve the normal equations. To limit cancellation, measure x and y from near their means."""
    x_mean, y_mean = wx / weight, wy / weight
    sxx, sxy = np.maximum(wxx - x_mean * wx, min_sxx), wxy - x_mean * wy
    slope = sxy / sxx
    return FloatLine(slope, y_mean - slope * x_mean, sxx, y_mean * wy + slope * sxy)


def detrend(x: Floats, y: Floats, w: Floats) -> tuple[FloatLine, Floats]:
    """Return the line through the points, and its residuals. If x is constant, the slope is 0."""
    weight = w.sum()
    x_mean, y_mean = (w * x).sum() / weight, (w * y).sum() / weight
    dx, dy = x - x_mean, y - y_mean
    wdx = w * dx
    line = solve_line(weight, 0, 0, (wdx * dx).sum() or 1, (wdx * dy).sum())
    return line._replace(intercept=y_mean - line.slope * x_mean), dy - line.slope * dx
