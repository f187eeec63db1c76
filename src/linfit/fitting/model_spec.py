"""The specification of a model: its form, its estimator and its kind of standard errors."""

from fractions import Fraction
from typing import NamedTuple

AUTO = "auto"
# Weights that are powers of x, and so are known for a new point too.
WEIGHT_POWERS = {"1/x": 1, "1/x^2": 2}


class Method(NamedTuple):
    """The properties of an estimator. `estimators/registry.py` lists them all."""

    name: str  # The value of --method.
    title: str
    supported_options: tuple[str, ...]  # Among the options that only some methods support.
    interval_method: str  # "ols", "ranks", "jackknife" or "sigmas"
    module: str | None = None  # The module in `estimators` that has its `fit_line` function.
    supports_trends: bool = False  # It assumes that x has no error, so x may be time.
    is_robust: bool = False  # r says little about the line of a robust method.
    compares_methods: bool = False  # It compares two measurement methods, so plots show y = x.


LEAST_SQUARES = Method(
    "least-squares",
    "least squares",
    ("through-origin", "weights", "sigma", "season", "errors serial", "null-slope"),
    "ols",
    supports_trends=True,
)


class ModelSpec(NamedTuple):
    through_origin: bool = False
    weighting: str | None = None  # "weights", "sigma", or a key of WEIGHT_POWERS.
    log: str | None = None
    confidence: float = 0.95
    method: Method = LEAST_SQUARES
    errors: str = "auto"
    # For Deming regression: the error variance of y over that of x.
    error_ratio: Fraction | None = None
    null_slope: Fraction = Fraction(0)
    common_sigma: Fraction | None = None  # Set if every fitted y has the same known sigma.
    season: str | None = None  # The column or calendar cycle that has one intercept for each value.
    cycle: str | None = None  # Equal to `season` if that is a calendar cycle and x holds dates.
    split: tuple[str, ...] = ()  # The unparsed values of --split.
    steepest: int | None = None

    @property
    def log_x(self) -> bool:
        return self.log in ("x", "xy")

    @property
    def log_y(self) -> bool:
        return self.log in ("y", "xy")

    @property
    def has_known_sigma(self) -> bool:
        return self.weighting == "sigma"

    @property
    def is_weighted_by_x(self) -> bool:
        return self.weighting in WEIGHT_POWERS

    @property
    def has_seasons_or_segments(self) -> bool:
        """Whether the points must be retained and transformed before they are fitted."""
        return bool(self.season or self.split or self.steepest)

    @property
    def is_least_squares(self) -> bool:
        return self.method == LEAST_SQUARES
