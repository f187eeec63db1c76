"""Classifies a cell without knowing its column: as a value, a missing value or a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from linfit.errors import CellError
from linfit.parsing import UNCACHED_FORMULA, number_format
from linfit.parsing.dates.date_format import is_any_date
from linfit.parsing.months import MONTHS
from linfit.parsing.read_options import ReadOptions
from linfit.parsing.units import split_prefix

_MISSING_TEXTS = ("", *r"na n/a #n/a nan nat null none \n . .. ... … - -- --- – — :".split())
DATE = "<date>"


Row = list[str]


_ERROR_VALUE_PATTERN = r"(?i)#[a-z/0]+[!?]|#N/A|#{3,}$|[-+]?inf(?:inity)?$"

# Words that take the place of a reading that failed, is pending, or is below a detection limit.
_PLACEHOLDER_PATTERN = (
    r"(?i)n[./]?d\.?|b[dq]l|blq|< ?l+o[dq]|not detected|undetermined|pending|tbd|missing|failed"
    r"|overflow|ovrflw"
)

_DATE_WORDS = frozenset(["am", "pm", *MONTHS])


class CellClassifier:
    """Classifies cells under the user's --na and --date-format."""

    def __init__(self, options: ReadOptions) -> None:
        self.missing = {*_MISSING_TEXTS, *(text.strip().lower() for text in options.na)}
        self.missing_numbers: set[Fraction] = set()
        for text in options.na:
            for separator in options.decimal or ".,":
                with suppress(CellError):
                    self.missing_numbers.add(
                        Fraction(number_format.NumberFormat(separator).parse(text.strip()))
                    )
                    break
        self._pattern = options.date_format if "%" in (options.date_format or "") else None
        self.has_custom_missing = bool(options.na)
        self._is_default = not (options.na or self._pattern)
        self.classify = lru_cache(maxsize=1 << 14)(self._classify)

    def is_missing(self, text: str) -> bool:
        return text.lower() in self.missing or not text.strip("*")

    @property
    def missing_texts(self) -> frozenset[str]:
        """Every text that means a missing value, in lower case."""
        return frozenset([*self.missing, *("*" * count for count in range(1, 20))])

    def _classify(self, text: str) -> str | None:
        """Return DATE, a number's base unit ("" if it has none), or None for no value."""
        if (
            self._is_default and number_format.is_canonical_number(text)
        ) or text == UNCACHED_FORMULA:
            return ""
        if self.is_missing(text):
            return None
        if not re.search(r"\d", text[:60]):
            return number_format.extract_affix(text)  # Accounting formats write 0 as "$ -".
        if self._pattern and is_any_date(text, self._pattern):
            return DATE
        # No currency symbol has four letters.
        affix = None if text[:4].isalpha() else number_format.extract_affix(text)
        # Dates such as 2027Q1, 1m2s, 2pm and 14 Mar also parse as a number with a unit.
        may_be_date = affix is None or re.search("[0-9]", affix) or affix.lower() in _DATE_WORDS
        if may_be_date and is_any_date(text):
            return DATE
        return affix and split_prefix(affix)[0]

    def count_values(self, row: Iterable[str]) -> int:
        return sum(self.classify(cell) is not None for cell in row)

    def is_word(self, text: str) -> bool:
        return not (
            self.is_missing(text) or resembles_number(text) or self.classify(text) is not None
        )


def normalize_label(cell: str) -> str:
    """Return the cell stripped and in Unicode NFC, so that equal labels compare equal."""
    return unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip())


def resembles_number(text: str) -> bool:
    """Return True for numbers and for malformed ones, such as 3O, <0.5, inf and #DIV/0!."""
    if text and not text[0].isalpha():
        body = [character for character in text[:200] if character not in ".,+- \0"]
        if body and 2 * sum(map(str.isdigit, body)) >= len(body):
            return True
    return is_error_value(text)


def is_placeholder(text: str) -> bool:
    return bool(re.fullmatch(_PLACEHOLDER_PATTERN, text))


def is_error_value(text: str) -> bool:
    return text[:1] in "#+-iI" and bool(re.match(_ERROR_VALUE_PATTERN, text))


def is_ruled_line(row: list[str]) -> bool:
    """Return whether a row is empty, or consists of dashes or similar characters."""
    text = "".join(row)
    return not text or (not text.strip("-=_+|: ") and any(len(cell) > 2 for cell in row))


def infer_column_kind(kinds: Counter[str | None]) -> str | None:
    """Return the most common kind among a column's cells, or None if most are words."""
    counts = kinds.copy()
    word_count = counts.pop(None, 0)
    # Next to 1m30s, the cells 30s and 2m are durations.
    if counts.keys() >= {DATE} and counts.keys() <= {DATE, "s", "m"}:
        counts = Counter({DATE: counts.total()})
    if counts and counts.total() >= word_count:
        return max(counts, key=lambda kind: (counts[kind], not kind))
    return None
