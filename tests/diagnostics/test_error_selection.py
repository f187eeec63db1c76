"""Degrees of freedom, searches and row order in intervals, against brute-force computations."""

import numpy as np
import pandas as pd
import pytest
import simulation
import statsmodels.api as sm
from scipy import stats
from simulation import DAYS, STANDARDS
from support import format_csv, run_fit, run_json

import linfit


def generate_proportional_noise():
    x = np.repeat(STANDARDS, 4)
    return x, (x * np.random.default_rng(1).normal(1, 0.04, len(x))).round(5)


def compute_bell_mccaffrey_df(x, new_x):
    design = sm.add_constant(x)
    residual_maker = np.eye(len(x)) - design @ np.linalg.pinv(design)
    contrast = [1, new_x] @ np.linalg.pinv(design)
    factor = residual_maker * contrast / np.sqrt(np.diag(residual_maker))
    eigenvalues = np.linalg.eigvalsh(factor.T @ factor)
    return eigenvalues.sum() ** 2 / (eigenvalues**2).sum()


@pytest.mark.parametrize("new_x", [0, 3, 27, 100, 1e6])
def test_each_fitted_value_has_its_own_df_under_hc2(new_x):
    x, y = generate_proportional_noise()
    expected = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC2").t_test([1, new_x])
    t = stats.t.ppf(0.975, compute_bell_mccaffrey_df(x, new_x))
    upper_bound = pytest.approx((expected.effect + t * expected.sd).item(), rel=1e-9)
    line = linfit.fit(x, y)
    prediction = line.predict(new_x)
    assert (line.errors, prediction.mean_high) == ("uneven", upper_bound)
    assert line.derive(f"z=intercept+{new_x}*slope").z_high == upper_bound
    assert prediction.y_high >= prediction.mean_high
    assert new_x or line.intercept_high == upper_bound


def test_prediction_interval_has_satterthwaites_df():
    y = simulation.generate_ar1(np.random.default_rng(1), 200, 0.8).round(3)
    line = linfit.fit(DAYS, y)
    prediction = line.predict(DAYS[150])
    line_variance = (
        (prediction.mean_high - prediction.y) / stats.t.ppf(0.975, line.effective_df)
    ) ** 2
    total = line_variance + line.residual_sd**2
    df = total**2 / (line_variance**2 / line.effective_df + line.residual_sd**4 / 198)
    assert line.errors == "serial"
    assert prediction.y_high - prediction.y == pytest.approx(stats.t.ppf(0.975, df) * total**0.5)


@pytest.mark.parametrize("count", [200, 120_000])
@pytest.mark.parametrize("date_format", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
def test_one_series_against_another_is_the_same_in_any_row_order(count, date_format):
    rng = np.random.default_rng(1)
    dates = pd.date_range("2020-01-01", periods=count, freq="7h")
    x, y = rng.normal(size=(2, count)).cumsum(axis=1).round(3)
    cells, errors = dates.strftime(date_format).to_numpy(), []
    for order in (np.arange(count), np.argsort(x), np.arange(count)[::-1]):
        record = run_fit(format_csv("day,x,y", cells[order], x[order], y[order]))
        line = linfit.fit(x[order], pd.Series(y[order], dates[order]))
        assert record["errors"] == line.errors == "serial"
        errors += record["slope_stderr"], line.slope_stderr
    assert errors == pytest.approx([errors[0]] * 6, rel=1e-9 if count == 200 else 0.1)


def test_invalid_dates_in_an_unused_column_lose_no_row():
    x, y = np.random.default_rng(1).normal(size=(2, 200)).cumsum(axis=1).round(3)
    dates = list(map(str, DAYS))
    dates[50], dates[90], dates[-1] = "", "unknown", "2020-13-45"
    record = run_fit(format_csv("day,x,y", dates, x, y))
    assert (record["n"], record["errors"]) == (200, "serial")


def test_random_walk_in_two_campaigns_is_covered():
    assert (
        simulation.measure_date_coverage("random walk", "two campaigns of 60 days", 200)[0] >= 0.74
    )


def test_steepest_run_interval_agrees_with_its_p():
    rng, significant_count = np.random.default_rng(1), 0
    for _ in range(100):
        line = linfit.fit(
            range(30), (np.arange(30) / 2 + rng.normal(size=30) / 3).round(3), steepest=5
        )
        assert (line.p_value < 0.05) == (line.slope_low > 0)
        significant_count += line.slope_low > 0
    assert 10 < significant_count < 90
    assert simulation.measure_steepest_coverage(30, 200) >= 0.92


@pytest.mark.parametrize("seed", range(1, 5))
def test_segment_interval_is_the_profile_over_its_break(seed):
    x = np.arange(40)
    y = (0.8 * np.maximum(x - 25, 0) + np.random.default_rng(seed).normal(size=40)).round(3)
    data, options = format_csv("x,y", x, y), ["--split", "auto", "--errors", "independent"]
    _, last = run_fit(data, *options)
    pairs = {
        start: [sm.OLS(y[rows], sm.add_constant(x[rows])).fit() for rows in (x < start, x >= start)]
        for start in range(4, 37)
    }
    rss = {start: left.ssr + right.ssr for start, (left, right) in pairs.items()}
    fitted = pairs[int(last["x_min"])][1]
    t, bounds = stats.t.ppf(0.975, fitted.df_resid), []
    for start, (_, right) in pairs.items():
        deviance = (rss[start] - min(rss.values())) / (min(rss.values()) / 36)
        if deviance <= t**2:
            variance = fitted.scale * right.normalized_cov_params[1, 1]
            bounds += [
                right.params[1] + sign * np.sqrt(variance * (t**2 - deviance)) for sign in (-1, 1)
            ]
    assert (last["slope_low"], last["slope_high"]) == pytest.approx((min(bounds), max(bounds)))
    for bound in (last["slope_low"], last["slope_high"]):
        assert run_fit(data, *options, "--null-slope", bound)[1]["p_value"] == pytest.approx(0.05)


def test_last_slope_under_split_auto_is_covered():
    assert simulation.measure_split_coverage(0.6, 0, 150) >= 0.88


@pytest.mark.parametrize("replicate_count", [1, 3])
def test_detection_limit_under_weights_uses_one_low_reading(replicate_count):
    x = np.repeat(STANDARDS[2:], replicate_count)
    y = (x * np.random.default_rng(1).normal(1, 0.04, len(x))).round(4)
    reference = sm.WLS(y, sm.add_constant(x), x**-2).fit()
    sigma = np.std(y[:3], ddof=1) if replicate_count == 3 else 5 * reference.scale**0.5
    report = run_json("calibration", "--weights", "1/x^2", data=format_csv("x,y", x, y))
    assert report["lod"] == pytest.approx(3.3 * max(sigma, reference.bse[0]) / reference.params[1])


def test_shape_that_one_point_makes_is_an_outlier():
    x = np.r_[1:12, 30]
    y = (x - 14 * (x == 30) + np.random.default_rng(1).normal(0, 0.5, 12)).round(2)
    record = run_fit(format_csv("x,y", x, y))
    assert (record["finding"], "line 13" in record["notes"][-1]) == ("outlier", True)


def test_gross_outlier_is_named_under_another_finding():
    x = np.arange(1, 201)
    y = (x * np.random.default_rng(1).normal(1, 0.1, 200) + 130 * (x == 190)).round(2)
    record = run_fit(format_csv("x,y", x, y))
    p = sm.OLS(y, sm.add_constant(x)).fit().outlier_test()[189, 2]
    assert record["finding"] == "uneven_scatter"
    assert f"line 191 is an outlier (p = {p:.0e})" in record["notes"][-1]
