"""How the vendor sizes a gather tile, and the three gates that may then turn it down."""

import math
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from cost_models.arith import BLOCK_BYTES, align_down, align_up, cdiv
from cost_models.chip import Chip
from operators.knobs import Knobs
from operators.transpose.case import TransposeCase
from operators.transpose.templates.gather.layout import ORDERS, TileLayout, pick, vendor_buffers
from operators.transpose.templates.tiles import tile_count

_MOST_BORROWED = 3
_LEAST_TILE_BYTES = 32 * 1024
_TABLE_SLOTS = 4
_WORD_BYTES = 8


class Gate(StrEnum):
    """What became of the gather template."""

    TAKEN = "taken"
    NOT_LAST_AXIS = "skipped by the vendor's heuristic, as the last axis stays"
    MTE_GATE = "turned down by the 32 KiB gate"
    BANK_CONFLICT = "turned down by the bank conflict gate"
    TOO_FEW_CORES = "turned down by the core count gate"


def propose(case: TransposeCase, chip: Chip) -> tuple[Gate, Knobs]:
    """The first gate that objects or, if none does, the vendor's knobs."""
    axes, item = case.axes, case.item_bytes
    if axes.keeps_last:
        return Gate.NOT_LAST_AXIS, {}
    data_bytes, index_bytes = vendor_buffers(chip.ub_bytes, item)
    side = _side(data_bytes // item, item, axes.shape[-1], chip.cacheline)
    borrowing = {
        "in_axes": _borrowed(axes.shape, side),
        "out_axes": _borrowed(axes.out_shape, side),
    }
    layout = TileLayout.of(axes, borrowing)
    in_factor, out_factor = _factors(layout, data_bytes // item, side, BLOCK_BYTES // item)
    extents = layout.extents(in_factor, out_factor)
    if math.prod(extents) * item < _LEAST_TILE_BYTES:
        return Gate.MTE_GATE, {}
    # This is the stride before the loops are reordered, so not always the one that lanes have.
    if _even_words(math.prod(extents[axes.perm[-1] + 1 :]) * item):
        return Gate.BANK_CONFLICT, {}
    tiles = tile_count(axes.shape, extents)
    cores = cdiv(tiles, cdiv(tiles, chip.cores))
    if cores < chip.cores // 2:
        return Gate.TOO_FEW_CORES, {}
    return Gate.TAKEN, {
        **borrowing,
        **dict.fromkeys((*ORDERS, "core_tiles"), 0),
        "in_factor": in_factor,
        "out_factor": out_factor,
        "cores": cores,
        "data_bytes": data_bytes,
        "index_bytes": index_bytes,
    }


def _even_words(size_bytes: int) -> bool:
    return bool(cdiv(size_bytes, _WORD_BYTES) % 2 == 0)


def _side(capacity: int, item_bytes: int, last_length: int, cacheline: int) -> int:
    """The side, in elements, of the square tile that the vendor aims for."""
    side_bytes = align_down(math.isqrt(capacity) * item_bytes)
    if side_bytes > cacheline:
        side_bytes = align_down(side_bytes, cacheline)
    if last_length * item_bytes > side_bytes and _even_words(side_bytes):
        side_bytes -= _WORD_BYTES
    return max(int(side_bytes) // item_bytes, 1)


def _borrowed(shape: Sequence[int], side: int) -> int:
    most = min(len(shape), _MOST_BORROWED)
    return next((count for count in range(1, most) if math.prod(shape[-count:]) > side), most)


def _factors(layout: TileLayout, capacity: int, side: int, block: int) -> tuple[int, int]:
    """The two cut factors, for buffers of `capacity` elements and blocks of `block`."""
    shape, in_cut, out_cut = layout.axes.shape, layout.in_cut, layout.out_cut
    inner_in, inner_out = set(layout.load_burst[1:]), set(layout.store_burst[1:])
    in_step, out_step = math.prod(pick(shape, inner_in)), math.prod(pick(shape, inner_out))
    room = capacity // math.prod(pick(shape, inner_in | inner_out))
    table_room = align_down(capacity // _TABLE_SLOTS, block) // align_up(out_step, block)

    def shrunk(axis: int, most: int, other: int) -> int:
        """The largest factor of one axis at which both sides' padded bursts fit, or 0."""
        tried = np.arange(min(most, shape[axis]) + 1)
        extents = layout.extents(other, other)
        extents[axis] = tried
        fits = np.ones(len(tried), bool)
        for loops, burst in (
            (layout.load_loops, layout.load_burst),
            (layout.store_loops, layout.store_burst),
        ):
            padded = align_up(math.prod(pick(extents, burst)), block)
            fits &= padded * math.prod(pick(extents, loops)) <= capacity
        return int(tried[fits].max())

    in_length, out_length = shape[in_cut], shape[out_cut]
    if in_cut == out_cut:
        factor = shrunk(in_cut, min(room, table_room), 0)
        return factor, factor
    if layout.must_be_whole(in_cut) and layout.must_be_whole(out_cut):
        return in_length, out_length
    if layout.must_be_whole(in_cut):
        return in_length, shrunk(out_cut, min(room, table_room), in_length)
    if layout.must_be_whole(out_cut):
        return shrunk(in_cut, room, out_length), out_length
    shared = math.prod(pick(shape, inner_in & inner_out))
    if shared == 1:
        return min(side // in_step, in_length), min(side // out_step, out_length)
    side = math.isqrt(align_down(capacity // shared, block))
    in_factor = min(side // (in_step // shared), in_length)
    return in_factor, shrunk(out_cut, side // (out_step // shared), in_factor)
