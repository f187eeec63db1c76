"""Date parsing against Python's calendar, and the errors for ambiguous columns."""

import random
from datetime import datetime, timedelta, timezone
from fractions import Fraction

import pytest
from support import run_failing, run_fit, run_json

from linfit.parsing.dates.calendar_math import YearWindow
from linfit.parsing.dates.date_format import DateFormat, parse_format_option

PATTERNS = [
    "%Y%m%d%H%M%S",
    "%d/%m/%y %I:%M:%S %p",
    "%Y-%j %H:%M:%S.%f",
    "%G-W%V-%u %T",
    "%Y %W %w %X",
    "%Y %U %a %T",
    "%c",
    "%A, %d %B %Y at %Hh%M:%S",
    "%FT%T%z",
    "%x %X",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_reads_what_strftime_writes(pattern):
    rng = random.Random(1)
    for _ in range(300):
        seconds = rng.randrange(0, 3 * 10**9)
        zone = timezone(timedelta(minutes=rng.randrange(-720, 720, 15) * ("%z" in pattern)))
        text = datetime.fromtimestamp(seconds, zone).strftime(pattern)
        assert parse_format_option(pattern).parse(text) == seconds, text


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-366", "2024-12-31"),
        ("2020-W53-7", "2021-01-03"),
        ("2025W01", "2024-12-30"),
        ("Q4 2023", "2023-10-01"),
        ("2023-Q2", "2023-04-01"),
        ("20270301T140500Z", "2027-03-01T14:05"),
        ("2027 Mar 1", "2027-03-01"),
        ("01MAR2027:14:05:00", "2027-03-01T14:05"),
        ("2027-03-01 2:05 p.m.", "2027-03-01T14:05"),
        ("2027-03-01 24:00", "2027-03-02"),
        ("2027-03-01 14:05:00 +0100 (CET)", "2027-03-01T13:05"),
        ("Mon Mar  1 14:05:00 UTC 2027", "2027-03-01T14:05"),
        ("[01/Mar/2027:14:05:00 +0000]", "2027-03-01T14:05"),
        ("1600-02-29", "1600-02-29"),
    ],
)
def test_date_formats_are_parsed(text, iso):
    assert (
        DateFormat().parse(text)
        == (datetime.fromisoformat(iso) - datetime(1970, 1, 1)).total_seconds()
    )


@pytest.mark.parametrize(
    "text", "2023-366 2023-W53 2023Q5 1900-02-29 2027-13-01 2027-04-31 2027-03-01T25:00".split()
)
def test_impossible_dates_are_rejected(text):
    with pytest.raises(ValueError, match="is not a date"):
        DateFormat().parse(text)


def test_fractional_seconds_are_exact():
    style = DateFormat(year_window=YearWindow(1970, 1, 1))
    assert style.parse("Jan 1 00:00:02.1010842323303222656") == Fraction("2.1010842323303222656")


@pytest.mark.parametrize(
    ("rows", "options", "slope"),
    [
        ("Jan 1 01:00,2|Dec 31 23:00,0|Dec 31 22:00,-1", "--per hour", 1),
        ("Feb 28 12:00,0|Feb 29 12:00,1|Mar 1 12:00,2", "", 1),
        ("Feb 27 12:00,0|Feb 28 12:00,1|Mar 1 12:00,2", "", 1),
        ("Nov 14,0|Nov 15,1|Jan 1,48", "--date-format %b_%d".replace("_", "\xa0"), 1),
        ("12-31 23:00:00.5,0|01-01 00:00:00.5,1", "--per hour", 1),
        ("2027-03-28 01:00 CET,0|2027-03-28 03:00 CEST,1", "--per hour", 1),
        ("2027-11-07 01:30 EDT,0|2027-11-07 01:30 EST,1", "--per hour", 1),
        ("1798848000000,0|1798848001000,1", "--date-format epoch --per second", 1),
        ("1.8e9,0|1800000000.5,1", "--date-format epoch --per second", 2),
        ("1798848000000000001,0|1798848000000000002,1", "--date-format epoch --per second", 1e9),
        ("0:30,0|59:30,59|1:00:30,60", "--date-format %M:%S --per minute", 1),
        ("0:00,0|0:30,1", "--date-format %H:%M --per hour", 2),
        ("2027-W02,0|2027-W03,7", "--date-format %Y-W%W", 1),
        ("2027-01-15,0|2027-01-31,16|2027-02-01,0", "--x-range ..2027-01", 1),
        ("2027-01-15,0|2027-03-31,75|2027-04-01,0", "--x-range ..2027Q1", 1),
        ("99/12/30,0|99/12/31,1", "", 1),
        ("2027年1月31日,0|2027年2月1日,1", "", 1),
        ("2027년 1월,0|2027년 2월,31", "", 1),
        ("2009-10,0|2010-11,396", "--date-format %Y-%m", 1),
        ("2009-10,0|2009-11,31", "", 1),
        ("1,0m58.5s|2,1m0.5s", "", 2),
    ],
)
def test_time_column_formats(rows, options, slope, block_size):
    options = [item.replace("\xa0", " ") for item in options.split(" ") if item]
    assert run_fit("t,y\n" + rows.replace("|", "\n"), *options)["slope"] == slope


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("2027-03-01 10:00 JST,1|2027-03-01 10:00 CET,2", "time zone"),
        ("2027-03-01 10:00 JST,1|2027-03-01 11:00,2", "time zone"),
        (
            "Jan 5 10:00,1|Jun 5 10:00,2|Nov 5 10:00,3|Feb 5 10:00,4|Jul 5 10:00,5",
            "year is ambiguous",
        ),
        ("13/01/67,1|13/01/68,2|13/01/69,3", "century"),
        ("24.01.30,1|24.01.31,2|24.02.01,3", "--date-format"),
        ("2009-10,1|2010-11,2|2011-12,3", "a year and the next"),
        ("2027010100,1|2027010101,2", "--date-format %Y%m%d%H"),
        ("10:30,1|59:30,2|1:00:30,3", "--date-format %M:%S"),
    ],
)
def test_ambiguous_dates_are_rejected(rows, words, block_size):
    assert words in run_failing("t,y\n" + rows.replace("|", "\n"), "--skip-bad")


@pytest.mark.parametrize(
    "pattern", ["%d", "%Y %H", "%Y-%m-%d %I:%M", "%H:%M %p", "%Y %W %m", "%Q", "%Y%Y"]
)
def test_inconsistent_pattern_is_rejected(pattern):
    assert "--date-format" in run_failing("1,2\n2,3\n", "--date-format", pattern, code=2)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("d,t,y\n2027-03-01,,0\n2027-03-01,2:00 AM,2\n2027-03-02,1:00 AM,25\n", ""),
        ("d,t,y\n2027-03-01 00:00:00,1:00,0\n2027-03-02 00:00:00,2:00,25\n", ""),
        ("t,y,d\n01:00,0,13/03/2027\n02:00,25,14/03/2027\n", "-x d,t"),
        ("d,t,y\n01/03/2027,01:00,0\n02/03/2027,02:00,25\n", "--date-format %d/%m/%Y"),
        ("Nov 30 23:00:00 0\nDec 1 01:00:00 2\n", "-x 1,2,3 -y 4"),
        ("year,month,y\n2027,2,0\n2027,3,672\n2027,NA,5\n", "-x year,month"),
    ],
)
def test_columns_join_into_one_date(data, options, block_size):
    assert run_fit(data, "--per", "hour", *options.split())["slope"] == 1


def test_duration_column_is_not_joined_to_a_date():
    data = "date,duration\n2027-03-01,0:25:00\n2027-03-02,0:25:30\n"
    assert run_fit(data)["slope"] == 30
    assert run_fit(data.replace("duration", "time"), "-y", "time")["slope"] == 30
    assert run_json("predict", "--from-y", "0:26:00", data=data)[0]["x"] == "2027-03-03"
    assert "%M:%S" in run_failing("n,t\n1,25:00\n2,25:30\n", "-x", "n", "-y", "t")
    assert (
        run_fit("n,t\n1,25:00\n2,25:30\n", "-x", "n", "-y", "t", "--date-format", "%M:%S")["slope"]
        == 30
    )


@pytest.mark.parametrize(
    ("cells", "slope"),
    [
        ("45s|1m2s|1m19s", 17),
        ("0m1.500s|0m2.750s|0m4.000s", 1.25),
        ("1h 30min|2h|2h30m", 1800),
        ("23:00:00|1-00:00:00|1 days 01:00:00", 3600),
    ],
)
def test_durations_are_seconds(cells, slope, block_size):
    data = "n,took\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells.split("|")))
    assert run_fit(data, "-x", "n", "-y", "took")["slope"] == slope


def test_calendar_years_stay_numbers():
    data = "year,y\n1990,1\n2000,2\n2010,3\n"
    actual = run_fit(data, "--per", "decade", "--null-slope", 1)
    assert (actual["slope"], actual["intercept"], actual["x_origin"]) == (1, -198, None)
    assert run_json("predict", "--at", 2020, "--per", "decade", data=data)[0]["y"] == 4
    assert run_json("predict", "--from-y", 4, "--per", "decade", data=data)[0]["x"] == 2020
    assert run_fit(data, "--per", "month")["slope"] == 1 / 120
