"""Where one tiling's predicted time goes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from autotune.core.problem import AnyTiling, Problem
from cost_models.chip import WatchedRates
from cost_models.copies import streaming_us
from cost_models.cost import Cost, launch_cycles
from cost_models.emulator.load import Load, load_of
from cost_models.emulator.timing import time_run


class Penalty(NamedTuple):
    meaning: str
    parameters: tuple[str, ...] = ()
    """Its loss is what the same run saves when these are 0. With none, it is worked out apart."""


THREAD_START = "SIMT start-up"
PENALTIES = {
    "short bursts": Penalty(
        "DataCopy bursts too short for the bus", ("burst_overhead", "short_burst", "partial_store")
    ),
    "misalignment": Penalty("bursts that start off a 128-byte boundary in GM", ("misalignment",)),
    "bank conflicts": Penalty(
        "operands that meet in UB's banks", ("bank_conflict", "bank_overlap")
    ),
    "shared addresses": Penalty("cores that touch the same GM at once", ("same_address",)),
    "write-back": Penalty("stores that L2 must write to HBM", ("eviction", "absorbed_write")),
    "copy latency": Penalty("waits for a copy with nothing else to do", ("copy_latency",)),
    "many copies": Penalty("the fixed cost of each DataCopy", ("copy_issue", "scalar_copy_call")),
    "many vector calls": Penalty(
        "the fixed cost of each vector call and its barrier",
        ("vector_call", "vector_barrier", "scalar_count_call", "scalar_mask_call"),
    ),
    "vector work": Penalty("the vector unit's repeats", ("vector_slot", "vector_latency")),
    "Gather in UB": Penalty("Gather, which moves an element at a time", ("gather_element",)),
    "scalar reads of GM": Penalty(
        "GetValue on GM, an element at a time", ("scalar_gm_read", "scalar_gm_miss")
    ),
    "scalar use of UB": Penalty(
        "GetValue and SetValue on UB, and the waits around them",
        ("scalar_ub_element", "scalar_ub_access", "scalar_ub_latency", "scalar_vector_wait"),
    ),
    "scalar arithmetic": Penalty(
        "address arithmetic and TQue calls", ("scalar_op", "scalar_divide", "scalar_queue_call")
    ),
    "NDDMA pieces": Penalty(
        "an N-dimensional DataCopy that reaches UB in short pieces, and pays for each",
        ("nddma_piece",),
    ),
    "NDDMA elements": Penalty(
        "an N-dimensional DataCopy, which moves element by element", ("nddma_byte", "nddma_element")
    ),
    THREAD_START: Penalty("starting each core's SIMT threads", ("simt_start",)),
    "SIMT threads": Penalty(
        "each thread's index divisions and scattered reads", ("simt_divide", "simt_sector")
    ),
    "SyncAll": Penalty("barriers among all cores", ("barrier",)),
    "extra traffic": Penalty("bytes that are moved again, padded or passed through the workspace"),
    "idle cores": Penalty("cores that get no work"),
    "imbalance": Penalty("cores that wait for the one with the most work"),
    "launch": Penalty("the launch, which grows with the block dim"),
}

_PIPE_NAMES = {
    "mte2": "loads (MTE2)",
    "vec": "the vector unit",
    "mte3": "stores (MTE3)",
    "scalar": "the scalar unit",
}
_TRAFFIC = "short bursts", "misalignment", "shared addresses"
_SHARED_WITHIN = 0.9
"""A copy pipe is busy while it waits for memory, so memory takes the blame if it comes close."""


@dataclass(frozen=True)
class Anatomy:
    tiling: AnyTiling
    cost: Cost
    bound_by: str
    losses_us: Mapping[str, float]
    """What removing each cause alone would save. Causes hide each other, so they do not add up."""
    core_us: tuple[float, ...]
    """How long each launched core works."""
    bytes_us: float
    """The time of the bytes that any tiling must move, with their write-back."""


def anatomy(problem: Problem, tiling: AnyTiling, baseline: AnyTiling | None = None) -> Anatomy:
    run, chip = problem.record(tiling), problem.chip
    cost = time_run(run, chip.at_rates(watched := WatchedRates(chip.rates)))
    load, least_bytes = load_of(run, chip), _least_bytes(problem, baseline or tiling)
    bytes_us = float(streaming_us(*least_bytes, chip, warm=problem.l2 == "warm"))

    def saved_us(parameters: Collection[str]) -> float:
        if watched.read.isdisjoint(parameters):
            return 0.0
        rates = {**chip.rates, **dict.fromkeys(parameters, 0.0)}
        return max(cost.time_us - time_run(run, chip.at_rates(rates)).time_us, 0.0)

    losses_us = {cause: saved_us(penalty.parameters) for cause, penalty in PENALTIES.items()}
    launch_us = launch_cycles(tiling.block_dim, chip.rates) / chip.mhz
    barriers_us = cost.counts["barriers"] * chip.rates["barrier"] / chip.mhz
    fixed_us = {
        "the launch": launch_us,
        "barriers": barriers_us,
        THREAD_START: losses_us[THREAD_START],
    }
    losses_us |= {"imbalance": load.imbalance_us, "launch": launch_us}

    working_us = cost.time_us - sum(fixed_us.values()) - load.imbalance_us
    shared_us = max(load.memory_us, load.l2_us)
    if (used := len(load.core_us)) < chip.cores:
        more_launch_us = launch_cycles(chip.cores - used, chip.rates) - launch_cycles(0, chip.rates)
        spread_us = max(working_us * used / chip.cores, shared_us) + more_launch_us / chip.mhz
        losses_us["idle cores"] = max(working_us - spread_us, 0.0)
    if shared_us >= _SHARED_WITHIN * max(cost.pipes.values()):
        explained_us = sum(losses_us[cause] for cause in _TRAFFIC)
        losses_us["extra traffic"] = max(shared_us - bytes_us - explained_us, 0.0)

    bound_by = _largest_part(cost, load, fixed_us)
    return Anatomy(tiling, cost, bound_by, losses_us, load.core_us, bytes_us)


def _least_bytes(problem: Problem, baseline: AnyTiling) -> tuple[int, int]:
    """To read and to write. Of a kernel from source, only its trace may be at hand."""
    if not problem.is_from_source:
        return problem.case.least_read_bytes, sum(t.size_bytes for t in problem.case.outputs)
    touched = problem.trace(baseline).tensors.values()
    return sum(t.loaded_bytes for t in touched), sum(t.stored_bytes for t in touched)


def _largest_part(cost: Cost, load: Load, fixed_us: Mapping[str, float]) -> str:
    """Time is the fixed costs, the busiest resource, and the waits in which that one is idle."""
    pipes = {_PIPE_NAMES[pipe]: busy_us for pipe, busy_us in cost.pipes.items()}
    shared = {"memory bandwidth": load.memory_us, "L2 bandwidth": load.l2_us}
    busiest_us = max(*pipes.values(), *shared.values())
    blamed = shared if max(shared.values()) >= _SHARED_WITHIN * busiest_us else pipes
    parts = {
        max(blamed, key=blamed.__getitem__): busiest_us,
        "waits between pipes": cost.time_us - sum(fixed_us.values()) - busiest_us,
        **fixed_us,
    }
    return max(parts, key=parts.__getitem__)
