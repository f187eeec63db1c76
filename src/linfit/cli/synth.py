import sys
from contextlib import ExitStack, closing
from typing import Any

import click
from click.core import ParameterSource

from linfit.cli.command import Decorator, GroupedCommand, build_callback, create_option_group
from linfit.cli.options import parse_decimal
from linfit.output.progress import ProgressBar
lazy from linfit.output.atomic_write import write_atomically
lazy from linfit.synthetic import PointGenerator, SynthSettings

_option = create_option_group("Options")


def _create_number_option(name: str, default: str, text: str) -> Decorator:
    return _option(
        name,
        metavar="NUMBER",
        default=default,
        show_default=True,
        callback=build_callback(parse_decimal),
        help=text,
    )


@click.command(cls=GroupedCommand, short_help="Generate points on a known line.")
@_create_number_option("--slope", "0.3", "The line's slope.")
@_create_number_option("--intercept", "2.4", "The value of y at x = 0.")
@_create_number_option("--start", "0", "The first x.")
@_create_number_option("--stop", "5", "The last x, if it is on the grid.")
@_create_number_option("--step", "0.1", "The step in x.")
@_option(
    "-n", "rows", metavar="N", type=click.IntRange(1), help="Make N rows instead of using a step."
)
@_create_number_option("--noise", "0", "The standard deviation of normal noise in y.")
@_option("--seed", metavar="N", type=click.IntRange(0), help="Make the noise repeatable.")
@_option("-o", "--output", metavar="FILE", help="Write a file instead of standard output.")
def synth(output: str | None, **settings: Any) -> None:
    """\b
    Examples:
      linfit synth | linfit fit
      linfit synth --slope -2 --noise 0.5 --seed 1 -n 200 -o data.csv

    Print x,y points that lie exactly on a line, as CSV.
    """
    step_source = click.get_current_context().get_parameter_source("step")
    if settings["rows"] and step_source is not ParameterSource.DEFAULT:
        raise click.UsageError(
            "-n and --step cannot be used together, because each sets the spacing."
        )
    if settings["noise"] < 0:
        raise click.UsageError("--noise is a standard deviation, so it cannot be negative.")
    generator = PointGenerator(SynthSettings(**settings))
    with ExitStack() as stack:
        is_file = output is not None and output != "-"
        stream = (
            stack.enter_context(write_atomically(output))
            if output and is_file
            else sys.stdout.buffer
        )
        progress = stack.enter_context(closing(ProgressBar("Writing")))
        for row_count, text in generator.generate_csv():
            stream.write(text)
            if is_file:  # In a pipeline, the reading command shows the progress bar.
                progress(row_count, generator.row_count)
