"""At any block size, the block parser gives what the row parser gives when it reads every line."""

import json
import random
from datetime import datetime

import numpy as np
import pytest
from random_tables import IRREGULAR_KINDS, NUMBER_FORMATS, generate_irregular_lines, generate_table
from support import assert_exact, list_seeds, run_cli, run_fit

from linfit.readers.delimited import block_parser
from linfit.readers.delimited.row_parser import RowParser
from linfit.readers.json.table import JsonLinesTable


def run_row_by_row(*args, data):
    """Run with every line of text given to the row parser, and every line of JSON decoded."""

    def flag_every_record(_, block, *__):
        return np.full(block.record_count, block_parser._IRREGULAR, np.int8)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block_parser.BlockParser, "_assign_roles", flag_every_record)
        patch.setattr("linfit.readers.json.line_parser._MAX_LAYOUT_COUNT", 0)
        result = run_cli(*args, data=data)
    return result.stdout, result.stderr


def run_in_blocks(block_bytes, *args, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("linfit.readers.table.MAX_BLOCK_BYTES", block_bytes)
        result = run_cli(*args, data=data)
    return result.stdout, result.stderr


@pytest.mark.parametrize("seed", list_seeds(150))
def test_random_tables(seed, tmp_path):
    rng = random.Random(seed)
    data, options = generate_table(rng)
    args = [
        *(["fit", "--json"] if seed % 4 else ["residuals", *["--json"] * (seed % 8 == 0)]),
        *options,
    ]
    if seed % 3 == 0:
        (tmp_path / "data").write_bytes(data.encode())
        args.append(tmp_path / "data")
    expected = run_row_by_row(*args, data=data)
    for block_bytes in (rng.choice([150, 400]), 1 << 20):
        assert run_in_blocks(block_bytes, *args, data=data) == expected


@pytest.mark.parametrize("kind", IRREGULAR_KINDS)
@pytest.mark.parametrize("seed", list_seeds(9))
def test_irregular_lines(kind, seed):
    rng = random.Random(seed)
    data = rng.choice(["\n", "\n", "\r\n"]).join(generate_irregular_lines(kind, rng)) + rng.choice(
        ["\n", ""]
    )
    args = [
        rng.choice(["fit", "residuals"]),
        "--json",
        "-x",
        "x",
        "-y",
        "y",
        *["--skip-bad"] * (seed % 3 > 0),
    ]
    assert run_in_blocks(rng.choice([300, 9000]), *args, data=data) == run_row_by_row(
        *args, data=data
    )


@pytest.mark.parametrize("seed", list_seeds(120))
def test_random_edits_of_quotes_and_separators(seed):
    rng = random.Random(seed)
    separator = rng.choice([",", ",", ", ", "\t", " ", "   ", "¦", "JSON"])
    rows = [
        [f'"a {index % 3}"', f"{index}.5", f'"{rng.randint(1, 99)}"', '"b,c"']
        for index in range(60)
    ]
    lines = [separator.join(row) for row in [["g", "x", "y", "note"], *rows]]
    if separator == "JSON":
        lines = ['{{"g": {}, "x": {},"y":{}, "note": [{}, 1]}}'.format(*row) for row in rows]
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(20, len(lines))
        offset = rng.randrange(len(lines[index]) + 1)
        insertion = rng.choice(
            ['"', '""', "", "", " ", "\n", "\r\n", "#", "\t", ",", "\\", "0", "\0", "\ufeff"]
        )
        lines[index] = lines[index][:offset] + insertion + lines[index][offset + rng.randrange(3) :]
    args = ["residuals", "-x", "x", "-y", "y", "--keep", "g", *["--skip-bad"] * (seed % 4 > 0)]
    args += ["--delimiter", separator] * (separator == "¦")
    data = "\n".join(lines)
    assert run_in_blocks(rng.choice([200, 9000]), *args, data=data) == run_row_by_row(
        *args, data=data
    )


def count_lines_read_singly(monkeypatch, data, *options):
    """Return the fit, and how many lines went to the row parser."""
    calls, read_row = [], RowParser._parse_row
    monkeypatch.setattr(RowParser, "_parse_row", lambda *args: calls.append(1) or read_row(*args))
    stdout, stderr = run_in_blocks(20_000, "fit", "--json", *options, data=data)
    assert stdout, stderr
    return json.loads(stdout), len(calls)


@pytest.mark.parametrize(
    "irregular", ["5,NA,a", "5,1e-70,a", "# note", '5,1,"a\nb"', "5,1,a,extra"]
)
@pytest.mark.parametrize("number_format", NUMBER_FORMATS)
def test_few_irregular_rows_leave_the_others_to_the_block_parser(
    number_format, irregular, monkeypatch
):
    rows = [
        f"{n},{number_format.format(n / 7)},a" if n % 500 else irregular for n in range(1, 3000)
    ]
    record, line_count = count_lines_read_singly(
        monkeypatch, "\n".join(["x,y,note", *rows]), "--skip-bad"
    )
    assert record["n"] >= 2994
    assert line_count < 30


ROW_FORMATS = {
    "ctime": (lambda n: f"a,{datetime.fromtimestamp(n * 9000).ctime()},{n}", []),
    "a pattern": (
        lambda n: f"a,{n % 28 + 1}_3_2027 1h2m3.{n},{n}",
        ["--date-format", "%d_%m_%Y %Hh%Mm%S.%f"],
    ),
    "empty rows": (lambda n: ",," if n % 10 else f"a,{n},{n}", []),
    "brackets": (lambda n: f'a,{n},"$({n * 1.5:,.2f})"', []),
    "hours past 24": (lambda n: f"a,{n // 6}:{n % 6}0:00,{n}", []),
    "bad cells": (
        lambda n: f"a,{n if n % 7 else 'err'},{n if n % 5 > 1 else 'err'}",
        ["--skip-bad"],
    ),
    "line breaks": (lambda n: f'"a\nb",{n},{n}', []),
    "inch marks": (lambda n: f'5" disk,{n},{n}', []),
    "joined dates": (
        lambda n: f"2027-03-{n % 28 + 1},{n % 24}:{n % 60:02},{n}",
        ["-x", "g,x", "-y", "y"],
    ),
    "codes": (lambda n: f"a,{n},{n if n % 3 else 9999}", ["--na", "9999"]),
    "half-empty labels": (lambda n: f"{'a' * (n % 2)},{n},{n}", []),
}


@pytest.mark.parametrize("name", ROW_FORMATS)
def test_unusual_formats_need_no_row_parser(name, monkeypatch):
    format_row, options = ROW_FORMATS[name]
    data = "\n".join(["g,x,y", *map(format_row, range(10, 6011))])
    expected = json.loads(run_row_by_row("fit", "--json", *options, data=data)[0])
    record, line_count = count_lines_read_singly(monkeypatch, data, *options)
    assert (record, line_count < 100) == (expected, True)


@pytest.mark.parametrize("row", ["{} {} very good day", '  {}  {}  "a b"', "{} 1.25e{} a"])
def test_rows_separated_by_spaces_need_no_row_parser(row, monkeypatch):
    data = "\n".join(
        ["x y note", *(row.format(index, index % 61 - 30) for index in range(3000)), ""]
    )
    record, line_count = count_lines_read_singly(monkeypatch, data, "-x", "x", "-y", "y")
    assert (record["n"], line_count) == (3000, 0)


def test_json_lines_with_optional_keys_and_escapes_are_not_decoded(monkeypatch):
    rows = [
        {"x": n, "note": f'say "{n}", \\', "y": n / 8} | ({"z": None} if n % 3 else {})
        for n in range(900)
    ]
    parse_records, decoded_lines = JsonLinesTable._parse_records, []

    def record_lines(table, records, selection):
        decoded_lines.extend(records.lines)
        return parse_records(table, records, selection)

    monkeypatch.setattr(JsonLinesTable, "_parse_records", record_lines)
    assert_exact(
        run_fit("\n".join(map(json.dumps, rows)), "-x", "x", "-y", "y"),
        range(900),
        [n / 8 for n in range(900)],
    )
    assert len(decoded_lines) <= 4  # The labels at the ends of a batch may mark a total.


def test_escaped_labels_in_json_lines_are_decoded():
    labels = ["Zürich", 'the "old" site', "a\\b", "plain", "😀"]
    rows = [{"site": labels[n % 5], "x": n, "y": n * (n % 5)} for n in range(900)]
    fits = run_fit("\n".join(map(json.dumps, rows)), "--by", "site")
    assert {fit["group"]: fit["slope"] for fit in fits} == dict(zip(labels, range(5)))


@pytest.mark.parametrize("extreme", ["1e-100", "1e100", "1e-290", "1." + "0" * 90 + "1", "9" * 64])
def test_rows_of_extreme_size_are_exact(extreme):
    points = [(n, n % 97 + 2) if n % 200 else (extreme, extreme) for n in range(1, 900)]
    data = "\n".join(["x,y", *(f"{x},{y}" for x, y in points)])
    assert_exact(
        json.loads(
            run_in_blocks(
                1000, "fit", "--json", "--na", "none", "--errors", "independent", data=data
            )[0]
        ),
        *zip(*points),
    )
