"""The robust standard errors, against statsmodels and against the reference where it is present."""

import importlib.util

import numpy as np
import pytest
import simulation
import statsmodels.api as sm
from acceptance import SHARED
from scipy import stats
from simulation import STANDARDS, generate_ar1
from support import format_csv, list_seeds, run_fit

import linfit


@pytest.fixture(scope="module")
def reference():
    path = SHARED / "reference" / "robust_errors.py"
    if not path.exists():
        pytest.skip("the reference is absent")
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("it", path))
    module.__spec__.loader.exec_module(module)
    return module.compute_slope_error


def assert_matches_reference(actual, expected, tolerance=1e-7):
    assert actual.errors == expected.errors
    assert (actual.slope_stderr, actual.effective_df) == pytest.approx(expected[1:], rel=tolerance)


@pytest.mark.parametrize("design", simulation.DESIGNS)
def test_series_match_the_reference(design, reference):
    for noise in simulation.NOISES:
        for days, y in simulation.generate_series(noise, design, len(list_seeds(4))):
            actual, x = linfit.fit(days, y), (days - days[0]).astype(float)
            if actual.finding != "season":
                assert_matches_reference(actual, reference(x, y, is_time=True))


def test_other_designs_match_the_reference(reference):
    rng = np.random.default_rng(2)
    for make, _ in list(simulation.KINDS.values()) * len(list_seeds(8)):
        x, y, settings = make(rng)
        if "sigma" not in settings and isinstance(y, np.ndarray):
            w = rng.uniform(0.2, 5, len(x)).round(2) if rng.random() < 0.5 else None
            assert_matches_reference(linfit.fit(x, y, weights=w), reference(x, y, w))


def test_detected_cycle_is_removed_before_the_serial_test(reference):
    months = np.arange("2010-01", "2020-01", dtype="M8[M]")
    days, month = months.astype("M8[D]"), np.arange(120) % 12
    y = 9 * np.sin(month) + generate_ar1(np.random.default_rng(1), 120, 0.8)
    actual = linfit.fit(days, y)
    expected = reference((days - days[0]).astype(float), y, is_time=True, season_index=month)
    assert actual.finding == "season"
    assert_matches_reference(actual, expected)


def generate_large_series(kind, rng, n=300_000):
    x = rng.uniform(1, 100, n).round(4)
    even, noise = np.arange(n), rng.normal(size=n)
    levels = rng.integers(30, size=n)
    return {
        "clean": (x, x + noise, None),
        "proportional": (np.exp(x / 10).round(3), np.exp(x / 10) * noise, None),
        "survey weights": (x, noise, rng.lognormal(size=n).round(3) + 0.01),
        "true weights": (x, x * noise, x**-2),
        "shared": (levels**1.5, noise + rng.normal(size=30)[levels], None),
        "weakly serial": (even, generate_ar1(rng, n, 0.5), None),
        "random walk": (even, noise.cumsum(), None),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "clean",
        "proportional",
        "shared",
        "survey weights",
        "true weights",
        "weakly serial",
        "random walk",
    ],
)
def test_a_summary_of_many_points_is_near_the_reference_in_any_order(kind, reference):
    rng = np.random.default_rng(3)
    x, y, w = generate_large_series(kind, rng)
    y, expected = y.round(4), reference(x, y.round(4), w)
    for order in (np.argsort(x, kind="stable"), rng.permutation(len(x))):
        actual = linfit.fit(x[order], y[order], weights=None if w is None else w[order])
        assert actual.errors == expected.errors
        assert actual.slope_stderr == pytest.approx(expected.stderr, rel=0.1)
        assert actual.slope_high - actual.slope == pytest.approx(expected.half_width, rel=0.1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", ["plain", "origin", "seasons"])
def test_uneven_errors_are_hc2_with_bell_and_mccaffreys_df(model, weighted):
    rng, x = np.random.default_rng(1), np.repeat(STANDARDS, 6)
    y, season = (x * rng.normal(1, 0.04, len(x))).round(5), rng.integers(3, size=len(x))
    w = rng.integers(1, 4, len(x)) if weighted else np.ones(len(x))
    levels = {"plain": np.ones((len(x), 1)), "origin": np.ones((len(x), 0))}
    design = np.c_[x, levels.get(model, np.eye(3)[season])] * np.sqrt(w)[:, None]
    expected = sm.OLS(y * np.sqrt(w), design).fit(cov_type="HC2")
    settings = {"origin": {"through_origin": True}, "seasons": {"season": season}}.get(model, {})
    actual = linfit.fit(x, y, weights=w, **settings)
    assert (actual.errors, actual.slope_stderr) == ("uneven", pytest.approx(expected.bse[0]))
    if model != "origin":
        mean_level = np.r_[0, np.ones(design.shape[1] - 1) / (design.shape[1] - 1)]
        assert actual.intercept_stderr == pytest.approx(expected.t_test(mean_level).sd.item())

    residual_maker = np.eye(len(x)) - design @ np.linalg.pinv(design)
    factor = residual_maker * np.linalg.pinv(design)[0] / np.sqrt(np.diag(residual_maker))
    eigenvalues = np.linalg.eigvalsh(factor.T @ factor)
    assert actual.effective_df == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def test_shared_errors_come_from_the_level_means():
    x, y, _ = simulation.generate_shared_error(np.random.default_rng(3))
    actual, means = linfit.fit(x, y.round(4)), y.round(4).reshape(10, 10).mean(axis=1)
    parabola = sm.OLS(means, np.vander(np.arange(10) - 4.5, 3)).fit()
    assert (actual.errors, actual.effective_df) == ("shared", 7)
    assert actual.slope_stderr == pytest.approx(parabola.bse[1])


def test_replicates_do_not_reduce_a_shared_error():
    x, y, _ = simulation.generate_shared_error(np.random.default_rng(3))
    y = (y + 9 * x).round(4)
    actual, ordinary = linfit.fit(x, y), linfit.fit(x, y, errors="independent")
    within = y.reshape(10, 10).var(axis=1, ddof=1).mean()
    of_means = actual.slope_stderr**2 * 82.5
    error = actual.calibrate(actual.y_mean, replicates=10**9).x_stderr * actual.slope
    assert error**2 == pytest.approx(of_means - within / 10 + of_means / 10)
    assert actual.calibrate(40).x_stderr > ordinary.calibrate(40).x_stderr


def test_prediction_variance_follows_x_and_is_at_least_that_of_ols():
    rng, x, held = np.random.default_rng(2), np.repeat(STANDARDS, 3), []
    for _ in range(200):
        line = linfit.fit(x, (x * rng.normal(1, 0.04, len(x))).round(5))
        actual = line.predict([1, 100])
        held.append([item.y_low <= item.x * rng.normal(1, 0.04) <= item.y_high for item in actual])
        assert actual[0].y_high - actual[0].y > stats.t.ppf(0.975, 19) * line.residual_sd
    assert min(np.mean(held, axis=0)) >= 0.9


def test_known_sigmas_get_robust_errors_only_if_those_are_wider():
    y = generate_ar1(np.random.default_rng(1), 200, 0.9).round(3)
    relative = linfit.fit(simulation.DAYS, y)
    right, generous = (linfit.fit(simulation.DAYS, y, sigma=s) for s in (relative.residual_sd, 99))
    assert (right.errors, generous.errors) == ("serial", "independent")
    assert right.slope_stderr == pytest.approx(relative.slope_stderr)


def test_three_levels_with_slight_curvature_keep_their_power():
    rng = np.random.default_rng(1)
    drawn = (simulation.generate_three_levels(rng) for _ in range(100))
    assert np.mean([linfit.fit(x, y + 2.5 * x).p_value < 0.05 for x, y, _ in drawn]) > 0.75


@pytest.mark.parametrize("count", [30_000, 250_000])
def test_outlier_is_diagnosed_the_same_within_groups(count, monkeypatch):
    rng, x = np.random.default_rng(1), np.arange(count) % 9973
    y = (x + rng.normal(size=count) + 5000 * (np.arange(count) == 20_002)).round(2)
    data = format_csv("x,y,g", x, y, np.array(["a", "b"])[np.arange(count) % 2])
    first, second = run_fit(data, "--by", "g")
    monkeypatch.setattr("linfit.readers.table.MAX_BLOCK_BYTES", 90_000)
    alone = run_fit(data, "--where", "g=a")
    assert (first["finding"], second["finding"]) == ("outlier", None)
    assert "line 20004" in first["notes"][-1]
    assert (first["slope_stderr"], first["notes"][-1]) == (
        alone["slope_stderr"],
        alone["notes"][-1],
    )
