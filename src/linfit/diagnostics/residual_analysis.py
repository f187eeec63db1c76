"""Applies the rules for robust errors and the model selection to one chunk of fits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from linfit.diagnostics import alternative_models, robust_errors
from linfit.diagnostics.batched_regression import BatchedRegression, FitData
from linfit.diagnostics.fit_chunks import FitChunk
from linfit.diagnostics.model_advice import build_diagnostics
from linfit.diagnostics.model_selection import ModelSelection
from linfit.diagnostics.result_types import ErrorCandidate, ModelTransform, ResidualAnalysis
from linfit.diagnostics.retained_points import SeriesKind
from linfit.diagnostics.robust_errors import RuleResult, SerialResult
from linfit.fitting.line_fit import SharedError
from linfit.numeric.array_types import Mask

_ROUNDING_RESIDUAL = 1e-12  # Relative to y. A smaller residual is only float64 rounding error.


@np.errstate(all="ignore")
def analyze_residuals(
    chunk: FitChunk,
    series: SeriesKind | None,
    transforms: Sequence[ModelTransform],
    is_ranked: bool,
) -> dict[int, ResidualAnalysis]:
    """Return each fit's analysis by its index. A rank-based fit gets only the serial rule."""
    fit, is_forced = BatchedRegression(chunk.data), chunk.lines[0].model.errors == "serial"
    y_magnitude = np.maximum(abs(chunk.zeros[1]), abs(1 - chunk.zeros[1]))
    has_residuals = fit.fits.max(fit.squares / fit.w) > (_ROUNDING_RESIDUAL * y_magnitude) ** 2
    analyses: dict[int, ResidualAnalysis] = defaultdict(ResidualAnalysis)

    def run_serial_tests(fit: BatchedRegression) -> tuple[SerialResult | None, SerialResult | None]:
        if series is not SeriesKind.ROWS or (fit.data.times is None and chunk.date_bins is None):
            return robust_errors.estimate_serial_error(
                fit, series is SeriesKind.TIME, is_forced
            ), None
        cross_series = robust_errors.estimate_cross_series_error(
            fit, _average_by_date(fit, chunk.date_bins), is_forced
        )
        return robust_errors.estimate_serial_error(
            fit, is_time=False, is_forced=False
        ), cross_series

    tests, adjusted_fit = run_serial_tests(fit), fit
    selection = None if is_ranked else ModelSelection(chunk, fit, *tests)
    if selection and (cycles := selection.get_cycles()):
        adjusted_fit = _remove_seasonality(chunk, fit, cycles)
        tests = run_serial_tests(adjusted_fit)
    # Each rule is relative to the variance of `adjusted_fit`, but OLS uses that of `fit`.
    scale = adjusted_fit.rss / adjusted_fit.df / (fit.rss / fit.df)
    for test in filter(None, tests):
        for index, factor, df in _iterate_applicable(test.rule, has_residuals):
            analyses[index].candidates.append(ErrorCandidate("serial", factor * scale[index], df))
    if selection is None:
        return {chunk.indexes[index]: analysis for index, analysis in analyses.items()}

    for index, factor, df in _iterate_applicable(
        robust_errors.estimate_shared_error(adjusted_fit), has_residuals
    ):
        error = _estimate_variance_components(
            chunk, adjusted_fit, index, factor * scale[index], fit.rss[index] / fit.df[index]
        )
        analyses[index].candidates.append(
            ErrorCandidate("shared", factor * scale[index], df, shared_error=error)
        )
    hc2 = robust_errors.estimate_hc2(fit)
    for index, factor, df in _iterate_applicable(hc2.rule, has_residuals):
        pivot = float(hc2.pivot_shift[index]), float(hc2.pivot_factor[index])
        coefficients = tuple(hc2.df_coefficients[index].tolist())
        analyses[index].candidates.append(
            ErrorCandidate("uneven", factor, df, pivot, None, coefficients)
        )
        analyses[index].variance_function = selection.build_variance_function(index)
    for index, diagnostic in build_diagnostics(selection, transforms):
        if has_residuals[index]:
            analyses[index].diagnostic = diagnostic
            if diagnostic.kind == "uneven_scatter":
                analyses[index].variance_function = selection.build_variance_function(index)
    return {chunk.indexes[index]: analysis for index, analysis in analyses.items()}


def _iterate_applicable(
    rule: RuleResult, has_residuals: Mask
) -> Iterator[tuple[int, float, float]]:
    selected = np.flatnonzero(
        rule.applies & has_residuals & np.isfinite(rule.factor) & (rule.df > 0)
    )
    return zip(selected.tolist(), rule.factor[selected].tolist(), rule.df[selected].tolist())


def _average_by_date(fit: BatchedRegression, date_bins: FitData | None) -> FitData:
    """Return the mean dx and mean residual of each date, in order. A summary has `date_bins`."""
    if date_bins:
        e, dx, _ = alternative_models.evaluate_sample(fit, BatchedRegression(date_bins))
        return date_bins._replace(x=dx, y=e)
    assert fit.data.times is not None
    order = fit.fits.argsort(fit.data.times)
    dates = fit.fits.split_at_changes(fit.data.times[order])
    w, wdx, we = (dates.sum(values[order]) for values in (fit.w, fit.wdx, fit.we))
    return FitData(fit.fits.coarsen(dates), wdx / w, we / w, w)


def _remove_seasonality(
    chunk: FitChunk, fit: BatchedRegression, cycles: dict[int, str]
) -> BatchedRegression:
    """Refit with seasonal levels, so that a cycle is not mistaken for autocorrelation."""
    seconds, seasons = chunk.to_local_seconds(fit.data), np.zeros(len(fit.w), np.intp)
    for cycle in set(cycles.values()):
        has_cycle = np.isin(
            fit.fits.to_codes(),
            [index for index, fit_cycle in cycles.items() if fit_cycle == cycle],
        )
        seasons[has_cycle] = alternative_models.compute_season_codes(seconds[has_cycle], cycle)
    return BatchedRegression(fit.data._replace(seasons=seasons))


def _estimate_variance_components(
    chunk: FitChunk, fit: BatchedRegression, index: int, factor: float, variance: float
) -> SharedError:
    """Estimate the components by one-way ANOVA, with a level's mean weight as its size."""
    level_count, (weight, *_) = (
        int(fit.level_fits.sizes[index]),
        chunk.lines[index].sums.to_fractions(),
    )
    within = float(fit.pure_error[index] / (fit.n[index] - level_count) / variance)
    return SharedError(Fraction(max(factor - within, 0)) * level_count / weight, Fraction(within))
