"""The rules for robust standard errors. docs/method.md gives their sources.

Each rule returns whether it applies to a fit, the factor by which it multiplies the slope's
variance under ordinary least squares (OLS), and its degrees of freedom.
"""

import math
from typing import NamedTuple

import numpy as np

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.diagnostics.batched_regression import BatchedRegression, FitData
from linfit.diagnostics.result_types import compute_half_width
from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.segmented_reduce import Segments
lazy from linfit.diagnostics.durbin_watson import compute_durbin_watson
lazy from linfit.numeric.distributions import compute_f_tail

_MAX_BATCH_COUNT = 40
MIN_SERIAL_VALUE_COUNT = 8  # A test of autocorrelation needs this many distinct x.
_MIN_DF = 2
# χ² at the 2.5% level, on 1 and on 2 df.
_WHITE_CRITICAL_VALUES = 5.023886187314888, 7.377758908227871
_TIME_ALPHA = 0.05  # The significance level of the Durbin–Watson test if x is time.
_MIN_GAP = 0.25  # A gap above this fraction of the range of x brings in the random-walk error.


class RuleResult(NamedTuple):
    applies: Mask
    factor: Floats
    df: Floats


class Hc2Result(NamedTuple):
    rule: RuleResult
    pivot_shift: Floats  # The shift of the x at which the fitted value has its minimum variance.
    pivot_factor: Floats  # The factor on that variance.
    df_coefficients: Floats  # One row for each fit, as in a DfFunction.


class SerialResult(NamedTuple):
    rule: RuleResult
    is_significant: Mask
    p_value: Floats  # 1 if the test was not made or is far from significant.
    # The lag-one correlation of the residuals. NaN if only the batch means show any.
    correlation: Floats
    batch_ratio: Floats  # The SD of the batch means, divided by its value under independence.


def estimate_hc2(fit: BatchedRegression) -> Hc2Result:
    """Return the HC2 covariance, which applies under heteroscedasticity."""
    sum_by_fit, broadcast = fit.fits.sum, fit.fits.broadcast
    variance, one_minus_leverage = fit.rss / fit.df, 1 - fit.leverage
    # The slope is Σw·y·slope_weights, and the fitted value at the pivot is Σw·y·pivot_weights.
    slope_weights = fit.dx / broadcast(fit.sxx)
    pivot_weights = fit.intercept_leverage / (fit.w * broadcast(np.maximum(fit.intercept_count, 1)))
    squares = fit.point_weights * fit.squares / one_minus_leverage
    slope_variance = sum_by_fit(squares * slope_weights * slope_weights)
    factor = slope_variance * fit.sxx / variance

    applies = (fit.n >= 6) & (fit.fits.max(fit.leverage) <= 0.9999) & (factor > 1.2**2)
    if not applies.any():
        return Hc2Result(RuleResult(applies, factor, factor), factor, factor, factor)
    applies &= (factor > 1.4**2) | _fails_whites_test(fit)
    covariance = sum_by_fit(squares * slope_weights * pivot_weights)
    pivot_variance = (
        sum_by_fit(squares * pivot_weights * pivot_weights) - covariance**2 / slope_variance
    )
    ols_pivot_variance = variance * fit.sum_squares(pivot_weights)
    coefficients = _compute_df_coefficients(fit, pivot_weights, slope_weights)
    return Hc2Result(
        RuleResult(applies, factor, coefficients[:, 1] ** 2 / coefficients[:, -1]),
        -covariance / slope_variance,
        np.where(ols_pivot_variance > 0, np.maximum(pivot_variance, 0) / ols_pivot_variance, 0),
        coefficients,
    )


def _fails_whites_test(fit: BatchedRegression) -> Mask:
    """Apply White's test: n·R² of the squared residuals on x and x²."""
    sum_by_fit = fit.fits.sum
    squares = BatchedRegression(FitData(fit.fits, fit.data.x, fit.squares / fit.counts, fit.counts))
    explained = squares.slope**2 * squares.sxx + squares.sum_squares(squares.quadratic_term)
    # This assumes normal residuals within a bin.
    fourth_powers = sum_by_fit(fit.squares**2 * 3 / (fit.counts + 2))
    statistic = fit.n * explained / (fourth_powers - fit.rss**2 / fit.n)
    fails: Mask = statistic > np.where(
        fit.value_count > 2, _WHITE_CRITICAL_VALUES[1], _WHITE_CRITICAL_VALUES[0]
    )
    return fails


def _compute_df_coefficients(
    fit: BatchedRegression, pivot_weights: Floats, slope_weights: Floats
) -> Floats:
    """Return the coefficients of a DfFunction for each fit.

    The fitted value at a distance t from the pivot is Σw·y·(pivot_weights + t·slope_weights). Its
    HC2 variance is a quadratic form A, and Bell and McCaffrey's df is (tr A)² / tr A².
    """
    sum_by_fit, h = fit.fits.sum, fit.leverage
    level_basis = np.sqrt(fit.intercept_leverage)
    slope_basis = np.sqrt(fit.w / fit.fits.broadcast(fit.sxx)) * fit.dx
    # A point's factor in the HC2 sum is quadratic in t, with these three coefficients.
    scale, point_fraction = fit.w / (1 - h), fit.point_weights / fit.w
    constant, linear = scale * pivot_weights**2, 2 * scale * pivot_weights * slope_weights
    quadratic = scale * slope_weights**2

    def compute_trace(detrended: Floats, right: Floats) -> Floats:
        diagonal = sum_by_fit(detrended * right * point_fraction * (1 - 2 * h))
        detrended, right = detrended * point_fraction, right * point_fraction
        return (
            diagonal
            + fit.sum_intercept_products(detrended * level_basis**2, right * level_basis**2)
            + 2
            * fit.sum_intercept_products(
                detrended * level_basis * slope_basis, right * level_basis * slope_basis
            )
            + sum_by_fit(detrended * slope_basis**2) * sum_by_fit(right * slope_basis**2)
        )

    return np.column_stack(
        [
            sum_by_fit(constant * (1 - h)),
            sum_by_fit(quadratic * (1 - h)),
            compute_trace(constant, constant),
            2 * compute_trace(constant, linear),
            2 * compute_trace(constant, quadratic) + compute_trace(linear, linear),
            2 * compute_trace(linear, quadratic),
            compute_trace(quadratic, quadratic),
        ]
    )


def estimate_shared_error(fit: BatchedRegression) -> RuleResult:
    """Estimate the variance from the level means about a parabola, if there is lack of fit."""
    is_possible = (fit.value_count >= 5) & (fit.value_count <= fit.n / 2)
    if not is_possible.any():
        return RuleResult(is_possible, fit.df, fit.df)
    means = BatchedRegression(fit.level_means)
    df = means.n - 3
    mean_square = means.sum_squares(means.e - means.quadratic_term) / df
    applies = has_lack_of_fit(fit, mean_square, df, is_possible)
    return RuleResult(applies, mean_square / _compute_reference_variance(fit), df)


def _compute_reference_variance(fit: BatchedRegression) -> Floats:
    """Return RSS/(n − 2). Seasonal levels shrink all residuals equally, so they cost no df."""
    return fit.rss / (fit.n - (1 if fit.data.origin else 2))


def has_lack_of_fit(
    fit: BatchedRegression, mean_square: Floats, df: Floats, is_tested: Mask
) -> Mask:
    """Apply the F test of a mean square between levels against the pure error."""
    pure_df = fit.n - fit.level_fits.sizes
    ratios = mean_square / (fit.pure_error / pure_df)
    return _fails_f_test(ratios, df, pure_df, is_tested)


def _fails_f_test(ratios: Floats, df: Floats, other_df: Floats, is_tested: Mask) -> Mask:
    fails = is_tested & (ratios > 1) & (df > 0) & (other_df > 0)
    tests = zip(ratios[fails].tolist(), df[fails].tolist(), other_df[fails].tolist())
    fails[fails] = [compute_f_tail(*test) < SIGNIFICANCE_LEVEL for test in tests]
    return fails


def is_evenly_spaced(fit: BatchedRegression) -> Mask:
    """Return whether x has at least 16 evenly spaced values without ties. A few may be missing."""
    min_step = -fit.fits.max(fit.fits.shift(fit.data.x, -1) - fit.data.x)
    if fit.data.bins:
        min_step[:] = fit.data.bins.min_step
    is_even: Mask = min_step * (fit.n - 1) > 0.8
    return is_even & (fit.n >= 16)


def estimate_serial_error(
    fit: BatchedRegression, is_time: bool, is_forced: bool
) -> SerialResult | None:
    """Apply Santer's effective sample size to the batch means of the residuals."""
    is_possible = fit.value_count >= MIN_SERIAL_VALUE_COUNT
    is_tested = is_possible if is_time else is_evenly_spaced(fit)
    if not (is_possible if is_forced else is_tested).any():
        return None
    levels = BatchedRegression(fit.level_means)
    values = fit.data.bins.value_counts if fit.data.bins else np.ones(len(levels.w))
    batches = BatchedRegression(levels.compute_means(_split_into_batches(levels.fits, values)))

    p_value = compute_durbin_watson(levels).compute_small_p_values(is_tested)
    correlation = np.where(
        p_value < _TIME_ALPHA, _compute_lag_one_correlation(levels, levels.e), np.nan
    )
    batch_p = compute_durbin_watson(batches).compute_small_p_values(
        is_tested & (batches.n < levels.n)
    )
    p_value = np.fmin(p_value, batch_p)
    # Autocorrelation within a bin is not observable, but it inflates the variance of the bin means.
    if fit.data.bins:
        is_overdispersed = has_lack_of_fit(fit, levels.rss / levels.df, levels.df, is_tested)
        p_value, correlation = np.where(is_overdispersed, 0, p_value), correlation * np.nan
    is_significant = p_value < (_TIME_ALPHA if is_time else SIGNIFICANCE_LEVEL)

    size, detrended = batches.n, batches.e - batches.quadratic_term
    # This corrects the small-sample bias of the estimate.
    rho = np.clip((size * _compute_lag_one_correlation(batches, detrended) + 3) / (size - 5), 0, 1)
    df = np.maximum(size * (1 - rho) / (1 + rho) - 3, _MIN_DF)
    variance = _compute_reference_variance(fit)
    rule = RuleResult(
        is_possible if is_forced else is_significant,
        batches.sum_squares(detrended) / df / variance,
        df,
    )
    if (rule.applies & (df == _MIN_DF)).any():
        rule = _apply_gap_rule(rule, levels, values, variance)
    batch_ratio = np.sqrt(batches.rss / batches.df / variance)
    return SerialResult(rule, is_significant, p_value, correlation, batch_ratio)


def _apply_gap_rule(
    rule: RuleResult, levels: BatchedRegression, value_counts: Floats, variance: Floats
) -> RuleResult:
    """Substitute the error of a random walk where x has a gap and that interval is wider.

    The batches cannot show how far the noise drifted within a gap. Each level is the mean of
    `value_counts` values of x, which is more than 1 only for the bins of a summary.
    """
    fits, x, e = levels.fits, levels.data.x, levels.e
    last = fits.starts + fits.sizes - 1
    steps = x - fits.shift(x)
    steps[fits.starts] = np.inf
    drift = (e[last] - e[fits.starts]) / (x[last] - x[fits.starts])
    # Averaging over a bin removes a sixth of its width from the variance of either increment.
    widths = np.minimum(steps, np.append(steps[1:], np.inf)) * (1 - value_counts**-2)
    increment_variances = steps - (widths + fits.shift(widths)) / 6
    steps[fits.starts] = 0
    increments = e - fits.shift(e) - fits.broadcast(drift) * steps
    variance_rate = fits.sum(increments**2 / increment_variances) / levels.df
    tail_sums = fits.sum_preceding(
        levels.wdx / fits.broadcast(np.sqrt(levels.sxx * fits.sum(levels.w)))
    )
    factor = variance_rate * fits.sum(steps * tail_sums**2) * fits.sum(levels.w) / variance

    is_wider = rule.applies & (rule.df == _MIN_DF) & (fits.max(steps) > _MIN_GAP)
    for index in np.flatnonzero(is_wider).tolist():
        is_wider[index] = compute_half_width(factor[index], levels.df[index]) > compute_half_width(
            rule.factor[index], _MIN_DF
        )
    return RuleResult(
        rule.applies,
        np.where(is_wider, factor, rule.factor),
        np.where(is_wider, levels.df, rule.df),
    )


def _split_into_batches(fits: Segments, values: Floats) -> Segments:
    """Split each fit into at most _MAX_BATCH_COUNT runs with equal totals of `values`."""
    count = fits.sum(values)
    ranks = fits.sum_preceding(values) + (values - 1) / 2
    size = np.minimum(count, _MAX_BATCH_COUNT)
    return fits.split_at_changes(np.floor(ranks * fits.broadcast(size) / fits.broadcast(count)))


def _compute_lag_one_correlation(fit: BatchedRegression, residuals: Floats) -> Floats:
    z = residuals * np.sqrt(fit.w)
    return fit.fits.sum(z * fit.fits.shift(z)) / fit.fits.sum(z * z)


def estimate_cross_series_error(
    fit: BatchedRegression, rows: FitData, is_forced: bool
) -> SerialResult:
    """Estimate the error of one series against another. `rows` has dx and e for each date.

    The slope's variance grows only by the autocorrelation that x and the residuals share.
    """
    batches = _split_into_batches(
        rows.fits, rows.bins.value_counts if rows.bins else np.ones(len(rows.w))
    )
    fits, roots = rows.fits.coarsen(batches), np.sqrt(batches.sum(rows.w))
    z = batches.sum(rows.w * rows.y) / roots / fits.broadcast(np.sqrt(fit.rss))
    v = batches.sum(rows.w * rows.x) / roots / fits.broadcast(np.sqrt(fit.sxx))
    k, between, x_between = fits.sizes.astype(float), fits.sum(z * z), fits.sum(v * v)
    correlation = fits.sum(z * fits.shift(z)) / between
    rho = np.clip((k * correlation + 2) / (k - 4), 0, 1)

    is_tested, batch_df = k >= MIN_SERIAL_VALUE_COUNT, k - (fit.n - fit.df).clip(max=2)
    ratio = between / batch_df / (np.maximum(1 - between, 0) / (fit.n - k))
    is_overdispersed = _fails_f_test(ratio, batch_df, fit.n - k, is_tested)
    normal_p = np.array([math.erfc(deviate) / 2 for deviate in (rho * np.sqrt(k / 2)).tolist()])
    p_value = np.where(is_tested, np.where(is_overdispersed, 0, normal_p), 1)
    is_significant = p_value < SIGNIFICANCE_LEVEL

    # At ρ = 1 the errors would be a constant, which does not affect the slope.
    rho = np.minimum(rho, 1 - 2 / k)
    quadratic_form, lagged = x_between.copy(), v  # Σ vᵢ·vⱼ·ρ^|i − j|
    for lag in range(1, _MAX_BATCH_COUNT):
        lagged = fits.shift(lagged)
        quadratic_form += 2 * rho**lag * fits.sum(v * lagged)
    inflation = np.maximum(quadratic_form / x_between, 1)
    # The degrees of freedom that the slope and the mean use.
    lost_df = np.minimum(inflation + (1 + rho) / (1 - rho), 0.6 * k)
    within = np.maximum(1 - between, 0) * np.maximum(1 - x_between, 0)
    rule = RuleResult(
        is_tested if is_forced else is_significant,
        np.maximum(between / (k - lost_df) * quadratic_form * (fit.n - 2) + within, 1),
        np.maximum(k / inflation - 2, _MIN_DF),
    )
    correlation = np.where(k == fit.n, correlation, np.nan)
    return SerialResult(
        rule, is_significant, p_value, correlation, np.sqrt(between / batch_df * fit.df)
    )
