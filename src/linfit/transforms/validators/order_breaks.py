"""Detects rows that break the order of a sorted x: a trailing block, or a clock that steps back."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linfit.errors import LinfitError
from linfit.notices import Notice, NoticeCode
from linfit.parsing.column import MISSING
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.validators.base import ColumnValidator

_MAX_BLOCK_ROWS = 5  # The height of the output of a spreadsheet's LINEST.
_MIN_SORTED_STEPS = 2
_RETAINED_VALUE_COUNT = 200  # Replicates are recognised among this many first values.
_MAX_BACKWARD_STEPS = 10
_MIN_FORWARD_STEPS = 4  # For each backward step of a log that counts as sorted.


class _Point(NamedTuple):
    line: int
    x: Fraction
    filled_count: int  # The number of rows above it that are not blank.


class _OrderSummary(NamedTuple):
    filled_count: int
    ignored_lines: list[int]  # Comments, repeated headers and summaries, which are not blank.
    first: list[_Point]  # The first point, if there is one.
    last: list[_Point]
    values: list[Fraction]
    steps: dict[int, tuple[int, int]]  # By sign: the number of steps, and the line of the first.


class OrderBreakValidator(ColumnValidator[_OrderSummary]):
    def __init__(self, table: Table, field: Field) -> None:
        self.table, self.field = table, field
        self._filled_count = 0
        self._ignored_lines: list[int] = []
        self._last: list[_Point] = []
        self._values: list[Fraction] = []
        self._step_counts: Counter[int] = Counter()  # By sign.
        self._first_step_lines: dict[int, int] = {}

    def summarize(self, rows: Batch, used: Batch) -> _OrderSummary:
        if min(self._step_counts[1], self._step_counts[-1]) > _MAX_BACKWARD_STEPS:
            return _OrderSummary(0, [], [], [], [], {})  # x is not sorted.
        filled = rows.lines if rows.status is None else rows.lines[rows.status != MISSING]
        x, indexes = used.columns[self.field].numbers, range(used.size)

        def get_point(index: int) -> _Point:
            line = int(used.lines[index])
            return _Point(line, x.get_value(index), int(filled.searchsorted(line)))

        keys, steps = x.sort_keys, {}
        for sign, relation in ((1, np.greater), (0, np.equal), (-1, np.less)):
            is_step = relation(keys[1:], keys[:-1])
            if count := int(np.count_nonzero(is_step)):
                steps[sign] = count, int(used.lines[is_step.argmax() + 1])
        return _OrderSummary(
            len(filled),
            [line for _, lines in rows.ignored.entries.values() for line in lines]
            if rows.ignored
            else [],
            list(map(get_point, indexes[:1])),
            list(map(get_point, indexes[-_MAX_BLOCK_ROWS - 2 :])),
            x[: max(_RETAINED_VALUE_COUNT - len(self._values), 0)].to_fractions(),
            steps,
        )

    def merge(self, summary: _OrderSummary) -> None:
        for before, after in zip(self._last[-1:], summary.first):
            self._add_steps(_compare_x(before, after), 1, after.line)
        for sign, (count, line) in summary.steps.items():
            self._add_steps(sign, count, line)
        self._last += [
            point._replace(filled_count=point.filled_count + self._filled_count)
            for point in summary.last
        ]
        del self._last[: -_MAX_BLOCK_ROWS - 2]
        self._filled_count += summary.filled_count
        self._ignored_lines += summary.ignored_lines
        self._values = (self._values + summary.values)[:_RETAINED_VALUE_COUNT]

    def _add_steps(self, sign: int, count: int, line: int) -> None:
        self._step_counts[sign] += count
        self._first_step_lines.setdefault(sign, line)

    def validate(self) -> list[Notice]:
        backward_sign, forward_sign = sorted((-1, 1), key=self._step_counts.__getitem__)
        backward_count = self._step_counts[backward_sign]
        if not 0 < backward_count <= _MAX_BACKWARD_STEPS:
            return []
        if self.table.has_blank_rows and self.table.options.lines[1] is None:
            self._reject_trailing_block()
        date_format = self.field.date_format
        is_sorted = self._step_counts[forward_sign] >= _MIN_FORWARD_STEPS * backward_count
        if date_format and date_format.has_time and is_sorted:
            return [Notice(NoticeCode.TIME_REVERSAL, line=self._first_step_lines[backward_sign])]
        return []

    def _reject_trailing_block(self) -> None:
        pairs = list(pairwise(self._last))
        has_blank = [self._count_blank_rows(before, after) > 0 for before, after in pairs]
        # In a double-spaced file, a blank row separates nothing.
        if True not in has_blank[-_MAX_BLOCK_ROWS:] or all(has_blank):
            return
        start = has_blank.index(True, max(len(pairs) - _MAX_BLOCK_ROWS, 0))
        above, block = pairs[start][0], [after for _, after in pairs[start:]]
        signs = [_compare_x(before, after) for before, after in pairs[start:]]
        steps_above = self._step_counts - Counter(signs)
        known_values = {
            *self._values[: self._step_counts.total() + 1 - len(block)],
            *(point.x for point in self._last[: start + 1]),
        }
        for sign in (1, -1):
            is_sorted = steps_above[sign] >= _MIN_SORTED_STEPS and not steps_above[-sign]
            if is_sorted and any(
                step == -sign and point.x not in known_values for step, point in zip(signs, block)
            ):
                raise LinfitError(
                    f"{self.table.name}, line {block[0].line}: the rows from here follow a blank "
                    "row and break the order of x, so they could be results, such as those of "
                    f"LINEST. To leave them out, add --lines :{above.line}. If they are points, "
                    f"add --lines :{block[-1].line}"
                )

    def _count_blank_rows(self, before: _Point, after: _Point) -> int:
        ignored_count = sum(before.line < line < after.line for line in self._ignored_lines)
        return after.line - before.line - (after.filled_count - before.filled_count) - ignored_count


def _compare_x(before: _Point, after: _Point) -> int:
    return (after.x > before.x) - (after.x < before.x)
