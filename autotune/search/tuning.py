"""Tuning one case, from the vendor's tiling to a verdict."""

from dataclasses import replace

from autotune.core import limits
from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Result, Trial
from autotune.core.settings import Settings
from autotune.search.judging import judged
from autotune.search.space import Space
from autotune.search.study import Measure, search
from cost_models.errors import CaseError, KernelFault, TilingError


def tune_with(problem: Problem, settings: Settings, measure: Measure | None = None) -> Result:
    notes = dict(problem.operator.notes(problem.case, problem.chip))
    try:
        heuristic = problem.heuristic()
    except CaseError as crash:
        heuristic, notes["vendor"] = None, str(crash)
    baseline = problem.baseline()
    result = Result(
        problem, settings, "unsupported", heuristic, baseline, notes=notes, name=problem.name
    )
    if baseline is None:
        return result
    space = Space(problem, problem.knobs_of(baseline), settings)
    study, (first, *others) = search(problem, space, settings, measure)
    if measure and not first.measured_us:
        raise TilingError(f"there is nothing to compare with: the baseline {first.barred}")
    if not _within_limits(problem, baseline, settings):
        first = replace(first, barred="is outside the limits")
        notes["limits"] = "the vendor's tiling is outside them, so the best within them wins"
    return judged(replace(result, trials=(first, *others), space_size=len(space), study=study))


def with_trial_of(result: Result, tiling: AnyTiling) -> Result:
    """One more trial, if the tiling is legal on the result's chip and within its limits."""
    problem = result.problem
    try:
        problem.tiling(**problem.knobs_of(tiling))
        times_us = problem.estimate(tiling).time_us, problem.emulate(tiling).time_us
    except (TilingError, KernelFault):
        return result
    if not _within_limits(problem, tiling, result.settings):
        return result
    trial = Trial(result.trials[-1].number + 1, tiling, *times_us)
    return replace(result, trials=(*result.trials, trial))


def _within_limits(problem: Problem, tiling: AnyTiling, settings: Settings) -> bool:
    knobs = problem.knobs_of(tiling)
    template = problem.template(knobs.pop("template"))
    cores = tiling.block_dim * problem.operator.cores_per_block
    if settings.max_cores and knobs.get("cores", cores) > settings.max_cores:
        return False
    if settings.max_ub_bytes and problem.emulate(tiling).ub_bytes > settings.max_ub_bytes:
        return False
    return bool(limits.within_limits(problem, template, knobs, settings).all())
