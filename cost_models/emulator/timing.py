"""From the traces of all cores to the time of a run."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cost_models.chip import Chip
from cost_models.copies import Copy, Footprint, Price, latency_cycles, memory_costs, price
from cost_models.cost import PIPES, Cost, copy_counts, launch_cycles
from cost_models.emulator.clocks import Busy, busy_cycles, finish_cycles
from cost_models.emulator.issuing import issues_of
from cost_models.emulator.trace import BARRIER, Pipe, Recording, Segment, Trace
from cost_models.errors import KernelFault

_CONTENDERS = 3
"""Of the different kinds of core, this many of the busiest are timed."""


class Run(NamedTuple):
    """What the cores of one launch issued. It holds no price, so any rates can time it."""

    traces: Sequence[Trace]
    recording: Recording
    footprint: Footprint
    block_dim: int


class Stretch(NamedTuple):
    """What all cores do between two barriers, in cycles."""

    segments: tuple[Trace, ...]
    """One for each kind of core."""
    cycles: float
    pipes: list[float]
    """How long each pipe of the slowest core is busy."""
    memory: float
    l2: float
    sharing: Callable[[Trace], float]
    """Among how many cores the one that runs a segment shares memory."""


def time_run(run: Run, chip: Chip) -> Cost:
    timer = Timer(run, chip)
    cycles = launch_cycles(run.block_dim, chip.rates) + timer.barriers * chip.rates["barrier"]
    busy = [0.0] * len(PIPES)
    for times, stretch in timer.stretches():
        cycles += times * stretch.cycles
        busy = [total + times * more for total, more in zip(busy, stretch.pipes, strict=True)]
    pipes_us = {pipe: spent / chip.mhz for pipe, spent in zip(PIPES, busy, strict=True)}
    counts = Counter({**timer.counts, "barriers": timer.barriers})
    return Cost(cycles / chip.mhz, cycles, pipes_us, counts, buffers=tuple(run.recording.buffers))


def _cut(
    kinds: Collection[Trace], recording: Recording, *, has_barriers: bool
) -> list[list[Segment]]:
    cut = [recording.segments(trace) if has_barriers else [Segment(1, trace)] for trace in kinds]
    if len({tuple([segment.times for segment in segments]) for segments in cut}) > 1:
        # The cores reach their barriers through different loops.
        return [recording.segments(trace, unroll=True) for trace in kinds]
    return cut


def _count_barriers(cut: list[list[Segment]], launched: int, chip: Chip) -> int:
    passed = [sum(segment.times for segment in segments) - 1 for segments in cut]
    fewest, most = min(passed), max(passed)
    if fewest != most:
        raise KernelFault(f"mismatched barriers: one core passes {most} and another {fewest}")
    if most and launched > chip.cores:
        raise KernelFault(f"a barrier waits for {launched} cores, but the chip has {chip.cores}")
    return most


def _price_steps(
    tally: Counter[int], recording: Recording, footprint: Footprint, chip: Chip
) -> tuple[dict[int, Price], dict[str, int]]:
    """The price of each step, and the run's counts."""
    steps = {number: recording.step(number) for number in tally}
    copies: dict[Pipe, list[Copy]] = {Pipe.MTE2: [], Pipe.MTE3: []}
    counts: Counter[str] = Counter()
    for number, step in steps.items():
        if isinstance(step.use, Copy):
            copies[step.pipe].append(step.use.times(tally[number]))
        for name, count in step.counts:
            counts[name] += count * tally[number]
    loads, stores = copies.values()
    costs = dict(zip(copies, memory_costs(loads, stores, footprint, chip, chip.rates), strict=True))
    prices = {
        number: Price(*map(float, price(step.use, costs[step.pipe][step.use.tensor], chip.rates)))
        if isinstance(step.use, Copy)
        else Price(float(step.use.cycles(chip.rates)), 0.0, 0.0)
        for number, step in steps.items()
    }
    return prices, {**counts, **copy_counts(loads, stores), "issued": tally.total()}


class Timer:
    """Times a run. Everything drains at a barrier, so the stretches between barriers add up."""

    def __init__(self, run: Run, chip: Chip) -> None:
        self._traces, self._recording, self._chip = run.traces, run.recording, chip
        self.kinds = Counter(run.traces)
        """Cores that issue the same trace are of one kind."""
        tally: Counter[int] = Counter()
        for trace, cores in self.kinds.items():
            for number, n in run.recording.tally(trace).items():
                tally[number] += n * cores
        cut = _cut(self.kinds, run.recording, has_barriers=tally.pop(BARRIER, 0) > 0)
        self._prices, self.counts = _price_steps(tally, run.recording, run.footprint, chip)
        self._issues = issues_of(tally, run.recording, chip.rates)
        self._latency = float(latency_cycles(run.footprint, chip, chip.rates))
        self.barriers = _count_barriers(cut, len(run.traces), chip)
        self.schedule = [
            (segments[0].times, tuple([segment.body for segment in segments]))
            for segments in zip(*cut, strict=True)
        ]
        """In order, how often each stretch comes round, and each kind's segment of it."""
        self._tally = run.recording.tally
        self._demand = cache(self._total)
        self._busy = cache(self._busy_per_pipe)
        self._finish = cache(self.run_core)

    def stretches(self) -> Iterator[tuple[int, Stretch]]:
        """Each different stretch, and how often it runs."""
        merged: Counter[tuple[Trace, ...]] = Counter()
        for times, bodies in self.schedule:
            merged[bodies] += times
        return ((times, self.stretch(bodies)) for bodies, times in merged.items())

    def stretch(self, bodies: tuple[Trace, ...]) -> Stretch:
        """It lasts until every core has ended its segment."""
        kinds: Counter[Trace] = Counter()
        for body, n in zip(bodies, self.kinds.values(), strict=True):
            kinds[body] += n
        demand = {segment: self._demand(segment) for segment in kinds}
        draw = {segment: max(price.memory, price.l2) for segment, price in demand.items()}

        def sharing(segment: Trace) -> float:
            """Cores that need less memory time than this one leave it the rest."""
            own = draw[segment]
            shares = (n * min(1.0, draw[other] / own) for other, n in kinds.items())
            return min(sum(shares), self._chip.cores) if own else 1.0

        queued = len(self._traces) > self._chip.cores
        cores = min(len(self._traces), self._chip.cores)
        load = {s: demand[s].pipe + cores * draw[s] for s in kinds}
        ranked = sorted(kinds, key=load.__getitem__, reverse=True)
        if not queued and len(ranked) > _CONTENDERS:
            # A core with no more to move is still the slowest if it waits for more copies.
            ranked[_CONTENDERS:] = [max(kinds, key=lambda s: load[s] + self._latencies(s))]
        ends = {s: self._finish(s, sharing(s)) for s in ranked}
        slowest = max(ends, key=ends.__getitem__)
        cycles = ends[slowest]
        if queued:
            of_kind = dict(zip(self.kinds, bodies, strict=True))
            cycles = _in_waves([ends[of_kind[trace]] for trace in self._traces], cores)
        memory = sum(n * demand[segment].memory for segment, n in kinds.items())
        l2 = sum(n * demand[segment].l2 for segment, n in kinds.items())
        busy = self._busy(slowest, sharing(slowest))
        return Stretch(bodies, max(cycles, memory, l2), busy, memory, l2, sharing)

    def end(self, stretch: Stretch, segment: Trace) -> float:
        """When the cores that run this segment of a stretch have ended it."""
        return min(self._finish(segment, stretch.sharing(segment)), stretch.cycles)

    def run_core(self, segment: Trace, sharing: float, log: list[Busy] | None = None) -> float:
        priced = self._prices, self._issues
        return finish_cycles(segment, self._recording, *priced, sharing, self._latency, log)

    def _total(self, segment: Trace) -> Price:
        priced = [(n, self._prices[number]) for number, n in self._tally(segment).items()]
        return Price(*(sum(n * price[part] for n, price in priced) for part in range(3)))

    def _latencies(self, segment: Trace) -> float:
        copies = sum(n for number, n in self._tally(segment).items() if self._prices[number].l2)
        return copies * self._latency

    def _busy_per_pipe(self, segment: Trace, sharing: float) -> list[float]:
        busy = [0.0] * len(PIPES)
        for number, n in self._tally(segment).items():
            busy[self._recording.step(number).pipe] += n * busy_cycles(
                self._prices[number], sharing
            )
            busy[Pipe.SCALAR] += n * sum(self._issues[number])
        return busy


def _in_waves(block_cycles: list[float], cores: int) -> float:
    """Blocks beyond the core count wait for the first core that comes free."""
    free = [0.0] * cores
    for cycles in block_cycles:
        heapq.heapreplace(free, free[0] + cycles)
    return max(free)
