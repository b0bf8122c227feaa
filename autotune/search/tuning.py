"""Tuning one case, from the vendor's tiling to a verdict."""

from autotune.core.limits import Limits
from autotune.core.problem import Problem
from autotune.core.result import Depth, Result
from autotune.core.settings import Settings
from autotune.search.judging import Evidence, judge
from autotune.search.races import forgone_gain
from autotune.search.samplers import optuna_sampler, sampler_for
from autotune.search.space import Space
from autotune.search.trials import Measure, run_trials
from autotune.search.walk import walk
from cost_models.errors import CaseError


def tune_with(problem: Problem, settings: Settings, depth: Depth = Depth.STANDARD) -> Result:
    return judge(search(problem, settings), depth)


def search(problem: Problem, settings: Settings, measure: Measure | None = None) -> Evidence:
    notes, crash = dict(problem.operator.notes(problem.case, problem.chip)), None
    if (provenance := problem.operator.provenance) and provenance.caveat:
        notes["kernel"] = provenance.caveat
    try:
        heuristic = problem.heuristic()
    except CaseError as error:
        heuristic = None
        crash = notes["vendor"] = str(error)
    known = problem, settings, heuristic, crash, notes
    if (baseline := problem.baseline()) is None:
        return Evidence(*known)
    limits = Limits(problem, settings)
    if bench := problem.bench:
        trials, rejected = walk(limits, bench, own := optuna_sampler(settings), measure)
        notes |= bench.notes()  # some show only in a value run
        return Evidence(*known, trials, limits.lattice.size, own, rejected=rejected)
    space = Space(limits, baseline)
    sampler = sampler_for(space, settings)
    trials = run_trials(space, sampler, settings.trials, measure)
    notes |= forgone_gain(limits, trials)
    return Evidence(*known, trials, len(space), sampler)
