"""What commands print: fitted to a terminal, and whole in a pipe."""

import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import autotune
from autotune import Problem, Results, explore, tune
from autotune.cli import app
from autotune.store.records import tiling_id
from autotune.views.explorations import as_text
from autotune.views.figures import trade_offs
from autotune.views.figures.comparison import comparison
from autotune.views.figures.landscapes import _in_common
from autotune.views.figures.style import drawing
from autotune.views.summary import summary
from autotune.views.terminal import ShellLine, TextTable, laid_out

EXAMPLES = Path(__file__).parents[2] / "examples"
LONG = "a_layer_of_the_decoder_" * 5
STUDY = "out/" + "a_rather_long_folder_" * 4
CASES = f"""name,op,shape,dtype,perm,axis,index_shape,count
{LONG},transpose,32x256x56x56,float16,0 2 3 1,,,1000000
{"注意力掩码" * 9},not_equal,64x144x144,float32,,,,3
short_index,gather_elements,64x100,float32,,1,32x10,1
too_large,not_equal,4294967296,int8,,,,1
{LONG}bad,not_equal,0,int8,,,,1
""" + "".join(f"mask{n},not_equal,{4096 * n},int32,,,,1\n" for n in range(1, 15))
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
PROGRAM = sys.executable, "-c", "from autotune.cli import main; main()"


def on_terminal(*arguments, status=0):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    names = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    child = subprocess.Popen([*PROGRAM, *arguments], env=names | {"TERM": "xterm"}, **streams)
    os.close(theirs)
    printed = b""
    with suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(ours, 2**16):
            printed += chunk
    os.close(ours)
    text = ESCAPES.sub("", printed.decode()).replace("\r\n", "\n")
    assert child.wait() == status, text
    assert text
    assert [line for line in text.splitlines() if cell_len(line) > 80] == [], arguments
    return text


def commands(command, path=()):
    children = getattr(command, "commands", {})
    return [path, *(each for n, c in children.items() for each in commands(c, (*path, n)))]


def test_every_command_fits_80_columns(cli):
    used = set()

    def run(*arguments, status=0):
        used.update([arguments[:1], arguments[:2]])
        return on_terminal(*arguments, status=status)

    Path("cases.csv").write_text(CASES, "utf-8")
    text = run("tune", "cases.csv", "-o", STUDY, "--top", "2", "--jobs", "1", status=1)
    assert (
        text.index("Ship") < text.index("How sure") < text.index("Next:") < text.index("speed-up")
    )
    assert "and 8 more" in text
    run("cases", "cases.csv", status=1)
    run("explain", STUDY, "--case", LONG)
    for form in ("cpp", "csv"):
        assert "For the file itself" in run("export", STUDY, "--format", form, "--jobs", "1")
    for view in ("landscape", "importance", "pareto", "hardware", "kernel"):
        few = {"hardware": ("--values", "8,96", "--jobs", "1"), "pareto": ("--trials", "4")}
        run("explore", view, STUDY, "--case", LONG, *few.get(view, ()))
    shutil.copytree(STUDY, "other")
    run("compare", STUDY, "other")
    run("plot", STUDY)
    run("report", STUDY)
    run("measure", STUDY, "--kit", LONG)
    masks = [result for result in autotune.load(STUDY) if result.name.startswith("mask")][:4]
    rows = (
        f"{tiling_id(r.problem, t.tiling)},{1.3 * t.emulated_us}\n" for r in masks for t in r.trials
    )
    Path("times.csv").write_text("tiling,time_us\n" + "".join(rows))
    run("measure", STUDY, "--import", "times.csv")
    run("calibrate", STUDY, "-o", f"{LONG}.json")
    run("triage", str(EXAMPLES / "profile"))
    family = "--op", "not_equal", "--shape", "B,4096", "--dim", "B=1..12", "--dtype", "int32"
    run("learn", *family, "--jobs", "1")
    run("list")
    run("list", "parameters")
    run("tune", LONG, status=2)
    run("export", STUDY, "--format", LONG, status=2)
    has_compiler = shutil.which("g++")
    folder = EXAMPLES / "scaled_add" if has_compiler else LONG
    run("init", str(folder), "-o", f"{LONG}.toml", status=0 if has_compiler else 2)
    assert used >= set(commands(typer.main.get_command(app))[1:])


def test_all_help_fits_80_columns():
    for path in commands(typer.main.get_command(app)):
        assert "Usage" in on_terminal(*path, "--help")


def test_a_pipe_gets_every_case_unwrapped_and_plain(cli, no_overview):
    Path("cases.csv").write_text(CASES, "utf-8")
    run = cli("tune", "cases.csv", "-o", "study", "--jobs", 1)
    rows = {line.split()[0]: line for line in run.out.splitlines() if line[:1].strip()}
    for result in autotune.load("study"):
        assert rows[result.name].endswith(result.verdict)
    assert not re.search("[\x1b\r━]", run.out + run.err)


words = st.text("ab 路'$-", min_size=1, max_size=70)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(words, min_size=1, max_size=4), st.integers(40, 90))
def test_a_broken_command_is_the_same_command_to_a_shell(arguments, width):
    text = laid_out([ShellLine(["printf", "%s\\n", *arguments])], width)
    assert subprocess.check_output(["sh", "-c", text]).decode().splitlines() == arguments
    assert max(map(cell_len, text.splitlines())) <= width


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.one_of(words, st.integers(0, 10**12)), min_size=1, max_size=14),
    st.integers(40, 120),
)
def test_a_table_fits_and_keeps_each_number_whole(cells, width):
    cells = ["name", *cells]
    align = "".join(">" if isinstance(cell, int) else "<" for cell in cells)
    text = laid_out([TextTable([f"column {n}" for n in range(len(cells))], [cells], align)], width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert {str(cell) for cell in cells if isinstance(cell, int)} <= set(text.split())
    assert text.count("路") == str(cells).count("路")


@pytest.fixture(scope="module")
def rows_swapped():
    problem = Problem("transpose", shape=(8, 2048, 32, 16), perm=(0, 2, 1, 3), dtype="float16")
    return tune(problem)


def shown(result):
    return laid_out(summary(Results((result,)), "study"))


def test_only_knobs_that_changed_are_listed(rows_swapped):
    text = shown(rows_swapped)
    assert "->gather" in text
    assert not re.search(r"_\w+ 0\b|not tried", text)


def test_a_repair_says_what_it_changed():
    assert "Repair: cores 11->8" in shown(tune(Problem("jacobi_svd", shape=(22, 22)), trials=2))
    case = {"shape": (8192, 128), "index_shape": (8192, 8), "axis": 0, "dtype": "float32"}
    text = shown(tune(Problem("gather_elements", **case), trials=2))
    assert re.search(r"Repair: inBufferSize \d+->\d+\n", text)


def test_one_trial_is_no_plural(cli):
    out = cli("explain", "--op", "not_equal", "--shape", 8, "--dtype", "int8").out
    assert "1 trial in a space of 1 tiling\n" in out


def test_a_legend_gives_the_amounts_that_a_rule_is_broken_by():
    broken = (f"the buffers need {n} bytes of UB, {n - 100} more than 100" for n in (130, 110))
    text = " ".join(_in_common(broken).split())
    assert text == "illegal: the buffers need 110 to 130 bytes of UB, 10 to 30 more than 100"


@pytest.mark.parametrize("copies", [1, 20])
def test_the_comparison_has_no_bars_and_its_scatter_names_operators(rows_swapped, copies):
    pair = rows_swapped, tune(Problem("not_equal", shape=(8192,), dtype="int32"))
    named = (replace(each, name=f"{LONG}{n}{LONG}") for n, each in enumerate(pair * copies))
    with drawing():
        left, right = comparison(Results(tuple(named))).axes
    assert not left.patches
    labels = [label.get_text() for label in (left if copies == 1 else right).get_yticklabels()]
    assert len(set(labels)) == len(labels) > 1
    if copies > 1:
        colours = {d.get_label().strip(): tuple(d.get_facecolor()[0]) for d in left.collections}
        assert colours["transpose"] != colours["not_equal"]


def test_an_exploration_lists_only_the_knobs_that_tell_its_rows_apart():
    knobs = ["template=a tile=8 order=0", "template=a tile=4 order=0", "template=b fold=2", None]
    shown = as_text(pd.DataFrame({"us": [1, 2, 3, 4], "knobs": knobs}))
    expected = ["template=a tile=8", "template=a tile=4", "template=b fold=2", "-"]
    assert [row[1] for row in shown.rows] == expected


def test_the_importance_plot_has_no_bar_on_its_log_axis():
    result = tune(Problem("not_equal", shape=(64, 1024), dtype="int32"), trials=4)
    with drawing():
        figure = trade_offs.importance(explore.importance(result), result)
    (logarithmic,) = (axes for axes in figure.axes if axes.get_xscale() == "log")
    assert logarithmic.lines
    assert not logarithmic.patches
