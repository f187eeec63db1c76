"""Parses the dates that options give, such as --at 2027-06 or --x-range ..2027Q2."""

import re
from datetime import timedelta
from fractions import Fraction

from linfit.errors import CellError
from linfit.numeric.calendar import DAY
from linfit.parsing.dates.calendar_math import (
    compute_epoch_day,
)
from linfit.parsing.dates.date_format import EPOCH, DateFormat, is_date
from linfit.parsing.dates.grammar import (
    MASK_DIGITS,
)
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.number_format import Exact


def parse_date_argument(column_format: DateFormat, text: str) -> Exact:
    """Parse a command-line date, in the column's format or in any unambiguous one."""
    date_format = _select_format(column_format, text)
    value = date_format.parse(text)
    if date_format.epoch_ticks or date_format.is_clock:
        return value
    template = date_format.match(text.translate(MASK_DIGITS))[0]
    if "zoned" not in template.constants:
        return LocalTime(value)
    if column_format.zone and not date_format.zone:
        raise CellError(
            f"has another time zone than the data's {column_format.zone}, which linfit does not "
            "convert. Give the time without a zone"
        )
    return value


def compute_period_end(column_format: DateFormat, text: str) -> Fraction:
    """Return the end of the period that `text` names, such as a day, week, month or quarter."""
    date_format = _select_format(column_format, text)
    start = Fraction(date_format.parse(text))
    if date_format.epoch_ticks or date_format.is_clock:
        return start
    template = date_format.match(text.translate(MASK_DIGITS))[0]
    components = {*template.digit_spans, *template.constants}
    if "hour" in components:
        return start
    if components & {"day", "day_of_year", "weekday"}:
        end = start + DAY
    elif components & {"iso_week", "monday_week", "sunday_week"}:
        end = start + 7 * DAY
    else:
        first = EPOCH + timedelta(seconds=int(start))
        months = 3 if "quarter" in components else 1 if "month" in components else 12
        years, month = divmod(first.month - 1 + months, 12)
        end = compute_epoch_day(first.year + years, month + 1, 1) * DAY
    return end - Fraction(1, 10**30)


def _select_format(column_format: DateFormat, text: str) -> DateFormat:
    default_format = column_format._replace(
        pattern=None, epoch_ticks=0, zone=None, has_zone=None, has_ambiguous_two_fields=False
    )
    if re.fullmatch("[12][0-9]{3}", text) and not (
        column_format.is_clock or column_format.year_window
    ):
        return default_format._replace(pattern="%Y")
    if (
        column_format.year_window
        and not column_format.pattern
        and not is_date(text, default_format)
    ):
        default_format = default_format._replace(pattern="%b %d")
    return column_format if is_date(text, column_format) else default_format
