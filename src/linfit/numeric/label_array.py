"""The column type of labels: an integer code for each row, and a list of the distinct labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric.array_types import Indexes, Mask, Selection


class Partition(NamedTuple):
    """The labels that occur, in order of first appearance, and the rows sorted to match."""

    labels: list[Any]
    sizes: list[int]
    order: Indexes

    def iterate_rows(self) -> Iterator[tuple[Any, Indexes]]:
        for label, (start, stop) in zip(self.labels, iterate_spans(self.sizes)):
            yield label, self.order[start:stop]


class LabelArray:
    """An immutable array. `categories` has no duplicates, but some of them may be unused."""

    def __init__(self, codes: Indexes, categories: Sequence[Any]) -> None:
        self.codes, self.categories = codes, categories
        self.size = len(codes)

    @staticmethod
    def from_values(values: Iterable[Any]) -> LabelArray:
        code_by_label: dict[Any, int] = {}
        codes = [code_by_label.setdefault(value, len(code_by_label)) for value in values]
        return LabelArray(np.array(codes, np.intp), list(code_by_label))

    @staticmethod
    def from_integers(values: NDArray[Any]) -> LabelArray:
        if len(values) and 0 <= values.min() <= values.max() < len(values):
            return LabelArray(values, range(values.max() + 1))
        categories, codes = np.unique(values, return_inverse=True)
        return LabelArray(codes, categories.tolist())

    @staticmethod
    def from_constant(label: Any, size: int) -> LabelArray:
        return LabelArray(np.zeros(size, np.intp), [label])

    @staticmethod
    def concatenate(arrays: Sequence[LabelArray]) -> LabelArray:
        merged = LabelArray.from_values(label for array in arrays for label in array.categories)
        spans = iterate_spans(len(array.categories) for array in arrays)
        codes = [
            merged.codes[start:stop][array.codes] for array, (start, stop) in zip(arrays, spans)
        ]
        return LabelArray(np.concatenate(codes), merged.categories)

    def __getitem__(self, selection: Selection) -> LabelArray:
        return LabelArray(self.codes[selection], self.categories)

    def get_label(self, index: int) -> Any:
        return self.categories[self.codes[index]]

    def to_list(self) -> list[Any]:
        return list(map(self.categories.__getitem__, self.codes.tolist()))

    def list_distinct(self) -> list[Any]:
        """Return the labels that occur, in no particular order."""
        return [self.categories[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()]

    def match(self, predicate: Callable[[Any], object]) -> Mask:
        """Return where `predicate` holds. It is called once for each category."""
        results = np.fromiter(
            map(bool, map(predicate, self.categories)), bool, len(self.categories)
        )
        return results.take(self.codes) if results.any() else np.zeros(self.size, bool)

    def equals(self, label: Any) -> Mask:
        code = self.categories.index(label) if label in self.categories else -1
        return np.equal(self.codes, code)

    def factorize(self) -> LabelArray:
        """Return the same labels with no unused category, coded in order of first appearance."""
        first_rows = np.full(len(self.categories), self.size)
        np.minimum.at(first_rows, self.codes, np.arange(self.size))
        used_codes = np.argsort(first_rows)[: np.count_nonzero(first_rows < self.size)]
        new_codes = np.zeros(len(self.categories), np.intp)
        new_codes[used_codes] = np.arange(len(used_codes))
        return LabelArray(
            new_codes.take(self.codes), [self.categories[code] for code in used_codes.tolist()]
        )

    def partition(self) -> Partition:
        labels = self.factorize()
        # NumPy sorts keys of 8 or 16 bits in linear time.
        keys = labels.codes.astype(np.min_scalar_type(len(labels.categories)))
        sizes = np.bincount(labels.codes).tolist()
        return Partition(list(labels.categories), sizes, np.argsort(keys, kind="stable"))


def iterate_spans(sizes: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the start and the stop of each of some consecutive segments."""
    return pairwise(accumulate(sizes, initial=0))
