"""Counts and selects the inversions of a permutation in O(n log n) time.

An inversion is a pair of values in which the larger comes first. It is counted at the highest bit
in which they differ. At each bit, the values are in buckets that agree in all higher bits, in their
original order. Within a bucket, a value with a 0 in this bit forms an inversion with each earlier
value that has a 1.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IntegerArray = NDArray[Any]


class _BitPartition(NamedTuple):
    zeros: IntegerArray  # The values with a 0 in this bit, ordered by bucket.
    ones: IntegerArray  # The values with a 1.
    zero_indexes: IntegerArray  # The indexes of `zeros` among all values.
    half_bucket_size: int


def _partition_by_bits(permutation: IntegerArray) -> Iterator[_BitPartition]:
    # Ascending padding adds no inversion, and gives each bucket as many 0s as 1s.
    bits = max(len(permutation) - 1, 1).bit_length()
    values = np.arange(1 << bits, dtype=np.int32)
    values[: len(permutation)] = permutation
    for bit in reversed(range(bits)):
        is_one = (values & (1 << bit)) != 0
        zero_indexes = np.flatnonzero(~is_one)
        zeros, ones = values.take(zero_indexes), values.compress(is_one)
        yield _BitPartition(zeros, ones, zero_indexes, 1 << bit)
        values = np.concatenate([zeros, ones])


def count_inversions(permutation: IntegerArray) -> int:
    total = 0
    for partition in _partition_by_bits(permutation):
        # Without inversions, each bucket's zeros would fill its first half.
        count = len(partition.zero_indexes)
        sorted_index_sum = (
            count * (count - partition.half_bucket_size)
            + count * (partition.half_bucket_size - 1) // 2
        )
        total += int(partition.zero_indexes.sum()) - sorted_index_sum
    return total


def select_inversions(
    permutation: IntegerArray, ranks: IntegerArray
) -> tuple[IntegerArray, IntegerArray]:
    """Return the smaller and the larger value of the inversions with these ascending ranks."""
    smaller, larger = np.empty(len(ranks), np.int32), np.empty(len(ranks), np.int32)
    counted_total = stop = 0
    for partition in _partition_by_bits(permutation):
        # Counted over all buckets so far.
        ones_before = partition.zero_indexes - np.arange(len(partition.zero_indexes))
        # Counted within the same bucket.
        counts = ones_before - (
            np.arange(len(partition.zero_indexes)) & -partition.half_bucket_size
        )
        cumulative_counts = np.cumsum(counts) + counted_total
        counted_total = int(cumulative_counts[-1])
        start, stop = stop, int(np.searchsorted(ranks, counted_total))
        zero_ranks = np.searchsorted(cumulative_counts, ranks[start:stop], side="right")
        smaller[start:stop] = partition.zeros[zero_ranks]
        larger[start:stop] = partition.ones[
            ones_before[zero_ranks] - (cumulative_counts[zero_ranks] - ranks[start:stop])
        ]
    return smaller, larger
