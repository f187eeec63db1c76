"""The table of `predict`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import escape_text
from linfit.fitting.prediction import Calibration, Prediction
from linfit.notices import Notice, NoticeCode
from linfit.output.formatting import (
    REQUIRED_PRIORITY,
    TableColumn,
    adapt_symbols,
    build_text_columns,
    format_cell,
    format_final_result,
    format_interval,
    format_percent,
)
from linfit.output.heading import print_footer, print_heading
from linfit.pipeline.point_set import Timescale
from linfit.pipeline.run_result import RunResult
from linfit.reports.predict import PredictionRow
lazy from linfit.output.console import ReportConsole

# At or above each standard error in seconds, this many characters are removed from a date such as
# 2027-03-16T12:05:12.
_DATE_TRUNCATIONS = ((90 * 86_400, 12), (86_400 / 2, 9), (60, 3), (1, 0))


def print_predictions(
    console: ReportConsole,
    results: RunResult,
    predictions: Iterable[PredictionRow],
    extra_notices: list[Notice],
) -> None:
    print_heading(console, results)
    predictions, notices = iter(predictions), dict[Notice, None]()

    def format_row(prediction: PredictionRow) -> list[str]:
        notices.update(dict.fromkeys(_collect_notices(prediction)))
        return _format_row(results, prediction, console.digits)

    if first := next(predictions, None):
        console.print_table(
            _build_columns(results, first), map(format_row, chain([first], predictions))
        )
    print_footer(console, results, [*notices, *extra_notices])


def _collect_notices(prediction: PredictionRow) -> Iterator[Notice]:
    result = prediction.result
    is_measured = prediction.fit and prediction.fit.point_set.series is not SeriesKind.TIME
    if isinstance(result, Calibration) and result.x_low is not None and is_measured:
        if prediction.replicates == 1 and not prediction.averaged_columns:
            yield Notice(NoticeCode.SAMPLE_HINT if prediction.row else NoticeCode.REPLICATES_HINT)
    if result.extrapolated:
        yield Notice(NoticeCode.EXTRAPOLATED)
    yield from result.notes


def _format_row(results: RunResult, prediction: PredictionRow, digits: int) -> list[str]:
    result, fit, row = prediction.result, prediction.fit, _get_displayed_cells(prediction)
    cells = (
        _format_x_prediction(result, results.timescale, digits)
        if isinstance(result, Calibration)
        else _format_y_prediction(result, digits)
    )
    for derived in prediction.derived:
        cells += (
            adapt_symbols(format_final_result(derived.value, derived.stderr, digits)),
            format_interval(derived.low, derived.high, min(digits, 4)),
        )
    labels = [fit.label if fit else ""] if _has_labels(results, row) else []
    if prediction.averaged_columns:
        labels += [str(prediction.replicates), format_cell(result.y, digits)]
    # The input row's own cells already show the requested value.
    return [*map(escape_text, row.values()), *labels, *(cells[1:] if prediction.row else cells)]


def _get_displayed_cells(prediction: PredictionRow) -> dict[str, str]:
    """A sample's mean replaces its first reading."""
    return {
        name: text
        for name, text in (prediction.row or {}).items()
        if name not in prediction.averaged_columns
    }


def _has_labels(results: RunResult, row: dict[str, str] | None) -> bool:
    return results.names.label_heading is not None and results.names.label_heading not in (
        row or {}
    )


def _build_columns(results: RunResult, prediction: PredictionRow) -> list[TableColumn[list[str]]]:
    """Of the input's own columns, the first and the requested value are dropped last."""
    level, names, row = (
        format_percent(results.model.confidence),
        results.names,
        _get_displayed_cells(prediction),
    )
    line_priority, point_priority = (2, 3) if prediction.derived else (6, 7)
    if isinstance(prediction.result, Calibration):
        unit = f", {results.timescale.unit}s" if results.timescale.date_format else ""
        target_names, result_name = names.ys, names.x
        result_columns = [
            ("y", REQUIRED_PRIORITY),
            ("x", REQUIRED_PRIORITY),
            (f"std. error{unit}", 2),
        ]
        result_columns.append((f"{level} interval", point_priority))
    else:
        target_names, result_name = [names.x], names.y
        result_columns = [
            ("x", REQUIRED_PRIORITY),
            ("y", REQUIRED_PRIORITY),
            (f"{level} for the line", line_priority),
        ]
        result_columns.append((f"{level} for a new point", point_priority))
    if prediction.row:
        result_columns = [
            (result_name, REQUIRED_PRIORITY)
            if len(result_name) <= 20 and result_name not in row
            else result_columns[1],
            *result_columns[2:],
        ]
    headings = [
        *(
            (escape_text(name), 5 if name in target_names else 4 if index else REQUIRED_PRIORITY)
            for index, name in enumerate(row)
        ),
        *(
            [(names.label_heading or "", REQUIRED_PRIORITY)]
            if _has_labels(results, prediction.row)
            else []
        ),
        *([("n", 7), ("mean y", 5)] if prediction.averaged_columns else []),
        *result_columns,
    ]
    for derived in prediction.derived:
        headings += (derived.name, REQUIRED_PRIORITY), (f"{level} interval", 6)
    columns = build_text_columns(*(heading for heading, _ in headings))
    return [column._replace(priority=priority) for column, (_, priority) in zip(columns, headings)]


def format_prediction_caption(prediction: PredictionRow, timescale: Timescale, digits: int) -> str:
    """Return the caption of a prediction in a plot."""
    if isinstance(prediction.result, Calibration):
        y, x, _, interval = _format_x_prediction(
            prediction.result, timescale, digits, has_marker=False
        )
        text = f"y = {y} at x = {x}"
    else:
        x, y, interval, _ = _format_y_prediction(prediction.result, digits, has_marker=False)
        text = f"at x = {x}, y = {y}"
    return text if interval == "-" else f"{text} ({interval})"


def _get_extrapolation_marker(result: Prediction | Calibration, has_marker: bool) -> str:
    return "*" if has_marker and result.extrapolated else ""


def _format_y_prediction(result: Prediction, digits: int, has_marker: bool = True) -> list[str]:
    fitted = _get_extrapolation_marker(result, has_marker) + format_cell(result.y, digits)
    band, point = (
        format_interval(result.mean_low, result.mean_high, digits),
        format_interval(result.y_low, result.y_high, digits),
    )
    return [format_cell(result.x, 17), fitted, band, point]


def _format_x_prediction(
    result: Calibration, timescale: Timescale, digits: int, has_marker: bool = True
) -> list[str]:
    x, low, high = result.x, result.x_low, result.x_high
    if timescale.date_format:
        error = (result.x_stderr or 0) * float(timescale.unit_size)
        x, low, high = (
            _truncate_date(date, error, timescale.date_format.is_clock) for date in (x, low, high)
        )
    stderr = format_cell(result.x_stderr, min(digits, 2) if timescale.date_format else digits)
    return [
        format_cell(result.y, 17),
        _get_extrapolation_marker(result, has_marker) + format_cell(x, digits),
        stderr,
        format_interval(low, high, digits),
    ]


def _truncate_date(date: float | str | None, error: float, is_clock: bool) -> str | None:
    """Truncate a date to the precision that its standard error supports."""
    if not isinstance(date, str):
        return None
    removed_count = next(
        (removed_count for min_error, removed_count in _DATE_TRUNCATIONS if error >= min_error),
        None,
    )
    if removed_count is None:
        return date.replace("T", " ")
    if match := re.fullmatch("(.*T.*)(Z|[-+][0-9]{2}:[0-9]{2})", date):
        local_time = _truncate_date(match[1], error, is_clock) or ""
        return local_time + match[2] if " " in local_time else local_time
    full_text = date.partition(".")[0] if is_clock or "T" in date else date + "T00:00:00"
    return full_text[
        : len(full_text) - (min(removed_count, 3) if is_clock else removed_count)
    ].replace("T", " ")
