"""One small file for each table layout and cell format, and for each kind of invalid input."""

import bz2
import gzip
import lzma

import pytest
from support import run_failing, run_fit

SAME_LINE = {
    "cr": "x,y\r1,3\r2,5\r3,7\r",
    "cr cr lf": "x,y\r\r\n1,3\r\r\n2,5\r\r\n3,7\r\r\n",
    "end-of-file mark": "x,y\n1,3\n2,5\n3,7\n\x1a",
    "sep line": "sep=;\nx;y\n1;3\n2;5\n3;7\n;\n;\n",
    "metadata": "Gain,20\nDate,2027-01-02\nOperator,A\nt,v\n1,3\n2,5\n3,7\n",
    "padded title": "Run 7,,\n,,\nname,t,v\na,1,3\nb,2,5\nc,3,7\n,,\nSource: lab,,\n",
    "offset table": ",,\n,t,v\n,1,3\n,2,5\n,3,7\n",
    "markdown": "```\n| t | v |\n|---|--:|\n| 1 | 3 |\n| 2 | 5 |\n| 3 | 7 |\n```\n",
    "psql": " t | v \n---+---\n 1 | 3\n 2 | 5\n 3 | 7\n(3 rows)\n",
    "r write.table": '"t" "v"\n"1" 1 3\n"2" 2 5\n"3" 3 7\n',
    "r text row names": "t,v\na,1,3\nb,2,5\nc,3,7\n",
    "pandas index": ",t,v\n2,3,7\n0,1,3\n1,2,5\n",
    "spaced names": "Time (s)  Peak area\n1  3\n2  5\n3  7 # checked\n",
    "labels with numbers": "name\tt\tv\nRun 10\t1\t3\nRun 20\t2\t5\nRun 30\t3\t7\n",
    "labels with hashes": "id,t,v\n#1,1,3\n#2,2,5\n#3,3,7\n",
    "comments": '# a "note\nt,v\n1,3\n# 9,9\n2,5\n3,7\n',
    "name with a digit": "2theta,counts\n1,3\n2,5\n3,7\n",
    "multi-line cells": '"t\n(s)",v,note\n1,3,"a\nand 4, or 9"\n2,5,"x ""y"""\n3,7,5" pipe\n',
    "space before a quote": 't, v, note\n1, 3, "a, b"\n2, 5, "c"\n3, 7, "d"\n',
    "short rows": "t,v,note\n1,3\n2,5,late\n3,7\n",
    "units": "t,v\n1 s,3 m/s\n2s,5 m/s\n3 s,7m/s\n",
    "currency and percent": "t;v\n1,0 %;3,00 €\n2,0 %;5,00 €\n3,0 %;7,00 €\n",
    "spaces and decimal commas": "1,0 3,0\n2,0 5,0\n3,0 7,0\n",
    "spaces, labels and one decimal comma": "a 1 3,0\nb 2 5,0\nc 3 7,0\n",
    "summaries": "n,t,v\na,1,3\nb,2,5\nc,3,7\nMin,1,3\nMax,3,7\nTotal:,6,15\n",
    "a total in the second column": "k,n,t,v\na,N,1,3\na,S,2,5\na,E,3,7\na,Total,6,15\n",
    "a total on the right": "t,v,\n1,3,\n2,5,\n3,7,\n6,15,Total\n",
    "a rating of average": "t,v,rating\n1,3,average\n2,5,good\n3,7,average\n",
    "names that resemble numbers": "time,25°C\n1,3\n2,5\n3,7\n",
    "printed by R": "  t v\n1 1 3\n2 2 5\n3 3 7\n",
    "a printed tibble": "      t     v\n  <dbl> <dbl>\n1     1     3\n2 2 5\n3 3 7\n",
    "printed by pandas": "   t  v\n0  1  3\n1  2  5\n2  3  7\n",
    "words in the first row": "a,x,y,b,c\nND,1,3,ND,ND\n0,2,5,0,0\n0,3,7,0,0\n",
    "a runner called Max": "n,t,v\nAnna,1,3\nBen,2,5\nMax,3,7\n",
    "South Dakota": "state,t,v\nOH,1,3\nSD,2,5\nTX,3,7\n",
    "results below": "t,v\n1,3\n2,5\n3,7\n\nSlope,2\n",
    "joined with marks": '\ufeff"t","v"\n1,3\n2,5\n\ufeff"t","v"\n3,7\n',
    "sep line that outweighs": "sep=|\nn|x|y\n1;2;3|1|3\n4;5;6|2|5\n7;8;9|3|7\n",
    "types below the names": "id,t,v\nstr,int64,float64\na,1,3\nb,2,5\nc,3,7\n",
    "widths below the names": "id\tt\tv\n5s\t10n\t8n\na\t1\t3\nb\t2\t5\nc\t3\t7\n",
    "a remark below the names": "id;t;v\nAccount ending in X\na;1;3\nb;2;5\nc;3;7\n",
    "numbers as names above units": "x-axis,1\nsecond,Volt\n1,3\n2,5\n3,7\n",
    "words after a full row": "t v\n1 3\n2 5* Provisional\n3 7 Provisional value\n",
    "command lines": "USER x y COMMAND\nroot 1 3 sleep 100\nroot 2 5 init\nbin 3 7 sh -c true\n",
    "aligned, with spaces in cells": "Site name  t  v\nNew York   1  3\nOslo  2  5\nA b c  3  7\n",
    "the last name has a space": "Fs t v Mounted on\na  1 3 /\nb  2 5 /a\nc  3 7 /b\n",
    "joined with their titles": "Logger 4\nt,v\n1,3\n2,5\n\nLogger 4\nt,v\n3,7\n",
    "standards before a mean": "n,t,v\nStd,1,3\nStd,2,5\nStd,3,7\nMean,2,5\nSD,1,2\n",
    "an analyte called Total N": "n,t,v\nTotal N,1,3\nTotal N,2,5\nTotal N,3,7\n",
    "twelve closing rows": "t,v,k\n1,3,a\n2,5,b\n3,7,c\n" + "9,1,Total\n8,2,Mean\n" * 6,
    "a comment that shares a name": "t,v\n1,3\n# t is reset\n2,5\n# t,v\n3,7\n",
    "a long preamble": "Setting: on\n" * 3000 + "t,v\n1,3\n2,5\n3,7\n",
}


@pytest.mark.parametrize("name", SAME_LINE)
def test_table_layouts(name, block_size):
    actual = run_fit(SAME_LINE[name])
    assert (actual["slope"], actual["intercept"], actual["n"], actual["skipped"]) == (2, 1, 3, 0)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("(1.5)", -1.5),
        ("1.5-", -1.5),
        ("−1.5", -1.5),
        ("+.5", 0.5),
        ("1.5D+02", 150),
        ("１２", 12),
        ("1,234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1\xa0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1.234.567", 1234567),
        ("($1,234.50)", -1234.5),
        ("-R$ 2,5", -2.5),
        ("0e999999999999999999999", 0),
    ],
)
def test_number_formats(cell, value, block_size):
    assert run_fit(f"x\ty\n1\t{cell}\n2\t{cell}\n")["intercept"] == value


@pytest.mark.parametrize(
    "gap", ["", "NA", "n/a", "#N/A", "NaN", "NULL", "None", ".", "-", "***", ":", "---"]
)
def test_missing_values(gap, block_size):
    actual = run_fit(f"x,y\n{gap},1\n1,3\n2,5\n3,{gap}\n")
    assert (actual["n"], actual["skipped"]) == (2, 2)
    assert "lines 2, 5" in actual["notes"][0]


@pytest.mark.parametrize(
    ("first", "second", "days", "origin"),
    [
        ("2027-03-01T01:00+01:00", "2027-03-01T12:00:00Z", 0.5, "2027-03-01T01:00:00+01:00"),
        ("2027/3/1 00:00:00.25", "2027/3/2 00:00:00.25", 1, "2027-03-01T00:00:00.25"),
        ("3/1/27 12:00 AM", "3/17/27 12:00 PM", 16.5, "2027-03-01T00:00:00"),
        ("01.03.2027", "02.03.2027", 1, "2027-03-01"),
        ("1 Mar 2027", "02-MAR-27", 1, "2027-03-01"),
        ("March 1st, 2027", "Sept. 1, 2027", 184, "2027-03-01"),
        (
            "Mon, 01 Mar 2027 00:00:00 GMT",
            "Tue Mar  2 00:00:00 UTC 2027",
            1,
            "2027-03-01T00:00:00Z",
        ),
        ("01/Mar/2027:05:30:00 +0530", "2027- 3- 2 00:00Z", 1, "2027-03-01T05:30:00+05:30"),
        ("2027-02", "2027M03", 28, "2027-02-01"),
        ("Feb-27", "Mar-27", 28, "2027-02-01"),
        ("6:00", "18:00:00", 0.5, "06:00:00"),
    ],
)
def test_date_formats(first, second, days, origin, block_size):
    actual = run_fit(f"v\twhen\n0\t{first}\n1\t{second}\n")
    assert (actual["slope"], actual["intercept"], actual["x_origin"]) == (1 / days, 0, origin)


@pytest.mark.parametrize(
    ("data", "options", "slope"),
    [
        ("d,v\n01/02/2027,1\n01/03/2027,2\n", "--date-format mdy", 1),
        ("d,v\n01/02/2027,0\n01/03/2027,28\n", "--date-format %d/%m/%Y", 1),
        ("d,v\n20270131,1\n20270201,2\n", "--date-format %Y%m%d", 1),
        ("d,v\n20270131,0\n20270201,70\n", "--date-format none", 1),
        ("d,v\n2027-01-01,0\n2028-01-01,365\n", "--per year", 365.25),
        (
            "d,v\n2027-01-01 00:00,0\n2027-01-02 12:00,3\n2027-01-03 00:00,0\n",
            "--x-range ..2027-01-02",
            2,
        ),
        ('t,v\n1,"1,200"\n2,"1,500"\n', "--decimal ,", 0.3),
        ('t,v\n1,"1,200"\n2,"1,500"\n', "--decimal .", 300),
        ('t,v\n0.5,"1,200"\n1.5,"1,500"\n', "", 300),
        ("t;v\n1;1,200\n2;1,500\n", "", 0.3),
        ("1,5\n2,75\n", "--decimal , --x-index", 1.25),
        ("1~3\n2~5\n", "--delimiter ~", 2),
        ("n,2019,2020\na,1,3\nb,2,5\n", "-x 2019 -y 2020", 2),
        ("n,2019,2020\na,1,3\nb,2,5\n", "--header", 2),
        ("x,y\n1,3\n2,5\n\nOther\nx,y\n1,0\n2,9\n", "--lines 5:", 9),
        ("x,y\n1,3\n2,5\n\nOther\nx,y\n1,0\n2,9\n", "--lines :4", 2),
        ("x,y\n1,3\n2,-9999.0\n3,ND\n4,9\n", "--na -9999 --na nd", 2),
        ("v\n3\nNA\n\n7\n", "--x-index", 2),
        ("x,y,z\n1,3,?\n2,5,7..1\n", "", 2),
        (
            "Price,Close,Low\nTicker,A,A\nDate,,\n2027-01-02,1,0\n2027-01-03,3,0\n",
            "-x Date -y Close",
            2,
        ),
        ("n   t   v\n0\t1\t3\n1\t2\t5\n", "-x t -y v", 2),
        ("Date,Close/Last,Open\n1,3,0\n2,5,0\n", "-x date -y close", 2),
        ("x,y\n1,3\nERROR timeout\n2,5,5\n3,7\n", "--skip-bad", 2),
    ],
)
def test_reading_options(data, options, slope, block_size):
    assert run_fit(data, *options.split())["slope"] == slope


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("t;v\n1;1.200\n2;1.500\n", "--decimal"),
        ("t;v\n1;950\n2;1,200\n", "--decimal"),
        ("t\tv\n1\t1.200\n2\t1.300\n3\t1,4\n", "line 4"),
        ("d,v\n27-03-01,1\n27-03-02,2\n", "--date-format"),
        ("d,v\nMar-01,1\nMar-02,2\n", "--date-format"),
        ("d,v\n2027-02-27,1\n2027-02-28,2\n2027-02-29,3\n", "line 4"),
        ("n,2019,2020\na,1,3\nb,2,5\n", "--header"),
        ("t,v\n23:58,1\n23:59,2\n00:00,3\n", "line 4"),
        ("t,v\n1,3 kg\n2,5 lb\n3,7 kg\n", "line 3"),
        ("t,v\n1,$3\n2,$5\n3,€7\n", "line 4"),
        ("t v\n1 3\n2\n3 7\n", "line 3"),
        ("t v\n1 3\n2 5\n3\n", "line 4"),
        ("1,3,9\n2,5\n3,7\n4,9\n", "line 1"),
        ("x,y\n1,2,5\n2,3,5\n3,4,5\n", "line 2"),
        ("x,y\n1,3\n2,1_0\n3,7\n", "line 3"),
        ("x,y\n1,3\n2,5\ninf,inf\n", "line 4"),
        ("x,y\n1,3\n2,1e999999999\n3,7\n", "range of a double"),
        ("x,y\n1,3\n2,1e-400\n3,7\n", "range of a double"),
        (f"x,y\n1,3\n2,{'1' * 101}\n3,7\n", "100 digits"),
        ('# c\n\nx,n,y\n1,"a\nb",3\n\n2,"c\nd",?\n', 'line 8, column "y": "?"'),
        ('x,y,n\n1,3,"big\n2,5,b\n3,7,"c"\n', "line 2"),
        ("name,v\na,1\nb,2\n", "--x-index"),
        ("x,y\n", "no table"),
        ("x,y\n1,3\n2,5\n\nSecond run\n3,1\n4,0\n", "--lines :4 or --lines 5:"),
        ("x,y\n1,3\n2,5\nSecond run\nx,y\n3,1\n", "--lines :3 or --lines 4:"),
        ("x,y\n1,3\n2,5\ny,x\n3,1\n4,0\n", "--lines :3 or --lines 4:"),
        ("t v\n1 300\n2 900\n3 1.5 million\n", "line 4"),
        ('x,y\n1,1.5\n2,2.5\n3,"3,125"\n', "--decimal"),
        (
            "year,month,a,b\n2020,1,3,4\n2021,2,5,6\n",
            '3 "a" (such as 3), 4 "b" (such as 4). Choose -x and -y, by',
        ),
        (b"PK\3\4" + bytes(99), "as CSV"),
        ("x,y\n1,3\n2,5\n".encode("utf-16-le"), "--encoding"),
        ("x,y\n1,3\n2,5\n" + "a" * 2**21 + "\n3,7\n", "line 4: the line is longer"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_invalid_files_are_rejected(data, words, block_size):
    assert words in run_failing(data)


def test_skip_bad_does_not_skip_ambiguous_values():
    assert "--decimal" in run_failing("t;v\n1;950\n2;960\n3;1,200\n", "--skip-bad")


def test_ambiguity_is_resolved_beyond_the_sample(monkeypatch):
    monkeypatch.setattr("linfit.readers.delimited.reader.HEAD_BYTES", 256)
    dated = run_fit("d,v\n" + "01/03/2027,1\n" * 500 + "13/03/2027,13\n")
    marked = run_fit("t\tv\n" + "1\t1,500\n" * 500 + "2\t2,5\n")
    assert (dated["slope"], marked["slope"]) == (1, 1)


def test_encodings():
    assert (
        run_fit("時間,温度\n1,3\n2,5\n".encode("cp932"), "--encoding", "cp932")["y_column"]
        == "温度"
    )
    assert run_fit("\ufefft\tµ\n1\t3\n2\t5\n".encode("utf-16-be"))["y_column"] == "µ"


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression(module):
    data = module.compress("".join(f"{n},{2 * n}\n" for n in range(5000)).encode())
    assert run_fit(data + data)["n"] == 10_000
    assert "truncated or corrupt" in run_failing(data[:-5], "--skip-bad")
    assert "truncated or corrupt" in run_failing(data[:900] + b"\xff" * 9 + data[909:])


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
@pytest.mark.parametrize("at", [0, 3, 12, -6])
def test_corrupt_second_stream_is_an_error(module, at):
    later = bytearray(module.compress(b"3,7\n4,9\n" * 50))
    later[at] ^= 0x5A
    assert "truncated or corrupt" in run_failing(module.compress(b"1,3\n2,5\n") + later)


def test_sparse_column_is_inferred_from_its_values(block_size):
    rows = [f"{n};{'' if n % 700 != 333 else f'{n},5 kg'}" for n in range(5000)]
    actual = run_fit("\n".join(["t;v", *rows]))
    assert (actual["slope"], actual["intercept"], actual["n"]) == (1, 0.5, 7)


def test_opening_and_closing_balances_are_ignored(block_size):
    rows = "Opening balance;;1\n01.03.2027;2;3\n02.03.2027;2;5\nClosing balance;;5\n"
    actual = run_fit("Date;Amount;Balance\n" + rows, "-x", "Date", "-y", "Balance")
    assert (actual["slope"], actual["n"]) == (2, 2)
    assert "line 5" in " ".join(actual["notes"])


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("y", ["4", "NA"])
def test_ditto_marks_do_not_join_rows(separator, y, block_size):
    data = f'x,y,note\n1,2,ok\n2,{y},"\n3,6,ok\n4,8,"\n5,10,ok\n'
    assert "swallows" in run_failing(data.replace(",", separator))


def test_null_byte_makes_a_cell_invalid(block_size):
    assert "line 3" in run_failing("t,v\n1,3\n2,5\0\n3,7\n")


def test_long_footer_does_not_affect_column_kinds(block_size):
    assert run_fit("d,v\n2027-03-01,1\n2027-03-02,3\n\n" + "A remark\n" * 1500)["slope"] == 2
    assert "ends the table" in run_failing(
        "x,y\n1,3\n2,5\n" + "Remark\n" * 1500 + "3,7\n", "--skip-bad"
    )


def test_a_process_list(block_size):
    commands = [
        "init",
        "sh -c sleep 5",
        "srv --port 8080,8081 --ids 1,2,3,4,5",
        "[kworker/0:1]",
        "a b c 1 2 3",
    ]
    rows = [
        f"root {n + 7:5} {n:5} {2 * n:5} ?  S  0:0{n} {command}"
        for n, command in enumerate(commands)
    ]
    data = "\n".join(["USER   PID   VSZ   RSS TT ST TIME COMMAND", *rows])
    actual = run_fit(data, "-x", "VSZ", "-y", "RSS")
    assert (actual["slope"], actual["n"]) == (2, 5)


def test_names_locate_the_table(block_size):
    preamble = "".join(f"Gain {n}\t1.000000000\t2.000000000\t3.0\n" for n in range(9))
    assert run_fit(preamble + "End\nt\tv\n1\t3\n2\t5\n", "-x", "t", "-y", "v")["slope"] == 2


def test_every_line_below_the_header_is_used_or_counted(block_size):
    actual = run_fit("x,y\n#0,1\n1,3\n,\nx,y\n2,5\n3,\n\nEnd\n")
    assert [note.rpartition(" ")[2] for note in actual["notes"]] == ["7).", "2).", "5).", "9)."]
    assert "lines 4, 7" in actual["notes"][0]


def test_notices_are_bounded_for_many_invalid_rows():
    actual = run_fit("x,y\n1,3\n" + "2,?\n3,7\n" * 3000, "--skip-bad")
    assert actual["notes"] == [
        "Skipped 3,000 rows that could not be read or used (lines 3, 5, 7, 9, 11, ...)."
    ]


def test_notices_report_assumptions():
    assert "start of its day" in run_fit("d,t,v\n2027-01-01,10:00,1\n2027-01-02,,2\n")["notes"][0]
    assert "separate groups" in run_fit("g,x,y\na,1,3\na,2,5\nA,3,7\n", "--by", "g")[0]["notes"][0]
    assert "No header" in run_fit("1,3\n2,5\n")["notes"][0]
    assert "line 4" in run_fit("x,y\n1,3\n2,5\nEnd\n")["notes"][0]
    assert "line 3" in run_fit("n,x,y\na,1,3\n#2 pencil,2,5\nb,3,7\n")["notes"][0]


def test_a_group_may_be_called_total():
    rows = "g,x,y\na,1,3\na,2,5\nTotal,1,3\n"
    assert [item["group"] for item in run_fit(rows, "--by", "g")] == ["a", "Total"]
    assert [item["n"] for item in run_fit(rows + "Total,2,6\nTotal,3,9\n", "--by", "g")] == [2, 3]


def test_the_limit_on_groups():
    data = "g,x,y\n" + "".join(f"g{n},1,2\n" for n in range(100_001))
    assert "100,000 groups" in run_failing(data, "--by", "g")


def test_postgresql_null_is_missing(block_size):
    actual = run_fit("week\tload\n1\t12\n2\t14\n3\t\\N\n4\t18\n")
    assert (actual["slope"], actual["skipped"]) == (2, 1)
