"""The vendor's tiling and another, side by side."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Gain, Result
from autotune.core.spelling import microseconds
from autotune.explain.advice import Advice, advice
from autotune.explain.anatomy import Anatomy, anatomy
from autotune.search.gains import gains
from cost_models.cost import PIPES
from cost_models.errors import CaseError, TilingError
from operators.source.citing import Citations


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
                Line("bound by", vendor.bound_by, other.bound_by),
            ],
            "Predicted loss (us)": [
                times(cause, lost_us, other.losses_us[cause])
                for cause, lost_us in vendor.losses_us.items()
            ],
        }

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
                yield Line(name, str(old.get(name, "-")), str(new.get(name, "-")))


def explain(problem: Problem, tiling: AnyTiling) -> Explanation:
    """Compare any tiling with the baseline. One that leaves a buffer raises `KernelFault`."""
    if (baseline := problem.baseline()) is None:
        raise unsupported(problem)
    warnings: tuple[str, ...] = ()
    if tiling.knobs is None:
        tiling, warnings = _identified(problem, tiling)
    vendor = anatomy(problem, baseline)
    other = vendor if tiling == baseline else anatomy(problem, tiling)
    times_us = vendor.cost.time_us, other.cost.time_us
    before, after = problem.knobs_of(baseline), other.tiling.knobs
    steps = gains(problem, before, after, *times_us) if after else ()
    return Explanation(
        problem, vendor, other, steps, warnings, cited=problem.citations(baseline, tiling)
    )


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
        anatomy(problem, baseline),
        anatomy(problem, tuned),
        result.gains,
        (),
        result.bound_us,
        result.citations,
    )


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
