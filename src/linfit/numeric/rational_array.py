"""The column type of exact numbers: integer numerators over one denominator."""

import math
import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric import integers
from linfit.numeric.array_types import Floats, Indexes, Mask, Selection
from linfit.numeric.integers import NARROW_LIMIT, Integers
from linfit.numeric.linear_form import MAX_EXACT_FLOAT_INTEGER, LinearForm, round_linear_forms

type Relation = Callable[[Any, Any], Any]  # lt, le, gt, ge, eq or ne, from `operator`

ONE_SEGMENT = np.zeros(1, np.intp)  # The segment starts of an array that is not divided.
_MAX_SCALED_FLOAT_BITS = 900


class RationalArray:
    """An immutable array. `numerators` has either form of `numeric.integers`."""

    def __init__(self, numerators: Integers, denominator: int = 1) -> None:
        self.numerators, self.denominator = numerators, denominator
        self.size: int = numerators.shape[-1]

    @staticmethod
    def from_values(values: Sequence[Decimal | Fraction | float]) -> RationalArray:
        ratios = [value.as_integer_ratio() for value in values]
        common = math.lcm(*{denominator for _, denominator in ratios})
        numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
        return RationalArray(integers.from_python(numerators), common)

    @staticmethod
    def from_floats(values: Floats) -> RationalArray:
        """Return the exact binary values of finite floats."""
        magnitudes = abs(values)
        largest = float(magnitudes.max(initial=0))
        smallest = magnitudes.min(initial=1) or magnitudes.min(initial=1, where=magnitudes > 0)
        shift = 53 - math.frexp(smallest)[1]
        shift += -shift % 4  # Most batches then have one denominator, and their sums merge quickly.
        bit_count = math.frexp(largest)[1] + shift
        if bit_count > _MAX_SCALED_FLOAT_BITS:
            return RationalArray.from_values(values.tolist())
        return RationalArray(integers.from_scaled_floats(values, shift, bit_count), 1 << shift)

    @staticmethod
    def from_decimals(mantissas: Integers, exponents: NDArray[np.integer]) -> RationalArray:
        """Return mantissas·10^exponents."""
        low = int(exponents.min(initial=0))
        powers = integers.from_python(
            [10**shift for shift in range(exponents.max(initial=low) - low + 1)]
        )
        return RationalArray(
            integers.multiply(mantissas, powers.take(exponents - low, axis=-1)), 10**-low
        )

    @staticmethod
    def concatenate(arrays: Sequence[RationalArray]) -> RationalArray:
        denominator = math.lcm(*(array.denominator for array in arrays))
        numerators = [array.rescale(denominator).numerators for array in arrays]
        return RationalArray(integers.concatenate(numerators), denominator)

    def __getitem__(self, selection: Selection) -> RationalArray:
        if (
            isinstance(selection, slice)
            and len(range(self.size)[selection]) == self.size
            and not selection.step
        ):
            return self  # This keeps the cached properties.
        numerators = self.numerators
        return RationalArray(
            numerators[selection] if numerators.ndim == 1 else numerators[:, selection],
            self.denominator,
        )

    def get_value(self, index: int) -> Fraction:
        limbs = self.numerators[..., index].reshape(-1).tolist()
        numerator = sum(limb << integers.LIMB_BITS * power for power, limb in enumerate(limbs))
        return Fraction(numerator, self.denominator)

    def replace(self, indexes: Indexes, values: RationalArray) -> RationalArray:
        """Return a copy with `values` at `indexes`."""
        sources = np.arange(self.size)
        sources[indexes] = np.arange(self.size, self.size + values.size)
        return RationalArray.concatenate([self, values])[sources]

    @cached_property
    def numerator_bounds(self) -> tuple[int, int]:
        """The least and the greatest numerator of a non-empty array."""
        if self.numerators.ndim == 1:
            return int(self.numerators.min()), int(self.numerators.max())
        [low], [high] = integers.compute_bounds(self.numerators, ONE_SEGMENT)
        return low, high

    @cached_property
    def bounds(self) -> tuple[Fraction, Fraction]:
        low, high = self.numerator_bounds
        return Fraction(low, self.denominator), Fraction(high, self.denominator)

    @cached_property
    def limbs(self) -> Integers:
        """The numerators in wide form."""
        if self.numerators.ndim == 2 or not self.size:
            return integers.to_limbs(self.numerators)
        return integers.to_limbs(self.numerators, max(map(abs, self.numerator_bounds)))

    @cached_property
    def total(self) -> Fraction:
        if self.numerators.ndim == 1 and self.size:
            if max(map(abs, self.numerator_bounds)) * self.size < NARROW_LIMIT:
                return Fraction(int(self.numerators.sum()), self.denominator)
        return Fraction(integers.sum_products(self.limbs, None, ONE_SEGMENT)[0], self.denominator)

    @cached_property
    def sort_keys(self) -> Integers:
        """int64 values that compare with each other as the elements do."""
        return integers.compute_sort_keys(self.numerators)

    def to_numerator_array(self) -> NDArray[Any]:
        """Return the numerators as int64, or as Python integers if they are too large."""
        return integers.to_array(self.numerators)

    def to_fractions(self) -> list[Fraction]:
        return [
            Fraction(numerator, self.denominator)
            for numerator in self.to_numerator_array().tolist()
        ]

    def to_floats(self) -> Floats:
        """Return the nearest float64 values, with NaN where one overflows."""
        return round_linear_forms([self.numerators], [LinearForm((0, 1), self.denominator)], None)

    def floor(self) -> NDArray[np.int64]:
        """Round down. The results must fit in int64."""
        numerators = self.to_numerator_array()
        if self.denominator >= NARROW_LIMIT:
            numerators = numerators.astype(object)
        return np.asarray(numerators // self.denominator, np.int64)

    def rescale(self, denominator: int) -> RationalArray:
        """Return the same values over a multiple of their denominator."""
        if denominator == self.denominator:
            return self
        return RationalArray(self.multiply(denominator // self.denominator).numerators, denominator)

    def multiply(self, factor: Fraction | int) -> RationalArray:
        numerators = self.numerators
        if factor.numerator != 1:
            numerators = integers.multiply(numerators, integers.from_python([factor.numerator]))
        return RationalArray(numerators, self.denominator * factor.denominator)

    def add(self, other: RationalArray | Fraction) -> RationalArray:
        if isinstance(other, Fraction):
            other = RationalArray.from_values([other])
        denominator = math.lcm(self.denominator, other.denominator)
        left, right = self.rescale(denominator), other.rescale(denominator)
        return RationalArray(integers.add(left.numerators, right.numerators), denominator)

    def compare(self, relation: Relation, bound: Fraction | int) -> Mask:
        scaled = bound * self.denominator
        integer = (
            math.ceil(scaled) if relation in (operator.lt, operator.ge) else math.floor(scaled)
        )
        mask: Mask
        if relation in (operator.eq, operator.ne) and scaled.denominator != 1:
            mask = np.full(self.size, relation is operator.ne)
        elif self.numerators.ndim == 1:
            mask = relation(self.numerators, max(-NARROW_LIMIT, min(integer, NARROW_LIMIT)))
        else:
            differences = integers.add(self.numerators, integers.from_python([-integer]))
            mask = relation(integers.compute_signs(differences), 0)
        return mask


def round_linear_combination(
    columns: Sequence[RationalArray],
    coefficients: Sequence[Sequence[Fraction | int]],
    coefficient_indexes: Indexes | None = None,
) -> Floats:
    """Return the floats nearest to c₀ + c₁·(first column) + c₂·(second column) + …

    If there are several sets of coefficients, `coefficient_indexes` selects one for each row.
    """
    scales, forms = [1, *(column.denominator for column in columns)], []
    for values in coefficients:
        denominators = [value.denominator * scale for value, scale in zip(values, scales)]
        common = math.lcm(*denominators)
        numerators = [
            value.numerator * (common // denominator)
            for value, denominator in zip(values, denominators)
        ]
        forms.append(LinearForm(numerators, common))
    return round_linear_forms([column.numerators for column in columns], forms, coefficient_indexes)


def normalize_to_ranges(
    column: RationalArray, ranges: Sequence[Sequence[int]], sizes: Sequence[int] = ()
) -> Floats:
    """Map each value from its range to 0..1, with one rounding.

    A range is the numerators of its bounds and their denominator. If there are several, they apply
    to consecutive segments of these `sizes`.
    """
    denominator = math.lcm(column.denominator, *{unit for *_, unit in ranges})
    lows = [low * (denominator // unit) for low, _, unit in ranges]
    spans = [(high - low) * (denominator // unit) or 1 for low, high, unit in ranges]
    numerators = column.rescale(denominator).numerators

    def broadcast(values: Sequence[int]) -> NDArray[np.int64]:
        return np.array(values) if len(ranges) == 1 else np.repeat(values, sizes)

    if numerators.ndim == 1 and max(spans) <= MAX_EXACT_FLOAT_INTEGER:
        return (numerators - broadcast(lows)) / broadcast(spans)
    forms = [LinearForm((-low, 1), span) for low, span in zip(lows, spans)]
    return round_linear_forms(
        [numerators], forms, broadcast(range(len(ranges))) if len(ranges) > 1 else None
    )


def normalize_to_bounds(column: RationalArray) -> Floats:
    """Map the values to 0..1, so that a large origin costs no digits."""
    return normalize_to_ranges(column, [(*column.numerator_bounds, column.denominator)])
