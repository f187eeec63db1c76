"""Transposes a table in memory, so that it can be read as ordinary text."""

import csv
import io
from contextlib import ExitStack
from itertools import zip_longest

from linfit.errors import LinfitError
from linfit.parsing.cell_classifier import resembles_number
from linfit.parsing.read_options import ReadOptions
from linfit.readers.delimited.dialect import infer_schema
from linfit.readers.delimited.splitter import Splitter
from linfit.readers.encoding import TextSource, decode_lines
from linfit.readers.source import PipeStream

MAX_BYTES, MAX_CELL_COUNT = 64 << 20, 5_000_000


def transpose_text(
    text: TextSource, options: ReadOptions, stack: ExitStack
) -> tuple[TextSource, ReadOptions]:
    """Return the transposed text, and the options with which to read it."""
    lines = _read_all_lines(text)
    splitter = _infer_splitter(lines, options)
    max_width = max(
        len(line.split()) if splitter.is_spaced else line.count(splitter.separator)
        for line in lines
    )
    if len(lines) * max_width > MAX_CELL_COUNT:
        raise _build_size_error(text)
    rows = [
        cells for _, cells in splitter.split_rows(lines) if any(cells) and not _is_comment(cells)
    ]
    separator = splitter.separator if splitter.separator in ",;|" else "\t"
    output = io.StringIO()
    csv.writer(output, delimiter=separator, lineterminator="\n").writerows(
        zip_longest(*rows, fillvalue="")
    )
    options = options._replace(delimiter=separator, encoding="utf-8")
    data = io.BytesIO(output.getvalue().encode())
    return TextSource(PipeStream(f"{text.name}, transposed", data, stack), options), options


def _is_comment(cells: list[str]) -> bool:
    """A row such as "# of cells,1,2,3" is a series and not a comment."""
    has_numbers = len(cells) > 1 and all(map(resembles_number, filter(None, cells[1:4])))
    return cells[0].startswith("#") and not (has_numbers and any(cells[1:4]))


def _read_all_lines(text: TextSource) -> list[str]:
    data = text.read_all(MAX_BYTES)
    if data is None or data.count(b"\n") > MAX_CELL_COUNT // 2:
        raise _build_size_error(text)
    return decode_lines(data + b"\n")


def _infer_splitter(lines: list[str], options: ReadOptions) -> Splitter:
    """Infer the delimiter from the start of each line, because a row may be very long."""
    schema = infer_schema([line[:2000] for line in lines[:200]], options)
    return schema.splitter if schema else Splitter(options.delimiter or ",")


def _build_size_error(text: TextSource) -> LinfitError:
    return LinfitError(
        f"{text.name} exceeds the limit for --transpose: {MAX_BYTES >> 20} MiB and "
        f"{MAX_CELL_COUNT:,} cells. Write its series as columns."
    )
