"""Detects dates written as numbers, such as 202552 and 202601, which jump at each new year."""

import re
from fractions import Fraction
from itertools import pairwise

import numpy as np

from linfit.errors import AmbiguousValueError
from linfit.notices import Notice
from linfit.parsing.fields import Field
from linfit.planning.time_axis import MAX_YEAR, MIN_YEAR
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.validators.base import ColumnValidator, get_valid_values

_MIN_DIGIT_COUNT = 4
_MAX_VALUE_COUNT = 50_000  # This exceeds the number of days in a century.


def may_be_packed(table: Table, field: Field) -> bool:
    if field.date_format or table.options.date_format:
        return False
    if not re.search("(?i)date|month|week|quarter", field.name):
        return False
    widths = {sum(map(str.isdigit, cell)) for cell in table.get_examples(field.positions[0])}
    return len(widths) == 1 and min(widths) >= _MIN_DIGIT_COUNT


class PackedDateValidator(ColumnValidator[set[Fraction]]):
    def __init__(self, table: Table, field: Field) -> None:
        self.table, self.field = table, field
        self.values: set[Fraction] = set()

    def summarize(self, rows: Batch, used: Batch) -> set[Fraction]:
        if len(self.values) > _MAX_VALUE_COUNT:
            return set()
        values, _ = get_valid_values(used, self.field)
        return set(
            values[
                np.unique(values.sort_keys, return_index=True)[1][: _MAX_VALUE_COUNT + 1]
            ].to_fractions()
        )

    def merge(self, summary: set[Fraction]) -> None:
        self.values |= summary

    def validate(self) -> list[Notice]:
        if not 2 < len(self.values) <= _MAX_VALUE_COUNT:
            return []
        values = sorted(self.values)
        steps = sorted(after - before for before, after in pairwise(values))
        are_years = all(
            MIN_YEAR <= value <= MAX_YEAR and value.denominator == 1 for value in values
        )
        has_one_width = len(str(int(values[0]))) == len(str(int(values[-1])))
        if has_one_width and not are_years and steps[-1] > 10 * steps[(len(steps) - 1) // 2]:
            error = AmbiguousValueError(
                "its numbers jump as dates do where a year ends",
                "Give --date-format with a pattern, such as %y.%m for months or %G%V for weeks, "
                "or --date-format none.",
            )
            raise self.table.build_column_error(self.field.name, error)
        return []
