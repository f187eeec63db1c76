"""Detects a --where label that matches no cell, or that misses a variant of itself."""

from collections.abc import Collection

from linfit.errors import LinfitError, quote_text
from linfit.notices import Notice, NoticeCode
from linfit.planning.conditions import TextCondition
from linfit.readers.batch import Batch
from linfit.transforms.validators.base import ColumnValidator


class LabelValidator(ColumnValidator[set[str]]):
    """Detects a --where label that matches no cell, which would keep all rows or none."""

    def __init__(self, source: str, condition: TextCondition, named: Collection[str]) -> None:
        """`named` has the texts of all conditions on the same column."""
        self.source, self.condition, self.requested_labels = source, condition, named
        self.variants: set[str] = set()  # The cells that equal its text, ignoring case and quotes.

    def summarize(self, rows: Batch, used: Batch) -> set[str]:
        text, cells = self.condition.text, rows.texts[self.condition.position]
        variants = {text.lower(), text.lower().strip("'\"")}
        return {cell for cell in cells.list_distinct() if cell.lower() in variants}

    def merge(self, variants: set[str]) -> None:
        self.variants |= variants

    def validate(self) -> list[Notice]:
        text, column = quote_text(self.condition.text), f"column {quote_text(self.condition.name)}"
        others = self.variants.difference(self.requested_labels)
        similar = quote_text(min(others, default=""))
        if self.condition.text in self.variants:
            if others and self.condition.relation == "!=":
                raise LinfitError(
                    f"{self.source}: {column} has {similar} as well as {text}. To leave out both, "
                    "give a --where for each. If they are different labels, rename one."
                )
            return (
                [
                    Notice(
                        NoticeCode.SIMILAR_LABEL,
                        label=self.condition.text,
                        similar=min(others),
                        column=self.condition.name,
                    )
                ]
                if others
                else []
            )
        message = f"--where finds no {text} in {column}"
        if others:
            raise LinfitError(
                f"{self.source}: {message}, but it has {similar}. Type it exactly as it is in the "
                "file."
            )
        if self.condition.has_value_column:
            raise LinfitError(
                f"{self.source}: {message}, which holds numbers or dates. Give one of those, or NA."
            )
        return [
            Notice(
                NoticeCode.UNMATCHED_LABEL, label=self.condition.text, column=self.condition.name
            )
        ]
