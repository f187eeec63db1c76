"""Every command runs on every sample file, with each segment option that applies to it."""

import pytest
from acceptance import ROOT
from support import run_cli

# For each file: its options, a new x, a y, and further options that apply.
SAMPLES = {
    "calibration": ("", "5", "0.4", ["--split 3"]),
    "clean_up": ("", "2026-12-24", "500", ["--season weekday", "--split 2026-11-11"]),
    "disk_usage": ("", "2027-01-04", "1000", ["--split 2026-10-01"]),
    "eight_points": ("", "9", "0", ["--split 4"]),
    "exact_line": ("", "9", "3", ["--split 2"]),
    "growth": ("-y A1..A2 --log y", "4", "0.2", ["--split 6"]),
    "pendulum": ("-x L -y T^2 --sigma dT", "0.5", "2", ["--split 0.6"]),
    "sales": ("", "2026-06-01", "250", ["--season month", "--season quarter --split auto"]),
    "sodium": ("", "150", "140", ["--split 140"]),
    "sort_timings": ("--log xy --by method", "900", "0.1", ["--split 3000"]),
}


def test_every_sample_file_is_listed():
    assert {path.stem for path in (ROOT / "sample_data").glob("*.csv")} == {*SAMPLES, "samples"}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_command(name):
    options, x, y, suiting = SAMPLES[name]
    commands = ["fit", "check", "residuals", "plot", f"predict --at {x}", f"predict --from-y {y}"]
    runs = [
        f"{command} {choice}"
        for command in commands
        for choice in ["", "--split auto", "--steepest 4", *suiting]
    ]
    if "-" not in x:
        runs.append("calibration")
    for arguments in runs:
        result = run_cli(*arguments.split(), ROOT / "sample_data" / f"{name}.csv", *options.split())
        assert (result.exit_code, bool(result.stdout)) == (0, True), (arguments, result.stderr)
