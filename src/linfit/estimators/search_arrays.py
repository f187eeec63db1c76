"""Array helpers for the float64 searches, whose results are then fitted exactly."""

import numpy as np

from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.rational_array import RationalArray, round_linear_combination


def compute_relative_weights(w: RationalArray | None, size: int) -> Floats:
    return np.ones(size) if w is None else round_linear_combination([w], [(0, 1 / w.bounds[1])])


def find_value_starts(ascending: RationalArray) -> Indexes:
    """Return the index at which each distinct value first occurs."""
    keys = ascending.sort_keys
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
