"""Prints the derivation of an OLS fit by both textbook formulas, with the numbers substituted."""

from fractions import Fraction

from linfit.fitting.least_squares import fit_least_squares
from linfit.fitting.line_fit import LineFit
from linfit.numeric.rounding import compute_sqrt
from linfit.output.anova import print_anova
from linfit.output.console import ReportConsole
from linfit.output.formatting import adapt_symbols, format_number, round_to_digits
from linfit.pipeline.fit import FitResult

_ROBUST_REMARK = "  These are by OLS; the table leads with robust standard errors"


def print_derivation(console: ReportConsole, fit: FitResult) -> None:
    assert fit.line
    line = fit_least_squares(
        fit.line.sums.rescale_x(fit.timescale.origin, fit.timescale.unit_size), fit.model
    )
    console.print_line()
    for text in [
        *_format_derivation(line, console.digits),
        *([_ROBUST_REMARK] if fit.line.robust else []),
    ]:
        console.print_line(adapt_symbols(text), "" if text.startswith(" ") else "bold")
    print_anova(console, line)


def _format_derivation(line: LineFit, digits: int) -> list[str]:
    n, sum_x, sum_y, sum_xx, sum_xy, sum_yy = line.sums.to_fractions()
    mx, my, mxx, mxy, myy = (value / n for value in (sum_x, sum_y, sum_xx, sum_xy, sum_yy))
    sxx, sxy, syy = line.sums.compute_centred_sums()
    sd_x, sd_y = compute_sqrt(mxx - mx * mx), compute_sqrt(myy - my * my)
    # The second formula subtracts nearly equal numbers, so its inputs need more digits.
    extended_digits = digits + round_to_digits(mxx / (mxx - mx * mx), 1).adjusted()

    def format_value(value: Fraction, precision: int = digits) -> str:
        return format_number(value, precision)

    def format_term(value: Fraction, precision: int = digits) -> str:
        return (
            f"({format_value(value, precision)})" if value < 0 else format_value(value, precision)
        )

    if not syy:
        correlation_steps = ["  y never varies, so r is undefined and b = 0"]
    else:
        r = sxy / compute_sqrt(sxx * syy)
        correlation_steps = [
            "  r = Sxy/√(Sxx·Syy) = "
            f"{format_value(sxy)}/√({format_value(sxx)}·{format_value(syy)}) = {format_value(r)}",
            "  b = r·σy/σx",
            f"    = {format_value(r)}·{format_value(sd_y)}/{format_value(sd_x)} = "
            f"{format_value(line.slope)}",
        ]
    x, y = format_term(mx, extended_digits), format_term(my, extended_digits)
    return [
        f"Sums over n = {line.sums.n:,} points",
        f"  Σx = {format_value(sum_x, extended_digits)}, Σy = "
        f"{format_value(sum_y, extended_digits)}",
        f"  Σx² = {format_value(sum_xx, extended_digits)}, Σxy = "
        f"{format_value(sum_xy, extended_digits)}, Σy² = {format_value(sum_yy, extended_digits)}",
        f"  Sxx = Σx² - (Σx)²/n = {format_value(sxx)}",
        f"  Sxy = Σxy - Σx·Σy/n = {format_value(sxy)}",
        f"  Syy = Σy² - (Σy)²/n = {format_value(syy)}",
        "Means and population standard deviations",
        f"  mean(x) = {format_value(mx, extended_digits)}, mean(y) = "
        f"{format_value(my, extended_digits)}",
        f"  mean(xy) = {format_value(mxy, extended_digits)}, mean(x²) = "
        f"{format_value(mxx, extended_digits)}",
        f"  σx = {format_value(sd_x)}, σy = {format_value(sd_y)}",
        "The slope from the correlation",
        *correlation_steps,
        "The slope from the means",
        "  b = (mean(x)·mean(y) - mean(xy))/(mean(x)² - mean(x²))",
        f"    = ({x}·{y} - {format_term(mxy, extended_digits)})/({x}² - "
        f"{format_term(mxx, extended_digits)}) = {format_value(line.slope)}",
        "The intercept",
        "  a = mean(y) - b·mean(x)",
        f"    = {format_value(my, extended_digits)} - "
        f"{format_term(line.slope, extended_digits)}·{x} = {format_value(line.intercept)}",
        *_format_error_derivation(line, sxx, digits),
    ]


def _format_error_derivation(line: LineFit, sxx: Fraction, digits: int) -> list[str]:
    assert line.residual_summary
    rss, variance, _ = line.residual_summary
    steps = [
        "The scatter and the slope's error",
        f"  SSE = Syy - b·Sxy = {format_number(rss, digits)}",
    ]
    if not variance:
        return [*steps, "  No scatter is left, so there is no t"]
    error, null = compute_sqrt(variance / sxx), line.model.null_slope
    sse, s, se, b = (
        format_number(value, digits) for value in (rss, compute_sqrt(variance), error, line.slope)
    )
    t = format_number((line.slope - null) / error, digits)
    tested = f"(b - b0)/SE(b) = ({b} - {format_number(null, digits)})" if null else f"b/SE(b) = {b}"
    steps += [
        f"  s = √(SSE/(n - 2)) = √({sse}/{line.df}) = {s}",
        f"  SE(b) = s/√Sxx = {s}/√{format_number(sxx, digits)} = {se}",
        f"  t = {tested}/{se} = {t}, on {line.df:,} degrees of freedom",
    ]
    return steps
