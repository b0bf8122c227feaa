"""Selections over every template and every way of a recipe, which no learner would settle for."""

import runpy
from contextlib import suppress
from pathlib import Path

import numpy as np

from autotune.selection.family import Family
from autotune.selection.recipe import How, Recipe, Way, extent_of
from autotune.selection.selector import Fork, Selection
from cost_models.arith import cdiv
from cost_models.errors import CaseError
from operators.knobs import Kind

ADD = runpy.run_path(str(Path(__file__).parents[2] / "examples/add/autotune_add.py"))["OPERATOR"]
HUGE = 2**40


def family(op, dims, shape, dtype, **case):
    return Family(op, dict(zip("ABCD", dims, strict=False)), shape=shape, dtype=dtype, **case)


FAMILIES = [
    family("transpose", [(1, 32), (1, 8192)], "A,B,32,128", "float16", perm=(0, 2, 1, 3)),
    family("transpose", [(1, 9), (1, 300)], "3,A,5,B,7", "int8", perm=(4, 2, 0, 3, 1)),
    family("transpose", [(1, HUGE), (1, HUGE)], "2*A+1,B", "int64", perm=(0, 1)),
    family("cumsum", [(1, 256), (256, 262144)], "A,B", "float32", axis=1),
    family("cumsum", [(1, 9), (1, 9000), (1, 200)], "A,B,C", "float16", axis=1, reverse=True),
    family("cumsum", [(1, 40), (1, 5000), (1, 200)], "A,B,C", "int32", axis=1, exclusive=True),
    family(
        "gather_elements",
        [(1, 32), (1, 4096)],
        "A,B,768",
        "float16",
        index_shape="A,B//4,768",
        axis=1,
    ),
    family(
        "gather_elements",
        [(1, 99), (1, 9), (1, 9000), (1, 40)],
        "A,9,C",
        "float32",
        index_shape="A,B,D",
        axis=2,
    ),
    family("gather_elements", [(2, 9000), (2, 99)], "A,B", "int32", index_shape="A,1", axis=1),
    family("not_equal", [(1, HUGE), (1, HUGE)], "A,B", "float16"),
    family("jacobi_svd", [(1, 8), (2, 128), (2, 600)], "A,B,C", "float32"),
    family(ADD, [(1, 4096)], "A,1024", "float16"),
]


def way_of(knob, value, extent, rng):
    """Any way that gives about this value for this extent."""
    if knob.kind is Kind.AXIS:
        return Way(How.FROM_END, extent - value)
    if not value:
        return Way(How.FIXED, 0)
    ways = [
        Way(How.FIXED, value),
        Way(How.CAP, value),
        Way(How.EVEN, value, multiple=value & -value),
        Way(How.PARTS, cdiv(extent, value), value, value & -value),
    ]
    return ways[rng.integers(len(ways))]


def recipe_of(problem, tiling, rng):
    knobs = problem.knobs_of(tiling)
    template, ways = problem.template(knobs["template"]), {}
    for knob in template.knobs:
        ways[knob.name] = Way(How.FIXED, knobs[knob.name])
        if knob.extent:
            extent = int(extent_of(knob, problem.case, problem.chip, knobs))
            ways[knob.name] = way_of(knob, knobs[knob.name], extent, rng)
    cut = [k.name for k in template.knobs if k.extent and k.kind.is_amount and knobs[k.name]]
    if rng.random() < 0.25:
        name = cut[rng.integers(len(cut))]
        ways[name] = Way(How.FILL, problem.chip.cores, knobs[name])
    return Recipe(template.name, tuple(ways.items()))


def selection_of(family, rng, each=2):
    """So many recipes for each template. Every recipe is first in one leaf, and second in one."""
    found = {}
    for place in family.drawn(5, rng):
        with suppress(CaseError):
            problem = family.problem_at(place)
            for tiling in problem.sample(10, int(rng.integers(99))):
                recipe = recipe_of(problem, tiling, rng)
                found.setdefault(recipe.template, []).append(recipe)
    recipes = [some[n] for some in found.values() for n in rng.permutation(len(some))[:each]]
    count, tree = len(recipes), ()
    for number in reversed(range(count)):
        leaf = number, (number + 1) % count
        tree = Fork(f"({'+'.join(family.dims)})%{count + 1}", number, leaf, tree)
    return Selection(family, tuple(recipes), tree)


def every_selection(seed=0):
    rng = np.random.default_rng(seed)
    return [selection_of(each, rng) for each in FAMILIES]
