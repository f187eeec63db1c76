from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from simulation import measure_split_rate
from support import format_csv, list_seeds, run_cli, run_failing, run_fit, run_json

import linfit

KINK = "x,y\n1,1\n2,2\n3,3\n4,4\n5,9\n6,12\n7,15\n8,18\n"


def compute_slope_and_rss(points):
    total = sum(w for _, _, w in points)
    x_mean, y_mean = (sum(p[index] * p[2] for p in points) / Fraction(total) for index in (0, 1))
    sxx = sum(w * (x - x_mean) ** 2 for x, _, w in points)
    sxy = sum(w * (x - x_mean) * (y - y_mean) for x, y, w in points)
    return sxy / sxx, sum(w * (y - y_mean) ** 2 for _, y, w in points) - sxy * sxy / sxx


def generate_points(rng, count):
    """The points have ties in x and in slope, unequal steps, and x as large as nanosecond times."""
    steps = rng.choice([[1], [0, 1, 1], [1, 2, 10**9], [0, 10**6 + 1]][rng.integers(4)], count)
    x = np.cumsum(steps).tolist()
    start = int(rng.choice([0, 17 * 10**17]))
    w = rng.choice([[1], [1, 2, 1000]][rng.integers(2)], count).tolist()
    return [start + item for item in x], w


@pytest.mark.parametrize("seed", list_seeds(8))
def test_steepest_window_matches_an_exact_search(block_size, seed):
    rng = np.random.default_rng(seed)
    (x, w), length = generate_points(rng, 150), int(rng.choice([2, 3, 7, 66]))
    y = rng.integers(rng.choice([1, 3, 10**6]), size=150).tolist()
    points, values = list(zip(x, y, w)), sorted(set(x))
    runs = [
        [point for point in points if low <= point[0] <= high]
        for low, high in zip(values, values[length - 1 :])
    ]
    first = np.mean([b for a, b, _ in points if a == x[0]])
    sign = -1 if first - min(y) > max(y) - first else 1
    best = max(runs, key=lambda item: sign * compute_slope_and_rss(item)[0])
    rng.shuffle(points)
    options = ["-x", "a", "-y", "b", "--weights", "w", "--steepest", length]
    data = format_csv("a,b,w", *zip(*points))
    actual = run_fit(data, *options)
    assert (actual["slope"], actual["excluded"]) == (
        float(compute_slope_and_rss(best)[0]),
        150 - len(best),
    )
    lines = [item["line"] for item in run_json("residuals", *options, data=data)]
    assert sorted(points[line - 2] for line in lines) == sorted(best)


@pytest.mark.parametrize("seed", list_seeds(8))
def test_break_matches_an_exact_search(block_size, seed):
    rng = np.random.default_rng(seed)
    (x, w), index = generate_points(rng, 60), rng.integers(15, 45)
    y = [
        int(rng.normal(0, 99 / weight**0.5)) + 9000 * (item >= x[index])
        for item, weight in zip(x, w)
    ]
    points = list(zip(x, y, w))
    cuts = [x.index(value) for value in sorted(set(x))[4:-3]]
    best = min(
        cuts,
        key=lambda cut: sum(
            compute_slope_and_rss(item)[1] for item in (points[:cut], points[cut:])
        ),
    )
    actual = run_fit(
        format_csv("a,b,w", x, y, w), "-x", "a", "-y", "b", "--weights", "w", "--split", "auto"
    )
    assert [item["n"] for item in actual] == [best, 60 - best]
    assert actual[0]["equal_slopes_p"] is None


@pytest.mark.parametrize(("rho", "most"), [(0, 0.05), (0.6, 0.12)])
def test_straight_series_is_seldom_split(rho, most):
    assert measure_split_rate(rho, 100) <= most


def test_sawtooth_breaks_are_found_but_outliers_and_rounding_are_not():
    rng, x = np.random.default_rng(1), np.arange(600)
    actual = run_fit(
        format_csv("t,y", x, (x % 50 + rng.normal(size=600)).round(2)), "--split", "auto"
    )
    assert [item["x_min"] for item in actual] == list(range(0, 600, 50))
    for y in ((rng.normal(size=600) + 500 * (x == 300)).round(2), x // 70, x * 0.25, x * 0):
        assert len(run_fit(format_csv("t,y", x, y), "--split", "auto")) == 1


def test_a_split_tests_whether_the_trend_changed(block_size):
    frame = pd.DataFrame({"x": range(30), "y": np.random.default_rng(1).integers(50, size=30)})
    actual = run_fit(frame.to_csv(index=False) + "30,\n", "--split", 12, "--errors", "independent")
    truth = smf.ols("y ~ x * I(x >= 12)", frame).fit()
    assert actual[0]["equal_slopes_p"] == pytest.approx(truth.pvalues.iloc[-1])
    assert [(item["stretch"], item["group"], item["n"], item["skipped"]) for item in actual] == [
        (1, None, 12, 1),
        (2, None, 18, 0),
    ]


def test_split_with_groups_logs_and_dates(block_size):
    data = "g,x,y\n" + "".join(
        f"{g},{x},{x**p}\n" for g, p in (("a", 1), ("b", 2)) for x in (0.1, 0.3, 5, 10, 20)
    )
    actual = run_fit(data, "--by", "g", "--log", "xy", "--split", 99, "--split", 5)
    assert [(item["group"], item["x_min"], item["x_max"]) for item in actual[:4]] == [
        ("a", 0.1, 0.3),
        ("a", 5, 20),
        ("a", None, None),
        ("b", 0.1, 0.3),
    ]
    rows = run_json("residuals", "--by", "g", "--log", "xy", "--split", 5, data=data)
    assert [row["residual"] for row in rows] == pytest.approx([0] * 10, abs=1e-12)
    data = "d,y\n2026-12-30,1\n2026-12-31,2\n2027-01-01,1\n2027-01-03,7\n"
    assert [(item["x_min"], item["slope"]) for item in run_fit(data, "--split", 2027)] == [
        ("2026-12-30", 1),
        ("2027-01-01", 3),
    ]


def test_predictions_use_the_segment_that_contains_x(tmp_path):
    index = [item for x in (0, 4.9, 5, 9) for item in ("--at", x)]
    (tmp_path / "new").write_text("x\n0\n4.9\n5\n9\n")
    for options in (index, ["--at-file", tmp_path / "new"]):
        actual = run_json("predict", "--split", 5, "--split", 50, *options, data=KINK)
        assert [item["y"] for item in actual] == [0, 4.9, 9, 21]


def test_pooled_files_keep_their_own_rows(block_size, tmp_path):
    for name, rows in (("a", "1,1\n2,2\n3,9\n"), ("b", "4,16\n5,17\n")):
        (tmp_path / name).write_text("x,y\n" + rows)
    actual = run_json("residuals", tmp_path / "a", tmp_path / "b", "--pool", "--steepest", 3)
    assert [(item["file"][-1], item["line"]) for item in actual] == [("a", 3), ("a", 4), ("b", 2)]


def test_python_steepest_reports_the_selected_window():
    line = linfit.fit(iter([1, 2, 3, 4, 5]), iter([1, 2, 8, 14, 15]), steepest=3)
    assert (line.slope, line.x_min, line.x_max, line.excluded) == (6, 2, 4, 2)
    assert [item.index for item in line.residuals()] == [1, 2, 3]
    assert any("Bonferroni" in note for note in line.notes)


def test_invalid_segment_options_are_rejected():
    assert "fewer values" in run_failing(KINK, "--steepest", 9)
    for options in (
        ["--steepest", 1],
        ["--steepest", 3, "--split", 5],
        ["--steepest", 3, "--season", "x"],
        ["--split", "auto", "--split", 5],
        ["--split", "soon"],
        ["--split", 0, "--log", "x"],
    ):
        assert run_cli("fit", *options, data=KINK).exit_code == 2


def test_steepest_p_is_corrected_for_the_window_count():
    x, y = [0, 1, 1, 2, 3, 4, 5, 6], [0, 0.1, 0.2, 1.1, 2.05, 2.9, 3, 3.1]
    actual = linfit.fit(x, y, steepest=4)
    assert (actual.x_min, actual.x_max) == (1, 4)
    assert actual.p_value == pytest.approx(4 * stats.linregress(x[1:6], y[1:6]).pvalue)


@pytest.mark.parametrize("growth", [9, 100])
def test_heteroscedasticity_is_not_a_break(growth):
    assert measure_split_rate(0, 60, growth=growth) <= 0.1


def test_step_is_found_despite_an_undeclared_cycle():
    hours = pd.date_range("2026-12-01", periods=336, freq="h")
    noise = np.random.default_rng(1).normal(0, 0.3, 336)
    y = 9 * np.sin(hours.hour.to_numpy() * np.pi / 12) - 30 * (np.arange(336) >= 144) + noise
    actual = run_fit(format_csv("t,y", hours, y.round(2)), "--split", "auto")
    assert [(item["n"], item["finding"]) for item in actual] == [(144, "season"), (192, "season")]
