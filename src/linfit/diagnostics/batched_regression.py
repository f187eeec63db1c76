"""Weighted least squares in float64, for many fits at once.

Each array has one element per point or one element per fit.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from linfit.numeric.array_types import Floats, Indexes, Mask
from linfit.numeric.segmented_reduce import Categories, Segments

RSS_TOLERANCE = 1e-24  # A sum of squares this far below that of its terms is only rounding error.


class Bins(NamedTuple):
    """Further statistics for data in which each element is the mean of a narrow bin of x."""

    counts: Floats
    value_counts: Floats  # The estimated number of distinct x in the bin.
    within_rss: Floats  # Σw·(y − ȳ)² within the bin.
    point_weights: Floats  # The weight of one point, averaged over those squares.
    min_step: float  # The minimum distance between the x of two points.


class FitData(NamedTuple):
    """The points of several fits, ordered by fit and then by x.

    x and y are normalised to run from 0 to 1 within each fit.
    """

    fits: Segments
    x: Floats
    y: Floats
    w: Floats
    row_ids: Indexes | None = None  # They identify the points in messages.
    seasons: Indexes | None = None  # Season codes, from 0.
    origin: tuple[Floats, Floats] | None = None  # Each fit's origin, if its line goes through it.
    bins: Bins | None = None
    times: Floats | None = None  # From a date column other than x. A missing date is infinite.

    def select(self, is_kept: Mask) -> FitData:
        indexes = np.flatnonzero(is_kept)
        fit_codes = self.fits.to_codes()[indexes]
        fits = Segments.from_keys(fit_codes)
        kept = fit_codes[fits.starts]
        return FitData(
            fits,
            self.x[indexes],
            self.y[indexes],
            self.w[indexes],
            None if self.row_ids is None else self.row_ids[indexes],
            None if self.seasons is None else self.seasons[indexes],
            self.origin and (self.origin[0][kept], self.origin[1][kept]),
        )


class BatchedRegression:
    """`e` has the residuals, and `dx` has x minus the mean of its fit or season."""

    def __init__(self, data: FitData) -> None:
        self.data, self.fits, self.w = data, data.fits, data.w
        fits, w = self.fits, self.w
        self.counts = data.bins.counts if data.bins else np.ones(len(w))
        self.n = fits.sum(self.counts)

        self.intercepts: Segments | Categories = fits  # The sets of points that share an intercept.
        self.intercept_count = np.full(len(fits), 0.0 if data.origin else 1.0)
        if data.seasons is not None:
            self.intercepts = Categories(fits.to_codes() * (data.seasons.max() + 1) + data.seasons)
        self._weights = self.intercepts.sum(w)
        if data.seasons is not None:
            self.intercept_count = fits.sum(self.intercept_leverage).round()

        x, y = data.x, data.y
        if data.origin:
            x, y = x - fits.broadcast(data.origin[0]), y - fits.broadcast(data.origin[1])
        self.dx, y = self.centre(x), self.centre(y)
        self.wdx = w * self.dx
        self.sxx = fits.sum(self.wdx * self.dx)
        self.slope = fits.sum(self.wdx * y) / self.sxx
        self.e = y - self.dx * fits.broadcast(self.slope)
        self.we = w * self.e
        self.squares = self.we * self.e + data.bins.within_rss if data.bins else self.we * self.e
        self.rss = fits.sum(self.squares)
        self.df = self.n - self.intercept_count - 1

    def centre(self, column: Floats) -> Floats:
        if self.data.origin:
            return column
        means = self.intercepts.sum(self.w * column) / self._weights
        return column - self.intercepts.broadcast(means)

    def orthogonalize(self, column: Floats) -> Floats:
        """Return the residuals of `column` after a regression on x."""
        column = self.centre(column)
        return column - self.dx * self.fits.broadcast(self.fits.sum(self.wdx * column) / self.sxx)

    def project_residuals(self, column: Floats, *others: Floats) -> list[Floats]:
        """Return the component of the residuals that each additional regressor explains."""
        sum_by_fit, broadcast = self.fits.sum, self.fits.broadcast
        projections, basis = [], list[tuple[Floats, Floats]]()
        for regressor in (column, *others):
            orthogonal = self.orthogonalize(regressor)
            for previous, inverse in basis:
                orthogonal = orthogonal - previous * broadcast(
                    sum_by_fit(self.w * previous * orthogonal) * inverse
                )
            squared_norm = self.sum_squares(orthogonal)
            inverse = np.where(
                squared_norm > RSS_TOLERANCE * self.sum_squares(regressor), 1 / squared_norm, 0
            )
            basis.append((orthogonal, inverse))
            projections.append(orthogonal * broadcast(sum_by_fit(self.we * orthogonal) * inverse))
        return projections

    def sum_squares(self, column: Floats) -> Floats:
        return self.fits.sum(self.w * column * column)

    def sum_intercept_products(self, left: Floats, right: Floats) -> Floats:
        """Return (Σ left)·(Σ right) over the points of each intercept, summed within each fit."""
        if self.data.seasons is None:
            return self.fits.sum(left) * self.fits.sum(right)
        return self.fits.sum(left * self.intercepts.broadcast(self.intercepts.sum(right)))

    @cached_property
    def u(self) -> Floats:
        """x minus the mean of its whole fit, or minus the origin."""
        if self.data.seasons is None:
            return self.dx
        means = self.fits.sum(self.w * self.data.x) / self.fits.sum(self.w)
        return self.data.x - self.fits.broadcast(means)

    @cached_property
    def quadratic_term(self) -> Floats:
        """The component of the residuals that a term in x² explains."""
        return self.project_residuals(self.u * self.u)[0]

    @cached_property
    def intercept_leverage(self) -> Floats:
        """Each point's weight, divided by the total weight of the points with its intercept."""
        if self.data.origin:
            return np.zeros(len(self.w))
        return self.w / self.intercepts.broadcast(self._weights)

    @cached_property
    def point_weights(self) -> Floats:
        return self.data.bins.point_weights if self.data.bins else self.w

    @cached_property
    def leverage(self) -> Floats:
        leverage = self.intercept_leverage + self.wdx * self.dx / self.fits.broadcast(self.sxx)
        return leverage * (self.point_weights / self.w) if self.data.bins else leverage

    @cached_property
    def levels(self) -> Segments:
        """The runs of points with equal x."""
        return self.fits.split_at_changes(self.data.x)

    @cached_property
    def level_fits(self) -> Segments:
        """The fits, as segments of an array that has one element per level."""
        return self.fits.coarsen(self.levels)

    @cached_property
    def level_means(self) -> FitData:
        return self.compute_means(self.levels)

    @cached_property
    def value_count(self) -> Floats:
        """The number of distinct x in each fit."""
        if self.data.bins:
            return self.fits.sum(self.data.bins.value_counts).round()
        return self.level_fits.sizes.astype(float)

    @cached_property
    def pure_error(self) -> Floats:
        """The sum of squares within the levels."""
        within = self.sum_squares(self.e - self.levels.broadcast(self.level_means.y))
        return within + self.fits.sum(self.data.bins.within_rss) if self.data.bins else within

    def compute_means(self, segments: Segments) -> FitData:
        """Return the mean x, the mean residual and the total weight of each segment."""
        if len(segments) == len(self.w):
            return FitData(self.fits, self.data.x, self.e, self.w)
        w = segments.sum(self.w)
        x, e = segments.sum(self.w * self.data.x) / w, segments.sum(self.we) / w
        return FitData(self.fits.coarsen(segments), x, e, w)
