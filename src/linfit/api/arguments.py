"""Converts the arguments of a Python call to an input and its plan."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import CellError, LinfitError
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.sums import Sums
from linfit.numeric.calendar import CYCLE_SECONDS
from linfit.parsing.dates.date_format import TIME_UNIT_SECONDS, DateFormat
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.units import extract_unit
from linfit.pipeline.accumulate import RunOptions, accumulate
from linfit.planning.arguments import parse_argument
from linfit.planning.inputs import Input
from linfit.planning.plan import FitPlan, LabelColumns, Quantity, TimeAxis, apply_common_sigma
from linfit.planning.request import FitRequest
from linfit.planning.time_axis import (
    apply_cycle,
    are_years,
    get_x_unit_seconds,
    is_named_as_time,
    validate_time_options,
)
from linfit.readers.arrays import (
    DATE_RANKS_COLUMN,
    OFFSETS_COLUMN,
    ArrayTable,
    convert_value,
    has_zone,
    infer_format,
)

Values = Iterable[Any]


def build_input(request: FitRequest, arguments: dict[str, Any]) -> Input:
    """`arguments` has x and y, and may have weights, sigma, sigma_x and season."""
    model = request.model
    if request.per is not None and request.per not in list(TIME_UNIT_SECONDS):
        raise LinfitError(f"per must be one of {', '.join(TIME_UNIT_SECONDS)}; not {request.per!r}")
    columns, constants = _split_arguments(arguments, model)
    date_ranks = _rank_index_dates(arguments["y"])
    table = ArrayTable(columns if date_ranks is None else columns | {DATE_RANKS_COLUMN: date_ranks})
    quantities = {name: _build_quantity(table, name, values) for name, values in columns.items()}
    quantities |= {name: Quantity(name, value, name) for name, value in constants.items()}
    x, y, weights = (
        quantities["x"],
        quantities["y"],
        quantities.get("weights") or quantities.get("sigma"),
    )
    sample = () if isinstance(x.format, DateFormat) else table.sample_values("x")
    is_years = are_years(x.name, sample, model, request.per)
    validate_time_options(model, x, is_years, request.per)
    model = apply_cycle(apply_common_sigma(model, weights), x, has_labels="season" in columns)
    time_axis = TimeAxis(is_years, get_x_unit_seconds(x))
    if OFFSETS_COLUMN in table.names:
        time_axis = time_axis._replace(offset_field=table.build_field(OFFSETS_COLUMN))
    if is_years or isinstance(x.format, DateFormat) or is_named_as_time(x):
        time_axis = time_axis._replace(series=SeriesKind.TIME)
    elif date_ranks is not None:
        time_axis = time_axis._replace(
            series=SeriesKind.ROWS, time_column=table.build_field(DATE_RANKS_COLUMN)
        )
    labels = LabelColumns(season=table.build_field("season") if "season" in columns else None)
    plan = FitPlan(
        "", model, x, y, weights, quantities.get("sigma_x"), time_axis=time_axis, labels=labels
    )
    return Input(None, table, [plan])


def _rank_index_dates(values: Any) -> Any:
    """Return the rank of each date in a pandas Series' index, or None if it holds no dates."""
    index: Any = getattr(values, "index", None)
    if type(index).__name__ not in ("DatetimeIndex", "PeriodIndex"):
        return None
    return index.factorize(sort=True, use_na_sentinel=False)[0]


def _split_arguments(
    arguments: dict[str, Any], model: ModelSpec
) -> tuple[dict[str, Any], dict[str, Fraction]]:
    columns, constants = {"x": arguments["x"], "y": arguments["y"]}, {}
    weights = arguments.get("weights")
    if weights is not None and not model.is_weighted_by_x:
        if isinstance(weights, str):
            raise LinfitError(f'weights must be numbers, "1/x" or "1/x^2", not {weights!r}')
        columns["weights"] = weights
    for name in ("sigma", "sigma_x", "season"):
        value = arguments.get(name)
        if is_sequence(value):
            columns[name] = value
        elif value is not None:
            constants[name] = convert_number(value, name)
    if constants.get("sigma", 1) <= 0:
        raise LinfitError("sigma must be above 0")
    return columns, constants


def _build_quantity(table: ArrayTable, argument: str, values: Any) -> Quantity:
    field = table.build_field(argument)
    if argument != "x" and field.date_format and not field.date_format.is_clock:
        raise LinfitError(f"{argument} holds dates, and only x can")
    name = getattr(values, "name", None)
    name = "" if name is None else str(name)
    return Quantity(name, field, argument, extract_unit(name))


def compute_sums(source: Input) -> Sums:
    [accumulator] = accumulate([source], RunOptions(runs_diagnostics=False), None)
    return accumulator.sums.get(None, Sums())


def is_sequence(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def convert_scalar(
    value: Any, name: str, value_format: NumberFormat | DateFormat | None
) -> Fraction | None:
    """Without a `value_format`, the value may be a number or a duration."""
    if isinstance(value, str) and isinstance(value_format, DateFormat):
        return parse_argument(value, value_format, name)
    inferred_format = infer_format(value)
    if isinstance(value_format, DateFormat):
        value_format = value_format._replace(has_zone=None)
    converted = convert_value(
        value,
        value_format
        or (
            inferred_format
            if isinstance(inferred_format, DateFormat) and inferred_format.is_clock
            else NumberFormat()
        ),
    )
    if isinstance(converted, CellError):
        raise LinfitError(f"{name} {converted.problem}: {value!r:.60}")
    if converted is not None and isinstance(value_format, DateFormat) and not has_zone(value):
        return LocalTime(converted)
    return None if converted is None else Fraction(converted)


def convert_number(value: Any, name: str) -> Fraction:
    number = convert_scalar(value, name, None)
    if number is None:
        raise LinfitError(f"{name} is missing")
    return number


def convert_count(value: Any, name: str) -> int:
    count = convert_number(value, name)
    if count < 1 or count.denominator != 1:
        raise LinfitError(f"{name} must be a whole number, at least 1")
    return int(count)


def encode_labels(labels: Values) -> list[int | None]:
    """Return an integer code for each label, or None for a missing label."""
    if not is_sequence(labels):
        raise LinfitError(
            f"season must be one of {', '.join(CYCLE_SECONDS)}, or a label for each point"
        )
    values = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    codes = {
        label: None if str(label) in ("None", "nan", "<NA>", "NaT") else code
        for code, label in enumerate(dict.fromkeys(values))
    }
    return [codes[label] for label in values]
