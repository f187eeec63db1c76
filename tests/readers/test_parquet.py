"""Parquet's stored types, time zones and checksums."""

import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from support import assert_exact, run_failing, run_fit, run_json


def write_parquet(columns, **settings):
    data = io.BytesIO()
    parquet.write_table(pa.table(columns), data, **settings)
    return data.getvalue()


@pytest.mark.parametrize(
    ("data_type", "values"),
    [
        (pa.int8(), [-128, 127, 5]),
        (pa.uint64(), [2**64 - 1, 0, 2**63]),
        (pa.float32(), [0.1, 1.7, -3e9]),
        (pa.float64(), [0.1 + 0.2, 1e-9, 1 / 3]),
        (pa.decimal128(38, 4), [Decimal("-" + "8" * 34 + ".1234"), Decimal("0.5"), Decimal(7)]),
        (pa.decimal256(60, 10), [Decimal("1e45"), Decimal("-0.0000000001"), Decimal(7)]),
        (pa.large_string(), ["1.5", " -2 ", "3e2"]),
        (pa.string_view(), ["1.5", "-2", "3e2"]),
        (pa.dictionary(pa.int8(), pa.string()), ["1.5", "-2", "1.5"]),
    ],
)
def test_stored_numbers_are_exact(data_type, values, block_size):
    data = write_parquet(
        {"x": range(8), "y": pa.array([None, *values] * 2, data_type)}, row_group_size=3
    )
    record = run_fit(data, "--errors", "independent")
    assert record["skipped"] == 2
    assert_exact(record, [1, 2, 3, 5, 6, 7], values * 2)


def test_page_that_fails_its_checksum_is_an_error():
    y = np.arange(1000) * 1.5
    data = bytearray(
        write_parquet(
            {"x": range(1000), "y": y},
            compression="none",
            use_dictionary=False,
            write_page_checksum=True,
        )
    )
    assert run_fit(bytes(data))["slope"] == 1.5
    data[data.index(y[500:502].tobytes()) + 6] ^= 1
    assert "checksum" in run_failing(bytes(data))


def test_int96_keeps_old_dates_and_nanoseconds():
    days = [datetime(1500, 1, 1) + timedelta(days=50_000 * index) for index in range(4)]
    columns = {"t": pa.array(days, pa.timestamp("us")), "y": [0, 50_000, 100_000, 150_000]}
    assert run_fit(write_parquet(columns, use_deprecated_int96_timestamps=True))["slope"] == 1
    columns = {
        "t": pa.array([10**18 + 400 * index for index in range(4)], pa.timestamp("ns")),
        "y": range(4),
    }
    assert (
        run_fit(write_parquet(columns, use_deprecated_int96_timestamps=True), "--per", "second")[
            "slope"
        ]
        == 2.5e6
    )


@pytest.mark.parametrize("name", ["^x$", "*", "a.b", "x y"])
def test_any_column_name_can_be_read(name):
    assert (
        run_fit(write_parquet({name: [1, 2, 3], "a": [{"b": 1}] * 3, "y": [2, 4, 6]}))["slope"] == 2
    )


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_zone_offsets_are_those_of_zoneinfo(zone):
    times = [
        datetime(2040, 3, 20, tzinfo=UTC) + timedelta(minutes=47 * index) for index in range(600)
    ]
    data = write_parquet(
        {"t": pa.array(times, pa.timestamp("ms", zone)), "x": range(600), "y": range(600)}
    )
    labels = [row["row"]["t"] for row in run_json("residuals", "--keep", "t", data=data)]
    assert labels == [
        time.astimezone(ZoneInfo(zone)).isoformat(" ", "milliseconds") for time in times
    ]


def test_unknown_zone_and_extreme_date_do_not_crash():
    times = pa.array([0, 86_400_000, 172_800_000], pa.timestamp("ms", "Mars/Olympus"))
    extreme = pa.array([2**62, 0, -(2**62)], pa.timestamp("ms", "Europe/Berlin"))
    assert (
        run_fit(write_parquet({"t": times, "y": [1, 3, 5], "z": extreme}), "-x", "t", "-y", "y")[
            "slope"
        ]
        == 2
    )
