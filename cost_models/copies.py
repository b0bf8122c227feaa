"""The price of copies between global memory and UB, which both models share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cost_models.arith import BLOCK_BYTES, SECTOR_BYTES, Amount, align_up, larger, smaller
from cost_models.chip import Chip, Rates
from cost_models.instructions import NOTHING, Ops

SHARED_SPAN_BYTES = 512
MAX_BURSTS = 4095
MAX_BURST_BYTES = 2**21 - 1


class Copy(NamedTuple):
    """Copy calls of one form, to or from one tensor."""

    tensor: str
    calls: Amount
    bursts: Amount
    size_bytes: Amount
    """The payload of all the bursts."""
    burst_bytes: Amount
    """The length of a full burst. Remainders may be shorter."""
    grain_bytes: Amount
    """The alignment that every burst's start is sure to have; see `arith.grain`."""
    engine: Ops = NOTHING
    """Time that the pipe needs whatever memory does."""
    dma: bool = True
    """False for the traffic of threads, which loads memory but is not counted as a copy."""
    sharers: Amount = 1
    """Cores that touch the same 512 bytes at the same time, and so take turns."""

    def times(self, count: Amount) -> "Copy":
        return self._replace(
            calls=self.calls * count,
            bursts=self.bursts * count,
            size_bytes=self.size_bytes * count,
            engine=self.engine * count,
        )


class Price(NamedTuple):
    """Cycles that copies take of their own pipe, and of the two resources that all cores share."""

    pipe: Amount
    memory: Amount
    l2: Amount


@dataclass(frozen=True)
class Footprint:
    """What decides whether a run's copies reach HBM or stay in L2."""

    size_bytes: Mapping[str, Amount]
    warm: bool = False
    """The run's tensors are in L2 at the start, as far as they fit. Otherwise L2 starts clean."""
    working_set_bytes: Mapping[str, Amount] = field(default_factory=dict)
    """What must stay in L2 between two touches of a line, where that is less than the tensor.

    0 says that the tensor's loads go around L2.
    """


class Route(NamedTuple):
    """What the copies in one direction, to or from one tensor, cost beyond their pipe's rate."""

    memory_cycles_per_byte: Amount
    partial_burst_cycles: Amount = 0


def sector_bytes(copy: Copy) -> Amount:
    """Bytes requested: each burst rounded up to sectors, and remainders interpolated."""
    full_bursts = copy.size_bytes / copy.burst_bytes
    rounded = align_up(copy.burst_bytes, SECTOR_BYTES)
    return full_bursts * (rounded - SECTOR_BYTES) + copy.bursts * SECTOR_BYTES


def wire_bytes(copy: Copy, rates: Rates) -> Amount:
    """Bytes that copies are charged for.

    A misaligned burst spills first into the room that rounding up to sectors has already paid for,
    and one under a sector straddles two only sometimes.
    """
    length = copy.burst_bytes
    misaligned = larger(smaller(length, SECTOR_BYTES) - copy.grain_bytes, 0) / SECTOR_BYTES
    spill = larger(rates["misalignment"] * misaligned - (-length) % SECTOR_BYTES, 0)
    short = _shortness(copy) * (rates["short_burst"] - SECTOR_BYTES)
    return sector_bytes(copy) + copy.bursts * (rates["burst_overhead"] + spill + short)


def _shortness(copy: Copy) -> Amount:
    """How far bursts are from any that was measured: 0 from a sector up, and 1 for no length."""
    return larger(1 - copy.burst_bytes / SECTOR_BYTES, 0)


def price(copy: Copy, route: Route, rates: Rates) -> Price:
    wire = wire_bytes(copy, rates)
    pipe = larger(copy.calls * rates["copy_issue"], wire / rates["core_rate"])
    if copy.engine.amounts:
        pipe = larger(pipe, copy.engine.cycles(rates))
    if isinstance(route.partial_burst_cycles, np.ndarray) or route.partial_burst_cycles:
        ragged = (copy.burst_bytes % BLOCK_BYTES > 0) | (copy.grain_bytes < BLOCK_BYTES)
        pipe = pipe + ragged * _shortness(copy) * copy.bursts * route.partial_burst_cycles
    shared = wire * (1 + rates["same_address"] * (copy.sharers - 1))
    return Price(pipe, shared * route.memory_cycles_per_byte, shared / rates["l2_rate"])


def resident_share(working_set_bytes: Amount, chip: Chip, rates: Rates) -> Amount:
    """How much of a working set L2 keeps."""
    return smaller(larger(2 - working_set_bytes / (rates["l2_usable"] * chip.l2_bytes), 0), 1)


def latency_cycles(footprint: Footprint, chip: Chip, rates: Rates) -> Amount:
    """From the end of a copy to whatever waits for it."""
    return rates["copy_latency"] * (
        1 + (rates["warm_latency"] - 1) * _warm_share(footprint, chip, rates)
    )


def _warm_share(footprint: Footprint, chip: Chip, rates: Rates) -> Amount:
    """How much of a run's tensors is in L2 when it starts."""
    return resident_share(sum(footprint.size_bytes.values()), chip, rates) if footprint.warm else 0


def memory_costs(
    loads: Iterable[Copy], stores: Iterable[Copy], footprint: Footprint, chip: Chip, rates: Rates
) -> tuple[dict[str, Route], dict[str, Route]]:
    """The route of the loads from each tensor of a whole run, and of the stores to each.

    A sector's first load comes from HBM, unless the run wrote it or L2 is warm. Later loads hit,
    and later stores merge, as far as the tensor's working set stays in L2.
    """
    loaded, stored = _requested(loads), _requested(stores)
    sizes = footprint.size_bytes
    warm = _warm_share(footprint, chip, rates)

    def lost(name: str) -> Amount:
        working_set = footprint.working_set_bytes.get(name, sizes[name])
        return 1 - resident_share(working_set, chip, rates) * (working_set > 0)

    missed, dirtied = {}, {}
    for name, requested in loaded.items():
        first = 0 if name in stored else smaller(requested, sizes[name])
        missed[name] = first * (1 - warm) + (requested - first) * lost(name)
    for name, requested in stored.items():
        first = smaller(requested, sizes[name])
        dirtied[name] = first + (requested - first) * lost(name)

    # A clean L2 keeps the last writes, which reach HBM after the kernel has ended.
    allocated = (missed[n] * (footprint.working_set_bytes.get(n, 1) > 0) for n in missed)
    passing = sum(allocated) + sum(dirtied.values())
    absorbed = warm if footprint.warm else chip.l2_bytes / larger(passing, chip.l2_bytes)
    hbm, l2 = 1 / rates["hbm_rate"], 1 / rates["l2_rate"]
    write_back = _write_back_ratio(absorbed, rates) * hbm
    partial = rates["partial_store"]
    return (
        {n: Route(l2 + (hbm - l2) * missed[n] / larger(loaded[n], 1)) for n in loaded},
        {n: Route(write_back * dirtied[n] / larger(stored[n], 1), partial) for n in stored},
    )


def _write_back_ratio(absorbed: Amount, rates: Rates) -> Amount:
    """The HBM time of a byte written against a byte read, if L2 keeps this share of them."""
    return (1 - absorbed) * rates["eviction"] + absorbed * rates["absorbed_write"]


def streaming_us(
    read_bytes: Amount, written_bytes: Amount, chip: Chip, *, warm: bool = False
) -> Amount:
    """The time of these bytes at the sustained rates, with their write-back."""
    rates, passing = chip.rates, read_bytes + written_bytes
    kept = resident_share(passing, chip, rates) if warm else 0
    absorbed = kept if warm else chip.l2_bytes / larger(passing, chip.l2_bytes)
    write_back = _write_back_ratio(absorbed, rates)
    from_hbm = (read_bytes * (1 - kept) + written_bytes * write_back) / rates["hbm_rate"]
    return larger(from_hbm, passing / rates["l2_rate"]) / chip.mhz


def _requested(copies: Iterable[Copy]) -> dict[str, Amount]:
    totals: dict[str, Amount] = defaultdict(float)
    for copy in copies:
        totals[copy.tensor] = totals[copy.tensor] + sector_bytes(copy)
    return totals


def bandwidth_bound_us(read_bytes: int, written_bytes: int, chip: Chip, *, warm: bool) -> float:
    """The least time in which any kernel could move these bytes."""
    rates = chip.rates
    kept = resident_share(read_bytes + written_bytes, chip, rates) if warm else 0
    from_hbm = read_bytes * (1 - kept) / rates["hbm_rate"]
    return float(max(from_hbm, (read_bytes + written_bytes) / rates["l2_rate"]) / chip.mhz)
