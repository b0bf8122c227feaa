"""A launch statement for a kernel with no tiling function, from the names of its parameters."""

import re
from collections import Counter
from pathlib import Path

from operators.source.declaration import TAKEN_NAMES
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.trying import PROBES, Tried, best_of, fitted_to_trace, tried
from operators.source.dtypes import DTYPES, SCALAR_TYPES
from operators.source.entries import EntryPoint, type_and_name
from operators.source.fields import struct_members
from operators.source.sources import Sources
from operators.source.texts import opening_of, split

_BLOCKS = "BLOCKS"
_BY_NAME = (
    (r"block_?(dim|num)s?|num_?(blocks|cores)|(core|aiv)_?num", _BLOCKS),
    (r"(total|num)_?(len(gth)?|size|num|elem\w*|count)|len(gth)?|size|count|numel|n", "elements"),
    (r"(num_?|total_?)?(rows?|tokens?)(_?num)?|batch(_?size)?|m", "elements / shape[-1]"),
    (r"(num_?)?col(umn)?s?|hidden(_?(size|dim))?|dim|width|row_?len(gth)?", "shape[-1]"),
)
_ADDRESS = re.compile(r"\*|GM_ADDR")
_UNKNOWN = "nothing says what it should be"


def direct_draft(draft: Draft, path: Path, sources: Sources, entry: EntryPoint) -> Tried:
    name, parameters = _launcher(sources, entry)
    arguments = []
    for kind, parameter in parameters:
        draft, argument = _argument(draft, sources, kind, parameter)
        arguments.append(argument)
    callee = name or f"{entry.name}{_template_arguments(entry)}<<<{_BLOCKS}, nullptr, nullptr>>>"
    statement = f"{callee}({', '.join(arguments)})"
    guess = "its arguments, from their names"
    draft = draft.with_("", {"launch": Stated(statement, guess), **_dtypes(sources, entry)})
    if re.search(rf"\b{_BLOCKS}\b", statement):
        blocks = Stated({"from": 1, "to": 48, "default": 8}, "set default to today's block dim")
        draft = draft.with_("constants", {_BLOCKS: blocks})
    # All tensors are inputs at first, and a run shows which are written.
    first = best_of(tried(draft, path, shape) for shape in PROBES)
    names = list(draft.parts.get("inputs", ()))
    if trace := first.trace:
        written = [n for n in names if trace.tensors[n].stored_bytes]
        unread = [n for n in written if not trace.tensors[n].loaded_bytes]
    else:
        written = unread = names[-1:]
    outputs = {n: Stated({}, "the case's shape" if trace else "it comes last") for n in written}
    draft = draft.without("inputs", *unread).with_("outputs", outputs)
    return fitted_to_trace(tried(draft, path, first.shape), path)


def _launcher(sources: Sources, entry: EntryPoint) -> tuple[str | None, list[tuple[str, str]]]:
    """The author's own function that launches the entry, if it takes addresses. Else the entry."""
    for file in sources.kernel_files:
        code = file.code
        for launch in re.finditer(rf"\b{entry.name}\s*(<[^;]*?>)?\s*<<<", code):
            at = launch.start()
            while (at := opening_of(code, at, "{}")) > 0:
                head = re.search(
                    r"\b(?:void|int\w*)\s+(\w+)\s*\(([^(){}]*)\)\s*$", code[max(at - 2000, 0) : at]
                )
                if head and head[1] != "main" and _ADDRESS.search(head[2]):
                    spaces = _namespaces(code, at)
                    return spaces + head[1], list(map(type_and_name, split(head[2])))
    return None, list(zip(entry.types, entry.parameters, strict=True))


def _namespaces(code: str, at: int) -> str:
    names = ""
    while (at := opening_of(code, at, "{}")) > 0:
        if named := re.search(r"\bnamespace\s+([\w:]+)\s*$", code[max(at - 200, 0) : at]):
            names = f"{named[1]}::{names}"
    return names


def _argument(draft: Draft, sources: Sources, kind: str, name: str) -> tuple[Draft, str]:
    plain = " ".join(re.sub(r"\b(const|__gm__)\b|&|\w*::", " ", kind).split())
    if re.search("stream|l2ctrl", f"{kind} {name}", re.I) or not name:
        return draft, "nullptr"
    if _ADDRESS.search(kind):
        cast = "" if re.search(r"uint8_t|GM_ADDR|void", kind) else f"({plain})"
        if "workspace" in name.lower():
            return draft.with_(
                "workspace", {name: Stated({"shape": [2**24], "dtype": "uint8"}, _UNKNOWN)}
            ), cast + name
        guess = "this is a tiling: build it in the launch statement" * ("tiling" in name.lower())
        return draft.with_("inputs", {name: Stated({}, guess)}), cast + name
    if members := struct_members(sources, plain):
        values = []
        for member_kind, member in members:
            draft, value = _argument(draft, sources, member_kind, member)
            values.append(
                f"{member_kind.strip()}({value})" if member_kind.strip() in SCALAR_TYPES else value
            )
        return draft, f"{kind.replace('const', '').strip('& ')}{{{', '.join(values)}}}"
    if plain not in SCALAR_TYPES:
        return draft, "{}"
    letter = SCALAR_TYPES[plain].letter
    for pattern, meaning in _BY_NAME if letter not in "efd?" else ():
        if re.fullmatch(pattern, name.strip("_"), re.I):
            return draft, meaning
    name += "_" * (name in TAKEN_NAMES)
    default = False if letter == "?" else 1.0 if letter in "efd" else 1
    return draft.with_("attrs", {name: Stated(default, _UNKNOWN)}), name


def _template_arguments(entry: EntryPoint) -> str:
    given = ["DTYPE" if kind in ("typename", "class") else "0" for kind in entry.template_types]
    first = (*entry.parameters, "")[0].upper()
    return f"<{', '.join(given)}>".replace("DTYPE", f"DTYPE_{first}") if given else ""


def _dtypes(sources: Sources, entry: EntryPoint) -> dict[str, Stated]:
    code = "\n".join(file.code for file in sources.kernel_files)
    names = {dtype.cpp: name for name, dtype in DTYPES.items()}
    used = Counter(
        names[kind] for kind in re.findall(r"GlobalTensor\s*<\s*(\w+)", code) if kind in names
    )
    if entry.template_types or not used:
        return {}
    return {"dtypes": Stated([used.most_common(1)[0][0]], "that of most of its GlobalTensors")}
