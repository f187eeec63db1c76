"""The registry of estimators, and the function that dispatches to them."""

import importlib

from linfit.errors import LinfitError, format_option
from linfit.fitting.least_squares import fit_least_squares
from linfit.fitting.line_fit import LineFit, validate_x_variation
from linfit.fitting.model_spec import LEAST_SQUARES, Method, ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.numeric.calendar import CYCLE_SECONDS
lazy from linfit.fitting.seasonal import compute_season_sums, fit_seasonal_least_squares

THEIL_SEN = Method(
    "theil-sen",
    "Theil–Sen",
    ("season", "errors serial", "null-slope"),
    "ranks",
    "theil_sen",
    supports_trends=True,
    is_robust=True,
)
PASSING_BABLOK = Method(
    "passing-bablok",
    "Passing–Bablok",
    (),
    "ranks",
    "passing_bablok",
    is_robust=True,
    compares_methods=True,
)
DEMING = Method(
    "deming",
    "Deming",
    ("error-ratio", "null-slope"),
    "jackknife",
    "deming",
    compares_methods=True,
)
YORK = Method("york", "York", ("sigma", "sigma-x", "null-slope"), "sigmas", "york")
METHODS = {
    method.name: method for method in (LEAST_SQUARES, THEIL_SEN, PASSING_BABLOK, DEMING, YORK)
}


def list_supporting_methods(name: str) -> str:
    """Return the names of the methods that support the option `name`, as prose."""
    *others, last = (method.name for method in METHODS.values() if name in method.supported_options)
    return f"{', '.join(others)} or {last}" if others else last


def fit_line(
    sums: Sums,
    model: ModelSpec,
    x_name: str = "x",
    points: Points | None = None,
    with_errors: bool = True,
) -> LineFit:
    """Fit by the model's method. Only least squares without seasons needs no `points`."""
    validate_x_variation(sums, model, x_name)
    if model.is_least_squares and not model.season:
        return fit_least_squares(sums, model, with_errors)
    assert points
    if model.cycle and sums.x_range[1] - sums.x_range[0] < CYCLE_SECONDS[model.cycle]:
        raise LinfitError(
            format_option("season", model.cycle),
            " needs more than one full cycle, and the dates span only one cycle or less.",
        )
    if (name := model.method.module) is None:
        return fit_seasonal_least_squares(compute_season_sums(points), model)
    line: LineFit = importlib.import_module(f"linfit.estimators.{name}").fit_line(
        points, sums, model
    )
    return line
