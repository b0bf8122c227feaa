"""Whether aclnnGather sends a case to this kernel. It has its own tests, ahead of the tiling's."""

import math

from cost_models.arith import cdiv
from operators.gather_elements.case import GatherCase

_CORES = 48  # fixed in aclnnGather, whatever the chip


def route(case: GatherCase) -> str:
    """One sentence, which starts with "yes", "no" or "only"."""
    differing = {
        n for n, (x, i) in enumerate(zip(case.shape, case.index_shape, strict=True)) if x != i
    }
    last = case.axis == len(case.shape) - 1
    x_bytes = case.x.length * case.item_bytes
    if (
        not last
        and differing <= {0, case.axis, case.axis + 1}
        and math.prod(case.shape) < 2**31 - 1
        and case.x.columns > 32
    ):
        if x_bytes > 196608:
            return "yes, as key 0"
        if x_bytes < 120000 and min(case.x.length, case.index.length) >= 16:
            types = [
                name for name, size in (("int32", 4), ("int64", 8)) if _saves_memory(case, size)
            ]
            if types:
                return "yes, as key 1" if len(types) == 2 else f"only with an {types[0]} index"
    if differing - {case.axis}:
        return "no, it runs the older GatherElements"
    return "yes, as key 2" if last else "no, it transposes the gather axis to the end first"


def _saves_memory(case: GatherCase, index_bytes: int) -> bool:
    """Whether key 1's workspace is smaller than transposed copies of the inputs would be."""
    (rows, length, columns), item = case.index, case.item_bytes
    x_elements, elements = math.prod(case.shape), math.prod(case.index_shape)
    if rows * columns <= _CORES:
        return x_elements > rows * columns * (length + case.x.length)
    width = min(512 // item, cdiv(columns, max(1, _CORES // rows)))
    workspace_bytes = _CORES * width * (length * index_bytes + case.x.length * item)
    return bool(x_elements * item + elements * index_bytes > elements * item + workspace_bytes)
