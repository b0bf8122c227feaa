import pytest

from autotune.testing import OperatorContract


@pytest.fixture(scope="module")
def op():
    return "add"


class TestAdd(OperatorContract):
    pass
