import math
import os
import sys
from collections.abc import Iterable
from typing import Any
lazy import logging

import click

from linfit.cli.command import GroupedCommand, build_callback, create_option_group
from linfit.cli.context import CommandContext
from linfit.cli.options import data_options, derive_option, segment_options
from linfit.errors import LinfitError, escape_text
from linfit.pipeline.accumulate import RunOptions
from linfit.planning.inputs import Input
from linfit.plotting.plot_data import MAX_LINE_COUNT, PlotData, PlotOptions
from linfit.reports.predict import generate_predictions, parse_targets
from linfit.reports.residuals import PointReader
lazy from linfit.output.atomic_write import write_atomically
lazy from linfit.output.serialization import write_notices
lazy from linfit.plotting import matplotlib_backend, terminal_backend

_option = create_option_group("The plot")


def _validate_image_path(path: str) -> str:
    if not path.lower().endswith((".png", ".svg", ".pdf")):
        raise ValueError("the name must end in .png, .svg or .pdf.")
    return path


@click.command(cls=GroupedCommand, short_help="Draw the points and the line.")
@_option(
    "-o",
    "--output",
    metavar="IMAGE",
    callback=build_callback(_validate_image_path),
    help="Write a .png, .svg or .pdf file.",
)
@_option("--residuals", is_flag=True, help="Add a panel of residuals.")
@_option("--qq", is_flag=True, help="Add a normal quantile plot of the residuals.")
@_option("--predicted", is_flag=True, help="Mark the line's value at each x.")
@_option("--title", metavar="TEXT", help="A title above the equation.")
@_option("--x-label", metavar="TEXT", help="The label of the x axis.")
@_option("--y-label", metavar="TEXT", help="The label of the y axis.")
@_option("--at", metavar="X", multiple=True, help="Extend the line to this x, and mark it.")
@_option("--from-y", metavar="Y", multiple=True, help="Extend the line to this y, and mark it.")
@data_options
@segment_options
@derive_option
def plot(output: str | None, **params: Any) -> None:
    """\b
    Examples:
      linfit plot data.csv
      linfit plot data.csv --residuals --title 'Nitrate, 2 March' -o plot.pdf
      linfit synth | linfit plot --predicted -o plot.png

    Fit a line to FILE or standard input, and draw it in the terminal or as an image.
    """
    context = CommandContext(params)
    if output is None:
        with context.open_rereadable() as inputs:
            plot_data = _build_plot_data(context, inputs, params, terminal_backend.DENSITY_SIZE)
        terminal_backend.print_plot(plot_data)
        return
    if any(_is_same_file(output, path) for path in context.paths):
        raise LinfitError(f"{escape_text(output)} is the input. Give the image another name.")
    with write_atomically(output) as stream, context.open_rereadable() as inputs:
        _configure_matplotlib()
        plot_data = _build_plot_data(context, inputs, params, matplotlib_backend.DENSITY_SIZE)
        notices = matplotlib_backend.save_image(plot_data, stream, output[-3:].lower())
    write_notices([*notices, *plot_data.results.warnings])


def _build_plot_data(
    context: CommandContext,
    inputs: Iterable[Input],
    params: dict[str, Any],
    density_size: tuple[int, int],
) -> PlotData:
    plot_options = PlotOptions(*map(params.__getitem__, PlotOptions._fields))
    xs, ys = parse_targets(next(iter(inputs)).plans[0], params["at"], params["from_y"])
    run_options = RunOptions(
        max_line_count=math.inf if plot_options.residuals or plot_options.qq else MAX_LINE_COUNT
    )
    results = context.run(run_options, inputs, context.parse_derivations())
    reader = PointReader(inputs, results, context.progress)
    return PlotData(
        results,
        reader.read_points,
        plot_options,
        density_size,
        reader.read_excluded(),
        generate_predictions(results.fits, xs, ys),
    )


def _configure_matplotlib() -> None:
    """Call this before importing matplotlib, which reads the user's settings on import."""
    os.environ.pop("MPLBACKEND", None)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)


def _is_same_file(output: str, path: str | None) -> bool:
    try:
        return os.path.samestat(os.stat(output), os.stat(path or sys.stdin.fileno()))
    except OSError:
        return False
