"""The tensors and attributes of an operator of the framework, from its definition and inference."""

import keyword
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from cost_models.errors import AutotuneError
from operators.source import child, programs
from operators.source.child import Allowance, Line, Reply
from operators.source.declaration import TAKEN_NAMES
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.trying import (
    ALL_BUT_LAST,
    LAST_AXIS,
    ONE,
    PROBES,
    Shape,
    Tried,
    best_of,
    case_of,
    fitted_to_trace,
    probe_chip,
    tried,
)
from operators.source.dtypes import DTYPE_OF_CODE
from operators.source.entries import EntryPoint
from operators.source.launches import host_lines, opening
from operators.source.sources import Sources, from_text

_ALLOWANCE = Allowance(10, 10)
_BY_NAME = (
    (r"lr|eps(ilon)?|step|beta_?\d(_power)?|weight_decay|alpha|momentum|\w*scalar|rho|l[12]", ONE),
    (r"gamma|beta|bias|smooth_scales?\d?", LAST_AXIS),
    (r"rstd|mean|variance", ALL_BUT_LAST),
)
_REQUIRED = {"int": 1, "float": 1.0, "bool": False, "text": "", "ints": [0], "floats": [1.0]}


def framework_draft(draft: Draft, path: Path, entry: EntryPoint) -> Tried:
    draft = draft.with_("inputs", {"x": Stated({})})  # a file must have one to be read
    try:
        definition = _ask(from_text(path, draft.text), ("task", "describe"), ("op", entry.name))[
            "definition"
        ]
    except AutotuneError as error:
        draft = _from_parameters(draft.without("inputs", "x"), entry)
        return Tried(draft, PROBES[0], "float32", None, str(error))
    draft = draft.without("inputs", "x")
    if not (definition and definition["inputs"] + definition["outputs"]):
        definition = {"inputs": []}
        draft = _from_parameters(draft, entry)
    else:
        draft = _with_attributes(_with_tensors(draft, definition), definition)
    attempts = (
        tried(_with_inferred_outputs(variant, path, shape), path, shape)
        for shape, variant in product(PROBES, _variants(draft, definition))
    )
    return fitted_to_trace(best_of(attempts), path)


def _ask(sources: Sources, *lines: Line) -> Reply:
    request = *opening(probe_chip(), {}), *lines
    return child.ask(programs.host_program(sources, {}), request, _ALLOWANCE)


def _from_parameters(draft: Draft, entry: EntryPoint) -> Draft:
    *inputs, output = [name or f"tensor{n}" for n, name in enumerate(entry.parameters[:-2])] or [
        "y"
    ]
    stated = Stated({}, "from the kernel's parameters, with no operator definition to go by")
    return draft.with_("inputs", dict.fromkeys(inputs, stated)).with_("outputs", {output: stated})


def _with_tensors(draft: Draft, definition: Reply) -> Draft:
    """The case's dtype is that of the tensor which takes the most."""
    ports = definition["inputs"] + definition["outputs"]
    columns = [[DTYPE_OF_CODE.get(code) for code in port["dtypes"]] for port in ports]
    floats = [c for c in columns if any("float" in str(dtype) for dtype in c)]
    lead = max(floats or columns, key=lambda column: len(set(column)))
    columns = [column * len(lead) if len(column) == 1 else column for column in columns]
    rows = [row for row in zip(lead, *columns, strict=False) if all(row)]
    # Of several rows for one dtype, the plainest is that in which most tensors have it.
    rows.sort(key=lambda row: row.count(row[0]))
    chosen = {row[0]: row[1:] for row in sorted(rows, key=lambda row: lead.index(row[0]))}
    draft = draft.with_("", {"dtypes": Stated(list(chosen))} if chosen else {})
    for n, port in enumerate(ports):
        dtypes = {of_case: row[n] for of_case, row in chosen.items()}
        other = {of_case: dtype for of_case, dtype in dtypes.items() if dtype != of_case}
        table: dict[str, Any] = {}
        if other:
            table["dtype"] = next(iter(other.values())) if len(set(dtypes.values())) == 1 else other
        guess = "the case's shape" if 0 < n < len(definition["inputs"]) else ""
        if port["kind"] == "dynamic":
            table["copies"], guess = 2, "how many tensors it is"
        if port.get("init_value") is not None:
            table["fill"] = [port["init_value"]]
        if port["value_depend"]:
            table |= {"shape": ONE, "fill": [1]}
            guess = "the host reads its values, so give its shape and its fill"
        part = "inputs" if n < len(definition["inputs"]) else "outputs"
        draft = draft.with_(part, {re.sub(r"\W", "_", port["name"]): Stated(table, guess)})
    return draft


def _with_attributes(draft: Draft, definition: Reply) -> Draft:
    for attribute in definition["attrs"]:
        name, kind, value = (
            re.sub(r"\W", "_", attribute["name"]),
            attribute["kind"],
            attribute["default"],
        )
        guess = "the definition has no default" if value is None else ""
        if value is None:
            value = -1 if kind == "int" and re.search("dim|axis", name) else _REQUIRED.get(kind, 0)
        if kind == "float":
            value = float(f"{value:.7g}")
        name += "_" * (name in TAKEN_NAMES or keyword.iskeyword(name))
        draft = draft.with_("attrs", {name: Stated(value, guess)})
    return draft


def _variants(draft: Draft, definition: Reply) -> list[Draft]:
    """With the shapes that names suggest or without, and with optional inputs or without."""
    named = draft
    for name in list(draft.parts["inputs"])[1:]:
        for pattern, shape in _BY_NAME:
            if re.fullmatch(pattern, name, re.I):
                named = named.revised("inputs", name, "its shape, from its name", shape=shape)
    optional = [
        n
        for n, p in zip(draft.parts["inputs"], definition["inputs"], strict=False)
        if p["kind"] == "optional"
    ]
    found = []
    for variant, is_absent in product((named, draft), (True, False)):
        for name in optional * is_absent:
            variant = variant.revised("inputs", name, "it is optional", absent=True)
        found += [variant] * (variant not in found)
    return found


def _with_inferred_outputs(draft: Draft, path: Path, shape: Shape) -> Draft:
    """Shape inference is run on a few shapes, and each output's is told from them."""
    probes = [shape, tuple(n * k for n, k in zip(shape, (3, 5, 7, 11), strict=False)), (14, *shape)]
    inferred = dict(_inferences(draft, path, probes))
    for n, name in enumerate(draft.parts.get("outputs", ())):
        seen = {
            probe: tuple(shapes[n]) for probe, shapes in inferred.items() if _is_known(shapes[n:])
        }
        lengths = _formula(seen) or _formula(
            {p: s for p, s in seen.items() if len(p) == len(shape)}
        )
        if name in draft.parts["inputs"]:
            draft = draft.with_("outputs", {name: draft.parts["inputs"][name]._replace(guess="")})
        elif not lengths:
            draft = draft.revised("outputs", name, "the case's shape: no inference tells its own")
        elif lengths != ["shape"]:
            draft = draft.revised("outputs", name, shape=lengths)
    return draft


def _is_known(shapes: Sequence[Sequence[int] | None]) -> bool:
    return bool(shapes) and shapes[0] is not None and all(length > 0 for length in shapes[0])


def _inferences(draft: Draft, path: Path, probes: Sequence[Shape]) -> Iterator[tuple[Shape, Any]]:
    for probe in probes:
        with suppress(AutotuneError):
            case = case_of(draft, path, probe)
            yield (
                probe,
                _ask(case.SOURCES, ("task", "infer"), *host_lines(case, {}))["shapes"] or [],
            )


def _formula(seen: dict[Shape, Shape]) -> list[str | int] | None:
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
    bases = {f"shape[{axis}]": [p[axis] for p in probes] for axis in (*range(-1, -rank - 1, -1), 0)}
    for name, values in (bases | {"elements": [math.prod(p) for p in probes]}).items():
        pairs, (length, value) = list(zip(lengths, values, strict=True)), (lengths[0], values[0])
        if length >= value and all(n == v * (length // value) for n, v in pairs):
            return name if length == value else f"{name} * {length // value}"
        if length < value and all(n == v // (value // length) for n, v in pairs):
            return f"{name} / {value // length}"
        if all(n - v == length - value for n, v in pairs):
            return f"{name} {'+-'[length < value]} {abs(length - value)}"
    return None
