"""Studies of kernels from source: what they store and ship, and the commands that read them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autotune import Kernel, Problem, load, tune
from autotune.views.answer import answer
from operators.source import child

CASES = "name,op,shape,dtype,count\nshort,center,3000,fp32,50\nlong,center,400000,fp32,1\n"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def applied(patch, folder):
    data = patch.encode(errors="surrogateescape")
    subprocess.run(["patch", "-p1", "--binary", "-s"], input=data, cwd=folder, check=True)


def baseline_us(folder, result):
    problem = Problem(Kernel.load(folder), chip=result.problem.chip, **result.problem.keywords)
    return problem.emulate(problem.heuristic()).time_us


def test_the_patched_source_takes_the_promised_times(cli, copied):
    folder = copied("center", to="我的 kernel")
    before = contents(folder)
    Path("cases.csv").write_text(CASES)
    run = cli("tune", "cases.csv", "--kernel", folder / "kernel.toml", "-o", "s", "--trials", 30)
    assert (run.status, contents(folder)) == (0, before)
    assert "yours us" in run.out
    assert "vendor" not in run.out
    (patch,) = load("s").patches
    assert "cores" in patch.knobs
    applied(cli("export", "s", "--format", "patch").out, folder)
    for result, outcome in zip(load("s"), patch.outcomes, strict=True):
        assert baseline_us(folder, result) == pytest.approx(outcome.patched_us)
    assert patch.total_us[1] < 0.9 * patch.total_us[0]


def test_a_patch_is_sound_on_every_case(copied):
    kernel = Kernel.load(copied("scaled_add"))
    lengths = 2**20, 3 * 2**12
    results = tune([Problem(kernel, shape=(n,), dtype="float16") for n in lengths])
    knobs = {"USE_CORE_NUM": 8, "TILE_LENGTH": 1024, **results.patches[0].knobs}
    assert results.patches[0].diff
    (before_us, patched_us), each_best_us = results.patches[0].total_us, results.total_us[1]
    assert patched_us > 1.05 * each_best_us
    assert (
        f"What ships gains {before_us / patched_us:.2f}x in total." in answer(results)["How sure"]
    )
    assert all(n % (knobs["USE_CORE_NUM"] * knobs["TILE_LENGTH"]) == 0 for n in lengths)
    assert lengths[1] % (
        results[0].tuned.knobs["USE_CORE_NUM"] * results[0].tuned.knobs["TILE_LENGTH"]
    )


@pytest.mark.parametrize(
    ("kernel", "shape", "dtype", "knobs"),
    [
        ("add", (8, 65536), "float16", {"ROUNDS": 2}),
        ("faults", (48, 4096), "float32", {"cores": 12}),
        ("row_norm", (4800, 256), "float16", {"ub_bytes": 16384, "MOST_ROWS": 64}),
    ],
)
def test_defaults_and_caps_are_patched_in_files_as_windows_saves_them(
    copied, kernel, shape, dtype, knobs
):
    folder = copied(kernel)
    for path in [*folder.rglob("*.cpp"), folder / "kernel.toml"]:
        comment = "// 注释\n".encode("gbk") if path.suffix == ".cpp" else b""
        path.write_bytes(comment + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    results = tune([Problem(Kernel.load(folder), shape=shape, dtype=dtype)], trials=3, knobs=knobs)
    applied(results.export("patch"), folder)
    assert baseline_us(folder, results[0]) == pytest.approx(results[0].tuned_us)
    assert results[0].tuned.knobs.items() >= knobs.items()


def test_a_stored_study_needs_neither_source_nor_compiler(cli, copied, monkeypatch):
    folder = copied("row_norm")
    cli(
        "tune",
        "--kernel",
        folder,
        "--shape",
        "4800x64",
        "--dtype",
        "fp16",
        "-o",
        "s",
        "--trials",
        6,
    )
    with_source = cli("explain", "s", "--kernel", folder).out
    shutil.rmtree(folder)
    monkeypatch.setattr(child, "ask", lambda *_: pytest.fail("it ran a program"))
    assert cli("export", "s", "-o", "s.json").status == 0
    for study in ("s", "s.json"):
        assert cli("explain", study, "--trace", "t.json").out == with_source
        assert "+constexpr uint32_t MOST_ROWS" in cli("export", study, "--format", "patch").out
        assert cli("plot", study, "-o", "p.png").status == 0
        assert cli("report", study, "-o", "r.html").status == 0
    assert "xQueue_" in with_source
    assert "op_kernel/row_norm.cpp:" in Path("t.json").read_text()
    assert "MOST_ROWS too low" in Path("r.html").read_text()
    assert load("s")[0].tuned.fields["cols"] == 64
    assert "--kernel" in cli("explain", "s", "--knob", "MOST_ROWS=2").err
    assert "format patch" in cli("export", "s", "--format", "cpp").err


def test_a_study_resumes_until_its_source_changes(cli, copied):
    folder = copied("faults")
    Path("s.toml").write_text(
        '[sweep]\nn = [2048, 4096]\n[[cases]]\nop = "faults"\nshape = "48x{n}"\ndtype = "fp32"\n'
    )
    command = "tune", "s.toml", "--kernel", folder, "-o", "s", "--trials", 4
    assert cli(*command, "--jobs", 2).status == 0
    stored = {path: path.stat().st_mtime_ns for path in Path("s/cases").iterdir()}
    cli(*command)
    assert {path: path.stat().st_mtime_ns for path in Path("s/cases").iterdir()} == stored
    copied("faults", "kernel.toml", "past = 0", "past = 0  # changed")
    assert "has changed since" in cli("explain", "s", "--kernel", folder).err
    cli(*command)
    assert (len(stored), len(list(Path("s/cases").iterdir()))) == (2, 4)


def test_a_workload_cannot_cause_a_build(cli):
    Path("cases.csv").write_text(CASES)
    assert "or give --kernel" in cli("tune", "cases.csv").err


def test_a_cluster_needs_no_shared_files(copied):
    distributed = pytest.importorskip("distributed")
    folder = copied("faults")
    problems = [Problem(Kernel.load(folder), shape=(48, n), dtype="float32") for n in (2048, 4096)]
    shutil.rmtree(folder)
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        results = tune(problems, trials=4, scheduler=cluster.scheduler_address)
    assert [result.verdict for result in results] == ["faster", "faster"]
    assert "TILE = " in results.export("patch")


CARD = """
import json, os, pathlib, re
knobs = json.loads(pathlib.Path(os.environ["AUTOTUNE_KNOBS"]).read_text())
source = pathlib.Path(os.environ["AUTOTUNE_SOURCE"], "faults.cpp").read_text()
tile = int(re.search(r"TILE = (\\d+)", source)[1])
assert tile == knobs["TILE"]
print(*[10 + abs(tile - 512) / 10 + (48 - knobs["cores"]) / 100] * 2)
"""


def test_a_card_is_given_the_knobs_and_the_patched_source(cli, copied):
    Path("card.py").write_text(CARD)
    case = (
        "--kernel",
        copied("faults"),
        "--shape",
        "48x4096",
        "--dtype",
        "fp32",
        "--knob",
        "cores=48",
    )
    assert cli("tune", *case, "-o", "s", "--measure", f"{sys.executable} card.py").status == 0
    (result,) = load("s")
    assert (result.basis, result.tuned.knobs["TILE"], result.tuned_us) == ("measured", 512, 10)
    assert "Measured for 1 case" in cli("export", "s", "--format", "patch").out
    assert "tune --measure" in cli("measure", "s", "--kit", "kit").err


@pytest.mark.parametrize(
    ("command", "column"),
    [
        (("landscape", "--over", "cores", "--over", "TILE", "--points", 4), "mark"),
        (("importance",), "importance"),
        (("pareto", "--trials", 2), "on_front"),
        (("hardware", "--values", "24,48"), "yours_predicted_us"),
    ],
)
def test_exploring(cli, copied, command, column):
    case = "--kernel", copied("faults"), "--shape", "48x4096", "--dtype", "fp32"
    run = cli("explore", *command, *case, "-o", "p.png", "--csv", "p.csv")
    header, *rows = Path("p.csv").read_text().splitlines()
    assert (run.status, column in header, len(rows) > 1) == (0, True, True)
    assert "vendor" not in run.out + json.dumps(rows)
