"""A request resolved against one table and one y: everything needed to turn rows into points."""

from fractions import Fraction
from typing import NamedTuple

from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import quote_text
from linfit.expressions.parser import Node, Operation, collect_fields
from linfit.fitting.model_spec import ModelSpec
from linfit.notices import Notice
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import ColumnSelection, Field
from linfit.parsing.number_format import NumberFormat
from linfit.planning.conditions import Condition, TextCondition, ValueCondition


class Quantity(NamedTuple):
    """A column or a formula."""

    name: str  # Empty for an unnamed Python sequence.
    node: Node
    title: str  # The display name.
    unit: str | None = None
    # For a sigma: it belongs to the formula's column, and not to its value.
    is_propagated: bool = False

    @property
    def fields(self) -> list[Field]:
        return collect_fields(self.node)

    @property
    def format(self) -> NumberFormat | DateFormat:
        return self.node.format if isinstance(self.node, Field) else NumberFormat()

    @property
    def is_single_column_formula(self) -> bool:
        return isinstance(self.node, Operation) and len(self.fields) == 1


class RowFilters(NamedTuple):
    """The options that exclude rows."""

    conditions: tuple[Condition, ...] = ()
    y_conditions: tuple[tuple[str, Fraction], ...] = ()  # Each is a relation and its operand.
    drop: tuple[int, ...] = ()
    x_range: tuple[Fraction | None, Fraction | None] = None, None
    skip_bad: bool = False
    is_inverted: bool = False  # If set, the points are the rows that --x-range and --drop exclude.


class TimeAxis(NamedTuple):
    """How the points are related to time."""

    is_years: bool = False  # x is a calendar year.
    x_seconds: Fraction | None = None  # The seconds per unit of x, if that is a unit of time.
    series: SeriesKind | None = None
    time_column: Field | None = None  # It orders the points if `series` is ROWS.
    offset_field: Field | None = None  # The UTC offsets of x.


class LabelColumns(NamedTuple):
    """The columns of --by, --season and --keep."""

    group: int | None = None
    group_name: str | None = None
    season: int | Field | None = None  # A column of season labels, or a field of season codes.
    season_name: str | None = None
    keep: tuple[tuple[str, int], ...] = ()  # The name and position of each column.


class TableDetails(NamedTuple):
    """What the scan needs to know about a table that was read from a file."""

    has_header: bool = True
    # The columns that inference skipped because their sample is empty.
    empty_columns: tuple[tuple[str, int], ...] = ()
    label_positions: tuple[int, ...] = ()  # The columns that may have a summary label.
    fill_positions: tuple[int, ...] = ()
    allows_sentinels: bool = True
    notices: tuple[Notice, ...] = ()


class FitPlan(NamedTuple):
    source: str  # The table's name.
    model: ModelSpec
    x: Quantity
    y: Quantity
    weights: Quantity | None = None  # The weights or the sigmas, depending on the model.
    sigma_x: Quantity | None = None
    filters: RowFilters = RowFilters()
    time_axis: TimeAxis = TimeAxis()
    labels: LabelColumns = LabelColumns()
    table_details: TableDetails = TableDetails()

    @property
    def date_format(self) -> DateFormat | None:
        return self.x.format if isinstance(self.x.format, DateFormat) else None

    @property
    def x_name(self) -> str:
        """The name of x in messages."""
        return f"x ({quote_text(self.x.name)})" if self.source else "x"

    @property
    def point_fields(self) -> list[Field]:
        """The fields from which a point is computed."""
        quantities = filter(None, (self.x, self.y, self.weights, self.sigma_x))
        fields = [field for quantity in quantities for field in quantity.fields]
        if isinstance(self.labels.season, Field):
            fields.append(self.labels.season)
        return list(dict.fromkeys(fields))

    @property
    def text_positions(self) -> list[int]:
        matched = (
            condition.position
            for condition in self.filters.conditions
            if isinstance(condition, TextCondition)
        )
        labels = (
            position
            for position in (self.labels.group, self.labels.season)
            if isinstance(position, int)
        )
        return list(
            dict.fromkeys([*matched, *(position for _, position in self.labels.keep), *labels])
        )

    @property
    def fields(self) -> list[Field]:
        compared = [
            field
            for condition in self.filters.conditions
            if isinstance(condition, ValueCondition)
            for field in condition.fields
        ]
        return list(
            dict.fromkeys(
                filter(None, [*self.point_fields, *compared, self.time_axis.offset_field])
            )
        )


def apply_common_sigma(model: ModelSpec, sigma: Quantity | None) -> ModelSpec:
    """A constant sigma also applies to a new point, unless a log or a formula transforms it."""
    if sigma and model.has_known_sigma and isinstance(sigma.node, Fraction):
        if not (model.log_y or sigma.is_propagated):
            return model._replace(common_sigma=sigma.node)
    return model


def build_selection(plans: list[FitPlan]) -> ColumnSelection:
    """Return the columns that the plans need. They differ only in y and its weights."""
    first = plans[0]
    matched = [
        condition for condition in first.filters.conditions if isinstance(condition, TextCondition)
    ]
    y_fields = [field for plan in plans for field in plan.y.fields]
    return ColumnSelection(
        fields=tuple(dict.fromkeys(field for plan in plans for field in plan.fields)),
        text_positions=tuple(
            dict.fromkeys(
                [
                    *first.text_positions,
                    *(position for _, position in first.table_details.empty_columns),
                ]
            )
        ),
        group_column=first.labels.group,
        selected_labels=frozenset(condition.text for condition in matched),
        filter_positions=tuple(condition.position for condition in first.filters.conditions),
        label_positions=first.table_details.label_positions,
        summed_fields=tuple(
            dict.fromkeys(field for field in first.x.fields + y_fields if not field.date_format)
            or tuple(y_fields)
        ),
        fill_positions=first.table_details.fill_positions,
        time_column=first.time_axis.time_column,
        unfilled_positions=tuple(field.positions[0] for field in y_fields),
    )
