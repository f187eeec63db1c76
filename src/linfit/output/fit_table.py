"""The table of `fit`: one line with its uncertainty, or one row for each of several fits."""

from collections.abc import Iterator
from functools import partial

from linfit.fitting.inference import Uncertainty
from linfit.output.console import ReportConsole
from linfit.output.equation import compute_law_factor, format_r, format_r_squared
from linfit.output.error_names import abbreviate_errors
from linfit.output.formatting import (
    TableColumn,
    adapt_symbols,
    build_text_columns,
    format_final_result,
    format_interval,
    format_number,
    format_p,
    format_p_statement,
    format_percent,
)
from linfit.output.heading import print_footer, print_heading
from linfit.pipeline.fit import FitResult
from linfit.pipeline.run_result import RunResult
lazy from linfit.output.explain import print_derivation

_MIN_DIGITS = 3


def print_fits(console: ReportConsole, results: RunResult, explain: bool) -> None:
    print_heading(console, results, with_slope=True)
    (_print_several_fits if results.has_several_fits else _print_single_fit)(console, results)
    print_footer(console, results)
    if explain:
        print_derivation(console, results.fits[0])


def _print_single_fit(console: ReportConsole, results: RunResult) -> None:
    fit, digits = results.fits[0], console.digits
    intercept = "intercept, year 0" if fit.timescale.is_years else "intercept"
    leading = [
        _format_estimate_row(
            f"slope, per {fit.x_unit}" if fit.x_unit else "slope",
            fit.slope,
            fit.slope_uncertainty,
            digits,
        ),
        ["intercept", "0", "fixed", ""]
        if fit.through_origin
        else _format_estimate_row(intercept, fit.intercept, fit.intercept_uncertainty, digits),
        ["r", format_r(fit, digits), "", ""],
    ]
    rows = leading + [
        [adapt_symbols(label), value, "", ""]
        for label, value in _generate_statistic_rows(fit, digits)
    ]
    if not results.names.x_is_formula:
        rows += [[label, value, "", ""] for label, value in _generate_growth_rows(fit, digits)]
    if fit.line and fit.line.robust and fit.line.robust.ols_covariance:
        rows += _build_ols_rows(fit.ols_fit, digits)
    columns = build_text_columns(
        "", "value", "std. error", f"{format_percent(fit.confidence)} interval"
    )
    console.print_table(columns, rows, lambda row: "bold" if row in leading else "dim")


def _format_estimate_row(
    label: str, value: float | None, uncertainty: Uncertainty, digits: int
) -> list[str]:
    interval = format_interval(uncertainty.low, uncertainty.high, digits)
    return [
        label,
        format_number(value, digits),
        format_number(uncertainty.stderr, digits),
        interval,
    ]


def _build_ols_rows(fit: FitResult, digits: int) -> list[list[str]]:
    """Return the OLS results that R and Excel give, for comparison with the robust ones."""
    assert fit.line
    method = abbreviate_errors(fit.line)
    slope = _format_estimate_row(f"slope, by {method}", fit.slope, fit.slope_uncertainty, digits)
    return [slope, [f"p, by {method}", _format_slope_p(fit, digits), "", ""]]


def _generate_statistic_rows(fit: FitResult, digits: int) -> Iterator[tuple[str, str]]:
    """Yield the statistics that apply to the model."""
    line = fit.line
    assert line
    if line.residual_summary:
        yield "R², uncentred" if line.model.through_origin else "R²", format_r_squared(fit, digits)
    if line.residual_summary or fit.p_value is not None:
        yield f"p, for slope {format_number(fit.null_slope, digits)}", _format_slope_p(fit, digits)
    if fit.chi_squared is not None:
        yield f"χ², {line.df:,} df", format_number(fit.chi_squared, digits)
        if line.df:
            yield "χ²/df", format_number(fit.chi_squared / line.df, digits)
            yield "p, for χ²", format_p(fit.chi_squared_p, digits)
    elif line.residual_summary:
        yield f"residual SD, {line.df:,} df", format_number(fit.residual_sd, digits)


def _generate_growth_rows(fit: FitResult, digits: int) -> Iterator[tuple[str, str]]:
    unit, rate = fit.x_unit, fit.growth_rate
    if rate is not None:
        yield f"growth per {unit or 'unit of x'}", format_number(100 * rate, digits) + "%"
    if time := fit.doubling_time:
        label = "doubling time" if time > 0 else "half-life"
        yield f"{label}, {unit}s" if unit else label, format_number(abs(time), digits)


def _format_slope_p(fit: FitResult, digits: int) -> str:
    return format_p(fit.p_value, digits, is_exact=fit.slope_stderr == 0)


def _print_several_fits(console: ReportConsole, results: RunResult) -> None:
    console.print_table(list(_generate_columns(results)), results.fits, may_round=True)
    if (p := results.fits[0].equal_slopes_p) is not None:
        differs = p < 1 - results.model.confidence
        conclusion = (
            "The slopes differ" if differs else "The data do not show that the slopes differ"
        )
        console.print_line()
        console.print_paragraphs(
            [f"{conclusion}: {format_p_statement(p, 2)} for one slope for all."]
        )


def _generate_columns(results: RunResult) -> Iterator[TableColumn[FitResult]]:
    """Yield the columns that apply to the model."""
    model = results.model
    yield TableColumn(results.names.label_heading or "", lambda fit, _: fit.label)
    yield TableColumn("n", lambda fit, _: f"{fit.n:,}", 4)
    if model.steepest:
        yield TableColumn("x", lambda fit, _: fit.point_set.x_span or "-", 7)
    yield TableColumn("slope", lambda fit, digits: format_number(fit.slope, digits))
    yield TableColumn(f"{format_percent(model.confidence)} interval", _format_slope_interval, 6)
    yield TableColumn("p", lambda fit, _: _format_slope_p(fit, 2), 1)
    yield from _generate_intercept_columns(results)
    if not model.method.is_robust:
        yield TableColumn("r", format_r, 3)
    if model.has_known_sigma:
        yield TableColumn("χ²/df", _format_reduced_chi_squared, 3)
    for index, derived in enumerate(results.fits[0].derived):
        yield TableColumn(derived.name, partial(_format_derived, index))


def _generate_intercept_columns(results: RunResult) -> Iterator[TableColumn[FitResult]]:
    model = results.model
    if model.log == "y" and not results.names.x_is_formula:
        yield TableColumn("growth", _format_growth_rate, 5)
        is_decay = all((fit.slope or 0) <= 0 for fit in results.fits)
        yield TableColumn(
            "half-life" if is_decay else "doubling",
            partial(_format_doubling_time, -1 if is_decay else 1),
            5,
        )
    elif model.through_origin:
        yield TableColumn("uncentred R²", format_r_squared, 2)
    elif model.log_y:
        yield TableColumn(
            "a",
            lambda fit, digits: format_number(
                fit.line and compute_law_factor(fit.line.intercept, digits), digits
            ),
            2,
        )
    elif not results.timescale.is_years:
        yield TableColumn("intercept", lambda fit, digits: format_number(fit.intercept, digits), 2)


def _format_slope_interval(fit: FitResult, digits: int) -> str:
    return format_interval(fit.slope_low, fit.slope_high, max(digits - 2, min(digits, _MIN_DIGITS)))


def _format_growth_rate(fit: FitResult, digits: int) -> str:
    rate = fit.growth_rate
    return "-" if rate is None else format_number(100 * rate, min(digits, 4)) + "%"


def _format_doubling_time(sign: int, fit: FitResult, digits: int) -> str:
    time = fit.doubling_time
    return format_number(time and sign * time, min(digits, 4))


def _format_reduced_chi_squared(fit: FitResult, _: int) -> str:
    df = fit.df
    return format_number((fit.chi_squared or 0) / df if df else None, _MIN_DIGITS)


def _format_derived(index: int, fit: FitResult, digits: int) -> str:
    return adapt_symbols(
        format_final_result(fit.derived[index].value, fit.derived[index].stderr, digits)
    )
