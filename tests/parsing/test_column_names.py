"""Column names are matched with all their symbols."""

import math

import pytest
from support import run_failing, run_fit

LAB = "t (s),T (K),u(T^2),mass (g),PI,bill_length_mm\n1,2,7,50,9,4\n2,3,1,100,1,8\n3,4,5,150,7,12\n"


@pytest.mark.parametrize(
    ("y", "slope"),
    [
        ("T", 1),
        ("T^2", 6),
        ("-{mass (g)}", -50),
        ("-mass", -50),
        ("bill length", 4),
        ("length/4", 1),
        ("u(T^2)", -1),
        ("pi*T", math.pi),
        ("PI*2", -2),
        ("e*T", math.e),
    ],
)
def test_name_matching(y, slope):
    assert run_fit(LAB, "-x", "t", f"-y{y}")["slope"] == slope


@pytest.mark.parametrize("y", ["-mass (g)", "mass*g", "T/K", "mass!", "length-mm", "mass (kg)"])
def test_symbols_in_a_name_are_significant(y):
    assert "has no column" in run_failing(LAB, "-x", "t", f"-y{y}")


def test_a_number_that_is_also_a_name():
    data = "x,2,100\n1,5,3\n2,7,6\n"
    assert "{100}" in run_failing(data, "-x", "x", "-y", "{2}/100", code=2)
    assert run_fit(data, "-x", "x", "-y", "{2}/100.0")["slope"] == 0.02
    assert run_fit(data, "-x", "x", "-y", "{100}^2")["slope"] == 27


def test_one_column_as_both_x_and_y():
    assert "both" in run_failing(LAB, "-x", "mass", "-y", "4", code=2)
    assert run_fit(LAB, "-x", "T", "-y", "T^2")["slope"] == 6
