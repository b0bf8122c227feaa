"""Growing a small tree whose leaves gain the most, and lose nowhere that has been seen."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from autotune.learning.samples import Sample
from autotune.selection.family import Family
from autotune.selection.formula import value_of
from autotune.selection.selector import Fork, Leaf, Tree
from cost_models.arith import Amount
from cost_models.tensors import Array

LOSS = math.log(1.01)
"""Half of the 2% that is promised, since the shapes between two samples may be worse."""
MOST_LEAVES = 28

_LEAST_GAIN = math.log(1.01)
"""On average, for a leaf to be worth its code."""
_LEAST_SHARE = 0.002
"""Of the whole gain, that a fork must add."""
_MILD, _STERN = 0.15, 3.0
"""What a loss costs beyond itself. A stern start would find no first fork worth making."""
_UNMENDED = 3.0
_LEAST_IN_A_LEAF = 3
_FOR_A_REMAINDER = 1.5
"""How much more a fork on a remainder must add than one on a size, which is easier to trust."""
_MODULI = 2, 4, 8, 16, 32, 64, 128, 256, 1024, 4096


def features_of(family: Family) -> list[str]:
    """What a host would compute: lengths, products, alignment, and how evenly cores share."""
    names, cores = list(family.dims), family.chip.cores
    subsets = (c for n in range(1, len(names) + 1) for c in itertools.combinations(names, n))
    sizes = ["*".join(subset) for subset in subsets]
    ratios = [f"{a}/{b}" for a, b in itertools.permutations(names, 2)]
    lengths = dict.fromkeys(f for each in family.lengths.values() for f in each if not f.isdigit())
    aligned = [
        name if name.isidentifier() else f"({name})" for name in dict.fromkeys([*names, *lengths])
    ]
    idle = [f"ceil_div({size},{cores})*{100 * cores}/({size})" for size in sizes]
    remainders = [f"{length}%{modulus}" for length in aligned for modulus in _MODULI]
    # What a core gets if one axis is shared out first, and the other among the cores that are left.
    left = {name: f"({cores}/{name}+{name}/{cores + 1})" for name in names}
    shares = [
        share
        for first, second in itertools.permutations(names, 2)
        for share in (f"ceil_div({second},{left[first]})", f"ceil_div({first},{cores})*{second}")
    ]
    return [*sizes, *ratios, *idle, *shares, *remainders]


def is_loss(gain: Amount, is_faulty: Amount) -> Amount:
    """Where today's tiling is wrong, any sound one is better, however slow."""
    return gain <= np.where(is_faulty, -np.inf, -LOSS)


class _Cut(NamedTuple):
    added: float
    feature: int
    most: int


class Grower:
    def __init__(
        self, family: Family, samples: Sequence[Sample], weights: Array, kept: Leaf
    ) -> None:
        """`kept` is the leaf that stands for leaving a shape alone."""
        self._features, self._kept = features_of(family), kept
        self._is_from_source = family.example.is_from_source
        axes = family.axes(np.array([each.place for each in samples], object).T)
        columns = [value_of(feature, axes) for feature in self._features]
        self._values = np.array(columns, float).T
        self._weights, self._is_faulty = weights, np.array([each.is_faulty for each in samples])
        self._gains = np.array([each.gains for each in samples])

    def grown(self) -> Tree:
        singles = [(n,) for n in range(self._gains.shape[1])]
        # A host from source cannot tell that a setting is illegal, so it has no second choice.
        has_gaps = np.isnan(self._gains).any(axis=0) & (not self._is_from_source)
        pairs = [
            pair for pair in itertools.permutations(range(len(singles)), 2) if has_gaps[pair[0]]
        ]
        options = list(dict.fromkeys([self._kept, *singles, *pairs]))
        gains = np.array([self._gains_of(leaf) for leaf in options]).T
        least = _LEAST_SHARE * self._worth(gains, 0).max(axis=1).clip(min=0).sum()
        rows = np.arange(len(gains))
        tree: Tree = self._kept
        for penalty, most in ((_MILD, MOST_LEAVES * 2 // 3), (_STERN, MOST_LEAVES)):
            worth = self._worth(gains, penalty)
            worth[:, 1:] -= (
                _LEAST_GAIN
                * self._weights[:, None]
                * (1 + 0.2 * (np.arange(1, len(options)) > len(singles)))
            )
            tree = self._extended(tree, rows, worth, options, most, least)
        return self._pruned(tree, rows, worth, options, least)[0]

    def _gains_of(self, leaf: Leaf) -> Array:
        gains = np.full(len(self._gains), np.nan)
        for recipe in leaf:
            gains = np.where(np.isnan(gains), self._gains[:, recipe], gains)
        return gains

    def _worth(self, gains: Array, penalty: float) -> Array:
        is_faulty, known = self._is_faulty[:, None], np.nan_to_num(gains, neginf=-10)
        lost = (known < -LOSS) * penalty * np.where(is_faulty, 0.3, 1)
        worth: Array = (known - lost - _UNMENDED * (is_faulty & np.isnan(gains))) * self._weights[
            :, None
        ]
        return worth

    def _sides(self, fork: Fork, rows: Array) -> tuple[Array, Array]:
        is_within = self._values[rows, self._features.index(fork.feature)] <= fork.most
        return rows[is_within], rows[~is_within]

    def _extended(
        self,
        tree: Tree,
        rows: Array,
        worth: Array,
        options: Sequence[Leaf],
        most: int,
        least: float,
    ) -> Tree:
        """The fork that adds the most comes first, wherever it is."""
        cuts = {path: self._best_cut(own, worth) for path, own in self._leaves(tree, rows)}
        while len(cuts) < most:
            path = max(cuts, key=lambda each: cuts[each].added)
            if (cut := cuts.pop(path)).added <= least / 4:  # pruning takes back what led nowhere
                break
            tree = _with(tree, path, Fork(self._features[cut.feature], cut.most, (), ()))
            new = (each for each in self._leaves(tree, rows) if each[0][:-1] == path)
            cuts |= {path: self._best_cut(own, worth) for path, own in new}
        return tree

    def _leaves(
        self, tree: Tree, rows: Array, path: tuple[bool, ...] = ()
    ) -> Iterator[tuple[tuple[bool, ...], Array]]:
        if isinstance(tree, Fork):
            within, beyond = self._sides(tree, rows)
            yield from self._leaves(tree.within, within, (*path, True))
            yield from self._leaves(tree.beyond, beyond, (*path, False))
        else:
            yield path, rows

    def _best_cut(self, rows: Array, worth: Array) -> _Cut:
        best, own = _Cut(0, 0, 0), worth[rows]
        total = own.sum(axis=0)
        for feature, name in enumerate(self._features if len(rows) >= 2 * _LEAST_IN_A_LEAF else ()):
            order = np.argsort(values := self._values[rows, feature], kind="stable")
            values, below = values[order], np.add.accumulate(own[order])[:-1]
            added = below.max(axis=1) + (total - below).max(axis=1) - total.max()
            added[values[:-1] == values[1:]] = 0
            added[: _LEAST_IN_A_LEAF - 1] = added[len(added) - _LEAST_IN_A_LEAF + 1 :] = 0
            added /= _FOR_A_REMAINDER if "%" in name or "ceil_div" in name else 1
            if added[at := int(added.argmax())] > best.added:
                best = _Cut(float(added[at]), feature, _between(values[at], values[at + 1]))
        return best

    def _pruned(
        self, tree: Tree, rows: Array, worth: Array, options: Sequence[Leaf], least: float
    ) -> tuple[Tree, float]:
        """With its best leaves, and what it is worth less the cost of its forks."""
        totals = worth[rows].sum(axis=0)
        alone = options[int(totals.argmax())], float(totals.max())
        if not isinstance(tree, Fork):
            return alone
        (within, first), (beyond, second) = (
            self._pruned(side, own, worth, options, least)
            for side, own in zip((tree.within, tree.beyond), self._sides(tree, rows), strict=True)
        )
        forked = Fork(tree.feature, tree.most, within, beyond), first + second - least
        return forked if forked[1] > alone[1] else alone

    def carved(self, tree: Tree, most_forks: int) -> Tree:
        """For samples of the tree's own gain: each leaf that loses gives up where it does.

        Nothing new is served, so what was seen to be safe stays so.
        """
        gains = np.nan_to_num(self._gains[:, 0], neginf=-10)
        has_lost = is_loss(self._gains[:, 0], self._is_faulty)
        worth = (
            gains.clip(min=0) + _UNMENDED * (self._is_faulty & ~np.isnan(self._gains[:, 0]))
        ) * self._weights
        for path, rows in list(self._leaves(tree, np.arange(len(gains)))):
            if has_lost[rows].any():
                leaf = _at(tree, path)
                tree = _with(
                    tree, path, self._without_losses(leaf, rows, has_lost, worth, most_forks)
                )
        return _merged(tree)

    def _without_losses(
        self, leaf: Tree, rows: Array, has_lost: Array, worth: Array, forks: int
    ) -> Tree:
        if not has_lost[rows].any():
            return (
                leaf if worth[rows].sum() > _LEAST_GAIN * self._weights[rows].sum() else self._kept
            )
        best: tuple[float, Fork, Array] | None = None
        for feature, name in enumerate(self._features if forks else ()):
            for sign in (1, -1):
                order = rows[np.argsort(sign * self._values[rows, feature], kind="stable")]
                values = sign * self._values[order, feature]
                # Given up, up to here. A little more goes than the last loss, which had neighbours.
                for loss in np.flatnonzero(has_lost[order])[-8:]:
                    end = int(
                        np.searchsorted(values, values[min(loss + 1, len(order) - 1)], "right")
                    )
                    if end == len(order):
                        end = int(np.searchsorted(values, values[loss], "right"))
                    if end < len(order):
                        share = has_lost[order[:end]].sum() / has_lost[rows].sum()
                        cost = (worth[order[:end]].sum() + worth[rows].sum() / 50) / share**2
                        cost *= _FOR_A_REMAINDER if "%" in name or "ceil_div" in name else 1
                        if not best or cost < best[0]:
                            most = int(values[end]) - 1 if sign > 0 else int(-values[end])
                            sides = (self._kept, leaf)[::sign]
                            best = cost, Fork(name, most, *sides), order[end:]
        if not best:
            return self._kept
        _, fork, left = best
        rest = self._without_losses(leaf, left, has_lost, worth, forks - 1)
        return _with(fork, (fork.within == leaf,), rest)


def _between(low: float, high: float) -> int:
    """A threshold just under, or at, the roundest number in the gap: edges lie at powers of two."""
    for bits in reversed(range(int(high).bit_length())):
        if (edge := int(high) >> bits << bits) > low:
            return edge - (edge == int(high))
    return int(low)


def _at(tree: Tree, path: Sequence[bool]) -> Tree:
    for is_within in path:
        assert isinstance(tree, Fork)
        tree = tree.within if is_within else tree.beyond
    return tree


def _with(tree: Tree, path: Sequence[bool], new: Tree) -> Tree:
    if not path:
        return new
    assert isinstance(tree, Fork)
    if path[0]:
        return Fork(tree.feature, tree.most, _with(tree.within, path[1:], new), tree.beyond)
    return Fork(tree.feature, tree.most, tree.within, _with(tree.beyond, path[1:], new))


def _merged(tree: Tree) -> Tree:
    """Without forks that decide nothing, or that a later one on the same feature makes idle."""
    if not isinstance(tree, Fork):
        return tree
    within, beyond = _merged(tree.within), _merged(tree.beyond)
    if isinstance(beyond, Fork) and (beyond.feature, beyond.within) == (tree.feature, within):
        return beyond
    if isinstance(within, Fork) and (within.feature, within.beyond) == (tree.feature, beyond):
        return within
    return within if within == beyond else Fork(tree.feature, tree.most, within, beyond)
