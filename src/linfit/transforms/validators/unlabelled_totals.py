"""Detects a total without a known label: a row at either end that sums other rows."""

import operator
import shlex
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from linfit.errors import LinfitError, escape_text
from linfit.notices import Notice
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.row_sums import is_rounded_sum
from linfit.transforms.validators.base import ColumnValidator

_MIN_SUMMED_ROWS = 4  # Fewer small integers add up by chance, as 0, 1, 2 and 3 do.
_MIN_SUMMED_ROWS_WITH_LABEL = 3
_END_ROW_COUNT = 6  # The number of rows that are retained at each end.
_MAX_ROLLUP_LEVELS = 3

RowValues = tuple[Fraction, ...]  # One value for each column.


class _EndRow(NamedTuple):
    line: int
    values: RowValues
    labels: dict[int, str]  # By column. Only the first and the last row of a batch have them.


class _RunningTotals(NamedTuple):
    """The sums of some rows, with the first few and the last few of those rows."""

    row_count: int
    sums: RowValues
    first: tuple[_EndRow, ...]
    last: tuple[_EndRow, ...]

    def merge(self, other: _RunningTotals) -> _RunningTotals:
        return _RunningTotals(
            self.row_count + other.row_count,
            _add_values(self.sums, other.sums),
            (self.first + other.first)[:_END_ROW_COUNT],
            (self.last + other.last)[-_END_ROW_COUNT:],
        )


class TotalsValidator(ColumnValidator[_RunningTotals | None]):
    def __init__(self, table: Table, fields: Sequence[Field]) -> None:
        self.table, self.fields = table, fields
        self.totals: _RunningTotals | None = None
        self._label_positions = [
            position
            for position in table.label_positions
            if table.get_kind(position) is None and table.get_examples(position)
        ]

    def summarize(self, rows: Batch, used: Batch) -> _RunningTotals | None:
        if not used.size:
            return None
        columns = [used.columns[field].numbers for field in self.fields]

        def get_row(index: int) -> _EndRow:
            line, labels = int(used.lines[index]), {}
            if self._label_positions and index in (0, used.size - 1):
                cells = used.get_row(line).cells
                labels = {position: cells[position].strip() for position in self._label_positions}
            return _EndRow(line, tuple(column.get_value(index) for column in columns), labels)

        indexes = range(used.size)
        return _RunningTotals(
            used.size,
            tuple(column.total for column in columns),
            tuple(map(get_row, indexes[:_END_ROW_COUNT])),
            tuple(map(get_row, indexes[-_END_ROW_COUNT:])),
        )

    def merge(self, summary: _RunningTotals | None) -> None:
        self.totals = (
            self.totals.merge(summary) if self.totals and summary else self.totals or summary
        )

    def validate(self) -> list[Notice]:
        if not self.totals:
            return []
        row_count, sums, first, last = self.totals
        for end, opposite in ((first, last[::-1]), (last[::-1], first)):
            self._reject_rollup(end, opposite, sums)
        if _is_total(first[0], row_count - 1, _subtract_row(sums, first[0]), last[::-1][:2]):
            raise self._build_error(first[0], "below", "down")
        for row in reversed(last):
            row_count, sums = row_count - 1, _subtract_row(sums, row)
            if _is_total(row, row_count, sums, first[:2]):
                raise self._build_error(row, "above", "up")
        return []

    def _reject_rollup(
        self, end: Sequence[_EndRow], opposite: Sequence[_EndRow], sums: RowValues
    ) -> None:
        """Raise an error if `end[0]` lacks a label, and is a grand total or sums its neighbours.

        Each level of subtotals repeats the grand total once.
        """
        row, is_missing = end[0], self.table.cell_classifier.is_missing
        positions = [
            position
            for position, label in row.labels.items()
            if is_missing(label) and not is_missing(opposite[0].labels[position])
        ]
        if not (positions and len(row.values) > 1 and all(row.values)):
            return
        totals = [
            tuple(total / level_count for total in _subtract_row(sums, row))
            for level_count in range(2, _MAX_ROLLUP_LEVELS + 1)
        ]
        running_sums = accumulate((other.values for other in end[1:]), _add_values)
        totals += list(running_sums)[1:]
        if row.values in totals and not _is_proportional(row, opposite):
            condition = shlex.quote(f"{self.table.get_column_name(positions[-1])}!=NA")
            raise LinfitError(
                f"{self.table.name}, line {row.line}: this row has no label and holds the sums of "
                f"other rows, so it looks like a total. Add --where {escape_text(condition)}, or "
                f"--drop {row.line}. If it is a point, give it a label."
            )

    def _build_error(self, row: _EndRow, side: str, direction: str) -> LinfitError:
        return LinfitError(
            f"{self.table.name}, line {row.line}: this row holds the sums of the rows {side} it, "
            f"and looks like a total. Add --drop {row.line}. If it is a point, move it {direction}."
        )


def _add_values(first: RowValues, second: RowValues) -> RowValues:
    return tuple(map(operator.add, first, second))


def _subtract_row(sums: RowValues, row: _EndRow) -> RowValues:
    return tuple(map(operator.sub, sums, row.values))


def _is_total(row: _EndRow, addend_count: int, sums: RowValues, others: Sequence[_EndRow]) -> bool:
    """`others` are the two rows at the opposite end. A label makes weaker evidence sufficient."""
    if addend_count < _MIN_SUMMED_ROWS_WITH_LABEL or not all(row.values):
        return False
    if len(row.values) > 1 and _is_proportional(row, others):
        return False
    if addend_count >= _MIN_SUMMED_ROWS and row.values == sums:
        return True
    # An ID such as S4 or D is not a word, and equal steps such as 0, 5, 10, 15 sum by chance.
    has_word = any(
        not any(map(str.isdigit, label)) and len(label.encode()) > 2
        for label in row.labels.values()
    )
    has_equal_steps = any(
        value == first + addend_count * (second - first)
        for value, first, second in zip(row.values, others[0].values, others[1].values)
    )
    return (
        has_word
        and len(row.values) > 1
        and not has_equal_steps
        and all(
            is_rounded_sum(value, total, addend_count) for value, total in zip(row.values, sums)
        )
    )


def _is_proportional(row: _EndRow, others: Sequence[_EndRow]) -> bool:
    """If y is proportional to x, one matching sum implies the other, which is weak evidence."""
    return all(len(set(map(operator.truediv, other.values, row.values))) == 1 for other in others)
