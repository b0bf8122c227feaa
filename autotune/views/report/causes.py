"""A study's cases, grouped by what the vendor's heuristic got wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from autotune.core.result import Gain, Result


class Cause(NamedTuple):
    op: str
    cause: str
    results: list[Result]

    @property
    def saved_us(self) -> float:
        return sum(result.saved_us for result in self.results)


def cause_of(result: Result, gains: Sequence[Gain]) -> str | None:
    """The operator's own diagnosis, or else the change that brings most. None if nothing does.

    A fault is no cause: the time saved is counted from its repair.
    """
    problem = result.problem
    if result.tuned is None or not gains:
        return None
    if result.vendor_breaks_limits:
        return "its tiling is outside your limits"
    if diagnosis := problem.operator.misjudgement(problem.case, problem.chip, result.tuned):
        return diagnosis
    changes = max(gains, key=lambda gain: gain.saved_us).changes
    if "template" in changes:
        return "{} chosen where {} is faster".format(*changes["template"])
    amounts = problem.amounts(result.tuned)
    return ", ".join(
        f"{name} too {'low' if old < new else 'high'}" if name in amounts else f"another {name}"
        for name, (old, new) in changes.items()
    )


def fault_of(result: Result) -> str | None:
    """A vendor fault's short name, which comes before the case's own amounts."""
    if result.vendor_crash:
        return "the tiling function crashes"
    if result.vendor_problem and result.problem.is_from_source:  # it starts with their file
        return "the tiling is unsound"
    return result.vendor_problem and result.vendor_problem.partition(":")[0]


def grouped(causes: Iterable[tuple[Result, str | None]]) -> list[Cause]:
    """Those that save the most time first."""
    members = defaultdict(list)
    for result, cause in causes:
        if cause:
            members[result.problem.op, cause].append(result)
    groups = (Cause(op, cause, results) for (op, cause), results in members.items())
    return sorted(groups, key=lambda group: -group.saved_us)
