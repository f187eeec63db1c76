"""A two-dimensional histogram, which draws any number of points in constant memory."""

import numpy as np
from numpy.typing import NDArray

from linfit.numeric.array_types import Floats, Indexes
from linfit.plotting.axis import Axis


class Density:
    """The count of each cell, and the last trace that had a point in it. Row 0 is the lowest."""

    def __init__(self, x: Axis, y: Axis, cells: tuple[int, int]) -> None:
        self.x, self.y = x, y
        self.counts: NDArray[np.int64] = np.zeros(cells[::-1], np.int64)
        self.traces: NDArray[np.int64] = np.zeros(cells[::-1], np.int64)

    def add(self, x: Floats, y: Floats, traces: Indexes | int) -> None:
        height, width = self.counts.shape
        cells = _compute_cell_indexes(y, self.y, height) * width + _compute_cell_indexes(
            x, self.x, width
        )
        self.counts += np.bincount(cells, minlength=self.counts.size).reshape(height, width)
        if not isinstance(traces, int) or traces:
            self.traces.ravel()[cells] = traces


def _compute_cell_indexes(values: Floats, axis: Axis, count: int) -> NDArray[np.int64]:
    scaled = (values - axis.low) * (count / (axis.high - axis.low))
    cells: NDArray[np.int64] = scaled.astype(np.int64).clip(0, count - 1)
    return cells
