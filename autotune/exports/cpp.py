"""The C++ export: one header, with a sorted table and a binary search for each operator.

Tiling data is written as structs with the vendor's layout, so the values that a reviewer reads are
the ones that are compiled. Selections add a `Select`, which `tracing` writes from the templates.
"""

import struct
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_type_hints

import jinja2

from autotune.core.keywords import host_fields
from autotune.core.problem import Problem
from autotune.core.result import Result, describe_changes
from autotune.core.spelling import microseconds, spelled_range
from autotune.core.trial import Basis
from autotune.exports.binary import LAUNCH
from autotune.exports.tracing.printing import printed
from autotune.exports.tracing.routines import traced
from autotune.exports.tracing.terms import LIMIT
from autotune.selection.selector import Selection
from autotune.store.records import FORMAT_VERSION, digest, tiling_id
from cost_models.chip import Chip
from cost_models.tensors import ITEM_BYTES
from operators.base import Provenance
from operators.case import MAX_RANK
from operators.registry import AnyOperator, all_operators
from operators.structs import Struct

_DTYPES = list(ITEM_BYTES)
_VENDOR_DTYPES = {"float32": "FLOAT", "float64": "DOUBLE", "bfloat16": "BF16"}
_TYPES: Mapping[object, str] = {
    tuple[int, ...]: "Dims",
    int: "std::int64_t",
    bool: "bool",
    str: "std::string_view",
}
_PLATFORM = "cores", "ub_bytes", "cacheline", "sys_workspace", "arch"
_AXES = ("axis", "perm")
"""Keywords whose values a caller may count from the end."""


class Conflict(NamedTuple):
    """Two cases that a host function cannot tell apart, with different tilings."""

    kept: Result
    dropped: Result


def distinct(results: Iterable[Result]) -> tuple[list[Result], list[Conflict]]:
    """One result for each lookup key, in the tables' order. Measured ones win, then the first."""
    kept: dict[tuple[Any, ...], Result] = {}
    conflicts = []
    for result in sorted(results, key=lambda result: result.basis != Basis.MEASURED):
        first = kept.setdefault(_key(result), result)
        if first.tuned != result.tuned:
            conflicts.append(Conflict(first, result))
    # Entries that differ only in what a caller may leave untold stay in their order of preference.
    return [kept[key] for key in sorted(kept, key=lambda key: key[:-1])], conflicts


def cpp_export(
    results: Iterable[Result],
    others: Iterable[AnyOperator] = (),
    selections: Sequence[Selection] = (),
) -> str:
    """Installed operators and `others` get a lookup, so a patched host builds with any export.

    With selections each also gets a `Select`, in which the first that has a tiling serves.
    """
    kept, conflicts = distinct(results)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("autotune.exports", "data"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=_literal, dtype=_dtype)
    problems = [*(result.problem for result in kept), *(s.family.example for s in selections)]
    used = {problem.case.dtype for problem in problems}
    alike = {dtype for result in kept for dtype in _served_dtypes(result.problem)}
    own = (*others, *(problem.operator for problem in problems))
    every = {**all_operators(), **{operator.name: operator for operator in own}}
    operators = [
        _operator(
            operator,
            [result for result in kept if result.problem.op == name],
            [_family(each) for each in selections if each.family.op == name],
        )
        for name, operator in sorted(every.items())
    ]
    contents = [[_key(r) for r in kept], [e["id"] for o in operators for e in o["entries"]]]
    if selections:
        contents.append([repr(family) for o in operators for family in o["families"]])
    return environment.get_template("header.h.j2").render(
        digest=digest(*contents),
        has_select=bool(selections),
        storage_bytes=max(size for o in operators for size in o["sizes"].values()),
        limit=LIMIT,
        format_version=FORMAT_VERSION,
        max_rank=MAX_RANK,
        dtypes=_DTYPES,
        vendor_dtypes=_vendor_names(used),
        optional_dtypes=_vendor_names(alike - used),
        conflicts=conflicts,
        operators=operators,
    )


def _key(result: Result) -> tuple[Any, ...]:
    """It sorts as the header's `Key` does."""

    def ordinal(name: str, value: Any) -> Any:
        if name == "dtype":
            return _DTYPES.index(value)
        return (len(value), value) if isinstance(value, tuple) else value

    problem = result.problem
    case = (ordinal(*keyword) for keyword in _looked_up(problem).items())
    cores, ub_bytes, *optional = _platform(problem.chip).values()
    return problem.op, *case, cores, ub_bytes, tuple(optional)


def _looked_up(problem: Problem) -> dict[str, Any]:
    """The case as `Lookup` has it, once that has reduced its argument."""
    case = problem.operator.reduced(problem.case)
    return {each.name: getattr(case, each.name) for each in host_fields(case)}


def _platform(chip: Chip) -> dict[str, int]:
    return {name: getattr(chip, name) for name in _PLATFORM}


def _served_dtypes(problem: Problem) -> list[str]:
    every = problem.operator.case_type.DTYPES if problem.operator.only_moves_axes else ()
    return [dtype for dtype in every if ITEM_BYTES[dtype] == problem.case.item_bytes]


def _vendor_names(dtypes: Collection[str]) -> dict[str, str]:
    return {name: _VENDOR_DTYPES.get(name, name.upper()) for name in _DTYPES if name in dtypes}


def _operator(
    operator: AnyOperator, results: Sequence[Result], families: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    hints = get_type_hints(operator.case_type)
    keywords = {f.name: _TYPES[hints[f.name]] for f in host_fields(operator.case_type)}
    names = {kind: operator.struct_name(key) for key, kind in sorted(operator.structs.items())}
    used = [type(result.tuned.struct) for result in results if result.tuned]
    used += [f.struct for family in families for f in family["functions"] if f.struct]
    needed = dict.fromkeys(part for kind in used for part in _with_parts(kind))
    return {
        "name": operator.name,
        "provenance": _provenance(operator.provenance),
        "keywords": keywords | {"dtype": "Dtype"},
        "widths": _widths(operator) if operator.only_moves_axes else None,
        "axes": [name for name in keywords if name in _AXES],
        "sizes": dict(sorted((name, kind.size_bytes()) for kind, name in names.items())),
        "structs": [_declared(kind, names.get(kind, kind.__name__)) for kind in needed],
        "entries": list(map(_entry, results)),
        "struct_names": {kind: names.get(kind, kind.__name__) for kind in needed},
        "families": [family for family in families if family["functions"]],
    }


def _provenance(provenance: Provenance | None) -> list[str]:
    if provenance is None:
        return []
    source, cann, caveat = provenance
    texts = f"The kernel of {source}, for CANN {cann}.", f"Note: {caveat}." * bool(caveat)
    return [_comment(line) for text in texts for line in textwrap.wrap(text, 97)]


def _widths(operator: AnyOperator) -> dict[str, list[str]]:
    """The dtypes for which each unsigned one stands in the table."""
    widths = defaultdict(list)
    for dtype in operator.case_type.DTYPES:
        widths[f"uint{8 * ITEM_BYTES[dtype]}"].append(dtype)
    return widths


def _family(selection: Selection) -> dict[str, Any]:
    family = selection.family
    return {
        "name": str(family),
        "chip": _platform(family.chip),
        "keywords": family.example.host_keywords,
        "ranks": {keyword: len(formulas) for keyword, formulas in family.lengths.items()},
        "functions": printed(traced(selection), _comment),
    }


def _entry(result: Result) -> dict[str, Any]:
    problem, tiling = result.problem, result.tuned
    assert tiling
    assert result.speedup_range
    case = (_dtype(v) if n == "dtype" else _literal(v) for n, v in _looked_up(problem).items())
    times = f"{microseconds(result.baseline_us)} -> {microseconds(result.tuned_us)} us"
    gain = f"{result.speedup:.2f}x, range {spelled_range(result.speedup_range)}"
    return {
        "result": result,
        "outcome": f"{result.verdict}, {result.basis} {times}, {gain}",
        "changes": describe_changes(result),
        "id": tiling_id(problem, tiling),
        "case": ", ".join(case),
        "platform": ", ".join(f"/*{n}*/ {v}" for n, v in _platform(problem.chip).items()),
        "launch": ", ".join(f"/*{name}*/ {_literal(getattr(tiling, name))}" for name in LAUNCH),
        "struct": problem.operator.struct_name(tiling.tiling_key),
        "lines": list(_initialisers(tiling.fields)),
    }


def _with_parts(kind: type[Struct]) -> Iterator[type[Struct]]:
    for member in kind.declaration():
        if isinstance(member.kind, type):
            yield from _with_parts(member.kind)
    yield kind


def _declared(kind: type[Struct], name: str) -> dict[str, Any]:
    def type_name(of: str | type[Struct]) -> str:
        if isinstance(of, type):
            return of.__name__
        return f"std::{'u' * of.isupper()}int{8 * struct.calcsize('<' + of)}_t"

    members = [
        f"{type_name(of)} {vendor_name}{f'[{length}]' if length else ''}"
        for vendor_name, of, length in kind.declaration()
    ]
    return {"name": name, "align": kind.ALIGNMENT, "size": kind.size_bytes(), "members": members}


def _initialisers(fields: Mapping[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if not isinstance(value, Mapping):
            yield f"/*{name}*/ {_literal(value)},"
        elif _is_zero(value):
            yield f"/*{name}*/ {{}},"
        else:
            inner = textwrap.indent("\n".join(_initialisers(value)), "    ")
            yield from (f"/*{name}*/ {{", *inner.splitlines(), "},")


def _is_zero(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_zero, value.values()))
    return not any(value) if isinstance(value, list) else not value


def _dtype(name: str) -> str:
    return "Dtype::k" + name.title().replace("_", "")


def _comment(text: str) -> str:
    """In quotes only if it needs them."""
    return text if _literal(text)[1:-1] == text else _literal(text)


def _literal(value: object) -> str:
    """Text comes out safe in a `//` comment too: it forms no trigraph and continues no line."""
    match value:
        case bool():
            return str(value).lower()
        case int():
            return f"{value}u" if value >= 2**63 else str(value)
        case list() | tuple():
            return f"{{{', '.join(map(_literal, value))}}}"

    def escaped(character: str) -> str:
        if not character.isprintable():
            return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))
        return "\\" + character if character in '"\\?' else character

    return f'"{"".join(map(escaped, str(value)))}"'
