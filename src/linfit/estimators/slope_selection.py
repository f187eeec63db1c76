"""Selects the k-th pairwise slope exactly, in O(n log n) expected time and O(n) memory.

Sort the points by y − s·x. As s grows, two points swap when s passes the slope between them. So the
slopes between two pivots are the inversions from one order to the other. A random sample of those
gives closer pivots, until few enough slopes remain to be listed.

The sample and the floats only guide the search. Every count and every result is exact.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from linfit.estimators.inversions import IntegerArray, count_inversions, select_inversions
from linfit.numeric.array_types import Floats

_SAMPLED_SLOPES_PER_POINT, _MAX_LISTED_SLOPES_PER_POINT = 2, 6
_QUANTILE_MARGIN = 3  # In standard deviations of a sample quantile.
_MAX_RELATIVE_ERROR = 2e-15  # This bounds the relative error of every float computed here.
_DOUBLE_DOUBLE_LIMIT = 1 << 105  # An integer below this is exactly the sum of two floats.
_FLOAT_LIMIT = 1 << 300


class _IntegerColumn:
    """Integers shifted to start at 0, in the narrowest type that holds them."""

    def __init__(self, values: IntegerArray) -> None:
        values = values - values.min()
        self.maximum = int(values.max())
        self.exact = values.astype(np.int64) if self.maximum < 1 << 62 else values.astype(object)
        self.head: Floats = np.zeros(len(values))
        self.tail: Floats | None = None
        if self.maximum < _FLOAT_LIMIT:
            self.head = self.exact.astype(float)
        if 1 << 62 <= self.maximum < _DOUBLE_DOUBLE_LIMIT:
            self.tail = (self.exact - np.frompyfunc(int, 1, 1)(self.head)).astype(float)

    def compute_differences(self, start: IntegerArray, end: IntegerArray) -> Any:
        """Return the differences, either exact or within two roundings."""
        if self.tail is None:
            return self.exact[end] - self.exact[start]
        return (self.head[end] - self.head[start]) + (self.tail[end] - self.tail[start])


class _Pivot(NamedTuple):
    """A trial slope with its counts. A slope of None is −∞ or +∞."""

    slope: Fraction | None
    below_count: int
    inclusive_count: int  # The number of slopes that are less than or equal to this one.
    levels: IntegerArray  # The dense rank of each point's y − slope·x.


class SlopeSelector:
    def __init__(
        self, x: IntegerArray, y: IntegerArray, pair_count: int, sizes: Sequence[int]
    ) -> None:
        """The points are in consecutive seasons of these `sizes`. Pairs lie within a season."""
        self.season_codes = np.repeat(np.arange(len(sizes)), sizes) if len(sizes) > 1 else None
        self.n, self.pair_count, self.random = len(x), pair_count, np.random.default_rng(0)
        self.x, self.y = _IntegerColumn(x), _IntegerColumn(y)
        self.shear, self.scale = Fraction(0), 1
        if self.y.maximum >= 1 << 50:
            self._remove_trend()
        x_levels, y_levels = self._rank_intercepts(-1, 0), self._rank_intercepts(0, 1)
        # These are the orders at −∞ and +∞. Points with the same x never swap.
        self.initial_order = np.argsort(x_levels * self.n + y_levels, kind="stable")
        descending_keys = (
            -x_levels if self.season_codes is None else 2 * self.season_codes * self.n - x_levels
        )
        self.final_order = self.initial_order[
            np.argsort(descending_keys[self.initial_order], kind="stable")
        ]
        is_new = (np.diff(x_levels[self.initial_order]) != 0) | (
            np.diff(y_levels[self.initial_order]) != 0
        )
        self.identical_pair_count = _count_tied_pairs(np.r_[0, np.cumsum(is_new)])

    def count(self, slope: Fraction) -> tuple[int, int]:
        pivot = self._build_pivot(self._apply_shear(slope))
        return pivot.below_count, pivot.inclusive_count - pivot.below_count

    def select(self, ranks: Sequence[int]) -> list[Fraction]:
        level = np.zeros(self.n, np.int64)
        low, high = _Pivot(None, 0, 0, level), _Pivot(None, self.pair_count, self.pair_count, level)
        slopes_by_rank = self._select_between(low, high, sorted(set(ranks)))
        return [slopes_by_rank[rank] / self.scale + self.shear for rank in ranks]

    def _remove_trend(self) -> None:
        """Subtract a round slope from large values, so that floats can tell their slopes apart."""
        start, end = self.random.integers(self.n, size=(2, 101))
        differ = self.x.exact[start] != self.x.exact[end]
        if differ.any():
            self.shear = Fraction(
                f"{np.median(self._approximate_slopes(start[differ], end[differ])):.6g}"
            )
            rise, self.scale = self.shear.as_integer_ratio()
            x, y = self.x.exact.astype(object), self.y.exact.astype(object)
            self.y = _IntegerColumn(y * self.scale - x * rise)

    def _apply_shear(self, slope: Fraction) -> Fraction:
        return (slope - self.shear) * self.scale

    def _select_between(self, low: _Pivot, high: _Pivot, ranks: list[int]) -> dict[int, Fraction]:
        """Return the slopes of `ranks`, which lie strictly between two pivots."""
        count = high.below_count - low.inclusive_count
        if count <= _MAX_LISTED_SLOPES_PER_POINT * self.n:
            start, end = self._get_pairs(low, high, np.arange(count))
            approximate = self._approximate_slopes(start, end)
            return {
                rank: self._select_exact_slope(start, end, approximate, rank - low.inclusive_count)
                for rank in ranks
            }
        slopes_by_rank: dict[int, Fraction] = {}
        for slope in [*self._choose_pivot_slopes(low, high, ranks), None]:
            pivot = high if slope is None else self._build_pivot(slope)
            if inside := [
                rank for rank in ranks if low.inclusive_count <= rank < pivot.below_count
            ]:
                slopes_by_rank |= self._select_between(low, pivot, inside)
            if slope is not None:
                slopes_by_rank |= {
                    rank: slope
                    for rank in ranks
                    if pivot.below_count <= rank < pivot.inclusive_count
                }
            if len(slopes_by_rank) == len(ranks):
                break
            low = pivot
        return slopes_by_rank

    def _choose_pivot_slopes(self, low: _Pivot, high: _Pivot, ranks: list[int]) -> list[Fraction]:
        """Return slopes that probably lie just below and just above each rank."""
        count, size = high.below_count - low.inclusive_count, _SAMPLED_SLOPES_PER_POINT * self.n
        start, end = self._get_pairs(low, high, np.sort(self.random.integers(count, size=size)))
        indexes: list[int] = []
        for rank in ranks:
            fraction = (rank - low.inclusive_count) / count
            margin = _QUANTILE_MARGIN * math.sqrt(size * fraction * (1 - fraction)) + 1
            first, last = max(fraction * size - margin, 0), min(fraction * size + margin, size - 1)
            if indexes and first <= indexes[-1]:
                indexes[-1] = int(last)
            else:
                indexes += int(first), int(last)
        selected = np.argpartition(self._approximate_slopes(start, end), indexes)[indexes]
        return sorted(
            {Fraction(*self._compute_difference(start[index], end[index])) for index in selected}
        )

    def _build_pivot(self, slope: Fraction) -> _Pivot:
        levels = self._rank_intercepts(*slope.as_integer_ratio())
        below = count_inversions(self._sort_by_level(levels, self.initial_order))
        return _Pivot(
            slope, below, below + _count_tied_pairs(levels) - self.identical_pair_count, levels
        )

    def _sort_by_level(self, levels: IntegerArray, ties: IntegerArray) -> IntegerArray:
        """Return the indexes into the order `ties`, stably sorted by level."""
        return np.sort(levels[ties] << 32 | np.arange(self.n)) & 0xFFFFFFFF

    def _get_pairs(
        self, low: _Pivot, high: _Pivot, inversion_ranks: IntegerArray
    ) -> tuple[IntegerArray, IntegerArray]:
        # Just above a slope, its tied pairs are ordered as at +∞; just below it, as at −∞.
        before = (
            self.initial_order
            if low.slope is None
            else self.final_order[self._sort_by_level(low.levels, self.final_order)]
        )
        after = self.final_order
        if high.slope is not None:
            after = self.initial_order[self._sort_by_level(high.levels, self.initial_order)]
        rank_before = np.empty(self.n, np.int32)
        rank_before[before] = np.arange(self.n)
        smaller, larger = select_inversions(rank_before[after], inversion_ranks)
        points = before.astype(np.int32)
        return points[smaller], points[larger]

    def _approximate_slopes(self, start: IntegerArray, end: IntegerArray) -> Floats:
        approximate = np.empty(len(start))
        for index in range(0, len(start), 1 << 16):  # Chunks bound the memory.
            chunk = slice(index, index + (1 << 16))
            rise, run = (
                axis.compute_differences(start[chunk], end[chunk]) for axis in (self.y, self.x)
            )
            approximate[chunk] = rise / run
        return approximate

    def _compute_difference(self, start: int, end: int) -> tuple[int, int]:
        x, y = self.x.exact, self.y.exact
        return int(y[end] - y[start]), int(x[end] - x[start])

    def _select_exact_slope(
        self, start: IntegerArray, end: IntegerArray, approximate: Floats, rank: int
    ) -> Fraction:
        """Return the slope of this rank among the listed pairs."""
        while True:
            selected = np.argpartition(approximate, rank)[rank]
            rise, run = self._compute_difference(start[selected], end[selected])
            difference, tolerance = (
                approximate - approximate[selected],
                _MAX_RELATIVE_ERROR * abs(approximate[selected]),
            )
            rank -= int((difference < -tolerance).sum())
            start, end = start[abs(difference) <= tolerance], end[abs(difference) <= tolerance]
            # These slopes are equal in float64, so compare their exact offsets from the selected
            # one.
            rises, runs = (
                (axis.exact[end] - axis.exact[start]).astype(object) for axis in (self.y, self.x)
            )
            excess = (rises * run - runs * rise) * (1 if run > 0 else -1) * np.sign(runs)
            below, equal = int((excess < 0).sum()), int((excess == 0).sum())
            if below <= rank < below + equal:
                return Fraction(rise, run)
            side = excess < 0 if rank < below else excess > 0
            rank -= 0 if rank < below else below + equal
            start, end, approximate = (
                start[side],
                end[side],
                (excess / abs(runs))[side].astype(float),
            )

    def _rank_intercepts(self, rise: int, run: int) -> IntegerArray:
        """Return the dense rank of each point's run·y − rise·x."""
        x, y = self.x, self.y
        if run * (y.maximum + 1) + abs(rise) * (x.maximum + 1) < 1 << 62:
            intercepts = (run * y.exact - rise * x.exact).astype(np.int64)
            order = np.argsort(intercepts)
            is_new = np.diff(intercepts[order]) != 0
        else:
            order, is_new = self._sort_large_intercepts(rise, run)
        levels = np.zeros(self.n, np.int64)
        levels[order[1:]] = np.cumsum(is_new)
        # Each season ranks above the previous one, so no pair across seasons is inverted.
        if self.season_codes is not None:
            levels = np.unique(self.season_codes * self.n + levels, return_inverse=True)[1]
        return levels

    def _sort_large_intercepts(self, rise: int, run: int) -> tuple[IntegerArray, IntegerArray]:
        """Sort in float64, and then sort exactly the points that are within rounding error."""
        x, y, size = self.x, self.y, max(abs(rise), run)
        approximate = y.head * (run / size) - x.head * (rise / size)
        tolerance = math.inf
        if max(x.maximum, y.maximum, size) < _FLOAT_LIMIT:
            tolerance = _MAX_RELATIVE_ERROR * (y.maximum * run + x.maximum * abs(rise)) / size
        order = np.argsort(approximate)
        is_new = np.diff(approximate[order]) > tolerance
        indexes = np.flatnonzero(~(np.r_[True, is_new] & np.r_[is_new, True]))
        close = order[indexes]
        intercepts = y.exact[close].astype(object) * run - x.exact[close].astype(object) * rise
        exact_order = np.array(
            sorted(range(len(close)), key=intercepts.tolist().__getitem__), np.int64
        )
        order[indexes] = close[exact_order]
        is_new[indexes[:-1]] = intercepts[exact_order[1:]] != intercepts[exact_order[:-1]]
        return order, is_new


def _count_tied_pairs(levels: IntegerArray) -> int:
    sizes = np.bincount(levels)
    return int((sizes * (sizes - 1)).sum()) // 2
