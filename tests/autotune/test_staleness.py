"""A change to an operator or the models makes results stale. Stale results still open."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autotune
from autotune import Problem, tune
from autotune.store.fingerprint import fingerprint

pytestmark = pytest.mark.usefixtures("no_overview")

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples/add/autotune_add.py").read_text()
CASE = {"shape": (8, 65536), "dtype": "float16"}


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Imports a copy of the example, with some of its text replaced and files beside it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def imported(old="", new="", **beside):
        assert old in EXAMPLE
        for name, text in {"my_add": EXAMPLE.replace(old, new), **beside}.items():
            (tmp_path / f"{name}.py").write_text(text)
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module("my_add").OPERATOR

    yield imported
    for name in ("my_add", "sizes"):
        sys.modules.pop(name, None)


def test_a_changed_operator_is_tuned_again_and_an_unchanged_one_is_not(plug_in, tmp_path):
    def tuned(operator):
        result = tune(Problem(operator, **CASE), out=tmp_path / "study")
        return result, len(list(tmp_path.glob("study/cases/*")))

    (double, one), (same, still_one) = tuned(plug_in()), tuned(plug_in())
    single, two = tuned(plug_in("BUFFERS = 2", "BUFFERS = 1"))
    assert (one, still_one, two) == (1, 1, 2)
    assert double.baseline_us == same.baseline_us != single.baseline_us


@pytest.mark.parametrize(
    ("use", "sizes"),
    [
        ("from sizes import BUFFERS", "BUFFERS = {}"),
        ("import sizes\nBUFFERS = 2", "def unused(): return {}"),
        ("from sizes import helper\nBUFFERS = 2", "def helper(): return {}"),
    ],
)
def test_a_change_in_a_file_beside_it_counts(plug_in, use, sizes):
    first, again, other = (
        fingerprint(plug_in("BUFFERS = 2", use, sizes=sizes.format(n))) for n in (2, 2, 1)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("BUFFERS = 2", "BUFFERS = 1"),
        ('member("tileNum", U32)', 'member("tileNum", U32)\n    more: int = member("more", U32)'),
        ('DTYPES = ("float16", "float32")', 'DTYPES = ("float32",)'),
        ('name = "add"', 'name = "sum"'),
    ],
)
def test_a_stale_result_opens_and_exports_as_stored(plug_in, cli, monkeypatch, old, new):
    def install(operator):
        monkeypatch.setattr(
            "autotune.store.records.operator_named", lambda op: operator if op == "add" else None
        )

    def exports():
        return [cli("export", "study", "--format", form) for form in ("json", "csv", "cpp")]

    install(operator := plug_in())
    tune(Problem(operator, **CASE), out="study")
    before = exports()
    assert "/*totalLength*/ 524288" in before[2].out
    install(plug_in(old, new))
    assert exports() == before
    assert [cli(command, "study").status for command in ("plot", "report")] == [0, 0]
    assert autotune.load("study")[0].study.best_params["template"] == "stream"


def test_what_needs_a_missing_operator_says_so(plug_in, cli):
    tune(Problem(plug_in(), **CASE), out="study")
    for command in (["explain"], ["explore", "importance"], ["measure", "--kit", "kit"]):
        run = cli(*command, "study")
        assert (run.status, "needs the operator" in run.err) == (2, True)


def test_an_operator_without_a_file_is_tuned_but_never_reused(plug_in):
    problems = [Problem(plug_in(), shape=(n, 4096), dtype="float16") for n in (8, 16)]
    sys.modules["__notebook__"] = type(sys)("__notebook__")
    try:
        exec(EXAMPLE, source := vars(sys.modules["__notebook__"]))
        typed = source["OPERATOR"]
        assert fingerprint(typed) != fingerprint(typed)
        assert tune(Problem(typed, shape=(8, 4096), dtype="float16")).tuned_us == (
            tune(problems)[0].tuned_us
        )
    finally:
        del sys.modules["__notebook__"]


def test_a_change_to_the_models_or_a_built_in_operator(tmp_path):
    for package in ("autotune", "cost_models", "operators"):
        shutil.copytree(ROOT / package, tmp_path / package)
    code = (
        "import json; from autotune.store.fingerprint import fingerprint as f;"
        "from operators.registry import all_operators as a;"
        "print(json.dumps({name: f(operator) for name, operator in a().items()}))"
    )

    def after(path):
        with (tmp_path / path).open("a") as file:
            file.write("\n")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        printed = subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment
        )
        return json.loads(printed).items()

    known = after("autotune/views/summary.py")
    everything = {name for name, _ in known}
    assert dict(known)["cumsum"] == fingerprint(
        Problem("cumsum", shape=(4,), axis=0, dtype="int32").operator
    )
    for path, stale in (
        ("operators/transpose/templates/gather/kernel.py", {"transpose"}),
        ("operators/knobs.py", everything),
        ("cost_models/emulator/clocks.py", everything),
    ):
        now = after(path)
        assert {name for name, _ in now - known} == stale
        known = now
