"""Converts the cells of a date column, given what the grammar says about each template."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from linfit.errors import CellError
from linfit.numeric import integers
from linfit.numeric.array_types import Mask
from linfit.numeric.calendar import DAY
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.dates.calendar_math import (
    compute_clock_seconds,
    compute_date_seconds,
    compute_zone_offset,
)
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.grammar import MASK_DIGITS
from linfit.parsing.template_array import DigitOffsets, TemplateArray

_MAX_FRACTION_DIGITS = 18


class DateLayout(NamedTuple):
    offsets: dict[str, DigitOffsets]  # of each component that is written in digits
    fraction_offsets: DigitOffsets
    constants: dict[str, int]  # the other components, with the "shift" that a zone's name adds


def analyze_date(text: str, offsets: DigitOffsets, date_format: DateFormat) -> DateLayout | None:
    """Return the layout of a template, or None if its cells must be parsed one by one."""
    try:
        date_template, shift = date_format.match(text.translate(MASK_DIGITS))
    except CellError:
        return None
    components = {
        name: offsets[start:stop] for name, (start, stop) in date_template.digit_spans.items()
    }
    fraction_offsets = components.pop("fraction", ())
    if len(fraction_offsets) > _MAX_FRACTION_DIGITS:
        return None
    return DateLayout(components, fraction_offsets, date_template.constants | {"shift": shift})


def convert_dates(
    cells: TemplateArray,
    layouts: Mapping[int, DateLayout],
    date_format: DateFormat,
    is_offset: bool,
) -> tuple[RationalArray, Mask]:
    """Return the values in seconds, and a mask of the cells that are no valid date.

    If `is_offset` is true, the values are the UTC offsets.
    """
    codes = range(len(cells.templates))
    groups: dict[object, dict[int, DateLayout]] = defaultdict(dict)
    for code, layout in layouts.items():
        groups[frozenset(layout.offsets), frozenset(layout.constants)][code] = layout
    seconds, is_invalid = np.zeros(cells.size, np.int64), np.zeros(cells.size, bool)
    for group in groups.values():
        is_member = cells.broadcast([code in group for code in codes], bool)
        group_seconds, is_valid = _compute_seconds(cells, group, date_format, is_offset)
        np.copyto(seconds, group_seconds, where=True if len(groups) == 1 else is_member)
        is_invalid |= is_member & np.logical_not(is_valid)
    if is_offset:
        return RationalArray(seconds), is_invalid

    decimal_count = max(len(layout.fraction_offsets) for layout in layouts.values())
    if decimal_count:
        offsets = {
            code: [
                *layout.fraction_offsets,
                *[None] * (decimal_count - len(layout.fraction_offsets)),
            ]
            for code, layout in layouts.items()
        }
        fractions = cells.extract_integers(offsets).astype(np.int64, copy=False)
        seconds = integers.add(integers.multiply(seconds, np.array([10**decimal_count])), fractions)
    signs = [layouts[code].constants.get("sign", 1) if code in layouts else 1 for code in codes]
    if -1 in signs:
        seconds = integers.multiply(seconds, cells.broadcast(signs, np.int64))
    return RationalArray(seconds, 10**decimal_count), is_invalid


def _compute_seconds(
    cells: TemplateArray, group: Mapping[int, DateLayout], date_format: DateFormat, is_offset: bool
) -> tuple[Any, Any]:
    """Return whole seconds and their validity, for templates that have the same components."""
    first = next(iter(group.values()))
    components: dict[str, Any] = {}
    for name, constant in first.constants.items():
        values = [group.get(code, first).constants[name] for code in range(len(cells.templates))]
        components[name] = constant if len(set(values)) == 1 else cells.broadcast(values, np.int32)
    for name in first.offsets:
        if not is_offset or name.startswith("zone"):
            components[name] = cells.extract_integers(
                {code: layout.offsets[name] for code, layout in group.items()}
            )
    if is_offset:
        return compute_zone_offset(components) - components["shift"], True
    if date_format.is_clock:
        seconds, is_valid = compute_clock_seconds(components)
    else:  # The components are int32 for speed, and the seconds of a date need int64.
        seconds, is_valid = compute_date_seconds(components, date_format.year_window, np.int64(DAY))
    return seconds + components["shift"], is_valid
