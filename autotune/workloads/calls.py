"""Calls that are described by their tensors, as in TTK and cann-bench case lists."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from autotune.core.spelling import plain, spelled, whole_numbers
from autotune.workloads.entries import CANDIDATE, Row
from autotune.workloads.tables import OVERLONG, Sheet
from cost_models.errors import CaseError
from operators.case import Call, Unsettled
from operators.registry import AnyOperator, operator_named


def is_ttk(header: Sequence[str]) -> bool:
    return {"opname", "inputdtypes"} <= set(header)


def is_bench(header: Sequence[str]) -> bool:
    return {"operator", "inputshape"} <= set(header) and not {"caseid", "attrs"}.isdisjoint(header)


def ttk_rows(table: Sheet) -> Iterator[Row]:
    for line, cells in table.rows:
        cell = dict(zip(table.header, cells, strict=False))
        row = Row(cell.get("testcasename", ""), cell.get("opname", ""), {}, where=table.place(line))
        if table.is_overlong(cells):
            yield row._replace(reason=OVERLONG)
            continue
        if plain(cell.get("isenabled")) == "false":
            yield row._replace(op=f"{row.op} (disabled)", foreign=True)
            continue
        # Constant inputs, such as an axis, appear in input_shapes but not in input_ori_shapes.
        shapes = cell.get("inputorishapes") or cell.get("inputshapes")
        tensors = cell.get("inputdtypes"), cell.get("outputshapes"), cell.get("attributes")
        yield from rows_of_call(row, shapes, *tensors)


def bench_table_rows(table: Sheet) -> Iterator[Row]:
    for line, cells in table.rows:
        if table.is_overlong(cells):
            yield Row("", "", {}, where=table.place(line), reason=OVERLONG)
        else:
            yield from bench_rows(
                [(table.place(line), dict(zip(table.header, cells, strict=False)))]
            )


def bench_rows(cases: Iterable[tuple[str, Mapping[str, Any]]]) -> Iterator[Row]:
    """From each case's place in its file, and its fields by folded name."""
    for where, case in cases:
        op = str(case.get("operator", ""))
        row = Row(f"{op}_{case.get('caseid', '')}".rstrip("_"), op, {}, where=where)
        tensors = case.get("inputshape"), case.get("dtype"), None
        yield from rows_of_call(row, *tensors, case.get("attrs"))


def rows_of_call(
    row: Row, shapes: Any, dtypes: Any, outputs: Any, attributes: Any, output_dtypes: Any = None
) -> list[Row]:
    """One, or one for each candidate where the tensors do not settle the case."""
    operator = operator_named(row.op)
    if operator is None:
        return [row._replace(foreign=True) if row.op else row._replace(reason="it has no operator")]
    try:
        call = Call(
            _shapes("the input shapes", shapes),
            tuple(map(str, _listed(_literal("the dtypes", dtypes)))),
            _shapes("the output shapes", outputs),
            _literal("the attributes", attributes) or {},
            tuple(_listed(output_dtypes)),
        )
        if not call.shapes or not call.dtypes or not isinstance(call.attributes, Mapping):
            raise CaseError("the row needs input shapes, dtypes and a mapping of attributes")
    except CaseError as error:
        return [row._replace(reason=str(error))]
    return _with_keywords(row, operator, call)


def _with_keywords(row: Row, operator: AnyOperator, call: Call) -> list[Row]:
    try:
        return [row._replace(keywords=operator.keywords(call))]
    except Unsettled as unsettled:
        return list(_candidates(row, unsettled.candidates))
    except CaseError as error:
        tensor = f"{spelled('shape', call.shapes[0])} {call.dtypes[0]}"
        return [row._replace(reason=f"{operator.name} of {tensor}: {error}")]


def _candidates(row: Row, candidates: Sequence[Mapping[str, Any]]) -> Iterator[Row]:
    """The likeliest keeps the launches, so that no total counts them twice."""
    for number, keywords in enumerate(candidates, 1):
        name = f"{row.name or row.op}{CANDIDATE}{number} of {len(candidates)})"
        yield row._replace(name=name, keywords=keywords, is_candidate=True)
        row = row._replace(launches=0, profiled=row.profiled and row.profiled._replace(time_us=0))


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
