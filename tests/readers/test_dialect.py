"""One table in random dialects, with and without corruption."""

import json
import random
import re
from datetime import datetime, timedelta

import pytest
from support import assert_exact, list_seeds, run_cli


class Dialect:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.separator = rng.choice([",", ";", "\t", "|", " ", "   "])
        self.mark = rng.choice(".,")
        self.quote_all = rng.random() < 0.2
        self.line_end = rng.choice(["\n", "\r\n", "\r"])
        self.encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        positions, size = rng.choice([0, 1, 2, 3, 6]), rng.choice([4, 5, 9, 40, 400])
        self.x = [f"{n * 1.7 + rng.random():.{positions}f}" for n in range(size)]
        self.y = [f"{rng.uniform(-2000, 2000):.{rng.choice([positions, 2])}f}" for _ in self.x]
        self.rows = [[cell.replace(".", self.mark) for cell in row] for row in zip(self.x, self.y)]
        self.above = rng.choice([[], ["Bench run 7", ""], ["# logged at 10:30"], ["Température"]])
        names, units = ["Länge", "mass"], ["[µm]", "[kg]"]
        self.header = rng.choice([[], [names], [names], [names, units]])
        self.labelled = rng.random() < 0.3
        self.below = rng.choice([[], [""], ["", "Source: lab book"], ["End of the export file"]])

    def quoted(self, cell):
        return f'"{cell}"' if self.quote_all or self.separator[0] in cell else cell

    def data(self):
        rows = self.header + self.rows
        rows = [["abc", *row] for row in rows] if self.labelled else rows
        lines = [self.separator.join(map(self.quoted, row)) for row in rows]
        return self.line_end.join([*self.above, *lines, *self.below]).encode(self.encoding)


@pytest.mark.parametrize("seed", list_seeds(80))
def test_every_dialect_gives_the_same_result_or_an_ambiguity_error(seed):
    dialect = Dialect(seed)
    command = ["fit", "--json", "--errors", "independent"]
    result = run_cli(*command, data=dialect.data())
    if result.exit_code:
        assert "could have a decimal mark or a thousands mark" in result.stderr, dialect.data()
        result = run_cli(*command, "--decimal", dialect.mark, data=dialect.data())
    actual = json.loads(result.stdout)
    assert (actual["n"], actual["skipped"]) == (len(dialect.x), 0)
    assert_exact(actual, dialect.x, dialect.y)


@pytest.mark.parametrize("seed", list_seeds(80))
def test_corrupt_cell_is_reported(seed):
    dialect = Dialect(seed)
    rng, last = dialect.rng, len(dialect.rows) - 1
    row, column = rng.choice([0, last, rng.randint(0, last)]), rng.randrange(2)
    damage = rng.choice(["{}O", "?{}", "{}..1", "oops", "#DIV/0!", "<{}", "l{}", "inf", "--{}"])
    dialect.rows[row][column] = damage.format(dialect.rows[row][column])
    result = run_cli("fit", "--json", data=dialect.data())
    if "could have a decimal mark" in result.stderr:
        result = run_cli("fit", "--json", "--decimal", dialect.mark, data=dialect.data())
    line = len(dialect.above) + len(dialect.header) + row + 1
    assert result.exit_code == 1, dialect.data()[:500]
    assert f"line {line}," in result.stderr, dialect.data()[:500]


def add_thousands_separators(dialect):
    dialect.y = [
        str(dialect.rng.randrange(400, 1000) if index % 2 else dialect.rng.randrange(1000, 3000))
        for index in range(len(dialect.y))
    ]
    for row, y in zip(dialect.rows, dialect.y):
        row[1] = f"{int(y):,}".replace(",", "." if dialect.mark == "," else ",")


def mix_decimal_separators(dialect):
    dialect.y = [f"{dialect.rng.uniform(1, 9):.3f}" for _ in dialect.y]
    dialect.y[0] = "0.125"
    for row, y in zip(dialect.rows, dialect.y):
        row[1] = y.replace(".", dialect.mark)
    dialect.rows[-1][1] = dialect.y[-1].replace(".", "." if dialect.mark == "," else ",")


def use_dates(pattern):
    def spell(dialect):
        first = datetime(2024, 1, 1) + timedelta(dialect.rng.randrange(900))
        dialect.x, dialect.separator = (
            [str(index) for index in range(len(dialect.x))],
            dialect.separator.strip() or ";",
        )
        for index, row in enumerate(dialect.rows):
            row[0] = (first + timedelta(index)).strftime(pattern)

    return spell


def add_remarks(dialect, default_remark):
    dialect.separator, dialect.header, dialect.quote_all = (
        dialect.separator.strip() or "\t",
        [["x", "y", "note"]],
        False,
    )
    for row in dialect.rows:
        row.append(default_remark)


def shift_cells(dialect):
    add_remarks(dialect, "")
    dialect.rng.choice(dialect.rows).insert(1, "7")


def add_ditto_marks(dialect):
    add_remarks(dialect, "ok")
    dialect.rows[1][2] = dialect.rows[-1][2] = '"'


def label_as_standards(dialect):
    dialect.labelled, dialect.header = False, [["type", "x", "y"]]
    for index, row in enumerate(dialect.rows):
        row.insert(0, dialect.rng.choice(["Std", "Max", "Standard"]) if index else "Blank")


def add_sentinel(dialect):
    dialect.rows.insert(2, [dialect.rows[2][0], dialect.rng.choice(["-9999", "99999", "-32768"])])


def append_second_table(dialect):
    dialect.rows += [["other", "names"], *(row[::-1] for row in dialect.rows)]


def truncate_with_garbage(dialect):
    dialect.rows[-1][1], dialect.below = dialect.rows[-1][1][:2] + "\0" * 9, []


def add_text_after_quote(dialect):
    dialect.separator, dialect.quote_all, dialect.y[2] = ";", False, "125"
    dialect.rows[2][1] = '"1"2"5"'[: dialect.rng.choice([4, 7])]


# Each corruption, with the cause that the error must name. None means that it must succeed.
TRAPS = [
    (add_thousands_separators, "decimal mark"),
    (mix_decimal_separators, "decimal mark"),
    (shift_cells, "fields, but the table has [34]"),
    (add_ditto_marks, "opens a quote"),
    (label_as_standards, None),
    (add_sentinel, "looks like a code"),
    (append_second_table, "ends the table, but more data"),
    (truncate_with_garbage, r'\\x00" is not a number'),
    (add_text_after_quote, '" is not a number'),
    *(
        (use_dates(item), "more than one order of day")
        for item in ["%y/%m/%d", "%d/%m/%y", "%m-%d-%y"]
    ),
    (use_dates("%Y-%j"), None),
    (use_dates("%Y%m%d"), "could be dates or plain numbers"),
]


@pytest.mark.parametrize("seed", list_seeds(5 * len(TRAPS)))
def test_ambiguous_or_corrupt_file_gives_the_true_line_or_an_error(seed, block_size, tmp_path):
    dialect = Dialect(seed)
    trap, cause = TRAPS[seed % len(TRAPS)]
    trap(dialect)
    (tmp_path / "data").write_bytes(dialect.data())
    arguments = ["fit", "--json", "--errors", "independent", *[tmp_path / "data"] * (seed % 2)]
    result = run_cli(*arguments, data=dialect.data())
    if "decimal mark or a thousands mark" in result.stderr and cause != "decimal mark":
        result = run_cli(*arguments, "--decimal", dialect.mark, data=dialect.data())
    if result.exit_code:
        assert (result.exit_code, result.stdout) == (1, "")
        assert cause, result.stderr
        assert re.search(cause, result.stderr), result.stderr
    else:
        assert_exact(json.loads(result.stdout), dialect.x, dialect.y)


@pytest.mark.parametrize("seed", list_seeds(80))
def test_arbitrary_bytes_give_a_result_or_a_message(seed):
    rng = random.Random(seed)
    pieces = [*b'0123456789.,;\t|  "\n\n\n\r#-e:/%$(x\0\xff']
    data = rng.choice(
        [
            rng.randbytes(rng.randrange(300)),
            bytes(rng.choices(pieces, k=rng.randrange(80))),
            bytes(rng.choice(pieces) if rng.random() < 0.03 else b for b in Dialect(seed).data()),
        ]
    )
    command = rng.choice(
        [["fit"], ["residuals"], ["plot"], ["predict", "--at", "2"], ["check"], ["calibration"]]
    )
    options = rng.choice([[], ["--skip-bad"], ["--x-index"], ["-x", 1, "-y", 2], ["--by", 1]])
    result = run_cli(*command, *options, data=data)
    assert result.exit_code == 0 or (result.stderr.startswith("Error: ") and not result.stdout)
