"""Splits lines into cells. A row is one line, unless a quoted cell contains line breaks."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from linfit.parsing.cell_classifier import Row
from linfit.readers.encoding import MAX_LINE_BYTES

SPACES = " "  # As a separator, this means any run of spaces and tabs.
WIDE_SPACES = "  "  # Two or more spaces, or a tab, so that a cell may contain single spaces.
SEPARATORS = ("\t", ";", "|", ",", SPACES)
WIDE_SPACES_PATTERN = r"[ \t]{2,}|\t"

_STRAY_QUOTE = "\ue000"


class OpenQuoteError(Exception):
    def __init__(self, may_close_later: bool) -> None:
        self.may_close_later = may_close_later


class Splitter(NamedTuple):
    separator: str
    is_padded: bool = False  # Spaces may precede an opening quote.
    window: range | None = None  # The table's columns, if other tables are next to it.

    @property
    def is_spaced(self) -> bool:
        return self.separator in (SPACES, WIDE_SPACES)

    def split_ignoring_quotes(self, line: str) -> Row:
        """Split a line at every separator, treating quotes as ordinary characters."""
        if self.separator == SPACES:
            return [cell for cell in line.replace("\t", " ").split(" ") if cell]
        if self.separator == WIDE_SPACES:
            return re.split(WIDE_SPACES_PATTERN, line.strip(" \t"))
        return line.split(self.separator)

    def split_row(self, lines: Sequence[str], start: int) -> tuple[Row, int]:
        """Return the cells of the row at line `start`, and the index of the next row's line."""
        if self.window is None:
            return self._split_full_row(lines, start)
        cells, next_index = self._split_full_row(lines, start)
        first, stop = self.window.start, self.window.stop
        return [""] * min(first, len(cells)) + cells[first:stop], next_index

    def _split_full_row(self, lines: Sequence[str], start: int) -> tuple[Row, int]:
        line = lines[start]
        if '"' not in line or self.separator == WIDE_SPACES:
            return self.split_ignoring_quotes(line), start + 1
        with suppress(csv.Error):
            return next(self._create_reader([self._prepare_line(line)], strict=True)), start + 1
        return self._split_multiline_row(lines, start)

    def _split_multiline_row(self, lines: Sequence[str], start: int) -> tuple[Row, int]:
        """Parse strictly, or a stray quote would join all rows up to the next one."""
        is_exhausted = False

        def generate_lines() -> Iterator[str]:
            nonlocal is_exhausted
            size = 0
            for index in range(start, len(lines)):
                size += len(lines[index]) + 1
                if size > MAX_LINE_BYTES and index > start:
                    return
                yield self._prepare_line(lines[index])
            is_exhausted = True

        reader = self._create_reader(generate_lines(), strict=True)
        try:
            return next(reader), start + reader.line_num
        except csv.Error:
            cells = self._split_leniently(self._prepare_line(lines[start]))
        if cells[-1].endswith("\n"):
            raise OpenQuoteError(is_exhausted)
        return cells, start + 1

    def split_rows(self, lines: Sequence[str], start: int = 0) -> Iterator[tuple[int, Row]]:
        """Yield each row with its line index, for layout inference. It accepts stray quotes."""
        trailing_quote = self.separator + '"'
        while start < len(lines):
            line = lines[start]
            try:
                is_single_line = '"' in line and (
                    line.endswith(trailing_quote) or line.lstrip()[0] == "#"
                )
                if is_single_line:
                    cells, next_index = self.split_row([line], 0)[0], start + 1
                else:
                    cells, next_index = self.split_row(lines, start)
            except OpenQuoteError:
                cells, next_index = self.split_ignoring_quotes(line.replace('"', "")), start + 1
            yield start, cells
            start = next_index

    def split_stripped(self, line: str) -> Row:
        return [cell.strip() for cell in next(self.split_rows([line]))[1]]

    def _split_leniently(self, line: str) -> Row:
        """Python's lenient reader turns "2"5 into 25. Keep the quote, to make it invalid."""
        delimiter = re.escape(self.separator)
        closed_cell_pattern = rf'((?:^|{delimiter}) *"(?:[^"]|"")*"(?!"))(?= *[^ \n{delimiter}])'
        line = re.sub(closed_cell_pattern, rf"\1{_STRAY_QUOTE}", line)
        cells = next(self._create_reader([line], strict=False))
        return [cell.replace(_STRAY_QUOTE, '"') for cell in cells]

    def _prepare_line(self, line: str) -> str:
        if self.separator == SPACES:
            line = line.replace("\t", " ")
        return line.rstrip(" ") + "\n"

    def _create_reader(self, lines: Iterable[str], strict: bool) -> Any:
        csv.field_size_limit(2 * MAX_LINE_BYTES)
        is_padded = self.is_padded or self.separator == SPACES
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=is_padded, strict=strict
        )
