"""Integer arithmetic on a family's axes, for one shape, an array of shapes, or symbols."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from cost_models.arith import Amount, cdiv
from cost_models.errors import CaseError

Axes: TypeAlias = Mapping[str, Amount]
"""A value for each named axis."""

MAX_CHARACTERS = 200

_OPERATORS: Mapping[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def value_of(formula: str, axes: Axes) -> Amount:
    """It takes + - * / % and ceil_div, and `/` rounds down."""
    try:
        return _compiled(formula)(axes)
    except ZeroDivisionError:
        raise CaseError(f"{formula} divides by 0") from None


def names_in(formula: str) -> list[str]:
    _compiled(formula)
    names = (node.id for node in ast.walk(parsed(formula)) if isinstance(node, ast.Name))
    return [name for name in dict.fromkeys(names) if name != "ceil_div"]


def parsed(formula: str) -> ast.expr:
    try:
        return ast.parse(formula.strip()[: MAX_CHARACTERS + 1], mode="eval").body
    except (SyntaxError, ValueError):
        raise _refusal(formula) from None


def _refusal(formula: str) -> CaseError:
    return CaseError(f"{formula[:60]!r} is not a length: use numbers, names, + - * and //")


@lru_cache(maxsize=1024)
def _compiled(formula: str) -> Callable[[Axes], Amount]:
    def compiled(node: ast.expr) -> Callable[[Axes], Amount]:
        match node:
            case ast.Constant(value=int() as number) if number < 2**62:
                return lambda _: number
            case ast.Name(id=name) if name != "ceil_div":
                return operator.itemgetter(name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                function = _OPERATORS[type(op)]
            case ast.Call(ast.Name(id="ceil_div"), [left, right], []):
                function = cdiv
            case _:
                raise _refusal(formula)
        first, second = compiled(left), compiled(right)
        return lambda axes: function(first(axes), second(axes))

    if len(formula) > MAX_CHARACTERS:
        raise _refusal(formula)
    return compiled(parsed(formula))
