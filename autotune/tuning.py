"""Tuning one case: search, pick the winner, check it and judge the gain."""

import math
from collections.abc import Sequence

from autotune.checking import check
from autotune.problem import AnyTiling, Problem
from autotune.result import Result, Trial, changed_knobs
from autotune.search import search
from autotune.settings import Settings
from autotune.space import Space

NEAR_BEST = 1.005
LEAST_GAIN = 1.03
"""Repeats on silicon differ by up to 3%, so a smaller gain is a tie."""


def tune(
    problem: Problem,
    *,
    sampler: str = "guided",
    trials: int = 24,
    seed: int = 0,
    full_check: bool = False,
) -> Result:
    """Search the problem's tilings for the one that the emulator predicts to be fastest."""
    return tune_with(problem, Settings(sampler, trials, seed, full_check))


def tune_with(problem: Problem, settings: Settings) -> Result:
    heuristic, baseline = problem.heuristic(), problem.baseline()
    if baseline is None:
        return Result(problem, settings, "unsupported", heuristic)
    space = Space(problem, problem.knobs_of(baseline))
    study, trials = search(problem, space, settings, lambda t: problem.emulate(t).time_us)
    tuned = _winner(trials)
    value_check = check(problem, tuned, seed=settings.seed, whole=settings.full_check)
    if heuristic.fault or heuristic.hazard:
        verdict = "repaired"
    else:
        verdict = "tie" if tuned is baseline else "uncertain"
    return Result(
        problem,
        settings,
        verdict,
        heuristic,
        baseline,
        tuned,
        trials,
        value_check,
        len(space),
        study,
    )


def _winner(trials: Sequence[Trial]) -> AnyTiling:
    """Of the trials near the best, the one nearest the baseline, which is the easiest to review."""
    baseline = trials[0]
    best_us = min(trial.emulated_us for trial in trials)
    limit_us = min(best_us * NEAR_BEST, baseline.emulated_us / LEAST_GAIN)
    finalists = [trial for trial in trials if trial.emulated_us <= limit_us] or [baseline]
    return min(
        finalists, key=lambda t: (*_distance(baseline.tiling, t.tiling), t.emulated_us)
    ).tiling


def _distance(before: AnyTiling, after: AnyTiling) -> tuple[bool, int, float]:
    changes = changed_knobs(before, after)
    ratios = ((new + 1) / (old + 1) for old, new in changes.values() if isinstance(old, int))
    return "template" in changes, len(changes), sum(abs(math.log(ratio)) for ratio in ratios)
