"""Writes records as JSON and CSV, at full precision."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from linfit.errors import escape_text
from linfit.notices import Notice
from linfit.output.notices import render_notice
from linfit.pipeline.fit import Record
lazy from linfit.numeric.float_text import format_float, format_floats

# A spreadsheet evaluates a cell that begins with an operator. It may split cells at another
# delimiter than ours, so the text after any delimiter is escaped too. A bare number is harmless.
_FORMULA_START = re.compile(
    r"""((?:^|[,;\n])[ "]*)(?=[-+=@＝＋－＠])(?![-+][0-9.:]*(?:[eE][-+]?[0-9]+)?(?:$|[,;\n]))"""
)
_NEEDS_QUOTES = re.compile('[,;"\n]')
_RECORDS_PER_WRITE = 4000

RecordColumns = dict[str, Sequence[Any]]


def write_json(record: Record) -> None:
    _write_utf8(json.dumps(record, indent=2, allow_nan=False) + "\n")


def write_records(records: Iterable[Record], output_format: str) -> None:
    """Stream the records as CSV, or as a JSON array with one object per line."""
    records, is_first = iter(records), True
    encode = json.JSONEncoder(allow_nan=False).encode
    while chunk := list(islice(records, _RECORDS_PER_WRITE)):
        if output_format == "json":
            _write_utf8(("[\n" if is_first else ",\n") + ",\n".join(map(encode, chunk)))
        else:
            columns_by_name = _flatten_row_cells(_transpose_records(chunk))
            header = [",".join(map(escape_csv_text, columns_by_name))] if is_first else []
            columns = map(_format_csv_column, columns_by_name.values())
            _write_utf8("\n".join([*header, *map(",".join, zip(*columns)), ""]))
        is_first = False
    _write_utf8("" if output_format != "json" else "[]\n" if is_first else "\n]\n")


def write_values(rows: Iterable[Iterable[Any]]) -> None:
    """Write bare values, separated by tabs, with one line per row."""
    for row in rows:
        texts = map(_format_value, row)
        _write_utf8(
            "\t".join("null" if text is None else escape_text(text) for text in texts) + "\n"
        )


def write_notices(notices: Iterable[Notice]) -> None:
    sys.stdout.flush()
    for notice in notices if sys.stderr else ():
        print(f"Note: {render_notice(notice)}", file=sys.stderr)


def _write_utf8(text: str) -> None:
    """Write UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


@lru_cache(maxsize=4096)
def escape_csv_text(text: str) -> str:
    """Return one CSV field that neither a terminal nor a spreadsheet will interpret."""
    text = _FORMULA_START.sub(r"\1'", "\n".join(map(escape_text, text.split("\n"))))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _format_csv_column(values: Sequence[Any]) -> Iterable[str]:
    if values[0] == values[-1] and values.count(values[0]) == len(values):
        return [_format_csv_cell(values[0])] * len(values)
    kinds = set(map(type, values))
    if kinds <= {float, type(None)}:
        return format_floats(np.array(values, float))
    # Notes and findings repeat, so each distinct value is formatted once.
    if kinds <= {str, tuple, type(None)}:
        return map({value: _format_csv_cell(value) for value in set(values)}.__getitem__, values)
    return map(str if kinds == {int} else _format_csv_cell, values)


def _format_csv_cell(value: Any) -> str:
    text = _format_value(value) or ""
    return escape_csv_text(text) if isinstance(value, (str, list, tuple)) else text


def _format_value(value: Any) -> str | None:
    if isinstance(value, float):
        return format_float(value)
    if isinstance(value, (list, tuple)):
        return " ".join(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


def _transpose_records(records: Sequence[Record]) -> RecordColumns:
    return dict(zip(records[0], zip(*map(dict.values, records))))


def _flatten_row_cells(columns: RecordColumns) -> RecordColumns:
    """Put the cells of the user's input row before the other columns."""
    rows = columns.pop("row", [None])
    row_columns = _transpose_records(rows) if rows[0] else {}
    return (
        dict(zip(prefix_conflicting_names(list(row_columns), list(columns)), row_columns.values()))
        | columns
    )


def prefix_conflicting_names(names: Sequence[str], fields: Sequence[str]) -> list[str]:
    return [f"row.{name}" if name in fields else name for name in names]
