"""Evaluates formulas on columns.

Sums, differences and constant multiples of columns stay exact. Anything else is computed in
float64, and is NaN outside its domain.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from linfit.expressions.functions import FUNCTIONS
from linfit.expressions.parser import Leaf, Node, Operation
from linfit.numeric.array_types import Floats
from linfit.numeric.rational_array import RationalArray
from linfit.numeric.rounding import divide_or_none
from linfit.parsing.fields import Field

type Value = RationalArray | Floats | Fraction  # A Fraction is the same in every row.

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_MULTIPLIED_POWERS = 1, 2, 3, 4  # These are computed by repeated multiplication.
_MAX_CONSTANT_BITS = 400


class Evaluator:
    def __init__(self, get_leaf: Callable[[Leaf], RationalArray | Floats], row_count: int) -> None:
        self._get_leaf, self._row_count = get_leaf, row_count

    def evaluate(self, node: Node) -> Value:
        if isinstance(node, Fraction):
            return node
        if isinstance(node, Field) and node.scale != 1:
            column = self._get_leaf(node)
            return (
                column.multiply(node.scale)
                if isinstance(column, RationalArray)
                else column * float(node.scale)
            )
        if not isinstance(node, Operation):
            return self._get_leaf(node)
        operands = [self.evaluate(operand) for operand in node.operands]
        exact = _apply_exactly(node.name, *operands) if node.name in _ARITHMETIC else None
        return self._apply_to_floats(node.name, operands) if exact is None else exact

    def to_floats(self, value: Value) -> Floats:
        if isinstance(value, Fraction):
            rounded = divide_or_none(*value.as_integer_ratio())
            return np.full(self._row_count, math.nan if rounded is None else rounded)
        return value.to_floats() if isinstance(value, RationalArray) else value

    @np.errstate(all="ignore")
    def differentiate(self, node: Node, variable: Leaf) -> tuple[Floats, Floats]:
        """Return the values, and the derivative with respect to one column or variable."""
        if not isinstance(node, Operation):
            return self.to_floats(self.evaluate(node)), np.full(
                self._row_count, float(node == variable)
            )
        (u, du), *others = (self.differentiate(operand, variable) for operand in node.operands)
        v, dv = others[0] if others else (u, du)
        f = self._apply_to_floats(node.name, [u, v] if others else [u])
        derivatives: dict[str, Callable[[], Floats]] = {
            "+": lambda: du + dv,
            "-": lambda: du - dv,
            "*": lambda: du * v + u * dv,
            "/": lambda: (du - f * dv) / v,
            "^": lambda: (
                np.where(du, v * u ** (v - 1) * du, 0) + np.where(dv, f * np.log(u) * dv, 0)
            ),
        }
        is_constant = (du == 0) & (dv == 0)  # A constant sqrt(0) must not make the derivative NaN.
        derivative = (
            derivatives[node.name]() if others else du * FUNCTIONS[node.name].differentiate(u, f)
        )
        return f, np.where(is_constant, 0, _replace_infinities(derivative))

    @np.errstate(all="ignore")
    def _apply_to_floats(self, name: str, operands: list[Value]) -> Floats:
        first = self.to_floats(operands[0])
        if len(operands) == 1:
            result = FUNCTIONS[name].evaluate(first)
        elif name in _ARITHMETIC:
            result = _ARITHMETIC[name](first, self.to_floats(operands[1]))
        elif isinstance(power := operands[1], Fraction) and power in _MULTIPLIED_POWERS:
            result = first
            for _ in range(int(power) - 1):
                result = result * first
        else:
            result = first ** self.to_floats(power)
        return _replace_infinities(result)


def _replace_infinities(values: Floats) -> Floats:
    """Return NaN for each infinity, so that 1/(1/0) is not 0."""
    return (
        np.where(is_infinite, math.nan, values)
        if (is_infinite := np.isinf(values)).any()
        else values
    )


def _apply_exactly(name: str, left: Value, right: Value) -> Value | None:
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return None
    if isinstance(right, Fraction):
        bit_count = max(right.numerator.bit_length(), right.denominator.bit_length())
        if (name == "/" and not right) or bit_count > _MAX_CONSTANT_BITS:
            return None
        if isinstance(left, Fraction):
            constant: Fraction = _ARITHMETIC[name](left, right)
            return constant
        if name in "+-":
            return left.add(right if name == "+" else -right)
        return left.multiply(right if name == "*" else 1 / right)
    if name in "+-":
        return (right if name == "+" else right.multiply(-1)).add(left)
    return right.multiply(left) if name == "*" and isinstance(left, Fraction) else None
