"""The vector work on one tile. The kernel has three recipes, and the dtype picks one."""

from functools import partial

import numpy as np

from cost_models.arith import Amount, cdiv
from cost_models.chip import Chip
from cost_models.emulator import Core, Pointer
from cost_models.instructions import Ops, elementwise, instruction
from cost_models.tensors import ITEM_BYTES, Array, numpy_dtype

_HALF, _SINGLE = np.float16, np.float32
_SMALLEST_HALF = _HALF(2**-24)


def compare(core: Core, y: Pointer, x1: Pointer, x2: Pointer, count: int, dtype: str) -> None:
    """Leave `x1 != x2` in y, a byte for each element. The inputs are used as scratch."""
    if ITEM_BYTES[dtype] == 1:
        _by_difference(core, y, x1, x2, count, np.int8 if dtype == "int8" else np.uint8)
    elif dtype in ("float16", "int32"):
        _by_mask(core, y, x1, x2, count, numpy_dtype(dtype))
    else:
        _by_register(core, y, x1, x2, count, dtype)
    result = y if dtype not in ("float16", "int32") else x1
    core.map(_same, y.span(np.int8, count), result.span(_HALF, count))


def compare_ops(chip: Chip, tiles: Amount, count: Amount, dtype: str, queue_bytes: int) -> Ops:
    """`compare` in closed form, for `count` elements in all, in the first buffer of each queue."""
    halves, singles = cdiv(count, 128), cdiv(count, 64)  # only the last tile ends in a repeat
    x1, x2, y = 0, queue_bytes, 2 * queue_bytes
    each_tile = partial(elementwise, chip, calls=tiles)
    if ITEM_BYTES[dtype] == 1:
        casts = each_tile(halves, y, x1) + each_tile(halves, x1, x2)
        return casts + each_tile(halves, y, y, x1) + each_tile(halves) * 5
    if dtype in ("float16", "int32"):
        mask = each_tile(halves if dtype == "float16" else singles, y, x1, x2)
        select = instruction(chip, "Select", 2, halves, x1, x1, x2, calls=tiles)
        return mask + each_tile(halves) * 2 + select + each_tile(halves, y, x1)
    narrowing = each_tile(singles) + each_tile(halves)
    if dtype == "float32":
        return _register_ops(chip, tiles, singles, x1, x2) + narrowing
    widening = each_tile(singles, y, x1) + each_tile(singles, x1, x2)
    return widening + _register_ops(chip, tiles, singles, y, x1) + narrowing


def _same(values: Array) -> Array:
    return values


def _select(mask: Array, marked: Array, unmarked: Array) -> Array:
    return np.where(np.unpackbits(mask, count=len(marked)), marked, unmarked)


def _by_difference(
    core: Core, y: Pointer, x1: Pointer, x2: Pointer, count: int, dtype: type[np.integer]
) -> None:
    """Bytes have no compare: clamp |x1 - x2| to the smallest half, and scale that up to 1."""
    first, second = y.span(_HALF, count), x1.span(_HALF, count)
    core.map(_same, first, x1.span(dtype, count))
    core.map(_same, second, x2.span(dtype, count))
    core.map(np.subtract, first, first, second)
    core.map(np.abs, first, first)
    core.map(lambda values: np.minimum(values, _SMALLEST_HALF), first, first)
    for _ in range(2):
        core.map(lambda values: values * _HALF(4096), first, first)


def _by_mask(
    core: Core, y: Pointer, x1: Pointer, x2: Pointer, count: int, dtype: np.dtype[np.generic]
) -> None:
    """Compare the whole tile into a bit mask, which then selects 0 or 1 into x1."""
    mask = y.span(np.uint8, cdiv(count, 8))
    zeros, ones = x1.span(_HALF, count), x2.span(_HALF, count)
    core.map(lambda a, b: np.packbits(a == b), mask, x1.span(dtype, count), x2.span(dtype, count))
    core.map(lambda: 0, zeros)
    core.map(lambda: 1, ones)
    core.map(_select, zeros, zeros, ones, name="Select", mask=mask)


def _by_register(core: Core, y: Pointer, x1: Pointer, x2: Pointer, count: int, dtype: str) -> None:
    """Compare and select 64 floats at a time, through the mask register."""
    result, first, second = (buffer.span(_SINGLE, count) for buffer in (y, x1, x2))
    if dtype == "bfloat16":
        for wide, narrow in ((result, x1), (first, x2)):
            core.map(_widen, wide, narrow.span(np.uint16, count))
        first, second = result, first

    def select(out: Array, a: Array, b: Array) -> None:
        out[:] = np.where(a == b, 0, 1)

    use = _register_ops(core.chip, 1, cdiv(count, 64), first.start.address, second.start.address)
    core.vector(use, select, [result], [first, second])
    core.map(_same, y.span(_HALF, count), result)


def _register_ops(chip: Chip, tiles: Amount, repeats: Amount, first: int, second: int) -> Ops:
    """A two-source compare and select for each repeat, and two fills for each tile.

    The select reads those fills, which meet in a bank group wherever the queues lie.
    """
    compares = instruction(chip, "Compare", 4, repeats, first, first, second, calls=repeats)
    selects = instruction(chip, "Select", 4, repeats, 0, 0, 512, calls=repeats)
    return compares + selects + elementwise(chip, 2 * tiles, calls=2 * tiles)


def _widen(bits: Array) -> Array:
    """bfloat16 is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(_SINGLE)
