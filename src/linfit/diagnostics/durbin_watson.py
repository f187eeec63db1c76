"""The Durbin–Watson test against positive autocorrelation, for many fits at once.

The statistic is d = z′Az / z′z, where z has the weighted residuals and A is the tridiagonal
matrix for which z′Az = Σ(zᵢ − zᵢ₋₁)². Its exact mean and variance under independent errors follow
from A and from Q, an orthonormal basis of the model's columns (Durbin and Watson 1950). p comes
from the beta distribution that has those two moments.
"""

from typing import NamedTuple

import numpy as np

from linfit.diagnostics.batched_regression import BatchedRegression
from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.distributions import compute_beta_cdf
from linfit.numeric.segmented_reduce import Segments

# A statistic less than this many standard deviations below its mean has p above 0.1.
_SCREENING_DEVIATIONS = 1.1


class DurbinWatson(NamedTuple):
    """Each field has one element for each fit."""

    statistic: Floats
    mean: Floats
    variance: Floats

    def compute_p_value(self, fit_index: int) -> float:
        statistic, mean, variance = (float(values[fit_index]) for values in self)
        concentration = max(mean * (4 - mean) / variance - 1, 0.1)
        return compute_beta_cdf(
            statistic / 4, concentration * mean / 4, concentration * (1 - mean / 4)
        )

    def compute_small_p_values(self, is_tested: Mask) -> Floats:
        """Return p where it may be below 0.1 and `is_tested` holds, and 1 elsewhere."""
        threshold = self.mean - _SCREENING_DEVIATIONS * np.sqrt(self.variance)
        indexes = np.flatnonzero(is_tested & (self.statistic < threshold) & (self.variance > 0))
        p_values = np.ones(len(is_tested))
        p_values[indexes] = list(map(self.compute_p_value, indexes.tolist()))
        return p_values


def compute_durbin_watson(fit: BatchedRegression) -> DurbinWatson:
    fits, root_weights = fit.fits, np.sqrt(fit.w)
    differences = _compute_differences(fits, fit.e * root_weights)
    statistic = fits.sum(differences * differences) / fit.rss

    # q is the slope's column of Q, and `level` holds the intercepts' columns, which do not overlap.
    q = fit.dx * root_weights / fits.broadcast(np.sqrt(fit.sxx))
    level = np.sqrt(fit.intercept_leverage)
    differences = _compute_differences(fits, q)
    aq = differences - np.append(differences[1:], 0)
    qaq = fits.sum(q * aq)
    level_trace, level_image_norm, level_gram_norm = _compute_intercept_terms(fit, level)

    trace = 2 * (fit.n - 1) - qaq - level_trace  # tr A − tr Q′AQ
    image_norm = fits.sum(aq * aq) + level_image_norm  # ‖AQ‖²
    gram_norm = qaq**2 + 2 * fit.sum_intercept_products(level * aq, level * aq) + level_gram_norm
    square_trace = 2 * (3 * fit.n - 4) - 2 * image_norm + gram_norm
    mean = trace / fit.df
    return DurbinWatson(
        statistic, mean, 2 * (square_trace - trace * mean) / (fit.df * (fit.df + 2))
    )


def _compute_differences(fits: Segments, values: Floats) -> Floats:
    """Return each value less its predecessor, and 0 at the start of each fit."""
    differences = values - fits.shift(values)
    differences[fits.starts] = 0
    return differences


def _compute_intercept_terms(
    fit: BatchedRegression, level: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return tr L′AL, ‖AL‖² and ‖L′AL‖² for the intercepts' columns L.

    With seasons, L has one column for each. They are not built, since there may be a thousand.
    """
    fits, seasons = fit.fits, fit.data.seasons
    if seasons is None:
        differences = _compute_differences(fits, level)
        image = differences - np.append(differences[1:], 0)
        trace = fits.sum(level * image)
        return trace, fits.sum(image * image), trace**2

    diagonal = np.full(len(level), 2.0)
    diagonal[fits.starts] = diagonal[fits.starts + fits.sizes - 1] = 1
    previous_level, previous_seasons = fits.shift(level), np.roll(seasons, 1)
    products = level * previous_level
    lag_one = products * (seasons == previous_seasons)
    lag_two = level * fits.shift(previous_level) * (seasons == np.roll(seasons, 2))
    trace_terms = diagonal * level**2 - 2 * lag_one
    image_terms = (diagonal**2 + diagonal) * level**2 + 2 * lag_two
    image_terms -= 2 * (diagonal + np.roll(diagonal, 1)) * lag_one

    season_count = int(seasons.max()) + 1
    pair_keys = (
        fits.to_codes() * season_count + np.minimum(seasons, previous_seasons)
    ) * season_count
    pair_keys += np.maximum(seasons, previous_seasons)
    pair_indexes, off_diagonal = np.unique_inverse(pair_keys).inverse_indices, products - lag_one
    off_diagonal_norm = fits.sum(
        off_diagonal * np.bincount(pair_indexes, off_diagonal)[pair_indexes]
    )
    gram_norm = fit.sum_intercept_products(trace_terms, trace_terms) + 2 * off_diagonal_norm
    return fits.sum(trace_terms), fits.sum(image_terms), gram_norm
