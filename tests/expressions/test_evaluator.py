import math

import numpy as np
import pytest
from support import format_csv, run_failing, run_fit, run_json

A, B = np.random.default_rng(1).uniform(1, 9, (2, 12)).round(2)
DATA = format_csv("x,a,temp b", range(12), A, B)
FORMULAS = {
    "-a^2": lambda a, b: -(a**2),
    "2^-a^0.5": lambda a, b: 2 ** -(a**0.5),
    "a - {temp b} - 1": lambda a, b: a - b - 1,
    "a/b/2": lambda a, b: a / b / 2,
    "(a+1)*(3-b)": lambda a, b: (a + 1) * (3 - b),
    "ln(a)+LOG10(b)*exp(-a)/sqrt(b)": lambda a, b: (
        np.log(a) + np.log10(b) * np.exp(-a) / np.sqrt(b)
    ),
    "a² + a**-1 + 1e-2": lambda a, b: a**2 + 1 / a + 0.01,
    "a^b": lambda a, b: a**b,
    "{2}*ln(2)": lambda a, b: a * math.log(2),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_formula_values(text, block_size):
    actual = [row["y"] for row in run_json("residuals", "-y", text, data=DATA)]
    assert actual == pytest.approx(FORMULAS[text](A, B), rel=1e-14)


@pytest.mark.parametrize(
    "text", ["a^2", "1/(a+273.15)", "log10(a)*a", "sqrt(a)-exp(-a)", "2^a", "3-a/7"]
)
def test_sigma_is_propagated_by_the_derivative(text, block_size):
    def formula(a):
        known = {"a": a, "log10": np.log10, "sqrt": np.sqrt, "exp": np.exp}
        return eval(text.replace("^", "**"), known)

    # Compute the derivative by the complex-step method.
    sigmas = abs(formula(A + 1e-30j).imag / 1e-30) * B / 100
    actual = run_fit(DATA, "-y", text, "--sigma", "a=b/100", "--errors", "independent")
    line, covariance = np.polyfit(range(12), formula(A), 1, w=1 / sigmas, cov="unscaled")
    assert [actual["slope"], actual["slope_stderr"]] == pytest.approx(
        [line[0], covariance[0, 0] ** 0.5]
    )


def test_sums_and_multiples_stay_exact(block_size):
    data = "t,a,b\n1800000000.1,0.3,0.1\n1800000000.2,0.7,0.2\n1800000000.3,1.1,0.3\n"
    actual = run_fit(data, "-x", "(t-1800000000)/3", "-y", "a-b+0.1")
    assert (actual["slope"], actual["intercept"], actual["residual_sd"]) == (9, 0, 0)


def test_powers_of_ten_have_integer_logs(block_size):
    data = format_csv("x,y", [f"1e{n}" for n in range(-20, 21)], range(-20, 21))
    assert run_fit(data, "-x", "log10(x)", "-y", "y")["residual_sd"] == 0


def test_x_and_y_refer_to_the_selected_columns():
    options = ["-x", "a", "-y", "b"]
    actual = run_fit(DATA, *options, "--weights", "1/(x*y)")
    assert actual["slope"] == pytest.approx(np.polyfit(A, B, 1, w=(A * B) ** -0.5)[0])
    assert run_fit(DATA, *options, "--sigma", "y/10")["slope"] == pytest.approx(
        np.polyfit(A, B, 1, w=1 / B)[0]
    )


def test_a_constant_sigma_gives_a_new_point_its_interval():
    [actual] = run_json("predict", "--at", 2, "--sigma", "0.5", data="1,2\n2,4\n3,6\n")
    assert actual["y_high"] == pytest.approx(4 + 1.959963984540054 * 0.5 * math.sqrt(4 / 3))


def test_name_resolution_order():
    data = "t,<Ewe/V>,Ewe,V,a-b c\n1,2,3,1,5\n2,4,6,1,10\n"
    names = ("Ewe/V", "{Ewe}/V", "a-b", "b c", "3")
    assert [run_fit(data, "-x", "t", "-y", name)["slope"] for name in names] == [3, 3, 5, 5, 3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a+c", 'no column "c"'),
        ("ln(a", "bracket is not closed"),
        ("sin(a)", "ln, log10, exp, sqrt"),
        ("temp b*2", "braces"),
        ("a*", "is missing"),
        ("(" * 40 + "a" + ")" * 40, "deeper than the limit"),
        ("a+" * 300 + "a", "longer than the limit"),
        ("1/(1/(x-3))", "line 5"),
        ("sqrt(x-1)", "line 2"),
        ("a*9^9^9", "line 2"),
    ],
)
def test_invalid_formulas_are_rejected(text, words, block_size):
    assert words in run_failing(DATA, "-x", "x", "-y", text)


def test_a_row_outside_the_domain_can_be_skipped(block_size):
    actual = run_fit(DATA, "-y", "ln(x-2)", "-x", "a", "--skip-bad")
    assert (actual["n"], actual["skipped"]) == (9, 3)
