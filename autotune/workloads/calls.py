"""Files that describe calls by their tensors: profiles, and TTK and cann-bench case lists."""

import ast
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

from autotune.core.spelling import plain, spelled, whole_numbers
from autotune.workloads.entries import MAX_CASES, Row
from autotune.workloads.tables import Sheet
from cost_models.errors import AutotuneError, CaseError
from operators.case import Call
from operators.registry import AnyOperator, operator_named

_LEVEL_0 = "this profile has no operator types or shapes (level 0): profile again at level 1"
_NO_SHAPES = "the row has no shapes: profile at level 1 with shapes recorded, or type the case"
_UNSETTLED = "; add the right one to a CSV of cases"


def is_profile(header: Sequence[str]) -> bool:
    return {"optype", "taskdurationus"} <= set(header) or {"type", "acceleratorcore"} <= set(header)


def is_ttk(header: Sequence[str]) -> bool:
    return {"opname", "inputdtypes"} <= set(header)


def is_bench(header: Sequence[str]) -> bool:
    return {"operator", "inputshape"} <= set(header) and not {"caseid", "attrs"}.isdisjoint(header)


def profile_rows(table: Sheet) -> Iterator[Row]:
    """A profile has a row for each launch, so equal rows are counted before they are parsed."""
    header = table.header
    if "ratedfreq" in header:
        raise AutotuneError("msprof op times a kernel and records no shapes: use measure --import")
    if "inputshapes" not in header or "inputdatatypes" not in header:
        raise AutotuneError(_LEVEL_0)

    def column(*names: str) -> int:
        return next((header.index(name) for name in names if name in header), kind)

    kind = header.index("optype" if "optype" in header else "type")
    name = column("opname", "name")
    tensors = column("inputshapes"), column("inputdatatypes"), column("outputshapes")
    details = itemgetter(kind, column("tasktype", "acceleratorcore"), *tensors)
    ours = cache(lambda kind: operator_named(kind, in_profile=True))
    others: Counter[str] = Counter()
    launches: Counter[tuple[str, ...]] = Counter()
    first: dict[tuple[str, ...], tuple[str, int]] = {}
    needed = max(kind, name, *tensors) + 1
    for line, cells in table.rows:
        # A cell that is missing from the middle shifts the others, which shows in the last ones.
        if len(cells) < needed or (len(cells) < len(header) and not _has_tensors(cells, tensors)):
            count = f"{len(cells)} cells under a header of {len(header)}"
            yield Row(f"line {line}", "", {}, reason=f"the row has {count}: mend or remove it")
        elif ours(cells[kind]):
            launches[key := details(cells)] += 1
            first.setdefault(key, (cells[name], line))
            if len(first) > 5 * MAX_CASES:
                break  # `collect` refuses the workload
        else:
            others[cells[kind].strip()] += 1
    if not launches and others and set(others) <= {"N/A", ""}:
        raise AutotuneError(_LEVEL_0)
    for key, (label, line) in first.items():
        row = Row(label, key[0], {}, launches[key], f"line {line}", profiled=True)
        yield _from_profile(row, *key[1:])
    yield from (Row("", op or "N/A", {}, count, foreign=True) for op, count in others.items())


def _has_tensors(cells: Sequence[str], tensors: Sequence[int]) -> bool:
    return not any(character.isalpha() for character in cells[tensors[0]].replace("N/A", ""))


def _from_profile(row: Row, engine: str, shapes: str, dtypes: str, outputs: str) -> Row:
    def each_shape(cell: str) -> list[str]:
        return cell.strip('" \t').split(";")

    if plain(engine) == "ai_cpu":
        return row._replace(reason="it ran on the AI CPU, which has no tiling; try another dtype")
    if plain(shapes) == "n/a" or plain(dtypes) in ("", "n/a"):
        return row._replace(reason=_NO_SHAPES)
    known_outputs = [] if any(map(str.isalpha, outputs)) else each_shape(outputs)
    return _from_call(row, each_shape(shapes), dtypes.split(";"), known_outputs, {})


def ttk_rows(table: Sheet) -> Iterator[Row]:
    for line, cells in table.rows:
        cell = dict(zip(table.header, cells, strict=False))
        row = Row(cell.get("testcasename", ""), cell.get("opname", ""), {}, where=f"line {line}")
        if plain(cell.get("isenabled")) == "false":
            yield row._replace(op=f"{row.op} (disabled)", foreign=True)
            continue
        # Constant inputs, such as an axis, appear in input_shapes but not in input_ori_shapes.
        shapes = cell.get("inputorishapes") or cell.get("inputshapes")
        tensors = cell.get("inputdtypes"), cell.get("outputshapes"), cell.get("attributes")
        yield _from_call(row, shapes, *tensors)


def bench_rows(cases: Iterable[tuple[str, Mapping[str, Any]]]) -> Iterator[Row]:
    """From each case's place in its file, and its fields by folded name."""
    for where, case in cases:
        op = str(case.get("operator", ""))
        row = Row(f"{op}_{case.get('caseid', '')}".rstrip("_"), op, {}, where=where)
        yield _from_call(row, case.get("inputshape"), case.get("dtype"), None, case.get("attrs"))


def _from_call(row: Row, shapes: Any, dtypes: Any, outputs: Any, attributes: Any) -> Row:
    operator = operator_named(row.op)
    if operator is None:
        return row._replace(foreign=True) if row.op else row._replace(reason="it names no operator")
    try:
        call = Call(
            _shapes("the input shapes", shapes),
            tuple(map(str, _listed(_literal("the dtypes", dtypes)))),
            _shapes("the output shapes", outputs),
            _literal("the attributes", attributes) or {},
        )
        if not call.shapes or not call.dtypes or not isinstance(call.attributes, Mapping):
            raise CaseError("the row needs input shapes, dtypes and a mapping of attributes")
    except CaseError as error:
        return row._replace(reason=str(error))
    return _with_keywords(row, operator, call)


def _with_keywords(row: Row, operator: AnyOperator, call: Call) -> Row:
    try:
        return row._replace(keywords=operator.keywords(call))
    except CaseError as error:
        tensors = " and ".join(spelled("shape", shape) for shape in call.shapes[:2])
        hint = _UNSETTLED if " or " in str(error) else ""
        return row._replace(reason=f"{operator.name} of {tensors} {call.dtypes[0]}: {error}{hint}")


def _literal(what: str, cell: Any) -> Any:
    """A cell that holds JSON or a Python literal. A bare word stays as it is."""
    if not isinstance(cell, str) or not cell.strip().startswith(("[", "(", "{")):
        return cell
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(cell.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise CaseError(f"cannot read {what} {cell[:60]!r}")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _shapes(what: str, cell: Any) -> tuple[tuple[int, ...], ...]:
    listed = _listed(_literal(what, cell))
    if listed and all(isinstance(length, int) for length in listed):
        listed = [listed]  # one shape without the outer brackets
    return tuple(whole_numbers(what, shape) for shape in listed if shape is not None)
