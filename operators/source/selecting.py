"""Changes after which the user's host chooses its knobs by shape, from a header of ours."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from cost_models.errors import TilingError
from operators.source import patches, programs
from operators.source.bench import Bench
from operators.source.constants import Definition, all_definitions, followers
from operators.source.declaration import CHIP_KNOBS
from operators.source.launches import Question
from operators.source.sources import Sources
from operators.source.texts import Edit, SourceFile, opening_of

HEADER = "autotune_selector.h"

_REGISTERED = re.compile(r"(?:SetTiling|\.\s*Tiling)\s*\(\s*&?(?:\w*::)*(\w+)")


class TilingFunction(NamedTuple):
    file: SourceFile
    body: int
    context: str
    """Its parameter's name."""


def selectable(bench: Bench) -> set[str]:
    """The knobs that can differ from call to call: no build and no other constant rests on them."""
    sources = bench.case.SOURCES
    known = all_definitions(sources.files.values())
    in_kernel = programs.constants_in(sources, sources.kernel_files)
    barred = {name for name in in_kernel if sources.definitions(name)}
    asked = bench.launching(bench.own_knobs).asked
    barred |= {question.knob for question in asked if _is_asked_once(sources, question)}
    live = (dial for dial in bench.lattice.dials if len(dial.values) > 1 and not dial.needs_builds)
    return {
        dial.name
        for dial in live
        if all(map(_is_worked_out_each_call, followers([dial.name], known)))
    } - barred


def _is_worked_out_each_call(follower: Definition) -> bool:
    is_plain = not re.search("constexpr|static", follower.lead)
    return follower.keyword is None or (
        is_plain and bool(_parameters(follower.file, follower.start))
    )


def _is_asked_once(sources: Sources, question: Question) -> bool:
    """TilingParse runs before any shape is known."""
    file = sources.files.get(question.file, SourceFile("", ""))
    calls = re.finditer(rf"\b{question.call}\s*\(", file.code)
    return any("TilingParseContext" in _parameters(file, call.start()) for call in calls)


def _parameters(file: SourceFile, at: int) -> str:
    """Of the function that this is in, with their brackets. Outside any, none."""
    found = ""
    while (at := opening_of(file.code, at, "{}")) > 0:
        head = re.search(r"(\([^(){};]*\))[\w\s]*$", file.code[max(at - 1000, 0) : at])
        found = head[1] if head and "namespace" not in head[0] else found
    return found


def member(knob: str) -> str:
    """Of the header's struct. A macro would replace a member of its own name."""
    return knob if knob in CHIP_KNOBS else knob.lower() + "_" * knob.islower()


def in_host(
    sources: Sources, varying: Collection[str], asked: Collection[Question], header: str
) -> tuple[list[tuple[str, Edit]], SourceFile]:
    """The edits by file, and the header where it belongs."""
    function = _tiling_function(sources)
    lead = patches.newline(function.file) + "    "
    choosing = f"{lead}const autotune::Choosing choosing({function.context});"
    edits = [(function.file.name, Edit(function.body, function.body, choosing))]
    for question in (question for question in set(asked) if question.knob in varying):
        cap = f"autotune::Chosen().{question.knob}"
        edits += patches.caps(sources, question, f"({cap} + 1) / 2" if question.is_cube else cap)
    for name in (name for name in varying if name in sources.own_values):
        edits += [(f.name, edit) for f in sources.host_files for edit in _uses(sources, f, name)]
    home = posixpath.join(posixpath.dirname(function.file.name), HEADER)
    for name in {name for name, _ in edits}:
        written = posixpath.relpath(f"/{'_/' * 32}{home}", posixpath.dirname(f"/{'_/' * 32}{name}"))
        edits += [(name, edit) for edit in patches.including(sources.files[name], f'"{written}"')]
    return edits, SourceFile(home, header)


def _tiling_function(sources: Sources) -> TilingFunction:
    names = {m[1] for file in sources.host_files for m in _REGISTERED.finditer(file.code)}
    found = [
        TilingFunction(file, match.end(), match[1])
        for file in sources.host_files
        for name in names
        for match in re.finditer(
            rf"\b{name}\s*\([^()]*TilingContext[\s*]+(\w+)\s*\)\s*\{{", file.code
        )
    ]
    if len(found) != 1:
        raise TilingError(f"the host's files register {len(found)} tiling functions, not one")
    return found[0]


def _uses(sources: Sources, file: SourceFile, name: str) -> Iterator[Edit]:
    code = file.code
    own = [each.start for each in sources.definitions(name) if each.file == file]
    for use in re.finditer(rf"\b{name}\b", code):
        line = code[code.rfind("\n", 0, use.start()) + 1 : use.start()]
        is_defined = any(
            re.fullmatch(r"[\s={]*", code[use.end() : at]) for at in own if at >= use.end()
        )
        if not (is_defined or re.match(r"\s*#\s*(if|undef)", line)):
            start = patches.start_of_expression(code, use.start())
            yield Edit(start, start, f"autotune::Or(autotune::Chosen().{member(name)}, ")
            yield Edit(use.end(), use.end(), ")")


def in_statement(sources: Sources, chosen: Mapping[str, str]) -> list[tuple[str, Edit]]:
    """For a direct launch, whose statement then has an expression in place of each knob."""
    return [
        (sources.file.name, Edit(*use.span(), expression))
        for name, expression in chosen.items()
        for use in patches.in_statement(sources.file, name)
    ]


def length_in_host(sources: Sources, axis: int) -> tuple[int, int]:
    """Which input has an axis of the case's shape, and where."""
    axes = sources.declaration.axes
    for number, port in enumerate(sources.declaration.inputs):
        is_plain = not (port.is_absent or port.copies)
        if is_plain and port.lengths == ("shape",):
            return number, axis
        if (
            is_plain
            and axes
            and axes[axis] in port.lengths
            and "shape" not in "".join(port.lengths)
        ):
            return number, port.lengths.index(axes[axis])
    raise TilingError(f"no input has axis {axis} of the case's shape as a length of its own")
