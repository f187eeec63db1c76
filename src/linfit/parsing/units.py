"""Units: conversion between prefixes, and recognition in headers."""

import operator
import re
from fractions import Fraction
from functools import lru_cache, reduce

_PREFIX_EXPONENTS = dict(
    zip("fpnµμumcdhkMGTP", (-15, -12, -9, -6, -6, -6, -3, -2, -1, 2, 3, 6, 9, 12, 15))
)
_PREFIXES = {prefix: Fraction(10) ** power for prefix, power in _PREFIX_EXPONENTS.items()}
_PREFIXES |= {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTP", 1)}
_BASES = frozenset("s m g L M mol V A W Wh Ah Hz Pa bar B b bit bps Ω F H J eV N S".split())
_CAPITAL_BASES = frozenset("LMVAFHNS")
# These take no prefix below kilo, which may be written K.
_DATA_UNITS = frozenset("B b bit bps".split())
_SECONDS_BY_UNIT = {
    word: seconds
    for seconds, words in {
        1: "sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
        604_800: "wk week weeks",
    }.items()
    for word in words.split()
}
_SYNONYMS = {"l": "L", "ohm": "Ω", "ohms": "Ω", "degC": "°C", "deg C": "°C", "℃": "°C", "ºC": "°C"}
_SYNONYMS |= {"degF": "°F", "volts": "V", "amps": "A", "percent": "%", "lbs": "lb", "USD": "$"}
_SYNONYMS |= {"years": "year", "yr": "year", "yrs": "year", "months": "month", "EUR": "€"}
_CHANNEL_LETTERS = frozenset("ABCD")
_UNIT_PATTERN = (
    r"[\[(].*[\])]|.*[/%°‰].*|[-$€£]|[pnuµμmcdhkMG]?(?:[mgsAVKNJWLlMFCTB]|Pa|Hz|mol|eV|Ω|bar|Wh)"
    r"(?:\^?-?[123²³])?|(?i:secs?|seconds?|mins?|minutes|hrs?|h|hours|d|days?|yrs?|years|pp[mb]"
    r"|deg.*|rad|rpm|counts|cps|a\.u\.|m?au|ohms?|volts?|amps?|dbm?|psi|in|ft|lbs?|usd|eur|gbp|utc"
    r"|units?|y+-m+-d+.*|h+:m+.*)"
)
_TYPE_PATTERN = (
    r"(?i)<?(?:u?int|float|double|dbl|real|long|str|chr|text|bool|num|[0-9]+[sdn]$)[a-z0-9]*>?"
)


@lru_cache(maxsize=1024)
def split_prefix(unit: str) -> tuple[str, Fraction]:
    """Return the base unit and the factor to it. For mg/mL, they are g/L and 1."""
    bases, sizes = zip(*(_split_simple_unit(part.strip()) for part in unit.split("/")))
    return "/".join(bases), reduce(operator.truediv, sizes)


def _split_simple_unit(unit: str) -> tuple[str, Fraction]:
    unit = _SYNONYMS.get(unit, unit)
    if seconds := _SECONDS_BY_UNIT.get(unit.lower() if len(unit) > 1 else unit):
        return "s", Fraction(seconds)
    if len(unit) == 2 and unit in _PREFIXES:  # Kubernetes writes bytes as Mi and Gi.
        return "B", _PREFIXES[unit]
    if power := re.fullmatch(r"(.?m)\^?([23²³])", unit):
        (base, size), exponent = _split_simple_unit(power[1]), 2 if power[2] in "2²" else 3
        return f"{base}^{exponent}", size**exponent
    for length in () if unit in _BASES else (1, 2):
        prefix, base = unit[:length], _SYNONYMS.get(unit[length:], unit[length:])
        factor = _PREFIXES.get("k" if prefix == "K" and base in _DATA_UNITS else prefix)
        if factor and base in _BASES and not (base in _DATA_UNITS and factor < 1000):
            return base, factor
    return unit, Fraction(1)


def convert_to_seconds(unit: str | None) -> Fraction | None:
    """Return the length of a time unit in seconds, or None for any other unit."""
    return compute_conversion_factor(unit, "s") if unit else None


def is_known_unit(unit: str) -> bool:
    """Return whether the text is certainly a unit, unlike "run 2" in "mass [run 2]"."""
    if accepts_prefixes(unit) or unit in _SYNONYMS:
        return True
    is_one_word = " " not in split_prefix(unit)[0]
    return is_one_word and is_unit_name(unit) and not re.fullmatch("[-0-9/]+", unit)


def are_channel_letters(unit: str, other: str) -> bool:
    """Return whether both may be channel names, as in "Sensor (A)" and "Sensor (B)"."""
    return {unit, other} <= _CHANNEL_LETTERS


def accepts_prefixes(unit: str) -> bool:
    return re.split("[/^]", split_prefix(unit)[0])[0] in _BASES


def compute_conversion_factor(unit: str, target: str) -> Fraction | None:
    (base, size), (other_base, other_size) = split_prefix(unit), split_prefix(target)
    return size / other_size if base == other_base else None


def find_ambiguous_mega(unit: str, other: str) -> str | None:
    """Return a unit such as ML next to L, whose M may be a capitalised milli. MW and MB are not."""
    for prefixed, companion in ((unit, other), (other, unit)):
        base = prefixed[1:]
        if prefixed[:1] == "M" and base in _CAPITAL_BASES and companion in (base, "m" + base):
            return prefixed
    return None


def is_unit_name(word: str) -> bool:
    return bool(re.fullmatch(_UNIT_PATTERN, word[:60]))


def is_units_row(row: list[str]) -> bool:
    """Return whether most cells are units, or types such as float64."""
    filled = [cell[:60] for cell in row if cell]
    units = sum(is_unit_name(cell) or bool(re.fullmatch(_TYPE_PATTERN, cell)) for cell in filled)
    return 2 * units > len(filled)


def extract_unit(name: str) -> str | None:
    """Return the unit of a name such as "nitrate [mg/L]" or "T (s)"."""
    if match := re.search(r"\S ?(?:\[([^][]{1,20})\]|\(([^()]{1,20})\))$", name):
        if match[1] or is_known_unit(match[2]):
            return match[1] or match[2]
    return None
