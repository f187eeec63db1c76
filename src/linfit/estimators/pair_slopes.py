"""The slopes between all pairs of points with different x, in exact order."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from linfit.estimators.slope_selection import SlopeSelector
from linfit.fitting.points import Points
from linfit.numeric.integers import Integers
from linfit.numeric.label_array import iterate_spans
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.rounding import build_range_error


class PairSlopes:
    """The slopes between all pairs of points, or between those within a season."""

    def __init__(self, points: Points) -> None:
        self._x, self._y = points.x, points.y
        labels: list[Any] = [None]
        self.sizes = [points.size]
        if points.seasons:
            labels, self.sizes, order = points.seasons.partition()
            self._x, self._y = self._x[order], self._y[order]
        self._seasons = {
            label: slice(*span) for label, span in zip(labels, iterate_spans(self.sizes))
        }
        self._unit = Fraction(
            points.x.denominator, points.y.denominator
        )  # Converts a slope of numerators to a slope of values.
        self.x_ties = self._find_ties(self._x)  # The sizes of the sets of equal x, for each season.
        self.size = count_pairs(self.sizes) - count_pairs(chain(*self.x_ties))
        try:
            self._selector = SlopeSelector(
                self._x.to_numerator_array(), self._y.to_numerator_array(), self.size, self.sizes
            )
        except OverflowError:
            raise build_range_error("slope between two of the points") from None

    def count(self, slope: Fraction) -> tuple[int, int]:
        """Return how many slopes lie below this one, and how many equal it."""
        return self._selector.count(slope / self._unit)

    def select(self, ranks: Sequence[int]) -> list[Fraction]:
        """Return the slopes of these ranks, counted from 0."""
        return [slope * self._unit for slope in self._selector.select(ranks)]

    def compute_median_intercept(self, slope: Fraction) -> Fraction:
        """Return the median of y − slope·x."""
        return _compute_median(self._compute_intercepts(slope))

    def compute_seasonal_intercepts(self, slope: Fraction) -> dict[Any, Fraction]:
        intercepts = self._compute_intercepts(slope)
        return {label: _compute_median(intercepts[rows]) for label, rows in self._seasons.items()}

    def find_intercept_ties(self, slope: Fraction) -> list[list[int]]:
        """Return, for each season, the sizes of the sets of points with equal y − slope·x."""
        return self._find_ties(self._compute_intercepts(slope))

    def count_vertical_pairs(self) -> int:
        """Count the pairs with the same x and different y."""
        return count_pairs(chain(*self.x_ties)) - self._selector.identical_pair_count

    def _compute_intercepts(self, slope: Fraction) -> RationalArray:
        return self._y.add(self._x.multiply(-slope)) if slope else self._y

    def _find_ties(self, values: RationalArray) -> list[list[int]]:
        return [_count_ties(values.sort_keys[rows]) for rows in self._seasons.values()]


def _count_ties(keys: Integers) -> list[int]:
    counts = np.unique_counts(keys).counts
    return list(counts[counts > 1].tolist())


def _compute_median(values: RationalArray) -> Fraction:
    ranks = compute_median_ranks(values.size)
    low, high = map(values.get_value, np.argpartition(values.sort_keys, ranks)[ranks])
    return (low + high) / 2


def count_pairs(sizes: Iterable[int]) -> int:
    return sum(math.comb(size, 2) for size in sizes)


def compute_untied_variance(sizes: list[int]) -> Fraction:
    """Return the variance of Kendall's S without ties, summed over sets of these sizes."""
    return Fraction(sum(size * (size - 1) * (2 * size + 5) for size in sizes), 18)


def compute_median_ranks(count: int) -> list[int]:
    return [(count - 1) // 2, count // 2]
