import numpy as np
import pytest

from autotune import CaseError, KernelFault, Problem, TilingError, tune
from autotune.search.checking import mismatch
from tests.reference import check_kernel_run, launch_of, lines, problem_of


def gather(shape, index_shape, axis, dtype="float32"):
    return Problem("gather_elements", shape=shape, index_shape=index_shape, axis=axis, dtype=dtype)


@pytest.mark.parametrize("line", lines("vectors", "gather_elements"))
def test_heuristic_is_the_vendors(line):
    case = line["case"]
    if line.get("reason", "").startswith("host_hang"):
        normalised = {**line, "case": {**case, "axis": case["axis"] + len(case["shape"])}}
        assert problem_of(line).heuristic() == problem_of(normalised).heuristic()
        return
    if "fields" not in line or 0 in case["index_shape"]:
        with pytest.raises(CaseError):
            problem_of(line)
        return
    problem = problem_of(line)
    tiling = problem.heuristic()
    flat = {name: value for part in tiling.fields.values() for name, value in part.items()}
    assert launch_of(tiling) == launch_of(line)
    assert {name: flat.pop(name) for name in line["fields"]} == line["fields"]
    assert all(value in (0, [0] * 8) for value in flat.values())
    assert (tiling.fault or "").partition(":")[0] == line.get("reason", "").partition(":")[0]
    assert (tiling.hazard or "").partition(":")[0] == line.get("hazard", "")
    if baseline := problem.baseline():
        knobs = baseline.knobs
        assert problem.broken_rule(problem.template(knobs["template"]), knobs) is None
        assert (
            problem.emulate(baseline).counts["loads"] == problem.estimate(baseline).counts["loads"]
        )


@pytest.mark.parametrize("line", lines("kernel_runs", "gather_elements"))
def test_kernel_runs(line):
    check_kernel_run(line)


def test_scratch_overlap_is_repaired_by_a_larger_buffer():
    problem = gather((16384, 8), (64, 8), 0)
    result = tune(problem)
    assert result.verdict == "repaired"
    assert result.baseline.knobs == result.heuristic.knobs
    with pytest.raises(KernelFault, match="buffer 'in'"):
        problem.emulate(result.heuristic)
    assert mismatch(problem, result.baseline) is None


@pytest.mark.parametrize(
    ("shape", "index_shape", "axis", "template"),
    [
        ((64, 100), (32, 10), 1, "batch"),
        ((3, 5, 30000), (3, 4, 200), 2, "x_sliced"),
        ((3, 5, 9, 1), (3, 4, 6, 1), 2, "batch"),
    ],
)
def test_a_shorter_leading_index_axis_is_repaired(shape, index_shape, axis, template):
    problem = gather(shape, index_shape, axis)
    assert problem.heuristic().fault
    assert problem.baseline().knobs["template"] == template
    assert mismatch(problem, problem.baseline()) is None


def test_a_batch_that_would_hang_is_repaired_by_single_rows():
    problem = gather((2, 65537, 4), (2, 65536, 2), 2)
    assert problem.baseline().knobs["template"] == "x_resident"


def test_the_core_that_meets_the_most_gaps_sets_the_time():
    shapes = {"shape": (19, 84, 1000), "index_shape": (19, 15, 5)}
    problem = Problem("gather_elements", **shapes, axis=2, dtype="float16")
    tiling = problem.tiling(template="batch", cores=17, rows_per_step=26)
    inputs = np.zeros(shapes["shape"], np.float16), np.zeros(shapes["index_shape"], np.int32)
    assert problem.emulate(tiling).time_us == pytest.approx(problem.emulate(tiling, inputs).time_us)


def test_a_row_gap_over_32_bits_is_repaired_by_key_0():
    problem = gather((2, 1073745920), (2, 4096), 0)
    with pytest.raises(KernelFault, match="between bursts"):
        problem.emulate(problem.heuristic())
    result = tune(problem)
    assert (result.verdict, result.tuned.tiling_key) == ("repaired", 0)


def test_axes_that_cannot_merge_are_unsupported():
    problem = gather((4, 64, 6, 8), (4, 32, 6, 5), 1)
    assert tune(problem).verdict == "unsupported"
    assert problem.sample(5) == []


def test_groups_may_have_several_rows_and_cores_and_aligned_shares():
    problem = gather((6, 20, 300), (6, 9, 300), 1)
    tiling = problem.tiling(cores=6, groups=2, share_align=128)
    params = tiling.fields["params"]
    assert (params["formerGroupPreDim"], params["formerGroupCoreNum"]) == (3, 3)
    assert (params["formerGroupFormerPostDim"], params["formerGroupTailPostDim"]) == (128, 44)
    assert mismatch(problem, tiling) is None


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"carry_width": 16, "x_carry_width": 15}, "15 does not divide carry_width 16"),
        ({"transpose_slice": 2000}, r"need \d+ bytes of UB, \d+ more"),
        ({"cores": 49}, "49, over the limit of 48"),
        ({"cores": 0}, "cores is 0"),
        ({"colour": 1}, "no knob colour"),
        ({"template": "batch", "rows_per_step": 2}, "every axis after the gather axis"),
    ],
)
def test_illegal_knobs_name_the_rule(knobs, message):
    with pytest.raises(TilingError, match=message):
        gather((8, 4096, 512), (8, 4096, 512), 1).tiling(**knobs)


@pytest.mark.parametrize(
    ("shape", "index_shape", "axis", "dtype", "answer"),
    [
        ((49, 256, 768), (49, 256, 768), 1, "float16", "yes, as key 1"),
        ((65536, 64), (16, 64), 0, "float32", "yes, as key 0"),
        ((64, 256), (64, 8), -1, "float32", "yes, as key 2"),
        ((32, 16384, 2), (32, 128, 2), 1, "float32", "no, it transposes"),
        ((64, 100), (32, 10), 1, "float32", "no, it runs the older"),
    ],
)
def test_aclnn_routing(shape, index_shape, axis, dtype, answer):
    result = tune(gather(shape, index_shape, axis, dtype), trials=1)
    assert result.notes["reached by aclnnGather"].startswith(answer)
