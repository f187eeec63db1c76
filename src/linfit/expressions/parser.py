"""Parses formulas such as 1/({temp C}+273.15) into a syntax tree. They never run as Python."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from typing import NamedTuple

from linfit.errors import LinfitError, UsageError
from linfit.expressions.functions import FUNCTIONS
from linfit.parsing.fields import Field

MAX_FORMULA_LENGTH, MAX_NESTING_DEPTH = 500, 30

CONSTANTS = {"pi": Fraction(math.pi), "π": Fraction(math.pi), "e": Fraction(math.e)}


_TOKEN_PATTERN = (
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)"
    r"|(?P<name>[^\W0-9][\w.]*)|\{(?P<braced>[^{}]+)\}|(?P<sign>\*\*|[-+*/^()]))\s*"
)


class Operation(NamedTuple):
    name: str  # One of + - * / ^, or the name of a function.
    operands: tuple[Node, ...]


class RowNumber(NamedTuple):
    """The number of a row among the data rows."""


class Variable(NamedTuple):
    """A statistic of a fit or a prediction, such as the slope."""

    name: str


type Leaf = Field | RowNumber | Variable
type Node = Operation | Leaf | Fraction
NameResolver = Callable[[str], Node]


class FormulaError(LinfitError):
    """The text is not a valid formula. The message is a clause that gives the reason."""


def parse_formula(text: str, resolve: NameResolver, numeric_names: Collection[str] = ()) -> Node:
    """A number that equals one of `numeric_names` is ambiguous, and raises UsageError."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(f"it is longer than the limit of {MAX_FORMULA_LENGTH} characters")
    _Parser(text, lambda _: Fraction(1)).parse()  # Report a syntax error before an unknown name.
    return _Parser(text, resolve, numeric_names).parse()


def extract_names(text: str) -> list[str]:
    """Return the names in a formula or in a list such as year,month. Other text has none."""
    names: list[str] = []

    def record_name(name: str) -> Node:
        if name not in CONSTANTS:
            names.append(name)
        return Fraction(1)

    try:
        for part in text.split(","):
            parse_formula(part, record_name)
    except FormulaError:
        return []
    return names


def collect_fields(node: Node) -> list[Field]:
    if isinstance(node, Operation):
        return list(
            dict.fromkeys(field for operand in node.operands for field in collect_fields(operand))
        )
    return [node] if isinstance(node, Field) else []


def collect_variables(node: Node) -> set[Variable]:
    if isinstance(node, Operation):
        return {variable for operand in node.operands for variable in collect_variables(operand)}
    return {node} if isinstance(node, Variable) else set()


def collect_divisors(node: Node, is_divisor: bool = False) -> Iterator[Node]:
    """Yield the subexpressions at whose zeros the formula is infinite."""
    if not isinstance(node, Operation):
        if is_divisor:
            yield node
        return
    first, *others = node.operands
    function = FUNCTIONS.get(node.name)
    if node.name in ("*", "/") or (function and function.has_only_root_at_zero):
        yield from collect_divisors(first, is_divisor)
        for operand in others:
            yield from collect_divisors(operand, is_divisor or node.name == "/")
    elif node.name == "^":
        is_positive = isinstance(others[0], Fraction) and others[0] > 0
        yield from collect_divisors(first, is_divisor or not is_positive)
        yield from collect_divisors(others[0])
    else:
        if is_divisor:
            yield node
        for operand in node.operands:
            yield from collect_divisors(operand, bool(function and function.is_infinite_at_zero))


def format_formula(text: str, get_title: Callable[[str], str]) -> str:
    """Return the formula with superscript squares and cubes, and titles for names in braces."""
    parts = re.split(r"\{([^{}]+)\}", text)
    parts[1::2] = map(get_title, parts[1::2])
    for power, superscript in (("2", "²"), ("3", "³")):
        parts[::2] = [
            re.sub(rf" *(?:\^|\*\*) *{power}(?![\w.^])", superscript, part) for part in parts[::2]
        ]
    return "".join(parts)


def map_fields(node: Node, function: Callable[[Field], Node]) -> Node:
    """Return the formula with `function` applied to each field."""
    if isinstance(node, Operation):
        return Operation(
            node.name, tuple(map_fields(operand, function) for operand in node.operands)
        )
    return function(node) if isinstance(node, Field) else node


def is_constant(node: Node) -> bool:
    return (
        all(map(is_constant, node.operands))
        if isinstance(node, Operation)
        else isinstance(node, Fraction)
    )


def is_linear(node: Node) -> bool:
    """Return whether the formula only adds columns and multiplies them by constants."""
    if is_constant(node) or not isinstance(node, Operation):
        return True
    first, last = node.operands[0], node.operands[-1]
    scales = (node.name == "*" and is_constant(first)) or (node.name in "*/" and is_constant(last))
    return (node.name in "+-" or scales) and is_linear(first) and is_linear(last)


def _tokenize(text: str) -> Iterator[tuple[str, str]]:
    text, position = text.replace("²", "^2").replace("³", "^3").replace("−", "-"), 0
    while position < len(text):
        match = re.compile(_TOKEN_PATTERN).match(text, position)
        if not match or not match.lastgroup:
            raise FormulaError(f"{text[position:].strip()[:1]!r} cannot be part of a formula")
        yield match.lastgroup, match[match.lastgroup].replace("**", "^")
        position = match.end()


class _Parser:
    """A recursive-descent parser. A power binds tighter than a sign, and is right-associative."""

    def __init__(
        self, text: str, resolve: NameResolver, numeric_names: Collection[str] = ()
    ) -> None:
        self.tokens = [("end", ""), *reversed([*_tokenize(text)])]
        self.resolve, self.numeric_names, self.depth = resolve, numeric_names, 0

    def parse(self) -> Node:
        node = self._parse_sum()
        if self.tokens[-1][0] != "end":
            raise FormulaError(
                f"an operator is missing before {self.tokens[-1][1]!r}; "
                "put a name with spaces in {braces}"
            )
        return node

    def _accept(self, *signs: str) -> str | None:
        kind, text = self.tokens[-1]
        return self.tokens.pop()[1] if kind == "sign" and text in signs else None

    def _parse_sum(self) -> Node:
        node = self._parse_product()
        while sign := self._accept("+", "-"):
            node = Operation(sign, (node, self._parse_product()))
        return node

    def _parse_product(self) -> Node:
        node = self._parse_signed()
        while sign := self._accept("*", "/"):
            node = Operation(sign, (node, self._parse_signed()))
        return node

    def _parse_signed(self, is_exponent: bool = False) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING_DEPTH:
            raise FormulaError(f"it is nested deeper than the limit of {MAX_NESTING_DEPTH}")
        if sign := self._accept("+", "-"):
            node: Node = Operation(sign, (Fraction(0), self._parse_signed(is_exponent)))
        else:
            node = self._parse_term(is_exponent)
            if self._accept("^"):
                node = Operation("^", (node, self._parse_signed(is_exponent=True)))
        self.depth -= 1
        return node

    def _parse_term(self, is_exponent: bool) -> Node:
        if self._accept("("):
            return self._parse_bracketed()
        kind, text = self.tokens[-1]
        if kind in ("sign", "end"):
            raise FormulaError("a number or a name is missing")
        self.tokens.pop()
        if kind == "number":
            if text in self.numeric_names and not is_exponent:
                constant = f"{text}0" if "." in text else f"{text}.0"
                raise UsageError(
                    f"{text} could be a number, or the column of that name. "
                    f"Write {{{text}}} for the column, or {constant} for the number."
                )
            return Fraction(text)
        if kind == "name" and self._accept("("):
            if text.lower() not in FUNCTIONS:
                raise FormulaError(
                    f"its functions can only be {', '.join(FUNCTIONS)}; "
                    "put a name with brackets in {braces}"
                )
            return Operation(text.lower(), (self._parse_bracketed(),))
        return self.resolve(text)

    def _parse_bracketed(self) -> Node:
        node = self._parse_sum()
        if not self._accept(")"):
            raise FormulaError("a bracket is not closed")
        return node
