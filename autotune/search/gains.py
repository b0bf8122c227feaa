"""How much of a gain each changed knob brings.

Knobs interact, so there is no one answer. This walks from the vendor's knobs to the others through
legal tilings, taking the most profitable change first. The steps add up to the whole gain.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations
from typing import Any

from autotune.core.problem import UB_KNOB, Problem
from autotune.core.result import Gain

_MOST_TIED = 3
"""Knobs that are only legal together move as one step. Beyond this many, all that are left do."""


def gains(
    problem: Problem,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    before_us: float,
    after_us: float,
) -> tuple[Gain, ...]:
    """The analytic model orders the steps, and the emulator times them."""
    here, here_us, found = dict(before), before_us, []
    while moves := _moves(problem, here, after):
        there = min(_legal_stops(problem, here, after, moves), key=lambda k: _estimate(problem, k))
        arrived = there == after
        there_us = after_us if arrived else problem.emulate(problem.tiling(**there)).time_us
        changes = {name: (here.get(name), v) for name, v in there.items() if here.get(name) != v}
        found.append(Gain(changes, here_us - there_us))
        here, here_us = there, there_us
    return tuple(found)


def _moves(problem: Problem, here: Mapping[str, Any], after: Mapping[str, Any]) -> list[list[str]]:
    """The groups of knobs still to change. Only the core count means the same in two templates."""
    changed = [name for name in after if here.get(name) != after[name]]
    if "template" not in changed:
        return [[name] for name in changed]
    knobs = problem.template(after["template"]).knobs
    alone = [k.name for k in knobs if k.counts_cores and k.name in changed and k.name in here]
    return [[name for name in changed if name not in alone], *([name] for name in alone)]


def _legal_stops(
    problem: Problem, here: Mapping[str, Any], after: Mapping[str, Any], moves: Sequence[list[str]]
) -> list[dict[str, Any]]:
    """The legal tilings that the fewest moves reach."""

    def stops(count: int) -> Iterator[dict[str, Any]]:
        for chosen in combinations(moves, count):
            knobs = {**here, **{name: after[name] for name in chain(*chosen)}}
            template = problem.template(knobs["template"])
            kept = "template", *(knob.name for knob in template.knobs), UB_KNOB
            knobs = {name: knobs[name] for name in kept if name in knobs}
            if not problem.broken_rule(template, knobs):
                yield knobs

    counts = range(1, min(len(moves) - 1, _MOST_TIED) + 1)
    return next(filter(None, (list(stops(count)) for count in counts)), [dict(after)])


def _estimate(problem: Problem, knobs: Mapping[str, Any]) -> float:
    return float(problem.price_us(problem.template(knobs["template"]), knobs))
