"""The text of a diagnostic: what is wrong, how large it is, and one change to try."""

import math
from collections.abc import Callable
from fractions import Fraction

from linfit.diagnostics.result_types import ADD_INTERCEPT, ModelTransform
from linfit.errors import Message, escape_text, format_option, join_message, quote_text
from linfit.fitting.model_spec import WEIGHT_POWERS
from linfit.fitting.points import ROW_IDS_PER_SERIES
from linfit.pipeline.advice import AdviceContext

_PERIOD_BY_CYCLE = {"month": "year", "weekday": "week", "hour": "day"}
_WEIGHTS_BY_POWER = {power: name for name, power in WEIGHT_POWERS.items()}
_THIRD_NAMES = ("lowest", "middle", "highest")


def format_advice(context: AdviceContext) -> Message:
    diagnostic = context.diagnostic
    parts = [_DESCRIBERS[diagnostic.kind](context)]
    if diagnostic.outlier:
        row_id, p = diagnostic.outlier
        p_text = f"p = {_format_rounded(p, 1)}" if p else "p < 1e-300"
        parts += " ", _format_point(context, row_id), f" is an outlier ({p_text})."
    if diagnostic.transform is not None:
        parts.append(_suggest_transform(diagnostic.transform))
    return join_message(*parts)


def _describe_curve(context: AdviceContext) -> str:
    side = "below" if context.diagnostic.size > 0 else "above"
    return (
        f"The points follow a curve. At x = {_format_x(context)} the fitted line is "
        f"{_format_size(context)} {side} the data, and outside their range it may be further off."
    )


def _describe_break(context: AdviceContext) -> Message:
    x = _format_x(context)
    return join_message(
        f"The trend breaks at {x if context.timescale.unit else f'x = {x}'}: from there on the "
        f"slope is {_format_slope(context)}, and one line fits neither side.",
        Message(
            "" if "split" in context.unsupported_options else f" Try --split {x}.",
            " Try a fit of each side.",
        ),
    )


def _describe_season(context: AdviceContext) -> Message:
    cycle = context.diagnostic.cycle or ""
    suggestion = join_message(" Try ", format_option("season", cycle), ".")
    return join_message(
        f"y swings by {_format_size(context)} within each {_PERIOD_BY_CYCLE[cycle]}. "
        f"Allowing for that, the slope is {_format_slope(context)}.",
        "" if "season" in context.unsupported_options else suggestion,
    )


def _describe_heteroscedasticity(context: AdviceContext) -> str:
    diagnostic, model = context.diagnostic, context.model
    assert diagnostic.thirds
    largest, smallest = (_THIRD_NAMES[third] for third in diagnostic.thirds)
    ratio = _format_rounded(diagnostic.size) if diagnostic.size < 1000 else "over 1,000"
    text = (
        "The variance is unequal (heteroscedasticity): the "
        f"{'weighted ' if model.weighting else ''}residual SD is {ratio} times as large in the "
        f"{largest} third of x as in the {smallest}."
    )
    if model.weighting and not (model.is_weighted_by_x or diagnostic.transform):
        return f"{text} Check the {'sigmas' if model.has_known_sigma else 'weights'}."
    return text


def _describe_lack_of_fit(context: AdviceContext) -> str:
    return (
        "There is a lack of fit: replicates agree better with each other than with the line. "
        f"Their mean is furthest from it at x = {_format_x(context)}, by {_format_size(context)}."
    )


def _describe_leverage(context: AdviceContext) -> Message:
    return join_message(
        _format_point(context, context.diagnostic.row_id or 0),
        " sets the slope by itself, as its x lies so far from the others. "
        "Check it, or add points between.",
    )


def _describe_outlier(context: AdviceContext) -> Message:
    diagnostic, row_id = context.diagnostic, context.diagnostic.row_id or 0
    side = "above" if diagnostic.size > 0 else "below"
    observation = join_message(
        _format_point(context, row_id),
        f" lies {_format_size(context)} {side} the line of the others",
    )
    if not diagnostic.is_influential:
        return join_message(observation, ". It hardly moves the slope.")
    drop_hint = f"add --drop {row_id % ROW_IDS_PER_SERIES}."
    return join_message(
        observation,
        f", whose slope is {_format_slope(context)}. Check it, and if it is wrong ",
        Message("remove it." if "drop" in context.unsupported_options else drop_hint, "remove it."),
    )


def _describe_autocorrelation(context: AdviceContext) -> str:
    diagnostic = context.diagnostic
    if diagnostic.correlation is not None:
        return (
            "The residuals are autocorrelated: neighbouring ones have a correlation of "
            f"{diagnostic.correlation:.2f}."
        )
    return (
        "The residuals are autocorrelated. Averaged in consecutive batches, they have an SD "
        f"{_format_rounded(diagnostic.size)} times that of independent residuals."
    )


def _describe_small_sigmas(context: AdviceContext) -> str:
    ratio = _format_rounded(context.diagnostic.size)
    return f"The points scatter {ratio} times as much as their sigmas say. Check the sigmas."


_DESCRIBERS: dict[str, Callable[[AdviceContext], str | Message]] = {
    "curve": _describe_curve,
    "break": _describe_break,
    "season": _describe_season,
    "uneven_scatter": _describe_heteroscedasticity,
    "lack_of_fit": _describe_lack_of_fit,
    "leverage": _describe_leverage,
    "outlier": _describe_outlier,
    "serial": _describe_autocorrelation,
    "sigmas": _describe_small_sigmas,
}


def _suggest_transform(transform: ModelTransform) -> Message:
    if transform.log:
        return join_message(" Try ", format_option("log", transform.log), ".")
    if transform.weights_power:
        return join_message(
            " Try ", format_option("weights", _WEIGHTS_BY_POWER[transform.weights_power]), "."
        )
    option_name = "through-origin" if transform == ADD_INTERCEPT else "weights"
    return join_message(" Try leaving out ", format_option(option_name), ".")


def _format_point(context: AdviceContext, row_id: int) -> Message:
    series_index, line_number = divmod(row_id, ROW_IDS_PER_SERIES)
    source = (
        f" of {quote_text(context.series_labels[series_index])}" if context.series_labels else ""
    )
    return Message(f"The point on line {line_number}{source}", f"The point at index {line_number}")


def _format_size(context: AdviceContext) -> str:
    size = abs(context.diagnostic.size)
    if context.model.log_y:
        return f"a factor of {_format_rounded(math.exp(min(size, 700)), 3)}"
    return f"{_format_rounded(size)} {escape_text(context.y_unit or '')}".rstrip()


def _format_slope(context: AdviceContext) -> str:
    slope, timescale = context.diagnostic.slope, context.timescale
    assert slope is not None
    text = _format_rounded(slope * timescale.unit_size, 3)
    return f"{text} per {timescale.unit}" if timescale.unit else text


def _format_x(context: AdviceContext) -> str:
    """Return the diagnostic's x in a form that an option accepts."""
    x, date_format = context.diagnostic.x, context.timescale.date_format
    assert x is not None
    if date_format:
        return context.timescale.format_instant(Fraction(x))
    return _format_rounded(math.exp(x), 6) if context.model.log_x else f"{float(x):.15g}"


def _format_rounded(value: float | Fraction, digits: int = 2) -> str:
    rounded = float(f"{float(value):.{digits}g}")
    return f"{rounded:.6g}".replace("e-0", "e-").replace("e+0", "e+")
