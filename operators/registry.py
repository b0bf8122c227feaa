"""Finds the operators: each subpackage here exports one as `OPERATOR`."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeAlias

import operators
from cost_models.errors import CaseError
from operators.base import Operator

AnyOperator: TypeAlias = Operator[Any, Any]


@cache
def all_operators() -> Mapping[str, AnyOperator]:
    packages = (module.name for module in pkgutil.iter_modules(operators.__path__) if module.ispkg)
    found = (importlib.import_module(f"operators.{name}").OPERATOR for name in packages)
    return {operator.name: operator for operator in found}


def find_operator(name: str) -> AnyOperator:
    """An operator by our name for it or the vendor's, in any letter case."""
    for operator in all_operators().values():
        if _folded(name) in map(_folded, (operator.name, *operator.vendor_names)):
            return operator
    raise CaseError(f"unknown operator {name!r}; the operators are {', '.join(all_operators())}")


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))
