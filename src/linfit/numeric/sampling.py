"""Deterministic samples of indexes, so that the same input always gives the same result."""

from collections.abc import Sequence

import numpy as np

from linfit.numeric.array_types import Floats, Indexes, Mask

GOLDEN_SECTION = 0.6180339887498949  # Its multiples modulo 1 are evenly spread and aperiodic.
_CLUSTER_COUNT = 24


def sample_by_stride(count: int, max_size: int) -> slice:
    """Return evenly spaced indexes below `count`. They can alias with periodic data."""
    return slice(None, None, count // max_size + 1)


def sample_by_rank(ranks: Indexes, fractions: Floats) -> Mask:
    """Return a mask that keeps about these fractions of the elements, without any period."""
    keys = ranks * GOLDEN_SECTION
    return np.less(keys - np.floor(keys), fractions)


def sample_progressively(count: int, size: int) -> Indexes:
    """Return `size` indexes below `count`, a power of two. Each prefix is evenly spread too."""
    return np.arange(size) * (round(count * GOLDEN_SECTION) | 1) % count


def sample_row_indexes(row_count: int, sample_size: int) -> Sequence[int]:
    """Return about `sample_size` indexes below `row_count`.

    Half are the first rows. The rest are evenly spaced clusters of consecutive rows, so that the
    steps between rows can be seen. The last cluster ends at the last row.
    """
    if row_count <= sample_size:
        return range(row_count)
    head_size = sample_size // 2
    indexes = list(range(head_size))
    for number in range(1, _CLUSTER_COUNT + 1):
        stop = head_size + (row_count - head_size) * number // _CLUSTER_COUNT
        indexes += range(stop - head_size // _CLUSTER_COUNT, stop)
    return indexes
