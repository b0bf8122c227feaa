"""A setting of the knobs as a change to the user's own files."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from cost_models.errors import TilingError
from operators.source.constants import set_to
from operators.source.declaration import declared
from operators.source.launches import Question
from operators.source.sources import Sources
from operators.source.texts import Edit, SourceFile, end_of, opening_of, split

_NO_NEWLINE = "\n\\ No newline at end of file\n"


def patched(
    sources: Sources, changes: Mapping[str, int], asked: Iterable[Question]
) -> dict[str, SourceFile]:
    """The files that change, for the knobs that do. A cap holds wherever the host asks."""
    return applied(sources, edits_for(sources, changes, asked))


def edits_for(
    sources: Sources, changes: Mapping[str, int], asked: Iterable[Question]
) -> list[tuple[str, Edit]]:
    edits: list[tuple[str, Edit]] = []
    for name, value in changes.items():
        if name in sources.own_values:
            own = sources.definitions(name)
            edits += [(each.file.name, set_to(each, value)) for each in own]
            edits += [] if own else [(sources.file.name, _default(sources.file, name, value))]
    for question in (question for question in set(asked) if question.knob in changes):
        cap = changes[question.knob]
        edits += caps(sources, question, (cap + 1) // 2 if question.is_cube else cap)
    return edits


def applied(sources: Sources, edits: Sequence[tuple[str, Edit]]) -> dict[str, SourceFile]:
    files, names = sources.every_file, dict.fromkeys(name for name, _ in edits)
    return {name: files[name].edited(edit for at, edit in edits if at == name) for name in names}


def as_sources(sources: Sources, changed: Mapping[str, SourceFile]) -> Sources:
    """As they would load once patched. A new file is a header that the changed ones include."""
    new = {PurePosixPath(name).name: name for name in changed if name not in sources.every_file}

    def linked(file: SourceFile) -> SourceFile:
        written = ((text, PurePosixPath(text[1:-1]).name) for _, _, text in file.includes())
        return replace(file, found=(*file.found, *((t, new[n]) for t, n in written if n in new)))

    file = changed.get(sources.file.name, sources.file)
    files = {**sources.files, **{n: linked(f) for n, f in changed.items() if f is not file}}
    declaration = declared(file.text.removeprefix("\ufeff"), sources.declaration.name)
    return replace(sources, file=file, files=files, declaration=declaration)


def _default(file: SourceFile, name: str, value: int) -> Edit:
    pattern = rf"""^[^#\n]*\b{name}["']?\s*(?:=\s*\{{|\]|\.)[^}}]*?\bdefault\s*=\s*([\w+]+)"""
    if not (match := re.search(pattern, file.text, re.M)):
        raise TilingError(f"the default of {name} cannot be found in {file.name}")
    return Edit(*match.span(1), str(value))


def in_statement(file: SourceFile, name: str) -> Iterator[re.Match[str]]:
    """Where a kernel file's launch statement uses a name."""
    key = re.search(r"""^[ \t]*["']?launch["']?\s*=\s*("{3}|'{3}|["'])""", file.text, re.M)
    start = key.end() if key else 0
    end = re.compile(rf"(?<!\\){key[1] if key else '$'}").search(file.text, start)
    return re.compile(rf"(?<![\w.>]){name}\b").finditer(
        file.text, start, end.start() if end else start
    )


def caps(sources: Sources, question: Question, cap: int | str) -> list[tuple[str, Edit]]:
    if question.call == question.about:  # the launch statement names it
        file, kind = sources.file, "uint32_t" if question.call == "cores" else "uint64_t"
        found = in_statement(file, question.call)
        edits = [Edit(*m.span(), f"std::min<{kind}>({m[0]}, {cap})") for m in found]
    elif question.file in sources.files:
        file = sources.files[question.file]
        edits = list(_capped_calls(file, question, cap))
        edits += including(file, "<algorithm>") if edits else []
    else:
        edits = []
    if not edits:
        raise TilingError(f"no patch can cap what {question.call} gives in {question.file}")
    return [(file.name, edit) for edit in edits]


def _capped_calls(file: SourceFile, question: Question, cap: int | str) -> Iterator[Edit]:
    code = file.code
    for call in re.finditer(rf"\b{question.call}\s*\(", code):
        end = end_of(code, call.end(), ")")
        *kinds, result = split(code[call.end() : end]) or [""]
        is_ub = question.about == "ub_bytes"
        if not kinds:
            start = start_of_expression(code, call.start())
            is_declared = re.search(r"\w(?<!return)\s+$", code[max(start - 80, 0) : start])
            if not is_declared:
                yield Edit(start, start, f"std::min<{'uint64_t' if is_ub else 'uint32_t'}>(")
                yield Edit(end + 1, end + 1, f", {cap})")
        elif re.search(r"UB\b" if is_ub else "CORE", " ".join(kinds)):
            result = result.removeprefix("&").strip()
            after = code.index(";", end) + 1
            line = code[code.rfind("\n", 0, call.start()) + 1 : call.start()]
            lead = newline(file) + line[: len(line) - len(line.lstrip())]
            kind = "uint64_t" if is_ub else "int64_t"
            yield Edit(after, after, f"{lead}{result} = std::min<{kind}>({result}, {cap});")


def start_of_expression(code: str, name: int) -> int:
    """Of `platform.Name`, `Manager::Get()->Name` and the like."""
    at = name
    while joint := re.search(r"(\.|->|::)\s*$", code[max(at - 80, 0) : at]):
        end = len(code[: at - len(joint[0])].rstrip())
        while code[end - 1] in ")]>":
            end = opening_of(code, end - 1, {")": "()", "]": "[]", ">": "<>"}[code[end - 1]])
        word = re.search(r"\w*$", code[max(end - 200, 0) : end])
        at = end - len(word[0] if word else "")
    return at


def including(file: SourceFile, header: str) -> list[Edit]:
    includes = list(file.includes())
    if any(written == header for _, _, written in includes):
        return []
    line = file.code.rfind("\n", 0, includes[0].start) + 1 if includes else 0
    is_conditional = re.search(r"^\s*#\s*if(?!ndef \w+_H)", file.code[:line], re.M)
    at = line if line and not is_conditional else int(file.text.startswith("\ufeff"))
    return [Edit(at, at, f"#include {header}{newline(file)}")]


def newline(file: SourceFile) -> str:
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
        texts = before[name].text if name in before else "", file.text
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in texts)
        end = "\t" * (" " in path)  # otherwise patch ends the name at the space
        origin = f"a/{path}{end}" if name in before else "/dev/null"
        lines += difflib.unified_diff(old, new, origin, f"b/{path}{end}")
    text = "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)
    return text, "/".join([".."] * levels) or "."
