"""The steps of learning, from a family to a selection that has been probed and checked."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from autotune.batch import Workers, mapped
from autotune.core.result import Depth, Result
from autotune.learning import samples
from autotune.learning.recipes import recipes_from
from autotune.learning.samples import Sample
from autotune.learning.settings import settings_from
from autotune.learning.trees import Grower, is_loss
from autotune.search.checking import check
from autotune.search.judging import LEAST_GAIN
from autotune.search.numerics import Numerics, too_inexact
from autotune.selection.family import Family, Place
from autotune.selection.formula import value_of
from autotune.selection.selector import Fork, Leaf, Selection, Tree, leaf_at, leaves
from cost_models.errors import KernelFault
from cost_models.tensors import Array

T = TypeVar("T")

_CHUNKS = 16
_MOST_CARVED = 3
"""Forks added to one leaf in one round."""
_MOST_ADDED = 120
_LEAST_MEAN = math.log(1.005)


class Effort(NamedTuple):
    """How many shapes each step takes."""

    tuned: int
    for_recipes: int
    for_tree: int
    probes: int
    """In each round."""
    regrowths: int
    carvings: int
    scored: int
    trials: int | None = None


USUAL = Effort(96, 192, 1400, 700, 2, 4, 200)
FROM_SOURCE = Effort(10, 24, 100, 100, 1, 3, 24, trials=40)
"""Each of its times costs two processes."""


@dataclass
class Learner:
    family: Family
    workers: Workers
    effort: Effort
    rng: np.random.Generator
    counts: Mapping[Place, int]
    """A workload's launches of each shape."""
    step: Callable[[], object]
    """Is called as each step ends."""
    held_out: set[Place] = field(default_factory=set)
    """For the score. Nothing is learned from them."""
    seen: set[Place] = field(default_factory=set)

    def drawn(self, count: int) -> list[Place]:
        """Half lie near the workload's shapes, if there is one."""
        places = self.family.drawn(count, self.rng)
        if self.counts:
            weights = np.array([*self.counts.values()], float) + 1e-9
            centres = self.rng.choice(
                np.array([*self.counts]), count // 2, p=weights / weights.sum()
            )
            places[: count // 2] = self._near(centres, 0.5)
        return self._allowed(places)

    def _allowed(self, places: Sequence[Place]) -> list[Place]:
        allowed = [place for place in dict.fromkeys(places) if place not in self.held_out]
        self.seen.update(allowed)
        return allowed

    def _near(self, centres: Array, octaves: float) -> list[Place]:
        least, most = np.array([*self.family.dims.values()]).T
        moved = np.rint(centres * 2 ** self.rng.normal(0, octaves, centres.shape))
        return list(map(tuple, np.clip(moved, least, most).astype(np.int64).tolist()))

    def _each(
        self, function: Callable[..., list[T]], *first: object, places: Sequence[Place]
    ) -> list[T]:
        places = self._allowed(places)
        calls = [(*first, places[n::_CHUNKS]) for n in range(min(_CHUNKS, len(places)))]
        return [each for chunk in mapped(self.workers, function, calls) for each in chunk]

    def _weights(self, found: Sequence[Sample]) -> Array:
        """A workload's own shapes count as much as all the others."""
        launches = np.array([self.counts.get(each.place, 0) for each in found], float)
        weights: Array = 1 + len(found) * launches / max(launches.sum(), 1)
        return weights

    def learned(self, tuned: Sequence[Result]) -> Selection:
        family, effort = self.family, self.effort
        heaviest = sorted(self.counts, key=lambda place: -self.counts[place])
        places = [*heaviest[: effort.for_recipes // 2], *self.drawn(effort.for_recipes)]
        kept: Leaf = ()
        if family.example.is_from_source:
            family = family.hasty()
            recipes, kept = settings_from(
                tuned, lambda pool: self._each(samples.emulated, family, pool, places=places)
            )
        else:
            recipes = recipes_from(
                tuned,
                lambda pool: self._each(samples.estimated, family, pool, places=places),
                self.rng,
            )
        self.step()
        if not recipes:
            return Selection(self.family)
        places = [*heaviest[: effort.for_tree], *self._corners(), *self.drawn(effort.for_tree)]
        known = self._each(samples.emulated, family, recipes, places=places)
        self.step()
        if not _is_worth_a_rule(known, self._weights(known)):
            return Selection(self.family)
        selection = self._mended(Selection(family, tuple(recipes)), known, kept)
        return _tidied(replace(selection, family=self.family))

    def _corners(self) -> list[Place]:
        """Log-uniform draws all but miss the ends, and the round lengths that models favour."""
        ladders = [
            sorted({least, most, *(2**n for n in range(41) if least <= 2**n <= most)})
            for least, most in self.family.dims.values()
        ]
        count = self.effort.for_tree // 6
        return list(
            zip(*(self.rng.choice(ladder, count).tolist() for ladder in ladders), strict=True)
        )

    def _mended(self, selection: Selection, known: list[Sample], kept: Leaf) -> Selection:
        """Grown again with each loss that probes find. Then, where losses remain, cut back."""
        family, recipes, probes = selection.family, selection.recipes, list[Sample]()
        for growth in range(1 + self.effort.regrowths):
            tree = Grower(family, known, self._weights(known), kept).grown()
            selection = replace(selection, tree=tree)
            probes = self._probes(
                selection, [each.place for each in known if self._loses(selection, each)]
            )
            wrong = [each.place for each in probes if _is_wrong(each)][:_MOST_ADDED]
            self.step()
            if growth == self.effort.regrowths or not wrong:
                break
            wrong += self._near(np.array(wrong), 0.1)
            known += self._each(samples.emulated, family, recipes, places=wrong)
        probes += [_as_probe(selection, each) for each in known]
        for carving in range(1 + self.effort.carvings):
            losses = [
                each.place
                for each in probes
                if _is_loss(each) and leaf_at(selection.tree, family.axes(each.place)) != kept
            ]
            if carving and not losses:
                break
            forks = _MOST_CARVED * (carving < self.effort.carvings)
            tree = Grower(family, probes, self._weights(probes), kept).carved(selection.tree, forks)
            selection = replace(selection, tree=tree)
            probes += self._probes(selection, losses) if forks else []
            self.step()
        return self._checked(selection, probes, kept)

    def _loses(self, selection: Selection, sample: Sample) -> bool:
        return _is_loss(_as_probe(selection, sample))

    def _probes(self, selection: Selection, losses: Sequence[Place]) -> list[Sample]:
        """At random, at round lengths, and around what has lost before."""
        count = self.effort.probes
        around = self._near(self.rng.choice(np.array(losses), count // 4), 0.25) if losses else []
        places = [*self.drawn(count), *self._corners(), *around]
        return self._each(samples.probed, selection, places=places)

    def _checked(self, selection: Selection, probes: Sequence[Sample], kept: Leaf) -> Selection:
        """A leaf whose values are wrong beside any of its edges is given up."""
        whole = replace(selection, family=self.family)
        served = [each.place for each in probes if not math.isnan(each.gains[0])]
        failed = self._each(_failing, whole, places=list(edges(whole, served)))
        bad = {leaf_at(whole.tree, self.family.axes(place)) for place in failed}
        is_kept_unsound = bool(kept) and (
            kept in bad
            or any(
                math.isnan(each.gains[0])
                or (_is_loss(each) and leaf_at(whole.tree, self.family.axes(each.place)) == kept)
                for each in probes
            )
        )
        self.step()
        if is_kept_unsound:
            return Selection(selection.family)
        return replace(
            selection, tree=_mapped(selection.tree, lambda leaf: kept if leaf in bad else leaf)
        )


def _is_worth_a_rule(known: Sequence[Sample], weights: Array) -> bool:
    """As in `tune`, a gain under 3% is a tie."""
    best = np.nan_to_num([each.gains for each in known], neginf=0).max(axis=-1, initial=0)
    gained = np.where(best >= math.log(LEAST_GAIN), best, 0) * weights
    return any(each.is_faulty for each in known) or bool(gained.sum() > _LEAST_MEAN * weights.sum())


def _as_probe(selection: Selection, sample: Sample) -> Sample:
    leaf = leaf_at(selection.tree, selection.family.axes(sample.place))
    gains = (gain for gain in sample.gains[list(leaf)] if not math.isnan(gain))
    return sample._replace(gains=np.array([next(gains, math.nan)]))


def _is_loss(probe: Sample) -> bool:
    return bool(is_loss(probe.gains[0], probe.is_faulty))


def _is_wrong(probe: Sample) -> bool:
    return _is_loss(probe) or (probe.is_faulty and math.isnan(probe.gains[0]))


def edges(selection: Selection, places: Sequence[Place]) -> Iterator[Place]:
    """Of these, the shape of each serving leaf that lies nearest to each of its edges."""
    axes = selection.family.axes(np.array(places, object).T) if places else {}
    for bounds, leaf in leaves(selection.tree) if places else ():
        gaps = [value_of(feature, axes) - most for feature, most, _ in bounds]
        is_inside = np.ones(len(places), bool)
        for gap, bound in zip(gaps, bounds, strict=True):
            is_inside &= (gap <= 0) == bound.is_within
        inside = sorted(np.flatnonzero(is_inside).tolist(), key=lambda n: math.prod(places[n]))
        if leaf and inside:
            yield from (places[min(inside, key=lambda n: abs(gap[n]))] for gap in gaps)
            yield places[inside[0]]


def _failing(selection: Selection, places: Sequence[Place]) -> list[Place]:
    def fails(place: Place) -> bool:
        problem = selection.family.problem_at(place)
        tiling, baseline = selection.tiling(problem), problem.baseline()
        if not (tiling and baseline):
            return False
        try:
            check(problem, tiling, Depth.BRIEF)
        except KernelFault:
            return True
        comparison = Numerics(problem, baseline, 0).compare(tiling)
        return bool(comparison and too_inexact(comparison))

    return list(filter(fails, places))


def _mapped(tree: Tree, change: Callable[[Leaf], Any]) -> Tree:
    if not isinstance(tree, Fork):
        return tuple(change(tree))
    within, beyond = _mapped(tree.within, change), _mapped(tree.beyond, change)
    return within if within == beyond else Fork(tree.feature, tree.most, within, beyond)


def _tidied(selection: Selection) -> Selection:
    """With only the recipes that a leaf uses, in that order."""
    used = list(dict.fromkeys(n for _, leaf in leaves(selection.tree) for n in leaf))
    tree = _mapped(selection.tree, lambda leaf: map(used.index, leaf))
    return replace(selection, recipes=tuple(selection.recipes[n] for n in used), tree=tree)
