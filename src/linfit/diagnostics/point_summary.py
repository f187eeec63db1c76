"""Summarises any number of points in constant memory: sums in narrow bins of x, and a sample.

The first points give a provisional line, and the sums are of its residuals, which avoids
cancellation. Points are processed in chunks of a fixed size, so the batch size has no effect.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from linfit.diagnostics.batched_regression import Bins, FitData
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.numeric import integers
from linfit.numeric.array_types import Floats
from linfit.numeric.float_line import detrend
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.sampling import sample_progressively
from linfit.numeric.segmented_reduce import Segments
lazy from linfit.diagnostics.binning import BinnedSums

SAMPLE_SIZE = 3000
_CHUNK_SIZE = 1 << 16


class _Scale(NamedTuple):
    """Maps a value to (value − low) / span."""

    low: Fraction
    span: Fraction

    @staticmethod
    def from_column(column: RationalArray) -> _Scale:
        low, high = column.bounds
        return _Scale(low, high - low or abs(low) or Fraction(1))

    def normalize(self, column: RationalArray) -> Floats:
        """Return (value − low) / span, to within a few roundings."""
        offsets = column.add(-self.low)
        span = self.span * offsets.denominator
        if max(*map(abs, column.bounds), abs(self.low), self.span) * offsets.denominator > 1e290:
            return RationalArray(offsets.numerators).multiply(1 / span).to_floats()
        values = integers.to_approximate_floats(offsets.numerators)
        values /= float(span)
        return values

    def renormalize(self, values: Floats, low: Fraction, high: Fraction) -> Floats:
        """Rescale normalised values so that they are 0 at `low` and 1 at `high`."""
        return (values - float((low - self.low) / self.span)) * float(self.span / (high - low))


class PointSummary:
    def __init__(self, first: Points) -> None:
        head = first.select(slice(_CHUNK_SIZE))
        self._x_axis, self._y_axis = _Scale.from_column(head.x), _Scale.from_column(head.y)
        self._w_axis = head.w and _Scale(Fraction(0), head.w.bounds[1])
        x, y, _, *weights = self._normalize_columns(head)
        w = weights[0] if weights else np.ones(len(x))
        line, _ = detrend(x, y, w)
        self._slope, self._intercept = float(line.slope), float(line.intercept)

        values = np.sort(x)
        values = values[Segments.from_keys(values).starts]
        self._min_step = float(np.diff(values).min(initial=1))
        self._distinct_fraction = len(values) / len(x)
        self._pending: list[list[Floats]] = []
        self._count = 0
        self._x_bins = BinnedSums(values, 7 if weights else 3)
        self._date_bins: BinnedSums | None = None
        self._has_times = first.times is not None
        # Each kept point is a row of its rank within its chunk's sample, x, y, row ID and w. The
        # rows share one buffer, because thousands of small arrays would fragment the heap.
        self._kept_rows, self._row_width = bytearray(), 4 + len(weights)

    def _normalize_columns(self, points: Points) -> list[Floats]:
        columns: list[Any] = [self._x_axis.normalize(points.x), self._y_axis.normalize(points.y)]
        columns.append(points.lines)
        if points.w and self._w_axis:
            columns.append(self._w_axis.normalize(points.w))
        return columns

    def add(self, points: Points) -> None:
        columns = self._normalize_columns(points)
        if self._has_times:
            columns.append(points.get_times())
        while len(columns[0]):
            free_count = _CHUNK_SIZE - sum(len(values[0]) for values in self._pending)
            self._pending.append([values[:free_count] for values in columns])
            if len(columns[0]) >= free_count:
                self._add_chunk(self._take_pending())
            columns = [values[free_count:] for values in columns]

    def _take_pending(self) -> list[Floats]:
        pending, self._pending = self._pending, []
        return pending[0] if len(pending) == 1 else list(map(np.concatenate, zip(*pending)))

    @np.errstate(all="ignore")
    def _add_chunk(self, columns: list[Floats]) -> None:
        times = columns.pop() if self._has_times else None
        x, y, _, *weights = columns
        e = x * -self._slope
        e += y
        e -= self._intercept
        w = weights[0] if weights else None
        wx, we = (x, e) if w is None else (w * x, w * e)
        squares = we * e
        terms = [wx, we, squares]
        if w is not None:
            terms += [w, w * w, w * we, w * squares]
        self._x_bins.add(x, terms)
        if times is not None:
            self._add_to_date_bins(times, [np.ones(len(x)) if w is None else w, wx, we])

        self._count += len(x)
        extremes = [x.argmin(), x.argmax(), e.argmin(), e.argmax(), squares.argmax()]
        drawn = sample_progressively(_CHUNK_SIZE, SAMPLE_SIZE * _CHUNK_SIZE // self._count + 1)
        kept = np.append(extremes, drawn[drawn < len(x)])
        ranks = np.arange(len(kept)) - len(extremes)  # An extreme point's rank is negative.
        self._kept_rows += np.column_stack([ranks, *(column[kept] for column in columns)]).tobytes()

    def _add_to_date_bins(self, times: Floats, terms: list[Floats]) -> None:
        """Points without a date are left out."""
        if not (has_date := np.isfinite(times)).all():
            times, terms = times[has_date], [term[has_date] for term in terms]
        if len(times):
            self._date_bins = self._date_bins or BinnedSums(np.unique(times), len(terms))
            self._date_bins.add(times, terms)

    def finish(self, sums: Sums) -> tuple[FitData, FitData, list[int], FitData | None]:
        """Return the bins, the sample, the row IDs of its extreme points, and the date bins."""
        if self._pending:
            self._add_chunk(self._take_pending())
        size = SAMPLE_SIZE * _CHUNK_SIZE // self._count + 1
        kept = np.frombuffer(bytes(self._kept_rows)).reshape(-1, self._row_width).T
        drawn, extremes = kept[1:, (kept[0] >= 0) & (kept[0] < size)], kept[1:, kept[0] < 0]
        x, y, row_ids, *weights = np.unique(np.c_[drawn, extremes], axis=1)
        sample = self._build_data(sums, x, y, weights[0] if weights else np.ones(len(x)))
        sample = sample._replace(row_ids=row_ids.astype(np.intp))

        extreme_row_ids = np.setdiff1d(extremes[2], drawn[2]).astype(np.intp).tolist()

        rows = None
        if self._date_bins:
            counts, w, wx, we = self._date_bins.get_sums()
            rows = self._build_means(sums, w, wx, we)._replace(
                bins=Bins(counts, counts, 0 * w, w / counts, 0)
            )
        return self._build_bins(sums), sample, extreme_row_ids, rows

    @np.errstate(all="ignore")
    def _build_bins(self, sums: Sums) -> FitData:
        counts, wx, we, squares, *weighted = self._x_bins.get_sums()
        w = weighted[0] if weighted else counts
        within = np.maximum(squares - we * we / w, 0)
        point_weights = w / counts
        if weighted:
            mean, (_, ww, wwe, wwee) = we / w, weighted
            weighted_squares = wwee - 2 * mean * wwe + mean * mean * ww  # Σw²·(e − ē)²
            point_weights = np.where(
                within > 1e-6 * squares, weighted_squares / within, point_weights
            ).clip(0, w)

        data = self._build_means(sums, w, wx, we)
        (x_low, x_high), (y_low, y_high) = sums.x_range, sums.y_range
        y_scale = float(self._y_axis.span / (y_high - y_low))
        min_step = self._min_step * float(self._x_axis.span / (x_high - x_low))
        widths = self._x_bins.compute_widths(wx / w)
        values = np.minimum(np.ceil(widths / self._min_step), counts * self._distinct_fraction)
        values = np.maximum(values * min((1 / min_step + 1) / values.sum(), 1), 1)
        min_step *= self._distinct_fraction == 1
        bins = Bins(counts, values, within * y_scale**2, point_weights, min_step)
        return data._replace(bins=bins)

    def _build_means(self, sums: Sums, w: Floats, wx: Floats, we: Floats) -> FitData:
        return self._build_data(sums, wx / w, (we + self._slope * wx) / w + self._intercept, w)

    def _build_data(self, sums: Sums, x: Floats, y: Floats, w: Floats) -> FitData:
        return FitData(
            Segments(np.zeros(1, np.intp), len(x)),
            self._x_axis.renormalize(x, *sums.x_range),
            self._y_axis.renormalize(y, *sums.y_range),
            w,
        )
