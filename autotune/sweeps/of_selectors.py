"""The survey of a selector: it prices shapes along each axis of the family, and over two."""

import math
import os
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from string import ascii_uppercase
from typing import NamedTuple

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Depth
from autotune.core.settings import Settings
from autotune.search.judging import judge
from autotune.search.tuning import search
from autotune.selection.family import Family, Place
from autotune.selection.formula import names_in
from autotune.selection.score import Scorecard, Scored
from autotune.selection.selector import Selection, leaves
from autotune.sweeps.cliffs import Terrain, Today, find_cliffs, spaced
from autotune.sweeps.survey import Plane, Spot, Survey, Transect
from cost_models.errors import AutotuneError


class Detail(NamedTuple):
    """How many shapes each part of a survey takes."""

    cliffs: int
    lines: int
    side: int
    """Of the map."""
    tuned: int


_USUAL = Detail(cliffs=320, lines=64, side=14, tuned=24)
_FROM_SOURCE = Detail(cliffs=40, lines=12, side=5, tuned=2)
_CPU_SECONDS = 3.5
"""Where shapes are dear, the map is coarser and fewer are tuned, to end in about this time."""
_LEAST_SIDE = 5


def survey_of(selection: Selection, score: Scorecard, settings: Settings) -> Survey | None:
    """None if no shape was scored. `settings` are those that the scored shapes were tuned with."""
    if not score.shapes:
        return None
    family, start = selection.family, _cpu_seconds()
    is_from_source = family.example.is_from_source
    detail = _FROM_SOURCE if is_from_source else _USUAL
    terrain = Terrain((family.hasty() if is_from_source else family).problem_at)
    ranges, centre = list(family.dims.values()), _centre(family, score)
    moving = [n for n, (least, most) in enumerate(ranges) if least < most] or [0]
    lines = [Transect(axis, centre) for axis in moving]

    corners = [tuple(ends[end] for ends in ranges) for end in (1, 0)]
    others = [] if is_from_source else corners[: 2 if len(moving) <= 2 else 1]
    searched = [Transect(axis, through) for through in (centre, *others) for axis in moving]
    cliffs = find_cliffs(terrain, searched, ranges, detail.cliffs)

    shape_seconds = max(_cpu_seconds() - start, 1e-3) / len(terrain.known)
    affordable = math.isqrt(int(_CPU_SECONDS / 4 / shape_seconds))
    plane = _plane(selection, moving, centre, min(max(affordable, _LEAST_SIDE), detail.side))
    places = [centre, *(place for place in terrain.known if _on(lines, place))]
    to_tune = list(_spread(family, lines, detail.tuned))
    places += [*_spread(family, lines, detail.lines), *to_tune]
    places += chain(*plane.rows) if plane else ()
    todays = filter(None, map(terrain.at, dict.fromkeys(places)))
    spots = {today.place: _spot(selection, today) for today in todays}

    best_us = {each.place: each.best_us for each in score.shapes if _on(lines, each.place)}
    for place in to_tune:
        if place in spots and place not in best_us and _cpu_seconds() - start < _CPU_SECONDS:
            with suppress(AutotuneError):
                result = judge(search(family.problem_at(place), settings, None), Depth.BRIEF)
                best_us |= {place: result.tuned_us} if result.tuned_us else {}
    unpriced = best_us.keys() - spots.keys()
    spots |= {s.place: _scored_spot(selection, s) for s in score.shapes if s.place in unpriced}
    return Survey(
        str(family),
        tuple(family.dims),
        family.example.author,
        family.example.whose,
        tuple(spot._replace(best_us=best_us.get(place)) for place, spot in spots.items()),
        tuple(lines),
        plane,
        cliffs,
        is_learned=True,
    )


def served(selection: Selection, place: Place, problem: Problem) -> tuple[str, AnyTiling] | None:
    """The letter of the recipe that serves a shape, and its tiling."""
    serving = selection.serving(place, problem)
    return (ascii_uppercase[serving[0]], serving[1]) if serving else None


def _spot(selection: Selection, today: Today) -> Spot:
    place, problem, _, baseline_us = today
    try:
        if chosen := served(selection, place, problem):
            return Spot(place, baseline_us, problem.emulate(chosen[1]).time_us, chosen[0])
    except AutotuneError:
        return Spot(place, baseline_us)
    return Spot(place, baseline_us, baseline_us)


def _scored_spot(selection: Selection, shape: Scored) -> Spot:
    chosen = served(selection, shape.place, selection.family.problem_at(shape.place))
    chosen_us = shape.selected_us or shape.baseline_us
    return Spot(shape.place, shape.baseline_us, chosen_us, chosen[0] if chosen else None)


def _centre(family: Family, score: Scorecard) -> Place:
    """A scored shape in the upper half of the gains, and large enough to outlast its launch."""
    median = statistics.median(each.speedup for each in score.shapes)
    aim = [least ** (1 / 3) * most ** (2 / 3) for least, most in family.dims.values()]
    return min(
        (each.place for each in score.shapes if each.speedup >= median),
        key=lambda place: sum(math.log(n / to) ** 2 for n, to in zip(place, aim, strict=True)),
    )


def _on(lines: Sequence[Transect], place: Place) -> bool:
    return any(line.holds(place) for line in lines)


def _spread(family: Family, lines: Sequence[Transect], wanted: int) -> Iterator[Place]:
    """About so many in all, in an order that leaves any first few spread over every line."""
    ranges, each = list(family.dims.values()), max(wanted // len(lines), 2)
    order = sorted(range(each), key=lambda n: f"{each - 1 - n:08b}"[::-1])
    values = (spaced(*ranges[line.axis], each) for line in lines)
    places = (
        [line.at(some[n]) for n in order if n < len(some)]
        for line, some in zip(lines, values, strict=True)
    )
    return filter(None, chain(*zip_longest(*places)))


def _plane(selection: Selection, moving: Sequence[int], centre: Place, side: int) -> Plane | None:
    """Over the two axes that the tree asks about most."""
    if len(moving) < 2:
        return None
    names, ranges = list(selection.family.dims), list(selection.family.dims.values())
    asked = [n for path, _ in leaves(selection.tree) for b in path for n in names_in(b.feature)]
    widths = [most / least for least, most in ranges]
    two = sorted(moving, key=lambda n: (-asked.count(names[n]), -widths[n]))[:2]
    across, up = sorted(two, key=lambda n: -widths[n])
    return Plane((across, up), (spaced(*ranges[across], side), spaced(*ranges[up], side)), centre)


def _cpu_seconds() -> float:
    """With those of the processes that run a kernel from source."""
    return sum(os.times()[:4])
