"""A summary row is recognised by its label and its values, in every format."""

import pandas as pd
import pytest
from support import run_failing, run_fit

EAST, WEST = [["a", 1, 12], ["b", 2, 23]], [["c", 3, 31], ["d", 5, 52], ["e", 7, 70]]
LAYOUTS = {
    "subtotals": [
        *EAST,
        ["East Total", 3, 35],
        *WEST,
        ["West Total", 15, 153],
        ["Grand Total", 18, 188],
    ],
    "totals on top": [["Total", 3, 35], *EAST, ["Total", 15, 153], *WEST],
    "means and SDs": [
        *EAST,
        ["Mean", 1.5, 17.5],
        ["SD", 0.7, 7.8],
        *WEST,
        ["Mean", 5, 51],
        ["SD", 2, 19.5],
    ],
    "a closing word": [*EAST, *WEST, ["Median", 3, 31]],
}
WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "labels last": lambda frame: frame[["x", "y", "name"]].to_csv(index=False),
    "json": lambda frame: frame.to_json(orient="records", lines=True),
    "parquet": lambda frame: frame.to_parquet(),
}


def serialize_rows(rows, writer):
    return WRITERS[writer](pd.DataFrame(rows, columns=["name", "x", "y"]))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_summaries_are_excluded(layout, writer, block_size, monkeypatch):
    monkeypatch.setattr("linfit.readers.table.MAX_BLOCK_BYTES", 30)
    actual = run_fit(serialize_rows(LAYOUTS[layout], writer))
    assert (actual["n"], actual["y_mean"], actual["excluded"]) == (
        5,
        37.6,
        len(LAYOUTS[layout]) - 5,
    )


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("label", ["Total protein", "Average", "Mean corpuscular volume"])
def test_label_alone_does_not_make_a_summary(label, writer, block_size):
    assert run_fit(serialize_rows([*EAST, [label, 4, 40], *WEST, [label, 9, 93]], writer))["n"] == 7


def test_label_that_only_sometimes_sums_is_rejected():
    data = serialize_rows([*EAST, ["Total", 3, 35], *WEST, ["Total", 16, 99], *EAST], "csv")
    assert "line 8" in run_failing(data)
    assert run_fit(data, "--where", "name!=Total")["n"] == 7


def test_a_first_row_that_sums_the_rest():
    assert "--drop 2" in run_failing(serialize_rows([["World", 18, 188], *EAST, *WEST], "csv"))


@pytest.mark.parametrize("writer", ["csv", "json", "parquet"])
def test_label_above_blanks_requires_fill(writer, block_size):
    data = serialize_rows(
        [["a", 1, 1], [None, 2, 2], ["b", 1, 5], [None, 2, 8], [None, 3, 11]], writer
    )
    assert "--fill name" in run_failing(data, "--by", "name")
    assert [item["slope"] for item in run_fit(data, "--by", "name", "--fill", "name")] == [1, 3]


def test_a_date_is_filled_down_beside_its_times():
    data = "date,time,y\n2027-03-01,06:00,6\n,18:00,18\n2027-03-02,06:00,30\n,18:00,42\n"
    assert run_fit(data, "--fill", "date", "--per", "hour")["r"] == 1
