"""The specification of what a reader must read: fields of values, and columns of text."""

import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import AmbiguousValueError, CellError
from linfit.parsing import UNCACHED_FORMULA, UNDECODED
from linfit.parsing.cell_classifier import CellClassifier
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.utc_offsets import parse_utc_offset
from linfit.parsing.number_format import Exact, NumberFormat

ParseResult = Exact | CellError | None  # None is a missing value.

UNCACHED_FORMULA_ERROR = AmbiguousValueError(
    "is a formula with no stored result",
    "Open the workbook in a spreadsheet program, let it calculate, and save it. "
    "LibreOffice needs a hard recalculation first (Ctrl+Shift+F9).",
)


_ENCODING_ERROR = AmbiguousValueError(
    "is not in the encoding of the start of the file",
    "Name the right one, as in --encoding cp1252.",
)


class DateJoin(NamedTuple):
    """Specifies how several columns are joined into one date. A unit is joined like a time."""

    date_column_count: int = 1  # These columns come first, and the remaining ones form the time.
    date_separator: str = ""
    time_separators: tuple[str, ...] = ()  # The text after each component of the time.
    # A time that the date cells end with, and that the time columns replace.
    midnight_suffix: str = ""

    @property
    def ends_with_time(self) -> bool:
        return bool(self.date_column_count and self.time_separators)


class Field(NamedTuple):
    """A column of numbers or dates, or several that form one date or a value with its unit."""

    positions: tuple[int, ...]  # Counted from 0.
    name: str
    format: NumberFormat | DateFormat
    cell_classifier: CellClassifier
    date_join: DateJoin = DateJoin()
    unit: str | None = None  # The unit of its values after they are multiplied by `scale`.
    scale: Fraction = Fraction(1)
    is_offset: bool = False  # Its value is the UTC offset of a date, instead of the instant.

    @property
    def date_format(self) -> DateFormat | None:
        return self.format if isinstance(self.format, DateFormat) else None

    @property
    def offset_field(self) -> Field | None:
        """The field of UTC offsets, if the dates have a time zone."""
        date_format = self.date_format
        if not (date_format and date_format.has_zone):
            return None
        return self._replace(is_offset=True)

    @property
    def is_joined(self) -> bool:
        return len(self.positions) > 1

    def get_text(self, row: Sequence[str] | Mapping[int, str]) -> str:
        if len(self.positions) == 1:
            return row[self.positions[0]].strip()
        components = [row[position].strip() for position in self.positions]
        days, times = (
            components[: self.date_join.date_column_count],
            components[self.date_join.date_column_count :],
        )
        if any(map(self.cell_classifier.is_missing, days)):
            return ""
        day = self.date_join.date_separator.join(days).removesuffix(self.date_join.midnight_suffix)
        if all(map(self.cell_classifier.is_missing, times)):
            return day
        return f"{day} {''.join(map(operator.add, times, self.date_join.time_separators))}".strip()

    def has_blank_time(self, row: Sequence[str] | Mapping[int, str]) -> bool:
        times = (
            row[position].strip() for position in self.positions[self.date_join.date_column_count :]
        )
        is_blank = self.date_join.ends_with_time and all(
            map(self.cell_classifier.is_missing, times)
        )
        return is_blank and bool(self.get_text(row))

    def parse(self, text: str) -> ParseResult:
        if self.cell_classifier.is_missing(text):
            return None
        if text == UNCACHED_FORMULA:
            return UNCACHED_FORMULA_ERROR
        if UNDECODED in text:
            return _ENCODING_ERROR
        try:
            if self.is_offset and self.date_format:
                return parse_utc_offset(self.date_format, text)
            value = self.format.parse(text)
        except CellError as error:
            return error.with_traceback(None)
        if self.cell_classifier.missing_numbers and not self.date_format:
            return None if Fraction(value) in self.cell_classifier.missing_numbers else value
        return value


def parse_fields(fields: Sequence[Field], row: Sequence[str]) -> list[ParseResult]:
    return [field.parse(field.get_text(row)) for field in fields]


class ColumnSelection(NamedTuple):
    fields: tuple[Field, ...]
    text_positions: tuple[int, ...] = ()
    group_column: int | None = None
    # A label that --where selects is not a summary label.
    selected_labels: frozenset[str] = frozenset()
    filter_positions: tuple[int, ...] = ()  # The columns of --where.
    # The columns that are searched for a label such as Total.
    label_positions: tuple[int, ...] = ()
    summed_fields: tuple[Field, ...] = ()  # The fields that a row of totals would sum.
    fill_positions: tuple[int, ...] = ()  # The columns to forward-fill.
    # In these columns, a merged cell counts only in its first row.
    unfilled_positions: tuple[int, ...] = ()
    time_column: Field | None = None  # It is parsed like `fields`, but it never classifies a row.

    @property
    def parsed_fields(self) -> list[Field]:
        return list(dict.fromkeys(filter(None, (*self.fields, self.time_column))))

    @property
    def positions(self) -> list[int]:
        parsed = (position for field in self.parsed_fields for position in field.positions)
        return sorted({*self.text_positions, *self.label_positions, *parsed})
