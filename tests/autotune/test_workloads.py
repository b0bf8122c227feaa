"""Every file here is made up for the test, in the layout of the real thing."""

import csv
import io
from pathlib import Path

import pytest

import autotune

CLEAN = """name,op,shape,dtype,perm,axis,index_shape,count
路由,gather_elements,8x64,float16,,1,8x2,3
mask,not_equal,4096,bfloat16,,,,1
"""
PROFILE = (
    "Name,Type,Accelerator Core,Start Time(us),"
    "Input Shapes,Input Data Types,Output Shapes,Context ID\r\n"
)


@pytest.fixture
def cases(cli):
    def read(content, *options, name="workload.txt"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("cases", name, *options)

    return read


def rows(run, *columns):
    return [tuple(row[c] for c in columns) for row in csv.DictReader(io.StringIO(run.out))]


def launch(kind, shapes, dtypes, outputs, engine="AI_VECTOR_CORE"):
    return f'{kind}_1,{kind},{engine},17364.3\t,"""{shapes}""",{dtypes},"""{outputs}""",N/A\r\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("8x64", "8,64"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "batch=8 shapes\n" + CLEAN,
        CLEAN.replace("op,shape", "operator,input_shape"),
        CLEAN.replace("count", "count,reverse").replace(",3\n", ",3,FALSE\n"),
        "Shapes of my model, v2\n\n" + CLEAN.replace("mask,", "\n,,,,,,,\n# a remark\nmask,"),
        CLEAN.replace("name,op,shape", "Name, OP , Shape").replace("index_shape", "Index Shape"),
        CLEAN.replace("8x64", '"[8, 64]"').replace("8x2", "(8, 2)"),
        CLEAN.replace("8x64", "8 \N{MULTIPLICATION SIGN} 64").replace(",1,8x2,3", ",-1.0,8X2,3.0"),
        CLEAN.replace("float16,,1", "HALF,,1").replace("bfloat16", "DT_BF16"),
        CLEAN.replace("gather_elements", "GatherElementsV2").replace("not_equal", "NotEqual"),
        CLEAN.replace("8x2,3", "8x2,1") + "again,gather_elements,8x64,fp16,,-1,8x2,2\n",
    ],
)
def test_our_csv_as_people_save_it(cases, saved):
    assert cases(saved) == (0, CLEAN, "")


def test_another_encoding_must_be_named(cases):
    assert "--encoding" in cases(CLEAN.encode("gbk")).err
    assert cases(CLEAN.encode("gbk"), "--encoding", "gbk").out == CLEAN
    assert cases(CLEAN.encode("utf-16"), "--encoding", "utf-16").out == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8x64", "8,64", "line 2: more cells than the header"),
        ("4096", '"4,096"', "thousands separator"),
        ("8x64", '"8x1,280"', "whole numbers"),
        ("8x2,3", "8x2,1.000", "count must be a whole number"),
        ("count", "cont", "did you mean count"),
        ("perm", "dim", "two axis columns"),
        ("not_equal", "softmax", "line 3: unknown operator 'softmax'"),
        ("路由", '"路由', "quote is not closed"),
        ("name,op", "name,what", "no workload"),
    ],
)
def test_what_is_ambiguous_is_named(cases, old, new, message):
    run = cases(CLEAN.replace(old, new))
    assert run.status > 0
    assert message in run.err


@pytest.mark.parametrize("delimiter", ";\t")
def test_an_open_quote_is_named_with_any_delimiter(cases, delimiter):
    text = 'op,shape,dtype,note\nnot_equal,8,fp16,"big\nnot_equal,9,fp16,x\n'
    assert "quote is not closed" in cases(text.replace(",", delimiter)).err


def test_a_profile_accounts_for_every_row(cases):
    run = cases(
        PROFILE
        + launch("NotEqual", "8,64;8,64", "FLOAT;FLOAT", "8,64") * 3
        + launch("NotEqual", ";", "FLOAT;FLOAT", "")
        + launch("GatherElementsV2", "8,64;8,2", "DT_BF16;INT32", "8,2")
        + launch("GatherElementsV2", "8,64;8,64", "FLOAT;INT32", "8,64") * 2
        + launch("NotEqual", "8,64;1", "FLOAT;FLOAT", "8,64")
        + launch("NotEqual", "8;8", "INT64;INT64", "8")
        + launch("NotEqual", "9;9", "INT32;INT32", "9", engine="AI_CPU")
        + launch("Gather", "8,64;8", "FLOAT;INT32", "8") * 2
        + launch("MatMul", "8,8;8,8", "FLOAT;FLOAT", "8,8")
    )
    assert rows(run, "shape", "dtype", "axis", "count") == [
        ("8x64", "float32", "", "3"),
        ("[]", "float32", "", "1"),
        ("8x64", "bfloat16", "1", "1"),
        ("8x64", "float32", "1", "2"),
        ("8x64", "float32", "0", "0"),
    ]
    for reason in (
        "fit several perms or axes: 1",
        "broadcast",
        "dtype int64",
        "AI CPU",
        "left out: 3 (Gather 2, MatMul 1)",
        "inferred from the shapes",
    ):
        assert reason in run.err
    assert rows(cases(run.out), "shape", "count") == rows(run, "shape", "count")


def test_a_perm_or_axis_is_inferred_only_where_the_shapes_settle_it(cases):
    run = cases(
        PROFILE
        + launch("Transpose", "64,12,32;3", "FLOAT16;INT32", "12,32,64")
        + launch("Transpose", "8,8;2", "FLOAT16;INT32", "8,8")
        + launch("Cumsum", "1,500;", "FLOAT;INT32", "1,500")
        + launch("Cumsum", "4,1,500;", "FLOAT;INT32", "4,1,500")
    )
    assert rows(run, "perm", "axis", "count") == [
        *[("1 2 0", "", "1"), ("1 0", "", "1"), ("0 1", "", "0")],
        *[("", "1", "1"), ("", "2", "1"), ("", "0", "0")],
    ]


def test_a_level_0_profile_says_what_to_do(cases):
    run = cases("Name,Type,Accelerator Core,Duration(us)\nAdd_1,N/A,N/A,2.5\n")
    assert (run.status, "profile again at level 1" in run.err) == (2, True)


@pytest.mark.parametrize(
    "content",
    [
        "testcase_name,op_name,input_dtypes,attributes,input_shapes\n"
        "t,gather_elements,\"('float16', 'int32')\",{'dim': -2},\"((8, 64), (2, 64))\"\n",
        "operator,case_id,input_shape,dtype,attrs\n"
        'Gather,1,"[[8, 64], [2, 64]]","[""float16""]","{""dim"": 0}"\n',
        "cases:\n- operator: Gather\n  input_shape: [[8, 64], [2, 64]]\n"
        "  dtype: [float16]\n  attrs: {dim: 0}\n",
    ],
)
def test_test_lists(cases, content):
    found = rows(cases(content), "op", "shape", "index_shape", "axis", "dtype")
    assert found == [("gather_elements", "8x64", "2x64", "0", "float16")]


STUDY = """
workload = "cases.csv"
chips = ["910B2", "910B4"]
sampler = "random"
trials = 3
seed = 7

[knobs]
cores = [1, 4]

[sweep]
batch = { from = 1, to = 5, step = 2 }

[[cases]]
name = "ids"
op = "not_equal"
shape = "{batch}x8192"
dtype = "int32"
"""


def test_a_study_file(cli):
    Path("in").mkdir()
    Path("in/cases.csv").write_text(CLEAN)
    Path("in/study.toml").write_text("\ufeff" + STUDY)
    assert cli("tune", "in/study.toml", "--out", "study", "--seed", 8, "--jobs", 1).status == 0
    results = autotune.load("study")
    assert [r.name for r in results[-3:]] == [
        "ids_batch3@Ascend910B4",
        "ids_batch5@Ascend910B2",
        "ids_batch5@Ascend910B4",
    ]
    assert (len(results), results[-1].problem.case.shape) == (10, (5, 8192))
    assert {(r.settings.sampler, r.settings.trials, r.settings.seed) for r in results} == {
        ("random", 3, 8)
    }
    assert max(result.tuned.block_dim for result in results) <= 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials", "trails", "unknown key trails; did you mean trials?"),
        ("dtype", "dtyp", "did you mean dtype?"),
        ("to = 5", "to = 10000000000000", "at most 4096"),
        ("{batch}x", "", "no case uses the sweep batch"),
        ("[1, 4]", "[4, 1]", "[least, most]"),
        ("seed = 7", "seed = ", "line 6"),
    ],
)
def test_a_study_file_with_a_mistake(cases, old, new, message):
    Path("cases.csv").write_text(CLEAN)
    run = cases(STUDY.replace(old, new))
    assert (run.status, message in run.err) == (2, True)


def test_too_many_cases_are_refused(cases, monkeypatch):
    monkeypatch.setattr("autotune.workloads.entries.MAX_CASES", 1)
    assert "over 1 cases" in cases(CLEAN).err
