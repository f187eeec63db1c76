"""Selects the model to advise for a diagnostic, by refitting the points under each candidate."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from linfit.diagnostics.batched_regression import BatchedRegression, FitData
from linfit.diagnostics.fit_chunks import FitChunk
from linfit.diagnostics.model_selection import ModelSelection
from linfit.diagnostics.result_types import ADD_INTERCEPT, Diagnostic, ModelTransform
from linfit.numeric.array_types import Floats

_MIN_LOG_GAIN = 10  # A log model must lower the deviance by more than this.
_MAX_R_SQUARED = 0.98  # From this R² up, no log model is advised.
_BREAK_PARAMETER_COUNT = 3


def build_diagnostics(
    selection: ModelSelection, candidates: Sequence[ModelTransform]
) -> Iterator[tuple[int, Diagnostic]]:
    """Yield the index and the diagnostic of each fit that has one."""
    transforms: dict[int, ModelTransform] = {}
    kinds = selection.kinds | dict.fromkeys(selection.find_single_point_shapes(), "outlier")

    def select_fits(*selected: str) -> list[int]:
        return [
            index for index, kind in kinds.items() if kind in selected and index not in transforms
        ]

    for transform in (candidate for candidate in candidates if not candidate.log):
        # Weights can hide a curve, but they do not straighten it.
        indexes = select_fits("uneven_scatter", *["curve"] * (transform == ADD_INTERCEPT))
        transforms |= dict.fromkeys(_find_clean_refits(selection, indexes, transform), transform)
    log_models = [candidate for candidate in candidates if candidate.log]
    transforms |= _select_log_models(
        selection, select_fits("uneven_scatter", "curve", "break"), log_models
    )

    for index, kind in kinds.items():
        if kind == "break" and index in transforms:
            kind = "curve"
        yield (
            index,
            selection.build_diagnostic(index, kind)._replace(transform=transforms.get(index)),
        )


def _select_samples(
    selection: ModelSelection, fit_indexes: list[int]
) -> tuple[FitData, Floats, Floats]:
    """Return the sampled points of some fits, and their x and y measured from the true zero."""
    data = selection.sample.data
    data = data.select(np.isin(data.fits.to_codes(), fit_indexes))
    x_zeros, y_zeros = (data.fits.broadcast(zeros[fit_indexes]) for zeros in selection.chunk.zeros)
    return data, data.x - x_zeros, data.y - y_zeros


def _find_clean_refits(
    selection: ModelSelection, fit_indexes: list[int], transform: ModelTransform
) -> list[int]:
    """Return the fits that have no diagnostic under other weights, or with an intercept."""
    if not fit_indexes:
        return []
    data, x, _ = _select_samples(selection, fit_indexes)
    lines = [selection.chunk.lines[index] for index in fit_indexes]
    if transform.weights_power is None:
        data = data._replace(origin=None)
    else:
        w = x**-transform.weights_power
        data = data._replace(w=w / data.fits.broadcast(data.fits.max(w)))
        model = lines[0].model._replace(weighting="weights" if transform.weights_power else None)
        lines = [line._replace(model=model) for line in lines]
    x_zeros, y_zeros = (zeros[fit_indexes] for zeros in selection.chunk.zeros)
    arrays = FitChunk(fit_indexes, lines, data, (x_zeros, y_zeros), selection.chunk.utc_offset)
    kinds = ModelSelection(arrays, BatchedRegression(data), None, None).kinds
    return [fit_index for index, fit_index in enumerate(fit_indexes) if index not in kinds]


def _select_log_models(
    selection: ModelSelection, fit_indexes: list[int], log_models: Sequence[ModelTransform]
) -> dict[int, ModelTransform]:
    """Return the log model of highest likelihood (Box and Cox 1964), where it is worth advising."""
    fit = selection.fit
    r_squared = 1 / (1 + fit.rss / (fit.slope**2 * fit.sxx))
    fit_indexes = list(compress(fit_indexes, r_squared[fit_indexes] < _MAX_R_SQUARED))
    if not (fit_indexes and log_models):
        return {}
    data, x, y = _select_samples(selection, fit_indexes)
    n, rss = selection.sample.n[fit_indexes], selection.sample.rss[fit_indexes]
    log_x, log_y = np.log(x), np.log(y)
    # A known sigma becomes σ/y under a log of y, which cancels the Jacobian.
    has_sigmas = selection.chunk.lines[0].model.has_known_sigma
    log_y_weights = data.w * y * y if has_sigmas else data.w
    jacobian = 0.0 if has_sigmas else 2 * data.fits.sum(log_y)

    def compute_gain(transform: ModelTransform) -> Floats:
        logged = data._replace(x=log_x) if "x" in transform.log else data
        if "y" in transform.log:
            logged = logged._replace(y=log_y, w=log_y_weights)
        gain: Floats = n * np.log(rss / BatchedRegression(logged).rss)
        return gain - jacobian if "y" in transform.log else gain

    gains = np.nan_to_num([compute_gain(transform) for transform in log_models], nan=-np.inf)
    break_residuals = selection.alternatives[
        "break"
    ].residuals  # They are scaled so that the line's RSS is 1.
    assert break_residuals is not None
    break_gains = -n * np.log(selection.sample.sum_squares(break_residuals)[fit_indexes])
    break_gains -= _BREAK_PARAMETER_COUNT * np.log(n)
    is_break = np.array([selection.kinds[index] == "break" for index in fit_indexes])
    is_advised = gains.max(axis=0) > np.where(
        is_break, np.maximum(break_gains, _MIN_LOG_GAIN), _MIN_LOG_GAIN
    )
    best_models = (log_models[index] for index in gains.argmax(axis=0))
    return dict(compress(zip(fit_indexes, best_models), is_advised))
