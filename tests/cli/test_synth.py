import json
from fractions import Fraction

import pytest
from acceptance import ROOT
from support import run_cli, run_failing, run_fit, run_process


def generate_points(options):
    lines = run_cli("synth", *options.split()).stdout.splitlines()
    assert lines[0] == "x,y"
    return [tuple(map(Fraction, line.split(","))) for line in lines[1:]]


def test_default_line_is_recovered_exactly():
    made = run_process("synth").stdout
    assert made == (ROOT / "sample_data" / "exact_line.csv").read_bytes()
    actual = json.loads(run_process("fit", "--json", input=made).stdout)
    assert (actual["slope"], actual["intercept"], actual["r"], actual["n"]) == (0.3, 2.4, 1, 51)


@pytest.mark.parametrize(
    ("options", "xs"),
    [
        ("--stop 1 --step 0.3", "0 0.3 0.6 0.9"),
        ("--start 1 --stop -1 --step -1", "1 0 -1"),
        ("-n 3", "0 2.5 5"),
        ("-n 1", "0"),
        ("-n 4 --stop 1", "0 0.333333 0.666667 1"),
        ("--start 1e30 --stop 2e30 --step 5e29", "1e30 1.5e30 2e30"),
    ],
)
def test_x_grid_options(options, xs):
    expected = [(x, Fraction("2.4") + Fraction("0.3") * x) for x in map(Fraction, xs.split())]
    assert generate_points(options) == expected


@pytest.mark.parametrize(
    "options",
    ["-n 998 --start -3.5 --slope -1e-9", "--step 0.01 --slope 1e9", "--noise 0.3 --seed 4"],
)
def test_output_is_independent_of_chunk_size(options, monkeypatch):
    expected = run_cli("synth", *options.split()).stdout
    monkeypatch.setattr("linfit.synthetic._CHUNK_ROWS", 7)
    assert run_cli("synth", *options.split()).stdout == expected


@pytest.mark.parametrize("noise", [0.002, 5e7])
def test_noise_has_the_requested_sd(noise):
    first, again, other = (
        run_cli("synth", "-n", 5000, "--noise", noise, "--seed", seed).stdout for seed in (1, 1, 2)
    )
    assert first == again != other
    assert run_fit(first)["residual_sd"] == pytest.approx(noise, rel=0.05)


def test_output_file_is_written_atomically(tmp_path, monkeypatch):
    path = tmp_path / "out.csv"
    run_cli("synth", "-o", path)
    before = path.read_text()
    assert before == run_cli("synth").stdout

    def full_disk(_):
        yield 0, b"x,y\n"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("linfit.synthetic.PointGenerator.generate_csv", full_disk)
    assert "No space" in run_failing("", "-o", path, command="synth")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], before)
