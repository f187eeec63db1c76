import re
from itertools import pairwise

import numpy as np
import pytest
from acceptance import ROOT
from PIL import Image
from support import format_csv, run_cli, run_failing, run_json

from linfit.plotting import matplotlib_backend

SAMPLES = ROOT / "sample_data"
NAMED = "cost in $ and $,λ [nm] é,s\n1,3,0.5\n2,5.5,0.5\n3,7,1\n"


def test_terminal_marker_positions():
    rows = [
        row for row in run_cli("plot", data="0,0\n1,10\n2,0\n").stdout.splitlines() if "●" in row
    ]
    assert [row.count("●") for row in rows] == [1, 2]
    assert rows[1].index("●") < rows[0].index("●") < rows[1].rindex("●")


@pytest.mark.parametrize(
    "arguments",
    [
        "calibration.csv --through-origin --weights 1/x --residuals",
        "disk_usage.csv --per month --residuals",
        "sort_timings.csv --by method --log xy --residuals",
        "sort_timings.csv --by items -x seconds -y 2*seconds",
        "exact_line.csv --residuals",
    ],
)
@pytest.mark.parametrize("most_marks", [0, 5000])
def test_every_kind_of_plot(arguments, most_marks, tmp_path, monkeypatch):
    monkeypatch.setattr("linfit.plotting.plot_data.MAX_MARKER_COUNT", most_marks)
    name, *options = arguments.split()
    text = run_cli("plot", SAMPLES / name, *options).stdout
    assert "R² = " in text
    assert max(len(row) for row in text.splitlines() if "│" in row) <= 80
    run_cli("plot", SAMPLES / name, *options, "-o", tmp_path / "plot.svg")
    assert "R² = " in (tmp_path / "plot.svg").read_text("utf-8")


def test_image_formats_and_their_text(tmp_path):
    for suffix in ("png", "svg", "PDF"):
        run_cli("plot", "--sigma", "s", "-o", tmp_path / f"plot.{suffix}", data=NAMED)
    with Image.open(tmp_path / "plot.png") as picture:
        assert round(picture.info["dpi"][0]) == 300
    assert (tmp_path / "plot.PDF").read_bytes().startswith(b"%PDF")
    texts = re.findall(r">([^<>]+)</text>", (tmp_path / "plot.svg").read_text("utf-8"))
    assert {
        "cost in $ and $",
        "λ [nm] é",
        "measured, ±1σ",
        "95% confidence band (known sigmas)",
    } <= set(texts)


def test_isolated_outlier_is_visible_in_a_density(tmp_path):
    x, y = np.arange(30_000), np.random.default_rng(1).normal(size=30_000).round(2)
    y[15_000] = 100
    data = format_csv("x,y", x, y)
    assert (
        next(row for row in run_cli("plot", data=data).stdout.splitlines() if "●" in row).count("●")
        == 1
    )
    run_cli("plot", "-o", tmp_path / "plot.png", data=data)
    with Image.open(tmp_path / "plot.png") as picture:
        top = np.asarray(picture.convert("RGB"), int)[: picture.height // 2]
    assert 50 < (top[..., 2] - top[..., 0] > 100).sum() < 1000


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("1,5\n2,5\n", "--residuals"),
        ("2,6\n", "--through-origin"),
        ("1e-300,1e300\n1e300,1e-300\n1,1\n", "--log xy"),
        ("t,v\n0001-01-01,1\n9999-12-31,2\n", ""),
        ("t,v\n10:00,1\n10:05,2\n", ""),
    ],
)
def test_extreme_axes(data, options, tmp_path):
    assert "●" in run_cli("plot", *options.split(), data=data).stdout
    run_cli("plot", *options.split(), "-o", tmp_path / "plot.svg", data=data)
    assert "fitted line" in (tmp_path / "plot.svg").read_text("utf-8")


def test_large_x_is_drawn_from_an_origin():
    text = run_cli("plot", data="t,v\n1800000000000000001,5\n1800000000000000002,9\n").stdout
    assert "t - 1800000000000000001" in text


def test_image_is_written_atomically(tmp_path):
    assert "cannot write" in run_failing("", "-o", tmp_path / "no" / "plot.png", command="plot")
    path = tmp_path / "plot.png"
    path.write_text("1,3\n2,5\n")
    assert "is the input" in run_failing("", path, "-o", path, command="plot")
    assert "line 3" in run_failing("1,3\n2,5\n3,?\n", "-o", path, command="plot")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "1,3\n2,5\n")


def capture_axes(monkeypatch, tmp_path, *options, data):
    """Return the axes of the saved figure."""
    statistics, make = [], matplotlib_backend._build_figure
    monkeypatch.setattr(
        matplotlib_backend,
        "_build_figure",
        lambda plot_data: statistics.append(make(plot_data)) or statistics[0],
    )
    result = run_cli("plot", *options, "-o", tmp_path / "plot.svg", data=data)
    assert result.exit_code == 0
    assert all("Excluded" in line for line in result.stderr.splitlines())
    return statistics[0].axes


@pytest.mark.parametrize("weighted", [False, True])
def test_lower_panel_shows_the_residuals(weighted, monkeypatch, tmp_path):
    x, y = np.array([1, 2, 4, 9]), np.array([3, 4, 9, 15])
    roots = 1 / x if weighted else np.ones(4)
    options = ["--residuals", *["--weights", "1/x^2"] * weighted]
    _, lower = capture_axes(monkeypatch, tmp_path, *options, data=format_csv("x,y", x, y))
    expected = (y - np.polyval(np.polyfit(x, y, 1, w=roots), x)) * roots
    assert lower.lines[-1].get_ydata() == pytest.approx(expected)
    assert lower.get_ylabel() == "weighted " * weighted + "residual"


@pytest.mark.parametrize("asked", [False, True])
def test_predicted_points_coincide_with_an_exact_lines(asked, monkeypatch, tmp_path):
    [axes] = capture_axes(
        monkeypatch, tmp_path, *["--predicted"] * asked, data=run_cli("synth").stdout
    )
    measured, _, *predicted = axes.lines
    assert len(predicted) == asked
    assert all(item.get_xydata() == pytest.approx(measured.get_xydata()) for item in predicted)


def test_titles_are_shown_as_typed(monkeypatch, tmp_path):
    options = ["--title", "$5 [b]or $6", "--x-label", "_t", "--y-label", "µ"]
    [axes] = capture_axes(
        monkeypatch,
        tmp_path,
        *options,
        data=NAMED.replace(",s", ",y").replace("cost in $ and $", "x"),
    )
    assert (axes.figure.get_suptitle(), axes.get_xlabel(), axes.get_ylabel()) == tuple(
        options[1::2]
    )
    assert "±" in axes.get_title()
    assert all(
        option in run_cli("plot", *options, data="1,2\n2,3\n").stdout for option in options[1::2]
    )


@pytest.mark.parametrize(
    "x",
    [
        ["100000000001", "100000000007", "100000000009"],
        ["1e11", "5e11", "9e11"],
        ["-0.00012345", "-0.00012346", "-0.00012349"],
        ["2027-11-01", "2027-11-20", "2027-11-30"],
        ["2027-11-30 22:00", "2027-11-30 23:00", "2027-11-30 23:59"],
    ],
)
def test_tick_labels_are_short_and_do_not_overlap(x, monkeypatch, tmp_path):
    [axes] = capture_axes(monkeypatch, tmp_path, data=format_csv("x,y", x, [1e12, 2e12, 4e12]))
    labels = axes.get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) > 1
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    texts = [label.get_text() for label in labels + axes.get_yticklabels()]
    assert not any(re.search("[1-9][0-9]{7}", text) for text in texts)
    assert ("2027-11" in "".join(texts)) == x[0].startswith("2027")


def test_elements_that_depend_on_the_method(monkeypatch, tmp_path):
    data = "1,1.2\n2,1.9\n3,3.3\n4,4.1\n"
    [axes] = capture_axes(monkeypatch, tmp_path, "--method", "deming", data=data)
    assert axes.lines[-1].get_xydata().tolist() == [[1, 1], [4, 4]]
    monkeypatch.undo()
    [axes] = capture_axes(monkeypatch, tmp_path, "--sigma", "0.1", "--sigma-x", "0.25", data=data)
    assert axes.containers[0].lines[2][0].get_segments()[0][:, 0].tolist() == [0.75, 1.25]


def test_the_line_shows_over_many_points():
    x, y = np.arange(3000), np.random.default_rng(1).normal(size=3000).round(2)
    assert run_cli("plot", data=format_csv("x,y", x, y)).stdout.count("━") > 50


def test_equation_uses_exp_next_to_scientific_notation():
    assert "e-9·exp(" in run_cli("plot", "--log", "y", data="0,2e-9\n1,5e-9\n").stdout


def test_the_band_is_the_interval_of_the_line(monkeypatch, tmp_path):
    data = "1,1.2\n2,1.9\n3,3.3\n4,3.8\n9,9.4\n"
    [axes] = capture_axes(monkeypatch, tmp_path, data=data)
    outline = axes.collections[0].get_paths()[0].vertices
    for actual in run_json("predict", "--at", 1, "--at", 5, "--at", 9, data=data):
        edges = outline[np.isclose(outline[:, 0], actual["x"]), 1]
        assert (edges.min(), edges.max()) == pytest.approx(
            (actual["mean_low"], actual["mean_high"])
        )


def test_an_error_bar_is_one_sigma(monkeypatch, tmp_path):
    [axes] = capture_axes(
        monkeypatch, tmp_path, "--sigma", "s", data="x,y,s\n1,3,0.5\n2,5,3\n3,7,2\n"
    )
    bars = axes.containers[0].lines[2][0].get_segments()
    assert [bar[1, 1] - bar[0, 1] for bar in bars] == pytest.approx([1, 6, 4])


def test_dollar_signs_in_titles_are_text(tmp_path):
    data = "g,x,y\n$a^$,1,2\n$a^$,2,3\nb,1,1\nb,2,5\n"
    run_cli("plot", "--by", "g", "--title", "$5_$6", "-o", tmp_path / "a.svg", data=data)
    assert all(text in (tmp_path / "a.svg").read_text("utf-8") for text in (">$a^$<", ">$5_$6<"))


def test_excluded_rows_are_grey_and_the_line_reaches_predictions(monkeypatch, tmp_path, block_size):
    options = ["-x", 1, "-y", "{2}^2", "--x-range", "..4", "--drop", 3, "--from-y", 30]
    [axes] = capture_axes(
        monkeypatch, tmp_path, *options, data="L,T (s)\n0,0\n2,5\n1,1\n4,2\n5,9\n"
    )
    _, line, mark, grey = axes.lines
    assert grey.get_xydata().tolist() == [[2, 25], [5, 81]]
    assert mark.get_xydata().tolist() == [line.get_xydata()[-1].tolist()] == [[30, 30]]
    assert axes.get_ylabel() == "T² (s²)"


def test_dates_are_ticked_on_round_days(monkeypatch, tmp_path):
    [axes] = capture_axes(monkeypatch, tmp_path, data="2027-03-03,1\n2027-04-12,2\n")
    assert {label.get_text()[-2:] for label in axes.get_xticklabels()} <= {"01", "10", "15", "20"}


def test_dense_points_get_no_markers(monkeypatch, tmp_path):
    y = np.random.default_rng(1).normal(size=6000).round(3)
    [axes] = capture_axes(monkeypatch, tmp_path, data=format_csv("x,y", range(6000), y))
    assert len(axes.collections[-1].get_offsets()) <= 3


def test_segments_share_a_panel_and_points_outside_the_window_are_grey(
    monkeypatch, tmp_path, block_size
):
    data = "x,a,b\n1,1,5\n2,2,9\n3,9,10\n4,12,11\n"
    [axes] = capture_axes(monkeypatch, tmp_path, "-x", "x", "-y", "a", "--split", 3, data=data)
    assert [line.get_xydata()[[0, -1]].tolist() for line in axes.lines[1::2]] == [
        [[1, 1], [2, 2]],
        [[3, 9], [4, 12]],
    ]
    monkeypatch.undo()
    panels = capture_axes(
        monkeypatch, tmp_path, "-x", "x", "-y", "a..b", "--steepest", 2, data=data
    )
    assert [axes.lines[-1].get_xdata().tolist() for axes in panels] == [[1, 4], [3, 4]]


def test_plot_subtracts_the_seasonal_offsets(monkeypatch, tmp_path, block_size):
    [axes] = capture_axes(
        monkeypatch, tmp_path, "--season", "s", data="s,x,y\na,1,11\na,2,12\nb,3,3\nb,4,4\n"
    )
    assert axes.lines[0].get_ydata().tolist() == [6, 7, 8, 9]
