"""Quantile plots, axis limits and ticks."""

import random
import re
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import format_csv, list_seeds, run_cli

from linfit.parsing.dates.date_format import DateFormat
from linfit.plotting import matplotlib_backend
from linfit.plotting.axis import Axis
from linfit.plotting.ticks import compute_ticks, fit_ticks


@pytest.fixture
def scene_of(monkeypatch, tmp_path):
    def drawn(data, *options):
        plots, save = [], matplotlib_backend.save_image
        monkeypatch.setattr(
            matplotlib_backend, "save_image", lambda *a: plots.append(a[0]) or save(*a)
        )
        assert run_cli("plot", *options, "-o", tmp_path / "a.svg", data=data).exit_code == 0
        return plots[0]

    return drawn


def test_quantiles_are_of_the_standardised_residuals(scene_of, block_size):
    x, y = np.arange(1.0, 21) ** 2, np.random.default_rng(1).normal(size=20).round(2)
    [panel] = scene_of(format_csv("x,y", x, y), "--qq").panels
    expected = sm.OLS(y, sm.add_constant(x)).fit().get_influence().resid_studentized_internal
    assert panel.quantiles.observed == pytest.approx(sorted(expected))
    assert panel.quantiles.expected == pytest.approx(stats.norm.ppf((np.arange(20) + 0.5) / 20))


@pytest.mark.parametrize("options", ["", "--method theil-sen", "--season g", "--by g"])
@pytest.mark.parametrize("y", [[1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 8]])
def test_quantiles_in_the_terminal(options, y):
    data = format_csv("g,x,y", "ababab", range(6), y)
    assert "normal quantile" in run_cli("plot", "--qq", *options.split(), data=data).stdout


def test_distant_prediction_extends_only_its_own_panel(scene_of):
    data = "g,x,y\na,1 s,1 V\na,2 s,2 V\nb,1 s,1 V\nb,2 s,1.001 V\n"
    plot_data = scene_of(data, "--by", "g", "--from-y", 2)
    assert plot_data.panels[0].x.high < 3 < 1000 < plot_data.panels[1].x.high
    assert (plot_data.x.label, plot_data.y.label) == ("x (s)", "y (V)")


@pytest.mark.parametrize("seed", list_seeds(5))
def test_axis_has_several_ticks_in_one_format(seed):
    draw = random.Random(seed)
    for _ in range(200):
        low = Fraction(10 ** draw.uniform(-8, 9))
        high = low * Fraction(1 + 10 ** draw.uniform(-2, 2))
        logged = Axis.from_range("", *(Fraction(np.log(float(end))) for end in (low, high)), True)
        for axis in (Axis.from_range("", low, high), logged):
            labels = [label for _, label in compute_ticks(axis, 3) if label != "0"]
            assert len(compute_ticks(axis, 3)) > 1
            assert len({bool(re.search("e", label)) for label in labels}) == 1
        dates = Axis.from_range("", low, low + Fraction(10 ** draw.uniform(1, 9)), is_dates=True)
        assert len(fit_ticks(dates, 34, DateFormat(has_time=True))) > 1
