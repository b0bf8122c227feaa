"""The analytic model: closed-form prices for arrays of tilings.

A template describes its work as phases that follow each other. A phase is a loop of like steps,
each of which loads, computes and stores. It gives totals over all cores, which must equal the
emulator's counts, and the model prices the mean step of the busiest core.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from cost_models.arith import Amount, smaller
from cost_models.calls import copy_calls, queue_rounds, vector_calls
from cost_models.chip import Chip, Rates
from cost_models.copies import Copy, Footprint, Price, latency_cycles, memory_costs, price
from cost_models.cost import PIPES, Cost, copy_counts, launch_cycles
from cost_models.instructions import NOTHING, Ops
from cost_models.tensors import WORKSPACE


@dataclass(frozen=True)
class Phase:
    steps: Amount
    """Steps that the busiest core takes. A phase of 0 steps costs nothing."""
    sharing: Amount
    """The work of all cores over the work of the busiest: the core count, less imbalance."""
    loads: tuple[Copy, ...] = ()
    stores: tuple[Copy, ...] = ()
    vector: Ops = NOTHING
    scalar: Ops = NOTHING
    """Scalar work on the data, which takes its turn between load and store."""
    setup: Ops = NOTHING
    """Scalar work on addresses, which runs ahead of the other pipes."""
    buffers: Amount = 1
    chained: bool = True
    """A load waits for the store from its buffer. Otherwise input and output buffers differ."""
    fills: Amount = 1
    """How often the busiest core fills and drains the pipeline."""
    overlapped: Ops = NOTHING
    """Unless chained: the part of `vector` that follows the last use of the input buffer."""
    calls: Ops | None = None
    """The scalar unit's part of all calls, if it is known. Otherwise it follows from the rest."""


@dataclass(frozen=True)
class Work:
    block_dim: Amount
    phases: tuple[Phase, ...]
    workspace_bytes: Amount = 0
    """The user's part."""
    working_set_bytes: Mapping[str, Amount] = field(default_factory=dict)
    """See `Footprint`."""
    barriers: Amount = 0

    @property
    def loads(self) -> list[Copy]:
        return [copy for phase in self.phases for copy in phase.loads]

    @property
    def stores(self) -> list[Copy]:
        return [copy for phase in self.phases for copy in phase.stores]


@dataclass(frozen=True)
class Breakdown:
    """Cycles, for each tiling."""

    launch: Amount
    barriers: Amount
    phases: tuple[Amount, ...]
    pipes: Mapping[str, Amount]

    @property
    def total(self) -> Amount:
        return self.launch + self.barriers + sum(self.phases)


def breakdown(work: Work, tensors: Footprint, chip: Chip, rates: Rates | None = None) -> Breakdown:
    """Price the work, at the chip's own rates unless others are given."""
    rates = rates or chip.rates
    sizes = {**tensors.size_bytes, WORKSPACE: work.workspace_bytes}
    footprint = Footprint(sizes, tensors.warm, work.working_set_bytes)
    load_costs, store_costs = memory_costs(work.loads, work.stores, footprint, chip, rates)
    latency = latency_cycles(footprint, chip, rates)
    phases, pipes = [], dict.fromkeys(PIPES, 0.0)
    for phase in work.phases:
        loads = [price(copy, load_costs[copy.tensor], rates) for copy in phase.loads]
        stores = [price(copy, store_costs[copy.tensor], rates) for copy in phase.stores]
        cycles, busy = _price_phase(phase, loads, stores, latency, rates)
        phases.append(cycles)
        pipes = {pipe: pipes[pipe] + spent for pipe, spent in zip(PIPES, busy, strict=True)}
    launch = launch_cycles(work.block_dim, rates)
    return Breakdown(launch, work.barriers * rates["barrier"], tuple(phases), pipes)


def estimate(work: Work, tensors: Footprint, chip: Chip) -> Cost:
    """The cost of one tiling's work."""
    parts = breakdown(work, tensors, chip)
    cycles = float(parts.total)
    pipes = {pipe: float(busy) / chip.mhz for pipe, busy in parts.pipes.items()}
    counts = copy_counts(work.loads, work.stores) | {"barriers": int(work.barriers)}
    return Cost(cycles / chip.mhz, cycles, pipes, counts)


def _price_phase(
    phase: Phase, loads: list[Price], stores: list[Price], copy_latency: Amount, rates: Rates
) -> tuple[Amount, tuple[Amount, ...]]:
    """The phase's cycles, and those of each pipe."""
    own = 1 / np.maximum(phase.sharing, 1)
    load = sum(_largest(copy.pipe * own, copy.memory, copy.l2) for copy in loads)
    store = sum(_largest(copy.pipe * own, copy.memory, copy.l2) for copy in stores)
    vector, scalar, setup = (
        part.cycles(rates) * own for part in (phase.vector, phase.scalar, phase.setup)
    )
    calls, while_loading = (part.cycles(rates) * own for part in _calls(phase))
    setup = setup + calls + while_loading
    # A scalar unit that waits for the data cannot make its calls ahead of the other pipes.
    compute = vector + scalar + (scalar > 0) * calls
    latency = phase.steps * copy_latency

    serial = load + compute + store + (bool(loads) + bool(stores)) * latency
    exposed = load - phase.overlapped.cycles(rates) * own
    round_trip = serial if phase.chained else np.maximum(exposed, store) + compute + latency
    steady = _largest(
        round_trip / phase.buffers,
        load,
        store,
        compute,
        scalar + setup,
        sum(copy.memory for copy in loads + stores),
        sum(copy.l2 for copy in loads + stores),
    )
    unoverlapped = np.minimum(phase.fills / np.maximum(phase.steps, 1), 1)
    cycles = steady + unoverlapped * np.maximum(serial - steady, 0)
    return cycles, (load, vector, store, scalar + setup)


def _calls(phase: Phase) -> tuple[Ops, Ops]:
    """The scalar unit's part of the calls, apart from those it makes while a load is under way."""
    if phase.calls is not None:
        return phase.calls, NOTHING
    tiles = phase.steps * phase.sharing
    made = sum(map(copy_calls, phase.loads + phase.stores), vector_calls(phase.vector, tiles))
    if not (phase.vector.amounts or phase.scalar.amounts or (phase.loads and phase.stores)):
        return made, NOTHING  # one pipe alone needs no queue
    return made + _queue_calls(phase.stores, tiles), _queue_calls(phase.loads, tiles)


def _queue_calls(copies: tuple[Copy, ...], tiles: Amount) -> Ops:
    """A buffer of each tensor goes round once for a tile, however many copies that takes."""
    calls: dict[str, Amount] = {}
    for copy in copies:
        calls[copy.tensor] = calls.get(copy.tensor, 0) + copy.calls
    return queue_rounds(sum(smaller(count, tiles) for count in calls.values()))


def _largest(*amounts: Amount) -> Amount:
    return reduce(np.maximum, amounts)
