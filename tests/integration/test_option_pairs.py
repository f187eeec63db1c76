"""Every pair of options gives the oracle's result, or the error that the manual documents.

Each pair runs through `fit` and one other command. The command, the block size and the number of
fits rotate. With LINFIT_THOROUGH=1, each pair runs in every combination.
"""

import json
import re
from itertools import combinations, pairwise, product

import numpy as np
import oracle
import pandas as pd
import pytest
from support import IS_THOROUGH, run_cli

import linfit

START = pd.Timestamp("2026-01-05")
OPTIONS = {
    "dates": {"x": "day"},
    "per": {"x": "day", "per": "week"},
    "x-index": {"x": None, "x-index": True},
    "formula of x": {"x": "sqrt(dose)"},
    "formula of y": {"y": ["y^2"]},
    "two y": {"y": ["y", "z"]},
    "pooled y": {"y": ["y", "z"], "pool": True},
    "two files": {"files": 2},
    "pooled files": {"files": 2, "pool": True},
    "where": {"where": "qc=ok"},
    "drop": {"drop": 9},
    "x-range": {"x-range": True},
    "lines": {"lines": ":-5"},
    "na": {"na": "ND"},
    "skip-bad": {"skip-bad": True},
    "fill": {"fill": "batch"},
    "log x": {"log": "x"},
    "log y": {"log": "y"},
    "log xy": {"log": "xy"},
    "weights": {"weights": "weight"},
    "1/x": {"weights": "1/x"},
    "sigmas": {"sigma": "y=err"},
    "one sigma": {"sigma": "y=0.3"},
    "york": {"sigma": "y=err", "sigma-x": "x=x_err"},
    "origin": {"through-origin": True},
    "theil-sen": {"method": "theil-sen"},
    "passing-bablok": {"method": "passing-bablok"},
    "deming": {"method": "deming", "error-ratio": 4},
    "confidence": {"confidence": 0.8},
    "null-slope": {"null-slope": 0.25},
    "independent": {"errors": "independent"},
    "serial": {"errors": "serial"},
    "labels": {"season": "batch"},
    "weekdays": {"x": "day", "season": "weekday"},
    "split": {"split": True},
    "split auto": {"split": "auto"},
    "steepest": {"steepest": 12},
}
PYTHONS = "through-origin log per method errors error-ratio null-slope confidence steepest".split()


def is_rejected(settings):
    """These rules are from docs/commands.md and docs/choosing.md."""
    method = "york" if "sigma-x" in settings else settings.get("method", "least-squares")
    is_for_trends = method in ("least-squares", "theil-sen")
    provided = set(settings)
    needs_true_zero = (
        "x" in settings.get("log", "")
        or settings.get("weights") == "1/x"
        or "through-origin" in provided
    )
    return (
        {"weights", "sigma"} <= provided
        or {"method", "sigma-x"} <= provided
        or {"files", "drop"} <= provided
        or (method != "least-squares" and bool(provided & {"weights", "through-origin"}))
        or ("method" in provided and "sigma" in provided)
        or (method == "passing-bablok" and "null-slope" in provided)
        or (not is_for_trends and ("season" in provided or settings.get("errors") == "serial"))
        or (settings["x"] == "day" and (needs_true_zero or not is_for_trends))
        or ("steepest" in provided and bool(provided & {"split", "season", "through-origin"}))
        or (
            "through-origin" in provided
            and ("season" in provided or settings.get("split") == "auto")
        )
    )


def generate_readings(seed, sites):
    """Return six weeks of an increasing y, with a step and three batches."""
    rng, step = np.random.default_rng(seed), np.repeat(np.arange(42), len(sites))
    size, batch = len(step), step // 2 % 3
    level = 6 + 0.4 * step + 0.3 * batch + 2.5 * (step > 24)
    return pd.DataFrame(
        {
            "day": START + pd.to_timedelta(step, "D"),
            "site": np.tile(list(sites), 42),
            "batch": np.array(["north", "east", "west"])[batch],
            "qc": np.where(step % 13 == 5, "redo", "ok"),
            "dose": 1 + step / 2,
            "y": (level + rng.normal(0, 0.3, size)).round(3),
            "z": (1.1 * level + rng.normal(0, 0.3, size)).round(3),
            "weight": rng.uniform(1, 3, size).round(1),
            "err": rng.uniform(0.2, 0.5, size).round(2),
            "x_err": rng.uniform(0.02, 0.05, size).round(3),
            "line": np.arange(size) + 2,
        }
    )


class Trial:
    """Files and settings, with the points and lines that they should give."""

    def __init__(self, provided, is_many, directory):
        self.settings = settings = {"x": "dose", "y": ["y"]} | provided
        if is_many:
            settings["by"] = "site"
        sites = "ab" if is_many else "a"
        self.tables = [generate_readings(seed, sites) for seed in range(settings.get("files", 1))]
        self.paths = [directory / f"{at}.csv" for at in range(len(self.tables))]
        for rows, path in zip(self.tables, self.paths):
            self._write(rows, path)
        x = oracle.compute_x(self.tables[0], settings)
        x = x if settings["x"] == "day" else x.round(1) + 0.01
        low, self.new_x, cut, high = (x.iloc[len(sites) * at] for at in (2, 10, 21, 39))
        for name, value in (("x-range", (low, high)), ("split", cut), ("lines", f":{len(x) - 5}")):
            if name in settings and settings[name] != "auto":
                settings[name] = value

    def _write(self, rows, path):
        cells = rows.drop(columns="line").astype(object).assign(day=rows.day.dt.date)
        for option, row, text in (("na", 13, "ND"), ("skip-bad", 30, "7..1")):
            if option in self.settings:
                cells.loc[row, "y"], rows.loc[row, "y"] = text, np.nan
        if "fill" in self.settings:
            cells["batch"] = cells.batch.mask(cells.batch == cells.batch.shift())
        cells.to_csv(path, index=False)

    def run(self, command, *more):
        arguments = []
        for name, value in self.settings.items():
            flag = f"-{name}" if len(name) == 1 else f"--{name}"
            if value is True:
                arguments.append(flag)
            elif value is not None and name != "files":
                values = value if isinstance(value, list) else [value]
                arguments += [part for value in values for part in (flag, format_argument(value))]
        return run_cli(command, *self.paths, *arguments, *more)

    def records(self, command, *more):
        result = self.run(command, "--json", *more)
        assert result.exit_code == 0, result.stderr
        actual = json.loads(result.stdout)
        return actual if isinstance(actual, list) else [actual]

    def find_lines(self, fits):
        """Only the breaks that --split auto selected are taken from `fits`."""
        settings, firsts = self.settings, [at for at, f in enumerate(fits) if f["stretch"] == 1]
        series, self.origin = oracle.build_series(self.tables, settings)
        self.series = []
        for number, points in enumerate(series):
            parts = [points]
            if "steepest" in settings:
                parts = [oracle.find_steepest_window(points, settings["steepest"])]
            elif settings.get("split") == "auto":
                subset = fits[firsts[number] : [*firsts, len(fits)][number + 1]]
                ends = np.cumsum([0, *(item["n"] for item in subset)])
                ascending = points.sort_values("x", kind="stable")
                assert ends[-1] == len(points)
                parts = [ascending.iloc[start:stop] for start, stop in pairwise(ends)]
            elif "split" in settings:
                is_later = points.typed_x >= settings["split"]
                parts = [points[~is_later], points[is_later]]
            self.series.append([oracle.ReferenceLine(part, settings) for part in parts])
        self.lines = [line for lines in self.series for line in lines]

    def expected_at(self, lines):
        """Return the line whose segment contains the new x, and that x with its season."""
        nearest = min(lines, key=lambda line: (line.points.typed_x - self.new_x).abs().min())
        season = self.new_x.weekday() if self.settings.get("season") == "weekday" else None
        return nearest, oracle.to_fitted_scale(self.new_x, self.settings, self.origin), season

    def unlogged(self, value, axis):
        return np.exp(value) if axis in self.settings.get("log", "") else value


def format_argument(value):
    if isinstance(value, tuple):
        return "..".join(map(format_argument, value))
    return str(value.date() if isinstance(value, pd.Timestamp) else value)


def approximate(value):
    return pytest.approx(value, rel=2e-6, abs=1e-7)


def compute_alpha(line):
    return (1 - line.settings.get("confidence", 0.95)) / line.points.attrs.get("run_count", 1)


def assert_is_line(record, line):
    assert record["n"] == len(line.points)
    assert (record["slope"], record["intercept"]) == approximate((line.slope, line.intercept))
    if line.method != "least-squares":
        return
    settings, stderr = line.settings, line.result.bse["x"]
    low, high = line.result.conf_int(compute_alpha(line)).loc["x"]
    # The profile-likelihood interval contains the Wald interval.
    if settings.get("split") == "auto":
        assert record["slope_high"] - record["slope_low"] >= (high - low) * (1 - 1e-9)
    elif record["errors"] == "independent":
        assert (record["slope_stderr"], record["slope_low"]) == approximate((stderr, low))
        assert record["t_value"] == approximate(
            (line.slope - settings.get("null-slope", 0)) / stderr
        )
    else:
        assert settings.get("errors") != "independent"
        assert record["slope_high"] - record["slope_low"] >= (high - low) * (1 - 1e-9)


def check_predict_at(trial):
    actual = trial.records("predict", "--at", format_argument(trial.new_x))
    for record, lines in zip(actual, trial.series, strict=True):
        line, x, season = trial.expected_at(lines)
        assert record["y"] == approximate(trial.unlogged(line.at(x, season), "y"))
        if trial.settings.get("errors") == "independent" and line.method == "least-squares":
            t = np.ptp(line.result.conf_int(compute_alpha(line)).loc["x"])
            reach = t / 2 / line.result.bse["x"] * line.stderr_at(x, season)
            assert record["mean_high"] == approximate(
                trial.unlogged(line.at(x, season) + reach, "y")
            )


def check_predict_from_y(trial):
    """A y above all the data belongs to the last segment."""
    y = round(1.02 * max(line.points.typed_y.max() for line in trial.lines), 1)
    for record, lines in zip(trial.records("predict", "--from-y", y), trial.series, strict=True):
        line = lines[-1]
        height = np.log(y) if "y" in trial.settings.get("log", "") else y
        is_cycle = trial.settings.get("season") == "weekday"
        x = (height - (line.levels.max() if is_cycle else line.intercept)) / line.slope
        if trial.settings["x"] == "day":
            days = x * oracle.DAYS_IN[trial.settings.get("per", "day")]
            miss = pd.Timestamp(record["x"]) - (trial.origin + pd.Timedelta(days=days))
            assert abs(miss.total_seconds()) < 1
        else:
            assert record["x"] == approximate(trial.unlogged(x, "x"))


def check_residuals(trial):
    actual = pd.DataFrame(trial.records("residuals"))
    expected = pd.concat(
        line.points.assign(fitted=line.fitted, residual=line.points.y - line.fitted)
        for line in trial.lines
    )
    actual, expected = (item.sort_values(["line", "y"]) for item in (actual, expected))
    for name in ("line", "y", "fitted", "residual"):
        assert actual[name].tolist() == pytest.approx(expected[name].tolist(), abs=1e-4), name


def check_specification_tests(trial):
    if trial.lines[0].method != "least-squares":
        assert_rejected(trial.run("check"))
        return
    outliers = [item for item in trial.records("check") if item["check"] == "outlier"]
    for record, line in zip(outliers, trial.lines, strict=True):
        sizes = abs(line.studentized)
        assert record["statistic"] == approximate(sizes.max())
        assert sizes[line.points.line == record["line"]].max() == approximate(sizes.max())


def check_calibration(trial):
    if trial.settings["x"] == "day" or {"season", "split", "steepest"} & set(trial.settings):
        assert_rejected(trial.run("calibration"))
        return
    for record, line in zip(trial.records("calibration"), trial.lines, strict=True):
        assert_is_line(record, line)
        backs = trial.unlogged((line.points.y - line.intercept) / line.slope, "x")
        expected = backs.groupby(line.points.x).mean().tolist()
        assert [level["x_back"] for level in record["levels"]] == pytest.approx(expected, abs=1e-4)


def check_plot(trial):
    result = trial.run("plot", "--at", format_argument(trial.new_x))
    captions = re.findall(r"X: at x = \S+, y = (\S+)", " ".join(result.stdout.split()))
    assert captions, result.output
    for caption, lines in zip(captions, trial.series):
        line, x, season = trial.expected_at(lines)
        assert float(caption) == pytest.approx(trial.unlogged(line.at(x, season), "y"), rel=1e-3)


def check_python(trial):
    """Fit the first series in Python, with the options that have a keyword."""
    settings = {name: value for name, value in trial.settings.items() if name != "split"}
    points = oracle.build_series(trial.tables, settings)[0][0]
    keywords = {name.replace("-", "_"): settings[name] for name in PYTHONS if name in settings}
    columns = {"weight": points.weight, "y=err": points.err, "x=x_err": points.x_err, "y=0.3": 0.3}
    columns["batch"] = points.batch
    for name in {"weights", "sigma", "sigma-x", "season"} & set(settings):
        keywords[name.replace("-", "_")] = columns.get(settings[name], settings[name])
    actual = linfit.fit(points.typed_x, points.typed_y, **keywords)
    points = points.assign(x=oracle.to_fitted_scale(points.typed_x, settings, points.typed_x.min()))
    if "steepest" in settings:
        points = oracle.find_steepest_window(points, settings["steepest"])
    assert_is_line(actual.as_dict(), oracle.ReferenceLine(points, settings))


def assert_rejected(result):
    assert (result.exit_code in (1, 2), result.stdout) == (True, ""), result.output
    assert re.search(r"Error: .*(--[a-z]|dates)", result.stderr), result.stderr


WAYS = [
    check_predict_at,
    check_predict_from_y,
    check_residuals,
    check_specification_tests,
    check_calibration,
    check_plot,
    check_python,
]
BLOCK_SIZES_AND_COUNTS = list(product(["one block", "small blocks"], ["one", "many"]))


def generate_trials():
    pairs = [
        (first, second)
        for first, second in combinations(OPTIONS, 2)
        if all(OPTIONS[second].get(name, value) == value for name, value in OPTIONS[first].items())
    ]
    for index, pair in enumerate(pairs):
        if IS_THOROUGH:
            yield from (
                (*pair, *block_sizes_and_count, WAYS)
                for block_sizes_and_count in BLOCK_SIZES_AND_COUNTS
            )
        else:
            yield *pair, *BLOCK_SIZES_AND_COUNTS[index % 4], [WAYS[index % len(WAYS)]]


@pytest.mark.parametrize(
    ("first", "second", "block_size", "count", "ways"),
    list(generate_trials()),
    indirect=["block_size"],
    ids=lambda value: value if isinstance(value, str) else value[0].__name__,
)
def test_option_pair(first, second, block_size, count, ways, tmp_path):
    trial = Trial(OPTIONS[first] | OPTIONS[second], count == "many", tmp_path)
    if is_rejected(trial.settings):
        assert_rejected(trial.run("fit"))
        return
    fits = trial.records("fit")
    trial.find_lines(fits)
    for record, line in zip(fits, trial.lines, strict=True):
        assert_is_line(record, line)
    for way in ways:
        way(trial)
