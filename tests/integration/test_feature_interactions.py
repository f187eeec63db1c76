"""Interactions of two or three features, each against an independently computed result."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from acceptance import ROOT
from scipy import stats
from simulation import generate_ar1
from support import format_csv, run_cli, run_failing, run_fit, run_json

DAYS = np.datetime64("2026-01-05") + np.arange(140).astype("m8[D]")


def test_inverse_prediction_of_a_date_uses_the_variance_function():
    step = np.arange(140)
    y = (step + np.random.default_rng(1).normal(size=140) * (0.05 + (step / 50) ** 3)).round(3)
    asked = ["predict", "--from-y", 20, "--from-y", 135]
    numbered = run_json(*asked, data=format_csv("time (s),y", 86_400 * step, y))
    dated = run_json(*asked, "--per", "week", data=format_csv("day,y", DAYS, y))
    assert numbered[1]["x_stderr"] > 1.1 * numbered[0]["x_stderr"]
    for weekly, seconds in zip(dated, numbered):
        assert 7 * 86_400 * weekly["x_stderr"] == pytest.approx(seconds["x_stderr"])


def test_an_outlier_among_pooled_files_is_named_with_its_file(block_size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["a.csv", "b.csv", "c.csv"]):
        x = np.arange(number, 60, 3)
        y = x + np.random.default_rng(number).normal(size=20).round(2) + 40 * (x == 31)
        (tmp_path / name).write_text(format_csv("x,y", x, y))
    assert 'line 12 of "b.csv"' in run_fit("", "a.csv", "b.csv", "c.csv", "--pool")["notes"][-1]


def test_a_derived_quantity_is_in_the_unit_of_per():
    y = (np.arange(20) + np.random.default_rng(2).normal(size=20)).round(2)
    options = ["--per", "hour", "--errors", "independent"]
    data, minutes = format_csv("t (min),y", range(0, 200, 10), y), np.arange(0, 200, 10)
    expected = sm.OLS(y, sm.add_constant(minutes / 60)).fit().t_test([0, 2])
    actual = run_fit(data, *options, "--derive", "rise=2*slope")
    assert (actual["rise"], actual["rise_stderr"]) == pytest.approx(
        (expected.effect.item(), expected.sd.item())
    )
    assert "predict --at" in run_failing(data, *options, "--derive", "z=intercept+2*slope", code=2)
    [back] = run_json("predict", *options, "--from-y", 9, "--derive", "z=x", data=data)
    [baseline] = run_json("predict", *options[2:], "--from-y", 9, data=data)
    assert (back["z"], back["z_stderr"]) == pytest.approx((baseline["x"], baseline["x_stderr"]))


def test_segment_for_a_new_x_is_selected_on_the_log_scale():
    x = np.array([1, 2, 4, 8, 16, 32, 64, 128])
    data = format_csv("x,y", x, [0, 1, 2, 3, 40, 50, 60, 70])
    actual = run_json("predict", "--log", "x", "--split", 10, "--at", 4, "--at", 32, data=data)
    assert [item["y"] for item in actual] == pytest.approx([2, 50])


def test_a_prediction_in_a_season_has_the_robust_errors():
    weekday = np.arange(140) % 7
    y = (3 * weekday + generate_ar1(np.random.default_rng(3), 140, 0.9)).round(3)
    data, options = format_csv("day,y", DAYS, y), ["--season", "weekday"]
    line = run_fit(data, *options)
    assert line["errors"] == "serial"
    [actual] = run_json("predict", "--at", DAYS[80], *options, data=data)
    ordinary = sm.OLS(y, np.c_[np.arange(140), np.eye(7)[weekday]]).fit()
    expected = ordinary.get_prediction([80, *np.eye(7)[80 % 7]])
    half = stats.t.ppf(0.975, line["effective_df"]) * expected.se_mean.item()
    assert actual["y"] == pytest.approx(expected.predicted_mean.item())
    assert actual["mean_high"] - actual["y"] == pytest.approx(
        half * line["slope_stderr"] / ordinary.bse[0]
    )


def test_prediction_variance_uses_scaled_sigmas():
    x, y = [1, 2, 4, 7, 9], [2.9, 3.1, 9.2, 12.4, 19.5]
    [actual] = run_json("predict", "--at", 5, "--sigma", "0.1", data=format_csv("x,y", x, y))
    expected = sm.OLS(y, sm.add_constant(x)).fit().get_prediction([1, 5]).conf_int(obs=True)
    assert [actual["y_low"], actual["y_high"]] == pytest.approx(expected[0])


@pytest.mark.parametrize("cells", ["East Subtotal,{},{},", "East Subtotal,{},{}.{zeros}"])
def test_subtotal_in_an_irregular_row(cells, block_size):
    rows = [f"shop,{x},{3 * x + 1}" for x in (2, 5, 6, 11, 17, 20, 21, 30)]
    rows.insert(4, cells.format(24, 76, zeros="0" * 50))
    actual = run_fit("\n".join(["name,staff,sales", *rows]))
    assert (actual["n"], actual["excluded"], actual["slope"]) == (8, 1, 3)


def test_sentinel_is_detected_in_a_converted_unit(block_size, tmp_path):
    (tmp_path / "a").write_text("t,mass (g)\n1,1000\n2,2000\n")
    (tmp_path / "b").write_text("t,mass (kg)\n3,3\n4,-9999\n5,5\n")
    pooled = [tmp_path / "a", tmp_path / "b", "--pool"]
    assert "--na=-9999" in run_failing("", *pooled)
    assert run_fit("", *pooled, "--na=-9999")["slope"] == 1000


def test_sentinel_among_samples_is_compared_with_the_standards(tmp_path):
    (tmp_path / "samples").write_text("mass (g)\n999\n")
    asked = ["--from-y-file", tmp_path / "samples"]
    [actual] = run_json("predict", *asked, data="x,mass (kg)\n1,0.5\n2,1\n3,1.5\n")
    assert actual["x"] == 1.998
    assert "--na=999" in run_failing(
        "x,mass (mg)\n1,500\n2,1000\n3,1500\n", *asked, command="predict"
    )


def test_row_numbers_continue_across_batches(block_size):
    cells = [f"{row}" for row in range(1, 9001)]
    options = ["--x-index", "--weights", "y^-9"]  # These weights overflow int64.
    points = run_json("residuals", *options, data="\n".join(["y", *cells]))
    assert [point["x"] for point in points] == list(range(1, 9001))


def test_lines_and_drop_count_the_rows_of_parquet(tmp_path):
    pd.DataFrame({"x": range(1, 13), "y": np.arange(1, 13) ** 2}).to_parquet(
        tmp_path / "a", row_group_size=5
    )
    points = run_json("residuals", tmp_path / "a", "--lines", "4:9", "--drop", 6)
    assert [(point["line"], point["x"]) for point in points] == [(n, n) for n in (4, 5, 7, 8, 9)]


def test_lines_choose_among_tables_with_the_same_names(block_size):
    first, second = (
        format_csv("t,v", [1, 2, 3], [2, 4, 6]),
        format_csv("t,v", [1, 2, 3, 4], [5, 10, 15, 99]),
    )
    page = f"site,depth\nA,3\n\n{first}\n{second}"
    named = ["-x", "t", "-y", "v"]
    assert run_fit(page, *named, "--lines", ":7")["slope"] == 2
    points = run_json("residuals", *named, "--lines", "9:12", data=page)
    assert [(point["line"], point["fitted"]) for point in points] == [(10, 5), (11, 10), (12, 15)]


def test_x_positions_keep_their_unit_under_per():
    data = format_csv("t (min),y", [10, 20, 30, 40, 50], [3.1, 4.9, 7.2, 8.9, 11])
    baseline, hourly = (
        run_json("calibration", *more, data=data) for more in ([], ["--per", "hour"])
    )
    assert hourly["slope"] == pytest.approx(60 * baseline["slope"])
    for name in ("x_mean", "x_intercept", "x_intercept_stderr", "lod", "din_decision", "levels"):
        assert hourly[name] == baseline[name]
    assert re.search(r"LOD = .* min;", run_cli("calibration", "--per", "hour", data=data).stdout)


@pytest.mark.parametrize(
    "options", ["--sheet 1", "--season hour", "-x n --method passing-bablok --null-slope 0"]
)
def test_options_without_effect_are_usage_errors(options):
    data = format_csv("day,n,y", DAYS[:9], range(9), range(2, 11))
    x = [] if "-x" in options else ["-x", "day"]
    assert options.split()[-2] in run_failing(data, *x, "-y", "y", *options.split(), code=2)


def test_prediction_names_its_segment():
    data = format_csv("x,y", range(9), [0, 10, 20, 30, 90, 80, 70, 60, 50])
    actual = run_json(
        "predict", "--split", 4, *[f"--from-y={y}" for y in (35, 45, 60, 99)], data=data
    )
    assert [(item["stretch"], item["x"]) for item in actual] == [
        (1, 3.5),
        (2, 8.5),
        (2, 7),
        (2, 3.1),
    ]


def test_a_wide_file_of_samples_fits_80_columns(tmp_path):
    cells = [
        "River Aire, below the weir at Shipley",
        "2027-03-01 10:15",
        "Miriam",
        "filtered twice",
    ]
    samples = pd.DataFrame([[*cells, 0.412, 10]], columns=[*"abcd", "absorbance", "dilution"])
    samples.to_csv(tmp_path / "samples", index=False)
    asked = ["--from-y-file", tmp_path / "samples", "--derive", "undiluted=x*dilution"]
    lines = run_cli("predict", ROOT / "sample_data" / "calibration.csv", *asked).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("─") for line in lines) == 1
    assert any(line.startswith("River") and "49.0 ± 1.1" in line for line in lines)


@pytest.mark.parametrize(
    ("options", "is_known"),
    [("-y v", True), ("-y v --log y", False), ("-y v^2", False)],
)
def test_constant_sigma_applies_to_a_new_point_only_on_its_own_scale(options, is_known):
    data = "t,v\n1,2.1\n2,3.9\n3,6.1\n4,7.9\n"
    sigma = "v=0.2" if "^" in options else "0.2"
    [actual] = run_json("predict", *options.split(), "--sigma", sigma, "--at", 2, data=data)
    assert (actual["y_low"] is not None) == is_known
