"""What tuning one case found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from autotune.problem import AnyTiling, Problem
from autotune.settings import Settings

if TYPE_CHECKING:
    import optuna
    import pandas as pd

VERDICTS = ("faster", "uncertain", "tie", "repaired", "unsupported")


@dataclass(frozen=True)
class Trial:
    number: int
    tiling: AnyTiling
    analytic_us: float
    emulated_us: float


@dataclass(frozen=True)
class Result:
    """Times are the emulator's predictions. An `unsupported` case has none, and no baseline."""

    problem: Problem
    settings: Settings
    verdict: str
    heuristic: AnyTiling
    baseline: AnyTiling | None = None
    tuned: AnyTiling | None = None
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    value_check: str | None = None
    space_size: int = 0
    study: "optuna.Study | None" = field(default=None, repr=False, compare=False)
    basis: str = "predicted"
    speedup_range: tuple[float, float] | None = None

    @property
    def baseline_us(self) -> float | None:
        return self.time_us(self.baseline)

    @property
    def tuned_us(self) -> float | None:
        return self.time_us(self.tuned)

    @property
    def speedup(self) -> float | None:
        before, after = self.baseline_us, self.tuned_us
        return before / after if before and after else None

    @property
    def notes(self) -> Mapping[str, str]:
        return self.problem.operator.notes(self.problem.case, self.problem.chip)

    @property
    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda trial: trial.emulated_us)

    @cached_property
    def candidates(self) -> "pd.DataFrame":
        """The trials, best first, with both models' times and their knobs."""
        import pandas as pd  # slow to import, and a command-line study never needs it

        columns = ["trial", "emulated_us", "analytic_us", "tiling_key", "block_dim"]
        rows = [
            (t.number, t.emulated_us, t.analytic_us, t.tiling.tiling_key, t.tiling.block_dim)
            for t in self.ranked
        ]
        knobs = pd.DataFrame([trial.tiling.knobs for trial in self.ranked]).convert_dtypes()
        return pd.DataFrame(rows, columns=columns).join(knobs)

    def time_us(self, tiling: AnyTiling | None) -> float | None:
        """The time of a tiling that was tried. A faulty vendor tiling never is."""
        return next((trial.emulated_us for trial in self.trials if trial.tiling == tiling), None)


def changed_knobs(before: AnyTiling, after: AnyTiling) -> dict[str, tuple[Any, Any]]:
    """Each knob of `after` that differs, with its old value (None if it had none) and its new."""
    old, new = before.knobs or {}, after.knobs or {}
    return {name: (old.get(name), value) for name, value in new.items() if old.get(name) != value}
