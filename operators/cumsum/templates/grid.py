"""What all templates share: M, R and N, each cut into blocks for cores and tiles for UB."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cost_models.arith import SECTOR_BYTES, Amount, align_up, bit_length, cdiv, grain, larger
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.errors import KernelFault
from cost_models.instructions import Ops, ops, registers
from cost_models.tensors import Array
from operators.cumsum.case import CumsumCase
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    fits_cores,
    shortened,
)


def _axis(number: int, label: str) -> Extent:
    return Extent(label, lambda case, *_: case.lengths[number])


def _block(number: int, label: str) -> Extent:
    name = f"block_{'mrn'[number]}"
    return Extent(label, lambda case, _, knobs: knobs.get(name, case.lengths[number]))


# The float and the integer templates each give these the fields of their own struct.
BLOCK_M = Knob(
    "block_m",
    "Scans that a core takes, of the M before the axis",
    kind=Kind.SPLIT,
    extent=_axis(0, "the scans"),
)
BLOCK_R = Knob(
    "block_r",
    "Rows that a core takes, of the R along the axis",
    kind=Kind.SPLIT,
    extent=_axis(1, "the scan axis"),
)
BLOCK_N = Knob(
    "block_n",
    "Columns that a core takes, of the N after the axis",
    kind=Kind.SPLIT,
    extent=_axis(2, "the columns"),
)
TILE_M = Knob("tile_m", "Scans in a UB tile", extent=_block(0, "a core's scans"))
TILE_R = Knob("tile_r", "Rows in a UB tile", extent=_block(1, "a core's rows"))
TILE_N = Knob("tile_n", "Columns in a UB tile", extent=_block(2, "a core's columns"))


def log2_up(count: Amount) -> Amount:
    return bit_length(larger(count - 1, 0))


def power_up(count: Amount) -> Amount:
    return 1 << log2_up(count)


def power_down(count: Amount) -> Amount:
    """The largest power of two up to a count, or 0."""
    return power_up(count + 1) // 2


@dataclass(frozen=True)
class AxisCut:
    """One axis, for one tiling or a table. The last block, and a block's last tile, are short."""

    length: int
    block: Amount
    tile: Amount

    @cached_property
    def blocks(self) -> Amount:
        return cdiv(self.length, self.block)

    @cached_property
    def last_block(self) -> Amount:
        return self.length - (self.blocks - 1) * self.block

    @cached_property
    def steps(self) -> Amount:
        """The tiles of a full block."""
        return cdiv(self.block, self.tile)

    @cached_property
    def tiles(self) -> Amount:
        """The tiles of all blocks."""
        return (self.blocks - 1) * self.steps + cdiv(self.last_block, self.tile)

    @property
    def sizes(self) -> tuple[tuple[Amount, Amount], ...]:
        """Each size of tile in a full block, with how many have it."""
        return (self.tile, self.steps - 1), (self.block - (self.steps - 1) * self.tile, 1)

    def shrunk(self, blocks: int, tiles: int) -> "AxisCut":
        """At most this many blocks of this many full tiles, with both remainders kept."""
        block, last = (shortened(size, self.tile, tiles) for size in (self.block, self.last_block))
        last -= self.tile * (last > block)
        return AxisCut((min(self.blocks, blocks) - 1) * block + last, block, self.tile)


class ScanGrid(NamedTuple):
    m: AxisCut
    r: AxisCut
    n: AxisCut

    @staticmethod
    def of(case: CumsumCase, knobs: Knobs) -> "ScanGrid":
        """Where a template lacks a knob, a core takes the whole axis, and a tile one whole row."""
        m, r, n = case.lengths
        return ScanGrid(
            AxisCut(m, knobs.get("block_m", m), knobs.get("tile_m", 1)),
            AxisCut(r, knobs.get("block_r", r), knobs["tile_r"]),
            AxisCut(n, knobs.get("block_n", n), knobs.get("tile_n", n)),
        )

    @property
    def cores(self) -> Amount:
        return self.m.blocks * self.r.blocks * self.n.blocks

    @property
    def scans(self) -> Amount:
        """How often the busiest core starts down R."""
        return self.m.steps * self.n.steps

    @property
    def sharing(self) -> Amount:
        m, r, n = (cut.length / cut.block for cut in self)
        return m * r * n

    def rules(self, chip: Chip) -> Iterator[Rule]:
        for axis, cut in zip("mrn", self, strict=True):
            yield at_most(f"block_{axis}", cut.block, cut.length)
            message = f"tile_{axis} is {{}}, over block_{axis}, which is {{}}"
            yield Rule(cut.tile <= cut.block, message, (cut.tile, cut.block))
        yield fits_cores(self.cores, chip)


def smaller_cases(case: CumsumCase, knobs: Knobs) -> Iterator[tuple[CumsumCase, Knobs]]:
    """Scans and columns go first. Cores on R go last, as their number shapes the carries."""
    grid = ScanGrid.of(case, knobs)
    for blocks, tiles, r_blocks, r_tiles in ((3, 2, grid.r.blocks, 5), (2, 1, 5, 3), (2, 1, 2, 2)):
        m, n = grid.m.shrunk(blocks, tiles), grid.n.shrunk(blocks, tiles)
        r = grid.r.shrunk(r_blocks, r_tiles)
        fewer = {"block_m": m.block, "block_r": r.block, "block_n": n.block}
        small = case.with_lengths(m.length, r.length, n.length)
        yield small, {name: fewer.get(name, value) for name, value in knobs.items()}


def row_copies(case: CumsumCase, grid: ScanGrid, first_rows: Amount) -> tuple[Copy, Copy]:
    """The loads and stores of tiles that move a burst for each row, and a copy for each scan.

    An exclusive scan's first tile, of `first_rows`, loads one row fewer, which may leave none.
    """
    m, r, n = grid
    item, strips = case.item_bytes, m.length * n.tiles
    start = grain(n.length * item, n.block * item, n.tile * item)

    def copy(tensor: str, tiles: Amount, rows: int) -> Copy:
        size_bytes = m.length * rows * n.length * item
        return Copy(tensor, strips * tiles, strips * rows, size_bytes, n.tile * item, start)

    load = copy("x", r.tiles - case.exclusive * (first_rows == 1), r.length - case.exclusive)
    return load, copy("y", r.tiles, r.length)


def working_sets(grid: ScanGrid, item_bytes: int, *, burst_a_row: bool = True) -> dict[str, Amount]:
    """What L2 must hold between two touches of a line of x, and of y.

    Short rows share a line with the next burst, and a strip of columns shares its edges with the
    next strip. A carry between cores comes back to y only after all of it is written. Where bursts
    are under half a sector, though, most touches are still a neighbouring burst's.
    """
    m, r, n = grid
    rows = np.where(n.steps > 1, r.block, r.tile)
    near = grid.cores * m.tile * rows * np.minimum(n.length, n.tile * 2) * item_bytes
    short = burst_a_row and n.length * item_bytes < SECTOR_BYTES // 2
    whole = m.length * r.length * n.length * item_bytes
    return {"x": near, "y": near if short else near + (whole - near) * (r.blocks > 1)}


def padded(columns: Amount, item_bytes: int) -> Amount:
    """The elements that a row takes in UB, where every burst starts a block."""
    return align_up(columns * item_bytes) // item_bytes


def clear(values: Array) -> None:
    values[...] = 0


def fill_ops(calls: Amount, count: Amount) -> Ops:
    """Vector functions that clear `count` registers of UB in all."""
    return ops(vector_call=calls) + registers(count, stores=1)


def require(holds: object, problem: str) -> None:
    """Fault on fields with which the device would go on, and write wrong values."""
    if not holds:
        raise KernelFault(problem)
