"""Compare the guided search with Optuna's own samplers and Kernel Tuner's genetic algorithm."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

from autotune.core.problem import Problem
from autotune.core.settings import USUAL_TRIALS
from autotune.views.terminal import columns
from cost_models.tensors import Array
from operators.registry import all_operators
from studies.cases import model_problems
from studies.search.contest import MOST_EVALUATIONS, Contest, Standing
from studies.search.unpruned import Small, optimum_us, small_cases

PEERS = ("tpe", "cmaes", "random", "genetic")
SEEDS = 3
_CASES_PER_OPERATOR = 6
_LONG_SEARCH = 300
_PEER_BUDGET = 15
"""A peer stops at this many times the CPU time that the guided search took on the case."""


class Match(NamedTuple):
    name: str
    reference_us: float
    runs: Mapping[str, Sequence[Sequence[Standing]]]

    def regrets(self, tuner: str) -> list[tuple[Array, Array]]:
        """For each seed, the CPU seconds and the regret after each evaluation."""
        steps = (np.array(run).T for run in self.runs[tuner])
        return [(seconds, best / self.reference_us - 1) for seconds, best in steps]


def contest(name: str, problem: Problem, small: Small | None, peers: Sequence[str]) -> Match:
    case = Contest(problem)
    runs = {"guided": [case.run("guided", seed, USUAL_TRIALS) for seed in range(SEEDS)]}
    case.run("guided", 0, _LONG_SEARCH)
    budget = _PEER_BUDGET * runs["guided"][0][-1].cpu_seconds
    for peer in peers:
        runs[peer] = [
            case.run(peer, s, cpu_seconds=budget, goal_us=case.best_us) for s in range(SEEDS)
        ]
    return Match(name, min(case.best_us, optimum_us(small) if small else np.inf), runs)


def mean_regret(outcomes: Sequence[Match], tuner: str, budgets: Array, *, by_cpu: bool) -> Array:
    """At each budget: of evaluations, or of multiples of guided's CPU time on the case."""
    curves = []
    for outcome in outcomes:
        unit = np.mean([run[-1].cpu_seconds for run in outcome.runs["guided"]])
        for seconds, regret in outcome.regrets(tuner):
            spent = seconds / unit if by_cpu else np.arange(1, len(regret) + 1)
            curves.append(regret[np.maximum(np.searchsorted(spent, budgets, "right") - 1, 0)])
    means: Array = np.mean(curves, axis=0)
    return means


def report(outcomes: Sequence[Match]) -> list[str]:
    trials = USUAL_TRIALS
    finals = {o.name: np.mean([regret[-1] for _, regret in o.regrets("guided")]) for o in outcomes}
    goal, multiples = np.mean(list(finals.values())), np.linspace(0.1, _PEER_BUDGET, 150)
    rows = []
    for tuner in outcomes[0].runs:
        at_trials = [r[min(trials, len(r)) - 1] for o in outcomes for _, r in o.regrets(tuner)]
        curve = mean_regret(outcomes, tuner, multiples, by_cpu=True)
        needs = (
            f"{multiples[curve <= goal][0]:.1f}x" if curve[-1] <= goal else f"over {_PEER_BUDGET}x"
        )
        figures = np.mean(at_trials), max(at_trials), np.interp(10, multiples, curve)
        rows.append(
            [tuner, *(f"{figure:.2%}" for figure in figures), "1x" if tuner == "guided" else needs]
        )
    header = [
        "tuner",
        f"mean regret, {trials} trials",
        "worst",
        "mean, 10x guided's CPU",
        "CPU to match guided",
    ]
    seconds = np.mean([o.runs["guided"][0][-1].cpu_seconds for o in outcomes])
    worst = sorted(finals, key=lambda name: -finals[name])[:4]
    return [
        f"{len(outcomes)} cases, {SEEDS} seeds; guided takes {seconds:.2f} CPU seconds on average",
        *columns(header, rows, "<>>>>"),
        "guided's worst: " + ", ".join(f"{name} {finals[name]:.2%}" for name in worst),
    ]


def plot(outcomes: Sequence[Match], path: Path) -> None:
    from matplotlib.figure import Figure

    from autotune.views.figures import style

    panels = (
        (
            np.arange(1, MOST_EVALUATIONS + 1),
            False,
            "evaluations (a run that has stopped keeps its best)",
        ),
        (
            np.geomspace(0.1, _PEER_BUDGET, 200),
            True,
            "CPU time, in multiples of guided's on the case",
        ),
    )
    lines = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
    with style.drawing():
        figure = Figure((11, 4.4), layout="constrained")
        for axes, (budgets, by_cpu, what) in zip(
            figure.subplots(1, 2, sharey=True), panels, strict=True
        ):
            for tuner, colour, line in zip(outcomes[0].runs, style.PALETTE, lines, strict=False):
                percent = 100 * mean_regret(outcomes, tuner, budgets, by_cpu=by_cpu)
                axes.plot(
                    budgets, np.maximum(percent, 0.01), color=colour, linestyle=line, label=tuner
                )
            axes.set(xscale="log", yscale="log", xlabel=what)
            style.plain_log_ticks(axes.xaxis, budgets[0], budgets[-1])
            style.plain_log_ticks(axes.yaxis, 0.01, 100, "%")
            axes.grid()
        figure.axes[0].set_ylabel("mean regret in predicted time")
        figure.axes[0].legend()
        figure.suptitle(
            f"Regret against the best tiling known: {len(outcomes)} cases, {SEEDS} seeds"
        )
        style.save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.search", description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="draw regret against evaluations and CPU time")
    arguments = parser.parse_args()
    cases: list[tuple[str, Problem, Small | None]] = []
    for op in all_operators():  # evenly spaced through the study, so that none is hand-picked
        models = list(model_problems([op]).items())
        spaced = models[:: max(len(models) // _CASES_PER_OPERATOR, 1)][:_CASES_PER_OPERATOR]
        cases += [(name, problem, None) for name, problem in spaced]
    cases += [(name, small.problem, small) for name, small in small_cases().items()]
    calls = (joblib.delayed(contest)(*case, arguments.peers) for case in cases)
    outcomes = joblib.Parallel(arguments.jobs)(calls)
    print(*report(outcomes), sep="\n")
    if arguments.plot:
        plot(outcomes, arguments.plot)


if __name__ == "__main__":
    main()
