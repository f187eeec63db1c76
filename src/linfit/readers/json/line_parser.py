"""Finds the values in a block of JSON Lines with array operations.

Lines that have the same keys, order and spacing differ only in their values. One line of each such
layout is decoded, and the others are checked against it token by token.
"""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linfit.numeric.array_types import Indexes, Mask
from linfit.parsing import DECODING_ERRORS
from linfit.parsing.cell_array import MAX_WINDOW_BYTES, CellArray, TextBuffer
from linfit.readers.json.table_search import KeyPath, extract_values

_LF, _CR, _QUOTE, _COLON, _BACKSLASH, _ZERO = b'\n\r":\\0'
_DELIMITERS = b",:[]}\n"
_MAX_LAYOUT_COUNT = 8  # in one block; the lines of any further layouts are decoded
_MAX_BARE_BYTES = 64
_BARE_VALUE = re.compile(rb"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|null|true|false")
_INVALID_ESCAPE = re.compile(rb"\\(?![/bfnrt]|u[0-9a-fA-F]{4})")


class MatchedLines(NamedTuple):
    offsets: Indexes  # of the lines whose values were found, ascending
    cells: dict[int, CellArray]  # by column position, with a cell for each of those lines
    other_offsets: list[int]  # of the lines that must be decoded


class LineMatcher:
    def __init__(self, data: bytes) -> None:
        """`data` is a normalised block."""
        self._buffer = TextBuffer(data)
        codes = self._buffer.codes
        self.line_ends = np.flatnonzero(codes == _LF)
        self._backslashes = np.zeros(0, np.intp)
        invalid = [np.flatnonzero((codes < 0x20) & (codes != _LF) & (codes != _CR))]
        if b"\\" in data:
            self._backslashes = np.flatnonzero(codes == _BACKSLASH)
            data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            invalid.append(
                np.array([match.start() for match in _INVALID_ESCAPE.finditer(data)], np.intp)
            )
            codes = np.frombuffer(data, np.uint8)
        self._is_open = np.ones(len(self.line_ends), bool)
        self._is_open[self.line_ends.searchsorted(np.concatenate(invalid))] = False

        is_event = codes == _QUOTE
        for delimiter in _DELIMITERS:
            if bytes([delimiter]) in data:
                is_event |= codes == delimiter
        events = np.flatnonzero(is_event)
        event_codes = codes.take(events)
        is_quote = event_codes == _QUOTE
        is_inside = np.logical_xor.accumulate(is_quote)
        if is_inside[event_codes == _LF].any():  # A string is not closed, so no token is certain.
            self._is_open[:] = False
            is_inside[:] = False
        delimiter_events = np.flatnonzero(~(is_quote | is_inside))
        self._ends, self._delimiters = events[delimiter_events], event_codes[delimiter_events]
        self._starts = np.append(0, self._ends[:-1] + 1)
        self._quote_counts = np.diff(
            np.cumsum(is_quote, dtype=np.int32)[delimiter_events], prepend=0
        )
        stops = np.flatnonzero(self._delimiters == _LF) + 1
        self._token_counts = np.diff(stops, prepend=0)
        self._first_tokens = stops - self._token_counts

    def match(self, paths: Mapping[int, KeyPath]) -> MatchedLines:
        """Find the value at each of `paths`. A string loses its quotes, and null is empty."""
        line_count = len(self.line_ends)
        is_matched = np.zeros(line_count, bool)
        spans = {position: np.zeros((2, line_count), np.intp) for position in paths}
        for _ in range(_MAX_LAYOUT_COUNT):
            if not self._is_open.any():
                break
            example = int(self._is_open.argmax())
            lines = np.flatnonzero(
                self._is_open & (self._token_counts == self._token_counts[example])
            )
            self._is_open[example] = False
            if layout := self._decode_layout(example, paths):
                is_match, cells = self._match_layout(lines, *layout)
                lines = lines[is_match]
                is_matched[lines], self._is_open[lines] = True, False
                for position, values in cells.items():
                    spans[position][:, lines] = values.starts[is_match], values.ends[is_match]
        offsets = np.flatnonzero(is_matched)
        cells = {
            position: self._unescape(CellArray(self._buffer, *span.take(offsets, axis=1)))
            for position, span in spans.items()
        }
        return MatchedLines(offsets, cells, np.flatnonzero(~is_matched).tolist())

    def _unescape(self, cells: CellArray) -> CellArray:
        """Return `cells` with their escape sequences decoded."""
        if not len(self._backslashes):
            return cells
        counts_before = self._backslashes.searchsorted([cells.starts, cells.ends])
        escaped_rows = np.flatnonzero(counts_before[0] != counts_before[1])
        if not len(escaped_rows):
            return cells
        codes, representatives = cells[escaped_rows].factorize(MAX_WINDOW_BYTES)
        literals = '","'.join(cells[escaped_rows[representatives]].to_texts())
        decoded = CellArray.from_texts(json.loads(f'["{literals}"]'))[codes]
        offset = len(self._buffer.data)
        cells.starts[escaped_rows] = decoded.starts + offset
        cells.ends[escaped_rows] = decoded.ends + offset
        buffer = TextBuffer(self._buffer.data + decoded.buffer.data)
        return CellArray(buffer, cells.starts, cells.ends)

    def _decode_layout(
        self, line: int, paths: Mapping[int, KeyPath]
    ) -> tuple[list[tuple[bytes, bytes, bool]], dict[int, int]] | None:
        """Return a line's tokens as (text, delimiter, is_value), and each path's token index."""
        tokens = slice(
            self._first_tokens[line], self._first_tokens[line] + self._token_counts[line]
        )
        texts = CellArray(self._buffer, self._starts[tokens], self._ends[tokens]).to_bytes()
        layout = [
            (text, bytes([delimiter]), delimiter != _COLON and text.strip()[:1] not in b"{")
            for text, delimiter in zip(texts, self._delimiters[tokens].tolist())
        ]
        # Each value is replaced with the index of its token.
        numbered = b"".join(
            (b"%d" % index if is_value else text) + delimiter
            for index, (text, delimiter, is_value) in enumerate(layout)
        )
        try:
            record = json.loads(numbered.decode(errors=DECODING_ERRORS))
        except ValueError, RecursionError:
            return None
        if not isinstance(record, dict):
            return None
        indexes = {position: extract_values([record], path)[0] for position, path in paths.items()}
        indexes = {position: index for position, index in indexes.items() if index != ""}
        return (layout, indexes) if all(type(index) is int for index in indexes.values()) else None

    def _match_layout(
        self,
        lines: Indexes,
        layout: list[tuple[bytes, bytes, bool]],
        token_by_position: Mapping[int, int],
    ) -> tuple[Mask, dict[int, CellArray]]:
        is_match, first_tokens, values = np.ones(len(lines), bool), self._first_tokens[lines], {}
        for index, (text, delimiter, is_value) in enumerate(layout):
            tokens = first_tokens + index
            cells = CellArray(self._buffer, self._starts.take(tokens), self._ends.take(tokens))
            is_match &= self._delimiters.take(tokens) == delimiter[0]
            if not is_value:
                is_match &= (cells.ends - cells.starts == len(text)) & cells.ends_with(text)
                continue
            is_valid, values[index] = self._parse_values(cells, self._quote_counts.take(tokens))
            is_match &= is_valid
        return is_match, {position: values[index] for position, index in token_by_position.items()}

    def _parse_values(
        self, tokens: CellArray, quote_counts: NDArray[np.int32]
    ) -> tuple[Mask, CellArray]:
        """Return which tokens are a valid JSON scalar after at most one space, and their text."""
        codes, ends = self._buffer.codes, tokens.ends
        starts = tokens.starts + (codes.take(tokens.starts) == ord(" "))
        first_codes = codes.take(starts)
        is_string = (quote_counts == 2) & (first_codes == _QUOTE) & (codes.take(ends - 1) == _QUOTE)
        is_valid = is_string
        if not is_string.all():
            bare = CellArray(self._buffer, np.where(is_string, ends, starts), ends)
            template_codes, representatives = bare.factorize(_MAX_BARE_BYTES, masks_digits=True)
            is_bare = np.array(
                [bool(_BARE_VALUE.fullmatch(text)) for text in bare[representatives].to_bytes()]
            )
            digit_starts = starts + (first_codes == ord("-"))
            has_leading_zero = codes.take(digit_starts) == _ZERO
            has_leading_zero &= codes.take(digit_starts + 1, mode="clip") - np.uint8(_ZERO) < 10
            is_valid = is_string | (is_bare.take(template_codes) & ~has_leading_zero)
        ends = np.where(first_codes == ord("n"), starts, ends - is_string)
        return is_valid, CellArray(self._buffer, starts + is_string, ends)
