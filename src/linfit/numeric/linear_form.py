"""The float64 nearest to an exact linear form of integer arrays.

The form is evaluated in double-double arithmetic (Dekker 1971) with a bound on its error. If both
ends of that bound round to the same float64, so does the true value. The few other elements are
computed with Python's integers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linfit.numeric import integers
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.integers import LIMB_BITS, Integers
lazy from linfit.numeric.double_double import add_exactly, multiply_exactly, split_ratio

MAX_EXACT_FLOAT_INTEGER = 1 << 53
_RELATIVE_ERROR = 2.0**-96  # This bounds the error, relative to the sum of the terms' magnitudes.
_CHUNK_SIZE = 1 << 14  # The temporary arrays of a chunk stay in the processor's cache.


class LinearForm(NamedTuple):
    """(coefficients[0] + Σ coefficients[i]·column i) / denominator"""

    coefficients: Sequence[int]
    denominator: int


def round_linear_forms(
    columns: Sequence[Integers], forms: Sequence[LinearForm], form_indexes: Indexes | None
) -> Floats:
    """Return the form of each row, or NaN where it overflows.

    `form_indexes` selects each row's form, if there are several.
    """
    if form_indexes is None and (quotients := _divide_exact_floats(columns, forms[0])) is not None:
        return quotients
    if form_indexes is None:
        forms = forms[:1]
    pairs = [
        [split_ratio(value, form.denominator) for value in form.coefficients] for form in forms
    ]
    table = np.array(pairs).transpose(1, 2, 0)
    results = np.empty(columns[0].shape[-1])
    for start in range(0, len(results), _CHUNK_SIZE):
        rows = slice(start, start + _CHUNK_SIZE)
        coefficients = table if form_indexes is None else table.take(form_indexes[rows], axis=2)
        results[rows] = _round_if_certain([column[..., rows] for column in columns], coefficients)
    if len(uncertain := np.flatnonzero(~np.isfinite(results))):
        indexes = np.zeros(1, np.intp) if form_indexes is None else form_indexes[uncertain]
        results[uncertain] = _round_exactly(
            [column[..., uncertain] for column in columns], forms, indexes
        )
    return results


def _divide_exact_floats(columns: Sequence[Integers], form: LinearForm) -> Floats | None:
    """Return the quotients if float64 holds every numerator and the denominator exactly."""
    (constant, *factors), denominator = form
    if (
        any(column.ndim > 1 for column in columns)
        or denominator >> 900
        or float(denominator) != denominator
    ):
        return None
    magnitudes = (max(integers.compute_magnitude(column), 1) for column in columns)
    bound = abs(constant) + sum(
        abs(factor) * magnitude for factor, magnitude in zip(factors, magnitudes)
    )
    if bound > MAX_EXACT_FLOAT_INTEGER:
        return None
    first, *others = (
        column if factor == 1 else column * factor for column, factor in zip(columns, factors)
    )
    return sum(others, first + constant if constant else first) / float(denominator)


@np.errstate(all="ignore")
def _round_if_certain(columns: Sequence[Integers], coefficients: Floats) -> Floats:
    """Return NaN where the rounding is uncertain. Each coefficient has a high and a low part."""
    (high, low), *factors = coefficients
    magnitude = abs(high)
    for column, (factor_high, factor_low) in zip(columns, factors):
        value_high, value_low = _split_integers(column)
        product, product_error = multiply_exactly(value_high, factor_high)
        high, sum_error = add_exactly(high, product)
        product_error += value_high * factor_low
        if value_low is not None:
            product_error += value_low * factor_high
        low = low + product_error + sum_error
        magnitude = magnitude + abs(product)
    error = magnitude * _RELATIVE_ERROR
    upper: Floats = high + (low + error)
    upper[upper != high + (low - error)] = np.nan
    return upper


def _split_integers(values: Integers) -> tuple[Floats, Floats | None]:
    """Return the high and the low float64 of each value. The second is None if it is all zero."""
    if values.ndim == 1:
        high = values.astype(float)
        if integers.compute_magnitude(values) <= MAX_EXACT_FLOAT_INTEGER:
            return high, None
        return high, (values - high.astype(np.int64)).astype(float)
    base = float(1 << LIMB_BITS)
    high, low = values[-1] * base + values[-2], np.zeros(values.shape[1])
    for limb in values[-3::-1]:
        high, error = add_exactly(high * base, limb.astype(float))
        low = low * base + error
    return high, low


def _round_exactly(
    columns: Sequence[Integers], forms: Sequence[LinearForm], form_indexes: Indexes
) -> list[float]:
    table = np.array([(form.denominator, *form.coefficients) for form in forms], object)
    denominators, numerators, *factors = table[form_indexes].T
    for column, factor in zip(columns, factors):
        numerators = numerators + factor * integers.to_array(column).astype(object)
    return list(map(_divide_or_nan, numerators, np.broadcast_to(denominators, numerators.shape)))


def _divide_or_nan(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return math.nan
