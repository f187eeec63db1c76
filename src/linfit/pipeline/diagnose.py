"""Passes the lines of a run and their retained points to the diagnostics."""

from collections.abc import Sequence

from linfit.diagnostics.error_selection import (
    DiagnosedLine,
    analyze_fits,
    apply_diagnostics,
    select_widest,
)
from linfit.diagnostics.result_types import ModelTransform
from linfit.diagnostics.retained_points import FitInput, RetainedPoints
from linfit.fitting.line_fit import LineFit
from linfit.fitting.points import Points
from linfit.pipeline.point_set import PointSet
lazy from linfit.estimators.theil_sen import apply_serial_errors, compute_scores
lazy from linfit.fitting.seasonal import subtract_season_offsets


def diagnose_fits(
    point_sets: Sequence[PointSet],
    lines: Sequence[LineFit | None],
    retained_by_series: Sequence[RetainedPoints | None],
    transforms: Sequence[ModelTransform],
) -> list[DiagnosedLine | None]:
    """The first pass retained the points, except for fits with seasons or segments."""
    fitted = {index: line for index, line in enumerate(lines) if line}
    if any(line.rank_inference and line.model.method.supports_trends for line in fitted.values()):
        fitted = _apply_rank_serial_errors(point_sets, fitted)
    inputs = {}
    for index, line in fitted.items():
        point_set = point_sets[index]
        if line.residual_summary and (retained := retained_by_series[point_set.series_indexes[0]]):
            inputs[index] = FitInput(line, retained, point_set.group)
        elif line.residual_summary:
            inputs[index] = _build_fit_input(point_set, line, point_set.points)
    date_format = point_sets[0].timescale.date_format if point_sets else None
    offset = (
        point_sets[0].timescale.utc_offsets.max_offset
        if date_format and not date_format.is_clock
        else None
    )
    analyses = analyze_fits(inputs, offset, transforms)
    return [
        line and apply_diagnostics(fitted[index], analyses.get(index))
        for index, line in enumerate(lines)
    ]


def _build_fit_input(point_set: PointSet, line: LineFit, points: Points | None) -> FitInput:
    assert points
    retained = RetainedPoints(point_set.series)
    retained.add(
        subtract_season_offsets([line], points)._replace(seasons=points.seasons).sort_by_group()
    )
    return FitInput(line, retained)


def _apply_rank_serial_errors(
    point_sets: Sequence[PointSet], lines: dict[int, LineFit]
) -> dict[int, LineFit]:
    scores = {}
    for index, line in lines.items():
        points = point_sets[index].points
        if points and points.size >= 8 and line.model.errors != "independent":
            if line_scores := compute_scores(line, points):
                scores[index] = line_scores
    inputs = {
        index: _build_fit_input(point_sets[index], fit_scores.line, fit_scores.points)
        for index, fit_scores in scores.items()
    }
    return lines | {
        index: apply_serial_errors(lines[index], scores[index], serial)
        for index, analysis in analyze_fits(inputs, is_ranked=True).items()
        if (serial := select_widest(analysis.candidates))
    }
