"""From a case's trials to its winner, range and verdict."""

import math
from dataclasses import replace
from typing import NamedTuple

from autotune.core.result import Result, Sensitivity, Trial, changed_knobs
from autotune.search.checking import check
from autotune.search.numerics import Numerics, too_inexact
from autotune.search.ranges import spreads
from cost_models.errors import TilingError

NEAR_BEST = 1.005
LEAST_GAIN = 1.03
"""Repeats on silicon differ by up to 3%, so a smaller gain is a tie."""
CLEAR_GAIN = 1.10
"""The model's error on silicon is near 10%, so a smaller gain is not established."""
FINALISTS = 6


class _Choice(NamedTuple):
    trial: Trial
    speedup_range: tuple[float, float] = (1.0, 1.0)
    depends_on: Sensitivity | None = None


def judged(result: Result) -> Result:
    """The result with its winner chosen and checked. Measurements decide, if there are any."""
    problem, settings, baseline = result.problem, result.settings, result.trials[0]
    result = replace(result, basis=_basis(result))
    numerics = Numerics(problem, baseline.tiling, settings.seed)
    while True:
        winner, speedup_range, depends_on = _choose(result)
        comparison = numerics.compare(winner.tiling)
        if not (comparison and (barred := too_inexact(comparison))):
            break
        trials = (replace(t, barred=barred) if t is winner else t for t in result.trials)
        result = replace(result, trials=tuple(trials))
    result = replace(
        result,
        tuned=winner.tiling,
        speedup_range=speedup_range,
        depends_on=depends_on,
        numerics=comparison,
        notes=_notes(result, winner),
        value_check=check(problem, winner.tiling, seed=settings.seed, whole=settings.full_check),
    )
    return replace(result, verdict=_verdict(result.speedup or 1, speedup_range[0], result))


def _basis(result: Result) -> str:
    """Measurements decide once they compare something: the baseline and a rival, if it has one."""
    baseline, *others = result.trials
    rivals = [trial for trial in others if not trial.barred]
    compared = baseline.measured_us and (not rivals or any(t.measured_us for t in rivals))
    return "measured" if compared else "predicted"


def _notes(result: Result, winner: Trial) -> dict[str, str]:
    """The result's notes, with what its measurements leave open."""
    notes = {topic: note for topic, note in result.notes.items() if topic != "measurements"}
    baseline = result.trials[0]
    if result.basis == "predicted":
        if any(trial.measured_us for trial in result.trials):
            missing = "another tiling" if baseline.measured_us else "the vendor's tiling"
            notes["measurements"] = f"they decide nothing until {missing} is measured too"
    elif winner is not baseline and min(len(t.measured_us) for t in (baseline, winner)) == 1:
        notes["measurements"] = "a single run has no spread, so the range is too narrow"
    return notes


def _verdict(speedup: float, low: float, result: Result) -> str:
    if result.vendor_problem:
        return "repaired"
    if speedup < LEAST_GAIN:
        return "tie"
    return "faster" if speedup >= CLEAR_GAIN and low >= LEAST_GAIN else "uncertain"


def _choose(result: Result) -> _Choice:
    """Of the trials near the best that hold up best, the one nearest the baseline."""
    baseline, basis = result.trials[0], result.basis
    times = {t: time for t in result.trials if not t.barred and (time := t.time_us(basis))}
    if not times:
        raise TilingError(
            f"no tiling can win: the baseline {baseline.barred}, and so is every other"
        )
    if not baseline.barred:  # then it stays, unless another is clearly faster
        gains = (t for t in times if times[baseline] / times[t] >= LEAST_GAIN)
        times = {
            t: times[t] for t in gains if basis == "predicted" or _measured(baseline, t)[0] > 1
        }
        if not times:
            return _Choice(baseline)
    best_us = min(times.values())
    near = [trial for trial in times if times[trial] <= best_us * NEAR_BEST]
    near = sorted(near, key=lambda trial: (*distance(baseline, trial), times[trial]))[:FINALISTS]
    if basis == "measured":
        choices = [_Choice(trial, _measured(baseline, trial)) for trial in near]
    else:
        priced = zip(near, spreads(result.problem, baseline, near), strict=True)
        choices = [_Choice(trial, (low, high), why) for trial, (low, high, why) in priced]
    safest = max(choice.speedup_range[0] for choice in choices)
    return next(choice for choice in choices if choice.speedup_range[0] * NEAR_BEST >= safest)


def _measured(baseline: Trial, trial: Trial) -> tuple[float, float]:
    """The speed-ups that the repeats' extremes allow."""
    before, after = baseline.measured_us, trial.measured_us
    return min(before) / max(after), max(before) / min(after)


def distance(before: Trial, after: Trial) -> tuple[bool, int, float]:
    """The fewer and smaller the changes, the easier a tiling is to review."""
    changes = changed_knobs(before.tiling, after.tiling)
    ratios = ((new + 1) / (old + 1) for old, new in changes.values() if isinstance(old, int))
    return "template" in changes, len(changes), sum(abs(math.log(ratio)) for ratio in ratios)
