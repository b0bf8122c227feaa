"""The float carry between cores: Sklansky rounds over the R blocks, each through y.

A team is the cores that share one scan of one N block. In a round, its blocks form groups that each
receive one carry row, and the team deals the rows of the groups among all of its cores.
"""

from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from cost_models.analytic import Phase
from cost_models.arith import (
    BLOCK_BYTES,
    Amount,
    align_down,
    cdiv,
    grain,
    larger,
    out_of_line,
    smaller,
    where,
)
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import Level, Pointer
from cost_models.engines import nddma
from cost_models.instructions import Ops, ops, registers
from cost_models.tensors import Array
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import Deal, FloatFields, Round, Tiles
from operators.cumsum.templates.floats.block import LANES, SUM_BYTES, View, cast_ops
from operators.cumsum.templates.grid import AxisCut, ScanGrid, log2_up, require
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    fits_cores,
)


def _most_team_cores(case: CumsumCase, chip: Chip, knobs: Knobs) -> Amount:
    m, _, n = case.lengths
    return chip.cores // (cdiv(m, knobs["block_m"]) * cdiv(n, knobs.get("block_n", n)))


def _block_chunk_bytes(case: CumsumCase, chip: Chip, knobs: Knobs) -> Amount:
    """The buffer that holds a block's rows, which is the most that a round gives a core."""
    return knobs["block_r"] * smaller(case.lengths[2], LANES) * case.item_bytes + BLOCK_BYTES


SPARE_CORES = Knob(
    "spare_cores",
    "Cores of a scan that only help to carry between cores",
    least=0,
    kind=Kind.SPLIT,
    extent=Extent("the cores that a scan can have", _most_team_cores),
    field="coreGroupCoreNum",
)
CHUNK_BYTES = Knob(
    "chunk_bytes",
    "The buffer through which that carry rewrites y",
    extent=Extent("a core's rows", _block_chunk_bytes),
    field="addDataBufferSize",
)

MAX_R_CORES = 64
_MAX_CHUNK_ROWS = 2**16 - 1  # what the copy's field holds; the documented limit is MAX_BURSTS
_ADDEND_ITEMS = 192
_ADDEND_BYTES = _ADDEND_ITEMS * SUM_BYTES
_OFFSETS_BYTES = 16384


def largest_chunk_bytes(item_bytes: int, chip: Chip) -> int:
    free = chip.ub_bytes - _ADDEND_BYTES - _OFFSETS_BYTES
    return free if item_bytes == SUM_BYTES else int(align_down((free - _ADDEND_BYTES) // 3))


def documented_chunk_bytes(case: CumsumCase, chip: Chip, block_r: Amount) -> Amount:
    """The largest buffer with which no copy passes the documented number of bursts."""
    most = largest_chunk_bytes(case.item_bytes, chip)
    narrowest_bytes = ((case.lengths[2] - 1) % LANES + 1) * case.item_bytes
    capped = min(most, (MAX_BURSTS + 1) * narrowest_bytes)
    return np.where(block_r <= MAX_BURSTS, most, capped)  # no core gets more rows than a block has


def most_bursts(f: FloatFields) -> int:
    """The bursts of the longest copy in any round."""
    deals = [
        deal
        for r in f.rounds
        for deal in (r.full_main_n, r.last_main_n, r.full_last_n, r.last_last_n)
    ]
    return max(max(deal.long_chunk, deal.long_last) for deal in deals)


def block_dim(grid: ScanGrid, knobs: Knobs) -> Amount:
    return grid.m.blocks * grid.n.blocks * (grid.r.blocks + knobs["spare_cores"])


def rules(case: CumsumCase, chip: Chip, grid: ScanGrid, knobs: Knobs) -> Iterator[Rule]:
    m, r, n = grid
    whole, item = r.blocks == 1, case.item_bytes
    yield Rule(
        np.logical_or(r.blocks > 1, knobs["spare_cores"] == 0), "spare_cores needs a split R"
    )
    yield at_most("the number of cores on R", r.blocks, MAX_R_CORES)
    yield Rule(whole | (m.block == 1), "a split R needs block_m 1, not {}", (m.block,))
    width = smaller(n.length, LANES)
    message = "a split R needs block_n and tile_n to be {}"
    yield Rule(whole | ((n.block == width) & (n.tile == width)), message, (width,))
    yield fits_cores(block_dim(grid, knobs), chip)
    size, least, most = (
        knobs["chunk_bytes"],
        width * item + BLOCK_BYTES,
        largest_chunk_bytes(item, chip),
    )
    message = "chunk_bytes is {}, outside {} to {}"
    yield Rule(whole | ((least <= size) & (size <= most)), message, (size, least, most))
    rows = np.minimum(_chunk_rows(size, n.last_block * item), r.block) * (r.blocks > 1)
    yield at_most("the number of rows in a chunk", rows, _MAX_CHUNK_ROWS)


def _chunk_rows(chunk_bytes: Amount, row_bytes: Amount) -> Amount:
    return (chunk_bytes - BLOCK_BYTES) // row_bytes


def _groups(r: AxisCut, span: int) -> tuple[Amount, Amount]:
    """In the round whose groups have `span` blocks: how many there are, and the last one's rows."""
    count = (r.blocks + span - 1) // (2 * span)
    return count, smaller(r.length - (2 * count - 1) * span * r.block, span * r.block)


def split(length: Amount, size: Amount) -> Tiles:
    """A length in pieces, as the structs hold it. If either is 0, so is every field."""
    is_cut, size = (length > 0) & (size > 0), larger(size, 1)
    count = cdiv(length, size)
    pieces = count, size * (count > 1), length - (count - 1) * size
    return Tiles(*(where(is_cut, each, 0) for each in pieces))


@out_of_line
def _deal(rows: int, group_cores: int, chunk_rows: int) -> Deal:
    if rows == 0:
        return Deal()
    cores = smaller(rows, group_cores)
    most, long_cores = cdiv(rows, cores), (rows - 1) % cores + 1
    chunks = split(most, chunk_rows), split((most - 1) * (long_cores < cores), chunk_rows)
    return Deal(most, long_cores, cores - long_cores, *(n for c in chunks for n in astuple(c)))


@out_of_line
def _round(
    span: int, length: int, block: int, team_cores: int, main_chunk_rows: int, last_chunk_rows: int
) -> Round:
    r = AxisCut(length, block, block)
    if r.blocks <= span:
        return Round()
    groups, last_rows = _groups(r, span)
    cores, full_rows = team_cores // groups, span * block * (r.blocks > 2 * span)
    chunks = main_chunk_rows, last_chunk_rows
    deals = (_deal(rows, cores, chunk) for chunk in chunks for rows in (full_rows, last_rows))
    return Round(groups, span, 2 * span, span - 1, cores, *deals)


def with_rounds(f: FloatFields, r: AxisCut, knobs: Knobs, item_bytes: int) -> FloatFields:
    team_cores, chunk_bytes = r.blocks + knobs["spare_cores"], knobs["chunk_bytes"]
    widths = f.n_blocks.size, f.n_blocks.last
    chunks = [(n > 0) * _chunk_rows(chunk_bytes, larger(n, 1) * item_bytes) for n in widths]
    rounds: dict[str, Any] = {
        f"round_{number}": _round(2**number, r.length, r.block, team_cores, *chunks)
        for number in range(log2_up(MAX_R_CORES))
    }
    return replace(
        f,
        main_n_repeats=(widths[0] > 0) * (_ADDEND_ITEMS // larger(widths[0], 1)),
        last_n_repeats=_ADDEND_ITEMS // widths[1],
        teams=f.m * f.n_cores,
        team_cores=team_cores,
        round_count=log2_up(r.blocks),
        addend_bytes=_ADDEND_BYTES,
        chunk_bytes=chunk_bytes,
        offsets_bytes=_OFFSETS_BYTES,
        **rounds,
    )


def _add_ops(calls: Amount, count: Amount, *, gathers: bool) -> Ops:
    """The last N block has packed rows of any width, so it gathers the addend for each register."""
    if gathers:
        return ops(vector_call=calls) + registers(count, arithmetic=3, loads=3, stores=1)
    return ops(vector_call=calls) + registers(count, arithmetic=1, loads=1, stores=1)


def phase(case: CumsumCase, grid: ScanGrid, knobs: Knobs) -> Phase:
    """All rounds as one phase: nothing in them overlaps, so their times add up."""
    m, r, n = grid
    item, team_cores = case.item_bytes, r.blocks + knobs["spare_cores"]
    width, main_blocks = min(n.length, LANES), (n.length - 1) // LANES
    # For each width of N block: how many have it, and the rows of their chunks.
    kinds = [(main_blocks, width)] * (main_blocks > 0) + [(1, n.length - main_blocks * LANES)]
    chunks = [
        (many, np.maximum(_chunk_rows(knobs["chunk_bytes"], w * item), 1)) for many, w in kinds
    ]
    chunk_rows = chunks[0][1]
    calls = rows = carries = steps = busiest_rows = busiest_registers = 0
    for number in range(log2_up(int(np.max(r.blocks)))):
        span = 2**number
        groups, last_rows = _groups(r, span)
        cores, exists = team_cores // np.maximum(groups, 1), groups > 0
        for count, size in ((groups - exists, span * r.block), (exists, last_rows)):
            fewest, long = np.divmod(size, cores)
            rows += count * size
            for many, chunk in chunks:  # one row more needs a further chunk only past full ones
                calls += many * count * (cores * cdiv(fewest, chunk) + long * (fewest % chunk == 0))
        most = cdiv(np.where(groups > 1, span * r.block, last_rows), cores) * exists
        carries += groups * cores
        busiest_rows += most
        steps += cdiv(most, chunk_rows)
        full, rest = np.divmod(most, chunk_rows)
        busiest_registers += full * cdiv(chunk_rows * width, LANES) + cdiv(rest * width, LANES)

    teams, row_bytes = m.length * (main_blocks + 1), n.length * item
    start = grain(row_bytes, width * item)
    data = Copy(
        "y", m.length * calls, teams * rows, m.length * rows * row_bytes, width * item, start
    )
    addend = Copy("y", teams, teams, m.length * row_bytes, width * item, start)
    addend = addend._replace(engine=nddma(teams * _ADDEND_ITEMS, item)).times(carries)
    sharing = m.length * n.length / width * rows / np.maximum(busiest_rows, 1)
    vector = _add_ops(steps, busiest_registers, gathers=main_blocks == 0)
    if item < SUM_BYTES:
        addend_cast = cast_ops(1, cdiv(align_down(_ADDEND_ITEMS, width), LANES))
        vector += cast_ops(steps, busiest_registers) * 2 + addend_cast * log2_up(r.blocks)
    return Phase(steps, sharing, (addend, data), (data,), vector * sharing)


class _RoundBuffers(NamedTuple):
    addend: Pointer
    chunk: Pointer
    wide_addend: Pointer
    wide_chunk: Pointer


class _Task(NamedTuple):
    """A core's part in one round."""

    scan: int
    column: int
    width: int
    is_last_n: bool
    carry_row: int
    lowest_row: int
    """Counted from the lowest address, whichever way the scan runs."""
    chunks: tuple[int, int, int]


def kernel(view: View) -> Iterator[None]:
    core, f, _ = view
    require(f.round_count <= len(f.rounds), f"the tiling data holds no round {f.round_count}")
    core.release()
    addend, chunk = core.allocate("addend", f.addend_bytes), core.allocate("chunk", f.chunk_bytes)
    core.allocate("offsets", f.offsets_bytes)
    wide_addend = view.widened("addend", addend, f.addend_bytes // 2)
    buffers = _RoundBuffers(addend, chunk, wide_addend, view.widened("chunk", chunk, f.chunk_bytes))
    for round_ in f.rounds[: f.round_count]:
        core.barrier()
        yield
        if task := _task(core.index, f, round_):
            for _ in core.alike("round", task.width, task.is_last_n, task.chunks):
                _add_carry(view, buffers, task)


def _task(index: int, f: FloatFields, round_: Round) -> _Task | None:
    team, member = divmod(index, f.team_cores)
    group, rank = divmod(member, round_.group_cores)
    if team >= f.teams or group >= round_.groups:
        return None
    scan, n_block = divmod(team, f.n_cores)
    is_last_n, is_last_group = n_block == f.n_cores - 1, group == round_.groups - 1
    if is_last_n:
        width, deal = f.n_blocks.last, round_.last_last_n if is_last_group else round_.full_last_n
    else:
        width, deal = f.n_blocks.size, round_.last_main_n if is_last_group else round_.full_main_n
    first = (group * round_.stride_blocks + round_.carry_block + 1) * f.r_blocks.size
    rows = deal.rows * (deal.long_cores + deal.short_cores) - deal.short_cores
    lowest = f.r - first - rows if f.reverse else first
    lowest += rank * deal.rows - max(rank - deal.long_cores, 0)
    chunks = (0, 0, 0)
    if rank < deal.long_cores:
        chunks = deal.long_chunks, deal.long_chunk, deal.long_last
    elif rank < deal.long_cores + deal.short_cores:
        chunks = deal.short_chunks, deal.short_chunk, deal.short_last
    return _Task(scan, n_block * f.n_blocks.size, width, is_last_n, first - 1, lowest, chunks)


def _add_carry(view: View, ub: _RoundBuffers, task: _Task) -> None:
    core, f, dtype = view
    item, width, start = view.item_bytes, task.width, view.strip_grain()
    row_bytes, repeats = width * item, f.last_n_repeats if task.is_last_n else f.main_n_repeats
    source = view.at("y", task.scan, task.carry_row, 1, task.column)
    broadcast = Copy("y", 1, 1, row_bytes, row_bytes, start, nddma(width * repeats, item))
    levels = Level(width, item, item), Level(repeats, 0, row_bytes)
    core.load_elements(ub.addend, source, item, levels, broadcast)
    view.cast(
        ub.wide_addend.span(np.float32, width * repeats), ub.addend.span(dtype, width * repeats)
    )

    # A main N block adds one register for each row, however wide the rows are.
    period = width if task.is_last_n else LANES
    addend = ub.wide_addend.span(np.float32, period)
    packed: dict[str, Any] = {
        "pitch_bytes": f.n * item,
        "ub_pitch_bytes": row_bytes,
        "grain_bytes": start,
        "max_bursts": _MAX_CHUNK_ROWS,
    }
    count, size, last = task.chunks
    for number in core.loop(count):
        rows = last if number == count - 1 else size
        row = task.scan * f.r + task.lowest_row + number * size
        y = core.gm["y"].at((row * f.n + task.column) * item)
        narrow, wide = (
            ub.chunk.span(dtype, rows * width),
            ub.wide_chunk.span(np.float32, rows * width),
        )
        core.load(ub.chunk, y, row_bytes, rows, **packed)
        view.cast(wide, narrow)
        use = _add_ops(1, cdiv(rows * period, LANES), gathers=task.is_last_n)
        core.vector(use, _add_to_rows, [wide._replace(length=rows * period)], [addend])
        view.cast(narrow, wide)
        core.store(y, ub.chunk, row_bytes, rows, **packed)


def _add_to_rows(values: Array, addend: Array) -> None:
    values.reshape(-1, len(addend))[...] += addend
