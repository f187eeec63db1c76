from collections.abc import Iterable
from typing import Any

import click

from linfit.cli.command import GroupedCommand, create_option_group
from linfit.cli.context import CommandContext
from linfit.cli.options import (
    data_options,
    derive_option,
    field_options,
    format_options,
    segment_options,
)
from linfit.cli.writer import ResultWriter
from linfit.expressions.derived import list_derived_fields
from linfit.fitting.model_spec import ModelSpec
from linfit.pipeline.accumulate import RunOptions
from linfit.pipeline.fit import FIELDS, FitResult
from linfit.pipeline.run_result import RunResult
lazy from linfit.output.fit_table import print_fits

_EXPLAIN_MESSAGE = (
    "--explain shows the working of one ordinary least squares fit, so it cannot be used with "
    "--through-origin, --weights, --sigma, --season, --method, --by or several fits."
)


@click.command(
    cls=GroupedCommand,
    fields=list(FIELDS),
    short_help="Fit a line; print its slope, intercept and r.",
)
@data_options
@segment_options
@derive_option
@format_options
@create_option_group("Output")(
    "--explain", is_flag=True, help="Add the working and the ANOVA table."
)
@field_options
def fit(explain: bool, **params: Any) -> None:
    """\b
    Examples:
      linfit fit data.csv
      linfit fit data.csv -x time -y load --json
      linfit fit pendulum.xlsx -x L -y 'T^2' --derive 'g=4*pi^2/slope'
      linfit fit timings.csv --log xy --by method
      linfit synth | linfit fit

    Fit y = a + b*x to two columns of FILE, or of standard input.
    """
    writer, context = ResultWriter(params), CommandContext(params)
    if explain:
        _validate_explain(context.request.model, writer.format)
    derivations = context.parse_derivations()
    writer.validate_fields(
        [
            *FIELDS,
            *(name for derivation in derivations for name in list_derived_fields(derivation.name)),
        ]
    )
    run_options = RunOptions(
        prints_errors=writer.uses_diagnostics or bool(derivations),
        compares_slopes=writer.uses_field("equal_slopes_p"),
        unsupported_options=("split", "season", "weights") if explain else (),
    )
    results = context.run(run_options, derivations=derivations)
    if explain and results.has_several_fits:
        raise click.UsageError(_EXPLAIN_MESSAGE)

    def print_table(console: Any, results: RunResult, _: Iterable[FitResult]) -> None:
        print_fits(console, results, explain)

    writer.write(
        results, results.fits, print_table, writer.select_notices(results), results.has_several_fits
    )


def _validate_explain(model: ModelSpec, output_format: str) -> None:
    if output_format != "table":
        raise click.UsageError(
            "--explain adds to the table, so it cannot be used with JSON, CSV or --print."
        )
    if model.through_origin or model.weighting or model.season or not model.is_least_squares:
        raise click.UsageError(_EXPLAIN_MESSAGE)
