"""Exact arrays against Fraction, at the edges of int64 and of each limb."""

import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from linfit.fitting.points import GroupedPoints, Points
from linfit.numeric import integers
from linfit.numeric.double_double import sum_reproducibly
from linfit.numeric.rational_array import (
    RationalArray,
    normalize_to_bounds,
    round_linear_combination,
)
from linfit.numeric.shortest_decimal import to_shortest_decimals

BIT_COUNTS = [1, 22, 31, 44, 53, 61, 62, 63, 64, 66, 88, 200]


def generate_integers(bit_count, seed=0):
    rng, limit = random.Random(seed), 1 << bit_count
    values = [
        limit,
        -limit,
        limit - 1,
        1 - limit,
        0,
        -1,
        1,
        *(rng.randrange(-limit, limit) for _ in range(33)),
    ]
    return rng.sample(values, len(values))


def build_array(numerators, denominator=1):
    array = RationalArray(integers.from_python(numerators), denominator)
    return array, [Fraction(numerator, denominator) for numerator in numerators]


@pytest.mark.parametrize("right_bits", BIT_COUNTS)
@pytest.mark.parametrize("left_bits", BIT_COUNTS)
def test_arithmetic(left_bits, right_bits):
    left, left_values = build_array(generate_integers(left_bits), 10)
    right, right_values = build_array(generate_integers(right_bits, 1), 10)
    assert left.add(right).to_fractions() == list(map(operator.add, left_values, right_values))
    product = RationalArray(integers.multiply(left.numerators, right.numerators), 100)
    assert product.to_fractions() == list(map(operator.mul, left_values, right_values))
    assert RationalArray.concatenate([left, right]).to_fractions() == left_values + right_values
    for bound in (right_values[0], left_values[3], Fraction(1, 3)):
        for relation in (
            operator.lt,
            operator.le,
            operator.eq,
            operator.ne,
            operator.ge,
            operator.gt,
        ):
            assert left.compare(relation, bound).tolist() == [
                relation(value, bound) for value in left_values
            ]
    coefficients = [(Fraction(1, 3), Fraction(-22, 7), Fraction(1)), (0, 1, -1)]
    indexes = np.arange(left.size) % 2
    expected = [
        float(a + b * x + c * y)
        for (a, b, c), x, y in zip(coefficients * 20, left_values, right_values)
    ]
    assert round_linear_combination([left, right], coefficients, indexes).tolist() == expected


@pytest.mark.parametrize("bit_count", [*BIT_COUNTS, 1200])
@pytest.mark.parametrize("denominator", [1, 10**7, 2**70, 10**300])
def test_reductions_and_conversions(bit_count, denominator):
    array, values = build_array(generate_integers(bit_count), denominator)
    assert (array.bounds, array.total, array.get_value(-1)) == (
        (min(values), max(values)),
        sum(values),
        values[-1],
    )
    assert array[np.argsort(array.sort_keys)].to_fractions() == sorted(values)
    assert normalize_to_bounds(array).tolist() == [
        float((value - min(values)) / (max(values) - min(values))) for value in values
    ]
    expected = [float(value) if abs(value) < 2**1023 else math.nan for value in values]
    np.testing.assert_array_equal(array.to_floats(), expected)


def test_ties_round_to_even():
    numerators = [
        (2**53 + offset << shift) + tail
        for offset in range(4)
        for shift in (1, 60)
        for tail in (-1, 0, 1)
    ]
    assert build_array(numerators)[0].to_floats().tolist() == list(map(float, numerators))


@pytest.mark.parametrize("bit_count", BIT_COUNTS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_grouped_sums(bit_count, is_weighted, monkeypatch):
    monkeypatch.setattr(integers, "MAX_SUMMED_ROWS", 16)
    (x, xs), (y, ys), (w, ws) = (
        build_array(generate_integers(bit_count, seed), 7) for seed in range(3)
    )
    points = Points(np.arange(40), x, y, w if is_weighted else None)
    groups = slice(1), slice(1, 16), slice(16, 37), slice(37, 40)
    for rows, sums in zip(groups, GroupedPoints([*"abcd"], [1, 15, 21, 3], points).compute_sums()):
        terms = [
            (c, c * a, c * b, c * a * a, c * a * b, c * b * b)
            for a, b, c in zip(xs, ys, ws if is_weighted else [1] * 40)
        ]
        assert sums.to_fractions() == list(map(sum, zip(*terms[rows])))
        assert sums.ranges == ((min(xs[rows]), max(xs[rows])), (min(ys[rows]), max(ys[rows])))


@pytest.mark.parametrize("value", [2**22 - 1, -(2**22), 2**44 - 1, 2**62 - 1, -(2**66)])
def test_longest_sum_of_largest_limbs_does_not_wrap(value):
    count = 2 * integers.MAX_SUMMED_ROWS + 1
    array = build_array([value])[0][np.zeros(count, np.intp)]
    terms = Points(np.arange(count), array, array).compute_sums().terms
    assert (terms[1], terms[3], array.total) == (count * value, count * value**2, count * value)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_extremes_of_numpy_integers(dtype):
    values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0]
    assert integers.to_array(integers.from_numpy(np.array(values, dtype))).tolist() == values


@pytest.mark.parametrize("decades", [0, 3, 40, 300])
def test_floats_are_converted_exactly(decades):
    rng = np.random.default_rng(decades)
    values = np.r_[0, rng.normal(size=500) * 10 ** rng.uniform(-decades, decades, 500)]
    assert RationalArray.from_floats(values).to_fractions() == list(map(Fraction, values))
    assert (
        sum_reproducibly(values)
        == sum_reproducibly(rng.permutation(values))
        == pytest.approx(math.fsum(values))
    )


@pytest.mark.parametrize(("dtype", "bits_dtype"), [("f8", "u8"), ("f4", "u4"), ("f2", "u2")])
@np.errstate(all="ignore")
def test_shortest_decimals_are_those_of_repr(dtype, bits_dtype):
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    powers = np.r_[2.0 ** np.arange(-70, 70), 10.0 ** np.arange(-25, 25)].astype(dtype)
    samples = [
        rng.integers(np.iinfo(bits_dtype).max, size=3000, dtype=bits_dtype).view(dtype),
        rng.normal(0, 100, 20_000),
        rng.normal(0, 100, 2000).round(3),
        np.r_[rng.normal(0, 100, 2000).round(1), 0.123456789],
        rng.integers(2**60, size=2000),
        np.r_[
            powers,
            np.nextafter(powers, 0),
            np.nextafter(powers, np.inf),
            0,
            limits.max,
            limits.smallest_subnormal,
        ],
    ]
    for sample in samples:
        values = sample.astype(dtype)
        values = values[np.isfinite(values)]
        expected = [Fraction(np.format_float_scientific(value)) for value in values]
        assert to_shortest_decimals(values).to_fractions() == expected
