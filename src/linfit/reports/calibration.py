"""Builds the calibration report from the fit, the specification tests and the detection limits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linfit.errors import LinfitError
from linfit.estimators.search_arrays import find_value_starts
from linfit.expressions.parser import is_linear
from linfit.fitting.line_fit import LineFit
from linfit.fitting.model_spec import WEIGHT_POWERS, ModelSpec
from linfit.fitting.prediction import invert_line
from linfit.notices import Notice, NoticeCode
from linfit.numeric.rational_array import round_linear_combination
from linfit.numeric.rounding import compute_sqrt, divide_or_none
from linfit.pipeline.accumulate import RunOptions
from linfit.pipeline.fit import FIELDS, FitResult, Record
from linfit.pipeline.run import run_pipeline
from linfit.pipeline.run_result import RunResult
from linfit.planning.inputs import Input
from linfit.planning.request import FitRequest
from linfit.reports.check import run_fit_checks
from linfit.reports.detection_limits import DetectionLimits, compute_limits

CALIBRATION_OPTIONS = RunOptions(
    100_000,
    "A calibration report",
    compares_slopes=True,
    unsupported_options=("split", "season", "log"),
)


class StandardLevel(NamedTuple):
    """The standards of one nominal amount, back-calculated."""

    x: float | None
    n: int
    y_mean: float | None
    x_back: float | None
    percent_error: float | None
    rsd_percent: float | None
    worst_percent_error: float | None


class CalibrationReport(NamedTuple):
    """The report on the standards of one fit."""

    fit: FitResult
    levels: Sequence[StandardLevel]
    lack_of_fit_p: float | None
    curvature_p: float | None
    limits: DetectionLimits
    # The standards' mean absolute percent error under each weighting.
    weightings: dict[str, float | None]
    remarks: Sequence[Notice]
    level: StandardLevel | None = None  # In CSV, the level that this row describes.

    @property
    def label(self) -> str:
        return self.fit.label

    def to_record(self, _: Iterable[str] | None = None) -> Record:
        """The report's fields follow `equal_slopes_p`, which keeps the CSV column order stable."""
        fit_items = list(self.fit.to_record().items())
        split_index = list(FIELDS).index("equal_slopes_p") + 1
        report_fields = {
            "notes": [*self.fit.notices, *self.remarks],
            "levels": [level._asdict() for level in self.levels],
            "lack_of_fit_p": self.lack_of_fit_p,
            "curvature_p": self.curvature_p,
            **self.limits._asdict(),
        }
        record = dict(fit_items[:split_index]) | report_fields | dict(fit_items[split_index:])
        return _add_level_fields(record, self.level) if self.level else record


def _add_level_fields(record: Record, level: StandardLevel) -> Record:
    """Replace the fit's n and y_mean with those of the level."""
    shared = {
        "n_total" if name == "n" else name: value
        for name, value in record.items()
        if name not in ("levels", "y_mean")
    }
    *first, last = level._asdict().items()  # worst_percent_error is the last CSV column.
    return dict(first) | shared | dict([last])


CALIBRATION_FIELDS = (
    "levels",
    "n_total",
    "lack_of_fit_p",
    "curvature_p",
    *DetectionLimits._fields,
    *StandardLevel._fields,
)


def build_reports(
    results: RunResult, inputs: Iterable[Input], request: FitRequest, compares_weightings: bool
) -> list[CalibrationReport]:
    """`compares_weightings` fits each weighting too, which takes one more pass for each."""
    if results.timescale.date_format:
        raise LinfitError("A calibration needs standards of known amount as x, but x holds dates.")
    is_amount = is_linear(next(iter(inputs)).plans[0].x.node)
    others = dict(_compare_weightings(inputs, request)) if compares_weightings and is_amount else {}
    reports = [
        _build_report(
            fit, {name: errors.get(fit.label) for name, errors in others.items()}, is_amount
        )
        for fit in results.fits
    ]
    has_replicates = any(level.n > 1 for report in reports for level in report.levels)
    if len(results.names.ys) > 1 and not (request.pool or has_replicates):
        return [
            report._replace(remarks=[*report.remarks, Notice(NoticeCode.POOL_HINT)])
            for report in reports
        ]
    return reports


def _build_report(
    fit: FitResult, weightings: dict[str, float | None], is_amount: bool
) -> CalibrationReport:
    checks = run_fit_checks(fit)
    limits, notices = (
        compute_limits(fit.line, fit.point_set.points)
        if fit.line and fit.point_set.points
        else (DetectionLimits(), [])
    )
    if not is_amount:
        limits, notices = (
            DetectionLimits(),
            [Notice(NoticeCode.NONLINEAR_AMOUNT)],
        )
    notices += dict.fromkeys(
        filter(None, (checks[name].skip_reason for name in ("lack_of_fit", "curvature")))
    )
    if fit.line and not fit.line.slope:
        notices.append(Notice(NoticeCode.NO_BACK_CALCULATION))
    levels = list(_back_calculate(fit))
    lack_of_fit, curvature = checks["lack_of_fit"].p_value, checks["curvature"].p_value
    return CalibrationReport(fit, levels, lack_of_fit, curvature, limits, weightings, notices)


def _back_calculate(fit: FitResult) -> Iterator[StandardLevel]:
    """Yield the levels in ascending order of x."""
    line, points = fit.line, fit.point_set.points
    if line is None or points is None:
        return
    points = points.select(np.argsort(points.x.sort_keys, kind="stable"))
    starts, y_values = find_value_starts(points.x), points.y.to_fractions()
    for x, (start, stop) in zip(
        points.x[starts].to_fractions(), pairwise([*starts.tolist(), points.size])
    ):
        ys = y_values[start:stop]
        yield _summarize_level(line, _undo_log(x) if line.model.log_x else x, ys)


def _summarize_level(line: LineFit, x: Fraction, ys: list[Fraction]) -> StandardLevel:
    data_ys = list(map(_undo_log, ys)) if line.model.log_y else ys
    estimates = [invert_line(line, y) for y in ys] if line.slope else []
    errors = [100 * (estimate - x) / x for estimate in estimates if x]
    mean_estimate, rsd = _compute_mean(estimates), None
    if x and mean_estimate and len(estimates) > 1:
        rsd = 100 * compute_sqrt(
            sum((estimate / mean_estimate - 1) ** 2 for estimate in estimates)
            / Fraction(len(estimates) - 1)
        )
    statistics = map(
        _round_or_none,
        (
            _compute_mean(data_ys),
            mean_estimate,
            _compute_mean(errors),
            rsd,
            max(errors, key=abs, default=None),
        ),
    )
    return StandardLevel(_round_or_none(x), len(ys), *statistics)


def _round_or_none(value: Fraction | None) -> float | None:
    return None if value is None else divide_or_none(*value.as_integer_ratio())


def _compute_mean(values: list[Fraction]) -> Fraction | None:
    if len(values) < 2:
        return values[0] if values else None
    return sum(values, Fraction(0)) / len(values)


def _undo_log(value: Fraction) -> Fraction:
    """Return the original value, if it had few enough digits to be recovered from its log."""
    return Fraction(f"{math.exp(value):.13g}")


def _compare_weightings(
    inputs: Iterable[Input], request: FitRequest
) -> Iterator[tuple[str, dict[str, float | None]]]:
    """Yield each weighting with the standards' mean absolute percent error, by fit label."""
    if not request.model.is_least_squares or request.model.log:
        return
    for weighting in (None, *WEIGHT_POWERS):
        model = request.model._replace(weighting=weighting)
        reweighted = (_replace_weighting(source, model) for source in inputs)
        try:
            fits = run_pipeline(
                reweighted,
                request._replace(model=model),
                CALIBRATION_OPTIONS._replace(runs_diagnostics=False),
            ).fits
        except LinfitError:  # For example, x is negative.
            fits = []
        errors = {fit.label: _compute_mean_percent_error(fit) for fit in fits}
        yield weighting or "none", errors


def _compute_mean_percent_error(fit: FitResult) -> float | None:
    """Return the mean absolute percent error of the back-calculated standards, without blanks."""
    line, points = fit.line, fit.point_set.points
    if not (line and line.slope and points):
        return None
    errors_in_x = round_linear_combination(
        [points.y, points.x], [(-line.intercept / line.slope, 1 / line.slope, -1)]
    )
    pairs = zip(errors_in_x.tolist(), points.x.to_floats().tolist())
    errors = [abs(100 * error / x) for error, x in pairs if x]
    return math.fsum(errors) / len(errors) if errors else None


def _replace_weighting(source: Input, model: ModelSpec) -> Input:
    return source._replace(
        plans=[plan._replace(model=model, weights=None) for plan in source.plans]
    )
