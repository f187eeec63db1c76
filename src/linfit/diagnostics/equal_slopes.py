"""The test of equal slopes across several lines, computed in float64."""

import math
from collections.abc import Sequence

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.fitting.line_fit import LineFit
lazy from linfit.numeric.distributions import compute_chi_squared_tail, compute_f_tail


def compute_equal_slopes_p(lines: Sequence[LineFit]) -> float | None:
    """Use analysis of covariance for OLS lines with equal variances, and Welch's test otherwise."""
    if len(lines) < 2:
        return None
    try:
        if all(map(_has_ols_errors, lines)):
            rss_values = [
                float(line.residual_summary.rss) for line in lines if line.residual_summary
            ]
            is_ols_requested = lines[0].model.errors == "independent"
            if is_ols_requested or not _fails_bartletts_test(
                rss_values, [line.df for line in lines]
            ):
                return _compute_ancova_p(lines, rss_values)
        return _compute_welch_p([line for line in lines if line.covariance])
    except ArithmeticError, ValueError:
        return None  # A line has no df or no standard errors, or a value overflows float64.


def _has_ols_errors(line: LineFit) -> bool:
    return line.residual_summary is not None and not (line.robust or line.model.has_known_sigma)


def _fails_bartletts_test(rss_values: Sequence[float], dfs: Sequence[int]) -> bool:
    """Return whether Bartlett's test finds that the residual variances differ."""
    pairs = [(rss, df) for rss, df in zip(rss_values, dfs) if df]
    if len(pairs) < 2 or not all(rss for rss, _ in pairs):
        return False
    total_df = sum(dfs)
    statistic = total_df * math.log(math.fsum(rss_values) / total_df)
    statistic -= math.fsum(df * math.log(rss / df) for rss, df in pairs)
    correction = 1 + (math.fsum(1 / df for _, df in pairs) - 1 / total_df) / (3 * (len(pairs) - 1))
    return compute_chi_squared_tail(statistic / correction, len(pairs) - 1) < SIGNIFICANCE_LEVEL


def _compute_ancova_p(lines: Sequence[LineFit], rss_values: Sequence[float]) -> float | None:
    df = sum(line.df for line in lines)
    variance = math.fsum(rss_values) / df
    if not variance:
        return 0.0 if len({line.slope for line in lines}) > 1 else None
    unscaled_variances = (
        float(line.residual_summary.unscaled_covariance.slope_variance)
        for line in lines
        if line.residual_summary
    )
    weights = [1 / (variance * unscaled) for unscaled in unscaled_variances]
    return compute_f_tail(_compute_slope_mean_square(lines, weights), len(lines) - 1, df)


def _compute_welch_p(lines: Sequence[LineFit]) -> float:
    """Weight each slope by its own variance. With known sigmas, this is the χ² test."""
    covariances, k = [line.covariance for line in lines if line.covariance], len(lines)
    weights = [1 / float(covariance.slope_variance) for covariance in covariances]
    total = math.fsum(weights)
    correction = math.fsum(
        (1 - w / total) ** 2 / covariance.df for w, covariance in zip(weights, covariances)
    ) / (k * k - 1)
    f = _compute_slope_mean_square(lines, weights) / (1 + 2 * (k - 2) * correction)
    return compute_f_tail(f, k - 1, 1 / (3 * correction) if correction else math.inf)


def _compute_slope_mean_square(lines: Sequence[LineFit], weights: Sequence[float]) -> float:
    """Return the weighted mean square of the slopes about their weighted mean."""
    slopes = [float(line.slope) for line in lines]
    common = math.fsum(w * b for w, b in zip(weights, slopes)) / math.fsum(weights)
    mean_square = math.fsum(w * (b - common) ** 2 for w, b in zip(weights, slopes)) / (
        len(lines) - 1
    )
    if math.isnan(mean_square):
        raise ArithmeticError
    return mean_square
