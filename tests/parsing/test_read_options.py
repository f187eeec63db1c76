"""Reading options and unusual cells, checked through the command line against exact values."""

import json

import pytest
from support import assert_exact, format_csv, run_failing, run_fit

X_VALUES = [1, 2, 3, 5]
Y_VALUES = ["1.125", "2.25", "3.5", "5.875"]


@pytest.mark.parametrize("decimal_separator", [".", ","])
@pytest.mark.parametrize("layout", ["document", "lines"])
@pytest.mark.parametrize("copy_count", [1, 6000])
def test_decimal_option_does_not_change_json_numbers(decimal_separator, layout, copy_count):
    rows = [{"x": x, "y": float(y)} for x, y in zip(X_VALUES, Y_VALUES)] * copy_count
    data = json.dumps(rows) if layout == "document" else "\n".join(map(json.dumps, rows))
    record = run_fit(data, "--decimal", decimal_separator)
    assert (record["slope"], record["y_mean"]) == (
        run_fit(format_csv("x,y", X_VALUES, Y_VALUES))["slope"],
        3.1875,
    )


def test_decimal_option_applies_to_json_strings():
    rows = [{"x": x, "y": y.replace(".", ",")} for x, y in zip(X_VALUES, Y_VALUES)]
    assert_exact(run_fit(json.dumps(rows), "--decimal", ","), X_VALUES, Y_VALUES)


@pytest.mark.parametrize("cell", ["1E-999", "1e-999", "1D-999", "1E+999"])
@pytest.mark.parametrize("row_count", [40, 150_000])
def test_number_outside_float64_range_is_an_error(cell, row_count):
    y_values = [f"{index % 7}.25" for index in range(row_count)]
    y_values[-20] = cell
    data = format_csv("x,y", range(row_count), y_values)
    assert f'line {row_count - 18}, column "y": "{cell}" is outside the range' in run_failing(data)
    assert run_fit(data, "--skip-bad")["n"] == row_count - 1


def test_na_code_matches_only_its_value_under_a_decimal_point(block_size):
    y_values = ["1000", "1.000", "1", "2.5", "7.25"]
    record = run_fit(format_csv("x,y", range(5), y_values), "--na", "1.000")
    assert record["skipped"] == 2
    assert_exact(record, [0, 3, 4], ["1000", "2.5", "7.25"])


@pytest.mark.parametrize("header", ["x,y\n", ""])
@pytest.mark.parametrize("first_row", ["#DIV/0!,4", "0,#DIV/0!", "#DIV/0!,#DIV/0!"])
def test_spreadsheet_error_in_the_first_row_is_counted_as_skipped(header, first_row, block_size):
    data = f"{header}{first_row}\n1,3\n2,5\n3,8\n"
    record = run_fit(data, "--skip-bad")
    assert (record["skipped"], record["x_column"]) == (1, "x" if header else "1")
    assert_exact(record, [1, 2, 3], [3, 5, 8])
    assert '"#DIV/0!" is not a number' in run_failing(data)


def test_no_header_option_reads_the_names_as_a_row(block_size):
    data = "x,y\n1,3\n2,5\n3,8\n"
    assert 'line 1, column "1": "x" is not a number' in run_failing(data, "--no-header")
    record = run_fit(data, "--no-header", "--skip-bad")
    assert (record["n"], record["skipped"], record["x_column"]) == (3, 1, "1")
