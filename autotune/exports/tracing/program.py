"""What tracing yields: routines that check, branch and write fields, and say if they succeeded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from autotune.exports.tracing.facts import Interval
from autotune.exports.tracing.terms import Term, Value, negation
from operators.structs import Struct


@dataclass(frozen=True)
class Guard:
    """The routine fails unless this holds."""

    condition: Value
    reason: str = field(default="", compare=False)


@dataclass(frozen=True)
class Write:
    target: str
    value: Value | tuple[Value, ...]
    is_checked: bool
    """Whether it might not fit its field, which then fails the routine."""


@dataclass(frozen=True)
class Invocation:
    """The routine fails unless one of these fills the target. Each is given what it takes."""

    routines: tuple["Routine", ...]
    arguments: tuple[tuple[str, Value], ...]
    target: str = "storage"


@dataclass(frozen=True)
class Turn:
    condition: Value
    then: "Body | None"
    otherwise: "Body | None"


Statement: TypeAlias = Guard | Write | Invocation | Turn
Body: TypeAlias = tuple[Statement, ...]


@dataclass(eq=False)
class Routine:
    name: str
    comment: str
    run: Callable[..., None]
    """The Python that it comes from, of a route and its inputs."""
    is_part: bool = False
    """Whether it fills a nested struct, not a `Storage`."""
    inputs: dict[str, Interval] = field(default_factory=dict)
    """What its callers may give it."""
    body: Body | None = None
    """None if it always fails."""
    struct: type[Struct] | None = None
    names: dict[Term, str] = field(default_factory=dict)


def tidied(body: Body | None) -> Body | None:
    """Without what is bound to fail, and with what both sides of a turn do written once.

    The routines that it calls must be tidy already.
    """
    kept: list[Statement] = []
    for statement in body or ():
        match statement:
            case Invocation(routines, arguments, target):
                if not (useful := _useful(routines)):
                    return None
                kept.append(Invocation(useful, arguments, target))
            case Turn(condition, then, otherwise):
                joined = _joined(condition, tidied(then), tidied(otherwise))
                if joined is None:
                    return None
                kept += joined
            case _:
                kept.append(statement)
    return None if body is None else tuple(kept)


def _useful(routines: Sequence[Routine]) -> tuple[Routine, ...]:
    useful = []
    for routine in routines:
        if routine.body is not None:
            useful.append(routine)
            if not _can_fail(routine.body):
                break
    return tuple(useful)


def _can_fail(body: Body | None) -> bool:
    return any(
        isinstance(each, Guard)
        or (isinstance(each, Write) and each.is_checked)
        or (isinstance(each, Invocation) and _can_fail(each.routines[-1].body))
        for each in statements(body)
    )


def _joined(condition: Value, then: Body | None, otherwise: Body | None) -> Body | None:
    """Guards only move up and writes only down, so none is worked out before it is safe."""
    if then is None:
        return None if otherwise is None else (Guard(negation(condition)), *otherwise)
    if otherwise is None:
        return Guard(condition), *then
    if then == otherwise:
        return then
    if then and then[:1] == otherwise[:1] and isinstance(then[0], Guard):
        return then[0], *(_joined(condition, then[1:], otherwise[1:]) or ())
    shared = [each for each in then if isinstance(each, Write | Invocation) and each in otherwise]
    then, otherwise = (tuple(s for s in side if s not in shared) for side in (then, otherwise))
    if not then:
        condition, then, otherwise = negation(condition), otherwise, then
    return (Turn(condition, then, otherwise), *shared) if then else tuple(shared)


def statements(body: Body | None) -> Iterator[Statement]:
    """Those within its turns too."""
    for statement in body or ():
        yield statement
        if isinstance(statement, Turn):
            yield from statements(statement.then)
            yield from statements(statement.otherwise)


def callees_first(root: Routine) -> list[Routine]:
    found: dict[Routine, None] = {}

    def visit(routine: Routine) -> None:
        calls = (each for each in statements(routine.body) if isinstance(each, Invocation))
        for callee in (callee for each in calls for callee in each.routines):
            if callee not in found:
                visit(callee)
        found[routine] = None

    visit(root)
    return list(found)
