"""Keys 11000 and 11001: a serial scan by whole rows, or by gathers."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import (
    BLOCK_BYTES,
    REPEAT_BYTES,
    SECTOR_BYTES,
    Amount,
    align_down,
    align_up,
    cdiv,
    grain,
    larger,
    where,
)
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import Core
from cost_models.instructions import NOTHING, Ops, gather_lanes
from cost_models.tensors import ITEM_BYTES
from operators.cumsum.case import TOLERANCES, CumsumCase
from operators.cumsum.fields import IntegerFields
from operators.cumsum.templates.grid import (
    ScanGrid,
    fill_ops,
    require,
    row_copies,
    smaller_cases,
    working_sets,
)
from operators.cumsum.templates.integers import kernel
from operators.cumsum.templates.integers.knobs import (
    BLOCK_M,
    BLOCK_N,
    TILE_M,
    TILE_N,
    TILE_R,
)
from operators.cumsum.templates.integers.lanes import GATHER_KEY, ROWS_KEY, Lanes, serial_ops
from operators.knobs import (
    Knobs,
    Rule,
    at_most,
    balanced,
    branch,
    fits_ub,
    ladder,
    useful_cores,
)
from operators.template import Template
from operators.tiling import Tiling

SEGMENT_SLACK_BYTES = 2048
"""The segments of a tile may run this far past its end."""
_MAX_BUFFER_ITEMS = 65280  # 8-bit gathers have 16-bit indices
_PARTS = (1, 2, 3, 4, 8, 16)


def vendor_buffer_items(case: CumsumCase, chip: Chip) -> int:
    return int(min(align_down(chip.ub_bytes // 4) // case.item_bytes, _MAX_BUFFER_ITEMS))


def _largest_buffer_bytes(case: CumsumCase, chip: Chip) -> int:
    """Input and output, beside the offset row and two registers that the gathers set aside."""
    half = align_down((chip.ub_bytes - 3 * REPEAT_BYTES) // 2)
    return int(min(half, _MAX_BUFFER_ITEMS * case.item_bytes))


class IntegerScan(Template[CumsumCase, IntegerFields]):
    key: int

    @abstractmethod
    def tile_rules(self, case: CumsumCase, grid: ScanGrid) -> Iterable[Rule]: ...

    @abstractmethod
    def tile_bytes(self, case: CumsumCase, grid: ScanGrid) -> Amount: ...

    @abstractmethod
    def scan_work(
        self, case: CumsumCase, grid: ScanGrid, first_rows: Amount
    ) -> tuple[Copy, Copy, Ops]:
        """All loads and stores, and the busiest core's instructions."""

    def by_rows(self, case: CumsumCase) -> bool:
        return self.key == ROWS_KEY

    def rules(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield Rule(not case.is_float, "it takes integer types, not {}", (case.dtype,))
        grid = ScanGrid.of(case, knobs)
        yield from grid.rules(chip)
        yield Rule(sum(cut.blocks > 1 for cut in grid) <= 1, "only one axis can go over the cores")
        for axis, cut in zip("mrn", grid, strict=True):
            message = f"block_{axis} is {{}}, not a multiple of tile_{axis}, which is {{}}"
            yield Rule(
                (cut.blocks == 1) | (cut.block % cut.tile == 0), message, (cut.block, cut.tile)
            )
        yield from self.tile_rules(case, grid)
        yield fits_ub(align_up(self.tile_bytes(case, grid)), _largest_buffer_bytes(case, chip))

    def build(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Tiling[IntegerFields]:
        m, r, n = grid = ScanGrid.of(case, knobs)
        split, m_stride = r.blocks > 1, r.length * n.length
        stride = where(split, r.block * n.length, where(n.blocks > 1, n.block, m.block * m_stride))
        items = larger(
            vendor_buffer_items(case, chip),
            align_up(self.tile_bytes(case, grid)) // case.item_bytes,
        )
        f = IntegerFields(
            *(self.key, case.exclusive, case.reverse, split, items, grid.cores, stride),
            *(m.block, m.last_block, m.tile, m_stride),
            *(r.block, r.last_block, r.tile, n.length),
            *(n.block, n.last_block, n.tile),
        )
        return Tiling(self.key, grid.cores, chip.sys_workspace, f, where(split, 1, 0))

    def recover(self, case: CumsumCase, chip: Chip, tiling: Tiling[IntegerFields]) -> Knobs:
        grid = kernel.grid_of(tiling.struct, by_rows=self.by_rows(case))
        sizes: dict[str, int] = {}
        for axis, cut in zip("mrn", grid, strict=True):
            sizes |= {f"block_{axis}": cut.block, f"tile_{axis}": cut.tile}
        return {knob.name: sizes[knob.name] for knob in self.knobs}

    def work(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Work:
        grid = ScanGrid.of(case, knobs)
        r, scans, sharing = grid.r, grid.scans, grid.sharing
        first_rows = np.minimum(r.tile, r.last_block) if case.reverse else r.tile
        load, store, vector = self.scan_work(case, grid, first_rows)
        phase = Phase(
            scans * r.steps,
            sharing,
            (load,),
            (store,),
            vector * sharing,
            chained=False,
            fills=scans,
        )
        sets = working_sets(grid, case.item_bytes, burst_a_row=self.by_rows(case))
        return Work(grid.cores, (phase,), working_set_bytes=sets)

    def kernel(self, core: Core, key: int, fields: IntegerFields, dtype: str) -> Iterator[None]:
        require(dtype not in TOLERANCES, f"key {key} is not built for {dtype}")
        return kernel.kernel(core, key, fields, ITEM_BYTES[dtype])

    def smaller(
        self, case: CumsumCase, chip: Chip, knobs: Knobs
    ) -> Iterable[tuple[CumsumCase, Knobs]]:
        return smaller_cases(case, knobs)


def shares_of(length: int, chip: Chip) -> list[int]:
    return [cdiv(length, cores) for cores in useful_cores(length, chip)]


def with_tile_r(case: CumsumCase, table: Knobs, most: Amount) -> Knobs:
    """Even tiles, from the largest to a sixteenth of it: smaller ones only add waits."""
    _, r, n = case.lengths
    share = table.get("block_r", r)
    most = np.minimum(most, share)
    sizes = [most, *(balanced(share, cdiv(most, parts)) for parts in _PARTS)]
    sector_rows = SECTOR_BYTES // grain(n * case.item_bytes)
    sizes += [np.minimum(align_up(size, sector_rows), r) for size in sizes[1:3]]
    return branch(table, "tile_r", sizes)


class RowScan(IntegerScan):
    """Row by row, a register at a time."""

    name = "rows"
    key = ROWS_KEY
    knobs = (BLOCK_M, BLOCK_N, TILE_N, TILE_R)

    def space(self, case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
        if case.is_float:
            return
        (m, _, n), item = case.lengths, case.item_bytes
        whole, room = {"block_m": m, "block_n": n}, _largest_buffer_bytes(case, chip)
        # Strips are whole sectors, unless narrower ones are what gives each core a strip.
        sector = SECTOR_BYTES // item
        widths = [sector * count for count in ladder(max(room // SECTOR_BYTES, 1))]
        table = branch(whole, "block_m", shares_of(m, chip))
        tables = [branch(table, "tile_n", [min(width, n) for width in widths])]
        shares = {
            align_up(share, k // item)
            for share in shares_of(n, chip)
            for k in (BLOCK_BYTES, SECTOR_BYTES)
        }
        if shares := {share for share in shares if share < n}:
            table = branch(whole, "block_n", shares)
            share = table["block_n"]
            table = branch(
                table,
                "tile_n",
                [np.minimum(balanced(share, width, sector), share) for width in widths],
            )
            tables.append(
                {**table, "block_n": np.minimum(align_up(table["block_n"], table["tile_n"]), n)}
            )
        for table in tables:
            yield self.with_tiles(case, chip, table)

    def with_tiles(self, case: CumsumCase, chip: Chip, table: Knobs) -> Knobs:
        row_bytes = align_up(table["tile_n"] * case.item_bytes)
        return with_tile_r(case, table, _largest_buffer_bytes(case, chip) // row_bytes)

    def tile_rules(self, case: CumsumCase, grid: ScanGrid) -> Iterator[Rule]:
        yield at_most("tile_r, a copy's number of bursts,", grid.r.tile, MAX_BURSTS)

    def tile_bytes(self, case: CumsumCase, grid: ScanGrid) -> Amount:
        return grid.r.tile * align_up(grid.n.tile * case.item_bytes)

    def scan_work(
        self, case: CumsumCase, grid: ScanGrid, first_rows: Amount
    ) -> tuple[Copy, Copy, Ops]:
        m, r, n = grid
        widths = [(size * case.item_bytes, count) for size, count in n.sizes]
        columns = m.block * sum(count * cdiv(size, REPEAT_BYTES) for size, count in widths)
        cleared_bytes = m.block * r.tile * sum(count * align_up(size) for size, count in widths)
        vector = serial_ops(grid.scans * r.steps, columns * r.block)
        return *row_copies(case, grid, first_rows), vector + fill_ops(
            grid.scans, cleared_bytes / REPEAT_BYTES
        )


class GatherScan(IntegerScan):
    """Rows under a register, packed in UB and scanned by gathers; see `Lanes`."""

    name = "gathers"
    key = GATHER_KEY
    knobs = (BLOCK_M, TILE_M, TILE_R)

    def space(self, case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
        m, _, n = case.lengths
        if not case.is_float and n <= gather_lanes(case.item_bytes):
            table = self.with_tiles(case, chip, branch({}, "block_m", shares_of(m, chip)))
            yield {**table, "block_m": np.minimum(align_up(table["block_m"], table["tile_m"]), m)}

    def with_tiles(self, case: CumsumCase, chip: Chip, table: Knobs) -> Knobs:
        """A tile has one scan, or fills registers with scans, or holds as many whole as fit."""
        (m, r, n), item = case.lengths, case.item_bytes
        room, groups = _largest_buffer_bytes(case, chip), gather_lanes(item) // n
        resident = room // (align_up(r * n * item) + BLOCK_BYTES)
        counts = (groups, 2 * groups, *(resident // parts for parts in _PARTS))
        sizes = [balanced(table.get("block_m", m), count) for count in counts if groups > 1]
        table = branch(table, "tile_m", [1, *sizes])
        spare = np.where(table["tile_m"] == 1, SEGMENT_SLACK_BYTES, BLOCK_BYTES)
        return with_tile_r(case, table, (align_down(room // table["tile_m"]) - spare) // (n * item))

    def tile_rules(self, case: CumsumCase, grid: ScanGrid) -> Iterator[Rule]:
        m, _, n = grid
        lanes = gather_lanes(case.item_bytes)
        yield at_most("N, a row that one gather must hold,", n.length, lanes)
        message = "tile_m over 1 needs two rows of {} to fit {} lanes"
        yield Rule((m.tile == 1) | (2 * n.length <= lanes), message, (n.length, lanes))
        _, dense = lanes_of(case, grid).layout(exclusive=case.exclusive)
        yield at_most(
            "tile_m, a copy's number of bursts,", m.tile * np.logical_not(dense), MAX_BURSTS
        )

    def tile_bytes(self, case: CumsumCase, grid: ScanGrid) -> Amount:
        lanes = lanes_of(case, grid)
        pitch_bytes, _ = lanes.layout(exclusive=case.exclusive)
        return grid.m.tile * pitch_bytes + SEGMENT_SLACK_BYTES * lanes.is_segmented

    def scan_work(
        self, case: CumsumCase, grid: ScanGrid, first_rows: Amount
    ) -> tuple[Copy, Copy, Ops]:
        m, r, _ = grid
        lanes = lanes_of(case, grid)
        row_bytes, (pitch_bytes, dense) = lanes.row_bytes, lanes.layout(exclusive=case.exclusive)
        burst_scans = np.where(dense, m.tile, 1)
        burst_bytes, bursts = burst_scans * r.tile * row_bytes, np.where(dense, m.tiles, m.length)
        start = grain(burst_scans * r.length * row_bytes, burst_bytes)

        def copy(tensor: str, tiles: Amount, shift: int) -> Copy:
            size_bytes = m.length * (r.length - shift) * row_bytes
            return Copy(
                tensor,
                m.tiles * tiles,
                bursts * tiles,
                size_bytes,
                burst_bytes,
                grain(start, shift * row_bytes),
            )

        vector = fill_ops(m.steps, m.block * pitch_bytes / REPEAT_BYTES)
        for scans, m_count in m.sizes:
            each = (lanes.scan_ops(scans, rows, pitch_bytes) * count for rows, count in r.sizes)
            vector += sum(each, NOTHING) * m_count
        load = copy("x", r.tiles - case.exclusive * (first_rows == 1), case.exclusive)
        return load, copy("y", r.tiles, 0), vector


def lanes_of(case: CumsumCase, grid: ScanGrid) -> Lanes:
    return Lanes(grid.r.length, grid.n.length, case.item_bytes, grid.m.tile, grid.r.tile)


ROWS, GATHERS = RowScan(), GatherScan()
