"""Where one tiling's predicted time goes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from autotune.core.problem import AnyTiling, Problem
from cost_models.chip import Chip
from cost_models.cost import Cost, launch_cycles
from cost_models.emulator.load import Load, load_of
from cost_models.emulator.timing import time_run

PENALTIES = {
    "short bursts": ("burst_overhead", "short_burst", "partial_store"),
    "misalignment": ("misalignment",),
    "bank conflicts": ("bank_conflict", "bank_overlap"),
    "shared addresses": ("same_address",),
}
"""Each loss is what the same run saves when these timing parameters are 0."""

_PIPE_NAMES = {
    "mte2": "loads (MTE2)",
    "vec": "the vector unit",
    "mte3": "stores (MTE3)",
    "scalar": "the scalar unit",
}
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


def anatomy(problem: Problem, tiling: AnyTiling) -> Anatomy:
    run, chip = problem.record(tiling), problem.chip
    cost, load = time_run(run, chip), load_of(run, chip)
    launch_us = launch_cycles(tiling.block_dim, chip.rates) / chip.mhz
    losses_us = {
        cause: max(cost.time_us - time_run(run, _without(chip, names)).time_us, 0.0)
        for cause, names in PENALTIES.items()
    }
    losses_us |= {"imbalance": load.imbalance_us, "launch": launch_us}
    barriers_us = cost.counts["barriers"] * chip.rates["barrier"] / chip.mhz
    bound_by = _largest_part(cost, load, {"the launch": launch_us, "barriers": barriers_us})
    return Anatomy(tiling, cost, bound_by, losses_us, load.core_us)


def _without(chip: Chip, names: Collection[str]) -> Chip:
    parameters = (replace(p, value=0) if p.name in names else p for p in chip.parameters)
    return replace(chip, parameters=tuple(parameters))


def _largest_part(cost: Cost, load: Load, fixed_us: Mapping[str, float]) -> str:
    """Time is the fixed costs, the busiest resource, and the waits in which that one is idle."""
    pipes = {_PIPE_NAMES[pipe]: busy_us for pipe, busy_us in cost.pipes.items()}
    shared = {"memory bandwidth": load.memory_us, "L2 bandwidth": load.l2_us}
    busiest_us = max(*pipes.values(), *shared.values())
    blamed = shared if max(shared.values()) >= _SHARED_WITHIN * busiest_us else pipes
    parts = {
        max(blamed, key=blamed.__getitem__): busiest_us,
        "waits between steps": cost.time_us - sum(fixed_us.values()) - busiest_us,
        **fixed_us,
    }
    return max(parts, key=parts.__getitem__)
