"""What the source of a directly launched kernel shows of how it is meant to be called."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from operators.source.dtypes import DTYPES
from operators.source.entries import EntryPoint, type_and_name
from operators.source.fields import struct_members
from operators.source.sources import Sources
from operators.source.texts import end_of, opening_of, split

ADDRESS = re.compile(r"\*|GM_ADDR")
TILING = re.compile(r"till?ing", re.I)

_HEAD = re.compile(r"\b(?:void|int\w*|bool)\s+(\w+)\s*\(([^(){}]*)\)\s*(?=\{)")
_DTYPE_OF = {dtype.cpp: name for name, dtype in DTYPES.items()}
_DTYPE_IN_NAME = ("bfloat16", "bf16|bfloat16"), ("float16", "fp?16|half"), ("float32", "fp?32")


class HostFunction(NamedTuple):
    name: str
    """With its namespaces."""
    parameters: list[tuple[str, str]]
    is_template: bool = False


def code_of(sources: Sources) -> str:
    return "\n".join(file.code for file in sources.kernel_files)


def launcher(code: str, entry: EntryPoint) -> HostFunction | None:
    """The author's own function that launches the entry on addresses that it is given."""
    for function, body in _host_functions(code):
        if launch := re.search(rf"\b{entry.name}\s*(<[^;]*?>)?\s*<<<[^;]*?>>>([^;]*)", body):
            passed = re.findall(r"\w+", launch[2])
            if any(ADDRESS.search(kind) and name in passed for kind, name in function.parameters):
                return function
    return None


def tiling_function(code: str, struct: str) -> HostFunction | None:
    """The author's own function that fills the struct."""
    filled = re.compile(rf"(\w*::)*{struct.rpartition('::')[2]}\s*[&*]")
    for function, body in _host_functions(code):
        if "<<<" not in body and any(filled.fullmatch(kind) for kind, _ in function.parameters):
            return function
    return None


def _host_functions(code: str) -> Iterator[tuple[HostFunction, str]]:
    for head in _HEAD.finditer(code):
        lead = re.split(r"[;{}]", code[max(head.start() - 200, 0) : head.start()])[-1]
        if head[1] != "main" and not re.search("__aicore__|__global__", lead):
            parameters = list(map(type_and_name, split(head[2])))
            name = _namespaces(code, head.start()) + head[1]
            body = code[head.end() : end_of(code, head.end() + 1, "}")]
            yield HostFunction(name, parameters, "template" in lead), body


def _namespaces(code: str, at: int) -> str:
    names = ""
    while (at := opening_of(code, at, "{}")) > 0:
        if named := re.search(r"\bnamespace\s+([\w:]+)\s*$", code[max(at - 200, 0) : at]):
            names = f"{named[1]}::{names}"
    return names


def struct_behind(sources: Sources, address: str) -> str | None:
    """That which the kernel reads at an address: by a cast or a macro, or the only tiling."""
    code = code_of(sources)
    registered = re.findall(r"(?:REGISTER_TILING_DEFAULT|_WITH_STRUCT)\s*\(\s*([\w:]+)", code)
    tilings = set(filter(TILING.search, re.findall(r"\b(?:struct|class)\s+(\w+)\s*\{", code)))
    for kind in (*_casts(code, address), *registered, *(tilings if len(tilings) == 1 else ())):
        if struct_members(sources, name := kind.rpartition("::")[2]):
            return qualified(code, name)
    return None


def qualified(code: str, struct: str) -> str:
    declared = re.search(rf"\b(struct|class)\s+{struct}\s*\{{", code)
    return _namespaces(code, declared.start()) + struct if declared else struct


def _casts(code: str, address: str) -> list[str]:
    """The kernel's class often calls `x_gm` just `x`."""
    stem = re.sub(r"(?i)(?<=.)_?(gm|addr|ptr|in)$", "", address)
    name = rf"(?:{address}|{stem}(?:_?(?i:gm|addr|ptr|gmaddr))?)\b"
    return re.findall(rf"__gm__\s+(?:const\s+)?([\w:]+)\s*\*\s*(?:\)|>\s*\(|)\s*\(?\s*{name}", code)


def dtype_behind(code: str, address: str) -> str | None:
    """None where it is a template's parameter, or is not the same in all casts."""
    aliases = dict(re.findall(r"\busing\s+(\w+)\s*=\s*(\w+)\s*;", code))
    kinds = {aliases.get(kind, kind) for kind in _casts(code, address)} - {"void"}
    kinds = kinds - {"uint8_t"} or kinds  # GM_ADDR, spelt out
    return _DTYPE_OF.get(kinds.pop()) if len(kinds) == 1 else None


def dtype_in_name(entry: EntryPoint) -> str | None:
    said = (dtype for dtype, word in _DTYPE_IN_NAME if re.search(rf"_({word})(_t)?$", entry.name))
    return next(said, None)


def commonest_dtype(code: str) -> str | None:
    used = Counter(_DTYPE_OF.get(kind) for kind in re.findall(r"GlobalTensor\s*<\s*(\w+)", code))
    return next((dtype for dtype, _ in used.most_common(1)), None)
