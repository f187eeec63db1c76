"""Least squares with one slope and a separate intercept for each season."""

import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from linfit.errors import LinfitError, format_option
from linfit.fitting.least_squares import build_line_fit
from linfit.fitting.line_fit import Covariance, LineFit, Season
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.numeric import integers
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray

MAX_SEASON_COUNT = 1000
# The precision of seasonally adjusted y, which only plots and diagnostics use.
_ADJUSTED_Y_BITS = 50


def compute_season_sums(points: Points) -> dict[Any, Sums]:
    assert points.seasons is not None
    if len(points.seasons.list_distinct()) > MAX_SEASON_COUNT:
        raise LinfitError(
            format_option("season"), f" has more than its limit of {MAX_SEASON_COUNT:,} labels."
        )
    grouped = points._replace(groups=points.seasons, seasons=None).sort_by_group()
    season_sums = dict(zip(grouped.labels, grouped.compute_sums()))
    if all(sums.bounds[0] == sums.bounds[1] for sums in season_sums.values()):
        raise LinfitError(
            "no label of ", format_option("season"), " has two values of x, so there is no slope."
        )
    return season_sums


def fit_seasonal_least_squares(season_sums: Mapping[Any, Sums], model: ModelSpec) -> LineFit:
    centred = (sums.compute_centred_sums() for sums in season_sums.values())
    sxx, sxy, syy = (reduce(operator.add, terms) for terms in zip(*centred))
    slope, intercepts = sxy / sxx, {}
    for label, sums in season_sums.items():
        w, wx, wy, *_ = sums.to_fractions()
        intercepts[label] = (wy - slope * wx) / w
    line = build_seasonal_line(intercepts, slope, season_sums, model)
    assert line.seasons
    count, seasons = len(intercepts), line.seasons.values()
    pivot = sum((season.x_mean for season in seasons), Fraction(0)) / count
    unscaled_pivot_variance = sum((1 / season.weight for season in seasons), Fraction(0)) / count**2
    unscaled_covariance = Covariance(1 / sxx, pivot, unscaled_pivot_variance, line.df)
    line_fit = build_line_fit(
        model, line.sums, slope, line.intercept, syy - slope * sxy, unscaled_covariance
    )
    return line_fit._replace(seasons=line.seasons)


def build_seasonal_line(
    intercepts: Mapping[Any, Fraction],
    slope: Fraction,
    season_sums: Mapping[Any, Sums],
    model: ModelSpec,
) -> LineFit:
    """Return the line whose intercept is the mean of the seasons' intercepts."""
    intercept, seasons, total = sum(intercepts.values(), Fraction(0)) / len(intercepts), {}, Sums()
    for label, sums in season_sums.items():
        w, wx, *_ = sums.to_fractions()
        seasons[label] = Season(intercepts[label] - intercept, wx / w, w)
        total = total.merge(sums.subtract_from_y(seasons[label].offset))
    return LineFit(model, total, slope, intercept, total.n - len(intercepts) - 1, seasons=seasons)


def get_season_line(line: LineFit, label: Any) -> LineFit:
    """Return the line of one season. Its intercept has a larger variance than the mean."""
    assert line.seasons
    season = line.seasons[label]
    line = line._replace(intercept=line.intercept + season.offset, seasons=None)
    if line.residual_summary is None:
        return line
    covariance, unscaled_covariance = line.covariance, line.residual_summary.unscaled_covariance
    season_covariance = unscaled_covariance._replace(
        pivot=season.x_mean, pivot_variance=1 / season.weight
    )
    if covariance:
        variance_ratio = season_covariance.pivot_variance / unscaled_covariance.pivot_variance
        covariance = covariance._replace(
            pivot=covariance.pivot + season_covariance.pivot - unscaled_covariance.pivot,
            pivot_variance=covariance.pivot_variance * variance_ratio,
        )
    return line._replace(
        covariance=covariance,
        residual_summary=line.residual_summary._replace(unscaled_covariance=season_covariance),
    )


def expand_seasons(
    lines: Sequence[LineFit | None], points: Points
) -> tuple[Sequence[LineFit | None], Points]:
    """Return a line for each fit and season, and the points with indexes into those lines."""
    if points.seasons is None:
        return lines, points
    pairs, points = _pair_lines_with_seasons(lines, points, points.seasons)
    return [line and get_season_line(line, label) for line, label in pairs], points


def subtract_season_offsets(lines: Sequence[LineFit | None], points: Points) -> Points:
    """Return the points with each season's offset subtracted from y, to float64 precision."""
    if points.seasons is None:
        return points
    pairs, paired = _pair_lines_with_seasons(lines, points, points.seasons)
    low, high = points.y.numerator_bounds
    unit = points.y.denominator << max(_ADJUSTED_Y_BITS - (high - low).bit_length(), 0)
    shifts = [
        round(-line.seasons[label].offset * unit) if line and line.seasons else 0
        for line, label in pairs
    ]
    assert paired.fits is not None
    offsets = RationalArray(integers.from_python(shifts), unit)[paired.fits]
    return points._replace(y=points.y.add(offsets), seasons=None)


def _pair_lines_with_seasons(
    lines: Sequence[LineFit | None], points: Points, seasons: LabelArray
) -> tuple[list[tuple[LineFit | None, Any]], Points]:
    """Return the (line, season) pairs that occur, and the points with indexes into them."""
    labels, keys = seasons.categories, seasons.codes
    if points.fits is not None:
        keys = keys + points.fits * len(labels)
    present = LabelArray.from_integers(keys).factorize()
    pairs = [(lines[key // len(labels)], labels[key % len(labels)]) for key in present.categories]
    return pairs, points._replace(fits=present.codes, seasons=None)
