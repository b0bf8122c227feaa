"""Files that were read wrongly, or refused for the wrong cause."""

import csv
import gzip
import io
import os
import threading
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import autotune
from autotune.core.spelling import whole_number, whole_numbers
from autotune.workloads import collect, entries_of, own_csv, read_plan
from tests.autotune.profiles import HEADER, Task, written

pytestmark = pytest.mark.usefixtures("no_overview")

CLEAN = "op,dtype,shape,count,note\nnot_equal,fp16,8x64,12,big\nnot_equal,fp16,9,1,small\n"
READ = [("8x64", "12"), ("9", "1")]
MASK = "--op", "not_equal", "--shape", "64x128", "--dtype", "int32"
TTK = "op_name,input_dtypes,input_shapes,note\nnot_equal,fp16,[[8]],big\nnot_equal,fp16,[[9]],b\n"
BENCH = (
    "operator,case_id,dtype,input_shape,note\nNotEqual,1,fp16,[[8]],big\nNotEqual,2,fp16,[[9]],\n"
)
YAML = "cases:\n- operator: NotEqual\n  input_shape: [[8]]\n  dtype: [fp16]\n"


@pytest.fixture
def cases(cli):
    def read(content, *options, name="cases.csv"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("cases", name, *options)

    return read


def shapes(run):
    assert run.status == 0, run.err
    return [(row["shape"], row["count"]) for row in csv.DictReader(io.StringIO(run.out))]


@pytest.mark.parametrize(
    "text",
    [
        "op,dtype,shape,count\nnot_equal,fp16,8,64,\n",
        "op,dtype,shape,,\nnot_equal,fp16,8,64,\n",
        TTK.replace("big", "big,"),
        BENCH.replace("big", "big,"),
    ],
)
def test_a_comma_too_many_is_named_even_if_it_pushes_out_an_empty_cell(cases, text):
    run = cases(text)
    assert (run.status, "line 2: more cells than the header" in run.err) == (1, True)


@pytest.mark.parametrize("text", [CLEAN, TTK, BENCH])
@pytest.mark.parametrize("later", ["", '"'])
def test_an_open_quote_in_the_last_column_is_named_with_its_line(cases, text, later):
    run = cases(text.replace("big", '"big').rstrip() + later + "\n")
    assert (run.status, "line 2: a quote is not closed" in run.err) == (2, True)


def test_an_open_quote_in_a_profile(cli):
    text = written([Task("Add")] * 3).read_text().splitlines()
    Path("p.csv").write_text("\n".join([*text[:2], text[2] + ',"', text[3]]))
    assert "line 3: a quote is not closed" in cli("triage", "p.csv").err


@pytest.mark.parametrize("text", ["4 096", "2²⁰", "12\u202f288", "8x½", "1.05E+06", "1.000", "①"])
def test_a_shape_that_could_mean_another_is_refused(text):
    with pytest.raises(autotune.CaseError, match="shape"):
        whole_numbers("shape", text)


@pytest.mark.parametrize("text", ["1.2E+01", "1.20e+01", "12.0", "12.00000", "１２"])  # noqa: RUF001
def test_a_whole_number_as_programs_save_it(text):
    assert whole_number("count", text) == 12


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",12,", ",1.2E+01,"), []),
        (CLEAN.replace("note", "country"), []),
        (CLEAN.replace("big", '"two\nlines, with a comma"'), []),
        (gzip.compress(CLEAN.encode(), mtime=0), []),
        (gzip.compress(CLEAN.encode("gbk"), mtime=0), ["--encoding", "gbk"]),
        ("\ufeff" + CLEAN, ["--encoding", "utf-8"]),
        (CLEAN.replace("big\n", "big\n\ufeffop,dtype,shape,count,note\n"), []),
    ],
)
def test_ordinary_files_are_read(cases, content, options):
    assert shapes(cases(content, *options)) == READ


def test_a_column_called_country_is_the_users_own(cases):
    assert shapes(cases("op,dtype,shape,country\nnot_equal,fp16,9,DE\n")) == [("9", "1")]


def test_joined_files_with_other_columns_are_refused(cases):
    assert "line 4 is a header with other" in cases(CLEAN + "op,dtype,count,shape\na,b,c,d\n").err


def test_a_study_file_with_a_mark_under_a_named_encoding(cases):
    text = '\ufeff[[cases]]\nop = "not_equal"\nshape = 9\ndtype = "fp16"\n'
    assert shapes(cases(text, "--encoding", "utf-8", name="s.toml")) == READ[1:]
    assert "given twice" in cases(text + "Shape = 10\n", name="s.toml").err


@pytest.mark.parametrize("command", [["cases"], ["triage", "--json"]])
def test_a_pipe_gives_the_files_result(cli, command):
    tasks = [Task("NotEqual", f"{n};{n}", "INT8;INT8", str(n)) for n in range(1, 900)]
    content = written(tasks).read_bytes()
    assert len(content) > 2**16
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    piped = cli(*command, "pipe").out
    assert piped == cli(*command, "kernel_details.csv").out.replace("kernel_details.csv", "pipe")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes, with no table"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_gives_the_cases_of_all_its_sheets(cli):
    first = [
        ["My model"],
        [],
        [None, "Op", "Shape", "dtype", "count"],
        [None, "NotEqual", "8x64", "fp16", 12.0],
    ]
    book = workbook(a=first, b=[["op", "dtype", "shape"], ["not_equal", "fp16", 9, 77]])
    book.save("cases.xlsx")
    assert shapes(cli("cases", "cases.xlsx")) == READ
    book["b"]["C2"], book["b"]["C2"].number_format = 64128, "#,##0"
    book.save("cases.xlsx")
    assert "sheet b, row 2: shape" in cli("cases", "cases.xlsx").err
    Path("torn.xlsx").write_bytes(Path("cases.xlsx").read_bytes()[:900])
    assert "as an Excel workbook" in cli("cases", "torn.xlsx").err


def test_a_profile_in_a_workbook(cli):
    workbook(p=[HEADER, Task("Add", time_us=2.5).cells(0)]).save("p.xlsx")
    assert autotune.triage("p.xlsx").total_us == 2.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (YAML + "# padding\n" * 900_000, "over 8 MiB, the limit for YAML"),
        (YAML + "  dtype: [int8]\n", "a key occurs twice"),
        ("cases: " + "[" * 500, "32 levels"),
        (
            "cases:\n- &a0 [1]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "values",
        ),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged gzip"),
    ],
    ids=["large", "twice", "deep", "aliases", "gzip"],
)
def test_a_refusal_names_its_cause(cases, text, message):
    run = cases(text)
    assert (run.status, message in run.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", *MASK, "--set", "shape=4x4"], "--set shape conflicts with --shape"),
        (["tune", *MASK, "--chip", "910B2", "--set", "chip=910B4"], "conflicts with --chip"),
        (["tune", *MASK, "--knob", "cores=2", "--knob", "cores=3"], "conflict"),
        (["tune", *MASK, "--set", "op=cumsum"], "op is none"),
        (["tune", *MASK, "--set", "self=1"], "takes no self"),
        (["learn", *MASK, "--dim", "B=1..4", "--set", "self=1"], "error"),
        (["explain", *MASK, "--knob", "self=1"], "no knob self"),
        (["explain", *MASK, "--workspace-bytes", "-1"], "--workspace-bytes"),
    ],
)
def test_flags_that_conflict_or_make_no_sense(cli, arguments, message):
    run = cli(*arguments)
    assert (run.status, message in run.err) == (2, True)


def test_a_knob_outside_its_legal_range_is_named_with_that_range(cli):
    run = cli("tune", *MASK, "--knob", "cores=49")
    assert "cores cannot be 49: for this case it goes from 1 to 48" in run.err


def test_typer_is_one_whose_help_works():
    assert "typer>=0.16" in (Path(__file__).parents[2] / "pyproject.toml").read_text()


awkward = st.sampled_from(
    ["# x", "#", "'=1", "=1", "[8", "(1, 2", "-", "name", '"', "a;b", "\ufeff"]
)


@settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(names=st.lists(awkward | st.text(max_size=12), min_size=1, max_size=4, unique=True))
def test_the_cases_that_we_write_read_back_equal_for_any_names(tmp_path, names):
    problems = [
        autotune.Problem("cumsum", shape=(n + 1, 3), axis=0, dtype="int8") for n in range(4)
    ]
    entries = entries_of(dict(zip(names, problems, strict=False)))
    (tmp_path / "c.csv").write_text(own_csv(entries), "utf-8")
    assert collect(read_plan(str(tmp_path / "c.csv")).rows).entries == entries


@settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(names=st.lists(awkward | st.text(max_size=12), min_size=2, max_size=2, unique=True))
def test_studies_and_their_exports_read_back_equal_for_any_names(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    problems = [autotune.Problem("not_equal", shape=(n, 128), dtype="int32") for n in (60, 64)]
    results = autotune.tune(dict(zip(names, problems, strict=True)), folder / "s", trials=3)
    for form in ("json", "csv", "bin"):
        results.export(form, folder / form)
    assert autotune.load(folder / "json") == autotune.load(folder / "s")
    again = collect(read_plan(str(folder / "csv")).rows).entries
    assert [(e.name, e.problem) for e in again] == [(r.name, r.problem) for r in results]
    assert len(list(folder.glob("bin/*/tiling.bin"))) == 2


def test_a_kernels_attributes_read_back_whatever_they_are_called_or_hold(cli):
    source = Path(__file__).parents[2] / "examples/row_norm"
    text = (source / "kernel.toml").read_text().replace('= "op_', f'= "{source}/op_')
    text = text.replace("reference =", "# ").replace("[attrs]", '[attrs]\ndim = 0\nmode = "sum"')
    Path("k.toml").write_text(text)
    Path("c.csv").write_text("op,shape,dtype,dim,mode,epsilon\nrow_norm,8x64,fp16,-1,none,-0.5\n")
    printed = cli("cases", "c.csv", "--kernel", "k.toml").out
    assert printed.rstrip().endswith("'-1,none,'-0.5")
    Path("c.csv").write_text(printed)
    assert cli("cases", "c.csv", "--kernel", "k.toml").out == printed


@pytest.mark.parametrize("total", ["Total,,,,{},,,,,", ",Total,,,{}", "```"])
def test_a_row_of_totals_under_a_profile_is_no_launch(tmp_path, total):
    path = tmp_path / "kernel_details.csv"
    clean = (Path(__file__).parents[2] / "examples/profile/kernel_details.csv").read_text()
    path.write_text(clean)
    expected = autotune.triage(path)
    path.write_text(clean + total.format(9000) + "\n")
    assert autotune.triage(path).to_record() == expected.to_record()


def test_a_grouped_count_is_refused_for_its_separator(cases):
    assert "without a thousands separator" in cases(CLEAN.replace("12", '"1,300"')).err
