"""What every exploration starts from."""

from typing import Any, NamedTuple

import numpy as np

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.result import Result
from autotune.explain.explanation import unsupported
from autotune.search.space import Space, Table

_SAMPLED_SETTINGS = 64


class Marked(NamedTuple):
    """A tiling that plots mark."""

    tiling: AnyTiling
    knobs: dict[str, Any]
    emulated_us: float


def marked(result: Result) -> dict[str, Marked]:
    """The `vendor` tiling or `yours`, or its repair, and then the `tuned` one."""
    found = {}
    for name, tiling in ((result.problem.author, result.baseline), ("tuned", result.tuned)):
        if tiling is None or (trial := result.trial_of(tiling)) is None:
            raise unsupported(result.problem)
        found[name] = Marked(tiling, result.problem.knobs_of(tiling), trial.emulated_us)
    return found


def space_of(result: Result) -> Space:
    baseline, _ = marked(result).values()
    return Space(Limits(result.problem, result.settings), baseline.tiling)


def sampled_table(result: Result) -> Table:
    """For a kernel from source, whose space cannot be listed: its trials, and some at random."""
    problem = result.problem
    (template,) = problem.operator.templates
    drawn = problem.sample(_SAMPLED_SETTINGS, result.settings.seed)
    times_us = {t.tiling: t.emulated_us for t in result.trials if not t.bar or not t.number}
    times_us |= {tiling: problem.emulate(tiling).time_us for tiling in drawn}
    rows = [[problem.knobs_of(t)[knob.name] for knob in template.knobs] for t in times_us]
    return Table(template, np.array(rows), np.array([*times_us.values()]))


def best_times_us(result: Result, space: Space) -> dict[str, float]:
    """Each template's least analytic time. A space holds the baseline even outside the limits."""
    barred = space.baseline.table if result.vendor_breaks_limits else None
    times_us = {t.template.name: t.time_us[n == barred :] for n, t in enumerate(space.tables)}
    return {name: float(times.min()) for name, times in times_us.items() if times.size}
