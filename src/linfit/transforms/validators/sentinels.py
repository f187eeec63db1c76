"""Detects a sentinel for missing data, such as -9999, that lies far from the other values."""

import operator
import re
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import LinfitError, quote_text
from linfit.notices import Notice
from linfit.numeric.array_types import Indexes
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.transforms.validators.base import ColumnValidator, get_valid_values

_SENTINEL_PATTERN = r"-?(?=(?:9\.?){3})9+(?:\.9+)?|-99|-127|-999\.25|-32768"
# SCPI's overload values, netCDF's fill value, and the minimum float32, which rasters use.
_LARGE_SENTINELS = {
    Fraction(text): text for text in "9.9e37 -9.9e37 9.91e37 9.96921e36 -3.4028235e38".split()
}


class SentinelSummary(NamedTuple):
    """The sentinels at either end of a column with their lines, and the other values' range."""

    sentinels: dict[Fraction, int]
    inner_bounds: tuple[Fraction, ...]

    @staticmethod
    def from_values(numbers: RationalArray, lines: Indexes) -> SentinelSummary:
        sentinels, remaining = dict[Fraction, int](), numbers
        while remaining.size:
            bounds = remaining.bounds
            sentinel = next(filter(_format_sentinel, bounds), None)
            if sentinel is None:
                return SentinelSummary(sentinels, bounds)
            sentinels[sentinel] = int(lines[numbers.compare(operator.eq, sentinel).argmax()])
            remaining = remaining[remaining.compare(operator.ne, sentinel)]
        return SentinelSummary(sentinels, ())

    def merge(self, other: SentinelSummary) -> SentinelSummary:
        inner = self.inner_bounds + other.inner_bounds
        return SentinelSummary(
            other.sentinels | self.sentinels, (min(inner), max(inner)) if inner else ()
        )

    def validate(self, source: str, column: str) -> None:
        ascending = sorted({*self.sentinels, *self.inner_bounds})
        if len(ascending) < 2:
            return
        for sentinel, *others in (ascending, ascending[::-1]):
            if len(others) > 1 and others[-1] in self.sentinels and others[-1] * sentinel < 0:
                others.pop()  # 9999 must not mask -9999.
            inner_range = abs(others[-1] - others[0]) or abs(others[0])
            if sentinel in self.sentinels and abs(others[0] - sentinel) > inner_range:
                text = _format_sentinel(sentinel)
                raise LinfitError(
                    f"{source}, line {self.sentinels[sentinel]}, column {quote_text(column)}: "
                    f"{text} lies far from the other values, and looks like a code for a missing "
                    f"one. Add --na={text} to skip it, or --na none to fit it."
                )


class SentinelValidator(ColumnValidator[SentinelSummary]):
    def __init__(self, source: str, field: Field) -> None:
        self.source, self.field, self.summary = source, field, SentinelSummary({}, ())

    def summarize(self, rows: Batch, used: Batch) -> SentinelSummary:
        return SentinelSummary.from_values(*get_valid_values(used, self.field))

    def merge(self, summary: SentinelSummary) -> None:
        self.summary = self.summary.merge(summary)

    def validate(self) -> list[Notice]:
        self.summary.validate(self.source, self.field.name)
        return []


def _format_sentinel(value: Fraction) -> str | None:
    """Return the value as text if it is a common sentinel, and otherwise None."""
    numerator, denominator = value.as_integer_ratio()
    integer_part, remainder = divmod(abs(numerator), denominator)
    if not 9 <= integer_part < 10**20 or str(integer_part)[0] not in "139" or 10**20 % denominator:
        return _LARGE_SENTINELS.get(value)
    sign, decimals = "-" if numerator < 0 else "", remainder * 10**20 // denominator
    text = f"{sign}{integer_part}.{decimals:020}".rstrip("0").rstrip(".")
    return text if re.fullmatch(_SENTINEL_PATTERN, text) else None
