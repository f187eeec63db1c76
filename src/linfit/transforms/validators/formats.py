"""Verifies the encoding, date format and decimal separator that the sample suggested."""

from fractions import Fraction

from linfit.errors import AmbiguousValueError, CellError, quote_text
from linfit.notices import Notice
from linfit.numeric.calendar import YEAR
from linfit.parsing import UNDECODED, decimal_separator
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.date_inference import MIXED_EPOCH_UNITS_ERROR, infer_ticks_per_second
from linfit.parsing.fields import Field
from linfit.parsing.number_format import AMBIGUOUS_SEPARATOR_ERROR, NumberFormat
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.validators.base import ColumnValidator, RowError, get_valid_values

_AMBIGUOUS_CENTURY_ERROR = AmbiguousValueError(
    "its two-digit years span 68 and 69, so it is not clear which century is meant",
    "Write the years with four digits.",
)


class EncodingValidator(ColumnValidator[RowError | None]):
    """Rejects an undecodable label, which would match no condition or form a group of its own."""

    def __init__(self, table: Table, position: int) -> None:
        self.table, self.position = table, position

    def summarize(self, rows: Batch, used: Batch) -> RowError | None:
        is_undecoded = rows.texts[self.position].match(lambda cell: UNDECODED in cell)
        if not is_undecoded.any():
            return None
        line = int(rows.lines[is_undecoded.argmax()])
        name = self.table.get_column_name(self.position)
        column = Field((self.position,), name, NumberFormat(), self.table.cell_classifier)
        return RowError(line, rows.build_error(line, column, None))

    def merge(self, summary: RowError | None) -> RowError | None:
        return summary


class DateRangeValidator(ColumnValidator[tuple[Fraction, ...]]):
    """Detects a second timestamp unit or a second century from the range of the dates."""

    def __init__(self, table: Table, field: Field, value_format: DateFormat) -> None:
        self.table, self.field, self.date_format = table, field, value_format
        self.bounds: list[Fraction] = []

    def summarize(self, rows: Batch, used: Batch) -> tuple[Fraction, ...]:
        numbers, lines = get_valid_values(
            used if self.date_format.epoch_ticks else rows, self.field
        )
        return numbers.bounds if len(lines) else ()

    def merge(self, summary: tuple[Fraction, ...]) -> None:
        if summary:
            self.bounds = [min([*self.bounds, *summary]), max([*self.bounds, *summary])]

    def validate(self) -> list[Notice]:
        ticks = self.date_format.epoch_ticks
        if ticks and any(
            bound and infer_ticks_per_second(float(bound * ticks)) != ticks for bound in self.bounds
        ):
            raise self.table.build_column_error(self.field.name, MIXED_EPOCH_UNITS_ERROR)
        if not ticks and self.bounds and self.bounds[1] - self.bounds[0] > 85 * YEAR:
            raise self.table.build_column_error(self.field.name, _AMBIGUOUS_CENTURY_ERROR)
        return []


class SeparatorValidator(ColumnValidator[list[str]]):
    """Verifies an assumed decimal point by adding each batch's extreme cells to the sample."""

    def __init__(self, table: Table, field: Field) -> None:
        self.table, self.field = table, field
        self.cells = table.get_examples(field.positions[0])[:]

    def summarize(self, rows: Batch, used: Batch) -> list[str]:
        values, lines = get_valid_values(used, self.field)
        extreme_lines = (
            lines[[values.sort_keys.argmin(), values.sort_keys.argmax()]].tolist()
            if len(lines)
            else []
        )
        return [self.field.get_text(used.get_row(line).cells) for line in extreme_lines]

    def merge(self, summary: list[str]) -> None:
        self.cells += summary

    def validate(self) -> list[Notice]:
        if cell := decimal_separator.find_ambiguous_cell(self.cells):
            error = CellError(
                f"{quote_text(cell)} {AMBIGUOUS_SEPARATOR_ERROR.problem}",
                AMBIGUOUS_SEPARATOR_ERROR.hint,
            )
            raise self.table.build_column_error(self.field.name, error)
        return []
