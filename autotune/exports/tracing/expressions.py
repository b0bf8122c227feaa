"""Terms as C++ expressions. The functions that they call are in `data/select.h.j2`."""

from collections.abc import Mapping
from enum import IntEnum, auto
from typing import NamedTuple

from autotune.exports.tracing.terms import Op, Term, Value, negation, parts


class Grip(IntEnum):
    """How tightly an expression holds together. Bits get brackets everywhere, as compilers ask."""

    BITS = auto()
    LOGIC = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    ATOM = auto()


class Spelt(NamedTuple):
    text: str
    grip: Grip = Grip.ATOM


_INFIX = {
    Op.ADD: ("+", Grip.SUM),
    Op.SUB: ("-", Grip.SUM),
    Op.MUL: ("*", Grip.PRODUCT),
    Op.DIV: ("/", Grip.PRODUCT),
    Op.MOD: ("%", Grip.PRODUCT),
    Op.BIT_AND: ("&", Grip.BITS),
    Op.BIT_OR: ("|", Grip.BITS),
    Op.AT_MOST: ("<=", Grip.COMPARISON),
    Op.EQUAL: ("==", Grip.COMPARISON),
    Op.AND: ("&&", Grip.LOGIC),
    Op.OR: ("||", Grip.LOGIC),
}
_OPPOSITES = {"<=": ">", "==": "!=", "&&": "||", "||": "&&"}


def spelt(value: Value, named: Mapping[Term, str]) -> Spelt:
    def operand(each: Value, least: int) -> str:
        text, grip = spelt(each, named)
        return text if grip >= least else f"({text})"

    def infix(a: Value, sign: str, b: Value, grip: Grip) -> Spelt:
        right = Grip.ATOM if grip is Grip.BITS else grip + 1
        left = grip if grip in (Grip.SUM, Grip.PRODUCT) else right
        first = operand(a, left)
        if grip is Grip.LOGIC and sign in first and _OPPOSITES[sign] not in first:
            first = spelt(a, named).text
        return Spelt(f"{first} {sign} {operand(b, right)}", grip)

    def called(function: str, *args: Value) -> Spelt:
        return Spelt(f"{function}({', '.join(spelt(each, named).text for each in args)})")

    if isinstance(value, int):
        return Spelt(str(value))
    if value in named or value.op is Op.INPUT:
        return Spelt(named.get(value, value.name))
    match value.op, value.args:
        case Op.NOT, (Term(op=op, args=(a, b)) as inner,) if op in _INFIX and inner not in named:
            sign, grip = _INFIX[op]
            a, b = map(negation, (a, b)) if grip is Grip.LOGIC else (a, b)
            return infix(a, _OPPOSITES[sign], b, grip)
        case Op.NOT, (inner,):
            return Spelt(f"!{operand(inner, Grip.ATOM)}")
        case Op.ADD, (a, int(b)) if b < 0:
            return infix(a, "-", -b, Grip.SUM)
        case Op.MUL, (a, b) if a not in named and parts(a, Op.CEIL_DIV)[1:] == (b,):
            return called("AlignUp", *parts(a, Op.CEIL_DIV))
        case op, (a, b) if op in _INFIX:
            return infix(a, _INFIX[op][0], b, _INFIX[op][1])
    return called(value.op.name.title().replace("_", ""), *value.args)
