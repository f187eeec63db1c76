"""The data of a normal quantile (Q–Q) plot of the standardised residuals."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from linfit.fitting.influence import compute_influence
from linfit.plotting.axis import Axis
from linfit.reports.residuals import PointBatch

_MAX_MARKER_COUNT = 400


class Quantiles(NamedTuple):
    expected: list[float]
    observed: list[float]

    def build_axes(self) -> tuple[Axis, Axis]:
        x_limit = Fraction(max(map(abs, self.expected), default=1) or 1)
        y_limit = max([x_limit, *(Fraction(abs(value)) for value in self.observed)])
        return (
            Axis.from_range("normal quantile", -x_limit, x_limit),
            Axis.from_range("standardised residual", -y_limit, y_limit),
        )


def standardize_residuals(batches: Iterable[tuple[PointBatch, Any]]) -> dict[int, Any]:
    """Return each fit's residuals as R's rstandard does. `batches` have residuals times √w."""
    parts, df_by_fit = defaultdict(list), {}
    for batch, residuals in batches:
        leverages = compute_influence(batch.lines, batch.points).leverage
        both = np.array([residuals, leverages])
        for local_index, rows in batch.iterate_fit_rows():
            if line := batch.lines[local_index]:
                parts[batch.fits[local_index]].append(both[:, rows])
                df_by_fit[batch.fits[local_index]] = line.df
    standardized = {}
    for fit, fit_parts in parts.items():
        residuals, leverages = np.concatenate(fit_parts, axis=1)
        with np.errstate(all="ignore"):  # A point with leverage 1 has no standardised residual.
            scaled = residuals / np.abs(residuals).max()
            variance = scaled @ scaled / np.float64(df_by_fit[fit])
            values = scaled / np.sqrt(variance * (1 - np.nan_to_num(leverages)))
        standardized[fit] = values[np.isfinite(values)]
    return standardized


def compute_quantiles(residuals: list[Any]) -> Quantiles:
    """Many points are thinned evenly along the axis, so that the tails keep every point."""
    ascending, normal = np.sort(np.concatenate([[], *residuals])), NormalDist()
    n = len(ascending)
    shift = 3 / 8 if n <= 10 else 1 / 2  # These are the plotting positions of R's ppoints.

    def compute_expected(rank: int) -> float:
        return normal.inv_cdf((rank + 1 - shift) / (n + 1 - 2 * shift))

    ranks: Iterable[int] = range(n)
    if n > _MAX_MARKER_COUNT:
        grid_values = np.linspace(compute_expected(0), compute_expected(n - 1), _MAX_MARKER_COUNT)
        ranks = sorted({int(normal.cdf(value) * n) for value in grid_values})
    return Quantiles(list(map(compute_expected, ranks)), [float(ascending[rank]) for rank in ranks])
