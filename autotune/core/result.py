"""What tuning found: for one case, and for a whole study."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from autotune.core.problem import AnyTiling, Problem
from autotune.core.settings import Settings

if TYPE_CHECKING:
    import optuna
    import pandas as pd

VERDICTS = ("faster", "uncertain", "tie", "repaired", "unsupported")
UNMEASURED = "failed to be measured"
"""How the reason starts when a card gave a trial no time."""


@dataclass(frozen=True)
class Trial:
    number: int
    tiling: AnyTiling
    analytic_us: float
    emulated_us: float
    measured_us: tuple[float, ...] = ()
    """Each repeat on a card."""
    barred: str | None = None
    """Why it cannot win."""

    def time_us(self, basis: str) -> float | None:
        if basis == "predicted":
            return self.emulated_us
        return statistics.median(self.measured_us) if self.measured_us else None


class Sensitivity(NamedTuple):
    """The timing parameter whose range moves a predicted gain most."""

    parameter: str
    pinned: bool
    """Whether a measurement on silicon pins it."""


@dataclass(frozen=True)
class Result:
    """An `unsupported` case has no baseline, no winner and no times."""

    problem: Problem
    settings: Settings
    verdict: str
    heuristic: AnyTiling | None
    """None where the vendor's code crashes."""
    baseline: AnyTiling | None = None
    tuned: AnyTiling | None = None
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    basis: str = "predicted"
    """Where the times come from: "predicted" by the emulator, or "measured" on a card."""
    speedup_range: tuple[float, float] | None = None
    depends_on: Sensitivity | None = None
    value_check: str | None = None
    numerics: Mapping[str, Any] | None = None
    """Where results depend on the tiling: the errors of the baseline and the winner."""
    notes: Mapping[str, str] = field(default_factory=dict)
    space_size: int = 0
    name: str = ""
    count: int = 1
    version: str | None = None
    """Of the autotune that stored it."""
    study: "optuna.Study | None" = field(default=None, repr=False, compare=False)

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
    def saved_us(self) -> float:
        """Over all `count` launches."""
        return self.count * ((self.baseline_us or 0) - (self.tuned_us or 0))

    @property
    def vendor_problem(self) -> str | None:
        """Why the vendor's tiling is wrong or unsafe, if it is."""
        if self.heuristic is None:
            return self.notes.get("vendor")
        return self.heuristic.fault or self.heuristic.hazard

    @property
    def ranked(self) -> list[Trial]:
        """Best first. Where times are measured, trials that were not come last."""
        never = float("inf")
        return sorted(self.trials, key=lambda t: (t.time_us(self.basis) or never, t.emulated_us))

    @property
    def compared_us(self) -> list[tuple[float, float]]:
        """The predicted and the measured time of each trial that has both."""
        return [(t.emulated_us, time_us) for t in self.trials if (time_us := t.time_us("measured"))]

    @cached_property
    def candidates(self) -> "pd.DataFrame":
        """The trials, best first, with both models' times and their knobs."""
        import pandas as pd  # slow to import, and a command-line study never needs it

        rows = [
            {
                "trial": trial.number,
                **({"measured_us": trial.time_us(self.basis)} if self.basis == "measured" else {}),
                "emulated_us": trial.emulated_us,
                "analytic_us": trial.analytic_us,
                "tiling_key": trial.tiling.tiling_key,
                "block_dim": trial.tiling.block_dim,
            }
            for trial in self.ranked
        ]
        knobs = pd.DataFrame([trial.tiling.knobs for trial in self.ranked]).convert_dtypes()
        return pd.DataFrame(rows).join(knobs)

    def trial_of(self, tiling: AnyTiling | None) -> Trial | None:
        """A faulty vendor tiling is never tried."""
        return next((trial for trial in self.trials if trial.tiling == tiling), None)

    def time_us(self, tiling: AnyTiling | None) -> float | None:
        trial = self.trial_of(tiling)
        return trial.time_us(self.basis) if trial else None


class Failure(NamedTuple):
    name: str
    reason: str
    launches: int = 1


@dataclass(frozen=True)
class Results(Sequence[Result]):
    """A study's results in workload order, and the cases that have none."""

    results: tuple[Result, ...]
    failed: tuple[Failure, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self.results[index]

    def __len__(self) -> int:
        return len(self.results)

    @property
    def timed(self) -> list[Result]:
        return [result for result in self.results if result.speedup]

    @property
    def by_time_saved(self) -> list[Result]:
        return sorted(self.timed, key=lambda result: -result.saved_us)

    @property
    def basis(self) -> str:
        """ "predicted", "measured" or "measured and predicted"."""
        return " and ".join(sorted({result.basis for result in self.timed})) or "predicted"

    @property
    def total_us(self) -> tuple[float, float]:
        """The time of all launches, before and after."""
        before = sum(result.count * (result.baseline_us or 0) for result in self.results)
        return before, sum(result.count * (result.tuned_us or 0) for result in self.results)


def changed_knobs(before: AnyTiling, after: AnyTiling) -> dict[str, tuple[Any, Any]]:
    """Each knob of `after` that differs, with its old value (None if it had none) and its new."""
    old, new = before.knobs or {}, after.knobs or {}
    return {name: (old.get(name), value) for name, value in new.items() if old.get(name) != value}


def describe_changes(result: Result) -> str:
    if not result.baseline or not result.tuned:
        return ""
    changes = changed_knobs(result.baseline, result.tuned).items()
    return ", ".join(
        f"{name} {new}" if old is None else f"{name} {old}->{new}" for name, (old, new) in changes
    )
