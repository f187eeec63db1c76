"""The limits of an axis, in float64 on the fitted scale."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import LinfitError
from linfit.output.formatting import format_number

_MARGIN = 0.05
# Values this many times larger than their range are labelled from an origin.
_MAX_OFFSET_RATIO = 10**5
_MAX_DATE_OFFSET_RATIO = 10**12  # Dates keep their labels as long as float64 can distinguish them.


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    is_logged: bool = False
    origin: Fraction = Fraction(0)  # It is subtracted if all values share their leading digits.
    utc_offset: int = 0  # Dates are labelled in the local time of this offset, in seconds.

    @staticmethod
    def from_range(
        label: str, low: Fraction, high: Fraction, is_logged: bool = False, is_dates: bool = False
    ) -> Axis:
        if max(-low, high) > 1e300 or 0 < high - low < 1e-280:
            raise LinfitError(f"{label} is too large or too small to plot. Give it in other units.")
        origin = Fraction(0)
        if not is_logged and 0 < (high - low) * (
            _MAX_DATE_OFFSET_RATIO if is_dates else _MAX_OFFSET_RATIO
        ) < abs(low):
            step = Fraction(10) ** math.ceil(math.log10(high - low))
            origin = low // step * step
            label = f"{label} {'-' if origin > 0 else '+'} {format_number(abs(origin), 40)}"
        margin = float((high - low) or abs(low) or 20) * _MARGIN
        return Axis(
            label, float(low - origin) - margin, float(high - origin) + margin, is_logged, origin
        )

    def extend(self, values: Iterable[Fraction]) -> Axis:
        """Return the axis widened to contain `values`."""
        coordinates = [float(value - self.origin) for value in values]
        low, high = min([self.low, *coordinates]), max([self.high, *coordinates])
        if (low, high) == (self.low, self.high):
            return self
        margin = (high - low) * _MARGIN
        return self._replace(low=low - margin, high=high + margin)

    def normalize(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)
