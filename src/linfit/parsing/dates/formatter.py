"""Writes dates and times as ISO 8601 text, and reads that text back."""

from datetime import timedelta
from fractions import Fraction

from linfit.errors import LinfitError
from linfit.parsing.dates.date_format import EPOCH, DateFormat
from linfit.parsing.number_format import Exact


def format_date(column_format: DateFormat, ticks: Fraction | int, per_second: int = 1) -> str:
    """Return ISO 8601 text, to the nanosecond. A date without a year is written as --11-14."""
    seconds, nanoseconds = divmod(ticks * 10**9 // per_second, 10**9)
    decimals = f".{nanoseconds:09}".rstrip("0") if nanoseconds else ""
    if column_format.is_clock:
        if seconds < 0:
            return "-" + format_date(column_format, -ticks, per_second)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimals}"
    try:
        timestamp = EPOCH + timedelta(0, seconds)
    except OverflowError:
        raise LinfitError("the date lies outside the years 1 to 9999.") from None
    text = timestamp.isoformat() + decimals
    text = "-" + text[4:] if column_format.year_window else text
    return text if column_format.has_time else text.removesuffix("T00:00:00")


def format_utc_offset(column_format: DateFormat, offset: int) -> str:
    """Return the suffix of a local time. It is empty unless the column's times have offsets."""
    if not column_format.has_zone or column_format.zone or column_format.is_clock:
        return ""
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "Z"


def parse_formatted_date(column_format: DateFormat, text: str) -> Exact:
    """Parse the output of `format_date`."""
    pattern = "--%m-%d" if column_format.year_window else None
    return DateFormat(
        pattern=pattern, is_clock=column_format.is_clock, year_window=column_format.year_window
    ).parse(text)
