"""The winner's check: from its bytes, for bounds on every core, and for values against NumPy."""

import numpy as np

from autotune.core.keywords import describe
from autotune.core.problem import AnyTiling, Problem
from cost_models.cost import Cost
from cost_models.errors import KernelFault

# A value run within both limits takes well under a second.
_QUICK_INSTRUCTIONS = 25_000
_QUICK_BYTES = 48 * 2**20


def check(problem: Problem, tiling: AnyTiling, *, seed: int = 0, whole: bool = False) -> str:
    """Say how the values were checked, or raise `KernelFault`."""
    shipped = decoded(problem, tiling)
    cost = problem.emulate(shipped, every_core=True)
    small = problem
    if not whole and not is_quick(problem, cost):
        knobs = problem.knobs_of(tiling)
        template = problem.template(knobs["template"])
        for case, fewer in template.smaller(problem.case, problem.chip, knobs):
            small = problem.with_case(case)
            shipped = decoded(small, template.tiling(case, problem.chip, fewer))
            if is_quick(small, small.emulate(shipped)):
                break
    if wrong := mismatch(small, shipped, seed):
        raise KernelFault(f"the value check failed on {describe(small.case)}: {wrong}")
    if small is problem:
        return "passed on the whole case"
    return f"passed on a smaller case with the same tiles: {describe(small.case)}"


def decoded(problem: Problem, tiling: AnyTiling) -> AnyTiling:
    """The tiling as a kernel would receive it."""
    return problem.decode(
        tiling.to_bytes(),
        tiling_key=tiling.tiling_key,
        block_dim=tiling.block_dim,
        workspace_bytes=tiling.workspace_bytes,
    )


def mismatch(problem: Problem, tiling: AnyTiling, seed: int = 0) -> str | None:
    """How a value run on random inputs differs from NumPy, or None."""
    inputs = problem.case.random_inputs(np.random.default_rng(seed))
    return problem.case.mismatch(inputs, problem.emulate(tiling, inputs).outputs or ())


def is_quick(problem: Problem, cost: Cost) -> bool:
    held = sum(tensor.size_bytes for tensor in problem.case.inputs + problem.case.outputs)
    moved = cost.counts["load_bytes"] + cost.counts["store_bytes"]
    return cost.counts["issued"] <= _QUICK_INSTRUCTIONS and max(held, moved / 4) <= _QUICK_BYTES
