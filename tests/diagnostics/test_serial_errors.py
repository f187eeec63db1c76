import math
import random

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from simulation import NOISES, generate_ar1, measure_date_coverage
from support import format_csv, run_fit, run_json


@pytest.mark.parametrize("noise", NOISES)
def test_default_interval_coverage(noise):
    coverage, width = measure_date_coverage(noise, "240 days", 150)
    assert coverage >= (0.82 if noise == "random walk" else 0.9)
    assert width <= (1.15 if noise == "independent" else 2)


@pytest.mark.parametrize("noise", ["AR(1) 0.6", "AR(1) 0.9"])
def test_theil_sen_interval_coverage(noise):
    assert measure_date_coverage(noise, "240 days", 60, method="theil-sen")[0] >= 0.85


def generate_series(count=900, seed=2):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(-30, 700, count)).round(2)
    return (
        x,
        (50 + 0.01 * x + generate_ar1(rng, count, 0.95)).round(3),
        rng.uniform(1, 3, count).round(1),
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_serial_errors_match_the_documented_formula(weighted, block_size):
    x, y, w = generate_series()
    w = w if weighted else np.ones(len(x))
    slope = np.polyfit(x, y, 1, w=np.sqrt(w))[0]
    values, ranks = np.unique(x, return_inverse=True)
    batches = ranks * 40 // len(values)
    weights = np.bincount(batches, w)
    x_means, y_means = (np.bincount(batches, w * item) / weights for item in (x, y))
    z = sm.WLS(y_means, np.vander(x_means, 3), weights).fit().wresid
    rho = (40 * (z[1:] @ z[:-1]) / (z @ z) + 3) / 35
    df = 40 * (1 - rho) / (1 + rho) - 3
    stderr = math.sqrt(z @ z / df / (w @ (x - np.average(x, weights=w)) ** 2))
    actual = run_fit(
        format_csv("x,y,w", x, y, w), "--errors", "serial", *["--weights", "w"] * weighted
    )
    assert (actual["effective_df"], actual["slope_stderr"]) == pytest.approx((df, stderr), rel=1e-9)
    assert actual["slope_high"] == pytest.approx(slope + stats.t.ppf(0.975, df) * stderr, rel=1e-9)
    assert actual["p_value"] == pytest.approx(2 * stats.t.sf(abs(slope) / stderr, df), rel=1e-8)


@pytest.mark.parametrize("options", [[], ["--by", "g"], ["--weights", "w", "--log", "y"]])
def test_result_is_independent_of_row_order_and_block_size(options, block_size, monkeypatch):
    x, y, w = generate_series()
    dates = np.datetime64("2020-01-01T00:00") + (x * 1440).astype(int).astype("m8[m]")
    rows = [
        (d, b, c, "ab"[index % 3 == 0 and index < 500])
        for index, (d, b, c) in enumerate(zip(dates, y, w))
    ]

    def statistics():
        actual = run_fit(format_csv("x,y,w,g", *zip(*rows)), *options)
        actual = actual if "--by" in options else [actual]
        return {
            item["group"]: (item["errors"], item["slope_low"], item["effective_df"])
            for item in actual
        }

    expected = statistics()
    assert {errors for errors, *_ in expected.values()} == {"serial"}
    monkeypatch.setattr("linfit.readers.table.MAX_BLOCK_BYTES", 900)
    assert statistics() == expected
    random.Random(1).shuffle(rows)
    assert statistics() == expected


@pytest.mark.parametrize(
    ("name", "options", "errors"),
    [
        ("depth", "", "serial"),
        ("depth", "-x depth^9", "independent"),
        ("time (s)", "-x time*2", "serial"),
        ("depth", "--errors serial", "serial"),
        ("Year", "", "serial"),
        ("Year", "--errors independent", "independent"),
        ("Year", "--sigma 99.0", "independent"),
        ("depth", "--x-index -y v", "serial"),
        ("depth", "--per decade", "serial"),
    ],
)
def test_conditions_for_serial_errors(name, options, errors):
    data = format_csv(f"{name},v", range(1800, 2000), generate_series(200)[1])
    assert run_fit(data, *options.split())["errors"] == errors


def test_serial_errors_keep_the_line_and_widen_every_interval():
    data = format_csv("year,v", range(1800, 2000), generate_series(200)[1])
    textbook = ["--errors", "independent"]
    wide, narrow = run_fit(data), run_fit(data, *textbook)
    assert (wide["slope"], wide["intercept"]) == (narrow["slope"], narrow["intercept"])
    assert f"is {narrow['slope_stderr']:.3g}" in " ".join(wide["notes"])
    for asked, names in (
        (["--at", 2010], ("mean_high", "y_high")),
        (["--from-y", 53], ("x_stderr",)),
    ):
        [wide], [narrow] = (
            run_json("predict", *asked, *more, data=data) for more in ([], textbook)
        )
        assert all(wide[name] > narrow[name] for name in names)
