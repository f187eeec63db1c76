"""Locates the table that has the requested column names, in text that has several tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from linfit.parsing.cell_classifier import CellClassifier, Row
from linfit.parsing.column_names import match_columns, match_full_name
from linfit.parsing.read_options import ReadOptions
from linfit.readers.delimited.head_rows import HeadRow, iterate_head_rows, trim_row
from linfit.readers.delimited.schema import RowKind, TableSchema
from linfit.readers.delimited.splitter import SEPARATORS, SPACES, WIDE_SPACES, Splitter
from linfit.readers.summary_labels import find_label

MAX_TITLE_ROWS = 3  # Lines above the names that may be repeated with them.
_MAX_ROWS_BEFORE_DATA = 15  # Units, types or remarks between a header and its data.
_MAX_ROWS_BEFORE_HEADER = 10  # Titles between a blank row and another table's header.
_MAX_HEADER_MATCHES = 50  # Names that match more lines than this do not identify a table.
_SCHEMA_ROW_COUNT = 200


class TableRegion(NamedTuple):
    """The default is the whole text."""

    header: int | None = None  # The index of the line with the requested names.
    body: slice = slice(0, None)  # The lines from which the schema is inferred.
    end: int | None = None  # The index of the blank row before the next table.
    separator: str | None = None
    window: range | None = None  # Its columns, if other tables are next to it.
    rival_header: int | None = None  # The line index of a different header with the same names.


class _HeaderMatch(NamedTuple):
    line_index: int
    cells: Row
    columns: set[int]  # The positions of the requested names.
    schema: TableSchema  # A provisional schema, from this row alone.
    has_full_names: bool
    is_comment: bool
    first_data_index: int = 0  # The line index of the first data row.
    is_regular: bool = False  # It is all words, is as wide as that data row, and is not a comment.


def select_region(lines: Sequence[str], options: ReadOptions) -> TableRegion:
    """Return the only region with the names, else the whole text. Full names take precedence."""
    requested = [name for name in options.names if not name.isdecimal()]
    if not requested or options.header is False:
        return TableRegion()
    matches: list[tuple[_HeaderMatch, TableRegion]] = []
    for header in _find_headers(requested, lines, options):
        if not matches or header.line_index > (matches[-1][1].end or len(lines)):
            matches.append(
                (header, _find_region(header, lines, _find_column_window(header, lines, options)))
            )
        elif _is_competing_header(header, matches[-1][0]):
            return TableRegion(rival_header=_find_rival_header([matches[-1][0], header]))
    matches = [match for match in matches if match[0].has_full_names] or matches
    if len(matches) == 1:
        return matches[0][1]
    return TableRegion(rival_header=_find_rival_header([header for header, _ in matches]))


def _find_rival_header(headers: Sequence[_HeaderMatch]) -> int | None:
    """Return the line index of the first header that differs from an earlier one."""
    rivals = [header for header in headers if header.is_regular and header.has_full_names]
    return next(
        (
            header.line_index
            for header in rivals[1:]
            if trim_row(header.cells) != trim_row(rivals[0].cells)
        ),
        None,
    )


def _is_competing_header(inner: _HeaderMatch, header: _HeaderMatch) -> bool:
    """Return whether a row within a header's region could equally be the header."""
    is_repeat = (inner.cells, inner.schema.splitter) == (header.cells, header.schema.splitter)
    return not (is_repeat or (inner.is_comment and not header.is_comment))


def _find_headers(
    requested: Sequence[str], lines: Sequence[str], options: ReadOptions
) -> list[_HeaderMatch]:
    """Of several matching rows above the same data, the last is the header."""
    headers: list[_HeaderMatch] = []
    for header in _match_rows(requested, lines, options):
        below = islice(
            iterate_head_rows(header.schema, lines, header.line_index + 1), _MAX_ROWS_BEFORE_DATA
        )
        data_row = next((row for row in below if _is_data_row(row, header)), None)
        if data_row is None:
            continue
        if headers and header.line_index < headers[-1].first_data_index:
            if header.is_comment and headers[-1].is_regular:
                continue
            headers.pop()
        is_names = (
            not header.is_comment and header.schema.classify_cells(header.cells) is RowKind.NAMES
        )
        is_regular = is_names and len(data_row.cells) == len(header.cells)
        headers.append(header._replace(first_data_index=data_row.index, is_regular=is_regular))
    return headers


def _match_rows(
    requested: Sequence[str], lines: Sequence[str], options: ReadOptions
) -> Iterator[_HeaderMatch]:
    separators = (
        [options.delimiter] if options.delimiter else [*SEPARATORS[:-1], WIDE_SPACES, SPACES]
    )
    cell_classifier = CellClassifier(options)
    for index in islice(_search_lines(requested, lines), _MAX_HEADER_MATCHES):
        for splitter in map(Splitter, separators):
            row = splitter.split_stripped(lines[index].removeprefix("# "))
            columns = {
                positions[0] for name in requested if (positions := match_columns(name, row))
            }
            if len(row) > 1 and len(columns) == len(set(requested)):
                schema = TableSchema(
                    cell_classifier, splitter, len(row), dict.fromkeys(range(len(row)), ""), True
                )
                has_full_names = all(match_full_name(name, row) for name in requested)
                yield _HeaderMatch(
                    index, row, columns, schema, has_full_names, lines[index].startswith("#")
                )
                break


def _search_lines(requested: Sequence[str], lines: Sequence[str]) -> Iterator[int]:
    words = [word for name in requested for word in re.findall(r"[^\W_]+", name.lower())]
    text = "\n".join(lines).lower()
    rarest = min(words, key=text.count, default="")
    index = start = 0
    while rarest and (offset := text.find(rarest, start)) >= 0:
        index += text.count("\n", start, offset)
        if all(word in lines[index].lower() for word in words):
            yield index
        index, start = index + 1, text.find("\n", offset) + 1 or len(text)


def _is_data_row(row: HeadRow, header: _HeaderMatch) -> bool:
    cells, classify = row.cells, header.schema.cell_classifier.classify
    has_values = all(
        index < len(cells) and classify(cells[index]) is not None for index in header.columns
    )
    return has_values and not (row.is_comment or find_label(cells, (0,)))


def _find_column_window(
    header: _HeaderMatch, lines: Sequence[str], options: ReadOptions
) -> range | None:
    """Return the table's columns. An empty column separates tables that are side by side."""
    schema, splitter = header.schema, header.schema.splitter
    if splitter.is_spaced or any(name.isdecimal() for name in options.names + options.other_names):
        return None
    head_rows = islice(iterate_head_rows(schema, lines, header.line_index), _MAX_ROWS_BEFORE_DATA)
    rows = list(takewhile(any, (row.cells for row in head_rows)))
    used = [*header.columns]
    for name in options.other_names:
        used += match_columns(name, header.cells)
    following_rows = map(
        splitter.split_ignoring_quotes,
        lines[header.line_index : header.line_index + _SCHEMA_ROW_COUNT],
    )
    width = max(map(len, [*rows, *following_rows]))
    empty_columns = [
        index for index in range(width) if not any(index < len(row) and row[index] for row in rows)
    ]
    start = max((index + 1 for index in empty_columns if index < min(used)), default=0)
    stop = min((index for index in empty_columns if index > max(used)), default=width)
    outside_names = [*header.cells[:start], *header.cells[stop:]]
    if all(match_full_name(name, outside_names) for name in options.names):
        return None  # Two tables have the names, so the column lookup must report them.
    outside_cells = (cell for row in rows for cell in (*row[:start], *row[stop:]))
    # A stray number next to the table is an error, and not another table.
    has_neighbour = any(map(schema.cell_classifier.is_word, outside_cells))
    return range(start, stop) if has_neighbour else None


def _find_region(header: _HeaderMatch, lines: Sequence[str], window: range | None) -> TableRegion:
    """Another header ends the schema's sample. It ends the table only after a blank row."""
    splitter = header.schema.splitter._replace(window=window)
    schema = header.schema._replace(splitter=splitter)
    leading_lines = lines[: header.first_data_index]
    header_rows = [
        trim_row(row.cells)
        for row in iterate_head_rows(
            schema, leading_lines, max(header.line_index - MAX_TITLE_ROWS, 0)
        )
    ]
    may_end = window or not all(
        line.strip(splitter.separator + " ") for line in lines[header.line_index :]
    )
    rows = iterate_head_rows(schema, lines, header.first_data_index)
    stop, end = header.first_data_index + _SCHEMA_ROW_COUNT, None
    blank_index, title_count, data_row_count = None, 0, 0
    for row in rows if may_end else islice(rows, _SCHEMA_ROW_COUNT):
        is_names = blank_index is not None and _is_plate_header(row.cells, schema.cell_classifier)
        if (_is_data_row(row, header) and not is_names) or title_count > _MAX_ROWS_BEFORE_HEADER:
            blank_index, title_count, data_row_count = None, 0, data_row_count + 1
        elif not any(row.cells):
            blank_index = row.index if blank_index is None else blank_index
        elif (is_names or _is_other_header(row, header)) and trim_row(row.cells) not in header_rows:
            if blank_index is not None:
                stop, end = min(stop, blank_index), blank_index
                break
            if data_row_count > 1:  # A single numeric row may be part of the header.
                stop = min(stop, row.index)
        elif blank_index is not None:
            title_count += 1
    # Leave spaces to inference, because they also match tabs.
    separator = None if splitter.is_spaced else splitter.separator
    return TableRegion(header.line_index, slice(header.line_index, stop), end, separator, window)


def _is_other_header(row: HeadRow, header: _HeaderMatch) -> bool:
    """A row with the same word in each requested column, as in A,ERR,ERR, is invalid data."""
    words = [cell for index, cell in enumerate(row.cells) if cell and index in header.columns]
    return row.kind is RowKind.NAMES and len(set(words)) == len(words)


def _is_plate_header(row: Row, cell_classifier: CellClassifier) -> bool:
    """Return whether the row is 1, 2, 3 and so on, after a word or an empty corner."""
    numbers = list(dropwhile(cell_classifier.is_word, filter(None, row)))
    counts = [str(index) for index in range(1, len(numbers) + 1)]
    return len(numbers) > 2 and numbers == counts and not row[0].isdigit()
