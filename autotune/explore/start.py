"""What every exploration starts from."""

from typing import Any, NamedTuple

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.result import Result
from autotune.explain.explanation import unsupported
from autotune.search.space import Space


class Marked(NamedTuple):
    """A tiling that plots mark."""

    tiling: AnyTiling
    knobs: dict[str, Any]
    emulated_us: float


def marked(result: Result) -> dict[str, Marked]:
    """The `vendor` tiling, or its repair, and the `tuned` one."""
    found = {}
    for name, tiling in (("vendor", result.baseline), ("tuned", result.tuned)):
        if tiling is None or (trial := result.trial_of(tiling)) is None:
            raise unsupported(result.problem)
        found[name] = Marked(tiling, result.problem.knobs_of(tiling), trial.emulated_us)
    return found


def space_of(result: Result) -> Space:
    return Space(Limits(result.problem, result.settings), marked(result)["vendor"].tiling)


def best_times_us(result: Result, space: Space) -> dict[str, float]:
    """Each template's least analytic time. A space holds the baseline even outside the limits."""
    barred = space.baseline.table if result.vendor_breaks_limits else None
    times_us = {t.template.name: t.time_us[n == barred :] for n, t in enumerate(space.tables)}
    return {name: float(times.min()) for name, times in times_us.items() if times.size}
