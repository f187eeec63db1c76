"""Draws a plot in the terminal, with a character for each point and Braille dots for the line."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from plotille import Canvas
from rich.text import Text

from linfit.errors import escape_text
from linfit.output.console import ReportConsole
from linfit.output.formatting import adapt_symbols, has_unicode
from linfit.output.heading import print_footer, print_heading
from linfit.parsing.dates.date_format import DateFormat
from linfit.plotting.axis import Axis
from linfit.plotting.plot_data import MAX_LINE_COUNT, Panel, PlotData, Trace
from linfit.plotting.ticks import compute_ticks, fit_ticks
lazy from linfit.plotting.density import Density

_COLOURS = ("blue", "red", "green", "magenta", "cyan", "yellow")
_DIGITS = 5
_LEGEND_ROWS = 10
_BLANK_BRAILLE = "\u2800"
_MAX_POINTS_OVER_LINE = 100  # With more points, the line is drawn over them.

DENSITY_SIZE = (640, 240)  # This gives several density cells per character in any window.


def print_plot(plot_data: PlotData) -> None:
    console, results, trace_count = ReportConsole(), plot_data.results, len(plot_data.traces)
    column_count = 2 if len(plot_data.panels) > 1 and console.width >= 70 else 1
    row_count = -(-len(plot_data.panels) // column_count)
    width = max(min(console.width, 160) // column_count - (column_count - 1), 24)
    height = min((console.height - 8) // row_count - 4, width // 3)
    height = max(height - 6 if plot_data.residual_axis else height, 9)

    if plot_data.options.title:
        console.print_line(escape_text(plot_data.options.title), "bold")
    print_heading(console, results, with_slope=True)
    rendered = [list(_render_panel(plot_data, panel, width, height)) for panel in plot_data.panels]
    for first in range(0, len(rendered), column_count):
        if first:
            console.print_line()
        for parts in zip_longest(*rendered[first : first + column_count], fillvalue=Text()):
            for part in parts[:-1]:
                part.pad_right(width + 2 - part.cell_len)
            row = Text().join(parts)
            row.rstrip()
            console.print(row, soft_wrap=True)
    if plot_data.has_shared_panels:
        for trace in plot_data.traces[:_LEGEND_ROWS]:
            console.print_line(_format_legend_entry(trace), _get_colour(trace.index))
        if trace_count > _LEGEND_ROWS:
            console.print_line(f"and {trace_count - _LEGEND_ROWS:,} more")
    console.print_paragraphs(_generate_legend(plot_data), "dim")
    for trace in plot_data.traces[:_LEGEND_ROWS]:
        console.print_paragraphs(
            ": ".join(filter(None, [trace.fit.label, "X", target.caption]))
            for target in trace.targets
        )
    print_footer(console, results, plot_data.notices)


def _generate_legend(plot_data: PlotData) -> Iterator[str]:
    if plot_data.options.predicted:
        yield "+ is a predicted point; a measured one hides it."
    if plot_data.has_identity:
        yield "The line of small dots is y = x."
    if plot_data.excluded_points:
        yield f"{'○' if has_unicode() else ':'} is a point that was left out."


def _get_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _get_marker(index: int) -> str:
    markers = "●▲■◆▼△□◇+x" if has_unicode() else "o^#%@&=v+x"
    return markers[index % len(markers)]


def _format_legend_entry(trace: Trace) -> str:
    caption = adapt_symbols(
        ", ".join([trace.format_equation(_DIGITS), *trace.format_statistics("", _DIGITS)[1:2]])
    )
    return f"{_get_marker(trace.index)} {trace.fit.label}: {caption}"


def _render_panel(plot_data: PlotData, panel: Panel, width: int, height: int) -> Iterator[Text]:
    y_ticks = compute_ticks(panel.y, max(height // 2, 3))
    residual_ticks = compute_ticks(plot_data.residual_axis, 5) if plot_data.residual_axis else []
    quantile_ticks = compute_ticks(panel.quantiles.build_axes()[1], 5) if panel.quantiles else []
    labels = (label for _, label in y_ticks + residual_ticks + quantile_ticks)
    margin = max(map(len, labels), default=0) + 1
    size = max(width - margin - 1, 10)
    yield from _render_heading(plot_data, panel, width)
    yield from _build_main_area(plot_data, panel, size, height).render_rows(y_ticks, margin)
    if plot_data.residual_axis:
        yield Text(adapt_symbols(plot_data.residual_axis.label))
        area = _PlotArea(panel.x, plot_data.residual_axis, size, 5)
        area.draw_line((panel.x.low, 0), (panel.x.high, 0))
        area.draw_points(
            [(trace.index, trace.x, trace.residuals) for trace in panel.traces],
            panel.residual_density,
        )
        yield from area.render_rows(residual_ticks, margin)
    yield from _render_x_axis(panel.x, plot_data.date_format, size, margin)
    if panel.quantiles:
        x, y = panel.quantiles.build_axes()
        area = _PlotArea(x, y, size, 9)
        area.draw_line((x.low, x.low), (x.high, x.high))
        area.draw_points([(panel.traces[0].index, *panel.quantiles)], None)
        yield from (Text(), Text(y.label), *area.render_rows(quantile_ticks, margin))
        yield from _render_x_axis(x, None, size, margin)


def _render_heading(plot_data: PlotData, panel: Panel, width: int) -> Iterator[Text]:
    first = panel.traces[0]
    if not first.fit.label:
        yield Text(
            f"{adapt_symbols(plot_data.y.label)}    "
            f"({adapt_symbols(', '.join(first.format_statistics('', _DIGITS + 1)[1:]))})"
        )
    elif not plot_data.has_shared_panels:
        name = Text(f"{_get_marker(first.index)} {first.fit.label}", "bold")
        caption = (
            first.format_equation(_DIGITS - 1),
            ", ".join(first.format_statistics("", _DIGITS - 1)[:2]),
        )
        for text in (
            name,
            *(Text(adapt_symbols(part)) for part in (*caption, *first.format_derived(_DIGITS))),
        ):
            text.stylize(_get_colour(first.index))
            yield from text.wrap(ReportConsole(), width, overflow="fold")
    if first.fit.label:
        yield from Text(plot_data.y.label).wrap(ReportConsole(), width, overflow="fold")


def _build_main_area(plot_data: PlotData, panel: Panel, size: int, height: int) -> _PlotArea:
    area = _PlotArea(panel.x, panel.y, size, height)
    for trace in panel.traces[:MAX_LINE_COUNT]:
        if trace.line:
            start, end = plot_data.compute_curve(trace, 1)
            area.draw_line(start[:2], end[:2])
    if plot_data.has_identity:
        area.draw_dotted_line(*plot_data.compute_identity_line())
    for trace in panel.traces if plot_data.options.predicted else ():
        area.symbols |= {
            area.to_cell(x, y): "+" for x, y in zip(trace.x, plot_data.compute_fitted_values(trace))
        }
    area.excluded_cells = {
        area.to_cell(*point) for point in plot_data.get_excluded_coordinates(panel)
    }
    area.target_cells = {
        area.to_cell(*plot_data.to_coordinates(target))
        for trace in panel.traces
        for target in trace.targets
    }
    area.draw_points([(trace.index, trace.x, trace.y) for trace in panel.traces], panel.density)
    return area


def _render_x_axis(
    axis: Axis, date_format: DateFormat | None, size: int, margin: int
) -> Iterator[Text]:
    # A label may have a second row, with the date below the time.
    rule, rows = ["─"] * size, ["", ""]
    for value, label in fit_ticks(axis, size, date_format):
        column = min(int(axis.normalize(value) * size), size - 1)
        for row, text in enumerate(label.split("\n")):
            start = min(margin + 1 + column - len(text) // 2, margin + 1 + size - len(text))
            if start > len(rows[row]):
                rule[column], rows[row] = "┬", rows[row].ljust(start) + text
    yield Text(adapt_symbols(" " * margin + "└" + "".join(rule)), "dim")
    yield from map(Text, filter(None, rows))
    for line in Text(axis.label).wrap(ReportConsole(), size, justify="center", overflow="fold"):
        yield Text(" " * (margin + 1)) + line


class _PlotArea:
    def __init__(self, x: Axis, y: Axis, width: int, height: int) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        self.canvas = Canvas(width, height, xmax=2 * width, ymax=4 * height)
        self.trace_by_cell: dict[tuple[int, int], int] = {}  # The key is a row and a column.
        self.counts: Counter[tuple[int, int]] = Counter()
        self.symbols: dict[tuple[int, int], str] = {}
        self.excluded_cells: set[tuple[int, int]] = set()
        self.target_cells: set[tuple[int, int]] = set()

    def to_cell(self, x: float, y: float) -> tuple[int, int]:
        return self._to_row(y), int(self.x.normalize(x) * self.width)

    def draw_dotted_line(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        for step in range(0, self.width + 1, 2):
            x, y = (a + (b - a) * step / self.width for a, b in zip(start, end))
            self.symbols[self.to_cell(x, y)] = "·" if has_unicode() else "'"

    def draw_line(self, start: tuple[float, ...], end: tuple[float, ...]) -> None:
        ends = [
            (
                self.x.normalize(x) * 2 * self.width - 0.5,
                self.y.normalize(y) * 4 * self.height - 0.5,
            )
            for x, y in (start, end)
        ]
        self.canvas.line(*ends[0], *ends[1])

    def draw_points(
        self, traces: list[tuple[int, list[float], list[float]]], density: Density | None
    ) -> None:
        for index, xs, ys in traces:
            for x, y in zip(xs, ys):
                self.trace_by_cell[self.to_cell(x, y)] = index
                self.counts[self.to_cell(x, y)] += 1
        if density:
            height, width = density.counts.shape
            for row, column in zip(*density.counts.nonzero()):
                cell = (
                    int((row + 0.5) / height * self.height),
                    int((column + 0.5) / width * self.width),
                )
                self.trace_by_cell[cell] = int(density.traces[row, column])
                self.counts[cell] += int(density.counts[row, column])

    def _to_row(self, y: float) -> int:
        return min(int(self.y.normalize(y) * self.height), self.height - 1)

    def render_rows(self, y_ticks: list[tuple[float, str]], margin: int) -> Iterator[Text]:
        labels = {self._to_row(value): label for value, label in y_ticks}
        is_unicode, is_crowded = has_unicode(), self.counts.total() > _MAX_POINTS_OVER_LINE
        for row, dots in zip(reversed(range(self.height)), self.canvas.plot("\n").split("\n")):
            text = Text(labels.get(row, "").rjust(margin - 1) + " ")
            text.append(adapt_symbols("┤" if row in labels else "│"), "dim")
            for column, dot in enumerate(dots):
                index, on_line = self.trace_by_cell.get((row, column)), dot != _BLANK_BRAILLE
                if (row, column) in self.target_cells:
                    text.append("X", "bold")
                elif index is None and (row, column) in self.excluded_cells:
                    text.append("○" if is_unicode else ":", "bright_black")
                # Braille dots would not be visible among many markers.
                elif on_line and is_crowded and index is not None:
                    text.append("━" if is_unicode else "=", "bold")
                elif index is not None:
                    text.append(_get_marker(index), _get_colour(index))
                elif (other := self.symbols.get((row, column))) and (other == "+" or not on_line):
                    text.append(other)
                else:
                    text.append((dot if is_unicode else ".") if on_line else " ")
            yield text
