"""The options that describe the input. None means that the value is inferred."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class InheritedFormat(NamedTuple):
    """The formats of a run's first file. They decide what is ambiguous in a later file."""

    default_separator: str = ""  # The decimal separator that its delimiter implies.
    numbers: tuple[str, ...] = ()  # A sample of its numeric cells.
    order: str | None = None  # The order of day, month and year.
    cells: Mapping[tuple[int, ...], Sequence[str]] = {}  # A sample of each field, by its positions.


class ReadOptions(NamedTuple):
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    date_format: str | None = None
    lines: tuple[int, int | None] = (1, None)
    na: tuple[str, ...] = ()
    sheet: str | None = None
    names: tuple[str, ...] = ()  # The requested x and y columns. They locate the table.
    other_names: tuple[str, ...] = ()  # The columns that other options name.
    transpose: bool = False
    inherited: InheritedFormat = InheritedFormat()
