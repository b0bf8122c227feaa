import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from autotune import Problem
from studies.silicon.fit_calls import PRIORS, scalar_cycles
from studies.silicon.source_runs import CHIP, read_source_runs, replayed_kernel, source_scores

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

PAGE = (Path(__file__).parents[2] / "docs/accuracy.md").read_text("utf-8")
LONGEST_US = 700
"""The longer runs take most of the time to trace, and have the errors of the shorter ones."""


@pytest.fixture(scope="module")
def runs():
    return read_source_runs(LONGEST_US)


def test_the_shipped_parameters_give_the_stated_errors(runs):
    scores = source_scores(runs, [run.emulated_us() for run in runs])
    whole = scores.pop("all")
    assert whole.pairs_right == whole.pairs_apart > 0
    assert len(scores) == 8
    for kernel, score in scores.items():
        row = re.search(rf"^\| `{kernel}` \|.*?\| ([\d.]+)% \| ([\d.]+)x \|", PAGE, re.M)
        assert score.median_error == pytest.approx(float(row[1]) / 100, abs=0.005), kernel
        assert score.worst_factor == pytest.approx(float(row[2]), abs=0.01), kernel


def test_the_scalar_unit_is_as_busy_as_the_profiles_say(runs):
    shipped = {parameter.name: parameter.value for parameter in CHIP.parameters}
    values = np.array([shipped.get(prior.name, prior.value) for prior in PRIORS])
    ratios = [scalar_cycles(run, values) / run.scalar_cycles for run in runs if run.scalar_cycles]
    assert ratios == pytest.approx([1] * 20, abs=0.16)


@pytest.mark.parametrize(
    ("name", "shape", "reference"),
    [
        ("div", (64, 256), lambda x, by: x / by[:, None]),
        ("softmax", (5, 32), lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
        ("transpose", (2, 32, 64), lambda x: x.swapaxes(1, 2)),
        ("equal", (16384,), np.equal),
    ],
)
def test_a_replayed_kernel_computes_its_operator(name, shape, reference):
    problem = Problem(replayed_kernel(name), shape=shape, dtype="float16", blocks=2)
    rng = np.random.default_rng(0)
    inputs = [rng.integers(1, 4, tensor.shape).astype("float16") for tensor in problem.case.inputs]
    (result,) = problem.emulate(problem.heuristic(), inputs).outputs
    np.testing.assert_allclose(result, reference(*inputs), rtol=5e-3)
