"""How far a tiling's sweeps converge. Its order of pairs decides that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cost_models.arith import cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array
from operators.base import Rounding
from operators.jacobi_svd.case import TOLERANCE, JacobiCase, largest, skew
from operators.jacobi_svd.templates.tournament.schedule import Sets, floor_power_of_two
from operators.jacobi_svd.templates.tournament.template import EVEN_SETS, NO_PADS, TOURNAMENT
from operators.jacobi_svd.templates.tournament.work import sweep
from operators.knobs import Knobs, first_broken

_QUICK_EVENTS = 8000
"""A value run of this many steps and bucket moves takes about a second."""
_AMPLE_SWEEPS = 20
"""Every order has converged by then, so more would only slow the probe."""


class Convergence(Rounding[JacobiCase]):
    def tolerance(self, case: JacobiCase) -> float:
        return TOLERANCE

    def probe(
        self, case: JacobiCase, chip: Chip, choices: Sequence[Knobs]
    ) -> tuple[JacobiCase, Sequence[Knobs]]:
        """One matrix, halved on both axes and in cores until it is quick.

        That keeps the aspect ratio and the sizes of sets and buckets. Half the rows converge about
        a sweep sooner, so each halving also gives up a sweep.
        """
        case = replace(case, shape=case.shape[-2:], iterations=min(case.iterations, _AMPLE_SWEEPS))
        choices = [_fitted(case, chip, knobs, knobs["cores"]) for knobs in choices]
        while any(_events(case, knobs) > _QUICK_EVENTS for knobs in choices):
            shape = cdiv(case.rows, 2), cdiv(case.columns, 2)
            case = replace(case, shape=shape, iterations=max(case.iterations - 1, 1))
            choices = [_fitted(case, chip, knobs, cdiv(knobs["cores"], 2)) for knobs in choices]
        return case, choices

    def inputs(self, case: JacobiCase, rng: np.random.Generator) -> tuple[Array, ...]:
        return case.random_inputs(rng)

    def errors(
        self, case: JacobiCase, inputs: tuple[Array, ...], outputs: tuple[Array, ...]
    ) -> Mapping[str, float]:
        _, exact, _ = case.reference(inputs)
        with np.errstate(all="ignore"):  # a faulty tiling leaves junk
            u, s, v = (output.astype(np.float64) for output in outputs)
            descending = np.sort(s)[..., ::-1]  # the kernel never sorts
            return {
                "singular_values": largest((descending - exact) / exact[..., :1]),
                "orthogonality": max(skew(u), skew(v)),
            }


def _fitted(case: JacobiCase, chip: Chip, knobs: Knobs, cores: int) -> Knobs:
    """The nearest legal knobs on this many cores. Pads change no bit, so they go."""
    kept = {**knobs, **NO_PADS, "cores": floor_power_of_two(cores)}
    return kept | EVEN_SETS if first_broken(TOURNAMENT.rules(case, chip, kept)) else kept


def _events(case: JacobiCase, knobs: Knobs) -> int:
    total = sweep(Sets.of(case.rows, knobs), knobs["bucket_rows"]).total
    return int(case.iterations * (total.cross_steps + total.self_steps + total.buckets))
