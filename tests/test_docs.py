"""The examples in the README and the docs are run, and must print what they show."""

import doctest
import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from acceptance import ROOT, find_code_blocks, find_console_examples
from support import COMMAND

import linfit
import linfit.api

CONSOLE_EXAMPLES = find_console_examples()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("command", "shown"),
    CONSOLE_EXAMPLES,
    ids=[console_example[0] for console_example in CONSOLE_EXAMPLES],
)
def test_console_examples(command, shown, tmp_path):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    result = subprocess.run(
        ["bash", "-c", f'linfit() {{ {shlex.join(COMMAND)} "$@"; }}; {command}'],
        cwd=tmp_path,
        env=os.environ | {"COLUMNS": "80", "LINES": "24", "PYTHONIOENCODING": "utf-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert result.stdout == shown


@pytest.mark.parametrize("block", find_code_blocks("pycon"))
def test_python_sessions(block):
    test = doctest.DocTestParser().get_doctest(block, {"linfit": linfit}, "docs", None, 0)
    assert doctest.DocTestRunner().run(test) == (0, len(test.examples))


@pytest.mark.parametrize("module", [linfit, linfit.api.function, linfit.api.moments])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


def test_dask_example(tmp_path):
    [example] = [block for block in find_code_blocks("python") if "dask" in block]
    x, y = [n / 10 for n in range(900)], [n * n % 97 / 100 for n in range(900)]
    for part in range(3):
        rows = "".join(f"{a},{b}\n" for a, b in zip(x[part::3], y[part::3]))
        (tmp_path / f"part-{part}.csv").write_text("x,y\n" + rows)
    (tmp_path / "example.py").write_text(example)
    printed = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
    expected = linfit.fit(x, y)
    assert printed == f"{expected.slope} {expected.intercept} {expected.r}\n"


def test_robust_error_examples():
    [example] = [block for block in find_code_blocks("python") if "HC2" in block]
    exec(example, defined := {})
    rng, x = np.random.default_rng(1), np.arange(1.0, 201)
    uneven = linfit.fit(x**3, y := x**3 * rng.normal(size=200))
    assert uneven.slope_stderr == pytest.approx(defined["uneven_error"](x**3, y))
    serial = linfit.fit(x, y := rng.normal(size=200).cumsum())
    assert (serial.slope_stderr, serial.effective_df) == pytest.approx(
        defined["serial_error"](x, y)
    )
