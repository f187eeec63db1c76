"""Draws a plot as PNG, SVG or PDF. It does not use pyplot, so it needs no display."""

import re
import textwrap
import unicodedata
import warnings
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from linfit.errors import escape_text
from linfit.notices import Notice, NoticeCode
from linfit.output.equation import describe_model, describe_x_unit, get_slope_unit
from linfit.output.error_names import abbreviate_errors
from linfit.output.formatting import format_percent
from linfit.plotting.axis import Axis
from linfit.plotting.density import Density
from linfit.plotting.plot_data import MAX_LINE_COUNT, Panel, PlotData, Trace
from linfit.plotting.qq import Quantiles
from linfit.plotting.ticks import compute_ticks, fit_ticks

# Okabe and Ito's palette, which is safe for colour blindness, and three more colours.
_COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #000000 #882255 #999933 #777777".split()
_MARKERS = "os^DvPX<>p"
DENSITY_SIZE = (330, 210)  # In columns and rows.
_DIGITS = 5
_MAX_LARGE_MARKER_COUNT = 500
_MAX_POINTS_OVER_LINE = 100

_ISOLATION_RADIUS = 20  # In density cells.


# The mean character width is a fraction of the font size.
_POINTS_PER_INCH, _CHARACTER_WIDTH = 72, 0.58


_BAND_STEPS = 48

_CJK_FONTS = ("Noto Sans CJK", "PingFang", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode")
_STYLE: Any = {
    "text.parse_math": False,  # A $ in a name is a literal dollar sign.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


def save_image(plot_data: PlotData, stream: IO[bytes], image_format: str) -> list[Notice]:
    """Draw and write the image, and return its notices."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *sorted(name for name in installed if name.startswith(_CJK_FONTS))[:3]]
    with matplotlib.rc_context(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": [*fonts, "sans-serif"]})
        figure = _build_figure(plot_data)
        if any(_has_wide_characters(text.get_text()) for text in figure.findobj(Text)):
            # Type 42 needs TrueType fonts, and CJK fonts seldom are.
            matplotlib.rcParams["pdf.fonttype"] = 3
        figure.savefig(stream, format=image_format, dpi=300)
    if image_format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        return [*plot_data.notices, Notice(NoticeCode.MISSING_GLYPHS)]
    return plot_data.notices


def _has_wide_characters(text: str) -> bool:
    return any(unicodedata.east_asian_width(character) in "WFH" for character in text)


def _build_figure(plot_data: PlotData) -> Figure:
    column_count = (
        1 if len(plot_data.panels) == 1 else 3 if len(plot_data.panels) in (3, 5, 6) else 2
    )
    row_count = -(-len(plot_data.panels) // column_count)
    width, height = (6.4, 4.4) if column_count == 1 else (3.3, 2.7)
    height_ratios = [
        3.0,
        *([1.0] if plot_data.residual_axis else []),
        *([2.2] if plot_data.options.qq else []),
    ]
    height *= (sum(height_ratios) + 1) / 4
    legend_width, legend_height = (
        2.8 if plot_data.has_shared_panels else 0,
        0.5 if column_count > 1 else 0,
    )
    size = width * column_count + legend_width, height * row_count + legend_height
    figure = Figure(size, layout="constrained")
    heights = height_ratios * row_count
    grid = figure.add_gridspec(len(heights), column_count, height_ratios=heights)
    legend: dict[str, Any] = {}
    for panel_index, panel in enumerate(plot_data.panels):
        row, column = divmod(panel_index, column_count)
        slots = [
            grid[row * len(height_ratios) + index, column] for index in range(len(height_ratios))
        ]
        legend |= _draw_stack(figure, slots, plot_data, panel, is_first=not column)
    _add_legend(figure, plot_data, legend)
    if plot_data.options.title:
        figure.suptitle(_wrap_text(escape_text(plot_data.options.title), size[0], 13), fontsize=13)
    figure.align_ylabels()
    return figure


def _draw_stack(
    figure: Figure, slots: list[Any], plot_data: PlotData, panel: Panel, is_first: bool
) -> dict[str, Any]:
    """Draw a panel with its residual and quantile plots, and return the legend entries."""
    x_axis, y_axis = _pad_axes(plot_data, panel)
    axes = bottom_axes = figure.add_subplot(slots[0])
    legend = _draw_panel(axes, plot_data, panel)
    _set_axes(axes, plot_data, x_axis, y_axis, is_first)
    if plot_data.residual_axis:
        bottom_axes = figure.add_subplot(slots[1])
        bottom_axes.axhline(0, color="0.2", linewidth=0.8)
        for trace in panel.traces:
            if trace.residuals and trace.line:
                _draw_markers(bottom_axes, plot_data, trace, trace.residuals)
        _draw_density(bottom_axes, panel.residual_density)
        _set_axes(bottom_axes, plot_data, x_axis, plot_data.residual_axis, is_first)
        axes.tick_params(labelbottom=False)
    bottom_axes.set_xlabel(plot_data.x.label)
    if panel.quantiles:
        _draw_quantiles(figure.add_subplot(slots[-1]), plot_data, panel.quantiles, is_first)
    return legend


def _add_legend(figure: Figure, plot_data: PlotData, legend: dict[str, Any]) -> None:
    is_shared = plot_data.has_shared_panels
    sentences = describe_model(plot_data.results)
    sentences += (
        [f"x is {unit_text}."]
        if (unit_text := describe_x_unit(plot_data.results.timescale))
        else []
    )
    legend_box = figure.legend(
        list(legend.values()),
        ["-"] * len(legend),
        loc="outside right center" if is_shared else "outside lower center",
        ncols=1 if is_shared else min(len(legend), 4 if len("".join(legend)) < 70 else 2),
        title=("\n" if is_shared else " ").join(sentences) or None,
        title_fontsize=8,
    )
    for text, label in zip(legend_box.get_texts(), legend):
        # matplotlib would drop a label that begins with _ if it were passed directly.
        text.set_text(label)


def _draw_quantiles(axes: Axes, plot_data: PlotData, quantiles: Quantiles, is_first: bool) -> None:
    x, y = quantiles.build_axes()
    axes.plot([x.low, x.high], [x.low, x.high], color="0.2", lw=0.8, ls="--")
    axes.plot(*quantiles, "o", color=_COLOURS[0], ms=3.5 if len(quantiles.observed) < 100 else 2)
    _set_axes(axes, plot_data, x, y, is_first, has_data_axes=False)
    axes.set_xlabel(x.label)


def _draw_panel(axes: Axes, plot_data: PlotData, panel: Panel) -> dict[str, Any]:
    """Return the legend entries."""
    legend: dict[str, Any] = {}
    is_shared = plot_data.has_shared_panels
    for trace in panel.traces[:MAX_LINE_COUNT] if plot_data.is_dense else panel.traces:
        markers = _draw_points(axes, plot_data, trace)
        entries = _draw_line(axes, plot_data, trace, len(panel.traces))
        if not is_shared:
            legend |= {_get_points_label(plot_data, trace): markers, **entries}
            _set_title(axes, plot_data, trace)
        elif trace.index < len(_COLOURS):
            caption = ", ".join(
                [trace.format_equation(_DIGITS), *trace.format_statistics("", _DIGITS - 1)[1:2]]
            )
            method = (
                f" ({abbreviate_errors(trace.line)})"
                if trace.line and trace.line.covariance
                else ""
            )
            legend[f"{trace.fit.label}\n{caption}{method}"] = markers
    if excluded := plot_data.get_excluded_coordinates(panel):
        x, y = zip(*excluded)
        size = 5 if len(excluded) <= _MAX_LARGE_MARKER_COUNT else 2
        coordinates = _to_axis_values(plot_data.x, x), _to_axis_values(plot_data.y, y)
        [legend["left out"]] = axes.plot(
            *coordinates, "o", color="0.72", ms=size, mew=0, zorder=1.5
        )
    if plot_data.has_identity:
        x, y = zip(*plot_data.compute_identity_line())
        ends = _to_axis_values(plot_data.x, x), _to_axis_values(plot_data.y, y)
        legend["y = x"] = axes.plot(*ends, color="0.45", lw=0.9, ls="--", zorder=2.5)[0]
    if len(plot_data.traces) > len(_COLOURS):
        legend[f"and {len(plot_data.traces) - len(_COLOURS):,} more"] = Patch(color="none")
    _draw_density(axes, panel.density)
    return legend


def _draw_points(axes: Axes, plot_data: PlotData, trace: Trace) -> Any:
    """Return the legend handle. The points of a density plot are drawn by `_draw_density`."""
    if not trace.x:
        return Patch(color=_get_colour(trace), alpha=0.7)
    _draw_error_bars(axes, plot_data, trace)
    return _draw_markers(axes, plot_data, trace, _to_axis_values(plot_data.y, trace.y))


def _get_points_label(plot_data: PlotData, trace: Trace) -> str:
    if trace.y_sigmas:
        return "measured, ±1σ"
    return "measured (density)" if plot_data.is_dense else "measured"


def _draw_line(
    axes: Axes, plot_data: PlotData, trace: Trace, traces_in_panel: int
) -> dict[str, Any]:
    """Return the legend entries."""
    if not trace.line or trace.index >= MAX_LINE_COUNT:
        return {}
    line_colour = _get_colour(trace) if traces_in_panel > 1 else "0.1"
    has_band = traces_in_panel <= len(_COLOURS)
    x, y, *band = np.array(plot_data.compute_curve(trace, _BAND_STEPS if has_band else 1)).T
    x = _to_axis_values(plot_data.x, x)
    entries: dict[str, Any] = {}
    style: dict[str, Any] = {"lw": 1.1, "zorder": 3}
    if (
        plot_data.results.total_sums.n > _MAX_POINTS_OVER_LINE
    ):  # A white outline separates the line from the points.
        style = {
            "lw": 1.3,
            "zorder": 4.5,
            "path_effects": [withStroke(linewidth=3, foreground="w")],
        }
    [entries["fitted line"]] = axes.plot(
        x, _to_axis_values(plot_data.y, y), color=line_colour, **style
    )
    if plot_data.options.predicted and trace.x:
        coordinates = (
            _to_axis_values(plot_data.x, trace.x),
            _to_axis_values(plot_data.y, plot_data.compute_fitted_values(trace)),
        )
        [entries["predicted"]] = axes.plot(*coordinates, ".", color=line_colour, ms=3, zorder=5)
    for target in trace.targets:
        target_x, target_y = plot_data.to_coordinates(target)
        point = _to_axis_values(plot_data.x, target_x), _to_axis_values(plot_data.y, target_y)
        label = target.caption if len(plot_data.traces) == 1 else "asked for"
        [entries[label]] = axes.plot(*point, "X", color=_COLOURS[1], mec="white", ms=9, zorder=6)
    if band and has_band:
        low, high = (_to_axis_values(plot_data.y, edge) for edge in band)
        level = format_percent(plot_data.results.model.confidence)
        label = f"{level} confidence band ({abbreviate_errors(trace.line)})"
        entries[label] = axes.fill_between(x, low, high, color=_get_colour(trace), alpha=0.16, lw=0)
    return entries


def _set_title(axes: Axes, plot_data: PlotData, trace: Trace) -> None:
    is_single_panel = len(plot_data.panels) == 1
    statistics = trace.format_statistics(
        str(get_slope_unit(plot_data.results)) if is_single_panel else "", _DIGITS
    )
    rows = (
        trace.fit.label,
        trace.format_equation(_DIGITS),
        ",  ".join(statistics if is_single_panel else statistics[:2]),
        ",  ".join(trace.format_derived(_DIGITS)),
    )
    inches, font_size = (6.4, 10.5) if is_single_panel else (3.3, 9)
    text = "\n".join(_wrap_text(row, inches, font_size) for row in rows if row)
    axes.set_title(text, fontsize=font_size)


def _wrap_text(text: str, inches: float, font_size: float) -> str:
    """matplotlib's own wrapping would treat text between two $ as mathematics."""
    return textwrap.fill(text, int(inches * _POINTS_PER_INCH / (font_size * _CHARACTER_WIDTH)))


def _draw_error_bars(axes: Axes, plot_data: PlotData, trace: Trace) -> None:
    x, y = _to_axis_values(plot_data.x, trace.x), _to_axis_values(plot_data.y, trace.y)
    if trace.y_sigmas:
        axes.errorbar(
            x,
            y,
            np.array(trace.y_sigmas) * (y if plot_data.y.is_logged else 1),
            np.array(trace.x_sigmas) * (x if plot_data.x.is_logged else 1)
            if trace.x_sigmas
            else None,
            fmt="none",
            color=_get_colour(trace),
            lw=0.8,
            capsize=2 if plot_data.results.total_sums.n <= _MAX_LARGE_MARKER_COUNT else 0,
        )


def _draw_markers(axes: Axes, plot_data: PlotData, trace: Trace, y: Any) -> Any:
    x = _to_axis_values(plot_data.x, trace.x)
    colour, has_few_points = (
        _get_colour(trace),
        plot_data.results.total_sums.n <= _MAX_LARGE_MARKER_COUNT,
    )
    return axes.plot(
        x,
        y,
        _MARKERS[trace.index % len(_MARKERS)],
        color=colour,
        markerfacecolor=to_rgba(colour, 0.6),
        markeredgecolor=to_rgba(colour),
        markersize=5.5 if has_few_points else 2.5,
        markeredgewidth=0.9 if has_few_points else 0.3,
        zorder=4 if has_few_points else 2,
    )[0]


def _draw_density(axes: Axes, density: Density | None) -> None:
    if density is None:
        return
    pixels = to_rgba_array(_COLOURS)[density.traces % len(_COLOURS)]
    depth = np.log(density.counts.clip(1)) / np.log(max(int(density.counts.max()), 2))
    pixels[..., 3] = np.where(density.counts, 0.3 + 0.7 * depth, 0)
    axes.imshow(
        pixels,
        origin="lower",
        extent=(0, 1, 0, 1),
        transform=axes.transAxes,
        aspect="auto",
        interpolation="none",
        zorder=2,
    )
    # An isolated point would be one faint pixel, so it also gets a marker.
    neighbour_counts = np.pad(density.counts > 0, _ISOLATION_RADIUS).astype(int)
    for axis in (0, 1):
        neighbour_counts = np.lib.stride_tricks.sliding_window_view(
            neighbour_counts, 2 * _ISOLATION_RADIUS + 1, axis
        ).sum(-1)
    rows, columns = ((density.counts > 0) & (neighbour_counts <= 2)).nonzero()
    height, width = density.counts.shape
    coordinates = (columns + 0.5) / width, (rows + 0.5) / height
    axes.scatter(
        *coordinates, s=9, c=pixels[rows, columns, :3], lw=0, transform=axes.transAxes, zorder=2
    )


def _get_colour(trace: Trace) -> str:
    return _COLOURS[trace.index % len(_COLOURS)]


def _to_axis_values(axis: Axis, fitted: Any) -> Any:
    return np.exp(np.clip(fitted, -700, 700)) if axis.is_logged else np.asarray(fitted)


def _pad_axes(plot_data: PlotData, panel: Panel) -> tuple[Axis, Axis]:
    """Widen the axes to contain the error bars, and the bands up to a third of the range."""
    x, y = panel.x, panel.y
    if plot_data.is_dense:
        return x, y
    x_values, y_values, max_padding = [x.low, x.high], [y.low, y.high], (y.high - y.low) / 3
    for trace in plot_data.traces:
        x_values += _compute_bar_ends(x, trace.x, trace.x_sigmas)
        y_values += _compute_bar_ends(y, trace.y, trace.y_sigmas)
        if (
            trace.line
            and trace.index < len(_COLOURS)
            and (trace in panel.traces or not trace.targets)
        ):
            edges = [edge for row in plot_data.compute_curve(trace, 1) for edge in row[2:]]
            y_values += [
                min(max(edge, y.low - max_padding), y.high + max_padding) for edge in edges
            ]
    return x._replace(low=min(x_values), high=max(x_values)), y._replace(
        low=min(y_values), high=max(y_values)
    )


def _compute_bar_ends(axis: Axis, values: list[float], sigmas: list[float]) -> list[float]:
    half_widths = [1.1 * (min(sigma, 1) if axis.is_logged else sigma) for sigma in sigmas]
    return [
        value + side * half_width
        for value, half_width in zip(values, half_widths)
        for side in (-1, 1)
    ]


def _set_axes(
    axes: Axes, plot_data: PlotData, x: Axis, y: Axis, is_first: bool, has_data_axes: bool = True
) -> None:
    """Use linfit's own ticks, so that they are the same as in the terminal."""
    is_single_panel = len(plot_data.panels) == 1
    x_ticks = fit_ticks(
        x, 68 if is_single_panel else 34, plot_data.date_format if has_data_axes else None
    )
    y_ticks = compute_ticks(
        y, 4 if y is plot_data.residual_axis or not has_data_axes else 9 if is_single_panel else 6
    )
    for axis, axis_ticks, matplotlib_axis, set_scale in (
        (x, x_ticks, axes.xaxis, axes.set_xscale),
        (y, y_ticks, axes.yaxis, axes.set_yscale),
    ):
        if axis.is_logged:
            set_scale("log")
            matplotlib_axis.set_minor_formatter(NullFormatter())
        labels = [re.sub("^-", "−", label) for _, label in axis_ticks]
        matplotlib_axis.set_ticks([_to_axis_values(axis, value) for value, _ in axis_ticks], labels)
    axes.set_xlim(*_to_axis_values(x, [x.low, x.high]))
    axes.set_ylim(*_to_axis_values(y, [y.low, y.high]))
    if is_first:
        axes.set_ylabel(y.label)
