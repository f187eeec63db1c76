from typing import Any

import click

from linfit.cli.command import GroupedCommand
from linfit.cli.context import CommandContext
from linfit.cli.options import data_options, derive_option, format_options
from linfit.cli.writer import ResultWriter
lazy from linfit.output.calibration_table import print_calibration
lazy from linfit.reports.calibration import CALIBRATION_FIELDS, CALIBRATION_OPTIONS, build_reports


@click.command(
    cls=GroupedCommand, short_help="Report on a set of standards: errors, linearity, limits."
)
@data_options
@derive_option
@format_options
def calibration(**params: Any) -> None:
    """\b
    Examples:
      linfit calibration standards.csv
      linfit calibration run.xlsx --where type=Standard --weights 1/x

    Fit a line to the standards in FILE or standard input, with the known amount as x. Read each
    level back, test the linearity, give the limits of detection, and compare weightings.
    CSV has a row for each level.
    """
    writer, context = ResultWriter(params), CommandContext(params)
    derivations = context.parse_derivations(CALIBRATION_FIELDS)
    with context.open_rereadable() as inputs:
        results = context.run(CALIBRATION_OPTIONS, inputs, derivations)
        rows = build_reports(
            results, inputs, context.request, compares_weightings=writer.format == "table"
        )
    if writer.format == "csv":
        rows = [report._replace(level=level) for report in rows for level in report.levels]
    writer.write(
        results, rows, print_calibration, writer.select_notices(results), results.has_several_fits
    )
