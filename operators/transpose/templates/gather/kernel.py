"""The gather kernel: load a tile, gather it through an index table into output order, store it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cost_models import banks
from cost_models.arith import REPEAT_BYTES, Amount, align_up, cdiv
from cost_models.emulator import Core, Level, Pointer, take
from cost_models.emulator.grid import Grid, walk
from cost_models.instructions import Ops, conflicts, gather_lanes, ops, registers
from cost_models.tensors import Array, bits_dtype
from operators.case import MAX_RANK
from operators.transpose.fields import TILE_AXES, GatherFields, checked
from operators.transpose.templates.gather.layout import (
    MAX_LOOPS,
    MAX_OUT_AXES,
    index_item_bytes,
    source_strides,
)
from operators.transpose.templates.plain import store_levels
from operators.transpose.templates.tiles import (
    declare_working_sets,
    offsets,
    origin,
    origin_grain,
    tile_setup,
)

_IN_TAIL, _OUT_TAIL = 1, 2  # the bits of a tile's kind, which is also its table's slot
_TABLE_INSTRUCTIONS = {1: 2, 2: 10, 3: 18}  # for each vector, by the axes in a row


def table_use(tables: Amount, vectors: Amount, row_axes: int) -> Ops:
    instructions = _TABLE_INSTRUCTIONS[row_axes]
    return ops(vector_call=tables) + registers(vectors, arithmetic=2 * instructions, stores=1)


def gather_use(tiles: Amount, vectors: Amount, bank_cycles: Amount, item_bytes: int) -> Ops:
    """Add-gather-store triples, whose gathers keep the banks busy for `bank_cycles` each."""
    # A 64-bit gather is two 32-bit ones, with more index arithmetic and an interleave.
    halves, arithmetic = (2, 12) if item_bytes == 8 else (1, 4)
    triples = registers(vectors, arithmetic=arithmetic, loads=2 * halves, stores=1)
    waits = conflicts(vectors, halves * bank_cycles, hidden=arithmetic / 2)
    return ops(vector_call=tiles) + triples + waits


@dataclass(frozen=True)
class _TileKind:
    """One kind of tile. Its extents and strides are in the order of the output buffer."""

    item_bytes: int
    load_burst: int
    load_levels: list[Level]
    extents: list[int]
    source_strides: list[int]
    store_loops: int

    @cached_property
    def row(self) -> int:
        return math.prod(self.extents[self.store_loops :])

    @cached_property
    def loop_extents(self) -> list[int]:
        """The kernel has no case for more loops than the DMA has, and runs none."""
        return self.extents[: self.store_loops] if self.store_loops <= MAX_LOOPS else []

    @property
    def row_axes(self) -> int:
        return min(len(self.extents) - self.store_loops, MAX_OUT_AXES)

    @property
    def _row(self) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
        """Its length, and the extents and strides of its axes."""
        axes = slice(-self.row_axes, None)
        return self.row, tuple(self.extents[axes]), tuple(self.source_strides[axes])

    @cached_property
    def table(self) -> Array:
        """Where each element of the first output row lies in the input buffer."""
        return offsets(np.arange(self.row), *self._row[1:])

    @cached_property
    def row_starts(self) -> Array:
        loops = self.loop_extents
        starts = offsets(np.arange(math.prod(loops)), loops, self.source_strides[: len(loops)])
        return starts.astype(bits_dtype(index_item_bytes(self.item_bytes)))[:, None]

    @cached_property
    def triples(self) -> int:
        return int(cdiv(self.row, gather_lanes(self.item_bytes)) * math.prod(self.loop_extents))

    @cached_property
    def use(self) -> Ops:
        return gather_use(
            1, self.triples, _bank_cycles(self.item_bytes, *self._row), self.item_bytes
        )

    def fill_table(self, table: Array) -> None:
        table[: self.row] = self.table

    def gather(self, target: Array, source: Array, table: Array) -> None:
        rows = target.reshape(len(self.row_starts), -1)
        rows[:, : self.row] = take(source, self.row_starts + table, "the input buffer")


@lru_cache(maxsize=256)
def _bank_cycles(item: int, row: int, extents: Sequence[int], strides: Sequence[int]) -> float:
    """For the mean gather of a row. Many tilings of a case have the same rows."""
    lanes = gather_lanes(item)
    # A masked lane costs as little as one that repeats its neighbour's address.
    reads = offsets(np.minimum(np.arange(align_up(row, lanes)), row - 1), extents, strides)
    return float(banks.lane_cycles(reads.reshape(-1, lanes) * item).mean())


@lru_cache(maxsize=8)
def _tiles(f: GatherFields, item_bytes: int) -> dict[int, _TileKind]:
    """The tile kinds in use, in order."""
    checked("the grid's rank", f.grid_rank, 0, MAX_RANK)
    last = checked("the tile's rank", f.tile_rank, 1, TILE_AXES) - 1
    cuts = f.in_cut_in_source, f.out_cut_in_source, f.in_cut_in_target, f.out_cut_in_target
    for position in (*cuts, *f.tile_perm[: f.tile_rank]):
        checked("a position in the tile", position, 0, last)
    for position in (f.in_cut_in_grid, f.out_cut_in_grid):
        checked("a position in the grid", position, -1, f.grid_rank - 1)
    used = _IN_TAIL * (f.in_cut_in_grid >= 0) | _OUT_TAIL * (f.out_cut_in_grid >= 0)
    return {kind: _tile(f, kind, item_bytes) for kind in range(4) if kind & used == kind}


def _tile(f: GatherFields, kind: int, item: int) -> _TileKind:
    source, target = list(f.source_extents[: f.tile_rank]), list(f.target_extents[: f.tile_rank])
    source[f.in_cut_in_source] = target[f.in_cut_in_target] = f.in_factor
    source[f.out_cut_in_source] = target[f.out_cut_in_target] = f.out_factor
    if kind & _IN_TAIL:
        source[f.in_cut_in_source] = target[f.in_cut_in_target] = f.in_length % f.in_factor
    if kind & _OUT_TAIL:
        source[f.out_cut_in_source] = target[f.out_cut_in_target] = f.out_length % f.out_factor
    checked("the tile's least extent", min(source + target), 1, f.data_bytes)
    checked("the tile's size", max(math.prod(source), math.prod(target)) * item, 1, 2**32)
    loops = f.in_cut_in_source
    strides = source_strides(source, loops, item)
    levels = [
        Level(source[position], stride * item, strides[position] * item)
        for position, stride in zip(reversed(range(loops)), f.load_strides, strict=False)
    ]
    gathered = [strides[position] for position in f.tile_perm[: f.tile_rank]]
    return _TileKind(item, math.prod(source[loops:]), levels, target, gathered, f.out_cut_in_target)


def run(core: Core, fields: GatherFields, item_bytes: int) -> None:
    f = fields
    if core.index >= f.cores:
        return
    ragged = tuple(place for place in (f.in_cut_in_grid, f.out_cut_in_grid) if place >= 0)
    grid, first = Grid(f.grid_steps[: f.grid_rank], ragged), core.index * f.core_tiles
    count = f.last_core_tiles if core.index == f.cores - 1 else f.core_tiles
    for _ in core.alike(grid.phase(first), count):
        _run_share(core, f, item_bytes, grid, first, count)


def _run_share(core: Core, f: GatherFields, item: int, grid: Grid, first: int, count: int) -> None:
    sources = [core.allocate("input", f.data_bytes) for _ in range(2)]
    targets = [core.allocate("output", f.data_bytes) for _ in range(2)]
    index, tiles = core.allocate("index", f.index_bytes), _tiles(f, item)
    slot_bytes = align_up(tiles[0].row * index_item_bytes(item))
    for _ in core.alike("tables"):
        for kind, tile in tiles.items():
            _build_table(core, index.at(kind * slot_bytes), tile)

    cuts = {_IN_TAIL: f.in_cut_in_grid, _OUT_TAIL: f.out_cut_in_grid}
    ragged = {bit: position for bit, position in cuts.items() if position >= 0}
    declare_working_sets(core, f.cores, grid.steps, f.grid_in_strides, f.grid_out_strides)
    for buffer, digits in walk(core, grid, first, count, buffers=2):
        kind = sum(bit for bit, k in ragged.items() if digits[k] == grid.steps[k] - 1)
        tile, source, target = tiles[kind], sources[buffer], targets[buffer]
        core.scalar(tile_setup(f.grid_rank + len(ragged)))
        _load(core, f, tile, source, digits)
        _gather(core, tile, target, source, index.at(kind * slot_bytes))
        _store(core, f, tile, target, digits)


def _build_table(core: Core, table: Pointer, tile: _TileKind) -> None:
    width = index_item_bytes(tile.item_bytes)
    lanes = REPEAT_BYTES // width
    vectors = cdiv(tile.row, lanes)
    written = max(tile.row, lanes) if tile.row_axes > 1 else tile.row  # no mask on the first
    use, span = table_use(1, vectors, tile.row_axes), table.span(bits_dtype(width), written)
    core.vector(use, tile.fill_table, [span], counts={"index_vectors": vectors})


def _load(
    core: Core, f: GatherFields, tile: _TileKind, source: Pointer, digits: Sequence[int]
) -> None:
    item = tile.item_bytes
    (count, pitch, ub_pitch), *loops = tile.load_levels or [Level(1, 0, 0)]
    core.load(
        source,
        core.gm["x"].at(origin(digits, f.grid_in_strides) * item),
        tile.load_burst * item,
        count,
        pitch_bytes=pitch,
        ub_pitch_bytes=ub_pitch,
        loops=loops,
        grain_bytes=origin_grain(f.grid_steps[: f.grid_rank], f.grid_in_strides, item),
    )


def _gather(core: Core, tile: _TileKind, target: Pointer, source: Pointer, table: Pointer) -> None:
    item = tile.item_bytes
    bits, elements = (
        bits_dtype(item),
        math.prod(tile.loop_extents) * align_up(tile.row * item) // item,
    )
    reads = source.rest(bits), table.span(bits_dtype(index_item_bytes(item)), tile.row)
    core.vector(
        tile.use, tile.gather, [target.span(bits, elements)], reads, {"gathers": tile.triples}
    )


def _store(
    core: Core, f: GatherFields, tile: _TileKind, target: Pointer, digits: Sequence[int]
) -> None:
    item = tile.item_bytes
    levels, ub_pitch = [], align_up(tile.row * item)
    for steps, stride in zip(reversed(tile.loop_extents), f.store_strides, strict=False):
        levels.append(Level(steps, stride * item, ub_pitch))
        ub_pitch *= steps
    y = core.gm["y"].at(origin(digits, f.grid_out_strides) * item)
    aligned = origin_grain(f.grid_steps[: f.grid_rank], f.grid_out_strides, item)
    store_levels(core, y, target, tile.row * item, levels, aligned)
