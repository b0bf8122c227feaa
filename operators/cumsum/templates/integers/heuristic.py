"""The vendor's choice for integer types: a tile first, then the one axis that goes over cores."""

from dataclasses import replace

from cost_models.arith import BLOCK_BYTES, align_down, align_up, cdiv
from cost_models.chip import Chip
from cost_models.errors import CaseError
from cost_models.instructions import gather_lanes
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import IntegerFields
from operators.cumsum.templates.integers.kernel import gathered
from operators.cumsum.templates.integers.lanes import Lanes, would_conflict
from operators.cumsum.templates.integers.split_r import SPLIT_R
from operators.cumsum.templates.integers.template import (
    GATHERS,
    ROWS,
    SEGMENT_SLACK_BYTES,
    IntegerScan,
    vendor_buffer_items,
)
from operators.knobs import Knobs, first_broken
from operators.tiling import Tiling


def heuristic(case: CumsumCase, chip: Chip) -> Tiling[IntegerFields]:
    template, knobs = _choice(case, chip)
    built, items = template.tiling(case, chip, knobs), vendor_buffer_items(case, chip)
    broken = first_broken(template.rules(case, chip, knobs))
    if not broken and (needed := _reach_bytes(case, knobs)) > items * case.item_bytes:
        broken = f"a tile reaches {needed} bytes into buffers of {items * case.item_bytes}"
    hazard = broken and f"illegal_tiling: {broken}"
    return replace(built, struct=replace(built.struct, buffer_items=items), hazard=hazard)


def baseline(case: CumsumCase, chip: Chip) -> Tiling[IntegerFields] | None:
    """The vendor's tiling; else its knobs with larger buffers; else plain rows."""
    m, r, n = case.lengths
    choices: list[tuple[IntegerScan, Knobs]] = []
    try:
        if not (vendor := heuristic(case, chip)).hazard:
            return vendor
        choices.append(_choice(case, chip))
    except CaseError:
        pass  # the vendor finds no tile, but a smaller one may exist
    blocks = {"block_m": cdiv(m, chip.cores), "block_n": n}
    width = min(n, gather_lanes(case.item_bytes))
    choices += [
        (ROWS, blocks | {"tile_r": min(2**p, r), "tile_n": width}) for p in range(8, -1, -1)
    ]
    legal = (c for c in choices if not first_broken(c[0].rules(case, chip, c[1])))
    return next((template.tiling(case, chip, knobs) for template, knobs in legal), None)


def _reach_bytes(case: CumsumCase, knobs: Knobs) -> int:
    """How far the kernel really goes into a buffer. Built tilings allow for more."""
    (_, r, n), item, tile_r = case.lengths, case.item_bytes, knobs["tile_r"]
    row_bytes = align_up(knobs["tile_n"] * item)
    totals_bytes = (cdiv(r, knobs["block_r"]) - 1) * row_bytes
    if n >= gather_lanes(item):
        return int(max(tile_r * row_bytes, totals_bytes))
    lanes = Lanes(r, n, item, knobs["tile_m"], tile_r)
    sizes = (tile_r, r % tile_r or tile_r)
    tile_bytes = max(
        gathered(lanes, knobs["tile_m"], rows, case.exclusive).reach_bytes for rows in sizes
    )
    shifted = case.exclusive and not case.reverse and lanes.is_segmented
    return int(max(tile_bytes + shifted * lanes.row_bytes, totals_bytes))


def _choice(case: CumsumCase, chip: Chip) -> tuple[IntegerScan, Knobs]:
    n, lanes = case.lengths[2], gather_lanes(case.item_bytes)
    try:
        tile = (
            _wide_tile(case, chip)
            if 2 * n > lanes
            else _many_scans_tile(case, chip) or _long_scan_tile(case, chip)
        )
        steps = {
            axis: cdiv(length, size)
            for axis, length, size in zip("mrn", case.lengths, tile, strict=True)
        }
    except ZeroDivisionError:
        tile = 0, 0, 0
    if min(tile) < 1:
        raise CaseError(f"the vendor's tiling code finds no tile for {chip.ub_bytes} bytes of UB")
    # A split R needs a second pass, so it counts half. Ties go to M, then to N.
    heaviest = max("mnr", key=lambda axis: _weight(steps[axis], chip) // (2 if axis == "r" else 1))
    knobs: dict[str, int] = {}
    for axis, length, size in zip("mrn", case.lengths, tile, strict=True):
        share = cdiv(steps[axis], chip.cores) * size if axis == heaviest else length
        knobs |= {f"block_{axis}": min(share, length), f"tile_{axis}": size}
    if knobs["block_r"] < case.lengths[1]:
        return SPLIT_R, knobs
    return ROWS if n >= lanes else GATHERS, knobs


def _weight(steps: int, chip: Chip) -> int:
    """How well these steps fill the cores: a full wave, and the last wave."""
    return chip.cores * (steps >= chip.cores) + (steps % chip.cores or chip.cores)


def _trim(size: int, multiple: int) -> int:
    return int(align_down(size, multiple)) if size > multiple else size


def _wide_tile(case: CumsumCase, chip: Chip) -> tuple[int, int, int]:
    (m, r, n), room = case.lengths, vendor_buffer_items(case, chip)
    line = chip.cacheline // case.item_bytes
    strip = align_up(min(n, line), BLOCK_BYTES // case.item_bytes)

    def tile(budget: int) -> tuple[int, int]:
        rows = min(min(budget, room) // strip, r)
        return rows, strip if n <= line else min(align_down(min(budget, room) // rows, line), n)

    rows, columns = tile(room)
    by_m, by_r, by_n = (_weight(steps, chip) for steps in (m, cdiv(r, rows), cdiv(n, columns)))
    if columns <= line and by_r > 2 * max(by_n, by_m):
        rows, columns = tile(align_up(cdiv(r, chip.cores) * columns, line))
    elif rows == r and by_n > by_m:
        rows, columns = tile(align_up(cdiv(n, chip.cores), line) * r)
    return 1, rows, min(columns, n)


def _many_scans_tile(case: CumsumCase, chip: Chip) -> tuple[int, int, int] | None:
    """A tile that fills a register with scans, if there are enough and R is not far longer."""
    (m, r, n), item, room = case.lengths, case.item_bytes, vendor_buffer_items(case, chip)
    if m <= chip.cores // 4:
        return None
    block, groups, budget = BLOCK_BYTES // item, min(gather_lanes(item) // n, m), room
    if room // groups // n >= r:
        share = cdiv(cdiv(m, groups), chip.cores) * groups * r * n
        budget = min(room, align_up(share, chip.cacheline // item))
    rows = min(budget // groups // n, r)
    scans = min(m, _trim(budget // align_up(rows * n, block), groups))

    stride_bytes = align_up(rows * n * item) if rows < r else rows * n * item
    pitch = align_up(rows * n, block) + block
    if would_conflict(stride_bytes, groups) and scans * pitch > room:
        if room // pitch < 2:
            rows = (rows * n - block) // n
            pitch = align_up(rows * n, block)
        scans = min(m, _trim(room // pitch, groups))
    return (scans, rows, n) if rows == r or m // scans >= r // rows // 2 else None


def _long_scan_tile(case: CumsumCase, chip: Chip) -> tuple[int, int, int]:
    (m, r, n), item = case.lengths, case.item_bytes
    line, groups = chip.cacheline // item, gather_lanes(item) // n
    budget = vendor_buffer_items(case, chip) - SEGMENT_SLACK_BYTES // item
    rows = _trim(min(budget // n, r), groups)
    if _weight(cdiv(r, rows), chip) > 2 * _weight(m, chip):
        budget = min(budget, line * cdiv(cdiv(r * n, line), chip.cores))
        rows = _trim(min(budget // n, r), groups)
    return 1, rows, n
