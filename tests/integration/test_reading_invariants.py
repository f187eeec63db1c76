"""The six invariants of docs/input.md, as seeded property tests over generated tables."""

import json
import random
import subprocess
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import permutations

import pandas as pd
import pytest
from support import COMMAND, assert_exact, list_seeds, run_cli, run_failing, run_fit, run_json

LABEL_SETS = [
    ["Total Protein"],
    ["Mean"],
    ["Total"],
    ["Total P", "Total N", "Total C"],
    ["Poor", "Average", "Good"],
    ["S1", "S2", "Max", "Standard"],
    ["north", "None", "south"],
]
WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "tabs": lambda frame: frame.to_csv(index=False, sep="\t"),
    "semicolons": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True),
    "parquet": lambda frame: frame.to_parquet(),
}
OLS = "--errors", "independent"
STANDARDS = "conc,abs\n0,0.01\n1,0.11\n2,0.20\n4,0.41\n8,0.80\n"


def generate_points(rng, row_count):
    xs = rng.sample(range(1, 500), row_count)
    if rng.random() < 0.5:
        xs.sort(reverse=rng.random() < 0.5)
    return xs, [round(3 * x + rng.uniform(10, 90), 2) for x in xs]


def format_rows(header, rows, delimiter):
    def format_cell(cell):
        return f'"{cell}"' if delimiter in str(cell) else str(cell)

    return "".join(delimiter.join(map(format_cell, row)) + "\n" for row in [header, *rows])


def run_fit_or_question(*args, data="", option):
    """Return the slope, or None if linfit stops with an error that names `option`."""
    result = run_cli("fit", "--json", *args, data=data)
    if result.exit_code:
        assert option in result.stderr
        return None
    return json.loads(result.stdout)["slope"]


@pytest.mark.parametrize("seed", list_seeds(35))
def test_no_row_is_lost(seed, block_size):
    rng, labels = random.Random(seed), LABEL_SETS[seed % len(LABEL_SETS)]
    xs, ys = generate_points(rng, rng.choice([4, 7, 45]))
    names = [labels[index % len(labels)] for index in range(len(xs))]
    frame = pd.DataFrame({"name": names, "x": xs, "y": ys})
    assert_exact(run_fit(rng.choice(list(WRITERS.values()))(frame), *OLS), xs, ys)


@pytest.mark.parametrize("seed", list_seeds(20))
def test_total_is_never_fitted(seed, block_size):
    rng = random.Random(seed)
    xs, ys = generate_points(rng, rng.choice([3, 6, 40]))
    label = rng.choice(["Total", "Total UK", "Ensemble", "Σύνολο", "All"])
    rows = [(f"site {index}", x, y) for index, (x, y) in enumerate(zip(xs, ys))]
    rows.append((label, sum(xs), round(sum(ys) + 0.01, 2)))
    data = rng.choice(list(WRITERS.values()))(pd.DataFrame(rows, columns=["name", "x", "y"]))
    if label in ("Ensemble", "Σύνολο"):
        line = run_failing(data).split("--drop ")[1].split(".")[0]
        assert_exact(run_fit(data, "--drop", line, *OLS), xs, ys)
    else:
        assert_exact(run_fit(data, *OLS), xs, ys)


@pytest.mark.parametrize("seed", list_seeds(10))
def test_samples_yield_every_row(seed, tmp_path):
    rng = random.Random(seed)
    names = rng.sample(["Total", "Mean", "Free", "Bound", "SD", "S1", "All"], 4)
    rows = list(zip(names, ["0.15", "0.25", "0.40", "0.20"]))
    (tmp_path / "samples").write_text(format_rows(["name", "abs"], rows, rng.choice(",\t;")))
    records = run_json("predict", "--from-y-file", tmp_path / "samples", data=STANDARDS)
    assert [record["y"] for record in records] == [0.15, 0.25, 0.4, 0.2]


@pytest.mark.parametrize("index", range(4))
def test_placeholder_row_is_named_in_any_position(index, block_size):
    rows = [(f"S{x}", x, 2 * x + 1) for x in (1, 2, 4)]
    rows.insert(index, ("late", "pending", "ND"))
    data = format_rows(["id", "x", "y"], rows, ",")
    assert f"line {index + 2}" in run_failing(data)
    assert run_fit(data, "--skip-bad")["skipped"] == 1


@pytest.mark.parametrize("seed", list_seeds(30))
def test_unused_column_does_not_change_a_result(seed, block_size):
    rng = random.Random(seed)
    delimiter, separator = rng.choice([(",", "."), ("\t", "."), (";", ",")])
    xs = rng.sample(range(1, 30), 5)
    ys = [f"{rng.uniform(1, 900):.3f}".replace(".", separator) for _ in xs]
    unused_cell = rng.choice(["1,2", "0,5%", "1.5", "1.234,5", "1,234.5", "7", "batch"])
    arguments = "-x", "dose", "-y", "mass"
    expected = run_fit(format_rows(["dose", "mass"], zip(xs, ys), delimiter), *arguments)["slope"]
    rows = [(x, y, unused_cell) for x, y in zip(xs, ys)]
    data = format_rows(["dose", "mass", "other"], rows, delimiter)
    assert run_fit_or_question(*arguments, data=data, option="--decimal") in (expected, None)
    assert run_fit(data, *arguments, "--decimal", separator)["slope"] == expected


@pytest.mark.parametrize("seed", list_seeds(30))
def test_splitting_does_not_change_a_result(seed, tmp_path):
    rng = random.Random(seed)
    cells, option = rng.choice(
        [
            (["950", "980", "1.010", "1.040"], "--decimal"),
            (["1,5", "1,75", "1,900", "2,100"], "--decimal"),
            (["1.5", "1.75", "1.900", "2.100"], "--decimal"),
            (["25%", "30%", "0.35", "0.4"], "%"),
        ]
    )
    rows = list(enumerate(cells, 1))
    parts = [rows[:2], rows[2:]]
    rng.shuffle(parts)
    delimiter, paths = rng.choice("\t;"), [tmp_path / "first", tmp_path / "second"]
    for path, part in zip(paths, parts):
        path.write_text(format_rows(["x", "y"], part, delimiter))
    joined = run_cli("fit", "--json", data=format_rows(["x", "y"], rows, delimiter))
    expected = None if joined.exit_code else json.loads(joined.stdout)["slope"]
    assert run_fit_or_question(*paths, "--pool", option=option) in (expected, None)


def test_pooled_durations_share_one_format(tmp_path):
    paths = [tmp_path / "first", tmp_path / "second"]
    paths[0].write_text("t,y\n1:30.5,1\n2:30.5,2\n")
    paths[1].write_text("t,y\n3:30,3\n4:30,4\n")
    assert "--date-format" in run_failing("", *paths, "--pool")
    record = run_fit("", *paths, "--pool", "--date-format", "%M:%S", "--per", "minute")
    assert record["slope"] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("head_count", [10, 40_000])
@pytest.mark.parametrize("seed", list_seeds(2))
def test_length_does_not_change_a_result(seed, head_count):
    xs, ys = generate_points(random.Random(seed), 6)
    records = [{"step": index, "train_loss": index / 8} for index in range(head_count)]
    records += [{"step": x, "train_loss": 1, "loss": y} for x, y in zip(xs, ys)]
    data = "\n".join(map(json.dumps, records))
    assert_exact(run_fit(data, "-x", "step", "-y", "loss", *OLS), xs, ys)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", list_seeds(2))
def test_unit_column_is_converted(seed, writer, block_size):
    rng = random.Random(seed)
    xs, ys = generate_points(rng, 9)
    rows = [
        (x, float(Decimal(str(y)) / 1000), "V") if index % 3 == 2 else (x, y, "mV")
        for index, (x, y) in enumerate(zip(xs, ys))
    ]
    frame = pd.DataFrame(rows, columns=["t", "U", rng.choice(["unit", "range"])])
    assert_exact(run_fit(WRITERS[writer](frame), "-x", "t", "-y", "U", *OLS), xs, ys)


@pytest.mark.parametrize("labels", ["MFMF", "ABCA", "SMLS"])
def test_labels_that_resemble_units_are_ignored(labels):
    data = format_rows(["x", "y", "kind"], zip([1, 2, 3, 5], [3, 5, 7, 11], labels), ",")
    assert run_fit(data)["slope"] == 2


def test_each_group_keeps_its_own_unit():
    data = "name,x,y,unit\na,1,2,mV\na,2,4,mV\nb,1,3,V\nb,2,6,V\n"
    assert [record["slope"] for record in run_fit(data, "--by", "name")] == [2, 3]


@pytest.mark.parametrize("seed", list_seeds(12))
def test_names_are_not_guessed(seed):
    rng = random.Random(seed)
    delimiter = rng.choice(",\t;")
    first, second = (list(zip(*generate_points(rng, rng.randint(3, 9)))) for _ in range(2))
    if seed % 2:
        rows = [(*left, "", *right) for left, right in zip(first, second)]
        data, expected = format_rows(["t", "a", "", "t", "a"], rows, delimiter), "could be"
    else:
        data = format_rows(["t", "a"], first, delimiter) + "\n"
        data += format_rows(["id", "t", "a"], [("p", *row) for row in second], delimiter)
        expected = "--lines"
    assert expected in run_failing(data, "-x", "t", "-y", "a")


def test_samples_need_the_whole_column_name(tmp_path):
    (tmp_path / "samples").write_text("abs_blank,dilution\n0.1,2\n0.2,5\n")
    message = run_failing(STANDARDS, "--from-y-file", tmp_path / "samples", command="predict")
    assert 'needs a column "abs"' in message


@pytest.mark.parametrize("seed", list_seeds(10))
def test_printed_time_is_valid_input(seed, block_size):
    rng = random.Random(seed)
    zone = timezone(timedelta(minutes=rng.choice([0, 600, -300, 345, -210])))
    start = datetime(2026, 3, 14, rng.randrange(24), tzinfo=zone)
    times = [(start + timedelta(hours=hours)).isoformat() for hours in (0, 2, 3)]
    data = format_rows(["t", "v"], zip(times, (10, 14, 16)), ",")
    [record] = run_json("predict", "--from-y", 20, data=data)
    printed = datetime.fromisoformat(record["x"])
    assert (printed, printed.utcoffset()) == (start + timedelta(hours=5), start.utcoffset())
    assert run_json("predict", "--at", record["x"], data=data)[0]["y"] == 20
    rows = run_cli("residuals", data=data).stdout.splitlines()[1:]
    assert [row.split(",")[1].replace("Z", "+00:00") for row in rows] == times


@pytest.mark.parametrize(
    ("header", "cells", "pattern", "unit", "slope"),
    [
        ("time", ["0900", "0930", "1000", "1030"], "%H%M", "hour", 2),
        ("time", ["930", "945", "1000", "1015"], "%H%M", "hour", 4),
        ("time", ["10.30", "10.45", "11.00", "11.15"], "%H.%M", "hour", 4),
        ("date", ["30012024", "31012024", "01022024", "02022024"], "%d%m%Y", "day", 1),
    ],
)
def test_packed_time_is_a_question_with_an_answer(header, cells, pattern, unit, slope):
    data = format_rows([header, "y"], zip(cells, range(4)), ",")
    assert f"--date-format {pattern}," in run_failing(data)
    assert run_fit(data, "--date-format", pattern, "--per", unit)["slope"] == slope


@pytest.mark.parametrize("cells", ["100 150 200 250 300", "100 200 400 800", "1.00 1.25 1.50 2.00"])
def test_plain_numbers_named_time_are_not_a_question(cells):
    data = format_rows(["time", "y"], [(cell, cell) for cell in cells.split()], ",")
    assert run_fit(data)["slope"] == 1


def test_weeks_and_quarters_are_not_months():
    data = "year,week,y\n2026,3,1\n2026,4,2\n2026,14,12\n"
    arguments = "-x", "year,week", "-y", "y", "--per", "week"
    assert run_fit(data, *arguments, "--date-format", "%G-%V")["slope"] == 1
    record = run_fit(
        "year,quarter,y\n2026,1,1\n2026,2,2\n2026,4,4\n", "-x", "year,quarter", "-y", "y"
    )
    assert record["x_max"] == "2026-10-01"


@pytest.mark.parametrize("blank_row", ["\n", ",\n"])
def test_trailing_block_is_a_question_with_two_answers(blank_row, block_size):
    data = "x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n" + blank_row + "1.99,0.05\n0.06,0.2\n"
    assert "line 8" in run_failing(data)
    assert [run_fit(data, "--lines", lines)["n"] for lines in (":6", ":9")] == [5, 7]
    assert run_fit(data.replace("\n" + blank_row, "\n# second day\n"))["n"] == 7


def test_output_is_not_appended_to_the_input(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(STANDARDS)
    with path.open("a") as output:
        result = subprocess.run(
            [*COMMAND, "residuals", path], stdout=output, stderr=subprocess.PIPE
        )
    assert (result.returncode, path.read_text()) == (1, STANDARDS)
    assert b"is also the output" in result.stderr


@pytest.mark.parametrize("columns", ["t U dU unit", "t U unit dU", "t unit U dU"])
def test_unit_column_applies_to_the_uncertainty(columns):
    frame = pd.DataFrame(
        {"t": [1, 2, 3, 4], "U": [450, 910, 1.34, 1.8], "dU": [10, 10, 0.01, 0.01]}
    )
    data = frame.assign(unit=["mV", "mV", "V", "V"])[columns.split()].to_csv(index=False)
    record = run_fit(data, "-x", "t", "-y", "U", "--sigma", "dU")
    assert (record["slope"], record["slope_stderr"]) == pytest.approx((448, 10 / 5**0.5))


def test_units_that_cannot_be_converted_are_an_error():
    assert "°F" in run_failing("t,T,unit\n1,20,°C\n2,70,°F\n3,22,°C\n")


def test_first_sample_with_an_unknown_word_is_named(tmp_path):
    (tmp_path / "samples").write_text("name,abs\nAlice,cloudy\nBob,0.25\nCy,0.3\n")
    result = run_cli("predict", "--from-y-file", tmp_path / "samples", data=STANDARDS)
    assert "line 2" in result.output.lower()


@pytest.mark.parametrize(
    "order", list(permutations(["1,2\n2,3\n", "3,950\n4,980\n", "5,1.010\n6,1.040\n"]))
)
def test_every_pooled_file_shares_the_number_format(order, tmp_path):
    paths = [tmp_path / str(index) for index in range(3)]
    for path, rows in zip(paths, order):
        path.write_text("x,y\n" + rows)
    assert "--decimal" in run_failing("", *paths, "--pool")


def test_table_and_plot_show_local_time():
    data = (
        "t,v\n2026-03-14T09:00+05:30,10\n2026-03-14T11:00+05:30,14.2\n2026-03-14T12:00+05:30,16\n"
    )
    assert "2026-03-14 13:56+05:30" in run_cli("predict", "--from-y", 20, data=data).stdout
    tick_labels = run_cli("plot", data=data).stdout.split()
    assert {"09:00", "12:00"} <= set(tick_labels)
