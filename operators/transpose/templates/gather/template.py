"""Key 10006: a double-buffered tile is rearranged inside UB by vector gathers.

The axis counts and the orders are single values in every table; the other knobs may be arrays.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import mul

import numpy as np

from cost_models import banks
from cost_models.analytic import Phase, Work
from cost_models.arith import REPEAT_BYTES, Amount, align_up, cdiv, where
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS
from cost_models.emulator import Core
from cost_models.instructions import Ops, gather_lanes
from cost_models.tensors import ITEM_BYTES
from operators.case import MAX_RANK
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    cores_over,
    fits_cores,
    fits_ub,
)
from operators.structs import filled
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import TILE_AXES, WORKSPACE_BYTES, GatherFields
from operators.transpose.templates.gather import kernel, space
from operators.transpose.templates.gather.layout import (
    MAX_LOOPS,
    MAX_OUT_AXES,
    ORDERS,
    TileLayout,
    index_item_bytes,
    pick,
    read_order,
    source_strides,
    spell_order,
)
from operators.transpose.templates.plain import IN_FACTOR, OUT_FACTOR
from operators.transpose.templates.tiles import (
    Extents,
    bursts,
    fewer_tiles,
    first_core_elements,
    offsets,
    tile_count,
    tile_setup,
    working_sets,
)

_ORDER = "as digits from 1, slowest first; 0 is the vendor's"
_UNUSED_POSITION = 15
_MAX_INT8_EXTENT = 32639  # it enters a signed 16-bit comparison, with a vector's lanes added

_IN_AXIS = Extent("the input's cut axis", lambda case, _, knobs: case.axes.shape[-knobs["in_axes"]])
_OUT_AXIS = Extent(
    "the output's cut axis", lambda case, _, knobs: case.axes.out_shape[-knobs["out_axes"]]
)
_TILES = Extent(
    "tiles", lambda case, _, knobs: tile_count(case.axes.shape, _tile(case.axes, knobs)[1])
)


class Gather(Template[TransposeCase, GatherFields]):
    name = "gather"
    key = 10006
    knobs = (
        Knob("in_axes", "Innermost input axes that a load's burst spans", kind=Kind.AXIS),
        Knob("out_axes", "Innermost output axes that a store's burst spans", kind=Kind.AXIS),
        replace(IN_FACTOR, extent=_IN_AXIS, field="inUbCutAxisFactor"),
        replace(OUT_FACTOR, extent=_OUT_AXIS, field="outUbCutAxisFactor"),
        cores_over(_TILES),
        Knob(
            "core_tiles",
            "Tiles for each core but the last; 0 is the even share, rounded up",
            0,
            kind=Kind.SPLIT,
            extent=_TILES,
            field="blkFactor",
        ),
        Knob("load_order", f"Order of the load's loop axes, {_ORDER}", 0, kind=Kind.ORDER),
        Knob("store_order", f"Order of the store's loop axes, {_ORDER}", 0, kind=Kind.ORDER),
        Knob("grid_order", f"Order in which tiles are numbered, {_ORDER}", 0, kind=Kind.ORDER),
        Knob(
            "data_bytes",
            "Size of each of the four data buffers; 0 is just enough",
            0,
            kind=Kind.CHOICE,
            field="dataTensorSize",
        ),
        Knob(
            "index_bytes",
            "Size of the index buffer; 0 is just enough",
            0,
            kind=Kind.CHOICE,
            field="indexTensorSize",
        ),
    )

    def space(self, case: TransposeCase, chip: Chip) -> Iterable[Knobs]:
        return space.tables(case, chip)

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield from _layout_rules(case.axes, knobs)
        layout, extents = _tile(case.axes, knobs)
        yield from _buffer_rules(layout, extents, case.item_bytes, chip, knobs)
        for side, loops in (("load", layout.load_loops), ("store", layout.store_loops)):
            if loops:
                yield at_most(f"a {side}'s block count", extents[loops[-1]], MAX_BURSTS)
        steps = [cdiv(case.axes.shape[axis], extents[axis]) for axis in layout.grid]
        tiles = math.prod(steps)
        if np.any(tiles >= 2**31):
            slowest = np.select([count > 1 for count in steps], steps, 1)
            yield at_most("the grid's 32-bit inner tile count", tiles // slowest, 2**31 - 1)
        yield fits_cores(knobs["cores"], chip)
        taken = (knobs["cores"] - 1) * knobs["core_tiles"]
        yield at_most("the share of all cores but the last", taken, tiles)

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[GatherFields]:
        axes, item = case.axes, case.item_bytes
        layout, extents = _tile(axes, knobs)
        source, target, in_cut, out_cut = (
            layout.source,
            layout.target,
            layout.in_cut,
            layout.out_cut,
        )
        is_cut = {axis: extents[axis] < axes.shape[axis] for axis in layout.grid}

        def place_in_grid(axis: int) -> Amount:
            return sum(is_cut[earlier] for earlier in layout.grid[: layout.grid.index(axis)])

        def of_grid(by_axis: Iterable[Amount]) -> tuple[Amount, ...]:
            return filled(_kept(pick(list(by_axis), is_cut), is_cut.values(), 1), MAX_RANK, 1)

        cores, share, last_share = _split(tile_count(axes.shape, extents), knobs)
        in_tail, out_tail = layout.tails(extents)
        loads = filled(pick(axes.in_strides, layout.load_loops[::-1]), MAX_LOOPS)
        stores = filled(pick(axes.out_strides, layout.store_loops[::-1]), MAX_LOOPS)
        fields = GatherFields(
            key=self.key,
            data_bytes=where(
                knobs["data_bytes"], knobs["data_bytes"], layout.data_bytes(extents, item)
            ),
            index_bytes=where(
                knobs["index_bytes"], knobs["index_bytes"], layout.index_bytes(extents, item)
            ),
            cores=cores,
            grid_rank=sum(is_cut.values()),
            in_cut_in_grid=where(in_tail, place_in_grid(in_cut), -1),
            out_cut_in_grid=where(out_tail, place_in_grid(out_cut), -1),
            tile_rank=len(source),
            in_cut_in_source=source.index(in_cut),
            out_cut_in_source=source.index(out_cut),
            in_cut_in_target=target.index(in_cut),
            out_cut_in_target=target.index(out_cut),
            core_tiles=share,
            last_core_tiles=last_share,
            in_length=axes.shape[in_cut],
            out_length=axes.shape[out_cut],
            in_factor=extents[in_cut],
            out_factor=extents[out_cut],
            load_stride_0=loads[0],
            load_stride_1=loads[1],
            load_stride_2=loads[2],
            store_stride_0=stores[0],
            store_stride_1=stores[1],
            store_stride_2=stores[2],
            grid_steps=of_grid(map(cdiv, axes.shape, extents)),
            grid_in_strides=of_grid(map(mul, axes.in_strides, extents)),
            grid_out_strides=of_grid(map(mul, axes.out_strides, extents)),
            source_extents=filled(pick(extents, source), TILE_AXES, 1),
            target_extents=filled(pick(extents, target), TILE_AXES, 1),
            tile_perm=filled(map(source.index, target), TILE_AXES, _UNUSED_POSITION),
        )
        return Tiling(self.key, cores, WORKSPACE_BYTES, fields)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[GatherFields]) -> Knobs:
        axes, f = case.axes, tiling.struct

        def order(strides: Sequence[int], of_axes: Sequence[int]) -> int:
            """The axes that these strides step along, slowest first, after all the others."""
            within = (max((s for s in of_axes if s <= stride), default=1) for stride in strides)
            named = dict.fromkeys(map(of_axes.index, within))
            return spell_order([*(axis for axis in range(axes.rank) if axis not in named), *named])

        return {
            "in_axes": f.tile_rank - f.in_cut_in_source,
            "out_axes": f.tile_rank - f.out_cut_in_target,
            "in_factor": f.in_factor,
            "out_factor": f.out_factor,
            "cores": f.cores,
            "core_tiles": f.core_tiles,
            "load_order": order(f.load_strides[: f.in_cut_in_source][::-1], axes.in_strides),
            "store_order": order(f.store_strides[: f.out_cut_in_target][::-1], axes.out_strides),
            "grid_order": order(f.grid_in_strides[: f.grid_rank], axes.in_strides),
            "data_bytes": f.data_bytes,
            "index_bytes": f.index_bytes,
        }

    def work(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Work:
        axes, item = case.axes, case.item_bytes
        layout, extents = _tile(axes, knobs)
        steps = list(map(cdiv, axes.shape, extents))
        tiles = math.prod(steps)
        cores, share, last_share = _split(tiles, knobs)
        most, (in_tail, out_tail) = np.maximum(share, last_share), layout.tails(extents)
        out_position = axes.perm.index(layout.out_cut)
        divided = sum((count > 1) * 1 for count in steps) + in_tail + out_tail
        phase = Phase(
            steps=most,
            sharing=axes.elements / first_core_elements(axes, extents, layout.grid, most),
            loads=(bursts("x", axes.shape, layout.in_cut, knobs["in_factor"], item, tiles),),
            stores=(bursts("y", axes.out_shape, out_position, knobs["out_factor"], item, tiles),),
            vector=_gathers(layout, extents, item, tiles) + _tables(layout, extents, item) * cores,
            setup=tile_setup(divided) * tiles,
            buffers=2,
            chained=False,
        )
        kept = working_sets(axes, item, extents, layout.grid, cores)
        return Work(cores, (phase,), working_set_bytes=kept)

    def kernel(self, core: Core, key: int, fields: GatherFields, dtype: str) -> None:
        kernel.run(core, fields, ITEM_BYTES[dtype])

    def smaller(
        self, case: TransposeCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[TransposeCase, Knobs]]:
        _, extents = _tile(case.axes, knobs)
        for small in fewer_tiles(case, extents):
            cores = min(knobs["cores"], cdiv(tile_count(small.axes.shape, extents), 3))
            yield small, {**knobs, "cores": cores, "core_tiles": 0}


def _tile(axes: Axes, knobs: Knobs) -> tuple[TileLayout, Extents]:
    layout = TileLayout.of(axes, knobs)
    return layout, layout.extents(knobs["in_factor"], knobs["out_factor"])


def _kept(values: Extents, wanted: Iterable[Amount], filler: int) -> list[Amount]:
    """The wanted values moved to the front, without a branch that tracing would have to follow."""
    kept = [filler] * len(values)
    for value, is_wanted in reversed(list(zip(values, wanted, strict=True))):
        kept = [where(is_wanted, *pair) for pair in zip([value, *kept], kept, strict=False)]
    return kept


def _split(tiles: Amount, knobs: Knobs) -> tuple[Amount, Amount, Amount]:
    """The cores in use, the share of each, and that of the last. Even shares may idle some."""
    is_even = knobs["core_tiles"] == 0
    share: Amount = np.where(is_even, cdiv(tiles, knobs["cores"]), knobs["core_tiles"])
    cores: Amount = np.where(is_even, cdiv(tiles, share), knobs["cores"])
    return cores, share, tiles - (cores - 1) * share


def _layout_rules(axes: Axes, knobs: Knobs) -> Iterator[Rule]:
    yield Rule(axes.rank > 1, "gather needs two axes that do not merge")
    yield at_most("in_axes", knobs["in_axes"], axes.rank)
    yield at_most("out_axes", knobs["out_axes"], min(axes.rank, MAX_OUT_AXES))
    for name in ORDERS:
        named = not knobs[name] or sorted(read_order(knobs[name])) == list(range(axes.rank))
        yield Rule(
            named, name + " {} must have each digit from 1 to {} once", (knobs[name], axes.rank)
        )
    layout = TileLayout.of(axes, knobs)
    yield at_most("the number of axes in a tile", len(layout.source), TILE_AXES)
    yield at_most("the number of loops in a store", len(layout.store_loops), MAX_LOOPS)
    for name, axis in (("in_factor", layout.in_cut), ("out_factor", layout.out_cut)):
        factor, length = knobs[name], axes.shape[axis]
        yield at_most(name, factor, length)
        if layout.must_be_whole(axis):
            message = name + " is {}, but the other side's burst needs all {} of that axis"
            yield Rule(factor == length, message, (factor, length))
    if layout.in_cut == layout.out_cut:
        both = knobs["in_factor"], knobs["out_factor"]
        yield Rule(both[0] == both[1], "in_factor {} and out_factor {} cut the same axis", both)


def _buffer_rules(
    layout: TileLayout, extents: Extents, item_bytes: int, chip: Chip, knobs: Knobs
) -> Iterator[Rule]:
    needs = layout.data_bytes(extents, item_bytes), layout.index_bytes(extents, item_bytes)
    total = 0
    for name, need, count in zip(("data_bytes", "index_bytes"), needs, (4, 1), strict=True):
        size = align_up(knobs[name])
        message = name + " is {}, but the tile needs {}; 0 gives just enough"
        yield Rule((size == 0) | (size >= need), message, (size, need))
        total = total + count * np.maximum(size, need)
    yield fits_ub(total, chip.ub_bytes)
    if item_bytes <= 2:
        elements = layout.source_bytes(extents, item_bytes) // item_bytes
        yield at_most("the tile's element count, under 16-bit indices,", elements, 2**16)
    if item_bytes == 1:
        for axis in layout.store_burst[1:]:
            yield at_most("an inner axis of the store's burst", extents[axis], _MAX_INT8_EXTENT)


def _row_vectors(layout: TileLayout, extents: Extents, lanes: int) -> tuple[Amount, Amount, Amount]:
    """The output cut's full tiles, and the vectors in a full row and in a remainder's row."""
    step, factor = layout.axes.out_strides[layout.out_cut], extents[layout.out_cut]
    full, rest = divmod(layout.axes.shape[layout.out_cut], factor)
    return full, cdiv(factor * step, lanes), cdiv(rest * step, lanes)


def _tables(layout: TileLayout, extents: Extents, item_bytes: int) -> Ops:
    """What one core spends on its index tables."""
    _, full, rest = _row_vectors(layout, extents, REPEAT_BYTES // index_item_bytes(item_bytes))
    in_tail, out_tail = layout.tails(extents)
    copies = 1 + in_tail * (layout.in_cut != layout.out_cut)
    tables = (1 + in_tail) * (1 + out_tail)
    return kernel.table_use(tables, copies * (full + rest), len(layout.store_burst))


def _gathers(layout: TileLayout, extents: Extents, item_bytes: int, tiles: Amount) -> Ops:
    axes, lanes = layout.axes, gather_lanes(item_bytes)
    count, full, rest = _row_vectors(layout, extents, lanes)
    vectors = math.prod(axes.out_shape[: -len(layout.store_burst)]) * (count * full + rest)
    # An input tail has shorter bursts, so its lanes step differently.
    length, factor = axes.shape[layout.in_cut], extents[layout.in_cut]
    tail = list(extents)
    tail[layout.in_cut] = (length - 1) % factor + 1
    tail_share = tail[layout.in_cut] / length
    per_element = (1 - tail_share) * _bank_cycles(layout, extents, item_bytes)
    per_element += tail_share * _bank_cycles(layout, tail, item_bytes)
    bank_cycles = per_element * axes.elements / vectors
    return kernel.gather_use(tiles, vectors, bank_cycles, item_bytes)


def _bank_cycles(layout: TileLayout, extents: Extents, item_bytes: int) -> Amount:
    """Bank cycles for each element, judged by the first vector of a row."""
    lanes, row = gather_lanes(item_bytes), pick(extents, layout.store_burst)
    in_buffer = source_strides(pick(extents, layout.source), len(layout.load_loops), item_bytes)
    strides = [in_buffer[layout.source.index(axis)] for axis in layout.store_burst]
    active = np.minimum(math.prod(row), lanes)
    if len(row) == 1:  # the lanes keep one stride, so each adds the same share
        return (
            cdiv(banks.lane_stride_cycles(strides[0] * item_bytes, lanes) * active, lanes) / active
        )
    # Many tilings share a pattern of lanes, so each distinct one is laid out once.
    columns = [column.ravel() for column in np.broadcast_arrays(active, *strides)]
    keys = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    counts, *steps = (column[first, None] for column in columns)
    inner = pick(layout.axes.shape, layout.store_burst)
    reads = offsets(np.minimum(np.arange(lanes), counts - 1), inner, steps)
    cycles = banks.lane_cycles(reads * item_bytes)[pattern]
    return cycles.reshape(np.broadcast(active, *strides).shape) / active


GATHER = Gather()
