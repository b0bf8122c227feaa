"""The Pareto front of time against cores, UB and workspace, as a multi-objective Optuna study.

A trial is a budget, the same that `tune` takes as limits, and scores the fastest tiling within it.
Searching budgets spreads the trials along the front, where searching knobs would mostly find
tilings that are worse in every way.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import optuna
import pandas as pd
from optuna.distributions import CategoricalDistribution, IntDistribution

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Result
from autotune.core.settings import LEAST_UB_BYTES
from autotune.core.spelling import spelled_knobs
from autotune.core.study import new_study
from autotune.explore.start import marked
from autotune.search.guided import GuidedSampler
from autotune.search.space import Space
from autotune.search.trials import run_trials
from autotune.search.walk import walk
from cost_models.errors import AutotuneError
from operators.knobs import ladder

MAX_TRIALS = 500
_EMULATED_PER_BUDGET = 4
_RUN_PER_BUDGET = 24
"""For a kernel from source, which has no model to shortlist by."""
_DIVERSE = 3
_UB_HALVINGS = 4
_POPULATION = 16


class Usage(NamedTuple):
    """The four objectives. The workspace is the user's part."""

    predicted_us: float
    cores: int
    ub_bytes: int
    workspace_bytes: int

    def beats(self, other: "Usage") -> bool:
        return self != other and all(a <= b for a, b in zip(self, other, strict=True))


def pareto(result: Result, trials: int = 32) -> pd.DataFrame:
    """The tilings found within the result's limits, fastest first, with those `on_front` flagged.

    The vendor's and the tuned tiling are always listed, with a `mark`.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise AutotuneError(f"a front takes 1 to {MAX_TRIALS} trials, not {trials}")
    problem, marks = result.problem, marked(result)
    found = {m.tiling: _usage(problem, m.tiling) for m in marks.values()}
    _search_budgets(result, trials, found)
    # The vendor's tiling is tried whatever the limits are, but may not win outside them.
    barred = {trial.tiling for trial in result.trials if trial.bar}
    rivals = [usage for tiling, usage in found.items() if tiling not in barred]
    rows = [
        {
            **usage._asdict(),
            "on_front": tiling not in barred and not any(rival.beats(usage) for rival in rivals),
            "mark": " and ".join(name for name in marks if marks[name].tiling == tiling) or None,
            "knobs": spelled_knobs(problem.knobs_of(tiling)),
        }
        for tiling, usage in found.items()
    ]
    table = pd.DataFrame(rows).drop_duplicates([*Usage._fields, "mark"])
    return table.sort_values(list(Usage._fields), ignore_index=True)


def _search_budgets(result: Result, trials: int, found: dict[AnyTiling, Usage]) -> None:
    problem, settings, (baseline, _) = result.problem, result.settings, marked(result).values()
    limits = Limits(problem, settings)
    cores, ub_bytes, allowed = limits.chip.cores, limits.chip.ub_bytes, limits.workspace_bytes
    used = max(usage.workspace_bytes for usage in found.values())
    smaller = [size for size in (used // 4, used // 16, 0) if allowed is None or size < allowed]
    workspaces = list(dict.fromkeys([allowed, *smaller] if used else [allowed]))
    budgets: dict[str, Any] = {
        "cores": IntDistribution(1, cores, log=True),
        "ub_halvings": IntDistribution(0, _UB_HALVINGS),
        "workspace_bytes": CategoricalDistribution(workspaces),
    }

    @cache
    def best_within(cores: int, ub_halvings: int, workspace_bytes: int | None) -> Usage | None:
        budget = replace(
            settings,
            max_cores=cores,
            max_ub_bytes=max(ub_bytes >> ub_halvings, LEAST_UB_BYTES),
            max_workspace_bytes=workspace_bytes,
        )
        if bench := problem.bench:
            (_, *tried), _ = walk(
                Limits(problem, replace(budget, trials=_RUN_PER_BUDGET)), bench, None
            )
        else:
            space = Space(Limits(problem, budget), baseline.tiling)
            _, *tried = run_trials(space, GuidedSampler(space, _DIVERSE), 1 + _EMULATED_PER_BUDGET)
        within = [trial for trial in tried if not trial.bar]
        if not within:
            return None
        best = min(within, key=lambda trial: trial.emulated_us).tiling
        if best not in found:
            found[best] = _usage(problem, best)
        return found[best]

    sampler = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=settings.seed)
    study = new_study(f"front of {problem}", sampler, objectives=len(Usage._fields))
    # The first generation tightens one budget at a time, which traces the front's edges.
    whole = {"cores": cores, "ub_halvings": 0, "workspace_bytes": allowed}
    edges: tuple[dict[str, Any], ...] = (
        *({"workspace_bytes": size} for size in workspaces[1:]),
        *({"ub_halvings": halvings} for halvings in range(1, _UB_HALVINGS + 1)),
        *({"cores": rung} for rung in ladder(cores)),
    )
    for edge in edges:
        study.enqueue_trial({**whole, **edge})
    for _ in range(trials):
        asked = study.ask(budgets)
        if usage := best_within(**asked.params):
            study.tell(asked, list(usage))
        else:
            study.tell(asked, state=optuna.trial.TrialState.PRUNED)


def _usage(problem: Problem, tiling: AnyTiling) -> Usage:
    cost, workspace_bytes = problem.emulate(tiling), problem.user_workspace_bytes(tiling)
    cores = tiling.block_dim * problem.operator.cores_per_block
    return Usage(float(cost.time_us), cores, cost.ub_bytes, max(workspace_bytes, 0))
