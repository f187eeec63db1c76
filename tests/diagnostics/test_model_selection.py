"""The coverage of intervals and the accuracy of diagnostics, for any size and number of fits."""

import re

import numpy as np
import pytest
import simulation
import statsmodels.api as sm
from scipy import stats
from simulation import STANDARDS, generate_ar1
from support import format_csv, list_seeds, run_cli, run_fit, run_json

import linfit


@pytest.mark.parametrize("name", simulation.KINDS)
def test_interval_coverage(name):
    coverage, width = simulation.measure_design_coverage(name, 200)
    # This allows one standard error of the simulated coverage.
    assert coverage >= simulation.KINDS[name][1] - 0.02
    assert width <= 1.6


@pytest.mark.parametrize("kind", simulation.PLANTED)
def test_injected_misspecification_is_diagnosed(kind):
    assert simulation.measure_detection_rate(kind, 100) >= 0.8


@pytest.mark.parametrize("name", simulation.CLEAN)
def test_clean_data_gets_no_diagnostic(name):
    ordinary, findings = simulation.measure_clean_rates(name, 300)
    assert ordinary >= 0.92
    assert findings <= 0.06


def test_yorks_errors_are_scaled():
    x, y = range(6), [0, 2, 1, 5, 3, 6]
    wide, baseline = (
        linfit.fit(x, y, sigma=0.1, sigma_x=0.1, errors=e) for e in ("auto", "independent")
    )
    assert wide.slope_stderr == pytest.approx(
        baseline.slope_stderr * (baseline.chi_squared / 4) ** 0.5
    )


def test_grouped_fits_equal_separate_fits(block_size):
    rng = np.random.default_rng(4)
    makers = [item for kind, item in simulation.PLANTED.items() if kind not in ("season", "serial")]
    makers.append(lambda rng: (np.arange(80), generate_ar1(rng, 80, 0.8)))
    sets = [(x, y.round(3)) for _ in range(60) for x, y in (make(rng) for make in makers)]
    rows = [(group, *point) for group, (x, y) in enumerate(sets) for point in zip(x, y)]
    actual = run_fit(format_csv("g,x,y", *zip(*rows)), "--by", "g")
    for record, (x, y) in list(zip(actual, sets))[:60]:
        alone = linfit.fit(x, y)
        assert (record["finding"], record["errors"]) == (alone.finding, alone.errors)
        assert record["slope_stderr"] == pytest.approx(alone.slope_stderr, rel=1e-9)


@pytest.mark.parametrize("kind", ["curve", "break", "outlier", "uneven_scatter", "serial", None])
def test_large_fit_is_diagnosed_from_a_file_and_a_pipe(kind, tmp_path, monkeypatch):
    rng, x = np.random.default_rng(5), np.arange(1, 60_001)
    noise = rng.normal(size=len(x))
    flaws = {
        "curve": x * x / 4e8,
        "break": -9.0 * (x > 50_000),
        "outlier": 9000.0 * (x == 31_234),
        "uneven_scatter": noise * x / 3000,
        "serial": generate_ar1(rng, len(x), 0.9),
    }
    data = format_csv("x,y", x, (x / 1000 + noise + flaws.get(kind, 0)).round(3))
    (tmp_path / "a").write_text(data)
    actual = run_fit(data)
    assert actual["finding"] == kind
    monkeypatch.setattr("linfit.readers.table.MAX_BLOCK_BYTES", 50_000)
    assert run_fit("", tmp_path / "a") == actual | {"file": str(tmp_path / "a")}


def test_cross_series_errors_require_a_date_column():
    x, y, _ = simulation.KINDS["one random walk against another, 200 days"][0](
        np.random.default_rng(1)
    )
    dated = format_csv("day,x,y", simulation.DAYS, x, y.round(3))
    assert run_fit(dated)["errors"] == run_fit(dated, "--method", "theil-sen")["errors"] == "serial"
    assert run_fit(format_csv("x,y", x, y.round(3)))["errors"] != "serial"


def test_crossing_notice_is_omitted_after_a_break():
    days, used = simulation.DAYS[:60], np.r_[40:85, 5:20] + np.sin(np.arange(60) ** 2).round(1)
    [actual] = run_json("predict", "--from-y", 100, data=format_csv("day,used", days, used))
    assert actual["finding"] == "break"
    assert "moving away" not in " ".join(actual["notes"])


def test_unequal_variances_use_welchs_test():
    rng, x = np.random.default_rng(6), np.arange(12)
    ys = [(x + rng.normal(0, sd, 12)).round(2) for sd in (0.1, 3)]
    a, b = run_fit(format_csv("x,a,b", x, *ys), "-x", "x", "-y", "a", "-y", "b")
    expected = stats.ttest_ind_from_stats(
        *(value for f in (a, b) for value in (f["slope"], f["slope_stderr"] * 11**0.5, 11)),
        equal_var=False,
    )
    assert a["equal_slopes_p"] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("n", range(3, 11))
def test_theil_sens_p_is_exact_for_a_few_points(n):
    y = np.random.default_rng(n).normal(size=n).round(4)
    actual = linfit.fit(range(n), y, method="theil-sen")
    assert actual.p_value == pytest.approx(stats.kendalltau(range(n), y, method="exact").pvalue)
    assert (actual.slope_low is None) == (n < 5)


@pytest.mark.parametrize("seed", range(30))
def test_theil_sens_p_agrees_with_its_widened_interval(seed):
    y = np.random.default_rng(seed).normal(0.5, 1, 50).cumsum().round(3)
    actual = linfit.fit(simulation.DAYS[:50], y, method="theil-sen")
    assert (actual.p_value < 0.05) == (not actual.slope_low <= 0 <= actual.slope_high)


def test_the_repr_shows_the_finding():
    actual = linfit.fit(range(20), [n + n % 3 / 9 + 9 * (n == 7) for n in range(20)])
    assert "The point at index 7" in repr(actual)


def generate_advice_case(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(rng.choice([0, 1, 20]), 50, rng.choice([12, 40]))).round(
        rng.integers(2)
    )
    mean = [np.exp(x / 12), x**2.5, np.log1p(x), 9 / (1 + x), x * (60 - x), x][seed % 6]
    noise = rng.normal(0, 0.06, len(x)) * rng.choice([mean, mean * 0 + mean.std()])
    return format_csv("x,y", x, (mean + noise).round(4))


def compute_box_cox_likelihood(x, y, log):
    logged_x, logged_y = (np.log(v) if name in log else v for name, v in (("x", x), ("y", y)))
    jacobian = -np.log(y).sum() if "y" in log else 0
    return sm.OLS(logged_y, sm.add_constant(logged_x)).fit().llf + jacobian


def test_advised_weights_leave_no_finding_and_advised_logs_have_the_highest_likelihood():
    advised_options = []
    for data in map(generate_advice_case, list_seeds(90)):
        record = run_fit(data)
        if advice := re.search(r"Try (--log|--weights) (\S+)\.$", " ".join(record["notes"])):
            refit = run_fit(data, *advice.groups())
            advised_options.append(advice[1])
            assert refit["n"] == record["n"]
            if advice[1] == "--weights":
                assert refit["finding"] is None
                continue
            x, y = np.loadtxt(data.splitlines()[1:], delimiter=",").T
            logs = [
                log
                for log in ("", "x", "y", "xy")
                if ("x" not in log or x.min() > 0) and ("y" not in log or y.min() > 0)
            ]
            likelihoods = {log: compute_box_cox_likelihood(x, y, log) for log in logs}
            assert advice[2] == max(likelihoods, key=likelihoods.get)
            assert 2 * (likelihoods[advice[2]] - likelihoods[""]) > 10
            assert record["r_squared"] < 0.98
    assert advised_options.count("--log") > 12
    assert "--weights" in advised_options


def test_advice_is_valid_and_changes_the_fit():
    x, noise = np.arange(1, 42), np.random.default_rng(1).normal(size=41).round(2)
    broken = format_csv("x,y", x, x + noise - 30 * (x > 28))
    assert "--split" in run_fit(broken)["notes"][-1]
    assert "--split" not in run_cli("calibration", data=broken).stdout
    central = run_fit(format_csv("x,y", x, x + noise + 30 * (x == 21)))
    assert (central["finding"], "--drop" in central["notes"][-1]) == ("outlier", False)


def test_heteroscedasticity_advice_reports_the_measured_ratio():
    x = np.arange(1, 91)
    y = (x * np.random.default_rng(1).normal(1, 0.1, 90)).round(3)
    e = y - np.polyval(np.polyfit(x, y, 1), x)
    ratio = np.sqrt(np.mean(e[60:] ** 2) / np.mean(e[:30] ** 2))
    assert f"{ratio:.2g} times as large in the highest third" in linfit.fit(x, y).notes[-1]


def test_every_interval_names_its_method(tmp_path):
    x = np.repeat(STANDARDS, 4)
    data = format_csv("x,y", x, (x * np.random.default_rng(1).normal(1, 0.04, len(x))).round(4))
    for options, method in (([], "HC2"), (["--errors", "independent"], "OLS")):
        for command in (["fit"], ["calibration"], ["plot"], ["predict", "--at", 3]):
            assert f"({method})" in run_cli(*command, *options, data=data).stdout
        run_cli("plot", *options, "-o", tmp_path / "a.svg", data=data)
        assert f"({method})" in (tmp_path / "a.svg").read_text()
    ordinary = run_fit(data, "--errors", "independent")["slope_stderr"]
    assert re.search(rf"slope, by OLS .* {ordinary:.6g} ", run_cli("fit", data=data).stdout)
