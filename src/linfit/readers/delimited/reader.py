"""The reader of delimited text: a CSV file, or a sheet that was converted to text."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import filterfalse, islice

from linfit.errors import CellError, LinfitError
from linfit.numeric.sampling import sample_row_indexes
from linfit.parsing.column_names import has_matching_name
from linfit.parsing.fields import ColumnSelection, Field
from linfit.parsing.read_options import ReadOptions
from linfit.parsing.units import is_units_row
from linfit.readers import table
from linfit.readers.batch import Batch, DataRow
from linfit.readers.delimited.head_rows import trim_row
from linfit.readers.delimited.header import apply_requested_names
from linfit.readers.delimited.layout import Head, infer_layout
from linfit.readers.delimited.row_classifier import RowClassifier, select_data_rows
from linfit.readers.delimited.row_parser import RowParser
from linfit.readers.delimited.scanner import scan_blocks
from linfit.readers.encoding import (
    HEAD_BYTES,
    LongLineError,
    TextSource,
    decode_lines,
    find_head_end,
)
from linfit.readers.sample import SAMPLE_ROW_COUNT, TableSample
lazy from linfit.readers.delimited.transpose import transpose_text

_MAX_SEARCHED_ROWS = 2000
_MAX_FULLY_SAMPLED_BYTES = 4 << 20
_MAX_EXTRACTED_MATCHES = 2000  # With more matches in a block, the whole block is split.


def read_head(text: TextSource) -> tuple[bytes, bool]:
    """Return a small input, or about the first MiB of a large one, and whether it is large."""
    head, count = b"", 0
    try:
        for block in text.read_blocks(HEAD_BYTES):
            head, count = head + block, count + (block.count(b"\n") or block.count(b"\r"))
            if len(head) > _MAX_FULLY_SAMPLED_BYTES or (
                count > table.MAX_FULLY_SAMPLED_ROWS and len(head) >= HEAD_BYTES
            ):
                # The cut does not depend on block boundaries, so a pipe and a file give the same
                # head.
                return head[: find_head_end(head) + 1] or head, True
    except LongLineError:
        raise text.build_long_line_error(text.first_line + count) from None
    return head, count > table.MAX_FULLY_SAMPLED_ROWS


class TextTable(table.Table):
    def __init__(self, text: TextSource, options: ReadOptions) -> None:
        super().__init__(text.name, text.source, options)
        self.text = text
        self.head, self.is_large = read_head(text)
        self._head_lines = decode_lines(self.head)
        self.layout = infer_layout(Head(text.name, text.first_line, self._head_lines), options)
        if self.layout.end is not None:
            text.last_line = text.first_line + self.layout.end - 1
            self._head_lines = self._head_lines[: self.layout.end]
        schema = self.layout.schema
        self.cell_classifier, self.notices = schema.cell_classifier, self.layout.notices
        lines = self._head_lines[self.layout.start :]
        if self.is_large and not self.layout.has_line_breaks:
            lines = [lines[index] for index in sample_row_indexes(len(lines), SAMPLE_ROW_COUNT)]
        self.sample = self._build_sample(lines)
        self.first_column = schema.splitter.window.start if schema.splitter.window else 0
        self.has_header = self.layout.names is not None
        self.names = list(self.layout.names or [""] * schema.width)
        if not schema.splitter.is_spaced:
            requested_names = options.names + options.other_names
            self.names = apply_requested_names(self.names, self.layout.header_rows, requested_names)
        rows = (row for row in self.layout.header_rows if row != trim_row(self.names))
        self.unit_row = next((row for row in rows if is_units_row(row)), ())
        # Only these two delimiters imply a decimal separator.
        self.default_separator = {";": ",", ",": "."}.get(
            schema.splitter.separator if schema.width > 1 else "",
            options.inherited.default_separator or ".",
        )
        self.has_blank_rows = not self.layout.has_line_breaks

    def _read_data_blocks(self, size: int) -> Iterator[bytes]:
        return self.text.read_blocks(size, skip=self.layout.start)

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        row_count = table.choose_batch_size(self.sample, selection)
        block_size = min(row_count * len(self.head) // len(self._head_lines), table.MAX_BLOCK_BYTES)
        classifier = RowClassifier(self.layout, selection)
        row_parser = RowParser(self.name, classifier, self.text.first_line + self.layout.start)
        blocks = filter(None, self._read_data_blocks(max(block_size, 1)))
        return scan_blocks(blocks, self.text, row_parser, selection)

    def build_cell_error(
        self, row: DataRow, field: Field | None, cause: CellError | None
    ) -> LinfitError:
        error = super().build_cell_error(row, field, cause)
        is_first = row.line == self.text.first_line + self.layout.start
        if field and is_first and not cause and not self.has_header:
            return LinfitError(f"{error} If this row names the columns, add --header.")
        return error

    def search_cells(self, position: int, pattern: bytes = b"") -> Iterator[str]:
        if pattern == b"[.,]" and self.layout.schema.splitter.separator == ",":
            pattern = b'[."]'  # A comma within a cell requires quotes.
        for sample in self.search_rows(pattern) if self.is_large else [self.sample]:
            yield from filterfalse(
                self.cell_classifier.is_missing, map(str.strip, sample.get_texts(position))
            )

    def search_rows(self, pattern: bytes) -> Iterator[TableSample]:
        with suppress(LongLineError):  # The row parser reports a long line later, with its number.
            for block in self._read_data_blocks(HEAD_BYTES):
                offsets = [
                    match.start()
                    for match in islice(re.finditer(pattern, block), _MAX_EXTRACTED_MATCHES + 1)
                ]
                if len(offsets) > _MAX_EXTRACTED_MATCHES or (
                    offsets and (b'"' in block or b"\n" not in block)
                ):
                    yield self._build_sample(decode_lines(block))
                elif offsets:
                    starts = dict.fromkeys(block.rfind(b"\n", 0, offset) + 1 for offset in offsets)
                    lines = (
                        block[offset : block.find(b"\n", offset) + 1 or None] for offset in starts
                    )
                    yield self._build_sample(decode_lines(b"".join(lines)))

    def describe_name_location(self, name: str) -> str | None:
        rows = islice(self.layout.schema.splitter.split_rows(self._head_lines), _MAX_SEARCHED_ROWS)
        for _, (first, *cells) in ((index, row) for index, row in rows if row):
            if (
                has_matching_name(name, [first])
                and self.cell_classifier.count_values(map(str.strip, cells)) > 1
            ):
                return "It appears in the first column; if rows are the series, add --transpose."
        line = self.text.find_line(name) if len(name) > 2 else None
        if line and line > self.text.first_line + self.layout.start:
            return f"It appears on line {line}; if a table begins there, add --lines {line}:"
        return None

    def _build_sample(self, lines: list[str]) -> TableSample:
        return TableSample.from_rows(self.cell_classifier, select_data_rows(self.layout, lines))


def open_text_table(text: TextSource, options: ReadOptions, stack: ExitStack) -> TextTable:
    if options.transpose:
        text, options = transpose_text(text, options, stack)
    return TextTable(text, options)
