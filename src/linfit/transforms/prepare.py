"""Turns a batch of rows into points, by applying the _STEPS in order."""

import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from linfit.errors import CellError, LinfitError, quote_text
from linfit.expressions.evaluator import Evaluator, Value
from linfit.expressions.parser import Leaf, RowNumber
from linfit.fitting.points import Group, Points
from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray, Relation
from linfit.parsing.column import AMBIGUOUS, INVALID, MISSING, SHIFTED, VALID
from linfit.parsing.fields import Field
from linfit.parsing.number_format import is_canonical_number
from linfit.planning.conditions import RELATIONS, TextCondition, ValueCondition
from linfit.planning.plan import FitPlan, Quantity
from linfit.readers.batch import Batch
from linfit.readers.exclusions import MAX_LISTED_LINES, ExclusionCounts, ExclusionReason
from linfit.transforms.validators.base import RowError
lazy from linfit.planning.local_time import (
    compare_field,
    compute_calendar_seasons,
    to_local_times,
)


class PreparedBatch(NamedTuple):
    points: Points
    kept: list[LabelArray]  # The columns of --keep.
    exclusions: dict[Group, ExclusionCounts]  # Rows without a group are under None.
    used: Batch  # The rows of the points, before any formula or log.
    error: RowError | None  # The first error that must stop the read.


class _ActiveRows:
    """The rows of a batch that have not been excluded, with the values computed for them."""

    def __init__(self, batch: Batch, plan: FitPlan) -> None:
        self.plan, self.model = plan, plan.model
        self.batch = batch._replace(
            columns={
                field: batch.columns[field]
                for field in (*plan.fields, plan.time_axis.time_column)
                if field
            }
        )
        self.values: dict[str, Value] = {}
        if isinstance(plan.x.node, RowNumber):
            self.values["x"] = RationalArray(
                np.arange(batch.first_row, batch.first_row + batch.size)
            )
        self.exclusions: dict[Group, ExclusionCounts] = defaultdict(ExclusionCounts)
        self.errors: list[RowError] = []

    @property
    def groups(self) -> LabelArray | None:
        return None if self.plan.labels.group is None else self.batch.texts[self.plan.labels.group]

    @property
    def evaluator(self) -> Evaluator:
        def get_leaf(leaf: Leaf) -> RationalArray:
            return (
                self.batch.columns[leaf].numbers
                if isinstance(leaf, Field)
                else self.get_rationals("x")
            )

        return Evaluator(get_leaf, self.batch.size)

    def get_floats(self, name: str) -> Floats:
        return self.evaluator.to_floats(self.values[name])

    def get_rationals(self, name: str) -> RationalArray:
        value = self.values[name]
        if isinstance(value, Fraction):
            return RationalArray(np.ones(self.batch.size, np.int64)).multiply(value)
        return value if isinstance(value, RationalArray) else RationalArray.from_floats(value)

    def compare(self, name: str, relation: Relation, bound: Fraction | int) -> Mask:
        """Floats are compared with the float nearest to `bound`."""
        value = self.values[name]
        if isinstance(value, np.ndarray):
            return np.asarray(relation(value, float(bound)))
        return self.get_rationals(name).compare(relation, bound)

    def exclude(self, mask: Mask, reason: ExclusionReason, is_ungrouped: bool = False) -> None:
        if not mask.any():
            return
        lines, groups = self.batch.lines[mask], None if is_ungrouped else self.groups
        if groups is None:
            self.exclusions[None].add(reason, len(lines), lines[:MAX_LISTED_LINES].tolist())
        else:
            for group, positions in groups[mask].partition().iterate_rows():
                first = lines[positions[:MAX_LISTED_LINES]].tolist()
                self.exclusions[group].add(reason, len(positions), first)
        kept = np.flatnonzero(~mask)
        self.batch = self.batch.select(kept)
        for name, value in self.values.items():
            if not isinstance(value, Fraction):
                self.values[name] = value[kept]

    def reject(
        self,
        mask: Mask,
        field: Field | None,
        error: CellError | None = None,
        is_fatal: bool = False,
    ) -> None:
        """Record an error for these rows or, under --skip-bad, exclude and count them."""
        if mask.any():
            if is_fatal or not self.plan.filters.skip_bad:
                line = int(self.batch.lines[mask.argmax()])
                self.errors.append(RowError(line, self.batch.build_error(line, field, error)))
            # A malformed row, or one without any value, may not have a valid group label.
            is_ungrouped = self._find_valueless_rows() & mask if field else mask
            self.exclude(is_ungrouped, ExclusionReason.INVALID, is_ungrouped=True)
            self.exclude(mask[~is_ungrouped], ExclusionReason.INVALID)

    def _find_valueless_rows(self) -> Mask:
        masks = [
            self.batch.columns[field].get_statuses() != VALID for field in self.plan.point_fields
        ]
        return np.all(masks, axis=0)

    def reject_value(self, mask: Mask, quantity: Quantity, problem: str) -> None:
        if not isinstance(quantity.node, Field):
            problem = f"gives a value of {quote_text(quantity.name)} that {problem}"
        source = (quantity.fields or self.plan.y.fields)[0]
        self.reject(mask, source, CellError(problem))

    def reject_status(self, field: Field, status: int) -> None:
        if (statuses := self.batch.columns[field].status) is not None:
            self.reject(statuses == status, field, is_fatal=status == AMBIGUOUS)

    def evaluate(self, name: str, quantity: Quantity | None) -> None:
        if quantity and name not in self.values:
            value = self.values[name] = self.evaluator.evaluate(quantity.node)
            if isinstance(value, np.ndarray):
                self.reject_value(~np.isfinite(value), quantity, "is undefined or too large")


def _apply_drop(rows: _ActiveRows) -> None:
    if rows.batch.status is not None:  # An empty row matters only for the row number.
        rows.exclude(rows.batch.status == MISSING, ExclusionReason.MISSING, is_ungrouped=True)
    if rows.plan.filters.drop and not rows.plan.filters.is_inverted:
        rows.exclude(np.isin(rows.batch.lines, rows.plan.filters.drop), ExclusionReason.DROPPED)


def _apply_where(rows: _ActiveRows) -> None:
    """A row that any condition excludes cannot raise an error."""
    conditions = rows.plan.filters.conditions
    for condition in conditions:
        fails, row_status = ~condition.evaluate(rows.batch), rows.batch.status
        if (
            isinstance(condition, ValueCondition)
            and (status := rows.batch.columns[condition.field].status) is not None
        ):
            fails = fails & (status < (INVALID if condition.is_ordering else AMBIGUOUS))
        # In a shifted row, only the first cell is certainly in its column.
        if row_status is not None:
            is_reliable = row_status != SHIFTED
            if condition.position == 0 and isinstance(condition, TextCondition):
                is_reliable = is_reliable | ~rows.batch.texts[0].equals("")
            fails = fails & is_reliable
        rows.exclude(fails, ExclusionReason.WHERE)


def _check_empty_columns(rows: _ActiveRows) -> None:
    """If these numbers had been in the sample, the choice of x and y would have been ambiguous."""
    for name, position in rows.plan.table_details.empty_columns:
        cells = rows.batch.texts[position]
        if (
            is_number := cells.match(lambda cell: is_canonical_number(cell.replace(",", ".")))
        ).any():
            line = int(rows.batch.lines[is_number.argmax()])
            message = (
                f"{rows.plan.source}, line {line}: column {quote_text(name)} was empty until "
                "here, but holds numbers too. Choose -x and -y."
            )
            rows.errors.append(RowError(line, LinfitError(message)))


def _reject_malformed_rows(rows: _ActiveRows) -> None:
    if rows.batch.status is not None:
        rows.reject(rows.batch.status > MISSING, None)
        rows.batch = rows.batch._replace(status=None)


def _require_values(
    rows: _ActiveRows, fields: Sequence[Field], compared: Sequence[Field] = ()
) -> None:
    """An invalid cell in these fields is an error, and a missing one skips its row."""
    for field in (*fields, *compared):
        rows.reject_status(field, AMBIGUOUS)
    for field in (*fields, *compared):
        rows.reject_status(field, INVALID)
    statuses = (rows.batch.columns[field].status for field in fields)
    if masks := [status == MISSING for status in statuses if status is not None]:
        rows.exclude(reduce(operator.or_, masks), ExclusionReason.MISSING)


def _apply_x_range(rows: _ActiveRows) -> None:
    """A row outside the range can raise an error only through its x."""
    if rows.plan.filters.x_range == (None, None) and not rows.plan.filters.is_inverted:
        return
    _require_values(rows, rows.plan.x.fields)
    _evaluate_x(rows)
    x, is_outside = rows.plan.x.node, []
    for relation, bound in zip((operator.lt, operator.gt), rows.plan.filters.x_range):
        if bound is not None and isinstance(x, Field) and x.date_format:
            is_outside.append(compare_field(rows.batch, x, relation, bound))
        elif bound is not None:
            is_outside.append(rows.compare("x", relation, bound))
    if rows.plan.filters.is_inverted:
        dropped = np.isin(rows.batch.lines, rows.plan.filters.drop)
        rows.exclude(~reduce(operator.or_, is_outside, dropped), ExclusionReason.RANGE)
    else:
        rows.exclude(reduce(operator.or_, is_outside), ExclusionReason.RANGE)


def _apply_y_conditions(rows: _ActiveRows) -> None:
    for relation, operand in rows.plan.filters.y_conditions:
        _require_values(rows, rows.plan.y.fields)
        rows.evaluate("y", rows.plan.y)
        rows.exclude(~rows.compare("y", RELATIONS[relation], operand), ExclusionReason.WHERE)


def _require_point_values(rows: _ActiveRows) -> None:
    value_conditions = [
        condition
        for condition in rows.plan.filters.conditions
        if isinstance(condition, ValueCondition)
    ]
    for condition in value_conditions:
        rows.reject_status(condition.field, AMBIGUOUS)
    _require_values(
        rows,
        rows.plan.point_fields,
        [condition.field for condition in value_conditions if condition.is_ordering],
    )
    if isinstance(rows.plan.labels.season, int):
        rows.exclude(rows.batch.texts[rows.plan.labels.season].equals(""), ExclusionReason.MISSING)


def _evaluate_x(rows: _ActiveRows) -> None:
    rows.evaluate("x", rows.plan.x)


def _evaluate_weights(rows: _ActiveRows) -> None:
    plan, model = rows.plan, rows.model
    rows.evaluate("w", plan.weights)
    if model.is_weighted_by_x:
        rows.exclude(rows.compare("x", operator.eq, 0), ExclusionReason.ZERO_X)
        problem = f"is not above 0, so it gives no {model.weighting} weight"
        rows.reject_value(rows.compare("x", operator.lt, 0), plan.x, problem)
    elif plan.weights and model.has_known_sigma:
        problem = "is not above 0, as a sigma must be"
        rows.reject_value(rows.compare("w", operator.le, 0), plan.weights, problem)
    elif plan.weights:
        rows.exclude(rows.compare("w", operator.eq, 0), ExclusionReason.ZERO_WEIGHT)
        problem = "is negative, which a weight cannot be"
        rows.reject_value(rows.compare("w", operator.lt, 0), plan.weights, problem)
    if plan.sigma_x:
        rows.evaluate("sigma x", plan.sigma_x)
        problem = "is negative, which a sigma cannot be"
        rows.reject_value(rows.compare("sigma x", operator.lt, 0), plan.sigma_x, problem)


def _apply_fitted_scale(rows: _ActiveRows) -> None:
    """Transform the points to the fitted scale, and propagate sigmas by the derivative."""
    plan, model = rows.plan, rows.model
    rows.evaluate("y", plan.y)
    logged = {name: getattr(plan, name) for name in model.log or ""}
    for name, quantity in logged.items():
        problem = "is not above 0, so it has no logarithm"
        rows.reject_value(rows.compare(name, operator.le, 0), quantity, problem)
    if plan.sigma_x:
        sigmas = _propagate_sigmas(rows, "sigma x", plan.sigma_x, plan.x)
        rows.values["sigma x"] = sigmas = sigmas / rows.get_floats("x") if model.log_x else sigmas
        rows.reject_value(~np.isfinite(sigmas), plan.x, "leaves its sigma undefined")
    if model.has_known_sigma or model.is_weighted_by_x:
        if model.has_known_sigma:
            sqrt_weights = (rows.get_floats("y") if model.log_y else 1.0) / _propagate_sigmas(
                rows, "w", plan.weights, plan.y
            )
        else:
            sqrt_weights = 1.0 / rows.get_floats("x")
        rows.values["w"] = weights = (
            sqrt_weights if model.weighting == "1/x" else sqrt_weights * sqrt_weights
        )
        is_invalid = ~np.isfinite(weights) | (weights == 0)
        problem = "gives a weight that is undefined, or outside the range of a double"
        source = plan.y if plan.weights and plan.weights.is_propagated else plan.weights
        rows.reject_value(
            is_invalid, source if source and model.has_known_sigma else plan.x, problem
        )
    for name in logged:
        rows.values[name] = np.log(rows.get_floats(name))


def _propagate_sigmas(
    rows: _ActiveRows, name: str, sigma: Quantity | None, quantity: Quantity
) -> Floats:
    if not (sigma and sigma.is_propagated):
        return rows.get_floats(name)
    return rows.get_floats(name) * abs(
        rows.evaluator.differentiate(quantity.node, quantity.fields[0])[1]
    )


_STEPS = (
    _apply_drop,
    _apply_where,
    _check_empty_columns,
    _reject_malformed_rows,
    _apply_x_range,
    _apply_y_conditions,
    _require_point_values,
    _evaluate_x,
    _evaluate_weights,
    _apply_fitted_scale,
)


@np.errstate(all="ignore")
def prepare_batch(batch: Batch, plan: FitPlan) -> PreparedBatch:
    """It has no side effects, so batches can be prepared in parallel."""
    rows = _ActiveRows(batch, plan)
    for step in _STEPS:
        step(rows)
    batch, x, y = rows.batch, rows.get_rationals("x"), rows.get_rationals("y")
    if plan.sigma_x:
        sigmas = rows.get_floats("sigma x"), 1.0 / np.sqrt(rows.get_floats("w"))
        points = Points(batch.lines, x, y, None, rows.groups, sigmas)
    else:
        points = Points(
            batch.lines, x, y, rows.get_rationals("w") if "w" in rows.values else None, rows.groups
        )
    if plan.time_axis.time_column:
        times, status = batch.columns[plan.time_axis.time_column]
        seconds = times.to_floats()
        points = points._replace(
            times=seconds if status is None else np.where(status, math.inf, seconds)
        )
    return PreparedBatch(
        points._replace(seasons=_assign_seasons(batch, plan, x)) if plan.model.season else points,
        [batch.texts[position] for _, position in plan.labels.keep],
        rows.exclusions,
        batch,
        min(rows.errors, key=lambda stop: stop.line, default=None),
    )


def _assign_seasons(batch: Batch, plan: FitPlan, x: RationalArray) -> LabelArray:
    if isinstance(plan.labels.season, Field):
        return LabelArray.from_integers(batch.columns[plan.labels.season].numbers.floor())
    if plan.labels.season is not None:
        return batch.texts[plan.labels.season]
    return compute_calendar_seasons(
        to_local_times(batch, x, plan.time_axis.offset_field), plan.model.cycle or ""
    )
