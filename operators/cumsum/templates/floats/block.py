"""One core's view of a float tiling, and the arithmetic that both scans do on it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cost_models.arith import REPEAT_BYTES, Amount, cdiv, grain
from cost_models.emulator import Core, Pointer, Span
from cost_models.instructions import Ops, ops, registers
from cost_models.tensors import Array
from operators.cumsum.fields import AxisTiles, Blocks, FloatFields, Tiles

SUM_BYTES = 4
"""Every float type is added in float32."""
LANES = REPEAT_BYTES // SUM_BYTES


class Share(NamedTuple):
    """A core's block of one axis."""

    start: int
    length: int
    is_last: bool
    tiles: Tiles

    @staticmethod
    def of(number: int, blocks: Blocks, tiles: AxisTiles) -> "Share":
        if number == blocks.count - 1:
            return Share(number * blocks.size, blocks.last, True, tiles.last_core)
        return Share(number * blocks.size, blocks.size, False, tiles.main_core)

    def walk(self, core: Core, *, first_differs: bool = False) -> Iterator[tuple[int, int, int]]:
        """The number, start and size of each tile."""
        count, size, last = self.tiles.count, self.tiles.size, self.tiles.last
        for number in core.loop(count, first_differs=first_differs):
            yield number, self.start + number * size, last if number == count - 1 else size


class View(NamedTuple):
    """x and y, with rows numbered in the order of the scan."""

    core: Core
    f: FloatFields
    dtype: np.dtype[Any]

    @property
    def item_bytes(self) -> int:
        return self.dtype.itemsize

    @property
    def is_narrow(self) -> bool:
        return self.item_bytes < SUM_BYTES

    def at(self, tensor: str, scan: int, row: int, rows: int, column: int = 0) -> Pointer:
        """The lowest address of `rows` rows from `row` on."""
        f = self.f
        lowest = f.r - row - rows if f.reverse else row
        return self.core.gm[tensor].at(((scan * f.r + lowest) * f.n + column) * self.item_bytes)

    def in_scan_order(self, rows: Array) -> Array:
        return rows[::-1] if self.f.reverse else rows

    def strip_grain(self, tile_columns: int = 0) -> int:
        steps = (self.f.n, self.f.n_blocks.size, tile_columns)
        return int(grain(*(step * self.item_bytes for step in steps)))

    def widened(self, name: str, buffer: Pointer, size_bytes: int) -> Pointer:
        """Where a buffer's values are added: for 16-bit types, a float32 copy of it."""
        return (
            self.core.allocate(f"{name} as float32", 2 * size_bytes) if self.is_narrow else buffer
        )

    def cast(self, target: Span, source: Span) -> None:
        if self.is_narrow:
            self.core.vector(cast_ops(1, cdiv(source.length, LANES)), _convert, [target], [source])


class CoreBlock(NamedTuple):
    m: Share
    r: Share
    n: Share


def cast_ops(calls: Amount, count: Amount) -> Ops:
    return ops(vector_call=calls) + registers(count, arithmetic=1, loads=1, stores=1)


def _convert(target: Array, source: Array) -> None:
    target[...] = source.astype(target.dtype)


def sklansky(pieces: Array) -> None:
    """Join scanned pieces, [piece, row, ...], into one scan, in place and in the device's order.

    In each stage, the upper half of a group of pieces receives the last row of its lower half.
    """
    count, half = len(pieces), 1
    while half < count:
        groups = count // (2 * half)
        whole = groups * 2 * half
        grouped = pieces[:whole].reshape(groups, 2 * half, *pieces.shape[1:])
        grouped[:, half:] += grouped[:, half - 1 : half, -1:].copy()
        if count > whole + half:
            pieces[whole + half :] += pieces[whole + half - 1, -1]
        half *= 2


def carry(rows: Array, levels: Array, tile_number: int) -> None:
    """Add the earlier tiles of a scan to this one, and record it for the later ones.

    The levels are a binary counter: level k holds the sum of 2^k tiles, or zeros.
    """
    filled = (tile_number ^ (tile_number + 1)).bit_length() - 1
    for level in levels[:filled]:
        rows += level
    total = rows[-1].copy()
    for level in levels[filled:]:
        rows += level
    levels[:filled] = 0
    levels[filled : filled + 1] = total
