"""How a predicted speed-up holds up when the timing parameters move within their ranges."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Sensitivity
from autotune.core.trial import Trial
from cost_models.chip import CALIBRATED, Chip, Rates
from cost_models.tensors import Array

_JOINT_DRAWS = 64


class Spread(NamedTuple):
    low: float
    high: float
    depends_on: Sensitivity


def spreads(problem: Problem, baseline: Trial, finalists: list[Trial]) -> list[Spread]:
    """The emulator gives each speed-up, and the analytic model how it moves."""
    before = baseline.emulated_us * _relative_times(problem, baseline.tiling)
    found = []
    for trial in finalists:
        speedups = before / (trial.emulated_us * _relative_times(problem, trial.tiling))
        parameters = problem.chip.parameters
        at_ends = speedups[1 : 1 + 2 * len(parameters)].reshape(-1, 2)
        most = parameters[int(np.abs(np.log(at_ends / speedups[0])).sum(axis=1).argmax())]
        depends_on = Sensitivity(most.name, most.evidence in ("measured", CALIBRATED))
        found.append(Spread(float(speedups.min()), float(speedups.max()), depends_on))
    return found


def _relative_times(problem: Problem, tiling: AnyTiling) -> Array:
    knobs = problem.knobs_of(tiling)
    times = problem.price_us(problem.template(knobs["template"]), knobs, _scenarios(problem.chip))
    relative: Array = times / times[0]
    return relative


@lru_cache(maxsize=16)
def _scenarios(chip: Chip) -> Rates:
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
