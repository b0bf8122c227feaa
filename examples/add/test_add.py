import pytest

from autotune import Chip, Problem
from autotune.testing import OperatorContract, illegal_smaller_case


@pytest.fixture(scope="module")
def op():
    return "add"


class TestAdd(OperatorContract):
    pass


def test_a_smaller_case_needs_no_second_core():
    chip = Chip.load("Ascend910B2", cores=1)
    problem = Problem("add", chip=chip, shape=(8, 512), dtype="float32")
    assert illegal_smaller_case(problem, problem.baseline().knobs) is None
