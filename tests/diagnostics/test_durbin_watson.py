"""The moments of the Durbin–Watson statistic, against the same traces in dense matrices."""

import numpy as np
import pytest
from scipy import stats
from support import format_csv, run_json


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("model", ["plain", "origin", "seasons"])
@pytest.mark.parametrize("count", [9, 40])
def test_p_is_from_the_beta_distribution_with_the_exact_moments(count, model, is_weighted):
    rng = np.random.default_rng(count)
    x = np.cumsum(rng.integers(1, 9, count))
    y, seasons = (x / 9 + rng.normal(size=count)).round(3), rng.permutation(count) % 3
    w = rng.integers(1, 9, count) if is_weighted else np.ones(count, int)
    intercepts = {"plain": np.ones((count, 1)), "origin": np.ones((count, 0))}
    design = np.c_[x, intercepts.get(model, np.eye(3)[seasons])] * np.sqrt(w)[:, None]
    residual_maker = np.eye(count) - design @ np.linalg.pinv(design)
    differences = np.diff(residual_maker, axis=0)
    form, df = differences.T @ differences, count - design.shape[1]
    mean = np.trace(form) / df
    variance = 2 * (np.trace(form @ form) - df * mean**2) / (df * (df + 2))
    z = residual_maker @ (y * np.sqrt(w))
    statistic, concentration = z @ form @ z / (z @ z), mean * (4 - mean) / variance - 1
    p = stats.beta.cdf(statistic / 4, concentration * mean / 4, concentration * (1 - mean / 4))

    options = {"origin": ["--through-origin"], "seasons": ["--season", "s"]}.get(model, [])
    check = run_json(
        "check", "--weights", "w", *options, data=format_csv("x,y,w,s", x, y, w, seasons)
    )[4]
    assert (check["statistic"], check["p_value"]) == pytest.approx((statistic, p), rel=1e-8)
