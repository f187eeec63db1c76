"""Error-free sums and products of float64 arrays (Knuth; Dekker 1971), and reproducible sums."""

import math

import numpy as np

from linfit.numeric.array_types import Floats

_SPLIT_FACTOR = 2.0**27 + 1
_MIN_MAGNITUDE = 1e-250  # Below this, a low part could underflow.
_GRID_BITS = 37  # Up to 2²⁵ integers of this size have a sum that fits in int64.


def add_exactly(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the rounded sum and its rounding error."""
    total = left + right
    right_part = total - left
    return total, (left - (total - right_part)) + (right - right_part)


def multiply_exactly(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the rounded product and its rounding error."""
    product = left * right
    (left_high, left_low), (right_high, right_low) = _split_mantissa(left), _split_mantissa(right)
    error = left_high * right_high - product
    error += left_high * right_low
    error += left_low * right_high
    error += left_low * right_low
    return product, error


def split_ratio(numerator: int, denominator: int) -> tuple[float, float]:
    """Return two floats whose sum is the ratio to 106 bits, or NaN if it is too large or small."""
    try:
        high = numerator / denominator
    except OverflowError:
        return math.nan, math.nan
    if numerator and abs(high) < _MIN_MAGNITUDE:
        return math.nan, math.nan
    high_numerator, high_denominator = high.as_integer_ratio()
    remainder = numerator * high_denominator - high_numerator * denominator
    return high, remainder / (denominator * high_denominator)


def sum_reproducibly(values: Floats) -> float:
    """Return a sum that does not depend on the order, by truncating the terms to a 74-bit grid."""
    magnitude = float(abs(values).max(initial=0))
    if not math.isfinite(magnitude):
        return math.nan
    shift = min(_GRID_BITS - math.frexp(magnitude)[1], 1000)
    scaled = values * 2.0**shift
    high = scaled.astype(np.int64)
    low = ((scaled - high) * 2.0**_GRID_BITS).astype(np.int64)
    return math.ldexp((int(high.sum()) << _GRID_BITS) + int(low.sum()), -shift - _GRID_BITS)


def _split_mantissa(values: Floats) -> tuple[Floats, Floats]:
    scaled = values * _SPLIT_FACTOR
    high = scaled - (scaled - values)
    return high, values - high
