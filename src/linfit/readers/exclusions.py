"""Counts the rows that were not fitted, by reason, with their first few line numbers."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from linfit.notices import Notice, NoticeCode

MAX_LISTED_LINES = 5


class ExclusionReason(Enum):
    MISSING = auto()
    INVALID = auto()
    DROPPED = auto()
    WHERE = auto()
    RANGE = auto()
    ZERO_WEIGHT = auto()
    ZERO_X = auto()
    SUMMARY = auto()
    COMMENT = auto()
    HEADER = auto()
    FOOTER = auto()


SKIP_REASONS = (ExclusionReason.MISSING, ExclusionReason.INVALID)
FILTER_REASONS = (ExclusionReason.DROPPED, ExclusionReason.WHERE)
EXCLUDE_REASONS = (
    *FILTER_REASONS,
    ExclusionReason.RANGE,
    ExclusionReason.ZERO_WEIGHT,
    ExclusionReason.ZERO_X,
    ExclusionReason.SUMMARY,
)


class ExclusionCounts:
    """The counts of excluded rows. Memory is constant in the number of rows."""

    def __init__(self) -> None:
        self.entries: dict[ExclusionReason, tuple[int, list[int]]] = {}

    def add(self, reason: ExclusionReason, count: int, lines: Iterable[int]) -> None:
        previous_count, previous_lines = self.entries.get(reason, (0, []))
        self.entries[reason] = (
            previous_count + count,
            sorted([*previous_lines, *lines])[:MAX_LISTED_LINES],
        )

    def merge(self, other: ExclusionCounts) -> None:
        for reason, (count, lines) in other.entries.items():
            self.add(reason, count, lines)

    def count(self, reasons: Iterable[ExclusionReason]) -> int:
        return sum(self.entries[reason][0] for reason in reasons if reason in self.entries)

    def to_notices(self) -> Iterator[Notice]:
        for reason in ExclusionReason if self.entries else ():
            if reason in self.entries:
                count, lines = self.entries[reason]
                yield Notice(
                    NoticeCode.EXCLUDED_ROWS, reason=reason, count=count, lines=tuple(lines)
                )
