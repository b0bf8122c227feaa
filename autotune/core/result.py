"""What tuning found: for one case, and for a whole study."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from autotune.core.patch import Patch
from autotune.core.problem import AnyTiling, Problem
from autotune.core.profiled import Profiled, ProfileGain
from autotune.core.settings import Settings
from autotune.core.spelling import microseconds, spelled_change
from autotune.core.swept import Swept
from autotune.core.trial import Basis, Ground, Trial, Word
from cost_models.errors import nearest
from operators.source.bench import TEMPLATE as SOURCE_TEMPLATE
from operators.source.citing import Citations

if TYPE_CHECKING:
    import optuna
    import pandas as pd


class Verdict(Word):
    FASTER = auto()
    UNCERTAIN = auto()
    TIE = auto()
    LIMITED = auto()
    REPAIRED = auto()
    UNSUPPORTED = auto()


VERDICTS = tuple(Verdict)
UNFINISHED = "its result is missing or damaged: run the same tune command again"


class Coverage(Word):
    """Whose data flow a run on silicon has timed."""

    BOTH = auto()
    BASELINE = auto()
    TUNED = auto()
    NEITHER = auto()

    @staticmethod
    def of(problem: Problem, baseline: AnyTiling, tuned: AnyTiling) -> "Coverage":
        before, after = (flow_of(t) in problem.operator.timed_templates for t in (baseline, tuned))
        if before == after:
            return Coverage.BOTH if before else Coverage.NEITHER
        return Coverage.BASELINE if before else Coverage.TUNED


def flow_of(tiling: AnyTiling) -> object:
    """Its template or, for a kernel from source, whose code has no templates, its key."""
    name = (tiling.knobs or {}).get("template")
    return tiling.tiling_key if name in (None, SOURCE_TEMPLATE) else name


class Depth(IntEnum):
    """How far a winner has been checked."""

    NONE = auto()
    """It is the vendor's own sound tiling."""
    BRIEF = auto()
    """Values on the smallest case with its tiles."""
    STANDARD = auto()
    """What shipping needs: bounds on every core, and values on the largest case that is quick."""
    WHOLE = auto()


class Sensitivity(NamedTuple):
    """The timing parameter whose range moves a predicted gain most."""

    parameter: str
    pinned: bool
    """Whether runs on silicon measure it, and cover the data flows of both tilings."""


class Gain(NamedTuple):
    changes: Mapping[str, tuple[Any, Any]]
    """Each knob's old value, or None if it had none, and its new one."""
    saved_us: float

    def __str__(self) -> str:
        if "template" in self.changes:
            return "template {} -> {}, with its knobs".format(*self.changes["template"])
        return ", ".join(
            f"{name} {new}" if old is None else f"{name} {old} -> {new}"
            for name, (old, new) in self.changes.items()
        )


class Rejections(NamedTuple):
    """The settings of a kernel from source that were ruled out for one reason."""

    reason: str
    settings: int
    example: str


class _Study:
    """The field `Result.study`. A result that is given none makes it from its trials, if asked."""

    def __get__(self, result: "Result | None", _: object = None) -> Any:
        if result is None:
            return self
        if vars(result).get("study") is None and result.trials:
            from autotune.core.study import study_of  # Optuna is slow to import

            vars(result)["study"] = study_of(str(result.problem), result.trials, result.basis)
        return vars(result).get("study")

    def __set__(self, result: "Result", study: object) -> None:
        vars(result)["study"] = None if study is self else study


_MADE_WHEN_ASKED: Any = _Study()


@dataclass(frozen=True, repr=False)
class Result:
    """An `unsupported` case has no baseline, no winner and no times."""

    problem: Problem
    settings: Settings
    verdict: Verdict
    heuristic: AnyTiling | None
    """None where the vendor's code crashes."""
    baseline: AnyTiling | None = None
    tuned: AnyTiling | None = None
    trials: tuple[Trial, ...] = ()
    basis: Basis = Basis.PREDICTED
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
    study: "optuna.Study | None" = field(default=_MADE_WHEN_ASKED, compare=False)
    check_depth: Depth = Depth.STANDARD
    vendor_crash: str | None = None
    """Why there is no `heuristic`."""
    bound_us: float = 0
    """The problem's bandwidth bound, by the model that priced the trials."""
    rejected: tuple[Rejections, ...] = ()
    gains: tuple[Gain, ...] = ()
    """Kept only for a kernel from source, which may not be at hand when they are shown."""
    citations: Citations = field(default_factory=Citations)
    swept: Swept | None = None
    profiled: Profiled | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bound_us", self.bound_us or self.problem.bound_us)

    def __repr__(self) -> str:
        times = f"{microseconds(self.baseline_us)} -> {microseconds(self.tuned_us)} us"
        gain = f", {self.basis} {times}, {self.speedup:.2f}x" if self.speedup else ""
        return f"<Result {self.name}: {self.verdict}{gain}>"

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
    def silicon(self) -> Coverage | None:
        """Published runs or, where times are measured, the user's own."""
        if not (self.baseline and self.tuned):
            return None
        if self.basis == Basis.MEASURED:
            return Coverage.BOTH
        return Coverage.of(self.problem, self.baseline, self.tuned)

    @property
    def unreached(self) -> str | None:
        """Why only a direct launch would use this tiling. A profile shows that it ran."""
        return None if self.profiled else self.problem.operator.unreached(self.problem.case)

    @property
    def profile_disagreement(self) -> str | None:
        """How the profile that the case came from contradicts the model, if it does."""
        if not (self.profiled and self.trials):
            return None
        baseline = self.trials[0]
        block_dim = (self.heuristic or baseline.tiling).block_dim
        return self.profiled.disagreement(baseline.emulated_us, block_dim)

    @property
    def is_doubted(self) -> bool:
        """Its gain is a prediction about a baseline that the profile contradicts."""
        return self.basis == Basis.PREDICTED and bool(self.profile_disagreement)

    def beside(self, profiled: Profiled | None) -> "Result":
        """With what a profile measured, which can take away a `faster` verdict."""
        if profiled is None:
            return self
        result = replace(self, profiled=profiled, study=None)
        is_lowered = result.is_doubted and result.verdict == Verdict.FASTER
        return replace(result, verdict=Verdict.UNCERTAIN, study=None) if is_lowered else result

    @property
    def vendor_problem(self) -> str | None:
        """Why the vendor's tiling is wrong or unsafe, if it is."""
        if self.heuristic is None:
            return self.vendor_crash
        return self.heuristic.flaw

    @property
    def vendor_breaks_limits(self) -> bool:
        return any(trial.is_barred_for(Ground.OUTSIDE_LIMITS) for trial in self.trials[:1])

    def replaces_vendor(self, *, uncertain: bool = False) -> bool:
        """Whether it is worth shipping. A vendor tiling outside the limits is no fallback."""
        shipped = {Verdict.FASTER, Verdict.REPAIRED, *[Verdict.UNCERTAIN] * uncertain}
        return self.verdict in shipped or self.vendor_breaks_limits

    @property
    def ranked(self) -> list[Trial]:
        """Best first. Where times are measured, trials that were not come last."""
        never = float("inf")
        return sorted(self.trials, key=lambda t: (t.time_us(self.basis) or never, t.emulated_us))

    @property
    def compared_us(self) -> list[tuple[float, float]]:
        """The predicted and the measured time of each trial that has both."""
        return [(t.emulated_us, us) for t in self.trials if (us := t.time_us(Basis.MEASURED))]

    @cached_property
    def candidates(self) -> "pd.DataFrame":
        """The trials, best first, with both models' times and their knobs."""
        import pandas as pd  # slow to import, and a command-line study never needs it

        is_measured = self.basis == Basis.MEASURED
        rows = [
            {
                "trial": trial.number,
                **({"measured_us": trial.time_us(self.basis)} if is_measured else {}),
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

    @property
    def is_unfinished(self) -> bool:
        return self.reason == UNFINISHED


@dataclass(frozen=True, repr=False)
class Findings(Sequence[Result]):
    """A study's results in workload order, and the cases that have none."""

    results: tuple[Result, ...]
    failed: tuple[Failure, ...] = ()
    patches: tuple[Patch, ...] = field(default=(), kw_only=True)
    """One for each kernel from source."""

    @staticmethod
    def of(found: Iterable[Result | Failure]) -> "Findings":
        found = list(found)
        failed = tuple(each for each in found if isinstance(each, Failure))
        return Findings(tuple(each for each in found if isinstance(each, Result)), failed)

    @overload
    def __getitem__(self, index: int | str) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | str | slice) -> Result | Sequence[Result]:
        if not isinstance(index, str):
            return self.results[index]
        if index in self._named:
            return self._named[index]
        reasons = {failure.name: f"it failed: {failure.reason}" for failure in self.failed}
        hint = reasons.get(index) or nearest(index, self._named, "there are")
        raise KeyError(f"no result is named {index}; {hint}")

    def __contains__(self, item: object) -> bool:
        return item in self._named if isinstance(item, str) else item in self.results

    def __repr__(self) -> str:
        parts = [f"{count} {verdict}" for verdict, count in self.verdicts.items()]
        parts += [f"{len(self.failed)} failed"] * bool(self.failed)
        before, after = self.by_reach[0].total_us
        total = f"; {self.basis} {before / after:.2f}x in total" if after else ""
        return f"<{type(self).__name__}: {', '.join(parts) or 'none'}{total}>"

    @cached_property
    def _named(self) -> dict[str, Result]:
        return {result.name: result for result in self.results}

    @property
    def verdicts(self) -> dict[Verdict, int]:
        """How many results have each verdict that occurs."""
        counts = Counter(result.verdict for result in self.results)
        return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}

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
        return " and ".join(sorted({result.basis for result in self.timed})) or Basis.PREDICTED

    @property
    def author(self) -> str:
        """What a column or a legend calls today's tilings."""
        authors = {result.problem.author for result in self.results} or {"vendor"}
        return "baseline" if len(authors) > 1 else authors.pop()

    @property
    def whose(self) -> str:
        owners = {result.problem.whose for result in self.results} or {"the vendor's"}
        return "today's" if len(owners) > 1 else owners.pop()

    @property
    def total_us(self) -> tuple[float, float]:
        """The time of all launches, before and after."""
        before = sum(result.count * (result.baseline_us or 0) for result in self.results)
        return before, sum(result.count * (result.tuned_us or 0) for result in self.results)

    @property
    def by_reach(self) -> tuple["Findings", "Findings"]:
        """The cases that the vendor's API launches, and those that it never sends to the kernel."""
        reached = Findings(tuple(result for result in self.results if not result.unreached))
        return reached, Findings(tuple(result for result in self.results if result.unreached))

    @property
    def chips(self) -> str:
        return " and ".join(dict.fromkeys(result.problem.chip.title for result in self.results))

    @property
    def profile_gain(self) -> ProfileGain | None:
        """Where the cases come from a profile. A kernel from source gains what its patch does."""
        rows = [(result, result.profiled) for result in self.timed if result.profiled]
        if not rows:
            return None
        patched = {patch.kernel for patch in self.patches}
        left = {o.name: o.patched_us / o.baseline_us for p in self.patches for o in p.outcomes}
        saved_us = doubted_us = each_best_us = 0.0
        for result, row in rows:
            best_us = row.time_us * (1 - 1 / (result.speedup or 1))
            is_patched = result.problem.op in patched
            own_us = row.time_us * (1 - left.get(result.name, 1)) if is_patched else best_us
            if result.is_doubted:
                doubted_us += own_us
            else:
                saved_us, each_best_us = saved_us + own_us, each_best_us + best_us
        covered_us = sum(row.time_us for _, row in rows)
        return ProfileGain(rows[0][1].whole_us, covered_us, saved_us, doubted_us, each_best_us)


def changed_knobs(before: AnyTiling, after: AnyTiling) -> dict[str, tuple[Any, Any]]:
    """Each knob of `after` that differs, with its old value (None if it had none) and its new."""
    old, new = before.knobs or {}, after.knobs or {}
    return {name: (old.get(name), value) for name, value in new.items() if old.get(name) != value}


def describe_changes(result: Result) -> str:
    if not result.baseline or not result.tuned:
        return ""
    # A patch starts from the source as it is, even where its repair is what is timed.
    before = result.heuristic if result.problem.is_from_source else result.baseline
    changes = changed_knobs(before or result.baseline, result.tuned).items()
    return ", ".join(spelled_change(name, *ends) for name, ends in changes)
