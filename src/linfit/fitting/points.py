"""Exact observations on the fitted scale, in order of their line numbers."""

from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linfit.fitting.sums import Sums
from linfit.numeric import integers
from linfit.numeric.array_types import Floats, Indexes, Selection
from linfit.numeric.label_array import LabelArray, iterate_spans
from linfit.numeric.rational_array import RationalArray

Group = str | None
ROW_IDS_PER_SERIES = 1 << 40  # A row ID is the line number, plus this for each earlier series.


class Points(NamedTuple):
    lines: Indexes
    x: RationalArray
    y: RationalArray
    w: RationalArray | None = None  # None if all weights are 1
    groups: LabelArray | None = None
    sigmas: tuple[Floats, ...] = ()  # of x and y, where both are known
    seasons: LabelArray | None = None
    fits: Indexes | None = None  # the index of each point's line among several; None for the first
    times: Floats | None = None  # from a date column other than x; infinite where one is missing

    @staticmethod
    def concatenate(batches: Sequence[Points]) -> Points:
        first = batches[0]
        if len(batches) == 1:
            return first
        return Points(
            np.concatenate([batch.lines for batch in batches]),
            RationalArray.concatenate([batch.x for batch in batches]),
            RationalArray.concatenate([batch.y for batch in batches]),
            first.w and RationalArray.concatenate([batch.w for batch in batches if batch.w]),
            first.groups
            and LabelArray.concatenate([batch.groups for batch in batches if batch.groups]),
            tuple(map(np.concatenate, zip(*(batch.sigmas for batch in batches)))),
            first.seasons
            and LabelArray.concatenate([batch.seasons for batch in batches if batch.seasons]),
            times=None
            if first.times is None
            else np.concatenate([batch.get_times() for batch in batches]),
        )

    @property
    def size(self) -> int:
        return len(self.lines)

    def get_times(self) -> Floats:
        """Return `times`, or all missing if these points are from a pooled file without dates."""
        return np.full(self.size, np.inf) if self.times is None else self.times

    def select(self, selection: Selection) -> Points:
        if not isinstance(selection, slice) and selection.dtype == bool:
            selection = np.flatnonzero(selection)  # Indexes select faster than a mask.
        return Points(
            self.lines[selection],
            self.x[selection],
            self.y[selection],
            self.w and self.w[selection],
            self.groups and self.groups[selection],
            tuple(sigmas[selection] for sigmas in self.sigmas),
            self.seasons and self.seasons[selection],
            None if self.fits is None else self.fits[selection],
            None if self.times is None else self.times[selection],
        )

    def broadcast(self, values_by_fit: Sequence[Any]) -> NDArray[Any]:
        """Give each point the value of its fit. With one fit, the result has no dimension."""
        return (
            np.asarray(values_by_fit[0]) if self.fits is None else np.take(values_by_fit, self.fits)
        )

    def sort_by_group(self) -> GroupedPoints:
        if self.groups is None:
            return GroupedPoints([None], [self.size], self)
        labels, sizes, order = self.groups.partition()
        return GroupedPoints(labels, sizes, self._replace(groups=None).select(order))

    def compute_sums(self) -> Sums:
        """Return the sums of all the points, whatever their groups."""
        return GroupedPoints([None], [self.size], self).compute_sums()[0]


class GroupedPoints(NamedTuple):
    """Points, group after group in order of first appearance. No group is empty."""

    labels: list[Any]
    sizes: list[int]
    points: Points

    @property
    def starts(self) -> Indexes:
        return np.cumsum([0, *self.sizes[:-1]])

    def compute_sums(self) -> list[Sums]:
        x, y, w, starts = self.points.x, self.points.y, self.points.w, self.starts
        weights, wx, wy = self.sizes, x.limbs, y.limbs
        if w:
            weights = integers.sum_products(w.limbs, None, starts)
            wx, wy = (integers.to_limbs(integers.multiply(w.limbs, limbs)) for limbs in (wx, wy))
        factor_pairs = (wx, None), (wy, None), (wx, x.limbs), (wx, y.limbs), (wy, y.limbs)
        terms = zip(
            weights, *(integers.sum_products(left, right, starts) for left, right in factor_pairs)
        )
        if len(starts) == 1:
            bounds = [(*x.numerator_bounds, *y.numerator_bounds)]
        else:
            x_bounds, y_bounds = (
                integers.compute_bounds(column.numerators, starts) for column in (x, y)
            )
            bounds = list(zip(*x_bounds, *y_bounds))
        denominators = x.denominator, y.denominator, w.denominator if w else 1
        return list(map(Sums, self.sizes, terms, bounds, repeat(denominators)))

    def iterate_groups(self) -> Iterator[tuple[Any, Points]]:
        for label, span in zip(self.labels, iterate_spans(self.sizes)):
            yield label, self.points.select(slice(*span))

    def select_groups(self, is_kept: Sequence[bool]) -> GroupedPoints:
        if all(is_kept):
            return self
        labels, sizes = list(compress(self.labels, is_kept)), list(compress(self.sizes, is_kept))
        return GroupedPoints(labels, sizes, self.points.select(np.repeat(is_kept, self.sizes)))
