"""The profile likelihood of a segment's slope, over the positions of its breaks.

For each candidate position k, the segment has a slope bₖ with variance vₖ, and the residual sum of
squares of all segments exceeds its minimum by Δₖ residual variances. The profile statistic of a
slope b is the minimum over k of Δₖ + (b − bₖ)²/vₖ. Robust errors scale all of it alike.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.numeric.array_types import Floats
from linfit.numeric.rounding import compute_sqrt

_MAX_STATISTIC = Fraction(10**100)


class BreakProfile(NamedTuple):
    """Each array has one element for each candidate position. The fitted position is among them."""

    slope_offsets: Floats  # bₖ less the fitted slope, in units of `slope_unit`
    variance_ratios: Floats  # vₖ over the variance at the fitted position
    deviances: Floats  # Δₖ
    slope_unit: Fraction
    ols_variance: Fraction = Fraction(0)  # of the fitted slope, before any robust rule

    def compute_interval(self, variance: Fraction, critical_value: float) -> list[Fraction]:
        """Return the bounds of the slope's interval, as offsets from the fitted slope."""
        offsets, deviances = self._standardize(variance)
        is_plausible = deviances <= critical_value**2
        half_widths = np.sqrt(
            (self.variance_ratios * (critical_value**2 - deviances))[is_plausible]
        )
        bounds = min(offsets[is_plausible] - half_widths), max(offsets[is_plausible] + half_widths)
        return [Fraction(bound) * compute_sqrt(variance) for bound in bounds]

    def compute_t_value(self, variance: Fraction, wald_t: float) -> float:
        """Return the critical value at which the interval reaches the null slope, with its sign."""
        offsets, deviances = self._standardize(variance)
        distances = np.maximum(abs(wald_t) + np.sign(wald_t) * offsets, 0)
        statistics = np.hypot(np.sqrt(deviances), distances / np.sqrt(self.variance_ratios))
        return float(np.copysign(statistics.min(), wald_t))

    def _standardize(self, variance: Fraction) -> tuple[Floats, Floats]:
        """Return the offsets in standard errors, and the deviances under robust errors."""
        scale = float(min(self.slope_unit / compute_sqrt(variance), _MAX_STATISTIC))
        return self.slope_offsets * scale, self.deviances * float(self.ols_variance / variance)
