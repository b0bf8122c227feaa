"""Cliffs in today's heuristic: where a slightly larger shape takes much longer, or much less time.

Between two shapes, time is expected to grow, but no faster than their bytes. The search always
halves the stretch that could hide the largest jump, until its ends are neighbours.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, pairwise
from typing import NamedTuple

from autotune.core.problem import AnyTiling, Problem
from autotune.selection.family import Place
from autotune.sweeps.survey import Cliff, Spot, Transect
from cost_models.errors import AutotuneError

LEAST_FACTOR = 1.25
"""Well over the model's error on silicon, which is near 10%."""
_MOST_CLIFFS = 40
_NEARBY = 9
"""Values to try for a valid case, where an operator takes only some lengths."""


class Today(NamedTuple):
    """A shape with today's tiling, or the repair of it."""

    place: Place
    problem: Problem
    tiling: AnyTiling
    time_us: float


class Terrain:
    """Today's predicted time at any shape, worked out once."""

    def __init__(self, problem_at: Callable[[Place], Problem]) -> None:
        self._problem_at = problem_at
        self.known: dict[Place, Today | None] = {}

    def at(self, place: Place) -> Today | None:
        """None where there is no such case, or no tiling computes it."""
        if place not in self.known:
            self.known[place] = None
            with suppress(AutotuneError):
                problem = self._problem_at(place)
                if tiling := problem.baseline():
                    time_us = problem.emulate(tiling).time_us
                    self.known[place] = Today(place, problem, tiling, time_us)
        return self.known[place]


def spaced(least: int, most: int, wanted: int) -> list[int]:
    """Up to so many whole numbers with both ends, in like ratios."""
    if most - least < wanted:
        return list(range(least, most + 1))
    values = [least]
    for left in range(wanted - 1, 0, -1):
        last = values[-1]
        values.append(max(round(last * (most / max(last, 1)) ** (1 / left)), last + 1))
    return [*values[:-1], most]


def find_cliffs(
    terrain: Terrain, lines: Iterable[Transect], ranges: Sequence[tuple[int, int]], shapes: int
) -> tuple[Cliff, ...]:
    """The largest first. It prices about so many shapes, so it can miss a narrow one."""
    stretches: list[tuple[float, int, int, Today, Today]] = []
    order, limit, found = count(), len(terrain.known) + shapes, []
    distinct = dict.fromkeys(Transect(line.axis, line.at(0)) for line in lines)

    def push(axis: int, along: Iterable[Today | None]) -> None:
        for before, after in pairwise(filter(None, along)):
            possible, certain = _jump(before, after)
            if possible >= LEAST_FACTOR:
                # A jump that is known to be there goes before one that only might be.
                heapq.heappush(
                    stretches, (-possible * certain**4, next(order), axis, before, after)
                )

    for line in distinct:
        values = _landmarks(*ranges[line.axis], shapes // (3 * len(distinct)))
        push(line.axis, (terrain.at(line.at(value)) for value in values))
    while stretches:
        *_, axis, before, after = heapq.heappop(stretches)
        is_edge = after.place[axis] - before.place[axis] == 1
        if not is_edge and len(terrain.known) >= limit:
            continue
        if middle := _between(terrain, axis, before, after):
            push(axis, (before, middle, after))
        elif _is_cliff(before, after):
            ends = (Spot(each.place, each.time_us) for each in (before, after))
            found.append(Cliff(axis, next(ends), next(ends), tuple(_changes(before, after))))
    return tuple(sorted(found, key=lambda cliff: -cliff.factor)[:_MOST_CLIFFS])


def _landmarks(least: int, most: int, wanted: int) -> list[int]:
    """The ends and the powers of two, where heuristics tend to turn."""
    powers = [2**n for n in range(most.bit_length()) if least < 2**n < most]
    return sorted({least, most, *powers[:: -(len(powers) // max(wanted, 1) + 1)]})


def _growth(before: Today, after: Today) -> float:
    """Of the tensor that grows most. A small one may set the work, as an index does."""
    old, new = (each.problem.footprint.size_bytes for each in (before, after))
    return float(max([1, *(new[name] / size for name, size in old.items() if size)]))


def _jump(before: Today, after: Today) -> tuple[float, float]:
    """The factor of the largest jump that could lie between them, and of the least."""
    ratio, growth = after.time_us / before.time_us, _growth(before, after)
    return max(ratio, growth / ratio), max(ratio / growth, 1 / ratio, 1)


def _is_cliff(before: Today, after: Today) -> bool:
    """Some work grows with the square of the bytes, which a step from 2 to 3 would show."""
    ratio, growth = after.time_us / before.time_us, _growth(before, after)
    return max(ratio / growth**2, 1 / ratio) >= LEAST_FACTOR


def _between(terrain: Terrain, axis: int, before: Today, after: Today) -> Today | None:
    line, low, high = Transect(axis, before.place), before.place[axis], after.place[axis]
    middle = max(math.isqrt(low * high), low + 1)
    nearby = range(max(middle - _NEARBY // 2, low + 1), min(middle + _NEARBY // 2 + 1, high))
    values = sorted(nearby, key=lambda value: abs(value - middle))
    return next(filter(None, (terrain.at(line.at(value)) for value in values)), None)


def _changes(before: Today, after: Today) -> Iterator[str]:
    """From the most telling to the least."""
    ends = before, after
    old, new = (each.tiling.knobs or {} for each in ends)
    launch = ({"tiling key": e.tiling.tiling_key, "block dim": e.tiling.block_dim} for e in ends)
    was_wrong, is_wrong = (is_repair(each.problem, each.tiling) for each in ends)
    if was_wrong != is_wrong:
        yield f"fault in the {'larger' if is_wrong else 'smaller'} (its repair is timed)"
    if old.get("template") != new.get("template"):
        yield f"template {old.get('template')} -> {new.get('template')}"
        old = new = {}
    named = [*_differences(*launch)]
    same = f"cores {before.tiling.block_dim} -> {after.tiling.block_dim}"
    named += [change for change in _differences(old, new) if change != same]
    # The knobs of a kernel from source are its host's inputs. What the host chose is in the fields.
    if before.problem.is_from_source or (old and not named):
        named += _differences(*(_flat(each.tiling.fields) for each in ends))
    yield from named


def is_repair(problem: Problem, baseline: AnyTiling) -> bool:
    try:
        return baseline != problem.heuristic()
    except AutotuneError:
        return True


def _flat(fields: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Without arrays, which mostly repeat the shape."""
    flat: dict[str, object] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list | tuple):
            flat[prefix + name] = value
    return flat


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """The largest first, since many a value just follows the length."""

    def factor(name: str) -> float:
        a, b = old[name], new[name]
        if isinstance(a, int | float) and isinstance(b, int | float) and min(a, b) > 0:
            return max(a, b) / min(a, b)
        return math.inf

    names = [n for n in new if old.get(n, new[n]) != new[n]]
    return [
        f"{name} {old[name]} -> {new[name]}" for name in sorted(names, key=factor, reverse=True)
    ]
