"""Measuring a selector: which shapes its kit holds, and what their times say."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from autotune.measure.kit import KitCase, is_too_large
from autotune.selection.family import Place
from autotune.selection.score import Scorecard, Scored
from autotune.selection.selector import Selection
from autotune.store.measurements import Measurement, runs_by_tiling
from autotune.store.selectors import Learned
from autotune.sweeps.cliffs import is_repair
from autotune.sweeps.of_selectors import served


class Duel(NamedTuple):
    """A shape at which the selector replaces today's tiling."""

    predicted: Scored
    recipe: str
    case: KitCase


class TimedDuel(NamedTuple):
    duel: Duel
    baseline_us: float
    selected_us: float

    @property
    def speedup(self) -> float:
        return self.baseline_us / self.selected_us


def duels(learned: Learned) -> list[Duel]:
    """At the scored shapes and, for a recipe that serves none of them, at the surveyed ones."""
    selection, score, survey = learned.selection, learned.score or Scorecard(()), learned.survey
    found = list(_duels(selection, (each for each in score.shapes if each.selected_us)))
    covered = {None, *(duel.recipe for duel in found)}
    others = (
        Scored(spot.place, spot.baseline_us, spot.baseline_us, False, spot.chosen_us)
        for spot in (survey.spots if survey else ())
        if spot.recipe not in covered
    )
    return [*found, *_duels(selection, others)]


def _duels(selection: Selection, shapes: Iterable[Scored]) -> Iterator[Duel]:
    family = selection.family
    for shape in shapes if not family.example.is_from_source else ():
        problem = family.problem_at(shape.place)
        baseline, chosen = problem.baseline(), served(selection, shape.place, problem)
        if baseline and chosen and chosen[1] != baseline:
            role = "repair" if is_repair(problem, baseline) else "vendor"
            tilings = {role: baseline, "selector": chosen[1]}
            if not is_too_large(problem, tilings.values()):
                yield Duel(
                    shape, chosen[0], KitCase(_name(selection, shape.place), problem, tilings)
                )


def _name(selection: Selection, place: Place) -> str:
    axes = selection.family.axes(place).items()
    return "_".join([selection.family.op, *(f"{name}{value}" for name, value in axes)])


def sampled(every: Sequence[Duel], wanted: int) -> list[Duel]:
    """Each recipe has a shape. The rest go by how many it serves, from its shortest to its longest.

    Predicted gains play no part in the choice, which would flatter the result.
    """
    groups: dict[str, list[Duel]] = defaultdict(list)
    for duel in sorted(every, key=lambda duel: duel.predicted.baseline_us):
        groups[duel.recipe].append(duel)
    seats = dict.fromkeys(sorted(groups), 1)
    while sum(seats.values()) < min(wanted, len(every)):
        seats[max(seats, key=lambda recipe: len(groups[recipe]) / (seats[recipe] + 0.5))] += 1
    return [
        groups[recipe][(2 * n + 1) * len(groups[recipe]) // (2 * count)]
        for recipe, count in seats.items()
        for n in range(count)
    ]


def timed(every: Iterable[Duel], measurements: Iterable[Measurement]) -> list[TimedDuel]:
    """Those with a time on both sides. A throttled run counts only where there is no other."""
    runs_of = runs_by_tiling(run for run in measurements if run.times_us and not run.command)

    def time_us(runs: Sequence[Measurement]) -> float:
        runs = [run for run in runs if not run.throttled] or runs
        return statistics.median(each for run in runs for each in run.times_us)

    sides = ((d, [runs_of(d.case.problem, t) for t in d.case.tilings.values()]) for d in every)
    return [TimedDuel(duel, *map(time_us, runs)) for duel, runs in sides if all(runs)]
