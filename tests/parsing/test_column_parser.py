"""A parsed column equals its cells parsed one by one."""

import random
from datetime import datetime, timedelta
from fractions import Fraction

import pytest
from random_tables import DATE_FORMATS, INVALID_CELLS, MISSING_CELLS, UNUSUAL_NUMBERS

from linfit.parsing.cell_array import CellArray
from linfit.parsing.cell_classifier import CellClassifier
from linfit.parsing.column import VALID, get_status
from linfit.parsing.column_parser import parse_columns
from linfit.parsing.dates.calendar_math import YearWindow
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import DateJoin, Field
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.read_options import ReadOptions


def mutate_cells(cells, alphabet, seed=1):
    rng, mutated = random.Random(seed), []
    for _ in range(600):
        characters = list(rng.choice(cells))
        for _ in range(rng.choice([0, 1, 1, 2])):
            index = rng.randrange(len(characters) + 1)
            characters[index : index + rng.randrange(2)] = rng.choices(alphabet, k=rng.randrange(2))
        mutated.append("".join(characters))
    return mutated


def assert_equals_scalar_parse(value_format, *columns, joining=DateJoin(), na=(), is_offset=False):  # noqa: B008
    field = Field(
        tuple(range(len(columns))),
        "",
        value_format,
        CellClassifier(ReadOptions(na=na)),
        joining,
        is_offset=is_offset,
    )
    parsed = parse_columns(lambda position: CellArray.from_texts(columns[position]), [field])
    column = parsed.columns[field]
    assert VALID in column.get_statuses()
    for row, value, status in zip(
        zip(*columns), column.numbers.to_fractions(), column.get_statuses()
    ):
        reading = field.parse(field.get_text(row))
        assert (status, value) == (get_status(reading), 0 if status else Fraction(reading)), row


@pytest.mark.parametrize(
    ("value_format", "cells"),
    [
        (NumberFormat(), ["1.25", "-300", "0.001"]),
        (NumberFormat(), ["0.12345678901234567", "-1.234567890123456789e+02", "5e-7"]),
        (NumberFormat(), ["1,234.5", "(2.5)", "−1.5D+01", "1 234"]),
        (NumberFormat(), [*UNUSUAL_NUMBERS, *INVALID_CELLS, *MISSING_CELLS, "１２", "1\u202f234"]),
        (NumberFormat(), ["4611686018427387903", "4611686018427387904", "-9223372036854775809"]),
        (DateFormat(has_time=True, epoch_ticks=1000), ["1800000000123", "1800000000123.5"]),
        (NumberFormat(","), ["1,25", "-300"]),
        (NumberFormat(","), ["1.234,5", "1.200"]),
        (NumberFormat(",", "", ".,"), ["1200", "-3"]),
        (NumberFormat(".", "$"), ["$1,234.50", "-$3", "($4.5)"]),
        (NumberFormat(",", "m/s"), ["1,5 m/s", "-3m/s", "2,5 km/s"]),
        (NumberFormat(".", "m2"), ["1.5 m2", "30m2"]),
        (NumberFormat(".", "MiB"), ["512MiB", "1.5GiB", "3KiB"]),
    ],
)
@pytest.mark.parametrize("na", [(), ("1.25", "-300", "1,25", "111")])
def test_numbers(value_format, cells, na):
    assert_equals_scalar_parse(value_format, mutate_cells(cells, "0123456789.,eEdD+- _$()'"), na=na)


def generate_dates(pattern):
    rng = random.Random(2)
    return [
        (datetime(1965, 1, 1) + timedelta(rng.uniform(0, 30_000))).strftime(pattern)
        for _ in range(300)
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        *DATE_FORMATS,
        "%Y-%m-%d %H:%M:%S.%f123456",
        "%B %d, %Y",
        "%G-W%V-%u",
        "%Y-%j",
        "%Y年%m月%d日",
    ],
)
def test_dates(pattern):
    window = YearWindow(2001, 6, 1) if pattern.startswith("%b") else None
    value_format = DateFormat(
        "dmy" if "." in pattern else "mdy", is_clock=pattern.startswith("%H"), year_window=window
    )
    cells = mutate_cells(generate_dates(pattern), "0123456789+-: \tT")
    assert_equals_scalar_parse(value_format, cells)
    if "+" in pattern:
        assert_equals_scalar_parse(value_format, cells, is_offset=True)


def test_durations():
    cells = [
        "999999:59:59",
        "-0:30:00.25",
        "999999 days 03:00:00",
        "-1 day, 23:59:55",
        "1h2m3s",
        "999999999s",
    ]
    assert_equals_scalar_parse(DateFormat(is_clock=True), mutate_cells(cells, "0123456789:-"))


@pytest.mark.parametrize(
    ("patterns", "joining"),
    [
        (["%Y-%m-%d", "%H:%M:%S"], DateJoin(1, " ", ("",))),
        (["%Y-%m-%d 00:00:00", "%H:%M"], DateJoin(1, " ", ("",), " 00:00:00")),
        (["%Y", "%m", "%d", "%H"], DateJoin(3, "-", (":00",))),
        (["%Y-%m-%d", "%I:%M", "%p"], DateJoin(1, " ", (" ", ""))),
    ],
)
def test_joined_dates(patterns, joining):
    columns = [
        mutate_cells([*generate_dates(pattern), *["", "NA", "99"] * 9], "01 ", seed)
        for seed, pattern in enumerate(patterns)
    ]
    assert_equals_scalar_parse(DateFormat(), *columns, joining=joining, na=("99",))


@pytest.mark.parametrize("distinct_count", [1, 300, 20_000])
def test_labels_keep_their_text(distinct_count):
    rng = random.Random(distinct_count)
    labels = [f"{'é' * rng.choice([0, 3, 40])}{index}" for index in range(distinct_count)] + [
        "",
        "\0",
    ]
    cells = rng.choices(labels, k=30_000)
    assert CellArray.from_texts(cells).to_labels().to_list() == cells
