"""Infers one date format for a whole column, or raises an error if the format is ambiguous.

The default interpretation applies unless another makes the dates more consistent.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise

from linfit.errors import AmbiguousValueError, CellError, quote_text
from linfit.numeric.calendar import DAY, HOUR
from linfit.parsing.dates.calendar_math import YearWindow
from linfit.parsing.dates.date_format import LEAP_WINDOW, DateFormat, is_date
from linfit.parsing.dates.grammar import (
    DATE_ORDERS,
    MASK_DIGITS,
    DateTemplate,
    match_clock,
    match_date,
)
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.units import convert_to_seconds, extract_unit

# Yields a column's cells from the blocks that match a regex.
CellSearch = Callable[[bytes], Iterator[str]]

_MINUTES_NAME_PATTERN = r"(?i)(?<![a-z:])(?:mm?|mins?|minutes) ?[:'] ?(?:ss?|secs?|seconds)\b"
_HOURS_NAME_PATTERN = r"(?i)(?<![a-z])(?:hh?|hrs?|hours?) ?: ?(?:mm?|mins?|minutes)\b"
_TIME_NAME_PATTERN = r"(?i)time|date|clock|hhmm|zeit|datum|fecha|hora|heure"
_MIN_DENSE_TIMES = 20
_DURATION_NAME_PATTERN = r"(?i)elapsed|duration|took|pace|lap|split|run ?time|length|finish|spent"
# The pattern begins with a literal, which makes the search many times faster.
_LEAP_DAY_PATTERN = (
    rb"29(?<![0-9:]29)(?![0-9])"
    rb"(?i:\W*feb|[-/.]0?2|(?<=2[-/.]29)|(?<=feb29)|(?<=(?:feb|ary|eb\W|ry\W|b\W\W)\W29))"
)
_PACKED_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

_MAX_EPOCH_SECONDS = 1e11  # This is in the year 5138.
_LEAP_YEAR_DAYS = 366
_MAX_STEP_DAYS = 300  # Consecutive rows without a year must be closer than this.
_MIN_YEAR_GAP_DAYS = 60  # A gap of this length shows where the year of a log begins.

_MONTH_NUMBER, _YEAR_NUMBER = "(?:0?[1-9]|1[0-2])", "(?:19|20)[0-9]{2}"
_DOTTED_FORMATS = {
    "%m.%Y": rf"{_MONTH_NUMBER}\.{_YEAR_NUMBER}",
    "%Y.%m": rf"{_YEAR_NUMBER}\.{_MONTH_NUMBER}",
}

MIXED_EPOCH_UNITS_ERROR = AmbiguousValueError(
    "the numbers differ so much in size that they cannot share a unit",
    "Write them all in one of seconds, ms, µs or ns.",
)


def infer_date_format(
    name: str,
    cells: list[str],
    requested: DateFormat | None,
    search_cells: CellSearch,
    is_duration: bool,
) -> DateFormat:
    """If `is_duration` is true, a time with two fields has no default interpretation."""
    pattern = requested.pattern if requested else None
    if requested and requested.is_clock:
        return requested
    templates = {
        cell: template
        for cell in cells
        if (template := match_date(_to_template(cell), None, pattern))
    }
    if not pattern and 2 * sum(cell in templates for cell in cells) < len(cells):
        return _infer_clock_format(name, cells, is_duration)
    date_format = _summarize_templates(list(templates.values()), requested or DateFormat())
    if not requested:
        _reject_year_or_day_suffix(templates, date_format)
        _reject_year_or_day_prefix(templates)
        _reject_fiscal_years(cells)
    unordered = [cell for cell, template in templates.items() if "first" in template.digit_spans]
    if unordered and not date_format.order:
        date_format = date_format._replace(order=_infer_order(unordered, date_format, search_cells))
    return (
        _infer_year_window(date_format, _parse_valid_cells(cells, date_format), search_cells)
        if date_format.year_window
        else date_format
    )


def _summarize_templates(templates: list[DateTemplate], requested: DateFormat) -> DateFormat:
    zone = next(
        (template.zone_name for template in templates if "zoned" in template.constants), None
    )
    has_no_years = 2 * sum(template.has_year for template in templates) < len(templates)
    return requested._replace(
        has_time=any("hour" in template.digit_spans for template in templates),
        zone=None if zone == "GMT" else zone,
        has_zone=2 * sum("zoned" in template.constants for template in templates) > len(templates),
        year_window=LEAP_WINDOW if has_no_years else None,
        has_short_years=not (
            has_no_years or any(template.has_four_digit_year for template in templates)
        ),
    )


def infer_epoch_format(cells: list[str]) -> DateFormat:
    ticks = {
        infer_ticks_per_second(value)
        for value in _parse_valid_cells(cells, NumberFormat())
        if value
    }
    if len(ticks) > 1:
        raise MIXED_EPOCH_UNITS_ERROR
    return DateFormat(has_time=True, epoch_ticks=max(ticks, default=1))


def infer_ticks_per_second(value: float) -> int:
    """Return the coarsest of s, ms, µs and ns that puts the date before the year 5138."""
    return next(
        (ticks for ticks in (1, 10**3, 10**6) if abs(value) < ticks * _MAX_EPOCH_SECONDS), 10**9
    )


def reject_packed_dates(name: str, cells: list[str]) -> None:
    if not cells:
        return
    pattern = _match_packed_format(cells) or _match_dotted_format(cells)
    if (
        not pattern
        and re.search(_TIME_NAME_PATTERN, name)
        and not convert_to_seconds(extract_unit(name))
    ):
        pattern = _match_year_last_format(cells) or _match_packed_clock(cells)
    if pattern:
        raise AmbiguousValueError(
            f"{quote_text(cells[0])} and the cells below it could be "
            f"{'times' if pattern.startswith('%H') else 'dates'} or plain numbers",
            f"Give --date-format {pattern}, or --date-format none.",
        )


def _match_year_last_format(cells: list[str]) -> str | None:
    """Match 31012024. A spreadsheet drops the leading zero of 01022024."""
    if not all(re.fullmatch(f"[0-9]{{3,4}}{_YEAR_NUMBER}", cell) for cell in cells):
        return None
    for pattern in ("%d%m%Y", "%m%d%Y"):
        if all(is_date(cell.zfill(8), DateFormat(pattern=pattern)) for cell in cells):
            return pattern
    return None


def _match_packed_clock(cells: list[str]) -> str | None:
    """Match 0930 or 9.30, if the numbers jump where the minutes carry into the hour."""
    separator = "." if "." in cells[0] else ""
    regex = f"([01]?[0-9]|2[0-4]){re.escape(separator)}([0-5][0-9])"
    matches = [match for cell in cells if (match := re.fullmatch(regex, cell))]
    times = sorted({(int(match[1]), int(match[2])) for match in matches})
    steps = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(times)]
    carry_count = sum(hours > 0 for hours, _ in steps)
    if len(matches) < len(cells) or not carry_count:
        return None

    def compute_step_range(minutes_per_hour: int) -> int:
        sizes = [hours * minutes_per_hour + minutes for hours, minutes in steps]
        return max(sizes) - min(sizes)

    has_leading_zero = any(match[1] == f"0{int(match[1])}" for match in matches)
    is_more_regular = carry_count < len(steps) and 2 * compute_step_range(60) < compute_step_range(
        100
    )
    # So many plain numbers would include one that ends in 60 to 99.
    is_dense = len(times) >= _MIN_DENSE_TIMES and len({minutes for _, minutes in times}) > 2
    return f"%H{separator}%M" if has_leading_zero or is_more_regular or is_dense else None


def _match_packed_format(cells: list[str]) -> str | None:
    pattern = _PACKED_FORMATS.get(len(cells[0]))
    # The range of plausible centuries.
    first, last = ("15", "22") if pattern == _PACKED_FORMATS[8] else ("19", "21")
    are_dates = pattern and all(
        len(cell) == len(cells[0])
        and first <= cell < last
        and is_date(cell, DateFormat(pattern=pattern))
        for cell in cells
    )
    return pattern if are_dates else None


def _match_dotted_format(cells: list[str]) -> str | None:
    """Match 11.2023 or 2023.11. Years in tenths, such as 2023.1 to 2023.9, are numbers."""
    if max(map(len, cells)) < len("2023.11") and cells[0][-2:-1] == ".":
        return None
    for pattern, regex in _DOTTED_FORMATS.items():
        if all(re.fullmatch(regex, cell) for cell in cells):
            return pattern
    return None


def is_clock_column(cells: list[str]) -> bool:
    return 2 * sum(bool(match_clock(_to_template(cell), None)) for cell in cells) > len(cells)


def is_time_of_day(name: str, cells: list[str]) -> bool:
    """Return whether neither the name nor the cells of a time column indicate durations."""
    seconds = _parse_valid_cells(cells, DateFormat(is_clock=True))
    is_named = re.search(_DURATION_NAME_PATTERN, name) or re.search(_MINUTES_NAME_PATTERN, name)
    return (
        not (is_named or has_duration_units(cells))
        and 2 * len(seconds) > len(cells)
        and max(seconds) <= DAY
    )


def has_duration_units(cells: list[str]) -> bool:
    """Return whether any cell is like 1m30s, which can only be a duration."""
    return any(re.search("[0-9] ?[dhms]", cell) for cell in cells)


def may_be_duration(name: str, cells: list[str]) -> bool:
    return (
        not is_time_of_day(name, cells)
        or min(_parse_valid_cells(cells, DateFormat(is_clock=True))) < 3 * HOUR
    )


def find_midnight_suffix(cells: Sequence[str]) -> str:
    """Return the suffix that all these dates have, if it is the time of midnight."""
    for time in (" 00:00:00", "T00:00:00", " 00:00", " 0:00", " 12:00:00 AM"):
        if cells and all(cell.endswith(time) for cell in cells):
            return time
    return ""


def _to_template(cell: str) -> str:
    return " ".join(cell[:101].translate(MASK_DIGITS).split())


def _parse_valid_cells(cells: Iterable[str], date_format: DateFormat | NumberFormat) -> list[float]:
    values = []
    for cell in cells:
        try:
            values.append(float(date_format.parse(cell)))
        except CellError:
            continue
    return values


def _compute_span(cells: list[str], date_format: DateFormat) -> float:
    seconds = _parse_valid_cells(cells, date_format)
    return max(seconds, default=0) - min(seconds, default=0)


def _infer_clock_format(name: str, cells: list[str], is_duration: bool) -> DateFormat:
    """Infer whether 1:30 is hours and minutes, which is the default, or minutes and seconds."""
    hours, minutes = DateFormat(is_clock=True), DateFormat(is_clock=True, is_minutes_seconds=True)
    templates = [template for cell in cells if (template := match_clock(_to_template(cell), None))]
    two_field_templates = [template for template in templates if template.has_two_bare_fields]
    unit_seconds = convert_to_seconds(extract_unit(name))
    if re.search(_HOURS_NAME_PATTERN, name) or unit_seconds == HOUR:
        return hours
    if unit_seconds in (1, 60):
        return minutes
    if not two_field_templates:  # Times with two fields may still occur beyond the sample.
        is_short = min(_parse_valid_cells(cells, hours), default=DAY) < HOUR
        return hours._replace(has_ambiguous_two_fields=is_duration and is_short)
    if re.search(_MINUTES_NAME_PATTERN, name) or any(
        "fraction" in template.digit_spans for template in two_field_templates
    ):
        return minutes
    seconds = _parse_valid_cells(cells, hours) or [DAY]
    starts_near_zero = min(seconds[0], seconds[-1]) < HOUR and max(seconds) < 23 * HOUR
    is_mixed = len(two_field_templates) < len(templates) and 2 * _compute_span(
        cells, minutes
    ) < _compute_span(cells, hours)
    if is_duration or starts_near_zero or is_mixed:
        example = next(cell for cell in cells if cell.count(":") == 1)
        raise AmbiguousValueError(
            f"{quote_text(example)} could be hours and minutes, or minutes and seconds",
            "Give --date-format %H:%M or --date-format %M:%S.",
        )
    return hours


def _reject_year_or_day_suffix(templates: dict[str, DateTemplate], date_format: DateFormat) -> None:
    """Mar-01 is a month and a year, unless consecutive rows would then be a year apart."""
    cells = [
        cell
        for cell, template in templates.items()
        if "month" in template.constants and template.digit_spans.keys() == {"short_year"}
    ]
    steps = sorted(abs(b - a) for a, b in pairwise(_parse_valid_cells(cells, date_format)))
    if (
        steps
        and steps[len(steps) // 2] > _MAX_STEP_DAYS * DAY
        and all(int(cell[-2:]) <= 31 for cell in cells)
    ):
        raise AmbiguousValueError(
            f"{quote_text(cells[0])} could be a month and a year, or a month and a day",
            "Give --date-format %b-%y or --date-format %b-%d.",
        )


def _reject_year_or_day_prefix(templates: dict[str, DateTemplate]) -> None:
    """23-Jan is a day and a month, unless the number is mostly constant across months."""
    days = {
        cell: cell[slice(*template.digit_spans["day"])]
        for cell, template in templates.items()
        if template.digit_spans.keys() == {"day"}
    }
    is_repeated = [before == after for before, after in pairwise(days.values())]
    if (
        is_repeated
        and 2 * sum(is_repeated) >= len(is_repeated)
        and all(len(day) == 2 for day in days.values())
    ):
        cell, day = next(iter(days.items()))
        pattern = re.sub("[A-Za-z]+", "%b", cell)
        as_day, as_year = (shlex.quote(pattern.replace(day, code)) for code in ("%d", "%y"))
        raise AmbiguousValueError(
            f"the {day} of {quote_text(cell)} could be a day or a year",
            f"Give --date-format {as_day} or --date-format {as_year}.",
        )


def _reject_fiscal_years(cells: list[str]) -> None:
    """2009-10 is a month, unless every cell could be a fiscal year."""
    pairs = [re.fullmatch("[0-9]{2}([0-9]{2})[-/]([0-9]{2})", cell) for cell in cells]
    if pairs and all(pair and int(pair[2]) == (int(pair[1]) + 1) % 100 for pair in pairs):
        raise AmbiguousValueError(
            f"{quote_text(cells[0])} could be a month, or a year and the next",
            f"For months give --date-format %Y{cells[0][4]}%m. "
            "Otherwise write only the first year.",
        )


def _infer_order(cells: list[str], date_format: DateFormat, search_cells: CellSearch) -> str | None:
    """Return the order of the components of 01/02/03, or None if it is ambiguous."""
    orders = ("dmy", "mdy") if date_format.year_window else DATE_ORDERS
    formats = {order: date_format._replace(order=order) for order in orders}
    possible = _list_plausible_orders(cells, formats)
    tested_dates = set()
    for cell in search_cells(b"") if len(possible) > 1 else ():
        if (day := cell[: len("01/02/2003")]) not in tested_dates:
            tested_dates.add(day)
            possible = [order for order in possible if is_date(cell, formats[order])] or possible
            if len(possible) == 1:
                break
    return possible[0] if len(possible) == 1 else None


def _list_plausible_orders(cells: list[str], formats: dict[str, DateFormat]) -> list[str]:
    """Return the orders that parse most cells. Year-first must also give a shorter span."""
    counts = {
        order: len(_parse_valid_cells(cells, date_format)) for order, date_format in formats.items()
    }
    possible = [order for order, count in counts.items() if count == max(counts.values())]
    if "." in cells[0][:3] and {"dmy", "mdy"} <= set(possible):
        possible.remove("mdy")  # Dates with points are never month-first.
    if "ymd" in possible and len(possible) > 1:
        spans = {order: _compute_span(cells, formats[order]) for order in possible}
        if spans.pop("ymd") >= min(spans.values()):
            possible.remove("ymd")
    return possible


def _infer_year_window(
    date_format: DateFormat, seconds: list[float], search_cells: CellSearch
) -> DateFormat:
    """Assign dates without a year to the twelve months that keep them contiguous and in order."""
    if not seconds:
        return date_format
    new_year = date(LEAP_WINDOW.year, 1, 1)
    days = [(date(1970, 1, 1) + timedelta(value // DAY) - new_year).days for value in seconds]
    first, direction = _find_window_start(days)
    start = new_year + timedelta(first % _LEAP_YEAR_DAYS)
    # February has 29 days only if the column contains 29 February.
    leap_day = (date(LEAP_WINDOW.year, 2, 29) - date(1970, 1, 1)).days
    is_leap = any(
        value // DAY == leap_day
        for cell in search_cells(_LEAP_DAY_PATTERN)
        for value in _parse_valid_cells([cell], date_format)
    )
    year = (2000 if start.month < 3 else 1999) if is_leap else 2001
    return date_format._replace(
        year_window=YearWindow(year, start.month, start.day), direction=direction
    )


def _find_window_start(days: list[int]) -> tuple[int, int]:
    """Return the window's first day of the year, and the direction: −1 if descending, else 1."""
    year = _LEAP_YEAR_DAYS
    since_first = [(day - days[0]) % year for day in days]
    if all(0 <= after - before <= _MAX_STEP_DAYS for before, after in pairwise(since_first)):
        return days[0], 1
    steps = [(after - before + year // 2) % year - year // 2 for before, after in pairwise(days)]
    is_descending = sum(step < 0 for step in steps) > sum(step > 0 for step in steps)
    distinct_days = sorted(set(days))
    gap, latest, earliest = max(
        ((b - a) % year, a, b) for a, b in pairwise([*distinct_days, distinct_days[0]])
    )
    if gap <= _MIN_YEAR_GAP_DAYS:
        latest = earliest = days[0]
    return (latest + 1, -1) if is_descending else (earliest, 1)
