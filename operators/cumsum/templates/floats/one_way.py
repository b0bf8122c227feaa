"""Keys 1xx1: a Sklansky scan down padded rows, with `m_fold` scans side by side in each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cost_models.analytic import Phase
from cost_models.arith import (
    BLOCK_BYTES,
    REPEAT_BYTES,
    SECTOR_BYTES,
    Amount,
    align_down,
    align_up,
    cdiv,
)
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS
from cost_models.emulator import Pointer
from cost_models.instructions import NOTHING, Ops, ops, registers
from cost_models.tensors import Array
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import FloatFields
from operators.cumsum.templates.floats.block import (
    LANES,
    SUM_BYTES,
    CoreBlock,
    View,
    carry,
    cast_ops,
    sklansky,
)
from operators.cumsum.templates.floats.knobs import (
    BLOCK_M,
    BLOCK_N,
    BLOCK_R,
    TILE_M,
    TILE_N,
    TILE_R,
)
from operators.cumsum.templates.floats.rounds import CHUNK_BYTES, SPARE_CORES
from operators.cumsum.templates.floats.template import (
    CARRY_BYTES,
    ONE_WAY_KEY,
    FloatScan,
    grid_of,
    input_bytes,
    r_splits,
    whole_r,
)
from operators.cumsum.templates.grid import (
    ScanGrid,
    clear,
    fill_ops,
    log2_up,
    padded,
    power_down,
    require,
    row_copies,
)
from operators.knobs import (
    Knob,
    Knobs,
    Rule,
    at_most,
    balanced,
    branch,
    fits_ub,
    ladder,
    select,
    useful_cores,
)
from operators.space import is_race_free

_MOST_FOLD = LANES * SUM_BYTES // BLOCK_BYTES  # rows of one block then fill a register


class OneWay(FloatScan):
    name = "one_way"
    key = ONE_WAY_KEY
    knobs = (
        BLOCK_R,
        BLOCK_M,
        BLOCK_N,
        Knob(
            "m_fold",
            "Scans that lie side by side in a row of the tile",
            extent=TILE_M.extent,
            field="mBorrow",
        ),
        TILE_N,
        TILE_R,
        TILE_M,
        SPARE_CORES,
        CHUNK_BYTES,
    )

    def space(self, case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
        if not case.is_float:
            return
        for blocks in _unsplit_blocks(case, chip):
            yield _resident(case, chip, blocks)
            tiled = _tiled(case, chip, {**blocks, "tile_n": np.minimum(blocks["block_n"], LANES)})
            yield select(tiled, is_race_free(case, chip, self, tiled))
        if splits := r_splits(case, chip):
            width = min(case.lengths[2], LANES)
            splits = {**splits, "block_n": width, "tile_n": width, "m_fold": 1}
            yield {**splits, "tile_m": 1, "tile_r": splits["block_r"]}
            yield _tiled(case, chip, splits)

    def tile_rules(
        self, case: CumsumCase, chip: Chip, grid: ScanGrid, knobs: Knobs
    ) -> Iterator[Rule]:
        m, r, n = grid
        fold, item, resident = knobs["m_fold"], case.item_bytes, r.steps == 1
        one_scan = (m.block == 1) & (fold == 1)
        yield Rule((grid.cores == m.blocks) | one_scan, "a split R or N needs block_m and m_fold 1")
        message = "a tiled R carries one register, so tile_m {} must not pass m_fold {}"
        yield Rule(resident | (m.tile <= fold), message, (m.tile, fold))
        lanes = fold * padded(n.tile, item)
        message = "a tiled R carries one register of {} lanes, but a row of the tile has {}"
        yield Rule(resident | (lanes <= LANES), message, (LANES, lanes))
        message = "spare cores would miss the barriers of a one-way scan whose R is tiled"
        yield Rule(resident | (knobs["spare_cores"] == 0), message)
        yield at_most("tile_r, a copy's number of bursts,", r.tile, MAX_BURSTS)
        size_bytes = cdiv(m.tile, fold) * r.tile * lanes * item
        yield fits_ub(size_bytes, _input_bytes(case, chip, tiled=r.steps > 1))

    def races(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        """In float32 only a load waits for the store before it, and a blank row loads nothing."""
        if case.exclusive and case.item_bytes == SUM_BYTES:
            rows = case.lengths[1]
            yield Rule(
                (knobs["tile_r"] > 1) | (knobs["block_r"] < rows) | (rows == 1),
                "an exclusive scan zeroes a first tile of one row while the last is being stored",
            )

    def with_tiles(self, f: FloatFields, case: CumsumCase, chip: Chip, knobs: Knobs) -> FloatFields:
        x_bytes = _input_bytes(case, chip, tiled=knobs["tile_r"] < knobs["block_r"])
        return replace(f, x_bytes=x_bytes, m_fold=knobs["m_fold"])

    def recover_tiles(self, f: FloatFields) -> Knobs:
        m, _, n = grid_of(f)
        return {"block_n": n.block, "tile_m": m.tile, "tile_n": n.tile, "m_fold": f.m_fold}

    def phase(self, case: CumsumCase, grid: ScanGrid, knobs: Knobs) -> Phase:
        m, r, n = grid
        fold, item, scans, levels = knobs["m_fold"], case.item_bytes, grid.scans, log2_up(r.steps)
        layers = sum(count * cdiv(size, fold) for size, count in m.sizes)
        widths = [(fold * padded(size, item), count) for size, count in n.sizes]
        columns = layers * sum(count * cdiv(width, LANES) for width, count in widths)
        steps = scans * r.steps
        vector = _carry_ops(steps, scans * r.block, levels) + fill_ops(levels > 0, levels) * scans
        for rows, count in r.sizes:
            vector += _scan_ops(scans * count, columns * count, rows)
        overlapped = vector
        if item < SUM_BYTES:
            elements = layers * r.block * sum(count * width for width, count in widths)
            cast = cast_ops(steps, elements / LANES)
            vector, overlapped = vector + cast * 2, vector + cast
        if case.exclusive:
            vector += fill_ops(m.block * n.steps, columns)
        load, store = row_copies(case, grid, r.tile)
        sharing = grid.sharing
        return Phase(
            steps,
            sharing,
            (load,),
            (store,),
            vector * sharing,
            chained=item == SUM_BYTES,
            overlapped=overlapped * sharing,
        )

    def scan(self, view: View, block: CoreBlock, levels: int | None) -> None:
        core, f, _ = view
        x = core.allocate("x", f.x_bytes)
        wide = view.widened("x", x, f.x_bytes)
        ub = _OneWayBuffers(
            x, wide, core.allocate("carry", (levels or 0) * REPEAT_BYTES), levels or 0
        )
        start = view.strip_grain(block.n.tiles.size)
        for _, scan, scans in block.m.walk(core):
            for _, column, columns in block.n.walk(core):
                if levels:
                    carried = ub.carry.span(np.float32, levels * LANES)
                    core.vector(fill_ops(1, levels), clear, [carried])
                for number, row, rows in block.r.walk(core, first_differs=bool(f.exclusive)):
                    _scan_tile(
                        view,
                        ub,
                        _OneWayTile(number, scan, scans, row, rows, column, columns, start),
                    )


# The space. Nothing is double-buffered, so tiles far under the largest only add waits.


def _input_bytes(case: CumsumCase, chip: Chip, *, tiled: Amount) -> Amount:
    return input_bytes(chip.ub_bytes - CARRY_BYTES * tiled, case.item_bytes)


def _unsplit_blocks(case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
    """M over the cores, with each fold; then N as well, if every scan can have two cores."""
    m, _, n = case.lengths
    # Rows that fill a register gain nothing from a fold.
    table = branch(whole_r(case, chip), "m_fold", range(1, 1 + (_MOST_FOLD if n < LANES else 1)))
    shares = [cdiv(m, cores) for cores in useful_cores(m, chip)]
    folded = [np.minimum(align_up(share, table["m_fold"]), m) for share in shares]
    table = branch({**table, "block_n": n}, "block_m", [*shares, *folded])
    yield select(table, table["m_fold"] <= table["block_m"])
    # A block that ends inside a UB block pads its rows and misaligns the next core's.
    multiples = BLOCK_BYTES // case.item_bytes, SECTOR_BYTES // case.item_bytes
    widths = {align_up(cdiv(n, c), k) for c in range(2, chip.cores // m + 1) for k in multiples}
    if widths := {width for width in widths if width < n}:
        yield branch({**whole_r(case, chip), "block_m": 1, "m_fold": 1}, "block_n", widths)


def _resident(case: CumsumCase, chip: Chip, table: Knobs) -> Knobs:
    """Tiles that hold all of R. Strips are multiples of half a register, a float32 sector."""
    item, rows, half = case.item_bytes, case.lengths[1], LANES // 2
    row_items = _input_bytes(case, chip, tiled=False) // (rows * item)
    most = max(row_items // half, 1)
    widths = [half * count for count in ladder(most, max(most // 16, 1))]
    even = balanced(table["block_n"], half * most, half)
    table = branch(table, "tile_n", [np.minimum(w, table["block_n"]) for w in (*widths, even)])
    fold, block = table["m_fold"], table["block_m"]
    most = np.minimum(
        align_down(row_items // padded(table["tile_n"], item), fold), align_up(block, fold)
    )
    sizes = [most, *(balanced(block, most // parts, fold) for parts in (1, 2, 3, 4, 8, 16))]
    return branch({**table, "tile_r": rows}, "tile_m", [np.minimum(size, block) for size in sizes])


def _tiled(case: CumsumCase, chip: Chip, table: Knobs) -> Knobs:
    """Tiles that cut R. They are as wide as the carry's register allows."""
    row_bytes = table["m_fold"] * align_up(table["tile_n"] * case.item_bytes)
    fitting = np.minimum(_input_bytes(case, chip, tiled=True) // row_bytes, MAX_BURSTS)
    most = np.minimum(fitting, table["block_r"] - 1)
    powers = [power_down(most) >> shift for shift in range(4)]
    # Every tile adds each carry level, so a power of two of tiles is the most for its levels.
    even = [cdiv(table["block_r"], 1 << log2_up(cdiv(table["block_r"], np.maximum(most, 1))))]
    sizes = [most, balanced(table["block_r"], most), *even, *powers]
    return branch({**table, "tile_m": table["m_fold"]}, "tile_r", sizes)


# Instructions, for `tiles` tiles that have `columns` columns of registers or `rows` rows in all.


def _scan_ops(tiles: Amount, columns: Amount, rows: Amount) -> Ops:
    """A stage is one function, which adds to half the rows and loads a row for each group."""
    adds = registers(columns * rows * np.log2(rows) / 2, arithmetic=1, loads=1, stores=1)
    return ops(vector_call=tiles * log2_up(rows)) + adds + registers(columns * (rows - 1), loads=1)


def _carry_ops(tiles: Amount, rows: Amount, levels: Amount) -> Ops:
    adds = registers(levels * (rows + tiles), arithmetic=1, loads=1, stores=1)
    return ops(vector_call=tiles * levels) + adds


@lru_cache(maxsize=1024)
def _tile_ops(columns: int, rows: int, levels: int) -> Ops:
    return _scan_ops(1, columns, rows) + (_carry_ops(1, rows, levels) if levels else NOTHING)


# The kernel


class _OneWayBuffers(NamedTuple):
    x: Pointer
    wide: Pointer
    carry: Pointer
    levels: int


class _OneWayTile(NamedTuple):
    number: int
    """Its place among the tiles of the block's R."""
    scan: int
    scans: int
    row: int
    rows: int
    column: int
    columns: int
    grain_bytes: int


def _scan_tile(view: View, ub: _OneWayBuffers, tile: _OneWayTile) -> None:
    """UB holds the tile as [layer, row, scan of the fold, padded column]."""
    core, f, dtype = view
    item, fold, rows = view.item_bytes, f.m_fold, tile.rows
    layers, width = cdiv(tile.scans, fold), padded(tile.columns, item)
    lanes, pitch_bytes = fold * width, fold * width * item
    require(min(layers, rows, lanes) > 0, "a tile has no elements")
    require(
        not ub.levels or (layers == 1 and tile.scans * width <= LANES),
        f"the carry between tiles is one register, but a tile has {layers} x {lanes} lanes",
    )
    size = layers * rows * lanes
    loaded, sums = ub.x.span(dtype, size), ub.wide.span(np.float32, size)
    pitches: dict[str, Any] = {
        "pitch_bytes": f.n * item,
        "ub_pitch_bytes": pitch_bytes,
        "grain_bytes": tile.grain_bytes,
    }

    def place(scan: int) -> int:
        layer, slot = divmod(scan, fold)
        return int(layer * rows * pitch_bytes + slot * width * item)

    def by_row(values: Array) -> Array:
        return view.in_scan_order(values.reshape(layers, rows, lanes).swapaxes(0, 1))

    def add_up(values: Array, levels: Array) -> None:
        sklansky(by_row(values)[:, None])
        if ub.levels:
            carried = by_row(values)[:, 0, :LANES]
            carry(carried, levels.reshape(-1, LANES)[:, :lanes], tile.number)

    shift = int(bool(f.exclusive))
    blank = shift * (tile.row == 0)  # the row that an exclusive scan starts with
    for scan in core.loop(tile.scans if rows > blank else 0):
        target = ub.x.at(place(scan) + (0 if f.reverse else blank * pitch_bytes))
        source = view.at("x", tile.scan + scan, tile.row + blank - shift, rows - blank, tile.column)
        core.load(target, source, tile.columns * item, rows - blank, **pitches)
    columns = layers * cdiv(lanes, LANES)
    if blank:
        core.vector(fill_ops(tile.scans, columns), lambda x: clear(by_row(x)[0]), [loaded])
    view.cast(sums, loaded)
    carried = ub.carry.span(np.float32, ub.levels * LANES)
    core.vector(_tile_ops(columns, rows, ub.levels), add_up, [sums, carried])
    view.cast(ub.wide.span(dtype, size), sums)
    for scan in core.loop(tile.scans):
        target = view.at("y", tile.scan + scan, tile.row, rows, tile.column)
        core.store(target, ub.wide.at(place(scan)), tile.columns * item, rows, **pitches)


ONE_WAY = OneWay()
