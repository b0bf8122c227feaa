import ast
import importlib
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import autotune

ROOT = Path(__file__).parent.parent
PACKAGES = ["cost_models", "operators", "autotune", "studies"]
FOLDERS = [
    *(
        "core",
        "selection",
        "search",
        "sweeps",
        "store",
        "workloads",
        "exports",
        "measure",
        "explain",
        "explore",
        "views",
    ),
    *("batch", "learning", "api", "cli", "__init__", "__main__", "testing"),
]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imports(module):
    """Lazy ones and those for type checking too. Ours are named as in TREES."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{module} has a relative import"
            for alias in node.names:
                parent = getattr(node, "module", alias.name)
                inner = f"{parent}.{alias.name}"
                options = inner, f"{inner}.__init__", f"{parent}.__init__"
                yield next((name for name in options if name in TREES), parent)


def level(module):
    package, folder, *_ = module.split(".")
    return PACKAGES.index(package), FOLDERS.index(folder) if package == "autotune" else 0


def test_imports_point_one_way():
    ours = ((module, name) for module in TREES for name in imports(module) if name in TREES)
    assert [(module, name) for module, name in ours if level(name) > level(module)] == []


def test_no_import_forms_a_cycle():
    order = TopologicalSorter({module: set(imports(module)) for module in TREES}).static_order()
    assert set(order) >= set(TREES)


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if modules[1:]} == {}


def test_each_command_has_a_file_of_its_name():
    from typer.main import get_command

    from autotune.cli import app

    assert {f"autotune.cli.{name}" for name in get_command(app).commands} <= set(TREES)


def test_operators_know_nothing_of_optuna_or_files():
    for module in (module for module in TREES if module.startswith("operators.")):
        barred = {"optuna"} if module.startswith("operators.source.") else {"optuna", "pathlib"}
        assert barred.isdisjoint(name.split(".")[0] for name in imports(module)), module


@pytest.mark.parametrize("package", ["autotune", "cost_models"])
def test_the_core_names_no_operator(package):
    names = re.compile(
        r"gather_elements|(?<!np\.)(not_?equal|cumsum)|jacobi|operators\.transpose", re.I
    )
    files = [path for path in (ROOT / package).rglob("*.*") if path.suffix != ".pyc"]
    assert [path.name for path in files if names.search(path.read_text())] == []


def test_help_imports_nothing_slow():
    code = "import sys, autotune.cli; print(*{'numpy', 'optuna', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b""


@pytest.mark.parametrize(
    ("module", "name"),
    [("problem", "Problem"), ("result", "Results"), ("tuning", "tune"), ("folder", "load")],
)
def test_a_released_name_is_still_in_its_first_module(module, name):
    assert getattr(importlib.import_module(f"autotune.{module}"), name) is getattr(autotune, name)
