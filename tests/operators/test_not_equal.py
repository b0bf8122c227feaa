import ml_dtypes
import numpy as np
import pytest

from autotune import CaseError, KernelFault, Problem, tune
from operators.not_equal.case import NotEqualCase
from tests.reference import launch_of, lines, problem_of


@pytest.mark.parametrize("line", lines("vectors", "not_equal"))
def test_heuristic_is_the_vendors(line):
    if 0 in line["case"]["shape"]:
        with pytest.raises(CaseError, match="empty"):
            problem_of(line)
        return
    tiling = problem_of(line).heuristic()
    assert (launch_of(tiling), tiling.fields) == (launch_of(line), line["fields"])
    assert (tiling.fault is not None) == (line["status"] == "fault")


@pytest.mark.parametrize("dtype", NotEqualCase.DTYPES)
@pytest.mark.parametrize("shape", [(), (513,), (3, 40001)])
def test_every_dtype_and_tail(dtype, shape):
    problem = Problem("not_equal", shape=shape, dtype=dtype)
    x1, x2 = problem.case.random_inputs(np.random.default_rng(1))
    (y,) = problem.emulate(problem.tiling(cores=2), (x1, x2)).outputs
    assert np.array_equal(y.view(np.uint8), x1 != x2)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_nan_differs_from_itself_and_zeros_are_equal(dtype):
    x1, x2 = np.array([[np.nan, 0.0, np.inf, 1], [np.nan, -0.0, np.inf, 2]]).astype(dtype)
    problem = Problem("not_equal", shape=(4,), dtype=dtype)
    assert problem.emulate(problem.heuristic(), (x1, x2)).outputs[0].tolist() == [1, 0, 0, 1]


def test_the_tail_is_rounded_up_to_a_block():
    problem = Problem("not_equal", shape=(513,), dtype="int8")
    assert problem.emulate(problem.heuristic()).counts["store_bytes"] == 544


def test_a_wrapped_size_is_unsupported():
    result = tune(Problem("not_equal", shape=(65536, 65536), dtype="uint8"))
    assert (result.verdict, result.tuned, result.speedup) == ("unsupported", None, None)


def test_an_overflowing_loop_is_repaired_by_another_block_dim():
    problem = Problem("not_equal", shape=(2**31 - 3072,), dtype="float32")
    with pytest.raises(KernelFault, match="overflows"):
        problem.emulate(problem.heuristic())
    assert tune(problem, trials=2).verdict == "repaired"
