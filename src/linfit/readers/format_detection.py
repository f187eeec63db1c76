"""Detects the format of an input from its content, and lists its tables."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from linfit.errors import (
    LinfitError,
    UsageError,
)
from linfit.parsing.read_options import ReadOptions
from linfit.readers.delimited.reader import open_text_table
from linfit.readers.encoding import TextSource
from linfit.readers.source import Stream
from linfit.readers.table import Table
lazy from linfit.readers.excel.reader import open_sheets
lazy from linfit.readers.json.table import list_json_tables
lazy from linfit.readers.parquet import ParquetTable

TableOpeners = dict[str, Callable[[], Table]]  # By the table's location within its file.

_WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURES = (b"PAR1\x15", b"PAR1\x19")
_MARKUP_PATTERN = (
    r"(?i)[\s\ufeff]*(?:(?P<xml><\?xml\s)|MIME-Version:"
    r"|<(?:!doctype html|(?:html|head|meta|body|style|div|table)[\s>]))"
)
_STRING = r'"(?:[^"\\]|\\.)*"'
_ARRAY_LINE = rf"(?: *(?:{_STRING}|[-+.0-9eE]+|null|true|false) *[,\]]){{2,}} *\r?\n\["
_JSON_PATTERN = (
    rf'[\s\ufeff]*(?:\[\s*(?:\]\s*$|\{{\s*["}}]|\[\s*[-0-9"]|{_ARRAY_LINE})|\{{\s*{_STRING}\s*:)'
)


def detect_tables(
    source: Stream, options: ReadOptions, stack: ExitStack
) -> tuple[TableOpeners, str]:
    """Detect the format by content. Return the tables, and the word "sheet" or "table"."""
    source.rewind()
    start = source.read(5)
    if start.startswith(_WORKBOOK_SIGNATURES):
        return open_sheets(source, options, stack), "sheet"
    if start.startswith(_PARQUET_SIGNATURES):
        _reject_transpose(options)
        return {"": partial(ParquetTable, source, options)}, "table"
    text = TextSource(source, options)
    if markup := re.match(_MARKUP_PATTERN, text.leading_text):
        kind = "XML" if markup["xml"] else "a web page (HTML)"
        raise LinfitError(
            f"{source.name} is {kind}, despite its file name. Open it in a spreadsheet program, "
            "and save it as xlsx or CSV."
        )
    if options.delimiter or not re.match(_JSON_PATTERN, text.leading_text):
        return {"": partial(open_text_table, text, options, stack)}, "table"
    _reject_transpose(options)
    return list_json_tables(text, options), "table"


def _reject_transpose(options: ReadOptions) -> None:
    if options.transpose:
        raise UsageError(
            "--transpose is for text and workbooks. JSON and Parquet name their columns."
        )
