"""A pandas frame gives the same line in every format in which it can be saved."""

import pandas as pd
import pytest
from support import run_failing, run_fit

WRITERS = {
    "csv": pd.DataFrame.to_csv,
    "parquet": pd.DataFrame.to_parquet,
    "columns": pd.DataFrame.to_json,
    "index": lambda frame: frame.to_json(orient="index"),
    "split": lambda frame: frame.to_json(orient="split"),
}


@pytest.fixture(params=WRITERS)
def write(request):
    return WRITERS[request.param]


@pytest.mark.parametrize("index", [range(3), range(2001, 2004), [2001, 2002, 2005]])
@pytest.mark.parametrize("name", [None, "year"])
def test_the_index_is_x_beside_one_column(write, index, name):
    frame = pd.DataFrame({"sales": [20 * item for item in index]}, pd.Index(index, name=name))
    assert run_fit(write(frame))["slope"] == 20


@pytest.mark.parametrize("rows", [2, 3])
def test_index_is_ignored_next_to_two_columns(write, rows):
    frame = pd.DataFrame({"t": [2, 4, 6], "450nm": [6, 12, 18]}, range(5000, 5003)).head(rows)
    assert run_fit(write(frame))["slope"] == 3
    assert run_fit(write(frame), "-x", "index", "-y", "t")["slope"] == 2


def test_names_determine_the_orientation_of_a_square_frame(write):
    frame = pd.DataFrame({"t": [1, 2], "v": [3, 6]}, ["a", "b"])
    assert run_fit(write(frame), "-x", "t", "-y", "v")["slope"] == 3


@pytest.mark.parametrize("orient", ["index", "split"])
def test_series_is_read_with_its_index(orient):
    assert run_fit(pd.Series([1, 3, 7], [2001, 2002, 2004]).to_json(orient=orient))["slope"] == 2


def test_nested_key_matches_by_its_last_component():
    data = "".join(f'{{"t": {t}, "p": {{"n": {2 * t}}}, "n_err": 1}}\n' for t in range(3))
    assert run_fit(data, "-x", "t", "-y", "n")["slope"] == 2


def test_negative_durations_as_pandas_writes_them(block_size):
    lags = pd.to_timedelta([-30, -3, 24], unit="h")
    assert (
        run_fit(pd.DataFrame({"x": range(3), "y": lags}).to_csv(index=False))["slope"] == 27 * 3600
    )


def test_weeks_that_run_into_the_next_year(block_size):
    data = "week,v\n202551,1\n202552,2\n202601,3\n202602,4\n"
    assert "--date-format" in run_failing(data)
    assert run_fit(data, "--date-format", "%G%V", "--per", "week")["slope"] == 1


def test_each_variant_of_a_label_can_be_excluded(block_size):
    data = "qc,t,v\nok,1,10\nbad,2,99\nok,3,14\nBad,4,99\n"
    assert run_fit(data, "--where", "qc!=bad", "--where", "qc!=Bad")["n"] == 2
