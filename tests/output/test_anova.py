import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import format_csv, list_seeds, run_cli


@pytest.mark.parametrize("seed", list_seeds(4))
def test_anova_agrees_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 20, 5 + 9 * seed).round(2)
    y = (3 + 0.4 * x + random.normal(size=len(x)) * x**seed / 5**seed).round(3)
    shown = run_cli(
        "fit", "--explain", "--digits", 9, data=format_csv("x,y", x, y), env={"COLUMNS": "120"}
    )
    tables = shown.stdout.partition("(ANOVA)")[2]

    def row(name):
        line = re.search(f"^{name} +(.*)", tables, re.MULTILINE)[1]
        return pytest.approx([float(item) for item in re.findall(r"-?\d[-+.e\d]*", line)], 1e-7)

    ols = sm.OLS(y, sm.add_constant(x)).fit()
    assert row("regression") == [1, ols.ess, ols.mse_model, ols.fvalue, ols.f_pvalue]
    assert row("residual") == [ols.df_resid, ols.ssr, ols.mse_resid]
    assert row("total") == [len(x) - 1, ols.centered_tss]
    for index, name in enumerate(["intercept", "slope"]):
        assert row(name) == [
            ols.params[index],
            ols.bse[index],
            ols.tvalues[index],
            ols.pvalues[index],
        ]
    assert row("Adjusted R²") == [ols.rsquared_adj]
    assert row("Critical t") == [stats.t.ppf(0.975, ols.df_resid), 95, ols.df_resid]


def test_exact_line_has_no_anova():
    assert "ANOVA" not in run_cli("fit", "--explain", data="x,y\n1,2\n2,4\n3,6\n").stdout
