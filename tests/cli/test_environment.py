"""Unusual terminals, platforms, resource limits and files."""

import json
import os
import subprocess
import sys

import pytest
from acceptance import ROOT
from support import COMMAND, run_cli, run_failing, run_fit, run_process

from linfit.pipeline import run as pipeline

SAMPLE = ROOT / "sample_data" / "disk_usage.csv"
LARGE = b"x,y\n" + b"1,3\n2,5\n" * 15_000
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")


@pytest.mark.parametrize("command", ["fit", "plot", "check"])
def test_a_terminal_without_a_size(command):
    assert "2.3324" in run_cli(command, SAMPLE, env={"COLUMNS": "0", "LINES": "0"}).stdout


def test_matplotlib_settings_have_no_effect(tmp_path):
    (tmp_path / "matplotlibrc").write_text(
        "timezone: Asia/Tokyo\ndate.epoch: 0000-12-31T00:00:00\n"
        "backend: absent\ntext.usetex: True\n"
    )
    jupyter = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    result = run_process("plot", SAMPLE, "-o", "a.png", cwd=tmp_path, env=os.environ | jupyter)
    # This is the notice about the skipped row.
    assert (result.returncode, result.stderr.count(b"\n")) == (0, 1)
    run_cli("plot", SAMPLE, "-o", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@linux
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
@pytest.mark.parametrize("command", [["fit", SAMPLE], ["residuals", SAMPLE], ["synth"], ["--help"]])
def test_unwritable_output_is_reported(command, redirection):
    shell = ["sh", "-c", f'"$@" {redirection}', "-", *COMMAND, *command]
    result = subprocess.run(shell, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr in ("Error: Bad file descriptor.\n", "Error: No space left on device.\n")


WINDOWS = """
import errno, io, sys
import click, json, linfit.cli.fit, linfit.output.serialization
from linfit.cli import main, stdout

def invalid(*_):
    raise OSError(errno.EINVAL, "Invalid argument")

class Closed(io.FileIO):
    write = invalid

class Pipe(stdout._WindowsPipe, Closed):
    pass

{setup}
sys.platform = "win32"
main.main()
"""


def run_as_on_windows(setup, *args, **settings):
    script = WINDOWS.format(setup=setup)
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, args)], capture_output=True, **settings
    )


def test_windows_einval_is_ignored_only_for_stdout():
    assert run_as_on_windows("stdout._WindowsPipe = Pipe", "fit", "--json", SAMPLE).returncode == 0
    result = run_as_on_windows("linfit.cli.context.run_pipeline = invalid", "fit", "--json", SAMPLE)
    assert (result.returncode, result.stderr) == (1, b"Error: Invalid argument.\n")


def test_windows_expands_wildcards_only_in_file_names(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("x,y\n1,3\n2,5\n3,?\n")
    result = run_as_on_windows("", "fit", "*.csv", "--na", "?", "--json", cwd=tmp_path)
    assert [item["file"] for item in json.loads(result.stdout)] == ["a.csv", "b.csv"]


def test_a_requirement_fails_though_the_pipe_closed():
    reader, writer = os.pipe()
    os.close(reader)
    for condition, code in (("slope>9", 3), ("slope>0", 0)):
        command = [*COMMAND, "fit", SAMPLE, "--require", condition]
        assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).returncode == code
    os.close(writer)


@linux
@pytest.mark.parametrize("command", ["residuals", "plot"])
def test_more_files_than_the_descriptor_limit(command, tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.csv").write_text(f"x,y\n{number},3\n{number + 1},5\n")
    shell = ["sh", "-c", 'ulimit -n 32; "$@" *.csv', "-", *COMMAND, command, "--pool"]
    printed = subprocess.check_output(shell, cwd=tmp_path, text=True)
    assert "120 rows used" in printed or printed.count("\n") == 121


@linux
def test_large_input_under_a_small_address_space():
    shell = ["sh", "-c", 'ulimit -v 400000; "$@"', "-", *COMMAND, "fit", "--json"]
    assert json.loads(subprocess.check_output(shell, input=LARGE))["n"] == 30_000


def test_memory_error_is_reported(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(pipeline, "accumulate", exhausted)
    assert "not enough memory" in run_failing("1,3\n2,5\n")


@pytest.mark.parametrize("command", ["fit", "residuals"])
@pytest.mark.parametrize("copies", [1, 15_000])
def test_csv_is_utf8_whatever_the_terminal(command, copies):
    data = ("g,x,y\n" + "é€,1,3\né€,2,5\n" * copies).encode()
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run_process(command, "--by", "g", "--format", "csv", input=data, env=environment)
    assert ",é€,".encode() in result.stdout


def test_seekable_pipe_is_read_as_a_pipe(monkeypatch):
    monkeypatch.setattr("support.Pipe.seek", lambda *_: 8)
    assert run_fit("1,3\n2,5\n3,7\n4,9\n")["n"] == 4


@pytest.mark.parametrize("command", ["residuals", "plot"])
@pytest.mark.parametrize(
    ("later", "is_noticed"),
    [("1,3\n2,5\n", True), ("1,3\n2,9\n3,7\n", True), ("1,3\n2,5\n3,7\n4,0\n", False)],
)
def test_a_file_that_changes_between_passes(
    command, later, is_noticed, block_size, tmp_path, monkeypatch
):
    path, build_point_sets = tmp_path / "log.csv", pipeline.build_point_sets
    path.write_text("1,3\n2,5\n3,7\n")
    os.utime(path, (0, 0))
    before = run_cli(command, path).stdout
    monkeypatch.setattr(
        pipeline,
        "build_point_sets",
        lambda *args: path.write_text(later) and build_point_sets(*args),
    )
    result = run_cli(command, path)
    assert result.stdout == ("" if is_noticed else before)
    assert ("changed while it was being read" in result.stderr) == is_noticed


@linux
@pytest.mark.parametrize(("locale_name", "is_ascii"), [("C", True), ("C.UTF-8", False)])
@pytest.mark.parametrize("command", ["fit", "plot"])
def test_symbols_follow_the_locale(command, locale_name, is_ascii):
    result = run_process(command, SAMPLE, env=os.environ | {"LC_ALL": locale_name})
    assert (result.returncode, result.stdout.isascii()) == (0, is_ascii)
