"""Other guesses, from what a host complains of and from what a kernel stores."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.naming import CHANNELS
from operators.source.drafting.trying import ALL_BUT_LAST, LAST_AXIS, ONE, Tried, tried
from operators.source.flaws import Flaw

_SHAPES = ONE, LAST_AXIS, CHANNELS, ["shape[0]"], ALL_BUT_LAST, ["shape[:-2]", 1, "shape[-1]"]
_LISTS = [1, 1, 2, 2], [0, 0, 0, 0, 1, 1, 1, 1], [2, 2, 2], [1] * 6
"""Windows and paddings, of images and of volumes."""
_NUMBERS = 0, 2, 32


def complaint(attempt: Tried) -> str:
    """The words of a host's refusal, in lower case and with no numbers of their own."""
    said = (attempt.trouble or "").partition("failed:")[2] if attempt.flaw is Flaw.REFUSED else ""
    return " ".join(word for word in _words(said) if not word.isdigit())


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text).lower())


def answers(draft: Draft, said: str) -> Iterator[Draft]:
    """Each differs in one guess that the complaint names."""

    def is_named(name: str) -> bool:
        return f" {' '.join(_words(name))} " in f" {said} "

    for name, (value, guess) in draft.parts.get("attrs", {}).items():
        if guess and is_named(name):
            yield from (draft.with_("attrs", {name: Stated(v, guess)}) for v in _others(value))
    for name, (table, guess) in draft.parts["inputs"].items():
        if not (guess and is_named(name)):
            continue
        if table.get("absent"):
            yield draft.revised("inputs", name, "it is optional, but asked for", absent=None)
        for shape in (each for each in _SHAPES if each != table.get("shape")):
            yield draft.revised(
                "inputs", name, "a shape that the host takes", shape=shape, absent=None
            )


def _others(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [each for each in _LISTS if each != value]
    return [each for each in _NUMBERS if each != value] if type(value) is int else []


def with_outputs_as_stored(attempt: Tried, path: Path) -> Tried:
    """Inputs that are updated in place are outputs, and a switch may leave an output untouched."""
    draft = attempt.draft
    if not attempt.trace:
        return attempt
    stored = {name for name, each in attempt.trace.tensors.items() if each.stored_bytes}
    if not (outputs := draft.parts.get("outputs")):
        updated = {
            name: Stated(table, "a run stored to this input")
            for name, (table, _) in draft.parts["inputs"].items()
            if name in stored
        }
        draft = draft.with_("outputs", updated)
    elif attempt.flaw is Flaw.UNWRITTEN and stored & outputs.keys():
        for name in outputs.keys() & attempt.trace.tensors.keys() - stored:
            draft = draft.revised("outputs", name, "a run stored none of it", partial=True)
    again = tried(draft, path, attempt.shape) if draft != attempt.draft else attempt
    return attempt if again.trouble else again
