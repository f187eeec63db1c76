"""The extra points of a plot: those excluded from the fit, and the requested predictions."""

import operator
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import repeat
from typing import NamedTuple

import numpy as np

from linfit.fitting.points import Group, Points
from linfit.fitting.prediction import Calibration
from linfit.fitting.sums import Sums
from linfit.numeric.array_types import Mask
from linfit.numeric.rational_array import RationalArray
from linfit.output.predict_table import format_prediction_caption
from linfit.pipeline.fit import FitResult
from linfit.pipeline.run_result import RunResult
from linfit.reports.predict import PredictionRow

_MAX_EXCLUDED_POINTS = 5000
# In ranges of the fitted points. A more distant point would compress them to a dot.
_MAX_DISTANCE = 20


class ExcludedPoint(NamedTuple):
    x: Fraction
    y: Fraction
    owner: tuple[int, Group]  # Its series index and group.


class PredictionMarker(NamedTuple):
    """A point on a line, on the fitted scale."""

    fit: FitResult
    x: Fraction
    y: Fraction
    caption: str


def sample_excluded_points(
    excluded: Iterable[tuple[int, Points]], total: Sums
) -> tuple[list[ExcludedPoint], int]:
    """Return an evenly spaced sample, and the number of points that are too distant to draw."""
    sample, stride, hidden_count = list[ExcludedPoint](), 1, 0
    for series_index, points in excluded:
        is_near = _is_near(points.x, *total.x_range) & _is_near(points.y, *total.y_range)
        positions = np.flatnonzero(is_near)
        hidden_count += points.size - len(positions)
        while len(sample) + len(positions) // stride > _MAX_EXCLUDED_POINTS:
            sample, stride = sample[::2], 2 * stride
        sampled = points.select(positions[::stride])
        groups = repeat(None) if sampled.groups is None else sampled.groups.to_list()
        sample += (
            ExcludedPoint(
                sampled.x.get_value(index), sampled.y.get_value(index), (series_index, group)
            )
            for index, group in zip(range(sampled.size), groups)
        )
    return sample, hidden_count


def _is_near(values: RationalArray, low: Fraction, high: Fraction) -> Mask:
    margin = _MAX_DISTANCE * (high - low or abs(high) or 1)
    return values.compare(operator.ge, low - margin) & values.compare(operator.le, high + margin)


def build_prediction_markers(
    predictions: Iterable[PredictionRow], results: RunResult
) -> Iterator[PredictionMarker]:
    for prediction in predictions:
        fit, target = prediction.fit, prediction.target
        if fit and fit.line and target is not None and prediction.result.x is not None:
            is_from_y = isinstance(prediction.result, Calibration)
            x, y = fit.locate_y(target) if is_from_y else fit.locate_x(target)
            yield PredictionMarker(
                fit, x, y, format_prediction_caption(prediction, results.timescale, 4)
            )
