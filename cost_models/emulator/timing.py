"""From the traces of all cores to the time of a run."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from cost_models.chip import Chip
from cost_models.copies import Copy, Footprint, Price, memory_costs, price
from cost_models.cost import PIPES, Cost, copy_counts, launch_cycles
from cost_models.emulator.clocks import busy_cycles, finish_cycles
from cost_models.emulator.trace import BARRIER, Pipe, Recording, Segment, Trace
from cost_models.errors import KernelFault

_CONTENDERS = 3
"""Of the different kinds of core, this many of the busiest are timed."""


def time_run(
    traces: Sequence[Trace], recording: Recording, footprint: Footprint, chip: Chip, block_dim: int
) -> Cost:
    kinds = Counter(traces)
    tally: Counter[int] = Counter()
    for trace, cores in kinds.items():
        tally.update({number: n * cores for number, n in recording.tally(trace).items()})
    has_barriers = tally.pop(BARRIER, 0) > 0
    prices, counts = _price_steps(tally, recording, footprint, chip)

    # Everything drains at a barrier, so the stretches between barriers add up.
    cut = [recording.segments(trace) if has_barriers else [Segment(1, trace)] for trace in kinds]
    if len({tuple([segment.times for segment in segments]) for segments in cut}) > 1:
        # The cores reach their barriers through different loops.
        cut = [recording.segments(trace, unroll=True) for trace in kinds]
    barriers = _count_barriers(cut, len(traces), chip)
    cycles = launch_cycles(block_dim, chip.rates) + barriers * chip.rates["barrier"]
    busy = [0.0] * len(PIPES)
    timer = _Timer(recording, prices, chip)
    stretches: Counter[tuple[Trace, ...]] = Counter()
    for segments in zip(*cut, strict=True):
        stretches[tuple([segment.body for segment in segments])] += segments[0].times
    for bodies, times in stretches.items():
        of_kind = dict(zip(kinds, bodies, strict=True))
        stretch, pipes = timer.stretch([of_kind[trace] for trace in traces])
        cycles += times * stretch
        busy = [total + times * more for total, more in zip(busy, pipes, strict=True)]
    pipes_us = {pipe: spent / chip.mhz for pipe, spent in zip(PIPES, busy, strict=True)}
    return Cost(cycles / chip.mhz, cycles, pipes_us, Counter({**counts, "barriers": barriers}))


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


class _Timer:
    """Times stretches without barriers, and remembers the segments that they share."""

    def __init__(self, recording: Recording, prices: Mapping[int, Price], chip: Chip) -> None:
        self._recording, self._prices, self._chip = recording, prices, chip
        self._tally = cache(recording.tally)
        self._demand = cache(self._total)
        self._busy = cache(self._busy_per_pipe)
        self._finish = cache(self._run)

    def stretch(self, segments: list[Trace]) -> tuple[float, list[float]]:
        """The cycles until every core has ended its segment, and the slowest core's pipes."""
        kinds = Counter(segments)
        demand = {segment: self._demand(segment) for segment in kinds}
        draw = {segment: max(price.memory, price.l2) for segment, price in demand.items()}

        def sharing(segment: Trace) -> float:
            """Cores that need less memory time than this one leave it the rest."""
            own = draw[segment]
            shares = (n * min(1.0, draw[other] / own) for other, n in kinds.items())
            return min(sum(shares), self._chip.cores) if own else 1.0

        queued = len(segments) > self._chip.cores
        cores = min(len(segments), self._chip.cores)
        ranked = sorted(kinds, key=lambda s: demand[s].pipe + cores * draw[s], reverse=True)
        ends = {s: self._finish(s, sharing(s)) for s in ranked[: None if queued else _CONTENDERS]}
        slowest = max(ends, key=ends.__getitem__)
        cycles = _in_waves([ends[s] for s in segments], cores) if queued else ends[slowest]
        memory = sum(n * demand[segment].memory for segment, n in kinds.items())
        l2 = sum(n * demand[segment].l2 for segment, n in kinds.items())
        return max(cycles, memory, l2), self._busy(slowest, sharing(slowest))

    def _total(self, segment: Trace) -> Price:
        priced = [(n, self._prices[number]) for number, n in self._tally(segment).items()]
        return Price(*(sum(n * price[part] for n, price in priced) for part in range(3)))

    def _busy_per_pipe(self, segment: Trace, sharing: float) -> list[float]:
        busy = [0.0] * len(PIPES)
        for number, n in self._tally(segment).items():
            busy[self._recording.step(number).pipe] += n * busy_cycles(
                self._prices[number], sharing
            )
        return busy

    def _run(self, segment: Trace, sharing: float) -> float:
        latency = self._chip.rates["copy_latency"]
        return finish_cycles(segment, self._recording, self._prices, sharing, latency)


def _in_waves(block_cycles: list[float], cores: int) -> float:
    """Blocks beyond the core count wait for the first core that comes free."""
    free = [0.0] * cores
    for cycles in block_cycles:
        heapq.heapreplace(free, free[0] + cycles)
    return max(free)
