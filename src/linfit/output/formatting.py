"""Formats numbers and symbols for display."""

import locale
import sys
from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple

DEFAULT_DIGITS = 6  # The significant digits in a table, unless --digits is given.
_TO_ASCII = str.maketrans(
    {"·": "*", "²": "^2", "³": "^3", "χ": "chi", "σ": "sd_", "−": "-", "─": "-", "│": "|", "└": "+"}
    | {"┤": "+", "┬": "+", "±": "+-", "Σ": "sum ", "√": "sqrt", "–": "-", "′": "'"}
)


REQUIRED_PRIORITY = 9


class TableColumn[Item](NamedTuple):
    """A column of a table that has one row per item."""

    heading: str
    # It takes an item and the number of significant digits.
    format_cell: Callable[[Item, int], str]
    # The column of lowest priority is dropped first if the table is too wide.
    priority: int = REQUIRED_PRIORITY


def build_text_columns(*headings: str) -> list[TableColumn[Any]]:
    """Return columns for items that are already rows of text."""
    return [
        TableColumn(heading, partial(_get_cell, index)) for index, heading in enumerate(headings)
    ]


def _get_cell(index: int, row: Sequence[str], _: int) -> str:
    return row[index]


@cache
def _is_utf8_locale() -> bool:
    """Return whether the locale is UTF-8. A Windows console shows Unicode in every locale."""
    return sys.platform == "win32" or locale.getencoding().lower().startswith("utf")


def has_unicode() -> bool:
    """Return whether stdout and the terminal both use a Unicode encoding.

    In UTF-8 mode, Python's default, `sys.stdout.encoding` does not follow the locale.
    """
    return (sys.stdout.encoding or "").lower().startswith("utf") and _is_utf8_locale()


def adapt_symbols(text: str) -> str:
    """Replace linfit's symbols with ASCII if the terminal has no Unicode."""
    return text if has_unicode() else text.translate(_TO_ASCII)


def create_context(digits: int) -> Context:
    return Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


def round_to_digits(value: Fraction, digits: int) -> Decimal:
    return create_context(digits).divide(value.numerator, value.denominator)


def format_number(value: float | Fraction | Decimal | None, digits: int) -> str:
    """Return the value to `digits` significant digits, without trailing zeros."""
    if value is None:
        return "-"
    if isinstance(value, float) and 6 <= digits <= 15:  # This fast path gives the same text.
        return format(value + 0.0, f".{digits}g").replace("e-0", "e-").replace("e+0", "e+")
    exact = Decimal(repr(value)) if isinstance(value, float) else value
    rounded = round_to_digits(exact, digits) if isinstance(exact, Fraction) else exact
    rounded = create_context(digits).normalize(rounded)
    if not rounded:
        return "0"
    return f"{rounded:f}" if -5 < rounded.adjusted() < max(digits, 6) else f"{rounded:e}"


def format_near_one(value: float | None, shortfall: Fraction | None, digits: int) -> str:
    """Format r or R² so that it shows as ±1 only if it is exact. `shortfall` is 1 − |value|."""
    if value is None or not shortfall:
        return format_number(value, digits)
    for precision in range(digits, max(digits, 12) + 1):
        if (text := format_number(value, precision)) not in ("1", "-1"):
            return text
    return ("1 - " if value > 0 else "-1 + ") + format_number(shortfall, 2)


def format_percent(fraction: float) -> str:
    return f"{(Decimal(repr(fraction)) * 100).normalize():f}%"


def format_cell(value: object, digits: int) -> str:
    return format_number(value, digits) if value is None or isinstance(value, float) else str(value)


def format_interval(low: object, high: object, digits: int) -> str:
    """Format an interval with enough digits to distinguish its bounds."""
    if low is None and high is None:
        return "-"
    while (bounds := (format_cell(low, digits), format_cell(high, digits)))[0] == bounds[
        1
    ] and low != high:
        digits += 1
    return " to ".join(bounds)


def format_p(p: float | None, digits: int, is_exact: bool = False) -> str:
    return "< 1e-300" if p == 0 and not is_exact else format_number(p, digits)


def format_p_statement(p: float, digits: int) -> str:
    return "p < 1e-300" if p == 0 else f"p = {format_number(p, digits)}"


def format_final_result(value: float | None, error: float | None, digits: int) -> str:
    """By the Particle Data Group's rule, an error that begins with 3.55 or more has one digit."""
    leading = float(f"{error or 0:e}".partition("e")[0])
    return format_with_error(value, error, digits, error_digits=1 if 3.55 <= leading < 9.5 else 2)


def format_with_error(
    value: float | None, error: float | None, digits: int, error_digits: int = 2
) -> str:
    """Format the value to the same decimal place as its error."""
    if not error:
        return format_number(value, digits)
    rounded = create_context(error_digits).plus(Decimal(repr(error)))
    quantum = Decimal(1).scaleb(rounded.adjusted() + 1 - error_digits)
    pair = [create_context(400).quantize(item, quantum) for item in (Decimal(repr(value)), rounded)]
    power = max(abs(pair[0]), rounded).adjusted()
    if -4 < power < 6:
        return f"{pair[0] or abs(pair[0]):f} ± {pair[1]:f}"
    scaled = [create_context(400).scaleb(item, -power) for item in pair]
    return f"({scaled[0]:f} ± {scaled[1]:f})e{power}"
