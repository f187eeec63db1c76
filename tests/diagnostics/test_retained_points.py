"""A fit's standard errors depend neither on the batch size nor on the other fits."""

import numpy as np
import pandas as pd
import pytest
from support import run_fit

SIZES = {"large": 130_000, "middling": 30_000, "small": 40, "exact": 20}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(3)
    groups = random.permutation(np.repeat(list(SIZES), list(SIZES.values())))
    x = random.uniform(1, 30, len(groups)).round(2)
    noise = random.normal(size=len(x)) * x**2 / 100 * (groups != "exact")
    weights = random.integers(1, 4, len(x))
    return pd.DataFrame({"g": groups, "x": x, "y": (2 * x + noise).round(3), "w": weights})


@pytest.mark.parametrize("options", [[], ["--weights", "w"], ["--sigma", "w"]])
def test_summarised_and_retained_groups_in_one_run(frame, options, monkeypatch):
    monkeypatch.setattr("linfit.diagnostics.fit_chunks._POINTS_PER_CHUNK", 30)
    together = run_fit(frame.to_csv(index=False), "--by", "g", *options)
    monkeypatch.setattr("linfit.diagnostics.retained_points.MAX_RETAINED_POINTS", 10**6)
    for actual in together:
        alone = run_fit(frame[frame.g == actual["group"]].to_csv(index=False), *options)
        assert (actual["errors"], actual["finding"]) == (alone["errors"], alone["finding"])
        tolerance = 0.02 if actual["group"] == "large" else 1e-9
        assert actual["slope_stderr"] == pytest.approx(alone["slope_stderr"], rel=tolerance)
    assert {item["errors"] for item in together} >= {"uneven"}


def test_summary_gives_cross_series_errors(monkeypatch):
    walks = np.random.default_rng(5).normal(size=(2, 120_000)).cumsum(axis=1).round(2)
    days = pd.date_range("2027-01-01", periods=120_000, freq="min")
    data = pd.DataFrame({"date": days, "x": walks[0], "y": walks[1]}).to_csv(index=False)
    summarised = run_fit(data)
    monkeypatch.setattr("linfit.diagnostics.retained_points.MAX_RETAINED_POINTS", 10**6)
    assert summarised["errors"] == "serial"
    assert summarised["slope_stderr"] == pytest.approx(run_fit(data)["slope_stderr"], rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        "--method theil-sen",
        "--log x",
        "--season g",
        "--split 9",
        "-y y*1e30",
        "--pool",
    ],
)
def test_every_kind_of_fit_can_be_summarised(frame, options, block_size, monkeypatch):
    data = frame.head(3000).to_csv(index=False)
    arguments = ["-x", "x", *([] if "-y" in options else ["-y", "y"]), *options.split()]
    held = run_fit(data, *arguments)
    monkeypatch.setattr("linfit.diagnostics.retained_points.MAX_RETAINED_POINTS", 500)
    summarised = run_fit(data, *arguments)
    if "--split" in options:
        held, summarised = held[1], summarised[1]
    assert summarised["slope_high"] - summarised["slope"] == pytest.approx(
        held["slope_high"] - held["slope"], rel=0.1
    )
