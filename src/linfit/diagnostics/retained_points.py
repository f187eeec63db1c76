"""Retains each fit's points for the diagnostics, or a summary if there are too many."""

from collections import defaultdict
from enum import Enum, auto
from itertools import compress
from typing import NamedTuple

from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Group, GroupedPoints, Points
from linfit.numeric.label_array import iterate_spans
lazy from linfit.diagnostics.point_summary import PointSummary

MAX_RETAINED_POINTS = 100_000  # For one fit.


class SeriesKind(Enum):
    """The reason to treat the points as a time series."""

    TIME = auto()  # x is time, by its type, unit or name.
    ROWS = auto()  # x is not time, but another column holds dates.


class RetainedPoints:
    """The points of several groups. What is retained for one group is independent of the others."""

    def __init__(self, series: SeriesKind | None) -> None:
        self.series = series
        self._summaries: dict[Group, PointSummary] = {}
        self.sizes: dict[Group, int] = {}
        self._batches: list[GroupedPoints] = []
        self._point_count = self._excess_count = 0

    def add(self, grouped: GroupedPoints) -> None:
        self._batches.append(grouped)
        self._point_count += grouped.points.size
        for group, size in zip(grouped.labels, grouped.sizes):
            self.sizes[group] = total = self.sizes.get(group, 0) + size
            if total > MAX_RETAINED_POINTS:
                self._excess_count += size if group in self._summaries else total
        # Waiting for half keeps the total cost of the partitioning linear.
        if 2 * self._excess_count > self._point_count:
            self._summarize_large_groups()

    def get_summary(self, group: Group) -> PointSummary | None:
        if self._excess_count:
            self._summarize_large_groups()
        return self._summaries.get(group)

    def get_batches(self) -> list[GroupedPoints]:
        """Return the points of the groups that have no summary. Call it after the last `add`."""
        if self._excess_count:
            self._summarize_large_groups()
        return self._batches

    def _summarize_large_groups(self) -> None:
        large_groups, retained = defaultdict(list), []
        for grouped in self._batches:
            is_large = [self.sizes[group] > MAX_RETAINED_POINTS for group in grouped.labels]
            spans = zip(grouped.labels, iterate_spans(grouped.sizes))
            for group, span in compress(spans, is_large):
                large_groups[group].append(grouped.points.select(slice(*span)))
            if not all(is_large):
                retained.append(grouped.select_groups([not item for item in is_large]))
        for group, batches in large_groups.items():
            points = Points.concatenate(batches)
            if group not in self._summaries:
                self._summaries[group] = PointSummary(points)
            self._summaries[group].add(points)
        self._batches, self._excess_count = retained, 0
        self._point_count = sum(item.points.size for item in retained)


class FitInput(NamedTuple):
    """A least-squares line, with the points to which it was fitted."""

    line: LineFit
    retained: RetainedPoints
    group: Group = None
