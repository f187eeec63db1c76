"""Propagates the uncertainty of a fit or a prediction through the formulas of --derive."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from linfit.errors import Message, UsageError, format_option
from linfit.expressions.derived import (
    INTERCEPT,
    SLOPE,
    Derivation,
    X,
    Y,
    list_derived_fields,
)
from linfit.expressions.evaluator import Evaluator
from linfit.expressions.parser import (
    Leaf,
    Node,
    Variable,
    collect_divisors,
    collect_fields,
    collect_variables,
)
from linfit.fitting.prediction import Calibration
from linfit.notices import Notice, NoticeCode
from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.rounding import compute_sqrt, divide_or_none
from linfit.pipeline.fit import DerivedValue, FitResult
from linfit.pipeline.point_set import Timescale
from linfit.reports.predict import PredictionRow

_INTERVAL_STEPS = 16  # The steps across an interval, in the search for a pole or a turning point.
_GRID_STEPS = 4  # The same, across each of two intervals.
_CHUNK_SIZE = 2000  # Predictions are evaluated in chunks of this size.


class _UncertaintyArrays(NamedTuple):
    """The uncertainty of one variable in each row. NaN means unknown."""

    stderr: Floats
    low: Floats
    high: Floats


def _to_float_array(values: Iterable[Any]) -> Floats:
    return np.array([value if isinstance(value, float) else math.nan for value in values])


def _build_values(name: str, *columns: Floats) -> list[DerivedValue]:
    rows = zip(*(column.tolist() for column in columns))
    cleaned = [[value + 0.0 if math.isfinite(value) else None for value in row] for row in rows]
    return [DerivedValue(name) if row[0] is None else DerivedValue(name, *row) for row in cleaned]


def _evaluate_with_derivative(
    node: Node, leaves: Mapping[Leaf, Floats], variable: Variable
) -> tuple[Floats, Floats]:
    evaluator = Evaluator(leaves.__getitem__, len(leaves[variable]))
    return evaluator.to_floats(evaluator.evaluate(node)), evaluator.differentiate(node, variable)[1]


def _propagate_interval(
    derivation: Derivation,
    leaves: Mapping[Leaf, Floats],
    variable: Variable,
    uncertainty: _UncertaintyArrays,
) -> list[DerivedValue]:
    """Map the interval's bounds through the formula, if that is monotonic between them."""
    value, derivative = _evaluate_with_derivative(derivation.node, leaves, variable)
    grid_values = [
        uncertainty.low + (uncertainty.high - uncertainty.low) * (step / _INTERVAL_STEPS)
        for step in range(_INTERVAL_STEPS)
    ]
    values, derivatives = zip(
        *(
            _evaluate_with_derivative(derivation.node, {**leaves, variable: grid_value}, variable)
            for grid_value in [*grid_values, uncertainty.high]
        )
    )
    changes = [*derivatives, *(after - before for before, after in pairwise(values))]
    is_increasing, is_decreasing = (
        reduce(operator.and_, [change * sign >= 0 for change in changes]) for sign in (1, -1)
    )
    low = np.select([is_decreasing, is_increasing], [values[-1], values[0]], math.nan)
    high = np.select([is_decreasing, is_increasing], [values[0], values[-1]], math.nan)
    return _build_values(derivation.name, value, abs(derivative) * uncertainty.stderr, low, high)


def derive_from_fits(
    fits: Sequence[FitResult], derivations: Sequence[Derivation]
) -> Sequence[FitResult]:
    if not derivations:
        return fits
    by_fit = zip(*(_derive_from_coefficients(derivation, fits) for derivation in derivations))
    return [
        fit.add_derived(derived, report_missing_intervals(derived, fit.slope_low is not None))
        for fit, derived in zip(fits, by_fit)
    ]


@np.errstate(all="ignore")
def _derive_from_coefficients(
    derivation: Derivation, fits: Sequence[FitResult]
) -> list[DerivedValue]:
    def get_field(name: str) -> Floats:
        return _to_float_array(getattr(fit, name) for fit in fits)

    leaves: dict[Leaf, Floats] = {SLOPE: get_field("slope"), INTERCEPT: get_field("intercept")}
    used = collect_variables(derivation.node)
    if len(used) == 1 or fits[0].through_origin:
        variable = SLOPE if SLOPE in used else INTERCEPT
        return _propagate_interval(
            derivation,
            leaves,
            variable,
            _UncertaintyArrays(*map(get_field, list_derived_fields(variable.name)[1:])),
        )
    _validate_slope_unit(derivation, fits[0].timescale)
    value, slope_derivative = _evaluate_with_derivative(derivation.node, leaves, SLOPE)
    intercept_derivative = _evaluate_with_derivative(derivation.node, leaves, INTERCEPT)[1]
    pairs = list(
        map(_compute_stderr_and_t, fits, slope_derivative.tolist(), intercept_derivative.tolist())
    )
    error, t = np.transpose(pairs)
    half_width = np.where(_has_pole(derivation.node, get_field), math.nan, error * t)
    return _build_values(derivation.name, value, error, value - half_width, value + half_width)


def _validate_slope_unit(derivation: Derivation, timescale: Timescale) -> None:
    """Reject a formula of both coefficients if --per has changed the unit of only the slope."""
    if timescale.unit_size != 1 and not timescale.date_format:
        raise UsageError(
            f"the formula of {derivation.name} uses both slope and intercept, but ",
            format_option("per", timescale.unit),
            f" gives the slope per {timescale.unit}, and x is in another unit. ",
            "For y at a given x, use ",
            Message("linfit predict --at", "predict()"),
            ". Otherwise leave out ",
            format_option("per"),
            ".",
        )


def _has_pole(node: Node, get_field: Callable[[str], Floats]) -> Mask:
    """Return whether a divisor is zero within the intervals of the slope and the intercept."""

    def build_grid(name: str) -> list[Floats]:
        low, high = get_field(f"{name}_low"), get_field(f"{name}_high")
        return [low + (high - low) * (step / _GRID_STEPS) for step in range(_GRID_STEPS + 1)]

    grid: list[dict[Leaf, Floats]] = [
        {SLOPE: b, INTERCEPT: a} for b in build_grid("slope") for a in build_grid("intercept")
    ]
    has_pole = np.zeros(len(get_field("slope")), bool)
    for divisor in collect_divisors(node):
        values = [_evaluate_with_derivative(divisor, leaves, SLOPE)[0] for leaves in grid]
        above, below = (
            reduce(operator.and_, [value * sign > 0 for value in values]) for sign in (1, -1)
        )
        has_pole = has_pole | ~(above | below)
    return has_pole


def _compute_stderr_and_t(
    fit: FitResult, slope_derivative: float, intercept_derivative: float
) -> tuple[float, float]:
    if not math.isfinite(slope_derivative + intercept_derivative):
        return math.nan, math.nan
    gradient = Fraction(slope_derivative), Fraction(intercept_derivative)
    variance = fit.compute_variance(*gradient)
    error = None if variance is None else divide_or_none(*compute_sqrt(variance).as_integer_ratio())
    return (math.nan, math.nan) if error is None else (error, fit.compute_critical_value(*gradient))


def derive_from_predictions(
    rows: Iterable[PredictionRow], derivations: Sequence[Derivation]
) -> Iterator[PredictionRow]:
    rows = iter(rows)
    while chunk := list(islice(rows, _CHUNK_SIZE)):
        by_row = zip(*(_derive_from_rows(derivation, chunk) for derivation in derivations))
        for row, derived in zip(chunk, by_row):
            if notices := report_missing_intervals(
                derived, has_interval=_get_interval(row)[0] is not None
            ):
                row.result.notes.extend(notices)
            yield row._replace(derived=derived)


def report_missing_intervals(derived: Sequence[DerivedValue], has_interval: bool) -> list[Notice]:
    """Return a notice for each formula that has no interval although its variable has one."""
    return [
        Notice(NoticeCode.NO_DERIVED_INTERVAL, name=value.name)
        for value in derived
        if has_interval and value.low is None
    ]


def _get_interval(row: PredictionRow) -> tuple[Any, Any]:
    result = row.result
    if isinstance(result, Calibration):
        return result.x_low, result.x_high
    return result.mean_low, result.mean_high


@np.errstate(all="ignore")
def _derive_from_rows(derivation: Derivation, rows: Sequence[PredictionRow]) -> list[DerivedValue]:
    leaves: dict[Leaf, Floats] = {
        X: _to_float_array(row.result.x for row in rows),
        Y: _to_float_array(row.result.y for row in rows),
    }
    for field in collect_fields(derivation.node):
        leaves[field] = _to_float_array(row.row_values.get(field) for row in rows)
    uncertainty = _UncertaintyArrays(*map(_to_float_array, zip(*map(_get_uncertainty, rows))))
    return _propagate_interval(
        derivation, leaves, X if isinstance(rows[0].result, Calibration) else Y, uncertainty
    )


def _get_uncertainty(row: PredictionRow) -> tuple[Any, Any, Any]:
    result, fit = row.result, row.fit
    if isinstance(result, Calibration):
        return result.x_stderr, *_get_interval(row)
    if fit and row.target is not None and result.y is not None:
        return fit.compute_fitted_stderr(row.target, row.season), *_get_interval(row)
    return None, None, None
