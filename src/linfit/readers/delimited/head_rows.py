"""The first lines of an input as rows, each split and classified once."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from linfit.parsing.cell_classifier import Row
from linfit.readers.delimited.schema import RowKind, TableSchema


class HeadRow:
    def __init__(self, schema: TableSchema, index: int, line: str, cells: Row) -> None:
        self._schema, self.line = schema, line
        self.index = index  # The index of its first line.
        self.cells = [cell.strip() for cell in cells]
        self.is_comment = "#" in line and schema.is_comment(line)

    @cached_property
    def kind(self) -> RowKind:
        return RowKind.COMMENT if self.is_comment else self._schema.classify_cells(self.cells)

    @property
    def is_blank(self) -> bool:
        return self.kind in (RowKind.BLANK, RowKind.EMPTY)

    @property
    def is_content(self) -> bool:
        return not (self.is_comment or self.is_blank)

    @property
    def end(self) -> int:
        """The index of the line after it."""
        return self.index + 1 + sum(cell.count("\n") for cell in self.cells)


def iterate_head_rows(
    schema: TableSchema, lines: Sequence[str], start: int = 0
) -> Iterator[HeadRow]:
    for index, cells in schema.splitter.split_rows(lines, start):
        yield HeadRow(schema, index, lines[index], cells)


def trim_row(row: Row) -> Row:
    """Return the cells stripped, without trailing empty ones."""
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
