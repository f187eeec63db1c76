import sys
from typing import Any

import click

from linfit.cli.command import GroupedCommand, create_option_group
from linfit.cli.context import CommandContext
from linfit.cli.options import data_options, format_options, segment_options
from linfit.cli.writer import ResultWriter
from linfit.notices import Notice, NoticeCode
from linfit.output.residual_records import write_residuals
from linfit.pipeline.accumulate import RunOptions
lazy from linfit.output import serialization
lazy from linfit.output.residual_table import print_residuals
lazy from linfit.reports.residuals import PointReader


@click.command(cls=GroupedCommand, short_help="List each point's residual and influence.")
@data_options
@segment_options
@format_options
@create_option_group("Output")(
    "--keep", metavar="COL", multiple=True, help="Show this column too. Repeatable."
)
def residuals(**params: Any) -> None:
    """\b
    Examples:
      linfit residuals data.csv > residuals.csv
      linfit residuals data.csv --keep name --format table

    Fit a line to FILE or standard input, and print a CSV row for each point: its fitted value,
    residual, leverage, studentized residual, Cook's distance and leave-one-out error.
    Under --log, these and the logged columns are natural logs.
    """
    writer, context = ResultWriter(params, "csv"), CommandContext(params)
    with context.open_rereadable() as inputs:
        results = context.run(RunOptions(runs_diagnostics=False), inputs)
        if sys.stdout.isatty():
            context.progress.disable()  # The bar would be drawn between the rows.
        batches = PointReader(inputs, results, context.progress).read_residuals()
        logged, notices = " and ".join(results.model.log or ""), list[Notice]()
        if not results.model.is_least_squares:
            notices.append(Notice(NoticeCode.NO_INFLUENCE))
        if writer.format == "table":
            if logged:
                notices.append(Notice(NoticeCode.LOGGED_RESIDUALS, axes=logged))
            print_residuals(writer.create_console(), results, batches, notices)
            return
        write_residuals(batches, results.names.kept, writer.format)
    serialization.write_notices([*notices, *results.warnings])
