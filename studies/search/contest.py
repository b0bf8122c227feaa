"""One case, searched by each tuner."""

import contextlib
import random
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from autotune.core.limits import Limits
from autotune.core.problem import Problem
from autotune.core.settings import Settings
from autotune.search.samplers import sampler_for
from autotune.search.space import Point, Space
from autotune.search.trials import Asking

MOST_EVALUATIONS = 1000


class Standing(NamedTuple):
    """Where a search stands after one more evaluation."""

    cpu_seconds: float
    best_us: float


class _Done(Exception):
    pass


class Contest:
    """Emulates a tiling once, and charges that time to every search that asks for it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        limits, baseline = Limits(problem, Settings()), problem.baseline() or problem.heuristic()
        start = time.process_time()
        self.space = Space(limits, baseline)
        self.priced_seconds = time.process_time() - start
        for template in problem.operator.templates:
            list(limits.tables(template))
        self.listed_seconds = time.process_time() - start - self.priced_seconds
        """A peer pays for listing the space, but not for the analytic model."""
        self._known: dict[Point, Standing] = {}

    @property
    def best_us(self) -> float:
        return min(step.best_us for step in self._known.values())

    def run(
        self,
        tuner: str,
        seed: int,
        evaluations: int = MOST_EVALUATIONS,
        cpu_seconds: float = np.inf,
        goal_us: float = 0,
    ) -> list[Standing]:
        """Search from the baseline until a budget is spent, the goal is met or nothing is left."""
        steps: list[Standing] = []
        seen: set[Point] = set()
        owed = self.priced_seconds if tuner == "guided" else self.listed_seconds
        start = time.process_time() - owed

        def objective(point: Point) -> float:
            nonlocal start
            if point not in self._known:
                before = time.process_time()
                time_us = self.problem.emulate(self.space.tiling(point)).time_us
                self._known[point] = Standing(time.process_time() - before, time_us)
            elif point not in seen:
                start -= self._known[point].cpu_seconds
            spent, time_us = time.process_time() - start, self._known[point].best_us
            if point not in seen:
                seen.add(point)
                steps.append(Standing(spent, min(time_us, steps[-1].best_us if steps else np.inf)))
            ended = len(steps) >= min(evaluations, len(self.space)) or spent > cpu_seconds
            if ended or steps[-1].best_us <= goal_us:
                raise _Done
            return time_us

        with contextlib.suppress(_Done):
            objective(self.space.baseline)
            if tuner == "genetic":
                _genetic(self.space, seed, objective)
            else:
                _optuna(self.space, Settings(tuner, evaluations, seed), objective)
        return steps


def _optuna(space: Space, settings: Settings, objective: Callable[[Point], float]) -> None:
    asking = Asking(space, sampler_for(space, settings))
    while True:
        asking.step(objective)


def _genetic(space: Space, seed: int, objective: Callable[[Point], float]) -> None:
    """Kernel Tuner's genetic algorithm with its defaults, given the list of legal tilings."""
    from kernel_tuner.interface import Options
    from kernel_tuner.searchspace import Searchspace
    from kernel_tuner.strategies import genetic_algorithm
    from kernel_tuner.util import TuningBudget

    points: dict[tuple[int, ...], Point] = {}
    for number, table in enumerate(space.tables):
        genes = np.full((len(table.values), len(space.axes)), -1)
        genes[:, 0] = number
        genes[:, [list(space.axes).index(knob.name) for knob in table.template.knobs]] = (
            table.values
        )
        points |= {tuple(row): Point(number, n) for n, row in enumerate(genes.tolist())}
    values = {axis: sorted({genes[n] for genes in points}) for n, axis in enumerate(space.axes)}
    listed = {genes: dict(zip(space.axes, genes, strict=True)) for genes in points}
    searchspace = Searchspace(None, None, None, from_cache={"tune_params": values, "cache": listed})

    def run(population: Sequence[Sequence[int]], _: object) -> list[dict[str, float]]:
        return [{"time": objective(points[tuple(genes)])} for genes in population]

    runner = SimpleNamespace(run=run, add_strategy_time=lambda _: None)
    options = Options(
        strategy_options={"constraint_aware": True},
        objective=["time"],
        objective_higher_is_better=[False],
        budget=TuningBudget(),
        verbose=False,
    )
    random.seed(seed)
    np.random.seed(seed)
    while True:  # it starts afresh when its generations run out before the budget does
        genetic_algorithm.tune(searchspace, runner, options)
