"""The numbers in each finding's sentence, against NumPy and statsmodels."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from simulation import DAYS, MONTHS, generate_ar1
from support import format_csv, run_fit

X = np.arange(1, 61)


def extract_numbers(kind, pattern, x, y, *options):
    """Return the numbers that the groups of `pattern` match in the notes of a fit."""
    record = run_fit(format_csv("x,y", x, y), *options)
    assert record["finding"] == kind
    match = re.search(pattern.replace("#", r"(-?[0-9.]*[0-9])"), " ".join(record["notes"]))
    assert match, record["notes"]
    return [float(text) for text in match.groups()]


def generate_noise(count=60):
    return np.random.default_rng(1).normal(size=count).round(3)


def round_to_digits(value, digit_count):
    return float(f"{value:.{digit_count}g}")


def compute_residuals(x, y, degree=1):
    return y - np.polyval(np.polyfit(x, y, degree), x)


def test_curve_gives_the_largest_distance_from_the_parabola():
    y = ((X - 25) ** 2 / 40 - 3 * X + generate_noise()).round(3)
    distances = compute_residuals(X, y) - compute_residuals(X, y, degree=2)
    x, distance = extract_numbers("curve", "[aA]t x = # the .*?line \\w+ # below", X, y)
    assert distance == round_to_digits(distances.max(), 2)
    assert x in (1, 60)  # The distance is symmetric on an even grid.


def test_break_gives_its_position_and_the_later_slope():
    y = np.where(X < 41, X, 140 - 2.5 * X + 20) + generate_noise()
    x, slope = extract_numbers("break", "breaks at x = #.*? slope is #", X, y.round(3))
    assert (x, slope) == (41, round_to_digits(np.polyfit(X[40:], y[40:], 1)[0], 3))


def test_outlier_gives_its_line_distance_and_the_slope_without_it():
    y = (2 * X + generate_noise() - 45 * (X == 55)).round(3)
    coefficients = np.polyfit(X[X != 55], y[X != 55], 1)
    distance = np.polyval(coefficients, 55) - y[54]
    numbers = extract_numbers("outlier", "line # \\w+ # below .*?slope is #.*--drop #", X, y)
    assert numbers == [56, round_to_digits(distance, 2), round_to_digits(coefficients[0], 3), 56]


def test_season_gives_the_amplitude_and_the_adjusted_slope():
    days, month_index = (MONTHS - MONTHS[0]).astype(float), np.arange(48) % 12
    y = (days / 50 + 9 * (month_index % 3) + generate_noise(48)).round(3)
    slope, *levels = sm.OLS(y, np.c_[days, np.eye(12)[month_index]]).fit().params
    numbers = extract_numbers("season", "by # within each year.*slope is # per day", MONTHS, y)
    assert numbers == [round_to_digits(np.ptp(levels), 2), round_to_digits(slope, 3)]


def test_lack_of_fit_gives_the_furthest_level():
    x = np.repeat(np.arange(10), 6)
    y = (x + np.repeat([1, -1, 2, -2, 1, 3.5, -2, 1, -1, 0], 6) + generate_noise() / 4).round(3)
    distance = compute_residuals(x, y).reshape(10, 6).mean(axis=1)[5]
    assert extract_numbers("lack_of_fit", "x = #, by #", x, y) == [5, round_to_digits(distance, 2)]


def test_autocorrelation_gives_the_lag_one_coefficient():
    y = generate_ar1(np.random.default_rng(2), 200, 0.7).round(3)
    expected = sm.tsa.acf(compute_residuals(np.arange(200), y), nlags=1)[1]
    assert extract_numbers("serial", "correlation of #", DAYS, y) == [round(expected, 2)]


def test_sigmas_gives_the_root_of_reduced_chi_squared():
    y = (X + generate_noise()).round(3)
    expected = np.sqrt(np.sum(compute_residuals(X, y) ** 2) / 58) / 0.3
    [ratio] = extract_numbers("sigmas", "# times", X, y, "--sigma", "0.3")
    assert ratio == pytest.approx(round_to_digits(expected, 2))
