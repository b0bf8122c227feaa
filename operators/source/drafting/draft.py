"""A kernel file in the making, with a comment on each value that is a guess."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from operators.source.declaration import FORMAT_VERSION

_PARTS = "inputs", "outputs", "workspace", "attrs", "constants"


class Stated(NamedTuple):
    value: Any
    guess: str = ""
    """Why it may be wrong."""


@dataclass(frozen=True)
class Draft:
    parts: Mapping[str, Mapping[str, Stated]] = field(default_factory=dict)
    """The keys at the top are the part called ""."""

    def with_(self, part: str, members: Mapping[str, Stated]) -> "Draft":
        return replace(self, parts={**self.parts, part: {**self.parts.get(part, {}), **members}})

    def without(self, part: str, *names: str) -> "Draft":
        kept = {name: each for name, each in self.parts.get(part, {}).items() if name not in names}
        return replace(self, parts={**self.parts, part: kept})

    def revised(self, part: str, name: str, guess: str = "", **keys: Any) -> "Draft":
        """A tensor with other keys. One that is None is left out."""
        old = self.parts[part][name]
        table = {key: value for key, value in {**old.value, **keys}.items() if value is not None}
        return self.with_(part, {name: Stated(table, guess)})

    @property
    def guesses(self) -> list[str]:
        members = (each for part in ("", *_PARTS) for each in self.parts.get(part, {}).items())
        return [f"{name}: {stated.guess}" for name, stated in members if stated.guess]

    @property
    def text(self) -> str:
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        yield f"format_version = {FORMAT_VERSION}"
        for part in ("", *_PARTS):
            members = self.parts.get(part, {})
            yield from ["", f"[{part}]"] if part and members else []
            for name, (value, guess) in members.items():
                comment = "  # guess: " + re.sub(r"[\x00-\x1f\x7f]", " ", guess) if guess else ""
                yield f"{name} = {_toml(value)}{comment}"


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        members = ", ".join(f"{key} = {_toml(each)}" for key, each in value.items())
        return f"{{ {members} }}" if members else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and "\n" in value:
        lines = (_toml(line)[1:-1] for line in value.split("\n"))
        return "\n".join(['"""', *lines, '"""'])
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
