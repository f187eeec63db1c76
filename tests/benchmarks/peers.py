"""The command for each tool. Each computes slope, intercept and r, and prints the slope first."""

import importlib.util
import shutil
import subprocess
import sys


def build_python_command(script):
    return [sys.executable, "-c", script]


def build_duckdb_command(path, shape):
    if not shutil.which("duckdb") or shape.separator == " " or shape.weighted:
        return None
    x, y = ("ln(x)", "ln(y)") if shape.logged else ("epoch(x) / 86400" if shape.dated else "x", "y")
    options = ", delim = ';', decimal_separator = ','" if shape.decimal == "," else ""
    query = (
        f"select regr_slope({y}, {x}), regr_intercept({y}, {x}), corr({y}, {x}) "
        f"from read_csv('{path}'{options}) {'group by site' if shape.grouped else ''}"
    )
    return ["duckdb", "-csv", "-noheader", "-c", query]


def build_polars_command(path, shape):
    if shape.separator == " ":
        return None
    lines = [
        "import polars as pl",
        "x, y, w = pl.col('x'), pl.col('y'), pl.col('w')",
        f"t = pl.scan_csv('{path}', separator='{shape.separator}',"
        f" decimal_comma={shape.decimal == ','}).drop_nulls(['x', 'y'])",
    ]
    if shape.dated:
        lines.append(
            "t = t.with_columns("
            "x.str.to_datetime('%Y-%m-%d %H:%M:%S', cache=False).dt.epoch('s') / 86400)"
        )
    if shape.logged:
        lines.append("t = t.with_columns(x.log(), y.log())")
    if shape.weighted:
        lines += [
            "m = lambda v: (w * v).sum() / w.sum()",
            "c = lambda u, v: m(u * v) - m(u) * m(v)",
            "b = c(x, y) / c(x, x)",
            "e = dict(b=b, a=m(y) - b * m(x), r=c(x, y) / (c(x, x) * c(y, y)).sqrt())",
        ]
    else:
        lines += [
            "b = pl.cov(x, y) / x.var()",
            "e = dict(b=b, a=y.mean() - b * x.mean(), r=pl.corr(x, y))",
        ]
    query = "t.group_by('site').agg(**e).drop('site')" if shape.grouped else "t.select(**e)"
    return build_python_command(
        "\n".join([*lines, f"for row in {query}.collect().rows(): print(*row)"])
    )


def build_polars_interval_command(path, shape):
    return (
        build_python_command(POLARS_WITH_INTERVAL.format(path=path)) if _is_plain(shape) else None
    )


def build_pandas_command(path, shape):
    if not all(map(importlib.util.find_spec, ["pandas", "scipy"])):
        return None
    separator = r"\s+" if shape.separator == " " else shape.separator
    lines = [
        "import numpy as np, pandas as pd, scipy.stats",
        f"t = pd.read_csv('{path}', sep=r'{separator}', decimal='{shape.decimal}').dropna()",
    ]
    if shape.dated:
        lines.append("t['x'] = (pd.to_datetime(t.x) - pd.Timestamp(0)) / pd.Timedelta(days=1)")
    if shape.logged:
        lines.append("t = np.log(t)")
    fit = "scipy.stats.linregress(t.x, t.y)[:3]"
    if shape.weighted:
        fit = "np.polyfit(t.x, t.y, 1, w=np.sqrt(t.w))"
    loop = "for _, t in t.groupby('site'): " if shape.grouped else ""
    return build_python_command("\n".join([*lines, f"{loop}print(*{fit})"]))


def _is_plain(shape):
    return shape == type(shape)(shape.title)


def build_miller_command(path, shape):
    if not (shutil.which("mlr") and _is_plain(shape)):
        return None
    flags = ["--icsv", "--ocsv", "--headerless-csv-output"]
    return ["mlr", *flags, "stats2", "-a", "linreg-ols,r2", "-f", "x,y", str(path)]


def build_gnuplot_command(path, shape):
    if not (shutil.which("gnuplot") and _is_plain(shape)):
        return None
    script = (
        f"set datafile separator ','; set print '-'; stats '{path}' using 1:2 nooutput; "
        "print sprintf('%.17g %.17g %.17g', STATS_slope, STATS_intercept, STATS_correlation)"
    )
    return ["gnuplot", "-e", script]


PEERS = {
    "DuckDB": build_duckdb_command,
    "Polars": build_polars_command,
    "pandas + SciPy": build_pandas_command,
    "Polars + SciPy's t": build_polars_interval_command,
    "Miller": build_miller_command,
    "gnuplot": build_gnuplot_command,
}

IMPORTS = build_python_command("import click, rich.console, rich.table")

IMPORTS_WITH_NUMPY = build_python_command(
    "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; "
    "import click, rich.console, rich.table, numpy"
)

NUMPY_SYNTH = """
import sys, numpy as np
x = np.linspace(0, 5, {rows})
y = 2.4 + 0.3 * x + np.random.default_rng(1).normal(0, 0.5, len(x))
np.savetxt(sys.stdout.buffer, np.c_[x, y], fmt='%.12g', delimiter=',', header='x,y', comments='')
"""

MATPLOTLIB_START = """
import io, matplotlib.figure
figure = matplotlib.figure.Figure()
figure.add_subplot().plot([0, 1])
figure.savefig(io.BytesIO(), dpi=300)
"""

ARRAYS = """
import numpy as np, {module}
x = np.random.default_rng(1).uniform(0, 1000, {rows})
print({call}(x, 2.4 + 0.3 * x).slope)
"""

POLARS_RESIDUALS = """
import sys, polars as pl
t = pl.read_csv('{path}')
x, y, n = pl.col('x'), pl.col('y'), len(t)
b, dx = pl.cov(x, y) / x.var(), x - x.mean()
t = t.with_columns(fitted=y.mean() + b * dx, leverage=1 / n + dx * dx / (dx * dx).sum())
t = t.with_columns(residual=y - pl.col('fitted')).with_row_index('line')
e, h = pl.col('residual'), pl.col('leverage')
squares = (e * e).sum()
t.with_columns(
    studentized=e / ((squares - e * e / (1 - h)) / (n - 3) * (1 - h)).sqrt(),
    cooks_distance=e * e * h / (2 * squares / (n - 2) * (1 - h) ** 2),
    loo_residual=e / (1 - h),
).write_csv(sys.stdout.buffer)
"""

POLARS_GROUPS = """
import sys, polars as pl
x, y = pl.col('x'), pl.col('y')
b = pl.cov(x, y) / x.var()
t = pl.scan_csv('{path}').group_by('site').agg(b=b, a=y.mean() - b * x.mean(), r=pl.corr(x, y))
t.collect().write_csv(sys.stdout.buffer)
"""

POLARS_FIT = """
import polars as pl
x, y = pl.col('x'), {y}
b = pl.cov(x, y) / x.var()
print(pl.{scan}('{path}').select(b=b, a=y.mean() - b * x.mean(), r=pl.corr(x, y)).collect().row(0))
"""

PANDAS_SCIPY = """
import pandas as pd, scipy.stats
t = pd.{read}('{path}')
print(scipy.stats.{fit})
"""

STATSMODELS_CHECKS = """
import pandas as pd, statsmodels.api as sm
t = pd.read_csv('{path}').sort_values('x')
design = sm.add_constant(t.x)
fit = sm.OLS(t.y, design).fit()
print(sm.OLS(t.y, design.assign(square=t.x**2)).fit().compare_f_test(fit))
print(abs(fit.get_influence().resid_studentized_internal).max())
print(sm.stats.het_breuschpagan(fit.resid, design), sm.stats.durbin_watson(fit.resid))
"""


POLARS_WITH_INTERVAL = """
import polars as pl, scipy.special
x, y = pl.col('x'), pl.col('y')
t = pl.scan_csv('{path}').select(n=pl.len(), b=pl.cov(x, y) / x.var(), r=pl.corr(x, y),
                                 x=x.mean(), y=y.mean())
n, b, r, x, y = t.collect().row(0)
error = abs(b / r) * ((1 - r * r) / (n - 2)) ** 0.5
half = scipy.special.stdtrit(n - 2, 0.975) * error
print(b, y - b * x, r, b - half, b + half, 2 * scipy.special.stdtr(n - 2, -abs(b) / error))
"""

RUPTURES = """
import numpy as np, ruptures
x, y = np.loadtxt('{path}', delimiter=',', skiprows=1).T
search = ruptures.Binseg(model='linear', min_size=4).fit(np.c_[y, x, np.ones(len(x))])
print(search.predict(pen=3 * np.log(len(x))))
"""

PANDAS_ROLLING = """
import pandas as pd
t = pd.read_csv('{path}')
x = t.pop('x')
slopes = t.rolling({length}).cov(x).div(x.rolling({length}).var(), axis=0)
print(slopes.abs().idxmax(), slopes.abs().max())
"""


def build_robslopes_command(path, function):
    """R's robslopes, which gives the slope and intercept without intervals."""
    if not shutil.which("Rscript"):
        return None
    if subprocess.run(["Rscript", "-e", "library(robslopes)"], capture_output=True).returncode:
        return None
    script = (
        f"t <- scan('{path}', list(0, 0), sep = ',', skip = 1, quiet = TRUE);"
        f"cat(robslopes::{function}(t[[1]], t[[2]], verbose = FALSE)$slope)"
    )
    return ["Rscript", "-e", script]
