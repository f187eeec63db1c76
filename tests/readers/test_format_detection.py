"""Workbooks, Parquet and JSON give the same result as the same table in text."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt
from support import run_failing, run_fit, run_json


def build_xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    return capture_bytes(book.save)


def capture_bytes(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def build_xls(frame):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([frame.columns, *frame.rows()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    return capture_bytes(book.save)


def build_ods(frame):
    table = pd.DataFrame(frame.to_dict(as_series=False))
    return capture_bytes(lambda stream: table.to_excel(stream, engine="odf", index=False))


WRITERS = {
    "xlsx": lambda frame: build_xlsx(data=[frame.columns, *frame.rows()]),
    "xls": build_xls,
    "ods": build_ods,
    "parquet": lambda frame: capture_bytes(
        lambda stream: frame.write_parquet(stream, row_group_size=50)
    ),
    "lines": lambda frame: capture_bytes(frame.write_ndjson),
    "list": lambda frame: json.dumps(frame.to_dicts(), indent=1).encode(),
    "gzip lines": lambda frame: gzip.compress(capture_bytes(frame.write_ndjson)),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_result(kind, block_size, tmp_path):
    rng = np.random.default_rng(5)
    columns = {
        "site": rng.choice(["a", 'b "c"', "é, f"], 300),
        "x": rng.uniform(0, 1000, 300).round(3),
        "y": [float(f"{item:.15g}") for item in rng.lognormal(0, 4, 300)],
        "n": rng.integers(1, 9, 300),
    }
    frame = pl.DataFrame(columns).with_columns(pl.when(pl.col("n") > 1).then("y"))
    (tmp_path / "table").write_bytes(data := WRITERS[kind](frame))

    def get_statistics(*file, data=b""):
        actual = run_fit(data, *file, "--by", "site", "--weights", "n", "--where", "x>9")
        return [item | {"notes": None, "file": None} for item in actual]

    assert (
        get_statistics(data=data)
        == get_statistics(tmp_path / "table")
        == get_statistics(data=capture_bytes(frame.write_csv))
    )


def test_a_sheet_follows_the_rules_of_text():
    rows = [["Run 7"], [], [None, "t", "v"], [None, "s", "kg"], [None, 900, 3], [None, 1.125, "5"]]
    actual = run_json(
        "residuals", data=build_xlsx(data=[*rows, [None, 2, 7], ["Total", 903.125, 15]])
    )
    assert [(row["line"], row["x"], row["y"]) for row in actual] == [
        (5, 900, 3),
        (6, 1.125, 5),
        (7, 2, 7),
    ]
    assert 'line 7, column "v": "#DIV/0!"' in run_failing(
        build_xlsx(data=[*rows, [None, 2, "#DIV/0!"]])
    )


def test_dates_times_and_durations_in_a_sheet():
    rows = [[date(2027, 3, 1 + n), time(n), timedelta(hours=30 + n)] for n in range(3)]
    actual = run_fit(build_xlsx(data=[["day", "time", "took"], *rows]), "--per", "hour")
    assert (actual["slope"], actual["intercept"]) == (3600 / 25, 108_000)


def test_choosing_a_sheet():
    a, b = [["x", "y"], [1, 2], [2, 4]], [["x", "z"], [1, 3], [2, 6]]
    book = build_xlsx(notes=[["See the next sheet"]], hidden=a, empty=[], a=a, b=b)
    assert '"a", "b". Give --sheet' in run_failing(book)
    assert [
        run_fit(book, *item.split())["slope"] for item in ("-y z", "--sheet A", "--sheet 5")
    ] == [
        3,
        2,
        3,
    ]
    assert '1 "notes"' in run_failing(book, "--sheet", "c")


def test_invalid_workbooks_are_rejected(monkeypatch):
    book = build_xlsx(data=[["x", "y"], [1, 2], [2, 4]])
    assert "damaged" in run_failing(book[: len(book) // 2])
    assert "damaged" in run_failing(b"\xd0\xcf\x11\xe0" + bytes(2000))
    assert "password" in run_failing(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"))
    assert "archive" in run_failing(
        capture_bytes(lambda stream: zipfile.ZipFile(stream, "w").writestr("a.csv", "1,2"))
    )
    far = openpyxl.Workbook()
    far.active["A1"], far.active["XFD1048576"] = 1, 2
    assert "exceeds the limit" in run_failing(capture_bytes(far.save))
    # This is the first part's uncompressed size in the ZIP directory.
    size_at = book.index(b"PK\1\2") + 24
    assert "exceeds the limit" in run_failing(book[:size_at] + b"\0\0\0\x40" + book[size_at + 4 :])


@pytest.mark.parametrize(
    ("x", "options", "slope"),
    [
        (pl.Series([date(2027, 1, 1), date(2027, 1, 3)]), "", 0.5),
        (
            pl.Series([datetime(2027, 3, 28, 1), datetime(2027, 3, 28, 3)]).dt.replace_time_zone(
                "CET"
            ),
            "--per hour",
            1,
        ),
        (pl.Series([timedelta(hours=5), timedelta(hours=1)]), "--per hour", -0.25),
        (pl.Series([time(9), time(11)]), "--per hour", 0.5),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), "", 10),
        (pl.Series([Decimal("0.1"), Decimal("0.3")]), "", 5),
        (pl.Series([2**63 + 1, 2**63 + 3], dtype=pl.UInt64), "", 0.5),
        (pl.Series(["$1,000.50", "$1,002.50"]), "", 0.5),
        (pl.Series([20270131, 20270202]), "--date-format %Y%m%d", 0.5),
        (pl.Series([1e-100, 2e-100]), "", 1e100),
    ],
)
def test_parquet_column_types(x, options, slope):
    frame = pl.DataFrame({"x": x, "y": [1, 2], "other": [[1], [2]]})
    assert run_fit(capture_bytes(frame.write_parquet), *options.split())["slope"] == slope


def test_invalid_parquet_is_rejected():
    data = capture_bytes(
        pl.DataFrame({"x": [1, 2, 3], "y": [1.0, float("inf"), 3.0]}).write_parquet
    )
    assert 'line 2, column "y": "inf"' in run_failing(data)
    assert "damaged" in run_failing(data[:-20])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"x": 3, "y": ', "not a JSON object"),
        ("[3, 7]", "not a JSON object"),
        ('{"x": 3, "y": 7}, {"x": 4, "y": 9}', "not a JSON object"),
        ('{"x": 3, "y": [7]}', "not a number"),
        ('{"x": 3, "y": true}', "not a number"),
        ('{"x": 3, "y": Infinity}', "not a number"),
    ],
)
def test_invalid_json_line_is_reported(line, words, block_size):
    data = '{"x": 1, "y": 3}\n\n' + line + '\n{"x": 2.000, "y": "5"}\n{"x": 5, "y": 11}\n'
    message = run_failing(data)
    assert "line 3" in message
    assert words in message
    assert run_fit(data, "--skip-bad")["slope"] == 2


def test_json_numbers_are_exact_decimals(block_size):
    data = '{"x": 1.00000000000000000001, "y": 1}\n{"x": 1.00000000000000000002, "y": 2}\n'
    assert run_fit(data)["slope"] == 1e20


def test_invalid_json_is_rejected(monkeypatch):
    assert "damaged JSON" in run_failing('[{"x": 1, "y": 2}, {"x": ')
    assert "holds no list" in run_failing('{"x": 1,\n"y": 3}')
    monkeypatch.setattr("linfit.readers.json.table.MAX_DOCUMENT_BYTES", 10)
    assert "limit" in run_failing('[{"x": 1, "y": 2}]')
