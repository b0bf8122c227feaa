"""The bytes that a vector kernel in a profile moves, as far as its shapes tell."""

import math
import re
from functools import lru_cache

from autotune.workloads.profiles.cases import tensor_cells
from autotune.workloads.profiles.tasks import Signature
from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES, dtype_named

NO_SHAPES = "the profile lacks its shapes"
_PARTIAL = re.compile(
    "Gather|Slice|Strided|Index|^Embedding|Scatter|Take|Lookup|Cache|Crop|Diag|ViewCopy|NLLLoss"
    "|GridSampl|Roi|Routing|MemSet"
)
_BY_VALUES = re.compile("NonZero|MaskedSelect|Unique|^Where$")
_WRITE_ONLY = re.compile("(Zeros|Ones)Like|Fills?D?$")
_OTHER_BYTES = {"complex32": 4, "complex64": 8, "complex128": 16, "int4": 0.5, "uint1": 0.125}


@lru_cache(maxsize=4096)
def why_unknown(op_type: str) -> str | None:
    """Why the shapes of this type do not give its bytes, if they do not."""
    if _PARTIAL.search(op_type):
        return "it touches only part of a tensor"
    return "its output depends on the values" if _BY_VALUES.search(op_type) else None


def moved_bytes(signature: Signature) -> tuple[float, float]:
    """Read and written, if each tensor moves once. Both are NaN where that cannot be told."""
    op_type, _, shapes, dtypes, output_shapes, output_dtypes = signature
    if why_unknown(op_type):
        return math.nan, math.nan
    written = _size_bytes(output_shapes, output_dtypes if tensor_cells(output_dtypes) else dtypes)
    read = 0 if _WRITE_ONLY.match(op_type) else _size_bytes(shapes, dtypes)
    return (math.nan, math.nan) if math.isnan(read + written) else (read, written)


def _size_bytes(shapes: str, dtypes: str) -> float:
    listed, widths = tensor_cells(shapes), _widths(dtypes)
    if not listed or len(listed) > len(widths):
        return math.nan
    total = 0.0
    try:
        for shape, width in zip(listed, widths, strict=False):
            total += width * (math.prod(map(float, shape.split(","))) if shape else 1)
    except ValueError:
        return math.nan
    return total if "-" not in shapes and total < math.inf else math.nan


@lru_cache(maxsize=4096)
def _widths(dtypes: str) -> list[float]:
    def width(text: str) -> float:
        try:
            return ITEM_BYTES[dtype_named("dtype", text)]
        except CaseError:
            name = text.strip().lower().removeprefix("dt_")
            return 0 if name == "undefined" else _OTHER_BYTES.get(name, math.nan)

    return list(map(width, tensor_cells(dtypes)))
