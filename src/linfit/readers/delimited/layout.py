"""Infers where the table starts and what its columns are named, from the head of the input."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from linfit.errors import LinfitError, NoRowsError, NotFoundError, format_list, quote_text
from linfit.notices import Notice, NoticeCode
from linfit.parsing.cell_classifier import Row
from linfit.parsing.column_names import has_matching_name, is_position, normalize_name
from linfit.parsing.dates.grammar import MASK_DIGITS
from linfit.parsing.read_options import ReadOptions
from linfit.parsing.units import is_units_row
from linfit.readers.delimited.dialect import infer_schema, sample_rows
from linfit.readers.delimited.head_rows import HeadRow, iterate_head_rows, trim_row
from linfit.readers.delimited.header import (
    HeaderRow,
    find_header_rows,
    force_header,
    is_types_row,
    select_header,
)
from linfit.readers.delimited.schema import RowKind, TableSchema
from linfit.readers.delimited.splitter import SPACES, WIDE_SPACES
from linfit.readers.delimited.table_region import MAX_TITLE_ROWS, TableRegion, select_region

# After this many rows with a word in a value column, the first counts as data.
_MAX_AMBIGUOUS_ROWS = 100


class Layout(NamedTuple):
    schema: TableSchema
    names: Row | None
    header_rows: list[Row]  # The rows by which a repeated header is recognised.
    start: int  # The index of the first line below the header.
    rows: list[Row]  # The sampled data rows.
    notices: list[Notice]
    end: int | None  # The index of the line after the table, if another table follows.

    @property
    def has_line_breaks(self) -> bool:
        """Whether any sampled row spans several lines."""
        return any("\n" in cell for row in self.rows for cell in row)


class Head(NamedTuple):
    name: str
    first_line: int
    lines: Sequence[str]


def infer_layout(head: Head, options: ReadOptions) -> Layout:
    non_empty_lines = list(islice(filter(str.strip, head.lines), 2))
    if not non_empty_lines:
        scope = "" if options.lines == (1, None) else " in the lines that --lines names"
        raise NotFoundError(f"{head.name} is empty{scope}.")
    if (
        len(non_empty_lines) == 1
        and not options.transpose
        and not re.search(r"(?<!\w)[0-9]", non_empty_lines[0])
    ):
        raise NoRowsError(head.name, non_empty_lines[0])
    if excel_hint := re.fullmatch(r'"?sep=([^\w".-])"?\1*', head.lines[0].strip(" ")):
        options = options._replace(delimiter=options.delimiter or excel_hint[1])
    region = select_region(head.lines, options)
    if region.rival_header is not None:
        line = head.first_line + region.rival_header
        raise LinfitError(
            f"{head.name}, line {line}: a second table has the columns "
            f"{format_list(list(map(quote_text, options.names)))} too. Choose one table with "
            f"--lines :{line - 1} or --lines {line}:"
        )
    head = head._replace(lines=head.lines[: region.end])
    options = options._replace(delimiter=options.delimiter or region.separator)
    layout = _build_layout(head, options, region)
    if layout is None:
        raise NotFoundError(
            f"{head.name} holds no table of numbers. If there is one, "
            "--lines, --delimiter or --encoding can specify how to read it."
        )
    if (
        layout.names is None
        and layout.schema.splitter.separator == SPACES
        and not options.delimiter
    ):
        # A header may match if single spaces are part of the names.
        wide_layout = _build_layout(head, options._replace(delimiter=WIDE_SPACES), region)
        if (
            wide_layout
            and wide_layout.names
            and len(wide_layout.schema.kinds) > 1
            and _is_regular(wide_layout)
        ):
            layout = wide_layout
    return layout


def _is_regular(layout: Layout) -> bool:
    return all(len(row) == layout.schema.width for row in layout.rows)


def _build_layout(head: Head, options: ReadOptions, region: TableRegion) -> Layout | None:
    schema = infer_schema(head.lines[region.body], options, region.window)
    if schema is None:
        return None
    *above, first = _read_through_first_data_row(head.lines, schema, options, region)
    sample = sample_rows(schema.splitter, head.lines, first.index).items()
    data = [HeadRow(schema, index, head.lines[index], cells) for index, cells in sample]
    data = [row for row in data if row.is_content]
    candidates, named_header = _list_header_candidates(schema, options, region, above, data)
    start = first.index
    has_other_header, is_named = bool(candidates), any(row.index == region.header for row in above)
    if not is_named and _is_header(head, schema, options, first, data, has_other_header):
        candidates, start = [HeaderRow(first, first.cells)], first.end
    elif candidates:
        start = _find_header_end(candidates, above)

    notices = _report_skipped_numbers(head, schema, above, candidates)
    if region.end is not None:
        notices.append(Notice(NoticeCode.FOLLOWING_TABLE, line=head.first_line + region.end))
    rows = [row.cells for row in data if row.index >= start and row.kind is RowKind.DATA]
    layout = Layout(schema, None, [], start, rows, notices, region.end)
    if not candidates:
        return layout
    header = select_header(schema, candidates, options.names, named_header)
    return _apply_header(layout, head, above, candidates, header)


def _list_header_candidates(
    schema: TableSchema,
    options: ReadOptions,
    region: TableRegion,
    above: Sequence[HeadRow],
    data: Sequence[HeadRow],
) -> tuple[list[HeaderRow], HeaderRow | None]:
    """Return the possible header rows, and the one that has the requested names."""
    candidates = [] if options.header is False else find_header_rows(schema, above, data)
    named = next((row for row in above if row.index == region.header), None)
    named_header = force_header(schema, named, data) if named else None
    if named_header and named_header.row not in (candidate.row for candidate in candidates):
        candidates.append(named_header)
    return candidates, named_header


def _find_header_end(candidates: Sequence[HeaderRow], above: Sequence[HeadRow]) -> int:
    """Comments below the header are not part of it, so that they are counted as comments."""
    rows = [*(candidate.row for candidate in candidates), *(row for row in above if row.is_content)]
    return max(row.end for row in rows)


def _apply_header(
    layout: Layout,
    head: Head,
    above: Sequence[HeadRow],
    candidates: Sequence[HeaderRow],
    header: HeaderRow,
) -> Layout:
    """Return the layout with the header's names and width."""
    names = header.names
    if layout.schema.splitter.separator in "\t;" and layout.rows:
        # The remaining columns are unnamed.
        if min(len(trim_row(row)) for row in layout.rows) > len(names):
            names = names + [""] * (layout.schema.width - len(names))
    below = [row for row in above if row.is_content and row.index > header.row.index]
    notices = [
        Notice(NoticeCode.EXTRA_HEADER_LINE, line=head.first_line + row.index)
        for row in below
        if not is_units_row(row.cells)
    ]
    header_rows = [
        *(candidate.row for candidate in candidates),
        *below,
        *_find_title_rows(above, candidates[-1].row),
    ]
    repeatable = [trim_row(row.cells) for row in header_rows]
    kinds = {index: kind for index, kind in layout.schema.kinds.items() if index < len(names)}
    return layout._replace(
        schema=layout.schema._replace(
            width=len(names), kinds=kinds, names=frozenset(map(normalize_name, names)) - {""}
        ),
        names=names,
        header_rows=repeatable,
        rows=[row for row in layout.rows if trim_row(row) not in repeatable],
        notices=layout.notices + notices,
    )


def _read_through_first_data_row(
    lines: Sequence[str], schema: TableSchema, options: ReadOptions, region: TableRegion
) -> list[HeadRow]:
    """Return the rows above the table, followed by its first data row.

    Scan down to a row that is certainly data, and then back up through rows that may be data.
    """
    start = 0 if region.header is None else region.header + 1
    rows = list(iterate_head_rows(schema, lines[:start]))
    first_index = len(rows)
    certain_indexes: list[int] = []
    for row in iterate_head_rows(schema, lines[: region.body.stop], start):
        rows.append(row)
        if schema.is_certain_data(row.cells) and not (
            row.is_comment or is_types_row(schema, row.cells)
        ):
            certain_indexes.append(len(rows) - 1)
            if not schema.has_word_for_value(row.cells):
                certain_indexes = certain_indexes[-1:]
                break
            if len(certain_indexes) > _MAX_AMBIGUOUS_ROWS:
                break
    value_indexes = (
        index
        for index in range(first_index, len(rows))
        if schema.cell_classifier.count_values(rows[index].cells)
    )
    # Every row may have missing values.
    first_data_index, is_detached = (
        certain_indexes[0] if certain_indexes else next(value_indexes, first_index),
        False,
    )
    for index in reversed(range(first_index, first_data_index)):
        row = rows[index]
        if not row.is_content:
            is_detached |= row.is_blank
            continue
        is_forced = options.header is False and len(row.cells) == schema.width and not is_detached
        previous_rows = rows[:index][-1:]
        is_valueless_data = not is_detached and _is_valueless_data(
            schema, row, previous_rows, rows[first_data_index:][:1]
        )
        if not (
            is_forced or is_valueless_data or _may_be_data(schema, row, previous_rows, is_detached)
        ):
            break
        first_data_index, is_detached = index, False
    return rows[: first_data_index + 1]


def _is_valueless_data(
    schema: TableSchema, row: HeadRow, previous_rows: list[HeadRow], next_rows: list[HeadRow]
) -> bool:
    """Return whether a row below a header has placeholders, or an ID like the next row's."""
    if len(row.cells) != schema.width or not any(
        len(previous.cells) == schema.width and previous.is_content for previous in previous_rows
    ):
        return False
    if schema.has_only_placeholders(row.cells):
        return True
    if 0 in schema.kinds or not re.search("[0-9]", row.cells[0]):
        return False
    template = row.cells[0].translate(MASK_DIGITS)
    return any(
        next_row.cells and next_row.cells[0].translate(MASK_DIGITS) == template
        for next_row in next_rows
    )


def _may_be_data(
    schema: TableSchema, row: HeadRow, previous_rows: list[HeadRow], is_detached: bool
) -> bool:
    cells = row.cells
    if schema.is_remark(cells):
        return False
    if schema.is_mostly_words(cells):
        # A row such as 1.2,ND,ND is data if it begins with a value or follows a header.
        has_value = [
            schema.has_column_kind(index, cells[index])
            for index in schema.kinds
            if index < len(cells)
        ]
        has_header = any(
            len(previous.cells) == len(cells) and all(previous.cells) and not previous.is_blank
            for previous in previous_rows
        )
        if not (any(has_value) and (has_value[0] or has_header)):
            return False
    is_data = row.kind is RowKind.DATA or (row.kind is RowKind.PARTIAL and not is_detached)
    return is_data and not (previous_rows and is_types_row(schema, cells))


def _is_header(
    head: Head,
    schema: TableSchema,
    options: ReadOptions,
    first: HeadRow,
    data: Sequence[HeadRow],
    has_other_header: bool,
) -> bool:
    """Return whether a first row that has numbers, such as years, is the header."""
    if options.header is False:
        return False
    cells = set(map(normalize_name, first.cells))
    by_name = [name for name in options.names if not is_position(name, schema.width)]
    if by_name and all(
        name in cells or _matches_text_cell(schema, name, first)
        for name in map(normalize_name, by_name)
    ):
        return True
    if options.header:
        return not (has_other_header and schema.is_certain_data(first.cells))
    others = [row.cells for row in data if row.index > first.index]
    if (
        others
        and not has_other_header
        and (description := _describe_numeric_header(schema, first.cells, others))
    ):
        raise LinfitError(
            f"{head.name}, line {head.first_line + first.index}: these {description} could be the "
            "names of the columns, or data. Give --header or --no-header."
        )
    return False


def _describe_numeric_header(schema: TableSchema, first: Row, others: list[Row]) -> str | None:
    """Return what a numeric first row contains, if it looks like a header."""
    if _is_years(schema, first) and not any(_is_years(schema, row) for row in others):
        return "years"
    corner, *rest = first
    if len(rest) > 1 and not corner and all(rest) and all(row[0] for row in others):
        return "numbers"
    return None


def _matches_text_cell(schema: TableSchema, name: str, row: HeadRow) -> bool:
    words = [row.cells[index] for index in schema.kinds if index < len(row.cells)]
    return has_matching_name(name, list(filter(schema.cell_classifier.is_word, words)))


def _is_years(schema: TableSchema, row: Row) -> bool:
    cells = [row[index] for index in schema.kinds if index < len(row)]
    years = [int(cell) for cell in cells if re.fullmatch("(?:19|20)[0-9]{2}", cell)]
    return len(years) == len(cells) > 1 and years == sorted(set(years))


def _find_title_rows(above: Sequence[HeadRow], header: HeadRow) -> list[HeadRow]:
    """Return the lines directly above the header, such as vmstat's first line."""
    titles: list[HeadRow] = []
    for row in reversed([row for row in above if row.index < header.index][-MAX_TITLE_ROWS:]):
        if row.is_blank:
            break
        titles.append(row)
    return titles


def _report_skipped_numbers(
    head: Head, schema: TableSchema, above: Sequence[HeadRow], header: Sequence[HeaderRow]
) -> list[Notice]:
    in_header = {candidate.row.index for candidate in header}
    lines = [
        head.first_line + row.index
        for row in above
        if 2 * sum(schema.cell_classifier.classify(cell) == "" for cell in row.cells)
        > sum(map(bool, row.cells))
        if not row.is_comment and row.index not in in_header
    ]
    if len(lines) < 2:
        return []
    return [Notice(NoticeCode.NUMBERS_ABOVE_TABLE, first=lines[0], last=lines[-1])]
