"""Joins a column of values with the column that holds each value's unit, as in 450,mV."""

import re
from collections import defaultdict

from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column_names import normalize_name, strip_bracket
from linfit.parsing.fields import DateJoin, Field
from linfit.parsing.number_format import NumberFormat, extract_affix
from linfit.parsing.units import (
    are_channel_letters,
    compute_conversion_factor,
    convert_to_seconds,
    is_known_unit,
    split_prefix,
)
from linfit.readers.sample import TableSample
from linfit.readers.table import Table

_UNIT_NAME_PATTERN = r"(?:(?P<stem>.*?)[ _.]?)?(?:units?|uom|einheit)"
_UNCERTAINTY_NAME_PATTERN = r"(?<![a-z])(?:err(?:or)?|sd|se|std|sigma|unc(?:ertainty)?)(?![a-z])"
_VALUE_NAMES = frozenset("value result reading measurement amount wert".split())


def join_unit_column(table: Table, field: Field, rows: TableSample, group: int | None) -> Field:
    """Return a field that parses value and unit as one cell, if the units of one fit may differ."""
    [position], number_format = field.positions, field.format
    if not isinstance(number_format, NumberFormat) or number_format.affix:
        return field
    named_position = _find_named_unit_column(table, position)
    unit_position = position + 1 if named_position is None else named_position
    if unit_position >= len(table.names) or unit_position == group:
        return field
    units = list(dict.fromkeys(table.get_examples(unit_position, rows)))
    if not units or not all(map(_is_cell_unit, units)):
        return field
    if named_position is None and not _can_be_adjacent_units(table.names[unit_position], units):
        return field
    if all(are_channel_letters(unit, unit) for unit in units):
        return field
    # A later row of a large table may have a unit that the sample lacks.
    may_differ_later = table.is_large and named_position is not None and group is None
    if not (may_differ_later or _has_mixed_units(rows, unit_position, group)):
        return field
    unit = (
        field.unit if field.unit and compute_conversion_factor(units[0], field.unit) else units[0]
    )
    return field._replace(
        positions=(position, unit_position),
        format=number_format._replace(affix=unit),
        date_join=DateJoin(time_separators=("",)),
        unit=unit,
    )


def _can_be_adjacent_units(column_name: str, units: list[str]) -> bool:
    if re.fullmatch(_UNIT_NAME_PATTERN, normalize_name(column_name)[:100]):
        return False  # These are the units of another column.
    # Labels such as M and F resemble units, but have no common base.
    return len({split_prefix(unit)[0] for unit in units}) == 1


def _is_cell_unit(text: str) -> bool:
    return is_known_unit(text) and extract_affix(f"1 {text}") == text


def _has_mixed_units(rows: TableSample, position: int, group: int | None) -> bool:
    cells = rows.get_texts(position)
    units_by_group: dict[str, set[str]] = defaultdict(set)
    for label, cell in zip([""] * len(cells) if group is None else rows.get_texts(group), cells):
        if not rows.classifier.is_missing(cell.strip()):
            units_by_group[label.strip()].add(cell.strip())
    return any(len(set(map(split_prefix, units))) > 1 for units in units_by_group.values())


def _find_named_unit_column(table: Table, position: int) -> int | None:
    names = [normalize_name(strip_bracket(name)) for name in table.names]
    for unit_position, name in enumerate(names):
        if match := re.fullmatch(_UNIT_NAME_PATTERN, name[:100]):
            owners = [
                index for index, other in enumerate(names) if other and other == match["stem"]
            ]
            if position in (owners or _find_unit_owners(table, names, unit_position)):
                return unit_position
    return None


def _find_unit_owners(table: Table, names: list[str], unit_position: int) -> list[int]:
    """Return the column named Value or else the nearest, preferably before, and its uncertainty."""
    has_time_units = all(map(convert_to_seconds, table.get_examples(unit_position)))
    numeric = [
        position
        for position in (*reversed(range(unit_position)), *range(unit_position + 1, len(names)))
        if table.get_kind(position) not in (None, DATE)
        and (has_time_units or not re.fullmatch("t|[Tt]ime", strip_bracket(table.names[position])))
    ]
    uncertainties = [
        position for position in numeric if _is_uncertainty_name(names[position], names)
    ]
    candidates = [position for position in numeric if position not in uncertainties]
    named = [position for position in candidates if names[position] in _VALUE_NAMES]
    owners = (candidates if has_time_units else named or candidates)[:1]
    return owners + [
        position
        for position in uncertainties
        if position - 1 in (*owners, unit_position) and not table.get_header_unit(position)
    ]


def _is_uncertainty_name(name: str, names: list[str]) -> bool:
    is_derived = name[:1] in ("d", "u", "δ") and name[1:].strip("_()") in filter(None, names)
    return is_derived or bool(re.search(_UNCERTAINTY_NAME_PATTERN, name))
