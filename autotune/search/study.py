"""The Optuna study of one case: the baseline first, then a new legal tiling for every trial."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import UNMEASURED, Trial
from autotune.core.settings import Settings
from autotune.search.guided import UNIT, GuidedSampler
from autotune.search.space import Point, Space

Measure: TypeAlias = Callable[[Problem, AnyTiling], float | Sequence[float]]
"""Times a tiling on a card, in microseconds: one figure, or one for each repeat."""


def search(
    problem: Problem, space: Space, settings: Settings, measure: Measure | None = None
) -> tuple[optuna.Study, tuple[Trial, ...]]:
    study = new_study(str(problem), sampler_for(space, settings))
    study.enqueue_trial(space.encode(space.baseline))
    trials: dict[AnyTiling, Trial] = {}
    tried: set[Point] = set()
    for _ in range(min(settings.trials, len(space))):
        asked = study.ask(dict.fromkeys(space.axes, UNIT))
        point = nearest_untried(space, space.decode(asked.params), tried)
        tried.add(point)
        tiling = space.tiling(point)
        if tiling not in trials:  # different knob values can give the same bytes
            times_us = space.time_us(point), problem.emulate(tiling).time_us
            measured = _measure(measure, problem, tiling) if measure else ((), None)
            trials[tiling] = Trial(asked.number, tiling, *times_us, *measured)
        asked.set_user_attr("point", list(point))
        asked.set_user_attr("knobs", tiling.knobs)
        if time_us := trials[tiling].time_us("measured" if measure else "predicted"):
            study.tell(asked, time_us)
        else:
            asked.set_user_attr("failure", trials[tiling].barred)
            study.tell(asked, state=TrialState.FAIL)
    baseline, *others = trials.values()
    if measure and baseline.barred and any(trial.measured_us for trial in others):
        # Without its time the others' are worth nothing, and a card's first run is the frailest.
        times, barred = _measure(measure, problem, baseline.tiling)
        baseline = replace(baseline, measured_us=times, barred=barred)
    return study, (baseline, *others)


def _measure(
    measure: Measure, problem: Problem, tiling: AnyTiling
) -> tuple[tuple[float, ...], str | None]:
    """The repeats, or why there are none."""
    try:
        repeats = np.atleast_1d(np.asarray(measure(problem, tiling), float))
    except Exception as error:  # the user's code may fail in any way, and the study goes on
        return (), f"{UNMEASURED}: {str(error) or type(error).__name__}"
    if not repeats.size or not (np.isfinite(repeats) & (repeats > 0)).all():
        return (), f"{UNMEASURED}: {repeats.tolist()} are not positive times"
    return tuple(repeats.ravel().tolist()), None


def new_study(
    name: str,
    sampler: BaseSampler | None = None,
    storage: BaseStorage | None = None,
    objectives: int = 1,
) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce every study
    try:
        return optuna.create_study(
            study_name=name, directions=["minimize"] * objectives, sampler=sampler, storage=storage
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def sampler_for(space: Space, settings: Settings) -> BaseSampler:
    samplers, seed = optuna.samplers, settings.seed
    match settings.sampler:
        case "guided":
            return GuidedSampler(space, diverse_trials=settings.trials * 2 // 3)
        case "tpe":
            return samplers.TPESampler(seed=seed)
        case "cmaes":
            return samplers.CmaEsSampler(seed=seed)
        case "nsga2":  # its default population would outlast a short study
            population = min(max(settings.trials // 4, 4), 50)
            return samplers.NSGAIISampler(population_size=population, seed=seed)
    return samplers.RandomSampler(seed=seed)


def nearest_untried(space: Space, point: Point, tried: Collection[Point]) -> Point:
    """Samplers repeat themselves on discrete spaces. A repeat is spent on its nearest neighbour."""
    if point not in tried:
        return point
    for step in range(len(space.tables)):
        number = (point.table + step) % len(space.tables)
        places = space.tables[number].places
        distances = np.abs(places - places[point.row if step == 0 else len(places) // 2]).sum(
            axis=1
        )
        distances[[row for table, row in tried if table == number]] = np.inf
        if distances.min() < np.inf:
            return Point(number, int(distances.argmin()))
    raise AssertionError("a study never asks for more trials than its space has points")
