"""From pages of g++'s errors to one line about the user's own file."""

import re
from collections.abc import Sequence

from operators.source.flaws import Flaw, Rejected
from operators.source.texts import HEADERS, SourceFile

_LOCATED = re.compile(r"^(?P<file>.+?):(?P<line>\d+)(?::\d+)?: +(?P<text>.*)$", re.M)
_UNKNOWN = re.compile(
    r"'(?P<a>\w+)' (?:in namespace '[\w:]+' )?(?:is not a member of|was not declared|has not been "
    r"declared|does not name a)|has no member named '(?P<b>\w+)'|no arguments to '(?P<c>\w+)' that"
)
_CUBE = re.compile(
    r"\b(matmul|Matmul\w*|MatMul\w*|Mmad\w*|LoadData\w*|Fixpipe\w*|Nd2NzParams|TCubeTiling"
    r"|CubeFormat|REGIST_MATMUL_OBJ|__cube__|__mix__|__c[abc]__|__cbuf__)\b"
)
_SWITCH = re.compile(r"#\s*(?:el)?if[\s(]+(?!ORIG_DTYPE|TILING_KEY)([A-Z]\w*)\s*==\s*(\d+)")
_LONGEST = 240


def unknown_names(log: str) -> list[str]:
    return [match["a"] or match["b"] or match["c"] for match in _UNKNOWN.finditer(log)]


def compile_error(log: str, files: Sequence[SourceFile]) -> Rejected:
    texts = {file.name: file for file in files}
    located = list(_LOCATED.finditer(log))
    first = next((n for n, m in enumerate(located) if re.match("(fatal )?error", m["text"])), None)
    if first is None:
        missing = re.search(r"undefined reference to `(.*)'", log)
        said = log.strip().splitlines()[0][:_LONGEST] if log.strip() else "g++ was stopped"
        cause = f"{missing[1][:_LONGEST]} is in none of the files" if missing else said
        return Rejected(f"the source does not build: {cause}", Flaw.COMPILE_ERROR)
    # An error inside one of our templates comes after the user's line that led to it.
    near = *located[first::-1], *located[first:]
    theirs = next((match for match in near if match["file"] in texts), located[first])
    place, said = f"{theirs['file']}:{theirs['line']}", located[first]["text"].partition(": ")[2]
    lines = texts[theirs["file"]].code.split("\n") if theirs["file"] in texts else []
    line = "".join(lines[int(theirs["line"]) - 1 :][:1])
    if cube := _CUBE.search(f"{said} {line}"):
        message = f"{place}: {cube[0]} is for the Cube unit, and only vector kernels are supported"
        return Rejected(message, Flaw.UNSUPPORTED)
    return Rejected(f"{place}: {_cause(said, files)}", Flaw.COMPILE_ERROR)


def _cause(said: str, files: Sequence[SourceFile]) -> str:
    if names := unknown_names(said):
        lost = ", ".join(_lost_includes(files)[:3])
        unset = ", ".join(unset_switches(files))
        meant = re.search(r"did you mean '[\w:]+'\?", said)
        return (
            f"{names[0]} is not declared: it is misspelt, or a call that autotune does not support"
            + (f", or in an include that was not found ({lost})" if lost else "")
            + (f", or under an #if on {unset}, which defines can set" if unset else "")
            + (f"; {meant[0]}" if meant else "")
        )
    if call := re.match(r"no matching function for call to '(?:[^(']*::)?(\w+)", said):
        return f"no form of {call[1]} takes these arguments, or autotune does not support that one"
    return f"compile error: {said[:_LONGEST]}"


def unset_switches(files: Sequence[SourceFile]) -> dict[str, list[int]]:
    """The macros that an #if compares and that only a build would define, with those values."""
    code, found = "\n".join(file.code for file in files), dict[str, list[int]]()
    for name, value in _SWITCH.findall(code):
        if not re.search(rf"(#\s*define|defined)\W+{name}\b", code):
            found.setdefault(name, []).append(int(value))
    return found


def _lost_includes(files: Sequence[SourceFile]) -> list[str]:
    written = (e.text for file in files for e in file.includes() if e.text not in dict(file.found))
    quoted = dict.fromkeys(text[1:-1] for text in written if text[0] == '"')
    return [name for name in quoted if not (HEADERS / name).is_file()]
