"""The contract that every operator keeps, as a pytest suite.

Subclass `OperatorContract` in a test module and give it an `op` fixture with the operator's name.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from autotune.api import tune
from autotune.core.problem import AnyTiling, Problem
from autotune.search.checking import decoded, mismatch
from cost_models.chip import Chip
from operators.registry import find_operator

_COPY_COUNTS = ("loads", "load_bytes", "stores", "store_bytes", "barriers")


def example_problem(op: str, seed: int) -> Problem:
    """A small random case, on a chip with all its cores or few, so that loops run long."""
    operator, rng = find_operator(op), np.random.default_rng(seed)
    chip = Chip.load(operator.default_chip)
    chip = Chip.load(chip, cores=int(rng.choice([2, 3, 8, chip.cores])))
    keywords = dataclasses.asdict(operator.example(rng))
    return Problem(op, chip=chip, l2=str(rng.choice(["cold", "warm"])), **keywords)


def example_tilings(problem: Problem, seed: int) -> list[AnyTiling]:
    """The baseline, samples of the space, and legal tilings with smaller knobs than it holds."""
    rng, baseline = np.random.default_rng(seed), problem.baseline()
    assert baseline is not None, "an example case must be one that some tiling computes"
    tilings = [baseline, *problem.sample(len(problem.operator.templates), seed)]
    for tiling in tilings[1:]:
        knobs = problem.knobs_of(tiling)
        template = problem.template(knobs["template"])
        for name, _, least in template.knobs:
            smaller = knobs | {name: max(knobs[name] // int(rng.choice([1, 2, 3, 8])), least)}
            if not problem.broken_rule(template, smaller):
                knobs = smaller
        tilings.append(problem.tiling(**knobs))
    return list(dict.fromkeys(tilings))


def _seeded(examples: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    quick = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: quick(given(seed=st.integers(0, 2**32 - 1))(test))


class OperatorContract:
    @_seeded(20)
    def test_value_runs_match_numpy_and_the_timing_run(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        inputs = problem.case.random_inputs(np.random.default_rng(seed))
        for tiling in example_tilings(problem, seed):
            shipped = decoded(problem, tiling)
            fast, full = problem.emulate(shipped), problem.emulate(shipped, inputs)
            where = problem, tiling.knobs
            assert problem.case.mismatch(inputs, full.outputs or ()) is None, where
            assert fast.counts == full.counts, where
            assert fast.time_us == pytest.approx(full.time_us, rel=0.02), where

    @_seeded(25)
    def test_knobs_and_bytes_round_trip(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            knobs: dict[str, Any] = tiling.knobs or {}
            shipped = decoded(problem, tiling)
            assert problem.tiling(**knobs) == tiling == shipped
            assert shipped.knobs is None
            assert shipped.fields == tiling.fields
            assert problem.operator.template_of(shipped).name == knobs["template"]
            assert problem.broken_rule(problem.template(knobs["template"]), knobs) is None
            recovered = problem.estimate(shipped)
            assert recovered.counts == problem.estimate(tiling).counts, (problem, knobs)

    @_seeded(25)
    def test_both_models_count_the_same_and_respect_the_bound(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            analytic, emulated = problem.estimate(tiling), problem.emulate(tiling)
            for name in _COPY_COUNTS:
                assert analytic.counts[name] == emulated.counts[name], (name, problem, tiling.knobs)
            assert min(analytic.time_us, emulated.time_us) >= problem.bound_us

    @_seeded(8)
    def test_smaller_cases_are_legal_and_right(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            knobs = problem.knobs_of(tiling)
            template = problem.template(knobs["template"])
            *_, (case, fewer) = template.smaller(problem.case, problem.chip, knobs)
            small = problem.with_case(case)
            assert small.broken_rule(template, fewer) is None, (problem, knobs)
            assert mismatch(small, template.tiling(case, problem.chip, fewer), seed) is None

    @_seeded(6)
    def test_tuned_is_never_slower_than_the_baseline(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        result = tune(problem, trials=6, seed=seed)
        assert result.tuned is not None
        assert result.baseline is not None
        assert result.trials[0].tiling == result.baseline
        assert (result.tuned.fault, result.tuned.hazard) == (None, None)
        assert problem.emulate(result.tuned).time_us <= problem.emulate(result.baseline).time_us
