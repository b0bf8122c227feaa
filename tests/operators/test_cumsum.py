from dataclasses import replace

import numpy as np
import pytest

from autotune import CaseError, Chip, KernelFault, Problem, TilingError, tune
from autotune.core.limits import Limits
from autotune.core.settings import Settings
from autotune.search.checking import decoded, mismatch
from cost_models.copies import MAX_BURSTS
from operators.cumsum.templates.floats.rounds import most_bursts
from operators.knobs import select
from tests.reference import check_kernel_run, launch_of, lines, problem_of

RUNS = lines("kernel_runs", "cumsum")


def cumsum(shape, dtype="float32", **keywords):
    return Problem("cumsum", shape=shape, axis=1, dtype=dtype, **keywords)


def leaves(value):
    if not isinstance(value, dict):
        return [value]
    return [leaf for part in value.values() for leaf in leaves(part)]


def error_of(problem, tiling):
    rounding = problem.operator.rounding(problem.case)
    inputs = rounding.inputs(problem.case, np.random.default_rng(0))
    outputs = problem.emulate(tiling, inputs).outputs
    return rounding.errors(problem.case, inputs, outputs)["prefix sums"]


@pytest.mark.parametrize("line", lines("vectors", "cumsum"))
def test_heuristic_is_the_vendors(line):
    if "fields" not in line or 0 in line["case"]["shape"]:
        with pytest.raises(CaseError):
            problem_of(line).heuristic()
        return
    problem = problem_of(line)
    tiling, baseline = problem.heuristic(), problem.baseline()
    flat = {
        name: leaves(value) if isinstance(value, dict) else value
        for name, value in tiling.fields.items()
        if not isinstance(value, dict) or any(leaves(value))
    }
    assert launch_of(tiling) == launch_of(line)
    assert list(flat.items()) == list(line["fields"].items())
    assert tiling.schedule_mode == (line["tiling_key"] in (1101, 1102, 1111, 1112, 11002))
    assert (tiling.fault is not None) == (line["status"] == "fault") == (baseline != tiling)
    assert tiling.hazard is None or tiling.race
    assert problem.broken_rule(problem.template(baseline.knobs["template"]), baseline.knobs) is None
    assert problem.estimate(baseline).counts.items() <= problem.emulate(baseline).counts.items()


@pytest.mark.parametrize("line", RUNS)
def test_kernel_runs(line):
    check_kernel_run(line)
    problem = problem_of(line)
    tiling = problem.decode(bytes.fromhex(line["data"]), **launch_of(line))
    assert tiling.schedule_mode == line["schedule_mode"]
    if line["verdict"] == "exact":
        assert problem.estimate(tiling).counts == line["counts"]


@pytest.mark.parametrize(
    ("shape", "dtype"), [((8, 50257), "float16"), ((40, 4196), "float32"), ((40, 4099), "float32")]
)
def test_a_reverse_tile_of_one_piece_is_repaired_by_two(shape, dtype):
    problem = cumsum(shape, dtype, reverse=True)
    vendor, baseline = problem.heuristic(), problem.baseline()
    assert vendor.fault.startswith("reverse_unfolded_tile: ")
    assert all(mismatch(problem, vendor, seed) for seed in range(2))
    assert mismatch(problem, baseline) is None
    changed = [name for name, value in baseline.fields.items() if value != vendor.fields[name]]
    assert all(name.endswith("TailUbFoldPara") for name in changed)
    assert tune(problem, trials=2).verdict == "repaired"


def test_a_row_size_that_wraps_is_repaired_by_strips():
    problem = cumsum((64, 1, 2**30))
    assert problem.heuristic().fault.startswith("row_size_overflow: ")
    with pytest.raises(KernelFault):
        problem.emulate(problem.heuristic())
    assert tune(problem, trials=2).verdict == "repaired"


def test_a_case_that_crashes_the_vendor_still_has_a_baseline():
    problem = cumsum((64, 2, 2**29))
    with pytest.raises(CaseError, match="crashes on this valid case"):
        problem.heuristic()
    assert problem.emulate(problem.baseline()).counts["store_bytes"] == 2**38


@pytest.mark.parametrize("dtype", ["float16", "int32"])
def test_a_scalar_is_one_row(dtype):
    problem = Problem("cumsum", shape=(), axis=-1, dtype=dtype, exclusive=True)
    assert tune(problem, full_check=True).value_check == "passed on the whole case"


@pytest.mark.parametrize(
    ("flags", "sums"),
    [
        ({}, [1, 3, 6]),
        ({"exclusive": True}, [0, 1, 3]),
        ({"reverse": True}, [6, 5, 3]),
        ({"exclusive": True, "reverse": True}, [5, 3, 0]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_flags(flags, sums, dtype):
    problem = cumsum((1, 3), dtype, **flags)
    (y,) = problem.emulate(problem.heuristic(), [np.array([[1, 2, 3]], dtype)]).outputs
    assert y.tolist() == [sums]


def test_barriers_are_counted_and_priced():
    slow = Chip.load("Ascend950PR_9589", barrier=1.5)
    for dtype, barriers in (("float32", 6), ("int32", 2)):
        usual, slowed = (cumsum((1, 40000, 64), dtype, chip=chip) for chip in (None, slow))
        run = usual.emulate(usual.heuristic())
        assert run.counts["barriers"] == barriers
        assert slowed.emulate(usual.heuristic()).time_us == pytest.approx(run.time_us + barriers)


@pytest.mark.parametrize("with_values", [False, True])
def test_a_core_that_skips_the_barriers_faults(with_values):
    problem = cumsum((1, 64, 8))
    tiling = problem.tiling(block_r=16, tile_r=4)
    inputs = problem.case.random_inputs(np.random.default_rng(0)) if with_values else None
    with pytest.raises(KernelFault, match="one core passes 2 and another 0"):
        problem.emulate(replace(tiling, block_dim=5), inputs)


def test_a_barrier_over_more_blocks_than_cores_faults():
    tiling = cumsum((1, 1000, 64)).heuristic()
    with pytest.raises(KernelFault, match="waits for 64 cores, but the chip has 56"):
        cumsum((1, 1000, 64), chip="Ascend950PR_9579").emulate(tiling)


def test_only_the_vendor_passes_the_documented_bursts():
    problem = cumsum((8, 256000))
    assert most_bursts(problem.baseline().struct) > MAX_BURSTS
    assert (
        "4095 are documented"
        in problem.operator.notes(problem.case, problem.chip)["vendor's tiling"]
    )
    template = problem.template("two_way")
    *_, splits = Limits(problem, Settings()).tables(template)
    for row in range(0, len(splits["block_r"]), 7):
        tiling = template.tiling(problem.case, problem.chip, select(splits, row))
        assert 0 < most_bursts(tiling.struct) <= MAX_BURSTS


def test_the_space_has_every_key():
    chip = Chip.load("Ascend950PR_9589", cores=4)
    problems = [cumsum((2, 300, 3), dtype, chip=chip) for dtype in ("float32", "int32")]
    keys = {tiling.tiling_key for problem in problems for tiling in problem.sample(300)}
    assert keys == set(problems[0].operator.structs)


@pytest.mark.parametrize("template", ["one_way", "two_way"])
def test_floats_are_added_in_sklansky_order_across_tiles_and_cores(template):
    def tree(x):
        if len(x) == 1:
            return x
        low, high = tree(x[: len(x) // 2]), tree(x[len(x) // 2 :])
        return np.concatenate([low, high + low[-1]])

    problem = cumsum((1, 1024))
    tile = {
        "one_way": {"block_n": 1, "tile_n": 1, "tile_m": 1, "m_fold": 1},
        "two_way": {"min_fold_rows": 8},
    }
    tiling = problem.tiling(template=template, block_r=256, tile_r=32, **tile[template])
    x = np.random.default_rng(0).random((1, 1024), np.float32)
    (y,) = problem.emulate(tiling, [x]).outputs
    assert np.array_equal(y[0], tree(x[0]))
    assert not np.array_equal(y, x.cumsum(axis=1))


def test_each_cross_core_round_rounds_16_bit_sums():
    problem = cumsum((1, 2048, 8), "bfloat16")
    whole = problem.tiling(
        block_r=2048, tile_r=512, fold=4, min_fold_rows=8, spare_cores=0, template="two_way"
    )
    split = problem.tiling(**whole.knobs | {"block_r": 32, "tile_r": 32, "min_fold_rows": 8})
    assert error_of(problem, whole) <= 2**-8 < error_of(problem, split)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((4, 128256), "float16"), ((2, 8192, 1000), "bfloat16"), ((6400, 10), "float32")],
)
def test_a_probe_keeps_the_key_and_the_rounds(shape, dtype):
    problem = cumsum(shape, dtype)
    tilings = [problem.baseline(), *problem.sample(3)]
    rounding = problem.operator.rounding(problem.case)
    case, choices = rounding.probe(problem.case, problem.chip, [tiling.knobs for tiling in tilings])
    probe = problem.with_case(case)
    for tiling, knobs in zip(tilings, choices, strict=True):
        small = probe.tiling(**knobs)
        assert (small.tiling_key, small.struct.r_cores) == (
            tiling.tiling_key,
            tiling.struct.r_cores,
        )
        assert 0 < error_of(probe, small) < 4 * rounding.tolerance(case)


def test_integers_do_not_round():
    problem = cumsum((4, 100), "int64")
    assert problem.operator.rounding(problem.case) is None


def test_mismatch_allows_rounding_only_where_sums_round():
    problem = cumsum((1, 5000, 4), "float16")
    case, rng = problem.case, np.random.default_rng(0)
    real = problem.operator.rounding(case).inputs(case, rng)
    (y,) = problem.emulate(problem.baseline(), real).outputs
    assert not np.array_equal(y, *case.reference(real))
    assert case.mismatch(real, (y,)) is None
    assert "rounding cannot explain" in case.mismatch(real, (y * np.float16(1.02),))
    assert case.mismatch(real, (y * np.float16("nan"),))
    exact = case.random_inputs(rng)
    (y,) = case.reference(exact)
    y[0, 7, 0] = np.nextafter(y[0, 7, 0], np.float16(0))
    assert case.mismatch(exact, (y,)).startswith("1 of the 20000")


def test_a_small_ub_falls_back_to_plain_tiles():
    problem = cumsum((4, 3000, 2), "int64", chip=Chip.load("Ascend950PR_9589", ub_bytes=8192))
    with pytest.raises(CaseError, match="finds no tile"):
        problem.heuristic()
    assert mismatch(problem, decoded(problem, problem.baseline())) is None


@pytest.mark.parametrize(
    ("shape", "dtype", "knobs", "message"),
    [
        ((64, 32000), "float32", {"tile_m": 2, "m_fold": 1}, "tile_m 2 must not pass m_fold 1"),
        ((64, 32000), "float32", {"tile_r": 4000}, r"need \d+ bytes of UB"),
        ((64, 32000), "float32", {"block_r": 16000}, "a split R needs block_m 1"),
        ((64, 32000), "float32", {"spare_cores": 1}, "needs a split R"),
        ((8, 256000), "float16", {"fold": 8}, "128 lanes"),
        ((8, 256000), "float16", {"tile_r": 1000}, "power of two, not 1000"),
        ((8, 256000), "float16", {"block_r": 16000}, "128, over the limit of 64"),
        ((1, 8192, 64), "int32", {"tile_n": 32}, "outside 64 to 64"),
        ((1, 8192, 64), "int32", {"tile_r": 100}, "not a multiple of tile_r"),
        ((100, 8, 40), "int32", {"tile_m": 2}, "two rows of 40"),
        ((100, 8, 40), "float32", {"template": "gathers"}, "integer types, not float32"),
    ],
)
def test_illegal_knobs_name_the_rule(shape, dtype, knobs, message):
    with pytest.raises(TilingError, match=message):
        cumsum(shape, dtype).tiling(**knobs)
