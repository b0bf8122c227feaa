from dataclasses import replace

import numpy as np
import pytest

from autotune import CaseError, Chip, KernelFault, Problem, TilingError, tune
from autotune.search.checking import decoded, mismatch
from operators.case import Call
from operators.transpose import OPERATOR
from operators.transpose.case import TransposeCase
from operators.transpose.templates.gather.heuristic import Gate
from operators.transpose.templates.gather.layout import ORDERS, spell_order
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


@pytest.mark.parametrize(
    ("shape", "perm", "message"),
    [
        ((4, 4), (0, -2), "repeats axis 0"),
        ((), (), "rank 0"),
        ((4, 0), (1, 0), "empty tensor"),
        ((4, 5, 6), (1, 0), "2 entries, but x has rank 3"),
        ((4, 5), (0, -3), "names axis -3"),
        ((2**20, 2**20), (1, 0), r"reach 2\^40"),
    ],
)
def test_invalid_cases_say_why(shape, perm, message):
    with pytest.raises(CaseError, match=message):
        transpose(shape, perm)


def test_a_profile_row_gives_a_perm_only_where_its_shapes_settle_it():
    def perm(shape, out_shape, **attributes):
        call = Call((shape, (len(shape),)), ("float16", "int32"), (out_shape,), attributes)
        return OPERATOR.keywords(call)["perm"]

    assert perm((1024, 12, 512), (12, 512, 1024)) == (1, 2, 0)
    assert perm((1, 5, 1, 7), (7, 1, 1, 5)) == (3, 0, 2, 1)
    assert perm((6, 6), (6, 6), dims=[1, 0]) == [1, 0]
    with pytest.raises(CaseError, match="1,0 or 0,1"):
        perm((6, 6), (6, 6))
    with pytest.raises(CaseError, match="no perm gives"):
        perm((6, 5), (6, 6))


def test_negative_perm_entries_count_from_the_end():
    assert transpose((3, 4, 5), (-1, 0, -2)) == transpose((3, 4, 5), (2, 0, 1))


@pytest.mark.parametrize("dtype", TransposeCase.DTYPES)
def test_every_dtype_moves_its_bits(dtype):
    problem = transpose((37, 3, 21), (2, 1, 0), dtype)
    for tiling in problem.sample(4):
        assert mismatch(problem, tiling) is None


@pytest.mark.parametrize(
    ("shape", "perm", "dtype"),
    [((7168, 1024), (1, 0), "float16"), ((521, 78, 197), (2, 0, 1), "int16")],
)
def test_an_overflowing_tile_is_repaired_by_the_next_factor_that_fits(shape, perm, dtype):
    problem = transpose(shape, perm, dtype)
    result = tune(problem, trials=1)
    assert (result.verdict, result.heuristic.fault.partition(":")[0]) == ("repaired", "ub_overflow")
    with pytest.raises(KernelFault, match="buffer 'tile'"):
        problem.emulate(result.heuristic)
    factor = result.baseline.knobs["out_factor"]
    assert factor < result.heuristic.knobs["out_factor"]
    with pytest.raises(TilingError, match="bytes of UB"):
        problem.tiling(out_factor=factor + 1)


def test_a_huge_ub_overruns_the_16_bit_indices():
    chip = Chip.load("Ascend950PR_9589", ub_bytes=2**20, cores=8)
    problem = Problem("transpose", shape=(25558, 49), perm=(1, 0), dtype="int8", chip=chip)
    assert problem.heuristic().fault.startswith("instruction_limit: ")
    assert mismatch(problem, problem.heuristic())
    assert mismatch(problem, problem.baseline()) is None


def gather(problem, **knobs):
    defaults = {knob.name: knob.least for knob in problem.template("gather").knobs}
    return problem.tiling(template="gather", **defaults | knobs)


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"in_factor": 300, "out_factor": 128}, r"need \d+ bytes of UB"),
        ({"in_factor": 64, "out_factor": 64, "data_bytes": 8160}, "the tile needs 8192"),
        ({"out_factor": 64, "index_bytes": 96}, "the tile needs 128"),
        ({"out_factor": 4096}, "load's block count is 4096"),
        ({"in_factor": 4097}, "in_factor is 4097, over the limit of 4096"),
        ({"in_axes": 2, "in_factor": 2}, "cut the same axis"),
        ({"in_axes": 2, "out_axes": 2}, "needs all 4096 of that axis"),
        ({"grid_order": 11}, "each digit from 1 to 2 once"),
        ({"in_factor": 64, "out_factor": 64, "cores": 64, "core_tiles": 66}, "but the last"),
    ],
)
def test_illegal_gather_knobs_name_the_rule(knobs, message):
    with pytest.raises(TilingError, match=message):
        gather(transpose((4096, 4096), (1, 0)), **knobs)


def test_a_cut_factor_may_not_span_its_axis():
    problem = transpose((6, 202), (1, 0), "int64")
    knobs = {"out_cut": 1, "in_cut": 1, "in_factor": 181, "out_factor": 6, "cores": 2}
    with pytest.raises(TilingError, match="padding as data"):
        problem.tiling(template="cut_twice", **knobs)
    assert mismatch(
        problem, problem.template("cut_twice").tiling(problem.case, problem.chip, knobs)
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_core_split_is_right_and_is_recovered(seed):
    rng = np.random.default_rng(seed)
    problem = transpose((3, 5, 4, 2, 7, 3), (5, 4, 3, 2, 1, 0), "int8")
    axes = problem.case.axes
    orders = {name: spell_order(rng.permutation(axes.rank)) for name in ORDERS}
    tiling = gather(problem, in_axes=2, out_axes=2, in_factor=2, out_factor=2, **orders)
    tiling = problem.tiling(**tiling.knobs | {"cores": 5, "core_tiles": 1 + seed % 3})
    assert mismatch(problem, tiling) is None
    assert problem.tiling(**problem.knobs_of(decoded(problem, tiling))) == tiling


def test_the_least_buffers_are_exact():
    problem = transpose((45, 7, 70), (2, 1, 0))
    tiling = gather(problem, out_axes=2, in_factor=33, out_factor=4)
    problem.emulate(tiling)
    for name in ("data_bytes", "index_bytes"):
        struct = replace(tiling.struct, **{name: getattr(tiling.struct, name) - 32})
        with pytest.raises(KernelFault, match="leaves the UB buffer"):
            problem.emulate(replace(tiling, struct=struct))


def test_lanes_a_whole_bank_period_apart_collide_in_both_models():
    problem = transpose((4096, 4224), (1, 0))
    colliding, spread = (gather(problem, in_factor=n, out_factor=128, cores=64) for n in (128, 132))
    for model in (problem.estimate, problem.emulate):
        assert model(colliding).pipes["vec"] > 20 * model(spread).pipes["vec"]


def test_a_second_wave_is_the_vendors_alone():
    problem = transpose((17, 241), (1, 0), "float32")
    assert problem.baseline().block_dim == 65
    assert max(tiling.block_dim for tiling in problem.sample(200)) <= 64


@pytest.mark.parametrize(
    ("shape", "perm"), [((4096, 4096), (1, 0)), ((512, 300, 6), (1, 0, 2))], ids=["gated", "fixed"]
)
def test_gather_is_searched_where_the_vendor_passes_it_over(shape, perm):
    result = tune(transpose(shape, perm), trials=6)
    assert result.notes["gather template"] != "taken"
    assert result.tuned.knobs["template"] == "gather"


@pytest.mark.parametrize(
    ("shape", "perm"),
    [((363, 367, 373), (2, 0, 1)), ((32, 8, 7, 8, 7, 96), (0, 1, 3, 2, 4, 5)), ((10**8,), (0,))],
)
def test_the_models_agree(shape, perm):
    problem = transpose(shape, perm)
    tilings = problem.sample(20)
    ratios = [problem.estimate(t).time_us / problem.emulate(t).time_us for t in tilings]
    assert np.median(np.abs(np.log(ratios))) < 0.1


# Transpose on Ascend 950PR, from tasks/metadata/950pr.json of hicann/cann-bench@042608e.
MEASURED_US = [
    ((2, 7, 256, 256), (0, 1, 3, 2), "bfloat16", 15.87),
    ((1023, 1023), (1, 0), "float16", 28.78),
    ((2, 9, 256, 256), (0, 2, 3, 1), "int16", 10.45),
    ((1537, 769), (1, 0), "bfloat16", 24.12),
    ((2, 511, 7, 127), (0, 2, 1, 3), "float32", 13.31),
    ((1009, 1021), (1, 0), "float32", 12.935),
    ((255, 8193), (1, 0), "bfloat16", 11.88),
    ((3, 7, 13, 4001), (0, 3, 1, 2), "float32", 8.75),
    ((3, 7, 11, 13, 1013), (4, 3, 2, 1, 0), "int64", 176.53),
    ((4096, 4096), (1, 0), "bfloat16", 75.8),
    ((363, 367, 373), (2, 0, 1), "int32", 460.62),
    ((4096, 8192), (1, 0), "int64", 542.95),
    ((8192, 8192), (1, 0), "int32", 562.85),
    ((2, 511, 2049), (2, 1, 0), "float16", 222.46),
]


def test_the_vendors_tilings_stay_near_the_timings_that_the_engines_are_fitted_to():
    problems = [transpose(*case) for *case, _ in MEASURED_US]
    predicted = np.array([problem.emulate(problem.heuristic()).time_us for problem in problems])
    ratios = predicted / [row[-1] for row in MEASURED_US]
    assert np.median(np.abs(ratios - 1)) <= 0.2
    assert np.maximum(ratios, 1 / ratios).max() <= 2.5
