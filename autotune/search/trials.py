"""The Optuna search of one case: the baseline first, then a new legal tiling for every trial."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling, Problem
from autotune.core.settings import USUAL_TRIALS
from autotune.core.study import new_study
from autotune.core.trial import Bar, Basis, Ground, Trial
from autotune.search.guided import GuidedSampler
from autotune.search.judging import LEAST_GAIN
from autotune.search.space import Point, Space
from cost_models.errors import AutotuneError, TilingError

Measure: TypeAlias = Callable[[Problem, AnyTiling], float | Sequence[float]]
"""Times a tiling on a card, in microseconds: one figure, or one for each repeat."""

_MOST_TO_CONVERGE = 64
_WORTH_FINDING = 1.015
_LEAST_IN_DOUBT, _PATIENCE = 20, 4
"""Where the model stays in doubt: so many trials, of which the last so many found nothing."""
_MOST_POINTS_A_TRIAL = 20
"""Different knob values can give the same bytes, which are one trial."""


def run_trials(
    space: Space, sampler: BaseSampler, count: int | None, measure: Measure | None = None
) -> tuple[Trial, ...]:
    """`count` trials, or fewer if the space ends.

    Without a count, `guided` stops when it has converged. It cannot tell that of a card, whose
    times the model may be far from, and no other sampler can tell it at all.
    """
    guide = sampler if isinstance(sampler, GuidedSampler) and not (count or measure) else None
    count = count or (_MOST_TO_CONVERGE if guide else USUAL_TRIALS)
    basis = Basis.MEASURED if measure else Basis.PREDICTED
    trials: dict[AnyTiling, Trial] = {}

    def run(tiling: AnyTiling, point: Point) -> float | None:
        if tiling not in trials:
            trial = timed(space.limits, tiling, len(trials), space.time_us(point))
            is_needed = measure and not (trial.bar and trials)  # the baseline always is
            trials[tiling] = (
                on_card(trial, measure, space.limits) if measure and is_needed else trial
            )
        return None if trials[tiling].bar else trials[tiling].time_us(basis)

    run(space.baseline_tiling, space.baseline)
    asking = Asking(space, sampler)
    for _ in range(min(len(space), count * _MOST_POINTS_A_TRIAL)):
        if len(trials) >= count or (guide and _has_converged(guide, asking, [*trials.values()])):
            break
        asking.step(lambda point: run(space.tiling(point), point))
    return with_measured_baseline([*trials.values()], space.limits, measure)


def with_measured_baseline(
    trials: Sequence[Trial], limits: Limits, measure: Measure | None
) -> tuple[Trial, ...]:
    baseline, *others = trials
    if measure and not baseline.measured_us and any(trial.measured_us for trial in others):
        # Without its time the others' are worth nothing, and a card's first run is the frailest.
        baseline = on_card(timed(limits, baseline.tiling, 0), measure, limits)
    if measure and not baseline.measured_us:
        raise TilingError(f"there is nothing to compare with: the baseline {baseline.barred}")
    return baseline, *others


def timed(limits: Limits, tiling: AnyTiling, number: int, analytic_us: float = 0) -> Trial:
    """A tiling's trial on the emulator."""
    cost = limits.problem.emulate(tiling)
    broken = limits.broken_by(tiling, cost)
    bar = Bar(Ground.OUTSIDE_LIMITS, f"is outside the limits: {broken}") if broken else None
    if not bar and (race := limits.race_in(tiling)):
        bar = Bar(Ground.RACE, f"has a race: {race}")
    analytic_us = analytic_us or limits.problem.estimate(tiling).time_us
    return Trial(number, tiling, analytic_us, cost.time_us, bar=bar)


class Asking:
    """Asks a sampler for points, the baseline's first, and tells it only what is true of each."""

    def __init__(self, space: Space, sampler: BaseSampler) -> None:
        self._space, self.study = space, new_study("search", sampler)
        self._times_us: dict[Point, float | None] = {}
        self._chart = sampler if isinstance(sampler, GuidedSampler) else space
        self.study.enqueue_trial(self._chart.encode(space.baseline))

    def step(self, objective: Callable[[Point], float | None]) -> None:
        """Time one new point. Samplers repeat themselves, and a repeat's neighbour is next."""
        asked, point = self._ask()
        if point in self._times_us:
            self._tell(asked, point)
            neighbour = _nearest_untried(self._space, point, self._times_us)
            self.study.enqueue_trial(self._chart.encode(neighbour))
            asked, point = self._ask()
        self._times_us[point] = objective(point)
        self._tell(asked, point)

    def _ask(self) -> tuple[optuna.Trial, Point]:
        with sampling(self.study.sampler):
            asked = self.study.ask(self._chart.axes)
        return asked, self._chart.decode(asked.params)

    def _tell(self, asked: optuna.Trial, point: Point) -> None:
        time_us = self._times_us[point]
        with sampling(self.study.sampler):
            self.study.tell(asked, time_us, TrialState.COMPLETE if time_us else TrialState.FAIL)


@contextmanager
def sampling(sampler: BaseSampler) -> Iterator[None]:
    """Samplers that list a grid refuse the cube."""
    try:
        yield
    except ValueError as error:
        name = type(sampler).__name__
        raise AutotuneError(f"{name} must draw floats from 0 to 1 here: {error}") from error


def _has_converged(guide: GuidedSampler, asking: Asking, trials: Sequence[Trial]) -> bool:
    if guide.hope_us(asking.study) > _goal_us(trials):
        return True
    if len(trials) < _LEAST_IN_DOUBT:
        return False
    goal_us = _goal_us(trials[:-_PATIENCE])
    return all(trial.bar or trial.emulated_us > goal_us for trial in trials[-_PATIENCE:])


def _goal_us(trials: Sequence[Trial]) -> float:
    """The time under which a further trial would change the result."""
    baseline, *others = trials
    kept_us = np.inf if baseline.bar else baseline.emulated_us / LEAST_GAIN
    best_us = min((trial.emulated_us for trial in others if not trial.bar), default=np.inf)
    return best_us / _WORTH_FINDING if best_us <= kept_us else kept_us


def on_card(trial: Trial, measure: Measure, limits: Limits) -> Trial:
    """The trial with its repeats, or barred with the reason why there are none."""
    try:
        repeats = np.asarray(measure(limits.problem, trial.tiling), float).ravel()
        if not repeats.size or not (np.isfinite(repeats) & (repeats > 0)).all():
            raise ValueError(f"{repeats.tolist()} are not positive times")
    except Exception as error:  # the user's code may fail in any way, and the study goes on
        reason = f"failed to be measured: {str(error) or type(error).__name__}"
        return replace(trial, bar=Bar(Ground.UNMEASURED, reason))
    return replace(trial, measured_us=tuple(repeats.tolist()))


def _nearest_untried(space: Space, point: Point, tried: Collection[Point]) -> Point:
    for step in range(len(space.tables)):
        number = (point.table + step) % len(space.tables)
        table = space.tables[number]
        distances = table.distances(point.row if step == 0 else len(table.values) // 2)
        distances[[row for other, row in tried if other == number]] = np.inf
        if distances.min() < np.inf:
            return Point(number, int(distances.argmin()))
    raise AssertionError("a study never asks for more trials than its space has points")
