"""Resolves the text of a column or formula to a quantity of one table."""

import re
import shlex
from collections.abc import Collection, Mapping
from fractions import Fraction

from linfit.errors import CellError, LinfitError, UsageError, escape_text, quote_text
from linfit.expressions import parser
from linfit.expressions.parser import Node, Operation, format_formula
from linfit.notices import Notice, NoticeCode
from linfit.parsing.cell_classifier import DATE
from linfit.parsing.column_names import has_matching_name, strip_bracket
from linfit.parsing.dates import date_inference
from linfit.parsing.dates.date_format import parse_format_option
from linfit.parsing.fields import Field
from linfit.parsing.number_format import NumberFormat
from linfit.planning.column_inference import find_possible_time_column, find_time_column_after
from linfit.planning.plan import Quantity
from linfit.planning.unit_column import join_unit_column
from linfit.readers.sample import TableSample
from linfit.readers.table import Table
lazy from linfit.planning.column_lookup import find_column, resolve_expression
lazy from linfit.planning.unit_conversion import align_term_units

ColumnChoice = str | int  # The user's text, or an inferred position.


class QuantityResolver:
    def __init__(self, table: Table, rows: TableSample, group: int | None = None) -> None:
        """Formats are inferred from `rows`, the sampled rows that --where keeps."""
        self.table, self.rows, self._group = table, rows, group
        self.notices: list[Notice] = []
        self._fields: dict[int, Field] = {}
        date_format = parse_format_option(table.options.date_format)
        self._has_clock_format = bool(date_format and date_format.is_clock)

    def list_positions(
        self, choice: ColumnChoice, bindings: Mapping[str, Node] | None = None
    ) -> list[int]:
        """Return the positions of the columns that `choice` uses."""
        if isinstance(choice, int):
            return [choice]
        node = resolve_expression(self.table, choice, self._build_placeholder, bindings or {})
        return [field.positions[0] for field in parser.collect_fields(node)]

    def list_x_positions(self, choice: ColumnChoice) -> list[int]:
        return list(self._find_date_positions(choice)) or self.list_positions(choice)

    def resolve_x(
        self, choice: ColumnChoice, reserved: Collection[int], has_durations: bool
    ) -> Quantity:
        """Only x can hold dates. If `has_durations`, a --date-format may be meant for y."""
        table, date_format = self.table, self.table.options.date_format
        positions = self._find_date_positions(choice)
        if not positions:
            return self.resolve_measurement(choice, "-x")
        first, cells = positions[0], table.get_examples(positions[0], self.rows)
        if self._has_clock_format and has_durations and not date_inference.is_clock_column(cells):
            date_format = None
        is_joined = len(positions) > 1
        if date_format == "none" or not (
            date_format or is_joined or table.get_kind(first, self.rows) == DATE
        ):
            try:
                date_inference.reject_packed_dates(table.names[first], [] if date_format else cells)
            except CellError as error:
                raise table.build_column_error(table.get_column_name(first), error) from None
            return self._to_quantity(self._build_number_field(first))
        if not is_joined and (time := find_time_column_after(table, first, reserved)) is not None:
            field = table.build_date_field((first, time), self.rows, date_format)
            title = f"{self._format_title(first)} and {self._format_title(time)}"
            return Quantity(table.get_column_name(first), field, title)
        if (
            not is_joined
            and find_possible_time_column(table, first, reserved)
            and table.get_examples(first + 1)
        ):
            both = shlex.quote(f"{table.get_column_name(first)},{table.get_column_name(first + 1)}")
            self.notices.append(Notice(NoticeCode.UNUSED_TIME_COLUMN, argument=both))
        return self._to_quantity(table.build_date_field(positions, self.rows, date_format))

    def resolve_measurement(self, choice: ColumnChoice, option: str) -> Quantity:
        quantity = self.resolve(choice, {})
        if parser.is_constant(quantity.node):
            raise UsageError(
                f"{option}: {quote_text(quantity.name)} is the same in every row. Name a column."
            )
        return quantity

    def resolve(self, choice: ColumnChoice, bindings: Mapping[str, Node]) -> Quantity:
        """`bindings` take precedence over columns of the same name."""
        if isinstance(choice, int):
            return self._to_quantity(self._get_field(choice))
        node = align_term_units(resolve_expression(self.table, choice, self._get_field, bindings))
        if isinstance(node, Field):
            return self._to_quantity(node)
        return Quantity(
            choice,
            node,
            escape_text(format_formula(choice, self._format_formula_title)),
            _infer_unit(node),
        )

    def _format_formula_title(self, name: str) -> str:
        title = strip_bracket(self._format_title(find_column(self.table, name)))
        return f"({title})" if re.search(r"[-+*/^]", title) else title

    def _get_field(self, position: int) -> Field:
        """Return a measurement column. Times in it are durations, in seconds."""
        if position not in self._fields:
            table, cells = self.table, self.table.get_examples(position, self.rows)
            if table.get_kind(position, self.rows) != DATE:
                self._fields[position] = self._build_number_field(position)
            elif self._has_clock_format or date_inference.is_clock_column(cells):
                date_format = table.options.date_format if self._has_clock_format else None
                self._fields[position] = table.build_date_field(
                    (position,), self.rows, date_format, True
                )
            else:
                raise LinfitError(
                    f"{table.name}, column {quote_text(table.get_column_name(position))}: "
                    f"{quote_text(cells[0])} is a date, and dates can only be used as x, outside a "
                    f"formula."
                )
        return self._fields[position]

    def _build_number_field(self, position: int) -> Field:
        field = self.table.build_number_field(position, self.rows)
        return join_unit_column(self.table, field, self.rows, self._group)

    def _find_date_positions(self, choice: ColumnChoice) -> tuple[int, ...]:
        """Return one position, or several for year,month,day. A formula gives an empty tuple."""
        if isinstance(choice, int):
            return (choice,)
        if "," in choice and "{" not in choice and not has_matching_name(choice, self.table.names):
            return tuple(find_column(self.table, part.strip()) for part in choice.split(","))
        node = resolve_expression(self.table, choice, self._build_placeholder, {})
        return node.positions if isinstance(node, Field) else ()

    def _build_placeholder(self, position: int) -> Field:
        return Field((position,), "", NumberFormat(), self.table.cell_classifier)

    def _format_title(self, position: int) -> str:
        return escape_text(self.table.names[position]) or f"column {position + 1}"

    def _to_quantity(self, field: Field) -> Quantity:
        positions = field.positions if field.date_format else field.positions[:1]
        title = ",".join(map(self._format_title, positions))
        return Quantity(field.name, field, title, field.unit)


def _infer_unit(node: Node) -> str | None:
    """Return the unit of a sum of two columns, or of a column's square, cube or reciprocal."""
    match node:
        case Operation("^", (Field() as field, Fraction() as power)) if power in (2, 3):
            pattern = "{}²" if power == 2 else "{}³"
        case Operation("/", (Fraction() as numerator, Field() as field)) if numerator == 1:
            pattern = "1/{}"
        case Operation("+" | "-", (Field() as field, Field())):
            return field.unit
        case _:
            return None
    return field.unit and pattern.format(field.unit if field.unit.isalpha() else f"({field.unit})")
