"""What the two float templates share: keys, the split over cores, and the carry between them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import Amount, align_down, cdiv
from cost_models.chip import Chip
from cost_models.emulator import Core
from cost_models.tensors import numpy_dtype
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import AxisTiles, Blocks, FloatFields
from operators.cumsum.templates.floats import rounds
from operators.cumsum.templates.floats.block import LANES, SUM_BYTES, CoreBlock, Share, View
from operators.cumsum.templates.grid import (
    AxisCut,
    ScanGrid,
    log2_up,
    power_up,
    require,
    smaller_cases,
    working_sets,
)
from operators.knobs import Knobs, Rule, at_most, branch, select
from operators.template import Template
from operators.tiling import Tiling

# A key is the sum of a scan's own key and of the carries that it needs.
ONE_WAY_KEY, TWO_WAY_KEY, TILED, SPLIT = 1001, 1002, 10, 100
FLOAT_KEYS = tuple(
    scan + carries
    for carries in (0, TILED, SPLIT, SPLIT + TILED)
    for scan in (ONE_WAY_KEY, TWO_WAY_KEY)
)

CARRY_ROWS_BYTES = 8192
CARRY_TABLES_BYTES = 8192 + 512
CARRY_BYTES = CARRY_ROWS_BYTES + CARRY_TABLES_BYTES
"""What the vendor sets aside for the carry between tiles. Built tilings leave the same."""


def is_split(key: int) -> bool:
    return key // SPLIT % 10 == 1


def is_tiled(key: int) -> bool:
    return key // TILED % 10 == 1


def input_bytes(free_bytes: Amount, item_bytes: int) -> Amount:
    """The input buffer. A 16-bit one leaves twice its size for its float32 copy."""
    return free_bytes if item_bytes == SUM_BYTES else align_down(free_bytes // 3)


def r_splits(case: CumsumCase, chip: Chip) -> Knobs | None:
    """Every split of R over cores, or None if there are too many scans to have two cores each."""
    m, r, n = case.lengths
    team_cores = chip.cores // (m * cdiv(n, LANES))
    even = [cdiv(r, cores) for cores in range(2, min(team_cores, rounds.MAX_R_CORES) + 1)]
    if not even or r == 1:
        return None
    # Blocks of a power of two fill their Sklansky stages and their folds.
    table = branch({"block_m": 1}, "block_r", [*even, *map(power_up, even)])
    table = select(table, table["block_r"] < r)
    spare = team_cores - cdiv(r, table["block_r"])
    table = branch(table, "spare_cores", [0, spare // 2, spare], least=0)
    # Each chunk waits for a load and a store, so the largest chunk is the best.
    return {**table, "chunk_bytes": rounds.documented_chunk_bytes(case, chip, table["block_r"])}


def whole_r(case: CumsumCase, chip: Chip) -> Knobs:
    """The knobs of a tiling that has no carry between cores."""
    chunk_bytes = max(rounds.largest_chunk_bytes(case.item_bytes, chip), 1)
    return {"block_r": case.lengths[1], "spare_cores": 0, "chunk_bytes": chunk_bytes}


class FloatScan(Template[CumsumCase, FloatFields]):
    """A scan supplies what happens inside one core's block."""

    key: int

    @abstractmethod
    def tile_rules(
        self, case: CumsumCase, chip: Chip, grid: ScanGrid, knobs: Knobs
    ) -> Iterable[Rule]: ...

    @abstractmethod
    def with_tiles(self, f: FloatFields, case: CumsumCase, chip: Chip, knobs: Knobs) -> FloatFields:
        """Add the buffer sizes and folds."""

    @abstractmethod
    def recover_tiles(self, f: FloatFields) -> Knobs: ...

    @abstractmethod
    def phase(self, case: CumsumCase, grid: ScanGrid, knobs: Knobs) -> Phase: ...

    @abstractmethod
    def scan(self, view: View, block: CoreBlock, levels: int | None) -> None:
        """Scan a block. `levels` counts the carry rows, in the keys that carry between tiles."""

    def rules(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield Rule(case.is_float, "it takes float types, not {}", (case.dtype,))
        grid = ScanGrid.of(case, knobs)
        yield from grid.rules(chip)
        for cut in grid:
            yield at_most("the number of tiles in a block", cut.steps, 2**31 - 1)
        yield from rounds.rules(case, chip, grid, knobs)
        yield from self.tile_rules(case, chip, grid, knobs)

    def build(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Tiling[FloatFields]:
        m, r, n = grid = ScanGrid.of(case, knobs)
        f = FloatFields(
            *case.lengths,
            exclusive=case.exclusive,
            reverse=case.reverse,
            scanning_cores=grid.cores,
            carry_bytes=CARRY_ROWS_BYTES,
            n_cores=n.blocks,
            r_cores=r.blocks,
            m_fold=1,
            m_blocks=_blocks(m),
            r_blocks=_blocks(r),
            n_blocks=_blocks(n),
            m_tiles=axis_tiles(m),
            r_tiles=axis_tiles(r),
            n_tiles=axis_tiles(n),
        )
        f, key = self.with_tiles(f, case, chip, knobs), self.key + TILED * (r.steps > 1)
        block_dim = rounds.block_dim(grid, knobs)
        if r.blocks == 1:
            return Tiling(key, block_dim, chip.sys_workspace, f)
        f = rounds.with_rounds(f, r, knobs, case.item_bytes)
        return Tiling(key + SPLIT, block_dim, chip.sys_workspace, f, schedule_mode=1)

    def recover(self, case: CumsumCase, chip: Chip, tiling: Tiling[FloatFields]) -> Knobs:
        f = tiling.struct
        m, r, _ = grid_of(f)
        knobs = {**whole_r(case, chip), "block_m": m.block, "block_r": r.block, "tile_r": r.tile}
        if is_split(tiling.tiling_key):
            knobs |= {"spare_cores": max(f.team_cores - f.r_cores, 0), "chunk_bytes": f.chunk_bytes}
        return {**knobs, **self.recover_tiles(f)}

    def work(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Work:
        grid = ScanGrid.of(case, knobs)
        phases = [self.phase(case, grid, knobs)]
        if np.any(grid.r.blocks > 1):
            phases.append(rounds.phase(case, grid, knobs))
        return Work(
            rounds.block_dim(grid, knobs),
            tuple(phases),
            working_set_bytes=working_sets(grid, case.item_bytes),
            barriers=log2_up(grid.r.blocks),
        )

    def kernel(self, core: Core, key: int, fields: FloatFields, dtype: str) -> Iterator[None]:
        f, view = fields, View(core, fields, numpy_dtype(dtype))
        require(dtype.startswith(("float", "bfloat")), f"key {key} is not built for {dtype}")
        if core.index == 0:
            for tensor, size_bytes in working_sets(grid_of(f), view.item_bytes).items():
                core.working_set(tensor, int(size_bytes))
        rest, n_block = divmod(core.index, f.n_blocks.count)
        m_block, r_block = divmod(rest, f.r_blocks.count)
        if key == ONE_WAY_KEY or core.index < f.scanning_cores:
            require(m_block < f.m_blocks.count, f"core {core.index} scans a block past the last")
            m, r, n = block = CoreBlock(
                Share.of(m_block, f.m_blocks, f.m_tiles),
                Share.of(r_block, f.r_blocks, f.r_tiles),
                Share.of(n_block, f.n_blocks, f.n_tiles),
            )
            for _ in core.alike(m.is_last, r.is_last, n.is_last, f.exclusive and r_block == 0):
                self.scan(view, block, log2_up(r.tiles.count) if is_tiled(key) else None)
        elif key == ONE_WAY_KEY + TILED + SPLIT:
            return  # this key's idle cores leave without meeting the barriers
        if is_split(key):
            yield from rounds.kernel(view)

    def smaller(
        self, case: CumsumCase, chip: Chip, knobs: Knobs
    ) -> Iterable[tuple[CumsumCase, Knobs]]:
        return smaller_cases(case, knobs)


def _blocks(cut: AxisCut) -> Blocks:
    return Blocks(cut.blocks, cut.block * (cut.blocks > 1), cut.last_block)


def axis_tiles(cut: AxisCut) -> AxisTiles:
    blocks = _blocks(cut)
    return AxisTiles(rounds.split(blocks.size, cut.tile), rounds.split(blocks.last, cut.tile))


def grid_of(f: FloatFields) -> ScanGrid:
    """The grid that the fields describe, read from the first block of each axis."""

    def cut(length: int, blocks: Blocks, tiles: AxisTiles) -> AxisCut:
        first = Share.of(0, blocks, tiles)
        return AxisCut(length, first.length, first.tiles.size or first.tiles.last or 1)

    return ScanGrid(
        cut(f.m, f.m_blocks, f.m_tiles),
        cut(f.r, f.r_blocks, f.r_tiles),
        cut(f.n, f.n_blocks, f.n_tiles),
    )
