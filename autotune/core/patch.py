"""What a study ships for a kernel from source: one setting for all of its cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from autotune.core.trial import Basis


class Outcome(NamedTuple):
    """Of one case."""

    name: str
    launches: int
    baseline_us: float
    patched_us: float


@dataclass(frozen=True)
class Patch:
    kernel: str
    knobs: Mapping[str, int] = field(default_factory=dict)
    """Those that it changes."""
    diff: str = field(default="", repr=False)
    folder: str = "."
    """Where to apply it, from the kernel file's folder."""
    outcomes: tuple[Outcome, ...] = field(default=(), repr=False)
    basis: Basis = Basis.PREDICTED
    reason: str | None = None
    """Why there is no diff."""

    @property
    def total_us(self) -> tuple[float, float]:
        """The time of all launches, before and after."""
        before = sum(each.launches * each.baseline_us for each in self.outcomes)
        return before, sum(each.launches * each.patched_us for each in self.outcomes)
