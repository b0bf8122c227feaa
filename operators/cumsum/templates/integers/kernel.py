"""The device kernel of keys 11000 to 11002: a serial scan, and one pass that joins the cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from cost_models.arith import REPEAT_BYTES, align_up, cdiv, grain
from cost_models.emulator import Core, Pipe, Pointer, Span
from cost_models.instructions import Ops, gather_lanes
from cost_models.tensors import Array, bits_dtype
from operators.cumsum.fields import IntegerFields
from operators.cumsum.templates.grid import (
    AxisCut,
    ScanGrid,
    clear,
    fill_ops,
    require,
    working_sets,
)
from operators.cumsum.templates.integers.lanes import (
    GATHER_KEY,
    SPLIT_KEY,
    Lanes,
    row_ops,
    serial_ops,
)


def takes_rows(key: int, f: IntegerFields, item_bytes: int) -> bool:
    return f.tile_n >= gather_lanes(item_bytes) if key == SPLIT_KEY else key != GATHER_KEY


def grid_of(f: IntegerFields, *, by_rows: bool) -> ScanGrid:
    r, n = f.m_stride // f.r_stride, f.r_stride
    m = f.last_m + (f.cores - 1) * f.block_m * (f.block_r >= r and f.block_n >= n)

    def cut(length: int, block: int, tile: int) -> AxisCut:
        return AxisCut(length, min(block, length), min(tile, block, length))

    return ScanGrid(
        cut(m, f.block_m, 1 if by_rows else f.tile_m),
        cut(r, f.block_r, f.tile_r),
        cut(n, f.block_n, f.tile_n),
    )


class Gathered(NamedTuple):
    """One tile of a gather mode."""

    pitch_bytes: int
    is_dense: bool
    reach_bytes: int
    use: Ops


@lru_cache(maxsize=1024)
def gathered(lanes: Lanes, scans: int, rows: int, exclusive: bool) -> Gathered:
    pitch_bytes, dense = lanes.layout(exclusive=exclusive)
    count, length = lanes.segments(rows) if lanes.is_segmented else (1, rows)
    reach_bytes = (scans - 1) * pitch_bytes + count * length * lanes.row_bytes
    use = lanes.scan_ops(scans, rows, pitch_bytes)
    return Gathered(int(pitch_bytes), bool(dense), int(reach_bytes), use)


class _IntegerTile(NamedTuple):
    """Scans x rows x columns, in global memory and in UB."""

    offset_bytes: int
    scans: int
    rows: int
    columns: int
    scan_pitch_bytes: int
    row_pitch_bytes: int
    is_dense: bool = False


def kernel(core: Core, key: int, f: IntegerFields, item_bytes: int) -> Iterator[None]:
    by_rows, lanes, split = (
        takes_rows(key, f, item_bytes),
        gather_lanes(item_bytes),
        key == SPLIT_KEY,
    )
    if core.index == core.count - 1:  # it runs first
        _check(f, item_bytes, by_rows=by_rows, split=split)
        sets = working_sets(grid_of(f, by_rows=by_rows), item_bytes, burst_a_row=by_rows)
        for tensor, size_bytes in sets.items():
            core.working_set(tensor, int(size_bytes))
    x = core.allocate("input", f.buffer_items * item_bytes)
    offset = core.allocate("offset", f.tile_n * item_bytes * split)
    y = core.allocate("output", f.buffer_items * item_bytes)
    core.allocate("unused", 0 if by_rows else 2 * lanes * item_bytes)
    block = _BlockScanner(core, f, item_bytes, by_rows, split, x, offset, y)
    for _ in core.alike("scan", block.is_last, f.exclusive and not block.cores_before):
        block.scan()
    if split:
        core.barrier()
        yield
        yield from block.join()


def _check(f: IntegerFields, item_bytes: int, *, by_rows: bool, split: bool) -> None:
    lanes, n = gather_lanes(item_bytes), f.r_stride
    require(min(f.tile_m, f.tile_r, f.tile_n) > 0, "a tile has no elements")
    too_long = f.exclusive and f.tile_r * n > f.m_stride
    require(not too_long, f"an exclusive scan loads a whole first tile of {f.tile_r} rows, past R")
    too_wide = split and f.tile_n * item_bytes > REPEAT_BYTES
    require(not too_wide, f"the carry between cores is one register, not {f.tile_n} columns")
    if not by_rows:
        require(
            f.tile_n == f.block_n == n, f"gathers take whole rows of {n}, not {f.tile_n} columns"
        )
        require(n <= lanes, f"a gather has {lanes} lanes, too few for a row of {n}")
        require(f.tile_m == 1 or 2 * n <= lanes, f"{lanes} lanes hold no two rows of {n}")


@dataclass(frozen=True)
class _BlockScanner:
    core: Core
    f: IntegerFields
    item_bytes: int
    by_rows: bool
    split: bool
    x: Pointer
    offset: Pointer
    y: Pointer

    @cached_property
    def is_last(self) -> bool:
        return self.core.index == self.f.cores - 1

    @cached_property
    def lengths(self) -> tuple[int, int, int]:
        f = self.f
        return (f.last_m, f.last_r, f.last_n) if self.is_last else (f.block_m, f.block_r, f.block_n)

    @cached_property
    def cores_before(self) -> int:
        """The cores that precede this one in the scan. `reverse` does not move the blocks."""
        index = self.core.index
        return (self.f.cores - 1 - index if self.f.reverse else index) if self.split else 0

    @cached_property
    def lanes(self) -> Lanes:
        f = self.f
        return Lanes(f.m_stride // f.r_stride, f.r_stride, self.item_bytes, f.tile_m, f.tile_r)

    @cached_property
    def grain_bytes(self) -> int:
        f = self.f
        steps = (f.r_stride, f.tile_n) if self.by_rows else (f.m_stride, f.tile_r * f.r_stride)
        return int(grain(*(step * self.item_bytes for step in (*steps, f.block_stride))))

    def scan(self) -> None:
        core, f, (m, r, n) = self.core, self.f, self.lengths
        for scan, scans in core.tiles(m, 1 if self.by_rows else f.tile_m):
            for column, columns in core.tiles(n, f.tile_n):
                # The carry is the last row of the tile before, which a scan's first finds cleared.
                full = self._tile(scan, scans, 0, min(f.tile_r, r), column, columns)
                carried = self._span(self.y, full)
                core.wait(Pipe.MTE2, after=Pipe.MTE3)
                core.vector(fill_ops(1, cdiv(carried.size_bytes, REPEAT_BYTES)), clear, [carried])
                for row, rows in core.tiles(r, f.tile_r, first_differs=bool(f.exclusive)):
                    tile = self._tile(scan, scans, row, rows, column, columns)
                    self._scan_tile(tile, full, starts=row == 0 and not self.cores_before)

    def _scan_tile(self, tile: _IntegerTile, full: _IntegerTile, *, starts: bool) -> None:
        f, item = self.f, self.item_bytes
        blank = int(bool(f.exclusive) and starts)  # the row that an exclusive scan starts with
        shift_rows = (1 if f.reverse else blank - 1) if f.exclusive else 0
        offset_bytes = tile.offset_bytes + shift_rows * f.r_stride * item
        loaded = tile._replace(offset_bytes=offset_bytes, rows=tile.rows - blank)
        if loaded.rows:
            self._copy("x", loaded, load=True, shifted=bool(f.exclusive))
        if self.by_rows:
            reach_bytes, extra_bytes = tile.rows * tile.row_pitch_bytes, 0
            use = serial_ops(1, cdiv(tile.columns * item, REPEAT_BYTES) * tile.rows)
        else:
            *_, reach_bytes, use = gathered(self.lanes, tile.scans, tile.rows, bool(f.exclusive))
            extra_bytes = tile.row_pitch_bytes * blank * (not f.reverse and self.lanes.is_segmented)
        self.x.check(reach_bytes, "read")
        self.y.check(reach_bytes + extra_bytes, "write")

        def add_up(y: Array, x: Array) -> None:
            before = self._in_scan_order(y, full)[:, -1:].copy()
            sums = self._in_scan_order(y, tile)
            sums[:, :blank] = 0
            np.cumsum(self._in_scan_order(x, loaded), axis=1, dtype=x.dtype, out=sums[:, blank:])
            sums += before

        self.core.vector(use, add_up, [self._span(self.y, full)], [self._span(self.x, tile)])
        self._copy("y", tile, load=False)

    def join(self) -> Iterator[None]:
        """Add the totals of the cores before. All read theirs before any rewrites its block."""
        core, (m, r, n) = self.core, self.lengths
        for scan in core.loop(m):
            for column, columns in core.tiles(n, self.f.tile_n):
                if self.cores_before:
                    for _ in core.alike("totals", self.cores_before, columns):
                        self._sum_totals(scan, column, columns)
                core.barrier()
                yield
                for _ in core.alike("offset", r if self.cores_before else 0, columns):
                    for row, rows in core.tiles(r if self.cores_before else 0, self.f.tile_r):
                        self._add_offset(self._tile(scan, 1, row, rows, column, columns))

    def _sum_totals(self, scan: int, column: int, columns: int) -> None:
        core, f, item, count = self.core, self.f, self.item_bytes, self.cores_before
        first = (core.index + 1) * f.block_stride if f.reverse else f.block_stride - f.r_stride
        source = core.gm["y"].at((first + scan * f.m_stride + column) * item)
        core.wait(Pipe.MTE2, after=Pipe.MTE3)
        start = grain(f.r_stride * item, f.tile_n * item)
        core.load(
            self.x,
            source,
            columns * item,
            count,
            pitch_bytes=f.block_stride * item,
            grain_bytes=start,
        )

        def add_up(offset: Array, totals: Array) -> None:
            totals.reshape(count, -1)[:, :columns].sum(axis=0, dtype=offset.dtype, out=offset)

        totals = self.x.span(bits_dtype(item), count * align_up(columns * item) // item)
        core.vector(
            serial_ops(1, count), add_up, [self.offset.span(totals.dtype, columns)], [totals]
        )

    def _add_offset(self, tile: _IntegerTile) -> None:
        def add(y: Array, x: Array, offset: Array) -> None:
            np.add(self._in_scan_order(x, tile), offset, out=self._in_scan_order(y, tile))

        use = row_ops(1, tile.rows) if self.by_rows else self.lanes.offset_ops(1, tile.rows)
        offset = self.offset.span(bits_dtype(self.item_bytes), tile.columns)
        self._copy("y", tile, load=True)
        self.core.vector(use, add, [self._span(self.y, tile)], [self._span(self.x, tile), offset])
        self._copy("y", tile, load=False)

    def _tile(
        self, scan: int, scans: int, row: int, rows: int, column: int, columns: int
    ) -> _IntegerTile:
        """`row` counts in the order of the scan, from the start of the block."""
        f, item = self.f, self.item_bytes
        lowest = self.lengths[1] - row - rows if f.reverse else row
        start = self.core.index * f.block_stride + scan * f.m_stride + lowest * f.r_stride + column
        if self.by_rows:
            return _IntegerTile(start * item, 1, rows, columns, 0, align_up(columns * item))
        pitch_bytes, dense, *_ = gathered(self.lanes, scans, rows, bool(f.exclusive))
        return _IntegerTile(start * item, scans, rows, columns, pitch_bytes, columns * item, dense)

    def _copy(self, tensor: str, tile: _IntegerTile, *, load: bool, shifted: bool = False) -> None:
        core, f, item = self.core, self.f, self.item_bytes
        gm, row_bytes = core.gm[tensor].at(tile.offset_bytes), tile.columns * item
        start = grain(self.grain_bytes, f.r_stride * item * shifted)
        copy = partial(core.load, self.x, gm) if load else partial(core.store, gm, self.y)
        if self.by_rows:
            copy(row_bytes, tile.rows, pitch_bytes=f.r_stride * item, grain_bytes=start)
        elif tile.is_dense:
            copy(tile.scans * tile.rows * row_bytes, grain_bytes=f.tile_m * f.m_stride * item)
        else:
            copy(
                tile.rows * row_bytes,
                tile.scans,
                pitch_bytes=f.m_stride * item,
                ub_pitch_bytes=tile.scan_pitch_bytes,
                grain_bytes=start,
            )

    def _span(self, buffer: Pointer, tile: _IntegerTile) -> Span:
        size_bytes = (tile.scans - 1) * tile.scan_pitch_bytes + tile.rows * tile.row_pitch_bytes
        return buffer.span(bits_dtype(self.item_bytes), size_bytes // self.item_bytes)

    def _in_scan_order(self, values: Array, tile: _IntegerTile) -> Array:
        """A buffer as [scan, row, column]. Unsigned sums wrap to the same bits as signed ones."""
        shape = tile.scans, tile.rows, tile.columns
        strides = tile.scan_pitch_bytes, tile.row_pitch_bytes, self.item_bytes
        rows: Array = np.ndarray(shape, values.dtype, values, strides=strides)
        return rows[:, ::-1] if self.f.reverse else rows
