"""The geometry of tiles. A tile is its extent on each axis, for one tiling or a table of them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cost_models.arith import Amount, align_up, cdiv, grain
from cost_models.copies import Copy
from cost_models.emulator import Core
from cost_models.instructions import Ops, ops
from cost_models.tensors import Array
from operators.knobs import shortened
from operators.transpose.case import Axes, TransposeCase

Extents: TypeAlias = Sequence[Amount]

_SETUP_OPS = 40  # a rough count of the scalar instructions that fill in a load and a store


def tile_count(shape: Sequence[int], extents: Extents) -> Amount:
    return math.prod(map(cdiv, shape, extents))


def padded_bytes(extents: Extents, run_start: int, item_bytes: int) -> Amount:
    """A tile's size in UB, where the axes from `run_start` on form runs padded to blocks."""
    return math.prod(extents[:run_start]) * align_up(math.prod(extents[run_start:]) * item_bytes)


def padded_strides(extents: Extents, run_start: int, item_bytes: int) -> list[Amount]:
    """The strides of that layout, in elements."""
    strides = [1]
    for axis in range(len(extents) - 1, 0, -1):
        stride = strides[-1] * extents[axis]
        strides.append(align_up(stride * item_bytes) // item_bytes if axis == run_start else stride)
    return strides[::-1]


def offsets(numbers: Array, extents: Extents, strides: Extents) -> Array:
    """Where the elements with these flat numbers lie, in a layout with other strides."""
    found = np.zeros_like(numbers)
    for extent, stride in zip(extents[:0:-1], strides[:0:-1], strict=True):
        numbers, digits = np.divmod(numbers, extent)
        found = found + digits * stride
    return found + numbers * strides[0] if len(strides) else found


def origin(digits: Iterable[int], strides: Iterable[int]) -> int:
    return sum(digit * stride for digit, stride in zip(digits, strides, strict=False))


def origin_grain(steps: Iterable[int], strides: Iterable[int], item_bytes: int) -> int:
    """The alignment that the origin of every tile of a grid has."""
    moves = zip(steps, strides, strict=False)
    return int(grain(*(stride * item_bytes for count, stride in moves if count > 1)))


def tile_setup(grid_rank: Amount) -> Ops:
    """Scalar work that turns a tile's number into its copies: a divide and a modulo an axis."""
    return ops(scalar_divide=2 * grid_rank, scalar_op=_SETUP_OPS + 4 * grid_rank)


def bursts(
    tensor: str, shape: Sequence[int], cut: int, factor: Amount, item_bytes: int, calls: Amount
) -> Copy:
    """Copies of a whole tensor, in bursts of `factor` steps of one axis with all later axes."""
    step_bytes = math.prod(shape[cut + 1 :]) * item_bytes
    rows, row_bytes = math.prod(shape[:cut]), shape[cut] * step_bytes
    per_row, burst_bytes = cdiv(shape[cut], factor), factor * step_bytes
    aligned = grain(row_bytes * (rows > 1), burst_bytes * (per_row > 1))
    return Copy(tensor, calls, rows * per_row, rows * row_bytes, burst_bytes, aligned)


def first_core_elements(
    axes: Axes, extents: Extents, order: Iterable[int], tiles: Amount
) -> Amount:
    """Elements in the first `tiles` tiles of a grid whose axes have this order, slowest first.

    Remainders come last on each axis, so no core has more to do than the first.
    """
    elements, inner = tiles * 1.0, 1
    for axis in reversed(tuple(order)):
        length, extent = axes.shape[axis], extents[axis]
        steps = cdiv(length, extent)
        cycle, missing = inner * steps, steps * extent - length
        if np.any(missing):
            cycles, rest = divmod(tiles, cycle)
            short = cycles * inner + np.maximum(rest - cycle + inner, 0)
            extent = extent - missing * short / tiles
        elements, inner = elements * extent, cycle
    return elements


def working_sets(
    axes: Axes, item_bytes: int, extents: Extents, order: Sequence[int], cores: Amount
) -> dict[str, Amount]:
    """For each tensor, what L2 must keep, in a grid whose axes have this order."""
    steps = [cdiv(axes.shape[axis], extents[axis]) for axis in order]
    return {
        name: _working_set(axes.elements * item_bytes, cores, steps, [strides[k] for k in order])
        for name, strides in (("x", axes.in_strides), ("y", axes.out_strides))
    }


def declare_working_sets(
    core: Core, cores: int, steps: Sequence[int], in_moves: Sequence[int], out_moves: Sequence[int]
) -> None:
    """The same from a kernel, which knows its grid's steps and how far each moves in x and y."""
    for _ in core.alike("working sets"):
        for name, moves in (("x", in_moves), ("y", out_moves)):
            core.working_set(name, math.ceil(_working_set(core.gm[name].end, cores, steps, moves)))


def _working_set(size_bytes: int, cores: Amount, steps: Extents, strides: Sequence[int]) -> Amount:
    """A sector on a tile's edge is touched again by the tile's nearest neighbour in memory.

    Until then, every core goes through all of the grid's faster axes.
    """
    passes: Amount = 1
    found = False
    for axis in sorted(range(len(steps)), key=strides.__getitem__):
        passes = np.where(found, passes, math.prod(steps[: axis + 1]))
        found = found | (steps[axis] > 1)
    return size_bytes * np.minimum(cores / np.maximum(passes, 1), 1)


def fewer_tiles(case: TransposeCase, extents: Extents) -> Iterator[TransposeCase]:
    """Cases with ever fewer tiles on each axis. Two at least, so that no axis vanishes."""
    for tiles in (5, 3, 2):
        lengths = zip(case.axes.shape, extents, strict=True)
        shape = tuple(shortened(length, int(extent), tiles) for length, extent in lengths)
        yield replace(case, shape=shape, perm=case.axes.perm)
