"""Uses float64 error bounds to discard the windows that cannot be the steepest."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from linfit.estimators.search_arrays import compute_relative_weights, find_value_starts
from linfit.fitting.points import Points
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.rational_array import normalize_to_bounds

_ROUNDING_BOUND = 2.0**-50  # The relative error of one term, which takes a few operations.
_MIN_WINDOWS_PER_ROW, _WINDOW_LENGTHS_PER_ROW = 64, 5
_CHUNK_SIZE = 1 << 15  # This many values stay in the processor's cache.


def find_candidate_windows(ascending: Points, length: int) -> tuple[Indexes, list[list[int]]]:
    """Return the indexes of the candidates' points, and each window's span within them."""
    starts = find_value_starts(ascending.x)
    if len(starts) < length:
        return starts, []
    x, y = normalize_to_bounds(ascending.x), normalize_to_bounds(ascending.y)
    w, edges = compute_relative_weights(ascending.w, ascending.size), np.r_[starts, ascending.size]
    replicates = int(np.diff(edges).max())
    if replicates > 1:  # The slope depends only on the weighted mean of the replicates.
        total = np.add.reduceat(w, starts)
        x, y, w = x[starts], np.add.reduceat(w * y, starts) / total, total
    with np.errstate(all="ignore"):
        lower, upper = _compute_slope_bounds(x, y, w, length, replicates)
    selected = np.flatnonzero(~(upper < np.fmax.reduce(lower)))
    first, stop = edges[selected], edges[selected + length]
    depth = np.zeros(ascending.size + 1, np.int32)
    depth[first] += 1
    depth[stop] -= 1
    indexes = np.flatnonzero(np.cumsum(depth))
    windows = np.searchsorted(indexes, np.column_stack([first, stop]))
    return indexes, windows.tolist()


def _compute_slope_bounds(
    x: Floats, y: Floats, w: Floats, length: int, replicates: int
) -> tuple[Floats, Floats]:
    """Return bounds for each slope. Cumulative sums restart in each row to limit their error."""
    count = len(x) - length + 1
    step = min(max(_WINDOW_LENGTHS_PER_ROW * length, _MIN_WINDOWS_PER_ROW), count)
    rows = [
        sliding_window_view(np.pad(values, (0, -count % step), "edge"), step + length - 1)[::step]
        for values in (x, y, w)
    ]
    rows_per_chunk = _CHUNK_SIZE // step + 1
    bounds = [
        _compute_row_bounds(
            [values[start : start + rows_per_chunk] for values in rows], length, replicates
        )
        for start in range(0, len(rows[0]), rows_per_chunk)
    ]
    lower, upper = (np.concatenate(values).ravel()[:count] for values in zip(*bounds))
    return lower, upper


def _compute_row_bounds(rows: list[Floats], length: int, replicates: int) -> tuple[Floats, Floats]:
    x, y, w = rows[0] - rows[0][:, :1], rows[1] - rows[1][:, :1], rows[2]

    def sum_windows(terms: Floats) -> Floats:
        cumulative = np.cumsum(terms, axis=1)
        window_sums = cumulative[:, length - 1 :].copy()
        window_sums[:, 1:] -= cumulative[:, :-length]
        return window_sums

    weighted = w * x
    weight, sum_x = sum_windows(w), sum_windows(weighted)
    sxy = weight * sum_windows(weighted * y) - sum_x * sum_windows(w * y)
    sxx = weight * sum_windows(weighted * x) - sum_x * sum_x

    # Each sum has one rounding error per term of its row, and each value has its own.
    value_error = _ROUNDING_BOUND * replicates
    x_extent, y_extent = x[:, -1:] + value_error, abs(y).max(axis=1, keepdims=True) + value_error
    scale = 4 * w.sum(axis=1, keepdims=True) ** 2
    sum_error = _ROUNDING_BOUND * (x.shape[1] + replicates)
    sxy_error = scale * (sum_error * x_extent * y_extent + value_error * (x_extent + y_extent))
    sxx_error = scale * (sum_error * x_extent * x_extent + 2 * value_error * x_extent)
    max_sxx, min_sxx = sxx + sxx_error, np.maximum(sxx - sxx_error, 0)
    lower, upper = sxy - sxy_error, sxy + sxy_error
    return lower / np.where(lower > 0, max_sxx, min_sxx), upper / np.where(
        upper > 0, min_sxx, max_sxx
    )
