"""Measures the coverage of 95% intervals, and how often a diagnostic names the true cause.

Usage: python tests/simulation.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from support import format_csv, run_fit

import linfit


def generate_ar1(rng, count, rho):
    return lfilter([1], [1, -rho], rng.normal(size=count + 200))[200:]


NOISES = {
    "independent": lambda rng, n: rng.normal(size=n),
    "AR(1) 0.6": lambda rng, n: generate_ar1(rng, n, 0.6),
    "AR(1) 0.9": lambda rng, n: generate_ar1(rng, n, 0.9),
    "AR(1) 0.9 + white": lambda rng, n: generate_ar1(rng, n, 0.9) + rng.normal(0, 2.3, n),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
}
DESIGNS = {
    "240 days": lambda rng: np.arange(240),
    "60 days": lambda rng: np.arange(60),
    "24 days": lambda rng: np.arange(24),
    "240 of 720 days": lambda rng: np.sort(rng.choice(720, 240, replace=False)),
    "60 days, 4 each": lambda rng: np.arange(240) // 4,
    "two campaigns of 60 days": lambda rng: np.r_[:60, 1000:1060],
}


def generate_series(noise, design, runs, seed=1):
    """Return dates and values without a trend. Readings of one day share part of their noise."""
    rng = np.random.default_rng(seed)
    for _ in range(runs):
        days = DESIGNS[design](rng)
        values = NOISES[noise](rng, days[-1] + 1)[days]
        if len(set(days)) < len(days):
            values = values * (noise != "independent") + rng.normal(size=len(days))
        yield (
            np.datetime64("2020-01-01") + (rng.integers(2000) + days).astype("m8[D]"),
            values.round(3),
        )


STANDARDS = np.array([1, 2, 5, 10, 20, 50, 100.0])
DAYS = np.datetime64("2020-01-01") + np.arange(200).astype("m8[D]")


def generate_proportional_noise(x):
    return lambda rng: (x, x * rng.normal(0, 0.04, len(x)), {})


def generate_two_series(noise):
    return lambda rng: (noise(rng, 200).round(3), pd.Series(noise(rng, 200), DAYS), {})


def generate_shared_error(rng):
    return (
        np.repeat(np.arange(10), 10),
        np.repeat(rng.normal(size=10), 10) + rng.normal(size=100),
        {},
    )


def generate_three_levels(rng):
    dose = np.repeat([0.5, 1, 2], 20)
    return dose, 3 * (dose == 1) - 2 * (dose == 0.5) - (dose == 2) + rng.normal(0, 4, 60), {}


def generate_numbered(noise, count):
    return lambda rng: (np.arange(count), NOISES[noise](rng, count), {})


# Each gives x, the noise about a slope of 0, and the settings, with the minimum coverage.
KINDS = {
    "clean, 30 points": (
        lambda rng: (rng.uniform(0, 9, 30).round(2), rng.normal(size=30), {}),
        0.92,
    ),
    "heavy tails, 30 points": (lambda rng: (np.arange(30), rng.standard_t(3, 30), {}), 0.92),
    "proportional; standards of 1 to 100, in threes": (
        generate_proportional_noise(np.repeat(STANDARDS, 3)),
        0.89,
    ),
    "the same, single": (generate_proportional_noise(STANDARDS), 0.69),
    "proportional; five standards of 1 to 20": (generate_proportional_noise(STANDARDS[:5]), 0.68),
    "proportional; standards in threes, weighted by 1/x": (
        lambda rng: (
            *generate_proportional_noise(np.repeat(STANDARDS, 3))(rng)[:2],
            {"weights": "1/x"},
        ),
        0.9,
    ),
    "proportional; 200 log-normal x": (
        lambda rng: generate_proportional_noise(rng.lognormal(0, 1, 200).round(3))(rng),
        0.93,
    ),
    "10 levels of 10 that share half their variance": (generate_shared_error, 0.91),
    "SD falling as 1/x, 100 points": (
        lambda rng: ((x := rng.uniform(1, 10, 100).round(3)), rng.normal(size=100) / x, {}),
        0.91,
    ),
    "three doses of 20 on a slight curve": (generate_three_levels, 0.92),
    "sigmas halved, 30 points": (
        lambda rng: (np.arange(30), rng.normal(size=30), {"sigma": 0.5}),
        0.9,
    ),
    "AR(1) 0.6, 60 numbered rows": (generate_numbered("AR(1) 0.6", 60), 0.89),
    "random walk, 100 numbered rows": (generate_numbered("random walk", 100), 0.83),
    "one AR(1) 0.9 against another, 200 days": (generate_two_series(NOISES["AR(1) 0.9"]), 0.94),
    "one random walk against another, 200 days": (generate_two_series(NOISES["random walk"]), 0.78),
}

X = np.arange(1, 61)
MONTHS = np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]")
PLANTED = {
    "curve": lambda rng: (X, X + (X - 30) ** 2 / 200 + rng.normal(size=60)),
    "break": lambda rng: (X, X - 6 * (X > 40) + rng.normal(size=60)),
    "season": lambda rng: (MONTHS, 2 * np.sin(np.arange(48) * np.pi / 6) + rng.normal(size=48)),
    "outlier": lambda rng: (X, X + 6 * (rng.permutation(X) == 1) + rng.normal(size=60)),
    "uneven_scatter": lambda rng: (
        np.repeat(STANDARDS, 2),
        np.repeat(STANDARDS, 2) * rng.normal(1, 0.04, 14),
    ),
    "lack_of_fit": lambda rng: generate_shared_error(rng)[:2],
    "serial": lambda rng: (DAYS, NOISES["random walk"](rng, 200)),
}
CLEAN = {
    "6 even x": np.arange(6),
    "12 even x": np.arange(12),
    "standards in threes": np.repeat(STANDARDS, 3),
    "30 even x": np.arange(30),
    "150 even x": np.arange(150),
}


def summarize_coverage(fits):
    """Return the coverage of 0, and the median width relative to that which 95% requires."""
    slopes, lows, highs = np.array([(f.slope, f.slope_low, f.slope_high) for f in fits]).T
    needed = 2 * 1.96 * np.sqrt(np.mean(slopes**2))
    return np.mean((lows <= 0) & (highs >= 0)), np.median(highs - lows) / needed


def measure_date_coverage(noise, design, runs, **settings):
    return summarize_coverage(
        linfit.fit(*item, **settings) for item in generate_series(noise, design, runs)
    )


def measure_design_coverage(name, runs, **more):
    rng = np.random.default_rng(1)
    drawn = (KINDS[name][0](rng) for _ in range(runs))
    return summarize_coverage(
        linfit.fit(x, y.round(5), **settings, **more) for x, y, settings in drawn
    )


def measure_detection_rate(kind, runs):
    rng = np.random.default_rng(1)
    drawn = (PLANTED[kind](rng) for _ in range(runs))
    return np.mean([linfit.fit(x, y.round(4)).finding == kind for x, y in drawn])


def measure_clean_rates(name, runs):
    """Return the fractions of runs that have OLS errors and that have a diagnostic."""
    rng, x = np.random.default_rng(1), CLEAN[name]
    fits = [linfit.fit(x, (x + rng.normal(size=len(x))).round(4)) for _ in range(runs)]
    return np.mean([(f.errors == "independent", f.finding is not None) for f in fits], axis=0)


def measure_seasonal_coverage(years, rho, runs, **settings):
    rng, months = np.random.default_rng(1), np.arange(12 * years)
    dates = (np.datetime64("2001-01") + months.astype("m8[M]")).astype("M8[D]")
    drawn = (generate_ar1(rng, len(months), rho) + 3 * np.sin(months % 12) for _ in range(runs))
    return summarize_coverage(
        linfit.fit(dates, y.round(3), season="month", **settings) for y in drawn
    )[0]


def measure_split_rate(rho, runs, jump=0, growth=0):
    """Return the fraction of 120-point series that --split auto splits. `growth` scales the SD."""
    rng, x = np.random.default_rng(1), np.arange(120)
    drawn = (
        x / 9 + jump * (x >= 80) + (1 + growth * x / 120) * generate_ar1(rng, 120, rho)
        for _ in range(runs)
    )
    return np.mean(
        [len(run_fit(format_csv("t,y", x, y.round(3)), "--split", "auto")) > 1 for y in drawn]
    )


def measure_steepest_coverage(value_count, run_count):
    """Return the coverage of `--steepest 5` on pure noise, whose true slope is 0."""
    rng, x = np.random.default_rng(1), np.arange(value_count)
    return summarize_coverage(
        linfit.fit(x, rng.normal(size=len(x)).round(3), steepest=5) for _ in range(run_count)
    )[0]


def measure_split_coverage(last_slope, jump, run_count):
    """Return the coverage of the last slope under `--split auto`, in the runs that find a break.

    The series has 60 points with noise of SD 1, and is flat until its last 20.
    """
    rng, x = np.random.default_rng(1), np.arange(60)
    trend = (x >= 40) * (jump + last_slope * (x - 40))
    fits = (
        run_fit(format_csv("x,y", x, (trend + rng.normal(size=60)).round(3)), "--split", "auto")
        for _ in range(run_count)
    )
    last_segments = [segments[-1] for segments in fits if len(segments) > 1]
    return np.mean(
        [last["slope_low"] <= last_slope <= last["slope_high"] for last in last_segments]
    )


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main(runs):
    print_row("data", "OLS", "linfit", "its width", "Theil–Sen")
    for name in KINDS:
        (ordinary, _), (cover, width) = (
            measure_design_coverage(name, runs, errors="independent"),
            measure_design_coverage(name, runs),
        )
        print_row(name, f"{ordinary:.0%}", f"{cover:.0%}", f"{width:.2f}", "")
    for design in DESIGNS:
        for noise in NOISES:
            settings = {"errors": "independent"}, {}, {"method": "theil-sen"}
            ordinary, ours, ranked = (
                measure_date_coverage(noise, design, runs, **setting) for setting in settings
            )
            print_row(
                f"{noise}, {design}",
                f"{ordinary[0]:.0%}",
                f"{ours[0]:.0%}",
                f"{ours[1]:.2f}",
                f"{ranked[0]:.0%}",
            )
    for rho in (0, 0.6):
        for years in (3, 10):
            settings = {"errors": "independent"}, {}, {"method": "theil-sen"}
            covers = (
                f"{measure_seasonal_coverage(years, rho, runs, **setting):.0%}"
                for setting in settings
            )
            print_row(f"AR(1) {rho}, {years} years of months, with seasons", *covers)
        fractions = (f"{measure_split_rate(rho, runs, jump):.1%}" for jump in (0, 4))
        print_row(f"AR(1) {rho}, cut if straight, and with a jump of 4", *fractions)
    print_row(
        "cut if straight, with scatter that grows 10 times",
        f"{measure_split_rate(0, runs, growth=9):.1%}",
    )
    for count in (12, 60):
        print_row(
            f"--steepest 5 on {count} points of noise",
            f"{measure_steepest_coverage(count, runs):.0%}",
        )
    for slope, jump in ((0.3, 0), (0.6, 0), (2, 0), (0.1, 3)):
        coverage = measure_split_coverage(slope, jump, runs)
        print_row(f"--split auto, last slope {slope} after a jump of {jump}", f"{coverage:.0%}")
    for kind in PLANTED:
        print_row(f"planted {kind}", f"named in {measure_detection_rate(kind, runs):.0%}")
    for name in CLEAN:
        print_row(
            f"clean, {name}",
            "OLS errors in {:.1%}; a finding in {:.1%}".format(*measure_clean_rates(name, runs)),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
