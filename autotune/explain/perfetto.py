"""The emulator's timeline in the Trace Event Format, which Perfetto opens."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from autotune.core.problem import AnyTiling, Problem
from autotune.core.spelling import spans
from cost_models.emulator.timeline import TRACKS, Lane, timeline

MAX_SLICES = 20_000
MAX_LANES = 8
"""For each tiling. Cores that do equal work share a lane, and the busiest come first."""


def trace_json(problem: Problem, tilings: Mapping[str, AnyTiling]) -> str:
    """Each kind of core of each named tiling is a process, with a thread for each pipe."""
    lanes = [
        (f"{name}: core {spans(lane.cores)} (predicted)", lane)
        for name, tiling in tilings.items()
        for lane in timeline(
            problem.record(tiling), problem.chip, MAX_LANES, MAX_SLICES // len(tilings)
        )
    ]
    events = [
        {"pid": pid, **event}
        for pid, (name, lane) in enumerate(lanes, 1)
        for event in _events(name, lane, pid * len(TRACKS))
    ]
    about = {"case": str(problem), "basis": "predicted"}
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": about})


def _events(name: str, lane: Lane, first_thread: int) -> Iterator[dict[str, Any]]:
    threads = {track: thread for thread, track in enumerate(TRACKS, first_thread)}
    yield {"ph": "M", "name": "process_name", "args": {"name": name}}
    for track, thread in threads.items():
        yield {"ph": "M", "name": "thread_name", "tid": thread, "args": {"name": track}}
    for track, label, start_us, end_us, details in lane.slices:
        # Whole nanoseconds, since Perfetto drops a slice that rounding makes overlap the next.
        start_ns, end_ns = round(start_us * 1000), round(end_us * 1000)
        times = {"ts": start_ns / 1000, "dur": (end_ns - start_ns) / 1000}
        yield {"ph": "X", "name": label, "tid": threads[track], **times, "args": dict(details)}
