import json
import random
from pathlib import Path

import pytest

import autotune
from tests.autotune.profiles import EPOCH_US, Task, exported, written

ADD = Task("Add", "4096,4096;4096,4096", "FLOAT16;FLOAT16", "4096,4096", 200)
MODEL = [
    Task("MatMulV3", "64,64;64,64", "FLOAT;FLOAT", "64,64", 1000, 24, engine="AI_CORE", start_us=0),
    Task("hcom_allReduce_", time_us=1500, blocks=0, engine="HCCL", start_us=400),
    ADD._replace(start_us=1000),
    ADD._replace(start_us=3000, blocks=24),
    Task("Cast", "4096,4096", "FLOAT16", "4096,4096", 28, output_dtypes="FLOAT", start_us=4000),
    Task("Slice", "65536,4096;2;2", "FLOAT;INT64;INT64", "8,8", 50, start_us=5000),
    Task("GatherElementsV2", "64,256;64,8", "FLOAT;INT32", "64,8", 5, start_us=6000),
]


def by_type(record):
    return {row["type"]: row for row in record["operators"]}


@pytest.fixture
def triage(cli):
    def run(path, *options):
        done = cli("triage", path, "--json", *options)
        assert done.status == 0, done.err
        return json.loads(done.out)

    return run


def test_times_add_up_and_hidden_communication_has_no_share(triage):
    found = triage(written(MODEL))
    rows = by_type(found)
    assert found["total_us"] == sum(task.time_us for task in MODEL) == 2983
    assert [(rows[t]["count"], rows[t]["time_us"]) for t in ("Add", "hcom_allReduce_")] == [
        (2, 400),
        (1, 1500),
    ]
    assert (found["compute_us"], found["counted_us"]) == pytest.approx((1483, 1483 + 700))
    assert rows["Add"]["share"] == pytest.approx(400 / 2183)
    assert sum(row["share"] for row in rows.values()) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(8))
def test_exposed_communication_is_the_time_in_which_nothing_else_runs(cli, seed):
    rng = random.Random(seed)
    spans = [(n * 3 + rng.randrange(3), rng.randint(1, 12), rng.random() < 0.5) for n in range(30)]
    rng.shuffle(spans)
    tasks = [
        Task("T", time_us=n, start_us=s, engine="HCCL" if c else "AI_CORE") for s, n, c in spans
    ]
    talking, computing = (
        {tick for s, n, c in spans if c == kind for tick in range(s, s + n)}
        for kind in (True, False)
    )
    found = autotune.triage(written(tasks))
    assert found.counted_us - found.compute_us == pytest.approx(len(talking - computing))


def test_headroom_idle_cores_pipes_and_next_steps(triage):
    rows = by_type(triage(written(MODEL)))
    add = rows["Add"]
    assert next(iter(rows)) == "Add"
    assert add["bytes_us"] == pytest.approx(2 * 2 * 2**25 / 1.42e6, rel=0.05)
    assert add["saving_us"] == pytest.approx(400 - 400 / add["headroom"])
    assert (add["idle_cores"], add["busiest_pipe"], add["pipe_ratio"]) == (0.25, "mte2", 0.5)
    assert (rows["Slice"]["bytes_us"], "only part" in rows["Slice"]["bytes_unknown"]) == (
        None,
        True,
    )
    assert {name: row["next"] for name, row in rows.items()} == {
        **dict.fromkeys(["Add", "Slice"], "kernel"),
        **dict.fromkeys(["Cast", "MatMulV3", "hcom_allReduce_"], "nothing"),
        "GatherElementsV2": "tune",
    }
    faster = by_type(triage("kernel_details.csv", "--chip-set", "hbm_rate=2x"))
    assert faster["Add"]["bytes_us"] == pytest.approx(add["bytes_us"] / 2)


def test_the_table_and_the_picture_name_the_chip_and_the_next_command(cli):
    run = cli("triage", written(MODEL), "-o", "t.svg")
    assert "Chip: Ascend910B2, inferred" in run.out
    assert "Ascend910B2" in Path("t.svg").read_text()
    assert "autotune tune kernel_details.csv --chip Ascend910B2" in run.out


@pytest.mark.parametrize(
    ("blocks", "mhz", "chip"),
    [(48, 1850, "910B1"), (40, 1800, "910B3"), (40, 1650, "910B4"), (64, 1650, "950PR_9589")],
)
def test_the_chip_follows_from_the_block_dims_and_the_clock(triage, blocks, mhz, chip):
    tasks = [ADD._replace(blocks=blocks, mhz=mhz)] * 30
    tasks += [ADD._replace(blocks=256, mhz=300), ADD._replace(blocks=1, mhz=mhz)]
    assert triage(written(tasks))["chip"] == f"Ascend{chip}"


def test_a_folder_and_the_sqlite_export_give_what_the_csv_gives(triage, cli):
    def figures(path):
        rows = triage(path)["operators"]
        return [{k: round(v, 2) if isinstance(v, float) else v for k, v in r.items()} for r in rows]

    plain = figures(written(MODEL))
    written(MODEL, "text/rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    written(MODEL, "text/rank0_ascend_pt/PROF_1/mindstudio_profiler_output/op_summary_1.csv")
    database = exported(MODEL, "db #1?/ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db")
    written(MODEL[:2], "sliced/op_summary_slice_0_1.csv")
    written(MODEL[2:], "sliced/op_summary_slice_1_1.csv")
    for path in ("text", database, "db #1?", "sliced"):
        assert figures(path) == plain
        assert cli("cases", path).out == cli("cases", "kernel_details.csv").out
    written(MODEL, "text/rank1_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    assert triage("text")["counted_us"] == pytest.approx(2 * 2183)
    assert "rows of 2 files are added up" in cli("cases", "text").err


def test_rows_without_a_sound_time_and_rounded_start_times_are_named(triage):
    text = written(MODEL).read_text()
    Path("ragged.csv").write_text(text.replace("\t,28,", "\t,").replace("\t,50,", "\t,N/A,"))
    found = triage("ragged.csv")
    assert (found["total_us"], by_type(found)["Cast"]["count"]) == (2983 - 78, 1)
    assert "2 rows without a sound duration; at line 6" in found["notes"][0]
    written([task._replace(start_us=1e9 - EPOCH_US % 1e9) for task in MODEL])
    found = triage("kernel_details.csv")
    assert (found["counted_us"], "leave all communication out" in found["notes"][0]) == (1483, True)


def test_a_profile_saved_with_decimal_commas(triage):
    Path("p.csv").write_text(
        "Type;Accelerator Core;Duration(us)\nA;AI_CORE;53,741\nA;AI_CORE;1.000,5\n"
    )
    assert triage("p.csv")["total_us"] == pytest.approx(1054.241)


def test_a_level_0_profile_still_adds_up(triage):
    found = triage(written([Task("N/A", engine="N/A", blocks=0)] * 3))
    assert (found["total_us"], "level 1" in found["notes"][0]) == (30, True)


@pytest.mark.parametrize("command", ["triage", "cases"])
def test_the_profilers_other_files_are_named(cli, command):
    import sqlite3

    Path("op_statistic.csv").write_text("OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,1,2\n")
    Path("calls.csv").write_text("Name,Input Shapes,Call Stack,Host Self Duration(us)\na,,,1\n")
    sqlite3.connect("part.db").execute("CREATE TABLE COMPUTE_TASK_INFO (opType)").connection.close()
    Path("torn.db").write_bytes(exported(MODEL).read_bytes()[:5000])
    Path("empty").mkdir()
    for name in ("twice/op_summary_1.csv", "twice/op_summary_2.csv"):
        written(MODEL, name)
    for path, *words in [
        ("op_statistic.csv", "sums by operator type", "kernel_details.csv"),
        ("calls.csv", "PyTorch calls", "kernel_details.csv"),
        ("part.db", "SQLite", "kernel_details.csv"),
        ("torn.db", "SQLite export"),
        ("empty", "folder with no kernel_details.csv"),
        ("twice", "name one"),
    ]:
        run = cli(command, path)
        assert (run.status, run.err.count("\n")) == (2, 1)
        assert all(word in run.err for word in words), run.err
