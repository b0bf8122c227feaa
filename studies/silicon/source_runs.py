"""Published runs of kernels whose source is public, replayed by ours with the same data flow."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from autotune import Chip, Kernel, Problem
from autotune.measure.accuracy import agreement
from cost_models.analytic import Work
from cost_models.chip import Rates
from cost_models.emulator.timing import Run, time_run
from studies.silicon.scores import Score

FOLDER = Path(__file__).parent
CHIP = Chip.load("Ascend910B4", mhz=1650)
"""The profiles give 40 vector cores at this clock, and no part number."""


class SourceRun(NamedTuple):
    kernel: str
    shape: str
    attrs: str
    measured_us: float
    scalar_cycles: float | None
    """How long the scalar units of all blocks were busy, where the profile is published."""
    run: Run
    work: Work

    def emulated_us(self, rates: Rates = CHIP.rates) -> float:
        return time_run(self.run, CHIP.at_rates(rates)).time_us


def read_source_runs(longest_us: float = float("inf")) -> list[SourceRun]:
    """All that are not marked doubtful. Tracing them takes g++."""
    with (FOLDER / "data/source_runs.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["quality"] != "doubtful"]
    return [_traced(row) for row in rows if float(row["time_us"]) <= longest_us]


@cache
def replayed_kernel(name: str) -> Kernel:
    return Kernel.load(FOLDER / f"kernels/{name}.toml")


def _traced(row: dict[str, str]) -> SourceRun:
    name, shape, ratio = row["kernel"], row["shape"], row["scalar_ratio"]
    attrs = dict(each.split("=") for each in row["attrs"].split())
    # Each time is of one among hundreds of launches on the same tensors.
    case = {"shape": shape, "dtype": row["dtype"], **attrs}
    problem = Problem(replayed_kernel(name), chip=CHIP, l2="warm", **case)
    tiling = problem.heuristic()
    scalar_cycles = float(ratio) * float(row["aiv_total_cycles"]) if ratio else None
    traced = problem.record(tiling), problem.work(tiling)
    return SourceRun(name, shape, row["attrs"], float(row["time_us"]), scalar_cycles, *traced)


def source_scores(runs: Sequence[SourceRun], predicted_us: Sequence[float]) -> dict[str, Score]:
    """Of each kernel, and of `all`. The tilings of one kernel on one shape are ranked."""
    cases: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for run, time_us in zip(runs, predicted_us, strict=True):
        cases[run.kernel, run.shape].append((time_us, run.measured_us))

    def score(name: str) -> Score:
        groups = [pairs for (kernel, _), pairs in cases.items() if name in (kernel, "all")]
        factors = [max(pair) / min(pair) for pairs in groups for pair in pairs]
        median_error, *ranking = agreement(groups)
        return Score(len(factors), median_error, max(factors), *ranking)

    return {name: score(name) for name in (*dict.fromkeys(run.kernel for run in runs), "all")}
