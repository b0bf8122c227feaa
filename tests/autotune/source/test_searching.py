"""Kernels from source are priced as Python kernels are, and only a sound setting wins."""

import itertools
import pickle
import runpy
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from autotune import Kernel, KernelFault, Problem, TilingError, tune
from operators.source import compiler

ADD = runpy.run_path(str(Path(__file__).parents[3] / "examples/add/autotune_add.py"))["OPERATOR"]


def problem(folder, shape, dtype="float32", **attrs):
    return Problem(Kernel.load(folder), shape=shape, dtype=dtype, **attrs)


@pytest.mark.parametrize("shape", [(8, 2048), (8, 65536), (64, 16384)])
def test_add_costs_what_its_python_twin_does(copied, shape):
    twin, ours = (
        Problem(ADD, shape=shape, dtype="float16"),
        problem(copied("add"), shape, "float16"),
    )
    theirs, cost = twin.emulate(twin.baseline()), ours.emulate(ours.baseline())
    counted = [f"{way}{what}" for way in ("load", "store") for what in ("s", "_bursts", "_bytes")]
    assert [cost.counts[name] for name in counted] == [theirs.counts[name] for name in counted]
    assert cost.time_us == pytest.approx(theirs.time_us, rel=0.03)
    assert ours.baseline().fields == {"tiling": twin.baseline().fields}


def test_two_buffers_overlap_what_one_cannot(copied):
    add = problem(copied("add"), (8, 65536), "float16")
    one, two = (add.emulate(add.tiling(BUFFER_NUM=n, ROUNDS=16 // n)) for n in (1, 2))
    assert one.counts["loads"] == two.counts["loads"]
    assert one.time_us > 1.3 * two.time_us


def test_values_are_those_of_numpy_from_knobs_and_from_bytes(copied):
    norm = problem(copied("row_norm"), (100, 37), "float16", epsilon="0.25")
    inputs = norm.case.random_inputs(np.random.default_rng(1))
    tiling = norm.tiling(MOST_ROWS=2, cores=7)
    assert (tiling.block_dim, tiling.fields["tileRows"], tiling.fields["epsilon"]) == (7, 2, 0.25)
    launch = {
        name: getattr(tiling, name) for name in ("tiling_key", "block_dim", "workspace_bytes")
    }
    for each in (tiling, norm.decode(tiling.to_bytes(), **launch)):
        (y,) = norm.emulate(each, inputs).outputs
        np.testing.assert_allclose(y, norm.case.reference(inputs)[0], rtol=2e-3, atol=1e-3)
    with pytest.raises(KernelFault, match=r"row_norm.cpp:\d+: core 6: .* of x"):  # 105 rows
        norm.emulate(norm.decode(b"i" + tiling.to_bytes()[1:], **launch), inputs)
    assert pickle.loads(pickle.dumps(norm)).tiling(MOST_ROWS=2, cores=7) == tiling


def test_a_host_constant_changes_with_no_build(copied):
    norm = problem(copied("row_norm"), (4800, 64), "float16")
    norm.baseline()
    asked = compiler.program
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiler, "program", lambda *given: pytest.fail("it built") or asked(*given))
        assert [norm.tiling(MOST_ROWS=n).fields["tileRows"] for n in (3, 50)] == [3, 50]


def test_a_setting_that_leaves_output_unwritten_never_wins(copied):
    add = problem(copied("scaled_add"), (1024, 1024), "float16")
    with pytest.raises(TilingError, match="bytes of z are left unwritten"):
        add.tiling(USE_CORE_NUM=48, TILE_LENGTH=16384)
    result = tune(add)
    assert (result.verdict, result.rejected[0].reason) == ("faster", "left output unwritten")
    for knobs in (trial.tiling.knobs for trial in result.trials):
        assert 2**20 % (knobs["USE_CORE_NUM"] * knobs["TILE_LENGTH"]) == 0
    assert len(tune(add, trials=9).trials) == 9  # however many are rejected on the way


def test_an_unsound_tiling_is_repaired_or_the_case_is_unsupported(copied):
    repaired = tune(problem(copied("scaled_add"), (3, 4096), "float16"), trials=4)
    assert repaired.verdict == "repaired"
    assert "8192 of the 24576 bytes of z are left unwritten" in repaired.vendor_problem
    assert (
        3 * 4096 % (repaired.tuned.knobs["USE_CORE_NUM"] * repaired.tuned.knobs["TILE_LENGTH"]) == 0
    )
    assert tune(problem(copied("scaled_add"), (5000,), "float16")).verdict == "unsupported"


@pytest.mark.parametrize(
    ("kernel", "changes", "shape", "knobs"),
    [
        ("row_norm", ("to = 64", "to = 6"), (333, 100), {"MOST_ROWS": range(1, 7)}),
        (
            "center",
            ("from = 512, to = 65536, step = 512", "from = 2048, to = 12288, step = 2048"),
            (90001,),
            {"TILE_BYTES": range(2048, 12289, 2048)},
        ),
    ],
)
def test_the_search_finds_the_best_of_a_small_space(copied, kernel, changes, shape, knobs):
    small, best_us = problem(copied(kernel, "kernel.toml", *changes), shape), np.inf
    space = {"cores": range(1, 49), "BUFFER_NUM": (1, 2), **knobs}
    for values in itertools.product(*space.values()):
        with suppress(TilingError):
            tiling = small.tiling(**dict(zip(space, values, strict=True)))
            best_us = min(best_us, small.emulate(tiling).time_us)
    result = tune(small)
    assert result.ranked[0].emulated_us <= 1.02 * best_us
    assert len({trial.tiling for trial in result.trials}) == len(result.trials) <= 128


@pytest.mark.parametrize("sampler", ["guided", "tpe", "cmaes"])
def test_limits_hold_with_any_sampler(copied, sampler):
    norm = problem(copied("row_norm"), (4800, 64), "float16")
    result = tune(norm, sampler=sampler, trials=10, max_cores=12, knobs={"MOST_ROWS": "2..8"})
    assert (result.verdict, len(result.trials)) in {
        ("limited", 10),
        ("faster", 10),
        ("uncertain", 10),
    }
    for tiling in (trial.tiling for trial in result.trials[1:]):
        assert tiling.block_dim <= 12
        assert 2 <= tiling.knobs["MOST_ROWS"] <= 8


def test_the_winner_is_run_for_values(copied):
    result = tune(problem(copied("faults"), (48, 4096), fault=5, past=256))
    assert result.tuned.knobs["TILE"] == 256
    assert result.value_check == "passed against your tiling on the whole case"
    assert (
        "elements are wrong: y[0, 0] is"
        in {r.reason: r.example for r in result.rejected}["gave wrong values"]
    )


def test_a_reference_shows_that_the_baseline_is_wrong(copied):
    folder = copied(
        "faults", "kernel.toml", "time_limit_s", 'reference = "r.py:twice"\ntime_limit_s'
    )
    (folder / "r.py").write_text("def twice(x):\n    return 2 * x\n")
    result = tune(problem(folder, (48, 1024), fault=5, past=64), trials=3)
    assert (result.verdict, result.tuned.knobs["TILE"]) == ("repaired", 64)
    assert "in the reference" in result.vendor_problem
    assert sorted(path.name for path in folder.iterdir()) == ["faults.cpp", "kernel.toml", "r.py"]


def test_a_trace_that_follows_values_is_taken_from_a_value_run(copied):
    plain, choosy = (problem(copied("faults"), (48, 4096), fault=n) for n in (0, 7))
    inputs = choosy.case.random_inputs(np.random.default_rng(0))
    never, always = (
        choosy.emulate(choosy.baseline(), [np.full_like(inputs[0], n)]) for n in (0, 2)
    )
    issued = choosy.emulate(choosy.baseline()).counts["issued"]
    assert plain.emulate(plain.baseline()).counts["issued"] < never.counts["issued"] < issued
    assert issued < always.counts["issued"]


@pytest.mark.parametrize(("fault", "topic"), [(6, "unwritten"), (9, "cleared")])
def test_what_no_setting_changes_is_taken_as_meant_and_noted(copied, fault, topic):
    result = tune(problem(copied("faults"), (48, 4096), fault=fault), trials=6)
    assert (result.verdict, list(result.notes)) == ("faster", [topic])


def test_a_large_case_is_checked_on_a_smaller_one(copied, monkeypatch):
    monkeypatch.setattr("operators.source.bench.WHOLE_CHECK_BYTES", 2**20)
    result = tune(problem(copied("row_norm"), (4001, 256), "float16"), trials=4)
    assert result.value_check == "passed against the reference on a smaller case: 501x256 float16"


def test_a_race_that_the_baseline_lacks_cannot_win(copied):
    ordered = "in.EnQue(tile);\n        tile = in.DeQue<float>();"
    folder = copied("faults", "faults.cpp", ordered, f"if (TILE < 1024) {{ {ordered} }}")
    copied("faults", "kernel.toml", "time_limit_s", "auto_sync = false\ntime_limit_s")
    result = tune(problem(folder, (48, 4096)), trials=8)
    assert result.tuned.knobs["TILE"] == 512
    assert (
        "with TILE 1024, faults.cpp:"
        in {r.reason: r.example for r in result.rejected}["with a new hazard"]
    )


LISTS = """#include "kernel_operator.h"
using namespace AscendC;
__global__ __aicore__ void gather_rows(GM_ADDR tables, GM_ADDR index, GM_ADDR y, uint32_t cols) {
    ListTensorDesc list(reinterpret_cast<__gm__ void*>(tables));
    GlobalTensor<int32_t> indexGm;
    GlobalTensor<float> from, to;
    indexGm.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(index));
    from.SetGlobalBuffer(list.GetDataPtr<float>(indexGm.GetValue(GetBlockIdx())));
    to.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
    TPipe pipe;
    TBuf<TPosition::VECCALC> room;
    pipe.InitBuffer(room, cols * sizeof(float));
    DataCopy(room.Get<float>(), from, cols);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to[GetBlockIdx() * cols], room.Get<float>(), cols);
}
"""


def test_a_list_of_tensors_and_indices_into_it(tmp_path):
    (tmp_path / "k.cpp").write_text(LISTS)
    (tmp_path / "r.py").write_text(
        "def rows(tables, index):\n    return __import__('numpy').stack(tables)[index]\n"
    )
    (tmp_path / "kernel.toml").write_text(
        """source = "k.cpp"
        launch = "gather_rows<<<rows, nullptr, nullptr>>>(tables, index, y, cols)"
        axes = ["rows", "cols"]
        reference = "r.py:rows"
        [inputs]
        tables = { shape = ["cols"], copies = "n" }
        index = { shape = ["rows"], dtype = "int32", fill = { from = 0, to = "n - 1" } }
        [outputs]
        y = {}
        [attrs]
        n = 3"""
    )
    result = tune(problem(tmp_path, (20, 64), n=5))
    assert (result.verdict, len(result.problem.case.inputs)) == ("tie", 6)
    assert result.value_check == "passed against the reference on the whole case"
