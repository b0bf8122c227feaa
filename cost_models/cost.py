"""What both models report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cost_models.arith import Amount
from cost_models.chip import Rates
from cost_models.copies import Copy
from cost_models.tensors import Array

PIPES = ("mte2", "vec", "mte3", "scalar")
"""A core's pipes, under msprof's names."""


class Buffer(NamedTuple):
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Cost:
    """The predicted cost of one tiling, launch included."""

    time_us: float
    cycles: float
    pipes: Mapping[str, float]
    """Microseconds for which each pipe of the slowest core is busy. Pipes overlap."""
    counts: Mapping[str, int]
    """Totals over all cores, except `barriers`, which one core passes."""
    outputs: tuple[Array, ...] | None = field(default=None, repr=False, compare=False)
    """The output tensors of a value run."""
    buffers: tuple[Buffer, ...] = field(default=(), repr=False)
    """The emulator's map of UB."""

    @property
    def ub_bytes(self) -> int:
        return max((buffer.end for buffer in self.buffers), default=0)


def launch_cycles(block_dim: Amount, rates: Rates) -> Amount:
    return rates["launch"] + rates["launch_per_block"] * block_dim


def copy_counts(loads: Iterable[Copy], stores: Iterable[Copy]) -> dict[str, int]:
    counts = {}
    for name, traffic in (("load", loads), ("store", stores)):
        copies = [copy for copy in traffic if copy.dma]
        counts[f"{name}s"] = round(sum(copy.calls for copy in copies))
        counts[f"{name}_bursts"] = round(sum(copy.bursts for copy in copies))
        counts[f"{name}_bytes"] = round(sum(copy.size_bytes for copy in copies))
    return counts
