"""Named constants in the source: finding them, and giving them other values."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cost_models.errors import CaseError, nearest
from operators.source.arithmetic import evaluate
from operators.source.declaration import Constant
from operators.source.dtypes import SCALAR_TYPES
from operators.source.texts import Edit, SourceFile, end_of, opening_of

_MACRO = re.compile(r"^[ \t\ufeff]*#[ \t]*define[ \t]+(\w+)[ \t]+((?:\\\r?\n|[^\r\n])*)", re.M)
_VARIABLE = re.compile(
    r"(?:(?<=[;{}:\n\ufeff])|\A)(?P<lead>[ \t]*(?:(?:static|inline|u?int\w+|auto|size_t)\s+)*"
    r"(?P<word>const(?:expr)?)\s[\w\s:]*?)\b(?P<name>\w+)\s*(?P<sign>=(?!=)|\{)"
)
_NEXT_VARIABLE = re.compile(r",\s*(?P<name>\w+)\s*(?P<sign>=|\{)")
_TYPE = "|".join(sorted(SCALAR_TYPES, key=len, reverse=True))
_CAST = re.compile(rf"\bstatic_cast\s*<[^>]*>|\(\s*(?:{_TYPE})\s*\)|\b(?:{_TYPE})(?=\s*\()")
_LITERAL = re.compile(r"\b(0[xX][\da-fA-F']+|\d[\d']*)([uUlL]*)\b")
_MOST_NESTED = 32


class Definition(NamedTuple):
    name: str
    file: SourceFile
    start: int
    end: int
    """Of its value."""
    keyword: int | None = None
    """Where its `const` or `constexpr` is. None for a macro."""
    lead: str = ""

    @property
    def written(self) -> str:
        return self.file.code[self.start : self.end]

    @property
    def place(self) -> str:
        return self.file.place(self.start)

    @property
    def uses(self) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w*", self.written))

    @property
    def is_member(self) -> bool:
        code = self.file.code
        brace = opening_of(code, self.keyword or 0, "{}")
        before = re.split(r"[;{}]", code[max(brace - 2000, 0) : max(brace, 0)])[-1]
        return "static" in self.lead and bool(re.search(r"\b(class|struct)\b[^()]*$", before))


@lru_cache(maxsize=4096)
def definitions(file: SourceFile) -> tuple[Definition, ...]:
    def value(match: re.Match[str]) -> tuple[int, int]:
        end = end_of(file.code, match.end(), "}" if match["sign"] == "{" else ",;)")
        return trimmed(match.end(), end)

    def trimmed(start: int, end: int) -> tuple[int, int]:
        text = file.code[start:end]
        return end - len(text.lstrip()), start + len(text.rstrip())

    found = [Definition(m[1], file, *trimmed(*m.span(2))) for m in _MACRO.finditer(file.code)]
    for first in _VARIABLE.finditer(file.code):
        match: re.Match[str] | None = first
        declared = []
        while match:
            start, end = value(match)
            declared.append(
                Definition(match["name"], file, start, end, first.start("word"), first["lead"])
            )
            after = end_of(file.code, end + (match["sign"] == "{"), ",;)")
            match = _NEXT_VARIABLE.match(file.code, after)
        found += declared if file.code[after : after + 1] == ";" else []  # not a default argument
    return tuple(each for each in found if each.start < each.end)


def all_definitions(files: Iterable[SourceFile]) -> list[Definition]:
    return [each for file in files for each in definitions(file)]


def value_of(text: str, known: Sequence[Definition], file: SourceFile, depth: int = 0) -> int:
    """Of a C++ constant expression. Of two definitions of a name, that in `file` counts."""

    def size(match: re.Match[str]) -> str:
        return str(SCALAR_TYPES[match[1]].size_bytes)

    def number(match: re.Match[str]) -> str:
        digits = match[1].replace("'", "")
        return str(int(digits, 8)) if re.fullmatch(r"0[0-7]+", digits) else digits

    def look_up(name: str) -> int:
        if name in ("true", "false"):
            return int(name == "true")
        same = sorted((d for d in known if d.name == name), key=lambda d: d.file is not file)
        if not same or depth > _MOST_NESTED:
            raise CaseError(f"{name} is no constant")
        return value_of(same[0].written, known, same[0].file, depth + 1)

    text = re.sub(rf"\bsizeof\s*\(\s*({_TYPE})\s*\)", size, re.sub(r"\w*::|\\", " ", text))
    result = evaluate(_LITERAL.sub(number, _CAST.sub("", text)), look_up)
    assert isinstance(result, int)
    return int(result)


def locate(constant: Constant, files: Sequence[SourceFile]) -> tuple[int, list[Definition]]:
    """A constant's own value, and the definitions that a knob of its name sets."""
    name, known = constant.name, all_definitions(files)
    own = [each for each in known if each.name == name]
    if not own:
        hint = nearest(name, dict.fromkeys(each.name for each in known), "it has")
        raise CaseError(
            f"the source has no const, constexpr or #define called {name}"
            + (f"; {hint}" if known else "")
        )
    if constant.at:
        own = [each for each in own if constant.at in (each.file.name, each.place)]
        if not own:
            raise CaseError(f"{name} is not defined at {constant.at}")
    values = {}
    for each in own:
        try:
            values[value_of(each.written, known, each.file)] = each.place
        except CaseError:
            raise CaseError(
                f"{each.place}: {name} is {' '.join(each.written.split())}, "
                "which cannot be worked out as a whole number"
            ) from None
    if len(values) > 1:
        where = " and ".join(f"{value} at {place}" for value, place in values.items())
        raise CaseError(f'{name} is {where}: say which, as in at = "{own[0].place}"')
    return next(iter(values)), own


def followers(names: Collection[str], known: Sequence[Definition]) -> list[Definition]:
    """The definitions that are worked out from these names, at any remove."""
    found: list[Definition] = []
    reached = set(names)
    while more := [d for d in known if d not in found and not reached.isdisjoint(d.uses)]:
        found += more
        reached |= {each.name for each in more}
    return found


def set_to(definition: Definition, value: int) -> Edit:
    """It keeps a literal's kind, and the count of lines."""
    written = definition.written
    if written in ("true", "false") and value in (0, 1):
        text = str(bool(value)).lower()
    else:
        literal = _LITERAL.search(written)
        text = f"{value}{literal[2] if literal else ''}"
    breaks = re.findall(r"\\?\r?\n", written)
    return Edit(definition.start, definition.end, "".join(breaks) + text)


def looks_fixed(name: str, files: Iterable[SourceFile]) -> bool:
    """Whether the compiler plainly needs the value. A wrong answer costs only a build."""
    inside = r"[^;(){}<>|&?]*"
    pattern = rf"\w<{inside}\b{name}\b{inside}>|#\s*(el)?if\s.*\b{name}\b"
    return any(re.search(pattern, file.code) for file in files)


def asked_at_run_time(
    own: Mapping[str, Sequence[Definition]], files: Sequence[SourceFile]
) -> Iterator[tuple[str, Edit]]:
    """Edits, by file, after which these constants come from the request and need no new build."""
    roots = [each for group in own.values() for each in group]
    following = followers(own, all_definitions(files))
    members = {each.name for each in (*roots, *following) if each.is_member}
    for each in roots:
        yield each.file.name, Edit(each.start, each.start, f'::emu::knob("{each.name}", ')
        yield each.file.name, Edit(each.end, each.end, ")")
    for each in (*roots, *following):
        # Static members of templates are initialised in no fixed order, so one may not use another.
        if each.keyword is not None and not (each.is_member and members & each.uses):
            word = "constexpr" if "constexpr" in each.lead else "const"
            new = "inline const" if each.is_member and "inline" not in each.lead else "const"
            yield each.file.name, Edit(each.keyword, each.keyword + len(word), new)
