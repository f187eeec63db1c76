"""A parsed column: exact values, with a status for each cell that has none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linfit.errors import AmbiguousValueError, CellError
from linfit.numeric.array_types import Indexes, Selection
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.fields import ParseResult

type Statuses = NDArray[np.int8]

# The status of a cell, or of a whole row. A row is MISSING if it has nothing in any column, and
# SHIFTED if it is invalid in such a way that its cells may be in the wrong columns.
VALID, MISSING, INVALID, AMBIGUOUS, SHIFTED = range(5)


class ParsedColumn(NamedTuple):
    numbers: RationalArray  # 0 where the status is not VALID
    status: Statuses | None = None  # None if every cell is VALID

    @staticmethod
    def from_results(results: Sequence[ParseResult]) -> ParsedColumn:
        values = [
            0 if value is None or isinstance(value, CellError) else value for value in results
        ]
        status = np.array(list(map(get_status, results)), np.int8)
        return ParsedColumn(RationalArray.from_values(values), status if status.any() else None)

    @staticmethod
    def from_masked(numbers: RationalArray, status: Statuses) -> ParsedColumn:
        """Build a column from `numbers` that are arbitrary where the status is not VALID."""
        if not status.any():
            return ParsedColumn(numbers)
        return ParsedColumn(
            RationalArray(numbers.numerators * (status == VALID), numbers.denominator), status
        )

    @staticmethod
    def concatenate(columns: Sequence[ParsedColumn]) -> ParsedColumn:
        status = np.concatenate([column.get_statuses() for column in columns])
        numbers = RationalArray.concatenate([column.numbers for column in columns])
        return ParsedColumn(numbers, status if status.any() else None)

    def get_statuses(self) -> Statuses:
        return np.zeros(self.numbers.size, np.int8) if self.status is None else self.status

    def select(self, selection: Selection) -> ParsedColumn:
        return ParsedColumn(
            self.numbers[selection], None if self.status is None else self.status[selection]
        )

    def replace(self, indexes: Indexes, other: ParsedColumn) -> ParsedColumn:
        """Return a copy with the cells of `other` at `indexes`."""
        status = self.get_statuses().copy()
        status[indexes] = other.get_statuses()
        return ParsedColumn(
            self.numbers.replace(indexes, other.numbers), status if status.any() else None
        )


def get_status(result: ParseResult) -> int:
    if result is None:
        return MISSING
    if isinstance(result, CellError):
        return AMBIGUOUS if isinstance(result, AmbiguousValueError) else INVALID
    return VALID
