"""Every operator's files lie on one plan, so whoever knows one operator knows them all."""

import inspect
from importlib import import_module
from pathlib import Path

import pytest

from tests.operators.built_in import BUILT_IN

REQUIRED = {"__init__", "operator", "case", "fields", "heuristic", "templates"}
OPTIONAL = {"rounding", "edits"}

pytestmark = pytest.mark.parametrize("operator", BUILT_IN, ids=lambda operator: operator.name)


def folder_of(operator):
    return Path(inspect.getfile(type(operator))).parent


def test_it_has_the_files_of_the_plan_and_no_others(operator):
    folder = folder_of(operator)
    names = {path.relative_to(folder).parts[0].removesuffix(".py") for path in folder.rglob("*.py")}
    assert names - OPTIONAL == REQUIRED


def test_each_part_is_in_its_file(operator):
    package = f"operators.{operator.name}"
    assert operator.__module__ == f"{package}.operator"
    assert operator.case_type.__module__ == f"{package}.case"
    assert {struct.__module__ for struct in operator.structs.values()} == {f"{package}.fields"}
    vendor = import_module(f"{package}.heuristic")
    assert vendor.heuristic.__module__ == vendor.baseline.__module__ == vendor.__name__
    for template in operator.templates:
        assert template.__module__.startswith(f"{package}.templates.")
        assert getattr(inspect.getmodule(template), template.name.upper()) is template


def test_each_subpackage_of_templates_starts_at_its_template_file(operator):
    families = {path.parent for path in folder_of(operator).glob("templates/*/*.py")}
    assert [family.name for family in families if not (family / "template.py").exists()] == []
