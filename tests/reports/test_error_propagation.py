"""Error propagation through the formulas of --derive."""

import numpy as np
import pytest
from scipy import stats
from support import run_cli, run_failing, run_fit, run_json

import linfit

FORMULAS = {
    "slope/intercept": lambda a, b: b / a,
    "-8.314*slope": lambda a, b: -8.314 * b,
    "100*(10^(1/slope)-1)": lambda a, b: 100 * (10 ** (1 / b) - 1),
    "exp(intercept/9)": lambda a, b: np.exp(a / 9),
    "sqrt(slope)*ln(intercept)+pi": lambda a, b: np.sqrt(b) * np.log(a) + np.pi,
    "(50-intercept)/slope^2": lambda a, b: (50 - a) / b**2,
}
LINE = "x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n"


@pytest.mark.parametrize("text", FORMULAS)
@pytest.mark.parametrize("seed", range(5))
def test_errors_agree_with_numerical_derivatives(text, seed):
    rng, formula = np.random.default_rng(seed), FORMULAS[text]
    x = rng.uniform(5, 20, 12).round(2)
    y = (20 + 3 * x + rng.normal(size=12)).round(2)
    (b, a), covariance = np.polyfit(x, y, 1, cov=True)
    gradient = (
        np.array(
            [
                formula(a, b + 1e-6) - formula(a, b - 1e-6),
                formula(a + 1e-6, b) - formula(a - 1e-6, b),
            ]
        )
        / 2e-6
    )
    actual = linfit.fit(x, y, errors="independent").derive(f"v={text}")
    assert (actual.v, actual.v_stderr) == pytest.approx(
        (formula(a, b), (gradient @ covariance @ gradient) ** 0.5), rel=1e-6
    )
    if "slope" in text and "intercept" in text:
        assert actual.v_high == pytest.approx(actual.v + stats.t.ppf(0.975, 10) * actual.v_stderr)
    else:
        ends = (
            formula(actual.intercept_low, actual.slope_low),
            formula(actual.intercept_high, actual.slope_high),
        )
        assert [actual.v_low, actual.v_high] == pytest.approx(sorted(ends))


@pytest.mark.parametrize(
    "text",
    [
        "slope^2",
        "1/slope^2",
        "ln(slope)",
        "1/(slope-1.49)",
        "slope/intercept^2",
        "intercept*slope^-1",
        "1/(intercept-4*slope)",
    ],
)
def test_turning_point_or_pole_gives_no_interval(text):
    actual = run_fit(LINE, "--derive", f"v={text}")
    assert (actual["v"] is None, actual["v_low"], actual["v_high"]) == (False, None, None)


@pytest.mark.parametrize("text", ["v", "2v=slope", "v=", "v=r", "v=2*pi", "x=slope*", "n=slope"])
def test_invalid_definitions_are_rejected(text):
    assert "--derive" in run_failing(LINE, "--derive", text, code=2)


def test_derive_in_each_command_and_format():
    options = ["--derive", "twice=2*slope"]
    for command in ("fit", "calibration", "plot"):
        assert "twice = 1.2 ± 0.6" in run_cli(command, *options, data=LINE).stdout
    for command in ("fit", "calibration"):
        assert (
            ",twice,twice_stderr,twice_low,twice_high"
            in run_cli(command, *options, "--format", "csv", data=LINE).stdout
        )
    ranked = run_fit(LINE + "6,7\n7,9\n", *options, "--method", "theil-sen")
    assert (ranked["twice_stderr"], ranked["twice_high"]) == (None, 2 * ranked["slope_high"])


def test_prediction_intervals_are_propagated(tmp_path):
    data = "x,y\n1,3.1\n2,4.9\n3,6.9\n4,9.1\n"
    [index] = run_json("predict", "--at", 3, "--derive", "v=1-y/x", data=data)
    assert (index["v_low"], index["v_high"]) == pytest.approx(
        (1 - index["mean_high"] / 3, 1 - index["mean_low"] / 3)
    )
    assert index["v_stderr"] * 3 * stats.t.ppf(0.975, 2) == pytest.approx(
        index["mean_high"] - index["y"]
    )
    (tmp_path / "qc").write_text("y;known amount\n6,0;2,5\n6,0;\n")
    known, unknown = run_json(
        "predict", "--from-y-file", tmp_path / "qc", "--derive", "recovery=100*x/known", data=data
    )
    assert (known["recovery"], known["recovery_stderr"]) == pytest.approx(
        (100, 40 * known["x_stderr"])
    )
    assert unknown["recovery"] is None


def test_a_requirement_on_a_date_compares_by_value():
    data = "date,used\n2027-01-01,10\n2027-01-02,20\n2027-01-03,30\n"
    codes = {
        "x>9 Jan 2027": 0,
        "x=2027-01-10": 0,
        "x>2027-01-10": 3,
        "x<=2027-01": 0,
        "x_low>2027": 3,
    }
    assert codes == {
        code: run_cli("predict", "--from-y", 105, "--require", code, data=data).exit_code
        for code in codes
    }


def test_arguments_and_slopes_in_other_units():
    data = "t (min),V (mV)\n0,0\n30,500\n60,1000\n90,9\n"
    options = ["--x-range", "..1h", "--per", "hour"]
    assert run_fit(data, *options)["slope"] == 1000
    assert run_json("predict", *options, "--from-y", "2 V", data=data)[0]["x"] == 120
    assert "unit of its column" in run_failing(data, "--at", "3kg", command="predict", code=2)
