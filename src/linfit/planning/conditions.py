"""Conditions such as type=Standard and dose<5, for --where and --require."""

import operator
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from linfit.errors import UsageError
from linfit.numeric.array_types import Mask
from linfit.parsing.cell_array import CellArray
from linfit.parsing.cell_classifier import DATE, normalize_label
from linfit.parsing.column import VALID
from linfit.parsing.column_names import match_full_name
from linfit.parsing.dates.date_format import is_any_date
from linfit.parsing.fields import ColumnSelection, Field
from linfit.parsing.number_format import is_canonical_number
from linfit.planning.column_inference import find_time_column_after
from linfit.readers.batch import Batch, DataRow, build_row, parse_batch
from linfit.readers.sample import TableSample
from linfit.readers.table import Table
lazy from linfit.planning.arguments import parse_bound_argument
lazy from linfit.planning.column_lookup import find_column, match_unique_column
lazy from linfit.planning.local_time import compare_field

RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Comparison(NamedTuple):
    name: str
    relation: str
    operand: str


def parse_comparisons(text: str) -> Iterator[Comparison]:
    """Yield each way to split the text, because a name may contain an operator."""
    for match in re.finditer("<=|>=|!=|==|[=<>]", text):
        if name := text[: match.start()].strip():
            yield Comparison(name, match[0].replace("==", "="), text[match.end() :].strip())


class TextCondition(NamedTuple):
    position: int
    name: str
    relation: str  # "=" or "!=".
    text: str
    missing: frozenset[str] = frozenset()  # All missing-value texts, if `text` is one of them.
    has_value_column: bool = False  # The column holds numbers or dates.

    def evaluate(self, batch: Batch) -> Mask:
        cells = batch.texts[self.position]
        is_equal = (
            cells.match(lambda cell: cell.lower() in self.missing)
            if self.missing
            else cells.equals(self.text)
        )
        return is_equal if self.relation == "=" else ~is_equal


class ValueCondition(NamedTuple):
    """The operand is the range from `first` to `last`, because a date covers its whole day."""

    field: Field
    relation: str
    first: Fraction
    last: Fraction

    @property
    def position(self) -> int:
        return self.field.positions[-1]

    @property
    def fields(self) -> list[Field]:
        return list(filter(None, (self.field, self.field.offset_field)))

    @property
    def is_ordering(self) -> bool:
        return self.relation not in ("=", "!=")

    def evaluate(self, batch: Batch) -> Mask:
        """A cell without a value fails every relation except !=."""
        status = batch.columns[self.field].status
        if self.is_ordering:
            bound = self.first if self.relation in ("<", ">=") else self.last
            mask = compare_field(batch, self.field, RELATIONS[self.relation], bound)
        else:
            mask = compare_field(batch, self.field, operator.ge, self.first)
            mask = mask & compare_field(batch, self.field, operator.le, self.last)
        if status is not None:
            mask = mask & (status == VALID)
        return ~mask if self.relation == "!=" else mask


Condition = TextCondition | ValueCondition


def parse_y_comparison(table: Table, text: str) -> Comparison | None:
    """Return the comparison if it refers to each fit's y, which requires that no column is "y"."""
    first = next(parse_comparisons(text))
    return first if first.name == "y" and match_unique_column(table, "y") is None else None


def resolve_condition(table: Table, text: str) -> Condition:
    """Compare by value if both the column and the operand are values, and otherwise as text."""
    splits = list(parse_comparisons(text))
    named = (split for split in splits if match_full_name(split.name, table.names))
    name, relation, operand = next(named, splits[0])
    position, is_ordering = find_column(table, name), relation not in ("=", "!=")
    has_digits = any(map(str.isdigit, operand))
    has_value_column = table.get_kind(position, table.sample if has_digits else None) is not None
    condition = TextCondition(
        position, table.get_column_name(position), relation, normalize_label(operand)
    )
    if not is_ordering and table.cell_classifier.is_missing(operand):
        if operand.upper() not in ("", "NA") and _contains_label(table, position, operand):
            return condition
        return condition._replace(missing=table.cell_classifier.missing_texts)
    if is_ordering or (has_value_column and has_digits):
        field = _build_compared_field(table, position, operand)
        if not is_ordering and _has_other_spelling(table, field, operand):
            return condition
        try:
            return ValueCondition(
                field, relation, *parse_bound_argument(operand, field.format, "--where", field.unit)
            )
        except UsageError:
            if is_ordering:
                raise
    return condition._replace(has_value_column=has_value_column)


def _search_samples(table: Table, label: str) -> Iterator[TableSample]:
    """Yield the table's sample and then, in a large table, the rows that may contain `label`."""
    yield table.sample
    if table.is_large:
        yield from table.search_rows(re.escape(label.encode()))


def _contains_label(table: Table, position: int, label: str) -> bool:
    samples = _search_samples(table, label)
    return any(label in map(str.strip, sample.get_texts(position)) for sample in samples)


def _has_other_spelling(table: Table, field: Field, operand: str) -> bool:
    """Return whether the column has both `operand` and an equal number, as with 3.10 and 3.1."""
    if field.date_format or not is_canonical_number(operand) or "." not in operand:
        return False
    stem = operand.rstrip("0")
    spellings = {stem + "0" * count for count in (0, 1, 2) if not stem.endswith(".")} - {operand}
    return any(
        _contains_label(table, field.positions[0], spelling) for spelling in spellings
    ) and _contains_label(table, field.positions[0], operand)


def filter_sample(table: Table, conditions: Sequence[Condition]) -> TableSample:
    """Return the sampled rows that the conditions keep. Labels are sought further too."""
    if not conditions:
        return table.sample
    labels = [
        condition.text
        for condition in conditions
        if isinstance(condition, TextCondition) and condition.relation == "="
    ]
    samples = (
        _search_samples(table, labels[0]) if labels and labels[0].isascii() else [table.sample]
    )
    kept = (reduce(_apply_condition, conditions, sample) for sample in samples)
    return next((rows for rows in kept if rows.row_count), table.sample)


def _apply_condition(sample: TableSample, condition: Condition) -> TableSample:
    fields = tuple(condition.fields) if isinstance(condition, ValueCondition) else ()
    selection = ColumnSelection(fields, (condition.position,))

    def get_row(index: int) -> DataRow:
        cells = {position: sample.get_texts(position)[index] for position in selection.positions}
        return build_row(index, cells, selection.positions[-1] + 1, selection)

    batch = parse_batch(
        np.arange(sample.row_count),
        lambda position: CellArray.from_texts(sample.get_texts(position)),
        selection,
        get_row,
    )
    return sample.select(condition.evaluate(batch).tolist())


def _build_compared_field(table: Table, position: int, operand: str) -> Field:
    date_format, rows = table.options.date_format, table.sample
    is_epoch = date_format == "epoch" and is_any_date(operand or "?")
    if table.get_kind(position, rows) != DATE and not is_epoch:
        return table.build_number_field(position, rows)
    if date_format == "none" or (date_format == "epoch" and table.get_kind(position) == DATE):
        date_format = None
    time = find_time_column_after(table, position, ()) if ":" in operand else None
    return table.build_date_field(
        (position,) if time is None else (position, time), rows, date_format
    )
