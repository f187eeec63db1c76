"""Recognises labels such as Total and Mean, which may mark a row as a summary of other rows."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np

from linfit.numeric.array_types import Indexes, Mask
from linfit.parsing.cell_array import CellArray

MAX_SUMMARY_ROWS = 30  # At the end of a table. Earlier labelled rows are data.


class LabelRank(IntEnum):
    """How strongly a label indicates a summary row."""

    PHRASE = 1  # It contains a summary word among other words, so the row's values must decide.
    POSSIBLE = 2  # It can also label data, so it counts only next to a LIKELY label.
    LIKELY = 3  # It marks a summary if it is below the data.


_SUMS = (
    r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|gesamtergebnis|ergebnis|totale|totaal|totalt"
    r"|razem|toplam|итого|всего|合計|合计|总计|합계"
)
_MEANS = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|среднее|平均"
_SUMS_AND_MEANS = f"{_SUMS}|{_MEANS}|overall"
_LABEL_PATTERNS = {
    LabelRank.LIKELY: (
        rf"{_SUMS_AND_MEANS}|aggregated|median|variance|s\.d|all|σ"
        r"|(?:std?|standard)[. _]*(?:dev|deviation|err|error)"
    ),
    LabelRank.POSSIBLE: (
        r"sd|std?|standard|min|max|minimum|maximum|count|n|range|mode|var|se|sem|m[eé]dia|somme|soma"
        r"|summ?a|%? ?(?:cv|rsd) ?%?"
    ),
}
_SUM_WORD_PATTERN = rf"\b(?:{_SUMS_AND_MEANS})\b"
# This matches every cell that has a rank.
_ANY_LABEL = rf"(?i){_SUM_WORD_PATTERN}|^\s*(?:{'|'.join(_LABEL_PATTERNS.values())})[:.\s]*$"


# Each ASCII label that has a rank contains a word with one of these as its first three letters.
_WORD_PREFIXES = (
    "tot sub sum ges erg raz top mea ave avg mit dur moy pro gem ove agg med var s all std ste st "
    "sta sd min max cou n ran mod se sem som cv rsd"
)
_MAX_WINDOW_BYTES = 64


@lru_cache(maxsize=4096)
def rank_label(text: str) -> LabelRank | None:
    if re.search(_ANY_LABEL, text):
        for rank, words in _LABEL_PATTERNS.items():
            if re.fullmatch(words, text.rstrip(":. "), re.IGNORECASE):
                return rank
        return LabelRank.PHRASE
    return None


def find_label(cells: Sequence[str], positions: Sequence[int]) -> str | None:
    """Return the first cell at `positions` that has a summary word."""
    for position in positions:
        if cells[position].strip("0123456789.,:/- ") and rank_label(
            label := cells[position].strip()
        ):
            return label
    return None


def find_summary_labels(cells: CellArray) -> tuple[Indexes, list[str]]:
    """Return the indexes and the text of the cells that have a word such as Total."""
    codes, representatives = cells.factorize(_MAX_WINDOW_BYTES, masks_digits=True)
    distinct = cells[representatives]
    candidates = _find_candidates(distinct)
    has_label = np.zeros(distinct.size, bool)
    has_label[candidates] = [
        rank_label(text.strip()) is not None for text in distinct[candidates].to_texts()
    ]
    rows = np.flatnonzero(has_label.take(codes)) if has_label.any() else candidates[:0]
    if not len(rows):
        return rows, []
    codes, representatives = cells[rows].factorize(_MAX_WINDOW_BYTES)
    labels = [text.strip() for text in cells[rows[representatives]].to_texts()]
    # A label that adjacent rows share is data. Two rows at each end of its run show that.
    is_needed = np.ones(len(rows), bool)
    is_continued = (np.diff(rows) == 1) & (np.diff(codes) == 0)
    is_needed[2:-2] = ~(
        is_continued[:-3] & is_continued[1:-2] & is_continued[2:-1] & is_continued[3:]
    )
    return rows[is_needed], [labels[code] for code in codes[is_needed].tolist()]


def _find_candidates(cells: CellArray) -> Indexes:
    """Return the cells that may have a label. In free text, this spares most of them the regex."""
    codes = np.frombuffer(b"\n".join([b"", *cells.to_bytes(), b"\n\n"]), np.uint8)
    letters = codes | np.uint8(0x20)
    letters *= (letters - np.uint8(ord("a")) < 26).view(np.uint8)
    starts = np.flatnonzero((letters[1:] > 0) & (letters[:-1] == 0)) + 1
    first, second, third = (letters[starts + offset].astype(np.intp) & 31 for offset in range(3))
    is_prefix = _build_prefix_table()[first, second, third * (second > 0)]
    offsets = np.concatenate([starts[is_prefix], np.flatnonzero(codes >= 0x80)])
    is_candidate = np.zeros(cells.size, bool)
    is_candidate[np.cumsum(cells.ends - cells.starts + 1).searchsorted(offsets)] = True
    return np.flatnonzero(is_candidate)


@cache
def _build_prefix_table() -> Mask:
    table = np.zeros((32, 32, 32), bool)
    for prefix in _WORD_PREFIXES.split():
        table[tuple(code & 31 for code in prefix.ljust(3).encode())] = True
    return table


def is_sum_label(text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_SUMS}|overall)\b|^all\W*$", text))


def is_mean_label(text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_MEANS}|overall)\b", text))


def is_bare_sum_label(text: str) -> bool:
    return bool(re.fullmatch(_SUMS, text.rstrip(":. "), re.IGNORECASE))


def is_category_label(text: str) -> bool:
    """Return whether the label is also a common category of data, such as the rating Average."""
    return text.rstrip(":. ").lower() in ("average", "all")


def classify_trailing_labels(ranks: Sequence[LabelRank]) -> list[bool]:
    """Return which of a table's last rows are summaries by their labels alone.

    A person may be named Max, and an assay "Total protein", so one label must be LIKELY.
    """
    if LabelRank.LIKELY not in ranks:
        return [False] * len(ranks)
    first = ranks.index(LabelRank.LIKELY)
    return [rank > LabelRank.PHRASE or index > first for index, rank in enumerate(ranks)]
