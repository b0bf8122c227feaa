import json
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest

from autotune import Problem, tune
from autotune.core.spelling import spans
from autotune.explain import explain, perfetto
from autotune.explain.anatomy import PENALTIES, anatomy
from autotune.search.checking import decoded
from autotune.testing import example_problem, example_tilings
from autotune.views.explanation import as_text
from autotune.views.terminal import laid_out
from cost_models.emulator.timeline import timeline
from operators.registry import all_operators

QUERIES = {"shape": (8, 8400, 256), "index_shape": (8, 300, 256), "axis": 1, "dtype": "float16"}
MASK = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32"]
ROUTER = ["--op", "gather_elements", "--shape", "64x256", "--dtype", "float32", "--axis", "1"]
ROUTER += ["--index-shape", "64x8"]
LAUNCH = ["--tiling-key", 0, "--block-dim", 8, "--workspace-bytes", 2**24]


def mask(elements, dtype="float16"):
    return Problem("not_equal", shape=(elements,), dtype=dtype)


@pytest.mark.parametrize("op", all_operators())
@pytest.mark.parametrize("seed", range(3))
def test_any_tiling_is_explained_and_its_gains_add_up(op, seed):
    problem = example_problem(op, seed)
    for tiling in example_tilings(problem, seed)[:4]:
        explanation = explain(problem, tiling)
        assert explanation.other.cost == problem.emulate(tiling)
        assert sum(g.saved_us for g in explanation.gains) == pytest.approx(explanation.saved_us)
        knobs = explanation.vendor.tiling.knobs
        for gain in explanation.gains:
            knobs |= {name: new for name, (_, new) in gain.changes.items()}
        assert tiling.knobs.items() <= knobs.items()
        assert len(explanation.other.core_us) == tiling.block_dim * problem.operator.cores_per_block
        assert "aiv_mte2_time" in laid_out(as_text(explanation, "typed", [str(problem)]))
        dumped = explain(problem, decoded(problem, tiling))
        assert (dumped.warnings, dumped.other.cost) == ((), explanation.other.cost)


@pytest.mark.parametrize("op", all_operators())
@pytest.mark.parametrize("seed", range(3))
def test_the_timeline_ends_when_the_run_does_and_no_pipe_does_two_things(op, seed):
    problem = example_problem(op, seed)
    for tiling in example_tilings(problem, seed)[:3]:
        for lane in timeline(problem.record(tiling), problem.chip, 3, 10**6):
            tracks = defaultdict(list)
            for each in lane.slices:
                tracks[each.track].append(each)
            for slices in tracks.values():
                assert all(a.end_us <= b.start_us + 1e-9 for a, b in pairwise(slices))
            # The last copy's latency is no pipe's time.
            short_us = problem.emulate(tiling).time_us - max(each.end_us for each in lane.slices)
            assert -1e-6 <= short_us <= problem.chip.rates["copy_latency"] / problem.chip.mhz + 1e-6


def test_a_long_run_has_a_short_trace_and_a_full_one_says_so(monkeypatch):
    problem = mask(2**30)
    tilings = {"vendor": problem.heuristic()}

    def names():
        events = json.loads(perfetto.trace_json(problem, tilings))["traceEvents"]
        return [event["name"] for event in events if event["ph"] == "X"]

    assert len(names()) < 1000 < problem.emulate(tilings["vendor"]).counts["issued"]
    assert any(name.endswith("more turns") for name in names())
    monkeypatch.setattr(perfetto, "MAX_SLICES", 20)
    assert len(names()) <= 20
    assert names()[-1].startswith("not shown")


def test_each_loss_appears_where_its_cause_does():
    problem = Problem("gather_elements", **QUERIES)
    assert {name for each in PENALTIES.values() for name in each.parameters} <= set(
        problem.chip.rates
    )
    ragged, aligned = (anatomy(problem, problem.tiling(cores=n)).losses_us for n in (48, 32))
    causes = "short bursts", "misalignment", "bank conflicts", "shared addresses"
    assert min(ragged[cause] for cause in causes) > 0 == ragged["SIMT start-up"]
    assert ragged["misalignment"] > 20 * aligned["misalignment"]
    assert ragged["short bursts"] > 2 * aligned["short bursts"]


def test_imbalance_is_the_wait_for_the_core_with_more_work():
    problem = mask(3 * 512, "float32")
    uneven, even = (anatomy(problem, problem.tiling(cores=n)) for n in (2, 3))
    light, heavy = uneven.core_us
    assert uneven.losses_us["imbalance"] == pytest.approx((heavy - light) / 2)
    assert heavy > light
    assert even.losses_us["imbalance"] == pytest.approx(0)


@pytest.mark.parametrize(
    ("problem", "cores", "bound_by"),
    [
        (mask(512), 48, "the launch"),
        (mask(2**26), 48, "memory bandwidth"),
        (mask(2**22, "float32"), 1, "the vector unit"),
    ],
)
def test_what_bounds_a_tiling(problem, cores, bound_by):
    assert anatomy(problem, problem.tiling(cores=cores)).bound_by == bound_by


def test_the_knob_that_brings_the_gain_gets_it():
    problem = Problem("gather_elements", **QUERIES)
    first, second = explain(problem, problem.tiling(cores=32, index_slice=300)).gains
    assert str(first) == "cores 48 -> 32"
    assert first.saved_us > 100 * abs(second.saved_us)


def test_spans():
    assert spans([0, 1, 2, 5, 7, 8]) == "0-2, 5, 7-8"
    assert spans(range(0, 20, 2), most=2) == "0, 2, ... (10 in all)"


def test_a_case_from_a_study_from_flags_from_knobs_and_from_a_dump(cli):
    result = tune(Problem("not_equal", shape=(64, 128), dtype="int32"))
    cores = result.tuned.block_dim
    Path("tiling.bin").write_bytes(result.tuned.to_bytes())
    cli("tune", *MASK, "--out", "study")
    for source in (
        ["study", "--case", result.name, "--trace", "trace.json"],
        MASK,
        [*MASK, "--knob", f"cores={cores}"],
        ["study", "--tiling", "tiling.bin", *LAUNCH, "--block-dim", cores],
    ):
        run = cli("explain", *source)
        assert run.status == 0
        for shown in (f"{result.speedup:.2f}x", f"cores 1 -> {cores}", "UB map", "Load per core"):
            assert shown in run.out
    assert "load x1" in {
        e["name"] for e in json.loads(Path("trace.json").read_text())["traceEvents"]
    }


def test_a_dump_of_another_case_is_called_wrong(cli):
    Path("tiling.bin").write_bytes(mask(4096).heuristic().to_bytes())
    out = cli("explain", *MASK, "--tiling", "tiling.bin", *LAUNCH).out
    assert "warning: this tiling stores 4096 bytes where the case needs 8192" in out


def test_a_dump_of_the_vendors_faulty_tiling_is_called_faulty():
    problem = Problem("jacobi_svd", shape=(22, 22))
    (warning,) = explain(problem, decoded(problem, problem.heuristic())).warnings
    assert problem.heuristic().fault in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a study folder and --case"),
        (["nowhere"], "does not exist"),
        (["nowhere", *MASK], "not both"),
        ([*MASK, "--knob", "cores=50"], "the core count is 50, over the limit of 48 by 2"),
        ([*ROUTER, "--knob", "rows_per_step=200"], "27648 more than the 196352"),
        ([*MASK, "--knob", "tile_bytes=4096"], "has no knob tile_bytes"),
        ([*MASK, "--knob", "cores"], "NAME=VALUE"),
        ([*MASK, "--tiling", "large.bin"], "also needs --tiling-key, --block-dim"),
        ([*MASK, "--tiling", "missing.bin", *LAUNCH], "No such file"),
        ([*MASK, "--tiling", "large.bin", *LAUNCH], "leaves x1"),
        ([*MASK, "--tiling", "large.bin", *LAUNCH, "--knob", "cores=2"], "not both"),
        ([*ROUTER, "--tiling", "large.bin", *LAUNCH], "bytes of tiling data, not 4"),
        (["--op", "not_equal", "--shape", 2**32, "--dtype", "int8"], "size_wraps"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    Path("large.bin").write_bytes(mask(2**20).heuristic().to_bytes())
    run = cli("explain", *arguments)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


@pytest.mark.parametrize(
    ("shape", "perm", "cause"),
    [
        ((1, 64, 2, 2, 270, 480), (0, 1, 4, 2, 5, 3), "NDDMA pieces"),
        ((4096, 4096), (1, 0), "NDDMA elements"),
        ((32, 5), (1, 0), "SIMT start-up"),
    ],
)
def test_a_gain_is_put_down_to_its_cause(shape, perm, cause):
    result = tune(Problem("transpose", shape=shape, perm=perm, dtype="float16"))
    explanation = explain(result.problem, result.tuned)
    assert next(explanation.reasons("tuned")).startswith(f"{cause}: vendor ")
    assert explanation.vendor.losses_us[cause] > 0.7 * explanation.saved_us
    assert explanation.sections["Predicted loss (us)"][0].label == cause
    assert (explanation.vendor.bound_by == cause) == (cause == "SIMT start-up")


def test_idle_cores_lose_what_a_full_launch_would_save():
    problem = Problem("not_equal", shape=(64, 144, 144), dtype="float32")
    half, whole = (anatomy(problem, problem.tiling(cores=n)) for n in (24, 48))
    saved_us = half.cost.time_us - whole.cost.time_us
    assert half.losses_us["idle cores"] == pytest.approx(saved_us, rel=0.15)
    assert whole.losses_us["idle cores"] == 0


def test_a_copy_that_is_bound_by_memory_stands_at_the_bound_with_write_back():
    problem = Problem("transpose", shape=(2**28,), perm=(0,), dtype="float32")
    side = anatomy(problem, problem.baseline())
    assert side.bound_by == "memory bandwidth"
    assert side.cost.time_us > 2 * problem.bound_us
    assert side.cost.time_us == pytest.approx(side.bytes_us, rel=0.05)
    assert max(side.losses_us, key=side.losses_us.get) == "write-back"
