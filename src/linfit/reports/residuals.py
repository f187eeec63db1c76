"""Reads the points of the fits again, one batch at a time, and computes their residuals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import ge, le
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linfit.fitting.influence import compute_influence
from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Group, Points
from linfit.fitting.seasonal import subtract_season_offsets
from linfit.numeric.array_types import Indexes, Selection
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rounding import build_range_error
from linfit.pipeline.run_result import RunResult
from linfit.planning.inputs import Input
from linfit.planning.plan import build_selection
from linfit.readers.batch import Batch
from linfit.transforms.prepare import prepare_batch
from linfit.transforms.scan import ProgressCallback, scan_table

type OutputColumn = NDArray[Any] | LabelArray


class PointBatch(NamedTuple):
    """Some points of the fits, in order of their line numbers."""

    points: Points
    fits: Sequence[int]  # The indexes of the fits to which they belong.
    lines: Sequence[LineFit | None]  # The lines of those fits. `points.fits` indexes this list.
    kept: Sequence[LabelArray] = ()  # The columns of --keep.
    file: str | None = None  # This and `y_column` are set only if the run has several.
    y_column: str | None = None

    def iterate_fit_rows(self) -> Iterable[tuple[int, Selection]]:
        """Yield each fit's index within `fits`, with the rows of its points."""
        if self.points.fits is None:
            return [(0, slice(None))]
        return LabelArray(self.points.fits, range(len(self.fits))).partition().iterate_rows()


RESIDUAL_FIELDS = (
    *("line", "x", "y", "fitted", "residual", "leverage", "studentized", "cooks_distance"),
    *("loo_residual", "group", "file", "y_column"),
)


class ResidualBatch(NamedTuple):
    """A non-finite float is written as null, and so is every value of a column that is None."""

    columns: dict[str, OutputColumn | None]  # The RESIDUAL_FIELDS.
    kept: Sequence[LabelArray]
    fits: Indexes  # The index of each point's fit.


class PointReader:
    """Reads inputs that were opened for several passes."""

    def __init__(
        self, inputs: Iterable[Input], results: RunResult, progress: ProgressCallback | None
    ) -> None:
        self.inputs, self.results, self.progress = inputs, results, progress
        self._fits: dict[tuple[int, Group], list[int]] = defaultdict(list)
        for index, fit in enumerate(results.fits):
            for series_index in fit.point_set.series_indexes:
                self._fits[series_index, fit.group].append(index)

    def read_points(self) -> Iterator[PointBatch]:
        """Yield the points as they are plotted, with any seasonal offsets subtracted."""
        for point_batches in self._map_batches(lambda point_batches: point_batches):
            for point_batch in point_batches:
                yield point_batch._replace(
                    points=subtract_season_offsets(point_batch.lines, point_batch.points)
                )

    def read_excluded(self) -> Iterator[tuple[int, Points]]:
        """Yield each series index with the points that --x-range, --drop or --steepest exclude."""
        first_series, model = 0, self.results.model
        for source in self.inputs:
            first = source.plans[0]
            has_filter = (
                first.filters.drop or first.filters.x_range != (None, None)
            ) and not model.season
            if has_filter or model.steepest:
                function = partial(self._find_excluded, source, first_series)
                for by_series in scan_table(
                    source.table, build_selection(source.plans), function, self.progress
                ):
                    yield from (
                        (series_index, points) for series_index, points in by_series if points.size
                    )
            first_series += len(source.plans)

    def _find_excluded(
        self, source: Input, first_series: int, batch: Batch
    ) -> list[tuple[int, Points]]:
        by_series = []
        for series_index, plan in enumerate(source.plans, first_series):
            by_series.append(
                (
                    series_index,
                    prepare_batch(
                        batch, plan._replace(filters=plan.filters._replace(is_inverted=True))
                    ).points,
                )
            )
            if plan.model.steepest and (points := prepare_batch(batch, plan).points).size:
                is_outside = self._find_segment_indexes(points, series_index) < 0
                by_series.append((series_index, points.select(is_outside)))
        return by_series

    def read_residuals(self) -> Iterator[ResidualBatch]:
        return filter(None, self._map_batches(partial(build_residual_batch, self.results)))

    def _map_batches[Done](self, function: Callable[[list[PointBatch]], Done]) -> Iterator[Done]:
        """Apply `function` to the point batches of each batch of rows. There is one for each y."""
        first_series = 0
        for source in self.inputs:

            def process_batch(
                batch: Batch, source: Input = source, first: int = first_series
            ) -> Done:
                return function(list(self._split_batch(batch, source, first)))

            yield from scan_table(
                source.table, build_selection(source.plans), process_batch, self.progress
            )
            first_series += len(source.plans)

    def _split_batch(self, batch: Batch, source: Input, first_series: int) -> Iterator[PointBatch]:
        for series_index, plan in enumerate(source.plans, first_series):
            points, kept, *_ = prepare_batch(batch, plan)
            keys = points.groups
            has_segments = plan.model.split or plan.model.steepest
            if has_segments and points.size:
                fit_indexes = self._find_segment_indexes(points, series_index)
                rows = np.flatnonzero(fit_indexes >= 0)
                points, kept = points.select(rows), [labels[rows] for labels in kept]
                keys = LabelArray.from_integers(fit_indexes[rows])
            if points.size:
                keys = keys and keys.factorize()
                distinct: Sequence[Any] = [None] if keys is None else keys.categories
                if keys is not None and len(distinct) > 1:
                    points = points._replace(fits=keys.codes)
                fits = (
                    distinct
                    if has_segments
                    else [self._fits[series_index, key][0] for key in distinct]
                )
                file = source.path if len(self.results.names.sources) > 1 else None
                y_column = plan.y.name if len(source.plans) > 1 else None
                lines = [self.results.fits[index].line for index in fits]
                yield PointBatch(points, fits, lines, kept, file, y_column)

    def _find_segment_indexes(self, points: Points, series_index: int) -> Indexes:
        """Return the index of each point's fit, or −1."""
        fit_indexes = np.full(points.size, -1)
        groups = points.groups or LabelArray.from_constant(None, points.size)
        for group, rows in groups.partition().iterate_rows():
            x = points.x[rows]
            for index in self._fits[series_index, group]:
                low, high = self.results.fits[index].point_set.sums.x_range
                fit_indexes[rows[x.compare(ge, low) & x.compare(le, high)]] = index
        return fit_indexes


def build_residual_batch(
    results: RunResult, point_batches: Sequence[PointBatch]
) -> ResidualBatch | None:
    """Rows stay in file order, and the y columns of one line are adjacent."""
    if not point_batches:
        return None
    first, *others = (_compute_columns(results, point_batch) for point_batch in point_batches)
    if others:
        first = [_concatenate(columns) for columns in zip(first, *others)]
        order = np.argsort(first[0], kind="stable")
        first = [None if column is None else column[order] for column in first]
    count = len(RESIDUAL_FIELDS)
    return ResidualBatch(dict(zip(RESIDUAL_FIELDS, first)), first[count + 1 :], first[count])


def _concatenate(columns: Sequence[Any]) -> OutputColumn | None:
    if columns[0] is None:
        return None
    return (
        LabelArray.concatenate(columns)
        if isinstance(columns[0], LabelArray)
        else np.concatenate(columns)
    )


def to_list(column: OutputColumn) -> list[Any]:
    return column.to_list() if isinstance(column, LabelArray) else list(column.tolist())


def _compute_columns(results: RunResult, point_batch: PointBatch) -> list[Any]:
    """Return the RESIDUAL_FIELDS, the index of each point's fit, and the --keep columns."""
    points = point_batch.points
    influence = compute_influence(point_batch.lines, points)
    if all(point_batch.lines) and not (
        np.isfinite(influence.residual).all() and np.isfinite(influence.fitted).all()
    ):
        raise build_range_error("fitted value")
    constants = (
        None if text is None else LabelArray.from_constant(text, points.size)
        for text in (point_batch.file, point_batch.y_column)
    )
    fits = np.broadcast_to(points.broadcast(point_batch.fits), points.size)
    x, y = results.timescale.format_x(points.x), points.y.to_floats()
    return [points.lines, x, y, *influence, points.groups, *constants, fits, *point_batch.kept]
