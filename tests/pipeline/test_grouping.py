"""Several files, several y, files of unknowns, and the calibration report."""

import csv
import io
import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from support import format_csv, run_cli, run_failing, run_fit, run_json


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        return list(files)

    return write


def test_pooled_files_share_columns_units_and_row_counts(write, block_size):
    files = write(a="t,v\n1,500ms\n2,NA\n", b="v;t\n1,5s;3\n2s;4\n")
    actual = run_fit("", *files, "--pool")
    assert (actual["slope"], actual["n"], actual["skipped"], actual["file"]) == (500, 3, 1, "a, b")
    assert actual["notes"][0].startswith("a: Skipped 1 row")
    rows = run_json("residuals", *files, "--pool")
    assert [(row["file"], row["line"], row["y"]) for row in rows] == [
        ("a", 2, 500),
        ("b", 2, 1500),
        ("b", 3, 2000),
    ]


def test_incompatible_files_cannot_be_pooled(write):
    files = write(a="t,v\n1,5 kg\n", b="t,v\n2,5 m\n", c="t,v\n2027-01-01,5 kg\n")
    assert "units differ" in run_failing("", *files[:2], "--pool")
    assert "must hold dates in both" in run_failing("", "a", "c")
    assert "given twice" in run_failing("", "a", "a", code=2)


def test_every_file_y_and_group_gets_a_fit(write, block_size):
    files = write(a="g,x,p,q\nu,1,1,2\nu,2,2,4\nv,1,3,\nv,2,6,\n", b="g,x,p,q\nv,1,4,5\nv,2,8,10\n")
    options = [*files, "-y", "p", "-y", "q", "--by", "g"]
    actual = [
        (item["file"], item["y_column"], item["group"], item["slope"])
        for item in run_fit("", *options)
    ]
    assert actual == [
        *(("a", "p", "u", 1), ("a", "p", "v", 3), ("a", "q", "u", 2), ("a", "q", "v", None)),
        *(("b", "p", "v", 4), ("b", "q", "v", 5)),
    ]
    rows = run_json("residuals", *options)
    assert [(row["line"], row["y_column"]) for row in rows[:5]] == [
        (2, "p"),
        (2, "q"),
        (3, "p"),
        (3, "q"),
        (4, "p"),
    ]
    assert "b, q, v" in run_cli("plot", *options).stdout


def test_input_is_read_once_however_many_y(monkeypatch):
    from linfit.readers.delimited.reader import TextTable

    passes, batches = [], TextTable.read_batches
    monkeypatch.setattr(TextTable, "read_batches", lambda *args: passes.append(1) or batches(*args))
    assert len(run_fit("x,a,b,c\n1,1,2,3\n2,2,4,6\n", "-y", "a", "-y", "b", "-y", "c")) == 3
    assert len(passes) == 1


def test_equal_slopes_is_the_analysis_of_covariance():
    rng = np.random.default_rng(2)
    x, group, w = rng.uniform(0, 9, 45).round(2), np.arange(45) % 3, rng.uniform(1, 3, 45).round(1)
    y = (group + x * (1 + group / 9) + rng.normal(size=45)).round(2)
    levels = (group[:, None] == np.arange(3)) * 1.0
    subset, common = (sm.WLS(y, np.c_[levels, item], w).fit() for item in (levels * x[:, None], x))
    actual = run_fit(format_csv("g,x,y,w", group, x, y, w), "--by", "g", "--weights", "w")
    assert actual[2]["equal_slopes_p"] == pytest.approx(subset.compare_f_test(common)[1], rel=1e-9)


def test_kept_columns_come_first(block_size):
    data = 'name,x,y,note\n"a, b",1,2,=1+1\nc,2,4,\nd,3,9,é\n'
    header, first, *_ = csv.reader(
        io.StringIO(run_cli("residuals", "--keep", "note", "--keep", 1, data=data).stdout)
    )
    assert (header[:3], first[:3]) == (["note", "name", "line"], ["'=1+1", "a, b", "2"])


STANDARDS = "run,conc,abs\na,1,3\na,2,5\na,3,7\nb,1,2\nb,2,4\nb,3,6\n"


def test_a_file_of_unknowns_is_matched_by_group(write, block_size):
    write(
        samples="id,run,abs,dilution\ns1,b,8,2\ns2,a,9,1\ns3,c,9,1\ns4,a,NA,1\n", bare="signal\n9\n"
    )
    actual = run_json("predict", "--from-y-file", "samples", "--by", "run", data=STANDARDS)
    assert [(item["row"]["id"], item["group"], item["x"]) for item in actual] == [
        ("s1", "b", 4),
        ("s2", "a", 4),
        ("s3", None, None),
        ("s4", "a", None),
    ]
    assert [
        item["x"]
        for item in run_json("predict", "--from-y-file", "bare", "--by", "run", data=STANDARDS)
    ] == [4, 4.5]
    printed = run_cli(
        "predict", "--from-y-file", "samples", "--by", "run", "--format", "csv", data=STANDARDS
    ).stdout
    assert printed.startswith("id,run,abs,dilution,y,x,")


def test_unknowns_go_through_the_formula_and_take_dates(write, block_size):
    write(periods="T\n3\n", days="when,note\n01/04/2027,a\n")
    assert (
        run_json("predict", "-y", "T^2", "--from-y-file", "periods", data="L,T\n1,1\n4,2\n")[0]["x"]
        == 9
    )
    [actual] = run_json("predict", "--at-file", "days", data="d,y\n30/03/2027,1\n31/03/2027,2\n")
    assert (actual["x"], actual["y"]) == ("2027-04-01", 3)


def test_invalid_prediction_file_prints_no_rows(write, block_size):
    write(slip="abs\n" + "3\n" * 5000 + "3O\n", vague="p,q\n1,2\n")
    options = ["--format", "csv", "--from-y-file"]
    assert "line 5002" in run_failing(STANDARDS, *options, "slip", command="predict")
    assert 'needs a column "abs"' in run_failing(STANDARDS, *options, "vague", command="predict")
    assert (
        run_json("predict", "--from-y-file", "slip", "--skip-bad", data=STANDARDS)[-1]["x"] is None
    )


X = np.repeat([0, 1, 2, 5, 10, 20], 3)
Y = (0.2 + 1.5 * X + np.random.default_rng(4).normal(0, 0.05 + X / 50)).round(3)
CURVE = format_csv("x,y", X, Y)


def test_the_calibration_report_agrees_with_statsmodels(block_size):
    actual, truth = run_json("calibration", data=CURVE), sm.OLS(Y, sm.add_constant(X)).fit()
    (a, b), s = truth.params, math.sqrt(truth.scale)
    back = (Y[X == 5] - a) / b
    expected = [
        5,
        3,
        Y[X == 5].mean(),
        back.mean(),
        20 * (back.mean() - 5),
        100 * stats.variation(back, ddof=1),
        max(20 * (back - 5), key=abs),
    ]
    assert list(actual["levels"][3].values()) == pytest.approx(expected)
    assert [actual["lod"], actual["loq"]] == pytest.approx([3.3 * s / b, 10 * s / b])

    def error(x):
        return math.sqrt(truth.get_prediction([1, x]).var_pred_mean[0] + truth.scale) / b

    quantitation = optimize.brentq(lambda x: x - 3 * stats.t.ppf(0.975, 16) * error(x), 0, 20)
    decision = stats.t.ppf(0.95, 16) * error(0)
    limits = [actual[f"din_{name}"] for name in ("decision", "detection", "quantitation")]
    assert limits == pytest.approx([decision, 2 * decision, quantitation])


def test_weights_change_the_limits_and_are_compared():
    truth = sm.WLS(Y[3:], sm.add_constant(X[3:]), 1 / X[3:]).fit()
    actual = run_json("calibration", "--weights", "1/x", data=CURVE)
    sigma = max(truth.bse[0], np.std(Y[min(X[3:]) == X], ddof=1))
    assert actual["lod"] == pytest.approx(3.3 * sigma / truth.params[1])
    assert (actual["din_decision"], "DIN 32645 is for" in actual["notes"][-1]) == (None, True)
    mean_error = 100 * abs((Y[3:] - truth.params[0]) / truth.params[1] / X[3:] - 1).mean()
    assert f"1/x {mean_error:.3g}%" in run_cli("calibration", data=CURVE).stdout


def test_a_calibration_on_logs_reads_back_in_the_datas_units():
    actual = run_json("calibration", "--log", "x", data="x,y\n10,33.3\n100,30\n1000,26.7\n")
    assert [item["x"] for item in actual["levels"]] == [10, 100, 1000]
    assert [item["x_back"] for item in actual["levels"]] == pytest.approx([10, 100, 1000])
    assert (actual["lod"], "no blank" in " ".join(actual["notes"])) == (None, True)


@pytest.mark.parametrize(("x", "has_limits"), [("1000*x-x/2", True), ("log10(x+1)", False)])
def test_limits_need_an_x_in_proportion_to_the_amount(x, has_limits):
    assert (
        run_json("calibration", "-x", x, "-y", "y", data=CURVE)["lod"] is not None
    ) == has_limits


def test_printed_fields_of_many_groups_equal_their_records(block_size):
    rng = np.random.default_rng(1)
    x = np.tile(np.arange(1, 13), 120)
    data = format_csv(
        "g,x,y", np.repeat(np.arange(120), 12), x, (x * rng.normal(1, 0.2, 1440)).round(2)
    )
    full = run_json("fit", "--by", "g", data=data)
    for fields in (["slope", "r"], ["slope", "slope_low"], ["equal_slopes_p"]):
        options = [item for field in fields for item in ("--print", field)]
        rows = run_cli("fit", "--by", "g", *options, data=data).stdout.splitlines()
        assert [list(map(float, row.split())) for row in rows] == [
            [item[f] for f in fields] for item in full
        ]
