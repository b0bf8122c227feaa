"""A case's values as people type them: shapes, dtypes, whole numbers and flags."""

import dataclasses
import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from numbers import Integral
from typing import Any, TypeVar, get_type_hints

from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES
from operators.case import Case

C = TypeVar("C", bound=Case)

_DTYPES = {
    **dict.fromkeys(["fp16", "f16", "half"], "float16"),
    **dict.fromkeys(["fp32", "f32", "float"], "float32"),
    **dict.fromkeys(["fp64", "f64", "double"], "float64"),
    "bf16": "bfloat16",
    "int": "int32",
    "long": "int64",
    "boolean": "bool",
}
BLANK = {"", "-", "n/a", "na", "nan", "null", "none"}
TRUE, FALSE = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0")
_SEPARATORS = (r"[x*\N{MULTIPLICATION SIGN}]", ",", ";")
# 1.0 and 1E+06 are how programs save whole numbers. 1.000 may be 1000, and 1.05E+06 is rounded.
_WHOLE = re.compile(r"([+-]?\d{1,30})(?:\.00?)?(?:e\+(\d\d))?")


def plain(value: object) -> str:
    """Lower case, without outer spaces, and with full-width characters as their ASCII twins."""
    return unicodedata.normalize("NFKC", str(value)).replace("\N{MINUS SIGN}", "-").strip().lower()


def whole_number(name: str, value: object) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if match := _WHOLE.fullmatch(plain(value)):
        return int(match[1] + "0" * int(match[2] or 0))
    raise CaseError(f"{name} must be a whole number, not {value!r}")


def whole_numbers(name: str, value: object) -> tuple[int, ...]:
    """From a sequence, or from text such as `8x64`, `[8, 64]` or `8 64`."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        parts = list(value)
    else:
        text = plain(value).removeprefix("torch.size").strip("[]() ").removesuffix(",")
        if re.search(r"\d,0\d", text):
            raise CaseError(f"{name} {value!r} seems to have a thousands separator: remove it")
        # One kind of separator only, so that 8x1,280 is not taken for three axes.
        separator = next((s for s in _SEPARATORS if re.search(s, text)), r"\s+")
        parts = re.split(separator, text) if text else []
    try:
        return tuple(whole_number(name, part) for part in parts)
    except CaseError:
        raise CaseError(f"{name} must be whole numbers, as in 8x64, not {value!r}") from None


def dtype_name(name: str, value: object) -> str:
    text = plain(getattr(value, "__name__", value))
    text = re.sub(r"^(dt_|acl_|torch\.|np\.|numpy\.)", "", text)
    text = _DTYPES.get(text, text)
    if text not in ITEM_BYTES:
        raise CaseError(f"unknown {name} {value!r}; the dtypes are {', '.join(ITEM_BYTES)}")
    return text


def flag(name: str, value: object) -> bool:
    if plain(value) not in TRUE + FALSE:
        raise CaseError(f"{name} must be true or false, not {value!r}")
    return plain(value) in TRUE


_READERS: Mapping[object, Callable[[str, object], object]] = {
    int: whole_number,
    bool: flag,
    tuple[int, ...]: whole_numbers,
    str: lambda _, value: plain(value),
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


def spelled(name: str, value: object) -> str:
    """A value as our own files write it, which reads back as the same value."""
    if isinstance(value, tuple | list):
        return ("x" if "shape" in name else " ").join(map(str, value)) or "[]"
    return str(value).lower()


def spelled_knobs(knobs: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in knobs.items())


def describe(case: Case) -> str:
    """Such as `8x64 float16 index_shape=8x2 axis=1`. Defaults are left out."""
    rest = (
        f"{field.name}={spelled(field.name, value).replace(' ', ',')}"
        for field in dataclasses.fields(case)[2:]
        if (value := getattr(case, field.name)) != field.default
    )
    return " ".join([spelled("shape", case.shape), case.dtype, *rest])


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a misspelt word, to follow an error message."""
    known = list(known)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {close[0]}?"
    return f"it takes {', '.join(known)}"
