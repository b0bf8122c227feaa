"""The smaller cases of tilings that the contract's examples are too small to reach."""

import pytest

from autotune import Chip, Problem
from autotune.testing import example_problem, illegal_smaller_case
from tests.operators.built_in import BUILT_IN

LARGE = [
    ("gather_elements", "int32", {"shape": (17, 32448), "index_shape": (13, 32448), "axis": 0}),
    ("gather_elements", "float16", {"shape": (1024, 1024), "index_shape": (512, 1024), "axis": 0}),
    ("gather_elements", "float32", {"shape": (301, 50257), "index_shape": (299, 7001), "axis": 1}),
    ("transpose", "float16", {"shape": (5, 1001, 33, 130), "perm": (0, 2, 1, 3)}),
    ("transpose", "int8", {"shape": (9, 17, 31, 50, 77), "perm": (4, 2, 0, 3, 1)}),
    ("cumsum", "float16", {"shape": (3, 100_003, 5), "axis": 1}),
    ("cumsum", "int32", {"shape": (2, 70_001, 9), "axis": 1}),
    ("jacobi_svd", "float32", {"shape": (3, 250, 300)}),
    ("not_equal", "int8", {"shape": (2**30 + 5,)}),
]


def on_cores(problem, cores):
    return problem.with_chip(Chip.load(problem.chip, cores=cores))


def illegal(problem, tilings):
    found = (illegal_smaller_case(problem, tiling.knobs) for tiling in problem.sample(tilings))
    return list(filter(None, found))


@pytest.mark.parametrize("cores", [7, 48])
@pytest.mark.parametrize(("op", "dtype", "case"), LARGE)
def test_large_cases_shrink_to_legal_ones(op, dtype, case, cores):
    assert illegal(on_cores(Problem(op, dtype=dtype, **case), cores), 100) == []


@pytest.mark.parametrize("op", [operator.name for operator in BUILT_IN])
def test_a_smaller_case_needs_no_second_core(op):
    for seed in range(5):
        assert illegal(on_cores(example_problem(op, seed), 1), 10) == []


def test_a_smaller_gather_keeps_the_last_strips_of_both_shares():
    problem = Problem(
        "gather_elements", shape=(17, 992), index_shape=(13, 992), axis=0, dtype="int32"
    )
    strips = {"carry_width": 128, "x_carry_width": 32, "index_carry_width": 128}
    knobs = problem.tiling(cores=2, share_align=64, **strips).knobs  # shares of 512 and 480
    template = problem.template("transposed")
    case, fewer = next(template.smaller(problem.case, problem.chip, knobs))
    f = problem.with_case(case).tiling(**fewer).struct.grouping
    assert {f.former_wide, f.former_narrow} == {128, 128 + 480 % 128}


def test_a_spread_that_no_set_uses_does_not_outgrow_a_smaller_matrix():
    problem = Problem("jacobi_svd", shape=(64, 64))
    assert illegal_smaller_case(problem, problem.tiling(cores=32, set_spread=8).knobs) is None
