"""Resolves a command-line argument to a column or a formula of one table."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from linfit.errors import LinfitError, NotFoundError, escape_text, format_list, quote_text
from linfit.expressions import parser
from linfit.expressions.parser import FormulaError, Node
from linfit.parsing import column_names as names
from linfit.readers.table import Table


def match_unique_column(table: Table, text: str) -> int | None:
    """Return the column that has this full name, position or short name."""
    matches = names.match_full_name(text, table.names) or names.match_position(text, table.names)
    matches = matches or names.match_full_name(text, table.short_names)
    return _require_unique(table, text, matches) if matches else None


def find_column(table: Table, text: str, searches_brackets: bool = True) -> int:
    if (position := match_unique_column(table, text)) is not None:
        return position
    if matches := names.match_name_words(text, table.names, searches_brackets):
        return _require_unique(table, text, matches)
    raise _build_missing_column_error(table, text)


def resolve_expression(
    table: Table, text: str, get_column: Callable[[int], Node], bindings: Mapping[str, Node]
) -> Node:
    """Return a column or a formula. `bindings` take precedence over columns of the same name.

    Full names are tried before partial names. For each, a column is tried before a formula.
    """
    if text not in bindings and (position := match_unique_column(table, text)) is not None:
        return get_column(position)
    if text.strip().isdecimal():
        return get_column(find_column(table, text))

    def parse_with(find: Callable[[str], int]) -> Node:
        def resolve(name: str) -> Node:
            if name in bindings:
                return bindings[name]
            if name in parser.CONSTANTS and not names.match_exact_name(name, table.names):
                return parser.CONSTANTS[name]
            return get_column(find(name))

        return parser.parse_formula(text, resolve, table.names)

    with suppress(FormulaError, NotFoundError):
        return parse_with(partial(_require_full_name, table))
    if matches := names.match_name_words(text, table.names):
        return get_column(_require_unique(table, text, matches))
    try:
        return parse_with(partial(_match_distinct_words, table, {}))
    except FormulaError as error:
        looks_like_formula = any(sign in text for sign in "+-*/^{(")
        detail = f" Nor is it a formula: {error}." if looks_like_formula else ""
        if (braced := _add_braces(text, table.names)) != text:
            detail = f" In a formula, such a name needs braces: {escape_text(shlex.quote(braced))}."
        raise _build_missing_column_error(table, text, detail) from None


def _add_braces(text: str, column_names: Sequence[str]) -> str:
    variants = {variant for name in column_names for variant in (name, names.strip_bracket(name))}
    needs_braces = [
        variant
        for variant in variants
        if variant and not (variant.isidentifier() or variant.isdigit())
    ]
    if not needs_braces:
        return text
    longest_first = "|".join(map(re.escape, sorted(needs_braces, key=len, reverse=True)))
    return re.sub(rf"(?i)(?<![\w{{])(?:{longest_first})(?![\w}}])", r"{\g<0>}", text)


def format_columns(table: Table, positions: Sequence[int], with_samples: bool = False) -> str:
    def format_entry(position: int) -> str:
        name = f" {quote_text(table.names[position])}" if table.names[position] else ""
        cells = table.get_examples(position)[:1] if with_samples else []
        return f"{position + 1}{name}" + "".join(
            f" (such as {quote_text(cell)[1:-1]})" for cell in cells
        )

    return format_list(
        [format_entry(position) if count < 40 else "" for count, position in enumerate(positions)]
    )


def _require_full_name(table: Table, text: str) -> int:
    if (position := match_unique_column(table, text)) is None:
        raise NotFoundError
    return position


def _match_distinct_words(table: Table, used_names: dict[int, str], text: str) -> int:
    """Two partial names must not match one column: bill-length is not bill_length minus itself."""
    position = find_column(table, text, searches_brackets=False)
    if match_unique_column(table, text) is None and used_names.setdefault(position, text) != text:
        raise FormulaError(f"{used_names[position]} and {text} are parts of one name")
    return position


def _require_unique(table: Table, text: str, matches: list[int]) -> int:
    if len(matches) > 1:
        raise LinfitError(
            f"{table.name}: {quote_text(text)} could be any of {format_columns(table, matches)}. "
            "Give the whole name or the number."
        )
    return matches[0]


def _build_missing_column_error(table: Table, text: str, detail: str = "") -> NotFoundError:
    column_list = format_columns(table, range(len(table.names)))
    return NotFoundError(
        f"{table.name} has no column {quote_text(text)}.{detail} Its columns are {column_list}.",
        text,
    )
