"""The contract that every operator keeps, as a pytest suite.

Subclass `OperatorContract` in a test module and give it an `op` fixture with the operator's name.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from autotune.api import tune
from autotune.core.problem import AnyTiling, Problem
from autotune.search.checking import decoded, mismatch
from cost_models.chip import Chip
from cost_models.crosscheck import disagreement
from operators.knobs import BLOCK_DIM, Knob, Knobs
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
    tilings += [problem.tiling(**_lowered(problem, tiling, rng)) for tiling in tilings[1:]]
    return list(dict.fromkeys(tilings))


def _lowered(problem: Problem, tiling: AnyTiling, rng: np.random.Generator) -> dict[str, Any]:
    """Legal knobs, some of which are a fraction of this tiling's."""
    knobs = problem.knobs_of(tiling)
    template = problem.template(knobs["template"])
    for name, _, least in template.knobs:
        smaller = knobs | {name: max(knobs[name] // int(rng.choice([1, 2, 3, 8])), least)}
        if not problem.broken_rule(template, smaller):
            knobs = smaller
    return knobs


def illegal_smaller_case(problem: Problem, knobs: Knobs) -> str | None:
    """The first of a tiling's smaller cases that breaks a rule of its template, or None."""
    template = problem.template(knobs["template"])
    for case, fewer in template.smaller(problem.case, problem.chip, knobs):
        if broken := problem.with_case(case).broken_rule(template, fewer):
            return f"{problem} with {knobs} shrinks to {case} with {fewer}: {broken}"
    return None


def _field(tiling: AnyTiling, knob: Knob) -> Any:
    """The value of the field that a knob declares."""
    value: Any = {**tiling.fields, BLOCK_DIM: tiling.block_dim}
    for name in str(knob.field).split("."):
        assert name in value, f"{knob.name} sets {knob.field}, which the struct lacks"
        value = value[name]
    return value


def _turned(problem: Problem, knobs: dict[str, Any], name: str) -> Iterator[AnyTiling]:
    """Legal tilings that differ from these knobs in one of them."""
    template, value = problem.template(knobs["template"]), knobs[name]
    for other in (value // 2, value - 1, value + 1, value + 8, value + 32, value * 2):
        if not problem.broken_rule(template, turned := knobs | {name: other}):
            yield template.tiling(problem.case, problem.chip, turned)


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

    def test_a_knob_moves_the_field_that_it_declares(self, op: str) -> None:
        moves: dict[tuple[str, Knob], list[bool]] = defaultdict(list)
        for seed in range(12):
            problem = example_problem(op, seed)
            for knobs in map(problem.knobs_of, example_tilings(problem, seed)):
                template = problem.template(knobs["template"])
                built = template.tiling(problem.case, problem.chip, knobs)
                for knob in (knob for knob in template.knobs if knob.field):
                    before = _field(built, knob)
                    others = set(_turned(problem, knobs, knob.name)) - {built}
                    moves[template.name, knob] += [_field(t, knob) != before for t in others]
        for (name, knob), moved in moves.items():
            # Cores may be launched in pairs or left idle, so two counts can share a block dim.
            holds = any(moved) if knob.counts_cores and moved else all(moved)
            assert holds, f"{name}: {knob.name} changes the tiling, but not {knob.field}"

    @_seeded(12)
    def test_extents_are_positive_integers(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for knobs in map(problem.knobs_of, example_tilings(problem, seed)):
            for knob in problem.template(knobs["template"]).knobs:
                if knob.extent:
                    length = knob.extent.length(problem.case, problem.chip, knobs)
                    assert isinstance(length, int | np.integer), (knob.name, problem, knobs)
                    assert length > 0, (knob.name, problem, knobs)

    @_seeded(25)
    def test_both_models_count_the_same_and_respect_the_bound(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            analytic, emulated = problem.estimate(tiling), problem.emulate(tiling)
            for name in _COPY_COUNTS:
                assert analytic.counts[name] == emulated.counts[name], (name, problem, tiling.knobs)
            assert min(analytic.time_us, emulated.time_us) >= problem.bound_us

    @_seeded(20)
    def test_work_has_the_instructions_that_the_kernel_issues(self, op: str, seed: int) -> None:
        problem = example_problem(op, seed)
        for tiling in example_tilings(problem, seed):
            wrong = disagreement(problem.work(tiling), problem.record(tiling), problem.chip)
            assert wrong is None, (wrong, problem, tiling.knobs)

    @_seeded(25)
    def test_every_smaller_case_is_legal(self, op: str, seed: int) -> None:
        problem, rng = example_problem(op, seed), np.random.default_rng(seed)
        for tiling in problem.sample(16 * len(problem.operator.templates), seed):
            for knobs in (problem.knobs_of(tiling), _lowered(problem, tiling, rng)):
                broken = illegal_smaller_case(problem, knobs)
                assert broken is None, broken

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
        assert result.tuned.flaw is None
        assert not result.tuned.race or (result.baseline and result.baseline.race)
        assert problem.emulate(result.tuned).time_us <= problem.emulate(result.baseline).time_us
