"""Prints the equation above every table, and the row counts and notices below it."""

from collections.abc import Iterable

from linfit.errors import format_list, pluralize
from linfit.notices import Notice
from linfit.output.equation import (
    describe_model,
    describe_x_unit,
    format_derived,
    format_equation,
    format_log_law,
    format_slope,
    get_slope_unit,
)
from linfit.output.formatting import adapt_symbols
from linfit.output.notices import OMISSION_CODES, render_notice
from linfit.pipeline.fit import FitResult
from linfit.pipeline.run_result import RunResult
lazy from linfit.output.console import ReportConsole

_LOG_MODEL_FORMS = {"y": "y = a·e^(b·x)", "xy": "y = a·x^b", "x": "y = a + b·ln x"}


def print_heading(console: ReportConsole, results: RunResult, with_slope: bool = False) -> None:
    model, labels = results.model, results.names.label_heading
    if labels is None:
        print_equation(console, results, results.fits[0], with_slope)
    else:
        equation = (
            _LOG_MODEL_FORMS[model.log]
            if model.log
            else "y = b·x"
            if model.through_origin
            else "y = a + b·x"
        )
        unit = get_slope_unit(results)
        unit_text = (
            "" if not unit.denominator else f", in {unit}" if unit.numerator else f", {unit}"
        )
        text = f"{equation} for each {labels}; b is the slope{unit_text}"
        console.print_paragraphs([text], "bold cyan")
    console.print_paragraphs(describe_model(results))
    console.print_line()


def print_equation(
    console: ReportConsole, results: RunResult, fit: FitResult, with_slope: bool
) -> None:
    if fit.line:
        digits = console.digits
        for text in filter(None, (format_log_law(fit, digits), format_equation(fit, digits))):
            console.print_line(adapt_symbols(text), "bold cyan")
        if with_slope and fit.slope_low != fit.slope_high:
            meaning = " (± one standard error)" if fit.slope_stderr else ""
            console.print_line(
                adapt_symbols(
                    f"slope = {format_slope(fit, str(get_slope_unit(results)), digits)}{meaning}"
                )
            )
        for derived in fit.derived:
            console.print_line(
                adapt_symbols(format_derived(derived, results.model.confidence, digits)), "bold"
            )


def print_footer(
    console: ReportConsole, results: RunResult, extra_notices: Iterable[Notice] = ()
) -> None:
    console.print_line()
    names, unit_text = results.names, describe_x_unit(results.timescale)
    unit = "point" if len(names.ys) > 1 else "row"
    console.print_paragraphs(
        [
            f"{pluralize(results.point_count, unit)} used from {format_list(names.sources, 4)}.",
            "The columns are x and y."
            if (names.x, names.y) == ("x", "y")
            else f"x is {names.x}; y is {names.y}.",
            *([f"x is measured {unit_text}."] if unit_text else []),
        ],
        "dim",
    )
    for notices, style in (
        ([*results.remarks, *results.error_notices], ""),
        ([*extra_notices, *results.warnings], "yellow"),
    ):
        console.print_paragraphs(
            (render_notice(notice) for notice in notices if notice.code not in OMISSION_CODES),
            style,
        )
