"""Formats a fit's equation, its correlation and a description of its model."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import escape_text
from linfit.fitting.inference import compute_pearson_r_squared, compute_r_squared
from linfit.numeric.rounding import Ratio
from linfit.output.formatting import (
    create_context,
    format_final_result,
    format_interval,
    format_near_one,
    format_number,
    format_percent,
    format_with_error,
    round_to_digits,
)
from linfit.pipeline.fit import DerivedValue, FitResult
from linfit.pipeline.point_set import Timescale
from linfit.pipeline.run_result import RunResult


class _EquationTerms(NamedTuple):
    """a + b·x, with enough digits to reproduce the fitted values."""

    a: Fraction
    b: Fraction
    x: str
    digits: int


def _compute_terms(fit: FitResult, digits: int) -> _EquationTerms:
    line, origin, unit = fit.line, fit.timescale.origin, fit.timescale.unit_size
    assert line
    bounds, x = line.sums.x_range, "ln x" if fit.model.log_x else "x"
    # The intercept in the year 0 is of no use, so measure x from the first year.
    if fit.timescale.is_years:
        origin, unit = Fraction(math.floor(bounds[0])), Fraction(1)
        x = f"(x - {origin})"
    a, b = line.evaluate(origin), line.slope * unit

    # Far from x = 0, the intercept cancels most of slope·x, so more digits are needed.
    low, high = sorted(map(line.evaluate, bounds))
    tolerance = max(-low, high) / 10 ** (digits - 1)
    if high > low:
        tolerance = min(tolerance, (high - low) / 10 ** (digits // 2))
    for precision in range(digits, 120):
        a_error, b_error = (Fraction(round_to_digits(value, precision)) - value for value in (a, b))
        if all(abs(a_error + b_error * (bound - origin) / unit) <= tolerance for bound in bounds):
            break
    return _EquationTerms(a, b, x, precision)


def format_equation(fit: FitResult, digits: int) -> str:
    (a, b, x, digits), y = _compute_terms(fit, digits), "ln y" if fit.model.log_y else "y"
    if fit.through_origin:
        return f"{y} = {format_number(b, digits)}·{x}"
    sign = "-" if b < 0 else "+"
    return f"{y} = {format_number(a, digits)} {sign} {format_number(abs(b), digits)}·{x}"


def format_log_law(fit: FitResult, digits: int) -> str | None:
    """If y is logged, return the equation in data units."""
    if not fit.model.log_y:
        return None
    a, b, x, digits = _compute_terms(fit, digits)
    if (factor := compute_law_factor(a, digits)) is None:
        return None
    slope, factor_text = format_number(b, digits), format_number(factor, digits)
    if fit.model.log_x:
        return f"y = {factor_text}·x^{slope}"
    # Next to a number such as 2e-8, "e^" would be ambiguous.
    return f"y = {factor_text}·{'exp' if 'e' in slope + factor_text else 'e^'}({slope}·{x})"


def compute_law_factor(intercept: Fraction, digits: int) -> Decimal | None:
    """Return exp(intercept), which may lie far outside the range of float64."""
    factor = create_context(digits + 2).exp(round_to_digits(intercept, digits + 20))
    return factor if factor.is_normal(create_context(digits)) else None


def format_r(fit: FitResult, digits: int) -> str:
    return _format_correlation(fit.r, fit.line and compute_pearson_r_squared(fit.line), 2, digits)


def format_r_squared(fit: FitResult, digits: int) -> str:
    return _format_correlation(fit.r_squared, fit.line and compute_r_squared(fit.line), 1, digits)


def _format_correlation(value: float | None, squared: Ratio | None, power: int, digits: int) -> str:
    """`squared` is exactly `value` to this `power`."""
    if value is None or squared is None or abs(value) < 1 - 10.0**-digits:
        return format_number(value, digits)
    return format_near_one(value, (1 - Fraction(*squared)) / power, digits)


class SlopeUnit(NamedTuple):
    """A unit such as "GB per week". Either part is None if it is unknown."""

    numerator: str | None = None
    denominator: str | None = None

    def __str__(self) -> str:
        return (
            escape_text(" ".join(filter(None, [self.numerator, "per", self.denominator])))
            if self.denominator
            else ""
        )


def get_slope_unit(results: RunResult) -> SlopeUnit:
    model, names = results.model, results.names
    y = None if model.log_y else names.y_unit
    x = None if model.log_x else results.timescale.unit or names.x_unit
    if names.y_is_formula and y is None and not results.timescale.unit:
        return SlopeUnit()  # "per m" would imply that y is dimensionless.
    if x == y:
        return SlopeUnit()
    return SlopeUnit(y, x or ("unit of ln x" if model.log_x else "unit of x"))


def format_slope(fit: FitResult, unit: str, digits: int) -> str:
    """Return the slope with its uncertainty and unit, as a report would quote it."""
    text = f"{format_with_error(fit.slope, fit.slope_stderr, digits)} {unit}".rstrip()
    if fit.slope_stderr is None and fit.slope_low is not None:
        bounds = format_interval(fit.slope_low, fit.slope_high, min(digits, 4))
        return f"{text} ({format_percent(fit.model.confidence)}: {bounds})"
    return text


def format_derived(derived: DerivedValue, confidence: float, digits: int) -> str:
    text = f"{derived.name} = {format_final_result(derived.value, derived.stderr, digits)}"
    if derived.stderr is None and derived.low is not None:
        bounds = format_interval(derived.low, derived.high, min(digits, 4))
        return f"{text} ({format_percent(confidence)}: {bounds})"
    return text


def describe_x_unit(timescale: Timescale) -> str | None:
    """Return the unit and origin of x, if they differ from those of its column."""
    if timescale.date_format:
        return f"in {timescale.unit}s since {timescale.first_date}"
    return f"in {timescale.unit}s" if timescale.unit_size != 1 and not timescale.is_years else None


def describe_model(results: RunResult) -> list[str]:
    """Return a sentence on how the model differs from an ordinary fit, if it does."""
    model, names = results.model, results.names
    clauses = [] if model.is_least_squares else [f"by the {model.method.title} method"]
    if "error-ratio" in model.method.supported_options:
        clauses.append(
            f"with an error ratio of {format_number(model.error_ratio or Fraction(1), 6)}"
        )
    if model.through_origin:
        clauses.append("through the origin")
    if model.season:
        clauses.append(f"with a level for each {escape_text(model.season)}")
    if model.steepest:
        clauses.append(f"to the steepest run of {model.steepest:,} values of x")
    if model.log:
        clauses.append(f"on the natural log of {' and '.join(model.log)}")
    if model.has_known_sigma:
        x_errors = f" in y and ±{names.sigma_x} in x" if names.sigma_x else ""
        clauses.append(f"with known errors of ±{names.weights}{x_errors}")
        if names.propagated:
            clauses.append(f"carried through {' and '.join(names.propagated)}")
    elif model.weighting:
        clauses.append(f"weighted by {names.weights or model.weighting}")
    return [f"Fitted {', '.join(clauses)}."] if clauses else []
