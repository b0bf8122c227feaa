"""A study's measurements, and judging its cases again by them."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from autotune.folder import Folder
from autotune.judging import judged
from autotune.problem import AnyTiling
from autotune.records import DAMAGED, FORMAT_VERSION, Record, check_version, tiling_id, to_record
from autotune.result import UNMEASURED, Result, Trial
from autotune.tuning import with_trial_of


class Measurement(NamedTuple):
    """A line of `measurements.jsonl`."""

    tiling: str
    times_us: tuple[float, ...]
    run: str | None = None
    """Names an imported run, so that it counts once however often it is imported."""
    command: str | None = None
    """A digest of the measuring command. Its times count only in studies that use it."""
    throttled: bool = False
    """The card ran below its rated frequency."""
    failure: str | None = None


def stored(folder: Folder) -> list[Measurement]:
    path, found = folder.measurements, []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(*DAMAGED):  # a kill can tear the line that was being written
            record = json.loads(line)
            check_version(record, path)
            measurement = _from_record(record)
            if all(0 < time_us < math.inf for time_us in measurement.times_us):
                found.append(measurement)
    return found


def _to_record(measurement: Measurement) -> Record:
    return {
        "format_version": FORMAT_VERSION,
        "tiling": measurement.tiling,
        "times_us": measurement.times_us,
        "run": measurement.run,
        "command": measurement.command,
        "throttled": measurement.throttled,
        "failure": measurement.failure,
    }


def _from_record(record: Record) -> Measurement:
    return Measurement(
        tiling=record["tiling"],
        times_us=tuple(map(float, record["times_us"])),
        run=record.get("run"),
        command=record.get("command"),
        throttled=record.get("throttled", False),
        failure=record.get("failure"),
    )


def append(folder: Folder, measurements: Iterable[Measurement]) -> None:
    records = map(_to_record, measurements)
    with folder.measurements.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")
        file.writelines(json.dumps(record).encode() + b"\n" for record in records)
        file.flush()
        os.fsync(file.fileno())


def add_new(folder: Folder, measurements: Iterable[Measurement]) -> list[Measurement]:
    """Store the runs that the folder lacks, and return them."""
    known = {(each.tiling, each.run) for each in stored(folder)}
    distinct = {(each.tiling, each.run): each for each in measurements}
    new = [each for identity, each in distinct.items() if identity not in known]
    append(folder, new)
    return new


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
