"""The Optuna study of one case: the baseline first, then a new legal tiling for every trial."""

from collections.abc import Callable, Collection

import numpy as np
import optuna
from optuna.samplers import BaseSampler

from autotune.guided import UNIT, GuidedSampler
from autotune.problem import AnyTiling, Problem
from autotune.result import Trial
from autotune.settings import Settings
from autotune.space import Point, Space, octaves


def search(
    problem: Problem, space: Space, settings: Settings, objective: Callable[[AnyTiling], float]
) -> tuple[optuna.Study, tuple[Trial, ...]]:
    study = new_study(str(problem), _sampler(space, settings))
    study.enqueue_trial(space.encode(space.baseline))
    trials: dict[AnyTiling, Trial] = {}
    tried: set[Point] = set()
    for _ in range(min(settings.trials, len(space))):
        asked = study.ask(dict.fromkeys(space.axes, UNIT))
        point = _nearest_untried(space, space.decode(asked.params), tried)
        tried.add(point)
        tiling = problem.tiling(**space.knobs(point))
        if tiling not in trials:  # different knob values can give the same bytes
            trials[tiling] = Trial(asked.number, tiling, space.time_us(point), objective(tiling))
        asked.set_user_attr("point", list(point))
        asked.set_user_attr("knobs", tiling.knobs)
        study.tell(asked, trials[tiling].emulated_us)
    return study, tuple(trials.values())


def new_study(name: str, sampler: BaseSampler | None = None) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce every study
    try:
        return optuna.create_study(study_name=name, direction="minimize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _sampler(space: Space, settings: Settings) -> BaseSampler:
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


def _nearest_untried(space: Space, point: Point, tried: Collection[Point]) -> Point:
    """Samplers repeat themselves on discrete spaces. A repeat is spent on its nearest neighbour."""
    if point not in tried:
        return point
    for step in range(len(space.tables)):
        number = (point.table + step) % len(space.tables)
        values = space.tables[number].values
        target = values[point.row if step == 0 else len(values) // 2]
        distances = np.abs(octaves(values) - octaves(target)).sum(axis=1)
        distances[[row for table, row in tried if table == number]] = np.inf
        if distances.min() < np.inf:
            return Point(number, int(distances.argmin()))
    raise AssertionError("a study never asks for more trials than its space has points")
