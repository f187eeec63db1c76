"""Helpers that run linfit, and an exact reference that shares no code with it."""

import io
import json
import math
import os
import subprocess
import sys
from fractions import Fraction

from click.testing import CliRunner

from linfit.cli.main import cli

COMMAND = [sys.executable, "-m", "linfit"]
IS_THOROUGH = bool(os.environ.get("LINFIT_THOROUGH"))


def list_seeds(count):
    """With LINFIT_THOROUGH=1, there are ten times as many seeds."""
    return range(10 * count if IS_THOROUGH else count)


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise OSError("a pipe cannot seek")


def run_cli(*args, data="", env=None):
    """Run a command in this process, with `data` on a pipe."""
    data = data.encode() if isinstance(data, str) else data
    result = CliRunner().invoke(
        cli, list(map(str, args)), Pipe(data), env={"COLUMNS": "80", **(env or {})}
    )
    assert "internal error in linfit" not in result.stderr, (result.stderr, args, data[:300])
    assert not isinstance(result.exception, Exception)
    return result


def run_json(*args, data=""):
    result = run_cli(*args, "--json", data=data)
    assert result.exit_code == 0, (result.stderr, data[:2000])
    return json.loads(result.stdout)


def run_fit(data, *args):
    return run_json("fit", *args, data=data)


def run_failing(data, *args, command="fit", code=1):
    result = run_cli(command, *args, data=data)
    assert (result.exit_code, result.stdout) == (code, ""), result.output
    return result.stderr


def run_process(*args, **settings):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, **settings)


def format_csv(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns))]) + "\n"


def is_rounded_root(value, square):
    """Return whether the exact root lies between the midpoints on either side of `value`."""
    below, above = (
        (Fraction(value) + Fraction(math.nextafter(value, towards))) / 2
        for towards in (0, math.inf)
    )
    return below**2 <= square <= above**2


def compute_exact_statistics(xs, ys):
    """Apply the two-pass formulas in fractions. A name that ends in 2 is a square."""
    xs, ys = ([Fraction(str(value)) for value in column] for column in (xs, ys))
    n = len(xs)
    mx, my = sum(xs) / n, sum(ys) / n
    sxx, syy = sum((x - mx) ** 2 for x in xs), sum((y - my) ** 2 for y in ys)
    slope = sum((x - mx) * (y - my) for x, y in zip(xs, ys)) / sxx
    intercept = my - slope * mx
    rss = sum((y - intercept - slope * x) ** 2 for x, y in zip(xs, ys))
    variance = rss / (n - 2)
    return {
        "slope": slope,
        "intercept": intercept,
        "x_mean": mx,
        "y_mean": my,
        "r_squared": 1 - rss / syy,
        "r2": 1 - rss / syy,
        "residual_sd2": variance,
        "slope_stderr2": variance / sxx,
        "intercept_stderr2": variance * sum(x * x for x in xs) / (n * sxx),
    }


def assert_exact(record, xs, ys):
    for name, value in compute_exact_statistics(xs, ys).items():
        if name.endswith("2"):
            assert is_rounded_root(abs(record[name[:-1]]), value), name
        else:
            assert record[name] == float(value), name
