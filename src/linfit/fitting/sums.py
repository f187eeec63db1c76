"""The sufficient statistics of least squares, as exact sums that can be merged."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import add, mul
from typing import Any, NamedTuple

TERMS = ("w", "wx", "wy", "wxx", "wxy", "wyy")


class Sums(NamedTuple):
    """The count, the TERMS and the bounds of a set of points.

    Each is an integer over the denominators of its factors, so merging seldom needs a gcd.
    """

    n: int = 0
    terms: Sequence[int] = (0,) * len(TERMS)
    bounds: Sequence[int] = (0, 0, 0, 0)  # The minimum and maximum of x, and then of y.
    denominators: tuple[int, int, int] = (1, 1, 1)  # Those of x, y and w.

    @property
    def x_range(self) -> tuple[Fraction, Fraction]:
        low, high = self.bounds[:2]
        return Fraction(low, self.denominators[0]), Fraction(high, self.denominators[0])

    @property
    def y_range(self) -> tuple[Fraction, Fraction]:
        low, high = self.bounds[2:]
        return Fraction(low, self.denominators[1]), Fraction(high, self.denominators[1])

    @property
    def ranges(self) -> tuple[tuple[Fraction, Fraction], tuple[Fraction, Fraction]]:
        return self.x_range, self.y_range

    def to_fractions(self) -> list[Fraction]:
        return list(map(Fraction, self.terms, _compute_term_factors(*self.denominators)))

    def to_comparison_key(self) -> tuple[Any, ...]:
        """Return a value that is equal for equal sums, whatever their denominators."""
        return self.n, *self.to_fractions(), self.x_range, self.y_range

    def compute_centred_numerators(self) -> tuple[int, int, int]:
        """Return Sxx, Sxy and Syy of the numerators, each times Σw so that it is an integer."""
        w, wx, wy, wxx, wxy, wyy = self.terms
        return w * wxx - wx * wx, w * wxy - wx * wy, w * wyy - wy * wy

    def compute_centred_sums(self) -> list[Fraction]:
        """Return Sxx, Sxy and Syy."""
        factors = _compute_term_factors(*self.denominators)[3:]
        return [
            Fraction(numerator, self.terms[0] * factor)
            for numerator, factor in zip(self.compute_centred_numerators(), factors)
        ]

    def merge(self, other: Sums) -> Sums:
        if not (self.n and other.n):
            return self if self.n else other
        if self.denominators != other.denominators:
            dx, dy, dw = map(math.lcm, self.denominators, other.denominators)
            return self._with_denominators(dx, dy, dw).merge(other._with_denominators(dx, dy, dw))
        a, b = self.bounds, other.bounds
        bounds = min(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), max(a[3], b[3])
        terms = tuple(map(add, self.terms, other.terms))
        return Sums(self.n + other.n, terms, bounds, self.denominators)

    def rescale_x(self, origin: Fraction, unit: Fraction) -> Sums:
        """Return the sums of the same points with x replaced by (x − origin) / unit."""
        dx, dy, dw = self.denominators
        dx = math.lcm(dx, origin.denominator) * unit.denominator
        _, (w, wx, wy, wxx, wxy, wyy), (low, high, *y_bounds), _ = self._with_denominators(
            dx, dy, dw
        )
        shift = int(origin * dx)
        terms = (
            w,
            wx - shift * w,
            wy,
            wxx - 2 * shift * wx + shift * shift * w,
            wxy - shift * wy,
            wyy,
        )
        return Sums(self.n, terms, (low - shift, high - shift, *y_bounds), (int(dx * unit), dy, dw))

    def subtract_from_y(self, offset: Fraction) -> Sums:
        """Return the sums of the same points with y replaced by y − offset."""
        dx, dy, dw = self.denominators
        dy = math.lcm(dy, offset.denominator)
        _, (w, wx, wy, wxx, wxy, wyy), (*x_bounds, low, high), _ = self._with_denominators(
            dx, dy, dw
        )
        shift = int(offset * dy)
        terms = (
            w,
            wx,
            wy - shift * w,
            wxx,
            wxy - shift * wx,
            wyy - 2 * shift * wy + shift * shift * w,
        )
        return Sums(self.n, terms, (*x_bounds, low - shift, high - shift), (dx, dy, dw))

    def _with_denominators(self, dx: int, dy: int, dw: int) -> Sums:
        x, y, w = (new // old for new, old in zip((dx, dy, dw), self.denominators))
        terms = tuple(map(mul, self.terms, _compute_term_factors(x, y, w)))
        return Sums(self.n, terms, tuple(map(mul, self.bounds, (x, x, y, y))), (dx, dy, dw))


def _compute_term_factors(x: int, y: int, w: int) -> tuple[int, ...]:
    return w, w * x, w * y, w * x * x, w * x * y, w * y * y
