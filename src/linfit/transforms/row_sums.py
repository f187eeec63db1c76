"""Tests whether one row holds the sums or the means of other rows, allowing for rounding."""

import operator
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.parsing.column import ParsedColumn

_MIN_ROUNDED_DIGITS = 3  # A shorter value must match exactly, or it would often match by chance.
_MAX_ROUNDING_FRACTION = Fraction(1, 50)  # Without this limit, any value would match a long run.


class RowSums(NamedTuple):
    """Consecutive rows: their number, and each field's count and sum of values."""

    row_count: int = 0
    counts: tuple[int, ...] = ()
    sums: tuple[Fraction, ...] = ()

    @staticmethod
    def from_columns(columns: Sequence[ParsedColumn], start: int, stop: int) -> RowSums:
        if start == stop:
            return RowSums()
        counts, sums = [], []
        for numbers, status in columns:
            valueless_count = 0 if status is None else int(np.count_nonzero(status[start:stop]))
            counts.append(stop - start - valueless_count)
            sums.append(numbers[start:stop].total)  # A cell without a value is 0.
        return RowSums(stop - start, tuple(counts), tuple(sums))

    def merge(self, other: RowSums) -> RowSums:
        if not (self.row_count and other.row_count):
            return self if self.row_count else other
        counts = tuple(map(operator.add, self.counts, other.counts))
        sums = tuple(map(operator.add, self.sums, other.sums))
        return RowSums(self.row_count + other.row_count, counts, sums)

    def is_summed_by(self, row: RowSums, in_all_columns: bool) -> bool:
        """By default, one column other than a row counter is enough, as another may be a rate."""
        columns = [column[1:] for column in zip(row.counts, row.sums, self.sums) if column[0]]
        if self.row_count == 1:
            return bool(columns) and all(value == total for value, total in columns)
        # The sum of a row counter is row_count·value minus this.
        counter_offset = self.row_count * (self.row_count + 1) // 2
        matches = [
            bool(value)
            and is_rounded_sum(value, total, self.row_count)
            and total != self.row_count * value - counter_offset
            for value, total in columns
        ]
        return any(matches) and (all(matches) or not in_all_columns)

    def is_averaged_by(self, row: RowSums, min_digit_count: int = _MIN_ROUNDED_DIGITS) -> bool:
        columns = [
            column[1:] for column in zip(row.counts, row.sums, self.counts, self.sums) if column[0]
        ]
        return bool(columns) and all(
            count and is_rounded_sum(value, total / count, 1, min_digit_count)
            for value, count, total in columns
        )


def is_rounded_sum(
    value: Fraction, total: Fraction, addend_count: int, min_digit_count: int = _MIN_ROUNDED_DIGITS
) -> bool:
    """Return whether `value` is within half a unit of its last digit of `total`, per addend."""
    scale = next((10**power for power in range(13) if 10**power % value.denominator == 0), None)
    if scale is None:  # The value has the digits of a binary float.
        return abs(value - total) <= abs(total) / 10**12
    if abs(value) * scale < 10 ** (min_digit_count - 1):
        return value == total
    half_unit = Fraction(1, 2 * scale)
    tolerance = min(addend_count * half_unit, max(half_unit, abs(value) * _MAX_ROUNDING_FRACTION))
    return abs(value - total) <= tolerance
