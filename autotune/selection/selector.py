"""A selector: a few recipes, and a small tree that picks among them or leaves a shape alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from autotune.core.problem import AnyTiling, Problem
from autotune.selection.family import Family, Place
from autotune.selection.formula import Axes, value_of
from autotune.selection.recipe import Recipe
from cost_models.errors import TilingError
from operators.knobs import first_broken

Leaf: TypeAlias = tuple[int, ...]
"""Recipes by number. The first that is legal serves, and with none today's tiling stays."""


@dataclass(frozen=True)
class Fork:
    feature: str
    """A formula of the axes."""
    most: int
    within: "Tree"
    """Where the feature is at most that."""
    beyond: "Tree"


Tree: TypeAlias = Fork | Leaf


class Bound(NamedTuple):
    """One turn on the way to a leaf."""

    feature: str
    most: int
    is_within: bool


@dataclass(frozen=True, repr=False)
class Selection:
    family: Family
    recipes: tuple[Recipe, ...] = ()
    tree: Tree = ()

    def tiling(self, problem: Problem) -> AnyTiling | None:
        """None to keep today's: outside the family, and where no recipe is sure to do as well."""
        if (place := self.family.place_of(problem)) is None:
            return None
        serving = self.serving(place, problem)
        return serving[1] if serving else None

    def serving(self, place: Place, problem: Problem) -> tuple[int, AnyTiling] | None:
        """The number of the recipe that serves a shape of the family, and its tiling."""
        for number in leaf_at(self.tree, self.family.axes(place)):
            if tiling := cooked(self.recipes[number], problem):
                return number, tiling
        return None


def leaf_at(tree: Tree, axes: Axes) -> Leaf:
    while isinstance(tree, Fork):
        tree = tree.within if value_of(tree.feature, axes) <= tree.most else tree.beyond
    return tree


def leaves(tree: Tree, path: tuple[Bound, ...] = ()) -> Iterator[tuple[tuple[Bound, ...], Leaf]]:
    if isinstance(tree, Fork):
        yield from leaves(tree.within, (*path, Bound(tree.feature, tree.most, True)))
        yield from leaves(tree.beyond, (*path, Bound(tree.feature, tree.most, False)))
    else:
        yield path, tree


def cooked(recipe: Recipe, problem: Problem) -> AnyTiling | None:
    """None where it breaks a rule, risks a race, or gives a value that its field cannot hold."""
    template, case, chip = problem.template(recipe.template), problem.case, problem.chip
    try:
        knobs = recipe.knobs(template, case, chip)
        if problem.broken_rule(template, knobs) or first_broken(template.races(case, chip, knobs)):
            return None
        return template.tiling(case, chip, knobs)
    except (TilingError, ArithmeticError, IndexError):  # as of an axis that this rank lacks
        return None
