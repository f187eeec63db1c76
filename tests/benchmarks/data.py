"""The benchmark's inputs. All lie about y = 2.4 + 0.3x, so every answer can be checked."""

from typing import NamedTuple

import numpy as np
import polars as pl

SLOPE = 0.3


class Shape(NamedTuple):
    """How a kind of file is written, and what each tool must be told about it."""

    title: str
    separator: str = ","
    decimal: str = "."
    dated: bool = False
    grouped: bool = False
    weighted: bool = False
    logged: bool = False

    @property
    def linfit_options(self):
        return (
            ["--by", "site"] * self.grouped
            + ["--weights", "w"] * self.weighted
            + ["--log", "xy"] * self.logged
        )


SHAPES = {
    "short": Shape("short decimals"),
    "gaps": Shape("short decimals, 1% missing"),
    "dates": Shape("date-times as x", dated=True),
    "groups": Shape("11 columns, 200 quoted groups", grouped=True),
    "many": Shape("20,000 groups", grouped=True),
    "long": Shape("17 digits"),
    "exponents": Shape("19 digits with exponents"),
    "crlf": Shape("CRLF"),
    "commas": Shape("decimal commas", separator=";", decimal=","),
    "aligned": Shape("aligned with spaces", separator=" "),
    "weights": Shape("a column of weights", weighted=True),
    "logs": Shape("log of x and y", logged=True),
}


def write_file(path, kind, rows, seed):
    random, shape = np.random.default_rng(seed), SHAPES[kind]
    x = np.arange(rows) / 86400 if shape.dated else random.uniform(1, 1000, rows)
    y = 2.4 + SLOPE * x + random.normal(0, 0.5, rows)
    if shape.logged:
        y = 11 * x**SLOPE * random.lognormal(0, 0.01, rows)
    frame = pl.DataFrame({"x": x, "y": y})
    if kind not in ("long", "exponents"):
        frame = frame.select(pl.all().round(3))
    options = {"separator": shape.separator, "decimal_comma": shape.decimal == ","}
    if kind == "gaps":
        frame = frame.with_columns(pl.when(pl.Series(random.random(rows) > 0.01)).then("y"))
    elif shape.dated:
        seconds = pl.Series(np.arange(rows) + 1_800_000_000)
        frame = frame.with_columns(x=(seconds * 1000).cast(pl.Datetime("ms")))
        options["datetime_format"] = "%Y-%m-%d %H:%M:%S"
    elif kind == "many":
        frame = add_groups(frame, 20_000, seed)
    elif shape.grouped:
        sites = pl.Series("site", [f"Site {number}, north" for number in range(200)])
        others = {f"c{number}": random.normal(0, 5, rows).round(2) for number in range(8)}
        frame = frame.select(
            sites.gather(np.arange(rows) % 200).shuffle(seed),
            pl.all(),
            **{name: pl.Series(values) for name, values in others.items()},
        )
    elif shape.weighted:
        frame = frame.with_columns(w=random.uniform(0.5, 2, rows).round(2))
    elif kind == "exponents":
        options |= {"float_scientific": True, "float_precision": 18}
    elif kind == "crlf":
        options["line_terminator"] = "\r\n"
    elif kind == "aligned":
        frame = frame.select(pl.all().cast(pl.String).str.pad_start(10))
        options["quote_style"] = "never"
    frame.write_csv(path, **options)


def add_groups(frame, count, seed):
    sites = pl.Series("site", [f"g{number}" for number in range(count)])
    return frame.select(sites.gather(np.arange(len(frame)) % count).shuffle(seed), pl.all())


def build_plain_frame(rows, seed, decimals=3):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 1000, rows)
    frame = pl.DataFrame({"x": x, "y": 2.4 + SLOPE * x + random.normal(0, 0.5, rows)})
    return frame.select(pl.all().round(decimals)) if decimals else frame


def build_format_variants(rows, seed):
    """Return unusually formatted tables by title, each with the options that linfit needs."""
    frame, random = build_plain_frame(rows, seed), np.random.default_rng(seed)
    seconds = pl.Series(np.cumsum(random.integers(1, 600, rows)))
    timestamps = (seconds * 10**6 + random.integers(0, 10**6, rows) + 18 * 10**14).cast(pl.Datetime)

    # From February to April, so that the leap day is looked for.
    log_times = pl.Series(np.arange(rows) * (7 * 10**12 // rows) + 1_801_500_000 * 10**6).cast(
        pl.Datetime
    )
    remarks = pl.Series(random.choice(["ok", "very good", "too hot to touch"], rows))

    def draw_mask(probability):
        return pl.Series(random.random(rows) < probability)

    def format_values(values, form):
        return pl.Series([form(each) for each in values])

    pattern = "%d/%m/%Y %H.%M.%S.%f"
    as_text = pl.all().cast(pl.String)
    return {
        "ctime dates": (
            frame.with_columns(x=format_values(timestamps, lambda each: each.ctime())),
            [],
        ),
        "`--date-format` with `%f`": (
            frame.with_columns(x=format_values(timestamps, lambda each: each.strftime(pattern))),
            ["--date-format", pattern],
        ),
        "90% empty rows": (frame.select(pl.when(draw_mask(0.1)).then(pl.all())), []),
        "`$(1,234.00)`": (
            frame.with_columns(y=format_values(frame["y"], lambda y: f"$({10 * y:,.2f})")),
            [],
        ),
        "hours past 24": (
            frame.with_columns(
                x=format_values(
                    seconds // 60, lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}"
                )
            ),
            [],
        ),
        "40% bad cells, `--skip-bad`": (
            frame.select(as_text).with_columns(
                y=pl.when(draw_mask(0.4)).then(pl.lit("ERR")).otherwise("y")
            ),
            ["--skip-bad"],
        ),
        "syslog dates without a year": (
            frame.with_columns(x=format_values(log_times, lambda each: each.ctime()[4:19])),
            [],
        ),
        "a line break in every cell of notes": (
            frame.with_columns(note=pl.lit("checked twice\nby hand")),
            [],
        ),
        "spaces, with trailing words": (
            frame.select(pl.concat_str("x", "y", remarks, separator=" ").alias("x y note")),
            ["-x", "x", "-y", "y"],
        ),
        "y over 40 decades": (
            frame.with_columns(
                y=format_values(10 ** random.uniform(-20, 20, rows), "{:.6e}".format)
            ),
            [],
        ),
        "a half-empty label column": (
            frame.select(pl.when(draw_mask(0.5)).then(pl.lit("checked")).alias("note"), pl.all()),
            [],
        ),
    }


def build_piecewise_frame(rows, seed):
    """Return a series with four segments."""
    random, x = np.random.default_rng(seed), np.arange(rows)
    y = SLOPE * (x % (rows // 4)) * 400 / rows + random.normal(size=rows)
    return pl.DataFrame({"x": x, "y": y.round(3)})


def build_growth_curves(rows, wells, seed):
    random, x = np.random.default_rng(seed), np.arange(rows)
    rises = (np.tanh((x / rows - random.uniform(0.3, 0.7)) * 9) for _ in range(wells))
    curves = [(each + 1.1 + random.normal(0, 0.01, rows)).round(4) for each in rises]
    return pl.DataFrame({"x": x} | {f"w{number}": each for number, each in enumerate(curves, 1)})
