"""The same data give the same result in any format, order, scale and command."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from simulation import generate_ar1
from support import run_cli, run_fit, run_json

import linfit
from linfit.plotting.plot_data import PlotData

FIGURES = "n slope slope_stderr slope_low p_value r errors effective_df finding".split()


def generate_misspecified(kind, count=96, seed=0):
    """Return a table of `time` and `y` with one misspecification."""
    rng, x = np.random.default_rng(seed), np.arange(1, count + 1)
    if kind == "shared":
        x = (x - 1) * 12 // count + 1
    noise = rng.normal(size=count)
    flaws = {
        "curve": 12 * (x / count) ** 2,
        "break": -9.0 * (x > 0.7 * count),
        "outlier": 0.3 * count * (x == count // 3),
        "uneven": noise * 40 * (x / count) ** 4,
        "serial": generate_ar1(rng, count, 0.9),
        "shared": 2 * rng.normal(size=count + 1)[x],
    }
    return pd.DataFrame({"time": x, "y": (5 * x / count + noise + flaws.get(kind, 0)).round(3)})


KINDS = ["clean", "curve", "break", "outlier", "uneven", "serial", "shared"]
WRITERS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "tabs": lambda rows, path: rows.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "semicolons": lambda rows, path: rows.to_csv(path, index=False, sep=";", decimal=","),
    "gzip": lambda rows, path: rows.to_csv(path, index=False, compression="gzip"),
    "json": lambda rows, path: rows.to_json(path, orient="records"),
    "json lines": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
}


def extract_statistics(record, x_unit=1):
    actual = {name: record[name] for name in FIGURES}
    return actual | {name: actual[name] * x_unit for name in FIGURES if name.startswith("slope")}


def approximate(actual):
    """Robust errors are computed in float64."""
    return {
        name: pytest.approx(value, rel=1e-9) if isinstance(value, float) else value
        for name, value in actual.items()
    }


def fit_rows(rows, *options):
    return run_fit(rows.to_csv(index=False), *options)


def run_in_format(rows, writer, directory, *options):
    """Return the statistics, or the options that the error message suggests."""
    path = directory / "table.xlsx"  # The format is detected from the content.
    WRITERS[writer](rows, path)
    result = run_cli("fit", "--json", path, *options)
    if result.exit_code:
        return re.findall(r"--[a-z-]+", result.stderr)
    return extract_statistics(json.loads(result.stdout))


@pytest.mark.parametrize("kind", KINDS)
def test_result_is_the_same_in_every_format_and_in_python(kind, block_size, tmp_path):
    rows = generate_misspecified(kind)
    expected = extract_statistics(linfit.fit(rows.time, rows.y).as_dict())
    assert (expected["finding"] is None) == (kind == "clean")
    for writer in WRITERS if block_size == "one block" else list(WRITERS)[:-1]:
        assert (
            run_in_format(rows, writer, tmp_path, "--decimal", ".,"[writer == "semicolons"])
            == expected
        )


def insert_row(rows, index, **cells):
    return pd.concat([rows[:index], pd.DataFrame([cells]), rows[index:]], ignore_index=True)


def build_labelled_rows(count):
    return generate_misspecified("clean", count).assign(
        label=lambda rows: "item " + (rows.time % 7).astype(str)
    )[["label", "time", "y"]]


def build_closing_total(count):
    rows = build_labelled_rows(count)
    return insert_row(
        rows, count, label="Total", time=rows.time.sum(), y=rows.y.sum().round(3)
    ), count


def build_subtotal(count):
    rows = build_labelled_rows(count)
    sums = rows[:20].time.sum(), rows[:20].y.sum().round(3)
    return insert_row(rows, 20, label="Subtotal", time=sums[0], y=sums[1]), count


def build_final_label(count):
    return insert_row(
        build_labelled_rows(count), count, label="SD", time=count + 1, y=5.0
    ), count + 1


def build_rating(count):
    rows = insert_row(build_labelled_rows(count), count - 45, label="Average", time=3, y=1.0)
    return insert_row(rows, count + 1, label="Average", time=4, y=2.0), count + 2


def build_late_sentinel(count):
    return insert_row(build_labelled_rows(count), count - 1, label="a", time=9, y=-9999.0), [
        "--na",
        "--na",
    ]


def build_late_missing(count):
    return insert_row(build_labelled_rows(count), count - 1, label="a", time=9, y=np.nan), count


@pytest.mark.parametrize(
    "make",
    [
        build_closing_total,
        build_subtotal,
        build_late_sentinel,
        build_late_missing,
        build_final_label,
        build_rating,
    ],
)
def test_irregular_row_is_treated_alike_in_every_format_and_length(make, tmp_path):
    for count, writers in ((50, WRITERS), (70_000, ["csv", "json lines", "parquet"])):
        rows, expected = make(count)
        for writer in writers:
            actual = run_in_format(rows, writer, tmp_path, "-x", "time", "-y", "y")
            assert (actual if isinstance(actual, list) else actual["n"]) == expected, (
                count,
                writer,
            )


def test_the_index_of_a_frame_is_x_in_every_format(tmp_path):
    rows = pd.DataFrame({"year": [2020, 2021, 2022], "sales": [5, 25, 45]}).set_index("year")
    for write in (rows.to_csv, rows.to_parquet, rows.to_json, rows.to_excel):
        write(tmp_path / "table.xlsx")
        assert run_fit("", tmp_path / "table.xlsx")["slope"] == 20


@pytest.mark.parametrize("kind", KINDS)
def test_result_is_independent_of_row_order(kind, block_size):
    rows = generate_misspecified(kind)
    for other in (rows[::-1], rows.sample(frac=1, random_state=1)):
        assert extract_statistics(fit_rows(other)) == approximate(
            extract_statistics(fit_rows(rows))
        )


def test_large_fit_is_independent_of_row_order():
    for kind in ("uneven", "serial", "shared"):
        rows = generate_misspecified(kind, 30_000).rename(columns={"time": "x"})
        shuffled = rows.sample(frac=1, random_state=1)
        assert extract_statistics(fit_rows(shuffled)) == approximate(
            extract_statistics(fit_rows(rows))
        )


def test_result_is_invariant_under_affine_x():
    for kind in KINDS:
        rows = generate_misspecified(kind)
        expected = approximate(extract_statistics(fit_rows(rows)))
        for shift, unit in ((1874, 1), (-40, 1), (0, 8766), (10**12, 3)):
            moved = rows.assign(time=rows.time * unit + shift)
            assert extract_statistics(fit_rows(moved, "--date-format", "none"), unit) == expected, (
                kind
            )


@pytest.mark.parametrize("count", [96, 20_000])
def test_fit_is_independent_of_other_groups(count):
    tables = {kind: generate_misspecified(kind, count + index) for index, kind in enumerate(KINDS)}
    every = pd.concat(rows.assign(kind=kind) for kind, rows in tables.items())
    for record in fit_rows(every.sort_values("time", kind="stable"), "--by", "kind"):
        rows = tables[record["group"]]
        alone = linfit.fit(rows.time, rows.y).as_dict()
        assert extract_statistics(record) == approximate(extract_statistics(alone))


def generate_monthly():
    rng, months = np.random.default_rng(3), np.arange(48)
    y = 50 + months + 9 * np.sin(months * np.pi / 6) + rng.normal(size=48) * (1 + months / 40)
    days = pd.date_range("2021-01-01", periods=48, freq="MS")
    return pd.DataFrame({"day": days, "y": y.round(2), "w": 1 + months % 3}).to_csv(index=False)


MODELS = [
    "",
    "--per year",
    "--log y",
    "--weights w",
    "--errors serial",
    "--method theil-sen",
    "--split 2023-01-01",
    "--steepest 30",
    "--season month",
    "--season quarter --log y --per year",
]


@pytest.mark.parametrize("model", MODELS)
def test_the_commands_agree(model, monkeypatch):
    options, data = ["-x", "day", "-y", "y", *model.split()], generate_monthly()
    scale = np.log if "--log" in options else float
    point = run_json("residuals", *options, data=data)[-3]
    [actual] = run_json("predict", "--at", point["x"], "--derive", "z=y", *options, data=data)
    assert scale(actual["y"]) == pytest.approx(point["fitted"])

    assert (actual["z"], actual["z_low"]) == (actual["y"], actual["mean_low"])
    if actual["z_stderr"]:
        fits = run_fit(data, *options)
        line = fits[-1] if isinstance(fits, list) else fits
        t = (line["slope_high"] - line["slope"]) / line["slope_stderr"]
        error = actual["z_stderr"] / (actual["y"] if "--log" in options else 1)
        assert scale(actual["mean_high"]) - scale(actual["y"]) == pytest.approx(t * error)

    if "--season" not in options:
        [back] = run_json("predict", "--from-y", actual["y"], *options, data=data)
        assert back["x"] == point["x"]

    plots, location = [], PlotData.to_coordinates
    monkeypatch.setattr(
        PlotData, "to_coordinates", lambda *args: plots.append(args[0]) or location(*args)
    )
    caption = run_cli("plot", "--at", point["x"], *options, data=data).stdout
    [mark] = [target for trace in plots[0].traces for target in trace.targets]
    shown = float(re.search(r"y\s+=\s+([\d.]+)", caption.partition("X: at")[2])[1])
    assert shown == pytest.approx(actual["y"], rel=1e-3)
    assert float(mark.y) == pytest.approx(scale(actual["y"]))
