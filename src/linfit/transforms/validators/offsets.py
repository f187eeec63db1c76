"""Records the UTC offsets of x, from which times in options are converted."""

import numpy as np

from linfit.parsing.dates.utc_offsets import OffsetRecord
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch
from linfit.transforms.validators.base import ColumnValidator

_MAX_OFFSET_CHANGES = 500  # Per batch. More would only confirm that the time zones are mixed.


class OffsetRecorder(ColumnValidator[list[OffsetRecord]]):
    """Records the rows on either side of each change of UTC offset."""

    def __init__(self, times: Field, offsets: Field, records: list[OffsetRecord]) -> None:
        self.times, self.offsets, self.records = times, offsets, records

    def summarize(self, rows: Batch, used: Batch) -> list[OffsetRecord]:
        times, offsets = used.columns[self.times].numbers, used.columns[self.offsets].numbers
        if not len(used.lines):
            return []
        low, high = offsets.bounds
        if low == high:
            return [(bound, int(low)) for bound in times.bounds]
        order = np.argsort(times.sort_keys, kind="stable")
        changes = np.flatnonzero(np.diff(offsets.sort_keys[order]))[:_MAX_OFFSET_CHANGES] + 1
        sides = [order[side] for index in changes for side in (index - 1, index)]
        return [
            (times.get_value(index), int(offsets.get_value(index))) for index in (order[0], *sides)
        ]

    def merge(self, summary: list[OffsetRecord]) -> None:
        self.records += summary
