"""Converts the cells of a number column, given what the grammar says about each template."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.errors import CellError
from linfit.numeric import integers
from linfit.numeric.array_types import Mask
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.dates.grammar import MASK_DIGITS
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.template_array import DigitOffsets, TemplateArray, build_shift_masks

_MAX_EXPONENT = 200  # With up to 64 digits and any unit prefix, the value stays within float64.
_MAX_EXPONENT_DIGITS = 4


class NumberLayout(NamedTuple):
    """A number is its mantissa's digits, times `factor`, times ten to its exponent."""

    mantissa_masks: dict[int, bytes]
    factor: Fraction  # from the sign, the decimal separator and the unit
    exponent_offsets: DigitOffsets
    exponent_sign: int
    # A template hides the value of some digits that matter: their offsets and allowed ranges.
    constraints: list[tuple[int | None, int, int]]


def analyze_number(
    text: str, offsets: DigitOffsets, width: int, number_format: NumberFormat
) -> NumberLayout | None:
    """Return the layout of a template, or None if its cells must be parsed one by one."""
    unit_template = number_format.affix.translate(MASK_DIGITS)  # m2 and m3 have the same template.
    unit_start = text.rfind(unit_template) if unit_template != number_format.affix else -1
    constraints = [
        (offsets[unit_start + index], int(character), int(character))
        for index, character in enumerate(number_format.affix)
        if unit_start >= 0 and character in "0123456789"
    ]
    if unit_start >= 0:
        text = (
            text[:unit_start] + number_format.affix + text[unit_start + len(number_format.affix) :]
        )
    try:
        tokens, factor = number_format.tokenize(text)
    except CellError:
        return None
    mantissa = [
        offset for offset in offsets[tokens.body_start : tokens.body_end] if offset is not None
    ]
    exponent = [offset for offset in offsets[slice(*tokens.exponent_span)] if offset is not None]
    has_other_digits = len(mantissa) + len(exponent) + len(constraints) != sum(
        offset is not None for offset in offsets
    )
    if has_other_digits or len(exponent) > _MAX_EXPONENT_DIGITS:
        return None
    integer_part, _, decimals = tokens.body.partition(number_format.decimal_separator)
    if integer_part.strip("1"):  # A first group of thousands cannot begin with 0.
        constraints.append((mantissa[0], 1, 9))
    return NumberLayout(
        build_shift_masks(mantissa, width),
        Fraction(factor, 10 ** len(decimals)),
        exponent,
        -1 if tokens.exponent.startswith("-") else 1,
        constraints,
    )


def convert_numbers(
    cells: TemplateArray, layouts: Mapping[int, NumberLayout]
) -> tuple[RationalArray, Mask | None]:
    """Return the values, and a mask of cells that must be parsed one by one after all, if any."""
    codes = range(len(cells.templates))
    numerators = cells.extract_mantissas(
        {code: layout.mantissa_masks for code, layout in layouts.items()}
    )
    denominator = math.lcm(*{layout.factor.denominator for layout in layouts.values()})
    factors = {
        code: layout.factor.numerator * (denominator // layout.factor.denominator)
        for code, layout in layouts.items()
    }
    if set(factors.values()) != {1}:
        table = integers.from_python([factors.get(code, 0) for code in codes])
        numerators = integers.multiply(numerators, table.take(cells.codes, axis=-1, mode="clip"))

    is_rejected = _find_violations(cells, layouts)
    exponent_offsets = {
        code: layout.exponent_offsets for code, layout in layouts.items() if layout.exponent_offsets
    }
    if not exponent_offsets:
        return RationalArray(numerators, denominator), is_rejected
    signs = [layouts[code].exponent_sign if code in exponent_offsets else 0 for code in codes]
    exponents = cells.extract_integers(exponent_offsets) * cells.broadcast(signs, np.int32)
    is_extreme = abs(exponents) > _MAX_EXPONENT
    exponents[is_extreme] = 0
    values = RationalArray.from_decimals(numerators, exponents).multiply(Fraction(1, denominator))
    return values, is_extreme if is_rejected is None else is_extreme | is_rejected


def _find_violations(cells: TemplateArray, layouts: Mapping[int, NumberLayout]) -> Mask | None:
    is_violated = None
    for index in range(max(len(layout.constraints) for layout in layouts.values())):
        constraints = {
            code: layout.constraints[index]
            for code, layout in layouts.items()
            if index < len(layout.constraints)
        }
        digits = cells.extract_integers(
            {code: [offset] for code, (offset, *_) in constraints.items()}
        )
        _, lows, highs = zip(
            *(constraints.get(code, (None, 0, 9)) for code in range(len(cells.templates)))
        )
        mask = (digits < cells.broadcast(lows, np.int8)) | (
            digits > cells.broadcast(highs, np.int8)
        )
        is_violated = mask if is_violated is None else is_violated | mask
    return is_violated
