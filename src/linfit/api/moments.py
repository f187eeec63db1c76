"""Exact sums that can be computed separately and added."""

from typing import Any, Literal

from linfit.api.arguments import Values, build_input, compute_sums, convert_number
from linfit.api.result import Fit
from linfit.api.wording import translate_errors
from linfit.errors import LinfitError
from linfit.estimators.model_options import ModelOptions, build_model
from linfit.estimators.registry import fit_line
from linfit.fitting.sums import Sums
from linfit.pipeline import fit as pipeline
from linfit.pipeline.point_set import PointSet
from linfit.pipeline.run_result import RunResult
from linfit.planning.request import FitRequest


class Moments:
    """The exact sums of some points, and how they were weighted.

    Moments add with `+` or `sum`, in any order, and can be pickled.

    >>> whole = Moments.from_points([1, 2], [3, 5]) + Moments.from_points([4], [9])
    >>> whole.fit().slope
    2.0
    """

    def __init__(self, sums: Sums | None = None, weighting: str | None = None) -> None:
        self._sums, self.weighting = sums or Sums(), weighting

    @property
    def n(self) -> int:
        return self._sums.n

    @staticmethod
    def from_points(
        x: Values,
        y: Values,
        *,
        weights: Values | Literal["1/x", "1/x^2"] | None = None,
        sigma: Values | float | None = None,
    ) -> Moments:
        """Sum the points, reading the arguments as `linfit.fit` does. x must be numbers."""
        with translate_errors():
            request = FitRequest(build_model(ModelOptions(weights=weights, sigma=sigma)))
        source = build_input(request, {"x": x, "y": y, "weights": weights, "sigma": sigma})
        if source.plans[0].date_format:
            raise LinfitError("Moments take numbers as x. Convert dates to a number of days first.")
        return Moments(compute_sums(source), request.model.weighting)

    def fit(
        self,
        *,
        through_origin: bool = False,
        known_sigma: bool | None = None,
        confidence: float = 0.95,
    ) -> Fit:
        """Fit the line. `known_sigma` overrides whether weights count as 1/σ² or as relative."""
        weighting = self.weighting
        if known_sigma and weighting is None:
            raise LinfitError("known_sigma needs points that were summed with sigma or weights")
        if known_sigma is not None and known_sigma != (weighting == "sigma"):
            weighting = "sigma" if known_sigma else "weights"
        with translate_errors():
            level = float(convert_number(confidence, "confidence"))
            model = build_model(ModelOptions(through_origin=through_origin, confidence=level))
            model = model._replace(weighting=weighting)
            fit = pipeline.FitResult(PointSet(model, self._sums), fit_line(self._sums, model))
            return Fit(RunResult(model, [fit], self._sums))

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        if self.n and other.n and self.weighting != other.weighting:
            kinds = " and ".join(moments.weighting or "no weights" for moments in (self, other))
            raise LinfitError(f"sums made with {kinds} cannot be added")
        return Moments(self._sums.merge(other._sums), (self if self.n else other).weighting)

    def __radd__(self, other: int) -> Moments:
        return self if other == 0 else NotImplemented  # `sum` starts from 0.

    def _to_comparison_key(self) -> tuple[Any, ...]:
        return self.weighting, *self._sums.to_comparison_key()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Moments) and self._to_comparison_key() == other._to_comparison_key()
        )

    def __hash__(self) -> int:
        return hash(self._to_comparison_key())

    def __repr__(self) -> str:
        return f"Moments(n={self.n}, weighting={self.weighting!r})"
