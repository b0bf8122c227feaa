"""The cases that the benchmarks share."""

from collections.abc import Collection

from autotune.core.problem import Problem
from autotune.workloads import collect, read_plan, ready_made


def model_problems(ops: Collection[str] = ()) -> dict[str, Problem]:
    """The `models` study by case name: all of it, or the cases of some operators."""
    entries = collect(read_plan(str(ready_made()["models"])).rows).entries
    return {e.name: e.problem for e in entries if e.problem and (not ops or e.problem.op in ops)}
