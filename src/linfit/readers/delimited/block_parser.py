"""Parses the regular rows of a block of text, and lists the lines that the row parser must read.

A row is regular if the row parser would take it for data wherever it stood. This module has no
rules of its own for the others: it asks `RowClassifier` once for each template of a line.
"""

import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linfit.errors import CellError
from linfit.numeric.array_types import Indexes, Mask
from linfit.parsing.cell_array import MAX_WINDOW_BYTES, CellArray
from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column import INVALID, MISSING, VALID
from linfit.parsing.fields import ColumnSelection, Field, parse_fields
from linfit.readers.batch import Batch, DataRow, parse_batch
from linfit.readers.delimited.row_classifier import RowClassifier
from linfit.readers.delimited.row_parser import MAX_TEXT_ROWS
from linfit.readers.delimited.schema import RowKind
from linfit.readers.delimited.tokenizer import TokenizedBlock

# The roles of a record. TEXT, EMPTY and BLANK ones are regular only between two DATA records.
_DATA, _TEXT, _EMPTY, _BLANK, _IRREGULAR = range(5)
_ROLE_BY_KIND = {
    RowKind.DATA: _DATA,
    RowKind.PARTIAL: _TEXT,
    RowKind.TEXT: _TEXT,
    RowKind.EMPTY: _EMPTY,
    RowKind.BLANK: _BLANK,
}


type _Roles = NDArray[np.int8]


class ParsedBlock(NamedTuple):
    lines: TokenizedBlock
    batch: Batch  # Its line numbers are offsets within the block.
    irregular_offsets: list[int]


class BlockParser:
    """It changes no state, so threads can parse blocks concurrently."""

    def __init__(self, classifier: RowClassifier, selection: ColumnSelection) -> None:
        self._classifier, self._schema, self._selection = classifier, classifier.schema, selection
        self._header_values = list(self._find_header_values())

    def parse(self, data: bytes) -> ParsedBlock:
        schema = self._schema
        block = TokenizedBlock(data, schema.splitter, schema.has_comments, schema.width)
        get_cells = cache(block.get_cells)
        batch = parse_batch(
            block.record_lines, get_cells, self._selection, self.build_row_getter(block, 0)
        )
        roles = self._assign_roles(block, batch, get_cells)
        if not roles.any():
            return ParsedBlock(block, batch, [])
        is_irregular = roles == _IRREGULAR
        line_counts = np.diff(block.record_lines, append=len(block))
        offsets = np.flatnonzero(np.repeat(is_irregular, line_counts)).tolist()
        if (is_empty := roles == _EMPTY).any():
            batch = batch._replace(status=is_empty * np.int8(MISSING))
        is_kept = roles < _BLANK
        return ParsedBlock(block, batch if is_kept.all() else batch.select(is_kept), offsets)

    def build_row_getter(self, block: TokenizedBlock, first_line: int) -> Callable[[int], DataRow]:
        def get_row(line: int) -> DataRow:
            cells, _ = self._schema.splitter.split_row(block, line - first_line)
            return self._classifier.classify_row(line, cells, block[line - first_line]).row

        return get_row

    def _find_header_values(self) -> Iterator[tuple[Field, Fraction]]:
        """Yield a value by which to recognise a repeat of each header row that holds numbers."""
        fields = self._selection.fields
        for row in self._classifier.layout.header_rows:
            for field, result in zip(fields, parse_fields(fields, row + [""] * self._schema.width)):
                if result is not None and not isinstance(result, CellError):
                    yield field, Fraction(result)
                    break

    def _assign_roles(
        self, block: TokenizedBlock, batch: Batch, get_cells: Callable[[int], CellArray]
    ) -> _Roles:
        roles = np.zeros(block.record_count, np.int8)
        for mask in self._find_irregular_records(block, batch, get_cells):
            roles[mask] = _IRREGULAR
        is_ambiguous = self._find_ambiguous_records(batch, get_cells)
        has_wrong_width = self._find_wrong_width_records(block, roles)
        if has_wrong_width is not None:
            is_ambiguous = (
                has_wrong_width if is_ambiguous is None else is_ambiguous | has_wrong_width
            )
        if is_ambiguous is not None and len(
            records := np.flatnonzero(is_ambiguous & (roles == _DATA))
        ):
            roles[records] = _map_templates(block, records, None, self._classify_record)
            self._check_context(roles, batch)
        return roles

    def _find_irregular_records(
        self, block: TokenizedBlock, batch: Batch, get_cells: Callable[[int], CellArray]
    ) -> Iterator[Mask | Indexes]:
        flagged_lines = list(block.irregular_lines)
        if len(suspects := block.suspect_lines):
            has_row = cache(lambda line: self._classifier.contains_data_row([line]))
            flagged_lines.append(suspects[[has_row(block[offset]) for offset in suspects.tolist()]])
        if len(lines := np.concatenate(flagged_lines)):
            yield block.record_lines.searchsorted(lines, "right") - 1
        # A doubled quote or a line break cannot change whether a cell is a summary label.
        for position in self._classifier.used_positions:
            if (has_escapes := block.has_escapes(get_cells(position))) is not None:
                yield has_escapes
        for field, value in self._header_values:
            column = batch.columns[field]
            yield column.numbers.compare(operator.eq, value) & (column.get_statuses() == VALID)

    def _find_ambiguous_records(
        self, batch: Batch, get_cells: Callable[[int], CellArray]
    ) -> Mask | None:
        """Return the records that have no value, an invalid cell, or words in place of a date."""
        statuses = [batch.columns[field].status for field in self._selection.fields]
        present = [status for status in statuses if status is not None]
        masks = [status == INVALID for status in present]
        if len(present) == len(statuses):
            masks.append(reduce(operator.and_, (status != VALID for status in present)))
        position = min(self._schema.kinds, default=0)
        if self._schema.kinds.get(position) == DATE:
            columns = (
                column for field, column in batch.columns.items() if field.positions[0] == position
            )
            if (column := next(columns, None)) is None:
                masks.append(~_has_digit_at_either_end(get_cells(position)))
            elif column.status is not None:
                masks.append(column.status == INVALID)
        return reduce(operator.or_, masks) if masks else None

    def _find_wrong_width_records(self, block: TokenizedBlock, roles: _Roles) -> Mask | None:
        """Return the records whose number of cells is an error."""
        schema, counts = self._schema, block.cell_counts
        splitter = schema.splitter
        if splitter.window and splitter.window.stop <= schema.width:
            return None
        is_unusual = counts != schema.width if splitter.is_spaced else counts > schema.width
        if not is_unusual.any():
            return None
        records = np.flatnonzero(is_unusual & (roles == _DATA))
        # Among spaces, the first extra word decides, and what follows it may be free text.
        max_cell_count = schema.width + 1 if splitter.is_spaced else None

        def has_error(block: TokenizedBlock, offset: int) -> int:
            cells, _ = splitter.split_row(block, offset)
            return self._classifier.find_width_error(cells) is not None

        is_unusual[records] = _map_templates(block, records, max_cell_count, has_error)
        return is_unusual

    def _classify_record(self, block: TokenizedBlock, offset: int) -> int:
        line, (cells, _) = block[offset], self._schema.splitter.split_row(block, offset)
        kind, row, label = self._classifier.classify_row(0, cells, line)
        # Two words that differ only in their digits are names, which the template would hide.
        may_be_names = kind is RowKind.TEXT and any(map(str.isdigit, line))
        if label or row.error or may_be_names or self._classifier.is_header_template(cells):
            return _IRREGULAR
        return _ROLE_BY_KIND.get(kind, _IRREGULAR)

    def _check_context(self, roles: _Roles, batch: Batch) -> None:
        """Make irregular each run of other records that could end the table.

        A run cannot end it if it lies between two rows of data, and is all text or all blank.
        """
        is_anchor = roles == _DATA
        is_anchor[batch.lines.searchsorted(list(batch.summary_labels))] = False
        others = np.flatnonzero(~is_anchor)
        if not len(others):
            return
        starts = np.flatnonzero(np.diff(others, prepend=-2) > 1)
        sizes, other_roles = np.diff(starts, append=len(others)), roles[others]
        lowest, highest = (
            np.minimum.reduceat(other_roles, starts),
            np.maximum.reduceat(other_roles, starts),
        )
        is_regular = (highest <= _TEXT) & (sizes <= MAX_TEXT_ROWS) | (lowest >= _EMPTY) & (
            highest <= _BLANK
        )
        is_regular &= (others[starts] > 0) & (others[starts] + sizes < len(roles))
        roles[others[np.repeat(~is_regular, sizes) & (other_roles != _DATA)]] = _IRREGULAR


def _map_templates(
    block: TokenizedBlock,
    records: Indexes,
    max_cell_count: int | None,
    function: Callable[[TokenizedBlock, int], int],
) -> _Roles:
    """Call `function` with the line offset of one record per template. Broadcast the results."""
    texts = block.get_record_texts(records, max_cell_count)
    codes, representatives = texts.factorize(MAX_WINDOW_BYTES, masks_digits=True)
    offsets = block.record_lines[records[representatives]].tolist()
    return np.array([function(block, offset) for offset in offsets], np.int8).take(codes)


def _has_digit_at_either_end(cells: CellArray) -> Mask:
    first, last = (
        cells.buffer.codes.take(offsets) - np.uint8(ord("0"))
        for offsets in (cells.starts, cells.ends - 1)
    )
    return (np.minimum(first, last) < 10) | (cells.starts == cells.ends)
