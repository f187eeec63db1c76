"""The table of `residuals`: one row for each point, with the outliers marked."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, repeat
from typing import Any

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.errors import escape_text
from linfit.fitting.line_fit import LineFit
from linfit.notices import Notice, NoticeCode
from linfit.numeric import student
from linfit.output.console import ReportConsole
from linfit.output.formatting import build_text_columns, format_number
from linfit.output.heading import print_footer, print_heading
from linfit.pipeline.run_result import RunResult
from linfit.reports.residuals import ResidualBatch, to_list

_REQUIRED_COLUMNS = ("x", "y", "fitted", "residual")
_INFLUENCE_HEADINGS = {
    "studentized": "student.",
    "leverage": "leverage",
    "cooks_distance": "Cook's D",
}
_OUTLIER_MARKER = "*"


def print_residuals(
    console: ReportConsole,
    results: RunResult,
    batches: Iterable[ResidualBatch],
    notices: list[Notice],
) -> None:
    print_heading(console, results)
    influence_headings = _INFLUENCE_HEADINGS if results.model.is_least_squares else {}
    get_threshold, has_outliers = (
        cache(lambda index: _compute_outlier_threshold(results.fits[index].line)),
        list[bool](),
    )

    def format_rows(batch: ResidualBatch) -> Iterator[tuple[str, ...]]:
        values = {
            name: to_list(column) for name, column in batch.columns.items() if column is not None
        }
        fits = batch.fits.tolist()
        outlier_flags = [
            abs(t) > get_threshold(index) for t, index in zip(values["studentized"], fits)
        ]
        has_outliers.append(any(outlier_flags))
        return zip(
            *(map(escape_text, column.to_list()) for column in batch.kept),
            *([[results.fits[index].label for index in fits]] if results.has_several_fits else []),
            map(str, values["line"]),
            *(_format_values(values[name], console.digits) for name in _REQUIRED_COLUMNS),
            *(_format_values(values[name], 0) for name in influence_headings),
            [_OUTLIER_MARKER if is_outlier else "" for is_outlier in outlier_flags],
        )

    leading = [
        *map(escape_text, results.names.kept),
        *filter(None, [results.names.label_heading]),
        "line",
    ]
    columns = build_text_columns(*leading, *_REQUIRED_COLUMNS, *influence_headings.values(), "")
    for index in (-3, -2) if influence_headings else ():
        columns[index] = columns[index]._replace(priority=1)
    console.print_table(columns, chain.from_iterable(map(format_rows, batches)))
    legend = Notice(NoticeCode.OUTLIER_LEGEND, marker=_OUTLIER_MARKER, level=SIGNIFICANCE_LEVEL)
    print_footer(console, results, [legend, *notices] if any(has_outliers) else notices)


def _compute_outlier_threshold(line: LineFit | None) -> float:
    """Return the studentized residual above which the outlier test of `check` fails."""
    if line is None or line.df < 2:
        return math.inf
    return student.compute_critical_value(1 - SIGNIFICANCE_LEVEL / line.sums.n, line.df - 1)


def _format_values(values: list[Any], digits: int) -> Iterable[str]:
    """If `digits` is 0, use three decimals, which suit dimensionless statistics."""
    if isinstance(values[0], str):
        return values
    if not digits:
        return [
            (f"{value:.3f}" if abs(value) < 1e4 else f"{value:.2g}") if value == value else "-"
            for value in values
        ]
    return map(
        format_number, [value if math.isfinite(value) else None for value in values], repeat(digits)
    )
