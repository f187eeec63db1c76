"""Runs the pipeline: accumulate, group, fit and diagnose."""

import math
from collections.abc import Iterable, Sequence

from linfit.diagnostics.equal_slopes import compute_equal_slopes_p
from linfit.diagnostics.error_selection import DiagnosedLine
from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import LinfitError, escape_text
from linfit.estimators.registry import fit_line
from linfit.expressions.parser import Operation
from linfit.fitting.line_fit import LineFit, validate_x_variation
from linfit.fitting.model_spec import AUTO, ModelSpec
from linfit.notices import Notice, NoticeCode
from linfit.pipeline import notices
from linfit.pipeline.accumulate import MAX_POINT_COUNT, RunOptions, SeriesAccumulator, accumulate
from linfit.pipeline.advice import build_advice, list_transforms
from linfit.pipeline.diagnose import diagnose_fits
from linfit.pipeline.fit import FitResult
from linfit.pipeline.grouping import build_point_sets, build_timescale, merge_all_sums
from linfit.pipeline.point_set import PointSet
from linfit.pipeline.run_result import DisplayNames, RunResult
from linfit.planning.inputs import Input
from linfit.planning.plan import FitPlan
from linfit.planning.request import FitRequest
from linfit.transforms.scan import ProgressCallback

_MAX_ALWAYS_DIAGNOSED_FITS = 100


def run_pipeline(
    inputs: Iterable[Input],
    request: FitRequest,
    run_options: RunOptions,
    progress: ProgressCallback | None = None,
) -> RunResult:
    accumulators = accumulate(
        inputs, _adjust_options(run_options, request.model), progress, request.pool
    )
    plan, total_sums, names = (
        accumulators[0].plan,
        merge_all_sums(accumulators),
        _build_display_names(accumulators, request.pool),
    )
    timescale = build_timescale(accumulators, request.per, total_sums)

    point_sets = build_point_sets(accumulators, request, timescale)

    with_errors = run_options.prints_errors or len(point_sets) <= _MAX_ALWAYS_DIAGNOSED_FITS
    point_sets, lines = _fit_point_sets(
        point_sets, plan.x_name, run_options.max_line_count, with_errors
    )

    is_diagnosed = run_options.runs_diagnostics and with_errors
    if is_diagnosed:
        transforms = list_transforms(plan, total_sums, timescale, run_options.unsupported_options)
        diagnosed_lines = diagnose_fits(
            point_sets, lines, [accumulator.retained for accumulator in accumulators], transforms
        )
    else:
        diagnosed_lines = [line and DiagnosedLine(line) for line in lines]

    group_notices = notices.report_similar_groups(point_sets)
    remarks = [
        *notices.report_input(accumulators, request, timescale, total_sums),
        *notices.report_segments(plan.model, point_sets),
    ]
    fits = [
        _build_result(point_set, diagnosed, [*group_notices, *remarks], names, run_options)
        for point_set, diagnosed in zip(point_sets, diagnosed_lines)
    ]
    row_notices = [*notices.report_rows(accumulators), *group_notices]
    if all(fit.point_set.failure for fit in fits):
        raise notices.build_no_fit_error(plan, fits, row_notices)
    if run_options.compares_slopes and AUTO not in plan.model.split:
        p = compute_equal_slopes_p([fit.line for fit in fits if fit.line])
        for fit in fits:
            fit.slope_comparison_p = p
    return RunResult(
        plan.model,
        fits,
        total_sums,
        timescale,
        names,
        warnings=[*notices.report_failures(fits), *row_notices, *notices.report_diagnostics(fits)],
        remarks=[*notices.report_steepest_window(fits), *remarks, *notices.report_estimators(fits)],
        error_notices=list(notices.report_error_methods(fits, plan.model)) if is_diagnosed else [],
    )


def _adjust_options(run_options: RunOptions, model: ModelSpec) -> RunOptions:
    """Retain all points if the model needs them. Diagnostics then get their points afterwards."""
    if run_options.point_consumer is None and not model.is_least_squares:
        run_options = run_options._replace(
            max_point_count=MAX_POINT_COUNT, point_consumer=f"The method {model.method.name}"
        )
    elif run_options.point_consumer is None and model.has_seasons_or_segments:
        run_options = run_options._replace(
            max_point_count=MAX_POINT_COUNT, point_consumer="A fit with seasons or segments"
        )
    return (
        run_options._replace(runs_diagnostics=False)
        if model.has_seasons_or_segments
        else run_options
    )


def _fit_point_sets(
    point_sets: Sequence[PointSet], x_name: str, max_line_count: float, with_errors: bool
) -> tuple[list[PointSet], list[LineFit | None]]:
    """Fit the first `max_line_count` valid sets. An invalid set gets its failure message."""
    updated_sets, lines, count = list(point_sets), list[LineFit | None]([None] * len(point_sets)), 0
    for index, point_set in enumerate(point_sets):
        model = point_set.model
        if model.null_slope:  # It was given in the reported unit of the slope.
            model = model._replace(null_slope=model.null_slope / point_set.timescale.unit_size)
        if point_set.window_count > 1:  # Apply Bonferroni's correction, as for the p-value.
            confidence = 1 - (1 - model.confidence) / point_set.window_count
            model = model._replace(confidence=min(confidence, math.nextafter(1, 0)))
        try:
            if count >= max_line_count:
                validate_x_variation(point_set.sums, model, x_name)
            elif not point_set.failure:
                line = fit_line(point_set.sums, model, x_name, point_set.points, with_errors)
                if point_set.profile and line.covariance:
                    variance = line.covariance.slope_variance
                    line = line._replace(profile=point_set.profile._replace(ols_variance=variance))
                lines[index] = line
                count += 1
        except LinfitError as error:
            updated_sets[index] = point_set._replace(failure=error.message)
    return updated_sets, lines


def _build_result(
    point_set: PointSet,
    diagnosed: DiagnosedLine | None,
    common_notices: Sequence[Notice],
    names: DisplayNames,
    run_options: RunOptions,
) -> FitResult:
    """Return the fit with its notices. `common_notices` apply to every fit of the run."""
    data_notices = *point_set.notices, *common_notices
    if diagnosed:
        line, diagnostic = diagnosed
        line_notices = *notices.report_fit_errors(line, point_set.timescale), *line.notices
        advice = diagnostic and build_advice(
            diagnostic, point_set, names, run_options.unsupported_options
        )
        try:
            return FitResult(point_set, line, (*data_notices, *line_notices), diagnostic, advice)
        except LinfitError as error:  # A statistic is outside the range of float64.
            point_set = point_set._replace(failure=error.message)
    if point_set.failure:
        data_notices = Notice(NoticeCode.FIT_FAILED, reason=point_set.failure), *data_notices
    return FitResult(point_set, None, data_notices)


def _build_display_names(
    accumulators: Sequence[SeriesAccumulator], is_pooled: bool
) -> DisplayNames:
    plans = [accumulator.plan for accumulator in accumulators]
    first, sources = plans[0], list(dict.fromkeys(plan.source for plan in plans))
    y_units = {plan.y.unit for plan in plans}
    return DisplayNames(
        sources=sources,
        x=first.x.title,
        ys=list(dict.fromkeys(plan.y.title for plan in plans)),
        weights=first.weights and first.weights.title,
        sigma_x=first.sigma_x and first.sigma_x.title,
        label_heading=_build_label_heading(plans, is_pooled),
        x_unit=first.x.unit,
        y_unit=y_units.pop() if len(y_units) == 1 else None,
        x_is_formula=isinstance(first.x.node, Operation)
        and first.time_axis.series is not SeriesKind.TIME,
        y_is_formula=isinstance(first.y.node, Operation),
        propagated=[
            value.title
            for value, sigma in ((first.y, first.weights), (first.x, first.sigma_x))
            if sigma and sigma.is_propagated
        ],
        kept=[name for name, _ in first.labels.keep],
        series_labels=[accumulator.label for accumulator in accumulators],
    )


def _build_label_heading(plans: Sequence[FitPlan], is_pooled: bool) -> str | None:
    """Return what distinguishes the fits, or None for a single fit."""
    first, sources = plans[0], {plan.source for plan in plans}
    labels = []
    if len(sources) > 1 and not is_pooled:
        labels.append("file")
    if len(plans) > len(sources) and not is_pooled:
        labels.append("y")
    if first.labels.group_name is not None:
        labels.append(escape_text(first.labels.group_name))
    if first.model.split:
        labels.append("segment")
    return ", ".join(labels) or None
