"""Prints the ANOVA and coefficient tables of an OLS fit, in the layout that R uses."""

from fractions import Fraction

from linfit.fitting.line_fit import LineFit
from linfit.numeric import student
from linfit.numeric.rounding import compute_sqrt, divide_or_none
from linfit.output.console import ReportConsole
from linfit.output.formatting import (
    adapt_symbols,
    build_text_columns,
    format_number,
    format_p,
    format_percent,
)


def print_anova(console: ReportConsole, line: LineFit) -> None:
    """`line` must have OLS errors. Nothing is printed if the residual variance is 0."""
    assert line.residual_summary
    (rss, variance, _), df, digits = line.residual_summary, line.df, console.digits
    if not variance:
        return
    n, _, _, sum_xx, *_ = line.sums.to_fractions()
    sxx, _, syy = line.sums.compute_centred_sums()

    def format_values(*values: Fraction) -> list[str]:
        return [format_number(value, digits) for value in values]

    def format_t_test_p(t: Fraction) -> str:
        magnitude = divide_or_none(*abs(t).as_integer_ratio())
        return format_p(
            0.0 if magnitude is None else student.compute_two_sided_p(magnitude, df), digits
        )

    def build_coefficient_row(name: str, value: Fraction, error: Fraction) -> list[str]:
        return [name, *format_values(value, error, value / error), format_t_test_p(value / error)]

    explained = syy - rss
    f = explained / variance
    console.print_line()
    console.print_line("Analysis of variance (ANOVA), by OLS", "bold")
    console.print_table(
        build_text_columns("source", "df", "sum of squares", "mean square", "F", "p"),
        [
            [
                "regression",
                "1",
                *format_values(explained, explained, f),
                format_t_test_p(compute_sqrt(f)),
            ],
            ["residual", f"{df:,}", *format_values(rss, variance), "", ""],
            ["total", f"{df + 1:,}", *format_values(syy), "", "", ""],
        ],
    )
    console.print_line()
    console.print_line("Tests that each coefficient is 0, by OLS", "bold")
    console.print_table(
        build_text_columns("coefficient", "estimate", "std. error", "t", "p, two-sided"),
        [
            build_coefficient_row(
                "intercept", line.intercept, compute_sqrt(variance * sum_xx / (n * sxx))
            ),
            build_coefficient_row("slope", line.slope, compute_sqrt(variance / sxx)),
        ],
    )
    level = line.model.confidence
    console.print_line()
    console.print_line(
        adapt_symbols(f"Adjusted R² = {format_number(1 - variance * (df + 1) / syy, digits)}")
    )
    critical = format_number(student.compute_critical_value(level, df), digits)
    console.print_line(
        f"Critical t = {critical}, two-sided at {format_percent(level)} on {df:,} df"
    )
