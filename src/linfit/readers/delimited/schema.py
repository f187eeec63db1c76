"""The schema of a text table, and the kind of a row under that schema."""

import re
from enum import Enum, auto
from typing import NamedTuple

from linfit.parsing.cell_classifier import (
    DATE,
    CellClassifier,
    Row,
    is_error_value,
    is_placeholder,
    is_ruled_line,
    resembles_number,
)
from linfit.parsing.column_names import normalize_name
from linfit.parsing.units import is_unit_name
from linfit.readers.delimited.splitter import Splitter

_DIGIT = re.compile("[0-9]")
_MULTIPLIERS = r"(?i)thousand|[mb]illion|trillion|mio|lakh|crore|percent"


class RowKind(Enum):
    DATA = auto()  # Data in any position, whether or not it is valid.
    PARTIAL = auto()  # It has missing values or words. It is data among data, and text elsewhere.
    TEXT = auto()  # A title or a footer, or an invalid row if there is data on both sides.
    NAMES = auto()  # A new header, if data follows.
    HEADER = auto()  # A repeat of this table's header.
    COMMENT = auto()
    EMPTY = auto()  # Only separators.
    BLANK = auto()  # A blank or ruled line.


class TableSchema(NamedTuple):
    cell_classifier: CellClassifier
    splitter: Splitter
    width: int
    kinds: dict[int, str]  # The most common kind of cell in each value column, by position.
    has_comments: bool  # False if the data rows begin with #.
    names: frozenset[str] = frozenset()  # The normalised column names, once the header is known.

    def classify_cells(self, row: Row) -> RowKind:
        """Classify a row of stripped cells, without regard to its neighbours."""
        if is_ruled_line(row):
            return RowKind.EMPTY if len(row) > 1 and not any(row) else RowKind.BLANK
        if self.has_only_placeholders(row):
            return RowKind.PARTIAL
        if self._is_names(row):
            return RowKind.NAMES
        numeric = {index: self.is_numeric(index, cell) for index, cell in enumerate(row) if cell}
        first = min(numeric)
        if 2 * sum(numeric.values()) > len(numeric) or (first in self.kinds and numeric[first]):
            return RowKind.DATA
        if len(row) < self.width or max(numeric) >= self.width:
            return RowKind.TEXT
        return self._classify_by_value_columns(row, numeric)

    def _classify_by_value_columns(self, row: Row, numeric: dict[int, bool]) -> RowKind:
        """Classify a full row that is mostly words. `numeric` has a key for each non-empty cell."""
        is_numeric_by_column = [numeric[index] for index in self.kinds if index in numeric]
        if any(is_numeric_by_column):
            return RowKind.DATA if is_numeric_by_column[0] else RowKind.PARTIAL
        missing_cells = [
            row[index] for index in self.kinds if self.cell_classifier.is_missing(row[index])
        ]
        has_missing = (
            len(missing_cells) == len(self.kinds) or any(missing_cells) or len(self.kinds) == 1
        )
        return RowKind.PARTIAL if has_missing else RowKind.TEXT

    def _is_names(self, row: Row) -> bool:
        """Return whether the row has only distinct words. A,ERR,ERR is an invalid data row."""
        filled = set(filter(None, row))
        if len(filled) < 2 or not all(map(self.cell_classifier.is_word, filled)):
            return False
        if len(row) != self.width or not self.names.isdisjoint(map(normalize_name, row)):
            return True
        return len({row[index] for index in self.kinds} - {""}) > 1

    def has_only_placeholders(self, row: Row) -> bool:
        """Return whether the value columns hold only words such as ND, as in S1,pending,ND."""
        if len(row) != self.width:
            return False
        cells = [
            row[index] for index in self.kinds if not self.cell_classifier.is_missing(row[index])
        ]
        return bool(cells) and all(map(is_placeholder, cells))

    def is_comment(self, line: str) -> bool:
        line = line.lstrip()
        return self.has_comments and line.startswith("#") and not _starts_with_error_value(line)

    def has_column_kind(self, index: int, cell: str) -> bool:
        return index in self.kinds and self.cell_classifier.classify(cell) in (
            "",
            self.kinds[index],
        )

    def is_numeric(self, index: int, cell: str) -> bool:
        return self.has_column_kind(index, cell) or resembles_number(cell)

    def is_certain_data(self, row: Row) -> bool:
        """Return whether the row has the table's width and mostly values of the right kinds."""
        value_count = sum(map(self.has_column_kind, range(len(row)), row))
        is_full = len(row) == self.width or self.ends_in_words(row)
        filled = (
            sum(not self.cell_classifier.is_missing(row[index]) for index in self.kinds)
            if is_full
            else 0
        )
        return is_full and 2 * value_count > filled and value_count >= min(2, len(self.kinds))

    def has_word_for_value(self, row: Row) -> bool:
        return any(
            self.cell_classifier.is_word(row[index]) for index in self.kinds if index < len(row)
        )

    def ends_in_words(self, row: Row) -> bool:
        """Return whether a space-separated row is too wide only because it ends in free text."""
        if len(row) <= self.width or not self.splitter.is_spaced or self.has_word_for_value(row):
            return False
        return self.can_start_free_text(
            row[self.width if self.width - 1 in self.kinds else self.width - 1]
        )

    def can_start_free_text(self, word: str) -> bool:
        """`word` is the first that follows the last value column."""
        if self.width - 1 not in self.kinds:  # The last column is text, such as a command line.
            return self.cell_classifier.is_word(word)
        is_multiplier = len(word) < 3 or is_unit_name(word) or re.match(_MULTIPLIERS, word)
        return self.cell_classifier.is_word(word) and not is_multiplier

    def is_remark(self, row: Row) -> bool:
        """Return whether it has words for its date and a blank value, like a closing balance."""
        first = min(self.kinds, default=0)
        if self.kinds.get(first) != DATE or len(row) != self.width or _DIGIT.search(row[first]):
            return False
        has_missing = not all(row[index].strip() for index in self.kinds)
        return has_missing and self.cell_classifier.is_word(row[first].strip())

    def matches_column_kinds(self, row: Row) -> bool:
        return all(
            self.cell_classifier.is_missing(cell)
            or (
                self.has_column_kind(index, cell)
                if index in self.kinds
                else self.cell_classifier.classify(cell) is None
            )
            for index, cell in enumerate(row)
        )

    def is_mostly_words(self, row: Row) -> bool:
        """Return whether words outnumber values in the value columns, as they must in a header."""
        filled = [(index, row[index]) for index in self.kinds if index < len(row)]
        filled = [
            (index, cell) for index, cell in filled if not self.cell_classifier.is_missing(cell)
        ]
        numeric = sum(self.is_numeric(index, cell) for index, cell in filled)
        # An example is the header "time, 25°C".
        if not any(self.has_column_kind(index, cell) for index, cell in filled):
            return numeric < len(filled)
        return 2 * numeric < len(filled)


def looks_like_types(row: Row) -> bool:
    """Return whether each cell is a width and a type letter, as in "5s 10d 16N"."""
    letters = "a-zSDN" if len(row) > 2 else "sdnSDN"
    return len(row) > 1 and all(re.fullmatch(f"[0-9]{{1,3}}[{letters}]", cell) for cell in row)


def _starts_with_error_value(line: str) -> bool:
    """#DIV/0! is a cell, and so is a spreadsheet's #### if a separator follows."""
    if line.startswith("###"):
        return bool(re.match(r"#+[\t;|,] *[^\s,;|]", line))
    return is_error_value(line)
