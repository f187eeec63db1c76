"""Validates the model options and converts them to a ModelSpec."""

from fractions import Fraction
from typing import NamedTuple

from linfit.errors import UsageError, format_option, join_message
from linfit.estimators.registry import METHODS, YORK, list_supporting_methods
from linfit.fitting.model_spec import AUTO, LEAST_SQUARES, WEIGHT_POWERS, Method, ModelSpec

ERROR_KINDS = ("auto", "independent", "serial")
LOG_AXES = ("x", "y", "xy")


class ModelOptions(NamedTuple):
    """The unvalidated options. Of the weights and sigmas, only their presence and type matter."""

    through_origin: bool = False
    weights: object = None
    sigma: object = None
    sigma_x: object = None
    log: str | None = None
    confidence: float = 0.95
    method: str = LEAST_SQUARES.name
    errors: str = "auto"
    error_ratio: Fraction | None = None
    null_slope: Fraction | None = None
    season: str | None = None
    split: tuple[str, ...] = ()
    steepest: int | None = None


def build_model(options: ModelOptions) -> ModelSpec:
    _validate_values(options)
    model = ModelSpec(
        through_origin=bool(options.through_origin),
        weighting=_parse_weighting(options.weights, options.sigma),
        log=options.log,
        confidence=options.confidence,
        method=_select_method(options),
        errors=options.errors,
        error_ratio=options.error_ratio,
        null_slope=options.null_slope or Fraction(0),
        season=options.season,
        split=options.split,
        steepest=options.steepest,
    )
    _validate_segment_options(model)
    return model


def _parse_weighting(weights: object, sigma: object) -> str | None:
    if weights is None:
        return None if sigma is None else "sigma"
    if sigma is not None:
        raise UsageError(
            "give ",
            format_option("weights"),
            " or ",
            format_option("sigma"),
            ", not both: sigmas set the weights.",
        )
    if not isinstance(weights, str):
        return "weights"
    normalized = weights.replace(" ", "").replace("²", "^2").replace("**", "^")
    return normalized if normalized in WEIGHT_POWERS else "weights"


def _validate_values(options: ModelOptions) -> None:
    for name, value, allowed in (
        ("log", options.log or "x", LOG_AXES),
        ("method", options.method, list(METHODS)),
        ("errors", options.errors, ERROR_KINDS),
    ):
        if value not in allowed:
            raise UsageError(
                format_option(name), f" must be one of {', '.join(allowed)}; not {value!r}."
            )
    if not 0 < options.confidence < 1:
        raise UsageError(
            format_option("confidence"),
            f" must lie between 0 and 1, as 0.95; not {options.confidence}.",
        )


def _select_method(options: ModelOptions) -> Method:
    """Return the method, which is York's if x has sigmas. Reject options that it lacks."""
    method, has_sigma_x = METHODS[options.method], options.sigma_x is not None
    if has_sigma_x and method == LEAST_SQUARES:
        method = YORK
    if method == YORK and not (has_sigma_x and options.sigma is not None):
        sigma_options = join_message(format_option("sigma-x"), " and ", format_option("sigma"))
        raise UsageError("York's method needs the errors of both: ", sigma_options, ".")
    if options.error_ratio is not None and options.error_ratio <= 0:
        raise UsageError(format_option("error-ratio"), " must be above 0.")
    values_by_option = {
        "through-origin": options.through_origin or None,
        "weights": options.weights,
        "sigma-x": options.sigma_x,
        "sigma": options.sigma,
        "errors serial": options.errors == "serial" or None,
        "season": options.season,
        "error-ratio": options.error_ratio,
        "null-slope": options.null_slope,
    }
    for name, value in values_by_option.items():
        if value is not None and name not in method.supported_options:
            raise UsageError(
                format_option(*name.split()),
                f" cannot be used with the method {method.name}. It requires ",
                format_option("method", list_supporting_methods(name)),
                ".",
            )
    return method


def _validate_segment_options(model: ModelSpec) -> None:
    if model.steepest is not None and model.steepest < 2:
        raise UsageError(
            format_option("steepest"), " counts values of x, and a slope needs at least 2."
        )
    if AUTO in model.split and len(model.split) > 1:
        raise UsageError("--split takes auto alone, or values of x.")
    for is_conflict, first, second in (
        (model.steepest and model.split, "steepest", "split"),
        (model.steepest and model.season, "steepest", "season"),
        (model.steepest and model.through_origin, "steepest", "through-origin"),
        (model.season and model.through_origin, "season", "through-origin"),
        (AUTO in model.split and model.through_origin, "split auto", "through-origin"),
    ):
        if is_conflict:
            raise UsageError(
                format_option(first), " cannot be used with ", format_option(second), "."
            )
