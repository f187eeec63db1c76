"""The cells from which formats are inferred: a whole small table, or part of a large one's head."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import compress

from linfit.numeric.sampling import sample_row_indexes
from linfit.parsing.cell_classifier import CellClassifier, Row, infer_column_kind
from linfit.parsing.dates.grammar import MASK_DIGITS

SAMPLE_ROW_COUNT = 2000
_EXAMPLE_COUNT = 250
_MAX_EXAMPLE_TEMPLATES = 50  # A column with more templates is free text, or is badly damaged.
_MAX_CLASSIFIED_TEMPLATES = 1000


def to_templates(texts: Sequence[str]) -> list[str]:
    """Return each text with every digit replaced by 1."""
    # One call is much faster than one per cell.
    templates = "\n".join(texts).translate(MASK_DIGITS).split("\n")
    return (
        templates
        if len(templates) == len(texts)
        else [text.translate(MASK_DIGITS) for text in texts]
    )


class ColumnSample:
    """The sampled cells of one column. Only the first cell of each template is classified."""

    def __init__(self, classifier: CellClassifier, texts: Sequence[str]) -> None:
        # A code such as -9999 has the same template as valid numbers.
        if classifier.has_custom_missing:
            texts = ["" if classifier.is_missing(text.strip()) else text for text in texts]
        self._classifier, self._texts = classifier, texts
        self._templates = to_templates(texts)
        self._first_indexes = dict(zip(reversed(self._templates), reversed(range(len(texts)))))
        self._counts = Counter(self._templates)
        for template, index in self._first_indexes.items():
            if classifier.is_missing(texts[index].strip()):
                del self._counts[template]

    @cached_property
    def kind_counts(self) -> Counter[str | None]:
        """The number of non-missing cells of each kind."""
        counts: Counter[str | None] = Counter()
        for template, count in self._counts.most_common(_MAX_CLASSIFIED_TEMPLATES):
            counts[
                self._classifier.classify(self._texts[self._first_indexes[template]].strip())
            ] += count
        return counts

    @property
    def kind(self) -> str | None:
        return infer_column_kind(self.kind_counts)

    @cached_property
    def example_rows(self) -> list[int]:
        """Non-missing cells from the whole sample, including one of each template."""
        filled: Sequence[int] = range(len(self._templates))
        if len(self._counts) < len(self._first_indexes):
            filled = list(compress(filled, map(self._counts.__contains__, self._templates)))
        rows = {filled[index] for index in sample_row_indexes(len(filled), _EXAMPLE_COUNT)}
        rows.update(
            self._first_indexes[template]
            for template, _ in self._counts.most_common(_MAX_EXAMPLE_TEMPLATES)
        )
        return sorted(rows)

    @cached_property
    def examples(self) -> list[str]:
        return [self._texts[index].strip() for index in self.example_rows]


class TableSample:
    """A sample of rows. Each column is extracted and classified on first use."""

    def __init__(
        self, classifier: CellClassifier, row_count: int, texts: Callable[[int], Sequence[str]]
    ) -> None:
        self.classifier, self.row_count, self.get_texts = classifier, row_count, cache(texts)
        self._columns: dict[int, ColumnSample] = {}

    @classmethod
    def from_rows(cls, classifier: CellClassifier, rows: Sequence[Row]) -> TableSample:
        return cls(
            classifier,
            len(rows),
            lambda index: [row[index] if index < len(row) else "" for row in rows],
        )

    def get_column(self, position: int) -> ColumnSample:
        if position not in self._columns:
            self._columns[position] = ColumnSample(self.classifier, self.get_texts(position))
        return self._columns[position]

    def select(self, is_kept: Sequence[bool]) -> TableSample:
        return TableSample(
            self.classifier,
            sum(is_kept),
            lambda index: list(compress(self.get_texts(index), is_kept)),
        )
