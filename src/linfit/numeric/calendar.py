"""Calendar seasons. The arithmetic is branch-free, so it works on integers and arrays alike."""

from typing import Any

HOUR, DAY, YEAR = 3600, 86_400, 31_557_600  # In seconds. A year has 365.25 days.
CYCLE_SECONDS = {"month": YEAR, "quarter": YEAR, "weekday": 7 * DAY, "hour": DAY}


def compute_season(seconds: Any, cycle: str) -> Any:
    """Return the season index of a Unix time. January, Monday and midnight have index 0."""
    if cycle == "hour":
        return seconds // HOUR % 24
    days = seconds // DAY
    if cycle == "weekday":
        return (days + 3) % 7
    # Count years from 1 March 2000, so that a leap day is the last of its year.
    day = (days - 11_017) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (365 * year + year // 4 - year // 100)
    month = ((5 * day_of_year + 2) // 153 + 2) % 12
    return month // 3 if cycle == "quarter" else month
