"""Conversion of exact results to float64, with a single rounding."""

import math
from fractions import Fraction

from linfit.errors import LinfitError

Ratio = tuple[int, int]  # An unreduced fraction, which avoids the cost of a gcd.


def add_ratios(left: Ratio, right: Ratio) -> Ratio:
    return left[0] * right[1] + right[0] * left[1], left[1] * right[1]


def round_fraction(value: Fraction, name: str) -> float:
    return round_ratio(value.numerator, value.denominator, name)


def round_ratio(numerator: int, denominator: int, name: str) -> float:
    """Return the nearest float64. Raise an error that names `name` on overflow or underflow."""
    try:
        rounded = numerator / denominator
    except OverflowError:
        raise build_range_error(name) from None
    if numerator and not rounded:
        raise build_range_error(name)
    return rounded


def divide_or_none(numerator: int, denominator: int) -> float | None:
    """Return the nearest float64, or None on overflow or division by zero."""
    try:
        return numerator / denominator + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    except OverflowError, ZeroDivisionError:
        return None


def build_range_error(name: str) -> LinfitError:
    return LinfitError(
        f"the {name} is outside the range of a double (about 1e-308 to 1e308). "
        "Give the data in other units."
    )


def compute_sqrt(value: Fraction, bits: int = 62) -> Fraction:
    return Fraction(*compute_ratio_sqrt(value.numerator, value.denominator, bits))


def compute_ratio_sqrt(numerator: int, denominator: int, bits: int = 62) -> Ratio:
    """Return an approximate square root that rounds to the same float64 as the exact one.

    It has at least 60 bits, and its last bit is set if it is inexact (round to odd). So it is a
    midpoint between two floats only if the exact root is.
    """
    shift = max(0, bits - (numerator.bit_length() - denominator.bit_length()) // 2)
    square, remainder = divmod(numerator << 2 * shift, denominator)
    floor = math.isqrt(square)
    return floor | (remainder > 0 or floor * floor != square), 1 << shift


def find_nearby_power_of_two(value: Fraction) -> Fraction:
    """Return a power of two near a positive value. Dividing by it prevents overflow."""
    return Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length())
