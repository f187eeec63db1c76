"""Converts the retained points to normalised float64 arrays, one chunk of fits at a time."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from linfit.diagnostics.batched_regression import FitData
from linfit.diagnostics.retained_points import FitInput, RetainedPoints
from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Group, GroupedPoints, Points
from linfit.fitting.sums import Sums
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.rational_array import normalize_to_ranges
from linfit.numeric.segmented_reduce import Segments
lazy from linfit.concurrency import map_in_parallel

# Larger chunks leave the processor's cache, and smaller ones need more calls.
_POINTS_PER_CHUNK = 100_000


class FitChunk(NamedTuple):
    indexes: Sequence[int]  # The caller's index of each fit.
    lines: Sequence[LineFit]
    data: FitData
    zeros: tuple[Floats, Floats]  # The normalised values of x = 0 and y = 0.
    utc_offset: int | None  # Added to x to give local time. None unless x holds dates.
    sample: FitData | None = None  # This and the next two fields are set if `data` holds bins.
    # The points that were added to the sample because they are extreme.
    extreme_row_ids: Sequence[int] = ()
    date_bins: FitData | None = None

    @property
    def has_dates(self) -> bool:
        return self.utc_offset is not None

    def to_local_seconds(self, data: FitData) -> Floats:
        """The local times of some points of these fits, in seconds."""
        ends = [
            [end / sums.denominators[0] for end in sums.bounds[:2]] for _, sums, *_ in self.lines
        ]
        first, last = map(data.fits.broadcast, np.array(ends).T)
        seconds: Floats = first + (self.utc_offset or 0) + data.x * (last - first)
        return seconds


def map_fit_chunks[Done](
    function: Callable[[FitChunk], Done], fits: Mapping[int, FitInput], utc_offset: int | None
) -> Iterator[Done]:
    """Apply `function` to each chunk of fits, in parallel."""
    fit_indexes: dict[RetainedPoints, dict[Group, int]] = defaultdict(dict)
    for index, (line, retained, group) in fits.items():
        if summary := retained.get_summary(group):
            bins, sample, extremes, rows = summary.finish(line.sums)
            chunk = _build_chunk([index], [line], bins, utc_offset)
            yield function(chunk._replace(sample=sample, extreme_row_ids=extremes, date_bins=rows))
        else:
            fit_indexes[retained][group] = index
    indexes = sorted(index for by_group in fit_indexes.values() for index in by_group.values())
    if not indexes:
        return
    sizes = np.array([fits[index].retained.sizes[fits[index].group] for index in indexes], np.intp)
    starts = np.append(0, np.cumsum(sizes))
    chunk_starts = Segments.from_keys(starts[:-1] // _POINTS_PER_CHUNK).starts.tolist()
    chunk_spans = list(pairwise([*chunk_starts, len(indexes)]))
    blocks = list(_locate_blocks(fit_indexes, fits, dict(zip(indexes, starts.tolist()))))
    columns = _FloatColumns(blocks[0].grouped.points, int(starts[-1]))

    def process_chunk(span: tuple[int, int]) -> Done:
        first, stop = span
        data = columns.build_data(starts[first:stop], int(starts[stop]))
        chunk_indexes = indexes[first:stop]
        return function(
            _build_chunk(
                chunk_indexes, [fits[index].line for index in chunk_indexes], data, utc_offset
            )
        )

    map_function: Callable[..., Iterator[Any]] = map_in_parallel if len(chunk_spans) > 1 else map

    list(map_function(columns.fill, blocks))
    yield from map_function(process_chunk, chunk_spans)


class _PointBlock(NamedTuple):
    """Some grouped points, with each group's total sums and its destination offset."""

    grouped: GroupedPoints
    sums: list[Sums]
    starts: list[int]


def _locate_blocks(
    fit_indexes: Mapping[RetainedPoints, Mapping[Group, int]],
    fits: Mapping[int, FitInput],
    next_offsets: dict[int, int],
) -> Iterator[_PointBlock]:
    """`next_offsets` has the next free offset of each fit, and is updated."""
    for retained, indexes in fit_indexes.items():
        for grouped in retained.get_batches():
            is_fitted = [label in indexes for label in grouped.labels]
            if any(is_fitted):
                grouped = grouped.select_groups(is_fitted)
                block_fits = [indexes[label] for label in grouped.labels]
                starts = [next_offsets[index] for index in block_fits]
                next_offsets.update(zip(block_fits, map(operator.add, starts, grouped.sizes)))
                yield _PointBlock(grouped, [fits[index].line.sums for index in block_fits], starts)


class _FloatColumns:
    """The points of all fits in float64, ordered by fit."""

    def __init__(self, example: Points, size: int) -> None:
        self.x, self.y, self.row_ids = np.empty(size), np.empty(size), np.empty(size, np.intp)
        self.w = np.empty(size) if example.w else None
        self.seasons = None if example.seasons is None else np.empty(size, np.intp)
        self.times = None if example.times is None else np.empty(size)

    def fill(self, block: _PointBlock) -> None:
        (_, sizes, points), sums, starts = block
        rows = _expand_ranges(np.array(starts), np.array(sizes))
        x_ranges = [(*group_sums.bounds[:2], group_sums.denominators[0]) for group_sums in sums]
        y_ranges = [(*group_sums.bounds[2:], group_sums.denominators[1]) for group_sums in sums]
        self.x[rows] = normalize_to_ranges(points.x, x_ranges, sizes)
        self.y[rows] = normalize_to_ranges(points.y, y_ranges, sizes)
        self.row_ids[rows] = points.lines
        if self.times is not None:
            self.times[rows] = points.get_times()
        if self.w is not None:
            self.w[rows] = to_float_weights(points)
        if self.seasons is not None and (seasons := to_season_codes(points)) is not None:
            self.seasons[rows] = seasons

    def build_data(self, starts: Indexes, stop: int) -> FitData:
        """Return the sorted points of the fits that begin at `starts`."""
        rows, fits = slice(starts[0], stop), Segments(starts - starts[0], stop - int(starts[0]))
        x, y = self.x[rows], self.y[rows]
        w = np.ones(len(x))
        if self.w is not None:
            w = self.w[rows] / fits.broadcast(fits.max(self.w[rows]))
        order = _sort_by_x(fits, x, y, w)
        w = w if self.w is None else w[order]
        seasons = None if self.seasons is None else self.seasons[rows][order]
        times = None if self.times is None else self.times[rows][order]
        return FitData(fits, x[order], y[order], w, self.row_ids[rows][order], seasons, times=times)


def _expand_ranges(starts: Indexes, sizes: Indexes) -> Indexes:
    """Return the concatenation of the ranges with these starts and sizes."""
    ends = np.cumsum(sizes)
    indexes: Indexes = np.repeat(starts - (ends - sizes), sizes)
    indexes += np.arange(ends[-1])
    return indexes


def to_float_weights(points: Points) -> Floats:
    return points.w.to_floats() if points.w else np.ones(points.size)


def to_season_codes(points: Points) -> Indexes | None:
    """A seasonal fit's points come in one batch, so these codes are consistent within it."""
    if points.seasons is None:
        return None
    return points.seasons.factorize().codes


def _sort_by_x(fits: Segments, x: Floats, y: Floats, w: Floats) -> Indexes:
    """Break ties in x by a hash, so that the order depends on neither y nor the row order."""
    is_ascending = x >= fits.shift(x)
    order = np.arange(len(x)) if is_ascending.all() else fits.argsort(x)
    levels = fits.split_at_changes(x[order])
    if len(levels) < len(x):
        tied_levels = np.flatnonzero(levels.sizes > 1)
        sizes = levels.sizes[tied_levels]
        ranks = _expand_ranges(levels.starts[tied_levels], sizes)
        tied = order[ranks]
        hashes = y[tied] * 7919.6180339887 + w[tied] * 0.7071067811865
        keys = np.repeat(tied_levels, sizes) + (hashes - np.floor(hashes))
        order[ranks] = tied[np.argsort(keys)]
    return order


def _build_chunk(
    indexes: Sequence[int], lines: Sequence[LineFit], data: FitData, utc_offset: int | None
) -> FitChunk:
    bounds = [line.sums.bounds for line in lines]
    zeros = (
        np.array([normalize_zero(*fit_bounds[:2]) for fit_bounds in bounds]),
        np.array([normalize_zero(*fit_bounds[2:]) for fit_bounds in bounds]),
    )
    if lines[0].model.through_origin:
        data = data._replace(origin=zeros)
    return FitChunk(indexes, lines, data, zeros, utc_offset)


def normalize_zero(low: int, high: int) -> float:
    # The lower bounds on the divisor prevent overflow.
    return -low / max(high - low, abs(low) >> 500, 1)
