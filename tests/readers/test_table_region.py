"""A table gives the same result at any position in its file."""

import io
import json
import random

import pandas as pd
import pytest
from support import assert_exact, format_csv, list_seeds, run_failing, run_fit


def generate_layouts(x, y):
    frame = pd.DataFrame({"dose": list(map(float, x)), "signal": list(map(float, y))})
    rows, baseline = frame.to_dict("records"), format_csv("dose,signal", x, y)
    plate = "well,1,2,3\n" + "".join(f"{row},0.1,0.2,0.3\n" for row in "ABCDEFGH" * 5)
    beside = [f"{index},{index},,{a},{b},,Mean,7" for index, (a, b) in enumerate(zip(x, y))]
    return {
        "plain": baseline,
        "transposed": f"Bench 7\ndose,{','.join(x)}\nsignal,{','.join(y)}\n",
        "among others": f"{plate}\n{baseline}\nResults\nid,volume\n7,20\n8,21\n\n{plate}",
        "side by side": "\n".join(["a,b,,dose,signal,,what,value", *beside, "9,9,,,,,n,3,extra"]),
        "records": json.dumps({"meta": {"n": 1}, "data": {"rows": rows}}, indent=2),
        "nested": json.dumps(
            [{"in": {"dose": r["dose"]}, "out": {"signal": r["signal"]}} for r in rows]
        ),
        "nested lines": "\n".join(json.dumps({"a": {"b": r}}) for r in rows),
        "a stream": "\n".join(json.dumps(r, indent=1) for r in rows),
        "columns": json.dumps({"id": "a", "series": [frame.to_dict("list")]}),
        "rows under names": json.dumps([list(frame), *frame.to_numpy().tolist()]),
        **{item: frame.to_json(orient=item) for item in ("index", "split", "table")},
        "pandas": frame.to_json(),
        "an index": frame.set_index("dose").to_parquet(),
    }


@pytest.mark.parametrize("shape", generate_layouts(["1"], ["2"]))
@pytest.mark.parametrize("seed", range(3))
def test_every_layout_gives_the_same_result(seed, shape, block_size):
    rng = random.Random(seed)
    x, y = ([f"{rng.uniform(1, 99):.2f}" for _ in range(12)] for _ in "xy")
    options = ["--transpose"] if shape == "transposed" else []
    actual = run_fit(
        generate_layouts(x, y)[shape],
        "-x",
        "dose",
        "-y",
        "signal",
        "--errors",
        "independent",
        *options,
    )
    assert (actual["n"], actual["skipped"], actual["excluded"]) == (12, 0, 0)
    assert_exact(actual, x, y)


def generate_other_table(rng, separator):
    width = rng.randint(2, 5)
    rows = [[str(rng.randint(1, 99)) for _ in range(width)] for _ in range(rng.choice([2, 60]))]
    return list(map(separator.join, [["oak", "elm", "ash", "yew", "fir"][:width], *rows]))


@pytest.mark.parametrize("seed", list_seeds(40))
def test_names_select_their_table_among_several(seed):
    rng = random.Random(seed)
    separator, count = rng.choice(",;\t| "), rng.choice([3, 12, 400])
    header = [separator.join(["site", "time_s", "dist_m"])]
    header += rng.choice([[], [separator.join(["-", "s", "m"])]])
    rows = [separator.join(["A", f"{x}.5", f"{2 * x}.25"]) for x in range(count)]
    parts = [
        [*generate_other_table(rng, separator), ""],
        [rng.choice(["time vs dist", "Plot of time, dist", "Bench run 7"])],
        [separator.join(["Gain", "20"]), separator.join(["time", "12:00"]), ""],
        ["# time and dist"],
    ]
    lines = [line for part in parts if rng.random() < 0.5 for line in part]
    lines += [*header, *rows[:2], *rng.choice([[], ["", *header]]), *rows[2:]]
    lines += rng.choice([[], ["", "Results", *generate_other_table(rng, separator)]])
    actual = run_fit("\n".join(lines), "-x", "time", "-y", "dist")
    assert (actual["n"], actual["slope"], actual["intercept"]) == (count, 2, -0.75)


def test_a_larger_table_directly_below_is_not_read_under_the_names_of_the_first():
    data = "time,dist,temp\n1,3,7\n2,5,8\n3,7,6\noak,elm\n" + "4,1\n5,9\n" * 30
    assert 'line 5: "oak,elm" ends the table' in run_failing(data, "-x", "time", "-y", "dist")


def test_invalid_row_after_a_blank_line_is_reported():
    data = "site,time,dist\nA,1,3\nA,2,5\n\nA,ERR,ERR\nA,3,8\n"
    assert "line 5" in run_failing(data, "-x", "time", "-y", "dist")


def test_a_table_of_json_by_its_number():
    data = '{"a": [[1, 2], [2, 4]], "b": {"c": [[1, 3], [2, 6]]}}'
    assert '1 "a", 2 "b.c"' in run_failing(data)
    assert run_fit(data, "--sheet", 2)["slope"] == 3


def test_an_unnamed_index_of_integers_only_counts_rows():
    assert (
        run_fit(pd.DataFrame({"a": [1, 2], "b": [2, 6]}, index=[7, 3]).to_parquet())["slope"] == 4
    )


def test_a_range_over_a_plate_of_384_wells():
    wells = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
    data = format_csv(
        ",".join(["t", *wells]), range(5), *(range(0, 5 * k, k) for k in range(1, 385))
    )
    assert [item["slope"] for item in run_fit(data, "-x", "t", "-y", "A1..P24")] == list(
        range(1, 385)
    )
    assert run_fit(data, "-x", "t", "-y", "A1..A3", "--pool")["slope"] == 2
    assert "Swap the two ends" in run_failing(data, "-y", "B1..A1", code=2)


def test_missing_name_is_located_elsewhere():
    many = "".join(f"{n},{n}\n" for n in range(120_000))
    assert "--lines 120003:" in run_failing(f"a,b\n{many}\ndose,b\n1,2\n", "-x", "dose")
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        for sheet, name in (("One", "a"), ("Two", "dose")):
            pd.DataFrame({name: [1, 2], "b": [2, 4]}).to_excel(
                writer, sheet_name=sheet, index=False
            )
    assert 'in sheet "Two"' in run_failing(book.getvalue(), "-x", "dose", "--sheet", "One")
    assert run_failing(book.getvalue(), "-x", "time").count("has no column") == 1


def test_transpose_size_limit(monkeypatch):
    monkeypatch.setattr("linfit.readers.delimited.transpose.MAX_CELL_COUNT", 5)
    assert "limit for --transpose" in run_failing("a,1,2\nb,2,4\n", "--transpose")


def test_comment_with_a_column_name_is_not_a_header():
    data = "t,temp_c\n1,3\n2,5\n# temp sensor replaced\n3,7\n4,9\n"
    assert run_fit(data, "-y", "temp")["n"] == 4


def test_metadata_with_the_column_names_is_not_a_header():
    data = "Axes,time,dist\nSpan,3,9\nRate,7\ntime_s,dist_m,temp\n1,3,8\n2,5,1\n3,7,4\n"
    assert run_fit(data, "-x", "time", "-y", "dist")["slope"] == 2


def test_following_table_adds_no_column():
    data = "site,time,dist\nA,1,3\nA,2,5\nB,3,7\n\nwell,od\n1,0.2\n2,0.4\n"
    assert "ends the table, but more data follows" in run_failing(data)
