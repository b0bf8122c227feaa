import csv
import io
import json
from pathlib import Path

import pytest

import autotune

ONE_CASE = ["--op", "not_equal", "--shape", "64x128", "--dtype", "int32"]
WORKLOAD = """name,op,shape,dtype,axis,index_shape,count
=1+1,not_equal,4096,float32,,,65
bad,not_equal,0,float32,,,1
路由 $x^$,gather_elements,64x256,float32,-1,64x8,58
merged axes,gather_elements,4x64x6x8,float32,1,4x32x6x5,1
"""


@pytest.fixture
def study(cli):
    Path("cases.csv").write_text(WORKLOAD)
    return cli("tune", "cases.csv", "--out", "study")


def test_one_case_from_flags(cli):
    run = cli("tune", *ONE_CASE, "--out", "study", "--top", 3)
    (result,) = autotune.load("study")
    assert run.status == 0
    for shown in (
        f"{result.speedup:.2f}x",
        "predicted",
        "cores 1->",
        "autotune export study --format cpp",
        "vendor",
        "analytic us",
    ):
        assert shown in run.out
    assert Path("study/comparison.png").read_bytes().startswith(b"\x89PNG")


def test_a_bad_case_fails_alone(study, cli):
    assert study.status == 1
    assert "not tuned: bad: line 3: shape [0] is an empty tensor" in study.err
    assert "reached by aclnnGather: yes" in study.out
    export = json.loads(cli("export", "study", "--format", "json").out)
    assert export["format_version"] == 1
    assert [case["name"] for case in export["failed"]] == ["bad"]
    assert [(r["name"], r["count"]) for r in export["results"][:2]] == [
        ("=1+1", 65),
        ("路由 $x^$", 58),
    ]
    assert export["results"][2]["verdict"] == "unsupported"
    saved = sum(
        r["count"] * (r["baseline"]["time_us"] - r["tuned"]["time_us"])
        for r in export["results"][:2]
    )
    assert export["total"]["baseline_us"] - export["total"]["tuned_us"] == pytest.approx(saved)


def test_exported_bytes_take_the_exported_time(study, cli):
    result = json.loads(cli("export", "study").out)["results"][1]
    problem, tuned = (
        autotune.Problem(result["op"], chip=result["chip"], **result["case"]),
        result["tuned"],
    )
    launch = {name: tuned[name] for name in ("tiling_key", "block_dim", "workspace_bytes")}
    tiling = problem.decode(bytes.fromhex(tuned["data"]), **launch)
    assert (tiling.fields, problem.emulate(tiling).time_us) == (tuned["fields"], tuned["time_us"])


def test_a_json_export_reads_back_whole(study, cli):
    cli("export", "study", "-o", "export.json")
    assert autotune.load("export.json") == autotune.load("study")
    assert cli("export", "export.json").out == Path("export.json").read_text()


def test_the_csv_export_keeps_names_as_text_and_is_a_workload(study, cli):
    text = cli("export", "study", "--format", "csv").out
    assert next(csv.DictReader(io.StringIO(text)))["name"] == "'=1+1"
    Path("again.csv").write_text(text)
    assert "3 of 3 cases are already" in cli("tune", "again.csv", "--out", "study").err
    assert autotune.load("study")[0].name == "=1+1"


def test_the_csv_export_does_not_pass_an_altered_chip_for_the_built_in(cli):
    Path("half.json").write_text(json.dumps(autotune.Chip.load("910B2", cores=24).to_record()))
    cli("tune", *ONE_CASE, "--chip", "half.json", "--out", "study")
    cli("export", "study", "--format", "csv", "-o", "again.csv")
    assert "unknown chip 'Ascend910B2 (custom)'" in cli("cases", "again.csv").err


def test_a_slower_tiling_ships_if_the_vendors_breaks_a_limit(cli):
    case = ["--op", "not_equal", "--shape", "1024x1024", "--dtype", "int32"]
    cli("tune", *case, "--max-cores", 2, "--out", "study")
    assert autotune.load("study")[0].speedup < 1
    assert "Exported 1 of 1" in cli("export", "study", "--format", "cpp").err


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")]
)
def test_plot_formats(study, cli, name, start):
    assert cli("plot", "study", "-o", name).status == 0
    assert Path(name).read_bytes().startswith(start)


def test_list(cli):
    out = cli("list").out
    assert all(
        word in out for word in ("gather_elements", "transpose_slice", "Ascend910B4", "demo")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune"], "give a workload"),
        (["tune", "missing.csv"], "no file missing.csv"),
        (["tune", "demo", *ONE_CASE], "not both"),
        (["tune", "--op", "softmax", "--shape", "8"], "unknown operator"),
        (["tune", "--op", "not_equal", "--shape", "8"], "needs dtype"),
        (["tune", *ONE_CASE, "--chip", "950PR_9599"], "not built for"),
        (["tune", "demo", "--l2", "hot"], "cold or warm"),
        (["tune", "demo", "--chip", "H100"], "unknown chip"),
        (["tune", *ONE_CASE, "--sampler", "best"], "unknown sampler"),
        (["tune", *ONE_CASE, "--trials", "0"], "trials must be"),
        (["tune", *ONE_CASE, "--knob", "core=3"], "did you mean cores"),
        (["plot", ".", "-o", "a.png"], "not a study folder"),
        (["plot", ".", "-o", "a.doc"], ".png, .svg or .pdf"),
        (["export", "nowhere"], "does not exist"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, arguments, message):
    run = cli(*arguments)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert not list(Path().iterdir())
