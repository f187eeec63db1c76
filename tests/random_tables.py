"""Seeded generators of tables, for property tests and for the differential script."""

from datetime import datetime, timedelta

IRREGULAR_KINDS = ["line breaks", "trailing words", "decades", "JSON Lines"]
NUMBER_FORMATS = [
    "{:.2f}",
    "{:.3f}",
    "{:.0f}",
    "{!r}",
    "{:.18e}",
    "{:.3e}",
    "${:.2f}",
    "{:.1f} %",
    "{:9.2f}",
    "$({:,.2f})",
    "{:.1f}ms",
]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f+05:30",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%y",
    "%d %b %Y",
    "%a %b %d %H:%M:%S %Y",
    "%b %d %H:%M:%S",
    "%Y-%m",
    "%H:%M:%S",
]
MISSING_CELLS = ["", "NA", "nan", " ", "-", "***", "#N/A", "-99"]
UNUSUAL_NUMBERS = [
    "1.23456789012",
    "0.30000000000000001",
    "1." + "0" * 45 + "1",
    "123456789012345678901234567890123456",
    "9" * 60,
    "1e-50",
    "1.5e300",
    "12E1",
    "1.5D2",
    "0e-400",
    "(2.5)",
    "−7",
    "+4",
    " 5 ",
    "0",
    "-3",
    "1 234.5",
    "1.5s",
    "12.5*",
]
INVALID_CELLS = [
    "inf",
    "1e-400",
    "1e400",
    "7..1",
    "1_0",
    "#DIV/0!",
    "0" * 120,
    "1.5x",
    '"',
    "2027-02-30",
    "oops",
    "E12",
    "4\0\0",
]
LABELS = [
    "a",
    "b",
    " b",
    "c, d",
    'e "f"',
    "",
    "NA",
    "é",
    "e\u0301",
    "x^",
    "Max",
    "Std",
    "Median",
    "two\n1,2,3\nlines",
]


def generate_table(rng, row_count=None):
    """Return delimited text with unusual rows at random positions, and options to fit it."""
    separator = rng.choice([",", ",", ",", ";", "\t", " "])
    decimal_separator = "," if separator == ";" else "."
    names = ["x", "y", *rng.sample(["g", "w", "u", "v", "t"], rng.choice([0, 0, 1, 2, 5]))]
    if rng.random() < 0.6:
        rng.shuffle(names)
    formats = {
        name: rng.choice(NUMBER_FORMATS[:2] if rng.random() < 0.5 else NUMBER_FORMATS)
        for name in names
    }
    date_format = rng.choice(DATE_FORMATS) if rng.random() < 0.25 else None
    labels = rng.sample(LABELS, 3)
    start = datetime(2027, 1, 13)

    def generate_cell(name, index):
        if name == "g":
            return rng.choice(labels)
        if name == "x" and date_format:
            step = 7 if date_format.startswith("%H") else 190_001.25 / (1 + (row_count or 0) // 500)
            return (start + timedelta(seconds=step * index)).strftime(date_format)
        return formats[name].format(rng.uniform(1, 1000)).replace(".", decimal_separator)

    def format_line(cells):
        special = {separator, '"', "\n"}
        quoted = (
            '"' + text.replace('"', '""') + '"'
            if text != '"' and (special & set(text) or (separator == " " and not text))
            else text
            for text in cells
        )
        return rng.choice([" ", "  ", "\t"] if separator == " " else [separator]).join(quoted)

    rows = [
        [generate_cell(name, index) for name in names]
        for index in range(row_count or rng.randint(20, 90))
    ]
    for cells in (
        MISSING_CELLS,
        MISSING_CELLS,
        UNUSUAL_NUMBERS[: 0 if date_format else None],
        INVALID_CELLS[: rng.choice([0, 0, 99])],
    ):
        for _ in range(rng.randrange(3) if cells else 0):
            rng.choice(rows)[rng.randrange(len(names))] = rng.choice(cells).replace(
                ".", decimal_separator
            )
    lines = [format_line(row) for row in rows]
    total = format_line(["Total", *rows[0][1:]])
    side_total = format_line(["Sum" if name in "gu" else generate_cell(name, 99) for name in names])
    non_data_lines = [
        side_total,
        "",
        "# note",
        "#" + lines[0],
        format_line(names),
        format_line(["NA"] * len(names)),
        separator,
        separator * (len(names) - 1),
        format_line(["err"] * len(names)),
    ]
    malformed_lines = [
        lines[1] + separator + "9",
        lines[1] + 2 * separator + "9",
        rows[2][0],
        "Text",
        total,
    ]
    malformed_lines += [
        lines[1] + separator,
        format_line([name * 2 for name in names]),
        '"2"5"6"' + lines[1],
    ]
    for _ in range(rng.randrange(4)):
        index = rng.randint(1, len(lines))
        lines[index:index] = [rng.choice(non_data_lines * 4 + malformed_lines)] * rng.choice(
            [1, 1, 3]
        )
    lines += rng.choice(
        [[], [], [total], [side_total], [side_total, "", "End"], ["", "Source: lab"], ["The end"]]
    )
    line_endings = rng.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n"] * 20 + ["\r", "\r\n"]])
    text = "".join(text + rng.choice(line_endings) for text in [format_line(names), *lines])

    y = rng.choice(["y"] * 6 + ["y^2", "2*y-1", "ln(y)/sqrt(y)"])
    options = ["-y", y, *(["--x-index"] if rng.random() < 0.1 else ["-x", "x"])]
    choices = [["--skip-bad"]] * 3 + [["--na", "-99"], ["--log", "y"], ["--lines", ":17"]]
    choices += [["--where", "y>300"], ["--drop", "7"], ["--errors", "serial"]]
    choices += [["--where", "g!=a"]] if "g" in names else []
    choices += [["--by", "g"]] * 4 if "g" in names else []
    choices += [[rng.choice(["--weights", "--sigma"]), "w"]] * 3 if "w" in names else []
    if not date_format:
        choices += [["--x-range", "10..700.5"], ["--log", "xy"]]
        choices += [] if "w" in names else [["--weights", "1/x^2"]]
    for choice in rng.sample(choices, rng.choice([0, 1, 1, 3])):
        options += [] if choice[0] in options else choice
    return text, options


def generate_irregular_lines(kind, rng, row_count=120):
    """Return the lines of a table of one of the IRREGULAR_KINDS, with 2% of unusual cells."""

    def choose_cell(default, *alternatives):
        return rng.choice(alternatives) if rng.random() < 0.02 else default

    rows = [(f"{index}.5", f"{rng.uniform(1, 99):.2f}") for index in range(row_count)]
    if kind == "line breaks":
        notes = [
            '"a\n7,8,b"',
            '"a\n\n#b\n"',
            '"say ""hi""\r\nthen"',
            '5"',
            '"open',
            "plain",
            '"a"\n#c,"d',
        ]
        lines = [
            ",".join([x, choose_cell(y, "", '"1\n2"', "NA"), choose_cell('"a\nb, c"', *notes)])
            for x, y in rows
        ]
        return ["x,y,note", *lines]
    if kind == "trailing words":
        words = ["", "k", "million", "7 up", "NA then", "# note", "ok"]
        names = rng.choice(["x y", "x y note"])
        return [
            names,
            *(
                f"{x} {choose_cell(y, 'err', 'NA', '')}  {choose_cell('very good day', *words)}"
                for x, y in rows
            ),
        ]
    if kind == "decades":
        unusual_cells = ["", "NA", "1e999", "1e-999", "-.5", "1" * 45, "+1E+3", "1e300", "0e0"]
        return [
            "x,y",
            *(f"{x},{choose_cell(f'{y}e{rng.randint(-30, 30)}', *unusual_cells)}" for x, y in rows),
        ]
    unusual_cells = [
        "null",
        '"3.5"',
        "true",
        "01",
        "[1]",
        '"\\u0031"',
        "1e400",
        "1.00000000000000000001",
        '""',
        "NaN",
    ]
    line = '{"x": %s, "at": {"y":%s}, "y": 1, "s": "a,\\"b: 2", "y":%s}'
    return [
        choose_cell(line % (x, y, choose_cell(y, *unusual_cells)), "", "{}", "[1]", '{"y":1,"x":2}')
        for x, y in rows
    ]
