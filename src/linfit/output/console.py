"""Prints tables that never truncate or wrap a number, and never treat user text as markup."""

import errno
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from linfit.output.formatting import DEFAULT_DIGITS, REQUIRED_PRIORITY, TableColumn, adapt_symbols

_COLUMN_GAP = 2
_MAX_LABEL_WIDTH = 24
_MIN_DIGITS = 3
_MIN_WIDTH = 10
_MEASURED_ROW_COUNT, _ROWS_PER_WRITE = 500, 10_000


class ReportConsole(Console):
    def __init__(self, digits: int | None = None) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)
        self.digits, self._are_digits_given = digits or DEFAULT_DIGITS, digits is not None
        width, height = self.size
        self.size = max(width, _MIN_WIDTH) if width else 80, height or 24  # COLUMNS may be 0.

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "closed pipe")

    def print_line(self, text: str = "", style: str = "") -> None:
        """Print one logical line. The terminal may wrap it, but it is copied as one line."""
        self.print(Text(text, style), soft_wrap=True)

    def print_paragraphs(self, texts: Iterable[str], style: str = "") -> None:
        for text in texts:
            for line in Text(adapt_symbols(text)).wrap(self, self.width, overflow="fold"):
                self.print_line(line.plain.rstrip(), style)

    def print_table[Item](
        self,
        columns: Sequence[TableColumn[Item]],
        items: Iterable[Item],
        style: Callable[[Item], str] | None = None,
        may_round: bool = False,
    ) -> None:
        """Stream one row per item. The first column holds labels.

        If the table is too wide, digits are dropped first if `may_round`, and then the columns of
        lowest priority. Long labels wrap, and the remaining columns continue in a section below.
        """
        all_items = items if isinstance(items, Sequence) else None
        items = iter(items)
        first = list(islice(items, _MEASURED_ROW_COUNT + 1))
        is_complete = len(first) <= _MEASURED_ROW_COUNT
        if known_items := first if is_complete else all_items:
            columns = [
                *columns[:2],
                *(column for column in columns[2:] if self._has_values(column, known_items)),
            ]
        columns, digits = self._fit_to_width(
            columns, first, may_round and not self._are_digits_given
        )
        widths = _measure_widths(columns, _format_cells(columns, first, digits))
        widths[0] = min(
            widths[0],
            max(_MAX_LABEL_WIDTH, self.width - _compute_total_width(widths[1:]) - _COLUMN_GAP),
        )
        for section_index, selected in enumerate(
            self._split_sections(widths) if is_complete else [range(len(widths))]
        ):
            section_columns, chunk, section_widths = (
                [columns[index] for index in selected],
                first,
                [widths[index] for index in selected],
            )
            if section_index:
                self.print_line()
            self._write_rows(
                [[adapt_symbols(column.heading) for column in section_columns]],
                section_widths,
                ["bold"],
            )
            self.print_line(adapt_symbols("─" * _compute_total_width(section_widths)))
            while chunk:
                rows = _format_cells(section_columns, chunk, digits)
                section_widths[1:] = map(
                    max, section_widths[1:], _measure_widths(section_columns, rows)[1:]
                )
                self._write_rows(rows, section_widths, list(map(style, chunk)) if style else [])
                chunk = list(islice(items, _ROWS_PER_WRITE))

    def _has_values[Item](self, column: TableColumn[Item], items: Sequence[Item]) -> bool:
        return any(column.format_cell(item, self.digits) not in ("", "-") for item in items)

    def _fit_to_width[Item](
        self, columns: Sequence[TableColumn[Item]], items: Sequence[Item], may_round: bool
    ) -> tuple[list[TableColumn[Item]], int]:
        """Return the most columns that fit the width, and then the most digits."""
        columns, min_digits = list(columns), _MIN_DIGITS if may_round else self.digits
        while True:
            for digits in range(self.digits, min_digits - 1, -1):
                label, *others = _measure_widths(columns, _format_cells(columns, items, digits))
                if _compute_total_width([min(label, _MAX_LABEL_WIDTH), *others]) <= self.width:
                    return columns, digits
            least_important = min(reversed(columns), key=attrgetter("priority"))
            if least_important.priority == REQUIRED_PRIORITY:
                return columns, digits
            columns.remove(least_important)

    def _split_sections(self, widths: Sequence[int]) -> Iterator[Sequence[int]]:
        selected = [0]
        for index in range(1, len(widths)):
            if (
                len(selected) > 1
                and _compute_total_width(
                    [widths[column_index] for column_index in [*selected, index]]
                )
                > self.width
            ):
                yield selected
                selected = [0]
            selected.append(index)
        yield selected

    def _write_rows(
        self, rows: Sequence[Sequence[str]], widths: list[int], styles: list[str]
    ) -> None:
        lines = []
        for label, *cells in rows:
            first_line, continuation = label, list[str]()
            if cell_len(label) > widths[0]:
                first_line, *continuation = (
                    part.plain.rstrip() for part in Text(label).wrap(self, widths[0])
                )
            lines.append(
                "\n".join([_pad_row([first_line, *cells], widths), *continuation])
                if any(cells)
                else ""
            )
        if styles and self.is_terminal:
            for line, style in zip(lines, styles):
                if line:
                    self.print_line(line, style)
        else:  # Rich takes about a second per 10,000 lines.
            self.file.write("".join([line + "\n" for line in lines if line]))


def _format_cells[Item](
    columns: Sequence[TableColumn[Item]], items: Sequence[Item], digits: int
) -> list[list[str]]:
    cells = [column.format_cell for column in columns]
    return [[cell(item, digits) for cell in cells] for item in items]


def _compute_total_width(widths: Sequence[int]) -> int:
    return sum(widths) + _COLUMN_GAP * (len(widths) - 1)


def _measure_widths[Item](
    columns: Sequence[TableColumn[Item]], rows: Sequence[Sequence[str]]
) -> list[int]:
    texts = zip([adapt_symbols(column.heading) for column in columns], *rows)
    return [max(map(len if "".join(cells).isascii() else cell_len, cells)) for cells in texts]


def _pad_row(row: Sequence[str], widths: Sequence[int]) -> str:
    if not "".join(row).isascii():  # A wide character occupies two terminal cells.
        widths = [width + len(cell) - cell_len(cell) for cell, width in zip(row, widths)]
    return (
        (" " * _COLUMN_GAP)
        .join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        .rstrip()
    )
