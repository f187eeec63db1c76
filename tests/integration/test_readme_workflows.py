"""The workflows of the README, from start to finish."""

import math

import pytest
from support import format_csv, run_cli, run_failing, run_fit, run_json

STANDARDS = "conc,signal\n1,3.1\n2,4.9\n3,6.9\n4,9.1\n"
DAYS = [f"2027-01-{day:02}" for day in range(1, 21)]
NOISE = [(-1) ** (day // 2) * (day % 3) for day in range(20)]


@pytest.mark.parametrize(
    ("start", "rate", "code"),
    [(500, 12, 3), (500, 1, 0), (500, 0, 0), (900, -5, 0), (1000, 0, 3)],
    ids=["filling", "rising slowly", "flat", "falling", "full"],
)
def test_disk_full_forecast(start, rate, code):
    used = [f"{start + rate * day + noise} GB" for day, noise in enumerate(NOISE)]
    alert = ["--at", "2027-02-19", "--print", "y_high", "--require", "y_high<1000"]
    assert run_cli("predict", *alert, data=format_csv("date,used", DAYS, used)).exit_code == code


@pytest.mark.parametrize(("y", "is_past"), [(400, True), (600, True), (900, False)])
def test_past_crossing_gets_a_notice(y, is_past):
    data = format_csv("date,used", DAYS, [500 + 12 * day + e for day, e in enumerate(NOISE)])
    shown = run_cli("predict", "--from-y", y, data=data).stdout
    assert ("already past" in shown) == is_past
    assert "--replicates" not in shown


def test_a_sample_is_the_mean_of_its_rows_on_the_fitted_scale(tmp_path):
    (tmp_path / "s").write_text("name,signal\na,4\nb,5\na,9\na,\n")
    options = ["predict", "--log", "y", "--from-y-file", tmp_path / "s", "--sample", "name"]
    a, b = run_json(*options, data=STANDARDS)
    [entered] = run_json("predict", "--log", "y", "--from-y", 6, "--replicates", 2, data=STANDARDS)
    assert (a["x"], a["x_stderr"]) == pytest.approx((entered["x"], entered["x_stderr"]))
    assert (a["readings"], a["y_sd"], b["readings"]) == (2, math.sqrt(12.5), 1)
    assert "--replicates" in run_failing(
        STANDARDS, *options[1:], "--replicates", 2, command="predict", code=2
    )


def test_columns_that_may_be_replicates():
    data = "c,r1,r2\n1,3.1,3\n2,4.9,5\n3,6.9,7.2\n4,9.1,9\n"
    options = ["calibration", "-x", "c", "-y", "r1..r2"]
    assert "--pool" in run_cli(*options, data=data).stdout
    assert "--pool" not in run_cli(*options, "--pool", data=data).stdout


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "deming"],
        ["--method", "theil-sen"],
        ["--weights", "signal"],
        ["--x-range", "1..2"],
        ["--derive", "d=1/(x-2.5)"],
    ],
)
def test_a_null_interval_has_a_note(options):
    asked = ["predict", "-x", "conc", "-y", "signal", "--from-y", 6, *options]
    [actual] = run_json(*asked, data=STANDARDS)
    assert actual.get("d_low", actual["x_low"]) is None
    reason = next(note for note in actual["notes"] if "interval" in note)
    assert reason in " ".join(run_cli(*asked, data=STANDARDS).stdout.split())


def test_condition_on_y_applies_before_the_log_unless_a_column_is_named_y(block_size):
    data = "t,od\n0,0\n1,-0.01\n2,1\n3,2\n4,4\n"
    assert run_fit(data, "--log", "y", "--where", "y>0.02")["doubling_time"] == pytest.approx(1)
    assert run_fit("t,v,y\n1,5,0\n2,6,1\n3,7,1\n", "-x", "t", "-y", "v", "--where", "y>0")["n"] == 2


def test_error_messages_suggest_the_fix():
    assert "({Trial 1}/10)^2" in run_failing("x,Trial 1\n1,2\n2,3\n", "-y", "(Trial 1/10)^2")
    assert "epoch" in run_failing("t,v\n1700000000,1\n1700003600,3\n", "--per", "hour", code=2)
    assert "--transpose" in run_failing("Product,Jan,Feb,Mar,Total\nA,1,2,3,6\nB,2,3,5,10\n")
