"""Builds the user's host and kernel as programs that answer requests."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias, TypeVar

from operators.source import compiler
from operators.source.child import Executable
from operators.source.constants import (
    all_definitions,
    asked_at_run_time,
    followers,
    looks_fixed,
    set_to,
)
from operators.source.diagnostics import compile_error
from operators.source.entries import as_plain_cpp
from operators.source.sources import Sources
from operators.source.texts import Edit, SourceFile

_DEVICE = "-O1", "-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201", "-D__DAV_C220_VEC__"

T = TypeVar("T")
Values: TypeAlias = tuple[tuple[str, int], ...]


class Wrapping(NamedTuple):
    """What we put around a kernel's source. Each wrapping is a build of its own."""

    before: str
    statement: str
    """The body of the function that launches it."""


def host_program(sources: Sources, knobs: Mapping[str, int]) -> Executable:
    return _program(sources, None, knobs)


def kernel_program(sources: Sources, wrapping: Wrapping, knobs: Mapping[str, int]) -> Executable:
    return _program(sources, wrapping, knobs)


def constants_in(sources: Sources, files: Sequence[SourceFile]) -> list[str]:
    """The knobs that these files define, or that only the launch statement has."""
    places = {name: sources.definitions(name) for name in sources.own_values}
    return [name for name, own in places.items() if not own or any(d.file in files for d in own)]


def built_in_constants(sources: Sources, wrapping: Wrapping | None) -> frozenset[str]:
    """Those whose every value is a build. The host's, without a wrapping."""
    return _reported(sources, lambda: _needing_builds(sources, wrapping))


def _program(sources: Sources, wrapping: Wrapping | None, knobs: Mapping[str, int]) -> Executable:
    values = {**sources.own_values, **knobs}
    fixed = tuple((name, values[name]) for name in sorted(built_in_constants(sources, wrapping)))
    return _reported(sources, lambda: _build(sources, wrapping, fixed))


def _reported(sources: Sources, build: Callable[[], T]) -> T:
    try:
        return build()
    except compiler.BuildFailed as failure:
        raise compile_error(str(failure), [sources.statement, *sources.files.values()]) from None


@lru_cache(maxsize=256)
def _needing_builds(sources: Sources, wrapping: Wrapping | None) -> frozenset[str]:
    """A constant is read from the request unless g++ says that it needs the value."""
    files = _files(sources, wrapping)
    known, names = all_definitions(files), constants_in(sources, files)
    users = {name: {name, *(each.name for each in followers([name], known))} for name in names}
    texts = *files, sources.statement
    fixed = {name for name in names if any(looks_fixed(user, texts) for user in users[name])}
    while True:
        try:
            _build(sources, wrapping, tuple((n, sources.own_values[n]) for n in sorted(fixed)))
        except compiler.BuildFailed as failure:
            if not (free := set(names) - fixed):
                raise
            said = set(re.findall(r"\w+", str(failure)))
            fixed |= {name for name in free if users[name] & said} or free
        else:
            return frozenset(fixed)


def _files(sources: Sources, wrapping: Wrapping | None) -> list[SourceFile]:
    return sources.kernel_files if wrapping else sources.host_files


@lru_cache(maxsize=1024)
def _build(sources: Sources, wrapping: Wrapping | None, fixed: Values) -> Executable:
    files = _files(sources, wrapping)
    # Numbered copies cannot be led out of the build's folder by a path with "..".
    copies = {file.name: f"user_{number}.h" for number, file in enumerate(files)}
    edits = [*_constant_edits(sources, files, dict(fixed))]
    laid = {
        copies[file.name]: _copy(file, [edit for name, edit in edits if name == file.name], copies)
        for file in files
    } | dict.fromkeys(_stubs(files), "")
    defines = [f"-D{name}={value}" for name, value in sources.declaration.defines]
    flags = "-Dmain=emu_users_main", *defines
    names = sources.file.name, *copies
    if not wrapping:
        units = [copies[name] for name in sources.host_roots]
        path = compiler.program(laid, units, "host", "-O0", *flags, "-includeemu/host/prelude.h")
        return Executable(path, names, "the host")
    roots = [copies[name] for name in sources.kernel_roots]
    laid["unit.cpp"] = _kernel_unit(sources, wrapping, roots, dict(fixed))
    return Executable(
        compiler.program(laid, ["unit.cpp"], "kernel", *_DEVICE, *flags), names, "the launch"
    )


def _constant_edits(
    sources: Sources, files: Sequence[SourceFile], fixed: Mapping[str, int]
) -> Iterator[tuple[str, Edit]]:
    free = {n: sources.definitions(n) for n in constants_in(sources, files) if n not in fixed}
    yield from asked_at_run_time({name: own for name, own in free.items() if own}, files)
    for name, value in fixed.items():
        if value != sources.own_values[name]:
            yield from ((each.file.name, set_to(each, value)) for each in sources.definitions(name))


def _copy(file: SourceFile, edits: Iterable[Edit], copies: Mapping[str, str]) -> str:
    found = dict(file.found)
    includes = (
        Edit(start, end, f'"{copies[found[written]]}"' if written in found else "<cstddef>")
        for start, end, written in file.includes()
        if written in found or not _is_plain(written)
    )
    text = file.edited([*edits, *includes, *as_plain_cpp(file)]).text.removeprefix("\ufeff")
    return f"{line_mark(file.name)}{text}\n"


def line_mark(name: str) -> str:
    """After it, g++ counts lines as if they were this file's."""
    return '#line 1 "{}"\n'.format(name.replace("\\", "\\\\").replace('"', '\\"'))


def _is_plain(written: str) -> bool:
    path = PurePosixPath(written[1:-1])
    return not (path.is_absolute() or ".." in path.parts)


def _stubs(files: Iterable[SourceFile]) -> Iterator[str]:
    """A header that nobody has is empty: only a name that it would declare is an error."""
    for file in files:
        for _, _, written in file.includes():
            if written not in dict(file.found) and _is_plain(written) and "." in written:
                yield f"missing/{written[1:-1]}"


def _kernel_unit(
    sources: Sources, wrapping: Wrapping, roots: Sequence[str], fixed: Mapping[str, int]
) -> str:
    knobs = [
        f"constexpr int64_t {name} = {fixed[name]};"
        if name in fixed
        else f'const int64_t {name} = ::emu::knob_value("{name}", {own});'
        for name, own in sources.own_values.items()
        if re.search(rf"(?<![\w:]){name}\b", sources.statement.code)
        and all(each.keyword is not None for each in sources.definitions(name))
    ]
    lines = (
        wrapping.before,
        *(f'#include "{root}"' for root in roots),
        "static void emu_statement() {",
        *knobs,
        wrapping.statement,
        ";}",
        "void emu::launch_statement() { emu_statement(); }",
    )
    return "\n".join(lines) + "\n"
