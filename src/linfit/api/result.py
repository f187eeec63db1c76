"""The result of `linfit.fit`."""

import math
from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, replace
from typing import Any, overload

from linfit.api.arguments import (
    Values,
    compute_sums,
    convert_count,
    convert_number,
    convert_scalar,
    is_sequence,
)
from linfit.api.wording import translate_errors
from linfit.errors import LinfitError
from linfit.expressions.derived import INTERCEPT, SLOPE, parse_derivations, split_definitions
from linfit.fitting.prediction import Calibration, Prediction
from linfit.output.notices import render_notice, render_notices
from linfit.parsing.number_format import NumberFormat
from linfit.pipeline.fit import Record, RecordFields
from linfit.pipeline.run_result import RunResult
from linfit.planning.inputs import Input
from linfit.reports.error_propagation import derive_from_fits
from linfit.reports.residuals import PointBatch, PointReader, build_residual_batch, to_list


@dataclass(frozen=True)
class Residual:
    """One point's residual and influence. `index` is its index in the input."""

    index: int
    x: float | str
    y: float
    fitted: float
    residual: float
    leverage: float | None
    studentized: float | None
    cooks_distance: float | None
    loo_residual: float | None


class Fit(RecordFields):
    """A fitted line. Its attributes are the fields of `linfit fit --json`."""

    notes: list[str]
    _results: RunResult
    _reopen: Callable[[], Input] | None

    def __init__(self, results: RunResult, reopen: Callable[[], Input] | None = None) -> None:
        vars(self).update(_results=results, _reopen=reopen)
        vars(self).update(self.as_dict())

    def as_dict(self) -> Record:
        """Return the record as `linfit fit --json` prints it."""
        fit = self._results.fits[0]
        return fit.to_record() | {"notes": render_notices(fit.notices, in_python=True)}

    @overload
    def predict(self, x: Values) -> list[Prediction[str]]: ...
    @overload
    def predict(self, x: Any) -> Prediction[str]: ...
    def predict(self, x: Any) -> Prediction[str] | list[Prediction[str]]:
        """Return y at one or several new x, with the confidence and prediction intervals."""
        if is_sequence(x):
            return [self._predict(value, allows_missing=True) for value in x]
        return self._predict(x, allows_missing=False)

    @overload
    def calibrate(self, y: Values, replicates: int = 1) -> list[Calibration[str]]: ...
    @overload
    def calibrate(self, y: Any, replicates: int = 1) -> Calibration[str]: ...
    def calibrate(self, y: Any, replicates: int = 1) -> Calibration[str] | list[Calibration[str]]:
        """Return x for one or several measured y. Each y is a mean of `replicates` readings."""
        count = convert_count(replicates, "replicates")
        values = (
            [convert_scalar(value, "y", None) for value in y]
            if is_sequence(y)
            else [convert_number(y, "y")]
        )
        fit = self._results.fits[0]
        results: list[Calibration[str]] = [
            Calibration(None) if value is None else _render_notes(fit.predict_x(value, count))
            for value in values
        ]
        return results if is_sequence(y) else results[0]

    def derive(self, *formulas: str) -> Fit:
        """Return this fit with the fields NAME, NAME_stderr, NAME_low and NAME_high of each
        formula.

        A formula is written as for --derive: "g=4*pi^2/slope".
        """
        with translate_errors():
            definitions = split_definitions(formulas, [*self.as_dict(), *dir(Fit)])
            fits = derive_from_fits(
                self._results.fits, parse_derivations(definitions, (SLOPE, INTERCEPT))
            )
        return Fit(self._results._replace(fits=fits), self._reopen)

    def residuals(self) -> list[Residual]:
        """Return a Residual for each fitted point. Above 10,000 points, the input is read again."""
        results, points = self._results, self._results.fits[0].point_set.points
        if points is not None:
            batches = [
                build_residual_batch(results, [PointBatch(points, [0], [results.fits[0].line])])
            ]
        elif self._reopen is None:
            raise LinfitError(
                "the points were not kept. Fit lists or arrays, not iterators or sums."
            )
        elif (
            compute_sums(self._reopen()).to_comparison_key()
            != results.total_sums.to_comparison_key()
        ):
            raise LinfitError("the data have changed since the fit")
        else:
            batches = list(PointReader([self._reopen()], results, None).read_residuals())
        residuals = []
        for batch in filter(None, batches):
            selected = (batch.columns[name] for name in ("line", *Residual.__match_args__[1:]))
            columns = [to_list(column) for column in selected if column is not None]
            residuals += [Residual(*map(_replace_non_finite, row)) for row in zip(*columns)]
        return residuals

    def _predict(self, x: Any, allows_missing: bool) -> Prediction[str]:
        results = self._results
        value = convert_scalar(x, "x", results.timescale.date_format or NumberFormat())
        if value is None and not allows_missing:
            raise LinfitError("x is missing")
        return (
            Prediction(None) if value is None else _render_notes(results.fits[0].predict_y(value))
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fit) and self.as_dict() == other.as_dict()

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._results,)  # The input is not pickled, because it may be large.

    def __repr__(self) -> str:
        names: tuple[str, ...] = ("slope", "slope_stderr", "intercept", "r", "n")
        for derived in self._results.fits[0].derived:
            names += derived.name, f"{derived.name}_stderr"
        text = f"Fit({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"
        advice = self._results.fits[0].advice
        return f"{text}\n{render_notice(advice, in_python=True)}" if advice else text


def _replace_non_finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _render_notes(result: Prediction | Calibration) -> Any:
    """Return a copy with the text of each notice."""
    notes: Any = render_notices(result.notes, in_python=True)
    return replace(result, notes=notes)
