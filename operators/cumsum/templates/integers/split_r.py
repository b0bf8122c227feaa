"""Key 11002: an integer scan with R over the cores, and a second pass that joins their blocks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import REPEAT_BYTES, Amount, align_up, cdiv, grain, smaller
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.instructions import Ops, gather_lanes, over_tiles
from operators.cumsum.case import CumsumCase
from operators.cumsum.templates.grid import ScanGrid
from operators.cumsum.templates.integers.knobs import (
    BLOCK_R,
    TILE_M,
    TILE_N,
    TILE_R,
)
from operators.cumsum.templates.integers.lanes import SPLIT_KEY, row_ops, serial_ops
from operators.cumsum.templates.integers.template import (
    GATHERS,
    ROWS,
    GatherScan,
    IntegerScan,
    RowScan,
    lanes_of,
    shares_of,
)
from operators.knobs import Knobs, Rule, branch, select

MAX_JOIN_TILES = 2**16 - 1
"""The second pass appears to count a core's tiles in 16 bits."""


class SplitR(IntegerScan):
    """The first pass goes by rows if they fill a gather's lanes, and by gathers otherwise."""

    name = "split_r"
    key = SPLIT_KEY
    knobs = (BLOCK_R, TILE_N, TILE_M, TILE_R)

    def by_rows(self, case: CumsumCase) -> bool:
        return case.lengths[2] >= gather_lanes(case.item_bytes)

    def _first_pass(self, case: CumsumCase) -> RowScan | GatherScan:
        return ROWS if self.by_rows(case) else GATHERS

    def space(self, case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
        m, r, n = case.lengths
        width = min(n, REPEAT_BYTES // case.item_bytes)  # narrower strips only add barriers
        # Where M or N has work for every core, a second pass and a barrier a strip cannot pay.
        if case.is_float or max(m, cdiv(n, width)) >= chip.cores:
            return
        table = branch({"tile_n": width, "tile_m": 1}, "block_r", shares_of(r, chip))
        table = self._first_pass(case).with_tiles(case, chip, table)
        table = {**table, "block_r": align_up(table["block_r"], table["tile_r"])}
        yield select(table, table["block_r"] // table["tile_r"] <= MAX_JOIN_TILES)

    def tile_rules(self, case: CumsumCase, grid: ScanGrid) -> Iterator[Rule]:
        m, r, n = grid
        yield Rule(r.blocks > 1, "block_r is {}, which leaves R on one core", (r.block,))
        least = smaller(n.length, gather_lanes(case.item_bytes))
        most = REPEAT_BYTES // case.item_bytes
        message = "tile_n is {}, outside {} to {}"
        yield Rule((least <= n.tile) & (n.tile <= most), message, (n.tile, least, most))
        if self.by_rows(case):
            yield Rule(m.tile == 1, "rows this wide need tile_m 1, not {}", (m.tile,))
        yield from self._first_pass(case).tile_rules(case, grid)

    def tile_bytes(self, case: CumsumCase, grid: ScanGrid) -> Amount:
        totals_bytes = grid.r.blocks * align_up(grid.n.tile * case.item_bytes)
        return np.maximum(self._first_pass(case).tile_bytes(case, grid), totals_bytes)

    def scan_work(
        self, case: CumsumCase, grid: ScanGrid, first_rows: Amount
    ) -> tuple[Copy, Copy, Ops]:
        return self._first_pass(case).scan_work(case, grid, first_rows)

    def work(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Work:
        first, grid = super().work(case, chip, knobs), ScanGrid.of(case, knobs)
        phases = (*first.phases, _totals(case, grid), self._offsets(case, grid))
        return replace(first, phases=phases, barriers=1 + grid.m.length * grid.n.tiles)

    def _offsets(self, case: CumsumCase, grid: ScanGrid) -> Phase:
        """Every core but the scan's first rewrites its block, one strip of one scan at a time."""
        m, r, n = grid
        item, strips = case.item_bytes, m.length * n.tiles
        first = r.last_block if case.reverse else r.block
        rows, calls = r.length - first, strips * (r.tiles - cdiv(first, r.tile))
        row_bytes, longest = n.length * item, np.minimum(r.block, rows)
        size_bytes, steps = m.length * rows * row_bytes, cdiv(longest, r.tile)
        if self.by_rows(case):
            start = grain(row_bytes, n.tile * item)
            copy = Copy("y", calls, strips * rows, size_bytes, n.tile * item, start)
            vector = row_ops(steps, longest)
        else:
            start = grain(r.length * row_bytes, r.tile * row_bytes)
            copy = Copy("y", calls, calls, size_bytes, r.tile * row_bytes, start)
            vector = over_tiles(longest, r.tile, partial(lanes_of(case, grid).offset_ops, 1))
        sharing = rows / longest
        vector *= strips * sharing
        return Phase(strips * steps, sharing, (copy,), (copy,), vector, chained=False, fills=strips)


def _totals(case: CumsumCase, grid: ScanGrid) -> Phase:
    """Before that, it loads and sums the last row of each core before it."""
    m, r, n = grid
    item, strips, others = case.item_bytes, m.length * n.tiles, r.blocks - 1
    pairs, start = r.blocks * others // 2, grain(n.length * item, n.tile * item)
    size_bytes = m.length * pairs * n.length * item
    copy = Copy("y", strips * others, strips * pairs, size_bytes, n.tile * item, start)
    sharing = r.blocks / 2
    return Phase(strips, sharing, (copy,), vector=serial_ops(1, others) * (strips * sharing))


SPLIT_R = SplitR()
