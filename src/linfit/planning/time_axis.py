"""Decides whether x is time, and validates the options that depend on that."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction

from linfit.errors import (
    CellError,
    LinfitError,
    Message,
    UsageError,
    format_option,
    join_message,
    quote_text,
)
from linfit.expressions.parser import is_linear
from linfit.fitting.model_spec import ModelSpec
from linfit.numeric.calendar import CYCLE_SECONDS
from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column_names import normalize_name, strip_bracket
from linfit.parsing.dates.date_format import TIME_UNIT_SECONDS, DateFormat
from linfit.parsing.dates.date_inference import is_clock_column
from linfit.parsing.fields import Field, ParseResult
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.units import accepts_prefixes, convert_to_seconds, extract_unit, split_prefix
from linfit.planning.column_inference import find_time_column_after
from linfit.planning.plan import Quantity
from linfit.readers.table import Table

_YEAR_NAMES = ("year", "yr", "yyyy")

_TIME_NAME_PATTERN = (
    r"(?:.*\b)?(?:time|timestamp|elapsed|seconds|minutes|hours|days|weeks|months|zeit|temps|tiempo)\b.*"
    r"|t|second|minute|hour|day|week|month|quarter|year|yr"
)
_MAX_COLUMNS_SEARCHED = 60

MIN_YEAR, MAX_YEAR = 1000, 2200


def are_years(name: str, sample: Iterable[ParseResult], model: ModelSpec, per: str | None) -> bool:
    """Return whether the numbers are calendar years. This depends on the model too."""
    needs_numbers = (
        model.log_x
        or model.is_weighted_by_x
        or model.through_origin
        or not model.method.supports_trends
    )
    if convert_to_seconds(extract_unit(name)):
        return False
    if not per and (needs_numbers or normalize_name(name) not in _YEAR_NAMES):
        return False
    values = [value for value in sample if value is not None and not isinstance(value, CellError)]
    return bool(values) and all(MIN_YEAR <= value <= MAX_YEAR for value in values)


def is_named_as_time(x: Quantity) -> bool:
    """Return whether the name or the unit of x shows that it is time."""
    if len(x.fields) != 1 or not is_linear(x.node):
        return False
    name = strip_bracket(x.name if isinstance(x.node, Field) else x.fields[0].name)
    is_named = name != "T" and re.fullmatch(
        _TIME_NAME_PATTERN, normalize_name(name.replace("_", " "))
    )
    unit = x.fields[0].unit
    return bool(convert_to_seconds(unit) or (is_named and not (unit and accepts_prefixes(unit))))


def find_time_column(table: Table) -> Field | None:
    """Return the first column of dates or years, by which the autocorrelation test orders points.

    The column is not in use, so one whose format is ambiguous is ignored and raises no error.
    """
    for position, name in enumerate(table.names[:_MAX_COLUMNS_SEARCHED]):
        if normalize_name(name) in _YEAR_NAMES and table.get_kind(position) == "":
            return Field((position,), name, NumberFormat(), table.cell_classifier)
        if table.get_kind(position) == DATE and not is_clock_column(table.get_examples(position)):
            time_position = find_time_column_after(table, position, ())
            positions = (position,) if time_position is None else (position, time_position)
            with suppress(LinfitError):
                field = table.build_date_field(positions, table.sample, None)
                assert field.date_format
                # If no day exceeds 12, one part is constant and either order sorts the dates alike.
                return field._replace(
                    format=field.date_format._replace(order=field.date_format.order or "dmy")
                )
    return None


def get_x_unit_seconds(x: Quantity) -> Fraction | None:
    """Return the seconds per unit of x, if its unit or its whole name is a unit of time."""
    if isinstance(x.format, DateFormat):
        return None
    unit = x.unit or (normalize_name(x.name) if len(x.name) > 2 else "")
    seconds = TIME_UNIT_SECONDS.get(split_prefix(unit)[0])
    return convert_to_seconds(unit) or (Fraction(seconds) if seconds else None)


def validate_time_options(model: ModelSpec, x: Quantity, is_years: bool, per: str | None) -> None:
    """Reject the options that are invalid with dates as x, or invalid without them."""
    has_dates, name = isinstance(x.format, DateFormat), quote_text(x.name or x.title)
    if per and not (has_dates or is_years):
        if not get_x_unit_seconds(x):
            problem = f" needs dates, calendar years or a unit of time as x, and {name} has none."
            epoch_hint = Message(" If it counts from 1970, add --date-format epoch.", "")
            raise UsageError(format_option("per"), problem, epoch_hint)
        if model.log_x or model.is_weighted_by_x or not model.method.supports_trends:
            raise UsageError(
                format_option("per"), " cannot be used with this model. Convert x by a formula."
            )
        return
    if not (has_dates or per):
        return
    for is_requested, option_text in (
        (model.log_x, format_option("log", model.log)),
        (model.is_weighted_by_x, format_option("weights", model.weighting)),
        (model.through_origin, format_option("through-origin")),
    ):
        if is_requested:
            raise LinfitError(
                option_text,
                f" needs an x with a true zero, and column {name} holds dates. "
                "Leave the option out, or use a column of elapsed time.",
            )
    if not model.method.supports_trends:
        raise LinfitError(
            format_option("method", model.method.name),
            f" is for an x that was measured, and column {name} holds dates. ",
            join_message("For a robust trend, use ", format_option("method", "theil-sen"), "."),
        )


def apply_cycle(model: ModelSpec, x: Quantity, has_labels: bool) -> ModelSpec:
    """With dates as x, a cycle's name means the calendar, even if a column has that name."""
    name, x_format = (model.season or "").lower(), x.format
    if (
        name in CYCLE_SECONDS
        and isinstance(x_format, DateFormat)
        and (name == "hour" or not x_format.is_clock)
    ):
        return model._replace(cycle=name)
    if model.season and not has_labels:
        raise UsageError(
            format_option("season", model.season), " needs dates as x, or labels of its own."
        )
    return model
