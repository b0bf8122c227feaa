"""The vendor's choice of block dim: one core, half of them or all, by the size of the input."""

from dataclasses import replace

from cost_models.arith import int32
from cost_models.chip import Chip
from operators.knobs import first_broken
from operators.not_equal.case import NotEqualCase
from operators.not_equal.fields import NotEqualFields
from operators.not_equal.templates.stream import INT32_MAX, STREAM
from operators.tiling import Tiling


def heuristic(case: NotEqualCase, chip: Chip) -> Tiling[NotEqualFields]:
    size = int32(case.elements)
    if case.dtype in ("float32", "bfloat16"):
        small, large = size < 2**13, size >= 2**21
    else:
        small, large = size * case.item_bytes < 2**16, size * case.item_bytes >= 2**24
    cores = 1 if small else chip.cores if large else chip.cores // 2
    return replace(STREAM.tiling(case, chip, {"cores": cores}), fault=_fault(case, cores))


def baseline(case: NotEqualCase, chip: Chip) -> Tiling[NotEqualFields] | None:
    vendor = heuristic(case, chip).block_dim
    for cores in sorted(range(1, chip.cores + 1), key=lambda cores: abs(cores - vendor)):
        if not first_broken(STREAM.rules(case, chip, {"cores": cores})):
            return STREAM.tiling(case, chip, {"cores": cores})
    return None


def _fault(case: NotEqualCase, cores: int) -> str | None:
    if case.elements > INT32_MAX:
        return f"size_wraps: {case.elements} elements do not fit the tiling's signed 32-bit size"
    if cores == 0:
        return "no_blocks: half of one core is a block dim of 0"
    if STREAM.furthest_position(case, cores) > INT32_MAX:
        return "position_overflow: the kernel's signed 32-bit loop position overflows"
    return None
