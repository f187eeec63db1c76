"""The names of the methods behind a line's standard errors and intervals."""

from linfit.fitting.line_fit import LineFit
from linfit.fitting.model_spec import ModelSpec

# For each value of the field `errors`: what it corrects for, and the name of its method.
_ROBUST_METHODS = {
    "uneven": ("unequal variance", "HC2"),
    "serial": ("autocorrelation", "effective sample size"),
    "shared": ("an error that replicates share", "means of replicates"),
    "scaled": ("more scatter than the sigmas say", "scaled by χ²/df"),
}
# For each source of the default errors: its name in a sentence, and in a caption.
_DEFAULT_METHODS = {
    "ols": ("ordinary least squares (OLS)", "OLS"),
    "wls": ("weighted least squares (WLS)", "WLS"),
    "sigmas": ("the known sigmas", "known sigmas"),
    "ranks": ("the ranks of the slopes between points", "ranks of the slopes between points"),
    "jackknife": ("the jackknife", "jackknife"),
}


def describe_robust_errors(kind: str) -> str:
    cause, method = _ROBUST_METHODS[kind]
    return f"{cause} ({method})"


def describe_default_errors(model: ModelSpec) -> str:
    full_name, _ = _get_default_names(model)
    return full_name


def abbreviate_errors(line: LineFit) -> str:
    """Return the name of the method behind the standard errors, short enough for a caption."""
    _, name = _ROBUST_METHODS[line.robust.kind] if line.robust else _get_default_names(line.model)
    return name


def _get_default_names(model: ModelSpec) -> tuple[str, str]:
    if model.has_known_sigma:
        return _DEFAULT_METHODS["sigmas"]
    return _DEFAULT_METHODS["wls" if model.weighting else model.method.interval_method]
