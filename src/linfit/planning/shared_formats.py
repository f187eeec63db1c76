"""Verifies that a column which is split across two files is parsed as one column would be."""

from collections.abc import Sequence

from linfit.errors import CellError, quote_text
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.decimal_separator import find_ambiguous_cell
from linfit.parsing.fields import Field
from linfit.parsing.number_format import AMBIGUOUS_SEPARATOR_ERROR, NumberFormat
from linfit.parsing.read_options import InheritedFormat
from linfit.planning.plan import FitPlan, Quantity
from linfit.readers.table import Table

_MAX_FRACTION = 2  # Beside percentages, a larger number without a sign is a percentage too.

_MAX_SHARED_CELLS = 1000

_SampledField = tuple[Field, Sequence[str]]


def validate_shared_formats(table: Table, quantity: Quantity, reference: Quantity) -> None:
    """`reference` is the corresponding quantity of the run's first file."""
    inherited = table.options.inherited
    for field, first_field in zip(quantity.fields, reference.fields):
        later = field, table.get_examples(field.positions[0])
        first = first_field, inherited.cells.get(first_field.positions, ())
        has_same_locale = inherited.default_separator == table.default_separator
        for one, other in ((later, first), (first, later)):
            error = _compare_durations(one, other) or _compare_percentages(one, other)
            if error := error or (_compare_separators(one, other) if has_same_locale else None):
                raise table.build_column_error(field.name, error)


def add_sampled_cells(table: Table, plan: FitPlan, first_plan: FitPlan) -> InheritedFormat:
    """Return the inherited format with this file's cells, which later files must agree with."""
    inherited = table.options.inherited
    if inherited.default_separator != table.default_separator:
        return inherited
    cells = dict(inherited.cells)
    for field, first_field in zip(plan.point_fields, first_plan.point_fields):
        if field.unit == first_field.unit and not field.date_format:
            merged = [*cells[first_field.positions], *table.get_examples(field.positions[0])]
            cells[first_field.positions] = merged[-_MAX_SHARED_CELLS:]
    return inherited._replace(cells=cells)


def _compare_separators(one: _SampledField, other: _SampledField) -> CellError | None:
    """Return an error if the other file contradicts a decimal point that was only assumed."""
    (field, cells), (other_field, other_cells) = one, other
    if not (
        isinstance(field.format, NumberFormat) and isinstance(other_field.format, NumberFormat)
    ):
        return None
    example = next((cell for cell in cells if "." in cell), None)
    if example is None or not field.format.is_assumed:
        return None
    if other_field.format.decimal_separator == "," or (
        field.unit == other_field.unit and find_ambiguous_cell([*cells, *other_cells])
    ):
        problem = f"in one of the files, {quote_text(example)} {AMBIGUOUS_SEPARATOR_ERROR.problem}"
        return CellError(problem, AMBIGUOUS_SEPARATOR_ERROR.hint)
    return None


def _compare_durations(one: _SampledField, other: _SampledField) -> CellError | None:
    (field, cells), (other_field, _) = one, other
    if not (isinstance(field.format, DateFormat) and isinstance(other_field.format, DateFormat)):
        return None
    example = next((cell for cell in cells if cell.count(":") == 1), None)
    is_hours = field.format.is_clock and not field.format.is_minutes_seconds
    if example and is_hours and other_field.format.is_minutes_seconds:
        return CellError(
            f"{quote_text(example)} would be hours and minutes in one file, but the other has "
            "minutes and seconds",
            "Give --date-format %H:%M or --date-format %M:%S.",
        )
    return None


def _compare_percentages(one: _SampledField, other: _SampledField) -> CellError | None:
    (field, cells), (other_field, _) = one, other
    has_percent_signs = (
        isinstance(other_field.format, NumberFormat) and other_field.format.affix == "%"
    )
    if field.unit or not has_percent_signs:
        return None
    values = (field.parse(cell) for cell in cells)
    if any(
        value and not isinstance(value, CellError) and value > _MAX_FRACTION for value in values
    ):
        return None
    return CellError(
        'one file has "%", and the numbers of the other could be fractions or percentages',
        'Write "%" in both files or in neither.',
    )
