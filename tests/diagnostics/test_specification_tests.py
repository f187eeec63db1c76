"""The specification tests against statsmodels, and the advice that `fit` prints."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import format_csv, run_cli, run_fit, run_json

import linfit
from linfit.numeric.distributions import compute_beta_cdf, compute_chi_squared_tail, compute_f_tail


@pytest.mark.parametrize("origin", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_checks_agree_with_statsmodels(seed, weighted, origin, block_size):
    rng = np.random.default_rng(seed)
    x = rng.integers(1, 15, 40) / 2
    y = (1 + 2 * x + 0.05 * x * x + rng.normal(0, 0.3 + x / 9)).round(3)
    w = rng.uniform(0.5, 3, 40).round(2) if weighted else np.ones(40)
    options = ["--weights", "w"] * weighted + ["--through-origin"] * origin
    actual = run_json("check", *options, data=format_csv("x,y,w", x, y, w))

    design = x[:, None] if origin else sm.add_constant(x)
    line = sm.WLS(y, design, w).fit()
    curve = sm.WLS(y, np.c_[design, x * x], w).fit().compare_f_test(line)
    levels = sm.WLS(y, (x[:, None] == np.unique(x)) * 1.0, w).fit().compare_f_test(line)
    outliers = sm.OLS(y * np.sqrt(w), design * np.sqrt(w)[:, None]).fit().outlier_test()
    worst = abs(outliers[:, 0]).argmax()
    expected = [
        curve[:2],
        levels[:2],
        (abs(outliers[worst, 0]), outliers[worst, 2]),
        sm.stats.het_breuschpagan(line.wresid, sm.add_constant(x))[:2],
    ]
    for record, statistics in zip(actual, expected):
        assert (record["statistic"], record["p_value"]) == pytest.approx(statistics, rel=1e-8)
        assert record["failed"] == (statistics[1] < 0.01)
    assert actual[2]["line"] == worst + 2
    assert actual[4]["statistic"] is None  # x has ties, and is not time.
    in_order = line.wresid[np.argsort(x, kind="stable")]
    timed = run_json("check", "-x", "time", *options, data=format_csv("time,y,w", x, y, w))
    assert timed[4]["statistic"] == pytest.approx(sm.stats.durbin_watson(in_order))


@pytest.mark.parametrize("count", [10, 60])
def test_durbin_watson_p_matches_a_simulation(count):
    rng, x = np.random.default_rng(1), np.arange(count)
    design = sm.add_constant(x)
    noise = rng.normal(size=(count, 40_000))
    residuals = noise - design @ np.linalg.lstsq(design, noise)[0]
    simulated = sm.stats.durbin_watson(residuals)
    selected = np.argsort(simulated)[800]  # Select the series whose p-value is 0.02.
    actual = run_json("check", data=format_csv("x,y", x, noise[:, selected]))[4]
    assert actual["p_value"] == pytest.approx(0.02, abs=0.006)


@pytest.mark.parametrize("df", [1, 2, 7.5, 300, 10**6])
@pytest.mark.parametrize("value", [1e-3, 0.9, 1.001, 3, 40])
def test_tail_probabilities_agree_with_scipy(value, df):
    assert compute_chi_squared_tail(value * df, df) == pytest.approx(
        stats.chi2.sf(value * df, df), rel=1e-7
    )
    assert compute_f_tail(value, 8, df) == pytest.approx(stats.f.sf(value, 8, df), rel=1e-7)
    assert compute_beta_cdf(0.4, value, df) == pytest.approx(
        stats.beta.cdf(0.4, value, df), rel=1e-7
    )


X = np.arange(1, 61)
NOISE = np.random.default_rng(3).normal(size=60)


@pytest.mark.parametrize(
    ("x", "y", "kind", "words"),
    [
        (X, X * X / 40 + NOISE, "curve", "follow a curve"),
        (X, 9 * np.sqrt(X) + NOISE, "curve", "--log xy"),
        (X, X + NOISE + 9 * (X == 20), "outlier", "--drop 21"),
        (X, X + NOISE + 90 * (X == 60), "outlier", "line 61"),
        (X, X + NOISE - 20 * (X > 45), "break", "breaks at x = 46"),
        (
            (X - 1) // 6,
            (X - 1) // 6 + NOISE / 20 + ((X - 1) // 6 % 3 == 1),
            "lack_of_fit",
            "lack of fit",
        ),
        (X, X + np.sign(NOISE) * X / 5, "uneven_scatter", "--weights 1/x^2"),
        (X, X + 3 * np.sin(X / 2) + NOISE, "serial", "autocorrelated"),
    ],
)
def test_advice_names_the_cause(x, y, kind, words):
    data = format_csv("x,y", x, y.round(3))
    actual = run_fit(data)
    assert (actual["finding"], words in actual["notes"][-1]) == (kind, True)
    for command in (["check"], ["calibration"], ["plot"], ["predict", "--at", 3]):
        is_expected = command != ["calibration"] or "--log" not in words
        assert (words in " ".join(run_cli(*command, data=data).stdout.split())) == is_expected


@pytest.mark.parametrize(("third", "is_wild"), [(8, False), (12, True), (7.9, True)])
def test_rounding_of_few_values_is_not_an_outlier(third, is_wild):
    assert bool(linfit.fit([1, 2, 3, 4], [3, 5, third, 9]).notes) == is_wild


def test_curvature_is_not_reported_as_autocorrelation():
    actual = run_fit(format_csv("y", (X * X / 40 + NOISE / 3).round(3)), "--x-index")
    assert (actual["errors"] != "serial", actual["finding"]) == (True, "curve")


def test_skipped_check_does_not_fail():
    actual = run_json("check", data="1,1\n1,2\n1,4\n2,3\n2,7\n")
    assert [(item["p_value"], item["failed"]) for item in actual[:2]] == [(None, False)] * 2
    parabola = run_json("check", data=format_csv("x,y", range(9), [n * n for n in range(9)]))[0]
    assert (parabola["statistic"], parabola["p_value"], parabola["failed"]) == (None, 0, True)
