from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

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
from linfit.expressions.derived import (
    X,
    Y,
    list_derived_fields,
    parse_derivations,
    split_definitions,
)
from linfit.expressions.parser import collect_variables
from linfit.notices import Notice
from linfit.output.predict_table import print_predictions
from linfit.pipeline.accumulate import RunOptions
from linfit.pipeline.run_result import RunResult
from linfit.reports.error_propagation import derive_from_predictions
from linfit.reports.predict import (
    AT_FIELDS,
    FROM_Y_FIELDS,
    PredictionRow,
    generate_predictions,
    parse_targets,
)
lazy from linfit.reports.prediction_input import PredictionInput

_option = create_option_group("What to predict")
_ALL_FIELDS = list(dict.fromkeys(FROM_Y_FIELDS[:5] + AT_FIELDS))
_FILE = click.Path(readable=False, allow_dash=True)


@click.command(
    cls=GroupedCommand, fields=_ALL_FIELDS, short_help="Find y at a new x, or x from a measured y."
)
@_option("--at", metavar="X", multiple=True, help="Find y at this x or date. Repeatable.")
@_option("--from-y", metavar="Y", multiple=True, help="Find x from this y. Repeatable.")
@_option("--at-file", metavar="FILE", type=_FILE, help="Find y for each row of a file of x.")
@_option("--from-y-file", metavar="FILE", type=_FILE, help="Find x for each row of a file of y.")
@_option(
    "--replicates", metavar="M", type=click.IntRange(1), help="Each Y is the mean of M readings."
)
@_option("--sample", metavar="COL", help="Rows of that file with the same label are replicates.")
@data_options
@segment_options
@derive_option
@format_options
@field_options
def predict(**params: Any) -> None:
    """\b
    Examples:
      linfit predict data.csv --at 12 --at 15
      linfit predict disk.csv --at 2027-06-01 --require 'y_high<1000'
      linfit predict standards.csv --from-y 0.412 --replicates 3
      linfit predict standards.csv --from-y-file samples.csv --sample name

    Fit a line to FILE or standard input, and use it. X and Y are in the data's own units.
    """
    writer = ResultWriter(params)
    options = _PredictOptions(*(params[name] for name in _PredictOptions._fields))
    options.validate()
    context = CommandContext(params)
    output_fields = AT_FIELDS if options.role == "x" else FROM_Y_FIELDS
    formulas = split_definitions(context.formulas, output_fields)
    writer.validate_fields(
        [*output_fields, *(field for name in formulas for field in list_derived_fields(name))]
    )
    with ExitStack() as stack:
        results, predictions, file_notices = _run_predictions(options, context, formulas, stack)
        row_notices: dict[Notice, None] = {}
        if writer.format != "json":  # JSON has the notices in its records.
            predictions = _collect_notices(predictions, row_notices)
        notices = chain(row_notices, file_notices, writer.select_notices(results))
        writer.write(
            results, predictions, partial(print_predictions, extra_notices=file_notices), notices
        )


class _PredictOptions(NamedTuple):
    at: tuple[str, ...]
    from_y: tuple[str, ...]
    at_file: str | None
    from_y_file: str | None
    replicates: int | None
    sample: str | None

    @property
    def role(self) -> str:
        """ "x" or "y": the variable whose values are given."""
        return "x" if self.at or self.at_file else "y"

    def validate(self) -> None:
        if sum(map(bool, (self.at, self.from_y, self.at_file, self.from_y_file))) != 1:
            raise click.UsageError("Give one of --at X, --from-y Y, --at-file and --from-y-file.")
        if self.replicates and self.role == "x":
            raise click.UsageError("--replicates counts readings of y, so it requires --from-y.")
        if self.sample is not None and not self.from_y_file:
            raise click.UsageError("--sample names a column of the file that --from-y-file gives.")
        if self.sample is not None and self.replicates:
            raise click.UsageError("--sample counts the readings itself. Leave out --replicates.")


def _run_predictions(
    options: _PredictOptions, context: CommandContext, formulas: dict[str, str], stack: ExitStack
) -> tuple[RunResult, Iterable[PredictionRow], list[Notice]]:
    """Return the fits, the predictions, and the notices about a file of values."""
    file, replicates = options.at_file or options.from_y_file, options.replicates or 1
    if file == "-" and None in context.paths:
        raise click.UsageError("Only one of the two files can come from standard input.")
    inputs = context.open_inputs()
    # Open the input first, so that an invalid value is reported before a long read.
    first = next(inputs)
    xs, ys = parse_targets(first.plans[0], options.at, options.from_y)
    prediction_input = None
    if file:
        prediction_input = PredictionInput(
            None if file == "-" else file,
            options.role,
            first,
            context.options,
            stack,
            formulas,
            options.sample,
        )
    derivations = (
        prediction_input.derivations if prediction_input else parse_derivations(formulas, (X, Y))
    )
    if first.plans[0].date_format and any(
        X in collect_variables(derivation.node) for derivation in derivations
    ):
        raise click.UsageError("--derive cannot use x, because x holds dates.")
    results = context.run(RunOptions(), chain([first], inputs))
    predictions: Iterable[PredictionRow]
    if prediction_input:
        prediction_input.validate_columns(results)
        predictions = prediction_input.generate_predictions(results, replicates)
    else:
        predictions = list(generate_predictions(results.fits, xs, ys, replicates))
    if derivations:
        predictions = derive_from_predictions(predictions, derivations)
    return results, predictions, prediction_input.notices if prediction_input else []


def _collect_notices(
    predictions: Iterable[PredictionRow], notices: dict[Notice, None]
) -> Iterator[PredictionRow]:
    for prediction in predictions:
        notices.update(dict.fromkeys(prediction.result.notes))
        yield prediction
