"""The tensors and attributes of an operator of the framework, from its definition and its runs."""

import keyword
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

from cost_models.errors import AutotuneError
from operators.source.child import Reply
from operators.source.declaration import TAKEN_NAMES
from operators.source.drafting import mending, naming
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.inferring import ask_host, with_inferred_outputs
from operators.source.drafting.trying import PROBES, Shape, Tried, best_of, fitted_to_trace, tried
from operators.source.dtypes import DTYPE_OF_CODE
from operators.source.entries import EntryPoint
from operators.source.flaws import Flaw
from operators.source.sources import from_text

_IMAGES = (4, 32, 16, 24), (2, 32, 4, 8, 24)
_SQUARES, _POINTS, _SCALAR = (6, 64, 64), (4096, 3), (1,)
_MOST_ATTEMPTS = 100


def framework_draft(draft: Draft, path: Path, entry: EntryPoint) -> Tried:
    readable = draft.with_("inputs", {"x": Stated({})})  # a file must have a tensor
    try:
        reply = ask_host(from_text(path, readable.text), ("task", "describe"), ("op", entry.name))
    except AutotuneError as error:
        return Tried(_from_parameters(draft, entry), PROBES[0], "float32", None, str(error))
    definition, draft = reply["definition"], draft.with_("inputs", {})
    if definition and definition["inputs"] + definition["outputs"]:
        draft = _with_tensors(_with_attributes(draft, definition), definition)
    else:
        definition, draft = {"inputs": []}, _from_parameters(draft, entry)
    probes = (*_IMAGES, *PROBES) if naming.has_channels(draft) else (*PROBES, *_IMAGES)
    variants = _variants(draft, definition)
    best = best_of(_attempts((*probes, _SQUARES, _POINTS), variants, path))
    if best.flaw is Flaw.REFUSED:  # one element would hide any other flaw
        best = best_of(chain([best], _attempts([_SCALAR], variants, path)))
    return mending.with_outputs_as_stored(fitted_to_trace(best, path), path)


def _attempts(probes: Iterable[Shape], variants: list[Draft], path: Path) -> Iterator[Tried]:
    every = (attempt for shape in probes for attempt in _attempts_on(shape, variants, path))
    return islice(every, _MOST_ATTEMPTS)


def _attempts_on(shape: Shape, variants: list[Draft], path: Path) -> Iterator[Tried]:
    """Each new complaint of the host's is followed up before the next variant."""
    pending, heard = list(variants), set[str]()
    while pending:
        draft = pending.pop(0)
        yield (attempt := tried(with_inferred_outputs(draft, path, shape), path, shape))
        if (complaint := mending.complaint(attempt)) not in heard:
            heard.add(complaint)
            pending[:0] = mending.answers(draft, complaint)


def _from_parameters(draft: Draft, entry: EntryPoint) -> Draft:
    *inputs, output = [name or f"tensor{n}" for n, name in enumerate(entry.parameters[:-2])] or [
        "y"
    ]
    stated = Stated({}, "from the kernel's parameters, with no operator definition to go by")
    return draft.with_("inputs", dict.fromkeys(inputs, stated)).with_("outputs", {output: stated})


def _with_tensors(draft: Draft, definition: Reply) -> Draft:
    """The case's dtype is that of the first input or a float tensor, whichever takes the most."""
    ports = definition["inputs"] + definition["outputs"]
    columns = [[DTYPE_OF_CODE.get(code) for code in port["dtypes"]] for port in ports]
    floats = [c for c in columns if any("float" in str(dtype) for dtype in c)]
    leads = floats + columns[:1] if floats else columns
    lead = max(leads, key=lambda column: len(set(column) - {None}))
    columns = [column * len(lead) if len(column) == 1 else column for column in columns]
    rows = [row for row in zip(lead, *columns, strict=False) if all(row)]
    # Of several rows for one dtype, the plainest is the first in which most tensors have it.
    chosen = {
        dtype: max((row for row in rows if row[0] == dtype), key=lambda row: row.count(row[0]))[1:]
        for dtype, *_ in rows
    }
    draft = draft.with_("", {"dtypes": Stated(list(chosen))} if chosen else {})
    for n, port in enumerate(ports):
        dtypes = {of_case: row[n] for of_case, row in chosen.items()}
        other = {of_case: dtype for of_case, dtype in dtypes.items() if dtype != of_case}
        table: dict[str, Any] = {}
        if other:
            table["dtype"] = next(iter(other.values())) if len(set(dtypes.values())) == 1 else other
        name = re.sub(r"\W", "_", port["name"])
        guess = "the case's shape" if 0 < n < len(definition["inputs"]) else ""
        if port["kind"] == "dynamic":
            table["copies"], guess = naming.count_of_copies(draft), "how many tensors it is"
        if port.get("init_value") is not None:
            table["fill"] = [port["init_value"]]
        if port["value_depend"]:
            draft, keys = _with_values_to_set(draft, name)
            table, guess = table | keys, ""
        part = "inputs" if n < len(definition["inputs"]) else "outputs"
        draft = draft.with_(part, {name: Stated(table, guess)})
    return draft


def _with_values_to_set(draft: Draft, tensor: str) -> tuple[Draft, dict[str, Any]]:
    """The values that a host reads are part of the case, so an attribute of ours holds them."""
    name = _free(tensor, *draft.parts.get("attrs", ()))
    value = naming.values_read(tensor)
    stated = Stated(value, f"the values of {tensor}, which the host reads")
    length = f"len({name})" if isinstance(value, list) else 1
    return draft.with_("attrs", {name: stated}), {"shape": [length], "fill": [name]}


def _free(name: str, *taken: str) -> str:
    return name + "_" * (name in (*TAKEN_NAMES, *taken) or keyword.iskeyword(name))


def _with_attributes(draft: Draft, definition: Reply) -> Draft:
    for attribute in definition["attrs"]:
        name, kind = re.sub(r"\W", "_", attribute["name"]), attribute["kind"]
        value, guess = attribute["default"], ""
        if value is None:
            value, guess = naming.attribute_value(name, kind), "the definition has no default"
        if kind == "float":
            value = float(f"{value:.7g}")
        draft = draft.with_("attrs", {_free(name): Stated(value, guess)})
    return draft


def _variants(draft: Draft, definition: Reply) -> list[Draft]:
    """With the shapes that names suggest or without, and with optional inputs or without."""
    optional = [
        n
        for n, p in zip(draft.parts["inputs"], definition["inputs"], strict=False)
        if p["kind"] == "optional"
    ]
    found = []
    for variant, is_absent in product((naming.with_named_inputs(draft), draft), (True, False)):
        for name in optional * is_absent:
            variant = variant.revised("inputs", name, "it is optional", absent=True)
        found += [variant] * (variant not in found)
    return found
