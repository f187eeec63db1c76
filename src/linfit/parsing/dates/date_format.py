"""The date or time format of a column. A value is the exact seconds since 1970-01-01 UTC."""

import re
from datetime import datetime
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from linfit.errors import AmbiguousValueError, CellError, quote_text
from linfit.numeric.calendar import DAY, YEAR
from linfit.parsing.dates.calendar_math import (
    YearWindow,
    compute_clock_seconds,
    compute_date_seconds,
)
from linfit.parsing.dates.grammar import (
    DATE_ORDERS,
    LEADING_WORDS,
    MASK_DIGITS,
    DateTemplate,
    match_clock,
    match_date,
)
from linfit.parsing.number_format import Exact, NumberFormat

TIME_UNIT_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR // 12,
    "quarter": YEAR // 4,
    "year": YEAR,
    "decade": 10 * YEAR,
}
EPOCH = datetime(1970, 1, 1)
LEAP_WINDOW = YearWindow(2000, 1, 1)

# Each zone's daylight saving time, which is one hour ahead. Other mixtures of zone names are not
# converted, because a name such as CST or IST can mean several zones.
_DAYLIGHT_ZONES = dict(
    pair.split("/")
    for pair in (
        "GMT/BST WET/WEST CET/CEST MEZ/MESZ EET/EEST EST/EDT CST/CDT MST/MDT PST/PDT AST/ADT "
        "NST/NDT AKST/AKDT AEST/AEDT ACST/ACDT NZST/NZDT"
    ).split()
)
_SPACES = str.maketrans("\xa0\u202f\t", "   ")


class DateFormat(NamedTuple):
    order: str | None = None  # The order of the components of 01/02/03. None if it is unknown.
    pattern: str | None = None  # A --date-format with % codes.
    is_clock: bool = False  # The cells are times without dates.
    is_minutes_seconds: bool = False  # A time with two fields is minutes and seconds.
    has_time: bool = False  # The dates have times, so output includes midnight too.
    zone: str | None = None  # The zone name in the cells. Such times are not converted to UTC.
    year_window: YearWindow | None = None  # Set if the dates have no year.
    direction: int = 1  # −1 if dates without a year are descending.
    epoch_ticks: int = 0  # The ticks per second, if the cells are Unix timestamps.
    is_elapsed: bool = False  # The values are stored durations, so they do not wrap at midnight.
    # The sample did not show what a time such as 1:30 means.
    has_ambiguous_two_fields: bool = False
    has_short_years: bool = False  # Two-digit years run from 1969 to 2068.
    has_zone: bool | None = None  # Either all times of the column have a zone, or none has.

    @property
    def requires_sorted_rows(self) -> bool:
        return bool(self.year_window) or (self.is_clock and not self.is_elapsed)

    def parse(self, text: str) -> Exact:
        if self.epoch_ticks:
            return Fraction(NumberFormat().parse(text)) / self.epoch_ticks
        template, shift = self.match(text[:101].translate(MASK_DIGITS))
        components = template.extract_components(text)
        seconds, is_valid = (
            compute_clock_seconds(components)
            if self.is_clock
            else compute_date_seconds(components, self.year_window)
        )
        if not is_valid:
            raise self._build_mismatch_error()
        sign = components.get("sign", 1)
        if "fraction" not in components:
            return sign * int(seconds + shift)
        start, stop = template.digit_spans["fraction"]
        scale = 10 ** (stop - start)
        return sign * Fraction((seconds + shift) * scale + components["fraction"], scale)

    def match(self, masked: str) -> tuple[DateTemplate, int]:
        """Return the template of a masked cell, and the seconds that its zone name adds."""
        template = _match_template(self, masked)
        if template is None:
            raise self._build_mismatch_error()
        if "first" in template.digit_spans:
            raise AmbiguousValueError(
                "could be in more than one order of day, month and year, and no other cell shows "
                "which",
                "Give --date-format dmy, mdy or ymd, or a pattern such as %d/%m/%Y.",
            )
        if self.has_ambiguous_two_fields and template.has_two_bare_fields:
            raise AmbiguousValueError(
                "could be hours and minutes, or minutes and seconds",
                "Give --date-format %H:%M or --date-format %M:%S.",
            )
        if self.has_zone is not None and self.has_zone != ("zoned" in template.constants):
            raise AmbiguousValueError(
                f"has {'no' if self.has_zone else 'a'} time zone, unlike the rest of its column",
                "Give every time its zone, or none.",
            )
        cell_zone, column_zone = template.zone_name or "GMT", self.zone or "GMT"
        if cell_zone == column_zone:
            return template, 0
        if (
            _DAYLIGHT_ZONES.get(column_zone) == cell_zone
            or _DAYLIGHT_ZONES.get(cell_zone) == column_zone
        ):
            return template, -3600 if _DAYLIGHT_ZONES.get(column_zone) == cell_zone else 3600
        raise AmbiguousValueError(
            f"is not in {self.zone or 'UTC'}, the time zone of its column",
            "Write offsets such as +02:00 in place of the names of zones.",
        )

    def _build_mismatch_error(self) -> CellError:
        if self.pattern:
            return CellError(f"does not match --date-format {quote_text(self.pattern)}")
        return CellError(
            f"is not a {'time' if self.is_clock else 'date'} like the rest of its column",
            "Fix it, give --date-format or add --skip-bad.",
        )


@lru_cache(maxsize=4096)
def _match_template(date_format: DateFormat, masked: str) -> DateTemplate | None:
    if len(masked) > 100:
        return None
    masked = masked.translate(_SPACES)
    if date_format.is_clock:
        template = match_clock(masked, date_format.pattern)
    else:
        template = match_date(masked, date_format.order, date_format.pattern)
    if template is None or (date_format.pattern and date_format.is_clock):
        return template
    digits = template.digit_spans
    if not date_format.is_clock and template.has_year == bool(date_format.year_window):
        return None
    if date_format.is_clock and re.search(":1(?!1)", masked):
        return None  # 1:2 is a ratio.
    if date_format.is_minutes_seconds and template.has_two_bare_fields:
        renamed = {"hour": "minute", "minute": "seconds"}
        return template._replace(
            digit_spans={renamed.get(name, name): span for name, span in digits.items()}
        )
    return None if "fraction" in digits and "seconds" not in digits else template


def parse_format_option(text: str | None) -> DateFormat | None:
    """Return the format that --date-format specifies, before inference completes it."""
    if text is None or text in ("none", "epoch"):
        return None
    if text in DATE_ORDERS:
        return DateFormat(text)
    if text in ("%M:%S", "%H:%M"):  # These only say how to interpret a time such as 1:30.
        return DateFormat(is_clock=True, is_minutes_seconds=text == "%M:%S")
    return DateFormat(pattern=text, is_clock=not re.search("%[YyGmbBcxFD]", text))


def is_date(text: str, date_format: DateFormat) -> bool:
    try:
        date_format.parse(text)
    except CellError:
        return False
    return True


def is_any_date(text: str, pattern: str | None = None) -> bool:
    """Return whether a stripped cell is a date or time in `pattern`, or else in any format."""
    if len(text) > 100:
        return False
    if (
        not pattern
        and text[0].isalpha()
        and text[:3].lower() not in LEADING_WORDS
        and text[0] != "Q"
    ):
        return False
    masked = text.translate(MASK_DIGITS)
    if masked.count("1") < 2 and not (pattern or any(map(str.isalpha, text))):
        return False
    if date_format := parse_format_option(pattern):
        formats = [date_format]
    else:
        formats = [
            *map(DateFormat, DATE_ORDERS),
            DateFormat(is_clock=True),
            DateFormat(None, None, True, True),
        ]
    for date_format in formats:
        for candidate in (date_format, date_format._replace(year_window=LEAP_WINDOW)):
            if (template := _match_template(candidate, masked)) and is_date(
                text, candidate._replace(zone=template.zone_name)
            ):
                return True
    return False
