import math
import os
import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import assert_exact, format_csv, run_fit, run_json

import linfit

X, Y = [0.1, 0.2, 0.3, 0.4], [0.3, 0.6, None, 1.2]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        iter,
        lambda values: np.array(values, float),
        lambda values: np.array(values, np.float32),
        lambda values: np.ma.masked_invalid(np.array(values, float)),
        lambda values: pd.Series(values, index=[9, 8, 7, 6]),
        lambda values: pd.Series(values, dtype="Float64"),
        lambda values: pd.Series(values, dtype="float32"),
        pl.Series,
        lambda values: pl.Series(values, dtype=pl.Float32),
        lambda values: [v and Decimal(str(v)) for v in values],
    ],
)
def test_every_container_type_gives_the_same_fit(convert):
    result = linfit.fit(convert(X), convert(Y))
    assert (result.slope, result.intercept, result.r, result.skipped) == (3, 0, 1, 1)


def test_integers_and_fractions_stay_exact():
    x = pd.Series([2**62 + 1, 2**62 + 2, None], dtype="Int64")
    assert linfit.fit(x, [Fraction(1, 3), Fraction(4, 3), 0]).slope == 1
    assert linfit.fit(np.array([2**62 + 1, 2**62 + 2]), [1, 2]).slope == 1


@pytest.mark.parametrize(
    ("x", "y", "settings", "words"),
    [
        ([1, 2, 3], [1, 2], {}, "differ in length: 3, 2"),
        (iter([1, 2, 3]), iter([1, 2]), {}, "differ in length"),
        ([1, 2], [1, math.inf], {}, r"y\[1\] is not a finite"),
        ([1, Decimal("1e999999999")], [1, 2], {}, r"x\[1\] is not a finite"),
        ([1, "2"], [1, 2], {}, r"x\[1\] is not a number"),
        ([1, 1], [1, 2], {}, "same in every row"),
        ([], [], {}, "at least 2 points"),
        ([1, 2], [1, 2], {"weights": [1, -1]}, r"weights\[1\] = -1 is negative"),
        ([1, 2], [1, 2], {"weights": [1, 1], "sigma": [1, 1]}, "not both"),
        ([1, 2], [1, 2], {"confidence": 95}, "between 0 and 1"),
        ([1, 2], [1, 2], {"confidence": "high"}, "confidence is not a number"),
        ([1, 2], [1, 2], {"method": "best"}, "method must be one of"),
        (
            [1, 2],
            [1, 2],
            {"method": "deming", "through_origin": True},
            "through_origin cannot be used",
        ),
        ([1, 2], [1, 2], {"per": "week"}, "per needs dates"),
        ([1, 2], [1, 2], {"weights": 2}, "weights must be a sequence"),
        ([1, 2], [1, 2], {"sigma": -1}, "sigma"),
        ([1, 2], [1, 2], {"sigma": "s"}, "sigma is not a number"),
        ({1: 5, 2: 7}, [1, 2], {}, "x is a table or a mapping"),
        ([1, 2], pd.DataFrame({0: [5, 6], 1: [7, 9]}), {}, "y is a table"),
        (pl.DataFrame({"a": [1, 2]}), [1, 2], {}, "x is a table"),
        (np.ones((2, 1)), [1, 2], {}, "2 dimensions"),
        ({1, 2}, [1, 2], {}, "not set"),
        (b"12", [1, 2], {}, "not bytes"),
        (None, [1, 2], {}, "not NoneType"),
        (3, 4, {}, "not int"),
        ([1, 2j], [1, 2], {}, "is not a number"),
        ([date(2027, 1, 1), 2], [1, 2], {}, r"x\[1\] is not a date"),
        ([1, 2], [date(2027, 1, 1)] * 2, {}, "only x can"),
        ([1, np.timedelta64(2, "s")], [1, 2], {}, r"x\[1\] is not a number"),
        (pd.Series([1, 2], [0, 1]), pd.Series([1, 2], [1, 0]), {}, "different indexes"),
    ],
)
def test_invalid_arguments_raise_linfit_error(x, y, settings, words):
    with pytest.raises(linfit.LinfitError, match=words):
        linfit.fit(x, y, **settings)


def test_result_equals_the_cli_record():
    x, y, w = [1, 2, 3, 4], [2.5, 4.1, 5.2, 9], [1, 0.5, 2, 1]
    printed = run_fit(format_csv("x,y,w", x, y, w), "--sigma", "w", "--through-origin")
    result = pickle.loads(pickle.dumps(linfit.fit(x, y, sigma=w, through_origin=True)))
    assert result.as_dict() == printed | {"x_column": None, "y_column": None}
    moments = linfit.Moments.from_points(x, y, sigma=w)
    assert moments.fit(through_origin=True) == result
    assert moments.fit(through_origin=True, known_sigma=True) == result


def test_moments_keep_their_weighting():
    x, y = [1, 2, 3, 4], [2, 4, 5, 9]
    even = linfit.Moments.from_points(x, y, weights=[0.5, 1.5, 1, 1])
    assert even.fit().predict(2).y_low is None
    by_x = linfit.Moments.from_points(x, y, weights="1/x")
    assert by_x.fit().predict(2) == linfit.fit(x, y, weights="1/x").predict(2)
    assert linfit.Moments() + by_x == by_x
    with pytest.raises(linfit.LinfitError, match="cannot be added"):
        even + linfit.Moments.from_points(x, y, sigma=0.2)
    with pytest.raises(linfit.LinfitError, match="known_sigma needs"):
        linfit.Moments.from_points(x, y).fit(known_sigma=True)


@pytest.mark.parametrize(("weights", "power"), [("1/x", 1), ("1/x^2", 2)])
def test_weights_as_powers_of_x(weights, power):
    x, y = np.array([1, 2, 4, 8]), [2, 4, 5, 19]
    slope = np.polyfit(x, y, 1, w=x ** (-power / 2))[0]
    assert linfit.fit(x, y, weights=weights).slope == pytest.approx(slope)


DAYS = [datetime(2027, 3, 1), None, datetime(2027, 3, 2, 12), datetime(2027, 3, 4)]
SPANS = [day and day - DAYS[0] for day in DAYS]


@pytest.mark.parametrize("copies", [1, 3000])
@pytest.mark.parametrize(
    "convert",
    [
        lambda: DAYS,
        lambda: SPANS,
        lambda: np.array(DAYS, "datetime64[ns]"),
        lambda: np.array(DAYS, "datetime64[h]"),
        lambda: np.array(SPANS, "timedelta64[ns]"),
        lambda: pd.Series(DAYS),
        lambda: pd.Series(DAYS).dt.tz_localize("Asia/Tokyo"),
        lambda: pd.DatetimeIndex(DAYS),
        lambda: list(pd.Series(SPANS)),
        lambda: pl.Series(DAYS),
        lambda: pl.Series(SPANS),
    ],
)
def test_dates_and_durations_as_x(convert, copies):
    x = convert()
    positions = [0, 1, 2, 3] * copies
    x = (
        [x[index] for index in positions]
        if isinstance(x, list)
        else x[positions]
        if isinstance(x, pl.Series)
        else x.take(positions)
    )
    actual = linfit.fit(x, [0, 5, 36, 72] * copies, per="hour")
    assert (actual.slope, actual.intercept, actual.skipped, actual.x_unit) == (1, 0, copies, "hour")


def test_fit_on_dates_predicts_dates():
    actual = linfit.fit([date(2027, 3, 1), date(2027, 3, 3)], [timedelta(0), timedelta(seconds=4)])
    assert (actual.slope, actual.x_origin) == (2, "2027-03-01")
    assert [item.y for item in actual.predict([date(2027, 3, 5), "2027-03-06", None])] == [
        8,
        10,
        None,
    ]
    assert actual.calibrate(8).x == "2027-03-05"


def test_names_repr_and_sequences():
    actual = linfit.fit(
        pd.Series([1990, 2000, 2010], name="Year"), pl.Series("level", [1, 2, 3]), per="decade"
    )
    assert (actual.x_column, actual.y_column, actual.x_unit) == ("Year", "level", "decade")
    assert repr(actual) == "Fit(slope=1.0, slope_stderr=0.0, intercept=-198.0, r=1.0, n=3)"
    assert [item.x for item in actual.calibrate(np.array([4, 5]))] == [2020, 2030]
    with pytest.raises(AttributeError):
        actual.slope = 2


def test_residuals_equal_the_cli_residuals(monkeypatch):
    x, y = [1, 2, 3, 4, 5, 6], [2, 4, None, 4, 5, 9]
    printed = run_json("residuals", data=format_csv("x,y", x, y))
    expected = [(row["line"] - 2, row["residual"], row["studentized"]) for row in printed]
    for max_count in (10, 0):  # The points are retained in one case, and read again in the other.
        monkeypatch.setattr("linfit.pipeline.grouping._MAX_POINTS_KEPT_FOR_PYTHON", max_count)
        actual = linfit.fit(x, y)
        assert [
            (item.index, item.residual, item.studentized) for item in actual.residuals()
        ] == expected
    y[0] = 3
    with pytest.raises(linfit.LinfitError, match="changed"):
        actual.residuals()


def test_numpy_print_options_have_no_effect():
    x, y = np.array([0.1234567890123456, 1, 2]), np.array([0.12345678, 3, 5], "f4")
    expected = linfit.fit(list(x), list(y))
    with np.printoptions(legacy="1.13", precision=2):
        assert linfit.fit(list(x), list(y)) == expected


FORKING = """
import multiprocessing, numpy as np, polars as pl
{first}
x = np.arange(60_000.0)
pl.DataFrame({{"x": x}}).group_by("x").len()

def slope(_):
    import linfit
    return linfit.fit(x, 2 * x).slope

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(slope, [0]).get(60))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("first", ["import linfit", ""])
def test_fit_works_in_a_forked_worker(first):
    script = FORKING.format(first=first)
    assert (
        subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], text=True)
        == "[2.0]\n"
    )


def test_prediction_methods_agree_with_r():
    result = linfit.fit([1, 2, 3, 4, 5], [2, 4, 5, 4, 5])
    assert result.predict(6).y_high == pytest.approx(9.92492185822997, rel=1e-13)
    assert result.calibrate(5).x == 14 / 3
    weighted = linfit.Moments.from_points([1, 2, 3], [2, 4, 5], weights=[1, 2, 3]).fit()
    assert weighted.predict(6).y_high is None


@pytest.mark.parametrize("settings", [{}, {"weights": "w"}, {"sigma": "w"}, {"log": "y"}])
def test_arrays_and_iterators_give_identical_results(settings, monkeypatch):
    monkeypatch.setattr("linfit.readers.table.BATCH_ROWS", 700)
    rng = np.random.default_rng(3)
    x, y, w = rng.normal(0, 100, 3000), rng.lognormal(0, 3, 3000), rng.integers(1, 9, 3000)
    x[[5, 900, 2999]], y[77] = (1e-60, np.nan, 1e45), np.nan
    w[8] = "sigma" in settings

    def result(convert):
        provided = {name: convert(w) if value == "w" else value for name, value in settings.items()}
        return linfit.fit(convert(x), convert(y), **provided)

    assert result(iter) == result(np.asarray) == result(pl.Series) == result(np.ndarray.tolist)
    y[77], x[900] = 1, 1
    assert_exact(linfit.fit(x, y.astype("f4")).as_dict(), x, y.astype("f4"))
    y[2500] = -np.inf
    with pytest.raises(ValueError, match=r"y\[2500\]"):
        result(np.asarray)


def test_small_fit_imports_no_optional_library():
    script = "import sys, linfit; linfit.fit([1, 2], [3, 5]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "polars", "click", "rich", "charset_normalizer"} & set(modules)
