"""Workbook cells are read as they are displayed, and every Parquet type can be a label."""

import io
import re
import zipfile
from datetime import time

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from support import run_failing, run_fit, run_json


def build_xlsx(rows, change=None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save(data)
    return data.getvalue()


def build_ods(*rows):
    data, packed = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"a": [1]}).to_excel(data, engine="odf")
    source = zipfile.ZipFile(data)
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    content = re.sub(
        "<table:table-row.*</table:table-row>", body, source.read("content.xml").decode()
    )
    with zipfile.ZipFile(packed, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, content if name == "content.xml" else source.read(name))
    return packed.getvalue()


def build_ods_cell(value, more=""):
    return f'<table:table-cell office:value-type="float" office:value="{value}" {more}/>'


def test_merged_x_applies_to_each_row_and_merged_y_once(block_size):
    def merge(sheet):
        sheet.merge_cells("A2:A3")
        sheet.merge_cells("B4:B5")

    actual = run_fit(build_xlsx([["x", "y"], [1, 1], [None, 3], [2, 4], [3, None], [4, 8]], merge))
    assert (actual["n"], actual["x_mean"], actual["y_mean"]) == (4, 2, 4)
    spanned = build_ods_cell(1, 'table:number-rows-spanned="2"')
    data = build_ods(
        [spanned, build_ods_cell(1)],
        ["<table:covered-table-cell/>", build_ods_cell(3)],
        [build_ods_cell(2), build_ods_cell(4)],
    )
    assert run_fit(data)["n"] == 3


def test_uncached_formula_is_an_error_only_if_used(block_size):
    data = build_xlsx([["x", "y", "z"], [1, 2, "=A2"], [2, 4, "=A3"], ["Total", "=SUM(B2:B3)"]])
    assert run_fit(data)["slope"] == 2
    assert "no stored result" in run_failing(data, "-y", "z", "-x", "x", "--skip-bad")
    assert "no stored result" in run_failing(data, "--by", "z")


@pytest.mark.parametrize("code", ["h:mm", "hh:mm:ss AM/PM", "mm:ss"])
def test_times_below_0_and_past_24_hours(code, block_size):
    def as_times(sheet):
        for item in sheet["A"]:
            item.number_format = code

    data = build_xlsx([["t", "y"], *([hours / 24, hours] for hours in (-6, 12, 24, 30))], as_times)
    assert run_fit(data, "--per", "hour")["slope"] == 1


def test_hours_past_24_in_the_other_formats():
    book, data = xlwt.Workbook(), io.BytesIO()
    sheet, hours = book.add_sheet("a"), (12, 24, 30)
    for row, hour in enumerate(hours):
        sheet.write(row, 0, hour / 24, xlwt.easyxf(num_format_str="h:mm"))
        sheet.write(row, 1, hour)
    book.save(data)
    duration = '<table:table-cell office:value-type="time" office:time-value="PT{}H00M00S"/>'
    for item in (
        data.getvalue(),
        build_ods(*([duration.format(hour), build_ods_cell(hour)] for hour in hours)),
    ):
        assert run_fit(item, "--per", "hour")["slope"] == 1


def test_an_error_cell_in_ods_is_no_zero():
    error = build_ods_cell(0, 'calcext:value-type="error"').replace(
        "/>", "><text:p>Err:502</text:p></table:table-cell>"
    )
    assert "#ERROR!" in run_failing(
        build_ods(
            [build_ods_cell(1), build_ods_cell(2)],
            [build_ods_cell(2), error],
            [build_ods_cell(3), build_ods_cell(6)],
        )
    )


def test_unusual_but_valid_archives():
    data = build_xlsx([["x", "y"], [1, 2], [2, 4]])
    source, renamed = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(renamed, "w") as archive:
        for name in source.namelist():
            archive.writestr(name.replace("/", "\\"), source.read(name))
    retimed = bytearray(data)
    for part in source.infolist():
        retimed[part.header_offset + 10] ^= 1
    assert run_fit(renamed.getvalue())["slope"] == run_fit(bytes(retimed))["slope"] == 2


@pytest.mark.parametrize(
    ("start", "kind"), [("<html><table>", "HTML"), ('<?xml version="1.0"?>', "XML")]
)
def test_html_and_xml_are_identified(start, kind):
    assert kind in run_failing(start + "\n<tr><td>1</td><td>2</td></tr>\n")


TYPES = {
    "month": (lambda: pd.period_range("2027-01", periods=2, freq="M"), "2027-02-01"),
    "week": (lambda: pd.period_range("2027-01-04", periods=2, freq="W"), "2027-01-11"),
    "interval": (lambda: pd.interval_range(0, 2), "1 to 2"),
    "zone": (lambda: pd.date_range("2027-01-01", periods=2, tz="+05:30"), "2027-01-02 00:00:00"),
    "binary": (lambda: [b"a", b"b\xff"], "b\\xff"),
    "time": (lambda: [time(1), time(1, 2, 3, 500_000)], "01:02:03.5"),
    "duration": (lambda: pd.to_timedelta([1, -1.5], unit="s"), "-00:00:01.5"),
    "category": (lambda: pd.Categorical(["a", "b"]), "b"),
    "half": (lambda: np.array([0.25, 0.5], "float16"), "0.5"),
    "list": (lambda: [[1], [2]], "[…]"),
}


@pytest.mark.parametrize("name", TYPES)
def test_each_type_of_parquet_as_a_label(name):
    make, last = TYPES[name]
    data = pd.DataFrame({"c": make(), "x": [1, 2], "y": [2, 4]}).to_parquet()
    assert run_fit(data)["slope"] == 2
    assert run_json("residuals", "--keep", "c", data=data)[1]["row"]["c"].startswith(last)


def test_a_bound_on_parquet_is_in_its_zone():
    for zone in ("+05:30", "Asia/Tokyo"):
        days = pd.date_range("2027-01-01", periods=4, tz=zone)
        data = pd.DataFrame({"t": days, "y": [0, 1, 2, 9]}).to_parquet()
        assert run_fit(data, "--x-range", "2027-01-02..2027-01-03")["y_mean"] == 1.5


def test_space_in_the_last_row_adds_no_rows():
    def add_distant_cell(sheet):
        sheet["XFD1048576"] = " "

    assert run_fit(build_xlsx([["x", "y"], [1, 3], [2, 5]], add_distant_cell))["slope"] == 2


def test_merged_ods_cell_is_located_after_repeated_columns():
    repeated = build_ods_cell(7, 'table:number-columns-repeated="2"')
    merged = build_ods_cell(1, 'table:number-rows-spanned="2"')
    data = build_ods(
        [repeated, merged, build_ods_cell(1)],
        [repeated, "<table:covered-table-cell/>", build_ods_cell(3)],
        [repeated, build_ods_cell(2), build_ods_cell(4)],
    )
    record = run_fit(data, "-x", 3, "-y", 4)
    assert (record["n"], record["slope"], record["intercept"]) == (3, 2, 0)
