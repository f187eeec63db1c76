"""Which rows are fitted, which are excluded and counted, and which are errors."""

import pytest
from support import format_csv, run_failing, run_fit, run_json

import linfit

MIXED = """type,day,x,y
Std,2027-03-01 09:00,1,3
QC,2027-03-01 18:00,2,9 kg
Std,2027-03-02 09:00,2,5
Unknown,2027-03-02 10:00,,n.d.
Std,2027-03-03 09:00,4,9
Std,,8,17
"""


@pytest.mark.parametrize(
    ("conditions", "lines"),
    [
        ("type=Std", [2, 4, 6, 7]),
        ("type!=QC|type != Unknown|x>=2.0", [4, 6, 7]),
        ("type==Std|day<=2027-03-02", [2, 4]),
        ("type=Std|day>2027-03-01", [4, 6]),
        ("type=Std|day!=2027-03-02", [2, 6, 7]),
        ("type=Std|day!=", [2, 4, 6]),
        ("y<10|type=Std", [2, 4, 6]),
        ("y!=n.d.|x!=2", [2, 6, 7]),
    ],
)
def test_where_conditions(conditions, lines, block_size):
    options = [word for item in conditions.split("|") for word in ("--where", item)]
    assert [row["line"] for row in run_json("residuals", *options, data=MIXED)] == lines
    assert run_fit(MIXED, *options)["excluded"] == 6 - len(lines)


def test_invalid_cell_in_a_condition_is_an_error(block_size):
    assert "line 3" in run_failing(MIXED, "--where", "y<10")
    assert "is not a number" in run_failing(MIXED, "--where", "x<many", code=2)
    assert "line 3" in run_failing("n,k,x,y\na,1,1,3\nb, c,1,2,5\nd,1,3,7\n", "--where", "k=1")


def test_excluded_rows_raise_no_error_and_form_no_group(block_size):
    data = "g,x,y\na,1,3 s\nb,1,9 kg\nb,2,9 kg,?\nTotal,1,1\nb,3,9 kg\nb,4,-9999 kg\na,2,5 s\n"
    [actual] = run_fit(data, "--where", "g=a", "--by", "g")
    assert (actual["slope"], actual["notes"][0]) == (
        2,
        "Excluded 5 rows by --where.",
    )
    assert run_fit("x,y\n1,3\n2,5,5\n3,?\n4,9\n", "--drop", 3, "--drop", 4)["excluded"] == 2


def test_notices_report_the_effect_of_filters():
    notes = run_fit("x,y,s\n1,900ms,1\n2,1.9s,1\n", "--drop", 7, "-x", 1, "--sigma", 3)["notes"]
    assert notes == [
        "--drop names 1 line with no row of data.",
        'Column "y" was read in ms.',
        'The weights or sigmas are those of column 3, "s".',
    ]


def test_where_can_select_summary_rows(block_size):
    assert (
        run_fit("k,x,y\nraw,1,0\nMean,1,3\nraw,2,0\nMean,2,5\n", "--where", "k=Mean")["slope"] == 2
    )


def test_rows_of_weight_0_and_blanks_are_counted(block_size):
    actual = run_fit(
        "x,y,w\n1,3,1\n2,-9,0\n3,7,2\n0,1,1\n", "--weights", "w", "--log", "y", "--x-range", "1.."
    )
    assert (actual["n"], actual["excluded"]) == (2, 2)
    assert "Excluded 1 row of weight 0 (line 3)." in actual["notes"]
    assert linfit.fit([1, 2, 3], [3, 0, 7], weights=[1, 0, 1]).excluded == 1
    assert linfit.fit([0, 1, 3], [9, 3, 7], weights="1/x^2").excluded == 1


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ("1 2 3 -999.25", "-999.25"),
        ("1 -32768 3 4", "-32768"),
        ("10 99.9 12 14", "99.9"),
        ("1 2 -9999.0 -999", "-9999"),
        ("-9999 -5 5 9999", "-9999"),
        ("0 0 0 999", "999"),
        ("990 995 999 980", None),
        ("1 2 3 99", None),
        ("9.99 50 60 99.9", None),
        ("998 998 998 999", None),
        ("0.1 0.2 0.3 0.999", None),
    ],
)
def test_sentinel_values(values, code, block_size):
    data = "x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(values.split()))
    if code:
        assert f"--na={code} " in run_failing(data, "--skip-bad")
    assert run_fit(data, *["--na", "none"] * bool(code))["n"] == 4


@pytest.mark.parametrize(
    ("cells", "slope"),
    [("1 µM|2000 nM|0.003 mM", 1), ("512MiB|1GiB|1.5GiB", 512), ("1 mg/L|0.002 g/L|3000 ug/L", 1)],
)
def test_prefixes_follow_the_first_value(cells, slope, block_size):
    assert (
        run_fit("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(cells.split("|"))))["slope"]
        == slope
    )


@pytest.mark.parametrize(
    "cells", ["800G|900G|1T", "900 kb|950 kb|1 mb", "1 m2|2 m2|3 cm3", "30s|45s|1m"]
)
def test_incompatible_units_are_rejected(cells, block_size):
    message = run_failing("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(cells.split("|"))))
    assert "line 4" in message
    assert "--skip-bad" not in message


def test_sigmas_are_read_in_the_unit_of_y():
    options = ["-x", "x", "-y", "y", "--sigma", "s"]
    assert run_fit("x,y,s\n0,1 s,500ms\n1,3 s,500ms\n", *options)["intercept_stderr"] == 0.5
    assert "with a formula" in run_failing("x,y,s\n0,1,5%\n1,3,5%\n", *options)


@pytest.mark.parametrize("closing", ["\n10,24.5", "---,---\n10,24.5", "10.0,24.50\n"])
@pytest.mark.parametrize("options", [[], ["--log", "xy"], ["--method", "theil-sen", "--skip-bad"]])
def test_unlabelled_total_is_rejected(closing, options, block_size):
    data = "x,y\n1,3\n2,5.5\n3,7\n4,9\n" + closing
    line = data.rstrip().count("\n") + 1
    assert f"--drop {line}." in run_failing(data, *options)
    assert run_fit(data, *options, "--drop", line)["n"] == 4


def test_unlabelled_total_is_detected_across_batches():
    x = range(1, 60_001)
    y = [n * n % 97 for n in x]
    assert "--drop 60002" in run_failing(format_csv("x,y", [*x, sum(x)], [*y, sum(y)]))


@pytest.mark.parametrize(
    "rows", ["0,1|1,3|2,5|3,9", "1,2|2,4|3,6|4,8|10,20", "-2,-3|-1,1|1,-1|2,3|0,0"]
)
def test_coincidental_sums_are_points(rows, block_size):
    assert run_fit("x,y\n" + rows.replace("|", "\n"))["n"] == rows.count("|") + 1


@pytest.mark.parametrize("label", ["All", "Σ", "Totale", "Promedio", "Итого", "合計"])
def test_summary_labels_in_other_languages(label, block_size):
    actual = run_fit(f"name,x,y\na,1,3\nb,2,5\nc,3,7\n{label},6,15\n")
    assert (actual["slope"], actual["excluded"]) == (2, 1)


@pytest.mark.parametrize(
    ("cell", "code"), [("+9.90000000E+37", "9.9e37"), ("-3.4028235e+38", "-3.4028235e38")]
)
def test_instrument_overload_is_a_sentinel(cell, code, block_size):
    data = f"x,y\n1,3\n2,5\n3,{cell}\n4,9\n"
    assert f"--na={code}" in run_failing(data)
    assert run_fit(data, f"--na={code}")["slope"] == 2
