"""A plug-in's `work` may leave its slow instructions unnamed, but may not miscount them."""

import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from autotune import Chip, Problem
from autotune.testing import OperatorContract
from cost_models.crosscheck import disagreement
from cost_models.emulator import Launch, record
from operators.plugin import NOTHING, Phase, Work, elementwise, instruction

A2, A5 = Chip.load("Ascend910B2"), Chip.load("Ascend950PR_9589")
ADD = (Path(__file__).parents[2] / "examples/add/autotune_add.py").read_text()
TO_EXP = {
    "inputs[0] + inputs[1]": "np.exp(inputs[0])",
    "core.map(np.add,": "core.map(np.exp,",
    "in (z, x, y)": "in (z, x)",
    "4 * size, 0, 2 * size": "4 * size, 0",
}


@pytest.fixture
def exp_plugin(monkeypatch):
    """The guide's operator as Exp, whose work still uses `elementwise`."""
    source = ADD
    for old, new in TO_EXP.items():
        assert source.count(old) == 1
        source = source.replace(old, new)
    module = ModuleType("exp_plugin")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(source, vars(module))
    monkeypatch.setattr("autotune.testing.find_operator", lambda operator: operator)
    return module.OPERATOR


@pytest.mark.parametrize("name", [n for n in vars(OperatorContract) if n.startswith("test_")])
def test_a_plug_in_that_names_nothing_keeps_the_contract(exp_plugin, name):
    test = getattr(OperatorContract, name)
    if not hasattr(test, "hypothesis"):
        test(OperatorContract(), exp_plugin)
        return
    for seed in range(3):
        test.hypothesis.inner_test(OperatorContract(), exp_plugin, seed)


def test_the_emulator_still_charges_it_for_exp(exp_plugin):
    problem = Problem(exp_plugin, shape=(8, 65536), dtype="float16")
    tiling = problem.baseline()
    assert problem.emulate(tiling).pipes["vec"] > 2 * problem.estimate(tiling).pipes["vec"]


def wrong(chip, said, names, **options):
    """Each instruction takes 200 repeats, and its write overlaps its source's banks."""

    def kernel(core):
        x, y = (core.allocate(name, 200 * 256 + 32).span(np.float32, 200 * 64) for name in "xy")
        for name in names:
            core.map(np.negative, y, x, name=name)

    work = Work(1, (Phase(1, 1, vector=said),))
    return disagreement(work, record(Launch(kernel, (), (), 1), chip), chip, **options)


def priced(chip, names):
    return sum((instruction(chip, name, 4, 200, 200 * 256 + 32, 0) for name in names), NOTHING)


@pytest.mark.parametrize("chip", [A2, A5], ids=["2201", "3510"])
def test_unnamed_instructions_must_still_be_counted(chip):
    one = elementwise(chip, 200, 200 * 256 + 32, 0)
    assert wrong(chip, one, ["Exp"]) is None
    assert wrong(chip, one * 5, ["Exp"] * 5) is None
    assert "vector_call" in wrong(chip, one, ["Exp"] * 5)
    assert wrong(chip, one * 5, ["Exp"]) is not None
    assert wrong(chip, one, ["Exp"], needs_names=True) is not None


@pytest.mark.parametrize("name", ["Exp", "Select"])
def test_a_row_that_the_work_names_is_checked(name):
    once, always = [name, *["Abs"] * 4], [name] * 5
    assert wrong(A2, priced(A2, once), once) is None
    for said, issued in ((once, always), (always, once), (once, ["Abs"] * 5)):
        assert wrong(A2, priced(A2, said), issued) is not None
