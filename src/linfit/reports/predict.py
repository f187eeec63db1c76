"""The rows of `linfit predict`: each requested value, predicted by the matching fit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.diagnostics.retained_points import SeriesKind
from linfit.fitting.prediction import Calibration, Prediction
from linfit.parsing.fields import Field
from linfit.pipeline.fit import DerivedValue, FitResult, Record, build_derived_record
from linfit.planning.arguments import parse_argument, parse_y_argument
from linfit.planning.plan import FitPlan

_SHARED_FIELDS = ("extrapolated", "group", "notes", "file", "y_column", "row", "finding")
_TRAILING_FIELDS = ("errors", "stretch")  # In CSV, they follow the fields of --derive.
AT_FIELDS = (
    "x",
    "y",
    "mean_low",
    "mean_high",
    "y_low",
    "y_high",
    *_SHARED_FIELDS,
    *_TRAILING_FIELDS,
)
FROM_Y_FIELDS = (
    "y",
    "x",
    "x_stderr",
    "x_low",
    "x_high",
    *_SHARED_FIELDS,
    *_TRAILING_FIELDS,
    "readings",
    "y_sd",
)


class PredictionRow(NamedTuple):
    """A prediction, with the fit that made it and the input row that requested it."""

    result: Prediction | Calibration
    fit: FitResult | None
    target: Fraction | None = None  # The requested x or y.
    replicates: int = 1
    season: str | None = None  # The row's season label.
    row: dict[str, str] | None = None
    row_values: Mapping[Field, float] = {}  # The row's values that --derive uses.
    derived: Sequence[DerivedValue] = ()
    y_sd: float | None = None  # The SD of the readings, if they were given separately.
    # The columns of the readings, if `row` is the first of a sample.
    averaged_columns: Sequence[str] = ()

    @property
    def label(self) -> str:
        return self.fit.label if self.fit else ""

    def to_record(self, _: Iterable[str] | None = None) -> Record:
        values, fit = vars(self.result).copy(), self.fit
        trailing = {name: values.pop(name) for name in _TRAILING_FIELDS}
        if isinstance(self.result, Calibration):
            trailing |= {"readings": self.replicates, "y_sd": self.y_sd}
        fit_values = {
            "group": fit and fit.group,
            "notes": (*self.result.notes, *(fit.notices if fit else ())),
            "file": fit and fit.file,
            "y_column": fit and fit.y_column,
            "row": self.row,
            "finding": fit and fit.finding,
        }
        return values | fit_values | build_derived_record(self.derived) | trailing


class SegmentedSeries:
    """The segments of one series, in order of x. Without --split, there is one."""

    def __init__(self, fits: Sequence[FitResult]) -> None:
        self.fits = [fit for fit in fits if fit.n] or fits[:1]
        self._starts = [fit.point_set.start or 0 for fit in self.fits[1:]]

    @staticmethod
    def from_fits(fits: Iterable[FitResult]) -> list[SegmentedSeries]:
        series = defaultdict(list)
        for index, fit in enumerate(fits):
            series[fit.point_set.series_key if fit.stretch else index].append(fit)
        return list(map(SegmentedSeries, series.values()))

    def select_by_x(self, x: Fraction | None) -> FitResult:
        """Return the segment that contains x, or the nearest one."""
        if x is not None and self._starts:
            x = self.fits[0].timescale.utc_offsets.to_utc(x)
        if x is not None and self._starts and self.fits[0].model.log_x:
            x = Fraction(np.log(float(x))) if x > 0 else None
        return self.fits[-1 if x is None else bisect_right(self._starts, x)]

    def select_by_y(self, y: Fraction | None) -> FitResult:
        """Return the last segment for a forecast. Otherwise return the first nearest to y."""
        if y is None or not self._starts or self.fits[0].point_set.series is SeriesKind.TIME:
            return self.fits[-1]
        fitted = (fit for fit in self.fits if fit.line)
        return min(fitted, key=lambda fit: fit.compute_distance(y), default=self.fits[-1])


def parse_targets(
    plan: FitPlan, at_texts: Sequence[str], from_y_texts: Sequence[str]
) -> tuple[list[Fraction], list[Fraction]]:
    x, y = plan.x, plan.y
    xs = [parse_argument(text, x.format, "--at", x.unit) for text in at_texts]
    return xs, [parse_y_argument(text, y.format, "--from-y", y.unit) for text in from_y_texts]


def generate_predictions(
    fits: Sequence[FitResult], xs: Sequence[Fraction], ys: Sequence[Fraction], replicates: int = 1
) -> Iterator[PredictionRow]:
    """Yield the predictions, one series after another."""
    for series in SegmentedSeries.from_fits(fits) if xs or ys else ():
        for x in xs:
            fit = series.select_by_x(x)
            yield PredictionRow(fit.predict_y(x), fit, x)
        for y in ys:
            fit = series.select_by_y(y)
            yield PredictionRow(fit.predict_x(y, replicates), fit, y, replicates)
