"""The first pass: accumulates the sums, exclusions and points of each input, y and group."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from linfit.diagnostics.retained_points import RetainedPoints
from linfit.errors import LinfitError, escape_text, quote_text
from linfit.fitting.points import ROW_IDS_PER_SERIES, Group, GroupedPoints, Points
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.parsing.dates.utc_offsets import OffsetRecord
from linfit.planning.inputs import Input
from linfit.planning.plan import FitPlan, build_selection
from linfit.readers.batch import Batch
from linfit.readers.exclusions import FILTER_REASONS, ExclusionCounts, ExclusionReason
from linfit.transforms.prepare import PreparedBatch, prepare_batch
from linfit.transforms.scan import ProgressCallback, scan_table
from linfit.transforms.validators.base import ColumnValidator, RowError
from linfit.transforms.validators.offsets import OffsetRecorder
from linfit.transforms.validators.selection import select_validators

MAX_GROUP_COUNT = 100_000
MAX_POINT_COUNT = 10_000_000  # For the jobs that retain every point.


class RunOptions(NamedTuple):
    """What a command requires in addition to each fit's sums."""

    max_point_count: int = 0
    # The name of the job that needs every point, for the error message.
    point_consumer: str | None = None
    max_line_count: float = math.inf  # Further point sets are validated but not fitted.
    runs_diagnostics: bool = True  # Robust errors and the finding.
    unsupported_options: Collection[str] = ()  # Advice must not suggest these.
    prints_errors: bool = True  # If false, a run with many fits skips the diagnostics.
    compares_slopes: bool = False  # The test of equal slopes.


class _BatchResult(NamedTuple):
    """The result of the thread-safe processing of one batch."""

    prepared: PreparedBatch
    grouped: GroupedPoints | None  # None if the batch has no points.
    sums: list[Sums]  # One for each group.
    validator_summaries: list[Any]  # One for each validator.


class SeriesAccumulator:
    """Accumulates the data of one y of one input."""

    def __init__(self, source: Input, plan: FitPlan, run_options: RunOptions) -> None:
        self.path, self.plan, self.empty_sources = source.path, plan, source.empty_sources
        self.notices = [*source.table.notices, *plan.table_details.notices]
        self.index, self.label = 0, ""  # Its index and label among the run's series.
        self.retained: RetainedPoints | None = None
        self.sums: dict[Group, Sums] = {}
        self.first_lines: dict[Group, int] = {}
        self.exclusions: dict[Group, ExclusionCounts] = defaultdict(ExclusionCounts)
        self.points: list[Points] | None = [] if run_options.point_consumer else None
        self.point_count = 0
        self.offset_records: list[OffsetRecord] = []
        self.validators: list[ColumnValidator[Any]] = []

    def process(self, batch: Batch) -> _BatchResult:
        """It has no side effects, so any thread may call it."""
        prepared = prepare_batch(batch, self.plan)
        if self.index:
            row_ids = prepared.points.lines + self.index * ROW_IDS_PER_SERIES
            prepared = prepared._replace(points=prepared.points._replace(lines=row_ids))
        grouped = prepared.points.sort_by_group() if prepared.points.size else None
        summaries = [validator.summarize(batch, prepared.used) for validator in self.validators]
        return _BatchResult(prepared, grouped, grouped.compute_sums() if grouped else [], summaries)

    def collect_errors(self, result: _BatchResult) -> list[RowError]:
        errors = [
            validator.merge(summaries)
            for validator, summaries in zip(self.validators, result.validator_summaries)
        ]
        return list(filter(None, [result.prepared.error, *errors]))

    def add(self, result: _BatchResult) -> None:
        prepared, grouped, sums, _ = result
        if grouped:
            self._add_sums(grouped, sums)
        if grouped and self.retained:
            self.retained.add(grouped)
        for group, exclusions in prepared.exclusions.items():
            self.exclusions[group].merge(exclusions)
        self.point_count += prepared.points.size
        if self.points is not None and grouped:
            self.points.append(prepared.points)
        if max(len(self.sums), len(self.exclusions) - 1) > MAX_GROUP_COUNT:
            raise LinfitError(
                f"{self.plan.source}: column {quote_text(self.plan.labels.group_name or '')} has "
                f"more than the limit of {MAX_GROUP_COUNT:,} groups. Give --by a column of labels."
            )

    def _add_sums(self, grouped: GroupedPoints, sums: Sequence[Sums]) -> None:
        for group, row_id, group_sums in zip(
            grouped.labels, grouped.points.lines[grouped.starts].tolist(), sums
        ):
            if previous := self.sums.get(group):
                self.sums[group] = previous.merge(group_sums)
            else:
                self.sums[group], self.first_lines[group] = group_sums, row_id % ROW_IDS_PER_SERIES

    def finish(self) -> None:
        """A label forms a group even if none of its rows is usable, unless filters removed all."""
        self.notices += [notice for validator in self.validators for notice in validator.validate()]
        dropped = sum(
            exclusions.count([ExclusionReason.DROPPED]) for exclusions in self.exclusions.values()
        )
        if unmatched_count := len(set(self.plan.filters.drop)) - dropped:
            self.notices.append(Notice(NoticeCode.UNMATCHED_DROP, count=unmatched_count))
        for group, exclusions in list(self.exclusions.items()):
            lines = [
                lines[0]
                for reason, (_, lines) in exclusions.entries.items()
                if reason not in FILTER_REASONS
            ]
            if group is not None and not (lines or group in self.sums):
                self.exclusions[None].merge(self.exclusions.pop(group))
            elif group is not None and lines:
                self.first_lines[group] = min(*lines, self.first_lines.get(group, lines[0]))
        if self.plan.labels.group is None:
            self.first_lines[None] = 0

    def list_groups(self) -> list[Group]:
        """Return the groups in order of first appearance."""
        return sorted(self.first_lines, key=self.first_lines.__getitem__)

    def take_points(self) -> dict[Group, Points]:
        """Return the retained points and release them, so that only one copy exists."""
        batches, self.points = self.points, None
        return dict(Points.concatenate(batches).sort_by_group().iterate_groups()) if batches else {}


def accumulate(
    inputs: Iterable[Input],
    run_options: RunOptions,
    progress: ProgressCallback | None,
    is_pooled: bool = False,
) -> list[SeriesAccumulator]:
    """Read each input once, whatever the number of y columns."""
    all_accumulators: list[SeriesAccumulator] = []
    for source in inputs:
        accumulators = [SeriesAccumulator(source, plan, run_options) for plan in source.plans]
        for accumulator in accumulators:
            if run_options.runs_diagnostics and accumulator.plan.model.is_least_squares:
                accumulator.retained = (
                    all_accumulators[0].retained
                    if all_accumulators and is_pooled
                    else RetainedPoints(accumulator.plan.time_axis.series)
                )
            accumulator.index = len(all_accumulators)
            accumulator.validators = list(
                select_validators(source.table, accumulator.plan, accumulator is accumulators[0])
            )
            if offsets := accumulator.plan.time_axis.offset_field:
                accumulator.validators.append(
                    OffsetRecorder(
                        accumulator.plan.x.fields[0], offsets, accumulator.offset_records
                    )
                )
            all_accumulators.append(accumulator)

        def process_batch(
            batch: Batch, accumulators: list[SeriesAccumulator] = accumulators
        ) -> tuple[Batch, list[_BatchResult]]:
            return batch, [accumulator.process(batch) for accumulator in accumulators]

        for batch, results in scan_table(
            source.table, build_selection(source.plans), process_batch, progress
        ):
            errors = [
                row_error
                for accumulator, result in zip(accumulators, results)
                for row_error in accumulator.collect_errors(result)
            ]
            if errors:
                raise min(errors, key=lambda row_error: row_error.line).error
            for accumulator, result in zip(accumulators, results):
                accumulator.add(result)
                accumulator.notices += [
                    notice
                    for notice in dict.fromkeys(batch.notices)
                    if notice not in accumulator.notices
                ]
                if batch.ignored and batch.ignored.entries:
                    accumulator.exclusions[None].merge(batch.ignored)
            _check_point_limit(all_accumulators, run_options)
        for accumulator in accumulators:
            accumulator.finish()
    _assign_labels(all_accumulators)
    return all_accumulators


def _assign_labels(accumulators: Sequence[SeriesAccumulator]) -> None:
    """Label each series with its file, its y or both, as needed to distinguish it."""
    sources = {accumulator.plan.source for accumulator in accumulators}
    for accumulator in accumulators:
        names = (
            [escape_text(accumulator.path or accumulator.plan.source)] if len(sources) > 1 else []
        )
        if len(accumulators) > len(sources):
            names.append(accumulator.plan.y.title)
        accumulator.label = ", ".join(names)


def _check_point_limit(accumulators: list[SeriesAccumulator], run_options: RunOptions) -> None:
    if (
        run_options.point_consumer
        and sum(accumulator.point_count for accumulator in accumulators)
        > run_options.max_point_count
    ):
        raise LinfitError(
            f"{run_options.point_consumer} keeps every point in memory, and there are more than "
            f"its limit of {run_options.max_point_count:,}. Choose fewer with --where, --x-range "
            "or --lines."
        )
