"""Arrays of integers of any size, in int64 operations that cannot overflow.

An array is narrow or wide. A narrow one has one dimension, and values below 2⁶² in magnitude. A
wide one has a row for each limb, which is a digit in base 2²², least significant first. Only its
last limb is signed. In either form, `values[..., selection]` selects elements, and an array with
one element is broadcast. NumPy's object arrays would be simpler, but are 10 to 30 times slower and
hold the global interpreter lock.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric.array_types import Floats, Indexes

type Integers = NDArray[np.int64]

NARROW_LIMIT = 1 << 62
LIMB_BITS = 22
_LIMB_MASK = (1 << LIMB_BITS) - 1
MAX_SUMMED_ROWS = 1 << (62 - 2 * LIMB_BITS)  # This many products of two limbs fit in int64.


def from_python(values: Sequence[int]) -> Integers:
    magnitude = max(max(values, default=0), -min(values, default=0))
    if magnitude < NARROW_LIMIT:
        return np.array(values, np.int64)
    remainders = np.array(values, object)
    limbs = np.empty((_count_limbs(magnitude), len(values)), np.int64)
    for limb in limbs[:-1]:
        limb[:] = remainders & _LIMB_MASK
        remainders >>= LIMB_BITS
    limbs[-1] = remainders
    return limbs


def from_numpy(values: NDArray[Any]) -> Integers:
    """Convert an array of any integer dtype, including the extremes of int64 and uint64."""
    if not values.size or max(int(values.max()), -int(values.min())) < NARROW_LIMIT:
        return values.astype(np.int64, copy=False)
    limbs = [values & _LIMB_MASK, values >> LIMB_BITS & _LIMB_MASK, values >> 2 * LIMB_BITS]
    return np.array(limbs, np.int64)


def from_scaled_floats(values: Floats, shift: int, bit_count: int) -> Integers:
    """Return values·2^shift, which must be integers of at most `bit_count` bits, below 1,000."""
    limb_count = -(-bit_count // LIMB_BITS)
    limbs = np.empty((limb_count, len(values)), np.int64)
    exponent = shift - LIMB_BITS * (limb_count - 1)
    remainders = values * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)
    for limb in limbs[::-1]:
        limb[:] = remainders  # The cast truncates, so the subtraction below is exact.
        remainders -= limb
        remainders *= 1 << LIMB_BITS
    return _normalize(limbs)


def to_array(values: Integers) -> NDArray[Any]:
    """Return a one-dimensional array: of int64 if `values` is narrow, else of Python integers."""
    if values.ndim == 1:
        return values
    total: NDArray[Any] = values[-1].astype(object)
    for limb in values[-2::-1]:
        total = (total << LIMB_BITS) + limb.astype(object)
    return total


def to_limbs(values: Integers, magnitude: int | None = None) -> Integers:
    """Return the wide form. `magnitude` is an upper bound on the absolute values, if known."""
    if values.ndim == 2:
        return values
    limb_count = _count_limbs(compute_magnitude(values) if magnitude is None else magnitude)
    if limb_count == 1:
        return values[None]
    limbs = np.empty((limb_count, len(values)), np.int64)
    for limb in limbs[:-1]:
        np.bitwise_and(values, _LIMB_MASK, out=limb)
        values = np.right_shift(values, LIMB_BITS, out=limbs[-1])
    return limbs


def to_approximate_floats(values: Integers) -> Floats:
    """Return each value to within one rounding for each limb. It is infinite on overflow."""
    if values.ndim == 1:
        return values.astype(float)
    total: Floats = values[-1].astype(float)
    with np.errstate(over="ignore"):
        for limb in values[-2::-1]:
            total *= 1 << LIMB_BITS
            total += limb
    return total


def compute_magnitude(values: Integers) -> int:
    """Return the largest absolute value of a narrow array, or 0 if it is empty."""
    return max(int(values.max()), -int(values.min())) if values.size else 0


def add(left: Integers, right: Integers) -> Integers:
    if left.ndim == right.ndim == 1:
        return from_numpy(left + right)  # The sum is below 2⁶³.
    left, right = sorted((to_limbs(left), to_limbs(right)), key=len)
    size = np.broadcast_shapes(left.shape[1:], right.shape[1:])
    total = np.zeros((len(right) + 1, *size), np.int64)
    total[:-1] = right
    total[: len(left)] += left
    return _normalize(total)


def multiply(left: Integers, right: Integers) -> Integers:
    if left.ndim == right.ndim == 1:
        magnitudes = compute_magnitude(left), compute_magnitude(right)
        if magnitudes[0] * magnitudes[1] < NARROW_LIMIT:
            return left * right
        left, right = map(to_limbs, (left, right), magnitudes)
    left, right = sorted((to_limbs(left), to_limbs(right)), key=len)
    size = np.broadcast_shapes(left.shape[1:], right.shape[1:])
    product = np.empty((len(left) + len(right), *size), np.int64)
    np.multiply(left[0], right, out=product[: len(right)])
    product[len(right) :] = 0
    for index, limb in enumerate(left[1:], 1):
        product[index : index + len(right)] += limb * right
    return _normalize(product)


def concatenate(arrays: Sequence[Integers]) -> Integers:
    if all(values.ndim == 1 for values in arrays):
        return np.concatenate(arrays)
    arrays = [to_limbs(values) for values in arrays]
    limb_count = max(map(len, arrays))
    padded = [np.pad(limbs, ((0, limb_count - len(limbs)), (0, 0))) for limbs in arrays]
    return _normalize(np.concatenate(padded, axis=1))


def compute_signs(values: Integers) -> Integers:
    if values.ndim == 1:
        return np.sign(values)
    return np.where(values[-1] < 0, -1, values.any(axis=0))


def compute_sort_keys(values: Integers) -> Integers:
    """Return a narrow array whose elements compare with each other as the values do."""
    if values.ndim == 1:
        return values
    order, keys = np.lexsort(values), np.zeros(values.shape[1], np.int64)
    keys[order[1:]] = np.cumsum(np.diff(values[:, order]).any(axis=0))
    return keys


def compute_bounds(values: Integers, starts: Indexes) -> tuple[list[int], list[int]]:
    """Return the minimum and the maximum of each segment. `starts` has their first indexes."""

    def reduce_segments(function: np.ufunc) -> list[int]:
        if values.ndim == 1:
            return list(function.reduceat(values, starts).tolist())
        candidates, offsets = values, starts
        for index in reversed(range(len(values))):  # Each limb narrows the candidates.
            extremes = function.reduceat(candidates[index], offsets)
            if len(offsets) > 1:
                extremes = np.repeat(extremes, np.diff(offsets, append=candidates.shape[1]))
            kept = np.flatnonzero(candidates[index] == extremes)
            candidates, offsets = candidates.take(kept, axis=1), kept.searchsorted(offsets)
        return list(to_array(candidates[:, offsets]).tolist())

    return reduce_segments(np.minimum), reduce_segments(np.maximum)


def sum_products(left: Integers, right: Integers | None, starts: Indexes) -> list[int]:
    """Return Σ left·right within each segment. Both are wide, and None stands for ones."""
    totals = np.zeros(len(starts), object)
    for start in range(0, left.shape[1], MAX_SUMMED_ROWS):
        rows = slice(start, start + MAX_SUMMED_ROWS)
        segments = slice(
            int(starts.searchsorted(start, "right")) - 1, starts.searchsorted(rows.stop)
        )
        offsets = np.maximum(starts[segments] - start, 0)
        chunk = left[:, rows]
        if right is None:
            sums = np.add.reduceat(chunk, offsets, axis=1)[:, None]
        elif len(offsets) == 1:  # This needs no array of the products.
            sums = np.einsum("in,jn->ij", chunk, right[:, rows])[:, :, None]
        else:
            sums = np.array(
                [np.add.reduceat(limb * right[:, rows], offsets, axis=1) for limb in chunk]
            )
        for left_index, row in enumerate(sums.astype(object)):
            for right_index, limb_sums in enumerate(row):
                totals[segments] += limb_sums << LIMB_BITS * (left_index + right_index)
    return list(totals.tolist())


def _count_limbs(magnitude: int) -> int:
    return max(-(-magnitude.bit_length() // LIMB_BITS), 1)


def _normalize(limbs: Integers) -> Integers:
    """Propagate the carries in place, and drop the limbs that only extend the sign."""
    for index in range(len(limbs) - 1):
        limbs[index + 1] += limbs[index] >> LIMB_BITS
        limbs[index] &= _LIMB_MASK
    while len(limbs) > 1:
        # The last limb is merged into the one before it if it is 0 or −1, or if all become narrow.
        low, high = int(limbs[-1].min(initial=0)), int(limbs[-1].max(initial=0))
        is_narrow = max(-low, high + 1) << LIMB_BITS * (len(limbs) - 1) < NARROW_LIMIT
        if not (is_narrow or (low >= -1 and high <= 0)):
            return limbs
        limbs[-2] += limbs[-1] << LIMB_BITS
        limbs = limbs[:-1]
    narrow: Integers = limbs[0].copy()
    return narrow
