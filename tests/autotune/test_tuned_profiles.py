import csv
import io
import json
from pathlib import Path

import pytest

import autotune
from tests.autotune.profiles import Task, written

pytestmark = pytest.mark.usefixtures("no_overview")

TRANSPOSE = Task("Transpose", "24,7;2", "INT32;INT64", "7,24", 21)
MASK = autotune.Problem("not_equal", shape=(64, 128), dtype="int32")
MATMUL = Task("MatMul", time_us=900, engine="AI_CORE")


def mask(slowdown=1.0, blocks=None):
    vendor = MASK.heuristic()
    time_us = slowdown * MASK.emulate(vendor).time_us
    tensors = "64,128;64,128", "INT32;INT32", "64,128"
    return Task("NotEqual", *tensors, time_us, blocks or vendor.block_dim)


def listed(run, *columns):
    return [tuple(row[c] for c in columns) for row in csv.DictReader(io.StringIO(run.out))]


def test_a_default_chip_that_the_rows_contradict_is_not_used(cli):
    run = cli("tune", written([TRANSPOSE]))
    assert (run.status, Path("out").exists()) == (2, False)
    assert all(word in run.err for word in ("--chip", "48 blocks", "1800 MHz", "910B2"))
    assert listed(cli("cases", "kernel_details.csv"), "perm") == [("1 0",)]
    with pytest.raises(autotune.AutotuneError, match="--chip"):
        autotune.tune("kernel_details.csv")
    assert autotune.tune("kernel_details.csv", chip="950PR_9589", trials=2)[0].profiled


def test_families_are_never_mixed(cli):
    run = cli("tune", written([TRANSPOSE, mask()]), "-o", "s")
    assert [r.problem.op for r in autotune.load("s")] == ["not_equal"]
    assert (run.status, "no kernel for this chip, left out: 1 (Transpose 1)" in run.err) == (
        0,
        True,
    )
    silent = [task._replace(blocks=0) for task in (TRANSPOSE, mask())]
    assert "suit either" in cli("tune", written(silent)).err


def test_nothing_to_tune_on_this_chip_is_one_line(cli):
    square = Task("Transpose", "8,8;2", "INT32;INT64", "8,8")
    run = cli("tune", written([TRANSPOSE, square, MATMUL]), "--chip", "910B2")
    assert (run.status, run.out, run.err.count("\n"), Path("out").exists()) == (2, "", 1, False)
    assert "can be tuned on this chip: see `autotune triage`" in run.err


def test_the_older_gather_is_left_out(cli):
    old = Task("GatherElements", "8,64;8,2", "FLOAT;INT32", "8,2")
    run = cli("cases", written([old, old._replace(type="GatherElementsV2")]))
    assert listed(run, "count") == [("1",)]
    assert "GatherElements is an older kernel than GatherElementsV2" in run.err


def test_candidates_are_marked_and_counted_once(cli):
    task = Task("Transpose", "8,96,14,14;4", "FLOAT16;INT64", "8,14,14,96", 8, 64, 1650)
    run = cli("cases", written([task] * 3))
    assert listed(run, "name", "perm", "count") == [
        ("Transpose_1 (candidate 1 of 2)", "0 2 3 1", "3"),
        ("Transpose_1 (candidate 2 of 2)", "0 3 2 1", "0"),
    ]
    Path("again.csv").write_text(run.out)
    assert (run.status, cli("cases", "again.csv").out) == (0, run.out)
    results = autotune.tune("kernel_details.csv", trials=2)
    assert results.total_us[0] == 3 * results[0].baseline_us
    assert results.profile_gain.covered_us == 24


@pytest.mark.parametrize(("dtype", "axes"), [("INT64", ["0"]), ("INT32", ["1", "0"])])
def test_a_scans_int64_axis_is_0(cli, dtype, axes):
    run = cli("cases", written([Task("Cumsum", "8,500;1", f"FLOAT;{dtype}", "8,500")]))
    assert [axis for (axis,) in listed(run, "axis")] == axes


def test_the_gain_is_a_share_of_the_whole_profile(cli):
    row = mask(1.2)
    run = cli("tune", written([row] * 4 + [MATMUL]), "-o", "s")
    (result,) = results = autotune.load("s")
    saved_us, whole_us = 4 * row.time_us * (1 - 1 / result.speedup), 4 * row.time_us + 900
    assert (result.verdict, result.profile_disagreement) == ("faster", None)
    assert results.profile_gain[:3] == pytest.approx((whole_us, 4 * row.time_us, saved_us))
    assert f"{saved_us / whole_us:.2%}" in run.out
    assert f"{row.time_us:.2f}" in run.out
    results.export("json", "e.json")
    assert autotune.load("e.json").profile_gain == results.profile_gain
    assert results.frame["profiled_block_dim"][0] == row.blocks


@pytest.mark.parametrize("row", [mask(2), mask(0.5), mask(blocks=7)])
def test_a_row_that_disagrees_with_the_model_is_never_faster(cli, row):
    run = cli("tune", written([row]), "-o", "s")
    assert "disagrees" in run.out
    exported = json.loads(cli("export", "s").out)
    assert (exported["results"][0]["verdict"], exported["profile"]["saved_us"]) == ("uncertain", 0)
    assert "Exported 0 of 1" in cli("export", "s", "--format", "cpp").err
    cli("tune", written([mask()]), "-o", "s")
    assert autotune.load("s")[0].verdict == "faster"


def test_a_what_if_is_not_held_against_the_profile(cli):
    cli("tune", written([mask(2)]), "--chip-set", "launch=3x", "-o", "s")
    assert autotune.load("s")[0].profiled is None
