"""The content of a plot, in float64 on the fitted scale: points, lines and axis limits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.errors import escape_text
from linfit.fitting.influence import compute_residuals
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.notices import Notice, NoticeCode
from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.rational_array import round_linear_combination
from linfit.output.equation import (
    format_derived,
    format_equation,
    format_log_law,
    format_r,
    format_r_squared,
    format_slope,
)
from linfit.pipeline.fit import FitResult
from linfit.pipeline.run_result import RunResult
from linfit.plotting.axis import Axis
from linfit.plotting.markers import (
    ExcludedPoint,
    PredictionMarker,
    build_prediction_markers,
    sample_excluded_points,
)
from linfit.reports.predict import PredictionRow
from linfit.reports.residuals import PointBatch
lazy from linfit.plotting.density import Density
lazy from linfit.plotting.qq import Quantiles, compute_quantiles, standardize_residuals

MAX_MARKER_COUNT = 5000  # More points than this are drawn as a density.
MAX_PANEL_COUNT = 6  # More fits than this share one panel.
MAX_LINE_COUNT = 200


class PlotOptions(NamedTuple):
    """The display options of `linfit plot`."""

    residuals: bool = False
    qq: bool = False
    predicted: bool = False
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None


class Trace:
    """One fit: its line and, unless the plot is a density, its points."""

    def __init__(self, index: int, fit: FitResult, targets: Sequence[PredictionMarker]) -> None:
        self.index, self.fit, self.line = index, fit, fit.line
        self.targets = [group for group in targets if group.fit is fit]
        self.x: list[float] = []
        self.y: list[float] = []
        self.residuals: list[float] = []
        self.x_sigmas: list[float] = []
        self.y_sigmas: list[float] = []

    @property
    def x_bounds(self) -> tuple[Fraction, Fraction]:
        """The x range of its line, extended to any requested prediction."""
        x_values = [*self.fit.point_set.sums.x_range, *(target.x for target in self.targets)]
        low, high = min(x_values), max(x_values)
        return (low, high) if low < high else (low - abs(low) / 25, high + abs(high) / 25)

    def format_equation(self, digits: int) -> str:
        if self.line is None:
            return "no line"
        return format_log_law(self.fit, digits) or format_equation(self.fit, digits)

    def format_statistics(self, unit: str, digits: int) -> list[str]:
        line = self.fit.line
        if line is None:
            return []
        slope = f"slope = {format_slope(self.fit, unit, digits)}"
        explained = [f"R² = {format_r_squared(self.fit, digits)}"] if line.residual_summary else []
        return [slope, *explained, f"r = {format_r(self.fit, digits)}"]

    def format_derived(self, digits: int) -> list[str]:
        confidence = self.fit.model.confidence
        return [format_derived(value, confidence, digits) for value in self.fit.derived]


class Panel:
    def __init__(self, traces: list[Trace], x: Axis, y: Axis) -> None:
        """All panels share their axes, except that a panel's predictions can extend its own."""
        self.traces, targets = traces, [group for trace in traces for group in trace.targets]
        end_values = [
            trace.line.evaluate(bound)
            for trace in traces
            if trace.line and trace.targets
            for bound in trace.x_bounds
        ]
        self.x = x.extend(group.x for group in targets)
        self.y = y.extend([*end_values, *(group.y for group in targets)])
        self.quantiles: Quantiles | None = None
        self.density: Density | None = None
        self.residual_density: Density | None = None


class PlotData:
    def __init__(
        self,
        results: RunResult,
        read_batches: Callable[[], Iterable[PointBatch]],
        options: PlotOptions,
        density_size: tuple[int, int],
        excluded: Iterable[tuple[int, Points]] = (),
        predictions: Iterable[PredictionRow] = (),
    ) -> None:
        """`read_batches` yields all points on each call. `density_size` is in columns and rows."""
        self.results, self.options, model, total = (
            results,
            options,
            results.model,
            results.total_sums,
        )
        drawn_indexes = [
            fit_index for fit_index, fit in enumerate(results.fits) if fit.point_set.sums.n
        ]
        self._indexes = dict(zip(drawn_indexes, range(len(drawn_indexes))))
        targets = list(build_prediction_markers(predictions, results))
        self.excluded_points, hidden_count = sample_excluded_points(excluded, total)
        self.traces = traces = [
            Trace(index, results.fits[fit_index], targets if index < MAX_LINE_COUNT else [])
            for fit_index, index in self._indexes.items()
        ]
        series = defaultdict(list)
        for trace in traces:
            series[trace.fit.point_set.series_key if model.split else trace.index].append(trace)
        self.has_identity = model.method.compares_methods
        self.x, self.y = self._build_x_axis(), self._build_y_axis()
        trace_groups = series.values() if len(series) <= MAX_PANEL_COUNT else [traces]
        self.panels = [Panel(group, self.x, self.y) for group in trace_groups]
        self._panel_by_trace = {
            trace.index: panel for panel in self.panels for trace in panel.traces
        }
        self.notices = []
        if len(traces) > MAX_LINE_COUNT:
            self.notices.append(Notice(NoticeCode.TOO_MANY_LINES, count=MAX_LINE_COUNT))
        if hidden_count:
            self.notices.append(Notice(NoticeCode.DISTANT_EXCLUDED_POINTS, count=hidden_count))
        self.date_format = None if self.x.origin else results.timescale.date_format

        self.is_dense = results.point_count > MAX_MARKER_COUNT
        self.residual_axis: Axis | None = None
        # The residual axis must be known before points are binned, which takes an extra pass.
        if options.residuals:
            largest = Fraction(
                max(float(abs(self._compute_residuals(batch)).max()) for batch in read_batches())
            )
            self.residual_axis = Axis.from_range(_build_residual_label(model), -largest, largest)
        if self.is_dense:
            self._create_densities(density_size)
        for batch in read_batches():
            (self._count_points if self.is_dense else self._store_points)(batch)
        if options.qq:
            self._add_quantiles(read_batches())

    def _add_quantiles(self, batches: Iterable[PointBatch]) -> None:
        by_fit = standardize_residuals((batch, self._compute_residuals(batch)) for batch in batches)
        by_trace = {self._indexes[fit]: values for fit, values in by_fit.items()}
        for panel in self.panels:
            panel_residuals = [
                by_trace[trace.index] for trace in panel.traces if trace.index in by_trace
            ]
            panel.quantiles = compute_quantiles(panel_residuals)
        if not any(map(len, by_fit.values())):
            self.notices.append(Notice(NoticeCode.EMPTY_QUANTILE_PLOT))

    def to_coordinates(self, point: ExcludedPoint | PredictionMarker) -> tuple[float, float]:
        return float(point.x - self.x.origin), float(point.y - self.y.origin)

    def get_excluded_coordinates(self, panel: Panel) -> list[tuple[float, float]]:
        point_sets = [trace.fit.point_set for trace in panel.traces]
        owners = {
            (series_index, point_set.group)
            for point_set in point_sets
            for series_index in point_set.series_indexes
        }
        return [
            self.to_coordinates(point) for point in self.excluded_points if point.owner in owners
        ]

    @property
    def has_shared_panels(self) -> bool:
        return len(self.panels) < len(self.traces)

    def compute_curve(self, trace: Trace, steps: int) -> list[tuple[float, ...]]:
        """Return x and y along a line, with the bounds of its confidence band if it has one."""
        assert trace.line
        (first, last), line = trace.x_bounds, trace.line
        rows = []
        for step in range(steps + 1):
            x = first + (last - first) * step / steps
            y_values = [line.evaluate(x)]
            if line.covariance:
                band = line.estimate_fitted_value(x.as_integer_ratio())
                y_values += Fraction(*band.low), Fraction(*band.high)
            rows.append((float(x - self.x.origin), *(float(y - self.y.origin) for y in y_values)))
        return rows

    def compute_identity_line(self) -> list[tuple[float, float]]:
        """Return the end points of the line y = x."""
        return [
            (float(x - self.x.origin), float(x - self.y.origin))
            for x in self.results.total_sums.x_range
        ]

    def compute_fitted_values(self, trace: Trace) -> list[float]:
        """Return the fitted value at each of the trace's points."""
        line = trace.line
        return (
            [float(line.evaluate(Fraction(x) + self.x.origin) - self.y.origin) for x in trace.x]
            if line
            else []
        )

    def _build_x_axis(self) -> Axis:
        results, is_dates = self.results, bool(self.results.timescale.date_format)
        label = _append_unit(results.names.x, None if is_dates else results.names.x_unit)
        if self.options.x_label is not None:
            label = escape_text(self.options.x_label)
        x_values = [*results.total_sums.x_range, *(point.x for point in self.excluded_points)]
        axis = Axis.from_range(label, min(x_values), max(x_values), results.model.log_x, is_dates)
        axis = axis._replace(
            utc_offset=results.timescale.utc_offsets.get_offset(results.timescale.origin)
        )
        if is_dates and axis.origin:
            return axis._replace(label=f"{axis.label} seconds since 1970")
        return axis

    def _build_y_axis(self) -> Axis:
        results, total = self.results, self.results.total_sums
        label = _append_unit(results.names.y, results.names.y_unit)
        if results.model.season:
            label = f"{label}, adjusted for {escape_text(results.model.season)}"
        if self.options.y_label is not None:
            label = escape_text(self.options.y_label)
        y_values = [*total.y_range, *(total.x_range if self.has_identity else ())]
        if results.model.season:
            y_values = [
                bound
                for trace in self.traces
                for bound in (trace.line or trace.fit.point_set).sums.y_range
            ]
        lines = (trace.line for trace in self.traces[:MAX_LINE_COUNT] if trace.line)
        y_values += [line.evaluate(x) for line in lines for x in line.sums.x_range]
        y_values += [point.y for point in self.excluded_points]
        return Axis.from_range(label, min(y_values), max(y_values), results.model.log_y)

    def _compute_coordinates(self, batch: PointBatch) -> tuple[Floats, Floats]:
        x, y = batch.points.x, batch.points.y
        return round_linear_combination([x], [(-self.x.origin, 1)]), round_linear_combination(
            [y], [(-self.y.origin, 1)]
        )

    @np.errstate(all="ignore")
    def _compute_residuals(self, batch: PointBatch) -> Floats:
        """Return the residuals times √w, which have equal variance. They are 0 without a line."""
        points, lines = batch.points, batch.lines
        residuals = compute_residuals(lines, points)
        if points.w:
            residuals = residuals * np.sqrt(points.w.to_floats())
        elif points.sigmas:
            slopes = [float(line.slope) if line else 0.0 for line in lines]
            x_errors = points.sigmas[0] * points.broadcast(slopes)
            residuals = residuals / np.hypot(x_errors, points.sigmas[1])
        return residuals if all(lines) else np.where(np.isfinite(residuals), residuals, 0.0)

    def _store_points(self, batch: PointBatch) -> None:
        points, (x, y) = batch.points, self._compute_coordinates(batch)
        columns = {"x": x, "y": y}
        if self.residual_axis:
            columns["residuals"] = self._compute_residuals(batch)
        if points.sigmas:
            columns |= {"x_sigmas": points.sigmas[0], "y_sigmas": points.sigmas[1]}
        elif points.w and self.results.model.has_known_sigma:
            columns["y_sigmas"] = 1.0 / np.sqrt(points.w.to_floats())
        owners = [0] * points.size if batch.points.fits is None else batch.points.fits.tolist()
        traces = [self.traces[self._indexes[batch.fits[local_index]]] for local_index in owners]
        for name, column in columns.items():
            for trace, value in zip(traces, column.tolist()):
                getattr(trace, name).append(value)

    def _create_densities(self, density_size: tuple[int, int]) -> None:
        for panel in self.panels:
            panel.density = Density(panel.x, panel.y, density_size)
            if self.residual_axis:
                panel.residual_density = Density(
                    panel.x, self.residual_axis, (density_size[0], density_size[1] // 3 | 1)
                )

    def _count_points(self, batch: PointBatch) -> None:
        indexes = [self._indexes[index] for index in batch.fits]
        columns = [
            *self._compute_coordinates(batch),
            *([self._compute_residuals(batch)] if self.residual_axis else []),
        ]
        if batch.points.fits is None:
            self._add_to_densities(indexes[0], columns, indexes[0])
        elif len(self.panels) == 1:
            self._add_to_densities(0, columns, batch.points.broadcast(indexes))
        else:
            for local_index, positions in batch.iterate_fit_rows():
                self._add_to_densities(
                    indexes[local_index],
                    [column[positions] for column in columns],
                    indexes[local_index],
                )

    def _add_to_densities(self, index: int, columns: list[Floats], traces: Indexes | int) -> None:
        panel = self._panel_by_trace[index]
        for density, y_values in zip((panel.density, panel.residual_density), columns[1:]):
            if density:
                density.add(columns[0], y_values, traces)


def _append_unit(title: str, unit: str | None) -> str:
    """Append a unit that came from the cells or from a row of units."""
    unit = escape_text(unit or "")
    is_shown = not unit or f"({unit})" in title or f"[{unit}]" in title
    return title if is_shown else f"{title} ({unit})"


def _build_residual_label(model: ModelSpec) -> str:
    if model.has_known_sigma:
        return "residual / σ"
    label = "weighted residual" if model.weighting else "residual"
    return f"{label} of ln y" if model.log_y else label
