"""Names for the bytes that a host or a launch hands to its kernel."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from cost_models.errors import CaseError
from operators.source.child import Reply
from operators.source.constants import all_definitions, value_of
from operators.source.dtypes import SCALAR_TYPES
from operators.source.entries import entry_points
from operators.source.sources import Sources
from operators.source.texts import SourceFile, end_of, split
from operators.source.traces import Traced
from operators.structs import Struct

_DECLARATOR = re.compile(r"(?P<type>[\w:\s]*?)\b(?P<name>\w+)\s*(?P<lengths>(?:\[[^\]]+\]\s*)*)")
_NOT_A_MEMBER = re.compile(r"\s*(static|using|typedef|friend|enum|struct|class)\b|[^=]*\(")
_MOST_NESTED = 8


class Slot(NamedTuple):
    name: str
    """With a dot after each struct that it is inside."""
    letter: str
    offset: int
    length: int | None = None


Slots: TypeAlias = tuple[Slot, ...]


@dataclass(frozen=True)
class HandedOver(Struct):
    """All that a kernel is given: the tiling's bytes, and the constants that it was built with."""

    data: bytes
    constants: tuple[tuple[str, int], ...]
    slots: Slots = field(compare=False, repr=False)
    trace: Traced | None = field(default=None, compare=False, repr=False)

    def to_bytes(self) -> bytes:
        return self.data

    def vendor_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, letter, offset, length in self.slots:
            *owners, last = name.split(".")
            values = struct.unpack_from(f"<{length or 1}{letter}", self.data, offset)
            inner = fields
            for owner in owners:
                inner = inner.setdefault(owner, {})
            inner[last] = list(map(_shown, values)) if length else _shown(values[0])
        return fields


def _shown(value: float) -> float | str:
    """A float to the digits that it holds. JSON has no infinity."""
    if not isinstance(value, float):
        return int(value)
    return float(f"{value:.8g}") if abs(value) < float("inf") else str(value)


def host_slots(sources: Sources, reply: Reply, name: str) -> Slots:
    size_bytes = len(reply["data"]) // 2
    macros = {each["name"]: each for each in reply["macro_structs"]}
    if name in macros and macros[name]["size"] <= size_bytes:
        return tuple(_macro_slots(macros, name, "", 0))
    return _slots_of(sources, name, "", 0, size_bytes)


def launch_slots(sources: Sources, reply: Reply) -> Slots:
    """Each argument that is no tensor, under its parameter's name if that is plain to see."""
    last = max((position for position, *_ in reply["parts"]), default=0)
    entries = entry_points(sources.kernel_files).values()
    fitting = [entry.parameters for entry in entries if len(entry.parameters) > last]
    slots: list[Slot] = []
    for position, described, offset, size_bytes in reply["parts"]:
        names = {parameters[position] for parameters in fitting} - {""}
        name = names.pop() if len(names) == 1 else f"argument{position}"
        given = re.search(r"T = (?:const )?(.*)\]", described)
        kind = given[1] if given else _uploaded_struct(sources, size_bytes)
        slots += _slots_of(sources, kind, name, offset, size_bytes)
    return tuple(slots)


def _uploaded_struct(sources: Sources, size_bytes: int) -> str:
    """A copy to the device has no type, but few structs are tilings of just that size."""
    named = (name for name in _struct_bodies(sources) if "tiling" in name.lower())
    sized = [name for name in named if (laid := _laid(sources, name)) and laid[1] == size_bytes]
    return sized[0] if len(sized) == 1 else ""


def _macro_slots(macros: Mapping[str, Reply], name: str, owner: str, start: int) -> Iterator[Slot]:
    for member in macros[name]["members"]:
        label, offset, kind = owner + member["name"], start + member["offset"], member["type"]
        if kind in SCALAR_TYPES:
            yield Slot(label, SCALAR_TYPES[kind].letter, offset, member["length"] or None)
        elif (inner := kind.rpartition("::")[2]) in macros:
            yield from _macro_slots(macros, inner, f"{label}.", offset)


def _slots_of(sources: Sources, kind: str, name: str, start: int, size_bytes: int) -> Slots:
    """Where the source's declaration does not account for the bytes, they are shown as words."""
    laid = _laid(sources, kind)
    if laid and laid[1] <= size_bytes < laid[1] + Struct.ALIGNMENT:
        return tuple(_moved(slot, name, start) for slot in laid[0])
    letter, width = ("B", 1) if size_bytes % 4 else ("I", 4)
    return (Slot(name or "data", letter, start, size_bytes // width),) if size_bytes else ()


def _moved(slot: Slot, owner: str, start: int) -> Slot:
    return slot._replace(
        name=".".join(filter(None, [owner, slot.name])), offset=slot.offset + start
    )


def _laid(sources: Sources, kind: str, depth: int = 0) -> tuple[Sequence[Slot], int, int] | None:
    """A type's slots, size and alignment, if it is a number or a struct that we can read."""
    kind = " ".join(re.sub(r"\b(const|volatile|alignas)\b|\w*::", " ", kind).split())
    if scalar := SCALAR_TYPES.get(kind):
        return [Slot("", scalar.letter, 0)], scalar.size_bytes, scalar.size_bytes
    if kind not in _struct_bodies(sources) or depth > _MOST_NESTED:
        return None
    slots: list[Slot] = []
    end, widest = 0, 1
    try:
        members = list(_members(sources, *_struct_bodies(sources)[kind]))
    except CaseError:
        return None
    for member_kind, name, length in members:
        if not (laid := _laid(sources, member_kind, depth + 1)):
            return None
        inner, size_bytes, alignment = laid
        end += -end % alignment
        if length and len(inner) == 1 and not inner[0].name:
            slots.append(Slot(name, inner[0].letter, end, length))
        else:
            labels = [f"{name}[{n}]" for n in range(length)] or [name]
            for n, label in enumerate(labels):
                slots += [_moved(slot, label, end + n * size_bytes) for slot in inner]
        end, widest = end + size_bytes * (length or 1), max(widest, alignment)
    return slots, end + -end % widest, widest


def struct_members(sources: Sources, name: str) -> list[tuple[str, str]]:
    """Each one's type and name. None, unless it is a struct of plain members."""
    with suppress(CaseError, KeyError):
        members = _members(sources, *_struct_bodies(sources)[name])
        return [(f"{kind}[]" if length else kind, member) for kind, member, length in members]
    return []


def _members(sources: Sources, file: SourceFile, body: str) -> Iterator[tuple[str, str, int]]:
    """Each one's type, name, and length or 0."""
    body = re.sub(r"(?m)^\s*#.*|\b(public|private|protected)\s*:", "", body)
    while "{" in body:  # a method's body ends it as a semicolon would
        at = body.index("{")
        is_method = re.search(r"\)[\w\s]*$", body[:at])
        body = body[:at] + ";" * bool(is_method) + body[end_of(body, at + 1, "}") + 1 :]
    known = all_definitions(sources.files.values())
    for statement in (each for each in body.split(";") if not _NOT_A_MEMBER.match(each)):
        kind = ""
        for declarator in split(statement):
            if not (match := _DECLARATOR.fullmatch(declarator.partition("=")[0].strip())):
                raise CaseError(f"{declarator} is no plain member")
            kind, lengths = match["type"] or kind, re.findall(r"\[([^\]]+)\]", match["lengths"])
            product = "*".join(f"({length})" for length in lengths)
            yield kind, match["name"], value_of(product, known, file) if lengths else 0


@lru_cache(maxsize=16)
def _struct_bodies(sources: Sources) -> dict[str, tuple[SourceFile, str]]:
    found = {}
    for file in sources.files.values():
        for match in re.finditer(
            r"\b(?<!enum )(?:struct|class)\s+(?:alignas\(\w+\)\s*)?(\w*)\s*\{", file.code
        ):
            end = end_of(file.code, match.end(), "}")
            alias = re.compile(r"\s*(\w*)").match(file.code, end + 1)
            found[match[1] or (alias[1] if alias else "")] = file, file.code[match.end() : end]
    return {name: body for name, body in found.items() if name}
