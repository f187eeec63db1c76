"""Verifies that times without a date, and dates without a year, are in order."""

import operator
from collections.abc import Iterable
from fractions import Fraction

from linfit.errors import CellError
from linfit.fitting.points import Group
from linfit.numeric.array_types import Selection
from linfit.numeric.calendar import DAY
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.transforms.validators.base import ColumnValidator, RowError

_DECREASING_TIME_ERROR = CellError(
    "is earlier than the time before it, so the clock runs backwards",
    "If it passes midnight, add dates; else sort the rows or give --lines.",
)
_AMBIGUOUS_YEAR_ERROR = CellError(
    "is out of order by more than a month, so its year is ambiguous",
    "Add the years, or give --lines.",
)


class OrderValidator(ColumnValidator[Batch]):
    def __init__(self, field: Field, date_format: DateFormat, group: int | None) -> None:
        self.group = group
        self.field, self.direction = field, date_format.direction
        self.tolerance, self.error = (
            (0, _DECREASING_TIME_ERROR)
            if date_format.is_clock
            else (31 * DAY, _AMBIGUOUS_YEAR_ERROR)
        )
        self.last_times: dict[Group, Fraction] = {}

    def summarize(self, rows: Batch, used: Batch) -> Batch:
        return used

    def merge(self, batch: Batch) -> RowError | None:
        column, error_lines = batch.columns[self.field].numbers, list[int]()
        groups: Iterable[tuple[Group, Selection]] = [(None, slice(None))] if batch.size else []
        if self.group is not None:
            groups = batch.texts[self.group].partition().iterate_rows()
        for group, rows in groups:
            times, lines = column[rows].multiply(self.direction), batch.lines[rows]
            if self.last_times.get(group, first := times.get_value(0)) - first > self.tolerance:
                error_lines.append(int(lines[0]))
            self.last_times[group] = times.get_value(-1)
            steps = times[1:].add(times[:-1].multiply(-1))
            error_lines += lines[1:][steps.compare(operator.lt, -self.tolerance)][:1].tolist()
        if not error_lines:
            return None
        return RowError(
            min(error_lines), batch.build_error(min(error_lines), self.field, self.error)
        )
