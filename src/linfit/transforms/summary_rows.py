"""Removes the rows that sum or average other rows, in any format and at any position.

A table alternates between runs of ordinary rows and groups of rows with a label such as Total. Each
group is classified once, when the run below it has ended.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linfit.errors import CellError, LinfitError, quote_text
from linfit.parsing.column import INVALID
from linfit.parsing.fields import ColumnSelection
from linfit.readers.batch import Batch, DataRow
from linfit.readers.exclusions import ExclusionCounts, ExclusionReason
from linfit.readers.summary_labels import (
    MAX_SUMMARY_ROWS,
    LabelRank,
    classify_trailing_labels,
    is_bare_sum_label,
    is_category_label,
    is_mean_label,
    is_sum_label,
    rank_label,
)
from linfit.transforms.row_sums import RowSums

_MAX_BUFFERED_ROWS = 100_000  # A total above its rows is recognised within this many rows.
_MAX_DATA_LABELS = 500  # After this many labels have proved to be data, the search stops.


class _RowRole(Enum):
    DATA = auto()
    SUMMARY = auto()
    AMBIGUOUS = auto()


class _LabelledRow(NamedTuple):
    line: int
    label: str
    values: RowSums
    is_invalid: bool
    is_filtered: bool  # Its label is in a column of --where.

    @property
    def is_point(self) -> bool:
        return all(self.values.counts) and not self.is_invalid

    @property
    def rank(self) -> LabelRank:
        return rank_label(self.label) or LabelRank.PHRASE


class _SummaryDetector:
    """Receives the runs of ordinary rows and the labelled rows, in order."""

    def __init__(self, data_labels: Iterable[str]) -> None:
        self.data_labels = set(data_labels)  # A label that was on a point is never a summary label.
        self.summary_lines: set[int] = set()
        self.ambiguous_lines: set[int] = set()
        self.group: list[_LabelledRow] = []  # The labelled rows that are not yet classified.
        self._earlier = RowSums()  # All data rows above the last summary.
        self._summarized = RowSums()  # The rows of the last summary.
        self._above = RowSums()  # The data rows between the last summary and the group.
        self._below = RowSums()  # The run below the group.

    def add_run(self, run: RowSums) -> None:
        if any(run.counts):
            self._below = self._below.merge(run)
        if self._below.row_count > _MAX_BUFFERED_ROWS:
            self.classify_group(is_last=False)

    def add_labelled(self, row: _LabelledRow) -> None:
        if self._below.row_count or len(self.group) == MAX_SUMMARY_ROWS:
            self.classify_group(is_last=False)
        self.group.append(row)

    def classify_group(self, is_last: bool) -> None:
        group, self.group = self.group, []
        self.data_labels.update(
            row.label for row, after in pairwise(group) if row.label == after.label and row.is_point
        )
        ranks = [LabelRank.PHRASE if row.label in self.data_labels else row.rank for row in group]
        is_closing = is_last and not self._below.row_count
        for row, has_closing_label in zip(group, classify_trailing_labels(ranks)):
            role = self._classify_row(row, row is group[-1], is_closing, has_closing_label)
            if role is _RowRole.SUMMARY and row.is_filtered and row.is_point:
                role = _RowRole.AMBIGUOUS
            if role is _RowRole.DATA:
                self._above = self._above.merge(row.values)
                if row.is_point or self._below.row_count:
                    self.data_labels.add(row.label)
                continue
            (self.summary_lines if role is _RowRole.SUMMARY else self.ambiguous_lines).add(row.line)
            if self._above.row_count:
                self._earlier, self._summarized = self._earlier.merge(self._above), self._above
                self._above = RowSums()
        self._above, self._below = self._above.merge(self._below), RowSums()

    def _classify_row(
        self, row: _LabelledRow, ends_group: bool, is_closing: bool, has_closing_label: bool
    ) -> _RowRole:
        if row.label in self.data_labels:
            return _RowRole.DATA
        above = self._above if self._above.row_count else self._summarized
        runs = [above, self._earlier.merge(self._above)]
        if ends_group and self._below.row_count <= _MAX_BUFFERED_ROWS:
            runs.append(self._below)
        if any(self._is_summary_of(row, run, is_closing) for run in runs if run.row_count):
            return _RowRole.SUMMARY
        if is_closing and row.is_invalid:
            return _RowRole.SUMMARY
        follows_summary = self._summarized.row_count and not self._above.row_count
        if is_closing and has_closing_label:
            is_uncertain = row.is_point and is_category_label(row.label) and not follows_summary
            return _RowRole.AMBIGUOUS if is_uncertain else _RowRole.SUMMARY
        if row.is_point and is_bare_sum_label(row.label) and not row.is_filtered:
            return _RowRole.AMBIGUOUS
        # For example, SD follows Mean.
        return (
            _RowRole.SUMMARY if follows_summary and row.rank > LabelRank.PHRASE else _RowRole.DATA
        )

    def _is_summary_of(self, row: _LabelledRow, run: RowSums, is_closing: bool) -> bool:
        if is_closing and is_category_label(row.label) and run.is_averaged_by(row.values, 1):
            return True
        # Where points have labels such as Total N, one matching column is weak evidence.
        in_all_columns = row.rank is LabelRank.PHRASE and any(map(is_sum_label, self.data_labels))
        if is_sum_label(row.label) and run.is_summed_by(row.values, in_all_columns):
            return True
        has_enough_rows = run.row_count > 1 or bool(self.summary_lines)
        return is_mean_label(row.label) and has_enough_rows and run.is_averaged_by(row.values)


def remove_summary_rows(batches: Iterator[Batch], selection: ColumnSelection) -> Iterator[Batch]:
    if not (selection.label_positions and selection.summed_fields):
        yield from batches
        return
    detector, buffered = _SummaryDetector(selection.selected_labels), list[Batch]()
    try:
        for batch in batches:
            _scan_batch(batch, selection, detector)
            buffered.append(batch)
            # The batches above the first unclassified row are complete.
            while buffered and not (
                detector.group and (buffered[0].lines[-1:] >= detector.group[0].line).any()
            ):
                yield _filter_batch(buffered.pop(0), detector)
    except LinfitError:  # An earlier row may have an error that takes precedence.
        detector.classify_group(is_last=True)
        yield from (_filter_batch(pending, detector) for pending in buffered)
        raise
    detector.classify_group(is_last=True)
    yield from (_filter_batch(pending, detector) for pending in buffered)


def _scan_batch(batch: Batch, selection: ColumnSelection, detector: _SummaryDetector) -> None:
    columns = [batch.columns[field] for field in selection.summed_fields]
    lines = [
        line for line, label in batch.summary_labels.items() if label not in detector.data_labels
    ]
    indexes = np.flatnonzero(np.isin(batch.lines, lines)).tolist() if lines else []
    start = 0
    for index in indexes:
        line = int(batch.lines[index])
        label = batch.summary_labels[line]
        if label in detector.data_labels or len(detector.data_labels) >= _MAX_DATA_LABELS:
            continue
        values = RowSums.from_columns(columns, index, index + 1)
        if row := _build_labelled_row(batch.get_row(line), label, values, selection):
            detector.add_run(RowSums.from_columns(columns, start, index))
            detector.add_labelled(row)
            start = index + 1
        else:
            detector.data_labels.add(label)
    detector.add_run(RowSums.from_columns(columns, start, batch.size))


def _build_labelled_row(
    row: DataRow, label: str, values: RowSums, selection: ColumnSelection
) -> _LabelledRow | None:
    """Return None if the label's column shows that the row is data.

    A label to the right of the used columns counts only if there is no text to their left. A point
    whose label is in the column of --by forms a group.
    """
    position = next(
        (column for column in selection.label_positions if row.cells[column].strip() == label), 0
    )
    last = max(column for field in selection.summed_fields for column in field.positions)
    is_word = selection.summed_fields[0].cell_classifier.is_word
    if position > last and any(
        is_word(row.cells[column].strip()) for column in selection.label_positions if column < last
    ):
        return None
    is_invalid = bool(row.error) or any(isinstance(result, CellError) for result in row.results)
    labelled = _LabelledRow(
        row.line, label, values, is_invalid, position in selection.filter_positions
    )
    return None if labelled.is_point and position == selection.group_column else labelled


def _filter_batch(batch: Batch, detector: _SummaryDetector) -> Batch:
    if ambiguous_lines := detector.ambiguous_lines.intersection(batch.summary_labels):
        batch = _mark_ambiguous_rows(batch, ambiguous_lines)
    lines = [line for line in batch.summary_labels if line in detector.summary_lines]
    if not lines or not (is_summary := np.isin(batch.lines, lines)).any():
        return batch
    ignored = ExclusionCounts()
    ignored.merge(batch.ignored or ExclusionCounts())
    ignored.add(ExclusionReason.SUMMARY, int(is_summary.sum()), batch.lines[is_summary].tolist())
    return batch.select(~is_summary)._replace(ignored=ignored)


def _mark_ambiguous_rows(batch: Batch, lines: set[int]) -> Batch:
    """Mark these rows as invalid, so that they stop the read unless an option excludes them."""

    def get_row(line: int) -> DataRow:
        if line not in lines:
            return batch.get_row(line)
        error = CellError(
            f"this row is labelled {quote_text(batch.summary_labels[line])}, and could be a "
            "summary of other rows or a point",
            f"To leave it out, add --drop {line}. If it is a point, rename it.",
        )
        return batch.get_row(line)._replace(error=error)

    status = batch.get_statuses().copy()
    status[np.isin(batch.lines, list(lines))] = INVALID
    return batch._replace(status=status, get_row=get_row)
