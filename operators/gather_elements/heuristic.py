"""The vendor's choice of key, path and sizes, and the smallest repair where it goes wrong."""

import math
from dataclasses import replace

from cost_models.arith import align_down, align_up, cdiv
from cost_models.chip import Chip
from cost_models.emulator.dma import MAX_GAP_BYTES
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, TransposeFields
from operators.gather_elements.templates.grouping import Grouping
from operators.gather_elements.templates.last_axis.many_rows import (
    BATCH,
    ONE_INDEX,
    SCALAR_ROWS,
)
from operators.gather_elements.templates.last_axis.scalar_split import SCALAR_SPLIT
from operators.gather_elements.templates.last_axis.sliced_rows import X_RESIDENT, X_SLICED
from operators.gather_elements.templates.last_axis.template import SLOT_BYTES, index_buffer_bytes
from operators.gather_elements.templates.scalar import SCALAR
from operators.gather_elements.templates.transposed.template import (
    TRANSPOSED,
    gather_bytes,
    row_gap_bytes,
)
from operators.knobs import Knobs, first_broken
from operators.template import Template
from operators.tiling import Tiling

# The vendor's constants. Its 512-byte line is its own, whatever the platform says.
_LINE_BYTES = 512
_TILE_HEIGHT = 128
_TILE_BYTES = _TILE_HEIGHT * _LINE_BYTES
_LEAST_INDICES = 512
_RESERVED_BYTES = 2048
_LAST_AXIS_RESERVED_BYTES = 10240
_MOST_X_SLICES = 5
_MOST_X_PER_INDEX = 256
_ACLNN_CORES = 48  # fixed in aclnnGather, whatever the chip

_NOT_FLATTENABLE = "not_flattenable: the index is shorter than x on an axis that this key merges"
_STRIDE_OVERFLOW = "stride_overflow: the gap between two rows of a tile does not fit 32 bits"
_SCRATCH_OVERLAP = "scratch_overlap: index scratch spills into the buffer that a store is reading"
_ROWS_FROM_X = "rows_from_x: rows are counted in x, so the kernel runs past the index and y"


def heuristic(case: GatherCase, chip: Chip) -> Tiling[GatherElementsFields]:
    if case.axis == len(case.shape) - 1:
        tiling = _last_axis(case, chip, case.x.rows)
        return replace(tiling, fault=_ROWS_FROM_X if case.x.rows != case.index.rows else None)
    x_bytes = align_up(case.x.length * case.item_bytes)
    least_in_bytes = max(_TILE_BYTES, x_bytes + _LEAST_INDICES * SLOT_BYTES)
    if least_in_bytes + _TILE_BYTES <= chip.ub_bytes - _RESERVED_BYTES:
        tiling = _transposed(case, chip)
    else:
        tiling = _scalar(case, chip, least_in_bytes)
    return tiling if case.flattens else replace(tiling, fault=_NOT_FLATTENABLE, hazard=None)


def baseline(case: GatherCase, chip: Chip) -> Tiling[GatherElementsFields] | None:
    vendor = heuristic(case, chip)
    if vendor.hazard:
        tiles = vendor.struct.transpose
        tiles = replace(tiles, in_bytes=int(gather_bytes(case, tiles.index_slice)))
        if tiles.in_bytes + tiles.out_bytes <= chip.ub_bytes:
            return replace(vendor, struct=replace(vendor.struct, transpose=tiles), hazard=None)
    elif not vendor.fault:
        return vendor
    if case.x.columns > 1:
        return _scalar(case, chip, 0) if case.flattens else None
    tiling = _last_axis(case, chip, case.index.rows)
    knobs = dict(tiling.choice or ())
    if knobs["template"] == X_SLICED.name:
        return X_SLICED.tiling(case, chip, knobs)  # without the flag for gaps in x
    if knobs["template"] == BATCH.name and first_broken(BATCH.rules(case, chip, knobs)):
        one_slice = {"cores": tiling.block_dim, "index_slice": align_up(case.index.length, 8)}
        return X_RESIDENT.tiling(case, chip, one_slice)
    return tiling


def _grouping(rows: int, extent: int, chip: Chip) -> Knobs:
    """Every core, and one group for each row until there are more rows than cores."""
    cores = min(rows * extent, chip.cores)
    return {"cores": cores, "groups": min(rows, cores), "share_align": 1}


def _tile_knobs(case: GatherCase) -> dict[str, int]:
    return {
        "carry_width": _LINE_BYTES // case.item_bytes,
        "x_carry_width": _LINE_BYTES // case.item_bytes,
        "index_carry_width": _LINE_BYTES // INDEX_BYTES,
        "transpose_slice": _TILE_HEIGHT,
    }


def _transposed(case: GatherCase, chip: Chip) -> Tiling[GatherElementsFields]:
    x_bytes = align_up(case.x.length * case.item_bytes)
    spare = chip.ub_bytes - _RESERVED_BYTES - max(_TILE_BYTES, x_bytes) - _TILE_BYTES
    count = min(align_down(spare // SLOT_BYTES, 8), align_up(case.index.length, 8))
    knobs = {
        **_grouping(case.index.rows, case.index.columns, chip),
        **_tile_knobs(case),
        "index_slice": count,
    }
    tiling = TRANSPOSED.tiling(case, chip, knobs)
    tiles = replace(
        tiling.struct.transpose,
        in_bytes=max(_TILE_BYTES, x_bytes + count * INDEX_BYTES),  # with no room for scratch
        out_bytes=max(_TILE_BYTES, align_up(count * case.item_bytes)),
    )
    tiling = replace(tiling, struct=replace(tiling.struct, transpose=tiles))
    if row_gap_bytes(case, knobs) > MAX_GAP_BYTES[2201]:
        return replace(tiling, fault=_STRIDE_OVERFLOW)
    overlaps = gather_bytes(case, count) > tiles.in_bytes
    return replace(tiling, hazard=_SCRATCH_OVERLAP if overlaps else None)


def _scalar(case: GatherCase, chip: Chip, rejected_in_bytes: int) -> Tiling[GatherElementsFields]:
    rows, length, columns = case.index
    chunk = align_down(chip.ub_bytes - _RESERVED_BYTES) // (INDEX_BYTES + case.item_bytes)
    tiling = SCALAR.tiling(case, chip, {**_grouping(rows, length * columns, chip), "chunk": chunk})
    # Key 1's shares and sizes stay as they were when it turned out not to fit.
    former, tail = Grouping.deal(rows, columns, _grouping(rows, columns, chip))
    grouping = replace(
        tiling.struct.grouping,
        former_wide=int(former.wide),
        former_narrow=int(former.narrow),
        tail_wide=int(tail.wide),
        tail_narrow=int(tail.narrow),
    )
    tiles = TransposeFields(in_bytes=rejected_in_bytes, out_bytes=_TILE_BYTES, **_tile_knobs(case))
    return replace(tiling, struct=replace(tiling.struct, grouping=grouping, transpose=tiles))


def _vector_path(
    case: GatherCase, room: int
) -> tuple[Template[GatherCase, GatherElementsFields], Knobs]:
    """The path that the vendor sizes first, even if it then reads by scalar."""
    item, half = case.item_bytes, room // 2
    x_bytes, row_bytes = align_up(case.x.length * item), BATCH.row_bytes(case)
    if row_bytes <= half and case.index.length == 1 and not case.x_has_gaps:
        return ONE_INDEX, {"rows_per_step": room // (case.x.length * item + 2 * SLOT_BYTES)}
    if row_bytes <= half:
        return BATCH, {"rows_per_step": room // row_bytes}
    if x_bytes <= half:
        return X_RESIDENT, {"index_slice": align_up((room - x_bytes) // (SLOT_BYTES + item), 8)}
    # An index takes its slot, two mask bits and a place in each of two y buffers.
    index_bytes = align_up(int(SLOT_BYTES * half / (SLOT_BYTES + 2 / 8 + 2 * item)), 256)
    return X_SLICED, {"index_slice": index_bytes // SLOT_BYTES, "x_slice": half // item}


def _last_axis(case: GatherCase, chip: Chip, rows: int) -> Tiling[GatherElementsFields]:
    """Key 2, for a host that counts this many rows."""
    room, length = chip.ub_bytes - _LAST_AXIS_RESERVED_BYTES, case.index.length
    cores = min(chip.cores, rows)
    path, knobs = _vector_path(case, room)
    tiling = path.tiling(case, chip, {"cores": cores, **knobs})
    f = replace(
        tiling.struct.last_axis,
        x_has_gaps=int(case.x_has_gaps),
        core_rows=rows // cores,
        longer_cores=rows % cores,
    )
    if path is ONE_INDEX:
        f = replace(f, y_bytes=align_up(f.rows_per_step * SLOT_BYTES))
    if f.x_slices > _MOST_X_SLICES or case.x.length // length > _MOST_X_PER_INDEX:
        f = replace(f, scalar=1, rows_per_step=room // SCALAR_ROWS.row_bytes(case))
        if f.rows_per_step > 1 and (rows > chip.cores or length < 32 * chip.cores):
            knobs = {"cores": cores, "rows_per_step": f.rows_per_step}
            tiling = SCALAR_ROWS.tiling(case, chip, knobs)
            sizes = tiling.struct.last_axis
            f = replace(f, index_bytes=sizes.index_bytes, y_bytes=sizes.y_bytes)
        else:
            row_bytes = index_buffer_bytes(length)
            pieces = cdiv(row_bytes, f.index_bytes)
            pieces = chip.cores // rows if pieces * rows < chip.cores else pieces
            knobs = {"cores": min(chip.cores, pieces * rows), "row_pieces": pieces}
            tiling = SCALAR_SPLIT.tiling(case, chip, knobs)
            count = align_up(row_bytes // pieces + SLOT_BYTES, 64) // SLOT_BYTES
            f = replace(
                f,
                index_slices=pieces,
                pieces=pieces * rows,
                last_index_slice=length - (pieces - 1) * count,
                index_bytes=count * SLOT_BYTES,
                y_bytes=align_up(count * case.item_bytes),
                core_rows=0,
                longer_cores=0,
            )
    return replace(tiling, struct=GatherElementsFields(last_axis=f))


def route(case: GatherCase) -> str:
    """Whether aclnnGather, whose own tests come ahead of the tiling's, sends a case to this kernel.

    The answer is one sentence, which starts with "yes", "no" or "only".
    """
    differing = {
        n for n, (x, i) in enumerate(zip(case.shape, case.index_shape, strict=True)) if x != i
    }
    last = case.axis == len(case.shape) - 1
    x_bytes = case.x.length * case.item_bytes
    if (
        not last
        and differing <= {0, case.axis, case.axis + 1}
        and math.prod(case.shape) < 2**31 - 1
        and case.x.columns > 32
    ):
        if x_bytes > 196608:
            return "yes, as key 0"
        if x_bytes < 120000 and min(case.x.length, case.index.length) >= 16:
            types = [
                name for name, size in (("int32", 4), ("int64", 8)) if _saves_memory(case, size)
            ]
            if types:
                return "yes, as key 1" if len(types) == 2 else f"only with an {types[0]} index"
    if differing - {case.axis}:
        return "no, it runs the older GatherElements"
    return "yes, as key 2" if last else "no, it transposes the gather axis to the end first"


def _saves_memory(case: GatherCase, index_bytes: int) -> bool:
    """Whether key 1's workspace is smaller than transposed copies of the inputs would be."""
    (rows, length, columns), item = case.index, case.item_bytes
    x_elements, elements = math.prod(case.shape), math.prod(case.index_shape)
    if rows * columns <= _ACLNN_CORES:
        return x_elements > rows * columns * (length + case.x.length)
    width = min(512 // item, cdiv(columns, max(1, _ACLNN_CORES // rows)))
    workspace_bytes = _ACLNN_CORES * width * (length * index_bytes + case.x.length * item)
    return bool(x_elements * item + elements * index_bytes > elements * item + workspace_bytes)
