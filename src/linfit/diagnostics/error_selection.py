"""Chooses the standard errors of each least-squares line. The widest interval is used."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.diagnostics.result_types import (
    Diagnostic,
    ErrorCandidate,
    ModelTransform,
    ResidualAnalysis,
    compute_half_width,
)
from linfit.diagnostics.retained_points import FitInput
from linfit.fitting.line_fit import Covariance, DfFunction, LineFit, RobustInference
from linfit.numeric.rounding import compute_sqrt
lazy from linfit.diagnostics.fit_chunks import map_fit_chunks
lazy from linfit.diagnostics.residual_analysis import analyze_residuals
lazy from linfit.numeric.distributions import compute_chi_squared_tail


class DiagnosedLine(NamedTuple):
    line: LineFit
    finding: Diagnostic | None = None


def analyze_fits(
    fits: Mapping[int, FitInput],
    utc_offset: int | None = None,
    transforms: Sequence[ModelTransform] = (),
    is_ranked: bool = False,
) -> dict[int, ResidualAnalysis]:
    """Return the analysis of each fit that has residuals. x + `utc_offset` is local time."""
    fits = {index: fit for index, fit in fits.items() if _has_residuals(fit.line)}
    if not fits:
        return {}
    analyses: dict[int, ResidualAnalysis] = {}
    series = next(iter(fits.values())).retained.series
    analyze = partial(analyze_residuals, series=series, transforms=transforms, is_ranked=is_ranked)
    for chunk in map_fit_chunks(analyze, fits, utc_offset):
        analyses |= chunk
    return analyses


def _has_residuals(line: LineFit) -> bool:
    x_low, x_high, y_low, y_high = line.sums.bounds
    has_ranges = x_low < x_high and y_low < y_high and line.sums.n >= 4
    return bool(has_ranges and line.df > 1 and line.residual_summary and line.residual_summary.rss)


def apply_diagnostics(line: LineFit, analysis: ResidualAnalysis | None) -> DiagnosedLine:
    fails_chi_squared = _fails_chi_squared(line)
    if not (analysis or fails_chi_squared):
        return DiagnosedLine(line)
    analysis = analysis or ResidualAnalysis()
    diagnostic = analysis.diagnostic
    if fails_chi_squared and not diagnostic:
        diagnostic = Diagnostic("sigmas", float(compute_sqrt(_compute_variance_ratio(line))))
    if line.model.errors == "serial":
        forced = [candidate for candidate in analysis.candidates if candidate.kind == "serial"]
        return DiagnosedLine(_apply_errors(line, select_widest(forced)), diagnostic)
    if line.model.errors == "independent":
        return DiagnosedLine(line, diagnostic)

    line = _apply_errors(line, _select_errors(line, analysis.candidates, fails_chi_squared))
    is_uneven = line.robust and line.robust.kind == "uneven"
    if is_uneven or (diagnostic and diagnostic.kind == "uneven_scatter"):
        line = line._replace(variance_function=analysis.variance_function)
    return DiagnosedLine(line, diagnostic)


def _get_half_width(candidate: ErrorCandidate) -> float:
    return compute_half_width(candidate.factor, candidate.df)


def select_widest(candidates: Sequence[ErrorCandidate]) -> ErrorCandidate | None:
    return max(candidates, key=_get_half_width, default=None)


def _select_errors(
    line: LineFit, candidates: Sequence[ErrorCandidate], is_scaled: bool
) -> ErrorCandidate | None:
    """Return the widest candidate. With known sigmas, it must also be wider than theirs."""
    residual_errors = ErrorCandidate("scaled", 1.0, line.df)
    widest = select_widest([residual_errors, *candidates]) or residual_errors
    if widest is residual_errors:
        return widest if is_scaled else None
    if line.model.has_known_sigma:
        known_half_width = compute_half_width(1, math.inf)
        return (
            widest
            if Fraction(_get_half_width(widest) / known_half_width) ** 2
            * _compute_variance_ratio(line)
            > 1
            else None
        )
    return widest


def _apply_errors(line: LineFit, selected: ErrorCandidate | None) -> LineFit:
    if selected is None or line.covariance is None:
        return line
    ols_covariance, ratio = line.covariance, _compute_variance_ratio(line)
    # A robust error is never below the OLS error, or below that of known sigmas.
    factor = max(ratio * Fraction(max(selected.factor, 1)), Fraction(1))
    covariance = ols_covariance.scale(factor, selected.df)
    if selected.pivot:
        (low, high), (shift, pivot_factor) = line.sums.x_range, map(Fraction, selected.pivot)
        pivot = ols_covariance.pivot + shift * (high - low)
        pivot_variance = ols_covariance.pivot_variance * ratio * pivot_factor
        df_function = DfFunction(ols_covariance.pivot, high - low, selected.df_coefficients)
        covariance = Covariance(
            covariance.slope_variance, pivot, pivot_variance, selected.df, df_function
        )
    robust = RobustInference(selected.kind, selected.df, ols_covariance, selected.shared_error)
    return line._replace(covariance=covariance, robust=robust)


def _compute_variance_ratio(line: LineFit) -> Fraction:
    """Return the residual variance divided by the variance that the current errors assume."""
    return Fraction(1) if line.chi_squared is None else line.chi_squared / line.df


def _fails_chi_squared(line: LineFit) -> bool:
    if line.chi_squared is None or line.df < 1:
        return False
    return (
        compute_chi_squared_tail(float(min(line.chi_squared, Fraction(10**300))), line.df)
        < SIGNIFICANCE_LEVEL
    )
