"""How a selection does on shapes that it was not learned from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from autotune.selection.family import Place


class Scored(NamedTuple):
    """One shape. Times are predicted."""

    place: Place
    baseline_us: float
    best_us: float
    """When it is tuned by itself."""
    is_faulty: bool
    """Today's tiling is wrong there, and the baseline is its repair."""
    selected_us: float | None = None
    """None where today's tiling stays."""
    speedup_range: tuple[float, float] = (1.0, 1.0)

    @property
    def speedup(self) -> float:
        return self.baseline_us / (self.selected_us or self.baseline_us)


@dataclass(frozen=True, repr=False)
class Scorecard:
    """Means are geometric, over shapes drawn as the family's were."""

    shapes: tuple[Scored, ...]
    seen: int = 0
    """So many of them are so often drawn, or so dear to a workload, that learning saw them too."""

    def __repr__(self) -> str:
        gain = f"predicted {self.speedup:.2f}x, keeps {self.kept:.0%}"
        return f"<Scorecard: serves {self.served:.0%}, {gain}>"

    @property
    def served(self) -> float:
        return sum(each.selected_us is not None for each in self.shapes) / max(len(self.shapes), 1)

    @property
    def speedup(self) -> float:
        return _mean(each.speedup for each in self.shapes)

    @property
    def speedup_range(self) -> tuple[float, float]:
        """With every shape at the low end of its own range, and at the high."""
        low, high = (_mean(each.speedup_range[end] for each in self.shapes) for end in (0, 1))
        return low, high

    @property
    def best_speedup(self) -> float:
        return _mean(each.baseline_us / each.best_us for each in self.shapes)

    @property
    def kept(self) -> float:
        """Of the per-shape gain, in log speed-up. It passes 1 where a recipe beats the search."""
        return math.log(self.speedup) / math.log(self.best_speedup) if self.best_speedup > 1 else 1

    @property
    def worst(self) -> Scored | None:
        """Of the shapes that today's tiling gets right."""
        sound = (each for each in self.shapes if not each.is_faulty)
        return min(sound, key=lambda each: each.speedup, default=None)


def _mean(ratios: Iterable[float]) -> float:
    logs = [math.log(ratio) for ratio in ratios]
    return math.exp(sum(logs) / len(logs)) if logs else 1
