"""The robust estimators against brute force in fractions, and the others against references."""

import math
import random
from fractions import Fraction
from itertools import combinations
from statistics import median

import numpy as np
import pytest
from scipy import optimize, stats
from support import format_csv, list_seeds, run_cli, run_failing, run_fit, run_json

import linfit
from linfit.estimators import york as york_module
from linfit.estimators.inversions import count_inversions, select_inversions

KINDS = {
    "few values": lambda rng, n: (rng.randint(0, 6), rng.randint(0, 4) + n % 3),
    "decimals": lambda rng, n: (n + rng.randint(0, 9) / 10, round(n + rng.gauss(0, 2), 1)),
    "doubles": lambda rng, n: (n * rng.uniform(0.9, 1.1), n * rng.uniform(0.5, 2)),
    "timestamps": lambda rng, n: (
        18 * 10**17 + n * 10**9 + rng.randint(0, 3),
        n + rng.randint(0, 20),
    ),
    "an exact line": lambda rng, n: (Fraction(n // 2, 10), Fraction(n // 2 * 3, 100)),
    "all but a line": lambda rng, n: (x := rng.random() * 100, 2.4 + math.pi * x),
    "huge and tiny": lambda rng, n: (
        n * 10.0 ** rng.choice([-60, 0, 60]),
        n * 10.0 ** rng.choice([-9, 40]),
    ),
}


@pytest.fixture(params=["listing", "selection"])
def route(request, monkeypatch):
    if request.param == "selection":
        monkeypatch.setattr("linfit.estimators.slope_selection._MAX_LISTED_SLOPES_PER_POINT", 1)


def generate_points(kind, seed):
    rng = random.Random(seed)
    rows = [KINDS[kind](rng, n) for n in range(rng.choice([12, 33, 70]))]
    rng.shuffle(rows)
    return [[Fraction(str(value)) for value in column] for column in zip(*rows)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_theil_sen_is_the_exact_median(kind, seed, route):
    x, y = generate_points(kind, seed)
    slopes = [(d - b) / (c - a) for (a, b), (c, d) in combinations(zip(x, y), 2) if a != c]
    slope, actual = median(slopes), linfit.fit(x, y, method="theil-sen")
    assert actual.slope == float(slope)
    assert actual.intercept == float(median(b - slope * a for a, b in zip(x, y)))
    assert {actual.slope_low, actual.slope_high} <= set(map(float, slopes))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["few values", "decimals", "doubles"])
def test_theil_sen_agrees_with_scipy(kind, seed, route):
    x, y = (list(map(float, column)) for column in generate_points(kind, seed))
    actual, truth = linfit.fit(x, y, method="theil-sen"), stats.theilslopes(y, x)
    assert [actual.slope_low, actual.slope_high] == pytest.approx(
        [truth.low_slope, truth.high_slope]
    )
    assert actual.p_value == pytest.approx(stats.kendalltau(x, y, method="asymptotic").pvalue)
    x, y = np.round(x), np.round(y)
    tested = linfit.fit(x, y, method="theil-sen", null_slope=1).p_value
    assert tested == pytest.approx(stats.kendalltau(x, y - x, method="asymptotic").pvalue)


def compute_passing_bablok(x, y):
    """Return the slope as Passing and Bablok (1983) define it."""
    slopes = []
    for (a, b), (c, d) in combinations(zip(x, y), 2):
        if (a, b) != (c, d):
            slopes.append((d - b) / (c - a) if a != c else math.copysign(math.inf, d - b))
    slopes = sorted(slope for slope in slopes if slope != -1)
    n, size, shift = len(x), len(slopes), sum(slope < -1 for slope in slopes)
    lower = round((size - stats.norm.ppf(0.975) * math.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    slope = (slopes[(size - 1) // 2 + shift] + slopes[size // 2 + shift]) / 2
    return slope, slopes[lower + shift - 1], slopes[size - lower + shift]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["decimals", "doubles", "an exact line", "all but a line"])
def test_passing_bablok_is_the_exact_shifted_median(kind, seed, route):
    x, y = generate_points(kind, seed)
    # Add one identical pair and two vertical pairs.
    x, y = x + x[:3], [*y, y[0], y[1] + 1, y[2] - 1]
    slope, low, high = compute_passing_bablok(x, y)
    actual = linfit.fit(x, y, method="passing-bablok")
    assert (actual.slope, actual.slope_low, actual.slope_high) == tuple(
        map(float, (slope, low, high))
    )
    intercepts = [float(median(b - s * a for a, b in zip(x, y))) for s in (slope, high, low)]
    assert [actual.intercept, actual.intercept_low, actual.intercept_high] == intercepts


@pytest.mark.parametrize("count", [1, 2, 3, 8, 37])
def test_inversions_match_brute_force(count):
    order = np.random.default_rng(count).permutation(count)
    truth = {(b, a) for a, b in combinations(order, 2) if a > b}
    assert count_inversions(order) == len(truth)
    assert set(zip(*select_inversions(order, np.arange(len(truth))))) == truth


@pytest.mark.parametrize("method", ["theil-sen", "passing-bablok", "deming", "york"])
def test_result_is_independent_of_row_order_and_batch_size(method, monkeypatch):
    rng = np.random.default_rng(4)
    x = rng.uniform(1, 50, 2500).round(1)
    rows = list(zip(x, (x + rng.normal(0, 2, 2500)).round(1), rng.uniform(0.5, 2, 2500).round(1)))
    options = ["-x", "x", "-y", "y", "--method", method]
    options += ["--sigma", "s", "--sigma-x", "s/2"] * (method == "york")
    expected = run_fit(format_csv("x,y,s", *zip(*rows)), *options)
    monkeypatch.setattr("linfit.readers.table.BATCH_ROWS", 300)
    assert run_fit(format_csv("x,y,s", *zip(*reversed(rows))), *options) == expected


def generate_method_comparison(seed, count=30):
    rng = np.random.default_rng(seed)
    truth, x_sigma, y_sigma = rng.uniform(1, 20, count), *rng.uniform(0.1, 1.5, (2, count))
    return (
        truth + rng.normal(0, x_sigma),
        3 - 0.7 * truth + rng.normal(0, y_sigma),
        x_sigma,
        y_sigma,
    )


def compute_deming(x, y, ratio):
    """Return the first principal axis, after scaling y to have the error of x."""
    run, rise = np.linalg.eigh(np.cov(x, y / math.sqrt(ratio)))[1][:, -1]
    slope = rise / run * math.sqrt(ratio)
    return np.array([slope, y.mean() - slope * x.mean()])


@pytest.mark.parametrize("ratio", [0.25, 1, 10])
@pytest.mark.parametrize("seed", range(4))
def test_deming_and_its_jackknife(seed, ratio):
    x, y, *_ = generate_method_comparison(seed)
    actual, n = linfit.fit(x, y, method="deming", error_ratio=ratio), len(x)
    assert [actual.slope, actual.intercept] == pytest.approx(compute_deming(x, y, ratio), rel=1e-10)
    others = np.array(
        [compute_deming(np.delete(x, index), np.delete(y, index), ratio) for index in range(n)]
    )
    errors = np.sqrt(others.var(axis=0) * (n - 1))
    assert [actual.slope_stderr, actual.intercept_stderr] == pytest.approx(errors, rel=1e-9)
    swapped = linfit.fit(y, x, method="deming", error_ratio=1 / ratio)
    assert swapped.slope == pytest.approx(1 / actual.slope, rel=3e-16)


@pytest.mark.parametrize("seed", range(8))
def test_york_minimises_chi_squared(seed):
    x, y, x_sigma, y_sigma = generate_method_comparison(seed)
    actual = linfit.fit(x, y, sigma=y_sigma, sigma_x=x_sigma)
    truth = optimize.least_squares(
        lambda line: (y - line[0] - line[1] * x) / np.hypot(y_sigma, line[1] * x_sigma),
        [0, -1],
        xtol=1e-15,
        ftol=1e-15,
    )
    assert [actual.intercept, actual.slope] == pytest.approx(truth.x, rel=1e-6)
    assert actual.chi_squared == pytest.approx(2 * truth.cost, rel=1e-10)
    swapped = linfit.fit(y, x, sigma=x_sigma, sigma_x=y_sigma)
    assert swapped.slope == pytest.approx(1 / actual.slope, rel=1e-12)


def test_york_on_pearsons_points():
    """The classic example, with York's weights, and its known solution with unscaled errors."""
    x = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4]
    y = [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
    x_weights, y_weights = (
        [1e3, 1e3, 500, 800, 200, 80, 60, 20, 1.8, 1],
        [1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500],
    )
    actual = linfit.fit(x, y, sigma=np.power(y_weights, -0.5), sigma_x=np.power(x_weights, -0.5))
    statistics = [actual.slope, actual.intercept, actual.slope_stderr, actual.intercept_stderr]
    assert statistics == pytest.approx([-0.48053, 5.47991, 0.057985, 0.29497], rel=2e-5)


def test_york_without_errors_in_x_is_least_squares():
    x, y, _, sigma = generate_method_comparison(1)
    york, baseline = (
        linfit.fit(x, y, sigma=sigma, sigma_x=item, errors="independent") for item in (0, None)
    )
    for name in ("slope", "intercept", "slope_stderr", "intercept_stderr", "chi_squared"):
        assert getattr(york, name) == pytest.approx(getattr(baseline, name), rel=1e-12)


def test_york_reports_non_convergence(monkeypatch):
    monkeypatch.setattr("linfit.estimators.york._MAX_ITERATIONS", 1)
    x, y, x_sigma, y_sigma = generate_method_comparison(1)
    with pytest.raises(ValueError, match="does not converge"):
        linfit.fit(x, y, sigma=y_sigma, sigma_x=x_sigma)


METHODS = [
    "--method theil-sen",
    "--method passing-bablok",
    "--method deming",
    "--sigma 0.1 --sigma-x 0.2",
]


@pytest.mark.parametrize("options", METHODS)
def test_every_command_finds_an_exact_line(options, block_size):
    data = format_csv(
        "g,x,y", "ababababab", [f"0.{n}" for n in range(10)], [f"2.{40 + 3 * n}" for n in range(10)]
    )
    options = [*options.split(), "--by", "g"]
    assert {(item["slope"], item["intercept"]) for item in run_fit(data, *options)} == {(0.3, 2.4)}
    assert run_json("predict", "--at", 2, *options, data=data)[1]["y"] == 3
    assert run_json("predict", "--from-y", 3, *options, data=data)[1]["x"] == 2
    assert {row["residual"] for row in run_json("residuals", *options, data=data)} == {0}
    for command in (["plot", "--residuals"], ["residuals", "--format", "table"], ["calibration"]):
        assert "Fitted by the" in run_cli(*command, *options, data=data).stdout


@pytest.mark.parametrize(
    ("data", "options", "code", "words"),
    [
        ("1,9\n2,5\n3,1\n", "--method passing-bablok", 1, "rise together"),
        ("1,0\n2,9\n3,0\n", "--method deming", 1, "not correlated"),
        ("2027-01-01,1\n2027-01-02,2\n", "--method deming", 1, "holds dates"),
        ("1,1\n2,2\n", "--method york", 2, "--sigma-x and --sigma"),
        ("1,1\n2,2\n", "--sigma-x 0.1", 2, "--sigma-x and --sigma"),
        ("1,1\n2,2\n", "--method deming --through-origin", 2, "--through-origin"),
        ("1,1\n2,2\n", "--method deming --sigma 0.1", 2, "--sigma cannot be used"),
        ("1,1\n2,2\n", "--error-ratio 2", 2, "--method deming"),
    ],
)
def test_invalid_option_combinations_are_rejected(data, options, code, words):
    assert words in run_failing(data, *options.split(), code=code)


def test_limit_on_retained_points(monkeypatch):
    monkeypatch.setattr("linfit.pipeline.run.MAX_POINT_COUNT", 3)
    assert "limit of 3" in run_failing("1,1\n2,2\n3,4\n4,4\n", "--method", "theil-sen")


@pytest.mark.parametrize("seed", list_seeds(50))
def test_york_finds_the_global_minimum(seed):
    rng = np.random.default_rng(seed)
    sigma_x, sigma_y = rng.lognormal(0, 1, (2, 5)).round(1) + 0.1
    x, y = (np.arange(5) + rng.normal(0, [sigma_x, sigma_y])).round(1)
    slopes = np.tan(np.linspace(-1.57, 1.57, 20_001))[:, None]
    w, misses = 1 / (sigma_y**2 + (slopes * sigma_x) ** 2), y - slopes * x
    misses -= (w * misses).sum(1, keepdims=True) / w.sum(1, keepdims=True)
    actual = linfit.fit(x, y, sigma=sigma_y, sigma_x=sigma_x)
    assert actual.chi_squared <= (w * misses**2).sum(1).min() * (1 + 1e-9)


def test_passing_bablok_bounds_no_intercept_where_x_has_both_signs():
    x = np.arange(-10, 11)
    actual = linfit.fit(x, x + np.sin(x * x).round(2), method="passing-bablok")
    assert (actual.intercept_low, actual.slope_low < 1 < actual.slope_high) == (None, True)


def test_york_converges_quickly_on_many_points(monkeypatch):
    steps, step = [], york_module._compute_iteration
    monkeypatch.setattr(
        york_module, "_compute_iteration", lambda *args: steps.append(1) or step(*args)
    )
    rng = np.random.default_rng(3)
    x = rng.uniform(1, 1000, 2000).round(3)
    line = linfit.fit(x, (0.3 * x + rng.normal(0, 0.5, 2000)).round(3), sigma=0.5, sigma_x=0.5)
    assert (round(line.slope, 3), len(steps) < 20) == (0.3, True)
