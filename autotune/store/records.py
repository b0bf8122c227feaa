"""Results as JSON data and back. A study folder and a JSON export hold the same records.

Every key is spelt out here, so that no rename elsewhere changes the format. A key that format 1
gained after its first release is written only where it has something to say.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

from autotune.core.problem import AnyTiling, Problem
from autotune.core.profiled import Profiled
from autotune.core.result import Depth, Failure, Findings, Result, Sensitivity, Verdict
from autotune.core.settings import SAMPLERS, OwnSampler, Settings
from autotune.core.swept import Swept
from autotune.core.trial import Bar, Basis, Ground, Trial
from autotune.core.version import VERSION
from autotune.store.outline import outline, stand_in
from autotune.store.source_records import (
    patch_record,
    source_record,
    stored_citations,
    stored_gains,
    stored_patch,
    stored_rejections,
    stored_struct,
    struct_record,
)
from cost_models.chip import Chip, chip_names
from cost_models.errors import AutotuneError, CaseError
from operators.registry import AnyOperator, is_built_in, operator_named
from operators.tiling import Tiling

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
DAMAGED = (
    KeyError,
    IndexError,
    TypeError,
    ValueError,
    AttributeError,
    RecursionError,
    OverflowError,
)
"""What reading a torn or foreign record raises."""
_PROFILED_KEYS = "launch_us", "block_dim", "time_us", "profile_us"
_DEPTHS = {
    "none": Depth.NONE,
    "brief": Depth.BRIEF,
    "standard": Depth.STANDARD,
    "whole": Depth.WHOLE,
}
_GAIN_KEYS = "profile_us", "tuned_rows_us", "saved_us", "doubted_us", "each_best_us"
_GROUNDS = {
    "limits": Ground.OUTSIDE_LIMITS,
    "unmeasured": Ground.UNMEASURED,
    "inexact": Ground.INEXACT,
    "wrong values": Ground.WRONG_VALUES,
    "race": Ground.RACE,
}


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
    chip = problem.chip
    is_stock = chip.name in chip_names() and not chip.changes
    return _id(problem, tiling, chip.name if is_stock else [chip.name, chip.facts, chip.changes])


def first_tiling_id(problem: Problem, tiling: AnyTiling) -> str:
    """As earlier releases had it, which told chips apart by their names alone."""
    return _id(problem, tiling, problem.chip.name)


def _id(problem: Problem, tiling: AnyTiling, chip: object) -> str:
    launch: list[object] = [tiling.tiling_key, tiling.block_dim, tiling.workspace_bytes]
    where = problem.op, problem.keywords, chip, problem.l2
    if digest_of_source := problem.operator.source_digest:
        launch += [digest_of_source, tiling.struct.constants]
    # The letter stops a spreadsheet from taking the digits for a number.
    return "t" + digest(*where, launch, tiling.to_bytes().hex())


def export_record(results: Findings) -> Record:
    (before_us, after_us), gain = results.total_us, results.profile_gain
    return {
        "format_version": FORMAT_VERSION,
        "total": {"baseline_us": before_us, "tuned_us": after_us, "basis": results.basis},
        **(_totals_by_reach(results) if any(result.unreached for result in results) else {}),
        **({"profile": dict(zip(_GAIN_KEYS, gain, strict=True))} if gain else {}),
        "results": [to_record(result) for result in results],
        "failed": [
            {"name": f.name, "reason": f.reason, "count": f.launches} for f in results.failed
        ],
        **({"patches": list(map(patch_record, results.patches))} if results.patches else {}),
    }


def _totals_by_reach(results: Findings) -> Record:
    return {
        f"total_{name}": dict(zip(("baseline_us", "tuned_us"), part.total_us, strict=True))
        for name, part in zip(("reached", "unreached"), results.by_reach, strict=True)
    }


def from_export(record: Mapping[str, Any], operators: Sequence[AnyOperator] = ()) -> Findings:
    failed = (Failure(f["name"], f["reason"], f["count"]) for f in record["failed"])
    results = tuple(from_record(each, operators) for each in record["results"])
    patches = tuple(map(stored_patch, record.get("patches", ())))
    return Findings(results, tuple(failed), patches=patches)


def to_record(result: Result) -> Record:
    problem, sensitivity = result.problem, result.depends_on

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
        **swept_record(result.swept),
        **profiled_record(result.profiled),
        **({"profile_disagreement": why} if (why := result.profile_disagreement) else {}),
        "verdict": str(result.verdict),
        "speedup": result.speedup,
        "speedup_range": result.speedup_range,
        "basis": str(result.basis),
        "silicon": result.silicon and str(result.silicon),
        **({"unreached": why} if (why := result.unreached) else {}),
        "depends_on": sensitivity
        and {"parameter": sensitivity.parameter, "pinned": sensitivity.pinned},
        "bound_us": result.bound_us,
        **check_record(result),
        "numerics": result.numerics,
        "notes": result.notes,
        **({"vendor_crash": result.vendor_crash} if result.vendor_crash else {}),
        "heuristic": full(result.heuristic),
        "baseline": full(result.baseline),
        "tuned": full(result.tuned),
        "space_size": result.space_size,
        "trials": list(map(_trial_record, result.trials)),
        "settings": settings_record(result.settings),
        "chip_spec": problem.chip.to_record(),
        **({} if is_built_in(problem.operator) else {"operator": outline(problem.operator)}),
        **(source_record(result) if problem.is_from_source else {}),
        "version": result.version or VERSION,
    }


def from_record(record: Mapping[str, Any], operators: Sequence[AnyOperator] = ()) -> Result:
    """`operators` are looked in before the installed ones."""
    problem, sensitivity = stored_problem(record, operators), record["depends_on"]
    return Result(
        problem=problem,
        settings=_settings(record["settings"]),
        verdict=Verdict(record["verdict"]),
        heuristic=record["heuristic"] and _tiling(record["heuristic"], problem, record),
        baseline=record["baseline"] and _tiling(record["baseline"], problem, record),
        tuned=record["tuned"] and _tiling(record["tuned"], problem, record),
        trials=tuple(_trial(stored, problem, record) for stored in record["trials"]),
        basis=Basis(record["basis"]),
        speedup_range=record["speedup_range"] and tuple(record["speedup_range"]),
        depends_on=sensitivity and Sensitivity(sensitivity["parameter"], sensitivity["pinned"]),
        value_check=record["value_check"],
        check_depth=_DEPTHS[record.get("check_depth", "standard")],
        numerics=record["numerics"],
        notes=record["notes"],
        vendor_crash=record.get("vendor_crash", record["notes"].get("vendor")),
        space_size=record["space_size"],
        bound_us=record["bound_us"],
        name=record["name"],
        count=record["count"],
        version=record["version"],
        rejected=stored_rejections(record),
        gains=stored_gains(record),
        citations=stored_citations(record),
        swept=_swept(record.get("sweep")),
    ).beside(_profiled(record.get("profiled")))


def profiled_record(profiled: Profiled | None) -> Record:
    return {"profiled": dict(zip(_PROFILED_KEYS, profiled, strict=True))} if profiled else {}


def _profiled(record: Mapping[str, Any] | None) -> Profiled | None:
    return Profiled(*(record[key] for key in _PROFILED_KEYS)) if record else None


def swept_record(swept: Swept | None) -> Record:
    if swept is None:
        return {}
    return {"sweep": {"case": swept.case, "axes": swept.axes, "patterns": swept.patterns}}


def _swept(record: Mapping[str, Any] | None) -> Swept | None:
    return Swept(record["case"], record["axes"], record["patterns"]) if record else None


def check_record(result: Result) -> Record:
    """The part of a record that a further check rewrites."""
    depth = _spelt(result.check_depth, _DEPTHS)
    return {"value_check": result.value_check} | (
        {} if result.check_depth is Depth.STANDARD else {"check_depth": depth}
    )


def settings_record(settings: Settings) -> Record:
    return {
        "sampler": settings.sampler_name,
        "trials": settings.trials,
        "seed": settings.seed,
        "full_check": settings.full_check,
        "knobs": settings.knobs,
        "max_cores": settings.max_cores,
        "max_ub_bytes": settings.max_ub_bytes,
        "max_workspace_bytes": settings.max_workspace_bytes,
        **({"allow_races": True} if settings.allow_races else {}),  # older keys stay as they were
    }


def _settings(record: Mapping[str, Any]) -> Settings:
    sampler = record["sampler"]
    return Settings(
        sampler=sampler if sampler in SAMPLERS else OwnSampler(sampler),
        trials=record["trials"],
        seed=record["seed"],
        full_check=record["full_check"],
        knobs=record["knobs"],
        max_cores=record["max_cores"],
        max_ub_bytes=record["max_ub_bytes"],
        max_workspace_bytes=record["max_workspace_bytes"],
        allow_races=record.get("allow_races", False),
    )


def stored_problem(record: Mapping[str, Any], operators: Sequence[AnyOperator]) -> Problem:
    """With today's operator, unless that would read the case or the bytes in another way."""
    op, stored = record["op"], record.get("operator")
    keywords = {"chip": _shared_chip(json.dumps(record["chip_spec"])), "l2": record["l2"]}
    for operator in (*operators, operator_named(op)):
        if operator and operator.name == op and stored in (None, outline(operator)):
            with suppress(*([CaseError] if stored else [])):
                return Problem(operator, **keywords, **record["case"])
    return Problem(stand_in(stored) if stored else op, **keywords, **record["case"])


def _trial_record(trial: Trial) -> Record:
    return {
        "number": trial.number,
        "tiling": _tiling_record(trial.tiling),
        "analytic_us": trial.analytic_us,
        "emulated_us": trial.emulated_us,
        "measured_us": trial.measured_us,
        "barred": trial.barred,
        **({"barred_for": _spelt(trial.bar.ground, _GROUNDS)} if trial.bar else {}),
    }


def _trial(record: Mapping[str, Any], problem: Problem, whole: Mapping[str, Any]) -> Trial:
    bar = None
    if reason := record["barred"]:
        bar = Bar(_GROUNDS[record.get("barred_for") or _first_ground(reason)], reason)
    times = record["analytic_us"], record["emulated_us"], tuple(record["measured_us"])
    return Trial(record["number"], _tiling(record["tiling"], problem, whole), *times, bar)


def _first_ground(reason: str) -> str:
    """The first release stored a reason alone, in one of three forms."""
    if reason == "is outside the limits":
        return "limits"
    return "unmeasured" if reason.startswith("failed to be measured") else "inexact"


def _tiling_record(tiling: AnyTiling) -> Record:
    return {
        "tiling_key": tiling.tiling_key,
        "block_dim": tiling.block_dim,
        "workspace_bytes": tiling.workspace_bytes,
        "schedule_mode": tiling.schedule_mode,
        "knobs": tiling.knobs,
        "data": tiling.to_bytes().hex(),
        **({"hazard": tiling.hazard} if tiling.race else {}),
        **struct_record(tiling),
    }


def _tiling(record: Mapping[str, Any], problem: Problem, whole: Mapping[str, Any]) -> AnyTiling:
    launch = {name: record[name] for name in ("tiling_key", "block_dim", "workspace_bytes")}
    if problem.is_from_source:
        struct = stored_struct(record, whole)
    else:
        struct = problem.decode(bytes.fromhex(record["data"]), **launch).struct
    if "fields" in record and record["fields"] != struct.vendor_fields():
        raise ValueError("a tiling's data and its fields differ")
    return Tiling(
        **{name: int(value) for name, value in launch.items()},
        struct=struct,
        schedule_mode=record["schedule_mode"],
        choice=record["knobs"] and tuple(record["knobs"].items()),
        fault=record.get("fault"),
        hazard=record.get("hazard"),
    )


def _spelt(value: object, spellings: Mapping[str, object]) -> str:
    return next(word for word, meaning in spellings.items() if meaning is value)


@lru_cache(maxsize=64)
def _shared_chip(spec: str) -> Chip:
    return Chip.from_record(json.loads(spec))
