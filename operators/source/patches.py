"""A setting of the knobs as a change to the user's own files."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from cost_models.errors import TilingError
from operators.source.constants import set_to
from operators.source.launches import Question
from operators.source.sources import Sources
from operators.source.texts import Edit, SourceFile, end_of, opening_of, split

_NO_NEWLINE = "\n\\ No newline at end of file\n"


def patched(
    sources: Sources, changes: Mapping[str, int], asked: Iterable[Question]
) -> dict[str, SourceFile]:
    """The files that change, for the knobs that do. A cap holds wherever the host asks."""
    files = sources.every_file
    edits: list[tuple[str, Edit]] = []
    for name, value in changes.items():
        if name in sources.own_values:
            own = sources.definitions(name)
            edits += [(each.file.name, set_to(each, value)) for each in own]
            edits += [] if own else [(sources.file.name, _default(sources.file, name, value))]
    for question in set(asked):
        knob = "ub_bytes" if question.about == "ub_bytes" else "cores"
        if knob in changes:
            cap = (changes[knob] + 1) // 2 if question.about == "cube_cores" else changes[knob]
            edits += _caps(sources, question, cap)
    names = dict.fromkeys(name for name, _ in edits)
    return {name: files[name].edited(edit for at, edit in edits if at == name) for name in names}


def _default(file: SourceFile, name: str, value: int) -> Edit:
    pattern = rf"""^[^#\n]*\b{name}["']?\s*(?:=\s*\{{|\]|\.)[^}}]*?\bdefault\s*=\s*([\w+]+)"""
    if not (match := re.search(pattern, file.text, re.M)):
        raise TilingError(f"the default of {name} cannot be found in {file.name}")
    return Edit(*match.span(1), str(value))


def _caps(sources: Sources, question: Question, cap: int) -> list[tuple[str, Edit]]:
    if question.call == question.about:  # the launch statement names it
        file = sources.file
        key = re.search(r"""^[ \t]*["']?launch["']?\s*=\s*("{3}|'{3}|["'])""", file.text, re.M)
        start = key.end() if key else 0
        end = re.compile(rf"(?<!\\){key[1] if key else '$'}").search(file.text, start)
        uses = re.compile(rf"(?<![\w.>]){question.call}\b")
        found = uses.finditer(file.text, start, end.start() if end else start)
        kind = "uint32_t" if question.call == "cores" else "uint64_t"
        edits = [Edit(*m.span(), f"std::min<{kind}>({m[0]}, {cap})") for m in found]
    elif question.file in sources.files:
        file = sources.files[question.file]
        edits = list(_capped_calls(file, question, cap))
        edits += _algorithm(file) if edits else []
    else:
        edits = []
    if not edits:
        raise TilingError(f"no patch can cap what {question.call} gives in {question.file}")
    return [(file.name, edit) for edit in edits]


def _capped_calls(file: SourceFile, question: Question, cap: int) -> Iterator[Edit]:
    code = file.code
    for call in re.finditer(rf"\b{question.call}\s*\(", code):
        end = end_of(code, call.end(), ")")
        *kinds, result = split(code[call.end() : end]) or [""]
        is_ub = question.about == "ub_bytes"
        if not kinds:
            start = _start_of_expression(code, call.start())
            is_declared = re.search(r"\w(?<!return)\s+$", code[max(start - 80, 0) : start])
            if not is_declared:
                yield Edit(start, start, f"std::min<{'uint64_t' if is_ub else 'uint32_t'}>(")
                yield Edit(end + 1, end + 1, f", {cap})")
        elif re.search(r"UB\b" if is_ub else "CORE", " ".join(kinds)):
            result = result.removeprefix("&").strip()
            after = code.index(";", end) + 1
            line = code[code.rfind("\n", 0, call.start()) + 1 : call.start()]
            lead = _newline(file) + line[: len(line) - len(line.lstrip())]
            kind = "uint64_t" if is_ub else "int64_t"
            yield Edit(after, after, f"{lead}{result} = std::min<{kind}>({result}, {cap});")


def _start_of_expression(code: str, name: int) -> int:
    """Of `platform.Name`, `Manager::Get()->Name` and the like."""
    at = name
    while joint := re.search(r"(\.|->|::)\s*$", code[max(at - 80, 0) : at]):
        end = len(code[: at - len(joint[0])].rstrip())
        while code[end - 1] in ")]>":
            end = opening_of(code, end - 1, {")": "()", "]": "[]", ">": "<>"}[code[end - 1]])
        word = re.search(r"\w*$", code[max(end - 200, 0) : end])
        at = end - len(word[0] if word else "")
    return at


def _algorithm(file: SourceFile) -> list[Edit]:
    includes = list(file.includes())
    if any(written == "<algorithm>" for _, _, written in includes):
        return []
    line = file.code.rfind("\n", 0, includes[0].start) + 1 if includes else 0
    is_conditional = re.search(r"^\s*#\s*if(?!ndef \w+_H)", file.code[:line], re.M)
    at = line if line and not is_conditional else int(file.text.startswith("\ufeff"))
    return [Edit(at, at, f"#include <algorithm>{_newline(file)}")]


def _newline(file: SourceFile) -> str:
    return "\r\n" if "\r\n" in file.text else "\n"


def diff(sources: Sources, files: Mapping[str, SourceFile]) -> tuple[str, str]:
    """The text for `patch -p1`, and the folder to run it in, from the kernel file's.

    That is `.` unless a file lies outside, since patch refuses a path with `..`.
    """
    before = sources.every_file
    levels = max((PurePosixPath(name).parts.count("..") for name in files), default=0)
    below = sources.folder.parts[-levels:] if levels else ()
    lines: list[str] = []
    for name, file in sorted(files.items()):
        path = os.path.normpath(PurePosixPath(*below, name))
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", each.text) for each in (before[name], file))
        end = "\t" * (" " in path)  # otherwise patch ends the name at the space
        lines += difflib.unified_diff(old, new, f"a/{path}{end}", f"b/{path}{end}")
    text = "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)
    return text, "/".join([".."] * levels) or "."
