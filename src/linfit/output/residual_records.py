"""Residuals as CSV or JSON. The text is assembled a column at a time, not a value at a time."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linfit.numeric.float_text import serialize_array
from linfit.numeric.label_array import LabelArray
from linfit.output.serialization import escape_csv_text, prefix_conflicting_names
from linfit.reports.residuals import RESIDUAL_FIELDS, OutputColumn, ResidualBatch

type _Column = OutputColumn | None
type _Columns = Mapping[str, _Column]

_CHUNK_ROWS = 2048  # The text of this many rows stays in the processor's cache.
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class _RowFormat(NamedTuple):
    """A row is `head`, a comma and a key before each float, and `tail`.

    `head` and `tail` are printf-style templates. Each of their arguments has a value for each row.
    """

    head: bytes
    head_arguments: list[list[Any]]
    tail: bytes
    tail_arguments: list[list[Any]]
    keys: Sequence[bytes] = ()
    null: bytes = b""


def write_residuals(
    batches: Iterable[ResidualBatch], kept_names: Sequence[str], output_format: str
) -> None:
    write = sys.stdout.buffer.write
    if output_format == "csv":
        names = [*prefix_conflicting_names(kept_names, RESIDUAL_FIELDS), *RESIDUAL_FIELDS]
        header = _to_bytes(",".join(map(escape_csv_text, names)) + "\n")
        for batch in batches:
            write(header)
            header = b""
            head, floats, tail = _split_columns(batch)
            row_format = _build_csv_format([*batch.kept, *head.values()], list(tail.values()))
            sys.stdout.buffer.writelines(_format_rows(floats, row_format))
        return
    is_first = True
    for batch in batches:
        head, floats, tail = _split_columns(batch)
        row_format = _build_json_format(head, list(floats), tail, dict(zip(kept_names, batch.kept)))
        for text in _format_rows(floats, row_format):
            write(b"[" + text[1:] if is_first else text)
            is_first = False
    write(b"[\n]\n" if is_first else b"\n]\n")


def _split_columns(batch: ResidualBatch) -> tuple[_Columns, _Columns, _Columns]:
    """Return the columns before the floats, the floats, which are adjacent, and those after."""
    items = list(batch.columns.items())
    is_float = [getattr(column, "dtype", None) == np.float64 for _, column in items]
    start = is_float.index(True)
    stop = start + sum(is_float)
    return dict(items[:start]), dict(items[start:stop]), dict(items[stop:])


def _build_csv_format(head: Sequence[_Column], tail: Sequence[_Column]) -> _RowFormat:
    return _RowFormat(
        b",".join(_get_placeholder(column, b"") for column in head),
        _build_arguments(head, escape_csv_text),
        b"".join(b"," + _get_placeholder(column, b"") for column in tail) + b"\n",
        _build_arguments(tail, escape_csv_text),
    )


def _build_json_format(
    head: _Columns, float_names: Sequence[str], tail: _Columns, kept: _Columns
) -> _RowFormat:
    def format_key(name: str) -> bytes:
        return _to_bytes(_encode_json(name) + ":")

    def format_members(columns: _Columns) -> bytes:
        return b",".join(
            format_key(name).replace(b"%", b"%%") + _get_placeholder(column, b"null")
            for name, column in columns.items()
        )

    row = b"{" + format_members(kept) + b"}" if kept else b"null"
    return _RowFormat(
        b",\n{" + format_members(head),
        _build_arguments(head.values(), _encode_json),
        b"," + format_members(tail) + b',"row":' + row + b"}",
        _build_arguments([*tail.values(), *kept.values()], _encode_json),
        keys=list(map(format_key, float_names)),
        null=b"null",
    )


def _get_placeholder(column: _Column, null: bytes) -> bytes:
    if column is None:
        return null
    return b"%b" if isinstance(column, LabelArray) else b"%d"


def _build_arguments(
    columns: Iterable[_Column], format_text: Callable[[str], str]
) -> list[list[Any]]:
    arguments = []
    for column in columns:
        if isinstance(column, LabelArray):
            texts = [_to_bytes(format_text(text)) for text in column.categories]
            arguments.append(LabelArray(column.codes, texts).to_list())
        elif column is not None:
            arguments.append(column.tolist())
    return arguments


def _format_rows(floats: _Columns, row_format: _RowFormat) -> Iterator[bytes]:
    """Turn the JSON text of the matrix of `floats` into a template, so that it is never split."""
    head, head_arguments, tail, tail_arguments, keys, null = row_format
    columns: list[Any] = list(floats.values())
    stride = len(head_arguments) + len(keys) + len(tail_arguments)
    for start in range(0, len(columns[0]), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        matrix = np.column_stack([column[rows] for column in columns])
        text = b"," + serialize_array(matrix)[2:-2].replace(b"[", b"")
        if not np.isfinite(matrix).all():
            text = text.replace(b"null", null)
        if keys:
            text = text.replace(b",", b",%b")
        arguments = [*[b""] * len(head_arguments), *keys, *[b""] * len(tail_arguments)] * len(
            matrix
        )
        for index, values in enumerate(head_arguments):
            arguments[index::stride] = values[rows]
        for index, values in enumerate(tail_arguments, stride - len(tail_arguments)):
            arguments[index::stride] = values[rows]
        yield b"".join([head, text.replace(b"]", tail + head), tail]) % tuple(arguments)


def _to_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
