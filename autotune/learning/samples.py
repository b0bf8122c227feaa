"""Shapes of a family, with today's time and each recipe's. These functions run on the workers."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from autotune.core.problem import AnyTiling, Problem
from autotune.selection.family import Family, Place
from autotune.selection.recipe import Recipe
from autotune.selection.selector import Selection, cooked, leaf_at
from autotune.sweeps.cliffs import is_repair
from cost_models.errors import AutotuneError, KernelFault, TilingError
from cost_models.tensors import Array
from operators.case import MAX_ELEMENTS
from operators.knobs import select
from operators.space import is_legal, is_race_free


class Sample(NamedTuple):
    place: Place
    is_faulty: bool
    """Today's tiling is wrong there, and the times are against its repair."""
    gains: Array
    """The log of each recipe's speed-up. NaN where it is passed over, and -inf where it would
    go wrong."""


def _today(family: Family, place: Place) -> tuple[Problem, AnyTiling, bool] | None:
    """None where there is no such case, or no tiling computes it."""
    try:
        problem = family.problem_at(place)
        baseline = problem.baseline()
    except AutotuneError:
        return None
    return (problem, baseline, is_repair(problem, baseline)) if baseline else None


def emulated(family: Family, recipes: Sequence[Recipe], places: Sequence[Place]) -> list[Sample]:
    samples = []
    for place in places:
        if today := _today(family, place):
            problem, baseline, is_faulty = today
            tilings = [cooked(recipe, problem) for recipe in recipes]
            gains = {
                tiling: _gain(problem, baseline, tiling) for tiling in set(tilings) - {baseline}
            }
            samples.append(Sample(place, is_faulty, np.array([gains.get(t, 0.0) for t in tilings])))
    return samples


def probed(selection: Selection, places: Sequence[Place]) -> list[Sample]:
    """With the one gain of the selection itself, which is NaN where it keeps today's tiling."""
    samples = []
    for place in places:
        if today := _today(selection.family, place):
            problem, baseline, is_faulty = today
            is_served = leaf_at(selection.tree, selection.family.axes(place))
            gain = _gain(problem, baseline, selection.tiling(problem)) if is_served else math.nan
            samples.append(Sample(place, is_faulty, np.array([gain])))
    return samples


def _gain(problem: Problem, baseline: AnyTiling, tiling: AnyTiling | None) -> float:
    if tiling is None:  # a host from source would launch it all the same
        return -math.inf if problem.is_from_source else math.nan
    try:
        return math.log(_time_us(problem, baseline) / problem.emulate(tiling).time_us)
    except KernelFault:
        return -math.inf


@lru_cache(maxsize=1)
def _time_us(problem: Problem, baseline: AnyTiling) -> float:
    return problem.emulate(baseline).time_us


def estimated(family: Family, recipes: Sequence[Recipe], places: Sequence[Place]) -> list[Sample]:
    """By the analytic model, which prices hundreds of recipes in the time of a few runs."""
    samples = []
    for place in places:
        if today := _today(family, place):
            problem, baseline, is_faulty = today
            gains = np.log(problem.estimate(baseline).time_us / _estimates_us(problem, recipes))
            samples.append(Sample(place, is_faulty, gains))
    return samples


def _estimates_us(problem: Problem, recipes: Sequence[Recipe]) -> Array:
    case, chip, times_us = problem.case, problem.chip, np.full(len(recipes), np.nan)
    templates = {template.name: template for template in problem.operator.templates}
    # Only amounts can vary within a table.
    tables: dict[tuple[object, ...], dict[int, list[int]]] = defaultdict(dict)
    for number, recipe in enumerate(recipes):
        template = templates[recipe.template]
        with suppress(TilingError, ArithmeticError, IndexError):
            knobs = recipe.knobs(template, case, chip)
            if all(knob.least <= knobs[knob.name] <= MAX_ELEMENTS for knob in template.knobs):
                alike = (int(knobs[k.name]) for k in template.knobs if not k.kind.is_amount)
                tables[recipe.template, *alike][number] = list(knobs.values())
    for (name, *_), rows in tables.items():
        template, numbers, values = (
            templates[str(name)],
            np.array([*rows]),
            np.array([*rows.values()]),
        )
        table = {
            knob.name: column if knob.kind.is_amount else int(column[0])
            for knob, column in zip(template.knobs, values.T, strict=True)
        }
        usable = np.ones(len(numbers), bool) & is_legal(case, chip, template, table)
        if usable.any() and (usable := usable & is_race_free(case, chip, template, table)).any():
            times_us[numbers[usable]] = problem.price_us(template, select(table, usable))
    return times_us
