"""The search of a kernel from source, where only a run can tell whether a setting is legal.

Each run is traced and priced, so no model has to guess at it. A rejected setting is no trial, and
neither is one that does just what an earlier one did.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from optuna.samplers import BaseSampler

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.result import Rejections
from autotune.core.settings import USUAL_TRIALS
from autotune.core.trial import Trial
from autotune.search.judging import LEAST_GAIN, distance
from autotune.search.proposals import guided, sampled
from autotune.search.trials import Measure, on_card, timed, with_measured_baseline
from operators.source.bench import Bench
from operators.source.flaws import Flaw, Rejected, is_hopeless
from operators.source.lattice import Setting

_MOST_TO_CONVERGE = 128
_MOST_SETTINGS_A_TRIAL = 20
_MOST_SETTINGS = 600


class Walked(NamedTuple):
    trials: tuple[Trial, ...]
    rejected: tuple[Rejections, ...]


def walk(
    limits: Limits, bench: Bench, sampler: BaseSampler | None, measure: Measure | None = None
) -> Walked:
    """Without a sampler it is `guided`, and a card then times those that are predicted best."""
    count = limits.settings.trials
    walker = _Walker(limits, bench, measure if sampler else None)
    if sampler:
        walker.follow(sampled(limits.lattice, sampler, walker.times_us), count or USUAL_TRIALS)
    else:
        most = None if measure else count
        # Once a value check has failed, the search goes on from the best that passes.
        for walker.is_wary in (False, True):
            proposals = guided(limits.lattice, walker.times_us, is_exhaustive=bool(most))
            walker.follow(proposals, most)
            if not walker.reject_wrong_leaders():
                break
    baseline, *others = walker.trials.values()
    if measure and not sampler:
        best = sorted(others, key=lambda trial: trial.emulated_us)[: (count or USUAL_TRIALS) - 1]
        baseline, *others = (on_card(trial, measure, limits) for trial in (baseline, *best))
    trials = [replace(trial, number=n) for n, trial in enumerate([baseline, *others])]
    return Walked(with_measured_baseline(trials, limits, measure), walker.rejected)


class _Walker:
    def __init__(self, limits: Limits, bench: Bench, measure: Measure | None) -> None:
        self._limits, self._bench, self._measure = limits, bench, measure
        self._flaws, self._examples = Counter[Flaw](), dict[Flaw, str]()
        self._runs: dict[Setting, str] = {}
        """The digest of each accepted setting's trace, by which the trials go too."""
        self._wrong: dict[str, Rejected] = {}
        self.times_us: dict[Setting, float] = {}
        """Of every setting tried. That of a rejected one is infinite."""
        self.trials: dict[str, Trial] = {}
        self.is_wary = False
        baseline = limits.problem.baseline()
        assert baseline
        self._baseline = self._admit(limits.lattice.setting(baseline.knobs or {}), baseline)

    @property
    def rejected(self) -> tuple[Rejections, ...]:
        counted = self._flaws.most_common()
        return tuple(Rejections(str(flaw), n, self._examples[flaw]) for flaw, n in counted)

    def follow(self, proposals: Iterator[Setting], count: int | None) -> None:
        most_settings = count * _MOST_SETTINGS_A_TRIAL if count else _MOST_SETTINGS
        events = self._baseline.tiling.struct.trace.events
        while len(self.trials) < (count or _MOST_TO_CONVERGE) and not is_hopeless(
            self._flaws, events
        ):
            if len(self._runs) >= most_settings or (setting := next(proposals, None)) is None:
                return
            try:
                self._admit(setting, self._bench.tiling(self._limits.lattice.knobs(setting)))
            except Rejected as rejection:
                self._reject(setting, rejection)
            if self.is_wary:
                self.reject_wrong_leaders()

    def _admit(self, setting: Setting, tiling: AnyTiling) -> Trial:
        problem, run = self._limits.problem, tiling.struct.trace.digest
        if run in self._wrong:
            raise self._wrong[run]
        if not (trial := self.trials.get(run)):
            trial = timed(self._limits, tiling, len(self.trials))
            if trial.bar and self.trials:
                raise Rejected(trial.bar.reason.partition(": ")[2], Flaw.OUTSIDE_LIMITS)
            trial = on_card(trial, self._measure, self._limits) if self._measure else trial
        elif trial is not self._baseline and not self._measure:
            # Of the settings that do the same, a patch should make the one that changes least.
            twin = replace(trial, tiling=tiling)
            trial = min(trial, twin, key=lambda each: distance(problem, self._baseline, each))
        self.trials[run], self._runs[setting] = trial, run
        time_us = trial.time_us("measured" if self._measure else "predicted")
        self.times_us[setting] = time_us if time_us and not trial.bar else math.inf
        return trial

    def _reject(self, setting: Setting, rejection: Rejected) -> None:
        self.times_us[setting] = math.inf
        self._flaws[rejection.flaw] += 1
        own, knobs = self._bench.own_knobs, self._limits.lattice.knobs(setting)
        changes = ", ".join(f"{n} {value}" for n, value in knobs.items() if value != own[n])
        self._examples.setdefault(rejection.flaw, f"with {changes or 'no change'}, {rejection}")

    def reject_wrong_leaders(self) -> bool:
        """Run the best for values until one passes or none could win. True if any failed."""
        baseline, before = self._baseline, len(self._wrong)
        goal_us = math.inf if baseline.bar else baseline.emulated_us / LEAST_GAIN
        for run, trial in sorted(self.trials.items(), key=lambda item: item[1].emulated_us):
            is_enough = is_hopeless(Counter({Flaw.WRONG_VALUES: len(self._wrong)}))
            if trial is baseline or trial.emulated_us > goal_us or is_enough:
                break
            if not (wrong := self._bench.mismatch(trial.tiling)[0]):
                break
            self._wrong[run] = Rejected(wrong, Flaw.WRONG_VALUES)
            del self.trials[run]
            self.times_us |= {s: math.inf for s, each in self._runs.items() if each == run}
            self._reject(self._limits.lattice.setting(trial.tiling.knobs or {}), self._wrong[run])
        return len(self._wrong) > before
