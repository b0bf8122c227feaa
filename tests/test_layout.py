import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["cost_models", "operators", "autotune", "studies"]


def imports(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    later = LAYERS[LAYERS.index(package) + 1 :]
    assert [name for name in imports(package) if name.split(".")[0] in later] == []


def test_operators_know_nothing_of_optuna_or_files():
    assert {name.split(".")[0] for name in imports("operators")}.isdisjoint({"optuna", "pathlib"})


@pytest.mark.parametrize("package", ["autotune", "cost_models"])
def test_the_core_names_no_operator(package):
    names = re.compile(r"gather_elements|not_?equal|cumsum|jacobi|operators\.transpose", re.I)
    files = [path for path in (ROOT / package).rglob("*.*") if path.suffix != ".pyc"]
    assert [path.name for path in files if names.search(path.read_text())] == []


def test_help_imports_nothing_slow():
    code = "import sys, autotune.cli; print(*{'numpy', 'optuna', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b""
