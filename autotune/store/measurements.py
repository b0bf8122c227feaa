"""A study's times from a card, a line for each run."""

import json
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from autotune.store.folder import Folder
from autotune.store.records import (
    DAMAGED,
    FORMAT_VERSION,
    Record,
    check_version,
)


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
        **({} if measurement.values_ok is None else {"values_ok": measurement.values_ok}),
    }


def _from_record(record: Record) -> Measurement:
    return Measurement(
        tiling=record["tiling"],
        times_us=tuple(map(float, record["times_us"])),
        run=record.get("run"),
        command=record.get("command"),
        throttled=record.get("throttled", False),
        failure=record.get("failure"),
        values_ok=record.get("values_ok"),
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
