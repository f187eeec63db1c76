"""Parses the blocks of a text table on every core, and merges them in order with the row parser."""

from collections.abc import Iterator

import numpy as np

from linfit.concurrency import map_in_parallel
from linfit.parsing.fields import ColumnSelection
from linfit.readers.batch import Batch, parse_rows
from linfit.readers.delimited.block_parser import BlockParser, ParsedBlock
from linfit.readers.delimited.row_parser import BlockOutcome, RowParser
from linfit.readers.encoding import LongLineError, TextSource

_MAX_CARRIED_BYTES = 1 << 14


def scan_blocks(
    blocks: Iterator[bytes], text: TextSource, row_parser: RowParser, selection: ColumnSelection
) -> Iterator[Batch]:
    parser = BlockParser(row_parser.classifier, selection)
    if row_parser.classifier.layout.has_line_breaks:
        blocks = _align_to_records(blocks)
    unread: list[str] = []  # the lines of a record that the last block left open
    try:
        for block in map_in_parallel(parser.parse, blocks):
            if unread:  # The block began inside a quote, so it must be parsed again.
                block = parser.parse("\n".join([*unread, ""]).encode() + block.lines.data)
            first_line = row_parser.next_line
            outcome = row_parser.parse(block.lines, block.irregular_offsets, is_last=False)
            batch = _number_regular_rows(block, outcome, first_line)
            batch = batch._replace(
                get_row=parser.build_row_getter(block.lines, first_line), ignored=outcome.ignored
            )
            yield batch.merge(parse_rows(outcome.rows, selection)) if outcome.rows else batch
            if outcome.error:
                raise outcome.error
            unread = [
                block.lines[offset] for offset in range(outcome.consumed_count, len(block.lines))
            ]
    except LongLineError:
        raise text.build_long_line_error(row_parser.next_line + len(unread)) from None
    outcome = row_parser.parse(unread, range(len(unread)), is_last=True)
    if outcome.rows or outcome.ignored.entries:
        yield parse_rows(outcome.rows, selection)._replace(ignored=outcome.ignored)
    if outcome.error:
        raise outcome.error


def _number_regular_rows(block: ParsedBlock, outcome: BlockOutcome, first_line: int) -> Batch:
    """Return the rows that the row parser did not read, with their line numbers in the file."""
    batch = block.batch
    if outcome.parsed_ranges or outcome.consumed_count < len(block.lines):
        is_regular = np.ones(len(block.lines), bool)
        for offsets in (*outcome.parsed_ranges, range(outcome.consumed_count, len(block.lines))):
            is_regular[offsets.start : offsets.stop] = False
        if not (is_kept := is_regular.take(batch.lines)).all():
            batch = batch.select(is_kept)
    blank_time_lines = batch.blank_time_lines
    return batch._replace(
        lines=batch.lines + first_line,
        blank_time_lines=None
        if blank_time_lines is None
        else blank_time_lines[np.isin(blank_time_lines, batch.lines)] + first_line,
        summary_labels={
            first_line + offset: label for offset, label in batch.summary_labels.items()
        },
    )


def _align_to_records(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Move a quoted cell that a block leaves open to the next block, which is then parsed once."""
    carried = b""
    for block in blocks:
        block, carried = carried + block, b""
        start = block.rfind(b"\n", 0, max(block.rfind(b'"', -_MAX_CARRIED_BYTES), 0)) + 1
        if start and len(block) - start < _MAX_CARRIED_BYTES and block.count(b'"') % 2:
            block, carried = block[:start], block[start:]
        yield block
    if carried:
        yield carried
