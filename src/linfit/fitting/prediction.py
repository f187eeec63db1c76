"""Prediction of y at a new x, and inverse prediction of x from a measured y, in data units."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from linfit.errors import LinfitError
from linfit.fitting.line_fit import LineFit
from linfit.fitting.model_spec import WEIGHT_POWERS
from linfit.notices import Notice, NoticeCode
from linfit.numeric.rounding import (
    Ratio,
    build_range_error,
    compute_sqrt,
    round_fraction,
    round_ratio,
)


@dataclass(frozen=True)
class Prediction[Note = Notice]:
    """y at x, with the intervals of the line (mean_*) and of one new point (y_*)."""

    x: float | str | None
    y: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    y_low: float | None = None
    y_high: float | None = None
    extrapolated: bool | None = None
    group: str | None = None
    notes: list[Note] = field(default_factory=list)
    errors: str | None = None
    stretch: int | None = None


@dataclass(frozen=True)
class Calibration[Note = Notice]:
    """The x at which the fitted value equals y."""

    y: float | None
    x: float | str | None = None
    x_stderr: float | None = None
    x_low: float | str | None = None
    x_high: float | str | None = None
    extrapolated: bool | None = None
    group: str | None = None
    notes: list[Note] = field(default_factory=list)
    errors: str | None = None
    stretch: int | None = None


def predict_y(line: LineFit, data_x: Fraction) -> Prediction:
    notices: list[Notice] = []
    x = to_fitted_scale(data_x, line.model.log_x, "x").as_integer_ratio()
    y, reading_variance = (
        line.evaluate_ratio(x),
        _compute_reading_variance(line, x, data_x, notices),
    )
    values = [y]
    if line.covariance:
        values += line.estimate_fitted_value(x)[1:]
        if reading_variance is not None:
            values += line.estimate_fitted_value(x, reading_variance)[1:]
    names = ("y", "mean_low", "mean_high", "y_low", "y_high")
    fields: dict[str, Any] = {
        name: _to_data_units(value, line.model.log_y) for name, value in zip(names, values)
    }
    return Prediction(
        round_fraction(data_x, "x"),
        **fields,
        extrapolated=_is_extrapolated(line, x),
        notes=notices,
        errors=line.error_kind,
    )


def compute_fitted_stderr(line: LineFit, data_x: Fraction) -> float | None:
    """Return the standard error of the fitted value, in data units."""
    covariance, x = line.covariance, to_fitted_scale(data_x, line.model.log_x, "x")
    if covariance is None:
        return None
    error = float(compute_sqrt(Fraction(*covariance.compute_variance(x.as_integer_ratio()))))
    return error * _compute_exp(line.evaluate(x)) if line.model.log_y else error


def predict_x(
    line: LineFit, data_y: Fraction, replicates: int, unit: Fraction | int
) -> Calibration:
    """Return the x for a mean of `replicates` readings, with its standard error in `unit`."""
    measured = round_fraction(data_y, "y")
    y = to_fitted_scale(data_y, line.model.log_y, "y")
    if not line.slope:
        return Calibration(
            measured,
            notes=[Notice(NoticeCode.ZERO_SLOPE)],
            errors=line.error_kind,
        )
    notices: list[Notice] = []
    fitted_x = (y - line.intercept) / line.slope
    x, data_x = fitted_x.as_integer_ratio(), _undo_x_log(fitted_x, line)
    stderr = low = high = None
    if (
        reading_variance := _compute_reading_variance(line, x, data_x, notices, replicates)
    ) is not None and line.covariance:
        estimate = line.build_estimate(
            x,
            line.compute_inverse_variance(x, reading_variance),
            line.compute_critical_value(x, reading_variance),
        )
        stderr_unit = unit / data_x if line.model.log_x else unit  # To first order, dx = x·d(ln x).
        numerator, denominator = estimate.stderr
        stderr = round_ratio(
            numerator * stderr_unit.denominator, denominator * stderr_unit.numerator, "prediction"
        )
        slope = line.estimate_slope()
        if slope.low[0] <= 0 <= slope.high[0]:
            notices.append(Notice(NoticeCode.UNBOUNDED_X))
        else:
            low, high = (_to_data_units(bound, line.model.log_x) for bound in estimate[1:])
    centre = round_fraction(data_x, "predicted x")
    return Calibration(
        measured,
        centre,
        stderr,
        low,
        high,
        _is_extrapolated(line, x),
        notes=notices,
        errors=line.error_kind,
    )


def invert_line(line: LineFit, y: Fraction) -> Fraction:
    """Return the x, in data units, at which the line equals `y` on the fitted scale."""
    return _undo_x_log((y - line.intercept) / line.slope, line)


def _undo_x_log(x: Fraction, line: LineFit) -> Fraction:
    return Fraction(_compute_exp(x)) if line.model.log_x else x


def _compute_reading_variance(
    line: LineFit, x: Ratio, data_x: Fraction, notices: list[Notice], replicates: int = 1
) -> Ratio | None:
    """Return the variance of the mean of `replicates` new readings at x."""
    multiple = _compute_inverse_weight(line, data_x)
    if isinstance(multiple, Notice):
        notices.append(multiple)
        return None
    if line.residual_summary is None or line.residual_summary.variance is None:
        return None
    variance = line.residual_summary.variance
    # The known sigmas may understate the residual variance.
    if line.model.has_known_sigma and (line.robust or line.variance_function):
        variance = max(variance, line.residual_summary.rss / line.df)
    if line.variance_function:
        multiple *= line.variance_function.evaluate(Fraction(*x))
        notices.append(Notice(NoticeCode.UNEQUAL_VARIANCE))
    if line.robust and line.robust.shared_error:
        between_levels, within_level = line.robust.shared_error
        multiple = between_levels * replicates + max(
            multiple - between_levels, multiple * within_level
        )
    return (
        variance.numerator * multiple.numerator,
        variance.denominator * multiple.denominator * replicates,
    )


def _compute_inverse_weight(line: LineFit, data_x: Fraction) -> Fraction | int | Notice:
    """Return 1/w for a new point, or a notice that says why it is unknown."""
    model = line.model
    if line.rank_inference:
        return Notice(NoticeCode.NO_PREDICTION_INTERVAL, method=model.method.name)
    if line.covariance is None:
        return Notice(NoticeCode.NO_RESIDUAL_DF)
    if line.residual_summary is None:
        return Notice(NoticeCode.NO_NEW_POINT_ERROR, method=model.method.name)
    if model.weighting is None:
        return 1
    if model.common_sigma:
        return model.common_sigma**2
    if not model.is_weighted_by_x:
        return Notice(
            NoticeCode.UNKNOWN_NEW_SIGMA if model.has_known_sigma else NoticeCode.UNKNOWN_NEW_WEIGHT
        )
    if data_x <= 0:
        return Notice(NoticeCode.UNDEFINED_NEW_WEIGHT, weighting=model.weighting)
    return data_x ** WEIGHT_POWERS[model.weighting]


def _is_extrapolated(line: LineFit, x: Ratio) -> bool:
    (low, high, *_), denominator = line.sums.bounds, line.sums.denominators[0]
    return not low * x[1] <= x[0] * denominator <= high * x[1]


def to_fitted_scale(value: Fraction, is_logged: bool, name: str) -> Fraction:
    if is_logged and value <= 0:
        raise LinfitError(f"{name} = {float(value):g} is not above 0, so it has no logarithm.")
    return Fraction(np.log(float(value))) if is_logged else value


def _to_data_units(value: Ratio, is_logged: bool) -> float:
    return _compute_exp(Fraction(*value)) if is_logged else round_ratio(*value, "prediction")


def _compute_exp(value: Fraction) -> float:
    if not -745 < value < 709.78:
        raise build_range_error("prediction")
    return math.exp(value)
