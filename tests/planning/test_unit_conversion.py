"""A unit in a cell, a name or a row, crossed with pooling, sigmas and samples."""

import json
import random
from decimal import Decimal
from fractions import Fraction

import pytest
from support import assert_exact, format_csv, list_seeds, run_cli, run_failing, run_fit, run_json

FAMILIES = [
    {"g": 1, "kg": 1000, "mg": Fraction(1, 1000)},
    {"V": 1, "mV": Fraction(1, 1000)},
    {"mg/L": 1, "µg/mL": 1, "g/l": 1000},
    {"s": 1, "ms": Fraction(1, 1000), "sec": 1},
    {"KB": 1, "MB": 1000},
]
PLACES = ["cell", "name", "row"]


def format_decimal(value):
    return f"{Decimal(value.numerator) / value.denominator:f}"


def format_table(columns):
    """Each column is a name, values, a unit, and the location at which the unit is written."""
    names = [
        f"{name} ({unit})" if location == "name" else name for name, _, unit, location in columns
    ]
    units = [f"[{unit}]" if location == "row" else "" for _, _, unit, location in columns]
    cells = [
        [format_decimal(value) + (f" {unit}" if location == "cell" else "") for value in values]
        for _, values, unit, location in columns
    ]
    header = ",".join(names) + ("\n" + ",".join(units) if any(units) else "")
    return format_csv(header, *cells)


class Experiment:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.sizes = rng.choice(FAMILIES)
        self.x = [Fraction(index) for index in range(1, 9)]
        self.y = [3 * x + Fraction(rng.randrange(1, 99), 100) for x in self.x]
        self.is_mismatched = seed % 5 == 0

    def column(self, name, values, is_first=False):
        unit = next(iter(self.sizes)) if is_first else self.rng.choice(list(self.sizes))
        shown = "Pa" if self.is_mismatched and not is_first else unit
        return name, [value / self.sizes[unit] for value in values], shown, self.rng.choice(PLACES)

    def times(self, values):
        return "t", values, "", None

    def outcome(self, *arguments, data=""):
        """Return None if incompatible units must cause an error."""
        if not self.is_mismatched:
            return run_json(*arguments, data=data)
        result = run_cli(*arguments, data=data)
        assert result.exit_code == 1
        assert '"Pa"' in result.stderr
        return None


@pytest.mark.parametrize("seed", list_seeds(12))
def test_pooled_files(seed, block_size, tmp_path):
    e, paths = Experiment(seed), [tmp_path / "a", tmp_path / "b"]
    paths[0].write_text(format_table([e.times(e.x[:4]), e.column("v", e.y[:4], True)]), "utf-8")
    paths[1].write_text(format_table([e.times(e.x[4:]), e.column("v", e.y[4:])]), "utf-8")
    if actual := e.outcome("fit", *paths, "--pool", "--errors", "independent"):
        assert_exact(actual, e.x, e.y)


@pytest.mark.parametrize("seed", list_seeds(12))
def test_units_of_a_sigma_and_a_blank(seed, block_size):
    e = Experiment(seed)
    quarter = [Fraction(1, 4)] * 8
    data = format_table(
        [e.times(e.x), e.column("v", e.y, True), e.column("dv", quarter), e.column("b", e.x)]
    )
    options = ["-x", "t", "-y", "v-b", "--sigma", "dv", "--errors", "independent"]
    if actual := e.outcome("fit", *options, data=data):
        baseline = run_fit(
            format_csv("x,y", e.x, [format_decimal(y - x) for x, y in zip(e.x, e.y)]),
            "--sigma",
            "0.25",
        )
        assert (actual["slope"], actual["chi_squared"]) == (
            baseline["slope"],
            baseline["chi_squared"],
        )


@pytest.mark.parametrize("seed", list_seeds(12))
def test_units_of_samples(seed, block_size, tmp_path):
    e = Experiment(seed)
    standards = format_table([e.times(e.x), e.column("v", e.y, True)])
    (tmp_path / "s").write_text(
        format_table([("n", e.x[:3], "", None), e.column("v", e.y[:3])]), "utf-8"
    )
    if actual := e.outcome("predict", "--from-y-file", tmp_path / "s", data=standards):
        assert [item["y"] for item in actual] == list(map(float, e.y[:3]))


def test_letters_that_name_channels_are_no_units():
    data = "t,Sensor (A),Sensor (B)\n1,2,2\n2,4,4\n"
    assert run_fit(data, "-x", "t", "-y", "2", "-y", "3", "--pool")["slope"] == 2
    assert "units differ" in run_failing(
        data.replace("(A)", "(K)").replace("(B)", "(°F)"), "-x", "t", "-y", "2", "-y", "3", "--pool"
    )


def test_sigma_in_kelvin_applies_to_celsius():
    assert run_fit("t,T (°C),dT (K)\n1,2,1\n3,4,1\n", "--sigma", "dT")["slope_stderr"] == 0.5**0.5


def test_first_file_decides_the_decimal_separator(tmp_path):
    (tmp_path / "a").write_text("t\tv\n1\t0,5\n2\t1.000,5\n")
    (tmp_path / "b").write_text("t\tv\n4\t3.000\n5\t4.000\n")
    assert run_fit("", tmp_path / "a", tmp_path / "b", "--pool")["y_mean"] == 2000.25


def test_samples_use_their_own_y_formula_and_sentinel_check(tmp_path):
    def read_back(samples, *options):
        (tmp_path / "s").write_text(samples)
        return run_cli(
            "predict",
            "--json",
            "-x",
            "c",
            *options,
            "--from-y-file",
            tmp_path / "s",
            data="c,a,b\n1,1,10\n4,2,40\n9,3,90\n",
        )

    assert [
        r["x"] for r in json.loads(read_back("a,b\n2,50\n", "-y", "a^2", "-y", "b").stdout)
    ] == [4, 5]
    assert json.loads(read_back("reading\n3\n", "-y", "a^2").stdout)[0]["x"] == 9
    assert 'needs a column "b"' in read_back("c\n3\n", "-y", "b").stderr
    assert "--na=-9999" in read_back("b\n-9999\n", "-y", "b").stderr


def test_sigma_ownership():
    data = "L,T,dT\n0.2,0.9,0.01\n0.4,1.27,0.01\n0.6,1.55,0.02\n0.8,1.8,0.02\n"

    def error(sigma):
        return run_fit(data, "-x", "L", "-y", "T^2", "--sigma", sigma, "--errors", "independent")[
            "slope_stderr"
        ]

    assert error("dT") == error("T=dT") == pytest.approx(error("y=2*T*dT"))
    assert error("0.02*y") == pytest.approx(error("T=0.01*T"))
    assert (
        "carried through T"
        in run_cli("fit", "-x", "L", "-y", "T^2", "--sigma", "dT", data=data).stdout
    )
    assert "not the one column" in run_failing(
        data, "-x", "L", "-y", "T^2", "--sigma", "L=dT", code=2
    )
