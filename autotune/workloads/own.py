"""Our own CSV: a case to a row, and a column for each keyword of `Problem`."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence

from autotune.core.spelling import BLANK, FALSE, plain, spelled
from autotune.store.files import csv_text, unescaped
from autotune.workloads.entries import Entry, Row
from autotune.workloads.tables import Sheet
from cost_models.errors import AutotuneError
from operators.registry import all_operators, folded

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
    # People fill FALSE down a whole column, past the rows of operators that have no such flag.
    flags = {field.name for field in _fields() if field.default is False}
    for line, raw in table.rows:
        if raw[0].startswith("# ") or (raw[0].startswith("#") and not any(raw[1:])):
            continue
        cells = _with_brackets_joined(raw)
        given = {name: cells[n].strip() for n, name in columns.items() if n < len(cells)}
        name = unescaped(given.pop("name", ""))
        given = {
            key: cell
            for key, cell in given.items()
            if plain(cell) not in BLANK and not (key in flags and plain(cell) in FALSE)
        }
        op, count = given.pop("op", ""), given.pop("count", 1)
        reason = None
        if len(cells) > len(table.header) and any(map(str.strip, cells[len(table.header) :])):
            reason = "more cells than the header has; write a shape as 8x64, or put it in quotes"
        elif any("\n" in cell and cell.count(table.delimiter) >= len(columns) for cell in cells):
            reason = "a quote is not closed, so the row swallows the ones after it"
        elif not op:
            reason = "the row names no operator: fill in its op, or remove it"
        yield Row(name, op, given, 1 if reason else count, f"line {line}", reason)


def _fields() -> list[dataclasses.Field[object]]:
    return [field for op in all_operators().values() for field in dataclasses.fields(op.case_type)]


def is_left_alone(column: str) -> bool:
    """Whether a reader would take a column of this name for the user's own."""
    return not difflib.get_close_matches(folded(plain(column)), _known(), cutoff=_ALIKE)


def _known() -> dict[str, str]:
    fields = (field.name for field in _fields())
    return {folded(name): name for name in (*_ALWAYS, "chip", "l2", *fields)} | _SYNONYMS


def _columns(header: Sequence[str]) -> Mapping[int, str]:
    """Other columns are the user's own, unless they look like a misspelling of one of ours."""
    known = _known()
    columns = {n: known[name] for n, name in enumerate(header) if name in known}
    for name in header:
        close = difflib.get_close_matches(name, known, n=1, cutoff=_ALIKE)
        if name not in known and close and known[close[0]] not in columns.values():
            raise AutotuneError(f"unknown column {name}; did you mean {known[close[0]]}?")
    for name in columns.values():
        if list(columns.values()).count(name) > 1:
            raise AutotuneError(f"the header has two {name} columns: keep one")
    return columns


def _with_brackets_joined(cells: Sequence[str]) -> list[str]:
    """`[8, 64]` typed without quotes arrives as two cells."""
    joined: list[str] = []
    for cell in cells:
        last = joined[-1].strip() if joined else ""
        if re.fullmatch(r"[\[(][-\d, ]+", last):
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
