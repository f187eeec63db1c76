"""Parses command-line values in the unit and format of a column."""

from fractions import Fraction

from linfit.errors import CellError, UsageError, quote_text
from linfit.parsing.dates.date_arguments import compute_period_end, parse_date_argument
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.number_format import ARGUMENT_FORMAT, NumberFormat, extract_affix

ValueFormat = NumberFormat | DateFormat


def parse_argument(
    text: str, value_format: ValueFormat, option: str, unit: str | None = None
) -> Fraction:
    """The value may have a unit that converts to the column's `unit`."""
    text = text.strip()
    try:
        if isinstance(value_format, NumberFormat) and unit and extract_affix(text):
            value_format = value_format._replace(affix=unit)
        if isinstance(value_format, DateFormat):
            time = parse_date_argument(value_format, text)
            return time if isinstance(time, Fraction) else Fraction(time)
        try:
            return Fraction(ARGUMENT_FORMAT.parse(text))
        except CellError:
            # 100,200 may mean two values, so a comma is not accepted as a thousands separator.
            is_comma_ambiguous = value_format.decimal_separator == "." and not value_format.affix
            return Fraction(
                value_format._replace(ambiguous_separators=",").parse(text)
                if is_comma_ambiguous
                else value_format._replace(ambiguous_separators="").parse(text)
            )
    except CellError as error:
        if "," in text:
            raise UsageError(
                f"{option}: {quote_text(text)} is not one plain number. Write it without a comma, "
                f"and for several values repeat {option}."
            ) from None
        raise UsageError(f"{option}: {quote_text(text)} {error.problem}.") from None


def parse_y_argument(
    text: str, value_format: ValueFormat, option: str, unit: str | None
) -> Fraction:
    """Parse a value of y. If y is a duration, a plain number is in seconds."""
    is_seconds = isinstance(value_format, DateFormat) and ":" not in text
    return parse_argument(text, NumberFormat() if is_seconds else value_format, option, unit)


def parse_bound_argument(
    text: str, value_format: ValueFormat, option: str, unit: str | None = None
) -> tuple[Fraction, Fraction]:
    """Return the first and last value that `text` covers. A date covers its day or month."""
    first = parse_argument(text, value_format, option, unit)
    if not isinstance(value_format, DateFormat):
        return first, first
    last = compute_period_end(value_format, text.strip())
    return first, LocalTime(last) if isinstance(first, LocalTime) else last
