"""Our own CSV: a case to a row, and a column for each keyword of `Problem`."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence

from autotune.core.spelling import BLANK, FALSE, plain, spelled
from autotune.store.files import csv_text, unescaped
from autotune.workloads.entries import Entry, Row
from autotune.workloads.tables import OVERLONG, Sheet
from cost_models.errors import AutotuneError
from operators.registry import all_operators, folded, operator_named
from operators.source.case import Verbatim

_SYNONYMS = {
    "operator": "op",
    "optype": "op",
    "inputshape": "shape",
    "datatype": "dtype",
    "dim": "axis",
    "case": "name",
}
_ALWAYS = ("name", "op", "shape", "dtype", "perm", "axis", "index_shape", "count")
_ALIKE = 0.82


def is_own(header: Sequence[str]) -> bool:
    return {"op", "shape"} <= {_SYNONYMS.get(name, name) for name in header}


def own_rows(table: Sheet) -> Iterator[Row]:
    columns = _columns(table.header)
    is_export = "formatversion" in table.header  # an earlier release left a name's # as it was
    for line, raw in table.rows:
        is_remark = raw[0].startswith("# ") or (raw[0].startswith("#") and not any(raw[1:]))
        if is_remark and not is_export:
            continue
        cells = _with_brackets_joined(raw)
        given = {key: unescaped(cells[n].strip()) for n, key in columns.items() if n < len(cells)}
        name, op = given.pop("name", ""), given.pop("op", "")
        given = {key: cell for key, cell in given.items() if not _is_blank(op, key, cell)}
        count, reason = given.pop("count", 1), None
        if table.is_overlong(cells):
            reason = f"{OVERLONG}; write a shape as 8x64, or put it in quotes"
        elif plain(op) in BLANK:
            reason = "the row names no operator: fill in its op, or remove it"
        yield Row(name, op, given, 1 if reason else count, table.place(line), reason)


def _is_blank(op: str, keyword: str, cell: str) -> bool:
    operator = operator_named(op)
    fields = dataclasses.fields(operator.case_type) if operator else ()
    if (field := next((each for each in fields if each.name == keyword), None)) is None:
        # People fill FALSE down a whole column, past the rows of operators that have no such flag.
        return plain(cell) in BLANK or (plain(cell) in FALSE and keyword in _flags())
    return not cell or (plain(cell) in BLANK and field.type is not Verbatim)


def _flags() -> set[str]:
    return {field.name for field in _fields() if field.default is False}


def _fields() -> list[dataclasses.Field[object]]:
    return [field for op in all_operators().values() for field in dataclasses.fields(op.case_type)]


def is_left_alone(column: str) -> bool:
    """Whether a reader would take a column of this name for the user's own."""
    return _meant(folded(plain(column))) is None


def _known() -> dict[str, str]:
    fields = (field.name for field in _fields())
    return _SYNONYMS | {folded(name): name for name in (*_ALWAYS, "chip", "l2", *fields)}


def _meant(name: str) -> str | None:
    """The column of ours that this is, or misspells by a letter or so."""
    known = {key: ours for key, ours in _known().items() if abs(len(key) - len(name)) <= 1}
    return next(map(known.get, difflib.get_close_matches(name, known, cutoff=_ALIKE)), None)


def _columns(header: Sequence[str]) -> Mapping[int, str]:
    """Other columns are the user's own, unless they look like a misspelling of one of ours."""
    known = _known()
    columns = {n: known[name] for n, name in enumerate(header) if name in known}
    for name in header:
        if (meant := _meant(name)) and meant not in columns.values():
            raise AutotuneError(f"unknown column {name}; did you mean {meant}?")
    for name in columns.values():
        if list(columns.values()).count(name) > 1:
            raise AutotuneError(f"the header has two {name} columns: keep one")
    return columns


def _with_brackets_joined(cells: Sequence[str]) -> list[str]:
    """`[8, 64]` typed without quotes arrives as two cells."""
    joined: list[str] = []
    for cell in cells:
        is_open = joined and re.fullmatch(r"[\[(][-\d, ]{1,200}", joined[-1].strip())
        if is_open and re.fullmatch(r"[-\d ]+|[-\d ]*[\])]\s*", cell):
            joined[-1] += "," + cell
        else:
            joined.append(cell)
    return joined


def own_csv(entries: Sequence[Entry]) -> str:
    """The cases that can be tuned, as a file that `own_rows` reads."""
    rows = []
    for entry in entries:
        if problem := entry.problem:
            row = {name: spelled(name, value) for name, value in problem.keywords.items()}
            row |= {"chip": entry.chip} if entry.chip else {}
            row |= {"l2": problem.l2} if problem.l2 != "cold" else {}
            rows.append({"name": entry.name, "op": problem.op, "count": entry.launches, **row})
    header = list(dict.fromkeys([*_ALWAYS, *(name for row in rows for name in row)]))
    return csv_text(header, ([row.get(name, "") for name in header] for row in rows))
