"""What production kernels do that a tutorial's does not."""

import pytest

from autotune import Kernel, Problem
from operators.source.flaws import Rejected

KERNEL, HOST = "op_kernel/row_norm.cpp", "op_host/row_norm.cpp"
SQUARING = "Mul(squares, wide, wide, cols);"


def problem_of(folder):
    return Problem(Kernel.load(folder), shape=(96, 64), dtype="float32")


def test_a_setting_may_read_past_a_buffer_only_if_its_values_stay_right(copied):
    spare = "if (tiling_.tileRows == 2) Abs(squares, wide[8], cols);"
    used = "if (tiling_.buffers == 2) Abs(squares, wide[8], cols);"
    problem = problem_of(copied("row_norm", KERNEL, SQUARING, f"{spare}\n{SQUARING}\n{used}"))
    assert problem.tiling(MOST_ROWS=2)
    with pytest.raises(Rejected, match=r"Abs reads 32 bytes past the end .* elements are wrong"):
        problem.bench.tiling({**problem.bench.own_knobs, "BUFFER_NUM": 2})


def test_a_kernel_may_take_its_arguments_from_the_parameter_block(copied):
    block = "auto* all = (GM_ADDR*)get_para_base(); x = all[0]; GET_TILING_DATA(data, all + 5);"
    problem = problem_of(copied("row_norm", KERNEL, "GET_TILING_DATA(data, tiling);", block))
    assert problem.heuristic().fault is None
