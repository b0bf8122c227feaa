"""Interval analysis: the least and the most of each term, given the conditions met so far."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from autotune.exports.tracing.terms import LIMIT, Op, Term, Value
from cost_models.arith import cdiv


class DeadEnd(BaseException):
    """No call gets a tiling this way. An `except Exception` in a template does not stop it."""


class Interval(NamedTuple):
    least: int = -LIMIT
    most: int = LIMIT

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.least, other.least), min(self.most, other.most))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(min(self.least, other.least), max(self.most, other.most))

    def lies_in(self, other: "Interval") -> bool:
        return other.least <= self.least and self.most <= other.most

    @property
    def size(self) -> int:
        return max(self.most - self.least + 1, 0)

    @property
    def reach(self) -> int:
        return max(-self.least, self.most)


ANY, TRUE, FALSE, EITHER = Interval(), Interval(1, 1), Interval(0, 0), Interval(0, 1)


class Facts:
    def __init__(self, inputs: Mapping[Term, Interval]) -> None:
        self._told, self._derived = dict(inputs), dict[Term, Interval]()

    def of(self, value: Value) -> Interval:
        if isinstance(value, int):
            return Interval(value, value)
        if value not in self._derived:
            found = bounds(value.op, *map(self.of, value.args)) & self._told.get(value, ANY)
            if not found.size:
                raise DeadEnd
            self._derived[value] = found
        return self._derived[value]

    def settled(self, value: Value) -> Value:
        """A number, if it can be only one."""
        least, most = self.of(value)
        return least if least == most else value

    def narrow(self, value: Value, to: Interval) -> None:
        if not (narrowed := (known := self.of(value)) & to).size:
            raise DeadEnd
        if isinstance(value, Term) and narrowed != known:
            self._told[value] = narrowed
            self._derived.clear()
            for operand, implied in self._implied(value, narrowed):
                self.narrow(operand, implied)

    def _implied(self, value: Term, result: Interval) -> Iterator[tuple[Value, Interval]]:
        """What a result says of its operands."""
        if value.op is Op.NOT:
            yield value.args[0], bounds(Op.NOT, result)
        if len(value.args) != 2:
            return
        (a, b), (x, y), (least, most) = value.args, map(self.of, value.args), result
        both = (a, x, y), (b, y, x)
        match value.op:
            case Op.AT_MOST if result == TRUE:
                yield from ((a, Interval(most=y.most)), (b, Interval(least=x.least)))
            case Op.AT_MOST:
                yield from ((a, Interval(least=y.least + 1)), (b, Interval(most=x.most - 1)))
            case Op.EQUAL if result == TRUE:
                yield from ((a, y), (b, x))
            case Op.EQUAL if y.size == 1:
                yield a, Interval(x.least + (x.least == y.least), x.most - (x.most == y.most))
            case Op.AND | Op.MIN:
                yield from ((operand, Interval(least=least)) for operand in (a, b))
            case Op.OR | Op.MAX:
                yield from ((operand, Interval(most=most)) for operand in (a, b))
            case Op.ADD:
                yield from ((operand, bounds(Op.SUB, result, other)) for operand, _, other in both)
            case Op.MUL if min(x.least, y.least) > 0:
                for operand, _, other in both:
                    yield operand, Interval(cdiv(least, other.most), most // other.least)
            case Op.DIV:
                yield a, Interval(least * y.least, (most + 1) * y.most - 1)


def bounds(op: Op, *operands: Interval) -> Interval:
    """Of an operation's result, before it is held to `LIMIT`. Divisors are known not to be 0."""
    x, y, z = (*operands, ANY, ANY, ANY)[:3]
    divisor = y & Interval(least=1)
    match op:
        case Op.ADD:
            return Interval(x.least + y.least, x.most + y.most)
        case Op.SUB:
            return Interval(x.least - y.most, x.most - y.least)
        case Op.MUL:
            return _corners(int.__mul__, x, y)
        case Op.DIV | Op.FLOOR_DIV | Op.CEIL_DIV if y.least >= 0 < y.most:
            return _corners(cdiv if op is Op.CEIL_DIV else int.__floordiv__, x, divisor)
        case Op.FLOOR_DIV | Op.CEIL_DIV:
            return Interval(-x.reach, x.reach)
        case Op.MOD if x.size == y.size == 1 and y.least:
            return _corners(int.__mod__, x, y)
        case Op.MOD:
            return Interval(0, min(x.most, y.most - 1))
        case Op.FLOOR_MOD:
            return Interval(min(y.least + 1, 0), max(y.most - 1, 0))
        case Op.LAST_PIECE:
            return Interval(1, min(x.most, y.most))
        case Op.MIN | Op.AND:
            return _corners(min, x, y)
        case Op.MAX | Op.OR:
            return _corners(max, x, y)
        case Op.WHERE:
            return {TRUE: y, FALSE: z}.get(x, y | z)
        case Op.BIT_AND if max(x.least, y.least) >= 0:
            return Interval(0, min(side.most for side in (x, y) if side.least >= 0))
        case Op.BIT_OR if min(x.least, y.least) >= 0:
            return Interval(max(x.least, y.least), 2 ** (x | y).most.bit_length() - 1)
        case Op.BIT_LENGTH:
            return Interval(max(x.least, 0).bit_length(), x.reach.bit_length())
        case Op.POW2:
            return Interval(2**x.least, 2**x.most)
        case Op.AT_MOST:
            return Interval(int(x.most <= y.least), int(x.least <= y.most))
        case Op.EQUAL:
            return Interval(int((x | y).size == 1), int((x & y).size > 0))
        case Op.NOT:
            return Interval(1 - x.most, 1 - x.least)
        case Op.SUM_FITS | Op.PRODUCT_FITS:
            return EITHER
    return ANY


def _corners(function: Callable[[int, int], int], x: Interval, y: Interval) -> Interval:
    results = [function(a, b) for a in x for b in y]
    return Interval(min(results), max(results))
