"""Resolves --weights, --sigma and --sigma-x, and decides to which quantity a sigma belongs."""

import re
import shlex
from fractions import Fraction

from linfit.errors import LinfitError, UsageError, escape_text, quote_text
from linfit.expressions.parser import extract_names
from linfit.parsing.column_names import has_matching_name, match_full_name, strip_bracket
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import Field
from linfit.planning.column_lookup import match_unique_column
from linfit.planning.plan import Quantity
from linfit.planning.quantities import QuantityResolver
from linfit.planning.unit_conversion import convert_sigma_unit, get_first_term
from linfit.readers.table import Table

_OWNER_PATTERN = r"\s*(?P<owner>\{[^{}]+\}|[^={}]+?)\s*=\s*(?P<sigma>.+)"
_ROLES = ("x", "y")
_SIGMA_WORDS = "sigma|σ|sd|std|se|sem|err|error|unc|uncertainty"
_SIGMA_PREFIX = f"(?i:d|Δ|∆|δ|delta|u|s|{_SIGMA_WORDS})"
_SIGMA_SUFFIX = f"(?i:{_SIGMA_WORDS})"


def split_owner(table: Table, text: str) -> tuple[str | None, str]:
    """Split T=dT into T and dT, unless a column has that whole text as its name."""
    match = re.fullmatch(_OWNER_PATTERN, text)
    if not match or has_matching_name(text, table.names):
        return None, text
    return match["owner"], match["sigma"]


def list_sigma_positions(quantities: QuantityResolver, text: str) -> list[int]:
    _, text = split_owner(quantities.table, text)
    if text.isdecimal() and match_unique_column(quantities.table, text) is None:
        return []  # `resolve_weights` reports this case with a better message.
    return quantities.list_positions(text, dict.fromkeys(_ROLES, Fraction(1)))


def resolve_weights(
    quantities: QuantityResolver, text: str, name: str, x: Quantity, y: Quantity
) -> Quantity:
    """`name` is the option's. In its formula, x and y mean the fitted quantities."""
    table = quantities.table
    if is_given_by_position(table, text):
        used = [position for field in x.fields + y.fields for position in field.positions]
        if match_unique_column(table, text) in (None, *used):
            raise UsageError(
                f"{name} {text} would mean column {text}, which is x, is y, or does not exist. "
                f"For the same value in every row, write {name} {text}.0"
            )
    quantity = quantities.resolve(text, {"x": x.node, "y": y.node})
    if isinstance(x.format, DateFormat) and not x.format.is_clock and x.node in quantity.fields:
        raise UsageError(f"{name} cannot be computed from dates.")
    return quantity


def resolve_sigma(
    quantities: QuantityResolver,
    text: str,
    role: str,
    x: Quantity,
    y: Quantity,
    has_positions: bool,
) -> Quantity:
    """Return the sigma that `text` gives to `role`, which is x or y.

    The sigma of the only column of a formula is propagated through the formula. `has_positions`
    says that -x or -y is a column position, so that an integer sigma is one too.
    """
    table = quantities.table
    option_name, value = ("--sigma-x", x) if role == "x" else ("--sigma", y)
    owner, text = split_owner(table, text)
    sigma = resolve_weights(quantities, text, option_name, x, y)
    if is_given_by_position(table, text) and table.has_header and not has_positions:
        raise _build_integer_error(option_name, f"{owner}=" if owner else "", text, sigma.name)
    if owner is None:
        is_propagated = value.is_single_column_formula and role not in extract_names(text)
        # Adding a constant changes no sigma, so such a formula leaves nothing to ask.
        if is_propagated and not (
            get_first_term(value.node) or _is_named_after(sigma, value.fields[0])
        ):
            raise _build_owner_error(table, option_name, text, role, value)
    elif owner == role:
        is_propagated = False
    elif [field.positions[0] for field in value.fields] == quantities.list_positions(owner):
        is_propagated = value.is_single_column_formula
    else:
        raise UsageError(
            f"{option_name}: {quote_text(owner)} is not the one column of "
            f"{quote_text(value.name)}. For the sigma of that value, give "
            f"{_format_option(option_name, f'{role}={text}')}."
        )
    unit_source = value.fields[0] if is_propagated else get_first_term(value.node)
    return convert_sigma_unit(sigma, unit_source, option_name)._replace(is_propagated=is_propagated)


def is_given_by_position(table: Table, text: str) -> bool:
    return text.isdecimal() and not match_full_name(text, table.names)


def _is_named_after(sigma: Quantity, column: Field) -> bool:
    """Return whether `sigma` is a column with a name such as dT, T_err or u(T), for a column T."""
    if not isinstance(sigma.node, Field):
        return False
    stem = strip_bracket(column.name)
    # A single letter keeps its case, because dt is no uncertainty of T.
    name = re.escape(stem) if len(stem) == 1 else f"(?i:{re.escape(stem)})"
    pattern = rf"{_SIGMA_PREFIX}(?:[ _.]?{name}|\({name}\))|{name}[ _.]?{_SIGMA_SUFFIX}"
    return any(re.fullmatch(pattern, text) for text in (sigma.name, strip_bracket(sigma.name)))


def _build_integer_error(option_name: str, prefix: str, text: str, column_name: str) -> UsageError:
    constant = _format_option(option_name, f"{prefix}{text}.0")
    column = _format_option(option_name, prefix + column_name)
    if column_name == text:  # The column has no name.
        column = "-x and -y by position"
    return UsageError(
        f"{option_name} {prefix}{text} could be a constant, or the column "
        f"{quote_text(column_name)}. Give {constant} for the constant, or {column} for the column."
    )


def _build_owner_error(
    table: Table, option_name: str, text: str, role: str, value: Quantity
) -> LinfitError:
    field = value.fields[0]
    column = strip_bracket(field.name)
    if len(match_full_name(column, table.names)) > 1:
        column = field.name
    owner = column if column.isidentifier() and column not in _ROLES else f"{{{column}}}"
    direct, propagated = (_format_option(option_name, f"{name}={text}") for name in (role, owner))
    return LinfitError(
        f"{table.name}: {quote_text(text)} could be the sigma of {quote_text(value.name)}, or of "
        f"its column {quote_text(column)}. Give {direct} for the first, or {propagated} to "
        "propagate it through the formula."
    )


def _format_option(option_name: str, value: str) -> str:
    return f"{option_name} {escape_text(shlex.quote(value))}"
