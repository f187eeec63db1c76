"""Finds the records and cells of a block of text with array operations.

It splits the regular records exactly as `Splitter` would, and flags all others for the row parser.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from linfit.numeric.array_types import Bytes, Indexes, Mask
from linfit.parsing import DECODING_ERRORS
from linfit.parsing.cell_array import CellArray, TextBuffer
from linfit.readers.delimited.splitter import SPACES, WIDE_SPACES, Splitter
from linfit.readers.encoding import MAX_LINE_BYTES, normalize_block

LF, CR, SPACE, TAB, QUOTE, HASH = b'\n\r \t"#'
_SUBSTITUTE_SEPARATOR = b"\x1a"  # It replaces a multi-byte separator. No normalised block has one.


class TokenizedBlock(Sequence[str]):
    """A sequence of the text of each line. A record is one line, unless a quote spans lines."""

    def __init__(self, data: bytes, splitter: Splitter, has_comments: bool, width: int) -> None:
        self.data = data = normalize_block(data)
        self._splitter, self._width = splitter, width
        self._separator = splitter.separator[0].encode()
        if len(self._separator) > 1:
            data, self._separator = (
                data.replace(self._separator, _SUBSTITUTE_SEPARATOR),
                _SUBSTITUTE_SEPARATOR,
            )
        self.buffer = TextBuffer(data)
        codes = self.buffer.codes
        self._has_quotes = b'"' in data and splitter.separator != WIDE_SPACES
        self._is_line_end = codes == LF
        self._is_boundary = self._find_separators(codes)
        self._is_boundary |= self._is_line_end
        self._comment_lines = self._find_comment_lines() if has_comments else np.zeros(0, np.intp)
        self.irregular_lines = [self._comment_lines]  # arrays of line offsets, in any order
        self.has_multiline_records = False
        self.suspect_lines = self._escape_offsets = np.zeros(0, np.intp)

        boundaries = (
            self._find_unquoted_boundaries()
            if self._has_quotes
            else np.flatnonzero(self._is_boundary)
        )
        self._index_records(boundaries)
        self._index_cells(boundaries)
        self.line_count = len(self.line_ends) if self.has_multiline_records else self.record_count
        if self.has_multiline_records:
            self.suspect_lines = self._find_suspect_lines()
        del self._is_boundary, self._is_line_end

    def __len__(self) -> int:
        return self.line_count

    def __getitem__(self, offset: Any) -> Any:
        start = self.line_ends[offset - 1] + 1 if offset else 0
        line = self.buffer.data[start : self.line_ends[offset]].removesuffix(b"\r")
        return line.replace(_SUBSTITUTE_SEPARATOR, self._splitter.separator.encode()).decode(
            errors=DECODING_ERRORS
        )

    @cached_property
    def line_ends(self) -> Indexes:
        return np.flatnonzero(self.buffer.codes == LF)

    @cached_property
    def record_lines(self) -> Indexes:
        """The offset of each record's first line."""
        if self.has_multiline_records:
            return self.line_ends.searchsorted(self._record_starts)
        return np.arange(self.record_count)

    def get_cells(self, position: int) -> CellArray:
        """Return one column without its quotes. A record that is too short has an empty cell."""
        window = self._splitter.window
        if window and position not in window:
            return CellArray(self.buffer, self._record_ends, self._record_ends)
        starts, ends = self._get_raw_spans(position)
        if self._has_quotes:
            codes = self.buffer.codes
            if self._splitter.is_padded:
                starts = _skip_spaces(codes, starts, ends)
            is_quoted = (codes.take(starts) == QUOTE) & (ends - starts > 1)
            starts, ends = starts + is_quoted, ends - is_quoted
        return CellArray(self.buffer, starts, ends)

    def get_record_texts(self, records: Indexes, max_cell_count: int | None = None) -> CellArray:
        """Return some whole records, or only their first cells."""
        ends = self._record_ends[records]
        if max_cell_count is not None:
            last_ends = self._get_raw_spans(max_cell_count - 1)[1][records]
            ends = np.where(self.cell_counts[records] > max_cell_count, last_ends, ends)
        return CellArray(self.buffer, self._record_starts[records], ends)

    def has_escapes(self, cells: CellArray) -> Mask | None:
        """Return which cells have a doubled quote or a line break, or None if none can have."""
        offsets = self._escape_offsets
        if not len(offsets):
            return None
        return offsets.searchsorted(cells.ends) > offsets.searchsorted(cells.starts)

    def _get_raw_spans(self, position: int) -> tuple[Indexes, Indexes]:
        boundaries, stride = self._boundaries, self._stride
        if position >= self._max_cell_count:
            return self._record_ends, self._record_ends
        if stride:
            starts = boundaries[position - 1 :: stride] + 1 if position else self._record_starts
            ends = boundaries[position::stride]
        else:
            indexes = self._first_cells + position
            if self._filled_cells is not None:
                indexes = self._filled_cells.take(indexes, mode="clip")
            ends = boundaries.take(indexes, mode="clip")
            starts = np.where(indexes > 0, boundaries.take(indexes - 1, mode="clip") + 1, 0)
        if b"\r" in self.data and not self._splitter.is_spaced:
            ends = ends - (self.buffer.codes.take(ends - 1) == CR)
        if not stride:
            starts = np.where(self.cell_counts > position, starts, ends)
        return starts, np.ascontiguousarray(ends)

    def _find_separators(self, codes: Bytes) -> Mask:
        if not self._splitter.is_spaced:
            return np.equal(codes, self._separator[0])
        is_space, is_tab = codes == SPACE, codes == TAB
        is_blank: Mask = is_space | is_tab
        if self._splitter.separator == SPACES:
            return is_blank | (codes == CR) if b"\r" in self.data else is_blank
        is_edge = is_blank | (codes == LF) | (codes == CR)
        is_wide: Mask = (
            is_tab | (codes == CR) | (is_space & (np.roll(is_edge, 1) | np.roll(is_edge, -1)))
        )
        return is_wide

    def _find_comment_lines(self) -> Indexes:
        """Return the lines that have a # and begin with it, or with what may be white space."""
        if b"#" not in self.data:
            return np.zeros(0, np.intp)
        codes = self.buffer.codes
        lines = self.line_ends.searchsorted(np.flatnonzero(codes == HASH))
        starts = _skip_spaces(codes, np.append(0, self.line_ends + 1)[lines], self.line_ends[lines])
        first_codes = codes[starts]
        # C2, E1, E2 and E3 are the first bytes of the spaces outside ASCII.
        is_comment = (
            (first_codes == HASH)
            | (first_codes < SPACE)
            | np.isin(first_codes, [0xC2, 0xE1, 0xE2, 0xE3])
        )
        comment_lines: Indexes = lines[is_comment]
        return comment_lines

    def _find_unquoted_boundaries(self) -> Indexes:
        codes = self.buffer.codes
        quotes = np.flatnonzero(codes == QUOTE)
        may_open, may_close = self._locate_quotes(quotes)
        if (
            len(quotes) % 2
            or not (may_open[::2].all() and may_close[1::2].all())
            or self._has_quoted_comment(quotes)
        ):
            quotes = quotes[self._select_quotes_by_line(quotes, may_open, may_close)]
        span_lengths = np.diff(quotes, prepend=0, append=len(codes))
        is_inside = np.repeat(np.arange(len(span_lengths)) % 2 == 1, span_lengths)
        line_breaks, closers = np.flatnonzero(is_inside & self._is_line_end), quotes[1::2]
        escapes = [line_breaks, closers[codes.take(closers + 1) == QUOTE]]
        if b"\t" in self.data:
            escapes.append(np.flatnonzero(is_inside & self._is_boundary & (codes == TAB)))
        self._escape_offsets = np.sort(np.concatenate(escapes))
        self.has_multiline_records = len(line_breaks) > 0
        return np.flatnonzero(np.greater(self._is_boundary, is_inside, out=is_inside))

    def _locate_quotes(self, quotes: Indexes) -> tuple[Mask, Mask]:
        """Return which quotes are placed to open a cell, and which to close one.

        The quotes of a doubled pair count as closing the cell and opening it again.
        """
        codes, before = self.buffer.codes, quotes - 1  # Index −1 is the last byte, which is LF.
        may_open = codes.take(before) == QUOTE
        while (
            self._splitter.is_padded
            and (is_space := (codes.take(before) == SPACE) & ~self._is_boundary.take(before)).any()
        ):
            before = before - is_space
        following = codes.take(quotes + 1)
        may_close = self._is_boundary.take(quotes + 1) | (following == QUOTE) | (following == CR)
        return may_open | self._is_boundary.take(before), may_close

    def _has_quoted_comment(self, quotes: Indexes) -> bool:
        """Return whether a quote that is open at either end of a possible comment spans lines."""
        lines = self._comment_lines
        if not len(lines):
            return False
        line_ends = self.line_ends[np.concatenate([lines, np.maximum(lines - 1, 0)])]
        return bool((quotes.searchsorted(line_ends) % 2).any())

    def _select_quotes_by_line(self, quotes: Indexes, may_open: Mask, may_close: Mask) -> Mask:
        """Return the quotes of the lines that are well formed by themselves, and flag the others.

        In a line where no quote begins a cell, as in 5" disk, all quotes are ordinary text.
        """
        lines, line_count = self.line_ends.searchsorted(quotes), len(self.line_ends)
        counts = np.bincount(lines, minlength=line_count)
        ranks = np.arange(len(quotes)) - (np.cumsum(counts) - counts)[lines]
        is_malformed = counts % 2 == 1
        is_malformed[lines[~np.where(ranks % 2, may_close, may_open)]] = True
        is_quoted = np.zeros(line_count, bool)
        is_quoted[lines[may_open & (self.buffer.codes.take(quotes - 1) != QUOTE)]] = True
        self.irregular_lines.append(np.flatnonzero(is_malformed & is_quoted))
        is_selected: Mask = ~is_malformed[lines]
        return is_selected

    def _find_suspect_lines(self) -> Indexes:
        """Return the lines within a quote that have enough separators to be rows of their own.

        A stray quote may have swallowed them, if their record has another width or if its first
        line is a full row too.
        """
        counts = np.diff(np.flatnonzero(self._is_boundary).searchsorted(self.line_ends), prepend=-1)
        is_full, first_lines = counts >= self._width, self.record_lines
        is_ambiguous = is_full[first_lines] | (self.cell_counts != self._width)
        is_full[first_lines] = False
        return np.flatnonzero(
            is_full & np.repeat(is_ambiguous, np.diff(first_lines, append=len(counts)))
        )

    def _index_records(self, boundaries: Indexes) -> None:
        """Find the last boundary of each record. Usually, all have the same number of them."""
        line_count, self._stride = int(np.count_nonzero(self._is_line_end)), 0
        stride, remainder = divmod(len(boundaries), line_count)
        if stride and not remainder and not self.has_multiline_records:
            if self._is_line_end.take(boundaries[stride - 1 :: stride]).all():
                self._stride = stride
                self._record_ends = self.line_ends = boundaries[stride - 1 :: stride]
        if not self._stride:
            self._last_boundaries = np.flatnonzero(self._is_line_end.take(boundaries))
            self._record_ends = boundaries[self._last_boundaries]
        self.record_count = len(self._record_ends)
        if self.has_multiline_records:
            is_too_long = self._record_ends - self._record_starts >= MAX_LINE_BYTES
            self.irregular_lines.append(self.record_lines[is_too_long])

    @property
    def _record_starts(self) -> Indexes:
        starts = np.zeros(self.record_count, np.intp)
        np.add(self._record_ends[:-1], 1, out=starts[1:])
        return starts

    def _index_cells(self, boundaries: Indexes) -> None:
        """Count the cells of each record. Between spaces, only the non-empty ones count."""
        self._boundaries = boundaries
        self._filled_cells: Indexes | None = None
        stride = self._stride
        if (
            self._splitter.is_spaced
            and not (is_filled := np.diff(boundaries, prepend=-1) > 1).all()
        ):
            last_boundaries = slice(stride - 1, None, stride) if stride else self._last_boundaries
            stops = np.cumsum(is_filled)[last_boundaries]
            self._filled_cells, self._stride = np.flatnonzero(is_filled), 0
        elif not stride:
            stops = self._last_boundaries + 1
        if self._stride:
            self.cell_counts: Indexes = np.broadcast_to(stride, self.record_count)
        else:
            self.cell_counts = np.diff(stops, prepend=0)
            self._first_cells = stops - self.cell_counts
        self._max_cell_count = self._stride or int(self.cell_counts.max())


def _skip_spaces(codes: Bytes, starts: Indexes, ends: Indexes) -> Indexes:
    """Advance each start to its first byte that is no space, or to its end."""
    starts, rows = starts.copy(), np.arange(len(starts))
    while len(rows := rows[(codes[starts[rows]] == SPACE) & (starts[rows] < ends[rows])]):
        starts[rows] += 1
    return starts
