"""The grammar of dates and times: where the year, month, hour and so on are within a cell.

The grammar sees only a template, in which every digit is 1. One match therefore applies to all
cells with that template, whether they are parsed one by one or as a column.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from linfit.errors import UsageError, quote_text
from linfit.parsing.months import MONTHS

DATE_ORDERS = ("dmy", "mdy", "ymd")
MASK_DIGITS = str.maketrans("023456789", "1" * 9)

_WEEKDAYS = "mon tue wed thu fri sat sun".split()
# The first three letters of a date that begins with a word.
LEADING_WORDS = frozenset([*MONTHS, *_WEEKDAYS])

_YEAR, _ANY_YEAR = r"(?P<year>1111)", r"(?:(?P<year>1111)|'?(?P<short_year>11))"
_MONTH, _MONTH_NAME = r"(?P<month>11?)", r"(?P<month_name>[a-z]{3,9})"
_DAY = r"(?P<day>11?)(?:st|nd|rd|th)?"
_SEPARATOR, _WORD_SEPARATOR = r"[-/.] ?", r"(?:[-/.]|[.,]? +)"
_WEEKDAY = rf"(?P<weekday_name>(?:{'|'.join(_WEEKDAYS)})[a-z]*)"

# In 01/02/03, the column's order says which of `first`, `second` and `third` is which.
_UNORDERED = rf"(?P<first>11?){_SEPARATOR}(?P<second>11?){_SEPARATOR}(?P<third>1111|11)"
_DATES = (
    rf"{_YEAR}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_DAY}",  # 2027-03-01
    rf"{_YEAR}[年년] ?{_MONTH}[月월] ?{_DAY}[日일]",  # 2027年3月1日
    _UNORDERED,
    rf"{_DAY}{_WORD_SEPARATOR}?{_MONTH_NAME}{_WORD_SEPARATOR}?{_ANY_YEAR}",  # 1 Mar 2027
    rf"{_MONTH_NAME}{_WORD_SEPARATOR}{_DAY}{_WORD_SEPARATOR}{_ANY_YEAR}",  # March 1, 2027
    rf"{_YEAR}{_WORD_SEPARATOR}{_MONTH_NAME}{_WORD_SEPARATOR}{_DAY}",  # 2027 Mar 1
    rf"{_YEAR}-(?P<day_of_year>111)",  # 2027-060
    rf"{_YEAR}-?W(?P<iso_week>11)(?:-?(?P<weekday>1))?",  # 2027-W09-1
)
_PERIODS = (  # These cannot have a time of day.
    rf"{_YEAR}[-/M]{_MONTH}",  # 2027-03
    rf"{_YEAR}[年년] ?{_MONTH}[月월]",  # 2027年3月
    rf"{_YEAR}{_WORD_SEPARATOR}{_MONTH_NAME}",  # 2027 Mar
    rf"{_MONTH}[-/]{_YEAR}",  # 03/2027
    rf"{_MONTH_NAME}(?:{_WORD_SEPARATOR}{_YEAR}|-(?P<short_year>11))",  # March 2027, Mar-27
    rf"{_YEAR}[-/ ]?Q(?P<quarter>1)",  # 2027Q1
    rf"Q(?P<quarter>1)[-/ ]{_ANY_YEAR}",  # Q1 2027
)
_DAY_AND_MONTH = (
    rf"{_MONTH_NAME}{_WORD_SEPARATOR}{_DAY}",  # Nov 14
    rf"{_DAY}{_WORD_SEPARATOR}{_MONTH_NAME}",  # 14-Nov
)
_WITHOUT_YEAR = (*_DAY_AND_MONTH, r"(?P<first>11?)[-/](?P<second>11?)")  # 11/14, before a time
_FRACTION = r"(?:[.,](?P<fraction>1{1,30}))?"
_TIME = (  # 14:05:30.25, or the 2 of 2pm
    rf"(?P<hour>1{{1,6}})(?:: ?(?P<minute>11?)(?:: ?(?P<seconds>11?))?{_FRACTION}|(?=\s?[ap]\.?m))"
)
_MINUS = "(?P<minus>[-−])?"
_MERIDIEM = r"(?:\s?(?P<half>[ap])\.?m\.?)?"
_OFFSET = r"(?P<east>[-+])(?P<zone_hours>11?):?(?P<zone_minutes>11)?"
_ZONE_NAME = r"(?-i:[A-Z]{2,5})|utc|gmt|z"
_ZONE = rf" ?(?P<zone_name>{_ZONE_NAME})?(?: ?{_OFFSET}(?: \(?(?:{_ZONE_NAME})\)?)?)?"
_DATE_AND_TIME = rf"(?P<date>.+?)(?:T ?|[_:]|,? +(?:at )?){_TIME}{_MERIDIEM}{_ZONE}(?: +{_YEAR})?"
_BASIC = (  # 20270301T140500Z
    rf"{_YEAR}(?P<month>11)(?P<day>11)T(?P<hour>11)(?P<minute>11)(?P<seconds>11)?{_FRACTION}{_ZONE}"
)

_DURATIONS = (
    rf"(?P<days>1{{1,6}})(?:-|(?P<day_word> days?),? +\+?)(?=.*:.*:){_TIME}",  # 2 days 03:00:00
    r"(?:(?P<days>1{1,6})d ?)?(?:(?P<hour>1{1,6})h ?)?(?:(?P<minute>1{1,6})m(?:in)? ?)?"
    rf"(?:(?P<seconds>1{{1,9}}){_FRACTION}s)?(?<=(?P<spelt>[dhmns]))",  # 1h2m3.5s
)

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%X": "%H:%M:%S", "%R": "%H:%M", "%e": "%d"}
_SHORTHANDS |= {"%D": "%m/%d/%y", "%x": "%m/%d/%y", "%c": "%a %b %d %H:%M:%S %Y"}
_CODES = {
    "%Y": _YEAR,
    "%G": _YEAR,
    "%y": "(?P<short_year>11)",
    "%m": _MONTH,
    "%b": _MONTH_NAME,
    "%B": _MONTH_NAME,
    "%d": " ?(?P<day>11?)",
    "%j": "(?P<day_of_year>1{1,3})",
    "%V": "(?P<iso_week>11?)",
    "%W": "(?P<monday_week>11?)",
    "%U": "(?P<sunday_week>11?)",
    "%a": _WEEKDAY,
    "%A": _WEEKDAY,
    "%u": "(?P<weekday>1)",
    "%w": "(?P<weekday>1)",
    "%H": "(?P<hour>11?)",
    "%I": "(?P<hour>11?)",
    "%M": "(?P<minute>11?)",
    "%S": "(?P<seconds>11?)",
    "%f": "(?P<fraction>1{1,30})",
    "%p": "(?P<half>[ap])m",
    "%z": f"(?:(?P<zulu>z)|{_OFFSET})",
    "%Z": f"(?P<zone_name>{_ZONE_NAME})",
    "%%": "%",
}
# Each code is valid only together with one of these.
_REQUIRED_CODES = {
    "d": "mbB",
    "j": "Yy",
    "V": "GY",
    "G": "V",
    "W": "Yy",
    "U": "Yy",
    "I": "p",
    "p": "I",
}
_REQUIRED_CODES |= {
    "f": "S",
    "u": "VWUd",
    "w": "VWUd",
    "a": "VWUdj",
    "A": "VWUdj",
    "z": "dj",
    "Z": "dj",
}


class DateTemplate(NamedTuple):
    digit_spans: dict[str, tuple[int, int]]  # The start and stop offset of each numeric component.
    # The components that words and signs give: month, weekday, half, east, sign.
    constants: dict[str, int]
    zone_name: str | None

    @property
    def has_two_bare_fields(self) -> bool:
        """Whether it is like 1:30, which may be hours and minutes, or minutes and seconds."""
        is_short = "hour" in self.digit_spans and "seconds" not in self.digit_spans
        return is_short and self.constants.keys().isdisjoint(("half", "spelt"))

    @property
    def has_year(self) -> bool:
        return not self.digit_spans.keys().isdisjoint(("year", "short_year", "third"))

    @property
    def has_four_digit_year(self) -> bool:
        start, stop = self.digit_spans.get("year") or self.digit_spans.get("third", (0, 0))
        return stop - start == 4

    def shift(self, offset: int) -> DateTemplate:
        return self._replace(
            digit_spans={
                name: (a + offset, b + offset) for name, (a, b) in self.digit_spans.items()
            }
        )

    def extract_components(self, text: str) -> dict[str, int]:
        return self.constants | {name: int(text[a:b]) for name, (a, b) in self.digit_spans.items()}


def match_date(masked: str, order: str | None, pattern: str | None) -> DateTemplate | None:
    """Match a date. Without an `order`, its components may be named first, second and third."""
    if pattern and (match := _match_fully(translate_pattern(pattern), masked)):
        return _build_template([match], order)
    if masked[:1] + masked[-1:] == "[]":  # Web server logs put dates in brackets.
        inner = match_date(masked[1:-1], order, pattern)
        return inner and inner.shift(1)
    weekday = None if pattern else re.match(rf"(?i){_WEEKDAY}\.?,? +", masked)
    start = weekday.end() if weekday else 0
    may_have_time = ":" in masked or masked.lower().endswith(("am", "pm"))
    if may_have_time and (time_match := _match_fully(_DATE_AND_TIME, masked, start)):
        return _match_date_with_time(time_match, order, pattern)
    return None if pattern else _match_date_only(masked, start, order)


def _match_date_with_time(
    time_match: re.Match[str], order: str | None, pattern: str | None
) -> DateTemplate | None:
    """A year may follow the time, as in ctime's format, but only if the date has none."""
    with_year = [translate_pattern(pattern)] if pattern else _DATES
    without_year = () if pattern else _WITHOUT_YEAR
    for regex in without_year if time_match["year"] else [*with_year, *without_year]:
        day = _match_fully(regex, time_match.string, *time_match.span("date"))
        if day and "hour" not in day.groupdict():
            return _build_template([day, time_match], order)
    return None


def _match_date_only(masked: str, start: int, order: str | None) -> DateTemplate | None:
    regexes = [*_DATES, *_PERIODS, *_DAY_AND_MONTH]
    if "T" in masked:
        regexes.append(_BASIC)
    for regex in regexes:
        if (match := _match_fully(regex, masked, start)) and (
            template := _build_template([match], order)
        ):
            return template
    return None


def match_clock(masked: str, pattern: str | None) -> DateTemplate | None:
    """Match a time without a date. The first of two fields is named "hour"."""
    for regex in [translate_pattern(pattern)] if pattern else [_TIME + _MERIDIEM, *_DURATIONS]:
        if match := _match_fully(regex if pattern else _MINUS + regex, masked):
            return _build_template([match], None)
    return None


@lru_cache
def translate_pattern(pattern: str) -> str:
    """Translate a --date-format to a regex. Raise UsageError if its codes are inconsistent."""
    pieces = re.split(
        "(%.?)", re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), pattern)
    )
    codes = [code for code in pieces[1::2] if code != "%%"]
    letters = {code[1:] for code in codes}

    def build_error(problem: str) -> UsageError:
        return UsageError(f"--date-format {quote_text(pattern)}: {problem}.")

    for code in codes:
        if code not in _CODES:
            raise build_error(f"{code} is not among {' '.join(_CODES)}")
        if letters.isdisjoint(needed := _REQUIRED_CODES.get(code[1], code[1])):
            raise build_error(f"{code} needs {' or '.join('%' + letter for letter in needed)}")
    has_day, has_date = letters & set("djVWU"), letters & set("YyGmbB")
    if len(has_day) > 1 or (has_day - {"d"} and letters & set("mbB")):
        raise build_error("it gives the day in two ways")
    if has_date and letters & set("HIMS") and not (has_day and letters & set("HI")):
        raise build_error("a time within a date needs its day and hour")
    regex = "".join(_translate_piece(pieces, index) for index in range(len(pieces)))
    if not has_date:  # The first field of a duration is unbounded.
        regex = re.sub(r"^(\(\?P<\w+>)11\?\):", r"\g<1>1{1,6}):", regex)
    try:
        re.compile(regex)
    except re.error:
        raise build_error("it gives a part twice") from None
    return regex


def _translate_piece(pieces: list[str], index: int) -> str:
    """Literals and codes alternate. Of adjacent numbers, only the first may omit its zero."""
    if index % 2 == 0:
        return re.sub(r"(\\\s)+", r"\\s+", re.escape(pieces[index]).translate(MASK_DIGITS))
    follows_digits = index > 1 and not pieces[index - 1] and ">1" in _CODES[pieces[index - 2]]
    regex = _CODES[pieces[index]]
    return regex.replace(">11?)", ">11)") if follows_digits else regex


def _match_fully(regex: str, text: str, start: int = 0, stop: int = 100) -> re.Match[str] | None:
    return re.compile(regex, re.IGNORECASE).fullmatch(text, start, stop)


def _build_template(matches: list[re.Match[str]], order: str | None) -> DateTemplate | None:
    digits, texts = {}, {}
    for match in matches:
        for name, text in match.groupdict().items():
            if text and name != "date" and text[0] == "1":
                digits[name] = match.span(name)
            elif text:
                texts[name] = text.lower()
    if "month_name" in texts and texts["month_name"] not in MONTHS:
        return None
    if order and "first" in digits and not _assign_order(digits, order):
        return None
    zone = None if "east" in texts else texts.get("zone_name", "").upper()
    return DateTemplate(
        digits, _interpret_words(texts), zone if zone and zone not in ("Z", "UTC") else None
    )


def _interpret_words(texts: dict[str, str]) -> dict[str, int]:
    """Return the numeric values of a template's words and signs."""
    words = {}
    if "month_name" in texts:
        words["month"] = MONTHS[texts["month_name"]]
    if "weekday_name" in texts:
        words["weekday"] = _WEEKDAYS.index(texts["weekday_name"][:3]) + 1
    if "half" in texts:
        words["half"] = int(texts["half"] == "p")
    if "spelt" in texts:
        words["spelt"] = 1
    if "minus" in texts:  # In Python's "-1 day, 23:59:55", only the days are negative.
        words["sign_of_days" if "day_word" in texts else "sign"] = -1
    if "east" in texts:
        words["east"] = 1 if texts["east"] == "+" else -1
    if texts.keys() & {"east", "zone_name", "zulu"}:
        words["zoned"] = 1
    return words


def _assign_order(digits: dict[str, tuple[int, int]], order: str) -> bool:
    spans = [digits.pop(name) for name in ("first", "second", "third") if name in digits]
    for letter, span in zip(order if len(spans) == len(order) else order.replace("y", ""), spans):
        length = span[1] - span[0]
        if letter == "y" and length in (2, 4):
            digits["year" if length == 4 else "short_year"] = span
        elif letter == "y" or length > 2:
            return False
        else:
            digits["day" if letter == "d" else "month"] = span
    return True
