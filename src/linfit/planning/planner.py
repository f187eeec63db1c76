"""Resolves a request against a table, giving one plan for each y."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property

from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import AmbiguousValueError, LinfitError, NotFoundError, UsageError, quote_text
from linfit.expressions import parser
from linfit.expressions.parser import RowNumber, map_fields
from linfit.fitting.model_spec import ModelSpec
from linfit.numeric.calendar import CYCLE_SECONDS
from linfit.parsing import UNCACHED_FORMULA
from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column_names import has_matching_name, match_full_name, strip_bracket
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import UNCACHED_FORMULA_ERROR, Field
from linfit.planning.column_inference import infer_columns, list_empty_columns, list_value_columns
from linfit.planning.conditions import filter_sample, parse_y_comparison, resolve_condition
from linfit.planning.plan import (
    FitPlan,
    LabelColumns,
    Quantity,
    RowFilters,
    TableDetails,
    TimeAxis,
    apply_common_sigma,
)
from linfit.planning.quantities import ColumnChoice, QuantityResolver
from linfit.planning.request import FitRequest
from linfit.planning.time_axis import (
    apply_cycle,
    are_years,
    find_time_column,
    get_x_unit_seconds,
    is_named_as_time,
    validate_time_options,
)
from linfit.readers.table import Table
lazy from linfit.planning.arguments import parse_bound_argument, parse_y_argument
lazy from linfit.planning.column_lookup import find_column, format_columns, match_unique_column
lazy from linfit.planning.shared_formats import validate_shared_formats
lazy from linfit.planning.unit_conversion import align_for_pooling, convert_units, inherit_calendar
lazy from linfit.planning.weights import (
    is_given_by_position,
    list_sigma_positions,
    resolve_sigma,
    resolve_weights,
    split_owner,
)


def build_plans(
    table: Table, request: FitRequest, first_plan: FitPlan | None = None
) -> list[FitPlan]:
    """`first_plan` is that of the run's first input. Later inputs use the same columns."""
    planner = _Planner(table, request)
    x_choice, y_choices = planner.select_columns(first_plan)
    x = planner.resolve_x(x_choice, y_choices)
    if request.pool and first_plan:
        validate_shared_formats(table, x, first_plan.x)
        x = align_for_pooling(x, first_plan.x, table.name)
    plans = []
    for choice in y_choices:
        y = planner.quantities.resolve_measurement(choice, "-y")
        if x.fields and y.title == x.title and y.fields[0].positions == x.fields[0].positions:
            raise UsageError(
                f"x and y are both {quote_text(y.name)}. Choose another column for one."
            )
        if request.pool and first_plan:
            validate_shared_formats(table, y, first_plan.y)
            y = align_for_pooling(y, first_plan.y, table.name)
        plan = planner.build_plan(x, y)
        if request.pool and first_plan and plan.weights and not plan.model.has_known_sigma:
            weights = align_for_pooling(plan.weights, first_plan.weights, table.name)
            plan = plan._replace(weights=weights)
        plans.append(plan)
        first_plan = first_plan or plans[0]
    return plans


def match_quantities(table: Table, role: str, plans: Sequence[FitPlan]) -> list[Quantity | None]:
    """Find each plan's x or y in a second table: by name, or else as its only value column."""
    quantities = QuantityResolver(table, table.sample)
    fitted = [plan.x if role == "x" else plan.y for plan in plans]

    def resolve(choice: ColumnChoice) -> Quantity:
        return (
            quantities.resolve_x(choice, (), False)
            if role == "x"
            else quantities.resolve_measurement(choice, "y")
        )

    def resolve_by_name(reference: Quantity) -> Quantity | None:
        names = [reference.name, strip_bracket(reference.name)]
        # Neither a position nor part of a name carries over to another file.
        if not all(_has_full_name(table, field) for field in reference.fields):
            return None
        for name in names:
            with suppress(NotFoundError):
                return resolve(name)
        return None

    resolved = list(map(resolve_by_name, fitted))
    if not any(resolved):
        only = resolve(_find_only_value_column(table, role, plans[0]))
        resolved = [_substitute_column(reference, only) for reference in fitted]
    return [
        quantity and _align_with_fit(quantity, reference, table, role)
        for quantity, reference in zip(resolved, fitted)
    ]


def _has_full_name(table: Table, field: Field) -> bool:
    name = field.name.partition(",")[0] if field.date_format and field.is_joined else field.name
    return any(
        match_full_name(variant, names)
        for variant in (name, strip_bracket(name))
        for names in (table.names, table.short_names)
    )


def _find_only_value_column(table: Table, role: str, plan: FitPlan) -> int:
    requested, other = (plan.x, plan.y) if role == "x" else (plan.y, plan.x)
    labels = match_full_name(plan.labels.group_name, table.names) if plan.labels.group_name else []
    value_columns = list_value_columns(table, labels)
    other_positions = [
        position
        for field in other.fields
        for position in match_full_name(strip_bracket(field.name), table.names)
    ]
    if (
        len(value_columns) == 1
        and len(requested.fields) <= 1
        and value_columns[0] not in other_positions
    ):
        return value_columns[0]
    names = " and ".join(quote_text(field.name) for field in requested.fields) or quote_text(
        requested.name
    )
    requirement = f"the columns {names}" if len(requested.fields) > 1 else f"a column {names}"
    if len(value_columns) != 1:
        requirement += ", or just one of numbers"
    column_list = format_columns(table, range(len(table.names)), with_samples=True)
    raise NotFoundError(f"{table.name} needs {requirement}. It has {column_list}.")


def _substitute_column(fitted: Quantity, column: Quantity) -> Quantity:
    if not fitted.is_single_column_formula:
        return column
    return fitted._replace(node=map_fields(fitted.node, lambda _: column.node))


def _align_with_fit(quantity: Quantity, fitted: Quantity, table: Table, role: str) -> Quantity:
    if role == "x" and isinstance(quantity.format, DateFormat) != isinstance(
        fitted.format, DateFormat
    ):
        raise LinfitError(f"x must hold dates in both the fit and {table.name}, or in neither.")
    validate_shared_formats(table, quantity, fitted)
    return convert_units(inherit_calendar(quantity, fitted), fitted)


class _Planner:
    def __init__(self, table: Table, request: FitRequest) -> None:
        self.table, self.request = table, request
        self.group = None if request.by is None else find_column(table, request.by)
        if self.group is not None and UNCACHED_FORMULA in table.get_examples(self.group):
            error = AmbiguousValueError(
                f"a cell {UNCACHED_FORMULA_ERROR.problem}", UNCACHED_FORMULA_ERROR.hint
            )
            raise table.build_column_error(table.get_column_name(self.group), error)
        self.keep = [find_column(table, name) for name in request.keep]
        self.fill_positions = tuple(find_column(table, name) for name in request.fill)
        self.y_comparisons = {
            text: comparison
            for text in request.where
            if (comparison := parse_y_comparison(table, text))
        }
        on_columns = (text for text in request.where if text not in self.y_comparisons)
        self.conditions = tuple(resolve_condition(table, text) for text in on_columns)
        self.quantities = QuantityResolver(table, filter_sample(table, self.conditions), self.group)
        # A reserved column cannot be x or y. A mentioned column can, if no other is available.
        self.reserved = set() if self.group is None else {self.group}
        self.season = self._find_season_column()
        # The result is the same for every y.
        self._get_series_kind = cache(self._infer_series_kind)
        self.empty_positions: list[int] = []
        self.mentioned = {*self.keep, *(condition.position for condition in self.conditions)}
        if self.season is not None:  # A date column that is named like a cycle may be x.
            is_cycle = (request.model.season or "").lower() in CYCLE_SECONDS
            may_be_x = is_cycle and table.get_kind(self.season) == DATE
            (self.mentioned if may_be_x else self.reserved).add(self.season)
        for text in filter(None, (request.weights, request.sigma_x)):
            _, text = split_owner(table, text)
            is_column = match_unique_column(table, text) is not None or parser.extract_names(
                text
            ) == [text]
            positions = list_sigma_positions(self.quantities, text)
            (self.reserved if is_column else self.mentioned).update(positions)

    def _find_season_column(self) -> int | None:
        name = self.request.model.season
        if name is None:
            return None
        if name.lower() in CYCLE_SECONDS:
            return next(iter(match_full_name(name, self.table.names)), None)
        is_braced = name.startswith("{") and name.endswith("}")
        return find_column(self.table, name[1:-1] if is_braced else name)

    def select_columns(
        self, first_plan: FitPlan | None
    ) -> tuple[ColumnChoice | None, Sequence[ColumnChoice]]:
        request = self.request
        x: ColumnChoice | None = request.x
        ys = [choice for text in request.ys for choice in self._expand_range(text)]
        roles = "x" if x is None and not request.x_index else ""
        if not ys:
            roles += "y"
        if x is not None:
            self.reserved.update(self.quantities.list_x_positions(x))
        # A range may include the x column or the group column.
        ys = [y for y in ys if y not in self.reserved] or ys
        self.reserved.update(position for y in ys for position in self.quantities.list_positions(y))
        if not roles:
            return x, ys
        positions = first_plan and self._match_first_plan(first_plan, roles)
        if not positions:
            positions = infer_columns(
                self.table, roles, self.reserved, self.mentioned, request.command
            )
            used = {*self.reserved, *self.mentioned, *positions.values()}
            self.empty_positions = list_empty_columns(self.table, roles, used)
        self.reserved.update(positions.values())
        return positions.get("x", x), ys or [positions["y"]]

    def _expand_range(self, text: str) -> Sequence[ColumnChoice]:
        """Expand A1..H12 to every column in that range that no other option uses."""
        first, dots, last = text.partition("..")
        if not (first and dots and last) or has_matching_name(text, self.table.names):
            return [text]
        start, stop = (find_column(self.table, end.strip()) for end in (first, last))
        if start > stop:
            raise UsageError(
                f"-y: {quote_text(first)} comes after {quote_text(last)}. Swap the two ends."
            )
        between = (
            position
            for position in range(start + 1, stop)
            if position not in {*self.mentioned, *self.fill_positions}
        )
        return list(dict.fromkeys([start, *between, stop]))

    def _match_first_plan(self, first_plan: FitPlan, roles: str) -> dict[str, int] | None:
        """Return the columns with the first file's names, ignoring units. --pool requires them."""
        table, positions = self.table, {}
        for role in roles:
            name = (first_plan.x if role == "x" else first_plan.y).name
            matches = match_full_name(name, table.names) or match_full_name(
                strip_bracket(name), table.names
            )
            if len(matches) == 1:
                positions[role] = matches[0]
            elif self.request.pool and table.has_header and first_plan.table_details.has_header:
                column_list = format_columns(table, range(len(table.names)))
                raise NotFoundError(
                    f"--pool: {table.name} has no column {quote_text(name)}, as "
                    f"{first_plan.source} has. Its columns are {column_list}. If they mean the "
                    "same, give -x and -y by number."
                )
        return positions if len(positions) == len(roles) else None

    def resolve_x(self, choice: ColumnChoice | None, ys: Sequence[ColumnChoice]) -> Quantity:
        if choice is None:
            return Quantity("row number", RowNumber(), "row number")
        kinds = (
            self.table.get_kind(position)
            for y in ys
            for position in self.quantities.list_positions(y)
        )
        used = self.reserved | {condition.position for condition in self.conditions}
        return self.quantities.resolve_x(choice, used, has_durations=DATE in kinds)

    def build_plan(self, x: Quantity, y: Quantity) -> FitPlan:
        request, table, model = self.request, self.table, self.request.model
        weights = sigma_x = None
        choices = filter(None, (request.x, *request.ys))
        has_positions = any(is_given_by_position(table, choice) for choice in choices)
        if request.weights is not None and model.has_known_sigma:
            weights = resolve_sigma(self.quantities, request.weights, "y", x, y, has_positions)
            model = apply_common_sigma(model, weights)
        elif request.weights is not None:
            weights = resolve_weights(self.quantities, request.weights, "--weights", x, y)
        if weights and isinstance(weights.node, Fraction) and weights.node <= 0:
            raise UsageError(
                f"{'--sigma' if model.has_known_sigma else '--weights'} must be above 0."
            )
        if request.sigma_x is not None:
            sigma_x = resolve_sigma(self.quantities, request.sigma_x, "x", x, y, has_positions)
        is_x = any(self.season in item.positions for item in x.fields)
        model = apply_cycle(model, x, has_labels=self.season is not None and not is_x)
        season = None if is_x or model.cycle else self.season
        time_axis = self._build_time_axis(x, model)
        labels = LabelColumns(
            group=self.group,
            group_name=None if self.group is None else table.get_column_name(self.group),
            season=season,
            season_name=None if season is None else table.get_column_name(season),
            keep=self._name_columns(self.keep),
        )
        filters = self._build_filters(x, y)
        details = TableDetails(
            has_header=table.has_header,
            empty_columns=self._name_columns(self.empty_positions),
            label_positions=table.label_positions,
            fill_positions=self.fill_positions,
            allows_sentinels=request.allows_sentinels,
            notices=tuple(self.quantities.notices),
        )
        return FitPlan(
            table.name, model, x, y, weights, sigma_x, filters, time_axis, labels, details
        )

    def _name_columns(self, positions: Sequence[int]) -> tuple[tuple[str, int], ...]:
        return tuple((self.table.get_column_name(position), position) for position in positions)

    def _build_filters(self, x: Quantity, y: Quantity) -> RowFilters:
        y_conditions = tuple(
            (relation, parse_y_argument(operand, y.format, "--where", y.unit))
            for _, relation, operand in self.y_comparisons.values()
        )
        return RowFilters(
            self.conditions,
            y_conditions,
            self.request.drop,
            self._parse_x_range(x),
            self.request.skip_bad,
        )

    def _build_time_axis(self, x: Quantity, model: ModelSpec) -> TimeAxis:
        is_years = self._is_years(x)
        validate_time_options(model, x, is_years, self.request.per)
        series = self._get_series_kind(x, is_years)
        return TimeAxis(
            is_years=is_years,
            x_seconds=None if is_years else get_x_unit_seconds(x),
            series=series,
            time_column=self._time_column if series is SeriesKind.ROWS else None,
            offset_field=x.node.offset_field if isinstance(x.node, Field) else None,
        )

    def _infer_series_kind(self, x: Quantity, is_years: bool) -> SeriesKind | None:
        is_time = is_years or isinstance(x.format, DateFormat) or isinstance(x.node, RowNumber)
        if is_time or is_named_as_time(x):
            return SeriesKind.TIME
        return SeriesKind.ROWS if self._time_column else None

    @cached_property
    def _time_column(self) -> Field | None:
        return find_time_column(self.table)

    def _is_years(self, x: Quantity) -> bool:
        field, request = x.node, self.request
        if not isinstance(field, Field) or field.date_format:
            return False
        values = map(field.parse, self.table.get_examples(field.positions[0], self.quantities.rows))
        return are_years(field.name, values, request.model, request.per)

    def _parse_x_range(self, x: Quantity) -> tuple[Fraction | None, Fraction | None]:
        low, high = self.request.x_range or ("", "")
        start = parse_bound_argument(low, x.format, "--x-range", x.unit)[0] if low else None
        stop = parse_bound_argument(high, x.format, "--x-range", x.unit)[1] if high else None
        if start is not None and stop is not None and start > stop:
            raise UsageError(f"--x-range: {quote_text(low)} is above {quote_text(high)}.")
        return start, stop
