"""The tensors and the launch statement of a kernel that has no tiling function."""

import re
from collections import Counter
from contextlib import suppress
from itertools import product
from pathlib import Path

from cost_models.errors import CaseError
from operators.source.constants import all_definitions, value_of
from operators.source.diagnostics import unset_switches
from operators.source.drafting import clues
from operators.source.drafting.draft import Draft, Stated
from operators.source.drafting.statement import Statement
from operators.source.drafting.trying import PROBES, Shape, Tried, best_of, fitted_to_trace, tried
from operators.source.entries import EntryPoint
from operators.source.flaws import Flaw
from operators.source.sources import Sources

_ARCH = 2201
_MOST_ELEMENTS = 2**24


def direct_draft(draft: Draft, path: Path, sources: Sources, entry: EntryPoint) -> Tried:
    statement = Statement(draft, sources, entry)
    launch = Stated(statement.text, "its arguments, from their names")
    draft = _with_dtypes(statement.draft.with_("", {"launch": launch}), sources, entry)
    draft = _with_indices(draft)
    probes = *_own_shapes(sources), *PROBES
    # All tensors are inputs at first, and a run shows which are written.
    first = best_of(tried(draft, path, shape) for shape in probes)
    if first.flaw is Flaw.COMPILE_ERROR:
        draft = _with_switches(draft, sources)
        first = best_of(tried(draft, path, shape) for shape in probes)
    inputs = draft.parts.get("inputs", {})
    if trace := first.trace:
        written = [name for name in inputs if trace.tensors[name].stored_bytes]
        unread = [name for name in written if not trace.tensors[name].loaded_bytes]
    else:
        written = unread = list(inputs)[-1:]
    guess = "the case's shape" if trace else "it comes last"
    outputs = {name: Stated(inputs[name].value, guess) for name in written}
    draft = draft.without("inputs", *unread).with_("outputs", outputs)
    if not trace:
        return first._replace(draft=draft)
    attempts = (tried(draft, path, shape) for shape in dict.fromkeys([first.shape, *probes]))
    return best_of(_with_short_rows(fitted_to_trace(each, path), path) for each in attempts)


def _with_short_rows(attempt: Tried, path: Path) -> Tried:
    """An output may have as many columns as an attribute says."""
    draft, columns = attempt.draft, attempt.shape[-1]
    if not (attempt.trace and attempt.flaw is Flaw.UNWRITTEN):
        return attempt
    for name, (attr, (value, _)) in product(
        draft.parts["outputs"], draft.parts.get("attrs", {}).items()
    ):
        touches = attempt.trace.tensors[name]
        if type(value) is int and touches.stored_bytes * columns == touches.size_bytes * value:
            draft = draft.revised(
                "outputs", name, "a run stored so much", shape=["shape[:-1]", attr]
            )
    return tried(draft, path, attempt.shape)


def _with_indices(draft: Draft) -> Draft:
    """Zeros point inside whatever they index."""
    for name, (table, _) in draft.parts.get("inputs", {}).items():
        if "int" in table.get("dtype", "") and re.search("ind(ex|ices)|idx", name, re.I):
            guess = "an index for each row: give it real values"
            draft = draft.revised("inputs", name, guess, shape=["shape[:-1]"], fill=[0])
    return draft


def _with_switches(draft: Draft, sources: Sources) -> Draft:
    unset = unset_switches(sources.kernel_files)
    defines = {name: _ARCH if _ARCH in values else values[0] for name, values in unset.items()}
    return draft.with_("", {"defines": Stated(defines, "as your build sets them")} if unset else {})


def _own_shapes(sources: Sources) -> list[Shape]:
    """A kernel with no arguments for its lengths is often written for one."""
    known, found = all_definitions(sources.kernel_files), list[Shape]()
    for each in known:
        if re.fullmatch(r"TOTAL_?(LEN(GTH)?|SIZE|NUM)", each.name):
            with suppress(CaseError):
                found.append((value_of(each.written, known, each.file),))
    return [shape for shape in found if 0 < shape[0] <= _MOST_ELEMENTS]


def _with_dtypes(draft: Draft, sources: Sources, entry: EntryPoint) -> Draft:
    code = clues.code_of(sources)
    cast = {name: clues.dtype_behind(code, name) for name in draft.parts.get("inputs", ())}
    if "typename" in entry.template_types or "class" in entry.template_types:
        common = None
    elif cast and all(cast.values()):
        common = Counter(cast.values()).most_common(1)[0][0]
    else:
        common = clues.dtype_in_name(entry) or clues.commonest_dtype(code)
    for name, dtype in cast.items():
        if dtype not in (None, common) and (common or dtype != "uint8"):
            draft = draft.revised("inputs", name, "its dtype, from a cast", dtype=dtype)
    return draft.with_("", {"dtypes": Stated([common], "as the source reads")} if common else {})
