"""Key 1: transpose x and the index into the workspace, gather along rows, and transpose y back."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import (
    BLOCK_BYTES,
    SECTOR_BYTES,
    Amount,
    align_down,
    align_up,
    cdiv,
    grain,
    larger,
    smaller,
)
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import Core
from cost_models.emulator.dma import MAX_GAP_BYTES
from cost_models.instructions import MAX_REPEATS, TRANSPOSE_ROWS, over_tiles, transposition
from cost_models.tensors import ITEM_BYTES, WORKSPACE
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, TransposeFields
from operators.gather_elements.templates.extents import INDEX_AXIS
from operators.gather_elements.templates.grouping import (
    Grouping,
    grouping_knobs,
    grouping_rules,
    groupings,
    small_groupings,
)
from operators.gather_elements.templates.lookup import pick_ops, pick_rule, wrap_ops
from operators.gather_elements.templates.transposed import kernel
from operators.gather_elements.templates.transposed.kernel import (
    Operand,
    address_ops,
    operands_of,
    tile_bytes,
)
from operators.knobs import (
    Extent,
    Knob,
    Knobs,
    Rule,
    at_most,
    balanced,
    branch,
    fits_ub,
    shortened,
    size_of,
)
from operators.template import Template
from operators.tiling import Tiling

_COLUMNS = Extent("the columns of all rows", lambda case, *_: case.index.rows * case.index.columns)
_SHARE = Extent("a core's columns", lambda case, _, knobs: _grouping(case, knobs).busiest[1])
_STRIP = Extent("a strip's columns", lambda case, _, knobs: knobs["carry_width"])
_LONGER_AXIS = Extent(
    "the longer gather axis", lambda case, *_: larger(case.x.length, case.index.length)
)
_TILE_KNOBS = (
    Knob(
        "carry_width",
        "Columns in a strip (carryNumAlign)",
        extent=_SHARE,
        field="transTiling.carryNumAlign",
    ),
    Knob(
        "x_carry_width",
        "Columns in a tile of x (xCarryNumAlign)",
        extent=_STRIP,
        field="transTiling.xCarryNumAlign",
    ),
    Knob(
        "index_carry_width",
        "Columns in a tile of the index (idxCarryNumAlign)",
        extent=_STRIP,
        field="transTiling.idxCarryNumAlign",
    ),
    Knob(
        "transpose_slice",
        "Positions of the gather axis in a tile (transGatherDimSlice)",
        extent=_LONGER_AXIS,
        field="transTiling.transGatherDimSlice",
    ),
    Knob(
        "index_slice",
        "Indices in one Gather (idxGatherDimSlice)",
        extent=INDEX_AXIS,
        field="transTiling.idxGatherDimSlice",
    ),
)
# Whole sectors, and the odd multiples of a block or a sector that spread over the banks.
_CARRY_BYTES = (32, 64, 96, 128, 160, 256, 384, 512, 640, 1024)
_LEAST_INDEX_SLICE = 512


class Transposed(Template[GatherCase, GatherElementsFields]):
    name = "transposed"
    knobs = (*grouping_knobs(_COLUMNS), *_TILE_KNOBS)

    def space(self, case: GatherCase, chip: Chip) -> Iterable[Knobs]:
        item = case.item_bytes
        aligns = [
            1,
            *(size // item for size in (BLOCK_BYTES, SECTOR_BYTES, chip.hardware_cacheline)),
        ]
        table = groupings(case, chip, case.index.columns, aligns)
        if not size_of(table) or align_up(case.x.length * item) >= chip.ub_bytes:
            return []
        _, share = _grouping(case, table).busiest
        widths = [*(size // item for size in _CARRY_BYTES), balanced(share, 1024 // item)]
        table = branch(table, "carry_width", (np.minimum(width, share) for width in widths))
        # A narrower tile buys a taller one, for x or the index, at the price of shorter loads.
        width = table["carry_width"]
        halves = [width // n * (width % n == 0) * (width * item >= n * 64) for n in (2, 4)]
        table = branch(table, "x_carry_width", [width, *halves])
        width, x_width = table["carry_width"], table["x_carry_width"]
        same_bytes = cdiv(x_width * item, INDEX_BYTES)
        table = branch(table, "index_carry_width", [width, x_width, same_bytes])
        table = branch(table, "transpose_slice", _transpose_slices(case, chip, table))
        return [branch(table, "index_slice", _index_slices(case, chip, table))]

    def rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield from grouping_rules(case, chip, case.index.columns, knobs)
        grouping, item = _grouping(case, knobs), case.item_bytes
        width, x_width = knobs["carry_width"], knobs["x_carry_width"]
        message = "x_carry_width {} does not divide carry_width {}"
        yield Rule(width % x_width == 0, message, (x_width, width))
        for share, number in grouping.shares:
            left = share % width
            message = "a last strip of {} columns is over x_carry_width {} and no multiple of it"
            holds = (number == 0) | (left <= x_width) | (left % x_width == 0)
            yield Rule(holds, message, (left, x_width))
        widest = np.minimum(width, grouping.busiest[1])
        height = np.minimum(knobs["transpose_slice"], larger(case.x.length, case.index.length))
        yield at_most("the number of bursts in a copy", np.maximum(widest, height), MAX_BURSTS)
        yield fits_ub(sum(_buffer_bytes(case, knobs, widest)), chip.ub_bytes)
        y_height = np.minimum(height, case.index.length)
        row_bytes = np.maximum(widest * INDEX_BYTES, y_height * item)
        yield at_most("a transposition's repeat count", cdiv(row_bytes, BLOCK_BYTES), MAX_REPEATS)
        yield pick_rule(np.minimum(knobs["index_slice"], case.index.length), item)
        yield at_most(
            "the gap between bursts in bytes", row_gap_bytes(case, knobs), MAX_GAP_BYTES[2201]
        )

    def build(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Tiling[GatherElementsFields]:
        grouping = _grouping(case, knobs)
        fields = _fields(case, grouping, knobs)
        sizes = _buffer_bytes(case, knobs, smaller(knobs["carry_width"], grouping.busiest[1]))
        tiles = replace(fields.transpose, in_bytes=sizes[0], out_bytes=sizes[1])
        workspace_bytes = chip.sys_workspace + knobs["cores"] * tiles.slot_bytes
        return Tiling(1, knobs["cores"], workspace_bytes, replace(fields, transpose=tiles))

    def recover(self, case: GatherCase, chip: Chip, tiling: Tiling[GatherElementsFields]) -> Knobs:
        f, tiles = tiling.struct.grouping, tiling.struct.transpose
        dealt = Grouping.read(f, f).knobs(case.index.rows, case.index.columns, tiling.block_dim)
        return {**dealt, **{knob.name: getattr(tiles, knob.name) for knob in _TILE_KNOBS}}

    def work(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Work:
        grouping, width = _grouping(case, knobs), knobs["carry_width"]
        fields, (rows, share) = _fields(case, grouping, knobs), grouping.busiest
        x, index, y = operands_of(fields, case.item_bytes, np.minimum(width, share))
        columns = case.index.rows * case.index.columns
        sharing, strips = columns / (rows * share), rows * cdiv(share, width)
        cuts = [(*np.divmod(size, width), number) for size, number in grouping.shares]
        start_bits = grouping.start_bits

        def transposing(m: Operand, *, inward: bool, fills: Amount) -> Phase:
            def tiles_across(full: Amount, left: Amount) -> Amount:
                return full * cdiv(width, m.carry_width) + cdiv(left, m.carry_width)

            step, item = knobs["transpose_slice"], m.item_bytes
            across = sum(number * tiles_across(full, left) for full, left, number in cuts)
            own_across, down = rows * tiles_across(*np.divmod(share, width)), cdiv(m.length, step)
            wide, tall = (
                reduce(np.minimum, (m.carry_width, width, share)),
                np.minimum(step, m.length),
            )
            calls, size_bytes = across * down, columns * m.length * item
            gm_grain = grain(m.tensor_grain(fields, share, start_bits))
            plain = Copy(m.tensor, calls, across * m.length, size_bytes, wide * item, gm_grain)
            plain = plain._replace(sharers=m.sharers(fields, share))
            slot_grain = grain(m.slot_grain(fields, step))
            turned = Copy(WORKSPACE, calls, columns * down, size_bytes, tall * item, slot_grain)

            # A call takes 16 rows of its tile, and a repeat one block of each.
            units = (BLOCK_BYTES // item, TRANSPOSE_ROWS)[:: 1 if inward else -1]
            full, left = (_units(n, m.carry_width, units[0]) for n in (width, share % width))
            units_across = rows * (share // width * full + left) * sharing
            units_down = _units(m.length, step, units[1])
            flips = own_across * sharing * units_down if inward else units_across * down
            tile = (tall, wide) if inward else (wide, tall)
            return Phase(
                steps=own_across * down,
                sharing=sharing,
                loads=(plain if inward else turned,),
                stores=(turned if inward else plain,),
                vector=transposition(chip, *tile, item, flips, units_across * units_down),
                setup=address_ops(flips),
                chained=False,
                fills=fills,
            )

        phases = (
            transposing(
                x, inward=True, fills=0
            ),  # its last store hides under the index's first load
            transposing(index, inward=True, fills=strips),
            _gathering(chip, fields, (x, index, y), columns, sharing, strips),
            transposing(y, inward=False, fills=1),
        )
        return Work(knobs["cores"], phases, knobs["cores"] * fields.transpose.slot_bytes)

    def kernel(self, core: Core, key: int, fields: GatherElementsFields, dtype: str) -> None:
        kernel.run(core, fields, ITEM_BYTES[dtype])

    def smaller(
        self, case: GatherCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[GatherCase, Knobs]]:
        grouping, steps = _grouping(case, knobs), (knobs["transpose_slice"], knobs["index_slice"])
        x_length = shortened(case.x.length, steps[0], 2)
        # Two slices cut the index. Both keep their remainders if a short length allows that.
        common = math.lcm(*steps)
        length = shortened(case.index.length, common if common <= 4 * max(steps) else max(steps), 1)
        for rows, columns, dealt in small_groupings(grouping, knobs["carry_width"], 1, knobs):
            shapes = (rows, x_length, columns), (rows, length, columns)
            yield replace(case, shape=shapes[0], index_shape=shapes[1], axis=1), dealt


def row_gap_bytes(case: GatherCase, knobs: Knobs) -> Amount:
    """The largest gap between two bursts of a tile: a row of a tensor, less its narrowest tile."""
    width, item = knobs["carry_width"], case.item_bytes
    if larger(case.x.columns * item, case.index.columns * INDEX_BYTES) <= MAX_GAP_BYTES[2201]:
        return 0
    last_strips = (
        np.where(number > 0, (share - 1) % width + 1, width)
        for share, number in _grouping(case, knobs).shares
    )
    strip = reduce(np.minimum, last_strips)
    x_gap = (case.x.columns - np.minimum(strip, knobs["x_carry_width"])) * item
    index_gap = (case.index.columns - (strip - 1) % knobs["index_carry_width"] - 1) * INDEX_BYTES
    return np.maximum(x_gap * (case.x.length > 1), index_gap * (case.index.length > 1))


def gather_bytes(case: GatherCase, index_slice: Amount) -> Amount:
    """What `in` holds during a Gather: a column of x, the indices and as much scratch."""
    count = np.minimum(index_slice, case.index.length)
    return align_up(case.x.length * case.item_bytes) + 2 * align_up(count * INDEX_BYTES)


def _grouping(case: GatherCase, knobs: Knobs) -> Grouping:
    return Grouping.deal(case.index.rows, case.index.columns, knobs)


def _fields(case: GatherCase, grouping: Grouping, knobs: Knobs) -> GatherElementsFields:
    """All but the buffer sizes."""
    column_bytes = align_up(case.x.length * case.item_bytes, 4) + case.index.length * INDEX_BYTES
    slot_bytes = np.minimum(knobs["carry_width"], grouping.busiest[1]) * column_bytes
    tiles = {knob.name: knobs[knob.name] for knob in _TILE_KNOBS}
    return GatherElementsFields(
        grouping.write(case), TransposeFields(slot_bytes=slot_bytes, **tiles)
    )


def _largest_tile_bytes(case: GatherCase, knobs: Knobs, widest: Amount) -> Amount:
    x_height, height = (
        np.minimum(knobs["transpose_slice"], t.length) for t in (case.x, case.index)
    )
    x = tile_bytes(x_height, np.minimum(knobs["x_carry_width"], widest), case.item_bytes)
    index = tile_bytes(height, np.minimum(knobs["index_carry_width"], widest), INDEX_BYTES)
    return np.maximum(np.maximum(x, index), tile_bytes(widest, height, case.item_bytes))


def _buffer_bytes(case: GatherCase, knobs: Knobs, widest: Amount) -> tuple[Amount, Amount]:
    """The least sizes of `in` and `out`."""
    tile = _largest_tile_bytes(case, knobs, widest)
    picked = align_up(np.minimum(knobs["index_slice"], case.index.length) * case.item_bytes)
    return np.maximum(tile, gather_bytes(case, knobs["index_slice"])), np.maximum(tile, picked)


def _transpose_slices(case: GatherCase, chip: Chip, table: Knobs) -> list[Amount]:
    """The tallest tile that fits, and shorter ones that align to sectors or spread over the banks.

    Any other short tile only adds waits.
    """
    spare = chip.ub_bytes - gather_bytes(case, _LEAST_INDEX_SLICE)
    room = min(chip.ub_bytes // 2, max(spare, (chip.ub_bytes - gather_bytes(case, 0)) // 2))
    y_row_bytes = align_up(table["carry_width"], TRANSPOSE_ROWS) * case.item_bytes
    index_row_bytes = np.maximum(align_up(table["index_carry_width"] * INDEX_BYTES), y_row_bytes)
    x_row_bytes = align_up(table["x_carry_width"] * case.item_bytes)
    longest = max(case.x.length, case.index.length)
    tallest: Amount = longest
    for length, row_bytes in ((case.x.length, x_row_bytes), (case.index.length, index_row_bytes)):
        fitting = align_down(room // row_bytes, TRANSPOSE_ROWS)
        tallest = np.minimum(tallest, np.where(fitting < length, fitting, longest))
    odd = [align_down(tallest - unit, 2 * unit) + unit for unit in (16, 32, 64)]
    sector = SECTOR_BYTES // case.item_bytes
    return [tallest, *odd, align_down(tallest, sector), align_down(tallest // 2, sector)]


def _index_slices(case: GatherCase, chip: Chip, table: Knobs) -> list[Amount]:
    """The fewest slices that fit, cut evenly, since even the last one is wrapped at full length."""
    item, length = case.item_bytes, case.index.length
    free = chip.ub_bytes - gather_bytes(case, 0)
    beside_tile = (free - _largest_tile_bytes(case, table, table["carry_width"])) // (
        2 * INDEX_BYTES
    )
    most = align_down(np.minimum(beside_tile, free // (2 * INDEX_BYTES + item)), 16)
    # An odd multiple of 64 indices puts the scratch in the other half of the bank groups.
    cuts = balanced(length, most, 16), balanced(length, most, 64) | 64
    return [np.minimum(cut, length) * (np.minimum(cut, length) <= most) for cut in cuts]


def _units(length: Amount, tile: Amount, unit: int) -> Amount:
    """The units in all tiles of a length, if each tile is padded to whole ones."""
    return length // tile * cdiv(tile, unit) + cdiv(length % tile, unit)


def _gathering(
    chip: Chip,
    fields: GatherElementsFields,
    operands: tuple[Operand, Operand, Operand],
    columns: int,
    sharing: Amount,
    strips: Amount,
) -> Phase:
    x, index, y = operands
    step = np.minimum(fields.transpose.index_slice, index.length)
    slices = cdiv(index.length, step)

    def copy(m: Operand, piece: Amount, pieces: Amount) -> Copy:
        calls, size_bytes = columns * pieces, columns * m.length * m.item_bytes
        start_grain = grain(m.slot_grain(fields, piece))
        return Copy(WORKSPACE, calls, calls, size_bytes, piece * m.item_bytes, start_grain)

    index_at = align_up(x.length * x.item_bytes)
    wraps = wrap_ops(chip, step, index_at, index_at + align_up(step * INDEX_BYTES))
    picks = over_tiles(index.length, step, lambda count: pick_ops(chip, count, x.item_bytes))
    return Phase(
        steps=columns / sharing * slices,
        sharing=sharing,
        loads=(copy(x, x.length, 1), copy(index, step, slices)),
        stores=(copy(y, step, slices),),
        vector=(wraps * slices + picks) * columns,
        chained=False,
        fills=strips,
    )


TRANSPOSED = Transposed()
