"""Finds change points by binary segmentation.

Each step splits the segment that lowers the residual sum of squares most, and then moves each break
to its best position between its neighbours. The best partition has the lowest n·ln(variance) plus a
penalty per break. The variance is that of the AR(1) innovations, so that drift is not mistaken for
a break.

Seasonality and heteroscedasticity can also look like breaks. So the seasonal levels and the weights
are estimated from the current segments, and the search repeats until it converges.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from linfit.diagnostics import alternative_models
from linfit.diagnostics.batched_regression import BatchedRegression, FitData
from linfit.estimators.break_profiler import BreakProfiler
from linfit.estimators.search_arrays import compute_relative_weights, find_value_starts
from linfit.fitting.break_profile import BreakProfile
from linfit.fitting.points import Points
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.float_line import detrend, solve_line
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import normalize_to_bounds
from linfit.numeric.sampling import sample_by_stride
from linfit.numeric.segmented_reduce import Categories, Segments

MAX_SEGMENT_COUNT = 100
_MIN_VALUES_PER_SEGMENT = 4  # Distinct values of x.
_BREAK_PENALTY = 3.0  # The penalty per break is this times ln n.
# One break of a sawtooth may not improve the score until the others are found.
_MAX_SPLITS_WITHOUT_IMPROVEMENT = 5
_GAIN_TOLERANCE = 1e-11  # Relative to the sum of squares. Closer gains count as equal.
_RESIDUAL_PRECISION = 1e-13  # In ranges of y.
_OUTLIER_RATIO = 16  # A squared residual above this times the mean square is an outlier.
_VARIANCE_SAMPLE_SIZE = 3000
_MAX_REFINEMENTS, _MAX_SEARCH_COUNT, _BACKFIT_COUNT = 20, 4, 8


class _ResidualSums(NamedTuple):
    """Sums of the weighted residuals, in order of x."""

    squares: float
    lag_products: float  # The sum of the products of consecutive residuals.
    end_squares: float  # The sum of the first and the last squared residual.


class _Split(NamedTuple):
    gain: float
    edge: int


@np.errstate(all="ignore")
def find_breaks(
    ascending: Points, seasons: Sequence[LabelArray | None], min_count: int = 0
) -> tuple[list[int], list[BreakProfile]]:
    """Return the index of the first point of each later segment, and each segment's profile.

    Each item of `seasons` is a labelling of the points to try. None means no seasonal levels.
    """
    base_search = _BreakSearch.from_points(ascending, min_count)
    solutions = []
    for labels in seasons:
        solutions.append(
            _search_with_seasons(base_search, None if labels is None else labels.factorize().codes)
        )
        # There is no break, and seasonal levels could only remove breaks.
        if len(solutions[0][1]) == 2:
            break
    _, edges, search = min(solutions, key=itemgetter(0, 1))
    if len(edges) == 2:
        return [], []
    (x_low, x_high), (y_low, y_high) = ascending.x.bounds, ascending.y.bounds
    profiler = BreakProfiler(
        search.data, search.starts, edges, search.min_value_count, search.min_variance
    )
    profiles = profiler.compute_profiles((y_high - y_low) / (x_high - x_low))
    return [int(base_search.starts[edge]) for edge in edges[1:-1]], profiles


def _search_with_seasons(
    base_search: _BreakSearch, seasons: Indexes | None
) -> tuple[float, list[int], _BreakSearch]:
    """Return the score, the edges, and the search with the weights and levels that gave them."""
    edges, w = [0, len(base_search.starts) - 1], base_search.w
    # Find the strongest breaks first, because levels that ignore a break form a sawtooth.
    for max_count in [MAX_SEGMENT_COUNT] if seasons is None else [2, 4, MAX_SEGMENT_COUNT]:
        search = (
            base_search if seasons is None else base_search.adjust_for_seasons(edges, seasons, w)
        )
        edges = search.find_best_edges(max_count)
    for _ in range(_MAX_SEARCH_COUNT):
        if len(edges) == 2:
            break
        new_weights = search.estimate_weights(edges, base_search.w)
        if seasons is None and new_weights is w:
            break
        w = new_weights
        search = base_search.adjust_for_seasons(edges, seasons, w)
        previous_edges, edges = edges, search.find_best_edges()
        if edges == previous_edges:
            break
    # The likelihood includes the log of the weights, and each level has a BIC penalty.
    level_count = 0 if seasons is None else int(seasons.max())
    return (
        search.compute_score(edges) - float(np.log(w).sum()) + level_count * math.log(len(w)),
        edges,
        search,
    )


class _BreakSearch:
    """An edge is an index among the distinct values of x, so no break separates replicates."""

    def __init__(
        self, data: FitData, starts: Indexes, min_count: int, step: float, level_count: int = 0
    ) -> None:
        self.data, self.starts, self.min_value_count, self.step = data, starts, min_count, step
        self.x, self.y, self.w, self.level_count = data.x, data.y, data.w, level_count
        # The variance of rounding is a floor, so that the steps of rounded y are not breaks.
        self.min_variance = max(step**2 / 12, _RESIDUAL_PRECISION**2) * float(self.w.mean())
        self.find_split, self.sum_residuals = cache(self._find_split), cache(self._sum_residuals)

    @staticmethod
    def from_points(ascending: Points, min_count: int) -> _BreakSearch:
        x, y = normalize_to_bounds(ascending.x), normalize_to_bounds(ascending.y)
        all_points = Segments(np.zeros(1, np.intp), ascending.size)
        low, high = ascending.y.numerator_bounds
        sample = ascending.y[:1000].to_numerator_array().tolist()
        step = math.gcd(ascending.y.denominator, *sample) / (high - low) if high > low else 1.0
        return _BreakSearch(
            FitData(all_points, x, y, compute_relative_weights(ascending.w, ascending.size)),
            np.r_[find_value_starts(ascending.x), ascending.size],
            max(_MIN_VALUES_PER_SEGMENT, min_count),
            min(step, 1.0),
        )

    def _fit_segments(self, edges: list[int], y: Floats, w: Floats) -> BatchedRegression:
        return BatchedRegression(FitData(Segments(self.starts[edges[:-1]], len(y)), self.x, y, w))

    def adjust_for_seasons(
        self, edges: list[int], seasons: Indexes | None, w: Floats
    ) -> _BreakSearch:
        """Return a search with the weights `w`, and with the seasonal levels subtracted from y."""
        y = self.y
        if seasons is not None:
            categories = Categories(seasons)
            for _ in range(_BACKFIT_COUNT):
                e = self._fit_segments(edges, y, w).e
                y = y - categories.broadcast(categories.sum(w * e) / categories.sum(w))
        level_count = 0 if seasons is None else int(seasons.max())
        return _BreakSearch(
            self.data._replace(y=y, w=w), self.starts, self.min_value_count, self.step, level_count
        )

    def estimate_weights(self, edges: list[int], prior_weights: Floats) -> Floats:
        """Return the prior weights, divided by a variance function if one is significant."""
        e = self._fit_segments(edges, self.y, self.w).e
        if not np.mean(self.w * e * e) > 2 * self.min_variance:
            return prior_weights
        sample_rows = sample_by_stride(len(e), _VARIANCE_SAMPLE_SIZE)
        all_points = Segments(np.zeros(1, np.intp), len(e[sample_rows]))
        alternative = alternative_models.fit_variance_function(
            BatchedRegression(
                FitData(all_points, self.x[sample_rows], e[sample_rows], prior_weights[sample_rows])
            )
        )
        if not alternative.score[0] > 0:
            return prior_weights
        return prior_weights / alternative_models.evaluate_variance_form(
            alternative_models.VARIANCE_FORMS[int(alternative.location[0])], self.x
        )

    def find_best_edges(self, max_count: int = MAX_SEGMENT_COUNT) -> list[int]:
        edges = best = [0, len(self.starts) - 1]
        while len(edges) <= min(max_count, 2 * len(best) + _MAX_SPLITS_WITHOUT_IMPROVEMENT - 2):
            splits = [
                split for start, stop in pairwise(edges) if (split := self.find_split(start, stop))
            ]
            if not splits:
                break
            edges = self.refine_edges(sorted([*edges, max(splits).edge]))
            best = min(best, edges, key=self.compute_score)
        while len(best) > 2:  # Remove the breaks that later ones have made redundant.
            reduced_edges = (
                self.refine_edges(best[:index] + best[index + 1 :])
                for index in range(1, len(best) - 1)
            )
            simpler = min(reduced_edges, key=self.compute_score)
            if self.compute_score(simpler) > self.compute_score(best):
                break
            best = simpler
        return best

    def refine_edges(self, edges: list[int]) -> list[int]:
        for _ in range(_MAX_REFINEMENTS):
            previous_edges = list(edges)
            for index in range(1, len(edges) - 1):
                if split := self.find_split(edges[index - 1], edges[index + 1]):
                    edges[index] = split.edge
            if edges == previous_edges:
                break
        return edges

    def compute_score(self, edges: list[int]) -> float:
        n, break_count = len(self.x), len(edges) - 2
        squares, lag_products, end_squares = map(
            sum, zip(*(self.sum_residuals(*span) for span in pairwise(edges)))
        )
        rho = min(max(lag_products / (squares - end_squares / 2 or 1), 0.0), 1.0)
        innovation_rss = (
            (1 + rho * rho) * squares - 2 * rho * lag_products - rho * rho * end_squares
        )
        variance = max(
            innovation_rss / max(n - 2 - 3 * break_count - self.level_count, 1), self.min_variance
        )
        return n * math.log(variance) + break_count * _BREAK_PENALTY * math.log(n)

    def _compute_residuals(self, start: int, stop: int) -> tuple[Floats, Floats, Floats]:
        """Return x, the residuals about the segment's own line, and the weights."""
        rows = slice(self.starts[start], self.starts[stop])
        x, y, w = self.x[rows], self.y[rows], self.w[rows]
        return x, detrend(x, y, w)[1], w

    def _sum_residuals(self, start: int, stop: int) -> _ResidualSums:
        _, e, w = self._compute_residuals(start, stop)
        e *= np.sqrt(w)
        squares = e * e
        # A single outlier must not become a segment.
        if squares.max() > _OUTLIER_RATIO * squares.mean():
            e[squares.argmax()] = 0
        return _ResidualSums((e * e).sum(), (e[1:] * e[:-1]).sum(), e[0] ** 2 + e[-1] ** 2)

    def _find_split(self, start: int, stop: int) -> _Split | None:
        """Return the split with the largest gain. Of equal ones, the first wins."""
        first, last = start + self.min_value_count, stop - self.min_value_count
        if first > last:
            return None
        x, e, w = self._compute_residuals(start, stop)
        sizes = self.starts[first : last + 1] - self.starts[start]
        gains = _compute_prefix_gains(x, e, w)[sizes - 1]
        gains += _compute_prefix_gains(x[::-1], e[::-1], w[::-1])[len(x) - sizes - 1]
        index = int(np.argmax(gains >= gains.max() - _GAIN_TOLERANCE * (w * e * e).sum()))
        return _Split(float(gains[index]), first + index)


def _compute_prefix_gains(x: Floats, e: Floats, w: Floats) -> Floats:
    """Return the sum of squares that a line explains in the first 1, 2, 3, … residuals."""
    x = x - x[0]
    wx = w * x
    sums: list[Any] = [np.cumsum(terms) for terms in (w, wx, w * e, wx * x, wx * e)]
    gains: Floats = solve_line(*sums).explained
    return np.where(np.isfinite(gains), gains, 0)
