"""How the integer kernels lay a tile over a register's lanes, and the instructions that takes."""

from dataclasses import dataclass

import numpy as np

from cost_models.arith import BLOCK_BYTES, Amount, align_up, cdiv, larger
from cost_models.banks import lane_stride_cycles
from cost_models.instructions import Ops, conflicts, gather_lanes, ops, registers

ROWS_KEY, GATHER_KEY, SPLIT_KEY = 11000, 11001, 11002

# The kernel's own idea of the banks, by which it pads. Prices come from the chip's.
_BANK_LANES, _BANK_PERIOD_BYTES = 8, 512


def would_conflict(stride_bytes: Amount, groups: Amount) -> Amount:
    reach = stride_bytes * np.minimum(groups, _BANK_LANES)
    return (stride_bytes % BLOCK_BYTES == 0) & (reach % _BANK_PERIOD_BYTES == 0)


def row_ops(calls: Amount, count: Amount) -> Ops:
    """Independent adds over `count` registers in all, each loaded and stored whole."""
    return ops(vector_call=calls) + registers(count, arithmetic=2, loads=1, stores=1)


def serial_ops(calls: Amount, steps: Amount) -> Ops:
    """Steps of a running sum. Each add waits for the last, which hides the rest of a step."""
    return ops(vector_call=calls, vector_latency=steps)


@dataclass(frozen=True)
class Lanes:
    """Rows that are gathered, several to a register. Tile sizes may be arrays.

    A tile of several scans gives each a group of lanes. A tile of one long scan is cut into
    segments that get a group each, and a second pass joins them. Otherwise one group does it all.
    """

    rows: int
    columns: int
    item_bytes: int
    tile_m: Amount
    tile_r: Amount

    @property
    def row_bytes(self) -> int:
        return self.columns * self.item_bytes

    @property
    def groups(self) -> Amount:
        return larger(gather_lanes(self.item_bytes) // self.columns, 1)

    @property
    def is_segmented(self) -> Amount:
        return (self.tile_m == 1) & (self.groups > 1) & (self.tile_r > self.groups)

    def layout(self, *, exclusive: bool) -> tuple[Amount, Amount]:
        """The bytes from one scan of a tile to the next in UB, and whether one burst fills it."""
        size, whole = self.tile_r * self.row_bytes, self.tile_r == self.rows
        aligned, many = align_up(size), self.tile_m > 1
        stride = aligned + whole * (size - aligned)
        pad = many & would_conflict(stride, np.minimum(self.tile_m, self.groups))
        dense = many & whole & np.logical_not(pad | exclusive)
        return aligned + BLOCK_BYTES * pad + dense * (size - aligned), dense

    def segments(self, rows: Amount) -> tuple[Amount, Amount]:
        """How many segments a tile of these rows has, and their length. They may pass its end."""
        length = cdiv(rows, np.minimum(self.groups, rows))
        pad = would_conflict(length * self.row_bytes, cdiv(rows, length))
        length = np.minimum(length + pad * cdiv(BLOCK_BYTES, self.row_bytes), rows)
        return cdiv(rows, length), length

    def scan_ops(self, scans: Amount, rows: Amount, pitch_bytes: Amount) -> Ops:
        """One tile. A step gathers, adds, scatters and advances two indices."""
        cut, (count, length) = self.is_segmented, self.segments(rows)
        steps = np.where(cut, length, cdiv(scans, self.groups) * rows)[()]  # 0-d to a number
        busy = np.where(cut, count, np.minimum(scans, self.groups))
        stride = np.where(cut, length * self.row_bytes, pitch_bytes)
        meeting = cdiv(lane_stride_cycles(stride, self.groups) * busy, self.groups)
        joins = cut * count * (cdiv(length, count) + 1)
        setup = registers(15 + 10 * cut, arithmetic=2)
        # The memory barrier after each segment drains the pipe, as the end of a function does.
        serial = serial_ops(1 + cut * count, steps) + conflicts(2 * steps, meeting, hidden=2)
        return setup + serial + registers(joins, arithmetic=10)

    def offset_ops(self, calls: Amount, rows: Amount) -> Ops:
        """Adding one row to `rows` others."""
        return ops(vector_call=calls) + registers(cdiv(rows, self.groups), arithmetic=8)
