"""The lines of source that advice on a trace points to, which a result can store."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from operators.source.sources import Sources
from operators.source.texts import SourceFile, end_of, split
from operators.source.traces import Traced

_LAUNCH = re.compile(r"\bSet(Block|Simd\w*Block)Dim\s*\(|<<<")


class Citations(NamedTuple):
    arguments: Mapping[str, list[str]] = {}
    """By "CALL FILE:LINE", the first of each vector call's, as they are written."""
    buffers: Mapping[str, str] = {}
    """Where each gets its room."""
    launch: str = ""
    """Where the block dim is set."""


def citations(sources: Sources, traces: Iterable[Traced]) -> Citations:
    arguments, buffers = {}, {}
    for trace in traces:
        for _, place, kind, *_ in trace.steps:
            name, _, line = place.rpartition(":")
            if kind[0].isupper() and name in sources.files:
                arguments[f"{kind} {place}"] = _arguments(sources.files[name], int(line), kind)
        for name, _, _ in trace.buffers:
            pattern = rf"InitBuf\w*\s*\(\s*(?:\w+\s*(?:->|\.)\s*)*{re.escape(name)}\b"
            buffers[name] = _first_place(sources.kernel_files, re.compile(pattern))
    launch = _first_place([*sources.host_files, sources.statement, *sources.kernel_files], _LAUNCH)
    return Citations(arguments, buffers, launch)


def _first_place(files: Iterable[SourceFile], pattern: re.Pattern[str]) -> str:
    found = ((file, pattern.search(file.code)) for file in files)
    return next((file.place(match.start()) for file, match in found if match), "")


def _arguments(file: SourceFile, line: int, call: str) -> list[str]:
    """None, if the instruction is only a part of what that line calls."""
    code = "\n".join(file.code.split("\n")[line - 1 : line + 3])
    if not (match := re.match(rf"[^\n]*?\b{call}\s*(<[^()]*>)?\s*\(", code)):
        return []
    given = split(code[match.end() : end_of(code, match.end(), ")")])
    return [" ".join(each.split()) for each in given[:3]]
