"""From tuned shapes to a few recipes that together gain the most on a family."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.learning.samples import Sample
from autotune.selection.recipe import How, Recipe, Way, applied, extent_of
from cost_models.arith import cdiv
from cost_models.tensors import Array
from operators.knobs import Kind, Knob, Knobs

Pricing: TypeAlias = Callable[[Sequence[Recipe]], list[Sample]]

MOST_RECIPES = 12

_FROM_A_WINNER = 6
_ROUNDS = 4
_LEAST_SHARE = 0.0015
"""Of the whole gain, that a further recipe must add."""
_FAULT_MENDED = 1.0
_MOST_ALIGNED = 64
_CLOSE = 1.15


def recipes_from(
    results: Sequence[Result], priced: Pricing, rng: np.random.Generator
) -> list[Recipe]:
    """Many readings of each winner are priced on all shapes, and the best are then varied."""
    pool: list[Recipe] = []
    worth = np.empty((0, 0))
    fresh = [recipe for result in results for recipe in _readings(result, rng)]
    chosen: list[Recipe] = []
    for _ in range(1 + _ROUNDS):
        if not (fresh := list(dict.fromkeys(each for each in fresh if each not in set(pool)))):
            break
        more = _worth(priced(fresh))
        pool, worth = pool + fresh, np.hstack([worth, more]) if pool else more
        chosen = [pool[n] for n in covering(worth)]
        fresh = [varied for each in chosen for varied in _variations(each, results[0].problem)]
    return chosen


def _worth(samples: Sequence[Sample]) -> Array:
    gains = np.array([each.gains + _FAULT_MENDED * each.is_faulty for each in samples])
    worth: Array = np.nan_to_num(gains, neginf=0).clip(min=0)
    return worth


def covering(worth: Array, most: int = MOST_RECIPES) -> list[int]:
    """The few columns whose best is highest over the rows: greedily, and then swapping each."""
    chosen: list[int] = []

    def best_beside(others: Sequence[int]) -> tuple[int, float]:
        reached = worth[:, others].max(axis=1, initial=0)
        added = (worth - reached[:, None]).clip(min=0).sum(axis=0)
        return int(added.argmax()), float(added.max())

    least = _LEAST_SHARE * worth.max(axis=1, initial=0).sum()
    while worth.size and len(chosen) < most and (best := best_beside(chosen))[1] > least:
        chosen.append(best[0])
    for _ in range(2 * len(chosen)):
        column, added = best_beside(rest := chosen[1:])
        chosen = [*rest, column] if added > least or not rest else rest
    return chosen


def _readings(result: Result, rng: np.random.Generator) -> Iterator[Recipe]:
    """Recipes that give about the best trial's knobs on its own shape."""
    best = next((trial for trial in result.ranked if not (trial.bar or trial.tiling.hazard)), None)
    if not best or (best is result.trials[0] and not result.vendor_problem):
        return
    problem, knobs = result.problem, result.problem.knobs_of(best.tiling)
    template = problem.template(knobs["template"])
    menus = {knob.name: _ways(problem, knob, knobs) for knob in template.knobs}
    for n in range(_FROM_A_WINNER):
        picks = {
            name: menu[int(rng.integers(len(menu))) if n else 0] for name, menu in menus.items()
        }
        yield _recipe(template.name, picks)


def _recipe(template: str, ways: dict[str, Way]) -> Recipe:
    """Only one knob can take what the others leave."""
    filling = [name for name, way in ways.items() if way.how is How.FILL]
    capped = {name: Way(How.CAP, ways[name].most) for name in filling[1:]}
    return Recipe(template, tuple((ways | capped).items()))


def _ways(problem: Problem, knob: Knob, knobs: Knobs) -> list[Way]:
    """The most portable first."""
    value, cores = int(knobs[knob.name]), problem.chip.cores // problem.operator.cores_per_block
    fixed = Way(How.FIXED, value)
    if not knob.extent or (knob.kind.is_amount and value == 0):
        return [fixed]
    extent = int(extent_of(knob, problem.case, problem.chip, knobs))
    if not knob.kind.is_amount:
        return [Way(How.FROM_END, extent - value), fixed]
    parts, multiple = cdiv(extent, value), min(value & -value, _MOST_ALIGNED)
    if knob.counts_cores:
        ways = [Way(how, most) for most in (cores, value) for how in (How.EVEN, How.CAP)]
        ways.append(Way(How.PARTS, parts, cores))
    else:
        # A knob that spans its extent may be meant to span any, or have met its limit just here.
        most = 2**40 if knob.kind is Kind.SPLIT else value
        caps = [value] if value < extent else [2**40, 1 << (value - 1).bit_length(), value]
        ways = [Way(How.CAP, cap) for cap in caps] + [Way(How.EVEN, value, 0, multiple)]
        for aligned in dict.fromkeys([1, multiple] if parts > 1 else [1]):
            ways += [Way(How.FILL, cores, most, aligned), Way(How.PARTS, parts, most, aligned)]
    close = [
        way
        for way in dict.fromkeys(ways)
        if way.how is How.FILL or 1 / _CLOSE <= applied(way, extent) / value <= _CLOSE
    ]
    is_splitting = knob.kind is Kind.SPLIT and not knob.counts_cores and parts > 1
    close.sort(key=lambda way: is_splitting and way.how is not How.PARTS)
    return [fixed, *close] if value > extent else close or [fixed]


def _variations(recipe: Recipe, problem: Problem) -> Iterator[Recipe]:
    """With one knob changed."""
    cores = problem.chip.cores // problem.operator.cores_per_block
    for knob, (name, way) in zip(problem.template(recipe.template).knobs, recipe.ways, strict=True):
        for other in _near(knob, way, cores):
            ways = dict(recipe.ways)
            if other.how is How.FILL:
                ways = {
                    n: Way(How.CAP, w.most) if w.how is How.FILL else w for n, w in ways.items()
                }
            yield replace(recipe, ways=tuple((ways | {name: other}).items()))


def _near(knob: Knob, way: Way, cores: int) -> Iterator[Way]:
    if not knob.kind.is_amount or not way.amount:
        return
    yield from [Way(How.FIXED, 0)] * (knob.least == 0)
    size = way.most or way.amount
    if way.amount < 2**40:
        yield from (way._replace(amount=amount) for amount in _scaled(way.amount))
    if 0 < way.most < 2**40 and not knob.counts_cores:
        yield from (way._replace(most=most) for most in _scaled(way.most))
    if not knob.extent:
        return
    yield from (Way(How.CAP, size), Way(How.EVEN, size, 0, way.multiple))
    if knob.counts_cores:
        yield from (Way(How.PARTS, 2, cores), Way(How.EVEN, cores), Way(How.CAP, cores))
    else:
        mosts = {size, 2**40} if knob.kind is Kind.SPLIT else {size}
        for amount, most in itertools.product((cores // 2, cores), mosts):
            yield Way(How.FILL, amount, most, way.multiple)
        yield from [Way(How.CAP, 1), Way(How.PARTS, cores, 2**40)] * (knob.kind is Kind.SPLIT)
    if way.how in (How.EVEN, How.PARTS, How.FILL) and not knob.counts_cores:
        yield from (way._replace(multiple=multiple) for multiple in (1, 8, _MOST_ALIGNED))


def _scaled(amount: int) -> set[int]:
    power = 1 << amount.bit_length() - 1
    return {amount // 2, amount * 3 // 4, power, 2 * power, amount * 3 // 2, amount * 2} - {
        0,
        amount,
    }
