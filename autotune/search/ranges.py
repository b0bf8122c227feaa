"""How a predicted speed-up holds up when the timing parameters move within their ranges."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Coverage, Sensitivity, flow_of
from autotune.core.trial import Trial
from cost_models.analytic import breakdown
from cost_models.chip import CALIBRATED, Chip, Rates, WatchedRates
from cost_models.emulator.timing import time_run
from cost_models.emulator.trace import Repeat
from cost_models.reach import LEFT_OUT_ERROR
from cost_models.tensors import Array

_JOINT_DRAWS = 64
_MOST_REPRICED = 2000


class Spread(NamedTuple):
    low: float
    high: float
    depends_on: Sensitivity


def spreads(problem: Problem, baseline: Trial, finalists: list[Trial]) -> list[Spread]:
    """The emulator gives each speed-up, and the analytic model how it moves.

    Two tilings of one data flow share the error of the formulas. Two of different ones do not.
    """
    before = baseline.emulated_us * relative_times(problem, baseline.tiling)
    found = []
    for trial in finalists:
        speedups = before / (trial.emulated_us * relative_times(problem, trial.tiling))
        parameters = problem.chip.parameters
        at_ends = speedups[1 : 1 + 2 * len(parameters)].reshape(-1, 2)
        most = parameters[int(np.abs(np.log(at_ends / speedups[0])).sum(axis=1).argmax())]
        is_timed = Coverage.of(problem, baseline.tiling, trial.tiling) is Coverage.BOTH
        is_pinned = most.evidence == CALIBRATED or (most.evidence == "measured" and is_timed)
        errors = 2 * (flow_of(baseline.tiling) != flow_of(trial.tiling))
        found.append(Spread(*range_of(speedups, errors), Sensitivity(most.name, is_pinned)))
    return found


def range_of(values: Array, errors: int = 1, factor: float = LEFT_OUT_ERROR) -> tuple[float, float]:
    """From a value in each scenario, and how many independent errors of the formulas it holds."""
    if not errors:
        return float(values.min()), float(values.max())
    ends = np.log([values.min() / values[0], values.max() / values[0]])
    below, above = np.sqrt(ends**2 + errors * np.log(factor) ** 2)
    return float(values[0] * np.exp(-below)), float(values[0] * np.exp(above))


def time_range_us(problem: Problem, tiling: AnyTiling, time_us: float) -> tuple[float, float]:
    return range_of(time_us * relative_times(problem, tiling))


def relative_times(problem: Problem, tiling: AnyTiling) -> Array:
    """Its time in each scenario, against that on the chip as it is."""
    scenarios = scenarios_of(problem.chip)
    if problem.is_from_source:
        times = _repriced(problem, tiling, scenarios)
    else:
        knobs = problem.knobs_of(tiling)
        times = problem.price_us(problem.template(knobs["template"]), knobs, scenarios)
    relative: Array = times / times[0]
    return relative


def _repriced(problem: Problem, tiling: AnyTiling, scenarios: Rates) -> Array:
    """The trace on the clocks again or, if it is too long for that, its counts."""
    run, chip = problem.record(tiling), problem.chip
    if (
        sum(len(n.body) if isinstance(n, Repeat) else 1 for n in run.recording.nodes)
        > _MOST_REPRICED
    ):
        return np.asarray(breakdown(problem.work(tiling), run.footprint, chip, scenarios).total)
    rows = [
        dict(zip(scenarios, row, strict=True)) for row in np.array([*scenarios.values()]).T.tolist()
    ]
    nominal = time_run(run, chip.at_rates(watched := WatchedRates(rows[0]))).cycles
    # Most scenarios move one parameter, and most parameters price nothing in this run.
    return np.array(
        [
            time_run(run, chip.at_rates(row)).cycles
            if any(row[name] != watched[name] for name in tuple(watched.read))
            else nominal
            for row in rows
        ]
    )


@lru_cache(maxsize=16)
def scenarios_of(chip: Chip) -> Rates:
    """The chip as it is, then each parameter alone at each end, then all of them drawn together."""
    count, rates = len(chip.parameters), {}
    for number, parameter in enumerate(chip.parameters):
        knots = parameter.low, parameter.value, parameter.high
        # Each parameter has its own stream, so that adding one leaves the others' draws alone.
        drawn = np.random.default_rng(list(parameter.name.encode())).uniform(-1, 1, _JOINT_DRAWS)
        places = np.concatenate([np.zeros(1 + 2 * count), drawn])
        places[1 + 2 * number : 3 + 2 * number] = -1, 1
        rates[parameter.name] = chip.in_cycles(parameter, np.interp(places, (-1, 0, 1), knots))
    return rates
