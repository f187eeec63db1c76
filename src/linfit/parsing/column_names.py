"""Matches a name that the user gave against the column names."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from linfit.parsing.units import extract_unit

_BRACKET_SUFFIX_PATTERN = r"(?P<stem>.*?\S)(?P<gap> *)(?:\[[^][]*\]|\([^()]*\))"
_BRACKETS_PATTERN = r"\[[^][]*\]|\([^()]*\)"
_MAX_NAME_LENGTH = 200


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_position(query: str, width: int) -> bool:
    return query.isdecimal() and len(query) < 9 and 1 <= int(query) <= width


def strip_bracket(name: str) -> str:
    """Return "mass" for "mass (g)". A bracket without a space, as in u(T), must hold a unit."""
    match = re.fullmatch(_BRACKET_SUFFIX_PATTERN, name[:_MAX_NAME_LENGTH])
    return match["stem"] if match and (match["gap"] or extract_unit(name)) else name


def match_exact_name(query: str, names: Sequence[str]) -> list[int]:
    """Match case-sensitively, with or without a name's trailing bracket."""
    matches = [index for index, name in enumerate(names) if name == query]
    return matches or [
        index
        for index, name in enumerate(names)
        if name.startswith(query) and strip_bracket(name) == query
    ]


def match_full_name(query: str, names: Sequence[str]) -> list[int]:
    return match_exact_name(query, names) or match_exact_name(
        normalize_name(query), list(map(normalize_name, names))
    )


def match_position(query: str, names: Sequence[str]) -> list[int]:
    return [int(query) - 1] if is_position(query, len(names)) else []


def match_name_words(query: str, names: Sequence[str], searches_brackets: bool = True) -> list[int]:
    """Match whole words, treating space and _ alike: "bill length" matches bill_length_mm.

    If any name matches, so does each name in which the query begins a word. So "temp" is ambiguous
    between temp_C and Temperature.
    """
    if not _is_searchable(query):
        return []
    if not searches_brackets:
        names = [re.sub(_BRACKETS_PATTERN, "()", name) for name in names]
    start, names = (
        rf"(?<!\w){re.escape(_normalize_words(query))}",
        list(map(_normalize_words, names)),
    )
    if not any(map(re.compile(rf"{start}(?!\w)").search, names)):
        return []
    return [index for index, name in enumerate(names) if re.search(start, name)]


def match_columns(query: str, names: Sequence[str]) -> list[int]:
    return match_full_name(query, names) or match_name_words(query, names)


def has_matching_name(query: str, names: Sequence[str]) -> bool:
    return bool(match_columns(query, names))


def _is_searchable(query: str) -> bool:
    """A number of one or two digits can only be a column position."""
    return any(map(str.isalpha, query)) or (query.isdecimal() and len(query) > 2)


def _normalize_words(name: str) -> str:
    return normalize_name(name.replace("_", " "))
