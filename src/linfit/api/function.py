"""The function `linfit.fit`."""

from functools import partial
from typing import Literal

from linfit.api.arguments import Values, build_input, convert_count, convert_number, encode_labels
from linfit.api.result import Fit
from linfit.api.wording import translate_errors
from linfit.estimators.model_options import ModelOptions, build_model
from linfit.pipeline.accumulate import RunOptions
from linfit.pipeline.run import run_pipeline
from linfit.planning.request import FitRequest
from linfit.readers.arrays import ArrayTable


def fit(
    x: Values,
    y: Values,
    *,
    through_origin: bool = False,
    weights: Values | Literal["1/x", "1/x^2"] | None = None,
    sigma: Values | float | None = None,
    sigma_x: Values | float | None = None,
    log: Literal["x", "y", "xy"] | None = None,
    confidence: float = 0.95,
    per: str | None = None,
    method: str = "least-squares",
    errors: str = "auto",
    error_ratio: float | None = None,
    null_slope: float = 0,
    season: Values | Literal["month", "quarter", "weekday", "hour"] | None = None,
    steepest: int | None = None,
) -> Fit:
    """Fit y = intercept + slope·x. The keywords are the options of `linfit fit`.

    A float stands for its shortest decimal, so 0.1 is one tenth. A point with None or NaN in it
    is skipped and counted. Data that cannot be fitted raises LinfitError, a ValueError.

    >>> line = fit([1, 2, 3, 4], [3, 5, None, 9])
    >>> line.slope, line.intercept, line.skipped
    (2.0, 1.0, 1)
    """
    with translate_errors():
        options = ModelOptions(
            through_origin=through_origin,
            weights=weights,
            sigma=sigma,
            sigma_x=sigma_x,
            log=log,
            confidence=float(convert_number(confidence, "confidence")),
            method=method,
            errors=errors,
            error_ratio=None if error_ratio is None else convert_number(error_ratio, "error_ratio"),
            null_slope=convert_number(null_slope, "null_slope") or None,
            season=season if season is None or isinstance(season, str) else "season",
            steepest=None if steepest is None else convert_count(steepest, "steepest"),
        )
        request = FitRequest(build_model(options), per=per, is_python_call=True)
        arguments = {"x": x, "y": y, "weights": weights, "sigma": sigma, "sigma_x": sigma_x}
        if season is not None and not isinstance(season, str):
            arguments["season"] = encode_labels(season)
        source = build_input(request, arguments)
        results = run_pipeline([source], request, RunOptions())
    is_rereadable = isinstance(source.table, ArrayTable) and source.table.is_rereadable
    return Fit(results, partial(build_input, request, arguments) if is_rereadable else None)
