"""Routines as C++ functions, with a named constant for each term that is shared or long."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from autotune.exports.tracing.expressions import spelt
from autotune.exports.tracing.program import (
    Body,
    Guard,
    Invocation,
    Routine,
    Statement,
    Turn,
    Write,
    statements,
)
from autotune.exports.tracing.terms import Op, Term, Value, negation
from operators.structs import Struct

_LONGEST_OPERAND, _LONGEST_VALUE, _LONGEST_LINE = 48, 88, 116
_RESERVED_WORDS = """
    alignas alignof and asm assert auto bitand bitor bool break call case catch char class compl
    concept const consteval constexpr constinit continue data decltype default delete detail do
    double else enum errno explicit export extern false float for friend goto if inline int linux
    long mutable namespace new noexcept not nullptr operator or platform private protected public
    register requires return short signed sizeof static stderr stdin stdout storage struct switch
    table template this throw true try typedef typeid typename union unix unsigned using virtual
    void volatile while xor
"""
_NOUNS = {
    Op.ADD: "sum",
    Op.SUB: "rest",
    Op.MUL: "product",
    Op.DIV: "quotient",
    Op.FLOOR_DIV: "quotient",
    Op.CEIL_DIV: "pieces",
    Op.MOD: "remainder",
    Op.FLOOR_MOD: "remainder",
    Op.LAST_PIECE: "last_piece",
    Op.MIN: "smaller",
    Op.MAX: "larger",
    Op.WHERE: "chosen",
}


class Printed(NamedTuple):
    name: str
    comment: Sequence[str]
    parameters: Mapping[str, str]
    """The inputs that it reads, with their names in C++."""
    struct: type[Struct] | None
    is_part: bool
    lines: Sequence[str]


def printed(routines: Iterable[Routine], quoted: Callable[[str], str]) -> list[Printed]:
    """Of routines that come callees first. `quoted` makes text safe in a comment."""
    done: dict[Routine, Printed] = {}
    for routine in routines:
        stem = "".join(word.title() for word in re.findall("[A-Za-z0-9]+", routine.name))
        name = _unused(stem, [each.name for each in done.values()])
        done[routine] = _Printer(routine, done, quoted).function(name)
    return list(done.values())


def _unused(stem: str, taken: Iterable[str]) -> str:
    taken = {*taken, *_RESERVED_WORDS.split()}
    return next(name for n in count(1) if (name := stem + f"_{n}" * (n > 1)) not in taken)


class _Printer:
    def __init__(
        self, routine: Routine, callees: Mapping[Routine, Printed], quoted: Callable[[str], str]
    ) -> None:
        self._routine, self._callees, self._quoted = routine, callees, quoted
        every = list(statements(routine.body))
        fields = {s.value: _snake(s.target) for s in reversed(every) if isinstance(s, Write)}
        calls = [s for s in every if isinstance(s, Invocation) and s.target == "storage"]
        self._knobs = {value: name for s in calls for name, value in reversed(s.arguments)}
        self._names: dict[object, str] = dict(
            [*fields.items(), *routine.names.items(), *self._knobs.items()]
        )

    def function(self, name: str) -> Printed:
        routine, body = self._routine, self._routine.body or ()
        read = {each.name: each for each in self._uses(body, {}) if each.op is Op.INPUT}
        named: dict[Term, str] = {}
        for each in (read[n] for n in routine.inputs if n in read and n.isidentifier()):
            named[each] = self._new_name(each.name, named)
        parameters = {each.name: spelling for each, spelling in named.items()}
        lines = list(self._block(body, named, is_last=True))
        comment = list(map(self._quoted, textwrap.wrap(routine.comment, _LONGEST_LINE - 8)))
        return Printed(name, comment, parameters, routine.struct, routine.is_part, lines)

    def _block(self, body: Body, outer: Mapping[Term, str], *, is_last: bool) -> Iterator[str]:
        """The last block of a function returns."""
        named, uses = dict(outer), self._uses(body, outer)
        for number, statement in enumerate(body, 1):
            for value in self._values(statement):
                yield from self._constants(value, named, uses, _LONGEST_VALUE)
            returns = is_last and number == len(body) and isinstance(statement, Invocation | Turn)
            yield from self._statement(statement, named, returns=returns)
            if returns:
                return
        if is_last:
            yield "return true;"

    def _statement(
        self, statement: Statement, named: Mapping[Term, str], *, returns: bool
    ) -> Iterator[str]:
        def text(value: Value) -> str:
            return spelt(value, named).text

        match statement:
            case Guard(condition, reason):
                line, note = f"if ({text(negation(condition))}) return false;", self._quoted(reason)
                if reason and len(line + note) > _LONGEST_LINE:
                    yield from (f"// {note}", line)
                else:
                    yield f"{line}  // {note}" if reason else line
            case Write(target, tuple() as values, is_checked):
                put = f"PutAll({target}, {{{', '.join(map(text, values))}}})"
                yield f"if (!{put}) return false;" if is_checked else f"{put};"
            case Write(target, Term() | int() as value, True):
                yield f"if (!Put({target}, {text(value)})) return false;"
            case Write(target, Term() | int() as value, _):
                yield f"{target} = {text(value)};"
            case Invocation(routines, arguments, target):
                given, calls = dict(arguments), []
                for callee in map(self._callees.__getitem__, routines):
                    passed = (
                        f"/*{spelling}*/ " * isinstance(given[name], int) + text(given[name])
                        for name, spelling in callee.parameters.items()
                    )
                    calls.append(f"{callee.name}({', '.join([*passed, target])})")
                refused = " && ".join(f"!{call}" for call in calls)
                yield (
                    f"return {' || '.join(calls)};" if returns else f"if ({refused}) return false;"
                )
            case Turn(condition, then, otherwise):
                first, second = (
                    list(self._block(side or (), named, is_last=returns))
                    for side in (then, otherwise)
                )
                if returns and len(second) < len(first):  # the short side leaves early
                    condition, first, second = negation(condition), second, first
                yield from _if(text(condition), first, [] if returns else second)
                yield from second * returns

    def _constants(
        self, value: Value, named: dict[Term, str], uses: Counter[Term], longest: int
    ) -> Iterator[str]:
        """Declares those that a value needs and that are not in scope yet."""
        if isinstance(value, int) or value in named:
            return
        for operand in value.args:
            yield from self._constants(operand, named, uses, _LONGEST_OPERAND)
        text = spelt(value, named).text
        is_knob = value in self._knobs
        is_shared = uses[value] > 1 and value.op is not Op.INPUT and not value.is_condition
        if is_knob or is_shared or (len(text) > longest and value.op is not Op.NOT):
            noun = "holds" if value.is_condition else _NOUNS.get(value.op, "bits")
            named[value] = self._new_name(self._names.get(value, noun), named)
            yield f"const {'bool' if value.is_condition else 'Int'} {named[value]} = {text};"

    def _uses(self, body: Body, named: Mapping[Term, str]) -> Counter[Term]:
        uses = Counter[Term]()
        pending = [value for statement in statements(body) for value in self._values(statement)]
        while pending:
            if isinstance(value := pending.pop(), Term) and value not in named:
                uses[value] += 1
                pending += value.args * (uses[value] == 1)
        return uses

    def _values(self, statement: Statement) -> Sequence[Value]:
        match statement:
            case Write(value=value):
                return value if isinstance(value, tuple) else [value]
            case Invocation(routines, arguments):
                taken = [self._callees[routine].parameters for routine in routines]
                return [value for names in taken for name, value in arguments if name in names]
        return [statement.condition]

    @staticmethod
    def _new_name(wanted: str, named: Mapping[Term, str]) -> str:
        """It starts in lower case, as no function or type does."""
        stem = wanted.lstrip("_")
        return _unused(stem if re.fullmatch(r"[a-z]\w*", stem, re.A) else "value", named.values())


def _snake(target: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", target.rpartition(".")[2]).lower()


def _if(condition: str, then: Sequence[str], otherwise: Sequence[str]) -> Iterator[str]:
    if len(then) == 1 and then[0].startswith("return") and not otherwise:
        yield f"if ({condition}) {then[0]}"
        return
    for opening, lines in ((f"if ({condition}) {{", then), ("} else {", otherwise)):
        yield from [opening] * bool(lines)
        yield from (f"    {line}" for line in lines)
    yield "}"
