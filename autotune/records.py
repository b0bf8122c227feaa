"""Results as JSON data and back. A study folder and a JSON export hold the same records."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import autotune
from autotune.problem import AnyTiling, Problem
from autotune.result import Failure, Result, Results, Sensitivity, Trial
from autotune.settings import Settings
from cost_models.chip import Chip
from cost_models.errors import AutotuneError

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
DAMAGED = (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError)
"""What reading a torn or foreign record raises."""
_LAUNCH = ("tiling_key", "block_dim", "workspace_bytes")


def check_version(record: Mapping[str, Any], what: object) -> None:
    if (version := record["format_version"]) > FORMAT_VERSION:
        raise AutotuneError(
            f"{what} has the newer format {version}, and this version of autotune reads up to "
            f"{FORMAT_VERSION}: upgrade it"
        )


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def tiling_id(problem: Problem, tiling: AnyTiling) -> str:
    """Names one tiling of one case on one chip, wherever it is measured."""
    launch = [getattr(tiling, name) for name in _LAUNCH]
    where = problem.op, problem.keywords, problem.chip.name, problem.l2
    # The letter stops a spreadsheet from taking the digits for a number.
    return "t" + digest(*where, launch, tiling.to_bytes().hex())


def export_record(results: Results) -> Record:
    before_us, after_us = results.total_us
    return {
        "format_version": FORMAT_VERSION,
        "total": {"baseline_us": before_us, "tuned_us": after_us, "basis": results.basis},
        "results": [to_record(result) for result in results],
        "failed": [
            {"name": f.name, "reason": f.reason, "count": f.launches} for f in results.failed
        ],
    }


def from_export(record: Mapping[str, Any]) -> Results:
    failed = (Failure(f["name"], f["reason"], f["count"]) for f in record["failed"])
    return Results(tuple(map(from_record, record["results"])), tuple(failed))


def to_record(result: Result) -> Record:
    problem = result.problem

    def full(tiling: AnyTiling | None) -> Record | None:
        if tiling is None:
            return None
        trial = result.trial_of(tiling)
        times = {"time_us": result.time_us(tiling), "predicted_us": trial and trial.emulated_us}
        flaws = {"fault": tiling.fault, "hazard": tiling.hazard}
        return {**_tiling_record(tiling), "fields": tiling.fields, **flaws, **times}

    return {
        "name": result.name,
        "op": problem.op,
        "case": problem.keywords,
        "chip": problem.chip.name,
        "l2": problem.l2,
        "count": result.count,
        "verdict": result.verdict,
        "speedup": result.speedup,
        "speedup_range": result.speedup_range,
        "basis": result.basis,
        "depends_on": result.depends_on and result.depends_on._asdict(),
        "bound_us": problem.bound_us,
        "value_check": result.value_check,
        "numerics": result.numerics,
        "notes": result.notes,
        "heuristic": full(result.heuristic),
        "baseline": full(result.baseline),
        "tuned": full(result.tuned),
        "space_size": result.space_size,
        "trials": [{**vars(t), "tiling": _tiling_record(t.tiling)} for t in result.trials],
        "settings": dataclasses.asdict(result.settings),
        "chip_spec": problem.chip.to_record(),
        "version": result.version or autotune.__version__,
    }


def from_record(record: Mapping[str, Any]) -> Result:
    chip = _shared_chip(json.dumps(record["chip_spec"]))
    problem = Problem(record["op"], chip=chip, l2=record["l2"], **record["case"])

    def tiling(stored: Mapping[str, Any]) -> AnyTiling:
        decoded = problem.decode(bytes.fromhex(stored["data"]), **{n: stored[n] for n in _LAUNCH})
        flaws: Record = {name: stored.get(name) for name in ("fault", "hazard")}
        choice = stored["knobs"] and tuple(stored["knobs"].items())
        return dataclasses.replace(decoded, choice=choice, **flaws)

    def trial(stored: Mapping[str, Any]) -> Trial:
        parts = {"tiling": tiling(stored["tiling"]), "measured_us": tuple(stored["measured_us"])}
        return Trial(**{**stored, **parts})

    plain = (
        "name",
        "count",
        "verdict",
        "basis",
        "value_check",
        "numerics",
        "notes",
        "space_size",
        "version",
    )
    return Result(
        problem=problem,
        settings=Settings(**record["settings"]),
        trials=tuple(map(trial, record["trials"])),
        speedup_range=record["speedup_range"] and tuple(record["speedup_range"]),
        depends_on=record["depends_on"] and Sensitivity(**record["depends_on"]),
        heuristic=record["heuristic"] and tiling(record["heuristic"]),
        baseline=record["baseline"] and tiling(record["baseline"]),
        tuned=record["tuned"] and tiling(record["tuned"]),
        **{name: record[name] for name in plain},
    )


def _tiling_record(tiling: AnyTiling) -> Record:
    launch = {name: getattr(tiling, name) for name in (*_LAUNCH, "schedule_mode", "knobs")}
    return {**launch, "data": tiling.to_bytes().hex()}


@lru_cache(maxsize=64)
def _shared_chip(spec: str) -> Chip:
    return Chip.from_record(json.loads(spec))
