"""The alternative models that a diagnostic can name. Each adds a few parameters to the line.

A model's score is twice the log of its likelihood ratio to the line, minus a penalty.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linfit.diagnostics import robust_errors
from linfit.diagnostics.batched_regression import BatchedRegression
from linfit.fitting.line_fit import VarianceForm
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.calendar import CYCLE_SECONDS, compute_season
from linfit.numeric.float_line import solve_line

MIN_SCORE = 4  # An alternative must exceed this score to be reported.
SEARCHED_CYCLES = ("month", "weekday", "hour")
VARIANCE_FORMS = (
    *(VarianceForm(0, floor, 2) for floor in (0.002, 0.015, 0.1, 0.4)),
    VarianceForm(0, 0.02, 1),
    VarianceForm(0, 0.02, -2),
    VarianceForm(0, 0.3, -2),
    VarianceForm(1, 0.15, 2),
    VarianceForm(0.5, 0.08, 2),
)

_EPSILON = 1e-12
# Of the residual sum of squares. An alternative that explains less is ignored.
_MIN_EXPLAINED_FRACTION = 0.04
_MIN_VALUES_PER_SEGMENT = 3  # Distinct values of x.
MIN_CYCLE_COUNT = 1.7


class Alternative(NamedTuple):
    """Each field has one element per fit. x and y are in units of their ranges."""

    score: Floats
    size: Floats
    location: Floats  # An x, a row ID, or an index into SEARCHED_CYCLES or VARIANCE_FORMS.
    slope_change: Floats | None = None  # The change of the slope under this model.
    residuals: Floats | None = None  # This model's residuals, with one element per point.


def _compute_score(
    fit: BatchedRegression, explained_fraction: Floats, added_count: Floats | int, penalty: Floats
) -> Floats:
    """Return the penalised gain in log-likelihood, with Bartlett's small-sample correction."""
    gain = (fit.df - added_count / 2 - 1) * -np.log(np.maximum(1 - explained_fraction, _EPSILON))
    score: Floats = np.where(
        (fit.df > added_count) & (explained_fraction > _MIN_EXPLAINED_FRACTION),
        gain - penalty,
        -np.inf,
    )
    return score


def _select_better(fit: BatchedRegression, first: Alternative, second: Alternative) -> Alternative:
    is_better = second.score > first.score
    score, size, location = (
        np.where(is_better, new, old) for old, new in zip(first[:3], second[:3])
    )
    assert first.residuals is not None
    assert second.residuals is not None
    best = Alternative(
        score,
        size,
        location,
        residuals=np.where(fit.fits.broadcast(is_better), second.residuals, first.residuals),
    )
    if first.slope_change is None or second.slope_change is None:
        return best
    return best._replace(slope_change=np.where(is_better, second.slope_change, first.slope_change))


def score_autocorrelation(fit: BatchedRegression, residuals: Floats) -> Floats:
    """Return the score of AR(1) errors, or 0 if that is negative."""
    fits, z = fit.fits, residuals * np.sqrt(fit.w)
    squares, cross = fits.sum(z * z), fits.sum(z * fits.shift(z))
    inner = squares - z[fits.starts] ** 2 - z[fits.starts + fits.sizes - 1] ** 2
    rho = np.clip(cross / inner, 0, 1 - 0.5 / fit.n)
    remaining_fraction = np.maximum(
        (squares - 2 * rho * cross + rho * rho * inner) / squares, _EPSILON
    )
    score: Floats = np.fmax(
        np.log(1 - rho * rho) - fit.n * np.log(remaining_fraction) - np.log(fit.n), 0
    )
    return score


def fit_curve(fit: BatchedRegression) -> Alternative:
    """Fit a parabola or a cubic. `size` is its largest signed deviation from the line."""

    def build_alternative(curve_values: Floats, added_count: int) -> Alternative:
        score = _compute_score(
            fit, fit.sum_squares(curve_values) / fit.rss, added_count, added_count * np.log(fit.n)
        )
        furthest = fit.fits.argmax(abs(curve_values))
        return Alternative(
            score, curve_values[furthest], fit.data.x[furthest], residuals=fit.e - curve_values
        )

    square = fit.u * fit.u
    second, third = fit.project_residuals(square, square * fit.u)
    return _select_better(fit, build_alternative(second, 1), build_alternative(second + third, 2))


def fit_break(fit: BatchedRegression) -> Alternative:
    """Fit two separate lines. `location` is the first x of the second."""
    fits, u, wu = fit.fits, fit.u, fit.w * fit.u
    # Normalise each fit's residuals, because all fits share one cumulative sum.
    e = fit.e / fits.broadcast(np.sqrt(fit.rss))
    terms = fit.w, wu, fit.w * e, wu * u, wu * e
    before = [fits.sum_preceding(term) for term in terms]
    after = [fits.broadcast(fits.sum(term)) - sums for term, sums in zip(terms, before)]

    levels = fit.level_fits
    ranks = levels.compute_ranks()
    is_interior = (
        np.minimum(ranks, levels.broadcast(levels.sizes) - ranks) >= _MIN_VALUES_PER_SEGMENT
    )
    is_candidate = np.zeros(len(u), bool)
    is_candidate[fit.levels.starts[is_interior]] = True
    first, second = (
        solve_line(w, wx, wy, wxx, wxy, _EPSILON) for w, wx, wy, wxx, wxy in (before, after)
    )
    explained = np.where(is_candidate, first.explained + second.explained, 0)
    start = fits.argmax(explained)

    early, early_slope = first.intercept[start], first.slope[start]
    late, late_slope = second.intercept[start], second.slope[start]
    lines = np.where(
        np.arange(len(u)) < fits.broadcast(start),
        fits.broadcast(early) + u * fits.broadcast(early_slope),
        fits.broadcast(late) + u * fits.broadcast(late_slope),
    )
    scale, jump = np.sqrt(fit.rss), late - early + (late_slope - early_slope) * u[start]
    score = _compute_score(fit, explained[start], 3, 3 * np.log(fit.n))
    return Alternative(score, jump * scale, fit.data.x[start], late_slope * scale, e - lines)


def compute_season_codes(seconds: Floats, cycle: str) -> Indexes:
    seasons: Indexes = compute_season(np.floor(seconds + 0.5).astype(np.intp), cycle)
    return seasons


def fit_seasonality(fit: BatchedRegression, seconds: Floats) -> Alternative:
    """Fit a level per season, or an annual sinusoid. `size` is the peak-to-peak amplitude."""
    no_score = np.full(len(fit.fits), -np.inf)
    best = Alternative(no_score, no_score, no_score, no_score, fit.e)
    for alternative in _fit_seasonal_alternatives(fit, seconds):
        best = _select_better(fit, best, alternative)
    return best


def _fit_seasonal_alternatives(fit: BatchedRegression, seconds: Floats) -> Iterator[Alternative]:
    fits, log_n = fit.fits, np.log(fit.n)
    span = fits.max(seconds) - seconds[fits.starts]
    for index, cycle in enumerate(SEARCHED_CYCLES):
        is_long = span >= MIN_CYCLE_COUNT * CYCLE_SECONDS[cycle]
        if not is_long.any():
            continue
        seasonal_fit = BatchedRegression(
            fit.data._replace(y=fit.e, seasons=compute_season_codes(seconds, cycle))
        )
        offsets = fit.e - seasonal_fit.e - fit.dx * fits.broadcast(seasonal_fit.slope)
        added_count = seasonal_fit.intercept_count - 1
        is_possible = is_long & (added_count > 0)
        score = _compute_score(
            fit, 1 - seasonal_fit.rss / fit.rss, added_count, added_count * log_n
        )
        amplitude = fits.max(offsets) + fits.max(-offsets)
        location = np.full(len(fits), float(index))
        alternative = Alternative(
            np.where(is_possible, score, -np.inf),
            amplitude,
            location,
            seasonal_fit.slope,
            seasonal_fit.e,
        )
        yield alternative
        if cycle == "month":
            angles = seconds * (2 * np.pi / CYCLE_SECONDS[cycle])
            wave = np.add(*fit.project_residuals(np.cos(angles), np.sin(angles)))
            score = _compute_score(
                fit, fit.sum_squares(wave) / fit.rss, 2, 2 * log_n + MIN_SCORE / 2
            )
            yield alternative._replace(
                score=np.where(is_possible, score, -np.inf), residuals=fit.e - wave
            )


class MostOutlyingPoint(NamedTuple):
    """For each fit, the point with the largest studentized residual."""

    point_index: Indexes
    rss_fraction: Floats  # The fraction of the residual sum of squares that it causes.
    deleted_residual: Floats
    slope_change: Floats  # The change of the slope if it is removed.


def find_most_outlying(full_fit: BatchedRegression, points: BatchedRegression) -> MostOutlyingPoint:
    """`points` are those of `full_fit`, or a sample of them."""
    fits = points.fits
    e, dx, leverage = evaluate_sample(full_fit, points)
    deleted_residuals = e / np.maximum(1 - leverage, 1e-6)
    explained = points.w * e * deleted_residuals
    outlying = fits.argmax(explained)
    change = -(deleted_residuals * points.w * dx)[outlying] / full_fit.sxx
    return MostOutlyingPoint(
        outlying, explained[outlying] / full_fit.rss, deleted_residuals[outlying], change
    )


def evaluate_sample(
    full_fit: BatchedRegression, points: BatchedRegression
) -> tuple[Floats, Floats, Floats]:
    """Return the residuals, dx and leverages of sampled points, about the line of all points."""
    if points is full_fit:
        return full_fit.e, full_fit.dx, full_fit.leverage
    dx = points.data.x - (full_fit.data.x - full_fit.dx)[0]
    mean_residual = (full_fit.data.y - full_fit.e - full_fit.slope * full_fit.dx)[0]
    leverage = points.w * ((full_fit.intercept_leverage / full_fit.w)[0] + dx * dx / full_fit.sxx)
    return points.data.y - mean_residual - full_fit.slope * dx, dx, leverage


def fit_outlier(
    fit: BatchedRegression, outlying: MostOutlyingPoint, row_ids: Indexes
) -> Alternative:
    """Fit one parameter for one point. `size` is its deleted residual."""
    score = _compute_score(fit, outlying.rss_fraction, 1, 2 * np.log(fit.n) + 2)
    return Alternative(
        score, outlying.deleted_residual, row_ids.astype(float), outlying.slope_change
    )


def fit_level_means(fit: BatchedRegression, sample_size: Floats) -> Alternative:
    """Fit a mean for each level of x. `size` is the largest deviation of a mean from the line."""
    means, n = fit.level_means, fit.n
    df, pure_df = means.fits.sizes - (n - fit.df), n - means.fits.sizes
    between, within = (fit.rss - fit.pure_error) / df, fit.pure_error / pure_df
    is_material = (between - within) * df > _MIN_EXPLAINED_FRACTION * fit.rss
    is_tested = is_material & (fit.value_count <= n / 2) & (within > _EPSILON * between)
    variance = fit.rss / fit.df
    gain = -df * np.log(between / variance) - pure_df * np.log(within / variance)
    score = np.maximum(gain * sample_size / n - np.log(sample_size), MIN_SCORE + 1e-9)
    outlying = means.fits.argmax(means.w * means.y * means.y)
    fails = robust_errors.has_lack_of_fit(fit, between, df, is_tested)
    return Alternative(np.where(fails, score, -np.inf), means.y[outlying], means.x[outlying])


def fit_variance_function(fit: BatchedRegression) -> Alternative:
    """Select among the VARIANCE_FORMS by restricted likelihood. `size` is the form's scale.

    The score requires a high mean likelihood over all forms, which corrects for the selection.
    """
    constant_deviance = _compute_deviance(fit, fit.w)[0]
    gains, variances = [], []
    for form in VARIANCE_FORMS:
        variances_by_point = evaluate_variance_form(form, fit.data.x)
        deviance, squares = _compute_deviance(fit, fit.w / variances_by_point)
        gains.append(constant_deviance - deviance - fit.fits.sum(np.log(variances_by_point)))
        variances.append(squares / fit.rss)
    table = np.nan_to_num(gains, nan=-np.inf)
    best, gain = table.argmax(axis=0), table.max(axis=0)
    is_likely = gain / 2 + np.log(np.exp((table - gain) / 2).mean(axis=0)) > np.log(10)
    score = np.where(is_likely, gain - np.log(fit.n), np.minimum(gain - np.log(fit.n), MIN_SCORE))
    return Alternative(score, np.choose(best, variances), best.astype(float))


def evaluate_variance_form(form: VarianceForm, x: Floats) -> Floats:
    return (abs(x - form.centre) + form.floor) ** form.power


def _compute_deviance(fit: BatchedRegression, w: Floats) -> tuple[Floats, Floats]:
    """Return −2·(restricted log-likelihood) without Σ ln(1/w), and the RSS, under weights `w`."""
    sum_by_fit, e = fit.fits.sum, fit.e
    # The weights may be largest at x = 0, where this loses least precision.
    x = fit.dx if fit.data.origin else fit.data.x
    wx, we = w * x, w * e
    # Through the origin, the sums are not centred and there is no intercept's weight.
    weight, sum_x, sum_e = (1.0, 0.0, 0.0) if fit.data.origin else map(sum_by_fit, (w, wx, we))
    line = solve_line(weight, sum_x, sum_e, sum_by_fit(wx * x), sum_by_fit(wx * e))
    total_squares = sum_by_fit(we * e)
    rss = np.maximum(total_squares - line.explained, total_squares * 1e-15)
    return fit.df * np.log(rss) + np.log(line.sxx * weight), rss


def compute_sd_by_third(fit: BatchedRegression) -> list[Floats]:
    """Return the RMS of the weighted residuals in each third of the points, ordered by x."""
    levels = fit.levels
    middles = levels.broadcast(fit.fits.compute_ranks()[levels.starts] + levels.sizes / 2)
    thirds = np.floor(3 * middles / fit.fits.broadcast(fit.n))
    return [
        np.sqrt(
            fit.fits.sum(fit.squares * (thirds == index)) / fit.fits.sum(1.0 * (thirds == index))
        )
        for index in range(3)
    ]
