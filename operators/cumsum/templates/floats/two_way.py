"""Keys 1xx2: narrow rows, cut into pieces that are scanned side by side and then joined."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import gcd
from typing import NamedTuple

import numpy as np

from cost_models.analytic import Phase
from cost_models.arith import (
    BLOCK_BYTES,
    REPEAT_BYTES,
    Amount,
    align_up,
    cdiv,
    grain,
    larger,
    smaller,
    where,
)
from cost_models.banks import lane_stride_cycles
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Pipe, Pointer
from cost_models.instructions import NOTHING, Ops, conflicts, ops, registers
from cost_models.tensors import Array
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import FloatFields, Fold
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
    BLOCK_R,
    TILE_R,
)
from operators.cumsum.templates.floats.rounds import CHUNK_BYTES, SPARE_CORES
from operators.cumsum.templates.floats.template import (
    CARRY_BYTES,
    CARRY_TABLES_BYTES,
    TWO_WAY_KEY,
    FloatScan,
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
    power_up,
    require,
)
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    branch,
    fits_ub,
    select,
    useful_cores,
)

FOLDS = (2, 4, 8)
_LEAST_PIECE_ROWS = 8
_STAGING_BYTES = REPEAT_BYTES
_TABLES_BYTES = 8192 + 2048
SCRATCH_BYTES = _STAGING_BYTES + _TABLES_BYTES


def plain_fold(rows: Amount, most_pieces: Amount, least_rows: Amount) -> tuple[Amount, Amount]:
    """A tile's pieces and their rows: as many pieces as leave each at least `least_rows`."""
    room = power_up(rows)
    pieces = smaller(larger(room // least_rows, 1), most_pieces)
    return pieces, room // pieces


def _fold(rows: Amount, knobs: Knobs, *, reverse: bool) -> tuple[Amount, Amount]:
    """`plain_fold`, but a reverse scan skips a tile's padding only if it has two pieces or more."""
    pieces, length = plain_fold(rows, knobs["fold"], knobs["min_fold_rows"])
    if not reverse:
        return pieces, length
    padded_piece = (pieces == 1) & (rows < length)
    halved = larger(length // 2, _LEAST_PIECE_ROWS)
    return pieces + padded_piece, length + padded_piece * (halved - length)


def with_folds(f: FloatFields, fold: Callable[[int], tuple[Amount, Amount]]) -> FloatFields:
    """Fold each size of tile that the key reads."""
    main, last = f.r_tiles.main_core, f.r_tiles.last_core
    split, tiled = main.count > 0, larger(main.count, last.count) > 1

    def entry(rows: int, is_read: bool) -> Fold:
        pieces, length = fold(rows)
        pieces, length = where(rows, pieces, 1), where(rows, length, 2)  # the vendor's filler
        return Fold(*(where(is_read, each, 0) for each in (pieces, length, log2_up(length))))

    return replace(
        f,
        main_core_fold=entry(main.size, split & tiled),
        main_core_last_fold=entry(main.last, split),
        last_core_fold=entry(last.size, tiled),
        last_core_last_fold=entry(last.last, True),
    )


def folded_tiles(f: FloatFields) -> list[tuple[int, Fold]]:
    """The rows and the fold of each size of tile, the largest first."""
    main, last = f.r_tiles.main_core, f.r_tiles.last_core
    folds = f.main_core_fold, f.main_core_last_fold, f.last_core_fold, f.last_core_last_fold
    sizes = main.size, main.last, last.size, last.last
    return [(rows, fold) for rows, fold in zip(sizes, folds, strict=True) if rows]


class TwoWay(FloatScan):
    name = "two_way"
    key = TWO_WAY_KEY
    knobs = (
        BLOCK_R,
        BLOCK_M,
        Knob("fold", "Pieces of a tile that are scanned side by side", kind=Kind.CHOICE),
        TILE_R,
        Knob(
            "min_fold_rows",
            "A short tile has fewer pieces, not shorter ones",
            _LEAST_PIECE_ROWS,
            extent=Extent(
                "half a padded tile", lambda case, _, knobs: power_up(knobs["tile_r"]) // 2
            ),
        ),
        SPARE_CORES,
        CHUNK_BYTES,
    )

    def space(self, case: CumsumCase, chip: Chip) -> Iterator[Knobs]:
        m, _, n = case.lengths
        if not case.is_float or 2 * n > LANES:
            return
        shares = [cdiv(m, cores) for cores in useful_cores(m, chip)]
        # A piece's row takes a register, which bounds the tile.
        most = log2_up(max(FOLDS) * chip.ub_bytes // REPEAT_BYTES)
        for table in (branch(whole_r(case, chip), "block_m", shares), r_splits(case, chip)):
            if table:
                table = branch(table, "fold", FOLDS)
                sizes = [np.minimum(2**power, table["block_r"]) for power in range(6, most + 1)]
                # Tiles under 64 rows are all fixed cost. Short pieces cost no more than few do.
                table = branch({**table, "min_fold_rows": _LEAST_PIECE_ROWS}, "tile_r", sizes)
                yield select(table, table["fold"] * _LEAST_PIECE_ROWS <= power_up(table["tile_r"]))

    def tile_rules(
        self, case: CumsumCase, chip: Chip, grid: ScanGrid, knobs: Knobs
    ) -> Iterator[Rule]:
        r, fold, least = grid.r, knobs["fold"], knobs["min_fold_rows"]
        yield Rule(np.isin(fold, FOLDS), "fold is {}, not 2, 4 or 8", (fold,))
        lanes = fold * padded(grid.n.length, case.item_bytes)
        message = "{} pieces side by side need {} lanes, but a register has {}"
        yield Rule(lanes <= LANES, message, (fold, lanes, LANES))
        message = "min_fold_rows is {}, not a power of two under tile_r, which is {}"
        yield Rule((least == power_up(least)) & (least < r.tile), message, (least, r.tile))
        message = "a tiled R needs tile_r to be a power of two, not {}"
        yield Rule((r.steps == 1) | (r.tile == power_up(r.tile)), message, (r.tile,))
        _, length = plain_fold(r.tile, fold, least)
        yield fits_ub(length * LANES * case.item_bytes, _buffer_bytes(case, chip, knobs)[0])

    def races(self, case: CumsumCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        """The kernel is built without automatic synchronisation, and no tile waits for MTE3."""
        yield Rule(
            (knobs["block_m"] == 1) & (knobs["tile_r"] >= knobs["block_r"]),
            "nothing waits for a two-way tile's store before the next tile writes its buffer; "
            "a one-line wait in the kernel would fix that",
        )

    def with_tiles(self, f: FloatFields, case: CumsumCase, chip: Chip, knobs: Knobs) -> FloatFields:
        x_bytes, unfolded_bytes = _buffer_bytes(case, chip, knobs)
        f = with_folds(f, lambda rows: _fold(rows, knobs, reverse=case.reverse))
        return replace(f, x_bytes=x_bytes, unfolded_bytes=unfolded_bytes)

    def recover_tiles(self, f: FloatFields) -> Knobs:
        tiles = folded_tiles(f)
        largest = tiles[0][1]

        def misses(knobs: Knobs) -> int:
            made = (_fold(rows, knobs, reverse=bool(f.reverse)) for rows, _ in tiles)
            return sum(
                got != (fold.pieces, fold.rows) for got, (_, fold) in zip(made, tiles, strict=True)
            )

        options = (_LEAST_PIECE_ROWS << shift for shift in range(max(largest.stages - 2, 1)))
        return min(({"fold": largest.pieces, "min_fold_rows": n} for n in options), key=misses)

    def phase(self, case: CumsumCase, grid: ScanGrid, knobs: Knobs) -> Phase:
        m, r, n = grid
        item, row_bytes, levels = case.item_bytes, n.length * case.item_bytes, log2_up(r.steps)
        last_steps = cdiv(r.last_block, r.tile)
        (_, full), (remainder, _) = r.sizes
        # Each size of tile, with how many a scan has of it, and how many the busiest core has.
        kinds = (
            (r.tile, r.tiles - r.blocks, full),
            (remainder, r.blocks - 1, 1),
            (r.last_block - (last_steps - 1) * r.tile, 1, None),
        )
        loads, stores, vector = 0, r.tiles, NOTHING
        for rows, count, own in kinds:
            pieces, length = _fold(rows, knobs, reverse=case.reverse)
            loads += count * cdiv(rows, length)
            staged = case.reverse & (rows < pieces * length)
            stores = stores + count * (staged & (rows * row_bytes > BLOCK_BYTES))
            if own is not None:
                use = fill_ops(1, length * item / SUM_BYTES) + _scan_ops(pieces, length, n.length)
                if item < SUM_BYTES:
                    use += cast_ops(2, length + pieces * length * n.length / LANES)
                if case.reverse:
                    use += cast_ops(1, 1) * staged
                vector += use * own
        vector += _carry_ops(r.tile, n.length) * (r.steps * levels) + fill_ops(levels > 0, levels)
        scalar = _table_ops(n.length) * (r.steps * levels)

        read = m.length * (r.length - case.exclusive)
        load = Copy("x", m.length * loads, read, read * row_bytes, row_bytes, grain(row_bytes))
        start = grain(r.length * row_bytes, r.block * row_bytes, r.tile * row_bytes)
        stores, size_bytes = m.length * stores, m.length * r.length * row_bytes
        store = Copy("y", stores, stores, size_bytes, r.tile * row_bytes, start)
        sharing = grid.sharing
        vector, scalar = (part * (m.block * sharing) for part in (vector, scalar))
        return Phase(m.block * r.steps, sharing, (load,), (store,), vector, scalar, chained=False)

    def scan(self, view: View, block: CoreBlock, levels: int | None) -> None:
        core, f, _ = view
        m, r, _ = block
        tables = core.allocate("carry tables", 0 if levels is None else CARRY_TABLES_BYTES)
        carried = core.allocate("carry", (levels or 0) * align_up(f.n * SUM_BYTES))
        x, unfolded = core.allocate("x", f.x_bytes), core.allocate("unfolded", f.unfolded_bytes)
        staging = core.allocate("staging", _STAGING_BYTES)
        core.allocate("tables", _TABLES_BYTES)
        ub = _TwoWayBuffers(tables, carried, x, view.widened("x", x, f.x_bytes), unfolded, staging)
        full = f.last_core_fold if r.is_last else f.main_core_fold
        last = f.last_core_last_fold if r.is_last else f.main_core_last_fold
        require(
            not f.reverse or r.tiles.count < 2 or r.tiles.size == full.pieces * full.rows,
            f"a reverse scan takes its carry from the padding of a tile of {r.tiles.size} rows",
        )
        start = int(
            grain(*(n * f.n * view.item_bytes for n in (f.r, f.r_blocks.size, r.tiles.size)))
        )
        for scan in core.loop(m.length):
            if levels:
                core.vector(fill_ops(1, levels), clear, [carried.rest(np.float32)])
            for number, row, rows in r.walk(core, first_differs=bool(f.exclusive)):
                tile = _TwoWayTile(
                    m.start + scan, row, rows, last if number == r.tiles.count - 1 else full
                )
                _load(view, ub, tile)
                _add_up(view, ub, tile)
                if levels:
                    _carry(view, ub, tile, number, levels, r.tiles.size)
                _store(view, ub, tile, start)


def _buffer_bytes(case: CumsumCase, chip: Chip, knobs: Knobs) -> tuple[Amount, Amount]:
    """The input buffer, which takes what is left, and the unfolded one."""
    unfolded = align_up(power_up(knobs["tile_r"]) * case.lengths[2] * SUM_BYTES)
    taken = unfolded + SCRATCH_BYTES + CARRY_BYTES * (knobs["tile_r"] < knobs["block_r"])
    return input_bytes(chip.ub_bytes - taken, case.item_bytes), unfolded


# The instructions of one tile


def _scan_ops(pieces: Amount, length: Amount, columns: int) -> Ops:
    """Scan down the pieces, unfold them, and join them."""
    stages, joins, per_piece = log2_up(length), log2_up(pieces), cdiv(length * columns, LANES)
    down = registers(stages * length / 2, arithmetic=1, loads=2, stores=1)
    unfold = registers(per_piece, arithmetic=12 + 4 * pieces)
    # The unfolding gathers rows that lie a register apart, which all meet in one bank.
    meeting = lane_stride_cycles(REPEAT_BYTES, cdiv(LANES, columns))
    unfold += conflicts(per_piece * pieces, meeting, hidden=2)
    join = registers(pieces - 1, arithmetic=34)
    join += registers(joins * pieces * per_piece / 2, arithmetic=5, loads=3, stores=1)
    return ops(vector_call=stages + joins + 2) + down + unfold + join


def _carry_ops(rows: Amount, columns: int) -> Ops:
    """One level of the carry between tiles."""
    adds = registers(cdiv(rows * columns, LANES), arithmetic=3, loads=3, stores=1)
    return ops(vector_call=1) + registers(1, arithmetic=30) + adds


def _table_ops(columns: int) -> Ops:
    """For each level, the scalar unit rewrites the column of every lane, until they repeat."""
    period = columns // gcd(columns, LANES)
    return ops(scalar_ub_element=LANES * (period + (period < columns)))


_tile_ops = lru_cache(maxsize=1024)(_scan_ops)


# The kernel


class _TwoWayBuffers(NamedTuple):
    tables: Pointer
    carry: Pointer
    x: Pointer
    wide: Pointer
    unfolded: Pointer
    staging: Pointer


class _TwoWayTile(NamedTuple):
    scan: int
    row: int
    rows: int
    fold: Fold

    @property
    def room(self) -> int:
        return self.fold.pieces * self.fold.rows


def _load(view: View, ub: _TwoWayBuffers, tile: _TwoWayTile) -> None:
    """Each piece becomes a column of a zeroed matrix whose rows are registers."""
    core, f, dtype = view
    item, pieces, length = view.item_bytes, tile.fold.pieces, tile.fold.rows
    width, shift = padded(f.n, item), int(bool(f.exclusive))
    blank = shift * (tile.row == 0)  # the row that an exclusive scan starts with
    shape = f"a fold of {pieces} x {length}"
    require(pieces in (1, *FOLDS) and length == power_up(length), f"{shape} is no power of two")
    require(tile.fold.stages == log2_up(length), f"{shape} is scanned in {tile.fold.stages} stages")
    require(pieces * width <= LANES, f"{shape} needs {pieces * width} of {LANES} lanes")
    require(0 < tile.rows <= tile.room, f"{shape} does not hold a tile of {tile.rows} rows")
    require(
        tile.rows >= length * blank,
        f"an exclusive scan reads past a first tile under {length} rows",
    )

    matrix = ub.x.span(dtype, length * LANES)
    core.vector(fill_ops(1, cdiv(matrix.size_bytes, REPEAT_BYTES)), clear, [matrix])
    for piece in core.loop(cdiv(tile.rows, length), first_differs=bool(blank)):
        skipped = blank * (piece == 0)
        rows = min(length, tile.rows - piece * length) - skipped
        top = length - skipped - rows if f.reverse else skipped
        source = view.at("x", tile.scan, tile.row + piece * length + skipped - shift, rows)
        target = ub.x.at((top * LANES + piece * width) * item)
        if rows:
            core.load(target, source, f.n * item, rows, ub_pitch_bytes=LANES * item)
    view.cast(ub.wide.span(np.float32, length * LANES), matrix)


def _add_up(view: View, ub: _TwoWayBuffers, tile: _TwoWayTile) -> None:
    n, pieces, length = view.f.n, tile.fold.pieces, tile.fold.rows
    width = padded(n, view.item_bytes)

    def add_up(unfolded: Array, matrix: Array) -> None:
        used = view.in_scan_order(matrix.reshape(length, LANES))[:, : pieces * width]
        columns = used.reshape(length, 1, pieces, width)[..., :n].copy()
        sklansky(columns)
        joined = view.in_scan_order(unfolded.reshape(-1, n)).reshape(pieces, length, n)
        joined[...] = columns[:, 0].swapaxes(0, 1)
        sklansky(joined)

    sums, matrix = (
        ub.unfolded.span(np.float32, tile.room * n),
        ub.wide.span(np.float32, length * LANES),
    )
    view.core.vector(_tile_ops(pieces, length, n), add_up, [sums], [matrix])


def _carry(
    view: View, ub: _TwoWayBuffers, tile: _TwoWayTile, number: int, levels: int, full_rows: int
) -> None:
    core, n = view.core, view.f.n

    def add_levels(unfolded: Array, carried: Array, _: Array) -> None:
        rows = view.in_scan_order(unfolded.reshape(-1, n))[: tile.rows]
        carry(rows, carried.reshape(levels, -1)[:, :n], number)

    tables = ub.tables.rest(np.int32)
    core.wait(Pipe.SCALAR, after=Pipe.VEC)
    core.scalar(_table_ops(n) * levels, writes=[tables])
    written = [ub.unfolded.span(np.float32, tile.room * n), ub.carry.rest(np.float32)]
    core.vector(_carry_ops(full_rows, n) * levels, add_levels, written, [tables])


def _store(view: View, ub: _TwoWayBuffers, tile: _TwoWayTile, grain_bytes: int) -> None:
    core, f, dtype = view
    size = tile.room * f.n
    view.cast(ub.unfolded.span(dtype, size), ub.unfolded.span(np.float32, size))
    y, size_bytes = view.at("y", tile.scan, tile.row, tile.rows), tile.rows * f.n * view.item_bytes
    # In reverse the padding comes first. The vendor's kernel forgets it in a tile of one piece.
    skipped = size * view.item_bytes - size_bytes if f.reverse and tile.fold.pieces > 1 else 0
    if not skipped:
        core.store(y, ub.unfolded, size_bytes, grain_bytes=grain_bytes)
        return
    head = size_bytes % BLOCK_BYTES or BLOCK_BYTES  # a copy must start on a block of UB
    staged, source = ub.staging.span(np.uint8, head), ub.unfolded.span(np.uint8, skipped + head)
    core.vector(cast_ops(1, 1), lambda to, rows: np.copyto(to, rows[skipped:]), [staged], [source])
    core.store(y, ub.staging, head, grain_bytes=grain_bytes)
    if rest := size_bytes - head:
        start = grain(grain_bytes, head)
        core.store(y.at(head), ub.unfolded.at(skipped + head), rest, grain_bytes=start)


TWO_WAY = TwoWay()
