"""The vendor's choice of block dim: one core, half of them or all, by the size of the input."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile
from types import MappingProxyType
from typing import Any

import numpy as np

from cost_models.arith import int32
from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.base import Operator
from operators.case import Call
from operators.edits import KernelEdit
from operators.knobs import first_broken
from operators.not_equal.case import Fields, NotEqualCase
from operators.not_equal.edits import kernel_edits
from operators.not_equal.stream import INT32_MAX, Stream
from operators.tiling import Tiling

_STREAM = Stream()


class NotEqual(Operator[NotEqualCase, Fields]):
    name = "not_equal"
    vendor_names = ("NotEqual",)
    api_names = ("aclnnNeTensor", "torch.ne")
    case_type = NotEqualCase
    families = ("Ascend910B",)
    default_chip = "Ascend910B2"
    structs = MappingProxyType({0: Fields})
    templates = (_STREAM,)

    def heuristic(self, case: NotEqualCase, chip: Chip) -> Tiling[Fields]:
        size = int32(case.elements)
        if case.dtype in ("float32", "bfloat16"):
            small, large = size < 2**13, size >= 2**21
        else:
            small, large = size * case.item_bytes < 2**16, size * case.item_bytes >= 2**24
        cores = 1 if small else chip.cores if large else chip.cores // 2
        return replace(_STREAM.tiling(case, chip, {"cores": cores}), fault=_fault(case, cores))

    def baseline(self, case: NotEqualCase, chip: Chip) -> Tiling[Fields] | None:
        vendor = self.heuristic(case, chip).block_dim
        for cores in sorted(range(1, chip.cores + 1), key=lambda cores: abs(cores - vendor)):
            if not first_broken(_STREAM.rules(case, chip, {"cores": cores})):
                return _STREAM.tiling(case, chip, {"cores": cores})
        return None

    def keywords(self, call: Call) -> dict[str, Any]:
        shapes = {tuple(dropwhile(lambda length: length == 1, shape)) for shape in call.shapes[:2]}
        if len(shapes) > 1:
            raise CaseError("the kernel cannot broadcast: expand both inputs to the output's shape")
        return super().keywords(call)

    def kernel_edits(self, chip: Chip) -> Iterable[KernelEdit]:
        return kernel_edits(chip)

    def example(self, rng: np.random.Generator) -> NotEqualCase:
        shape = (int(rng.integers(1, 9)), int(2 ** rng.uniform(0, 16)))
        return NotEqualCase(shape=shape, dtype=str(rng.choice(NotEqualCase.DTYPES)))


def _fault(case: NotEqualCase, cores: int) -> str | None:
    if case.elements > INT32_MAX:
        return f"size_wraps: {case.elements} elements do not fit the tiling's signed 32-bit size"
    if cores == 0:
        return "no_blocks: half of one core is a block dim of 0"
    if _STREAM.furthest_position(case, cores) > INT32_MAX:
        return "position_overflow: the kernel's signed 32-bit loop position overflows"
    return None
