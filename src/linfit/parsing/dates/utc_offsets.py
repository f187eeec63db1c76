"""Converts between UTC and local time, using the offsets that occur in the data."""

from bisect import bisect_right
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from linfit.errors import UsageError
from linfit.numeric.calendar import DAY
from linfit.parsing.dates.calendar_math import compute_zone_offset
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.grammar import MASK_DIGITS

OffsetRecord = tuple[Fraction, int]  # An instant, and the UTC offset with which it was written.

# Offsets that change more often than this belong to several time zones.
_MIN_OFFSET_DURATION = 7 * DAY


class LocalTime(Fraction):
    """A time that was given without a zone, in seconds since 1970 in the data's local time."""


class UtcOffsets(NamedTuple):
    """Each offset applies from its first row until the first row with another offset."""

    changes: tuple[OffsetRecord, ...] = ()

    @staticmethod
    def from_records(records: Iterable[OffsetRecord]) -> UtcOffsets:
        changes: list[OffsetRecord] = []
        for instant, offset in sorted(records):
            if not changes or changes[-1][1] != offset:
                changes.append((instant, offset))
        return UtcOffsets(tuple(changes))

    @property
    def max_offset(self) -> int:
        """The largest offset. Adding it never moves a local midnight to the previous day."""
        return max((offset for _, offset in self.changes), default=0)

    def to_utc(self, time: Fraction) -> Fraction:
        if not (self.changes and isinstance(time, LocalTime)):
            return time
        steps = pairwise(instant for instant, _ in self.changes[1:])
        if any(after - before < _MIN_OFFSET_DURATION for before, after in steps):
            raise UsageError(
                "The data are in several time zones, so a time needs its offset, as in 12:00+02:00."
            )
        past_offsets = [offset for instant, offset in self.changes if instant + offset <= time]
        return time - (past_offsets[-1] if past_offsets else self.changes[0][1])

    def to_local(self, time: Fraction) -> Fraction:
        return time if isinstance(time, LocalTime) else time + self.get_offset(time)

    def get_offset(self, instant: Fraction) -> int:
        index = bisect_right(self.changes, instant, key=lambda change: change[0])
        return self.changes[max(index - 1, 0)][1] if self.changes else 0


def parse_utc_offset(date_format: DateFormat, text: str) -> int:
    """Return the seconds by which a cell's local time is ahead of its column's zone."""
    template, shift = date_format.match(text[:101].translate(MASK_DIGITS))
    return int(compute_zone_offset(template.extract_components(text)) - shift)
