"""What another chip would bring, to one case or to a whole study."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from autotune.core.problem import Problem
from autotune.core.result import Depth, Findings, Result, Verdict
from autotune.core.settings import Settings
from autotune.core.spelling import spelled_knobs
from autotune.explore.start import marked
from autotune.search.joint import Mapper
from autotune.search.ranges import relative_times
from autotune.search.tuning import tune_with
from cost_models.chip import Chip, chip_names
from cost_models.errors import AutotuneError
from cost_models.reach import cautions
from cost_models.tensors import Array

MAX_CHIPS = 32
MAX_TUNINGS = 20_000
_FACTORS = "0.25x", "0.5x", "0.75x", "1x", "1.5x", "2x"


class _Retuned(NamedTuple):
    baseline_us: float
    tuned_us: Array
    """As predicted, and then in each scenario of the timing parameters."""
    about: dict[str, Any]


def _one_by_one(function: Any, calls: Sequence[tuple[object, ...]]) -> list[Any]:
    return list(starmap(function, calls))


def hardware(
    result: Result | Sequence[Result],
    vary: str = "cores",
    values: Sequence[Any] = (),
    *,
    mapped: Mapper = _one_by_one,
) -> pd.DataFrame:
    """Today's and the tuned time on other chips. Heuristic and search run again on each.

    `vary` is `chip`, or what `Chip.load` overrides: `cores`, `ub_bytes`, `hbm_rate` and so on.
    By default it takes every built-in chip that has the kernels, or a quarter to twice its value.
    For several results the times are totals, weighted by count, over the `cases` that can be tuned
    on both chips. `time_against_stock` compares tuned times, and has a range from `low` to `high`.
    """
    results = [result] if isinstance(result, Result) else list(result)
    if not results:
        raise AutotuneError("there is no case to explore")
    stock = [each.problem.chip for each in results]
    vary = vary if vary == "chip" else stock[0].full_name(vary)
    values = list(dict.fromkeys(values)) or _usual_values(results, vary)
    if len(values) > MAX_CHIPS:
        raise AutotuneError(f"{len(values)} values of {vary} are over the limit of {MAX_CHIPS}")
    if len(values) * len(results) > MAX_TUNINGS:
        raise AutotuneError(f"that is over {MAX_TUNINGS} tunings, the limit: give fewer values")
    points: dict[Any, list[Chip]] = {}
    for value in values:
        chips = [
            Chip.load(value) if vary == "chip" else c.with_overrides({vary: value}) for c in stock
        ]
        amounts = {chip.name if vary == "chip" else chip.values[vary] for chip in chips}
        points[amounts.pop() if len(amounts) == 1 else value] = chips
    if vary != "chip" and not all(isinstance(place, int | float) for place in points):
        points = dict(zip(map(str, values), points.values(), strict=False))
    wanted = dict.fromkeys(pair for chips in (stock, *points.values()) for pair in enumerate(chips))
    calls = [(results[n].problem, results[n].settings, chip) for n, chip in wanted]
    tuned = dict(zip(wanted, mapped(_retuned, calls), strict=True))
    author = Findings(tuple(results)).author
    weights = [r.count for r in results] if results[1:] else [1]
    rows = []
    for place, chips in points.items():
        here, there = ([tuned[pair] for pair in enumerate(each)] for each in (chips, stock))
        warnings = dict.fromkeys(text for chip in dict.fromkeys(chips) for text in cautions(chip))
        totals = _totals(author, weights, here, there)
        rows.append({vary: place, **totals, "warning": "; ".join(warnings) or None})
    columns = [vary, f"{author}_predicted_us", "tuned_predicted_us", "speedup"]
    columns += ["cases", "reason"] if results[1:] else ["verdict", "knobs", "reason"]
    return pd.DataFrame(rows, columns=[*columns, "time_against_stock", "low", "high", "warning"])


def _usual_values(results: Sequence[Result], vary: str) -> list[str]:
    if vary != "chip":
        values = {result.problem.chip.values.get(vary, 0) for result in results}
        return [f for f in _FACTORS if vary != "cores" or min(values) * float(f[:-1]) >= 1]
    families = {family for result in results for family in result.problem.operator.families}
    return [name for name in chip_names() if Chip.load(name).family in families]


def _retuned(problem: Problem, settings: Settings, chip: Chip) -> _Retuned | str:
    """Or why it cannot be."""
    try:
        again = tune_with(problem.with_chip(chip), settings, depth=Depth.BRIEF)
        baseline, tuned = marked(again).values()
    except AutotuneError as error:
        return str(error)
    about = {"verdict": str(again.verdict), "knobs": spelled_knobs(tuned.knobs)}
    times_us = tuned.emulated_us * relative_times(again.problem, tuned.tiling)
    return _Retuned(baseline.emulated_us, times_us, about | {"reason": again.vendor_problem})


def _totals(
    author: str,
    weights: Sequence[int],
    here: Sequence[_Retuned | str],
    stock: Sequence[_Retuned | str],
) -> dict[str, Any]:
    reason = next((each for each in (*here, *stock) if isinstance(each, str)), None)
    both = [
        (weight, one, other)
        for weight, one, other in zip(weights, here, stock, strict=True)
        if isinstance(one, _Retuned) and isinstance(other, _Retuned)
    ]
    if not any(weight for weight, _, _ in both):
        return {"verdict": str(Verdict.UNSUPPORTED), "cases": 0, "reason": reason}
    before_us = sum(weight * one.baseline_us for weight, one, _ in both)
    after_us = np.sum([weight * one.tuned_us for weight, one, _ in both], axis=0)
    ratios = after_us / np.sum([weight * other.tuned_us for weight, _, other in both], axis=0)
    return {
        f"{author}_predicted_us": before_us,
        "tuned_predicted_us": after_us[0],
        "speedup": before_us / after_us[0],
        **({"cases": len(both), "reason": reason} if here[1:] else both[0][1].about),
        **{"time_against_stock": ratios[0], "low": ratios.min(), "high": ratios.max()},
    }
