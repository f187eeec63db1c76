import csv
import io
import random
import re
from fractions import Fraction

import pytest
from support import run_cli

from linfit.numeric.float_text import format_float, format_floats
from linfit.output.formatting import format_with_error
from linfit.output.serialization import escape_csv_text


def render_table(data, *options, command="fit", columns=80):
    result = run_cli(command, *options, data=data, env={"COLUMNS": str(columns)})
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("columns", [20, 40, 80])
def test_numbers_are_never_truncated(columns):
    data = "x,y\n1e-100,-1.1e100\n2e-100,-2.3e100\n3e-100,-2.9e100\n4e-100,-4.7e100\n"
    narrow, wide = (render_table(data, "--digits", 15, columns=item) for item in (columns, 300))
    assert set(re.findall(r"\S*\d\S*", wide)) == set(re.findall(r"\S*\d\S*", narrow))
    assert columns < 80 or max(map(len, narrow.splitlines())) <= 80


def test_the_equation_reproduces_the_fitted_values():
    text = render_table("1800000001,5\n1800000004,6\n1800000007,7\n").splitlines()[0]
    intercept, slope = map(Fraction, re.fullmatch(r"y = (\S+) \+ (\S+)·x", text).groups())
    assert abs(intercept + slope * 1800000004 - 6) < 1e-4


@pytest.mark.parametrize(
    ("last", "r"), [("3", "1"), ("3.001", "0.99999996"), ("3.000000001", "1 - 4.2e-20")]
)
def test_r_shows_as_1_only_when_it_is(last, r):
    assert re.search(r"^r +(.*)$", render_table(f"1,1\n2,2\n3,{last}\n"), re.MULTILINE)[1] == r


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--log xy", "y = 3·x^2"),
        ("--log y", "·e^("),
        ("--log x", "·ln x"),
        ("--through-origin", "uncentred"),
        ("--sigma s", "χ², 1 df"),
        ("--weights 1/x", "weighted by 1/x"),
        ("--explain", "b = r·σy/σx"),
        ("--by s --sigma x -x x", "χ²"),
    ],
)
def test_the_model_is_named(options, words):
    assert words in render_table("x,y,s\n1,3,1\n2,12,1\n4,48,1\n", *options.split())


@pytest.mark.parametrize("command", ["fit", "predict --at 1", "residuals --format table", "plot"])
def test_names_are_not_interpreted_as_markup(command):
    data = "[bold]g,[nm],:smile: é\x1b[2J\n[/x],1,3\n[/x],2,5\n"
    name, *options = command.split()
    text = render_table(data, "--by", 1, *options, command=name)
    assert all(item in text for item in ("[/x]", "[nm]", ":smile: é\\x1b[2J"))
    assert "\x1b" not in text


@pytest.mark.parametrize("command", ["fit", "residuals"])
def test_csv_escapes_spreadsheet_formulas(command, block_size):
    labels = ["=1+1", "@cmd", "-5", "a\x1b"]
    data = "g,x,y\n" + "".join(f"{label},{x},3\n" for label in labels for x in (1, 2))
    rows = csv.DictReader(
        io.StringIO(render_table(data, "--by", "g", "--format", "csv", command=command))
    )
    assert {row["group"] for row in rows} == {"'=1+1", "'@cmd", "-5", "a\\x1b"}


def test_hundreds_of_groups_get_a_row_each():
    data = "g,x,y\n" + "".join(f"g{n},{x},{n * x}\n" for n in range(600) for x in (1, 2))
    assert ["g599", "2", "599", "0", "1"] in map(
        str.split, render_table(data, "--by", "g").splitlines()
    )


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (4.0912, 0.03641, "4.091 ± 0.036"),
        (-0.0004, 0.0996, "0.00 ± 0.10"),
        (149836.9, 1690.0, "149800 ± 1700"),
        (1.23456e-7, 2.5e-10, "(1.2346 ± 0.0025)e-7"),
        (0.3, 0.0, "0.3"),
    ],
)
def test_a_value_is_quoted_to_the_digits_of_its_error(value, error, text):
    assert format_with_error(value, error, 6) == text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-x 1 -y 2", "s per m"),
        ("-x 1 -y T^2", "s² per m"),
        ("-x 1 -y 2 --log y", "doubling time"),
        ("-x 1 -y 1/T --log y", "half-life"),
        ("-x 1 -y 2 --sigma 0.1", "p, for χ²"),
        ("-x 1 -y 2 --null-slope 1", "p, for slope 1"),
        ("-x 1 -y 2 --explain", "Sxy = Σxy - Σx·Σy/n = 0.13"),
    ],
)
def test_table_shows_the_statistics_of_the_model(options, words):
    assert words in render_table("L (m),T (s)\n0.2,0.9\n0.4,1.27\n0.6,1.55\n", *options.split())


def test_several_fits_stay_in_one_table_of_80_columns():
    rows = [
        f"{name},{x},{-(x + x * x % 3) * 1.23456e-7 * len(name)}"
        for name in ("Chinstrap penguin", "b")
        for x in range(9)
    ]
    lines = render_table("\n".join(["g,x,y", *rows]), "--by", "g").splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("Chinstrap") for line in lines) == 1
    assert any("one slope for all" in line for line in lines)


def test_predicted_dates_are_no_finer_than_their_error():
    data = "d,y\n2027-03-01,10\n2027-03-11,19\n2027-03-21,33\n2027-03-31,39\n"
    text = render_table(data, "--from-y", 60, "--from-y", 0, command="predict")
    assert re.search(r"^60 +\*2027-04-19 +4.4 +2027-03-31 to 2027-05-08$", text, re.MULTILINE)
    assert "std. error, days" in text
    assert text.count("moving away") == 1


def test_residuals_are_one_table_that_marks_outliers(block_size):
    data = "d,y\n" + "".join(
        f"2027-03-{n:02} 10:00,{1e5 + n + n % 3 + 50 * (n == 9)}\n" for n in range(1, 29)
    )
    lines = render_table(data, "--format", "table", command="residuals").splitlines()
    assert sum(line.startswith("line") for line in lines) == 1
    assert [line.split()[0] for line in lines if line.endswith("*")] == ["10"]
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("＝1+1", "'＝1+1"),
        ("a;=1+1", '"a;\'=1+1"'),
        ('a,"@b', '"a,""\'@b"'),
        ("a\n-b", '"a\n\'-b"'),
        ("\t=1", "\\t=1"),
        ("1,-2.5e-3", '"1,-2.5e-3"'),
    ],
)
def test_formula_escaping_rules(text, field):
    assert escape_csv_text(text) == field


def test_scalar_and_array_formats_agree_and_round_trip():
    rng = random.Random(1)
    values = [rng.choice([1, -1, rng.random()]) * 10.0 ** rng.randint(-12, 25) for _ in range(3000)]
    assert list(map(format_float, values)) == format_floats(values)
    assert list(map(float, map(format_float, values))) == values
