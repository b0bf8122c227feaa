"""What a record holds of a kernel from source, so that it opens with no source and no compiler."""

from collections.abc import Mapping
from typing import Any

from autotune.core.patch import Outcome, Patch
from autotune.core.problem import AnyTiling
from autotune.core.result import Gain, Rejections, Result
from autotune.core.trial import Basis
from operators.source.citing import Citations
from operators.source.fields import HandedOver, Slot
from operators.source.traces import Traced

MAX_STORED_TRACE = 20_000
"""Steps and members of loops. A longer trace is made again from the source."""
_CITATION_KEYS = "arguments", "buffers", "launch"
_TRACE_KEYS = "steps", "loops", "cores", "buffers", "touches", "hazards", "events"


def source_record(result: Result) -> dict[str, Any]:
    tilings = [trial.tiling for trial in result.trials] + [result.heuristic] * bool(
        result.heuristic
    )
    traces = [tiling.struct.trace for tiling in (result.baseline, result.tuned) if tiling]
    return {
        "layouts": {_layout_key(t.tiling_key, t.to_bytes()): t.struct.slots for t in tilings if t},
        "traces": {
            trace.digest: {key: getattr(trace, key) for key in _TRACE_KEYS}
            for trace in traces
            if trace and trace.size <= MAX_STORED_TRACE
        },
        "gains": [{"changes": changes, "saved_us": saved_us} for changes, saved_us in result.gains],
        "citations": {key: getattr(result.citations, key) for key in _CITATION_KEYS},
        "rejected": {
            reason: {"count": count, "example": example}
            for reason, count, example in result.rejected
        },
    }


def struct_record(tiling: AnyTiling) -> dict[str, Any]:
    if not isinstance(struct := tiling.struct, HandedOver):
        return {}
    return {"constants": dict(struct.constants), "trace": struct.trace and struct.trace.digest}


def stored_struct(tiling: Mapping[str, Any], record: Mapping[str, Any]) -> HandedOver:
    data, trace = bytes.fromhex(tiling["data"]), record["traces"].get(tiling["trace"])
    slots = record["layouts"][_layout_key(tiling["tiling_key"], data)]
    return HandedOver(
        data,
        tuple(tiling["constants"].items()),
        tuple(Slot(*slot) for slot in slots),
        trace and Traced(*(trace[key] for key in _TRACE_KEYS)),
    )


def _layout_key(tiling_key: int, data: bytes) -> str:
    return f"key {tiling_key}, {len(data)} bytes"


def stored_rejections(record: Mapping[str, Any]) -> tuple[Rejections, ...]:
    listed = record.get("rejected", {}).items()
    return tuple(Rejections(reason, each["count"], each["example"]) for reason, each in listed)


def stored_gains(record: Mapping[str, Any]) -> tuple[Gain, ...]:
    return tuple(
        Gain({name: (old, new) for name, (old, new) in each["changes"].items()}, each["saved_us"])
        for each in record.get("gains", ())
    )


def stored_citations(record: Mapping[str, Any]) -> Citations:
    cited = record.get("citations")
    return Citations(*(cited[key] for key in _CITATION_KEYS)) if cited else Citations()


def patch_record(patch: Patch) -> dict[str, Any]:
    cases = [
        {"name": name, "count": count, "baseline_us": before_us, "patched_us": after_us}
        for name, count, before_us, after_us in patch.outcomes
    ]
    return {
        "kernel": patch.kernel,
        "knobs": patch.knobs,
        "diff": patch.diff,
        "folder": patch.folder,
        "cases": cases,
        "basis": str(patch.basis),
        "reason": patch.reason,
    }


def stored_patch(record: Mapping[str, Any]) -> Patch:
    outcomes = (
        Outcome(case["name"], case["count"], case["baseline_us"], case["patched_us"])
        for case in record["cases"]
    )
    given = record["kernel"], record["knobs"], record["diff"], record["folder"]
    return Patch(*given, tuple(outcomes), Basis(record["basis"]), record["reason"])
