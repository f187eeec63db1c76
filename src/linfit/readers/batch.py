"""A batch of consecutive data rows, as exact columns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from linfit.errors import CellError, LinfitError
from linfit.notices import Notice, NoticeCode
from linfit.numeric.array_types import Indexes, Selection
from linfit.numeric.label_array import LabelArray
from linfit.parsing.cell_array import CellArray
from linfit.parsing.column import VALID, ParsedColumn, Statuses
from linfit.parsing.column_parser import parse_columns
from linfit.parsing.fields import ColumnSelection, Field, ParseResult, parse_fields
from linfit.readers.exclusions import ExclusionCounts
from linfit.readers.summary_labels import find_summary_labels


class DataRow(NamedTuple):
    line: int
    cells: Sequence[str]  # at least one for each column
    results: Sequence[ParseResult]  # one for each of the requested fields
    error: CellError | None = None  # of the row as a whole
    status: int = VALID


class Batch(NamedTuple):
    lines: Indexes  # the line number of each row, ascending
    columns: dict[Field, ParsedColumn]
    texts: dict[int, LabelArray]  # by column position
    get_row: Callable[[int], DataRow]  # by line number, with the cells as they were written
    status: Statuses | None = None  # of the rows as a whole; None if all are VALID
    ignored: ExclusionCounts | None = None  # the lines near these rows that are not data
    blank_time_lines: Indexes | None = None  # the lines whose joined date has a blank time
    first_row: int = 1  # its number among all data rows
    summary_labels: Mapping[int, str] = {}  # by line number: a label with a word such as Total
    describe_error: Callable[[DataRow, Field | None, CellError | None], LinfitError] | None = None

    @property
    def size(self) -> int:
        return len(self.lines)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (
            (Notice(NoticeCode.BLANK_TIME),)
            if self.blank_time_lines is not None and len(self.blank_time_lines)
            else ()
        )

    def build_error(self, line: int, field: Field | None, error: CellError | None) -> LinfitError:
        """Return the error of a line, or of one field in it. By default it is the cell's own."""
        assert self.describe_error
        return self.describe_error(self.get_row(int(line)), field, error)

    def get_statuses(self) -> Statuses:
        return np.zeros(self.size, np.int8) if self.status is None else self.status

    def select(self, selection: Selection) -> Batch:
        if not isinstance(selection, slice) and selection.dtype == bool:
            selection = np.flatnonzero(selection)  # Indexes select faster than a mask.
        return self._replace(
            lines=self.lines[selection],
            columns={field: column.select(selection) for field, column in self.columns.items()},
            texts={position: labels[selection] for position, labels in self.texts.items()},
            status=None if self.status is None else self.status[selection],
        )

    def merge(self, other: Batch) -> Batch:
        """Return the rows of both batches in order of their lines."""
        if not (self.size and other.size):
            return (self if self.size else other)._replace(ignored=self.ignored or other.ignored)
        other_lines = other.lines

        def get_row(line: int) -> DataRow:
            return (other if line in other_lines else self).get_row(line)

        status = np.concatenate([self.get_statuses(), other.get_statuses()])
        blank_time_lines = [
            lines for lines in (self.blank_time_lines, other.blank_time_lines) if lines is not None
        ]
        merged = Batch(
            np.concatenate([self.lines, other.lines]),
            {
                field: ParsedColumn.concatenate([column, other.columns[field]])
                for field, column in self.columns.items()
            },
            {
                position: LabelArray.concatenate([labels, other.texts[position]])
                for position, labels in self.texts.items()
            },
            get_row,
            status if status.any() else None,
            self.ignored or other.ignored,
            np.concatenate(blank_time_lines) if blank_time_lines else None,
            summary_labels={**self.summary_labels, **other.summary_labels},
        )
        if self.lines[-1] < other.lines[0]:
            return merged
        return merged.select(np.argsort(merged.lines, kind="stable"))


def parse_batch(
    lines: Indexes,
    get_cells: Callable[[int], CellArray],
    selection: ColumnSelection,
    get_row: Callable[[int], DataRow],
    stored: Mapping[Field, ParsedColumn] = {},
    numeric_positions: Collection[int] = (),
) -> Batch:
    """Build a batch from the cells of each column position. Every format comes through here.

    A format that stores numbers gives those fields in `stored`. Columns at `numeric_positions`
    cannot hold a label.
    """
    get_cells = cache(get_cells)
    columns, blank_time_lines = parse_columns(
        get_cells, [field for field in selection.parsed_fields if field not in stored]
    )
    unlabelled = {field.positions[0] for field, column in columns.items() if column.status is None}
    summary_labels: dict[int, str] = {}
    for position in reversed(
        selection.label_positions
    ):  # The leftmost label of a row takes precedence.
        if position not in unlabelled and position not in numeric_positions:
            rows, labels = find_summary_labels(get_cells(position))
            summary_labels.update(zip(lines[rows].tolist(), labels))
    return Batch(
        lines,
        {**stored, **columns},
        {position: get_cells(position).to_labels() for position in selection.text_positions},
        get_row,
        blank_time_lines=None if blank_time_lines is None else lines[blank_time_lines],
        summary_labels=summary_labels,
    )


def parse_rows(rows: Sequence[DataRow], selection: ColumnSelection) -> Batch:
    """Build a batch from rows that were split and classified one by one."""
    row_by_line = {row.line: row for row in rows}
    batch = parse_batch(
        np.array(list(row_by_line), np.intp),
        lambda position: CellArray.from_texts([row.cells[position] for row in rows]),
        selection,
        row_by_line.__getitem__,
    )
    status = np.array([row.status for row in rows], np.int8)
    return batch._replace(status=status if status.any() else None)


def build_row(
    line: int, cells: Mapping[int, str], width: int, selection: ColumnSelection
) -> DataRow:
    """Build the row of a format that stores columns, from its requested cells by position."""
    row = [cells.get(position, "") for position in range(width)]
    return DataRow(line, row, parse_fields(selection.fields, row))
