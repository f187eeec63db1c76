"""Decides which changes to the model linfit may advise for a diagnostic."""

from collections.abc import Collection
from typing import NamedTuple

from linfit.diagnostics.result_types import ADD_INTERCEPT, Diagnostic, ModelTransform
from linfit.expressions.parser import Operation
from linfit.fitting.model_spec import AUTO, WEIGHT_POWERS, ModelSpec
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.pipeline.point_set import PointSet, Timescale
from linfit.pipeline.run_result import DisplayNames
from linfit.planning.plan import FitPlan


def list_transforms(
    plan: FitPlan, total_sums: Sums, timescale: Timescale, unsupported_options: Collection[str]
) -> list[ModelTransform]:
    """Return the other models that the command accepts and that would keep every row."""
    model, transforms = plan.model, list[ModelTransform]()
    if model.steepest or AUTO in model.split:  # Another model would select other points.
        return []
    is_x_positive = total_sums.bounds[0] > 0 and not (timescale.unit or model.log_x)
    if is_x_positive and not (plan.weights or "weights" in unsupported_options):
        current_power = WEIGHT_POWERS.get(model.weighting or "", 0)
        transforms += [
            ModelTransform(weights_power=power) for power in (2, 1, 0) if power != current_power
        ]
    if model.through_origin:
        return [*transforms, ADD_INTERCEPT]
    if not (
        model.log
        or model.season
        or "log" in unsupported_options
        or isinstance(plan.y.node, Operation)
    ):
        is_y_positive = total_sums.bounds[2] > 0
        possible = {"y": is_y_positive, "xy": is_x_positive and is_y_positive, "x": is_x_positive}
        transforms += [ModelTransform(log) for log, is_possible in possible.items() if is_possible]
    return transforms


class AdviceContext(NamedTuple):
    """A diagnostic, with what is needed to state it in the user's units and options."""

    diagnostic: Diagnostic
    model: ModelSpec
    timescale: Timescale
    y_unit: str | None
    series_labels: tuple[str, ...]  # Empty unless the fit pools several series.
    unsupported_options: frozenset[str]


def build_advice(
    diagnostic: Diagnostic,
    point_set: PointSet,
    names: DisplayNames,
    unsupported_options: Collection[str],
) -> Notice:
    model, unsupported = point_set.model, set(unsupported_options)
    if model.steepest or AUTO in model.split:
        unsupported.add("split")
    if model.steepest:
        unsupported.add("season")
    if len(names.sources) > 1 or len(names.ys) > 1:
        unsupported.add("drop")
    series_labels = tuple(names.series_labels) if len(point_set.series_indexes) > 1 else ()
    context = AdviceContext(
        diagnostic, model, point_set.timescale, names.y_unit, series_labels, frozenset(unsupported)
    )
    return Notice(NoticeCode.ADVICE, context=context)
