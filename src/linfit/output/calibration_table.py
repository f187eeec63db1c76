"""Prints the report of `calibration`."""

from collections.abc import Iterable, Iterator, Sequence

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.errors import escape_text
from linfit.notices import Notice
from linfit.output.equation import describe_model, format_r_squared
from linfit.output.formatting import (
    adapt_symbols,
    build_text_columns,
    format_number,
    format_p,
    format_percent,
    format_with_error,
)
from linfit.output.heading import print_equation, print_footer
from linfit.pipeline.run_result import RunResult
from linfit.reports.calibration import CalibrationReport, StandardLevel
lazy from linfit.output.console import ReportConsole

_LIMIT_DIGITS = 3

# The x-intercept of a standard addition exceeds this fraction of the largest amount.
_MIN_ADDITION_FRACTION = 0.05


def print_calibration(
    console: ReportConsole, results: RunResult, reports: Iterable[CalibrationReport]
) -> None:
    remarks, digits = list[Notice](), console.digits
    for report_index, report in enumerate(reports):
        fit, label = report.fit, report.fit.label
        if report_index:
            console.print_line()
        if label:
            console.print_line(label, "bold underline")
        print_equation(console, results, fit, with_slope=False)
        console.print_paragraphs(describe_model(results))
        if fit.line:
            console.print_paragraphs([_format_coefficients(report, digits)])
            console.print_line()
            header = build_text_columns("x", "n", "mean y", "x read back", "error", "RSD")
            console.print_table(header, [_format_level(level, digits) for level in report.levels])
            console.print_line()
            for name, text in _generate_summary(results, report):
                console.print_line(adapt_symbols(f"{name:<12}{text}"))
        remarks += report.remarks
    print_footer(console, results._replace(remarks=[*results.remarks, *dict.fromkeys(remarks)]))


def _format_coefficients(report: CalibrationReport, digits: int) -> str:
    fit = report.fit
    slope = format_with_error(fit.slope, fit.slope_stderr, digits)
    intercept = format_with_error(fit.intercept, fit.intercept_stderr, digits)
    return f"slope {slope}, intercept {intercept}, R² {format_r_squared(report.fit, digits)}"


def _format_level(level: StandardLevel, digits: int) -> list[str]:
    error, rsd = level.percent_error, level.rsd_percent
    return [
        format_number(level.x, 15),
        str(level.n),
        format_number(level.y_mean, digits),
        format_number(level.x_back, min(digits, 4)),
        "-" if error is None else f"{error:+.1f}%",
        "-" if rsd is None else f"{rsd:.1f}%",
    ]


def _generate_summary(results: RunResult, report: CalibrationReport) -> Iterator[tuple[str, str]]:
    """Yield the heading and text of each line below the table of levels."""
    model, limits = results.model, report.limits
    unit = f" {escape_text(results.names.x_unit)}" if results.names.x_unit else ""

    def format_amount(value: float | None) -> str:
        return "none" if value is None else format_number(value, _LIMIT_DIGITS) + unit

    tests = (
        _format_test("lack of fit", report.lack_of_fit_p),
        _format_test("curvature", report.curvature_p),
    )
    yield "Linearity", "; ".join(tests)
    yield "", f"a check fails at p < {SIGNIFICANCE_LEVEL}"
    if limits.lod is not None:
        sigma = (
            "the SD of one reading of the lowest standard" if model.weighting else "the residual SD"
        )
        yield (
            "ICH Q2",
            f"LOD = 3.3σ/b = {format_amount(limits.lod)}; LOQ = 10σ/b = "
            f"{format_amount(limits.loq)}",
        )
        yield "", f"where σ is {sigma}, and b the slope"
    if limits.din_decision is not None:
        decision, detection, quantitation = map(format_amount, limits[2:])
        yield (
            "DIN 32645",
            f"decision {decision}; detection {detection}; quantitation {quantitation}",
        )
        yield "", f"at {format_percent(model.confidence)}, with k = 3"
    x_intercept = report.fit.x_intercept
    if (
        x_intercept is not None
        and not model.log
        and _is_standard_addition(x_intercept, report.levels)
    ):
        text = format_with_error(x_intercept, report.fit.x_intercept_stderr, 4) + unit
        yield "x-intercept", f"{text} (for a standard addition)"
    if known := {name: error for name, error in report.weightings.items() if error is not None}:
        errors = (f"{name} {format_number(error, _LIMIT_DIGITS)}%" for name, error in known.items())
        yield "Weights", f"{'; '.join(errors)} (mean absolute error)"


def _is_standard_addition(x_intercept: float, levels: Sequence[StandardLevel]) -> bool:
    """Return whether the first level is 0 and still has a clear signal."""
    return levels[0].x == 0 and -x_intercept > _MIN_ADDITION_FRACTION * (levels[-1].x or 0)


def _format_test(name: str, p: float | None) -> str:
    if p is None:
        return f"{name} not tested"
    return f"{name} {'fails' if p < SIGNIFICANCE_LEVEL else 'passes'} (p = {format_p(p, 2, True)})"
