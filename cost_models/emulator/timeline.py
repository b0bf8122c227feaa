"""A run laid out in time, as the emulator timed it: loop turns that it skips are one slice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.cost import PIPES, launch_cycles
from cost_models.emulator.clocks import Busy
from cost_models.emulator.load import load_of
from cost_models.emulator.timing import Run, Timer, time_run
from cost_models.emulator.trace import Pipe, Recording

_CONTROL = "control"
TRACKS = (_CONTROL, *PIPES)


class Slice(NamedTuple):
    track: str
    label: str
    start_us: float
    end_us: float
    details: Mapping[str, float]


class Lane(NamedTuple):
    """Cores that do equal work. Blocks that queue for a core are drawn as if they did not."""

    cores: list[int]
    slices: list[Slice]


def timeline(run: Run, chip: Chip, most_lanes: int, most_slices: int) -> list[Lane]:
    """The busiest lanes. One that outgrows its share of the slices ends in one that says so."""
    timer, core_us, cores = Timer(run, chip), load_of(run, chip).core_us, defaultdict(list)
    for core, trace in enumerate(run.traces):
        cores[trace].append(core)
    kinds = sorted(enumerate(timer.kinds), key=lambda kind: -core_us[cores[kind[1]][0]])[
        :most_lanes
    ]
    lanes, share, end_us = [], most_slices // len(kinds), time_run(run, chip).time_us
    for kind, trace in kinds:
        slices = list(islice(_slices(run, chip, timer, kind), share + 1))
        if len(slices) > share:
            del slices[share - 1 :]
            shown_us = max(each.end_us for each in slices)
            slices.append(Slice(_CONTROL, "not shown: the trace is full", shown_us, end_us, {}))
        lanes.append(Lane(cores[trace], slices))
    return lanes


def _slices(run: Run, chip: Chip, timer: Timer, kind: int) -> Iterator[Slice]:
    def control(label: str, start: float, cycles: float) -> Slice:
        return Slice(_CONTROL, label, start / chip.mhz, (start + cycles) / chip.mhz, {})

    now, barrier = launch_cycles(run.block_dim, chip.rates), chip.rates["barrier"]
    yield control("launch", 0, now)
    timed = cache(timer.stretch)
    for place, (times, segments) in enumerate(timer.schedule):
        if place:
            yield control("barrier", now, barrier)
            now += barrier
        stretch, log = timed(segments), list[Busy]()
        own = timer.run_core(segments[kind], stretch.sharing(segments[kind]), log)
        for busy in log:
            start, end = (now + min(at, stretch.cycles) for at in (busy.start, busy.end))
            if end > start:
                label, details = _described(busy, run.recording)
                yield Slice(PIPES[busy.pipe], label, start / chip.mhz, end / chip.mhz, details)
        if own < stretch.cycles:
            yield control("wait for other cores", now + own, stretch.cycles - own)
        now += stretch.cycles
        if repeats := (times - 1) * (barrier + stretch.cycles):
            yield control(f"the same between {times - 1} more barriers", now, repeats)
            now += repeats


def _described(busy: Busy, recording: Recording) -> tuple[str, Mapping[str, float]]:
    if busy.skipped_turns:
        return f"{busy.skipped_turns} more turns", {}
    step = recording.step(busy.number)
    if not isinstance(step.use, Copy):
        amounts: dict[str, float] = defaultdict(float)
        for name, amount in step.use.amounts:
            amounts[name] += float(amount)
        return step.label or ("vector" if step.pipe == Pipe.VEC else "scalar"), amounts
    sizes = ("size_bytes", "bursts", "burst_bytes", "grain_bytes")
    verb = "load" if step.pipe == Pipe.MTE2 else "store"
    label = step.label or f"{verb} {step.use.tensor}"
    return label, {name: float(getattr(step.use, name)) for name in sizes}
