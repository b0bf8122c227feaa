"""A study's times from a card, a line for each run."""

import json
import math
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from autotune.core.problem import AnyTiling, Problem
from autotune.core.spelling import spans
from autotune.store.folder import Folder
from autotune.store.records import DAMAGED, FORMAT_VERSION, Record, first_tiling_id, tiling_id
from autotune.store.seals import CHECKSUM, sealed, verified
from cost_models.errors import AutotuneWarning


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
    values_ok: bool | None = None
    """Whether its outputs on the card were those of today's tiling, if they were compared."""
    is_sealed: bool = True
    """One of an earlier release is not, and has that release's id."""


RunsOf: TypeAlias = Callable[[Problem, AnyTiling], list[Measurement]]


def stored(folder: Folder) -> list[Measurement]:
    path, found, unreadable = folder.measurements, [], []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            found += [_from_record(verified(line, path))] if line.strip() else []
        except DAMAGED:
            unreadable.append(number)
    if unreadable:
        warnings.warn(
            f"{path} has unreadable lines, whose times do not count: {spans(unreadable)}. "
            "Save it as UTF-8 if it is not; otherwise delete them, and import again",
            AutotuneWarning,
            stacklevel=2,
        )
    return found


def runs_by_tiling(measurements: Iterable[Measurement]) -> RunsOf:
    by_id = defaultdict(list)
    for measurement in measurements:
        by_id[measurement.tiling].append(measurement)

    def runs_of(problem: Problem, tiling: AnyTiling) -> list[Measurement]:
        own_id, first_id = tiling_id(problem, tiling), first_tiling_id(problem, tiling)
        own = by_id.get(own_id, [])
        imported = {run.run for run in own} - {None}
        earlier = by_id.get(first_id, []) if first_id != own_id else []
        return own + [run for run in earlier if not run.is_sealed and run.run not in imported]

    return runs_of


def _to_record(measurement: Measurement) -> Record:
    record = {
        "format_version": FORMAT_VERSION,
        "tiling": measurement.tiling,
        "times_us": measurement.times_us,
        "run": measurement.run,
        "command": measurement.command,
        "throttled": measurement.throttled,
        "failure": measurement.failure,
        **({} if measurement.values_ok is None else {"values_ok": measurement.values_ok}),
    }
    return sealed(record) if measurement.is_sealed else record


def _from_record(record: Record) -> Measurement:
    times_us = tuple(map(float, record["times_us"]))
    if not all(0 < time_us < math.inf for time_us in times_us):
        raise ValueError(times_us)
    return Measurement(
        tiling=str(record["tiling"]),
        times_us=times_us,
        run=record.get("run"),
        command=record.get("command"),
        throttled=record.get("throttled", False),
        failure=record.get("failure"),
        values_ok=record.get("values_ok"),
        is_sealed=CHECKSUM in record,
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
