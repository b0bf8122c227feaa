"""For each operator of the `models` study: speed, memory, the models' agreement and the gains."""

import argparse
import dataclasses
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean, median
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.stats import spearmanr

from autotune import AutotuneError, Problem, Result, tune
from autotune.core.limits import Limits
from autotune.core.result import VERDICTS
from autotune.core.settings import Settings
from autotune.search.judging import FINALISTS
from autotune.search.ranges import spreads
from autotune.views.terminal import columns
from operators.knobs import Knobs, size_of
from operators.registry import all_operators
from operators.space import CHUNK, AnyTemplate
from studies.cases import model_problems

T = TypeVar("T")
_SAMPLES = 24


class _Chunk(NamedTuple):
    problem: Problem
    template: AnyTemplate
    knobs: Knobs


def cpu_seconds(function: Callable[..., T], *arguments: object) -> tuple[float, T]:
    start = time.process_time()
    value = function(*arguments)
    return time.process_time() - start, value


def measure(op: str) -> dict[str, str]:
    problems = list(model_problems([op]).values())
    seconds, results = zip(*(cpu_seconds(tune, problem) for problem in problems), strict=True)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    errors, ranks = zip(*map(_agreement, problems), strict=True)
    growths = [growth for result in results if (growth := _growth(result))]
    emulations = [
        cpu_seconds(r.problem.emulate, t.tiling)[0] for r in results for t in r.trials[:4]
    ]
    tables = [
        _Chunk(problem, template, chunk)
        for problem in problems
        for template in problem.operator.templates
        for chunk in Limits(problem, Settings()).tables(template)
    ]
    largest = {each.template: each for each in sorted(tables, key=lambda t: size_of(t.knobs))}
    full_rates = list(map(_full_rate, largest.values()))
    verdicts = Counter(result.verdict for result in results)
    return {
        "cases": str(len(problems)),
        "tune, median s": f"{median(seconds):.2f}",
        "tune, worst s": f"{max(seconds):.2f}",
        "peak memory, MB": f"{peak_mb:.0f}",
        "ranges' share of that, at most": f"{sum(map(_range_seconds, results)) / sum(seconds):.1%}",
        "tilings in a space, median": f"{median(result.space_size for result in results):,.0f}",
        "million priced a second, real tables": f"{_real_rate(tables) / 1e6:.2f}",
        "  full tables, median template": f"{median(full_rates) / 1e6:.2f}",
        "  full tables, slowest template": f"{min(full_rates) / 1e6:.2f}",
        "timing run, median ms": f"{median(emulations) * 1e3:.1f}",
        "on ten times the tensor, median": f"{median(growths):.2f}x",
        "analytic off emulator, median": f"{median(e for case in errors for e in case):.1%}",
        "rank correlation, median": f"{median(rank for rank in ranks if rank is not None):.2f}",
        "rank correlation, least": f"{min(rank for rank in ranks if rank is not None):.2f}",
        "predicted speed-up, geomean": _gain([r for r in results if not r.unreached]),
        "  where silicon covers both flows": _gain([r for r in results if r.silicon == "both"]),
        "  without extrapolated winners": _gain(
            [r for r in results if not r.unreached and "extrapolation" not in r.notes]
        ),
        "  apart: only by a direct launch": _gain([r for r in results if r.unreached]),
        **{verdict: str(verdicts[verdict]) for verdict in VERDICTS},
    }


def _gain(results: Sequence[Result]) -> str:
    if not results:
        return "-"
    low = geometric_mean((result.speedup_range or (1,))[0] for result in results)
    mean = geometric_mean(result.speedup or 1 for result in results)
    return f"{mean:.2f}x, low {low:.2f} ({len(results)})"


def _agreement(problem: Problem) -> tuple[list[float], float | None]:
    """The analytic model's errors on sampled tilings and, given enough, its rank correlation."""
    pairs = [
        (problem.estimate(t).time_us, problem.emulate(t).time_us) for t in problem.sample(_SAMPLES)
    ]
    rank = float(spearmanr(*zip(*pairs, strict=True)).statistic) if len(pairs) >= 8 else None
    return [abs(analytic / emulated - 1) for analytic, emulated in pairs], rank


def _range_seconds(result: Result) -> float:
    """With as many finalists as a case can have."""
    if result.tuned in (None, result.baseline):
        return 0
    return cpu_seconds(spreads, result.problem, result.trials[0], result.ranked[:FINALISTS])[0]


def _real_rate(tables: Sequence[_Chunk]) -> float:
    """Pruned spaces have small tables, which pay NumPy's fixed costs in full."""
    seconds = sum(cpu_seconds(t.problem.price_us, t.template, t.knobs)[0] for t in tables)
    return sum(size_of(table.knobs) for table in tables) / seconds


def _full_rate(table: _Chunk) -> float:
    """With its rows repeated to fill a chunk."""
    knobs = {name: np.resize(v, CHUNK) if np.ndim(v) else v for name, v in table.knobs.items()}
    return _real_rate([table._replace(knobs=knobs)] * 10)


def _growth(result: Result) -> float | None:
    """How much longer the winner's knobs take to emulate with a first axis ten times as long."""
    problem, tiling = result.problem, result.tuned or result.problem.heuristic()
    shapes: dict[str, Any] = {
        n: (10 * v[0], *v[1:]) for n, v in problem.keywords.items() if "shape" in n
    }
    try:
        larger = problem.with_case(dataclasses.replace(problem.case, **shapes))
        runs = (problem, tiling), (larger, larger.tiling(**problem.knobs_of(tiling)))
    except AutotuneError:  # these knobs do not suit the larger case
        return None
    small, large = (min(cpu_seconds(p.emulate, t)[0] for _ in range(3)) for p, t in runs)
    return large / small


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.benchmark", description=__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: every operator")
    ops = parser.parse_args().ops or [op for op in all_operators() if model_problems([op])]
    # A process for each operator, so that each has its own peak of memory.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        figures = list(pool.map(measure, ops))
    rows = ([name, *(each[name] for each in figures)] for name in figures[0])
    print(*columns(["CPU time on one core", *ops], rows, "<" + ">" * len(ops)), sep="\n")


if __name__ == "__main__":
    main()
