"""The functions that a formula can call. To add one, add an entry to FUNCTIONS."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linfit.numeric.array_types import Floats


class Function(NamedTuple):
    evaluate: Callable[[Floats], Floats]  # It returns NaN outside its domain.
    differentiate: Callable[[Floats, Floats], Floats]  # It takes the argument and the value.
    is_infinite_at_zero: bool = False
    has_only_root_at_zero: bool = False


def _compute_log10(values: Floats) -> Floats:
    """Compute it from ln, as libraries differ in its last bit. A power of ten gives an integer."""
    logs = np.log(values) / math.log(10)
    integers = np.rint(logs)
    return np.where(abs(logs - integers) <= abs(integers) * 2.3e-16, integers, logs)


FUNCTIONS = {
    "ln": Function(np.log, lambda u, _: 1 / u, is_infinite_at_zero=True),
    "log10": Function(
        _compute_log10, lambda u, _: 1 / (u * math.log(10)), is_infinite_at_zero=True
    ),
    "exp": Function(np.exp, lambda _, value: value),
    "sqrt": Function(np.sqrt, lambda _, value: 0.5 / value, has_only_root_at_zero=True),
}
