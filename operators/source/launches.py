"""Runs the user's host function or launch statement, to learn how the kernel would be launched."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cost_models.chip import Chip
from cost_models.tensors import WORKSPACE
from operators.source import child, programs
from operators.source.case import SourceCase
from operators.source.child import OWN_MEMORY_BYTES, Allowance, Line, Reply
from operators.source.declaration import Port
from operators.source.dtypes import DTYPE_OF_CODE, DTYPES
from operators.source.entries import EntryPoint, as_plain_cpp, framework_entry
from operators.source.fields import HandedOver, host_slots, launch_slots
from operators.source.flaws import Flaw, Rejected
from operators.source.programs import Wrapping
from operators.tiling import Tiling

Paths = Mapping[str, str]
"""For each tensor that has values, the file that holds them."""

_HOST_LIMIT_S = 10
_WITHOUT_RUNNING = ("task", "tile"), ("trace", 0, 0), ("junk", 0), ("auto_sync", 0)
_KINDS = {bool: "bool", int: "int", float: "float"}


class Question(NamedTuple):
    """A call that asked about the chip, which a patch would have to cap."""

    about: str
    call: str
    file: str

    @property
    def knob(self) -> str:
        return "ub_bytes" if self.about == "ub_bytes" else "cores"

    @property
    def is_cube(self) -> bool:
        """There is one for every two vector cores."""
        return self.about == "cube_cores"


class Launching(NamedTuple):
    knobs: Mapping[str, int]
    tiling: Tiling[HandedOver]
    wrapping: Wrapping
    request: Sequence[Line]
    """What the kernel's program must be told, beyond the chip, the knobs and the tensors."""
    asked: Sequence[Question]


def launching(
    case: SourceCase,
    chip: Chip,
    knobs: Mapping[str, int],
    paths: Paths,
    given: Tiling[HandedOver] | None = None,
) -> Launching:
    """A `given` tiling takes the place of the one that their code makes."""
    by = _by_statement if case.SOURCES.declaration.launch else _by_host
    return by(case, chip, knobs, paths, given)


def opening(chip: Chip, knobs: Mapping[str, int]) -> list[Line]:
    sizes = chip.ub_bytes, chip.l2_bytes, chip.sys_workspace, chip.scalar_cache_bytes
    told = [("knob", name, value) for name, value in knobs.items()]
    return [("chip", chip.name, chip.family, chip.cores, *sizes), *told]


def tensor_lines(case: SourceCase, chip: Chip, paths: Paths) -> Iterator[Line]:
    declaration, number = case.SOURCES.declaration, 0
    for position, port in enumerate(declaration.ports):
        for member in case.members(port):
            tensor, path = case.tensor(member, chip.cores), paths.get(member.name, "")
            has_contents = position < len(declaration.inputs) or bool(port.fill or path)
            yield "tensor", member.name, tensor.size_bytes, has_contents, path
            yield from [("member", position, number, *tensor.shape)] * bool(port.copies)
            number += 1


def _addresses(case: SourceCase) -> list[str]:
    """Of each tensor in the kernel file, as C++."""
    found, number = [], 0
    for position, port in enumerate(case.SOURCES.declaration.ports):
        call = f"tensor_list({position})" if port.copies else f"tensor({number})"
        found.append("nullptr" if port.is_absent else f"::emu::{call}")
        number += len(case.members(port))
    return found


def _allowance(case: SourceCase) -> Allowance:
    limit_s = min(_HOST_LIMIT_S, case.SOURCES.declaration.time_limit_s)
    return Allowance(limit_s, limit_s, OWN_MEMORY_BYTES + case.size_bytes)


def _handed_over(
    case: SourceCase, knobs: Mapping[str, int], reply: Reply, slots: Any
) -> HandedOver:
    sources = case.SOURCES
    seen = programs.constants_in(sources, sources.kernel_files)
    constants = tuple((name, knobs.get(name, sources.own_values[name])) for name in seen)
    return HandedOver(bytes.fromhex(reply["data"]), constants, slots)


def _dtype_macros(case: SourceCase, *namings: Sequence[str]) -> dict[str, str]:
    """What the vendor's build defines for each tensor, under each name that it goes by."""
    declaration, macros = case.SOURCES.declaration, dict[str, str]()
    ports = declaration.inputs + declaration.outputs
    for names in (*namings, [port.name for port in ports]):
        for name, port in zip(map(str.upper, names), ports, strict=False):
            number, cpp = DTYPES.get(port.dtype(case.dtype), DTYPES["float32"])
            macros |= {
                f"DTYPE_{name}": cpp,
                f"ORIG_DTYPE_{name}": str(number),
                f"FORMAT_{name}": "2",
            }
    code = "\n".join(file.code for file in (*case.SOURCES.kernel_files, case.SOURCES.statement))
    # A macro that nothing mentions would only make a second build of the same program.
    return macros if "##" in code else {n: v for n, v in macros.items() if n in code}


def _defining(case: SourceCase, macros: Mapping[str, object]) -> str:
    lines = (f"#ifndef {name}\n#define {name} {value}\n#endif\n" for name, value in macros.items())
    # As macros, the names of dtypes would break a header that the kernel shares with its host.
    code = "\n".join(file.code for file in case.SOURCES.kernel_files)
    is_named = re.search(r"(?<![\w:])(DT|FORMAT)_[A-Z]", code) and "ge::DT_" not in code
    headers = ["emu/device/dtypes.h"] * bool(is_named) + ["kernel_operator.h"]
    return "".join(f'#include "{header}"\n' for header in headers) + "".join(lines)


# A direct launch


def _by_statement(
    case: SourceCase,
    chip: Chip,
    knobs: Mapping[str, int],
    paths: Paths,
    given: Tiling[HandedOver] | None,
) -> Launching:
    sources = case.SOURCES
    variables, arguments = _variables(case)
    code = "\n".join(file.code for file in sources.kernel_files)
    macros = {
        name: value
        for name, value in _dtype_macros(case).items()
        if not re.search(rf"(define|using)\s+{name}\b|typedef[^;]*\b{name}\s*;", code)
    }
    plain = sources.statement.edited(as_plain_cpp(sources.statement))
    statement = programs.line_mark(plain.name) + plain.text + "\n"
    wrapping = Wrapping(_defining(case, macros), variables + statement)
    request: list[Line] = [("argument", each) for each in arguments]
    request += [("data", given.to_bytes()), ("block_dim", given.block_dim)] if given else []
    lines = *opening(chip, knobs), *_WITHOUT_RUNNING, *tensor_lines(case, chip, paths), *request
    reply = child.ask(programs.kernel_program(sources, wrapping, knobs), lines, _allowance(case))
    scratch = [case.tensor(port, chip.cores).size_bytes for port in sources.declaration.workspace]
    struct = _handed_over(case, knobs, reply, launch_slots(sources, reply))
    tiling = Tiling(0, reply["block_dim"], sum(scratch) + reply["scratch_bytes"], struct)
    return Launching(knobs, tiling, wrapping, request, [Question(*q) for q in reply["asked"]])


def _variables(case: SourceCase) -> tuple[str, list[float]]:
    """The statement's names as C++, and the numbers that it reads them from."""
    sources, arguments = case.SOURCES, list[float]()
    used = set(re.findall(r"\w+", sources.statement.code))

    def read(value: float) -> str:
        arguments.append(value)
        return (
            f"::emu::{'real' if type(value) is float else 'whole'}_argument({len(arguments) - 1})"
        )

    def declared(name: str, value: Any) -> str:
        if isinstance(value, str):
            return f"const char* {name} = {json.dumps(value, ensure_ascii=False)};"
        kind = {float: "float", bool: "bool"}.get(type(value), "int64_t")
        if not isinstance(value, tuple):
            return f"const {kind} {name} = {read(value)};"
        kind = "float" if any(type(each) is float for each in value) else "int64_t"
        return f"std::vector<{kind}> {name}{{{', '.join(f'{kind}({read(n)})' for n in value)}}};"

    tensors = dict(zip((p.name for p in sources.declaration.ports), _addresses(case), strict=True))
    told = {"cores": ("uint32_t", "vector_cores"), "ub_bytes": ("uint64_t", "ub_bytes")}
    lines = [
        *(f"uint8_t* {name} = {address};" for name, address in tensors.items()),
        *(declared(name, value) for name, value in case.names.items() if name in used),
        *(
            f'const {kind} {name} = ::emu::told_{call}("{name}", {{}});'
            for name, (kind, call) in told.items()
            if name in used
        ),
    ]
    return "\n".join(lines) + "\n", arguments


# The framework's launch


def host_lines(case: SourceCase, paths: Paths) -> Iterator[Line]:
    declaration = case.SOURCES.declaration

    def described(port: Port) -> Line:
        if port.is_absent:
            return port.name, 0, 0, ""
        tensor = case.tensor(port)
        copies = len(case.members(port))
        return port.name, copies, DTYPES[tensor.dtype].code, paths.get(port.name, ""), *tensor.shape

    yield "op", framework_entry(case.SOURCES).name
    yield from (("input", *described(port)) for port in declaration.inputs)
    yield from (("output", *described(port)) for port in declaration.outputs)
    for (name, value), (_, default) in zip(case.attrs.items(), declaration.attrs, strict=True):
        if isinstance(value, tuple):
            is_real = any(type(each) is float for each in (*value, *default))  # type: ignore[misc]
            yield "attr", name, "floats" if is_real else "ints", *value
        else:
            yield "attr", name, _KINDS.get(type(value), "text"), value


def _by_host(
    case: SourceCase,
    chip: Chip,
    knobs: Mapping[str, int],
    paths: Paths,
    given: Tiling[HandedOver] | None,
) -> Launching:
    sources = case.SOURCES
    entry = framework_entry(sources)
    lines = *opening(chip, knobs), ("task", "tile"), *host_lines(case, paths)
    reply = child.ask(programs.host_program(sources, knobs), lines, _allowance(case))
    if given:
        if given.tiling_key != reply["tiling_key"]:
            reply |= {"tiling_key": given.tiling_key, "template_arguments": None}
        reply |= {"data": given.to_bytes().hex(), "block_dim": given.block_dim}
        reply["workspace_bytes"] = given.workspace_bytes
    definition, key = reply["definition"] or {}, reply["tiling_key"]
    name = _struct_name(case, reply)
    defined = [each["name"] for part in ("inputs", "outputs") for each in definition.get(part, ())]
    macros = {**_dtype_macros(case, entry.parameters, defined), "TILING_KEY_VAR": f"{key}UL"}
    before = _defining(case, macros | {"EMU_TILING": name} if name else macros) + _macro_structs(
        reply
    )
    struct = _handed_over(case, knobs, reply, host_slots(sources, reply, reply["struct"] or name))
    block_dim, workspace_bytes = reply["block_dim"], reply["workspace_bytes"]
    # Many hosts ask only for their own part, and the framework's is there all the same.
    room_bytes = workspace_bytes + chip.sys_workspace * (workspace_bytes < chip.sys_workspace)
    workspace = "tensor", WORKSPACE, room_bytes, False, ""
    return Launching(
        knobs,
        Tiling(key, block_dim, workspace_bytes, struct, reply["schedule_mode"]),
        Wrapping(before, _framework_statement(case, entry, reply)),
        [workspace, ("tiling", struct.data), ("block_dim", block_dim)],
        [Question(*each) for each in reply["asked"]],
    )


def _struct_name(case: SourceCase, reply: Reply) -> str:
    """That which GET_TILING_DATA gives."""
    for file in case.SOURCES.kernel_files:
        if default := re.search(r"\bREGISTER_TILING_DEFAULT\s*\(([^()]+)\)", file.code):
            return " ".join(default[1].split())
    registered, op = dict(reply["registered"]), (reply["definition"] or {}).get("type")
    chosen = registered.get(f"{op}_{reply['tiling_key']}") or registered.get(op)
    return str(chosen or reply["struct"] or "")


def _macro_structs(reply: Reply) -> str:
    """The vendor's build hands a kernel the host's structs in a header that it generates."""
    structs = {each["name"]: each for each in reply["macro_structs"]}
    written: dict[str, str] = {}

    def write(name: str) -> None:
        if structs[name].get("library"):
            written[name] = '#include "kernel_tiling/kernel_tiling.h"'
            return
        lines, end = [], "0"
        for n, member in enumerate(structs[name]["members"]):
            kind, offset, length = (
                member["type"].rpartition("::")[2],
                member["offset"],
                member["length"],
            )
            if kind in structs and kind not in written:
                write(kind)
            declarator = member["name"] + f"[{length}]" * bool(length)
            lines.append(f"char emu_gap{n}[{offset} - ({end})]; {kind} {declarator};")
            end = f"{offset} + sizeof({kind}) * {length or 1}"
        lines.append(f"char emu_end[{structs[name]['size']} - ({end})];")
        written[name] = (
            f"#pragma pack(push, 1)\nstruct {name} {{ {' '.join(lines)} }};\n#pragma pack(pop)"
        )

    for name, each in structs.items():
        if not each.get("library") and name not in written:
            write(name)
    return "\n".join(written.values()) + "\n"


def _framework_statement(case: SourceCase, entry: EntryPoint, reply: Reply) -> str:
    addresses = _addresses(case)
    addresses += ["::AscendC::GetUserWorkspace(nullptr)"] * (
        len(entry.parameters) - len(addresses) - 1
    )
    listed = ", ".join(f"::emu::Address{{{each}}}" for each in (*addresses, "::emu::tiling_data()"))
    values = reply["template_arguments"] or []
    if len(values) < len(entry.template_types):
        raise Rejected(
            f"{entry.place}: {entry.name} is a template, but tiling key {reply['tiling_key']} is "
            "none that ASCENDC_TPL_ARGS_DECL declares in the host's files",
            Flaw.REFUSED,
        )
    given = [
        DTYPES[DTYPE_OF_CODE.get(value, "uint8")].cpp
        if kind in ("typename", "class")
        else f"({kind}){value}"
        for kind, value in zip(entry.template_types, values, strict=False)
    ]
    callee = f"{entry.name}<{', '.join(given)}>" if given else entry.name
    return f"EMU_LAUNCH((1), {callee})({listed})"
