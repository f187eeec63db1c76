"""Builds the point set of each fit from the accumulators: by file, y and group, or pooled."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce

from linfit.errors import UsageError, escape_text, format_option
from linfit.fitting.points import Group, Points
from linfit.fitting.sums import Sums
from linfit.notices import Notice
from linfit.parsing.dates.date_format import TIME_UNIT_SECONDS
from linfit.parsing.dates.utc_offsets import UtcOffsets
from linfit.pipeline.accumulate import SeriesAccumulator
from linfit.pipeline.point_set import PointSet, Timescale
from linfit.planning.request import FitRequest
from linfit.readers.exclusions import EXCLUDE_REASONS, SKIP_REASONS
lazy from linfit.pipeline.segments import build_segments

_MAX_POINTS_KEPT_FOR_PYTHON = 10_000


def merge_all_sums(accumulators: Sequence[SeriesAccumulator]) -> Sums:
    return reduce(
        Sums.merge,
        (sums for accumulator in accumulators for sums in accumulator.sums.values()),
        Sums(),
    )


def build_timescale(
    accumulators: Sequence[SeriesAccumulator], per: str | None, total: Sums
) -> Timescale:
    """Dates are measured from the earliest one used. Calendar years remain numbers."""
    plan = accumulators[0].plan
    if date_format := plan.date_format:
        unit, (first, last) = per or "day", total.x_range
        size, is_within_hour = Fraction(TIME_UNIT_SECONDS[unit]), last - first < 3600
        return Timescale(
            date_format,
            unit,
            first,
            size,
            is_within_hour=is_within_hour,
            utc_offsets=_merge_offsets(accumulators),
        )
    if plan.time_axis.is_years:
        unit = per or "year"
        return Timescale(
            None,
            unit,
            unit_size=Fraction(TIME_UNIT_SECONDS[unit], TIME_UNIT_SECONDS["year"]),
            is_years=True,
        )
    if per and plan.time_axis.x_seconds:
        return Timescale(None, per, unit_size=TIME_UNIT_SECONDS[per] / plan.time_axis.x_seconds)
    return Timescale()


def _merge_offsets(accumulators: Sequence[SeriesAccumulator]) -> UtcOffsets:
    return UtcOffsets.from_records(
        record for accumulator in accumulators for record in accumulator.offset_records
    )


def build_point_sets(
    accumulators: Sequence[SeriesAccumulator], request: FitRequest, timescale: Timescale
) -> list[PointSet]:
    pools = [accumulators] if request.pool else [[accumulator] for accumulator in accumulators]
    point_sets = [
        item
        for pool in pools
        for item in _build_group_sets(pool, timescale, request.is_python_call)
    ]
    if (
        accumulators[0].plan.model.cycle == "hour"
        and timescale.date_format
        and not timescale.date_format.has_time
    ):
        seasons = (point_set.points.seasons for point_set in point_sets if point_set.points)
        if len({hour for item in seasons if item for hour in item.list_distinct()}) == 1:
            raise UsageError(
                format_option("season", "hour"), " needs times of day, and x has only dates."
            )
    if request.model.split or request.model.steepest:
        return build_segments(point_sets, accumulators[0].plan)
    return point_sets


def _build_group_sets(
    pool: Sequence[SeriesAccumulator], timescale: Timescale, is_python_call: bool
) -> Iterator[PointSet]:
    """Yield one point set for each group, with the points of all series in the pool."""
    first, retained = pool[0], [_take_points(accumulator, is_python_call) for accumulator in pool]

    timescale = timescale._replace(utc_offsets=_merge_offsets(pool))

    y_column = _join_names(accumulator.plan.y.name for accumulator in pool)
    file = _join_names(accumulator.path or "" for accumulator in pool)
    common_notices = list(_collect_common_notices(pool))

    for group in dict.fromkeys(
        group for accumulator in pool for group in accumulator.list_groups()
    ):
        sums, series_indexes, skipped, excluded, notices = Sums(), [], 0, 0, []
        for accumulator in pool:
            if group_sums := accumulator.sums.get(group):
                sums = sums.merge(group_sums)
                series_indexes.append(accumulator.index)
            if exclusions := accumulator.exclusions.get(group):
                skipped += exclusions.count(SKIP_REASONS)
                excluded += exclusions.count(EXCLUDE_REASONS)
                if not is_python_call:  # Python values have no line numbers to report.
                    notices += _label_notices(exclusions.to_notices(), accumulator, pool)
        points = [by_group[group] for by_group in retained if group in by_group]
        yield PointSet(
            first.plan.model,
            sums,
            timescale,
            x_column=first.plan.x.name or None,
            y_column=y_column,
            file=file,
            group=group,
            label=_build_label("" if len(pool) > 1 else first.label, group),
            skipped=skipped,
            excluded=excluded,
            notices=(*notices, *common_notices),
            series_indexes=series_indexes,
            points=Points.concatenate(points) if points else None,
            series=first.plan.time_axis.series,
        )


def _collect_common_notices(pool: Sequence[SeriesAccumulator]) -> Iterator[Notice]:
    for accumulator in pool:
        ungrouped = (
            accumulator.exclusions[None].to_notices()
            if accumulator.plan.labels.group is not None
            else ()
        )
        yield from _label_notices([*ungrouped, *accumulator.notices], accumulator, pool)


def _label_notices(
    notices: Iterable[Notice], accumulator: SeriesAccumulator, pool: Sequence[SeriesAccumulator]
) -> list[Notice]:
    return [notice.add_labels(accumulator.label) if len(pool) > 1 else notice for notice in notices]


def _take_points(accumulator: SeriesAccumulator, is_python_call: bool) -> dict[Group, Points]:
    """A Python call keeps small inputs for `residuals()`, because an iterator cannot be reread."""
    if (
        is_python_call
        and accumulator.retained
        and accumulator.point_count <= _MAX_POINTS_KEPT_FOR_PYTHON
    ):
        retained = [grouped.points for grouped in accumulator.retained.get_batches()]
        return {None: Points.concatenate(retained)} if retained else {}
    return accumulator.take_points()


def _build_label(series_label: str, group: Group) -> str:
    if group is None:
        return series_label
    name = escape_text(group) or "(empty)"
    return f"{series_label}, {name}" if series_label else name


def _join_names(names: Iterable[str]) -> str | None:
    return ", ".join(dict.fromkeys(names)) or None
