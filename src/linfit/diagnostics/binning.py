"""Sums in narrow bins of a variable whose range is not known in advance.

The bins are even near the median of the first values and widen in proportion to the distance from
it, so that every value has a bin and their number stays small.
"""

import numpy as np

from linfit.numeric.array_types import Floats, Indexes
from linfit.numeric.sampling import GOLDEN_SECTION

_BIN_SHIFT = 52 - 11  # There are 2,048 bins for each doubling of the distance from the median.


class BinnedSums:
    def __init__(self, distinct_values: Floats, term_count: int) -> None:
        """`distinct_values` are the first values, sorted. Each bin sums `term_count` terms."""
        middle = len(distinct_values) // 2
        self._median = float(distinct_values[middle])
        deviation = float(np.partition(abs(distinct_values - self._median), middle)[middle])
        # The irrational factor keeps the bin edges off the values of a regular grid.
        self._offset = (deviation or 1e-6) * GOLDEN_SECTION
        self._first_bin = 0
        self._sums: Floats = np.zeros((1 + term_count, 0))

    def add(self, values: Floats, terms: list[Floats]) -> None:
        """Count each value in its bin, and add its terms there."""
        bins = self._compute_bins(values)
        low, high = int(bins.min()), int(bins.max())
        before = max(self._first_bin - low, 0)
        after = max(high + 1 - self._first_bin - self._sums.shape[1], 0)
        if before or after:
            self._sums = np.pad(self._sums, ((0, 0), (before, after)))
            self._first_bin -= before
        bins -= low
        for sums, term in zip(self._sums, [None, *terms]):
            sums[low - self._first_bin : high + 1 - self._first_bin] += np.bincount(bins, term)

    def get_sums(self) -> Floats:
        """Return the counts and each term's sums, for the non-empty bins in ascending order."""
        return self._sums[:, np.flatnonzero(self._sums[0])]

    def compute_widths(self, values: Floats) -> Floats:
        widths: Floats = np.spacing(abs(values - self._median) + self._offset) * 2**_BIN_SHIFT
        return widths

    def _compute_bins(self, values: Floats) -> Indexes:
        """Use the leading bits of a float64, which increase as its logarithm does."""
        distances = values - self._median
        sign_masks = distances.view(np.intp) >> 63
        np.abs(distances, out=distances)
        distances += self._offset
        bins: Indexes = distances.view(np.intp)
        bins -= np.float64(self._offset).view(np.intp)
        bins >>= _BIN_SHIFT
        bins ^= sign_masks
        return bins
