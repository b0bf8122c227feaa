"""One run of a routine's Python, which takes one side at each branch that facts do not settle."""

from collections.abc import Sequence
from types import FrameType

from autotune.exports.tracing.algebra import Algebra
from autotune.exports.tracing.facts import FALSE, TRUE, DeadEnd, Facts
from autotune.exports.tracing.program import Guard, Routine, Statement
from autotune.exports.tracing.terms import Op, Term, TraceError, Value, term

MAX_TURNS = 100


class TracedRoute:
    """It takes the given sides first, and then each true one."""

    def __init__(self, routine: Routine, sides: Sequence[bool]) -> None:
        self.routine, self.sides = routine, list(sides)
        self.inputs = {name: term(Op.INPUT, name=name) for name in routine.inputs}
        self.facts = Facts({self.inputs[name]: ends for name, ends in routine.inputs.items()})
        self.algebra = Algebra(self.facts, self.require)
        self.conditions: list[Value] = []
        self.stretches: list[list[Statement]] = [[]]
        """What it does before each turn, and after the last."""
        self.frames: dict[FrameType, Term] = {}
        """Each Python call that made terms, with its last. Its variables lend them names."""

    def do(self, statement: Statement) -> None:
        self.stretches[-1].append(statement)

    def require(self, condition: Value, reason: str) -> None:
        if (condition := self.facts.settled(condition)) == 0:
            raise DeadEnd
        if condition != 1:
            self.do(Guard(condition, reason))
            self.facts.narrow(condition, TRUE)

    def decide(self, condition: Value) -> bool:
        if isinstance(condition := self.facts.settled(condition), int):
            return bool(condition)
        if (number := len(self.conditions)) == MAX_TURNS:
            raise TraceError(f"it branches over {MAX_TURNS} times, as a loop on a length would")
        if number == len(self.sides):
            self.sides.append(True)
        self.conditions.append(condition)
        self.stretches.append([])
        self.facts.narrow(condition, TRUE if self.sides[number] else FALSE)
        return self.sides[number]
