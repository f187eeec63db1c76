"""Divides point sets into segments under --split, and narrows them under --steepest."""

import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np

from linfit.errors import LinfitError, UsageError
from linfit.estimators.rolling_slope import find_steepest_window
from linfit.estimators.search_arrays import find_value_starts
from linfit.expressions.parser import Operation
from linfit.fitting.break_profile import BreakProfile
from linfit.fitting.model_spec import AUTO, ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.prediction import to_fitted_scale
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.numeric.calendar import CYCLE_SECONDS
from linfit.numeric.rational_array import Relation
from linfit.pipeline.point_set import PointSet, Timescale
from linfit.planning.arguments import parse_bound_argument
from linfit.planning.local_time import compute_calendar_seasons
from linfit.planning.plan import FitPlan
lazy from linfit.diagnostics.alternative_models import MIN_CYCLE_COUNT, SEARCHED_CYCLES
lazy from linfit.estimators.changepoints import find_breaks


def _parse_split_values(plan: FitPlan) -> list[Fraction]:
    """Return the values of --split, sorted and on the fitted scale."""
    x, model = plan.x, plan.model
    split_values = set()
    for text in () if AUTO in model.split else model.split:
        split_value = parse_bound_argument(text, x.format, "--split", x.unit)[0]
        if model.log_x and split_value <= 0:
            raise UsageError("--split must be above 0, since x is logged.")
        if isinstance(x.node, Operation):  # A formula's values may be floats.
            split_value = min(split_value, Fraction(float(split_value)))
        split_values.add(to_fitted_scale(split_value, model.log_x, "x"))
    return sorted(split_values)


def build_segments(point_sets: Sequence[PointSet], plan: FitPlan) -> list[PointSet]:
    if length := plan.model.steepest:
        return [_select_steepest_window(point_set, length) for point_set in point_sets]
    split_values = _parse_split_values(plan)
    return [
        segment for point_set in point_sets for segment in _split_point_set(point_set, split_values)
    ]


def _split_point_set(point_set: PointSet, split_values: Sequence[Fraction]) -> Iterator[PointSet]:
    """The excluded rows are counted in the first segment."""
    split_values = sorted(map(point_set.timescale.utc_offsets.to_utc, split_values))
    profiles: Sequence[BreakProfile] = ()
    if AUTO in point_set.model.split and point_set.points:
        split_values, profiles = _find_split_values(
            point_set.points, point_set.model, point_set.timescale
        )
    for number, (start, stop) in enumerate(pairwise([None, *split_values, None]), 1):
        segment = _select_x_range(point_set, [(operator.ge, start), (operator.lt, stop)])
        name = segment.x_span or f"segment {number}"
        label = f"{point_set.label}, {name}" if point_set.label else name
        segment = segment._replace(label=label, segment_number=number, start=start)
        if profiles:
            segment = segment._replace(profile=profiles[number - 1])
        yield segment if number == 1 else segment._replace(skipped=0, excluded=0)


def _select_steepest_window(point_set: PointSet, length: int) -> PointSet:
    if point_set.points is None:
        return point_set
    ascending = _sort_by_x(point_set.points)
    try:
        first, last = find_steepest_window(ascending, length)
    except LinfitError as error:
        return point_set._replace(failure=error.message)
    segment = _select_x_range(point_set, [(operator.ge, first), (operator.le, last)])
    count = point_set.sums.n - segment.sums.n
    notice = Notice(NoticeCode.STEEPEST_WINDOW, span=segment.x_span, count=count)
    value_count = len(find_value_starts(ascending.x))
    window_count = value_count - length + 1
    return segment._replace(
        window_count=window_count,
        excluded=point_set.excluded + count,
        notices=(*point_set.notices, notice),
    )


def _sort_by_x(points: Points) -> Points:
    keys = points.x.sort_keys
    return (
        points.select(np.argsort(keys, kind="stable")) if (keys[1:] < keys[:-1]).any() else points
    )


def _find_split_values(
    points: Points, model: ModelSpec, timescale: Timescale
) -> tuple[list[Fraction], list[BreakProfile]]:
    """Each value is midway between two x. A segment must contain every season twice."""
    ascending, min_count = _sort_by_x(points), 0
    low, high = points.x.bounds
    if low == high:
        return [], []
    seasons = [ascending.seasons]
    if ascending.seasons is not None:
        label_count = len(ascending.seasons.list_distinct())
        min_count = (
            _count_values_in_two_cycles(ascending, model) if model.cycle else 2 * label_count
        )
    elif timescale.date_format and not timescale.date_format.is_clock:
        cycles = (
            item for item in SEARCHED_CYCLES if high - low >= MIN_CYCLE_COUNT * CYCLE_SECONDS[item]
        )
        local = ascending.x.add(Fraction(timescale.utc_offsets.max_offset))
        candidates = (compute_calendar_seasons(local, cycle) for cycle in cycles)
        seasons += [
            item for item in candidates if 1 < len(item.list_distinct()) < points.size / 1.5
        ]
    starts, profiles = find_breaks(ascending, seasons, min_count)
    return [
        (ascending.x.get_value(index - 1) + ascending.x.get_value(index)) / 2 for index in starts
    ], profiles


def _count_values_in_two_cycles(points: Points, model: ModelSpec) -> int:
    low, high = points.x.bounds
    return int(
        len(find_value_starts(points.x)) * 2 * CYCLE_SECONDS[model.cycle or ""] / (high - low)
    )


def _select_x_range(
    point_set: PointSet, bounds: Sequence[tuple[Relation, Fraction | None]]
) -> PointSet:
    if point_set.points is None:
        return point_set
    x = point_set.points.x
    masks = [x.compare(relation, bound) for relation, bound in bounds if bound is not None]
    points = point_set.points.select(reduce(operator.and_, masks)) if masks else point_set.points
    if not points.size:
        return point_set._replace(sums=Sums(), points=None, series_indexes=())
    return point_set._replace(sums=points.compute_sums(), points=points)
