"""Classifies one line of text, without regard to its neighbours."""

from typing import NamedTuple

from linfit.errors import CellError, quote_text
from linfit.parsing.cell_classifier import Row, resembles_number
from linfit.parsing.column import INVALID, MISSING, SHIFTED, VALID, get_status
from linfit.parsing.column_names import normalize_name
from linfit.parsing.dates.grammar import MASK_DIGITS
from linfit.parsing.fields import ColumnSelection, parse_fields
from linfit.readers.batch import DataRow
from linfit.readers.delimited.head_rows import trim_row
from linfit.readers.delimited.layout import Layout
from linfit.readers.delimited.schema import RowKind
from linfit.readers.sample import to_templates
from linfit.readers.summary_labels import find_label


class ClassifiedRow(NamedTuple):
    kind: RowKind
    row: DataRow
    label: str | None = None  # A summary label, such as Total.


class RowClassifier:
    """It is stateless and thread-safe."""

    def __init__(self, layout: Layout, selection: ColumnSelection) -> None:
        self.layout, self.schema, self.fields = layout, layout.schema, selection.fields
        self.used_positions = {
            *selection.text_positions,
            *(position for field in selection.fields for position in field.positions),
        }
        self._label_positions = selection.label_positions
        width, rows = self.schema.width, layout.rows
        self._empty_cells, self._missing_results = [""] * width, [None] * len(selection.fields)
        self._header_starts = {row[0] for row in layout.header_rows if row}
        self._header_words = {cell for row in layout.header_rows for cell in row}
        self._may_end_empty = not all(len(row) >= width and row[width - 1] for row in rows)
        # The number of trailing empty cells that every sampled row has.
        self._extra_cell_count = max(min(map(len, rows), default=0) - width, 0)
        self._header_templates = [_mask_digits(row) for row in layout.header_rows]

    def build_empty_row(self, line_number: int) -> DataRow:
        return DataRow(line_number, self._empty_cells, self._missing_results, status=MISSING)

    def build_malformed_row(self, line_number: int, error: CellError) -> DataRow:
        return DataRow(line_number, self._empty_cells, self._missing_results, error, SHIFTED)

    def classify_comment(self, line_number: int, line: str) -> ClassifiedRow:
        """A comment is a new header only if it shares a name with the current header."""
        cells = self.schema.splitter.split_stripped(line.strip().lstrip("#").strip(" "))
        names = list(map(normalize_name, cells))
        is_same = names == list(map(normalize_name, self.layout.names or []))
        is_names = len(cells) == self.schema.width > 1 and not self.schema.names.isdisjoint(names)
        is_new = is_names and not is_same and self.schema.is_mostly_words(cells)
        is_new = (
            is_new
            and trim_row(self.schema.splitter.split_stripped(line)) not in self.layout.header_rows
        )
        return ClassifiedRow(
            RowKind.NAMES if is_new else RowKind.COMMENT, self.build_empty_row(line_number)
        )

    def classify_row(self, line_number: int, cells: Row, line: str) -> ClassifiedRow:
        if cells and cells[0].strip() in self._header_starts:
            if trim_row(cells) in self.layout.header_rows:
                return ClassifiedRow(RowKind.HEADER, self.build_empty_row(line_number))
        width = self.schema.width
        error = None if len(cells) == width else self.find_width_error(cells)
        padded_cells = cells + self._empty_cells[len(cells) :] if len(cells) < width else cells
        results = parse_fields(self.fields, padded_cells)
        row = DataRow(line_number, padded_cells, results, error, SHIFTED if error else VALID)
        statuses = set(map(get_status, results))
        if error or VALID not in statuses:
            return self._classify_valueless_row(row, cells, line)
        kind = RowKind.DATA
        if (
            INVALID in statuses
            and self.schema.classify_cells(list(map(str.strip, cells))) is not RowKind.DATA
        ):
            kind = RowKind.PARTIAL  # An example is "Slope,2".
        if self.schema.is_remark(cells):
            kind = RowKind.TEXT
        return ClassifiedRow(kind, row, find_label(row.cells, self._label_positions))

    def _classify_valueless_row(self, row: DataRow, cells: Row, line: str) -> ClassifiedRow:
        stripped = [cell.strip() for cell in cells]
        kind = self.schema.classify_cells(stripped)
        if kind in (RowKind.EMPTY, RowKind.BLANK) and not (self.schema.width == 1 and line == '""'):
            return ClassifiedRow(kind, self.build_empty_row(row.line))
        label = find_label(row.cells, self._label_positions)
        if label and not self.schema.cell_classifier.count_values(stripped):
            label = None
        return ClassifiedRow(self._adjust_valueless_kind(kind, stripped, row), row, label)

    def is_header_template(self, cells: Row) -> bool:
        """Return whether the cells differ from a row of the header only in their digits."""
        return _mask_digits(trim_row(cells)) in self._header_templates

    def is_prose(self, cells: Row) -> bool:
        """Return whether the row has only words and is not the header. This is fast on long
        footers.
        """
        filled = list(filter(None, map(str.strip, cells)))
        return (
            bool(filled)
            and filled[0] not in self._header_words
            and all(map(self.schema.cell_classifier.is_word, filled))
        )

    def contains_data_row(self, lines: list[str]) -> bool:
        """Return whether any of these lines would be a data row if quotes were ignored."""
        rows = (self.schema.splitter.split_ignoring_quotes(line.replace('"', "")) for line in lines)
        return any(self.schema.is_certain_data([cell.strip() for cell in row]) for row in rows)

    def _adjust_valueless_kind(self, kind: RowKind, cells: Row, row: DataRow) -> RowKind:
        if not row.error and all(result is None for result in row.results):
            used = "".join(field.get_text(row.cells) for field in self.fields)
            # A row of NA is data, but a row of asterisks is not.
            if any(map(str.isalpha, used)) or not any(cells):
                return RowKind.DATA
        # Fixed-width numbers that touch, as in 4.0-101.5, are an invalid row and not a footer.
        has_numbers = self.schema.cell_classifier.count_values(cells) or all(
            map(resembles_number, cells)
        )
        is_misshapen = row.error and not has_numbers
        return RowKind.TEXT if is_misshapen and kind is not RowKind.NAMES else kind

    def find_width_error(self, cells: Row) -> CellError | None:
        """Return the error for a row of the wrong width, or None if no value can have shifted."""
        schema, width = self.schema, self.schema.width
        cause = "Put quotes around a cell that holds the separator"
        if len(cells) < width:
            if not schema.splitter.is_spaced:
                return None
            cause = "Write NA where a value is missing"
        elif extra := trim_row(cells[width:]):
            if extra[0].startswith("#") or schema.ends_in_words(cells):
                return None
        elif (
            len(cells) <= width + self._extra_cell_count
            or not any(map(str.strip, cells))
            or (not self._may_end_empty and schema.matches_column_kinds(trim_row(cells)))
        ):
            return None
        return CellError(
            f"{quote_text(schema.splitter.separator.join(cells))} has {len(cells)} fields, "
            f"but the table has {width}",
            f"{cause}, choose the table with --lines, or add --skip-bad.",
        )


def _mask_digits(cells: Row) -> Row:
    return [cell.translate(MASK_DIGITS) for cell in cells]


def select_data_rows(layout: Layout, lines: list[str]) -> list[Row]:
    """Return the data rows among these lines, without any footer or following table."""
    schema, header = layout.schema, layout.header_rows
    starts = {row[0] for row in header if row}
    rows = [
        row
        for index, row in schema.splitter.split_rows(lines)
        if row and not ("#" in lines[index] and schema.is_comment(lines[index]))
        if row[0].strip() not in starts or trim_row(row) not in header
    ]
    # The template of the first value identifies most data rows.
    first = min(schema.kinds, default=0)
    templates = to_templates([row[first] if len(row) == schema.width else "" for row in rows])
    value_templates = {
        template for template in set(templates) if schema.has_column_kind(first, template.strip())
    }
    data: list[Row] = []
    for row, template in zip(rows, templates):
        kind = (
            RowKind.DATA
            if template in value_templates
            else schema.classify_cells([cell.strip() for cell in row])
        )
        if kind is RowKind.DATA:
            data.append(row)
        elif kind is RowKind.NAMES and data:
            break
    return data
