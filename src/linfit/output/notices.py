"""The text of every notice. No other module knows how a notice is worded."""

from collections.abc import Callable, Iterable
from typing import Any

from linfit.errors import (
    Message,
    escape_text,
    format_list,
    format_option,
    join_message,
    pluralize,
    quote_text,
)
from linfit.fitting.model_spec import ModelSpec
from linfit.notices import Notice, NoticeCode
from linfit.output.error_names import describe_default_errors, describe_robust_errors
from linfit.readers.exclusions import ExclusionReason
lazy from linfit.output.advice import format_advice

_MAX_LISTED_LABELS = 5

# These explain a statistic that the model does not have. A table omits it, and the notice too.
OMISSION_CODES = frozenset(
    {
        NoticeCode.THEIL_SEN_HAS_NO_ERRORS,
        NoticeCode.PASSING_BABLOK_HAS_NO_ERRORS,
        NoticeCode.LOG_FIT_HAS_NO_LIMITS,
        NoticeCode.LIMITS_NEED_LEAST_SQUARES,
        NoticeCode.DIN_NOT_APPLICABLE,
    }
)

_EXCLUSION_TEMPLATES = {
    ExclusionReason.MISSING: "Skipped {} with a missing value",
    ExclusionReason.INVALID: "Skipped {} that could not be read or used",
    ExclusionReason.DROPPED: "Excluded {} by --drop",
    ExclusionReason.WHERE: "Excluded {} by --where",
    ExclusionReason.RANGE: "Excluded {} outside --x-range",
    ExclusionReason.ZERO_WEIGHT: "Excluded {} of weight 0",
    ExclusionReason.ZERO_X: "Excluded {} at x = 0, where the weight has no value",
    ExclusionReason.SUMMARY: "Excluded {} of totals or other summaries",
    ExclusionReason.COMMENT: "Ignored {} of comments that begin with #",
    ExclusionReason.HEADER: "Ignored {} that only repeated the header",
    ExclusionReason.FOOTER: "Ignored {} of text below the table",
}
_CHECK_FAILURES = {
    "curvature": "A parabola fits the points significantly better than a line.",
    "lack_of_fit": "Replicates agree better with each other than with the line.",
    "outlier": "One point lies further from the line than normal noise can explain.",
    "uneven_scatter": "The variance changes along x (heteroscedasticity).",
    "serial": "The residuals are autocorrelated: neighbouring ones are alike.",
}


def render_notice(notice: Notice, in_python: bool = False) -> str:
    template = _TEMPLATES[notice.code]
    if isinstance(template, str):
        return template.format_map(notice.parameters)
    text = template(**notice.parameters)
    return text if isinstance(text, str) else text.render(in_python)


def render_notices(notices: Iterable[Notice], in_python: bool = False) -> list[str]:
    return [render_notice(notice, in_python) for notice in notices]


def render_record(record: dict[str, Any], in_python: bool = False) -> dict[str, Any]:
    """Replace the notices in the field `notes` with their text, in place. Return the record."""
    if "notes" in record:
        record["notes"] = tuple(render_notices(record["notes"], in_python))
    return record


def _format_excluded_rows(reason: ExclusionReason, count: int, lines: tuple[int, ...]) -> str:
    text = _EXCLUSION_TEMPLATES[reason].format(pluralize(count, "row"))
    if reason in (ExclusionReason.WHERE, ExclusionReason.RANGE):  # The option identifies the rows.
        return f"{text}."
    line_list = ", ".join(map(str, lines)) + (", ..." if count > len(lines) else "")
    return f"{text} (line{'s' if count > 1 else ''} {line_list})."


def _format_robust_errors(kind: str, df: float | None, labels: tuple[str, ...] = ()) -> str:
    scope = f" in {format_list(labels, _MAX_LISTED_LABELS)}" if labels else ""
    df_text = "" if df is None else f", on {round(df, 1):,g} df"
    return f"The standard errors allow for {describe_robust_errors(kind)}{scope}{df_text}."


def _format_error_comparison(kind: str, df: float, model: ModelSpec, ols_stderr: float) -> Message:
    return join_message(
        _format_robust_errors(kind, df),
        f" By {describe_default_errors(model)}, as with ",
        format_option("errors", "independent"),
        f", the slope's standard error is {ols_stderr:.3g}.".replace("e-0", "e-"),
    )


def _format_shared_advice(advice: Notice, labels: tuple[str, ...]) -> str:
    return (
        f"{render_notice(advice)} The same finding applies to "
        f"{format_list(labels, _MAX_LISTED_LABELS)}; --json has the values for each."
    )


# A string is formatted with the notice's parameters, and a function is called with them.
_TEMPLATES: dict[NoticeCode, str | Callable[..., str | Message]] = {
    NoticeCode.LABELLED: lambda labels, notice: (
        f"{format_list(labels, _MAX_LISTED_LABELS)}: {render_notice(notice)}"
    ),
    # Reading
    NoticeCode.EXCLUDED_ROWS: _format_excluded_rows,
    NoticeCode.UNMATCHED_DROP: lambda count: (
        f"--drop names {pluralize(count, 'line')} with no row of data."
    ),
    NoticeCode.EMPTY_FILE: "{source} has no rows, so it was skipped.",
    NoticeCode.NO_HEADER: "No header was found, so the columns are named by their numbers.",
    NoticeCode.EXTRA_HEADER_LINE: "Line {line} was read as part of the header.",
    NoticeCode.NUMBERS_ABOVE_TABLE: (
        "Numbers on lines {first} to {last}, above the table, were not read; "
        "--lines chooses another table."
    ),
    NoticeCode.FOLLOWING_TABLE: "Another table follows line {line}, and was not read.",
    NoticeCode.BLANK_TIME: "A date with a blank time is read as the start of its day.",
    NoticeCode.TIME_REVERSAL: (
        "The times are sorted, but step back at line {line}. If the clock was changed, give each "
        "time its UTC offset."
    ),
    NoticeCode.UNUSED_TIME_COLUMN: lambda argument: (
        f"x is the date alone. To add the times beside it, give -x {escape_text(argument)}."
    ),
    NoticeCode.DATE_RANGE: "The dates run from {first} to {last}.",
    NoticeCode.TIMESTAMP_RANGE: "The dates run from {first} to {last} {zone}.",
    NoticeCode.TIME_RANGE: "The times run from {first} to {last}.",
    NoticeCode.DATES_WITHOUT_YEAR: (
        "The dates have no year. February has 28 days unless its 29th is among them."
    ),
    NoticeCode.COLUMN_UNIT: lambda column, unit: (
        f"Column {quote_text(column)} was read in {escape_text(unit)}."
    ),
    NoticeCode.WEIGHTS_BY_POSITION: lambda position, column: (
        f"The weights or sigmas are those of column {position}, {quote_text(column)}."
    ),
    NoticeCode.SIMILAR_GROUPS: lambda first, second: (
        f"{quote_text(first)} and {quote_text(second)} were fitted as separate groups."
    ),
    NoticeCode.SIMILAR_LABEL: lambda label, similar, column: (
        f"--where keeps {quote_text(label)}, and not {quote_text(similar)}, "
        f"in column {quote_text(column)}."
    ),
    NoticeCode.UNMATCHED_LABEL: lambda label, column: (
        f"--where finds no {quote_text(label)} in column {quote_text(column)}."
    ),
    # Fitting
    NoticeCode.FIT_FAILED: lambda reason: f"No line was fitted: {reason.command}",
    NoticeCode.LABELLED_FIT_FAILED: lambda label, reason: (
        f"No line for {quote_text(label)}: {reason.command}"
    ),
    NoticeCode.MORE_FITS_FAILED: lambda count: f"No line for {pluralize(count, 'more fit')}.",
    NoticeCode.STEEPEST_WINDOW: lambda span, count: (
        f"The steepest run is from {span}. Excluded {pluralize(count, 'row')} outside it."
    ),
    NoticeCode.BONFERRONI_WINDOWS: (
        "p and the intervals allow for the number of runs that were tried (Bonferroni)."
    ),
    NoticeCode.NO_BREAK: "No break is supported by the data.",
    NoticeCode.UNCORRECTED_BREAKS: (
        "The breaks were estimated from the data, so the intervals may be too narrow."
    ),
    NoticeCode.PROFILED_BREAKS: (
        "The breaks were estimated from the data. Each slope's interval and p allow for that "
        "(profile likelihood); other intervals may be too narrow."
    ),
    NoticeCode.THEIL_SEN_HAS_NO_ERRORS: (
        "Theil–Sen gives no standard errors, and no interval for the intercept."
    ),
    NoticeCode.THEIL_SEN_TOO_FEW_POINTS: (
        "There are too few points for the slope's interval to reach its level."
    ),
    NoticeCode.PASSING_BABLOK_HAS_NO_ERRORS: (
        "Passing–Bablok gives intervals, but no standard errors and no p."
    ),
    NoticeCode.PASSING_BABLOK_TOO_FEW_POINTS: (
        "There are too few points for Passing–Bablok's intervals."
    ),
    NoticeCode.PASSING_BABLOK_MIXED_SIGNS: (
        "x has both signs, so Passing–Bablok's intercept has no interval."
    ),
    NoticeCode.NO_JACKKNIFE: "There are no jackknife errors, since the line needs every point.",
    # Standard errors and advice
    NoticeCode.ROBUST_ERRORS: _format_robust_errors,
    NoticeCode.ROBUST_AND_OLS_ERRORS: _format_error_comparison,
    NoticeCode.DEFAULT_ERRORS: lambda model: (
        f"The intervals are from {describe_default_errors(model)}."
    ),
    NoticeCode.OTHER_FITS_DEFAULT_ERRORS: lambda model: (
        f"The other intervals are from {describe_default_errors(model)}."
    ),
    NoticeCode.INDEPENDENT_ERRORS_HINT: lambda model: (
        f"With --errors independent, all intervals are from {describe_default_errors(model)}."
    ),
    NoticeCode.NO_SERIAL_ERRORS: (
        "Errors that allow for autocorrelation need scatter, and at least 8 values of x."
    ),
    NoticeCode.ADVICE: lambda context: format_advice(context),  # The lambda keeps the import lazy.
    NoticeCode.SHARED_ADVICE: _format_shared_advice,
    # Prediction
    NoticeCode.UNEQUAL_VARIANCE: (
        "The variance is unequal, so the SD of a new point is estimated as a function of x. "
        "It is never less than the residual SD."
    ),
    NoticeCode.ZERO_SLOPE: "The slope is 0, so y says nothing about x.",
    NoticeCode.UNBOUNDED_X: "The slope's interval includes 0, so the data set no bounds on x.",
    NoticeCode.NO_PREDICTION_INTERVAL: "The method {method} gives no interval for a prediction.",
    NoticeCode.NO_RESIDUAL_DF: (
        "There are too few points to estimate the scatter, so there is no interval."
    ),
    NoticeCode.NO_NEW_POINT_ERROR: (
        "The method {method} does not estimate the error of a new point, so it has no interval."
    ),
    NoticeCode.UNKNOWN_NEW_SIGMA: "The sigma of a new point is not known, so it has no interval.",
    NoticeCode.UNKNOWN_NEW_WEIGHT: "The weight of a new point is not known, so it has no interval.",
    NoticeCode.UNDEFINED_NEW_WEIGHT: (
        "Where x is not above 0, a new point has no {weighting} weight or interval."
    ),
    NoticeCode.UNKNOWN_SEASON: (
        "The season is not known, so this is for the mean level of all seasons."
    ),
    NoticeCode.HIGHEST_SEASON: "This is for the highest {cycle}, which reaches that y first.",
    NoticeCode.LOWEST_SEASON: "This is for the lowest {cycle}, which reaches that y first.",
    NoticeCode.CROSSING_BEFORE_DATA: (
        "The crossing is already past: the line reached {y:g} before the data begin, "
        "and is moving away from it."
    ),
    NoticeCode.CROSSING_WITHIN_DATA: (
        "The crossing is already past: the line reached {y:g} before the data end."
    ),
    NoticeCode.DATE_OUT_OF_RANGE: "A date that lies outside the years 1 to 9999 is left out.",
    NoticeCode.NO_DERIVED_INTERVAL: (
        "{name} has no interval, because its formula is undefined or changes direction in "
        "that range."
    ),
    NoticeCode.NONPOSITIVE_TARGET: "A value of {role} that is not above 0 has no logarithm.",
    NoticeCode.MISSING_TARGET: "A row without a value of {role} has no result.",
    NoticeCode.UNKNOWN_GROUP: "A row whose group is not among the fits has no result.",
    NoticeCode.EXTRAPOLATED: "* is extrapolated: outside the data, the line may not hold.",
    NoticeCode.REPLICATES_HINT: (
        "An interval is for one reading of y. For a mean of several, give --replicates."
    ),
    NoticeCode.SAMPLE_HINT: (
        "Each row is one reading. To average the rows of a sample, give --sample COL."
    ),
    # Checks
    NoticeCode.CHECK_FAILED: lambda check: _CHECK_FAILURES[check],
    NoticeCode.INFINITE_STATISTIC: (
        "The statistic is infinite, because this explains all the scatter."
    ),
    NoticeCode.NO_LINE: "No line was fitted.",
    NoticeCode.CHECKS_NEED_LEAST_SQUARES: "The checks are for least squares.",
    NoticeCode.COLLINEAR_POINTS: "The points lie exactly on the line.",
    NoticeCode.TOO_FEW_POINTS: "There are too few points.",
    NoticeCode.NOT_A_SERIES: (
        "The autocorrelation test needs a time series, and x has repeated values."
    ),
    NoticeCode.TOO_FEW_X_FOR_CURVATURE: (
        "There are too few different values of x to test for curvature."
    ),
    NoticeCode.TOO_FEW_X_FOR_LACK_OF_FIT: (
        "There are too few different values of x to test for lack of fit."
    ),
    NoticeCode.NO_REPLICATES: "The lack-of-fit test needs replicates, and no x is repeated.",
    NoticeCode.IDENTICAL_REPLICATES: "The replicates agree exactly, so they show no scatter.",
    NoticeCode.CONSTANT_RESIDUAL_SIZE: "The residuals all have one size, or x has one value.",
    # Calibration
    NoticeCode.POOL_HINT: "If the columns of y are replicates of the same standards, add --pool.",
    NoticeCode.NONLINEAR_AMOUNT: (
        "x is not proportional to the amount, so there are no detection limits."
    ),
    NoticeCode.NO_BACK_CALCULATION: "The slope is 0, so the standards cannot be read back.",
    NoticeCode.LOG_FIT_HAS_NO_LIMITS: (
        "A fit on logs has no blank, so there are no detection limits."
    ),
    NoticeCode.LIMITS_NEED_LEAST_SQUARES: "The limits are defined for least squares only.",
    NoticeCode.LIMITS_NEED_SLOPE: (
        "The limits need a slope other than 0, and at least three points."
    ),
    NoticeCode.DIN_NOT_APPLICABLE: (
        "DIN 32645 is for an unweighted line with an intercept, at a level above 0.5."
    ),
    NoticeCode.NO_DIN_QUANTITATION: (
        "No x is known to within a third, so DIN 32645 sets no limit of quantitation."
    ),
    # Residuals and plots
    NoticeCode.NO_INFLUENCE: "Leverage and influence are defined for least squares only.",
    NoticeCode.LOGGED_RESIDUALS: (
        "These values are on the fitted scale, with natural logs of {axes}."
    ),
    NoticeCode.OUTLIER_LEGEND: (
        "{marker} marks an outlier: further from the line than chance explains (p < {level})."
    ),
    NoticeCode.TOO_MANY_LINES: "Only the first {count} lines are drawn.",
    NoticeCode.DISTANT_EXCLUDED_POINTS: lambda count: (
        "Some points were left out of the fit and lie too far away to be drawn: "
        f"{pluralize(count, 'point')}."
    ),
    NoticeCode.EMPTY_QUANTILE_PLOT: "The points lie on the line, so the quantile plot is empty.",
    NoticeCode.MISSING_GLYPHS: "No installed font has all the letters of the names; try an SVG.",
}
