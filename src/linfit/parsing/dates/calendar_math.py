"""Converts the components of a date or time to integer seconds since 1970.

The arithmetic is branch-free, so it works on integers and arrays alike.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from linfit.numeric.calendar import DAY

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_THURSDAY = 3  # The weekday of 1970-01-01, with Monday as 0.


class YearWindow(NamedTuple):
    """The first day of the twelve months to which dates without a year are assigned."""

    year: int
    month: int
    day: int


def compute_epoch_day(year: Any, month: Any, day: Any) -> Any:
    """Return the days since 1970. Years start in March here, so a leap day ends its year."""
    is_before_march = (14 - month) // 12
    year, month = year - is_before_march, month + 12 * is_before_march - 3
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * month + 2) // 5 + day - 719_469


def compute_date_seconds(
    components: Mapping[str, Any], window: YearWindow | None, day_length: Any = DAY
) -> tuple[Any, Any]:
    """Return the seconds since 1970, and whether the components form a valid date."""
    days, is_valid = _compute_days(components, window)
    if "hour" not in components:
        return days * day_length, is_valid
    seconds, is_time = compute_clock_seconds(components)
    is_valid = is_valid & is_time & (seconds <= DAY)
    if "east" in components:
        is_valid = (
            is_valid & (components["zone_hours"] < 20) & (components.get("zone_minutes", 0) < 60)
        )
        seconds = seconds - compute_zone_offset(components)
    return days * day_length + seconds, is_valid


def compute_zone_offset(components: Mapping[str, Any]) -> Any:
    hours, minutes = components.get("zone_hours", 0), components.get("zone_minutes", 0)
    return components.get("east", 1) * (3600 * hours + 60 * minutes)


def compute_clock_seconds(components: Mapping[str, Any]) -> tuple[Any, Any]:
    """Return the seconds and their validity. The first field is unbounded, as in 100:00:00."""
    days, hour, minute, second = (
        components.get(name, 0) for name in ("days", "hour", "minute", "seconds")
    )
    is_valid = days + hour + minute + second >= 0
    if "hour" in components:
        is_valid = is_valid & (minute < 60)
    if "minute" in components:
        is_valid = is_valid & (second <= 60)
    if "half" in components:
        is_valid = is_valid & (hour >= 1) & (hour <= 12)
        hour = hour % 12 + 12 * components["half"]
    days = days * components.get("sign_of_days", 1)
    return DAY * days + 3600 * hour + 60 * minute + second, is_valid


def _compute_days(components: Mapping[str, Any], window: YearWindow | None) -> tuple[Any, Any]:
    month, day = components.get("month", 1), components.get("day", 1)
    if "quarter" in components:
        month = 3 * components["quarter"] - 2
    if "short_year" in components:
        year = 1969 + (components["short_year"] + 31) % 100
    elif "year" in components:
        year = components["year"]
    else:  # A date before the window's start belongs to the following year.
        assert window
        year = window.year - (32 * (month - window.month) + day - window.day) // 10_000
    new_year, next_year = compute_epoch_day(year, 1, 1), compute_epoch_day(year + 1, 1, 1)
    if "day_of_year" in components:
        days = new_year + components["day_of_year"] - 1
        return days, (year >= 1) & (days >= new_year) & (days < next_year)
    for name in ("iso_week", "monday_week", "sunday_week"):
        if name in components:
            return _compute_week_days(name, components, new_year, next_year)
    days = compute_epoch_day(year, month, day)
    is_in_month = (days < compute_epoch_day(year, month + 1, 1)) & (day >= 1)
    return days, is_in_month & (year >= 1) & (month >= 1) & (month <= 12)


def _compute_week_days(
    name: str, components: Mapping[str, Any], new_year: Any, next_year: Any
) -> tuple[Any, Any]:
    """A week without a weekday means its first day."""
    first_weekday = 6 if name == "sunday_week" else 0
    # Week 1 contains 4 January in ISO 8601, and 7 January in the other systems.
    anchor = new_year + (3 if name == "iso_week" else 6)
    start = anchor - (anchor + _THURSDAY - first_weekday) % 7 + 7 * (components[name] - 1)
    weekday = components.get("weekday", first_weekday + 1)  # Monday is 1, and Sunday is 0 or 7.
    first, last = (start + 3, start + 3) if name == "iso_week" else (start, start + 6)
    return start + (weekday + 6 - first_weekday) % 7, (last >= new_year) & (first < next_year) & (
        weekday <= 7
    )
