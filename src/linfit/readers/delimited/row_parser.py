"""Parses the rows whose meaning depends on what follows them.

Text rows and empty rows are buffered, and so are labelled rows after them. At the end of the input,
they are the table's footer. If data follows, they are part of the table or begin another.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from linfit.errors import CellError, LinfitError, quote_text
from linfit.parsing.column import MISSING
from linfit.readers.batch import DataRow
from linfit.readers.delimited.row_classifier import ClassifiedRow, RowClassifier
from linfit.readers.delimited.schema import RowKind
from linfit.readers.delimited.splitter import OpenQuoteError
from linfit.readers.exclusions import ExclusionCounts, ExclusionReason
from linfit.readers.summary_labels import MAX_SUMMARY_ROWS, LabelRank, rank_label

MAX_TEXT_ROWS = 1000  # More consecutive text rows than this end the table.


class BlockOutcome(NamedTuple):
    """The result of parsing one block."""

    rows: list[DataRow]
    ignored: ExclusionCounts
    parsed_ranges: list[range]  # The line offsets that the row parser handled.
    # The number of lines consumed. It is not all if the block ends within a quote.
    consumed_count: int
    error: LinfitError | None  # Raised after `rows`, unless one of them has an earlier error.


class _PendingRows:
    def __init__(self) -> None:
        self.labelled: list[DataRow] = []
        self.text: list[DataRow] = []
        self.empty: list[range] = []
        self.footer_count, self.footer_lines = 0, list[int]()
        self.has_blank = self.has_summary = False
        # The number and text of a line after which data is an error.
        self.table_end: tuple[int, str] | None = None


class RowParser:
    def __init__(self, name: str, classifier: RowClassifier, first_line: int) -> None:
        self.name, self.classifier, self.schema = name, classifier, classifier.schema
        self.next_line = first_line  # The line number at which the next block begins.
        self._rows: list[DataRow] = []
        self._ignored = ExclusionCounts()
        self._pending: _PendingRows | None = None
        self._has_data = False

    def parse(self, lines: Sequence[str], offsets: Iterable[int], is_last: bool) -> BlockOutcome:
        """Parse the lines at `offsets`, and the following lines while any rows are buffered.

        The caller guarantees that all other lines are data, or blank lines between data.
        """
        parsed_ranges, position, consumed_count, fatal_error = [], 0, len(lines), None
        if self._pending and lines:
            offsets = chain([0], offsets)
        try:
            for start in offsets:
                if start < position:
                    continue
                if start > position:
                    self._has_data = True
                try:
                    position = start
                    position = self._parse_row(lines, start, is_last)
                    while self._pending and position < len(lines):
                        position = self._parse_row(lines, position, is_last)
                finally:
                    parsed_ranges.append(range(start, position))
        except OpenQuoteError:
            consumed_count = position
        except LinfitError as error:
            consumed_count, fatal_error = position, error
        if position < consumed_count:
            self._has_data = True
        self.next_line += consumed_count
        if is_last and not fatal_error:
            self._flush_as_footer()
        outcome = BlockOutcome(
            self._rows, self._ignored, parsed_ranges, consumed_count, fatal_error
        )
        self._rows, self._ignored = [], ExclusionCounts()
        return outcome

    def _parse_row(self, lines: Sequence[str], offset: int, is_last: bool) -> int:
        line, line_number, next_offset = lines[offset], self.next_line + offset, offset + 1
        if "#" in line and self.schema.is_comment(line):
            self._dispatch_row(self.classifier.classify_comment(line_number, line), line)
            return next_offset
        try:
            cells, next_offset = self.schema.splitter.split_row(lines, offset)
        except OpenQuoteError as error:
            if error.may_close_later and not is_last:
                raise
            quote_error = CellError(f"{quote_text(line)} opens a quote that is never closed")
            self._dispatch_row(
                ClassifiedRow(
                    RowKind.DATA, self.classifier.build_malformed_row(line_number, quote_error)
                ),
                line,
            )
            return next_offset
        if next_offset > offset + 1:
            continuation_lines = [lines[index] for index in range(offset + 1, next_offset)]
            starts_in_full_row = (
                len(self.schema.splitter.split_ignoring_quotes(line)) >= self.schema.width
            )
            is_suspect = starts_in_full_row or len(cells) != self.schema.width
            if is_suspect and self.classifier.contains_data_row(continuation_lines):
                raise LinfitError(
                    f"{self.name}, line {line_number}: {quote_text(line)} opens a quote that "
                    f"swallows the rows up to line {self.next_line + next_offset - 1}. Remove the "
                    "quote, or close it."
                )
        pending = self._pending
        if pending and pending.footer_count > MAX_TEXT_ROWS and self.classifier.is_prose(cells):
            pending.footer_count += 1
        else:
            self._dispatch_row(self.classifier.classify_row(line_number, cells, line), line)
        return next_offset

    def _dispatch_row(self, classified: ClassifiedRow, line: str) -> None:
        kind, row, label = classified
        is_past_end = self._pending and self._pending.table_end
        if is_past_end and kind is RowKind.DATA and not row.error:
            if all(result is None for result in row.results):
                kind = RowKind.TEXT  # Its values are outside the columns in use.
        if label and self._pending and len(self._pending.labelled) < MAX_SUMMARY_ROWS:
            self._pending.labelled.append(row)
            self._pending.has_summary |= rank_label(label) is LabelRank.LIKELY
        elif label or kind is RowKind.DATA or (kind is RowKind.PARTIAL and not self._pending):
            if self._pending:
                self._flush_as_data(self._pending)
            self._has_data = True
            self._rows.append(row)
        elif kind in (RowKind.COMMENT, RowKind.HEADER):
            reason = ExclusionReason.COMMENT if kind is RowKind.COMMENT else ExclusionReason.HEADER
            self._ignored.add(reason, 1, [row.line])
            if kind is RowKind.HEADER and self._pending and self._pending.text:
                title = self._pending.text[0]
                self._end_table(title.line, self.schema.splitter.separator.join(title.cells))
        elif kind in (RowKind.BLANK, RowKind.EMPTY):
            if self._has_data:
                self._buffer_blank(row.line, is_row=kind is RowKind.EMPTY)
        else:
            self._buffer_text(row, line, is_names=kind is RowKind.NAMES)

    def _get_pending(self) -> _PendingRows:
        """Return the buffer. Labelled rows without a LIKELY label, such as Standard, were data."""
        pending = self._pending
        if pending and pending.labelled and not (pending.has_summary or pending.table_end):
            self._flush_as_data(pending)
        self._pending = self._pending or _PendingRows()
        return self._pending

    def _buffer_blank(self, line_number: int, is_row: bool) -> None:
        pending = self._get_pending()
        pending.has_blank = True
        if is_row:
            is_adjacent = pending.empty and pending.empty[-1].stop == line_number
            pending.empty.append(
                range(pending.empty.pop().start if is_adjacent else line_number, line_number + 1)
            )

    def _buffer_text(self, row: DataRow, line: str, is_names: bool) -> None:
        pending = self._get_pending()
        pending.footer_count += 1
        if pending.footer_count <= MAX_TEXT_ROWS:
            pending.footer_lines.append(row.line)
            pending.text += [] if row.status == MISSING else [row]
        is_new_header = is_names and self._has_data  # Above all data, it is an invalid row.
        if is_new_header or pending.has_blank or pending.footer_count > MAX_TEXT_ROWS:
            self._end_table(row.line, line)

    def _end_table(self, line_number: int, line: str) -> None:
        pending = self._get_pending()
        pending.table_end = pending.table_end or (line_number, line)

    def _flush_as_data(self, pending: _PendingRows) -> None:
        """Emit the buffered rows as data, because a data row follows them."""
        self._pending = None
        if pending.table_end:
            line_number, line = pending.table_end
            raise LinfitError(
                f"{self.name}, line {line_number}: {quote_text(line)} ends the table, but more "
                f"data follows. Choose one table with --lines :{line_number - 1} or --lines "
                f"{line_number}:"
            )
        rows = pending.text + pending.labelled
        rows += map(self.classifier.build_empty_row, chain.from_iterable(pending.empty))
        self._rows += sorted(rows, key=lambda row: row.line)

    def _flush_as_footer(self) -> None:
        pending, self._pending = self._get_pending(), None
        self._rows += pending.labelled
        if pending.footer_count:
            self._ignored.add(ExclusionReason.FOOTER, pending.footer_count, pending.footer_lines)
