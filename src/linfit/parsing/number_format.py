"""The grammar of numbers, for single cells and for whole columns."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import AmbiguousValueError, CellError, quote_text
from linfit.parsing.months import has_month_name
from linfit.parsing.units import compute_conversion_factor, find_ambiguous_mega

MAX_DIGIT_COUNT = 100
Exact = Decimal | Fraction | int

_CANONICAL_PATTERN = r"[-+]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,2})?"
is_canonical_number = re.compile(_CANONICAL_PATTERN).fullmatch
# Each character maps to one other, so offsets within a cell are preserved.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–‒\xa0\u202f\u2009’", "---   '"
)
_NUMBER_PATTERN = (
    r"(?P<early_bracket>\( ?)?"
    r"(?P<sign>[-+]?)"
    r"(?: ?(?P<currency>[A-Z]{0,2}[$¢£¥€₩₪₱₹₺₽]|USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?|Rs\.?) *)?"
    r"(?P<late_bracket>\( ?)?"
    r"(?P<late_sign>[-+]?)"
    r"(?P<body>[.,]?[0-9]+(?:[.,' ][0-9]+)*[.,]?)"
    r"(?:[eEdD](?P<exponent>[-+]?[0-9]+))?"
    r"(?P<last_sign>-?)"
    r"(?P<early_close> ?\))?"
    r" *(?P<unit>(?:[%‰°$¢£¥€₽]|[^\W0-9_²³¹])(?:[^\W0-9_]|[%°/·]|\^?-?[1-3](?![0-9]))*)?"
    r"(?P<late_close> ?\))?"
    r"[*#†]?"  # A footnote marker.
)
_ACCOUNTING_ZERO = r"([A-Z]{0,2}[$£¥€₹]) *-|- *([$£¥€₽])"
_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_BODY_PATTERNS = {
    ".": rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[,' ][0-9]{{3}})+|{_LAKHS})(?:\.[0-9]*)?",
    ",": r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]*)?",
}


AMBIGUOUS_SEPARATOR_ERROR = AmbiguousValueError(
    "could have a decimal mark or a thousands mark, and no other cell shows which",
    'Give the decimal mark: --decimal "," or --decimal "."',
)


class NumberTokens(NamedTuple):
    is_negative: bool
    body: str  # The digits and their separators.
    body_start: int
    exponent: str  # It begins one character after the body.
    affix: str  # The currency symbol or the unit.
    decimal_separators: str  # Each one under which the body is a valid number.

    @property
    def body_end(self) -> int:
        return self.body_start + len(self.body)

    @property
    def exponent_span(self) -> tuple[int, int]:
        return self.body_end + 1, self.body_end + 1 + len(self.exponent)


def tokenize_number(text: str) -> NumberTokens | None:
    """Split a stripped cell into tokens, or return None if it is not a number in any format."""
    match = len(text) <= 4 * MAX_DIGIT_COUNT and re.fullmatch(
        _NUMBER_PATTERN, text.translate(_TO_ASCII)
    )
    if not match:
        zero = re.fullmatch(_ACCOUNTING_ZERO, text[:20].translate(_TO_ASCII))
        return NumberTokens(False, "", 0, "", zero[1] or zero[2], ".,") if zero else None
    opened = sum(map(bool, match.group("early_bracket", "late_bracket")))
    closed = sum(map(bool, match.group("early_close", "late_close")))
    sign = "-" * opened + match["sign"] + match["late_sign"] + match["last_sign"]
    body = match["body"]
    separators = "".join(
        separator for separator, pattern in _BODY_PATTERNS.items() if re.fullmatch(pattern, body)
    )
    if len(sign) > 1 or opened != closed or not separators:
        return None
    affix = (match["currency"] or "") + (match["unit"] or "")
    return NumberTokens(
        sign == "-", body, match.start("body"), match["exponent"] or "", affix, separators
    )


def extract_affix(text: str) -> str | None:
    """Return a number's unit or currency symbol, "" if it has none, or None for other text."""
    if is_canonical_number(text):
        return ""
    tokens = tokenize_number(text)
    return tokens and tokens.affix


class NumberFormat(NamedTuple):
    """The format of a column. An ambiguous separator could be decimal or could group thousands."""

    decimal_separator: str = "."
    affix: str = ""
    ambiguous_separators: str = ""
    is_assumed: bool = False  # No sampled cell has confirmed that the point is decimal.

    def parse(self, text: str) -> Exact:
        if self.decimal_separator == "." and not self.affix and is_canonical_number(text):
            if "." not in self.ambiguous_separators or "." not in text:
                return Decimal(text)
        tokens, factor = self.tokenize(text)
        integer_part, _, decimals = tokens.body.partition(self.decimal_separator)
        digits = "".join(filter(str.isdigit, integer_part)) + "." + decimals
        if not digits.strip("0."):
            return 0
        canonical = f"{digits}e{tokens.exponent or 0}"
        if abs(float(canonical) * factor) in (0, math.inf):
            raise CellError("is outside the range of a double (about 1e-308 to 1e308)")
        if abs(factor) == 1:
            return Decimal(f"-{canonical}" if tokens.is_negative else canonical)
        return Fraction(canonical) * factor

    def tokenize(self, text: str) -> tuple[NumberTokens, Fraction | int]:
        """Return the tokens and the factor from the sign and unit. A mismatch is a CellError."""
        tokens = tokenize_number(text)
        if sum(map(str.isdigit, tokens.body if tokens else text[:1000])) > MAX_DIGIT_COUNT:
            raise CellError(f"has more than the limit of {MAX_DIGIT_COUNT} digits")
        if tokens is None:
            raise CellError("is not a number", suggest_fix(text))
        factor = (
            1 if tokens.affix == self.affix else compute_conversion_factor(tokens.affix, self.affix)
        )
        if factor != 1 and (ambiguous_unit := find_ambiguous_mega(tokens.affix, self.affix)):
            raise AmbiguousValueError(
                f"does not show whether {ambiguous_unit} is mega or milli",
                "Write the whole column in one unit.",
            )
        if factor is None and self.affix:
            raise CellError(
                f"is not in {quote_text(self.affix)}, the unit of its column",
                "Write the whole column in one unit.",
            )
        if factor is None:
            raise CellError("is not a number, or has a unit or sign that its column lacks")
        if self.decimal_separator not in tokens.decimal_separators:
            raise CellError(
                f'does not use "{self.decimal_separator}" as its decimal mark, as its column does',
                f"Fix it, give --decimal {tokens.decimal_separators} or add --skip-bad.",
            )
        if len(tokens.decimal_separators) == 2 and any(
            separator in tokens.body for separator in self.ambiguous_separators
        ):
            raise AmbiguousValueError(
                AMBIGUOUS_SEPARATOR_ERROR.problem, AMBIGUOUS_SEPARATOR_ERROR.hint
            )
        return tokens, -factor if tokens.is_negative else factor


ARGUMENT_FORMAT = NumberFormat(ambiguous_separators=",")


def suggest_fix(text: str) -> str:
    """Return a hint for a cell that is not a number. A fix that keeps the row comes first."""
    if text.startswith("#") or not any(map(str.isdigit, text)):
        return (
            f"If it means missing, add --na {quote_text(text)}. "
            "Otherwise fix it, or add --skip-bad."
        )
    return suggest_parsing_fix(text) or "Fix it, or add --skip-bad."


def suggest_parsing_fix(text: str) -> str | None:
    """Return a specific hint for a cell that has digits, if its text suggests one."""
    if text.startswith(("<", ">", "≤", "≥")):
        return (
            "It lies beyond a limit of measurement, and to skip such rows biases the line. "
            "Write the value that was measured, or keep to an --x-range that has none of them."
        )
    if "±" in text or "+/-" in text:
        return "Put the errors in a column of their own, and name that with --sigma."
    if has_month_name(text) or re.search("[0-9][-/:_][0-9]", text[:60]):
        example = "'%b %d'" if has_month_name(text) else "%d/%m/%Y"
        return (
            f"If it is a date or time, give its --date-format, such as {example}. Otherwise fix it."
        )
    return None
