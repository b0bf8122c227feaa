"""Finds the operators: our own subpackages, and other packages' entry points."""

import importlib
import pkgutil
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeAlias

import operators
from cost_models.errors import CaseError
from operators.base import Operator

AnyOperator: TypeAlias = Operator[Any, Any]

ENTRY_POINTS = "ascend_autotune.operators"


_included: ContextVar[tuple[AnyOperator, ...]] = ContextVar("included", default=())


@contextmanager
def including(own: Iterable[AnyOperator]) -> Iterator[None]:
    """While a workload is read, its rows may also name these, which come before any other."""
    named: dict[str, AnyOperator] = {}
    for operator in own:
        if named.setdefault(folded(operator.name), operator) != operator:
            raise CaseError(f"two kernels are called {operator.name}: give one another name")
    token = _included.set(tuple(named.values()))
    try:
        yield
    finally:
        _included.reset(token)


def all_operators() -> Mapping[str, AnyOperator]:
    return {**_installed(), **{operator.name: operator for operator in _included.get()}}


@cache
def _installed() -> Mapping[str, AnyOperator]:
    theirs = [point.load() for point in entry_points(group=ENTRY_POINTS)]
    return {operator.name: operator for operator in _built_in() + theirs}


def is_built_in(operator: AnyOperator) -> bool:
    return operator in _built_in()


def operator_named(name: str, *, in_profile: bool = False) -> AnyOperator | None:
    """An operator by our name for it or the vendor's, in any letter case.

    In a profile only the vendor's counts, since ours may also spell another of their kernels.
    """
    own = (each for each in _included.get() if folded(name) in map(folded, each.vendor_names))
    return next(own, None) or _by_name(in_profile).get(folded(name))


def find_operator(name: str) -> AnyOperator:
    if operator := operator_named(name):
        return operator
    known = ", ".join(all_operators())
    raise CaseError(f"unknown operator {name!r}; the operators are {known}, or give --kernel")


def folded(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(name)).lower()))


@cache
def _built_in() -> list[AnyOperator]:
    found = pkgutil.iter_modules(operators.__path__)
    packages = (module.name for module in found if module.ispkg and module.name != "source")
    return [importlib.import_module(f"operators.{name}").OPERATOR for name in packages]


@cache
def _by_name(in_profile: bool) -> Mapping[str, AnyOperator]:
    return {
        folded(name): operator
        for operator in _installed().values()
        for name in (
            operator.vendor_type,
            *operator.vendor_names,
            *(() if in_profile else (operator.name, *operator.api_names)),
        )
    }
