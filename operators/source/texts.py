"""The user's source as it was when it was loaded. Builds and patches work on this copy alone."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cost_models.errors import CaseError

HEADERS = Path(__file__).parent / "include"
MAX_FILES, MAX_BYTES = 2000, 64 * 2**20

_NOT_CODE = re.compile(
    r"""//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""",
    re.S,
)
_INCLUDE = re.compile(r'^[ \t\ufeff]*#[ \t]*include[ \t]*(["<][^">\n]*[">])', re.M)
_PAIRS = {"(": ")", "[": "]", "{": "}"}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Its path from the kernel file's folder."""
    text: str
    """Bytes that are not UTF-8, as in a GBK comment, are kept as they are."""
    found: tuple[tuple[str, str], ...] = ()
    """For each include of a user's file, how it is written and that file's name."""

    @cached_property
    def code(self) -> str:
        """The text with comments and the insides of quotes blanked, and nothing moved."""

        def blanked(match: re.Match[str]) -> str:
            blank = re.sub(r"[^\r\n]", " ", match[0])
            return f'"{blank[2:]}"' if match[0].endswith('"') and match[0][0] != "/" else blank

        return _NOT_CODE.sub(blanked, self.text)

    def includes(self) -> Iterator[Edit]:
        """Each with its quotes or brackets."""
        for match in _INCLUDE.finditer(self.code):
            yield Edit(*match.span(1), self.text[slice(*match.span(1))])

    def place(self, at: int) -> str:
        return f"{self.name}:{self.text.count(chr(10), 0, at) + 1}"

    def edited(self, edits: Iterable[Edit]) -> "SourceFile":
        """The edits may not overlap."""
        pieces, done = [], 0
        for start, end, text in sorted(set(edits)):
            pieces += [self.text[done:start], text]
            done = end
        return replace(self, text="".join([*pieces, self.text[done:]])) if pieces else self


def read(folder: Path, path: Path) -> SourceFile:
    if not path.is_file():
        raise CaseError(f"there is no file {os.path.relpath(path, folder)} in {folder}")
    if path.stat().st_size > MAX_BYTES:
        raise CaseError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB")
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    if "\0" in text:
        raise CaseError(f"{path} is not source in UTF-8 or GBK: save it as UTF-8")
    return SourceFile(Path(os.path.relpath(path.resolve(), folder)).as_posix(), text)


def gather(folder: Path, roots: Iterable[Path], include: Sequence[Path]) -> dict[str, SourceFile]:
    """The files and all that they include: from beside them, else ours, else from `include`."""
    files: dict[str, SourceFile] = {}
    pending, size = [root.resolve() for root in roots], 0
    seen = set(pending)
    while pending:
        file, found = read(folder, path := pending.pop(0)), {}
        for _, _, written in file.includes():
            name = written[1:-1].replace("\\", "/")
            beside = [path.parent] * (written[0] == '"' and name != "kernel_operator.h")
            places = chain(
                (each / name for each in (*beside, HEADERS, *include)), _as_installed(path, name)
            )
            target = next((place.resolve() for place in places if place.is_file()), None)
            if target and not target.is_relative_to(HEADERS.resolve()):
                found[written] = Path(os.path.relpath(target, folder)).as_posix()
                pending += [target] * (target not in seen)
                seen.add(target)
        files[file.name] = replace(file, found=tuple(found.items()))
        if len(files) > MAX_FILES or (size := size + len(file.text)) > MAX_BYTES:
            raise CaseError(f"the source is over {MAX_FILES} files or {MAX_BYTES >> 20} MiB")
    return files


def _as_installed(includer: Path, name: str) -> Iterator[Path]:
    """The vendor's build puts op_kernel folders side by side, under their operators' names."""
    match = re.fullmatch(r"(?:\.\./)*(\w+)/(.+)", name)
    for own in (folder for folder in includer.parents if match and folder.name == "op_kernel"):
        assert match
        yield own.parent.parent / match[1] / "op_kernel" / match[2]
        siblings = sorted(own.parent.parent.parent.glob(f"*/{match[1]}/op_kernel"))
        yield from (folder / match[2] for folder in siblings)


def reachable(files: Mapping[str, SourceFile], roots: Iterable[str]) -> list[SourceFile]:
    names = list(dict.fromkeys(roots))
    for name in names:
        names += [t for t in dict.fromkeys(dict(files[name].found).values()) if t not in names]
    return [files[name] for name in names]


def end_of(code: str, start: int, stops: str) -> int:
    """The first of these characters from `start` on, outside the brackets that open after it."""
    depth = 0
    for at in range(start, len(code)):
        if depth == 0 and code[at] in stops:
            return at
        depth += (code[at] in _PAIRS) - (code[at] in _PAIRS.values())
    return len(code)


def opening_of(code: str, end: int, pair: str) -> int:
    """Where the bracket opens that `end` is inside or closes. -1 if there is none."""
    depth = 1
    for at in range(end - 1, -1, -1):
        depth += (code[at] == pair[1]) - (code[at] == pair[0])
        if depth == 0:
            return at
    return -1


def split(code: str) -> list[str]:
    """A list of parameters or arguments, cut at its own commas."""
    parts, start = [], 0
    while start < len(code):
        end = end_of(code, start, ",")
        # A comma inside template brackets is not the list's.
        while code.count("<", start, end) > code.count(">", start, end) and end < len(code):
            end = end_of(code, end + 1, ",")
        parts.append(code[start:end].strip())
        start = end + 1
    return [part for part in parts if part]
