from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pymannkendall
import pytest
import statsmodels.formula.api as smf
from acceptance import ROOT
from scipy import stats
from simulation import measure_seasonal_coverage
from support import format_csv, run_cli, run_failing, run_fit, run_json

import linfit

MONTHS = pd.date_range("2020-03-01", periods=41, freq="MS")


def generate_sales(seed, dates=MONTHS):
    rng = np.random.default_rng(seed)
    days = (dates - dates[0]).days
    y = 100 + 0.02 * days + rng.normal(0, 20, 12)[dates.month - 1] + rng.normal(size=len(days))
    weights = rng.integers(1, 9, len(days))
    return pd.DataFrame({"date": dates, "x": days, "s": dates.month, "y": y.round(2), "w": weights})


def to_csv(frame, *names):
    return frame[list(names)].to_csv(index=False)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("logged", [False, True])
def test_least_squares_agrees_with_statsmodels(block_size, weighted, logged):
    frame = generate_sales(weighted + 2 * logged)
    truth = smf.wls(
        f"{'np.log(y)' if logged else 'y'} ~ x + C(s, Sum)",
        frame,
        weights=frame.w if weighted else 1.0,
    ).fit()
    options = ["-x", "date", "-y", "y", "--season", "month", "--errors", "independent"]
    options += ["--weights", "w"] * weighted + ["--log", "y"] * logged
    data = to_csv(frame, "date", "y", "w")
    actual = run_fit(data, *options)
    for name, term in (("slope", "x"), ("intercept", "Intercept")):
        ours = [actual[name + end] for end in ("", "_stderr", "_low", "_high")]
        assert ours == pytest.approx(
            [truth.params[term], truth.bse[term], *truth.conf_int().loc[term]]
        )
    assert (actual["df"], actual["residual_sd"]) == (
        truth.df_resid,
        pytest.approx(truth.scale**0.5),
    )

    rows = pd.DataFrame(run_json("residuals", *options, data=data))
    assert list(rows.fitted) == pytest.approx(list(truth.fittedvalues))
    design = truth.model.wexog
    assert list(rows.leverage) == pytest.approx(np.diag(design @ np.linalg.pinv(design)))

    [ahead] = run_json("predict", *options, "--at", "2024-12-01", data=data)
    new = pd.DataFrame({"x": [(pd.Timestamp("2024-12-01") - MONTHS[0]).days], "s": [12]})
    expected = truth.get_prediction(new, weights=1).summary_frame().iloc[0, [0, 2, 3]]
    assert [ahead[name] for name in ("y", "mean_low", "mean_high")] == pytest.approx(
        list(np.exp(expected) if logged else expected)
    )


def test_the_checks_allow_for_the_seasons(block_size):
    frame = generate_sales(5)
    actual = run_json("check", "--season", "month", data=to_csv(frame, "date", "y"))
    baseline, bent = (smf.ols(f"y ~ x + C(s){more}", frame).fit() for more in ("", " + I(x**2.0)"))
    assert actual[0]["p_value"] == pytest.approx(bent.compare_f_test(baseline)[1], rel=1e-5)
    assert actual[2]["statistic"] == pytest.approx(
        abs(baseline.get_influence().resid_studentized_external).max()
    )


def test_identical_years_have_no_trend_and_r_is_of_y_less_its_offset(block_size):
    same = generate_sales(1, MONTHS[:12])
    data = format_csv("date,y", MONTHS[:24].date, [*same.y, *same.y])
    assert run_fit(data, "--season", "month")["slope"] == 0
    actual = run_fit(
        "b,x,y\na,1,10.1\na,2,10.2\nb,3,0.3\nb,5,0.5\nb,6,0.6\n,7,9\n", "--season", "b"
    )
    assert [actual[name] for name in ("slope", "intercept", "r", "skipped")] == [0.1, 5, 1, 1]


@pytest.mark.parametrize("count", [41, 700])
def test_theil_sen_is_the_seasonal_kendall_test(block_size, count):
    frame = generate_sales(7, pd.date_range("1960-01-01", periods=count, freq="MS"))
    frame["y"] = (frame.y - 0.02 * frame.x).round()
    options = ["--season", "month", "--method", "theil-sen", "--errors", "independent"]
    actual = run_fit(to_csv(frame, "date", "y"), *options)
    truth = pymannkendall.seasonal_test(frame.y.to_numpy(), 12)
    assert actual["p_value"] == pytest.approx(2 * stats.norm.sf(abs(truth.s) / truth.var_s**0.5))
    frame["y"] += frame.x // 97
    slopes = sorted(
        Fraction(int(b.y - a.y), b.x - a.x)
        for _, rows in frame.groupby("s")
        for a, b in combinations(rows.itertuples(), 2)
    )
    middle = (slopes[(len(slopes) - 1) // 2] + slopes[len(slopes) // 2]) / 2
    assert run_fit(to_csv(frame, "date", "y"), *options)["slope"] == float(middle)


@pytest.mark.parametrize(
    ("cycle", "step", "part"),
    [("quarter", "17D", "quarter"), ("weekday", "19h", "day_of_week"), ("hour", "50min", "hour")],
)
def test_cycle_uses_local_time(block_size, cycle, step, part):
    dates = pd.date_range("2021-01-01", periods=90, freq=step, tz="Etc/GMT+9")
    y = np.random.default_rng(1).integers(99, size=90)
    data = format_csv("t,y,label", [date.isoformat() for date in dates], y, getattr(dates, part))
    ours, labelled = (run_fit(data, "-x", "t", "-y", "y", "--season", s) for s in (cycle, "label"))
    assert ours["slope"] == labelled["slope"]


def test_with_dates_a_month_is_the_calendars_unless_it_is_in_braces(block_size, tmp_path):
    frame = generate_sales(3).assign(month=MONTHS.month_name(), year=MONTHS.year)
    options = ["--season", "month", "--at", "2025-07-01"]
    [expected] = run_json("predict", *options, data=to_csv(frame, "date", "y"))
    for data in (
        to_csv(frame, "date", "month", "y"),
        to_csv(frame.assign(month=MONTHS), "month", "y"),
    ):
        assert run_json("predict", *options, data=data)[0]["y"] == expected["y"]
    halves = frame.assign(month=MONTHS.month > 6)
    assert run_fit(to_csv(halves, "date", "month", "y"), "--season", "{month}")["df"] == 38


def test_prediction_file_gives_each_row_its_season(tmp_path):
    (tmp_path / "new").write_text("b,x\na,3\nb,3\nc,3\n")
    data = "b,x,y\na,1,11\na,2,12\nb,4,4\nb,5,5\n"
    actual = run_json("predict", "--season", "b", "--at-file", tmp_path / "new", data=data)
    assert [item["y"] for item in actual] == [13, 3, 8]
    assert "mean level of all seasons" in actual[2]["notes"][0]


def test_groups_and_python_agree_with_single_fits(block_size):
    frames = [generate_sales(seed).assign(g=f"g{seed}") for seed in (1, 2)]
    data = to_csv(pd.concat(frames).sort_values("date"), "g", "date", "y")
    for actual, frame in zip(run_fit(data, "--by", "g", "--season", "month"), frames):
        for season in ("month", frame.date.dt.month_name()):
            line = linfit.fit(frame.date, frame.y, season=season)
            assert (line.slope, line.r) == (actual["slope"], actual["r"])
            assert line.slope_stderr == pytest.approx(actual["slope_stderr"])
    assert sum(item.leverage for item in line.residuals()) == pytest.approx(13)


@pytest.mark.parametrize("years", [3, 10])
@pytest.mark.parametrize("rho", [0, 0.6])
def test_interval_coverage(years, rho):
    assert measure_seasonal_coverage(years, rho, 150) >= (0.83 if (years, rho) == (3, 0.6) else 0.9)


def test_invalid_seasons_are_rejected():
    assert "only one cycle" in run_failing(
        to_csv(generate_sales(1)[:12], "date", "y"), "--season", "month"
    )
    assert "two values of x" in run_failing("s,x,y\na,1,1\nb,2,3\n", "--season", "s")
    for options in (
        ["month"],
        ["s", "--through-origin"],
        ["s", "--method", "deming"],
        ["s", "--explain"],
    ):
        assert run_cli("fit", "--season", *options, data="s,x,y\na,1,1\na,2,3\n").exit_code == 2


def test_seasons_are_named_in_a_search_for_breaks_and_among_many_fits():
    sales = ROOT / "sample_data" / "sales.csv"
    assert [item["finding"] for item in run_fit("", sales, "--split", "auto")] == ["season"]
    header, *rows = sales.read_text().splitlines()
    stores = [f"{header},store", *(f"{row},s{store}" for store in range(130) for row in rows)]
    assert {item["finding"] for item in run_fit("\n".join(stores), "--by", "store")} == {"season"}
