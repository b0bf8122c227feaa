"""Judging a study's cases again by its measurements."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.result import UNFINISHED, Depth, Failure, Findings, Result
from autotune.core.trial import Bar, Ground, Trial
from autotune.search.judging import Evidence, judge
from autotune.search.trials import timed
from autotune.store.folder import Folder
from autotune.store.journal import journal
from autotune.store.measurements import Measurement, RunsOf, runs_by_tiling, stored
from autotune.store.outline import StoredOperator
from autotune.store.records import Record, to_record
from cost_models.errors import KernelFault, TilingError


def settle(folder: Folder) -> None:
    """Bring each stored result up to date with the measurements. The caller is `writing`."""
    for case, result in _outdated(folder, Depth.STANDARD):
        if isinstance(result, Result):
            folder.save(case["key"], to_record(result), journal(result))


def settled(folder: Folder, results: Findings) -> Findings:
    """The folder's results as the measurements now stand, which someone may have deleted."""
    fresh = {
        each.name: each.beside(results[each.name].profiled) if isinstance(each, Result) else each
        for _, each in _outdated(folder, Depth.BRIEF)
    }
    found = Findings.of([*results.failed, *(fresh.get(each.name, each) for each in results)])
    return replace(found, patches=results.patches if len(found) == len(results) else ())


def lacks_its_runs(result: Result | Failure, runs_of: RunsOf) -> bool:
    """Of a case that a command timed as it was tuned."""
    if not isinstance(result, Result):
        return False
    timed_ones = [trial for trial in result.trials if trial.measured_us] or result.trials[:1]
    return not all(runs_of(result.problem, trial.tiling) for trial in timed_ones)


def _outdated(folder: Folder, depth: Depth) -> Iterator[tuple[Record, Result | Failure]]:
    runs_of = runs_by_tiling(measurements := stored(folder))
    # A later search may not come across the tilings that were measured after an earlier one.
    measured: dict[object, dict[AnyTiling, None]] = defaultdict(dict)
    for earlier in folder.earlier_results() if measurements else ():
        tilings = (trial.tiling for trial in earlier.trials if trial.measured_us)
        measured[earlier.problem.op, earlier.problem.case] |= dict.fromkeys(tilings)
    for case in folder.cases:
        result, command = folder.result(case), case.get("command")
        if not (isinstance(result, Result) and result.trials):
            continue
        # Neither can be judged again without its code, and a card times a source only in `tune`.
        if result.problem.is_from_source or isinstance(result.problem.operator, StoredOperator):
            if is_command(command) and lacks_its_runs(result, runs_of):
                yield case, Failure(result.name, UNFINISHED, result.count)
            continue
        earlier_tilings = measured[result.problem.op, result.problem.case]
        evidence = _with_times(result, earlier_tilings, runs_of, command)
        if evidence != Evidence.behind(result):
            kept = {name: getattr(result, name) for name in ("version", "name", "count", "swept")}
            yield case, replace(judge(evidence, depth), **kept)


def is_command(measure: object) -> bool:
    """A command's times are in the folder's file. A Python function's are only in the results."""
    return bool(re.fullmatch(r"[0-9a-f]{16}", str(measure)))


def _with_times(
    result: Result, earlier: Iterable[AnyTiling], every_run_of: RunsOf, command: str | None
) -> Evidence:
    def runs_of(tiling: AnyTiling) -> list[Measurement]:
        runs = every_run_of(result.problem, tiling)
        counting = [run for run in runs if run.times_us and run.command in (None, command)]
        return [run for run in counting if not run.throttled] or counting

    def verdicts_on(tiling: AnyTiling) -> list[Measurement]:
        return [run for run in every_run_of(result.problem, tiling) if run.values_ok is not None]

    def with_runs(trial: Trial) -> Trial:
        if wrong := next((run for run in verdicts_on(trial.tiling) if not run.values_ok), None):
            bar = Bar(Ground.WRONG_VALUES, f"gives wrong values on the card: {wrong.failure}")
            return replace(trial, measured_us=(), bar=bar)
        times_us = tuple(time_us for run in runs_of(trial.tiling) for time_us in run.times_us)
        if command and not is_command(command) and not times_us:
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
