"""`tune` checks a winner briefly, and `export` checks whatever it ships, once."""

import json
from pathlib import Path

import pytest

import autotune
from autotune.search import checking
from autotune.store.folder import Folder

WORKLOAD = """name,op,shape,dtype,perm
large,transpose,64x3136x3,float32,0 2 1
kept,not_equal,20000000,float16,
small,not_equal,8192,int32,
"""


@pytest.fixture
def checked(cli, no_overview, monkeypatch):
    """The elements of each value run since the study was tuned."""
    sizes, mismatch = [], checking.mismatch

    def spy(problem, *arguments):
        sizes.append(problem.case.inputs[0].size_bytes // problem.case.item_bytes)
        return mismatch(problem, *arguments)

    monkeypatch.setattr(checking, "mismatch", spy)
    Path("cases.csv").write_text(WORKLOAD)
    cli("tune", "cases.csv", "--out", "study")
    assert len(sizes) == 2
    assert max(sizes) < 64 * 3136 * 3 / 4
    sizes.clear()
    return sizes


@pytest.mark.parametrize("form", ["json", "csv", "cpp", "bin"])
def test_an_export_checks_once_and_the_folder_remembers(cli, checked, form):
    assert "export checks it further" in autotune.load("study")["large"].value_check
    for _ in range(2):
        assert cli("export", "study", "--format", form, "-o", "shipped").status == 0
    assert "3 of 3 cases are already" in cli("tune", "cases.csv", "--out", "study").err
    assert checked == [64 * 3136 * 3]
    assert autotune.load("study")["large"].value_check == "passed on the whole case"


def test_a_winner_that_fails_it_never_ships(cli, checked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checking, "mismatch", lambda *_: "3 elements differ")
        run = cli("export", "study", "--format", "cpp")
    assert (run.status, '"large"' in run.out, '"small"' in run.out) == (1, False, True)
    assert "large: the value check failed" in run.err
    export = json.loads(cli("export", "study").out)
    assert [case["name"] for case in export["failed"]] == ["large"]
    assert cli("tune", "cases.csv", "--out", "study").status == 1


def test_from_python_a_failure_warns_and_no_check_runs_twice(checked, monkeypatch):
    results = autotune.tune("cases.csv")
    checked.clear()
    assert results.export("cpp") == results.export("cpp")
    assert len(checked) == 1
    monkeypatch.setattr(checking, "mismatch", lambda *_: "3 elements differ")
    with pytest.warns(UserWarning, match="large is left out"):
        assert '"large"' not in autotune.load("study").export("cpp")


def test_a_folder_in_use_is_still_checked_and_exported(cli, checked):
    with Folder(Path("study")).writing():
        assert '"large"' in cli("export", "study", "--format", "cpp").out
    assert len(checked) == 1
