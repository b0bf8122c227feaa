"""Results as JSON data and back. A study folder and a JSON export hold the same records."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Failure, Result, Results, Sensitivity, Trial
from autotune.core.settings import Settings
from autotune.core.version import VERSION
from cost_models.chip import Chip
from cost_models.errors import AutotuneError

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
DAMAGED = (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError)
"""What reading a torn or foreign record raises."""
_SETTINGS = {
    "sampler": "sampler",
    "trials": "trials",
    "seed": "seed",
    "full_check": "full_check",
    "knobs": "knobs",
    "max_cores": "max_cores",
    "max_ub_bytes": "max_ub_bytes",
    "max_workspace_bytes": "max_workspace_bytes",
}
"""Each stored key, and the field that it fills."""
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
        "depends_on": result.depends_on and _sensitivity_record(result.depends_on),
        "bound_us": problem.bound_us,
        "value_check": result.value_check,
        "numerics": result.numerics,
        "notes": result.notes,
        "heuristic": full(result.heuristic),
        "baseline": full(result.baseline),
        "tuned": full(result.tuned),
        "space_size": result.space_size,
        "trials": list(map(_trial_record, result.trials)),
        "settings": settings_record(result.settings),
        "chip_spec": problem.chip.to_record(),
        "version": result.version or VERSION,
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
        times = stored["analytic_us"], stored["emulated_us"], tuple(stored["measured_us"])
        return Trial(stored["number"], tiling(stored["tiling"]), *times, stored["barred"])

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
        settings=_settings(record["settings"]),
        trials=tuple(map(trial, record["trials"])),
        speedup_range=record["speedup_range"] and tuple(record["speedup_range"]),
        depends_on=record["depends_on"] and _sensitivity(record["depends_on"]),
        heuristic=record["heuristic"] and tiling(record["heuristic"]),
        baseline=record["baseline"] and tiling(record["baseline"]),
        tuned=record["tuned"] and tiling(record["tuned"]),
        **{name: record[name] for name in plain},
    )


def settings_record(settings: Settings) -> Record:
    return {key: getattr(settings, name) for key, name in _SETTINGS.items()}


def _settings(record: Mapping[str, Any]) -> Settings:
    return Settings(**{name: record[key] for key, name in _SETTINGS.items()})


def _sensitivity_record(sensitivity: Sensitivity) -> Record:
    return {"parameter": sensitivity.parameter, "pinned": sensitivity.pinned}


def _sensitivity(record: Mapping[str, Any]) -> Sensitivity:
    return Sensitivity(record["parameter"], record["pinned"])


def _trial_record(trial: Trial) -> Record:
    return {
        "number": trial.number,
        "tiling": _tiling_record(trial.tiling),
        "analytic_us": trial.analytic_us,
        "emulated_us": trial.emulated_us,
        "measured_us": trial.measured_us,
        "barred": trial.barred,
    }


def _tiling_record(tiling: AnyTiling) -> Record:
    launch = {name: getattr(tiling, name) for name in (*_LAUNCH, "schedule_mode", "knobs")}
    return {**launch, "data": tiling.to_bytes().hex()}


@lru_cache(maxsize=64)
def _shared_chip(spec: str) -> Chip:
    return Chip.from_record(json.loads(spec))
