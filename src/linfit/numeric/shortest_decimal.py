"""The shortest decimal that rounds to each float, as `repr` gives it, for whole arrays."""

from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.double_double import multiply_exactly, split_ratio
from linfit.numeric.integers import Integers
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.sampling import sample_by_stride

_UNIQUE_DIGITS = 15  # No two decimals with this many digits round to the same float64.
_ROUND_TRIP_DIGITS = 17
# For each size of float in bytes, the numbers of digits to try. Zeros pad the shorter decimals.
_DIGIT_COUNTS = {8: range(15, 18), 4: range(6, 10), 2: range(3, 6)}
_MAX_EXPONENT = 230
_MAX_EXACT_POWER = 22  # 10²² is the largest power of ten that a float64 holds exactly.
_TOLERANCE = 1e-9  # This bounds the relative error of a distance that is compared below.
_SAMPLE_SIZE = 32
_CHUNK_SIZE = 1 << 14


def to_shortest_decimals(values: NDArray[Any]) -> RationalArray:
    """Convert an array of finite float16, float32 or float64 values."""
    if values.itemsize == 8 and (decimals := _scale_short_decimals(values)):
        return decimals
    mantissas, exponents = np.empty((2, len(values)), np.int64)
    is_certain = np.empty(len(values), bool)
    for start in range(0, len(values), _CHUNK_SIZE):
        rows = slice(start, start + _CHUNK_SIZE)
        mantissas[rows], exponents[rows], is_certain[rows] = _find_shortest_digits(values[rows])
    for index in np.flatnonzero(~is_certain).tolist():
        digits, _, exponent = np.format_float_scientific(values[index]).partition("e")
        mantissas[index] = int(digits.replace(".", ""))
        exponents[index] = int(exponent) - len(digits.partition(".")[2])
    return RationalArray.from_decimals(mantissas, exponents)


@np.errstate(all="ignore")
def _scale_short_decimals(values: Floats) -> RationalArray | None:
    """Return k/10^p for one p, if every k has at most 15 digits and gives its float back."""
    sample = [
        Decimal(repr(value)).normalize()
        for value in values[sample_by_stride(len(values), _SAMPLE_SIZE)].tolist()
    ]
    sampled_decimals = max([0, *(-int(value.as_tuple().exponent) for value in sample)])
    max_decimals = _UNIQUE_DIGITS - 1 - Decimal(float(abs(values).max(initial=0)) or 1).adjusted()
    max_decimals = min(max_decimals, _MAX_EXACT_POWER)
    for decimal_count in (
        dict.fromkeys((sampled_decimals, max_decimals)) if sampled_decimals <= max_decimals else ()
    ):
        numerators = np.rint(values * 10.0**decimal_count)
        if (numerators / 10.0**decimal_count == values).all():
            return RationalArray(numerators.astype(np.int64), 10**decimal_count)
    return None


@cache
def _build_powers_of_ten() -> Floats:
    """Return the high and the low parts of 10^(16 − e), for e from −230 to 230."""
    exponents = range(
        _ROUND_TRIP_DIGITS - 1 + _MAX_EXPONENT, _ROUND_TRIP_DIGITS - 2 - _MAX_EXPONENT, -1
    )
    pairs = [split_ratio(10 ** max(power, 0), 10 ** max(-power, 0)) for power in exponents]
    return np.ascontiguousarray(np.transpose(pairs))


@np.errstate(all="ignore")
def _find_shortest_digits(values: NDArray[Any]) -> tuple[Integers, Integers, Mask]:
    """Return mantissas and decimal exponents, and a mask of those that are certainly right.

    Each value is scaled to 17 digits in double-double arithmetic. The nearest decimal with fewer
    digits stands for the value if it is less than half a unit in the last place away.
    """
    is_zero, limits = values == 0, np.finfo(values.dtype)
    magnitudes = abs(values).astype(float)
    magnitudes[is_zero] = 1
    is_certain = magnitudes > max(float(limits.smallest_normal), 10.0**-_MAX_EXPONENT)
    is_certain &= magnitudes < 10.0**_MAX_EXPONENT
    magnitudes[~is_certain] = 1
    exponents = np.floor(np.log10(magnitudes)).astype(np.int64)
    scale_high, scale_low = _build_powers_of_ten().take(exponents + _MAX_EXPONENT, axis=1)
    high, low = multiply_exactly(magnitudes, scale_high)
    low += magnitudes * scale_low
    low_floor = np.floor(low)
    digits, fraction = high.astype(np.int64) + low_floor.astype(np.int64), low - low_floor
    is_certain &= (digits >= 10**16) & (digits < 10**17)  # The logarithm may have been rounded up.

    binades = (magnitudes.view(np.int64) & 0x7FF << 52).view(float)
    half_spacing = binades * scale_high * (float(limits.eps) / 2)
    # Below a power of two, the floats are twice as dense.
    safe_distance = half_spacing * (1 - _TOLERANCE) * (1 - 0.5 * (binades == magnitudes))
    half_spacing *= 1 + _TOLERANCE

    digit_counts = _DIGIT_COUNTS[values.itemsize]
    mantissas, is_open = np.zeros(len(values), np.int64), ~is_zero
    for digit_count in digit_counts:
        unit = 10 ** (_ROUND_TRIP_DIGITS - digit_count)
        quotients = digits // unit
        offsets = (digits - quotients * unit) + fraction
        distances = np.minimum(offsets, unit - offsets)
        is_found = is_open & (distances <= half_spacing)
        is_certain &= ~is_found | (
            distances < np.minimum(safe_distance, unit / 2 * (1 - _TOLERANCE))
        )
        mantissas += (
            is_found * (quotients + (offsets > unit / 2)) * 10 ** (digit_counts[-1] - digit_count)
        )
        is_open &= ~is_found
    mantissas *= 1 - 2 * (values < 0)
    return mantissas, (exponents - (digit_counts[-1] - 1)) * ~is_zero, is_certain & ~is_open
