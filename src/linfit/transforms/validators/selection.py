"""Selects the column validators. They verify on every batch what was inferred from the sample."""

from collections.abc import Iterator
from typing import Any

from linfit.expressions.parser import RowNumber
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import Field
from linfit.parsing.number_format import NumberFormat
from linfit.planning.conditions import TextCondition
from linfit.planning.plan import FitPlan
from linfit.readers.table import Table
from linfit.transforms.validators.base import ColumnValidator
from linfit.transforms.validators.fill import FillValidator
from linfit.transforms.validators.formats import (
    DateRangeValidator,
    EncodingValidator,
    SeparatorValidator,
)
from linfit.transforms.validators.labels import LabelValidator
from linfit.transforms.validators.order_breaks import OrderBreakValidator
from linfit.transforms.validators.packed_dates import PackedDateValidator, may_be_packed
from linfit.transforms.validators.sentinels import SentinelValidator
from linfit.transforms.validators.unlabelled_totals import TotalsValidator
lazy from linfit.transforms.validators.order import OrderValidator


def select_validators(
    table: Table, plan: FitPlan, is_first: bool
) -> Iterator[ColumnValidator[Any]]:
    """The first plan of a table also validates the columns that all its plans share."""
    if not table.name:  # Python values are not parsed from text.
        return
    if is_first:
        yield from _select_shared_validators(table, plan)
    for field in plan.point_fields:
        if is_first or field not in plan.x.fields:
            yield from select_field_validators(table, field, plan.table_details.allows_sentinels)
    fields = list(dict.fromkeys(plan.x.fields + plan.y.fields))
    has_two_quantities = len(fields) > 1 or isinstance(plan.x.node, RowNumber)
    if has_two_quantities and plan.labels.group is None and not plan.date_format:
        yield TotalsValidator(table, fields)


def _select_shared_validators(table: Table, plan: FitPlan) -> Iterator[ColumnValidator[Any]]:
    x, date_format = plan.x.node, plan.date_format
    text_conditions = [
        condition for condition in plan.filters.conditions if isinstance(condition, TextCondition)
    ]
    yield from (EncodingValidator(table, position) for position in plan.text_positions)
    for condition in text_conditions:
        if not condition.missing:
            named = [
                other.text for other in text_conditions if other.position == condition.position
            ]
            yield LabelValidator(table.name, condition, named)
    if isinstance(x, Field) and may_be_packed(table, x):
        yield PackedDateValidator(table, x)
    yield from _select_fill_validators(table, plan, text_conditions)
    if len(plan.x.fields) == 1 and plan.labels.group is None:
        yield OrderBreakValidator(table, plan.x.fields[0])
    if isinstance(x, Field) and date_format and date_format.requires_sorted_rows:
        yield OrderValidator(x, date_format, plan.labels.group)


def select_field_validators(
    table: Table, field: Field, allows_sentinels: bool
) -> Iterator[ColumnValidator[Any]]:
    value_format = field.format
    if isinstance(value_format, DateFormat) and (
        value_format.epoch_ticks or value_format.has_short_years
    ):
        yield DateRangeValidator(table, field, value_format)
    if isinstance(value_format, NumberFormat) and value_format.is_assumed:
        yield SeparatorValidator(table, field)
    if isinstance(value_format, NumberFormat) and not allows_sentinels:
        yield SentinelValidator(table.name, field)


def _select_fill_validators(
    table: Table, plan: FitPlan, text_conditions: list[TextCondition]
) -> Iterator[FillValidator]:
    exempt = {
        *plan.table_details.fill_positions,
        *table.merged_lines,
        *(condition.position for condition in text_conditions if condition.missing),
    }
    columns: dict[int, int | Field] = {field.positions[0]: field for field in plan.x.fields}
    for condition in plan.filters.conditions:
        columns[condition.position] = (
            condition.position if isinstance(condition, TextCondition) else condition.field
        )
    columns |= {
        position: position
        for position in (plan.labels.group, plan.labels.season)
        if isinstance(position, int)
    }
    for position, column in columns.items():
        if position not in exempt:
            yield FillValidator(table, column, plan.y.fields[0])
