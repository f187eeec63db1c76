"""Names for the NumPy array types."""

import numpy as np
lazy from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indexes = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]
type Selection = Mask | Indexes | slice
