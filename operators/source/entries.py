"""The `__global__` functions of a kernel's source, and its `<<<>>>` launches."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from cost_models.errors import CaseError, nearest
from operators.source.declaration import Declaration
from operators.source.sources import Sources
from operators.source.texts import Edit, SourceFile, end_of, opening_of, split

_GLOBAL = re.compile(r"\b__global__\b[^;{}]*?\bvoid\b[^;{}()]*?([\w#]+)\s*\(")
_FUNCTION_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)\((.*?)\)(?:\\\r?\n|.)*", re.M)
_TEMPLATE = re.compile(r"\btemplate\s*<(.*)>[^<>]*$", re.S)
_LAUNCH = re.compile(r"<<<([^;]*?)>>>(?=[\s\\]*\()")
_C_LINKAGE = re.compile(r'\bextern\s*" "(?=\s*(?:__global__|__aicore__))')
_UNENDED = re.compile(r"=\s*[\w.>-]+(?=\s+ASSERT\s*\()")


class EntryPoint(NamedTuple):
    name: str
    place: str
    parameters: tuple[str, ...]
    """Their names."""
    types: tuple[str, ...]
    template_types: tuple[str, ...]
    """What each template parameter is, such as `typename` or `uint32_t`."""


def entry_points(files: Iterable[SourceFile]) -> dict[str, EntryPoint]:
    found: dict[str, EntryPoint] = {}
    for file in files:
        for match in _GLOBAL.finditer(code := file.code.replace("\\", " ")):
            start = max(code.rfind(end, 0, match.start()) for end in ";{}") + 1
            head = re.sub(r"(?m)^\s*#.*", "", code[start : match.start()])
            template = _TEMPLATE.search(head)
            types = (type_and_name(each)[0] for each in split(template[1] if template else ""))
            listed = code[match.end() : end_of(code, match.end(), ")")]
            pairs = [type_and_name(each) for each in split(listed)]
            names, kinds = tuple(name for _, name in pairs), tuple(kind for kind, _ in pairs)
            place = file.place(match.start())
            for name in _expanded(match[1], file.code, match.start()):
                found.setdefault(name, EntryPoint(name, place, names, kinds, tuple(types)))
    return found


def _expanded(name: str, code: str, at: int) -> Iterator[str]:
    """An entry inside a macro, such as `add_##TYPE`, has a name for each use of the macro."""
    macro = next((m for m in _FUNCTION_MACRO.finditer(code) if m.start() < at < m.end()), None)
    if not macro:
        yield name
        return
    for use in re.compile(rf"\b{macro[1]}\s*\(").finditer(code, macro.end()):
        arguments = split(code[use.end() : end_of(code, use.end(), ")")])
        given = dict(zip(split(macro[2]), arguments, strict=False))
        yield "".join(given.get(piece, piece) for piece in name.split("##"))


def type_and_name(parameter: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.*?)\s*(\w*)\s*", parameter.partition("=")[0], re.S)
    assert match
    return (match[1], match[2]) if match[1] else (match[2], "")


@lru_cache(maxsize=16)
def framework_entry(sources: Sources) -> EntryPoint:
    """The function that the framework would launch."""
    declaration, found = sources.declaration, entry_points(sources.kernel_files)
    if not found:
        raise CaseError(f"{sources.kernel_roots[0]} has no __global__ function")
    if declaration.entry and declaration.entry not in found:
        hint = nearest(declaration.entry, found, "it has")
        raise CaseError(f"the source has no __global__ function {declaration.entry}; {hint}")
    name = declaration.entry or (declaration.name if len(found) > 1 else next(iter(found)))
    if name not in found:
        raise CaseError(f'the source has the kernels {", ".join(found)}: name one as entry = "..."')
    entry, tensors = found[name], len(declaration.ports)
    spare = max(tensors - len(entry.parameters) + 1, 0)
    check_takes(entry, tensors - min(spare, updated_last(declaration)))
    return entry


def updated_last(declaration: Declaration) -> int:
    """How many outputs at the end have an input's name."""
    inputs = {port.name for port in declaration.inputs}
    return len(list(takewhile(lambda port: port.name in inputs, reversed(declaration.outputs))))


def check_takes(entry: EntryPoint, tensors: int) -> None:
    if len(entry.parameters) - tensors not in (1, 2):
        raise CaseError(
            f"{entry.place}: {entry.name} takes {', '.join(entry.parameters)}, but the kernel file "
            f"has {tensors} tensors: list all that come before the workspace and the tiling"
        )


def as_plain_cpp(file: SourceFile) -> Iterator[Edit]:
    """Edits that turn what only the Ascend compiler reads into C++, and move no line."""
    code = file.code
    # With C linkage, a kernel called `sin` would replace the C library's.
    for match in _C_LINKAGE.finditer(code):
        yield Edit(*match.span(), "\n" * match[0].count("\n"))
    # A release build drops ASSERT, so that its semicolon may end the statement before it.
    for match in _UNENDED.finditer(code):
        yield Edit(match.end(), match.end(), ";")
    for match in _LAUNCH.finditer(code):
        end = len(code[: match.start()].rstrip(" \t\r\n\\"))
        end = opening_of(code, end - 1, "<>") if code[end - 1] == ">" else end
        if callee := re.search(r"[\w:#]+\s*$", code[max(end - 300, 0) : max(end, 0)]):
            start = end - len(callee[0])
            yield Edit(start, start, f"EMU_LAUNCH(({match[1]}), ")
            yield Edit(*match.span(), ")")
