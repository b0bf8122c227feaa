"""Key 1's kernel: strips of columns go through the workspace, where each column is contiguous."""

from typing import NamedTuple

import numpy as np

from cost_models.arith import BLOCK_BYTES, Amount, align_up, cdiv
from cost_models.copies import SHARED_SPAN_BYTES
from cost_models.emulator import Core, Pipe, Pointer
from cost_models.errors import KernelFault
from cost_models.instructions import MAX_REPEATS, TRANSPOSE_ROWS, Ops, ops, transposition
from cost_models.tensors import WORKSPACE, Array, bits_dtype
from operators.gather_elements.case import INDEX_BYTES
from operators.gather_elements.fields import GatherElementsFields
from operators.gather_elements.templates.grouping import Grouping
from operators.gather_elements.templates.lookup import pick, wrap


class Operand(NamedTuple):
    """x, the index or y: gather axis by columns in its tensor, and transposed in the workspace."""

    tensor: str
    length: int
    columns: int
    item_bytes: int
    carry_width: Amount
    """Columns in a tile."""
    slot_offset_bytes: Amount

    def tensor_grain(
        self, fields: GatherElementsFields, widest: Amount, start_bits: Amount
    ) -> Amount:
        """Bits whose lowest is the alignment of every tile's start in the tensor."""
        steps = [w * (widest > w) for w in (fields.transpose.carry_width, self.carry_width)]
        return (self.columns | start_bits | steps[0] | steps[1]) * self.item_bytes

    def sharers(self, fields: GatherElementsFields, widest: Amount) -> Amount:
        """A group's cores walk down their columns in step, so narrow shares meet in one span."""
        neighbours = np.maximum(SHARED_SPAN_BYTES / (widest * self.item_bytes), 1)
        return np.minimum(neighbours, fields.grouping.former_cores)

    def slot_grain(self, fields: GatherElementsFields, step: Amount) -> Amount:
        """The same in the workspace, for pieces of `step` elements."""
        pieces = (self.length | step * (self.length > step)) * self.item_bytes
        return fields.transpose.slot_bytes | self.slot_offset_bytes | pieces


def operands_of(
    fields: GatherElementsFields, item_bytes: int, slot_columns: Amount
) -> tuple[Operand, Operand, Operand]:
    """x, the index and y. In the workspace y overwrites the index, which follows x."""
    f, t = fields.grouping, fields.transpose
    after_x = slot_columns * align_up(f.x_length * item_bytes, INDEX_BYTES)
    return (
        Operand("x", f.x_length, f.x_columns, item_bytes, t.x_carry_width, 0),
        Operand("index", f.length, f.columns, INDEX_BYTES, t.index_carry_width, after_x),
        Operand("y", f.length, f.columns, item_bytes, t.carry_width, after_x),
    )


def tile_bytes(rows: Amount, columns: Amount, item_bytes: int) -> Amount:
    """What a transposition touches on each side."""
    return align_up(rows, TRANSPOSE_ROWS) * align_up(columns * item_bytes)


def address_ops(calls: Amount) -> Ops:
    """The scalar unit lists 16 source and 16 destination blocks for each call."""
    return ops(scalar_op=2 * TRANSPOSE_ROWS * calls)


def run(core: Core, fields: GatherElementsFields, item_bytes: int) -> None:
    f, t = fields.grouping, fields.transpose
    grouping = Grouping.read(f, f)
    rows, share = grouping.place(core.index)
    row_count, widest = rows.stop - rows.start, share.stop - share.start
    buffers = core.allocate("in", t.in_bytes), core.allocate("out", t.out_bytes)
    for _ in core.alike(row_count, widest):
        slot = core.gm[WORKSPACE].at(core.index * t.slot_bytes).window(t.slot_bytes)
        strip = _Strip(core, fields, *buffers, slot, widest, grouping.start_bits)
        x, index, y = operands_of(
            fields, item_bytes, min(t.carry_width, max(f.former_wide, f.tail_wide))
        )
        for turn in core.loop(row_count):
            for start, width in core.tiles(widest, t.carry_width):
                corner = rows.start + turn, share.start + start
                # x has no step for columns left over by its own carry width.
                x_width = x.carry_width if width == t.carry_width else min(x.carry_width, width)
                strip.transpose_in(x, corner, width - width % x_width, x_width)
                strip.transpose_in(index, corner, width, index.carry_width)
                core.wait(Pipe.MTE2, after=Pipe.MTE3)
                for column in core.loop(width):
                    strip.gather(x, index, y, column)
                core.wait(Pipe.MTE2, after=Pipe.MTE3)
                strip.transpose_out(y, corner, width)


class _Strip(NamedTuple):
    """The three phases of a strip, on one core."""

    core: Core
    fields: GatherElementsFields
    inner: Pointer
    outer: Pointer
    slot: Pointer
    widest: int
    start_bits: int

    def transpose_in(
        self, m: Operand, corner: tuple[int, int], width: int, tile_width: int
    ) -> None:
        core, item, step = self.core, m.item_bytes, self.fields.transpose.transpose_slice
        gm_grain = m.tensor_grain(self.fields, self.widest, self.start_bits)
        for column, columns in core.tiles(width, tile_width):
            for position, height in core.tiles(m.length, step):
                core.load(
                    self.inner,
                    self._in_tensor(m, corner, position, column),
                    columns * item,
                    height,
                    pitch_bytes=m.columns * item,
                    grain_bytes=gm_grain,
                    sharers=m.sharers(self.fields, self.widest),
                )
                self._transpose(height, columns, item)
                core.store(
                    self._in_slot(m, column, position),
                    self.outer,
                    height * item,
                    columns,
                    pitch_bytes=m.length * item,
                    ub_pitch_bytes=align_up(height, TRANSPOSE_ROWS) * item,
                    grain_bytes=m.slot_grain(self.fields, step),
                )

    def gather(self, x: Operand, index: Operand, y: Operand, column: int) -> None:
        core, fields, item = self.core, self.fields, x.item_bytes
        step = min(index.length, fields.transpose.index_slice)
        values = self.inner.at(align_up(x.length * item))
        scratch = values.at(align_up(step * INDEX_BYTES))
        x_grain = x.slot_grain(fields, x.length)
        core.load(self.inner, self._in_slot(x, column, 0), x.length * item, grain_bytes=x_grain)
        for start, count in core.tiles(index.length, step):
            source, target = self._in_slot(index, column, start), self._in_slot(y, column, start)
            core.load(
                values, source, count * INDEX_BYTES, grain_bytes=index.slot_grain(fields, step)
            )
            wrap(core, values, scratch, step, x.length)
            pick(core, self.outer, self.inner, values, count, item)
            core.store(target, self.outer, count * item, grain_bytes=y.slot_grain(fields, step))

    def transpose_out(self, y: Operand, corner: tuple[int, int], width: int) -> None:
        core, item, step = self.core, y.item_bytes, self.fields.transpose.transpose_slice
        for position, height in core.tiles(y.length, step):
            core.load(
                self.inner,
                self._in_slot(y, 0, position),
                height * item,
                width,
                pitch_bytes=y.length * item,
                grain_bytes=y.slot_grain(self.fields, step),
            )
            self._transpose(width, height, item)
            core.store(
                self._in_tensor(y, corner, position, 0),
                self.outer,
                width * item,
                height,
                pitch_bytes=y.columns * item,
                ub_pitch_bytes=align_up(width, TRANSPOSE_ROWS) * item,
                grain_bytes=y.tensor_grain(self.fields, self.widest, self.start_bits),
                sharers=y.sharers(self.fields, self.widest),
            )

    def _transpose(self, rows: int, columns: int, item_bytes: int) -> None:
        """Transpose the whole padded tile from `in` to `out`, 16 rows to a call."""
        calls, blocks = cdiv(rows, TRANSPOSE_ROWS), cdiv(columns * item_bytes, BLOCK_BYTES)
        if blocks > MAX_REPEATS:
            raise KernelFault(f"a transposition takes {blocks} repeats; the limit is {MAX_REPEATS}")

        def flip(out: Array, tile: Array) -> None:
            padded_rows = calls * TRANSPOSE_ROWS
            out.reshape(-1, padded_rows)[...] = tile.reshape(padded_rows, -1).T

        elements, bits = tile_bytes(rows, columns, item_bytes) // item_bytes, bits_dtype(item_bytes)
        self.core.scalar(address_ops(calls))
        self.core.vector(
            transposition(self.core.chip, rows, columns, item_bytes, calls, calls * blocks),
            flip,
            [self.outer.span(bits, elements)],
            [self.inner.span(bits, elements)],
            {"transposes": calls, "transpose_repeats": calls * blocks},
        )

    def _in_tensor(
        self, m: Operand, corner: tuple[int, int], position: int, column: int
    ) -> Pointer:
        row, first_column = corner
        element = (row * m.length + position) * m.columns + first_column + column
        return self.core.gm[m.tensor].at(element * m.item_bytes)

    def _in_slot(self, m: Operand, column: int, position: int) -> Pointer:
        return self.slot.at(m.slot_offset_bytes + (column * m.length + position) * m.item_bytes)
