"""Exit codes, streams and files. A test of process behaviour runs a real process."""

import contextlib
import csv
import io
import os
import re
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
from acceptance import ROOT
from support import COMMAND, run_cli, run_failing, run_fit, run_process

import linfit

DATA = "x,y,w\n1,2,1\n2,4,1\n3,5,2\n4,4,1\n5,5,1\n"
SAMPLE = ROOT / "sample_data" / "eight_points.csv"
FIELDS = """slope intercept r r_squared n skipped excluded x_column y_column group
slope_stderr slope_low slope_high intercept_stderr intercept_low intercept_high
confidence p_value residual_sd df chi_squared x_mean y_mean
through_origin log x_unit x_origin notes
file method errors effective_df null_slope t_value x_intercept x_intercept_stderr
chi_squared_p growth_rate doubling_time equal_slopes_p finding x_min x_max stretch""".split()
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def test_every_output_format_has_all_fields():
    record = run_fit(DATA + "6,NA,1\n")
    result = run_cli("fit", "--format", "csv", data=DATA + "6,NA,1\n")
    [row] = csv.DictReader(io.StringIO(result.stdout))
    assert list(record) == list(row) == FIELDS
    assert float(row["slope_stderr"]) == record["slope_stderr"]
    assert record["notes"][0] in result.stderr


WRONG_USAGE = {
    "fit --confidence 95": "between 0 and 1",
    "fit --confidence nan": "between 0 and 1",
    "fit --digits 0": "--digits",
    "fit --json --format csv": "cannot be used together",
    "fit --weights w --sigma w": "not both",
    "fit -x x --x-index": "cannot be used together",
    "fit -x x -x w": "-x was given twice",
    "fit --by w --by x": "--by was given twice",
    "fit -y y -y y": "same -y",
    "fit -x 2+2": "the same in every row",
    "fit --lines 5:2": "FIRST:LAST",
    "fit --x-range 3": "LO..HI",
    "fit --x-range 3..1": "is above",
    "fit --x-range a..b": "is not a number",
    "fit --where w": "one of = != <",
    "fit --per week": "needs dates",
    "fit --sigma 50": "--sigma 50.0",
    "fit --sigma 0.0": "above 0",
    "fit --encoding klingon": "not a known text encoding",
    "fit --delimiter ab": "one character",
    "fit --date-format iso": "dmy, mdy",
    "fit --explain --json": "adds to the table",
    "fit --explain --through-origin": "one ordinary least squares fit",
    "fit --print slop": "is not a field",
    "fit --print n --json": "only the values",
    "fit --require slope>steep": "is a number",
    "check --method deming": "for least squares",
    "predict": "Give one of",
    "predict --at 1 --from-y 2": "Give one of",
    "predict --at 1 --replicates 2": "requires --from-y",
    "predict --at soon": "is not a number",
    "predict --at-file -": "Only one",
    "plot -o plot.jpg": ".png, .svg or .pdf",
    "synth --step 0": "cannot be 0",
    "synth --step -1": "must lead from",
    "synth --slope inf": "not a finite number",
    "synth --stop nan": "not a finite number",
    "synth --noise -1": "cannot be negative",
    "synth -n 5 --step 1": "cannot be used together",
    "synth --step 1e-300": "limit of 1,000,000,000,000 rows",
    "synth --slope 1e200": "limit of 100 digits",
    "synth --intercept 1e-200": "limit of 100 digits",
}


@pytest.mark.parametrize("command", WRONG_USAGE)
def test_usage_errors_exit_with_code_2(command):
    name, *options = command.split()
    assert WRONG_USAGE[command] in run_failing(DATA, *options, command=name, code=2)


def test_print_and_require():
    data = "g,x,y\na,0,0\na,1,0.3\nb,0,1\nb,1,3\n"
    options = ["fit", "--by", "g", "--print", "group", "--print", "slope", "--print", "p_value"]
    assert run_cli(*options, data=data).stdout == "a\t0.3\tnull\nb\t2.0\tnull\n"
    codes = {"slope>=0.3": 0, "slope>0.3": 3, "p_value<1": 3, "through_origin=false": 0, "n=2": 0}
    assert {
        code: run_cli(*options, "--require", code, data=data).exit_code for code in codes
    } == codes
    assert "slope is 2.0 for b" in run_cli(*options, "--require", "slope<1", data=data).stderr


@pytest.mark.parametrize("command", ["fit", "residuals", "check", "calibration", "predict --at 2"])
def test_a_clean_csv_run_writes_nothing_to_stderr(command):
    data = "2027-03-01,3\n2027-03-02,5\n2027-03-04,8\n" if command == "fit" else "1,3\n2,5\n4,8\n"
    result = run_cli(*command.split(), "--format", "csv", data=data)
    assert (result.exit_code, result.stderr) == (0, "")


def test_unreadable_files_are_reported(tmp_path):
    assert "No such file" in run_failing("", tmp_path / "absent.csv")
    assert "directory" in run_failing("", tmp_path)


def test_the_suggested_command_works(tmp_path):
    (tmp_path / "a b.csv").write_text("time (s),load,other\n1,3,0\n2,5,0\n")
    message = run_process("fit", "a b.csv", "--json", cwd=tmp_path, text=True).stderr
    assert message.splitlines()[-1] == "  linfit fit 'a b.csv' --json -x 'time (s)' -y load"


def test_version_and_help():
    assert run_process("--version", text=True).stdout == f"linfit {linfit.__version__}\n"
    for command in (
        [],
        ["fit"],
        ["check"],
        ["calibration"],
        ["predict"],
        ["residuals"],
        ["plot"],
        ["synth"],
    ):
        assert run_cli(*command, "--help").stdout.splitlines()[2].strip() == "Examples:"
    headings = re.findall(r"^(\w.*):$", run_cli("fit", "--help").stdout, re.MULTILINE)
    assert headings[:5] == ["Columns", "Rows", "Model", "Uncertainty", "Reading the file"]


@pytest.mark.parametrize("method", ["least-squares", "theil-sen"])
def test_small_fit_imports_no_optional_library(method):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "linfit",
        "fit",
        ROOT / "sample_data" / "exact_line.csv",
        "--method",
        method,
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "rich.console" in modules
    assert not modules & {
        "pyarrow",
        "concurrent.futures",
        "matplotlib",
        "plotille",
        "linfit.plotting",
        "python_calamine",
    }


def test_a_terminal_without_utf8():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    for command in (["fit", "--explain"], ["plot"], ["residuals", "--format", "table"]):
        result = run_process(*command, input="t,µ\n1,2\n2,4\n3,5\n".encode(), env=environment)
        assert result.returncode == 0
        assert b"1.5*x" in result.stdout
        assert b"\\u" not in result.stdout


@posix
@pytest.mark.parametrize(
    "command", [["synth", "-n", "1000000"], ["fit", SAMPLE], ["residuals", SAMPLE]]
)
def test_closed_pipe_prints_no_error(command):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*COMMAND, *command], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (0, b"")


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interruption_leaves_no_traceback_and_no_files(name, tmp_path):
    number = getattr(signal, name)
    with subprocess.Popen(
        [*COMMAND, "plot", "-o", tmp_path / "plot.png"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as child:
        # This returns once the child has begun to read.
        child.stdin.write(b"1,2\n2,3\n" * 2_000_000)
        time.sleep(1)  # The child is then blocked on its next read.
        child.send_signal(number)
        assert child.wait(10) == 128 + number
        assert child.stderr.read() == b""
    assert not list(tmp_path.iterdir())


@posix
def test_terminal_as_stdin_prints_a_usage_hint():
    master, terminal = os.openpty()
    result = run_process("fit", stdin=terminal, text=True, timeout=30)
    os.close(master)
    os.close(terminal)
    assert result.returncode == 2
    assert "linfit synth | linfit fit" in result.stderr


@posix
def test_points_can_be_entered_on_a_terminal():
    master, terminal = os.openpty()
    os.write(master, b"1 3\n2 5\n\x04")
    result = run_process("fit", "-", "--print", "slope", stdin=terminal, text=True, timeout=30)
    os.close(master)
    os.close(terminal)
    assert (result.stdout, "Ctrl-D" in result.stderr) == ("2.0\n", True)


@posix
@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_run_shows_progress_on_a_terminal_only(on_terminal):
    master, stderr = os.openpty() if on_terminal else os.pipe()
    with subprocess.Popen(
        [*COMMAND, "fit", "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        env=os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"},
    ) as child:
        os.close(stderr)
        child.stdin.write(b"1,2\n2,3\n" * 500_000)
        time.sleep(1.1)
        child.stdin.close()
        shown = b""
        with contextlib.suppress(OSError):  # Reading a closed terminal raises an error.
            while chunk := os.read(master, 4096):
                shown += chunk
    os.close(master)
    assert child.returncode == 0
    assert (b"Reading" in shown) if on_terminal else not shown


def test_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'plot'" in run_failing("", command="plto", code=2)


def test_completion_after_a_file_name_succeeds(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n")
    variables = {
        "_LINFIT_COMPLETE": "bash_complete",
        "COMP_WORDS": "linfit a.csv ",
        "COMP_CWORD": "2",
    }
    result = run_process(cwd=tmp_path, env=os.environ | variables)
    assert (result.returncode, result.stderr) == (0, b"")


def test_noncharacter_in_a_label_gives_a_valid_svg(tmp_path):
    run_cli("plot", "-o", tmp_path / "plot.svg", data="a\ufffeb,y\n1,2\n2,4\n3,7\n")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
