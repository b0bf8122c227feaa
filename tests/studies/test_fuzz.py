from itertools import islice

import pytest

from studies import fuzz


@pytest.mark.parametrize("name", fuzz.TARGETS)
def test_no_damaged_sample_gives_a_traceback(name):
    crashes = (each for each in islice(fuzz.tries(name, 0), 300) if each[1] not in (None, "slow"))
    assert next(crashes, None) is None


def test_a_traceback_would_show(monkeypatch):
    monkeypatch.setitem(fuzz.TARGETS, "x", fuzz.FuzzTarget(lambda _: [b"1"], lambda _: 1 / 0))
    assert "ZeroDivisionError" in next(fuzz.tries("x", 0))[1]
