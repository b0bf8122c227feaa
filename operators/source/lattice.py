"""The settings of a kernel's knobs, and which of them are worth trying first."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

Setting: TypeAlias = tuple[int, ...]
"""A value for each dial."""

_FEW, _MOST_LISTED = 6, 4096
_BUILD_COST = 1.5


def octaves(one: int, other: int) -> float:
    return abs(math.log2((one + 0.5) / (other + 0.5)))


@dataclass(frozen=True)
class Dial:
    """One knob's values."""

    name: str
    values: Sequence[int]
    """Ascending. It may be a range of any length."""
    own: int
    whole: int = 0
    """What it may have to divide, for a kernel that handles no tail."""
    needs_builds: bool = False

    @property
    def is_choice(self) -> bool:
        return len(self.values) <= _FEW

    def nearest(self, value: float) -> int:
        at = bisect_left(self.values, value)
        return min(self.values[max(at - 1, 0) : at + 1], key=lambda each: abs(each - value))

    def neighbours(self, value: int, reach: int) -> Sequence[int]:
        at = bisect_left(self.values, value)
        return self.values[max(at - reach, 0) : at + reach + 1]

    def within(self, least: int, most: int) -> "Dial":
        """A value that the user pins is tried even if the kernel file does not list it."""
        kept = self.values[bisect_left(self.values, least) : bisect_right(self.values, most)]
        values = kept or (min(max(self.own, least), most),)
        return replace(
            self,
            values=values,
            own=self.own if least <= self.own <= most else values[-1 if self.own > most else 0],
        )

    @cached_property
    def ladder(self) -> list[int]:
        """Its ends, its own value, and one in each octave."""
        if self.is_choice:
            return sorted({*self.values, self.own})
        powers = (self.nearest(2**n) for n in range(self.values[-1].bit_length()))
        return sorted({self.values[0], self.values[-1], self.own, *powers})

    @cached_property
    def round_values(self) -> frozenset[int]:
        """The ladder, the steps half way up it, and those that leave no remainder."""
        halves = (self.nearest(1.5 * each) for each in self.ladder)
        divisors = (each for each in self._listed if each and self.whole % each == 0)
        return frozenset([*self.ladder, *halves, *(divisors if self.whole else ())])

    @cached_property
    def _listed(self) -> Sequence[int]:
        if len(self.values) <= _MOST_LISTED:
            return self.values
        top = math.log2(self.values[-1])
        return sorted({self.nearest(2 ** (top * n / _MOST_LISTED)) for n in range(_MOST_LISTED)})

    def spread(self, count: int, kept: Iterable[int]) -> list[int]:
        """So many over the octaves, the round ones first. Each costs a run, or even a build."""
        chosen = {value for value in kept if self.values[0] <= value <= self.values[-1]}
        for options in (self.ladder, self.round_values, self._listed)[
            : 1 if self.needs_builds else 3
        ]:
            left = set(options) - chosen
            while left and len(chosen) < count:
                gaps = {v: min((octaves(v, c) for c in chosen), default=0) for v in sorted(left)}
                chosen.add(furthest := max(gaps, key=gaps.__getitem__))
                left.remove(furthest)
        return sorted(chosen)

    def moves(self, value: int) -> list[tuple[float, int]]:
        """Each value with how far it is, nearest first. Any change counts, and an odd one more."""

        def cost(other: int) -> float:
            oddness = 0 if other in self.round_values else 0.5
            return (1 + octaves(value, other) / 2 + oddness) * (
                _BUILD_COST if self.needs_builds else 1
            )

        others = {*self._listed, *self.round_values} - {value}
        return [(0, value), *sorted((cost(other), other) for other in others)]


@dataclass(frozen=True)
class Lattice:
    dials: tuple[Dial, ...]

    @property
    def size(self) -> int:
        return math.prod(len(d.values) + (d.own not in d.values) for d in self.dials)

    @property
    def own(self) -> Setting:
        return tuple(dial.own for dial in self.dials)

    def knobs(self, setting: Setting) -> dict[str, int]:
        return {dial.name: value for dial, value in zip(self.dials, setting, strict=True)}

    def setting(self, knobs: Mapping[str, int]) -> Setting:
        return tuple(int(knobs[dial.name]) for dial in self.dials)

    def around(self, centre: Setting) -> Iterator[Setting]:
        """Every setting, from this one outwards."""
        moves = [dial.moves(value) for dial, value in zip(self.dials, centre, strict=True)]
        heap = [(0.0, (0,) * len(moves), 0)]
        while heap:
            cost, ranks, first = heapq.heappop(heap)
            yield tuple(moves[n][rank][1] for n, rank in enumerate(ranks))
            for n in range(first, len(moves)):  # in this order, each is reached by one path
                if (rank := ranks[n] + 1) < len(moves[n]):
                    further = cost + moves[n][rank][0] - moves[n][rank - 1][0]
                    heapq.heappush(heap, (further, changed(ranks, n, rank), n))


def changed(setting: Setting, dial: int, value: int) -> Setting:
    return *setting[:dial], value, *setting[dial + 1 :]
