"""The vendor's tiling and another, side by side."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Gain, Result
from autotune.core.spelling import microseconds
from autotune.explain.advice import Advice, advice
from autotune.explain.anatomy import PENALTIES, Anatomy, anatomy
from autotune.search.gains import gains
from cost_models.cost import PIPES
from cost_models.errors import CaseError, TilingError
from operators.source.citing import Citations

_LEAST_LOSS, _LEAST_CAUSE, _MOST_CAUSES = 0.01, 0.25, 2


class Line(NamedTuple):
    label: str
    vendor: str
    other: str
    shares: tuple[float, ...] = ()
    """For a time, each side's as a share of the longer total."""


@dataclass(frozen=True)
class Explanation:
    problem: Problem
    vendor: Anatomy
    """The baseline's: where the vendor's tiling is wrong, that of its repair."""
    other: Anatomy
    gains: tuple[Gain, ...]
    warnings: tuple[str, ...] = ()
    bound_us: float = 0
    """Where the problem can no longer work it out."""
    cited: Citations = field(default_factory=Citations)
    is_repair: bool = False

    @property
    def baseline_name(self) -> str:
        return "repair" if self.is_repair else self.problem.author

    def advice(self, side: Anatomy) -> list[Advice]:
        return advice(self.problem, side, self.cited, self.bound_us or self.problem.bound_us)

    @property
    def sides(self) -> tuple[Anatomy, Anatomy]:
        return self.vendor, self.other

    @property
    def saved_us(self) -> float:
        return self.vendor.cost.time_us - self.other.cost.time_us

    @property
    def sections(self) -> dict[str, list[Line]]:
        """The comparison as titled tables, for a terminal and a page alike."""
        vendor, other = self.sides
        bound_us = self.bound_us or self.problem.bound_us
        longest_us = max(side.cost.time_us for side in self.sides)

        def times(label: str, *times_us: float) -> Line:
            before, after = map(microseconds, times_us)
            return Line(label, before, after, tuple(time / longest_us for time in times_us))

        pipes = (
            times(f"aiv_{pipe}_time", vendor.cost.pipes[pipe], other.cost.pipes[pipe])
            for pipe in PIPES
        )
        return {
            "Tiling": list(self._tiling_rows()),
            "Predicted time (us)": [
                times("total", vendor.cost.time_us, other.cost.time_us),
                *pipes,
                times("bandwidth bound", bound_us, bound_us),
                times("the same with write-back", vendor.bytes_us, other.bytes_us),
                Line("bound by", vendor.bound_by, other.bound_by),
            ],
            "Predicted loss (us)": [
                times(cause, lost_us, other.losses_us[cause])
                for cause, lost_us in sorted(vendor.losses_us.items(), key=lambda each: -each[1])
                if any(s.losses_us[cause] >= _LEAST_LOSS * s.cost.time_us for s in self.sides)
            ],
        }

    def reasons(self, other: str) -> Iterator[str]:
        """Why one side is slower, and what still holds the faster one back."""
        named = zip((self.baseline_name, other), self.sides, strict=True)
        (slow_name, slow), (fast_name, fast) = sorted(named, key=lambda n: -n[1].cost.time_us)
        if saved_us := abs(self.saved_us):
            falls = {c: lost_us - fast.losses_us[c] for c, lost_us in slow.losses_us.items()}
            causes = sorted(falls, key=lambda cause: -falls[cause])[:_MOST_CAUSES]
            causes = [cause for cause in causes if falls[cause] >= _LEAST_CAUSE * saved_us]
            for cause in causes:
                before, after = (microseconds(side.losses_us[cause]) for side in (slow, fast))
                lost = f"{slow_name} {before} us, {fast_name} {after} us"
                yield f"{cause}: {lost}, lost to {PENALTIES[cause].meaning}"
            if not causes:
                pipe = max(PIPES, key=lambda p: slow.cost.pipes[p] - fast.cost.pipes[p])
                before, after = (microseconds(side.cost.pipes[pipe]) for side in (slow, fast))
                yield (
                    f"no one cause: the busiest core's {pipe} pipe works for {before} us in "
                    f"{slow_name}, and {after} us in {fast_name}"
                )
        cause = max(fast.losses_us, key=fast.losses_us.__getitem__)
        yield (
            f"what is left: {fast_name} is bound by {fast.bound_by}. Its largest loss, "
            f"{microseconds(fast.losses_us[cause])} us of {microseconds(fast.cost.time_us)}, is "
            f"{cause}: {PENALTIES[cause].meaning}"
        )

    def _tiling_rows(self) -> Iterator[Line]:
        system_bytes = self.problem.operator.system_workspace_bytes(self.problem.chip)

        def facts(side: Anatomy) -> Mapping[str, Any]:
            return {
                "tiling key": side.tiling.tiling_key,
                "block dim": side.tiling.block_dim,
                "UB bytes": side.cost.ub_bytes,
                "user workspace bytes": max(side.tiling.workspace_bytes - system_bytes, 0),
            }

        knobs = [side.tiling.knobs or {} for side in self.sides]
        for old, new in (knobs, map(facts, self.sides)):
            for name in {**old, **new}:
                if (name in old and name in new) or old.get(name) or new.get(name):
                    yield Line(name, str(old.get(name, "-")), str(new.get(name, "-")))


def explain(problem: Problem, tiling: AnyTiling) -> Explanation:
    """Compare any tiling with the baseline. One that leaves a buffer raises `KernelFault`."""
    if (baseline := problem.baseline()) is None:
        raise unsupported(problem)
    warnings: tuple[str, ...] = ()
    if tiling.knobs is None:
        tiling, warnings = _identified(problem, tiling)
    vendor, other = _anatomies(problem, baseline, tiling)
    times_us = vendor.cost.time_us, other.cost.time_us
    before, after = problem.knobs_of(baseline), other.tiling.knobs
    steps = gains(problem, before, after, *times_us) if after else ()
    cited, is_repair = problem.citations(baseline, tiling), bool(vendor_flaw(problem))
    return Explanation(problem, vendor, other, steps, warnings, cited=cited, is_repair=is_repair)


def explain_result(result: Result) -> Explanation:
    """A kernel from source needs only what its result holds."""
    problem, baseline, tuned = result.problem, result.baseline, result.tuned
    if not (baseline and tuned):
        cause = f": {result.vendor_problem}" if result.vendor_problem else ""
        raise CaseError(f"no tiling of {problem.whose} kernel computes {problem}{cause}")
    if not problem.is_from_source:
        return explain(problem, tuned)
    return Explanation(
        problem,
        *_anatomies(problem, baseline, tuned),
        result.gains,
        (),
        result.bound_us,
        result.citations,
        bool(result.vendor_problem),
    )


def _anatomies(problem: Problem, baseline: AnyTiling, other: AnyTiling) -> tuple[Anatomy, Anatomy]:
    first = anatomy(problem, baseline)
    return first, first if other == baseline else anatomy(problem, other, baseline)


def vendor_flaw(problem: Problem) -> str | None:
    try:
        vendor = problem.heuristic()
    except CaseError as crash:
        return str(crash)
    return vendor.flaw


def unsupported(problem: Problem) -> CaseError:
    cause = f": {flaw}" if (flaw := vendor_flaw(problem)) else ""
    return CaseError(f"no tiling of {problem.whose} kernel computes {problem}{cause}")


def _identified(problem: Problem, dump: AnyTiling) -> tuple[AnyTiling, tuple[str, ...]]:
    """Decoded bytes with the knobs that describe them, or with the reason why none do."""
    moved = problem.emulate(dump, every_core=True).counts
    with suppress(CaseError):  # where the vendor's code crashes, the dump is not its tiling
        if dump == problem.heuristic() and (flaw := vendor_flaw(problem)):
            return dump, (f"this is {problem.whose} own faulty tiling: {flaw}",)
    try:
        knobs = problem.knobs_of(dump)
    except TilingError as error:
        return dump, (f"{error}; the results may be wrong",)
    needed = problem.estimate(dump).counts
    for name, verb in (("store_bytes", "stores"), ("load_bytes", "loads")):
        if moved[name] != needed[name]:
            return dump, (
                f"this tiling {verb} {moved[name]} bytes where the case needs {needed[name]}, so "
                "its results are wrong: was it dumped for another case?",
            )
    return replace(dump, choice=tuple(knobs.items())), ()
