"""Infers whether a column's decimal separator is the point or the comma.

1.200 can mean 1.2 or 1200. A cell such as 1.5 or 1.200,5 decides. Without one, the default
separator applies, unless the other agrees better with the magnitudes in the column.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from linfit.parsing.number_format import NumberFormat, is_canonical_number, tokenize_number

_GEOMETRIC_MIDPOINT = 1000**0.5  # Between 1 and 1000.

_MAX_MAGNITUDE_COUNT = 1000

# These currencies are never written with a decimal comma.
_POINT_CURRENCIES = frozenset("$ US$ £ ¥ ₹ USD GBP JPY INR".split())


class SeparatorVotes:
    def __init__(self, cells: Iterable[str]) -> None:
        # The number of cells that are valid under only this separator.
        self.votes: Counter[str] = Counter()
        self.decimal: set[str] = set()  # The separators that occur where they can only be decimal.
        self.grouping: set[str] = set()  # Those that occur where they can only group thousands.
        self.integer_magnitudes: list[float] = []  # Of the cells without a separator.
        self.certain_magnitudes: list[float] = []
        # Taking the separator as decimal.
        self.ambiguous_magnitudes: dict[str, list[float]] = {".": [], ",": []}
        for cell in cells:
            self.add(cell)

    def add(self, cell: str) -> None:
        if cell.isascii() and cell.isdigit():
            self.integer_magnitudes.append(float(cell))
            return
        tokens = tokenize_number(cell)
        if tokens is None:
            return
        present = [separator for separator in ".," if separator in tokens.body]
        separator = (
            present[0]
            if present and len(tokens.decimal_separators) == 2
            else tokens.decimal_separators[0]
        )
        magnitude = (
            float("".join(filter(str.isdigit, tokens.body.partition(separator)[0])) or 0) + 0.5
        )
        if not present:
            self.integer_magnitudes.append(magnitude)
        elif len(tokens.decimal_separators) == 2 and not tokens.exponent:
            self.ambiguous_magnitudes[separator].append(magnitude)
        else:
            self.votes[separator] += 1
            self.certain_magnitudes.append(magnitude)
            for character in present:
                (self.decimal if character == separator else self.grouping).add(character)

    def select_separator(self, default: str) -> str | None:
        """Return the separator that most cells require, so that one typo does not decide."""
        if not self.votes:
            return None
        votes = self.votes.copy()
        if default not in self.grouping and not self.may_group_thousands(default):
            votes[default] += len(self.ambiguous_magnitudes[default])
        return max(default + ".,", key=votes.__getitem__)

    def may_group_thousands(self, default: str) -> bool:
        """Return whether the default decimal separator may group thousands, as in 950 and 1,200."""
        if default == "," or not self.integer_magnitudes:
            return bool(self.integer_magnitudes)
        return (
            _GEOMETRIC_MIDPOINT * min(self.ambiguous_magnitudes["."], default=1)
            < max(self.integer_magnitudes)
            < 1000
        )

    def is_consistent_with(self, default: str) -> bool:
        """Return whether some cell has the default separator, and none contradicts it."""
        return bool(self.ambiguous_magnitudes[default]) and not (
            self.ambiguous_magnitudes[_get_other_separator(default)]
            or self.may_group_thousands(default)
        )

    def contradicts_decimal_point(self) -> bool:
        return bool(
            self.ambiguous_magnitudes[","]
            or (self.ambiguous_magnitudes["."] and self.may_group_thousands("."))
        )

    def is_thousands_plausible(self, separator: str, other: str) -> bool:
        """Return whether 4.125, among decimal commas, is closer to the other cells as 4125."""
        known = (
            self.integer_magnitudes + self.certain_magnitudes + self.ambiguous_magnitudes[separator]
        )
        minimum = min(self.ambiguous_magnitudes[other], default=1)
        return other in self.grouping or not known or max(known) > _GEOMETRIC_MIDPOINT * minimum


def infer_number_format(
    cells: list[str],
    get_other_votes: Callable[[bool], SeparatorVotes],
    remaining_cells: Iterable[str],
    affix: str,
    default: str,
) -> NumberFormat:
    """Infer the separator from the column's sample, else other columns, else remaining rows.

    The argument of `get_other_votes` says whether to include the columns that are not in use.
    """
    # This is a fast path for the common case.
    if default == "." and not affix and _are_unambiguous_decimals(cells):
        is_large = max(abs(float(cell)) for cell in cells) > _GEOMETRIC_MIDPOINT
        return NumberFormat(ambiguous_separators="" if is_large else ",")
    votes = SeparatorVotes(cells)
    separator = votes.select_separator(default)
    if separator is None and affix in _POINT_CURRENCIES and default == ".":
        return NumberFormat(".", affix)
    if separator is None:
        separator = _infer_from_other_columns(votes, get_other_votes(False), default)
        if votes.is_consistent_with(default) and separator in (None, default):
            # An unused column may raise a question, but must not change a result.
            deciding = get_other_votes(separator is None).votes
            if deciding[_get_other_separator(default)] > deciding[default]:
                return NumberFormat(default, affix, ambiguous_separators=".,")
    separator = separator or _infer_from_other_columns(votes, get_other_votes(True), default)
    if separator is None and default == "." and not votes.contradicts_decimal_point():
        separator = (
            None
            if votes.ambiguous_magnitudes["."]
            else _infer_from_remaining_rows(votes, remaining_cells, default)
        )
        if separator is None:
            return NumberFormat(".", affix, ambiguous_separators=",", is_assumed=True)
    separator = separator or _infer_from_remaining_rows(votes, remaining_cells, default)
    if separator is None:
        is_ambiguous = default == "," or votes.may_group_thousands(default)
        return NumberFormat(default, affix, ambiguous_separators=".," if is_ambiguous else ",")
    other = _get_other_separator(separator)
    return NumberFormat(
        separator,
        affix,
        ambiguous_separators="" if votes.is_thousands_plausible(separator, other) else other,
    )


def find_ambiguous_cell(cells: list[str]) -> str | None:
    """Return a cell whose point may group thousands, such as 1.002 next to 998."""
    votes = SeparatorVotes(cells)
    if votes.votes or not votes.may_group_thousands("."):
        return None
    return next((cell for cell in cells if "." in cell), None)


def _are_unambiguous_decimals(cells: list[str]) -> bool:
    """Return whether all are canonical, and some point is not followed by exactly three digits."""
    return all(map(is_canonical_number, cells)) and any(
        "." in cell[:-4] or "." in cell[-3:] for cell in cells
    )


def _infer_from_other_columns(
    votes: SeparatorVotes, other_votes: SeparatorVotes, default: str
) -> str | None:
    if not other_votes.decimal:
        return None
    votes.grouping |= other_votes.grouping
    return other_votes.select_separator(default)


def _infer_from_remaining_rows(
    votes: SeparatorVotes, remaining_cells: Iterable[str], default: str
) -> str | None:
    if votes.is_consistent_with(default):
        return default
    for cell in remaining_cells:
        votes.add(cell)
        for magnitudes in (votes.integer_magnitudes, *votes.ambiguous_magnitudes.values()):
            del magnitudes[_MAX_MAGNITUDE_COUNT:]
        if separator := votes.select_separator(default):
            return separator
    return None


def _get_other_separator(separator: str) -> str:
    return "," if separator == "." else "."
