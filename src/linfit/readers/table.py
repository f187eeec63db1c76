"""The base class of all readers: column names, a sample of cells, and batches of rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from linfit.errors import CellError, LinfitError, UsageError, quote_text
from linfit.notices import Notice
from linfit.parsing.cell_classifier import DATE, CellClassifier, Row
from linfit.parsing.column_names import match_columns, match_position, normalize_name, strip_bracket
from linfit.parsing.dates import date_inference
from linfit.parsing.dates.date_format import DateFormat, parse_format_option
from linfit.parsing.decimal_separator import SeparatorVotes, infer_number_format
from linfit.parsing.fields import ColumnSelection, DateJoin, Field
from linfit.parsing.number_format import NumberFormat, extract_affix
from linfit.parsing.read_options import InheritedFormat, ReadOptions
from linfit.parsing.units import compute_conversion_factor, extract_unit, is_known_unit
from linfit.readers.batch import Batch, DataRow
from linfit.readers.sample import ColumnSample, TableSample
from linfit.readers.source import Stream

MAX_FULLY_SAMPLED_ROWS = 20_000  # The formats of a longer table are inferred from a sample.
BATCH_ROWS = 110_000  # Smaller batches make threads contend for the GIL; larger ones cost memory.
MAX_BLOCK_BYTES = 8 << 20
_ROWS_PER_GROUP, _MAX_BATCH_FACTOR = 300, 8
INDEX_NAME = "index"  # The name given to an unnamed index column.
_MAX_SEARCHED_CELLS = 200
_MAX_VOTING_CELLS = 5000  # This many cells of other columns can decide a decimal separator.

_MAX_SEARCHED_COLUMNS, _MAX_LABEL_COLUMNS = 30, 3


class Table:
    names: Row  # An unnamed column has an empty name.
    sample: TableSample
    is_large = False
    has_header = True
    first_column = 0  # Earlier columns belong to another table.
    location = ""  # The name of its sheet, or its path within a JSON document.
    has_blank_rows = False  # A gap in its line numbers is a blank row.
    has_sibling_tables = False  # The file has other sheets.
    has_stored_numbers = False  # The file stores numbers, so the decimal separator is known.
    # By column: the lines that continue a merged cell.
    merged_lines: Mapping[int, Collection[int]] = {}
    default_separator = "."
    unit_row: Sequence[str] = ()  # Empty if the header has no row of units.
    notices: Sequence[Notice] = ()

    def __init__(self, name: str, source: Stream | None, options: ReadOptions) -> None:
        self.name, self.source, self.options, self.cell_classifier = (
            name,
            source,
            options,
            CellClassifier(options),
        )
        self._sparse_columns: dict[int, ColumnSample] = {}
        self._separator_votes: dict[bool, SeparatorVotes] = {}

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        """Yield all data rows, in order."""
        raise NotImplementedError

    def search_cells(self, position: int, pattern: bytes = b"") -> Iterator[str]:
        """Yield a column's non-missing cells from the whole input.

        A reader may skip the blocks that do not match the regex `pattern`.
        """
        raise NotImplementedError

    def search_rows(self, pattern: bytes) -> Iterator[TableSample]:
        """Yield the rows of the whole input that match the regex `pattern`, in blocks."""
        return iter(())

    def build_cell_error(
        self, row: DataRow, field: Field | None, error: CellError | None
    ) -> LinfitError:
        """Return an error such as: runs.csv, line 41, column "load": "7..1" is not a number."""
        line, subject = row.line, ":"
        if field:
            text = field.get_text(row.cells)
            line += sum(cell.count("\n") for cell in row.cells[: field.positions[0]])
            subject = f", column {quote_text(field.name)}: {quote_text(text)}"
            if error is None and isinstance(result := field.parse(text), CellError):
                error = result
        error = error or row.error or CellError("is not a finite number")
        return LinfitError(f"{self.name}, line {line}{subject} {error.problem}. {error.hint}")

    def describe_name_location(self, name: str) -> str | None:
        """Return a sentence that says where `name` occurs, given that no column has that name."""
        return None

    @cached_property
    def label_positions(self) -> tuple[int, ...]:
        """The columns to search for a label such as Total: the first, and a few text columns."""
        searched = range(len(self.names))[self.first_column :][:_MAX_SEARCHED_COLUMNS]
        text_columns = [
            column_index for column_index in searched if self.get_kind(column_index) is None
        ]
        first = self.first_column or int(self.row_counter == 0)
        return tuple(sorted({first, *text_columns[:_MAX_LABEL_COLUMNS]}))[: len(self.names)]

    def get_column_name(self, position: int) -> str:
        return self.names[position] or str(position + 1)

    def get_column(self, position: int, rows: TableSample | None = None) -> ColumnSample:
        """Return a column's sample. If `rows` is given and has no value, search the whole input."""
        column = (rows or self.sample).get_column(position)
        if column.examples or rows is None or not self.is_large:
            return column
        if position not in self._sparse_columns:
            remaining = islice(self.search_cells(position), _MAX_SEARCHED_CELLS)
            self._sparse_columns[position] = ColumnSample(self.cell_classifier, list(remaining))
        return self._sparse_columns[position]

    def get_examples(self, position: int, rows: TableSample | None = None) -> list[str]:
        return self.get_column(position, rows).examples

    def get_kind(self, position: int, rows: TableSample | None = None) -> str | None:
        return self.get_column(position, rows).kind

    @property
    def index_columns(self) -> Sequence[int]:
        """The positions of an index. In text, R and pandas write it first, without a name."""
        return [0] if self.has_header and self.names[0] in ("", "Unnamed: 0") else []

    @property
    def short_names(self) -> Row:
        """An alternative name for each column, or ""."""
        return [
            INDEX_NAME if column_index in self.index_columns[:1] else ""
            for column_index in range(len(self.names))
        ]

    @property
    def row_counter(self) -> int | None:
        """The position of an unnamed index whose integers ascend or start below 1,000."""
        for column_index in self.index_columns:
            cells = self.get_examples(column_index)
            counts = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 20]
            if self.names[column_index] in ("", "Unnamed: 0", INDEX_NAME) and len(
                counts
            ) > 0.9 * len(cells):
                if min(counts) < 1000 or counts == sorted(set(counts)):
                    return column_index
        return None

    def build_number_field(self, position: int, rows: TableSample) -> Field:
        cells, kind = self.get_examples(position, rows), self.get_kind(position, rows)
        affixes = (
            extract_affix(cell)
            for cell in cells
            if kind and self.cell_classifier.classify(cell) == kind
        )
        affix = next(filter(None, affixes), "")
        header_unit = self.get_header_unit(position)
        if affix and header_unit and compute_conversion_factor(affix, header_unit):
            affix = header_unit
        if self.options.decimal:
            number_format = NumberFormat(self.options.decimal, affix)
        elif self.has_stored_numbers:
            number_format = NumberFormat(".", affix, ambiguous_separators=",")
        else:
            # Search the remaining rows only if the sample has a separator that needs a decision.
            has_separators = any("," in cell or "." in cell for cell in cells)
            remaining = (
                self.search_cells(position, b"[.,]") if has_separators and self.is_large else ()
            )
            number_format = infer_number_format(
                cells, self._count_separator_votes, remaining, affix, self.default_separator
            )
        return Field(
            (position,),
            self.get_column_name(position),
            number_format,
            self.cell_classifier,
            unit=affix or header_unit,
        )

    def _count_separator_votes(self, includes_unused: bool) -> SeparatorVotes:
        """Return the votes of the table's numeric columns, and of the run's first file."""
        if includes_unused not in self._separator_votes:
            positions = range(len(self.names)) if includes_unused else self._list_used_positions()
            numeric = (
                position for position in positions if self.get_kind(position) not in (None, DATE)
            )
            examples = (cell for position in numeric for cell in self.get_examples(position))
            cells = list(islice(examples, _MAX_VOTING_CELLS))
            if self.options.inherited.default_separator == self.default_separator:
                cells += self.options.inherited.numbers
            self._separator_votes[includes_unused] = SeparatorVotes(cells)
        return self._separator_votes[includes_unused]

    def _list_used_positions(self) -> Sequence[int]:
        """Return the requested columns. If x or y is inferred, any column may be in use."""
        names = self.options.names
        if len(names) < 2:
            if not {"x", "y"} <= set(map(normalize_name, self.names)):
                return range(len(self.names))
            names += ("x", "y")
        return [
            position
            for name in (*names, *self.options.other_names)
            for position in match_columns(name, self.names) or match_position(name, self.names)
        ]

    def get_header_unit(self, position: int) -> str | None:
        name = self.names[position]
        if unit := extract_unit(name):
            stem = strip_bracket(name)
            letters = {extract_unit(other) for other in self.names if other.startswith(stem)}
            return None if len(unit) == 1 and {"A", "B"} <= letters else unit
        unit_cell = self.unit_row[position].strip("[]()") if position < len(self.unit_row) else ""
        return unit_cell if is_known_unit(unit_cell) else None

    def build_inherited_format(self, fields: Sequence[Field]) -> InheritedFormat:
        columns = {field.positions: self.get_examples(field.positions[0]) for field in fields}
        numbers = [
            cell for field in fields if not field.date_format for cell in columns[field.positions]
        ]
        orders = (field.date_format.order for field in fields if field.date_format)
        return InheritedFormat(
            self.default_separator, tuple(numbers), next(filter(None, orders), None), columns
        )

    def build_date_field(
        self,
        positions: tuple[int, ...],
        rows: TableSample,
        date_format: str | None,
        is_duration: bool = False,
    ) -> Field:
        name = ",".join(map(self.get_column_name, positions))
        if len(positions) > 1 and not date_format:
            self._reject_weeks(name, positions[1])
        has_time = len(positions) > 3 or any(
            ":" in cell for cell in self.get_examples(positions[-1], rows)
        )
        if has_time and not is_duration and self._is_meridiem_column(positions[-1] + 1, rows):
            positions += (positions[-1] + 1,)
        field = Field(
            positions,
            name,
            DateFormat(),
            self.cell_classifier,
            self._infer_date_join(positions, rows),
        )
        cells = self.get_examples(positions[0], rows)
        if field.is_joined:
            examples = {
                row
                for column_index in positions
                for row in rows.get_column(column_index).example_rows
            }
            components = (
                {column_index: rows.get_texts(column_index)[row] for column_index in positions}
                for row in sorted(examples)
            )
            cells = list(filter(None, map(field.get_text, components)))

        def search_cells(pattern: bytes) -> Iterator[str]:
            if field.date_join.date_column_count != 1:
                return iter(cells)
            time = " 00:00" if field.date_join.ends_with_time else ""
            matches = self.search_cells(positions[0], pattern)
            return (cell.removesuffix(field.date_join.midnight_suffix) + time for cell in matches)

        try:
            if date_format == "epoch":
                return field._replace(format=date_inference.infer_epoch_format(cells))
            requested = parse_format_option(date_format)
            inferred_format = date_inference.infer_date_format(
                name, cells, requested, search_cells, is_duration
            )
        except CellError as error:
            raise self.build_column_error(name, error) from None
        inferred_format = inferred_format._replace(
            has_time=inferred_format.has_time or field.date_join.ends_with_time,
            order=inferred_format.order or self.options.inherited.order,
        )
        return field._replace(
            format=inferred_format, unit="s" if inferred_format.is_clock else None
        )

    def build_column_error(self, name: str, error: CellError) -> LinfitError:
        return LinfitError(f"{self.name}, column {quote_text(name)}: {error.problem}. {error.hint}")

    def _reject_weeks(self, name: str, position: int) -> None:
        """The second component of a joined date is a month, unless its name says otherwise."""
        if re.search(r"(?i)week(?!day)|\b(?:wk|kw)\b", self.names[position]):
            error = CellError(
                "a week is not a month, and weeks are numbered in several ways",
                "For ISO weeks, give --date-format %G-%V.",
            )
            raise self.build_column_error(name, error)

    def _is_meridiem_column(self, position: int, rows: TableSample) -> bool:
        cells = self.get_examples(position, rows) if position < len(self.names) else []
        return bool(cells) and all(re.fullmatch(r"(?i)[ap]\.?m\.?", cell) for cell in cells)

    def _infer_date_join(self, positions: tuple[int, ...], rows: TableSample) -> DateJoin:
        """The time is either one column such as 14:05, or the columns after the date's."""
        if len(positions) == 1:
            return DateJoin()
        has_meridiem = self._is_meridiem_column(positions[-1], rows)
        count = len(positions) - has_meridiem
        first, last = (
            self.get_examples(positions[column_index], rows) for column_index in (0, count - 1)
        )
        if not last or any(":" in cell for cell in last) or date_inference.is_clock_column(last):
            date_column_count, time_separators = count - 1, [""]
        else:
            date_column_count = min(count, 1 if self.get_kind(positions[0], rows) == DATE else 3)
            time_separators = {0: [], 1: [":00"]}.get(
                count - date_column_count, [":"] * (count - date_column_count - 1) + [""]
            )
        if date_column_count > 3 or len(time_separators) > 3:
            raise UsageError("-x joins year,month,day,hour,minute,second, but no more.")
        if has_meridiem:
            time_separators = [*time_separators[:-1], "".join(time_separators[-1:]) + " ", ""]
        is_year_first = all(len(cell) == 4 and cell.isdigit() for cell in first[:1])
        date_separator = "-" if is_year_first else " "
        is_quarter = re.search("(?i)quarter|qtr", self.names[positions[1]])
        if is_year_first and is_quarter and count == 2 and all(map(str.isdigit, last)):
            date_separator = "-Q"
        return DateJoin(
            date_column_count,
            date_separator,
            tuple(time_separators),
            date_inference.find_midnight_suffix(first),
        )


def choose_batch_size(sample: TableSample, selection: ColumnSelection) -> int:
    """Return the number of rows for a batch. Each group costs some Python in each batch."""
    if selection.group_column is None:
        return BATCH_ROWS
    group_count = len(set(sample.get_texts(selection.group_column)))
    factor = (
        _MAX_BATCH_FACTOR
        if 2 * group_count > sample.row_count
        else group_count * _ROWS_PER_GROUP // BATCH_ROWS
    )
    return BATCH_ROWS * min(max(factor, 1), _MAX_BATCH_FACTOR)
