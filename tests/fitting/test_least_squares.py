import math
import pickle
import random
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import pytest
from support import assert_exact, is_rounded_root

import linfit
from linfit import Moments
from linfit.numeric.rounding import compute_sqrt


def generate_points(seed):
    rng = random.Random(seed)
    size = rng.randint(3, 30)

    def column():
        offset, power = rng.choice([0, 0, 10**9, -(10**18)]), rng.randint(-40, 40)
        return [Decimal(f"{offset + rng.randint(-(10**6), 10**6)}e{power}") for _ in range(size)]

    return column(), column()


@pytest.mark.parametrize("seed", range(100))
def test_every_statistic_is_rounded_once(seed):
    x, y = generate_points(seed)
    assert_exact(linfit.fit(x, y, errors="independent").as_dict(), x, y)


@pytest.mark.parametrize("seed", range(30))
def test_result_is_independent_of_order_and_partition(seed):
    rng, (x, y) = random.Random(seed), generate_points(seed)
    rows = [(a, b, rng.random()) for a, b in zip(x, y)]
    whole = Moments.from_points(x, y, weights=[row[2] for row in rows])
    rng.shuffle(rows)
    cuts = [0, *sorted(rng.choices(range(len(rows)), k=4)), len(rows)]
    parts = [[[row[i] for row in rows[a:b]] for i in range(3)] for a, b in pairwise(cuts)]
    merged = sum(
        pickle.loads(pickle.dumps(Moments.from_points(a, b, weights=w))) for a, b, w in parts
    )
    assert merged == whole
    assert merged.fit() == whole.fit()


@pytest.mark.parametrize("seed", range(30))
def test_both_textbook_formulas_give_the_slope(seed):
    x, y = ([Fraction(value) for value in column] for column in generate_points(seed))
    result = linfit.fit(x, y)

    def mean(left, right=None):
        return sum(a * b for a, b in zip(left, right or [1] * len(left))) / len(left)

    by_means = (mean(x) * mean(y) - mean(x, y)) / (mean(x) ** 2 - mean(x, x))
    sd_ratio = math.sqrt((mean(y, y) - mean(y) ** 2) / (mean(x, x) - mean(x) ** 2))
    assert result.slope == float(by_means)
    assert result.slope == pytest.approx(result.r * sd_ratio, rel=1e-15, abs=0)


def test_worked_example_with_eight_points():
    result = linfit.fit(range(1, 9), [8, 8, 8, 3, 2, -2, -3, -4])
    assert (result.slope, result.intercept) == (-85 / 42, 325 / 28)


def test_square_roots_near_a_midpoint_round_correctly():
    rng = random.Random(1)
    for _ in range(300):
        low = math.ldexp(rng.random() + 1, rng.randint(-1060, 1000))
        middle = (Fraction(low) + Fraction(math.nextafter(low, math.inf))) / 2
        for nudge in (-1, 1):
            square = middle**2 * (1 + Fraction(nudge, 2**300))
            assert is_rounded_root(float(compute_sqrt(square)), square)


@pytest.mark.parametrize(("x", "y"), [(1e-200, 1e200), (1e200, 1e-200)])
def test_slope_outside_float64_is_rejected(x, y):
    with pytest.raises(ValueError, match="slope is outside the range"):
        linfit.fit([0, x], [0, y])


def test_minimum_numbers_of_points():
    assert linfit.fit([2], [6], through_origin=True).slope == 3
    assert linfit.fit([1, 2], [1, 3]).slope_stderr is None
    assert linfit.fit([1, 2], [1, 3], sigma=[1, 1]).slope_stderr == math.sqrt(2)
