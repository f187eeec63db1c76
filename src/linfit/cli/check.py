from typing import Any

import click

from linfit.cli.command import GroupedCommand
from linfit.cli.context import CommandContext
from linfit.cli.options import data_options, format_options, segment_options
from linfit.cli.writer import ResultWriter
from linfit.pipeline.accumulate import MAX_POINT_COUNT, RunOptions
lazy from linfit.output.check_table import print_checks
lazy from linfit.reports.check import generate_check_rows


@click.command(cls=GroupedCommand, short_help="Test whether a straight line suits the data.")
@data_options
@segment_options
@format_options
def check(**params: Any) -> None:
    """\b
    Examples:
      linfit check data.csv
      linfit check standards.csv --weights 1/x --json

    Fit a line to FILE or standard input, and test for curvature, lack of fit, an outlier, uneven
    scatter and serial correlation.
    """
    writer, context = ResultWriter(params), CommandContext(params)
    if not context.request.model.is_least_squares:
        raise click.UsageError(
            "The checks are for least squares. Leave out --method and --sigma-x."
        )
    results = context.run(RunOptions(MAX_POINT_COUNT, "linfit check"))
    writer.write(results, generate_check_rows(results.fits), print_checks, results.warnings)
