"""Residuals against exact fractions, on data where float64 arithmetic would fail."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest
from support import format_csv, run_json

DATA = {
    "timestamps": lambda rng, n: (
        18 * 10**17 + n * 1000 + rng.randint(0, 9),
        rng.randint(0, 999) / 8,
    ),
    "nearly exact": lambda rng, n: (
        n / 10,
        Decimal(3 * n) / 100 + Decimal(rng.randint(-9, 9)) / 10**14,
    ),
    "long numbers": lambda rng, n: (rng.uniform(1, 99), rng.uniform(1, 99)),
    "one far x": lambda rng, n: (n or 10**7, rng.randint(0, 99)),
    "one wild y": lambda rng, n: (n, rng.randint(0, 99) if n else 10**9),
    "huge": lambda rng, n: (f"{n}e200", f"{rng.randint(1, 99)}e-100"),
}


@pytest.mark.parametrize("name", DATA)
def test_residuals_are_accurate_to_twelve_digits(name, block_size):
    rng = random.Random(1)
    columns = list(zip(*(DATA[name](rng, n) for n in range(60))))
    x, y = ([Fraction(str(value)) for value in column] for column in columns)
    n, mean_x, mean_y = len(x), sum(x) / len(x), sum(y) / len(y)
    sxx = sum((a - mean_x) ** 2 for a in x)
    slope = sum((a - mean_x) * b for a, b in zip(x, y)) / sxx
    residuals = [b - mean_y - slope * (a - mean_x) for a, b in zip(x, y)]
    rss = sum(e * e for e in residuals)
    for row, a, b, e in zip(
        run_json("residuals", data=format_csv("x,y", *columns)), x, y, residuals, strict=True
    ):
        assert (row["residual"], row["fitted"]) == (float(e), float(b - e))
        h = Fraction(1, n) + (a - mean_x) ** 2 / sxx
        expected = {
            "leverage": h,
            "loo_residual": e / (1 - h),
            "cooks_distance": e * e * h * (n - 2) / (2 * rss * (1 - h) ** 2),
            "studentized": math.copysign(math.sqrt(e * e * (n - 3) / ((1 - h) * rss - e * e)), e),
        }
        for field, value in expected.items():
            assert row[field] == pytest.approx(float(value), rel=1e-12, abs=0), field


def test_exact_line_has_zero_residuals(block_size):
    data = format_csv(
        "x,y", [f"1800000000.{n:03}" for n in range(300)], [f"0.{3 * n:04}" for n in range(300)]
    )
    assert {row["residual"] for row in run_json("residuals", data=data)} == {0}
