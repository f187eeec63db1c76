"""Converts NumPy arrays of numbers, dates and durations to parsed columns."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linfit.numeric import integers
from linfit.numeric.array_types import Mask
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.shortest_decimal import to_shortest_decimals
from linfit.parsing.column import INVALID, MISSING, ParsedColumn
from linfit.parsing.dates.calendar_math import TICKS_PER_SECOND

# The length in seconds of each unit of NumPy's datetime64 and timedelta64 that has a fixed one.
SECONDS_PER_UNIT: dict[str, Fraction | int] = {
    "W": 604_800,
    "D": 86_400,
    "h": 3600,
    "m": 60,
    "s": 1,
}
SECONDS_PER_UNIT |= {unit: Fraction(1, ticks) for unit, ticks in TICKS_PER_SECOND.items()}


def can_convert(dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "Mm":
        return np.datetime_data(dtype)[0] in SECONDS_PER_UNIT
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def convert_array(values: NDArray[Any], is_null: Mask | None = None) -> ParsedColumn:
    """A float stands for its shortest decimal, and a date or a duration for its seconds."""
    kind = values.dtype.kind
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    status = np.zeros(len(values), np.int8)
    if kind in "fMm" and not (is_finite := np.isfinite(values)).all():
        status[~is_finite] = INVALID
        status[np.isnan(values)] = MISSING
    if is_null is not None:
        status[is_null] = MISSING
    tick_seconds: Fraction | int = 1
    if kind in "Mm":
        unit, step = np.datetime_data(values.dtype)
        values, tick_seconds = values.view(np.int64), SECONDS_PER_UNIT[unit] * step
    if has_gaps := status.any():
        values = np.where(status, values.dtype.type(0), values)
    numbers = (
        to_shortest_decimals(values) if kind == "f" else RationalArray(integers.from_numpy(values))
    )
    return ParsedColumn(numbers.multiply(tick_seconds), status if has_gaps else None)
