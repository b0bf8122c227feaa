"""Rounding error, for operators whose results depend on the tiling."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from autotune.core.keywords import describe
from autotune.core.problem import AnyTiling, Problem
from cost_models.emulator.run import check_fits_memory

_WORSE_THAN_VENDOR = 10


class Numerics:
    """Compares tilings with the baseline, against a float64 reference on seeded inputs."""

    def __init__(self, problem: Problem, baseline: AnyTiling, seed: int) -> None:
        self._problem, self._baseline, self._seed = problem, baseline, seed
        self._errors: dict[tuple[Problem, AnyTiling], Mapping[str, float]] = {}

    def compare(self, tiling: AnyTiling) -> dict[str, Any] | None:
        """The `case` that ran, the `tolerance`, and the errors of `baseline` and `tuned`."""
        problem, chip = self._problem, self._problem.chip
        rounding = problem.operator.rounding(problem.case)
        if rounding is None:
            return None
        choices = [problem.knobs_of(self._baseline), problem.knobs_of(tiling)]
        case, fitted = rounding.probe(problem.case, chip, choices)
        probe, errors = problem.with_case(case), []
        for chosen, knobs in zip(choices, fitted, strict=True):
            template = probe.template(knobs["template"])
            key = probe, template.tiling(case, problem.chip_for(chosen), knobs)
            if key not in self._errors:
                check_fits_memory(probe.launch(key[1]))
                inputs = rounding.inputs(case, np.random.default_rng(self._seed))
                outputs = probe.emulate(key[1], inputs).outputs or ()
                self._errors[key] = rounding.errors(case, inputs, outputs)
            # JSON has no NaN, and a NaN must lose every comparison.
            errors.append(
                {n: e if math.isfinite(e) else None for n, e in self._errors[key].items()}
            )
        tolerance = rounding.tolerance(case)
        return {
            "case": describe(case),
            "tolerance": tolerance,
            "baseline": errors[0],
            "tuned": errors[1],
        }


def too_inexact(comparison: Mapping[str, Any]) -> str | None:
    """Why a tiling cannot win: an error both over the tolerance and far over the vendor's."""
    for name, vendor in comparison["baseline"].items():
        error = math.inf if comparison["tuned"][name] is None else comparison["tuned"][name]
        if vendor is not None and error > max(comparison["tolerance"], _WORSE_THAN_VENDOR * vendor):
            return f"its error in {name} is {error:.1e}, against the vendor's {vendor:.1e}"
    return None
