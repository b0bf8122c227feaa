"""The case of a kernel from source that has the tensors of a call in a profile or a test list."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, cycle, product
from typing import Any

from cost_models.errors import CaseError
from cost_models.tensors import Tensor, dtype_named
from operators.case import Call
from operators.source.case import SourceCase
from operators.source.declaration import Declaration

_Shape = tuple[int, ...]


def keywords_of(case_type: type[SourceCase], call: Call) -> dict[str, Any]:
    """The first guess under which the kernel file's tensors have the call's sizes and dtypes."""
    declaration = case_type.SOURCES.declaration
    attrs = {n: call.attributes[n] for n, _ in declaration.attrs if n in call.attributes}
    inputs = _present(call.shapes, call.dtypes)
    outputs = _present(call.output_shapes, call.output_dtypes or [""])
    dtypes = dict.fromkeys(dtype for _, dtype in inputs + outputs if dtype)
    objection = None
    for guess, dtype in product(_guesses(declaration, inputs, outputs), dtypes):
        keywords = {**guess, **attrs, "dtype": dtype}
        try:
            case = case_type(**keywords)
        except CaseError as error:
            objection = objection or str(error)
            continue
        if _fit(case.inputs, inputs) and (not outputs or _fit(case.outputs, outputs)):
            return keywords
        declared = (f"{t.name} {list(t.shape)} {t.dtype}" for t in case.inputs + case.outputs)
        objection = objection or f"the kernel file gives {', '.join(declared)}"
    profiled = ", ".join(f"{list(shape)} {dtype}".strip() for shape, dtype in inputs + outputs)
    raise CaseError(f"the row's tensors are {profiled}, but {objection or 'no axes fit them'}")


def _present(shapes: Sequence[_Shape], dtypes: Sequence[str]) -> list[tuple[_Shape, str]]:
    """Without absent optional tensors. One dtype may stand for all, and "" for any."""
    return [
        (shape, dtype and dtype_named("dtype", dtype))
        for shape, dtype in zip(shapes, cycle(dtypes))
        if "UNDEFINED" not in dtype.upper()
    ]


def _fit(declared: Sequence[Tensor], given: Sequence[tuple[_Shape, str]]) -> bool:
    return len(declared) == len(given) and all(
        math.prod(tensor.shape) == math.prod(shape) and dtype in ("", tensor.dtype)
        for tensor, (shape, dtype) in zip(declared, given, strict=True)
    )


def _guesses(
    declaration: Declaration, *sides: Sequence[tuple[_Shape, str]]
) -> Iterator[dict[str, Any]]:
    """The lengths that the kernel file names outright, and then each tensor's shape in turn."""
    axes, named = declaration.axes, dict[str, int]()
    for ports, tensors in zip((declaration.inputs, declaration.outputs), sides, strict=True):
        present = (port for port in ports if not port.is_absent)
        for port, (shape, _) in zip(present, tensors, strict=False):
            names = (axes or ()) if port.lengths == ("shape",) else port.lengths
            named = dict(zip(names, _with_rank(shape, len(names)), strict=False)) | named
    attrs = {name: named[name] for name, _ in declaration.attrs if name in named}
    with suppress(KeyError):
        if axes:
            yield {"shape": tuple(named[axis] for axis in axes), **attrs}
    for shape, _ in chain(*sides):
        yield {"shape": _with_rank(shape, len(axes)) if axes else shape, **attrs}


def _with_rank(shape: _Shape, rank: int) -> _Shape:
    """Leading axes are merged, as a kernel over rows sees them, or added with a length of 1."""
    padded = (1,) * (rank - len(shape)) + shape
    merged = len(padded) - rank + 1
    return math.prod(padded[:merged]), *padded[merged:]
