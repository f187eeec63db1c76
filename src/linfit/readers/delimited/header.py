"""Selects the row above the data that names the columns."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from linfit.parsing.cell_classifier import DATE, Row
from linfit.parsing.column_names import (
    has_matching_name,
    is_position,
    match_columns,
    match_full_name,
    normalize_name,
)
from linfit.parsing.units import is_units_row
from linfit.readers.delimited.head_rows import HeadRow
from linfit.readers.delimited.schema import TableSchema, looks_like_types
from linfit.readers.delimited.splitter import SEPARATORS, WIDE_SPACES_PATTERN, Splitter

_MAX_HEADER_ROWS = 4  # Names, units and types together.
_MAX_REMARK_ROWS = 3  # Between the header and the data.
_MAX_SEARCHED_ROWS = 50

_MIN_MATCHING_FRACTION = 0.9


class HeaderRow(NamedTuple):
    row: HeadRow
    names: Row  # One for each column.


def find_header_rows(
    schema: TableSchema, above: Sequence[HeadRow], data: Sequence[HeadRow]
) -> list[HeaderRow]:
    """Return the nearest adjacent rows that could be the names, from the bottom up.

    A commented row counts only if there is no other, and only among the last comments.
    """
    adjacent: list[HeaderRow] = []
    commented: list[HeaderRow] = []
    remarks: list[HeadRow] = []
    comment_count = 0
    for row in reversed(above[-_MAX_SEARCHED_ROWS:]):
        names = _split_names(schema, row, data) if not row.is_blank else None
        if names is None and adjacent and _is_channel_row(schema, row, adjacent[-1]):
            names = row.cells
        if names and row.is_comment and comment_count <= 1:
            commented.append(HeaderRow(row, names))
        elif names and not row.is_comment:
            adjacent.append(HeaderRow(row, names))
        elif adjacent:
            break
        elif row.is_comment:
            comment_count += any(map(str.isalnum, row.line))
        elif row.is_content:
            remarks.append(row)
            if len(remarks) > _MAX_REMARK_ROWS:
                break
    # A sparse row such as "Date,,," may name a column that the other rows do not.
    sparse = [HeaderRow(row, row.cells) for row in remarks if len(row.cells) == schema.width]
    return sparse + adjacent[:_MAX_HEADER_ROWS] if adjacent else commented[:_MAX_HEADER_ROWS]


def force_header(schema: TableSchema, row: HeadRow, data: Sequence[HeadRow]) -> HeaderRow | None:
    """Return the row with the requested names as a header, even if it does not look like one."""
    if names := _split_names(schema, row, data):
        return HeaderRow(row, names)
    if row.is_comment or (schema.splitter.is_spaced and len(row.cells) != schema.width):
        return None  # In such a row, cells need not correspond to columns.
    return HeaderRow(row, row.cells)


def select_header(
    schema: TableSchema,
    candidates: Sequence[HeaderRow],
    requested: Sequence[str],
    named_header: HeaderRow | None,
) -> HeaderRow:
    """Prefer the row with the requested names, and then the lowest that is not units or an ID.

    A row that has the names at other positions than `named_header` does is a title.
    """
    normalized = {normalize_name(name) for name in requested or ("x", "y")}

    def compute_score(candidate: HeaderRow) -> tuple[int, ...]:
        names = candidate.names
        filled = list(filter(None, names))
        return (
            2 * len(filled) >= len(names),
            len(normalized & set(map(normalize_name, names))),
            sum(has_matching_name(name, names) for name in requested),
            not is_units_row(names),
            len(names) <= schema.width,
            len(filled),
            len(set(filled)),
        )

    def locate_names(candidate: HeaderRow) -> tuple[int, list[list[int]]]:
        return len(candidate.names), [
            match_columns(name, candidate.names)[:1] for name in requested
        ]

    eligible = [
        candidate
        for candidate in candidates
        if not named_header or locate_names(candidate) == locate_names(named_header)
    ]
    return max(eligible, key=compute_score) if len(eligible) > 1 else eligible[0]


def apply_requested_names(names: Row, header: Sequence[Row], requested: Sequence[str]) -> Row:
    """Rename a column if the user requested it by its name in another header row."""
    renamed = list(names)
    for name in requested:
        if has_matching_name(name, names) or is_position(name, len(names)):
            continue
        rows = (row for row in header if len(row) <= len(names) and not is_units_row(row))
        matches = {index: row[index] for row in rows for index in match_full_name(name, row)}
        if len(matches) == 1:
            [(index, matched_name)] = matches.items()
            renamed[index] = matched_name
    return renamed


def is_types_row(schema: TableSchema, row: Row) -> bool:
    """Above unitless numbers or dates, a row such as "5s 10d" gives types and not values."""
    has_plain_column = not {"", DATE}.isdisjoint(schema.kinds.values())
    return len(row) >= schema.width and has_plain_column and looks_like_types(row)


def _is_channel_row(schema: TableSchema, row: HeadRow, below: HeaderRow) -> bool:
    """Numbers are names if a row of units is between them and the data, as in "x-axis,1,2"."""
    return len(row.cells) == schema.width and not row.is_comment and is_units_row(below.names)


def _split_names(schema: TableSchema, row: HeadRow, data: Sequence[HeadRow]) -> Row | None:
    """Return one name per column, or None if the row cannot be a header."""
    if is_types_row(schema, row.cells):
        return row.cells
    splits = [names for names in _list_splits(schema, row) if len(names) == schema.width]
    if row.is_comment or schema.splitter.is_spaced:  # "type: matrix" is metadata and not two names.
        splits = [names for names in splits if not names[0].endswith((":", "="))]
    if not row.is_comment:
        splits += _list_other_width_names(schema, row, data)
    return next((names for names in splits if _covers_value_columns(schema, names)), None)


def _list_other_width_names(
    schema: TableSchema, row: HeadRow, data: Sequence[HeadRow]
) -> Iterator[Row]:
    """Yield the ways in which a row with more or fewer cells can name the columns."""
    cells, is_spaced = row.cells, schema.splitter.is_spaced
    if is_spaced and _has_free_text_tail(schema, len(cells), data):
        yield cells
    if is_spaced and len(cells) > schema.width and _is_aligned_with_data(schema, row, data):
        yield row.line.strip().split(None, schema.width - 1)  # As in df's "Use% Mounted on".
    if len(cells) == schema.width - 1 and _has_row_names(schema, row, data):
        yield ["", *cells]
    # Each data row that is wider than such a header is classified separately.
    if len(cells) > 1 and not is_spaced:
        yield cells


def _covers_value_columns(schema: TableSchema, names: Row) -> bool:
    """Return whether the names are words, and name at least half of the value columns."""
    named = sum(bool(names[index]) for index in schema.kinds if index < len(names))
    return schema.is_mostly_words(names) and 2 * named >= min(len(schema.kinds), len(names))


def _list_splits(schema: TableSchema, row: HeadRow) -> list[Row]:
    """Return the ways to split a line into names, the most probable first."""
    line, splits = row.line.strip(), [row.cells]
    if row.is_comment or re.match(r"(?:%|//|!) ", line):
        line = line.lstrip("#%/! \t")
        splits = [
            splitter.split_stripped(line)
            for splitter in (schema.splitter, *map(Splitter, SEPARATORS))
        ] + splits
    if schema.splitter.is_spaced:
        splits.append(re.split(WIDE_SPACES_PATTERN, line))  # Peak area  Time
        splits.append(re.split(r"[ \t]+(?![\[(])", line))  # mass [kg] time (s)
        splits.append(line.partition(":")[2].split())  # Data: y x
    # The header is aligned with spaces, although the data has tabs.
    elif schema.splitter.separator == "\t" and len(row.cells) == 1:
        names = re.split(" {2,}", line)
        if len(names) > 1:
            splits.append(names + [""] * (schema.width - len(names)))
    return [[cell.strip() for cell in split] for split in splits]


def _has_free_text_tail(schema: TableSchema, width: int, data: Sequence[HeadRow]) -> bool:
    """Return whether rows exceed the header's width because their last column contains spaces."""
    narrower = schema._replace(
        width=width, kinds={index: kind for index, kind in schema.kinds.items() if index < width}
    )
    matching_count = sum(
        len(row.cells) == width or narrower.ends_in_words(row.cells) for row in data
    )
    return (
        width < schema.width
        and len(narrower.kinds) > 0
        and matching_count > _MIN_MATCHING_FRACTION * len(data)
    )


def _is_aligned_with_data(schema: TableSchema, header: HeadRow, data: Sequence[HeadRow]) -> bool:
    """Return whether the header's words are aligned with the columns, of which the last is text."""
    if not data or schema.width - 1 in schema.kinds:
        return False
    pairs = zip(_find_word_spans(header.line)[: schema.width], _find_word_spans(data[0].line))
    return all(
        start < other_end and other_start < end for (start, end), (other_start, other_end) in pairs
    )


def _find_word_spans(line: str) -> list[tuple[int, int]]:
    return [word.span() for word in re.finditer(r"\S+", line.expandtabs())]


def _has_row_names(schema: TableSchema, header: HeadRow, data: Sequence[HeadRow]) -> bool:
    """Return whether the first column is an index. R and pandas write no name above it."""
    rows = [row for row in data if len(row.cells) == schema.width]
    if 2 * sum(bool(row.cells[-1]) for row in rows) <= len(rows):
        return False
    if all(row.line.startswith('"') and row.line.count('"') < 2 * schema.width for row in rows):
        return True
    starts_with_text, ends_with_value = 0 not in schema.kinds, schema.width - 1 in schema.kinds
    if schema.splitter.is_spaced:
        return (starts_with_text and ends_with_value) or _is_printed_frame(header, rows)
    return starts_with_text or (
        ends_with_value and len(rows) == len(data) and _has_integer_index(schema, rows)
    )


def _is_printed_frame(header: HeadRow, rows: Sequence[HeadRow]) -> bool:
    """A printed data frame counts its rows from 0, or right-aligns each name over its column."""
    if [row.cells[0] for row in rows[:3]] == ["0", "1", "2"]:
        return True
    name_ends, cell_ends = (
        [end for _, end in _find_word_spans(row.line)] for row in (header, rows[0])
    )
    return len(name_ends) > 1 and name_ends == cell_ends[1:]


def _has_integer_index(schema: TableSchema, rows: Sequence[HeadRow]) -> bool:
    if schema.splitter.separator == "," and not any("." in row.line for row in rows):
        return False  # In 1,2,5 under two names, the last comma could be a decimal comma.
    return len({row.cells[0] for row in rows if row.cells[0].isdecimal()}) == len(rows)
