"""Judging a study's cases again by its measurements."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.result import Depth, Result
from autotune.core.trial import Bar, Ground, Trial
from autotune.search.judging import Evidence, judge
from autotune.search.trials import timed
from autotune.store.folder import Folder
from autotune.store.journal import journal
from autotune.store.measurements import Measurement, stored
from autotune.store.records import tiling_id, to_record
from cost_models.errors import KernelFault, TilingError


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
        result = folder.result(case)
        # A kernel from source is timed on a card only as it is tuned.
        if isinstance(result, Result) and result.trials and not result.problem.is_from_source:
            earlier_tilings = measured[result.problem.op, result.problem.case]
            evidence = _with_times(result, earlier_tilings, by_tiling, case.get("command"))
            if evidence != Evidence.behind(result):
                judged = replace(judge(evidence, Depth.STANDARD), version=result.version)
                folder.save(case["key"], to_record(judged), journal(judged))


def _with_times(
    result: Result,
    earlier: Iterable[AnyTiling],
    by_tiling: Mapping[str, Sequence[Measurement]],
    command: str | None,
) -> Evidence:
    def runs_of(tiling: AnyTiling) -> list[Measurement]:
        runs = by_tiling.get(tiling_id(result.problem, tiling), ())
        counting = [run for run in runs if run.times_us and run.command in (None, command)]
        return [run for run in counting if not run.throttled] or counting

    def verdicts_on(tiling: AnyTiling) -> list[Measurement]:
        runs = by_tiling.get(tiling_id(result.problem, tiling), ())
        return [run for run in runs if run.values_ok is not None]

    def with_runs(trial: Trial) -> Trial:
        if wrong := next((run for run in verdicts_on(trial.tiling) if not run.values_ok), None):
            bar = Bar(Ground.WRONG_VALUES, f"gives wrong values on the card: {wrong.failure}")
            return replace(trial, measured_us=(), bar=bar)
        times_us = tuple(time_us for run in runs_of(trial.tiling) for time_us in run.times_us)
        if command and not times_us:  # a time that the search itself took stays
            return trial
        recovered = times_us and trial.is_barred_for(Ground.UNMEASURED)
        return replace(trial, measured_us=times_us, bar=None if recovered else trial.bar)

    joining = (tiling for tiling in earlier if runs_of(tiling) and not result.trial_of(tiling))
    trials = tuple(map(with_runs, _joined_by(result, joining)))
    notes = {topic: note for topic, note in result.notes.items() if topic not in ("clock", "card")}
    if slow := sum(any(run.throttled for run in runs_of(trial.tiling)) for trial in trials):
        notes["clock"] = f"{slow} of its tilings ran only below the rated frequency: measure again"
    if compared := [trial for trial in trials if verdicts_on(trial.tiling)]:
        wrong = sum(trial.is_barred_for(Ground.WRONG_VALUES) for trial in compared)
        notes["card"] = f"{len(compared) - wrong} of {len(compared)} tilings gave today's outputs"
        notes["card"] += "; the others cannot win" * bool(wrong)
    return replace(Evidence.behind(result), trials=trials, notes=notes)


def _joined_by(result: Result, tilings: Iterable[AnyTiling]) -> list[Trial]:
    """The trials, and one more for each tiling that is legal here and within the limits."""
    problem, trials = result.problem, list(result.trials)
    for tiling in tilings:
        with suppress(TilingError, KernelFault):
            problem.tiling(**problem.knobs_of(tiling))
            trial = timed(Limits(problem, result.settings), tiling, trials[-1].number + 1)
            trials += [] if trial.bar else [trial]
    return trials
