"""Computes each segment's BreakProfile by moving its breaks, with all other breaks fixed."""

from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from linfit.diagnostics.batched_regression import BatchedRegression, FitData
from linfit.fitting.break_profile import BreakProfile
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.float_line import solve_line
from linfit.numeric.segmented_reduce import Segments

# A break moves by every distance up to about 40 values of x, and then by steps of 5%.
_DISTANCES = np.unique(np.r_[np.arange(40), np.geomspace(40, 1e7, 256).astype(np.intp)])
_SHIFTS = np.r_[-_DISTANCES[:0:-1], _DISTANCES]


class _RangeFits(NamedTuple):
    """The lines through some ranges of points, relative to one segment's own line."""

    slope_offsets: Floats
    sxx: Floats
    rss: Floats


class BreakProfiler:
    def __init__(
        self,
        data: FitData,
        value_starts: Indexes,
        edges: list[int],
        min_value_count: int,
        min_variance: float,
    ) -> None:
        """`edges` are indexes into `value_starts`, which has the first point of each distinct x."""
        self._data, self._value_starts, self._edges = data, value_starts, edges
        self._min_value_count = min_value_count
        segments = Segments(value_starts[edges[:-1]], len(data.x))
        self._fit = BatchedRegression(FitData(segments, data.x, data.y, data.w))
        self._variance = max(float(self._fit.rss.sum() / self._fit.df.sum()), min_variance)

    def compute_profiles(self, slope_unit: Fraction) -> list[BreakProfile]:
        """`slope_unit` converts a slope of the data, which run from 0 to 1, to the user's units."""
        positions = [self._list_positions(index) for index in range(len(self._edges))]
        return [
            self._compute_profile(index, starts, stops, slope_unit)
            for index, (starts, stops) in enumerate(pairwise(positions))
        ]

    def _list_positions(self, edge_index: int) -> Indexes:
        edges = self._edges
        if edge_index in (0, len(edges) - 1):
            return np.array([edges[edge_index]])
        positions: Indexes = edges[edge_index] + _SHIFTS
        low, high = edges[edge_index - 1], edges[edge_index + 1]
        return positions[np.minimum(positions - low, high - positions) >= self._min_value_count]

    def _compute_profile(
        self, index: int, starts: Indexes, stops: Indexes, slope_unit: Fraction
    ) -> BreakProfile:
        edges = self._edges
        fits = self._fit_ranges(index, starts[:, None], stops)
        rss = fits.rss
        if index > 0:
            rss = (
                rss + self._fit_ranges(index - 1, np.array([edges[index - 1]]), starts).rss[:, None]
            )
        if index + 2 < len(edges):
            rss = rss + self._fit_ranges(index + 1, stops, np.array([edges[index + 2]])).rss
        fitted = starts.searchsorted(edges[index]), stops.searchsorted(edges[index + 1])
        is_valid = (stops - starts[:, None] >= self._min_value_count) & (fits.sxx > 0)
        return BreakProfile(
            (fits.slope_offsets - fits.slope_offsets[fitted])[is_valid],
            (fits.sxx[fitted] / fits.sxx)[is_valid],
            np.maximum(rss - rss[fitted], 0)[is_valid] / self._variance,
            slope_unit,
        )

    def _fit_ranges(self, index: int, starts: Indexes, stops: Indexes) -> _RangeFits:
        """Fit each range from `starts` to `stops` to the residuals about segment `index`."""
        fit, data = self._fit, self._data
        anchor = fit.fits.starts[index]
        starts, stops = self._value_starts[starts], self._value_starts[stops]
        first = min(starts.min(), stops.min())
        rows = slice(first, max(starts.max(), stops.max()))
        u = data.x[rows] - data.x[anchor] + fit.dx[anchor]
        e = data.y[rows] - data.y[anchor] + fit.e[anchor] - fit.slope[index] * (u - fit.dx[anchor])

        def sum_ranges(terms: Floats) -> Floats:
            # Accumulating outward from the segment keeps the neighbours' large residuals out of
            # the sums of the ranges that do not contain them.
            before, after = np.split(terms * data.w[rows], [anchor - first])
            prefix_sums: Floats = np.r_[-np.cumsum(before[::-1])[::-1], 0, np.cumsum(after)]
            return prefix_sums[stops - first] - prefix_sums[starts - first]

        sums: list[Any] = [sum_ranges(terms) for terms in (np.ones(len(u)), u, e, u * u, u * e)]
        line = solve_line(*sums)
        return _RangeFits(line.slope, line.sxx, sum_ranges(e * e) - line.explained)
