"""Properties that hold however the data are partitioned, scaled or formatted."""

from fractions import Fraction

import numpy as np
import pytest
from simulation import generate_ar1
from support import format_csv, run_cli, run_fit

import linfit

PREFIXES = {"n": -9, "µ": -6, "m": -3, "c": -2, "d": -1, "h": 2, "k": 3, "M": 6, "G": 9}


@pytest.mark.parametrize(("prefix", "power"), PREFIXES.items())
def test_each_prefix_has_its_si_value(prefix, power, block_size):
    actual = run_fit(f"x,y\n0,0 m\n1,1 {prefix}m\n")
    assert actual["slope"] == float(Fraction(10) ** power)


def generate_series(seed, count=300):
    rng = np.random.default_rng(seed)
    days = np.datetime64("2020-01-01") + np.arange(count).astype("m8[D]")
    return days, (0.05 * np.arange(count) + generate_ar1(rng, count, 0.9)).round(3)


def extract_statistics(record):
    return {name: value for name, value in record.items() if name not in ("file", "notes")}


@pytest.mark.parametrize("options", [[], ["--method", "theil-sen"], ["--errors", "serial"]])
@pytest.mark.parametrize("is_interleaved", [False, True])
def test_pooled_files_equal_their_concatenation(is_interleaved, options, block_size, tmp_path):
    days, y = generate_series(1)
    parts = (
        [slice(0, None, 2), slice(1, None, 2)] if is_interleaved else [slice(90), slice(90, None)]
    )
    paths = [tmp_path / name for name in "ab"]
    for path, part in zip(paths, parts):
        path.write_text(format_csv("day,v", days[part], y[part]))
    whole = run_fit(format_csv("day,v", days, y), *options)
    assert whole["errors"] == "serial"
    assert extract_statistics(run_fit("", *paths, "--pool", *options)) == extract_statistics(whole)


@pytest.mark.parametrize("seed", range(40))
def test_serial_errors_are_never_below_ols(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=400) + 5 * (-1) ** np.arange(400)  # This term cancels within every bin.
    wide, textbook = (linfit.fit(range(400), y, errors=item) for item in ("serial", "independent"))
    assert wide.errors == "serial"
    assert wide.slope_stderr >= textbook.slope_stderr


@pytest.mark.parametrize("method", ["least-squares", "theil-sen"])
def test_the_null_slope_is_in_the_unit_of_the_slope(method):
    data = format_csv("day,v", *generate_series(2, 40))
    daily = run_fit(data, "--method", method, "--null-slope", "0.1")
    weekly = run_fit(data, "--method", method, "--null-slope", "0.7", "--per", "week")
    assert (weekly["p_value"], weekly["null_slope"]) == (daily["p_value"], 0.7)


def test_sigma_of_x_is_propagated_through_its_log():
    x, y, sigma = (
        np.array([1, 3, 10, 40, 90]),
        [1, 3.1, 5.4, 8.6, 9.9],
        np.array([0.1, 0.2, 1, 3, 5]),
    )
    logged = linfit.fit(x, y, sigma=0.2, sigma_x=sigma, log="x")
    by_hand = linfit.fit(np.log(x), y, sigma=0.2, sigma_x=sigma / x)
    for name in ("slope", "slope_stderr", "chi_squared"):
        assert getattr(logged, name) == pytest.approx(getattr(by_hand, name), rel=1e-9)


@pytest.mark.parametrize("weights", ["1/x²", "1/x**2", "1 / x^2"])
def test_python_and_the_command_take_the_same_weights(weights):
    x, y = [1, 2, 4, 8], [2, 4, 5, 19]
    assert (
        linfit.fit(x, y, weights=weights).slope
        == run_fit(format_csv("x,y", x, y), "--weights", weights)["slope"]
    )


def test_user_text_is_not_mistaken_for_internal_markers():
    assert "3 rows used" in run_cli("fit", data='t,"mass, kg"\n1,2\n2,4\n3,7\n').stdout
    with pytest.raises(linfit.LinfitError, match="'--log on line 3'"):
        linfit.fit([1, 2], [1, 2], method="--log on line 3")
