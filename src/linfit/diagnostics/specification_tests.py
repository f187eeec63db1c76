"""Five specification tests of a least-squares line, computed in float64."""

import math
from typing import NamedTuple

import numpy as np

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.diagnostics.batched_regression import RSS_TOLERANCE, BatchedRegression, FitData
from linfit.diagnostics.durbin_watson import compute_durbin_watson
from linfit.diagnostics.fit_chunks import normalize_zero, to_float_weights, to_season_codes
from linfit.fitting.influence import compute_influence
from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Points
from linfit.notices import Notice, NoticeCode
from linfit.numeric import student
from linfit.numeric.array_types import Floats
from linfit.numeric.distributions import compute_chi_squared_tail, compute_f_tail
from linfit.numeric.rational_array import normalize_to_bounds
from linfit.numeric.segmented_reduce import Categories, Segments

CHECK_NAMES = ("curvature", "lack_of_fit", "outlier", "uneven_scatter", "serial")


class CheckResult(NamedTuple):
    """A skipped test has a `skip_reason` and no p-value. The statistic may be infinite."""

    statistic: float | None = None
    p_value: float | None = None
    point_index: int | None = None  # Set by the outlier test.
    skip_reason: Notice | None = None

    @property
    def has_failed(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE_LEVEL


@np.errstate(all="ignore")
def run_checks(line: LineFit, points: Points, is_time: bool) -> dict[str, CheckResult]:
    assert line.residual_summary
    if not line.residual_summary.rss:
        return dict.fromkeys(
            CHECK_NAMES, CheckResult(skip_reason=Notice(NoticeCode.COLLINEAR_POINTS))
        )
    if line.df < 2:
        return dict.fromkeys(
            CHECK_NAMES, CheckResult(skip_reason=Notice(NoticeCode.TOO_FEW_POINTS))
        )
    influence = compute_influence([line], points)
    fit = _regress_residuals(line, points, influence.residual)
    is_series = is_time or len(fit.levels) == points.size
    skip_reason = Notice(NoticeCode.NOT_A_SERIES)
    results = (
        _check_curvature(fit, line.df),
        _check_lack_of_fit(fit, line.df),
        _check_outlier(influence.studentized, line.df),
        _check_heteroscedasticity(fit),
        _check_autocorrelation(fit) if is_series else CheckResult(skip_reason=skip_reason),
    )
    return dict(zip(CHECK_NAMES, results))


def _regress_residuals(line: LineFit, points: Points, residuals: Floats) -> BatchedRegression:
    """Regress the exact residuals on x, so that nearly collinear points lose no precision."""
    x, (low, high) = normalize_to_bounds(points.x), points.x.numerator_bounds
    order, w, seasons = (
        np.argsort(x, kind="stable"),
        to_float_weights(points),
        to_season_codes(points),
    )
    origin = np.array([normalize_zero(low, high)]), np.zeros(1)
    return BatchedRegression(
        FitData(
            Segments(np.zeros(1, np.intp), points.size),
            x[order],
            residuals[order] / abs(residuals).max(),
            w[order] / w.max(),
            seasons=None if seasons is None else seasons[order],
            origin=origin if line.model.through_origin else None,
        )
    )


def _check_curvature(fit: BatchedRegression, df: int) -> CheckResult:
    """Apply Mandel's F test of a term in x²."""
    square = fit.u * fit.u
    if not fit.sum_squares(fit.orthogonalize(square)) > RSS_TOLERANCE * fit.sum_squares(square):
        return CheckResult(skip_reason=Notice(NoticeCode.TOO_FEW_X_FOR_CURVATURE))
    explained, remaining = (
        fit.sum_squares(values).item()
        for values in (fit.quadratic_term, fit.e - fit.quadratic_term)
    )
    f = explained / remaining * (df - 1) if remaining > RSS_TOLERANCE * explained else math.inf
    return CheckResult(f, compute_f_tail(f, 1, df - 1))


def _check_lack_of_fit(fit: BatchedRegression, df: int) -> CheckResult:
    """Apply the F test of the level means against the pure error of the replicates."""
    level_codes, seasons = fit.levels.to_codes(), fit.data.seasons
    if seasons is not None:
        level_codes = np.unique(level_codes * (seasons.max() + 1) + seasons, return_inverse=True)[1]
    levels, pure_df = Categories(level_codes), len(level_codes) - int(level_codes.max()) - 1
    if not pure_df:
        return CheckResult(skip_reason=Notice(NoticeCode.NO_REPLICATES))
    if pure_df >= df:
        return CheckResult(skip_reason=Notice(NoticeCode.TOO_FEW_X_FOR_LACK_OF_FIT))
    means = levels.broadcast(levels.sum(fit.we) / levels.sum(fit.w))
    between, pure = (fit.sum_squares(values).item() for values in (means, fit.e - means))
    if pure <= RSS_TOLERANCE * between:
        return CheckResult(skip_reason=Notice(NoticeCode.IDENTICAL_REPLICATES))
    f = between / (df - pure_df) / (pure / pure_df)
    return CheckResult(f, compute_f_tail(f, df - pure_df, pure_df))


def _check_outlier(studentized: Floats, df: int) -> CheckResult:
    """Test the largest studentized residual, with Bonferroni's correction."""
    magnitudes = np.fmax(abs(studentized), 0)
    largest = float(magnitudes.max())
    p = student.compute_two_sided_p(largest, df - 1) if largest < math.inf else 0.0
    return CheckResult(largest, min(p * len(magnitudes), 1.0), int(magnitudes.argmax()))


def _check_heteroscedasticity(fit: BatchedRegression) -> CheckResult:
    """Apply Koenker's Breusch–Pagan test: n·R² of the squared residuals on x."""
    squares, x = fit.squares, fit.data.x
    if not (squares.var() > RSS_TOLERANCE * np.mean(squares**2) and x.var()):
        return CheckResult(skip_reason=Notice(NoticeCode.CONSTANT_RESIDUAL_SIZE))
    statistic = len(x) * float(np.corrcoef(x, squares)[0, 1]) ** 2
    return CheckResult(statistic, compute_chi_squared_tail(statistic, 1))


def _check_autocorrelation(fit: BatchedRegression) -> CheckResult:
    test = compute_durbin_watson(fit)
    return CheckResult(test.statistic.item(), test.compute_p_value(0))
