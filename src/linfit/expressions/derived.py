"""Parses the definitions of --derive."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from linfit.errors import UsageError, format_option, quote_text
from linfit.expressions.parser import (
    CONSTANTS,
    FormulaError,
    Node,
    Variable,
    collect_variables,
    parse_formula,
)

SLOPE, INTERCEPT, X, Y = map(Variable, ("slope", "intercept", "x", "y"))


class Derivation(NamedTuple):
    name: str
    node: Node


def split_definitions(texts: Sequence[str], fields: Iterable[str]) -> dict[str, str]:
    """Return the formulas by name. Each adds four fields, which must not be among `fields`."""
    formulas, used_names = {}, set(fields)
    for text in texts:
        name, _, formula = (part.strip() for part in text.partition("="))
        if not (name.isidentifier() and formula):
            raise UsageError(
                format_option("derive"), " takes NAME=FORMULA, as in 'g=4*pi^2/slope'."
            )
        if conflicts := used_names.intersection(list_derived_fields(name)):
            raise UsageError(
                format_option("derive"),
                f": {min(conflicts)} is already the name of a field. Choose another name.",
            )
        used_names.update(list_derived_fields(name))
        formulas[name] = formula
    return formulas


def parse_derivations(
    formulas: Mapping[str, str], variables: Sequence[Variable]
) -> list[Derivation]:
    """Parse formulas that may use only `variables` and the mathematical constants."""
    known: dict[str, Node] = {**CONSTANTS, **{variable.name: variable for variable in variables}}
    names = " and ".join(variable.name for variable in variables)

    def resolve(name: str) -> Node:
        if name not in known:
            raise FormulaError(f"it can use {names}, but not {quote_text(name)}")
        return known[name]

    derivations = []
    for name, text in formulas.items():
        try:
            node = parse_formula(text, resolve)
            if not collect_variables(node):
                raise FormulaError(f"it uses neither of {names}")
        except FormulaError as error:
            raise UsageError(
                format_option("derive"), f": the formula of {name} is invalid: {error}."
            ) from None
        derivations.append(Derivation(name, node))
    return derivations


def list_derived_fields(name: str) -> list[str]:
    return [name + suffix for suffix in ("", "_stderr", "_low", "_high")]
