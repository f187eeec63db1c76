"""Times and conditions as users write them, and errors that appear late in a file."""

import pytest
from support import format_csv, run_cli, run_failing, run_fit


@pytest.mark.parametrize(
    ("cells", "options", "step"),
    [
        ("11am 12pm 1pm 2pm", "--per hour", 1),
        ("2027-03-01T11PM 2027-03-02T12AM 2027-03-02T1AM", "--per hour", 1),
        ("26-Feb 28-Feb 2-Mar 4-Mar", "", 2),
        ("30s 1m 1m30s 2m", "--per second", 30),
        ("-0:00:01.5 -0:00:00.5 0:00:00.5", "--per second", 1),
        ("500KB 1MB 1.5MB", "", 500),
        ("30min 1h 90min", "", 30),
        ("$- $5 $10", "", 5),
        ("95959 100000 100001", "--date-format %H%M%S --per second", 1),
    ],
)
def test_cell_formats(cells, options, step, block_size):
    x = cells.split()
    assert (
        run_fit(format_csv("x,y", x, range(0, step * len(x), step)), *options.split())["slope"] == 1
    )


@pytest.mark.parametrize(
    ("cells", "remedy"),
    [
        ("2023.11 2023.12 2024.01", "%Y.%m"),
        ("2023.9 2023.10 2023.11", "%Y.%m"),
        ("11.2023 12.2023 1.2024", "%m.%Y"),
        ("23-Nov 23-Dec 24-Jan 24-Feb", "%y-%b"),
    ],
)
def test_ambiguous_months_are_rejected(cells, remedy):
    data = format_csv("x,y", cells.split(), range(9))
    assert remedy in run_failing(data)
    assert run_fit(data, "--date-format", remedy, "--per", "month")["slope"] == pytest.approx(
        1, abs=0.02
    )


def test_a_row_of_types_is_no_data():
    assert run_fit("flow\tstage\n16N\t8N\n1\t2\n2\t4\n")["n"] == 2


def test_a_bound_is_in_the_zone_of_the_data():
    days = ["03-27T00:00+01:00", "03-28T00:00+01:00", "03-29T00:00+02:00", "03-30T00:00+02:00"]
    data = format_csv("t,y", [f"2027-{day}" for day in days], range(4))
    assert run_fit(data, "--x-range", "2027-03-28..2027-03-29")["y_mean"] == 1.5
    assert run_fit(data, "--where", "t>=2027-03-27T23:00Z")["n"] == 3


def test_date_is_joined_only_with_a_time_of_day():
    rows = "2027-03-01,9:30,1\n2027-03-02,21:30,2\n"
    assert run_fit("date,Time (UTC),y\n" + rows)["slope"] == 2 / 3
    alone = run_fit("date,slept,y\n" + rows, "-x", "date")
    assert (alone["slope"], "-x date,slept" in " ".join(alone["notes"])) == (1, True)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("g=A", '"a"'),
        ("g!='a'", '"a"'),
        ("d!=high", "holds numbers or dates"),
        ("d=5x", "holds numbers or dates"),
    ],
)
def test_invalid_condition_is_rejected(condition, words, block_size):
    assert words in run_failing("x,y,g,d\n1,2,a,5\n2,4,a,6\n3,7,b,\n", "--where", condition)


def test_censored_values_get_a_bias_warning():
    assert "biases" in run_failing("x,y\n1,<0.5\n2,4\n3,6\n")


LATE = {
    "a unit": ("x,y", "{},", ["1,500 ms", "2,1 s", "3,1.5 s"], "-x x -y y"),
    "durations": ("x,y", "{},", ["1,0:01:00", "2,0:02:00"], "-x x -y y"),
    "minutes": ("x,y", "{},0:00:30", ["1,1:30", "2,2:30"], "-x x -y y"),
    "a time": (
        "date,time,y",
        "2027-03-01,,{}",
        ["2027-03-02,06:00,1", "2027-03-02,18:00,2"],
        "-x date --x-range 2027-03-02..",
    ),
    "a third column": ("a,b,c", "{},,7", ["1,2,3", "2,4,9"], ""),
    "a condition": ("x,y,d", "{},7,", ["1,2,5.0", "2,4,5", "3,9,6"], "--where d=5"),
    "chosen rows": ("x,y,g", "{},7 ms,a", ["1,2 s,b", "2,4 s,b"], "--where g=b"),
    "milliseconds": ("x,y", "1800{:06},7", ["1800000000000,2"], "--date-format epoch"),
}


@pytest.mark.parametrize("name", LATE)
def test_the_same_outcome_after_many_earlier_rows(name):
    header, early, late, options = LATE[name]
    outcomes = []
    for count in (9, 160_000):
        data = "\n".join([header, *map(early.format, range(10, 10 + count)), *late])
        result = run_cli("fit", "--print", "slope", *options.split(), data=data)
        outcomes.append((result.exit_code, result.stdout))
    assert outcomes[0] == outcomes[1]
