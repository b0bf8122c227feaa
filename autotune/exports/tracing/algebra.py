"""Python's integer operations on terms: simplified where possible, and guarded where necessary.

A term is made only once it is sure not to overflow or divide by 0, so the C++ may work it out
anywhere further along the same route.
"""

import math
from collections.abc import Callable

from autotune.exports.tracing.facts import ANY, EITHER, Facts, bounds
from autotune.exports.tracing.terms import LIMIT, Op, Term, TraceError, Value, negation, parts, term

_OVERFLOW = "a value would pass 62 bits"


class Algebra:
    """Operands come settled: one that can have a single value is that number."""

    def __init__(self, facts: Facts, require: Callable[[Value, str], None]) -> None:
        self._facts, self._require = facts, require

    # Arithmetic

    def add(self, a: Value, b: Value) -> Value:
        if isinstance(a, int):
            if isinstance(b, int):
                return a + b
            a, b = b, a
        if b == 0:
            return a
        match parts(a, Op.ADD):
            case inner, int(offset) if isinstance(b, int):
                return self.add(inner, offset + b)
        match parts(a, Op.WHERE):
            case condition, int(x), int(y) if isinstance(b, int):
                return self.where(condition, x + b, y + b)
        return self._fitted(Op.ADD, a, b)

    def sub(self, a: Value, b: Value) -> Value:
        if isinstance(b, int):
            return self.add(a, -b)
        if a is b:
            return 0
        match parts(b, Op.ADD):
            case same, int(offset) if same is a:
                return -offset
        if factors := parts(b, Op.MUL):
            for count, size in (factors, factors[::-1]):
                is_whole_pieces = parts(count, Op.ADD) == (term(Op.CEIL_DIV, a, size), -1)
                if is_whole_pieces and self._are_at_least(1, a, size):
                    return self._made(Op.LAST_PIECE, a, size)
        return self._fitted(Op.SUB, a, b)

    def mul(self, a: Value, b: Value) -> Value:
        if isinstance(a, int):
            if isinstance(b, int):
                return a * b
            a, b = b, a
        if b in (0, 1):
            return a if b else 0
        for flag, other in ((a, b), (b, a)):
            if isinstance(flag, Term) and flag.is_condition:
                return self.where(flag, other, 0)
        match parts(a, Op.WHERE):
            case condition, int(x), int(y) if b == -1:
                return self.where(condition, -x, -y)
        if b == -1 and (quotient := parts(a, Op.FLOOR_DIV)):  # as `cdiv` spells it
            return self._made(Op.CEIL_DIV, self.negative(quotient[0]), quotient[1])
        (rest, factor), (other, other_factor) = _factored(a), _factored(b)
        if isinstance(b, int) and factor != 1:
            return self.mul(rest, factor * b)
        if (factor, other_factor) != (1, 1):  # numbers go last, where they can cancel
            return self.mul(self.mul(rest, other), factor * other_factor)
        return self._fitted(Op.MUL, a, b)

    def negative(self, a: Value) -> Value:
        return self.mul(a, -1)

    def absolute(self, a: Value) -> Value:
        return self.maximum(a, self.negative(a))

    def floordiv(self, a: Value, b: Value) -> Value:
        self._require(self.unequal(b, 0), "a division by 0")
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        if b == 1:
            return a
        (rest, factor), (other, other_factor) = _factored(a), _factored(b)
        if rest is other:
            return factor // other_factor
        if isinstance(b, int) and (common := math.gcd(factor, b)) > 1:
            return self.floordiv(self.mul(rest, factor // common), b // common)
        return self._made(Op.DIV if self._are_at_least(0, a, b) else Op.FLOOR_DIV, a, b)

    def mod(self, a: Value, b: Value) -> Value:
        self._require(self.unequal(b, 0), "a division by 0")
        if isinstance(a, int) and isinstance(b, int):
            return a % b
        if a is b or (isinstance(b, int) and _factored(a)[1] % b == 0):
            return 0
        if not self._are_at_least(0, a, b):
            return self._made(Op.FLOOR_MOD, a, b)
        return a if self.less(a, b) == 1 else self._made(Op.MOD, a, b)

    def minimum(self, a: Value, b: Value) -> Value:
        return self._either(Op.MIN, a, b, self.at_most(a, b), self.at_most(b, a))

    def maximum(self, a: Value, b: Value) -> Value:
        return self._either(Op.MAX, a, b, self.at_most(b, a), self.at_most(a, b))

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        if isinstance(condition := self.truth(condition), int):
            return a if condition else b
        if condition.op is Op.NOT:
            return self.where(negation(condition), b, a)
        return a if a == b else self._made(Op.WHERE, condition, a, b)

    # Bits

    def bit_and(self, a: Value, b: Value) -> Value:
        if self._are_flags(a, b):
            return self.both(a, b)
        return a & b if isinstance(a, int) and isinstance(b, int) else self._bits(Op.BIT_AND, a, b)

    def bit_or(self, a: Value, b: Value) -> Value:
        if self._are_flags(a, b):
            return self.one_of(a, b)
        return a | b if isinstance(a, int) and isinstance(b, int) else self._bits(Op.BIT_OR, a, b)

    def bit_length(self, a: Value) -> Value:
        return a.bit_length() if isinstance(a, int) else self._made(Op.BIT_LENGTH, a)

    def shift_left(self, a: Value, bits: Value) -> Value:
        return self.mul(a, self.power(2, bits))

    def shift_right(self, a: Value, bits: Value) -> Value:
        return self.floordiv(a, self.power(2, bits))

    def power(self, a: Value, b: Value) -> Value:
        if isinstance(b, int) and 0 <= b <= LIMIT.bit_length():
            return self.mul(self.power(a, b - 1), a) if b else 1
        if a != 2:
            raise TraceError("a power must be of 2, or have a small and fixed exponent")
        self._require(self.both(self.at_most(0, b), self.less(b, LIMIT.bit_length())), _OVERFLOW)
        return self._made(Op.POW2, b)

    # Conditions

    def truth(self, a: Value) -> Value:
        return a if isinstance(a, Term) and a.is_condition else self.unequal(a, 0)

    def falsity(self, a: Value) -> Value:
        return negation(self.truth(a))

    def at_most(self, a: Value, b: Value) -> Value:
        if a == b or b in parts(a, Op.MIN) or a in parts(b, Op.MAX):
            return 1
        if isinstance(a, int) and isinstance(b, Term):  # one form, so that one fact settles both
            return negation(self.at_most(b, a - 1))
        return self._made(Op.AT_MOST, a, b)

    def at_least(self, a: Value, b: Value) -> Value:
        return self.at_most(b, a)

    def less(self, a: Value, b: Value) -> Value:
        return negation(self.at_most(b, a))

    def greater(self, a: Value, b: Value) -> Value:
        return negation(self.at_most(a, b))

    def equal(self, a: Value, b: Value) -> Value:
        return 1 if a == b else self._made(Op.EQUAL, *((b, a) if isinstance(a, int) else (a, b)))

    def unequal(self, a: Value, b: Value) -> Value:
        return negation(self.equal(a, b))

    def both(self, a: Value, b: Value) -> Value:
        a, b = self.truth(a), self.truth(b)
        return self._either(Op.AND, a, b, a == 0 or b in (1, a), b == 0 or a == 1)

    def one_of(self, a: Value, b: Value) -> Value:
        a, b = self.truth(a), self.truth(b)
        return self._either(Op.OR, a, b, a == 1 or b in (0, a), b == 1 or a == 0)

    def _either(self, op: Op, a: Value, b: Value, is_a: Value, is_b: Value) -> Value:
        return a if is_a == 1 else b if is_b == 1 else self._made(op, a, b)

    def _are_at_least(self, least: int, *values: Value) -> bool:
        return all(self._facts.of(value).least >= least for value in values)

    def _are_flags(self, *values: Value) -> bool:
        return all(self._facts.of(value).lies_in(EITHER) for value in values)

    def _bits(self, op: Op, a: Value, b: Value) -> Value:
        if not self._are_at_least(0, a) and not self._are_at_least(0, b):
            self._require(term(Op.SUM_FITS, a, b), _OVERFLOW)  # `a & b` is no less than their sum
        return self._made(op, a, b)

    def _fitted(self, op: Op, a: Value, b: Value) -> Value:
        if not bounds(op, self._facts.of(a), self._facts.of(b)).lies_in(ANY):
            fits = Op.PRODUCT_FITS if op is Op.MUL else Op.SUM_FITS
            self._require(self._made(fits, a, b), _OVERFLOW)
        return self._made(op, a, b)

    def _made(self, op: Op, *args: Value) -> Value:
        if op not in (Op.NOT, Op.AND, Op.OR):  # C++ would do sums of bools in 32 bits
            kept = op is Op.WHERE
            args = (*args[:kept], *map(_as_number, args[kept:]))
        made = self._facts.settled(term(op, *args))
        if isinstance(made, Term) and any(isinstance(a, int) and abs(a) > LIMIT for a in args):
            raise TraceError("a constant has more than 62 bits")
        return made


def _as_number(value: Value) -> Value:
    return term(Op.WHERE, value, 1, 0) if isinstance(value, Term) and value.is_condition else value


def _factored(value: Value) -> tuple[Value, int]:
    """As something times a number."""
    match parts(value, Op.MUL):
        case rest, int(factor):
            return rest, factor
    return value, 1
