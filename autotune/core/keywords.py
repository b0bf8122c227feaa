"""An operator's case from its keywords as people type them, and back into words."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, get_type_hints

from autotune.core.spelling import (
    flag,
    plain,
    real_number,
    real_numbers,
    spelled,
    whole_number,
    whole_numbers,
)
from cost_models.errors import CaseError
from cost_models.tensors import dtype_named
from operators.case import Case
from operators.source.case import Verbatim

C = TypeVar("C", bound=Case)


def dtype_name(name: str, value: object) -> str:
    return dtype_named(name, plain(getattr(value, "__name__", value)))


_READERS: Mapping[object, Callable[[str, object], object]] = {
    int: whole_number,
    bool: flag,
    tuple[int, ...]: whole_numbers,
    str: lambda _, value: plain(value),
    float: real_number,
    tuple[float, ...]: real_numbers,
    Verbatim: lambda _, value: str(value),
}


@cache
def _readers(case_type: Any) -> Mapping[str, Callable[[str, object], object]]:
    types = get_type_hints(case_type)
    by_type = {field.name: _READERS[types[field.name]] for field in dataclasses.fields(case_type)}
    return by_type | {"dtype": dtype_name}


def read_case(op: str, case_type: type[C], keywords: Mapping[str, Any]) -> C:
    fields = {field.name: field for field in dataclasses.fields(case_type)}
    if unknown := [name for name in keywords if name not in fields]:
        raise CaseError(f"{op} takes no {unknown[0]}; it takes {', '.join(fields)}")
    required = (name for name, field in fields.items() if field.default is dataclasses.MISSING)
    if missing := [name for name in required if name not in keywords]:
        raise CaseError(f"{op} needs {' and '.join(missing)}")
    readers = _readers(case_type)
    values: dict[str, Any] = {name: readers[name](name, value) for name, value in keywords.items()}
    return case_type(**values)


def is_assumption(field: "dataclasses.Field[Any]") -> bool:
    return "assumption" in field.metadata


def host_fields(case: Case | type[Case]) -> "list[dataclasses.Field[Any]]":
    return [field for field in dataclasses.fields(case) if not is_assumption(field)]


def describe(case: Case) -> str:
    """Such as `8x64 float16 index_shape=8x2 axis=1`. Defaults are left out."""
    rest = (
        f"{field.name}={spelled(field.name, value).replace(' ', ',')}"
        for field in dataclasses.fields(case)[2:]
        if (value := getattr(case, field.name)) != field.default
    )
    return " ".join([spelled("shape", case.shape), case.dtype, *rest])
