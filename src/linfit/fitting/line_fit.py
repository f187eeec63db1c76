"""A fitted line in exact fractions, with the uncertainty that its estimator provides.

A run may have 100,000 lines, so values that are computed for each line are unreduced Ratios.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from linfit.errors import LinfitError, pluralize
from linfit.fitting.break_profile import BreakProfile
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.sums import Sums
from linfit.notices import Notice
from linfit.numeric import student
from linfit.numeric.rounding import Ratio, add_ratios, compute_ratio_sqrt

Interval = tuple[Fraction, Fraction] | tuple[None, None]

# In ranges of x. The variance function is constant beyond this distance.
_MAX_VARIANCE_DISTANCE = Fraction(100)
_MAX_DF_DISTANCE = Fraction(10**12)  # Beyond this many ranges of x, the df are the slope's.


class Estimate(NamedTuple):
    stderr: Ratio
    low: Ratio
    high: Ratio


class DfFunction(NamedTuple):
    """The Bell–McCaffrey degrees of freedom of the fitted value, as a function of x.

    With t = (x − origin) / span, they are (c₀ + c₁t²)² / (c₂ + c₃t + c₄t² + c₅t³ + c₆t⁴).
    """

    origin: Fraction
    span: Fraction
    coefficients: tuple[float, ...]

    def evaluate(self, x: Fraction) -> float:
        t = float(min(max((x - self.origin) / self.span, -_MAX_DF_DISTANCE), _MAX_DF_DISTANCE))
        constant, quadratic, *quartic = self.coefficients
        denominator = sum(coefficient * t**power for power, coefficient in enumerate(quartic))
        return max((constant + quadratic * t * t) ** 2 / denominator, 1) if denominator > 0 else 1


class Covariance(NamedTuple):
    """The covariance of the coefficients, as the slope and the uncorrelated value at `pivot`."""

    slope_variance: Fraction
    pivot: Fraction
    pivot_variance: Fraction
    df: float  # For Student's t. It is infinite for the normal distribution.
    df_function: DfFunction | None = None  # None if every fitted value has the slope's df.

    def compute_df(self, x: Ratio) -> float:
        """Return the degrees of freedom of the fitted value at x."""
        return self.df_function.evaluate(Fraction(*x)) if self.df_function else self.df

    def compute_variance(self, x: Ratio) -> Ratio:
        """Return pivot_variance + (x − pivot)²·slope_variance."""
        distance, denominator = add_ratios((-x[0], x[1]), self.pivot.as_integer_ratio())
        slope_numerator, slope_denominator = self.slope_variance.as_integer_ratio()
        slope_term = (
            distance * distance * slope_numerator,
            denominator * denominator * slope_denominator,
        )
        return add_ratios(self.pivot_variance.as_integer_ratio(), slope_term)

    def scale(self, factor: Fraction, df: float) -> Covariance:
        return Covariance(
            self.slope_variance * factor, self.pivot, self.pivot_variance * factor, df
        )


class ResidualSummary(NamedTuple):
    """The residual statistics of a least-squares fit."""

    rss: Fraction  # The residual sum of squares.
    variance: Fraction | None  # σ², the variance of a point of weight 1.
    # The covariance in units of σ². It also gives each point's leverage.
    unscaled_covariance: Covariance


class RankInference(NamedTuple):
    """The intervals and p-value of a rank-based estimator."""

    slope: Interval
    intercept: Interval = None, None
    p_value: float | None = None


class VarianceForm(NamedTuple):
    """(|t − centre| + floor)^power, where t runs from 0 to 1 over the range of x."""

    centre: float
    floor: float
    power: int


class VarianceFunction(NamedTuple):
    """The variance of a point as a function of x, in multiples of the residual variance."""

    form: VarianceForm
    low: Fraction  # The minimum of x.
    span: Fraction
    scale: float

    def evaluate(self, x: Fraction) -> Fraction:
        """Return the multiple, at least 1. Outside the data, it does not decrease further."""
        centre, floor, power = self.form
        t = float(
            min(max((x - self.low) / self.span, -_MAX_VARIANCE_DISTANCE), _MAX_VARIANCE_DISTANCE)
        )
        t = max(t, 0) if centre == 0 else min(t, 1) if centre == 1 else t
        return Fraction(max(self.scale * (abs(t - centre) + floor) ** power, 1))


class SharedError(NamedTuple):
    """Two variance components, in multiples of the residual variance."""

    between_levels: Fraction  # The component that is common to all replicates at one x.
    within_level: Fraction  # The component of one replicate of weight 1.


class RobustInference(NamedTuple):
    """Describes robust standard errors that replace those of ordinary least squares (OLS)."""

    kind: str  # "uneven", "serial", "shared" or "scaled".
    df: float
    ols_covariance: Covariance | None = None
    shared_error: SharedError | None = None


class Season(NamedTuple):
    offset: Fraction  # Its intercept minus the mean intercept of all seasons.
    x_mean: Fraction
    weight: Fraction


class LineFit(NamedTuple):
    model: ModelSpec
    sums: Sums
    slope: Fraction
    intercept: Fraction
    df: int  # The number of points minus the number of fitted parameters.
    covariance: Covariance | None = None
    residual_summary: ResidualSummary | None = None
    rank_inference: RankInference | None = None
    robust: RobustInference | None = None
    variance_function: VarianceFunction | None = None
    chi_squared: Fraction | None = None
    notices: tuple[Notice, ...] = ()
    # If set, `sums` are of y minus each season's offset.
    seasons: Mapping[Any, Season] | None = None
    profile: BreakProfile | None = None  # Set for a segment whose breaks were estimated.

    @property
    def df_fraction(self) -> float:
        """The fraction of the residual degrees of freedom that remains after the seasons."""
        return self.df / (self.df + len(self.seasons) - 1 or 1) if self.seasons else 1.0

    @property
    def error_kind(self) -> str:
        return self.robust.kind if self.robust else "independent"

    @property
    def ols_fit(self) -> LineFit:
        """The same line with OLS standard errors."""
        covariance = self.robust.ols_covariance if self.robust else self.covariance
        return self._replace(covariance=covariance, robust=None, variance_function=None)

    def evaluate(self, x: Fraction) -> Fraction:
        return Fraction(*self.evaluate_ratio(x.as_integer_ratio()))

    def evaluate_ratio(self, x: Ratio) -> Ratio:
        slope_numerator, slope_denominator = self.slope.as_integer_ratio()
        return add_ratios(
            self.intercept.as_integer_ratio(), (slope_numerator * x[0], slope_denominator * x[1])
        )

    def build_estimate(self, centre: Ratio, variance: Ratio, critical_value: float) -> Estimate:
        """Return centre ± critical_value·√variance."""
        t, t_denominator = critical_value.as_integer_ratio()
        # Reducing the ratio makes equal variances round to equal bits.
        common = math.gcd(*variance)
        error, error_denominator = compute_ratio_sqrt(variance[0] // common, variance[1] // common)
        middle, half_width = centre[0] * error_denominator * t_denominator, error * t * centre[1]
        denominator = centre[1] * error_denominator * t_denominator
        return Estimate(
            (error, error_denominator),
            (middle - half_width, denominator),
            (middle + half_width, denominator),
        )

    def compute_critical_value(self, x: Ratio | None, reading_variance: Ratio = (0, 1)) -> float:
        """Return t for the fitted value at x, or for the slope if x is None.

        A new point has a `reading_variance` too. Under robust errors the two variances have
        different degrees of freedom, which are combined by Satterthwaite's formula.
        """
        assert self.covariance
        line_df = self.covariance.df if x is None else self.covariance.compute_df(x)
        line_t = student.compute_critical_value(self.model.confidence, line_df)
        if x is None or not (self.robust and reading_variance[0]) or line_df == self.df:
            return line_t
        line_variance = self.covariance.compute_variance(x)
        total = add_ratios(line_variance, reading_variance)
        fraction = line_variance[0] * total[1] / (line_variance[1] * total[0])
        df = 1 / (fraction**2 / line_df + (1 - fraction) ** 2 / self.df)
        # The bound keeps the prediction interval from being narrower than the confidence interval.
        return max(
            student.compute_critical_value(self.model.confidence, df), line_t * math.sqrt(fraction)
        )

    def estimate_fitted_value(self, x: Ratio, reading_variance: Ratio = (0, 1)) -> Estimate:
        """Return the interval of the line at x or, with a `reading_variance`, of a new point."""
        assert self.covariance
        variance = add_ratios(self.covariance.compute_variance(x), reading_variance)
        return self.build_estimate(
            self.evaluate_ratio(x), variance, self.compute_critical_value(x, reading_variance)
        )

    def estimate_slope(self, unit: Fraction = Fraction(1)) -> Estimate:
        """Return the error and interval of the slope per `unit` of x."""
        assert self.covariance
        variance, t = self.covariance.slope_variance, self.compute_critical_value(None)
        slope = self.slope.numerator * unit.numerator, self.slope.denominator * unit.denominator
        scaled = variance.numerator * unit.numerator**2, variance.denominator * unit.denominator**2
        estimate = self.build_estimate(slope, scaled, t)
        if not (self.profile and variance):
            return estimate
        offsets = self.profile.compute_interval(variance, t)
        low, high = (((self.slope + offset) * unit).as_integer_ratio() for offset in offsets)
        return Estimate(estimate.stderr, low, high)

    def compute_inverse_variance(self, x: Ratio, reading_variance: Ratio) -> Ratio:
        """Return the variance of an x estimated from y: that of y − line(x), over slope²."""
        assert self.covariance
        numerator, denominator = add_ratios(reading_variance, self.covariance.compute_variance(x))
        return numerator * self.slope.denominator**2, denominator * self.slope.numerator**2


def validate_x_variation(sums: Sums, model: ModelSpec, x_name: str) -> None:
    """Raise an error if there are too few points, or if x is constant."""
    min_count = 1 if model.through_origin else 2
    if sums.n < min_count:
        raise LinfitError(
            f"a line needs at least {pluralize(min_count, 'point')}, and there is "
            f"{sums.n or 'none'}."
        )
    low, high = sums.bounds[:2]
    if low == high and not (model.through_origin and low):
        constant_text = "0" if model.through_origin else "the same"
        raise LinfitError(f"{x_name} is {constant_text} in every row, so there is no slope.")
