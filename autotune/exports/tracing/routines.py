"""`Selection.tiling` as routines: one for the tree, one a recipe, and one a template.

Recipes of one template share its routine, which takes their knobs as inputs. Only the knobs that
name an axis or an order are fixed in it, since the template's Python indexes with those.
"""

import dataclasses
import inspect
import struct
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import chain
from string import ascii_uppercase
from typing import Any

from autotune.exports.tracing.exploring import explored
from autotune.exports.tracing.facts import ANY, DeadEnd, Interval
from autotune.exports.tracing.program import Invocation, Routine, Write, callees_first, tidied
from autotune.exports.tracing.route import TracedRoute
from autotune.exports.tracing.symbol import Deferred, plain_value
from autotune.exports.tracing.terms import TraceError
from autotune.selection.formula import Axes, value_of
from autotune.selection.recipe import Recipe
from autotune.selection.selector import Selection, leaf_at
from autotune.selection.words import recipe_in_words
from cost_models.arith import Amount
from operators.case import MAX_ELEMENTS
from operators.knobs import Kind, Knobs
from operators.space import AnyTemplate
from operators.structs import U32, U64, Struct

_LAUNCH = {"tiling_key": U64, "block_dim": U32, "workspace_bytes": U64, "schedule_mode": U32}
_MAX_TRACES = 2000


def traced(selection: Selection) -> list[Routine]:
    """Callees first, so the last is the tree's. There are none if no shape gets a tiling."""
    family = selection.family
    if family.example.is_from_source:
        raise TraceError(f"{family.op} is a kernel from source, whose own host builds its tilings")
    try:
        root = _Tracer(selection).root()
    except TraceError as error:
        raise TraceError(
            f"{family.op} cannot be traced into C++: {error}. "
            'See "What can be traced" in docs/extending.md'
        ) from error
    for routine in callees_first(root):
        routine.body = tidied(routine.body)
    return [] if root.body is None else callees_first(root)


def length_name(keyword: str, position: int) -> str:
    return f"call.{keyword}.values[{position}]"


class _Tracer:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._family = selection, selection.family
        self._routines: dict[Hashable, Routine] = {}
        self._pending: dict[Routine, None] = {}

    def root(self) -> Routine:
        root = Routine("Choose", "", self._choose)
        for keyword, formulas in self._family.lengths.items():
            root.inputs |= {length_name(keyword, n): ANY for n in range(len(formulas))}
        self._pending[root] = None
        for _ in range(_MAX_TRACES):
            if not self._pending:
                return root
            del self._pending[routine := next(iter(self._pending))]
            routine.body = explored(routine)
        raise TraceError("an out_of_line function keeps calling itself")

    # The Python of each kind of routine

    def _choose(self, route: TracedRoute, lengths: Mapping[str, Amount]) -> None:
        """A length may be any 64 bits, so it is only compared until it is known to be in range.

        Recipes see whether the case is valid. Here its branches would each repeat the tree.
        """
        family, axes = self._family, {}
        for name, reading in family.readings.items():
            length = lengths[length_name(reading.keyword, reading.position)]
            least, most = (end * reading.scale + reading.offset for end in family.dims[name])
            is_inside = (length >= max(least, 1)) & (length <= min(most, MAX_ELEMENTS))
            _require(route, is_inside, f"{name} is outside its range")
            axes[name] = reading.axis(length)
        for keyword, formulas in family.lengths.items():
            for position, formula in enumerate(formulas):
                is_same = lengths[length_name(keyword, position)] == value_of(formula, axes)
                _require(route, is_same, "")
        numbers = dict.fromkeys(leaf_at(self._selection.tree, axes))
        self._invoke(route, list(map(self._recipe, numbers)), _as_inputs(axes))

    def _cook(self, recipe: Recipe, route: TracedRoute, inputs: Mapping[str, Amount]) -> None:
        family = self._family
        template = family.example.template(recipe.template)
        knobs = recipe.knobs(template, family.case_at(self._axes(inputs)), family.chip)
        fixed, given = {}, dict(inputs)
        for knob in template.knobs:
            value = knobs[knob.name]
            is_inside = (value >= knob.least) & (value <= MAX_ELEMENTS)
            _require(route, is_inside, f"{knob.name} is outside {knob.least} to 2^40")
            if knob.kind in (Kind.AXIS, Kind.ORDER):
                fixed[knob.name] = int(value)
            else:
                given[knob.name] = value
        self._invoke(route, [self._template(template, fixed)], given)

    def _build(
        self, template: AnyTemplate, fixed: Knobs, route: TracedRoute, inputs: Mapping[str, Amount]
    ) -> None:
        case, chip = self._family.case_at(self._axes(inputs)), self._family.chip
        knobs = {knob.name: {**inputs, **fixed}[knob.name] for knob in template.knobs}
        for rule in chain.from_iterable(
            rules(case, chip, knobs) for rules in (template.rules, template.races)
        ):
            _require(route, rule.holds, rule.message.format(*rule.amounts))
        tiling = template.build(case, chip, knobs)
        self._fill(route, tiling.struct)
        for name, kind in _LAUNCH.items():
            _write(route, f"storage.tiling.{name}", kind, getattr(tiling, name))

    def _part(self, function: Callable[..., Any], route: TracedRoute, inputs: Knobs) -> None:
        self._fill(route, function(*inputs.values()))

    def _fill(self, route: TracedRoute, fields: Struct) -> None:
        if route.routine.struct not in (None, type(fields)):
            raise TraceError(f"{route.routine.name} gives more than one type of struct")
        route.routine.struct = type(fields)
        self._write_struct(route, "data", fields)

    def _write_struct(self, route: TracedRoute, target: str, fields: Struct | Deferred) -> None:
        if isinstance(fields, Deferred):
            names = inspect.signature(fields.function).parameters
            given = dict(zip(names, fields.arguments, strict=True))
            self._invoke(route, [self._out_of_line(fields.function)], given, target)
            return
        members = zip(dataclasses.fields(fields), fields.declaration(), strict=True)
        for field, (vendor_name, kind, length) in members:
            value, member = getattr(fields, field.name), f"{target}.{vendor_name}"
            if isinstance(kind, type):
                self._write_struct(route, member, value)
            else:
                _write(route, member, kind, value, length)

    # Routines, and their calls

    def _recipe(self, number: int) -> Routine:
        recipe = self._selection.recipes[number]
        letter = ascii_uppercase[number : number + 1] or number  # as the selector is shown
        comment = recipe_in_words(self._selection, recipe)
        routine = Routine(f"Recipe_{letter}", comment, partial(self._cook, recipe))
        return self._routines.setdefault(number, routine)

    def _template(self, template: AnyTemplate, fixed: Knobs) -> Routine:
        comment = ", ".join(
            [f"The rules and the fields of {template.name}", *(f"{n} {fixed[n]}" for n in fixed)]
        )
        routine = Routine(f"Build_{template.name}", comment, partial(self._build, template, fixed))
        return self._routines.setdefault((template.name, *fixed.values()), routine)

    def _out_of_line(self, function: Callable[..., Any]) -> Routine:
        name, run = f"Fill_{function.__name__}", partial(self._part, function)
        return self._routines.setdefault(function, Routine(name, "", run, is_part=True))

    def _invoke(
        self, route: TracedRoute, routines: Sequence[Routine], given: Knobs, target: str = "storage"
    ) -> None:
        """A routine is traced for all that its callers may give it, and again if that grows."""
        arguments = {name: plain_value(amount) for name, amount in given.items()}
        ranges = {name: route.facts.of(value) for name, value in arguments.items()}
        if not all(ends.lies_in(ANY) for ends in ranges.values()):
            raise TraceError("a constant has more than 62 bits")
        for routine in routines:
            widened = {name: ends | routine.inputs.get(name, ends) for name, ends in ranges.items()}
            if widened != routine.inputs:
                routine.inputs, self._pending[routine] = widened, None
        route.do(Invocation(tuple(routines), tuple(arguments.items()), target))

    def _axes(self, inputs: Mapping[str, Amount]) -> Axes:
        return {name: inputs[f"dim_{name}"] for name in self._family.dims}


def _as_inputs(axes: Axes) -> dict[str, Amount]:
    """The prefix keeps a user's name from being a keyword, a macro or a knob."""
    return {f"dim_{name}": value for name, value in axes.items()}


def _require(route: TracedRoute, holds: Amount, reason: str) -> None:
    route.require(route.algebra.truth(plain_value(holds)), reason)


def _write(
    route: TracedRoute, target: str, kind: str, amount: Amount, length: int | None = None
) -> None:
    """A struct starts as zeros, so those are left out."""
    values = list(map(plain_value, [amount] if length is None else amount))
    count = 2 ** (8 * struct.calcsize("<" + kind))
    room = Interval(0, count - 1) if kind.isupper() else Interval(-count // 2, count // 2 - 1)
    ranges = list(map(route.facts.of, values))
    if len(values) != (length or 1) or not all((ends & room).size for ends in ranges):
        raise DeadEnd
    if not all(ends.lies_in(ANY) for ends in ranges):
        raise TraceError(f"{target} has more than 62 bits")
    while values and values[-1] == 0:
        values.pop()
    if values:
        is_checked = not all(ends.lies_in(room) for ends in ranges)
        route.do(Write(target, values[0] if length is None else tuple(values), is_checked))
