"""A number that is not known yet, which templates can use as they use an `int`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from autotune.exports.tracing.algebra import Algebra
from autotune.exports.tracing.route import TracedRoute
from autotune.exports.tracing.terms import Term, TraceError, Value
from cost_models.arith import Amount, Symbolic, where

MAX_VALUES = 16
"""Where Python needs a real `int`, each value is a route of its own."""

_Operation = Callable[..., Value]
_UFUNCS: Mapping[np.ufunc, _Operation] = {
    np.add: Algebra.add,
    np.subtract: Algebra.sub,
    np.multiply: Algebra.mul,
    np.floor_divide: Algebra.floordiv,
    np.remainder: Algebra.mod,
    np.power: Algebra.power,
    np.negative: Algebra.negative,
    np.absolute: Algebra.absolute,
    np.minimum: Algebra.minimum,
    np.maximum: Algebra.maximum,
    np.bitwise_and: Algebra.bit_and,
    np.bitwise_or: Algebra.bit_or,
    np.left_shift: Algebra.shift_left,
    np.right_shift: Algebra.shift_right,
    np.less: Algebra.less,
    np.less_equal: Algebra.at_most,
    np.greater: Algebra.greater,
    np.greater_equal: Algebra.at_least,
    np.equal: Algebra.equal,
    np.not_equal: Algebra.unequal,
    np.logical_and: Algebra.both,
    np.logical_or: Algebra.one_of,
    np.logical_not: Algebra.falsity,
}


class Deferred(NamedTuple):
    """Stands for the struct that an `out_of_line` function gives."""

    function: Callable[..., Any]
    arguments: Sequence[Amount]


def _forward(operation: _Operation) -> Callable[..., Any]:
    return lambda self, *others: self.applied(operation, self, *others)


def _both_ways(operation: _Operation) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _forward(operation), lambda self, other: self.applied(operation, other, self)


def _refused(problem: str) -> Callable[..., Any]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TraceError(problem)

    return refuse


class Symbol(Symbolic):
    def __init__(self, route: TracedRoute, term: Term) -> None:
        self.route, self.term = route, term

    __add__, __radd__ = _both_ways(Algebra.add)
    __sub__, __rsub__ = _both_ways(Algebra.sub)
    __mul__, __rmul__ = _both_ways(Algebra.mul)
    __floordiv__, __rfloordiv__ = _both_ways(Algebra.floordiv)
    __mod__, __rmod__ = _both_ways(Algebra.mod)
    __pow__, __rpow__ = _both_ways(Algebra.power)
    __and__, __rand__ = _both_ways(Algebra.bit_and)
    __or__, __ror__ = _both_ways(Algebra.bit_or)
    __lshift__, __rlshift__ = _both_ways(Algebra.shift_left)
    __rshift__, __rrshift__ = _both_ways(Algebra.shift_right)
    __lt__, __gt__ = _both_ways(Algebra.less)
    __le__, __ge__ = _both_ways(Algebra.at_most)
    __eq__, __ne__ = _forward(Algebra.equal), _forward(Algebra.unequal)
    __neg__, __abs__ = _forward(Algebra.negative), _forward(Algebra.absolute)
    bit_length = _forward(Algebra.bit_length)

    __truediv__ = __rtruediv__ = _refused("/ gives a float: use // or cdiv")
    __float__ = _refused("it makes a float, and only whole numbers are traced")
    __invert__ = _refused("~ differs between bool and NumPy: use np.logical_not")
    __xor__ = __rxor__ = _refused("^ is not traced: for conditions, use !=")

    def __divmod__(self, other: Amount) -> tuple[Amount, Amount]:
        return self // other, self % other

    def __rdivmod__(self, other: Amount) -> tuple[Amount, Amount]:
        return other // self, other % self

    def __bool__(self) -> bool:
        return self.route.decide(self.route.algebra.truth(plain_value(self)))

    def __index__(self) -> int:
        least, most = self.route.facts.of(self.term)
        if most - least >= MAX_VALUES:
            raise TraceError(
                f"it needs a real int, as int(), range(), an index or a key does, of a value that "
                f"runs from {least} to {most}"
            )
        return next((value for value in range(least, most) if self == value), most)

    def __hash__(self) -> int:
        return hash(self.__index__())

    def __format__(self, _: str) -> str:
        return "..."

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Amount, **more: Any) -> Amount:
        if ufunc is np.divmod:
            return args[0] // args[1], args[0] % args[1]
        if ufunc not in _UFUNCS or method != "__call__" or more:
            raise TraceError(f"np.{ufunc.__name__} is not traced")
        return self.applied(_UFUNCS[ufunc], *args)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Amount:
        match function, args:
            case _ if keywords:
                raise TraceError(f"np.{function.__name__} is not traced with keywords")
            case np.where, (condition, a, b):
                return self.applied(Algebra.where, condition, a, b)
            case np.any | np.all, (value,):
                return value != 0
            case np.clip, (value, least, most):
                return np.minimum(np.maximum(value, least), most)
            case np.isin, (value, options):
                return reduce(np.logical_or, (value == option for option in options), False)
            case np.select, (conditions, choices, default):
                pairs = reversed(list(zip(conditions, choices, strict=True)))
                return reduce(lambda rest, pair: where(pair[0], pair[1], rest), pairs, default)
        raise TraceError(f"np.{function.__name__} is not traced")

    def deferred(self, function: Callable[..., Any], arguments: Sequence[Amount]) -> Deferred:
        return Deferred(function, arguments)

    def applied(self, operation: _Operation, *operands: Amount) -> Amount:
        route = self.route
        result = route.facts.settled(operation(route.algebra, *map(plain_value, operands)))
        if isinstance(result, int):
            return result
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__") in (__name__, Symbolic.__module__):
            frame = frame.f_back
        if frame:
            route.frames[frame] = result
        return Symbol(route, result)


def plain_value(amount: Amount) -> Value:
    """A symbol's term, or a number as an `int`."""
    if isinstance(amount, Symbol):
        return amount.route.facts.settled(amount.term)
    if isinstance(amount, int) or (np.ndim(amount) == 0 and np.asarray(amount).dtype.kind in "biu"):
        return int(amount)
    raise TraceError(f"it computes with {type(amount).__name__}, and only whole numbers are traced")
