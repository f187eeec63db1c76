"""Local time is preserved across changes of UTC offset, in every format."""

from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from support import run_failing, run_fit, run_json

import linfit

# Berlin's clocks go forward on 29 March 2026.
TIMES = pd.date_range("2026-03-10", "2026-04-12", freq="h", tz="Europe/Berlin")
HOURS = list(range(len(TIMES)))
LOAD = [hour + 50 * (9 <= time.hour < 17) for hour, time in zip(HOURS, TIMES)]
NOON = TIMES.get_loc(pd.Timestamp("2026-04-05 12:00", tz="Europe/Berlin"))
WRITERS = {
    "offsets": lambda frame: frame.to_csv(index=False),
    "names": lambda frame: frame.to_csv(index=False, date_format="%Y-%m-%d %H:%M %Z"),
    "shuffled": lambda frame: frame.sample(frac=1, random_state=1).to_csv(index=False),
    "json": lambda frame: frame.astype({"t": str}).to_json(orient="records", lines=True),
    "parquet": lambda frame: frame.to_parquet(),
}


@pytest.fixture(params=WRITERS)
def write(request, block_size):
    return lambda y: WRITERS[request.param](pd.DataFrame({"t": TIMES, "y": y}))


def test_time_argument_is_local(write):
    for options in ([], ["--split", "2026-04-05T12:00"]):
        [actual] = run_json("predict", "--at", "2026-04-05T12:00", *options, data=write(HOURS))
        assert (actual["y"], actual["x"]) == (NOON, "2026-04-05T" + actual["x"][11:])
    assert run_fit(write(HOURS), "--split", "2026-04-05T12:00")[0]["n"] == NOON


def test_bounds_are_local(write):
    assert run_fit(write(HOURS), "--x-range", "..2026-04-05T12:00")["n"] == NOON + 1
    assert run_fit(write(HOURS), "--where", "t=2026-03-29")["n"] == 23
    assert run_fit(write(HOURS), "--require", "x_max=2026-04-12T00:00")["r"] == 1


def test_seasons_use_local_time(write):
    assert run_fit(write(LOAD), "--season", "hour")["residual_sd"] == 0
    [actual] = run_json("predict", "--season", "hour", "--at", "2026-04-05T09:00", data=write(LOAD))
    assert actual["y"] == LOAD[NOON - 3]


@pytest.mark.parametrize(
    "held",
    [lambda t: t, pd.Series, list, iter, lambda t: pl.from_pandas(pd.Series(t))],
    ids=["index", "series", "list", "iterator", "polars"],
)
def test_python_keeps_the_zone(held):
    actual = linfit.fit(held(TIMES), LOAD, season="hour")
    assert actual.residual_sd == 0
    assert actual.predict(datetime(2026, 4, 5, 12)).y == LOAD[NOON]
    assert actual.predict(datetime(2026, 4, 5, 7, tzinfo=UTC)).y == LOAD[NOON - 3]


def test_python_does_not_mix_times_with_and_without_a_zone():
    with pytest.raises(linfit.LinfitError, match=r"x\[1\] has no time zone"):
        linfit.fit([TIMES[0], datetime(2026, 5, 1)], [1, 2])


def test_time_argument_is_ambiguous_with_several_zones():
    rows = (f"2026-03-0{day} 12:00{'+-'[day % 2]}05:00,{day}" for day in range(1, 7))
    data = "t,y\n" + "\n".join(rows)
    assert "several time zones" in run_failing(
        data, "--at", "2026-03-04", command="predict", code=2
    )
    assert run_json("predict", "--at", "2026-03-04T00:00Z", data=data)[0]["y"] > 3


@pytest.mark.parametrize(
    ("data", "x"),
    [
        ("Y,M,D,h,m,s,v\n2026,3,14,11,5,3,2\n2026,3,14,13,5,3,6\n", "Y,M,D,h,m,s"),
        ("d,h,v\n2026-03-14,11,2\n2026-03-14,13,6\n", "d,h"),
        ("d,h,half,v\n2026-03-14,11,AM,2\n2026-03-14,1,PM,6\n", "d,h,half"),
        ("t,half,v\n11:00,AM,2\n1:00,PM,6\n", "t"),
        ("t,half,v\n2026-03-14 11:00,am,2\n2026-03-14 1:00,pm,6\n", "t"),
    ],
)
def test_parts_of_a_time_are_joined(data, x, block_size):
    assert run_fit(data, "-x", x, "-y", "v", "--per", "hour")["slope"] == 2
