import pytest

from autotune.testing import OperatorContract
from operators.registry import all_operators


@pytest.fixture(params=list(all_operators()), scope="module")
def op(request):
    return request.param


class TestEveryOperator(OperatorContract):
    pass
