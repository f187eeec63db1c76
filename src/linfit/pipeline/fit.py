"""The result of one fit and its output record, in the user's units, seasons and scales."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from linfit.diagnostics.result_types import Diagnostic
from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import LinfitError
from linfit.expressions.derived import list_derived_fields
from linfit.fitting import inference
from linfit.fitting.line_fit import LineFit
from linfit.fitting.model_spec import ModelSpec
from linfit.notices import Notice, NoticeCode
from linfit.numeric.calendar import compute_season
from linfit.numeric.rounding import Ratio, divide_or_none, round_ratio
from linfit.pipeline.point_set import PointSet, Timescale
lazy from linfit.fitting import prediction
lazy from linfit.fitting.prediction import Calibration, Prediction
lazy from linfit.fitting.seasonal import get_season_line

Record = dict[str, Any]  # One row of output, by field name.
FIELDS: dict[str, RecordField[Any]] = {}  # In the order of the CSV columns.


class RecordField[Value]:
    """A descriptor for a field of the output record. Its value is computed on access."""

    def __init__(
        self,
        getter: Callable[[FitResult, Any], Value],
        is_text: bool = False,
        is_diagnosed: bool = False,
        needs_line: bool = False,
    ) -> None:
        """`getter` takes a fit and its line. `is_diagnosed` says if diagnostics can change it."""
        self.getter, self.needs_line = getter, needs_line
        self.is_text, self.is_diagnosed = is_text, is_diagnosed

    def __set_name__(self, owner: type, name: str) -> None:
        FIELDS[name] = self

    def __get__(self, fit: Any, owner: type | None = None) -> Value:
        if fit is None:
            return self  # type: ignore[return-value]
        return None if self.needs_line and not fit.line else self.getter(fit, fit.line)  # type: ignore[return-value]


def _define_line_field[Value](
    getter: Callable[[FitResult, LineFit], Value], **flags: bool
) -> RecordField[Value | None]:
    """Define a field that is None for a fit without a line."""
    return RecordField(getter, needs_line=True, **flags)


def _define_error_field[Value](
    getter: Callable[[FitResult, LineFit], Value], **flags: bool
) -> RecordField[Value | None]:
    return _define_line_field(getter, is_diagnosed=True, **flags)


class RecordFields:
    """The fields of `fit --json`. To add one, append a line here."""

    slope = _define_line_field(
        lambda fit, line: round_ratio(
            *inference.compute_slope(line, fit.timescale.unit_size), "slope"
        )
    )
    intercept = _define_line_field(
        lambda fit, line: round_ratio(*line.evaluate_ratio(fit.origin), "intercept")
    )
    r = _define_line_field(lambda _, line: inference.compute_pearson_r(line))
    r_squared = _define_line_field(
        lambda _, line: divide_or_none(*inference.compute_r_squared(line) or (0, 0))
    )
    n = RecordField(lambda fit, _: fit.point_set.sums.n)
    skipped = RecordField(lambda fit, _: fit.point_set.skipped)
    excluded = RecordField(lambda fit, _: fit.point_set.excluded)
    x_column = RecordField(lambda fit, _: fit.point_set.x_column, is_text=True)
    y_column = RecordField(lambda fit, _: fit.point_set.y_column, is_text=True)
    group = RecordField(lambda fit, _: fit.point_set.group, is_text=True)
    slope_stderr = _define_error_field(lambda fit, _: fit.slope_uncertainty.stderr)
    slope_low = _define_error_field(lambda fit, _: fit.slope_uncertainty.low)
    slope_high = _define_error_field(lambda fit, _: fit.slope_uncertainty.high)
    intercept_stderr = _define_error_field(lambda fit, _: fit.intercept_uncertainty.stderr)
    intercept_low = _define_error_field(lambda fit, _: fit.intercept_uncertainty.low)
    intercept_high = _define_error_field(lambda fit, _: fit.intercept_uncertainty.high)
    confidence = RecordField(lambda fit, _: fit.model.confidence)
    p_value = _define_error_field(lambda fit, _: fit.slope_test[1])
    residual_sd = _define_error_field(lambda _, line: inference.compute_residual_sd(line))
    df = _define_line_field(lambda _, line: line.df)
    chi_squared = _define_error_field(lambda _, line: inference.round_chi_squared(line))
    x_mean = _define_line_field(
        lambda fit, line: round_ratio(
            *fit.to_x_units(inference.compute_mean(line.sums, 0)), "x mean"
        )
    )
    y_mean = _define_line_field(
        lambda _, line: round_ratio(*inference.compute_mean(line.sums, 1), "y mean")
    )
    through_origin = RecordField(lambda fit, _: fit.model.through_origin, is_text=True)
    log = RecordField(lambda fit, _: fit.model.log, is_text=True)
    x_unit = RecordField(lambda fit, _: fit.timescale.unit, is_text=True)
    x_origin = RecordField(lambda fit, _: fit.timescale.first_date, is_text=True)
    # `output` renders these notices as text.
    notes: RecordField[Any] = RecordField(
        lambda fit, _: fit.notices, is_text=True, is_diagnosed=True
    )
    file = RecordField(lambda fit, _: fit.point_set.file, is_text=True)
    method = RecordField(lambda fit, _: fit.model.method.name, is_text=True)
    errors = _define_error_field(lambda _, line: line.error_kind, is_text=True)
    effective_df = _define_error_field(lambda _, line: inference.get_effective_df(line))
    null_slope = RecordField(lambda fit, _: float(fit.model.null_slope))
    t_value = _define_error_field(lambda fit, _: fit.slope_test[0])
    x_intercept = _define_line_field(
        lambda fit, line: divide_or_none(*fit.to_x_units(inference.compute_x_intercept(line)))
    )
    x_intercept_stderr = _define_error_field(
        lambda fit, line: inference.compute_x_intercept_stderr(line, fit.timescale.x_unit_size)
    )
    chi_squared_p = _define_error_field(lambda _, line: inference.compute_chi_squared_p(line))
    growth_rate = RecordField(lambda fit, _: fit.compute_growth(inference.compute_growth_rate))
    doubling_time = RecordField(lambda fit, _: fit.compute_growth(inference.compute_doubling_time))
    equal_slopes_p = RecordField(lambda fit, _: fit.slope_comparison_p, is_diagnosed=True)
    finding = RecordField(lambda fit, _: fit.diagnostic_kind, is_text=True, is_diagnosed=True)
    x_min = RecordField(lambda fit, _: fit.point_set.get_x_bound(0))
    x_max = RecordField(lambda fit, _: fit.point_set.get_x_bound(1))
    stretch = RecordField(lambda fit, _: fit.point_set.segment_number)


class DerivedValue(NamedTuple):
    """The value of a --derive formula, with its uncertainty."""

    name: str
    value: float | None = None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None


def build_derived_record(derived: Iterable[DerivedValue]) -> Record:
    return {
        key: value
        for item in derived
        for key, value in zip(list_derived_fields(item.name), item[1:])
    }


class FitResult(RecordFields):
    """`line` is in the input's x unit. The fields and predictions are in the user's units."""

    point_set: PointSet
    line: LineFit | None
    model: ModelSpec
    timescale: Timescale
    notices: Sequence[Notice]
    derived_notices: Sequence[Notice] = ()  # The `notices` that concern `derived`.
    diagnostic_kind: str | None
    derived: Sequence[DerivedValue] = ()
    slope_comparison_p: float | None = None  # The p-value of the test that all fits have one slope.

    def __init__(
        self,
        point_set: PointSet,
        line: LineFit | None,
        notices: Sequence[Notice] = (),
        diagnostic: Diagnostic | None = None,
        advice: Notice | None = None,
    ) -> None:
        """`advice` is the notice that describes `diagnostic`."""
        self.point_set, self.line, self.advice = point_set, line, advice
        self.notices = (*notices, advice) if advice else tuple(notices)
        self.diagnostic_kind = diagnostic.kind if diagnostic else None
        self.model, self.timescale = point_set.model, point_set.timescale
        self.label = point_set.label
        if line and inference.may_overflow(line):
            self.to_record()  # This raises any range error now, before output begins.

    def to_record(self, names: Iterable[str] | None = None) -> Record:
        """Return a record with at least the fields `names`, or with all fields."""
        if names is None and (line := self.line):
            record = {name: field.getter(self, line) for name, field in FIELDS.items()}
        else:
            record = {name: getattr(self, name) for name in names or FIELDS if name in FIELDS}
        return record | build_derived_record(self.derived) if self.derived else record

    def add_derived(self, derived: Sequence[DerivedValue], notices: Sequence[Notice]) -> FitResult:
        other = copy.copy(self)
        other.derived, other.notices = (*self.derived, *derived), (*notices, *self.notices)
        other.derived_notices = *self.derived_notices, *notices
        return other

    @property
    def ols_fit(self) -> FitResult:
        """The same fit with OLS standard errors."""
        return FitResult(self.point_set, self.line and self.line.ols_fit)

    # Values that several fields share.

    @property
    def origin(self) -> Ratio:
        return self.timescale.origin.as_integer_ratio()

    def to_x_units(self, x: Ratio) -> Ratio:
        return (
            inference.rescale_ratio(x, self.timescale.origin, self.timescale.unit_size)
            if self.timescale.date_format
            else x
        )

    def compute_growth(self, compute: Callable[[float], float | None]) -> float | None:
        return compute(self.slope) if self.model.log == "y" and self.slope is not None else None

    @cached_property
    def slope_uncertainty(self) -> inference.Uncertainty:
        return (
            inference.compute_slope_uncertainty(self.line, self.timescale.unit_size)
            if self.line
            else inference.Uncertainty()
        )

    @cached_property
    def intercept_uncertainty(self) -> inference.Uncertainty:
        return (
            inference.compute_fitted_uncertainty(self.line, self.origin)
            if self.line
            else inference.Uncertainty()
        )

    @cached_property
    def slope_test(self) -> tuple[float | None, float | None]:
        """t, and the p-value with Bonferroni's correction for the number of windows."""
        t, p = inference.compute_slope_test(self.line) if self.line else (None, None)
        return t, p and min(p * self.point_set.window_count, 1.0)

    def compute_variance(
        self, slope_coefficient: Fraction, intercept_coefficient: Fraction
    ) -> Fraction | None:
        """Return the variance of a linear combination of the slope and the intercept."""
        if not (self.line and self.line.covariance):
            return None
        # The fitted value at the pivot is uncorrelated with the slope.
        slope_variance, pivot, pivot_variance, *_ = self.line.covariance
        slope_factor = slope_coefficient * self.timescale.unit_size + intercept_coefficient * (
            self.timescale.origin - pivot
        )
        return slope_factor**2 * slope_variance + intercept_coefficient**2 * pivot_variance

    def compute_critical_value(
        self, slope_coefficient: Fraction, intercept_coefficient: Fraction
    ) -> float:
        """Return t for the same linear combination, which is a multiple of one fitted value."""
        assert self.line
        if not intercept_coefficient:
            return self.line.compute_critical_value(None)
        x = (
            self.timescale.origin
            + slope_coefficient * self.timescale.unit_size / intercept_coefficient
        )
        return self.line.compute_critical_value(x.as_integer_ratio())

    # Predictions. x and y are in data units, before any log. `label` names a season.

    def predict_y(self, x: Fraction, label: str | None = None) -> Prediction:
        instant = self.timescale.utc_offsets.to_utc(x)
        if self.line:
            line, notices = self._select_line_for_x(self.line, x, label)
            result = prediction.predict_y(line, instant)
            result.notes.extend(notices)
        else:
            result = Prediction(float(x))
        if self.timescale.date_format:
            result = replace(result, x=self.timescale.format_instant(instant))
        return (
            replace(result, stretch=self.point_set.segment_number)
            if self.point_set.segment_number
            else result
        )

    def compute_fitted_stderr(self, x: Fraction, label: str | None = None) -> float | None:
        """Return the standard error of the fitted value at x."""
        if self.line is None:
            return None
        line, _ = self._select_line_for_x(self.line, x, label)
        return prediction.compute_fitted_stderr(line, self.timescale.utc_offsets.to_utc(x))

    def locate_x(self, x: Fraction) -> tuple[Fraction, Fraction]:
        """Return the point of `predict_y`, on the fitted scale."""
        assert self.line
        fitted = prediction.to_fitted_scale(
            self.timescale.utc_offsets.to_utc(x), self.model.log_x, "x"
        )
        return fitted, self._select_line_for_x(self.line, x, None)[0].evaluate(fitted)

    def predict_x(self, y: Fraction, replicates: int = 1, label: str | None = None) -> Calibration:
        if self.line is None:
            return Calibration(float(y), stretch=self.stretch)
        line, notices = self._select_line_for_y(self.line, label)
        result = prediction.predict_x(line, y, replicates, self.timescale.x_unit_size)
        result.notes.extend([*notices, *self._report_crossing(y, result)])
        if self.timescale.date_format:
            dates = {
                name: self._format_crossing_date(getattr(result, name), result.notes)
                for name in ("x", "x_low", "x_high")
            }
            result = replace(result, **dates)  # type: ignore[arg-type]
        return (
            replace(result, stretch=self.point_set.segment_number)
            if self.point_set.segment_number
            else result
        )

    def locate_y(self, y: Fraction) -> tuple[Fraction, Fraction]:
        """Return the point of `predict_x`, on the fitted scale."""
        assert self.line
        line, fitted = self._select_line_for_y(self.line, None)[0], self._to_fitted_y(y)
        return (fitted - line.intercept) / line.slope, fitted

    def _to_fitted_y(self, y: Fraction) -> Fraction:
        return prediction.to_fitted_scale(y, self.model.log_y, "y")

    def _select_line_for_x(
        self, line: LineFit, x: Fraction, label: Any
    ) -> tuple[LineFit, list[Notice]]:
        """Return the season's line or, with a notice, the mean line if the season is unknown."""
        if line.seasons is None:
            return line, []
        if self.model.cycle:
            label = compute_season(self.timescale.utc_offsets.to_local(x) // 1, self.model.cycle)
        return (
            (get_season_line(line, label), [])
            if label in line.seasons
            else (line, [Notice(NoticeCode.UNKNOWN_SEASON)])
        )

    def _select_line_for_y(self, line: LineFit, label: Any) -> tuple[LineFit, list[Notice]]:
        """Without a `label`, use the calendar season whose line reaches y first."""
        seasons = line.seasons
        if seasons is None:
            return line, []
        if label in seasons:
            return get_season_line(line, label), []
        if not self.model.cycle:
            return line, [Notice(NoticeCode.UNKNOWN_SEASON)]
        code = NoticeCode.HIGHEST_SEASON if line.slope > 0 else NoticeCode.LOWEST_SEASON
        return get_season_line(line, self._leading_season), [Notice(code, cycle=self.model.cycle)]

    @cached_property
    def _leading_season(self) -> Any:
        assert self.line
        seasons, slope = self.line.seasons or {}, self.line.slope
        return max(seasons, key=lambda label: seasons[label].offset * slope)

    def compute_distance(self, y: Fraction) -> Fraction:
        """Return the distance, on the fitted scale, from y to the range of the fitted values."""
        low, high = self._fitted_range
        return max(low - self._to_fitted_y(y), self._to_fitted_y(y) - high, Fraction(0))

    @cached_property
    def _fitted_range(self) -> list[Fraction]:
        assert self.line
        return sorted(map(self.line.evaluate, self.line.sums.x_range))

    def _report_crossing(self, y: Fraction, result: Calibration) -> list[Notice]:
        is_trend = self.point_set.series is SeriesKind.TIME and not self.model.log_x
        if not (is_trend and isinstance(result.x, float)):
            return []
        first, last = self.point_set.sums.x_range
        # With a curve or a break, the line may point in the wrong direction.
        if result.x < first and self.diagnostic_kind in ("curve", "break"):
            return []
        if result.x < first:
            return [Notice(NoticeCode.CROSSING_BEFORE_DATA, y=float(y))]
        return [Notice(NoticeCode.CROSSING_WITHIN_DATA, y=float(y))] if result.x <= last else []

    def _format_crossing_date(self, seconds: float | None, notices: list[Notice]) -> str | None:
        """Return the date to the second, or to the microsecond for data within an hour."""
        if seconds is None or self.timescale.date_format is None:
            return None
        steps = 10**6 if self.timescale.is_within_hour else 1
        try:
            return self.timescale.format_instant(Fraction(round(Fraction(seconds) * steps), steps))
        except LinfitError:
            notices.insert(0, Notice(NoticeCode.DATE_OUT_OF_RANGE))
            return None
