"""Integer expressions. Equal ones are one object, so common subexpressions find themselves."""

from enum import Enum, auto
from typing import TypeAlias
from weakref import WeakValueDictionary

from cost_models.errors import AutotuneError

LIMIT = 2**62 - 1
"""No value passes this either way, so the sum of any two fits 64 bits."""


class TraceError(AutotuneError):
    """Python that has no counterpart in a generated `Select`."""


class Op(Enum):
    INPUT = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    MOD = auto()
    """It and DIV have no negative operand, so C++ rounds them as Python does."""
    FLOOR_DIV = auto()
    FLOOR_MOD = auto()
    CEIL_DIV = auto()
    LAST_PIECE = auto()
    """What the last piece holds, of a positive length in pieces of a positive size."""
    MIN = auto()
    MAX = auto()
    WHERE = auto()
    BIT_AND = auto()
    BIT_OR = auto()
    BIT_LENGTH = auto()
    POW2 = auto()
    # The rest are true or false.
    AT_MOST = auto()
    EQUAL = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    SUM_FITS = auto()
    PRODUCT_FITS = auto()


class Term:
    __slots__ = ("__weakref__", "args", "name", "op")

    def __init__(self, op: Op, args: tuple["Value", ...], name: str) -> None:
        self.op, self.args, self.name = op, args, name

    @property
    def is_condition(self) -> bool:
        return self.op.value >= Op.AT_MOST.value


Value: TypeAlias = Term | int

_MADE: WeakValueDictionary[tuple[object, ...], Term] = WeakValueDictionary()


def term(op: Op, *args: Value, name: str = "") -> Term:
    """Only an input has a name."""
    return _MADE.setdefault((op, name, *args), Term(op, args, name))


def parts(value: Value, op: Op) -> tuple[Value, ...]:
    """Its operands, if this operation made it."""
    return value.args if isinstance(value, Term) and value.op is op else ()


def negation(condition: Value) -> Value:
    if isinstance(condition, int):
        return int(not condition)
    return condition.args[0] if condition.op is Op.NOT else term(Op.NOT, condition)
