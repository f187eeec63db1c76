"""Segmented reductions, so that one formula computes one fit or thousands at once."""

from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric.array_types import Floats, Indexes, Mask

_MIN_SIZE_FOR_SEPARATE_SORT = 500  # Segments of this mean size are faster to sort one at a time.


class Segments:
    """A partition of an array into non-empty runs of consecutive elements."""

    def __init__(self, starts: Indexes, length: int) -> None:
        self.starts, self.length = starts, length
        self.sizes: Indexes = np.append(starts[1:], length) - starts

    @staticmethod
    def from_keys(keys: NDArray[Any]) -> Segments:
        """Return the runs of equal keys."""
        return Segments(np.flatnonzero(np.append(True, keys[1:] != keys[:-1])), len(keys))

    def __len__(self) -> int:
        return len(self.starts)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def max(self, values: Floats) -> Floats:
        return np.fmax.reduceat(values, self.starts)

    def broadcast[Array: (Floats, Indexes, Mask)](self, values: Array) -> Array:
        """Repeat each segment's value for each of its elements."""
        return np.repeat(values, self.sizes)

    def to_codes(self) -> Indexes:
        """Return the segment index of each element."""
        return self.broadcast(np.arange(len(self)))

    def compute_ranks(self) -> Indexes:
        """Return the index of each element within its segment."""
        return np.arange(self.length) - self.broadcast(self.starts)

    def argmax(self, values: Floats) -> Indexes:
        matches = np.flatnonzero(values == self.broadcast(self.max(values)))
        matches = np.append(matches, self.length)
        last = self.starts + self.sizes - 1  # The result for a segment in which every value is NaN.
        return np.minimum(matches[np.searchsorted(matches, self.starts)], last)

    def sum_preceding(self, values: Floats) -> Floats:
        """Return the exclusive prefix sums within each segment."""
        # One NaN would propagate to every later segment.
        values = np.where(np.isfinite(values), values, 0)
        cumulative: Floats = np.cumsum(values) - values
        return cumulative - self.broadcast(cumulative[self.starts])

    def shift(self, values: Floats, first: float = 0.0) -> Floats:
        shifted = np.append(first, values[:-1])
        shifted[self.starts] = first
        return shifted

    def split_at_changes(self, keys: NDArray[Any]) -> Segments:
        is_start = np.append(True, keys[1:] != keys[:-1])
        is_start[self.starts] = True
        return Segments(np.flatnonzero(is_start), self.length)

    def coarsen(self, subsegments: Segments) -> Segments:
        """Return these segments over an array that has one element for each subsegment."""
        return Segments(np.searchsorted(subsegments.starts, self.starts), len(subsegments))

    def argsort(self, keys: NDArray[Any]) -> Indexes:
        """Return the indexes that sort each segment separately."""
        if self.length > _MIN_SIZE_FOR_SEPARATE_SORT * len(self):
            spans = zip(self.starts.tolist(), self.sizes.tolist())
            return np.concatenate(
                [np.argsort(keys[start : start + size]) + start for start, size in spans]
            )
        order: Indexes = np.argsort(keys)
        # NumPy uses radix sort for narrow integer types.
        codes = self.to_codes().astype(np.min_scalar_type(len(self)))
        segment_order: Indexes = np.argsort(codes[order], kind="stable")
        return order[segment_order]


class Categories:
    """A partition of an array by integer code. The elements of a category need not be adjacent."""

    def __init__(self, codes: Indexes) -> None:
        self.codes = codes

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values).astype(float, copy=False)

    def broadcast(self, values: Floats) -> Floats:
        return values[self.codes]
