"""Infers the x and y columns if the user named none, or explains why they are ambiguous."""

import re
import shlex
from collections.abc import Collection, Sequence

from linfit.errors import LinfitError, NotFoundError, escape_text, quote_text
from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column_names import normalize_name, strip_bracket
from linfit.parsing.dates import date_inference
from linfit.parsing.dates.date_format import is_any_date
from linfit.parsing.months import has_month_name
from linfit.parsing.number_format import suggest_parsing_fix
from linfit.readers.table import Table
lazy from linfit.planning.column_lookup import format_columns

_TIME_NAME = r"(?:time|date|t|x)\b"
_TIME_OF_DAY_NAME = (
    r"(?:(?:local|utc|gmt|clock|start|sample|log|wall)\W*)?"
    r"(?:time(?:\W*(?:stamp|of\W*day|local|utc|gmt|[a-z]{2,3}t))?|t|hour|clock|tod|utc"
    r"|hh?:mm?(?::ss?)?|(?:uhr)?zeit|heure|h?ora|tijd|tid|время|時刻|时间|시간)"
)
# A text column may have this fraction of numbers without being a value column.
_MAX_STRAY_FRACTION = 0.004
_YEAR = "(?:19|20)[0-9]{2}"
_COUNTER_NAME = r"(?:id|index|no|n°|#|record|year|yr|month|day|hour)\b|.*\bid$"


def find_time_column_after(table: Table, position: int, reserved: Collection[int]) -> int | None:
    """Return the time column that completes a date column, unless an option uses it.

    It must be unnamed or be named as a time of day, or else the dates must repeat.
    """
    next_position = find_possible_time_column(table, position, reserved)
    if next_position is None:
        return None
    name, days = table.names[next_position], table.get_examples(position)
    is_named = re.fullmatch(
        _TIME_OF_DAY_NAME, normalize_name(strip_bracket(name).replace("_", " "))
    )
    if not table.get_examples(next_position):  # Its first times may lie beyond the sample.
        return next_position if is_named and table.is_large else None
    return next_position if is_named or not name or len(set(days)) < len(days) else None


def find_possible_time_column(table: Table, position: int, reserved: Collection[int]) -> int | None:
    next_position = position + 1
    if next_position in reserved or next_position == len(table.names):
        return None
    days, times = table.get_examples(position), table.get_examples(next_position)
    has_format = table.options.date_format not in (None, "none", "epoch")
    if not (has_format or table.get_kind(position) == DATE):
        return None
    if any(":" in day for day in days) and not date_inference.find_midnight_suffix(days):
        return None
    is_times = table.get_kind(next_position) == DATE and date_inference.is_time_of_day(
        table.names[next_position], times
    )
    return next_position if is_times or not times else None


def list_empty_columns(table: Table, roles: str, used: Collection[int]) -> list[int]:
    """Return the named columns that are empty in the sample, and so were not candidates."""
    if not table.is_large or set(roles) <= set(map(normalize_name, table.names)):
        return []
    named = (column for column, name in enumerate(table.names) if name and column not in used)
    return [column for column in named if not table.get_examples(column)]


def infer_columns(
    table: Table, roles: str, reserved: Collection[int], mentioned: Collection[int], command: str
) -> dict[str, int]:
    """Return a position for each of `roles`, which is "x", "y" or "xy".

    `reserved` columns are never candidates, and `mentioned` ones only if they are needed.
    """
    available = [column for column in range(len(table.names)) if column not in reserved]
    named = {
        role: [column for column in available if normalize_name(table.names[column]) == role]
        for role in roles
    }
    if all(len(positions) == 1 for positions in named.values()):
        return {role: positions[0] for role, positions in named.items()}
    available.sort(key=lambda column: column not in table.index_columns)
    counter = table.row_counter if table.row_counter in available else None
    available = [column for column in available if column != counter]
    value_columns = _list_candidates(table, available, len(roles), reserved, mentioned)
    if counter is not None and "x" in roles and len(value_columns) == len(roles) - 1:
        value_columns.insert(0, counter)
    if len(value_columns) != len(roles):
        raise _build_inference_error(table, roles, available, value_columns, command)
    if roles == "xy" and _is_second_column_x(table, *value_columns):
        value_columns.reverse()
    return dict(zip(roles, value_columns))


def _list_candidates(
    table: Table,
    available: list[int],
    needed_count: int,
    reserved: Collection[int],
    mentioned: Collection[int],
) -> list[int]:
    value_columns = [column for column in available if _has_values(table, column)]
    if len(value_columns) < needed_count:  # A named column may begin with many missing values.
        value_columns = [
            column
            for column in available
            if column in value_columns or (table.names[column] and not table.get_examples(column))
        ]
    dates = (column for column in range(len(table.names)) if table.get_kind(column) == DATE)
    for optional in (
        {find_time_column_after(table, column, reserved) for column in dates},
        mentioned,
    ):
        if (
            len(others := [column for column in value_columns if column not in optional])
            >= needed_count
        ):
            value_columns = others
    return value_columns


def list_value_columns(table: Table, reserved: Collection[int]) -> list[int]:
    """Return the numeric and date columns, except a row counter and a date's time column."""
    counter = table.row_counter
    positions = [
        column
        for column in range(len(table.names))
        if column != counter and table.get_kind(column) is not None
    ]
    times = {find_time_column_after(table, column, reserved) for column in positions}
    return [column for column in positions if column not in reserved and column not in times]


def _is_clock(table: Table, position: int) -> bool:
    return table.get_kind(position) == DATE and date_inference.is_clock_column(
        table.get_examples(position)
    )


def _is_second_column_x(table: Table, first: int, second: int) -> bool:
    """Dates are x in either position. Times that may be durations could also be y."""
    if table.get_kind(second) != DATE:
        return False
    if table.get_kind(first) == DATE:
        return _is_clock(table, first) and not _is_clock(table, second)
    if not _is_clock(table, second) or normalize_name(table.names[first]) == "y":
        return True
    if date_inference.has_duration_units(
        table.get_examples(second)
    ):  # It is a measurement, so the column order decides.
        return False
    if date_inference.may_be_duration(table.names[second], table.get_examples(second)):
        raise LinfitError(
            f"{table.name}: the times could be x, or durations to fit as y. "
            f"Choose -x and -y among {format_columns(table, [first, second], with_samples=True)}."
        )
    return True


def _has_values(table: Table, position: int) -> bool:
    # A label such as 2b is not a number with a unit, unless its whole column is like that.
    kinds = table.get_column(position).kind_counts
    values = sum(
        count for kind, count in kinds.items() if kind is not None and not kind[:1].isalpha()
    )
    return table.get_kind(position) is not None or values > _MAX_STRAY_FRACTION * kinds.total()


def _build_inference_error(
    table: Table, roles: str, available: Sequence[int], value_columns: Sequence[int], command: str
) -> LinfitError:
    column_list = format_columns(table, range(len(table.names)), with_samples=True)
    flags = " and ".join(f"-{role}" for role in roles)
    times = [table.names[column] for column in value_columns if _is_time_name(table.names[column])]
    # A column of totals may follow the times.
    if len(value_columns) > len(roles) and 4 * len(times) >= 3 * len(value_columns):
        first, last = quote_text(times[0]), quote_text(times[-1])
        return LinfitError(
            f"{table.name} has times across its columns, from {first} to {last}. If each row is "
            f"a series, add --transpose. Otherwise choose {flags}."
        )
    if len(value_columns) > len(roles):
        columns = format_columns(table, value_columns, with_samples=True)
        message = f"{table.name} has numbers in columns {columns}. Choose {flags}"
        if not (choice := _suggest_columns(table, roles, value_columns)):
            return LinfitError(f"{message}, by name or number.")
        options = [
            f"-{role} {_format_column_argument(table, column)}"
            for role, column in zip(roles, choice)
        ]
        return LinfitError(f"{message}, as in:\n  {' '.join([command, *options])}")
    for column in available:
        cells = [] if column in value_columns else table.get_examples(column)
        unparsed = [cell for cell in cells if re.search("[0-9]", cell)]
        is_labels = all(cell[0].isalpha() and not has_month_name(cell) for cell in unparsed)
        if 2 * len(unparsed) > len(cells) and not is_labels:
            hint = suggest_parsing_fix(unparsed[0]) or "Write each as one plain number."
            return NotFoundError(
                f"{table.name}, column {quote_text(table.get_column_name(column))}: "
                f"{quote_text(unparsed[0])} is "
                f"not a number or date that linfit can read. " + hint
            )
    if value_columns:
        return NotFoundError(
            f"{table.name} has numbers in only one of its columns: {column_list}. "
            f"To fit it against the row number, run:\n  {command} --x-index"
        )
    return NotFoundError(
        f"{table.name} has no column of numbers left for {roles[-1]} among {column_list}."
    )


def _is_time_name(name: str) -> bool:
    return bool(name and (has_month_name(name) or is_any_date(name) or re.fullmatch(_YEAR, name)))


def _suggest_columns(table: Table, roles: str, value_columns: Sequence[int]) -> list[int]:
    """Return the columns for an example command: a time as x, and a measurement as y."""
    names = {column: normalize_name(table.names[column]) for column in value_columns}
    times = [
        column
        for column in value_columns
        if table.get_kind(column) == DATE or re.match(_TIME_NAME, names[column])
    ]
    measures = [
        column
        for column in value_columns
        if column not in times and not re.match(_COUNTER_NAME, names[column])
    ]
    choice = [*(times[:1] if "x" in roles else []), *(measures[:1] if "y" in roles else [])]
    return choice if len(choice) == len(roles) and all(map(names.get, choice)) else []


def _format_column_argument(table: Table, position: int) -> str:
    name = table.get_column_name(position)
    is_usable = table.names.count(name) == 1 and escape_text(name) == name and len(name) < 60
    return shlex.quote(name) if is_usable else str(position + 1)
