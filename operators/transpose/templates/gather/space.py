"""The gather template's space: every borrowing, with its cut factors, orders and core splits."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cost_models.arith import BLOCK_BYTES, Amount, align_up, cdiv
from cost_models.chip import Chip
from operators.knobs import Knobs, branch, select, size_of
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import TILE_AXES
from operators.transpose.templates.gather.layout import (
    MAX_LOOPS,
    MAX_OUT_AXES,
    TileLayout,
    spell_order,
    vendor_buffers,
)
from operators.transpose.templates.options import (
    core_counts,
    factors,
    fitted_factors,
    without_small_tiles,
)
from operators.transpose.templates.tiles import tile_count

_WORD_BYTES = 8


def tables(case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
    for borrowing in _borrowings(case.axes):
        layout = TileLayout.of(case.axes, borrowing)
        tiles = _tiles(case, chip, layout, borrowing)
        if not size_of(tiles):
            continue
        for load_order in _load_orders(layout):
            # Neither model prices the order of the store's loops, so the vendor's stays.
            ordered = {**tiles, "load_order": load_order, "store_order": 0, "grid_order": 0}
            table = _with_cores(case, chip, _with_buffers(case, chip, ordered))
            yield table
            yield from _other_grid_orders(layout, table, 2 * case.size_bytes > chip.l2_bytes)


def _borrowings(axes: Axes) -> Iterator[Knobs]:
    in_counts = range(1, min(axes.rank, TILE_AXES) + 1)
    for in_axes, out_axes in itertools.product(in_counts, range(1, MAX_OUT_AXES + 1)):
        borrowing = {"in_axes": in_axes, "out_axes": out_axes}
        layout = TileLayout.of(axes, borrowing)
        fits = len(layout.store_loops) <= MAX_LOOPS and len(layout.source) <= TILE_AXES
        if fits and axes.rank >= max(out_axes, 2):
            yield borrowing


def _tiles(case: TransposeCase, chip: Chip, layout: TileLayout, borrowing: Knobs) -> Knobs:
    """Pairs of cut factors whose tiles fit a quarter of UB, before padding."""
    axes, item, room = case.axes, case.item_bytes, chip.ub_bytes // 4 - BLOCK_BYTES
    in_cut, out_cut = layout.in_cut, layout.out_cut
    in_length, out_length = axes.shape[in_cut], axes.shape[out_cut]
    in_step, out_step = axes.in_strides[in_cut] * item, axes.out_strides[out_cut] * item

    def fitted(axis: int, step_bytes: int, one: list[Amount]) -> list[Amount]:
        """Factors for an axis, given the tile that holds one step of it."""
        length, most = axes.shape[axis], room // (math.prod(one) * item)
        others = tile_count(axes.shape, one) // length
        sizes = [size * (size <= most) for size in factors(length, step_bytes, room)]
        return sizes + fitted_factors(length, step_bytes, most, others, chip)

    if layout.must_be_whole(in_cut):
        sizes = [in_length]
    elif in_cut == out_cut or layout.must_be_whole(out_cut):
        sizes = fitted(in_cut, in_step, layout.extents(1, out_length))
    else:
        sizes = factors(in_length, in_step, room)
    table = branch(borrowing, "in_factor", _with_odd_words(sizes, in_step, in_length))
    if in_cut == out_cut:
        table = {**table, "out_factor": table["in_factor"]}
    elif layout.must_be_whole(out_cut):
        table = {**table, "out_factor": out_length}
    else:
        one = layout.extents(table["in_factor"], 1)
        table = branch(table, "out_factor", fitted(out_cut, out_step, one))
    elements: Amount = math.prod(layout.extents(table["in_factor"], table["out_factor"]))
    fits = elements * item <= room
    return without_small_tiles(case, chip, select(table, fits), elements[fits])


def _with_odd_words(sizes: list[Amount], step_bytes: int, length: int) -> list[Amount]:
    """Add the nearby factors whose bursts are an odd number of words or blocks.

    The lanes of a gather step by the burst, and then spread over the banks.
    """
    if sizes == [length]:
        return sizes
    found = list(sizes)
    for unit_bytes in (_WORD_BYTES, BLOCK_BYTES):
        unit = unit_bytes // math.gcd(unit_bytes, step_bytes)
        found += [align_up(size + unit, 2 * unit) - unit for size in sizes]
    return [size for size in found if size <= length]


def _load_orders(layout: TileLayout) -> Iterator[int]:
    """The vendor's order, and each other loop innermost. That one sets the packing and the pad."""
    yield 0
    ascending = range(layout.axes.rank)
    for inner in layout.load_loops[:-1]:
        yield spell_order([*(axis for axis in ascending if axis != inner), inner])


def _with_buffers(case: TransposeCase, chip: Chip, table: Knobs) -> Knobs:
    """Sizes only bound the tile. Keep the vendor's where they hold it, or else take the least."""
    layout, item = TileLayout.of(case.axes, table), case.item_bytes
    extents = layout.extents(table["in_factor"], table["out_factor"])
    data, index = vendor_buffers(chip.ub_bytes, item)
    held = (layout.data_bytes(extents, item) <= data) & (layout.index_bytes(extents, item) <= index)
    return {**table, "data_bytes": data * held, "index_bytes": index * held}


def _with_cores(case: TransposeCase, chip: Chip, table: Knobs) -> Knobs:
    """Shares rounded up, and rounded down where the last core then takes just one tile more."""
    layout = TileLayout.of(case.axes, table)

    def count(rows: Knobs) -> Amount:
        return tile_count(case.axes.shape, layout.extents(rows["in_factor"], rows["out_factor"]))

    tiles = count(table)
    options = [cdiv(tiles, cdiv(tiles, cores)) for cores in core_counts(case, chip)]
    one_over = (tiles % chip.cores == 1) & (tiles > chip.cores)
    table = branch(table, "cores", [*options, chip.cores * one_over])
    tiles, cores = count(table), table["cores"]
    rounds_down = cdiv(tiles, cdiv(tiles, cores)) < cores
    return {**table, "core_tiles": tiles // cores * rounds_down}


def _other_grid_orders(layout: TileLayout, table: Knobs, exceeds_l2: bool) -> Iterator[Knobs]:
    """Orders with a cut axis fastest.

    That spreads its short tiles over the cores, and brings a core back soonest to the sectors that
    its tiles share. An order changes nothing else.
    """
    axes = layout.axes
    extents = layout.extents(table["in_factor"], table["out_factor"])
    steps = list(map(cdiv, axes.shape, extents))
    several = math.prod(steps) > table["cores"]
    for cut in sorted({layout.in_cut, layout.out_cut}):
        moves = (steps[cut] > 1) & (math.prod(steps[cut + 1 :]) > 1)
        matters = (axes.shape[cut] % extents[cut] > 0) | exceeds_l2
        if np.any(wanted := moves & matters & several):
            order = spell_order([*(axis for axis in range(axes.rank) if axis != cut), cut])
            yield {**select(table, wanted), "grid_order": order}
