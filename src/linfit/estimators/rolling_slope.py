"""Finds the window of consecutive x values with the steepest least-squares slope."""

import operator
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, repeat
from operator import mul

from linfit.errors import LinfitError, format_option
from linfit.estimators.rolling_slope_bounds import find_candidate_windows
from linfit.fitting.points import Points


def find_steepest_window(ascending: Points, length: int) -> tuple[Fraction, Fraction]:
    """Return the first and last x of the window. Of equally steep windows, the first wins."""
    if _is_decreasing(ascending):
        ascending = ascending._replace(y=ascending.y.multiply(-1))
    indexes, windows = find_candidate_windows(ascending, length)
    ascending = ascending.select(indexes)
    best = _select_steepest(ascending, windows)
    if best is None:
        raise LinfitError(
            "x has fewer values than ", format_option("steepest"), f" asks for: {length:,}."
        )
    return ascending.x.get_value(best[0]), ascending.x.get_value(best[1] - 1)


def _is_decreasing(ascending: Points) -> bool:
    """Return whether y moves further below its mean at the minimum x than above it."""
    first = ascending.y[ascending.x.compare(operator.eq, ascending.x.get_value(0))]
    return 2 * first.total > sum(ascending.y.bounds) * first.size


def _select_steepest(points: Points, windows: Iterable[Sequence[int]]) -> tuple[int, int] | None:
    """Compare the slopes exactly. A window is a start index and an exclusive stop index."""
    x, y = (column.to_numerator_array().tolist() for column in (points.x, points.y))
    weights = points.w.to_numerator_array().tolist() if points.w else list(repeat(1, len(x)))
    weighted = list(map(mul, weights, x))
    terms = weights, weighted, map(mul, weights, y), map(mul, weighted, x), map(mul, weighted, y)
    w, wx, wy, wxx, wxy = (list(accumulate(term, initial=0)) for term in terms)
    best, best_sxy, best_sxx = None, 0, 1
    for start, stop in windows:
        weight, sum_x = w[stop] - w[start], wx[stop] - wx[start]
        sxy = weight * (wxy[stop] - wxy[start]) - sum_x * (wy[stop] - wy[start])
        sxx = weight * (wxx[stop] - wxx[start]) - sum_x * sum_x
        if best is None or sxy * best_sxx > best_sxy * sxx:
            best, best_sxy, best_sxx = (start, stop), sxy, sxx
    return best
