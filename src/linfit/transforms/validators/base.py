"""The interface of validators, which check a whole column one batch at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from linfit.errors import LinfitError
from linfit.notices import Notice
from linfit.numeric.array_types import Indexes
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.column import VALID
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch


class RowError(NamedTuple):
    line: int
    error: LinfitError


class ColumnValidator[Seen]:
    def summarize(self, rows: Batch, used: Batch) -> Seen:
        """Summarise a batch, of which `used` are the fitted rows. It must be thread-safe."""
        raise NotImplementedError

    def merge(self, summary: Seen) -> RowError | None:
        """Merge the summaries in order. Return an error if one row must stop the read."""
        raise NotImplementedError

    def validate(self) -> Sequence[Notice]:
        """Raise an error if the whole column is invalid or ambiguous. Otherwise return notices."""
        return ()


def get_valid_values(batch: Batch, field: Field) -> tuple[RationalArray, Indexes]:
    """Return a column's valid values and their line numbers."""
    numbers, status = batch.columns[field]
    if status is None or not status.any():
        return numbers, batch.lines
    return numbers[status == VALID], batch.lines[status == VALID]
