import pytest

from autotune import CaseError, KernelFault, Problem, TilingError, tune
from autotune.checking import mismatch
from operators.transpose.gather_heuristic import Gate
from tests.reference import check_kernel_run, launch_of, lines, problem_of


def transpose(shape, perm, dtype="float16"):
    return Problem("transpose", shape=shape, perm=perm, dtype=dtype)


@pytest.mark.parametrize("line", lines("vectors", "transpose"))
def test_heuristic_is_the_vendors(line):
    if "fields" not in line:
        with pytest.raises(CaseError):
            problem_of(line)
        return
    problem = problem_of(line)
    tiling, axes = problem.heuristic(), problem.case.axes
    assert {"shape": list(axes.shape), "perm": list(axes.perm)} == line["reduced"]
    notes = problem.operator.notes(problem.case, problem.chip)
    assert notes == {"gather template": Gate[line["gather"].upper()]}
    fields = tiling.fields
    if axes.rank > 5 and tiling.tiling_key != 10006:  # the vendor's host overruns these arrays
        fields = {name: fields[name] for name in line["fields"]}
    assert fields == line["fields"]
    assert launch_of(tiling) == launch_of(line)
    assert bool(tiling.fault) == (line["status"] == "fault")
    baseline = problem.baseline()
    assert (baseline == tiling) == (line["status"] == "ok")
    assert problem.broken_rule(problem.template(baseline.knobs["template"]), baseline.knobs) is None
    analytic, emulated = problem.estimate(baseline).counts, problem.emulate(baseline).counts
    for name in ("loads", "load_bytes", "stores", "store_bursts", "store_bytes"):
        assert analytic[name] == emulated[name]


@pytest.mark.parametrize("line", lines("kernel_runs", "transpose"))
def test_kernel_runs(line):
    check_kernel_run(line)
