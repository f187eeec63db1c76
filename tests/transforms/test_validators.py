"""A long file gives the same result as a short one. These files exceed the sample size."""

from datetime import date, datetime, timedelta

import pytest
from support import format_csv, run_cli, run_failing, run_fit, run_json

LENGTHS = pytest.mark.parametrize("n", [40, 3000, 60_000])


@LENGTHS
def test_a_point_that_may_group_thousands(n):
    values = [1000 - 2 * min(n - 20, 450) + 2 * min(index, 480) for index in range(n)]
    rows = (f"{index}\t{value:,}".replace(",", ".") for index, value in enumerate(values))
    assert "--decimal" in run_failing("x\ty\n" + "\n".join(rows))


@LENGTHS
def test_two_digit_years_on_both_sides_of_69(n):
    times = (datetime(1960, 1, 20) + index * timedelta(days=5800) / n for index in range(n))
    data = "t,y\n" + "".join(f"{t:%d/%m/%y %H:%M},{index}\n" for index, t in enumerate(times))
    assert "two-digit years" in run_failing(data)


@LENGTHS
def test_legacy_encoding_that_appears_only_at_the_end(n):
    rows = "".join(f"Winterthur Oberseen,{index},{2 * index}\n" for index in range(n))
    data = f"city,x,y\n{rows}Zürich,5,999\n".encode("cp1252")
    result = run_cli("fit", "--where", "city!=Zürich", "--print", "slope", data=data)
    assert result.stdout == "2.0\n" or "--encoding" in result.stderr
    assert run_fit(data, "--where", "city!=Zürich", "--encoding", "cp1252")["n"] == n


@LENGTHS
def test_bound_after_a_late_offset_change(n):
    winter = (datetime(2026, 3, 29) - timedelta(minutes=n - index) for index in range(n))
    rows = [f"{t}+01:00,1" for t in winter] + [f"2026-03-30 0{h}:00:00+02:00,{h}" for h in range(5)]
    assert run_fit("t,y\n" + "\n".join(rows), "--x-range", "2026-03-30..")["n"] == 5


@LENGTHS
@pytest.mark.parametrize("side", ["left", "right"])
def test_another_table_beside_the_data(n, side):
    other = ["Statistic,Value", "Mean,3.5", "Total,99", "SD,1"] + [","] * n
    subset = ["x,y"] + [f"{index},{2 * index}" for index in range(n)] + [f"Total,{n * (n - 1)}"]
    pairs = zip(other, subset) if side == "left" else zip(subset, other)
    actual = run_fit("\n".join(map(",,".join, pairs)), "-x", "x", "-y", "y")
    assert (actual["slope"], actual["n"], actual["skipped"]) == (2, n, 0)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_pooled_file_without_rows(tmp_path, order):
    (tmp_path / "a").write_text("t,v\n1,2\n2,4\n3,7\n")
    (tmp_path / "b").write_text("t,v\n")
    files = [tmp_path / name for name in order]
    assert len(run_json("residuals", *files, "--pool")) == 3
    assert "b has no rows" in " ".join(run_fit("", *files, "--pool")["notes"])
    assert "no rows" in run_failing("", *files)
    (tmp_path / "b").write_text("name,address\n")
    assert "no rows" in run_failing("", *files, "--pool")


DAYS = [f"{date(2020, 1, 1) + timedelta(n)}" for n in range(1500)]


@pytest.mark.parametrize("row", [50, 1111])
@pytest.mark.parametrize(
    ("regular_cells", "irregular_cell", "options", "expected"),
    [
        (DAYS, "2019-03-01 12:30", [], {"x_min": "2019-03-01T12:30:00"}),
        (DAYS, "12/25/2019", [], {"x_min": "2019-12-25"}),
        ([f"{n % 60}s" for n in range(1500)], "1m30s", ["-x", 2, "-y", 1], {"n": 1501}),
    ],
)
def test_one_cell_with_another_template_counts_in_any_position(
    regular_cells, irregular_cell, options, expected, row
):
    column = [*regular_cells[:row], irregular_cell, *regular_cells[row:]]
    actual = run_fit(format_csv("a,b", column, range(1501)), *options)
    assert {name: actual[name] for name in expected} == expected


@pytest.mark.parametrize("row", [50, 1111])
def test_one_number_in_a_text_column_does_not_make_it_numeric(row):
    notes = ["7" if index == row else "ok" for index in range(1500)]
    assert run_fit(format_csv("a,b,note", range(1500), range(0, 3000, 2), notes))["slope"] == 2
