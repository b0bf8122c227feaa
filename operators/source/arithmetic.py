"""Integer arithmetic as a kernel file or a C++ constant writes it. Nothing is ever executed."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from cost_models.arith import align_up, cdiv
from cost_models.errors import CaseError

Value: TypeAlias = int | tuple[int, ...]

_LARGEST = 2**64
_OPERATORS: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda value, bits: value << min(bits, 65),
    ast.RShift: operator.rshift,
    ast.Pow: lambda base, power: base ** min(power, 65),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "ceil_div": cdiv,
    "align_up": align_up,
    "prod": math.prod,
    "len": len,
}


def names_in(text: str) -> set[str]:
    names = {node.id for node in ast.walk(_parsed(text)) if isinstance(node, ast.Name)}
    return names - set(_FUNCTIONS)


def evaluate(text: str, look_up: Callable[[str], Value]) -> Value:
    """`/` rounds down. A list, such as `shape`, takes an index, a slice or a list of indices."""

    def value(node: ast.AST | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value=int() as number):
                return number
            case ast.Name(id=name):
                return look_up(name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](whole(left), whole(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](whole(operand))
            case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(value, arguments))
            case ast.Slice(first, last, step):
                return slice(value(first), value(last), value(step))
            case ast.Subscript(listed, index):
                values, at = value(listed), value(index)
                return tuple(values[n] for n in at) if isinstance(at, tuple) else values[at]
        raise ValueError("it is not integer arithmetic")

    def whole(node: ast.AST) -> int:
        if not isinstance(number := value(node), int) or abs(number) > _LARGEST:
            raise ValueError(f"{ast.unparse(node)} is not a whole number of 64 bits")
        return number

    try:
        result = value(_parsed(text))
    except (ArithmeticError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise CaseError(f"cannot work out {text!r}: {error}") from None
    if not isinstance(result, int | tuple):
        raise CaseError(f"cannot work out {text!r}: it is not a whole number")
    return result


def _parsed(text: str) -> ast.expr:
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise CaseError(f"cannot work out {text!r}: it is not integer arithmetic") from None
