"""Chooses the positions and labels of an axis's ticks."""

import math
import sys
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import pairwise

from linfit.numeric.calendar import DAY
from linfit.output.formatting import format_number, round_to_digits
from linfit.parsing.dates.date_format import EPOCH, TIME_UNIT_SECONDS, DateFormat
from linfit.parsing.dates.formatter import format_date
from linfit.plotting.axis import Axis

Ticks = list[tuple[float, str]]

_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # The range of the years 1 to 9999.
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_TIME_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)

_MAX_EXTRA_TICKS = 12
_MAX_DAY_STEP = 20 * DAY

# The days of the month to label, by the maximum number of days between two labels.
_ROUND_DAYS = {2: range(1, 30, 2), 5: (1, 5, 10, 15, 20, 25), 10: (1, 10, 20), 31: (1, 15)}


def fit_ticks(axis: Axis, width: int, date_format: DateFormat | None) -> Ticks:
    """Return the most ticks whose labels do not overlap on an axis of `width` characters."""
    for max_count in range(min(max(width // 7, 2), 10), 0, -1):
        ticks = compute_ticks(axis, max_count, date_format)
        if all(
            (axis.normalize(right) - axis.normalize(left)) * width
            >= (_measure_label(a) + _measure_label(b)) / 2 + 2
            for (left, a), (right, b) in pairwise(ticks)
        ):
            break
    return ticks


def _measure_label(label: str) -> int:
    return max(map(len, label.split("\n")))


def compute_ticks(axis: Axis, max_count: int, date_format: DateFormat | None = None) -> Ticks:
    """Return round values within the axis, on the fitted scale but labelled in data units."""
    # A single tick would not show the scale.
    for count in range(max_count, max_count + _MAX_EXTRA_TICKS):
        if date_format:
            offset = axis.utc_offset
            local_axis = axis._replace(low=axis.low + offset, high=axis.high + offset)
            local_ticks = _compute_date_ticks(local_axis, count, date_format)
            ticks = [(position - offset, label) for position, label in local_ticks]
        elif axis.is_logged:
            ticks = _compute_log_ticks(axis, count)
        else:
            ticks = _label_values(_compute_linear_ticks(axis.low, axis.high, count))
        if len(ticks) > 1:
            break
    return ticks


def _compute_date_ticks(axis: Axis, max_count: int, date_format: DateFormat) -> Ticks:
    min_step = (axis.high - axis.low) / max_count
    if min_step > _MAX_DAY_STEP:
        ticks = _compute_month_ticks(axis, math.ceil(min_step / TIME_UNIT_SECONDS["month"]))
        if date_format.year_window:
            return [(position, _MONTHS[int(label[5:7] or 1) - 1]) for position, label in ticks]
        return ticks
    step = next((s for s in _TIME_STEPS if s >= min_step), DAY * math.ceil(min_step / DAY))
    label_format = date_format._replace(has_time=step < DAY)
    low, high = max(axis.low, _FIRST_SECOND), min(axis.high, _LAST_SECOND)
    positions = _list_multiples(
        low, high, min(step, DAY) if min_step > 0.5 else _round_up_step(min_step)
    )
    if step > DAY:
        days = next(days for max_count, days in _ROUND_DAYS.items() if step <= max_count * DAY)
        positions = [
            position
            for position in positions
            if (EPOCH + timedelta(seconds=int(position))).day in days
        ]
    return _shorten_time_labels(
        [(float(position), format_date(label_format, position)) for position in positions], step
    )


def _compute_log_ticks(axis: Axis, max_count: int) -> Ticks:
    limit = sys.float_info.max_10_exp - 1
    low, high = (min(max(bound / math.log(10), -limit), limit) for bound in (axis.low, axis.high))
    if high - low < 1:
        values = _compute_linear_ticks(10**low, 10**high, max_count)
    else:
        stride = math.ceil((high - low) / max_count)
        leads = (1, 2, 5) if 3 * (high - low) <= max_count else (1, 3) if high - low < 2 else (1,)
        powers = range(math.floor(low) // stride * stride, math.ceil(high), stride)
        values = [lead * Fraction(10) ** p for p in powers for lead in leads if abs(p) <= limit]
    within = [
        candidate
        for candidate in values
        if candidate > 0 and axis.low <= math.log(candidate) <= axis.high
    ]
    return [(math.log(position), label) for position, label in _label_values(within)]


def _label_values(values: list[Fraction]) -> Ticks:
    """If one label needs an exponent, all labels get one."""
    has_powers = any(abs(value) >= 10**6 or "e" in format_number(value, 9) for value in values)

    def format_label(value: Fraction) -> str:
        if value and has_powers:
            return f"{round_to_digits(value, 9).normalize():e}".replace("e+", "e")
        return format_number(value, 9)

    return [(float(value), format_label(value)) for value in values]


def _shorten_time_labels(ticks: Ticks, step: int) -> Ticks:
    """Drop seconds that are always zero, and show each date once, below its first tick."""
    labels, last_day = [], ""
    for position, text in ticks:
        day, _, time = text.removeprefix("--").rpartition("T")
        time = time.removesuffix(":00") if step >= 60 else time
        labels.append((position, f"{time}\n{day}" if day != last_day else time))
        last_day = day
    return labels


def _compute_month_ticks(axis: Axis, min_step: int) -> Ticks:
    months = next((candidate for candidate in (1, 2, 3, 6) if candidate >= min_step), 0)
    months = months or 12 * math.ceil(_round_up_step(min_step / 12))
    first, last = (
        1970 * 12 + bound / TIME_UNIT_SECONDS["month"] for bound in (axis.low, axis.high)
    )
    starts = [
        datetime(int(position) // 12, int(position) % 12 + 1, 1)
        for position in _list_multiples(max(first - 1, 12), min(last + 1, 119_999), months)
    ]
    ticks = [
        ((position - EPOCH).total_seconds(), position.isoformat()[: 7 if months < 12 else 4])
        for position in starts
    ]
    return [tick for tick in ticks if axis.low <= tick[0] <= axis.high]


def _compute_linear_ticks(low: float, high: float, max_count: int) -> list[Fraction]:
    return (
        _list_multiples(low, high, _round_up_step((high - low) / max_count)) if low < high else []
    )


def _round_up_step(min_step: float) -> Fraction:
    power = Fraction(10) ** math.floor(math.log10(min_step))
    return next(lead * power for lead in (1, 2, 5, 10, 20) if lead * power >= min_step)


def _list_multiples(low: float, high: float, step: Fraction | int) -> list[Fraction]:
    first, last = math.ceil(Fraction(low) / step), math.floor(Fraction(high) / step)
    return [Fraction(step) * count for count in range(first, last + 1)]
