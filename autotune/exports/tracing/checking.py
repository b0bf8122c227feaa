"""Whether a family can have a `Select` at all, which is worth knowing before it is learned."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from autotune.exports.tracing.routines import traced
from autotune.selection.family import Family
from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.selector import Selection
from cost_models.errors import CaseError
from operators.knobs import Knob

_SHAPES, _TILINGS = 3, 8


def check_traceable(family: Family) -> None:
    """Raises `TraceError` if a template that suits the family cannot be traced."""
    recipes = () if family.example.is_from_source else tuple(dict.fromkeys(_recipes(family)))
    traced(Selection(family, recipes, tuple(range(len(recipes)))))


def _recipes(family: Family) -> Iterator[Recipe]:
    """From legal tilings of a few shapes, with knobs that follow the shape wherever they can."""
    problems = [family.example]
    for place in family.drawn(_SHAPES, np.random.default_rng(0)):
        with suppress(CaseError):
            problems.append(family.problem_at(place))
    for problem in problems:
        for knobs in map(problem.knobs_of, problem.sample(_TILINGS)):
            template = problem.template(knobs["template"])
            ways = ((knob.name, _way(knob, knobs[knob.name])) for knob in template.knobs)
            yield Recipe(template.name, tuple(ways))


def _way(knob: Knob, value: int) -> Way:
    return Way(How.CAP if knob.extent and knob.kind.is_amount else How.FIXED, value)
