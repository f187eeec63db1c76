"""Detects a label or an x that is written once above blank cells, and so may need --fill."""

import shlex
from typing import NamedTuple

import numpy as np

from linfit.errors import LinfitError, escape_text, quote_text
from linfit.notices import Notice
from linfit.numeric.array_types import Mask
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.column import MISSING, VALID
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.validators.base import ColumnValidator


class _BlankPattern(NamedTuple):
    """The pattern of values and blanks among the rows that have a y."""

    first: object  # The cells of the first and the last row. None is a blank.
    last: object
    value_count: int
    before_blank_count: int
    has_repeats: bool = False  # Some value equals that of the next row.


class FillValidator(ColumnValidator[_BlankPattern | None]):
    def __init__(self, table: Table, column: int | Field, y: Field) -> None:
        self.table, self.column, self.y = table, column, y
        self.position = column if isinstance(column, int) else column.positions[0]
        self.pattern: _BlankPattern | None = None

    def summarize(self, rows: Batch, used: Batch) -> _BlankPattern | None:
        cells: LabelArray | RationalArray
        cells = (
            rows.texts[self.column]
            if isinstance(self.column, int)
            else rows.columns[self.column].numbers
        )
        is_blank = self._find_blanks(rows)
        if (status := rows.columns[self.y].status) is not None:
            has_y = status == VALID
            cells, is_blank = cells[has_y], is_blank[has_y]
        if not cells.size:
            return None
        get_cell = cells.get_label if isinstance(cells, LabelArray) else cells.get_value
        first, last = (None if is_blank[index] else get_cell(index) for index in (0, -1))
        if not (blank_count := int(np.count_nonzero(is_blank))):
            return _BlankPattern(first, last, cells.size, 0)
        keys, has_value = (
            cells.codes if isinstance(cells, LabelArray) else cells.sort_keys,
            ~is_blank[:-1],
        )
        has_repeats = bool(((keys[:-1] == keys[1:]) & has_value & ~is_blank[1:]).any())
        return _BlankPattern(
            first,
            last,
            cells.size - blank_count,
            int(np.count_nonzero(has_value & is_blank[1:])),
            has_repeats,
        )

    def _find_blanks(self, rows: Batch) -> Mask:
        """A missing-value text such as NA is not a blank."""
        if isinstance(self.column, int):
            return rows.texts[self.column].equals("")
        is_missing: Mask = np.equal(rows.columns[self.column].get_statuses(), MISSING)
        if (
            is_missing.any()
            and rows.get_row(int(rows.lines[is_missing.argmax()])).cells[self.position].strip()
        ):
            is_missing[:] = False
        return is_missing

    def merge(self, pattern: _BlankPattern | None) -> None:
        previous = self.pattern
        if previous and pattern:
            ends_in_value = previous.last is not None
            pattern = _BlankPattern(
                previous.first,
                pattern.last,
                previous.value_count + pattern.value_count,
                previous.before_blank_count
                + pattern.before_blank_count
                + (ends_in_value and pattern.first is None),
                previous.has_repeats
                or pattern.has_repeats
                or (ends_in_value and previous.last == pattern.first),
            )
        self.pattern = pattern or previous

    def validate(self) -> list[Notice]:
        pattern, name = self.pattern, escape_text(self.table.get_column_name(self.position))
        if pattern is None or pattern.first is None or pattern.has_repeats:
            return []
        if pattern.value_count > 1 and 2 * pattern.before_blank_count > pattern.value_count:
            raise LinfitError(
                f"{self.table.name}, column {quote_text(name)}: each value is written once, above "
                f"blank cells. If it applies to those rows too, add --fill {shlex.quote(name)}. "
                f"To leave them out, add --where {shlex.quote(name + '!=NA')}."
            )
        return []
