"""The vendor's reference lines: tilings from its host code, and runs of its kernels."""

import json
from pathlib import Path

import numpy as np
import pytest

from autotune import Chip, KernelFault, Problem
from operators.registry import find_operator


def lines(folder, op):
    text = (Path(__file__).parent / "data" / folder / f"{op}.jsonl").read_text()
    return [pytest.param(line, id=line["id"]) for line in map(json.loads, text.splitlines())]


def problem_of(line):
    facts = {
        name: line["platform"][name] for name in ("cores", "ub_bytes", "sys_workspace", "cacheline")
    }
    chip = Chip.load(find_operator(line["op"]).default_chip, **facts)
    return Problem(line["op"], chip=chip, **line["case"])


def launch_of(source):
    get = source.get if isinstance(source, dict) else lambda name: getattr(source, name)
    return {name: get(name) for name in ("tiling_key", "block_dim", "workspace_bytes")}


def check_kernel_run(line):
    """The emulator gives a line's verdict and counts; the heuristic, a vendor line's bytes."""
    problem = problem_of(line)
    tiling = problem.decode(bytes.fromhex(line["data"]), **launch_of(line))
    assert tiling.to_bytes().hex() == line["data"]
    if line["origin"] == "vendor":
        assert problem.heuristic() == tiling
    inputs = problem.case.random_inputs(np.random.default_rng(0))
    try:
        run = problem.emulate(tiling, inputs)
    except KernelFault as fault:
        wrong = str(fault)
    else:
        wrong = problem.case.mismatch(inputs, run.outputs)
    assert (wrong is None) == (line["verdict"] == "exact"), wrong or line["why"]
    if wrong is None:
        for cost in (run, problem.emulate(tiling)):
            assert {name: cost.counts[name] for name in line["counts"]} == line["counts"]
