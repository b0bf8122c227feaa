"""From a case's trials to its winner, range and verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from optuna.samplers import BaseSampler

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import (
    Depth,
    Gain,
    Rejections,
    Result,
    Sensitivity,
    Verdict,
    changed_knobs,
)
from autotune.core.settings import Settings
from autotune.core.trial import Bar, Basis, Ground, Trial
from autotune.search.checking import Check, check, not_run
from autotune.search.gains import gains
from autotune.search.numerics import Numerics, too_inexact
from autotune.search.ranges import spreads
from cost_models.errors import TilingError

NEAR_BEST = 1.005
LEAST_GAIN = 1.03
"""Repeats on silicon differ by up to 3%, so a smaller gain is a tie."""
CLEAR_GAIN = 1.10
"""The model's error on silicon is near 10%, so a smaller gain is not established."""
FINALISTS = 6
_JUDGED = ("measurements", "race", "indices", "extrapolation")
"""Notes that each verdict writes anew."""


@dataclass(frozen=True)
class Evidence:
    """All that a verdict rests on."""

    problem: Problem
    settings: Settings
    heuristic: AnyTiling | None
    vendor_crash: str | None
    notes: Mapping[str, str]
    trials: tuple[Trial, ...] = ()
    """The baseline's comes first. There are none if no tiling computes the case."""
    space_size: int = 0
    sampler: BaseSampler | None = None
    checks: Mapping[AnyTiling, Check] = field(default_factory=dict)
    """Those that are already done."""
    rejected: tuple[Rejections, ...] = ()

    @staticmethod
    def behind(result: Result) -> "Evidence":
        checks = {}
        if result.tuned and result.value_check:
            checks[result.tuned] = Check(result.check_depth, result.value_check)
        known = result.problem, result.settings, result.heuristic, result.vendor_crash, result.notes
        return Evidence(
            *known, result.trials, result.space_size, checks=checks, rejected=result.rejected
        )

    @property
    def vendor_is_sound(self) -> bool:
        return self.heuristic is not None and not self.heuristic.flaw


class _Choice(NamedTuple):
    trial: Trial
    speedup_range: tuple[float, float] = (1.0, 1.0)
    depends_on: Sensitivity | None = None
    numerics: Mapping[str, Any] | None = None


def judge(evidence: Evidence, depth: Depth) -> Result:
    """Choose a winner and check it to this depth. Measurements decide, if there are any."""
    problem = evidence.problem
    given: dict[str, Any] = {
        "problem": problem,
        "settings": evidence.settings,
        "heuristic": evidence.heuristic,
        "vendor_crash": evidence.vendor_crash,
        "name": problem.name,
    }
    if not evidence.trials:
        return Result(**given, verdict=Verdict.UNSUPPORTED, notes=evidence.notes)
    basis = _basis(evidence.trials)
    if all(trial.bar for trial in evidence.trials) and (fix := evidence.notes.get("kernel fix")):
        raise TilingError(f"every tiling within the limits has a race: {fix}")
    is_hopeless = all(trial.is_barred_for(Ground.OUTSIDE_LIMITS) for trial in evidence.trials)
    if is_hopeless and (
        why := Limits(problem, evidence.settings).why_none() or _all_rejected(evidence)
    ):
        raise TilingError(why)
    trials, choice = _exact_choice(evidence, basis)
    baseline, winner = trials[0], choice.trial
    checked = _checked(evidence, winner.tiling, depth)
    return Result(
        **given,
        verdict=_verdict(evidence, choice, basis),
        baseline=baseline.tiling,
        tuned=winner.tiling,
        trials=trials,
        basis=basis,
        speedup_range=choice.speedup_range,
        depends_on=choice.depends_on,
        numerics=choice.numerics,
        value_check=checked.summary,
        check_depth=checked.depth,
        notes=_notes(evidence, winner, basis),
        space_size=evidence.space_size,
        rejected=evidence.rejected,
        gains=_gains(problem, baseline, winner) if problem.is_from_source else (),
        citations=problem.citations(baseline.tiling, winner.tiling),
    )


def _gains(problem: Problem, before: Trial, after: Trial) -> tuple[Gain, ...]:
    ends = problem.knobs_of(before.tiling), problem.knobs_of(after.tiling)
    return gains(problem, *ends, before.emulated_us, after.emulated_us)


def _all_rejected(evidence: Evidence) -> str | None:
    first = next(iter(evidence.rejected), None)
    return first and f"no setting within the limits is sound: {first.example}"


def _basis(trials: Sequence[Trial]) -> Basis:
    """Measurements decide once they compare something: the baseline and a rival, if it has one."""
    baseline, *others = trials
    rivals = [trial for trial in others if not trial.bar]
    compared = baseline.measured_us and (not rivals or any(t.measured_us for t in rivals))
    return Basis.MEASURED if compared else Basis.PREDICTED


def _exact_choice(evidence: Evidence, basis: Basis) -> tuple[tuple[Trial, ...], _Choice]:
    """The first choice whose values are good enough, and the trials with those before it barred."""
    problem, trials = evidence.problem, evidence.trials
    numerics = Numerics(problem, trials[0].tiling, evidence.settings.seed)
    while (choice := _choose(problem, trials, basis)).trial is not trials[0]:
        comparison = numerics.compare(choice.trial.tiling)
        if comparison and (reason := too_inexact(comparison)):
            bar = Bar(Ground.INEXACT, reason)
        elif (bench := problem.bench) and (reason := bench.mismatch(choice.trial.tiling)[0]):
            bar = Bar(Ground.WRONG_VALUES, f"gives wrong values: {reason}")
        else:
            return trials, choice._replace(numerics=comparison)
        trials = tuple(replace(t, bar=bar) if t is choice.trial else t for t in trials)
    return trials, choice


def _checked(evidence: Evidence, winner: AnyTiling, depth: Depth) -> Check:
    if evidence.settings.full_check:
        depth = Depth.WHOLE
    elif evidence.vendor_is_sound and winner == evidence.heuristic:
        return not_run(evidence.problem)
    done = evidence.checks.get(winner)
    if done and done.depth >= depth:
        return done
    return check(evidence.problem, winner, depth, evidence.settings.seed)


def _notes(evidence: Evidence, winner: Trial, basis: Basis) -> dict[str, str]:
    """The case's notes, with what its limits did and what its measurements leave open."""
    notes = {topic: note for topic, note in evidence.notes.items() if topic not in _JUDGED}
    baseline = evidence.trials[0]
    if baseline.is_barred_for(Ground.OUTSIDE_LIMITS):
        notes["limits"] = f"{evidence.problem.whose} tiling {baseline.barred}"
    notes |= _race_note(evidence.problem, baseline.tiling, winner.tiling)
    if basis is Basis.PREDICTED:
        problem, tilings = evidence.problem, (baseline.tiling, winner.tiling)
        notes |= problem.operator.assumptions(problem.case, *tilings, winner.emulated_us)
        if any(trial.measured_us for trial in evidence.trials):
            missing = (
                "another tiling" if baseline.measured_us else f"{evidence.problem.whose} tiling"
            )
            notes["measurements"] = f"they decide nothing until {missing} is measured too"
    elif winner is not baseline and min(len(t.measured_us) for t in (baseline, winner)) == 1:
        notes["measurements"] = "a single run has no spread, so the range is too narrow"
    return notes


def _race_note(problem: Problem, baseline: AnyTiling, winner: AnyTiling) -> dict[str, str]:
    owners = [problem.whose] * bool(baseline.race)
    owners += ["the tuned"] * bool(winner.race and winner != baseline)
    race = winner.race or baseline.race
    return {"race": f"in {' and '.join(owners)} tiling, {race}"} if race else {}


def _verdict(evidence: Evidence, choice: _Choice, basis: Basis) -> Verdict:
    baseline = evidence.trials[0]
    before_us, after_us = baseline.time_us(basis), choice.trial.time_us(basis)
    speedup = before_us / after_us if before_us and after_us else 1
    if not evidence.vendor_is_sound:
        return Verdict.REPAIRED
    if speedup < LEAST_GAIN:
        return Verdict.LIMITED if baseline.is_barred_for(Ground.OUTSIDE_LIMITS) else Verdict.TIE
    is_clear = speedup >= CLEAR_GAIN and choice.speedup_range[0] >= LEAST_GAIN
    return Verdict.FASTER if is_clear else Verdict.UNCERTAIN


def _choose(problem: Problem, trials: Sequence[Trial], basis: Basis) -> _Choice:
    """Of the trials near the best that hold up best, the one nearest the baseline."""
    baseline, is_predicted = trials[0], basis is Basis.PREDICTED
    times = {t: time for t in trials if not t.bar and (time := t.time_us(basis))}
    if not times:
        raise TilingError(
            f"no tiling can win: the baseline {baseline.barred}, and no other keeps them"
        )
    if not baseline.bar:  # then it stays, unless another is clearly faster
        gains = (t for t in times if times[baseline] / times[t] >= LEAST_GAIN)
        times = {t: times[t] for t in gains if is_predicted or _measured(baseline, t)[0] > 1}
        if not times:
            return _Choice(baseline)
    best_us = min(times.values())
    near = [trial for trial in times if times[trial] <= best_us * NEAR_BEST]
    near.sort(key=lambda trial: (*distance(problem, baseline, trial), times[trial]))
    if is_predicted:
        finalists = near[: 1 if problem.is_from_source else FINALISTS]  # a trace is dear to reprice
        priced = zip(near, spreads(problem, baseline, finalists), strict=False)
        choices = [_Choice(trial, (low, high), why) for trial, (low, high, why) in priced]
    else:
        choices = [_Choice(trial, _measured(baseline, trial)) for trial in near[:FINALISTS]]
    safest = max(choice.speedup_range[0] for choice in choices)
    return next(choice for choice in choices if choice.speedup_range[0] * NEAR_BEST >= safest)


def _measured(baseline: Trial, trial: Trial) -> tuple[float, float]:
    """The speed-ups that the repeats' extremes allow."""
    before, after = baseline.measured_us, trial.measured_us
    return min(before) / max(after), max(before) / min(after)


def distance(problem: Problem, before: Trial, after: Trial) -> tuple[bool, int, float]:
    """The fewer and smaller the changes, the easier a tiling is to review.

    A knob that is no amount has changed or not, and counts as an amount that doubles.
    """
    changes, amounts = changed_knobs(before.tiling, after.tiling), problem.amounts(after.tiling)
    ratios = (
        (new + 1) / (old + 1) if name in amounts else 2
        for name, (old, new) in changes.items()
        if isinstance(old, int)
    )
    return "template" in changes, len(changes), sum(abs(math.log(ratio)) for ratio in ratios)
