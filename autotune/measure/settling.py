"""Judging a study's cases again by its measurements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autotune.core.problem import AnyTiling
from autotune.core.result import UNMEASURED, Result, Trial
from autotune.search.judging import judged
from autotune.search.tuning import with_trial_of
from autotune.store.folder import Folder
from autotune.store.measurements import Measurement, stored
from autotune.store.records import (
    tiling_id,
    to_record,
)


def settle(folder: Folder) -> None:
    """Bring each stored result up to date with the measurements. The caller is `writing`."""
    if not folder.measurements.exists():
        return
    by_tiling = defaultdict(list)
    for measurement in stored(folder):
        by_tiling[measurement.tiling].append(measurement)
    # A later search may not come across the tilings that were measured after an earlier one.
    measured: dict[object, dict[AnyTiling, None]] = defaultdict(dict)
    for earlier in folder.earlier_results():
        tilings = (trial.tiling for trial in earlier.trials if trial.measured_us)
        measured[earlier.problem.op, earlier.problem.case] |= dict.fromkeys(tilings)
    for case in folder.cases:
        result = updated = folder.result(case)
        if isinstance(updated, Result) and updated.trials:
            problem, command = updated.problem, case.get("command")
            for tiling in measured[problem.op, problem.case]:
                runs = by_tiling.get(tiling_id(problem, tiling), ())
                if _counting(runs, command) and not updated.trial_of(tiling):
                    updated = with_trial_of(updated, tiling)
            updated = _with_times(updated, by_tiling, command)
            if updated != result:
                folder.save(case["key"], to_record(judged(updated)))


def _with_times(
    result: Result, by_tiling: Mapping[str, Sequence[Measurement]], command: str | None
) -> Result:
    trials, slow = [], 0
    for trial in result.trials:
        runs = _counting(by_tiling.get(tiling_id(result.problem, trial.tiling), ()), command)
        slow += any(run.throttled for run in runs)
        times_us = tuple(time_us for run in runs for time_us in run.times_us)
        # A time that the search itself took stays, even if its measurer stored nothing.
        trials.append(_timed(trial, times_us) if times_us or not command else trial)
    notes = {topic: note for topic, note in result.notes.items() if topic != "clock"}
    if slow:
        notes["clock"] = f"{slow} of its tilings ran only below the rated frequency: measure again"
    return replace(result, trials=tuple(trials), notes=notes)


def _counting(runs: Sequence[Measurement], command: str | None) -> list[Measurement]:
    timed = [run for run in runs if run.times_us and run.command in (None, command)]
    return [run for run in timed if not run.throttled] or timed


def _timed(trial: Trial, times_us: tuple[float, ...]) -> Trial:
    recovered = times_us and (trial.barred or "").startswith(UNMEASURED)
    return replace(trial, measured_us=times_us, barred=None if recovered else trial.barred)
