"""The contract fails a template that is wrong on purpose."""

from dataclasses import replace

import pytest

from autotune.testing import OperatorContract
from operators.knobs import CORES, Extent, Knob
from operators.not_equal import OPERATOR
from operators.not_equal.templates.stream import Stream
from operators.transpose.templates.tensor_move import TensorMove


def run(test, op="not_equal"):
    """One of the contract's seeded tests, without the search for a simpler failure."""
    for seed in range(5):
        test.hypothesis.inner_test(OperatorContract(), op, seed)


def miscounting(issued, priced):
    class Miscounting(Stream):
        def work(self, case, chip, knobs):
            work = super().work(case, chip, knobs)
            (phase,) = work.phases
            return replace(work, phases=(replace(phase, vector=phase.vector * priced),))

        def kernel(self, core, key, fields, dtype):
            once = core.vector
            core.vector = lambda *arguments: [once(*arguments) for _ in range(issued)]
            super().kernel(core, key, fields, dtype)

    return Miscounting()


@pytest.mark.parametrize(("issued", "priced"), [(5, 1), (2, 1), (1, 2), (1, 5), (11, 10)])
def test_a_kernel_that_issues_other_vector_work_than_is_priced(monkeypatch, issued, priced):
    test = OperatorContract.test_work_has_the_instructions_that_the_kernel_issues
    monkeypatch.setattr(OPERATOR, "templates", (miscounting(issued, issued),))
    run(test)
    monkeypatch.setattr(OPERATOR, "templates", (miscounting(issued, priced),))
    with pytest.raises(AssertionError, match=r"the work has .* and the kernel issues"):
        run(test)


def test_an_illegal_smaller_case_before_the_last(monkeypatch):
    def smaller(self, case, chip, knobs):
        return [(case, {"cores": chip.cores + 1}), (case, knobs)]

    monkeypatch.setattr(Stream, "smaller", smaller)
    with pytest.raises(AssertionError, match="the core count"):
        run(OperatorContract.test_every_smaller_case_is_legal)


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("inFactor", "the struct lacks"),
        ("ubSize", "but not ubSize"),
        ("block_dim", "but not block_dim"),
    ],
)
def test_a_knob_that_declares_the_wrong_field(monkeypatch, field, complaint):
    monkeypatch.setattr(TensorMove, "knobs", (CORES, Knob("in_factor", "", field=field)))
    with pytest.raises(AssertionError, match=complaint):
        OperatorContract().test_a_knob_moves_the_field_that_it_declares("transpose")


@pytest.mark.parametrize("length", [0, 1.5])
def test_an_extent_that_is_no_length(monkeypatch, length):
    monkeypatch.setattr(Stream, "knobs", (replace(CORES, extent=Extent("", lambda *_: length)),))
    with pytest.raises(AssertionError, match="cores"):
        run(OperatorContract.test_extents_are_positive_integers)
