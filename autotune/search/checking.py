"""The winner's check: from its bytes, for bounds on every core, and for values against NumPy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from autotune.core.keywords import describe
from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Depth
from cost_models.cost import Cost
from cost_models.emulator.run import check_fits_memory
from cost_models.errors import CaseError, KernelFault
from operators.knobs import Knobs
from operators.source.bench import Bench


class Check(NamedTuple):
    """One that passed."""

    depth: Depth
    summary: str


class _Size(NamedTuple):
    instructions: int
    size_bytes: int


# Value runs that take a few hundredths of a second, and well under a second.
_BRIEF, _QUICK = _Size(1000, 2**20), _Size(25_000, 48 * 2**20)


def not_run(problem: Problem) -> Check:
    if (bench := problem.bench) and bench.case.SOURCES.declaration.reference:
        return _check_from_source(problem, bench, bench.own.tiling, Depth.STANDARD)
    return Check(Depth.NONE, f"not run, since {problem.whose} own tiling is kept")


def check(
    problem: Problem, tiling: AnyTiling, depth: Depth = Depth.STANDARD, seed: int = 0
) -> Check:
    """Check to this depth or, if that costs no more, deeper. A failure raises `KernelFault`."""
    if bench := problem.bench:
        return _check_from_source(problem, bench, tiling, depth)
    small, shipped = problem, decoded(problem, tiling)
    if depth is Depth.BRIEF:
        if not (_fits(problem, _BRIEF) and is_quick(problem, problem.emulate(shipped), _BRIEF)):
            for small, knobs in list(_smaller(problem, tiling))[-1:]:
                shipped = _built(small, knobs)
    elif not is_quick(problem, problem.emulate(shipped, every_core=True)) and depth < Depth.WHOLE:
        for small, knobs in _smaller(problem, tiling):
            if is_quick(small, small.emulate(shipped := _built(small, knobs))):
                break
    if wrong := mismatch(small, shipped, seed):
        raise KernelFault(f"the value check failed on {describe(small.case)}: {wrong}")
    if small is problem:
        return Check(Depth.WHOLE, "passed on the whole case")
    passed = f"passed on a smaller case with the same tiles: {describe(small.case)}"
    return Check(depth, passed + ("; export checks it further" if depth is Depth.BRIEF else ""))


def _check_from_source(problem: Problem, bench: Bench, tiling: AnyTiling, depth: Depth) -> Check:
    wrong, case = bench.mismatch(tiling, is_whole=depth is Depth.WHOLE)
    if wrong:
        raise KernelFault(f"the value check failed on {describe(case)}: {wrong}")
    if case.SOURCES.declaration.reference:
        passed = "passed against the reference"
    elif tiling == problem.baseline():
        return Check(
            Depth.STANDARD, "it ran, but no reference in the kernel file says what is right"
        )
    else:
        passed = f"passed against {'the repair' if bench.own.rejection else 'your tiling'}"
    if bench.baseline and bench.baseline.trace:
        tensors = bench.baseline.trace.tensors
        given = {tensor.name for tensor in case.inputs}
        if any(tensors[t.name].gaps for t in case.outputs if t.name not in given):
            passed += ", where it writes,"
    if case == problem.case:
        return Check(Depth.WHOLE, f"{passed} on the whole case")
    return Check(Depth.STANDARD, f"{passed} on a smaller case: {describe(case)}")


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
    check_fits_memory(problem.launch(tiling))
    try:
        inputs = problem.case.random_inputs(np.random.default_rng(seed))
        return problem.case.mismatch(inputs, problem.emulate(tiling, inputs).outputs or ())
    except MemoryError:
        raise CaseError(f"too little memory for a value run of {describe(problem.case)}") from None


def is_quick(problem: Problem, cost: Cost, size: _Size = _QUICK) -> bool:
    moved = cost.counts["load_bytes"] + cost.counts["store_bytes"]
    is_short = cost.counts["issued"] <= size.instructions and moved / 4 <= size.size_bytes
    return is_short and _fits(problem, size)


def _fits(problem: Problem, size: _Size) -> bool:
    return sum(problem.footprint.size_bytes.values()) <= size.size_bytes


def _smaller(problem: Problem, tiling: AnyTiling) -> Iterator[tuple[Problem, Knobs]]:
    """Ever smaller cases. An illegal one is passed over, as its failure would prove nothing."""
    knobs = problem.knobs_of(tiling)
    template = problem.template(knobs["template"])
    for case, fewer in template.smaller(problem.case, problem.chip_for(knobs), knobs):
        small, fitted = problem.with_case(case), {**knobs, **fewer}
        if not small.broken_rule(template, fitted):
            yield small, fitted


def _built(problem: Problem, knobs: Knobs) -> AnyTiling:
    template = problem.template(knobs["template"])
    return decoded(problem, template.tiling(problem.case, problem.chip_for(knobs), knobs))
