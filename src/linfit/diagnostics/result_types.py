"""The result types of the residual analysis."""

import math
from fractions import Fraction
from typing import NamedTuple

from linfit.fitting.line_fit import SharedError, VarianceFunction
from linfit.numeric import student


class ModelTransform(NamedTuple):
    """A change to the model that linfit may advise."""

    log: str = ""
    weights_power: int | None = None  # The weights become 1/x to this power.


ADD_INTERCEPT = ModelTransform()


class Diagnostic(NamedTuple):
    """A fit's most significant misspecification, on the fitted scale and in the input's x unit."""

    kind: str
    size: float = 0.0  # In units of y, or a ratio for the kinds that concern the variance.
    slope: Fraction | None = None  # The slope after allowing for the misspecification.
    x: Fraction | None = None
    row_id: int | None = None  # The point that it concerns.
    is_influential: bool = False  # The point shifts the slope by more than half a standard error.
    cycle: str | None = None
    # The thirds of x with the largest and the smallest residual SD.
    thirds: tuple[int, int] | None = None
    correlation: float | None = None  # The lag-one correlation of the residuals.
    transform: ModelTransform | None = None  # The model to advise.
    # The row ID and p-value of a gross outlier, if the kind is another.
    outlier: tuple[int, float] | None = None


class ErrorCandidate(NamedTuple):
    """Robust errors, relative to the OLS errors."""

    kind: str
    factor: float  # The factor on the slope's variance.
    df: float
    # The pivot's shift in ranges of x, and the factor on its variance.
    pivot: tuple[float, float] | None = None
    shared_error: SharedError | None = None
    df_coefficients: tuple[float, ...] = ()  # The coefficients of a DfFunction.


def compute_half_width(variance_factor: float, df: float) -> float:
    """Return the half-width of a 95% interval, in OLS standard errors.

    Rules are compared at this level, so that --confidence does not change which one applies.
    """
    return student.compute_critical_value(0.95, df) * math.sqrt(variance_factor)


class ResidualAnalysis:
    def __init__(self) -> None:
        self.candidates: list[ErrorCandidate] = []
        self.diagnostic: Diagnostic | None = None
        self.variance_function: VarianceFunction | None = None
