import math
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest

from autotune import CaseError, Chip, KernelFault, Problem, TilingError, tune
from autotune.core.limits import Limits
from autotune.core.settings import Settings
from autotune.search.checking import decoded, mismatch
from autotune.search.space import Space
from cost_models.emulator import Launch, emulate
from cost_models.instructions import ops
from operators.jacobi_svd.templates.tournament.schedule import itineraries, stages_for
from operators.knobs import select
from operators.space import is_legal
from tests.reference import check_kernel_run, launch_of, lines, problem_of

FAULT_CODES = {
    "kernel: core count": "cores_not_power_of_two",
    "kernel: 16-bit": "sweep_counter_wraps",
    "host: workspace": "workspace_wraps",
}


def jacobi(*shape, iterations=10, **more):
    return Problem("jacobi_svd", shape=shape, iterations=iterations, **more)


def with_fields(problem, tiling, **fields):
    return decoded(problem, replace(tiling, struct=replace(tiling.struct, **fields)))


def errors(problem, tiling):
    rounding = problem.operator.rounding(problem.case)
    inputs = rounding.inputs(problem.case, np.random.default_rng(0))
    return rounding.errors(problem.case, inputs, problem.emulate(tiling, inputs).outputs)


# The vendor's host and kernel


@pytest.mark.parametrize("line", lines("vectors", "jacobi_svd"))
def test_heuristic_is_the_vendors(line):
    if "fields" not in line or 0 in line["case"]["shape"]:
        with pytest.raises(CaseError):
            problem_of(line).heuristic()
        return
    problem = problem_of(line)
    tiling, baseline = problem.heuristic(), problem.baseline()
    assert launch_of(tiling) == launch_of(line)
    assert list(tiling.fields.items()) == list(line["fields"].items())
    if line["status"] == "ok":
        assert (tiling.fault, baseline) == (None, tiling)
    else:
        (code,) = (code for start, code in FAULT_CODES.items() if line["reason"].startswith(start))
        assert tiling.fault.startswith(f"{code}: ")
        assert baseline != tiling


@pytest.mark.parametrize("line", lines("kernel_runs", "jacobi_svd"))
def test_kernel_runs(line):
    check_kernel_run(line)


@pytest.mark.parametrize(
    ("knobs", "expected"),
    [
        ({}, [13.6522, 13.8537, 11.1051, 12.2968, 6.2659, 10.0907, 7.3064, 5.8045]),
        ({"cores": 1}, [13.6522, 13.8537, 11.1051, 12.2968, 6.2659, 10.0907, 7.3064, 5.8045]),
        (
            {"cores": 1, "bucket_rows": 3},
            [14.4257, 13.3202, 12.3143, 11.6781, 6.3470, 9.7584, 6.8701, 4.9741],
        ),
    ],
)
def test_one_sweep_gives_the_vendor_kernels_values(knobs, expected):
    i, j = np.indices((8, 10))
    a = ((3 * i * i + 5 * j + i * j) % 11 - 5).astype(np.float32)
    problem = jacobi(8, 10, iterations=1)
    _, s, _ = problem.emulate(problem.tiling(**knobs), (a,)).outputs
    assert s == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("matrix", "expected"), [([[2, 1], [1, 2]], [5**0.5] * 2), ([[1, 0], [0, 2]], [1, 2])]
)
def test_equal_norms_and_orthogonal_rows_are_skipped_as_on_the_device(matrix, expected):
    problem = jacobi(2, 2)
    _, s, _ = problem.emulate(problem.heuristic(), (np.float32(matrix),)).outputs
    assert s == pytest.approx(expected)


@pytest.mark.parametrize("knobs", [{}, {"cores": 2, "bucket_rows": 3, "set_spread": 3}])
def test_enough_sweeps_give_numpys_singular_values(knobs):
    problem = jacobi(2, 19, 70)
    a = np.random.default_rng(1).standard_normal((2, 19, 70), np.float32)
    _, s, _ = problem.emulate(problem.tiling(**knobs), (a,)).outputs
    assert s == pytest.approx(np.linalg.svd(a, compute_uv=False), rel=1e-5)


@pytest.mark.parametrize("cores", [1, 2, 8, 64])
def test_a_sweep_pairs_every_two_sets_once(cores):
    plans = itineraries(2 * cores, stages_for(2 * cores), cores)
    met = sorted(pair for plan in plans for pair in plan)
    assert met == list(combinations(range(2 * cores), 2))


def test_pads_change_no_bit():
    problem = jacobi(2, 11, 100, iterations=2)
    inputs = problem.case.random_inputs(np.random.default_rng(0))
    pads = {"w_pad": 40, "u_pad": 72, "record_pad": 24, "scratch_pad": 8}
    plain, padded = (
        problem.emulate(problem.tiling(cores=1, bucket_rows=3, **more), inputs).outputs
        for more in ({}, pads)
    )
    assert all(map(np.array_equal, plain, padded))


# Faults and repairs


@pytest.mark.parametrize(
    "fields",
    [
        {"u_pitch": 72, "record_pitch": 136},
        {"scratch_pitch": 56},
        {"record_pitch": 120},
        {"small_set_rows": 3},
    ],
)
def test_some_broken_fields_stay_in_bounds_but_spoil_the_values(fields):
    problem = jacobi(2, 8, 60, iterations=2)
    tiling = with_fields(problem, problem.tiling(cores=1, bucket_rows=4), **fields)
    assert mismatch(problem, tiling) is not None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sweeps": 65536}, "never ends"),
        ({"variant": 16}, "nothing to do"),
        ({"mask": 32}, "mask of 32"),
        ({"bucket_rows": 9}, "8 lanes"),
        ({"bucket_rows": 0}, "field that is 0|0 bursts"),
        ({"stages": 2**31}, "pairs none"),
        ({"sets": 4}, "unwritten"),
        ({"large_sets": 1, "large_set_rows": 20, "small_set_rows": 0}, "set is empty"),
        ({"w_pitch": 136}, "72 lanes"),
        ({"u_pitch": 68}, "32-byte blocks"),
        ({"w_repeats": 256}, "repeats"),
        ({"ub_bytes": 16384}, "leaves the UB buffer"),
        ({"batch": 4}, "leaves a"),
    ],
)
def test_other_broken_fields_fault_without_values(fields, message):
    problem = jacobi(3, 20, 60)
    with pytest.raises(KernelFault, match=message):
        problem.emulate(with_fields(problem, problem.tiling(cores=1), **fields))


def test_a_core_count_off_a_power_of_two_is_repaired():
    problem = jacobi(12, 64, iterations=1)
    inputs = problem.case.random_inputs(np.random.default_rng(0))
    _, _, v = problem.emulate(problem.heuristic(), inputs).outputs
    with np.errstate(all="ignore"):
        assert np.isclose(np.linalg.norm(v, axis=1), 1).sum() == 8
    result = tune(problem, trials=4)
    assert (result.verdict, result.baseline.knobs["cores"]) == ("repaired", 4)


def test_a_wrapped_workspace_is_repaired_by_asking_for_what_is_used():
    problem = jacobi(4516, 168, 512)
    with pytest.raises(KernelFault, match="leaves workspace"):
        problem.emulate(problem.heuristic())
    baseline = problem.baseline()
    assert baseline.fields == problem.heuristic().fields
    problem.emulate(baseline)
    with pytest.raises(KernelFault, match="leaves workspace"):
        problem.emulate(replace(baseline, workspace_bytes=baseline.workspace_bytes - 1))


@pytest.mark.parametrize("problem", [jacobi(16, 16, iterations=65536), jacobi(2**22, 16, 16)])
def test_counters_that_wrap_in_the_kernel_are_unsupported(problem):
    assert tune(problem).verdict == "unsupported"
    assert problem.sample(3) == []


@pytest.mark.parametrize(("shape", "message"), [((1, 16), "by zero"), ((4, 16384), "refuses")])
def test_the_host_fails_on_some_valid_cases(shape, message):
    problem = jacobi(*shape)
    with pytest.raises(CaseError, match=message):
        problem.heuristic()
    assert (problem.baseline(), problem.sample(3)) == (None, [])


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"cores": 12}, "12 is not a power of two"),
        ({"cores": 64}, "64, over the limit of 48"),
        ({"set_deficit": 2}, "set_deficit is 2"),
        ({"set_spread": 3}, "no 64 sets of 5 or 2 rows add up to 168"),
        ({"bucket_rows": 9}, "9, over the limit of 8"),
        ({"record_pad": 4}, "not a multiple of 8"),
        ({"w_pad": 72}, "tail of a working row is 72"),
        ({"u_pad": 328}, "520, over the limit of 512"),
        ({"scratch_pad": 2048}, r"need \d+ bytes of UB"),
    ],
)
def test_illegal_knobs_name_the_rule(knobs, message):
    with pytest.raises(TilingError, match=message):
        jacobi(168, 512).tiling(**knobs)


# Costs


@pytest.mark.parametrize(("chip", "seconds"), [("Ascend910B2", 0.36), ("Ascend950PR_9589", 0.7)])
def test_shipped_chips_reproduce_the_published_times(chip, seconds):
    problem = jacobi(48, 168, 512, chip=chip)
    for cost in (problem.emulate, problem.estimate):
        assert cost(problem.heuristic()).time_us == pytest.approx(seconds * 1e6, rel=0.1)


@pytest.mark.parametrize("shape", [(288, 22, 22), (4, 96, 384), (64, 8, 4096), (2, 168, 512)])
def test_the_models_agree(shape):
    problem = jacobi(*shape)
    for tiling in problem.sample(6):
        emulated, analytic = problem.emulate(tiling), problem.estimate(tiling)
        assert analytic.time_us == pytest.approx(emulated.time_us, rel=0.05), tiling.knobs
        assert analytic.counts.items() <= emulated.counts.items()


@pytest.mark.parametrize(("batch", "l2"), [(1500, "cold"), (1000, "warm")])
def test_spare_workspace_costs_no_time(batch, l2):
    problem = jacobi(batch, 16, 1000, l2=l2)
    for cost in (problem.emulate, problem.estimate):
        spare, exact = (cost(problem.tiling(spare_workspace=flag)) for flag in (1, 0))
        assert spare.time_us == exact.time_us


def test_a_timing_run_multiplies_out_the_longest_loops():
    problem = jacobi(30000, 168, 512, iterations=65535)
    counts = problem.emulate(problem.baseline()).counts
    assert counts["pairs"] == 30000 * 65535 * math.comb(168, 2)
    assert counts["barriers"] == 65535 * 63


@pytest.mark.parametrize("shape", [(8, 22, 22), (4, 72, 128), (168, 512), (8, 8, 4096)])
def test_what_the_space_drops_does_not_win(shape):
    problem, rng = jacobi(*shape), np.random.default_rng(0)
    (template,) = problem.operator.templates
    ranges = {"set_deficit": (0, shape[-2] // 2), "set_spread": (1, 33), "bucket_rows": (1, 9)}
    table = {name: rng.integers(*span, 400_000) for name, span in ranges.items()}
    table |= {"cores": 2 ** rng.integers(0, 6, 400_000), "spare_workspace": 1}
    for name in ("w_pad", "u_pad", "record_pad", "scratch_pad"):
        table[name] = 8 * rng.integers(0, 17, 400_000) * rng.integers(0, 2, 400_000)
    legal = select(table, is_legal(problem.case, problem.chip, template, table))
    anywhere_us = problem.price_us(template, legal).min()
    (kept,) = Space(Limits(problem, Settings()), problem.baseline()).tables
    assert kept.time_us.min() <= anywhere_us * 1.001


def test_a_64_core_chip_can_use_all_its_cores():
    problem = jacobi(512, 512, chip=Chip.load("Ascend950PR_9589"))
    all_cores, vendor = problem.tiling(cores=64), problem.heuristic()
    assert problem.emulate(all_cores).time_us < problem.emulate(vendor).time_us


# Barriers


def barrier_run(kernel):
    return emulate(Launch(kernel, (), (), block_dim=2), Chip.load("Ascend910B2"))


def test_barriers_line_up_whichever_loops_the_cores_reach_them_through():
    def kernel(core, *, folded):
        for turn in core.loop(9, period=2) if core.index in folded else range(9):
            core.scalar(ops(scalar_op=1000 * ((turn + core.index) % 2)))
            yield core.barrier()

    runs = [barrier_run(partial(kernel, folded=cores)) for cores in ((), (0,), (0, 1))]
    assert [run.counts["barriers"] for run in runs] == [9] * 3
    assert [run.cycles for run in runs] == pytest.approx([runs[0].cycles] * 3)
    # One core or the other is busy in every turn.
    assert runs[0].cycles > 9 * 1000 * Chip.load("Ascend910B2").rates["scalar_op"]


def test_a_missed_barrier_faults():
    def kernel(core):
        for _ in core.loop(1000 + core.index):
            yield core.barrier()

    with pytest.raises(KernelFault, match="1001 and another 1000"):
        barrier_run(kernel)


def test_idle_cores_join_the_barriers_if_the_chip_has_them():
    problem = jacobi(8, 8, iterations=4)
    assert mismatch(problem, replace(problem.heuristic(), block_dim=5)) is None
    with pytest.raises(KernelFault, match="waits for 50 cores"):
        problem.emulate(replace(problem.heuristic(), block_dim=25))


# Convergence


def test_errors_show_convergence_which_the_value_check_ignores():
    early, late = jacobi(16, 16, iterations=2), jacobi(16, 16)
    tolerance = late.operator.rounding(late.case).tolerance(late.case)
    assert mismatch(early, early.heuristic()) is None
    assert min(errors(early, early.heuristic()).values()) > 10 * tolerance
    assert max(errors(late, late.heuristic()).values()) < tolerance


def test_unwritten_rows_have_unbounded_errors():
    problem = jacobi(12, 64, iterations=1)
    assert errors(problem, problem.heuristic())["orthogonality"] > 1e6


@pytest.mark.parametrize("shape", [(64, 16, 64), (288, 22, 22), (48, 168, 512), (2048, 2048)])
def test_a_probe_is_one_small_matrix_with_legal_knobs(shape):
    problem = jacobi(*shape)
    choices = [tiling.knobs for tiling in (problem.heuristic(), *problem.sample(3))]
    case, knobs = problem.operator.rounding(problem.case).probe(problem.case, problem.chip, choices)
    assert case.batch == 1
    assert min(shape[-2], 16) <= case.rows <= 64
    assert case.columns / case.rows == pytest.approx(shape[-1] / shape[-2], rel=0.05)
    for choice, kept in zip(choices, knobs, strict=True):
        assert problem.with_case(case).tiling(**kept).knobs["bucket_rows"] == choice["bucket_rows"]
