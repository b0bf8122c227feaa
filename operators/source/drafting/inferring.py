"""The shapes of an operator's outputs, told from what its own inference gives on a few cases."""

import math
from collections.abc import Sequence
from pathlib import Path

from cost_models.errors import AutotuneError
from operators.source import child, programs
from operators.source.child import Allowance, Line, Reply
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.naming import output_shape
from operators.source.drafting.trying import Shape, case_of, probe_chip
from operators.source.launches import host_lines, opening
from operators.source.runs import paths_of, small_contents
from operators.source.sources import Sources

Lengths = list[str | int]

_ALLOWANCE = Allowance(10, 10)


def ask_host(sources: Sources, *lines: Line) -> Reply:
    request = *opening(probe_chip(), {}), *lines
    return child.ask(programs.host_program(sources, {}), request, _ALLOWANCE)


def with_inferred_outputs(draft: Draft, path: Path, shape: Shape) -> Draft:
    larger = tuple(n * k for n, k in zip(shape, (3, 5, 7, 11, 13), strict=False))
    inferred = {probe: _inferred(draft, path, probe) for probe in (shape, larger, (14, *shape))}
    revised = draft
    for name in draft.parts.get("outputs", ()):
        seen = {probe: shapes[name] for probe, shapes in inferred.items() if name in shapes}
        same_rank = {probe: each for probe, each in seen.items() if len(probe) == len(shape)}
        if name in draft.parts["inputs"]:
            revised = revised.with_("outputs", {name: Stated(draft.parts["inputs"][name].value)})
        elif lengths := _formula(seen) or _formula(same_rank):
            lengths = _with_attributes(lengths, name, draft, path, shape)
            revised = revised.revised(
                "outputs", name, shape=None if lengths == ["shape"] else lengths
            )
        else:
            named = output_shape(name, draft)
            guess = "its shape, from its name" if named else "the case's shape"
            revised = revised.revised(
                "outputs", name, f"{guess}: no inference tells its own", shape=named
            )
    return revised


def _inferred(draft: Draft, path: Path, probe: Shape) -> dict[str, Shape]:
    """Of each output whose shape the host can tell."""
    try:
        case = case_of(draft, path, probe)
        contents = small_contents(case, probe_chip())
        reply = ask_host(case.SOURCES, ("task", "infer"), *host_lines(case, paths_of(contents)))
    except AutotuneError:
        return {}
    pairs = zip(draft.parts.get("outputs", ()), reply["shapes"] or (), strict=False)
    return {name: tuple(s) for name, s in pairs if s is not None and all(n > 0 for n in s)}


def _with_attributes(
    lengths: Lengths, output: str, draft: Draft, path: Path, shape: Shape
) -> Lengths:
    """A length that looks fixed may be an attribute's, as a count of groups is."""
    for name, (value, _) in draft.parts.get("attrs", {}).items():
        if type(value) is int and value in lengths:
            doubled = draft.with_("attrs", {name: Stated(2 * value)})
            after = _inferred(doubled, path, shape).get(output, ())
            follows = {-1 - n for n, length in enumerate(reversed(after)) if length == 2 * value}
            lengths = [
                name if length == value and n in follows else length
                for n, length in enumerate(lengths, -len(lengths))
            ]
    return lengths


def _formula(seen: dict[Shape, Shape]) -> Lengths | None:
    """Lengths that give each output from its probe: the leading axes as they are, then the rest."""
    if len(seen) < 2:
        return None
    if all(probe == output for probe, output in seen.items()):
        return ["shape"]
    for cut in range(1, min(map(len, seen)) + 2):
        kept = {probe: max(len(probe) - cut, 0) * (cut <= min(map(len, seen))) for probe in seen}
        rests = [output[kept[probe] :] for probe, output in seen.items()]
        if (
            any(p[: kept[p]] != o[: kept[p]] for p, o in seen.items())
            or len({*map(len, rests)}) > 1
        ):
            continue
        lengths = [_length(list(seen), column) for column in zip(*rests, strict=True)]
        if all(lengths):
            leading = [f"shape[:-{cut}]"] * any(kept.values())
            return [*leading, *filter(None, lengths)] or [1]
    return None


def _length(probes: Sequence[Shape], lengths: Sequence[int]) -> str | int | None:
    if len(set(lengths)) == 1:
        return lengths[0]
    rank = min(map(len, probes))
    axes = *range(-1, -rank - 1, -1), *range(min(rank, 2))
    bases = {f"shape[{axis}]": [p[axis] for p in probes] for axis in axes}
    for name, values in (bases | {"elements": [math.prod(p) for p in probes]}).items():
        pairs, (length, value) = list(zip(lengths, values, strict=True)), (lengths[0], values[0])
        if length >= value and all(n == v * (length // value) for n, v in pairs):
            return name if length == value else f"{name} * {length // value}"
        if length < value and all(n == v // (value // length) for n, v in pairs):
            return f"{name} / {value // length}"
        if all(n - v == length - value for n, v in pairs):
            return f"{name} {'+-'[length < value]} {abs(length - value)}"
    return None
