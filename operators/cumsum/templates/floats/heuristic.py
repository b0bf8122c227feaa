"""The vendor's choice for float types, its two faults, and their repairs."""

from dataclasses import replace

from cost_models.arith import BLOCK_BYTES, REPEAT_BYTES, align_down, align_up, cdiv, int32
from cost_models.chip import Chip
from cost_models.errors import CaseError
from operators.cumsum.case import CumsumCase
from operators.cumsum.fields import AxisTiles, FloatFields, Tiles
from operators.cumsum.templates.floats.block import LANES, SUM_BYTES
from operators.cumsum.templates.floats.one_way import ONE_WAY
from operators.cumsum.templates.floats.template import CARRY_BYTES, FloatScan, axis_tiles, whole_r
from operators.cumsum.templates.floats.two_way import (
    FOLDS,
    SCRATCH_BYTES,
    TWO_WAY,
    folded_tiles,
    plain_fold,
    with_folds,
)
from operators.cumsum.templates.grid import AxisCut, padded, power_down
from operators.knobs import Knobs, first_broken
from operators.tiling import Tiling

_MOST_CORES = 64
_MOST_TWO_WAY_COLUMNS = 16
_LEAST_FOLD_ROWS = 256


def heuristic(case: CumsumCase, chip: Chip) -> Tiling[FloatFields]:
    template, knobs = _Vendor(case, chip).choice()
    if min(knobs["tile_m"], knobs["tile_r"], knobs["tile_n"]) < 1:
        raise CaseError(f"the vendor's tiling code finds no tile for {chip.ub_bytes} bytes of UB")
    tiling = template.tiling(case, chip, knobs)
    if broken := first_broken(template.rules(case, chip, knobs)):
        tiling = replace(tiling, hazard=f"illegal_tiling: {broken}")
    if template is TWO_WAY:
        return _with_plain_folds(tiling, knobs)
    return _with_wrapped_row(tiling, case, chip, knobs)


def baseline(case: CumsumCase, chip: Chip) -> Tiling[FloatFields] | None:
    """The vendor's knobs, built without its faults; on a chip that they do not suit, plain ones."""
    vendor = _Vendor(case, chip)
    plain = (vendor.one_way(tile_m=1, tile_r=2**p, tile_n=LANES) for p in reversed(range(12)))
    for template, knobs in (vendor.choice(), *plain):
        in_range = all(knobs[knob.name] >= knob.least for knob in template.knobs)
        if in_range and not first_broken(template.rules(case, chip, knobs)):
            return template.tiling(case, chip, knobs)
    return None


def _with_plain_folds(tiling: Tiling[FloatFields], knobs: Knobs) -> Tiling[FloatFields]:
    f = with_folds(tiling.struct, lambda rows: plain_fold(rows, knobs["fold"], _LEAST_FOLD_ROWS))
    for rows, fold in folded_tiles(f):
        if f.reverse and fold.pieces == 1 and rows < fold.rows:
            fault = (
                f"reverse_unfolded_tile: a last tile of {rows} rows is one piece of {fold.rows}, "
                "so a reverse scan stores its padding and y is wrong"
            )
            return replace(tiling, struct=f, fault=fault)
    return tiling


def _with_wrapped_row(
    tiling: Tiling[FloatFields], case: CumsumCase, chip: Chip, knobs: Knobs
) -> Tiling[FloatFields]:
    """With a core for each scan, the vendor asks in 32 bits whether whole rows fit UB."""
    vendor, (m, r, n) = _Vendor(case, chip), case.lengths
    row_bytes = vendor.copies * vendor.row_bytes
    scan_bytes = r * int32(row_bytes)
    if (
        row_bytes < 2**31
        or m < vendor.cores
        or not vendor.holds_lines()
        or scan_bytes > chip.ub_bytes
    ):
        return tiling
    cause = f"the {row_bytes} bytes that a row needs in UB wrap in 32 bits"
    if scan_bytes < 0:
        raise CaseError(f"the vendor's tiling code crashes on this valid case: {cause}")
    scans = AxisCut(m, knobs["block_m"], chip.ub_bytes // max(scan_bytes, 1))
    rows = AxisTiles(last_core=Tiles(1, 0, int32(n)))
    f = replace(tiling.struct, m_tiles=axis_tiles(scans), n_tiles=rows)
    return replace(tiling, struct=f, fault=f"row_size_overflow: {cause}, so the tile exceeds UB")


class _Vendor:
    """The vendor's decision, in our knobs."""

    def __init__(self, case: CumsumCase, chip: Chip) -> None:
        self.case, self.chip = case, chip
        self.m, self.r, self.n = case.lengths
        self.cores = min(chip.cores, _MOST_CORES)
        self.copies = 1 if case.item_bytes == SUM_BYTES else 3
        """UB bytes for each byte of a tile, with its float32 copy."""
        self.row_bytes = align_up(self.n * case.item_bytes)

    def choice(self) -> tuple[FloatScan, Knobs]:
        return self._wide() if self.n >= LANES else self._narrow()

    def holds_lines(self, rows: int | None = None) -> bool:
        """Whether UB holds a cacheline of each row."""
        return self._fit(self.chip.cacheline) >= (rows or self.r)

    def _wide(self) -> tuple[FloatScan, Knobs]:
        m, r, n, cores, item = self.m, self.r, self.n, self.cores, self.case.item_bytes
        if self.holds_lines():
            if m >= cores and (scans := self._fit(r * self.row_bytes)):
                return self.one_way(tile_m=scans)
            n_cores = min(max(cores // m, 1), cdiv(n * item, self.chip.cacheline))
            strip = align_down(self._fit(r)) // item
            return self.one_way(block_n=cdiv(n, n_cores), tile_m=1, tile_n=strip)
        strips, tile_r = cdiv(n, LANES), power_down(self._fit(REPEAT_BYTES, tiled=True))
        if m * strips > cores // 2:
            n_cores = min(max(cores // m, 1), strips)
            return self.one_way(block_n=cdiv(n, n_cores), tile_m=1, tile_r=tile_r, tile_n=LANES)
        block_r = cdiv(r, cores // (m * strips))
        tile_r = block_r if self.holds_lines(block_r) else tile_r
        return self.one_way(block_r=block_r, block_n=LANES, tile_r=tile_r)

    def _narrow(self) -> tuple[FloatScan, Knobs]:
        m, r, n, cores = self.m, self.r, self.n, self.cores
        if m * r * n < LANES:
            return self.one_way(block_m=m)
        if r * n < LANES:
            lines = cdiv(m, cdiv(self.chip.cacheline, r * n * self.case.item_bytes))
            if lines <= cores:
                return self.one_way(block_m=cdiv(m, lines))
        if self._is_two_way(r) and m >= cores:
            return self._folded_m()
        rows = r if m > cores // 2 or self._fits(r) else cdiv(r, cores // m)
        if self._is_two_way(rows):
            return self._two_way(rows)
        if self._fits(rows):
            return self.one_way(block_r=rows, tile_m=self._fit(rows * self.row_bytes))
        tile_r = power_down(self._fit(self.row_bytes, tiled=True))
        return self.one_way(block_r=rows, tile_m=1, tile_r=tile_r)

    def _folded_m(self) -> tuple[FloatScan, Knobs]:
        """The fold that leaves no core idle in the last wave, or else fills it better."""
        most = LANES * self.case.item_bytes // self.row_bytes
        busy = {fold: cdiv(self.m, fold) % self.cores for fold in range(2, most + 1)}
        exact = [fold for fold in busy if busy[fold] == 0]
        fold = max(exact or [fold for fold in busy if busy[fold] > busy.get(fold - 1, 0)])
        block_m, row_bytes = fold * cdiv(cdiv(self.m, fold), self.cores), fold * self.row_bytes
        if layers := self._fit(self.r * row_bytes):
            return self.one_way(block_m=block_m, m_fold=fold, tile_m=fold * layers)
        tile_r = self._fit(row_bytes, tiled=True)
        return self.one_way(block_m=block_m, m_fold=fold, tile_m=fold, tile_r=tile_r)

    def _two_way(self, block_r: int) -> tuple[FloatScan, Knobs]:
        tile_r, (pieces, _) = block_r, self._fold(block_r)
        if not self._fits(block_r):
            free = self.chip.ub_bytes - CARRY_BYTES - SCRATCH_BYTES - BLOCK_BYTES
            tile_r = power_down(pieces * (free // self._fold_row_bytes(pieces)))
        knobs = self._grid(block_r=block_r, tile_m=1, tile_r=tile_r)
        return TWO_WAY, {**knobs, "fold": pieces, "min_fold_rows": _LEAST_FOLD_ROWS}

    def one_way(self, *, m_fold: int = 1, **sizes: int) -> tuple[FloatScan, Knobs]:
        return ONE_WAY, {**self._grid(**sizes), "m_fold": m_fold}

    def _grid(self, **sizes: int) -> Knobs:
        """Unless `sizes` says otherwise, M goes over all cores and a block is one tile."""
        knobs, sizes = (
            dict(whole_r(self.case, self.chip)),
            {"block_m": cdiv(self.m, self.cores)} | sizes,
        )
        for axis, length in zip("mrn", self.case.lengths, strict=True):
            block = knobs[f"block_{axis}"] = min(sizes.get(f"block_{axis}", length), length)
            knobs[f"tile_{axis}"] = min(sizes.get(f"tile_{axis}", block), block)
        if knobs["block_r"] < self.r:
            teams = self.m * cdiv(self.n, knobs["block_n"])
            knobs["spare_cores"] = self.cores // teams - cdiv(self.r, knobs["block_r"])
        return knobs

    def _fit(self, size_bytes: int, *, tiled: bool = False) -> int:
        return max(self.chip.ub_bytes - CARRY_BYTES * tiled, 0) // (self.copies * size_bytes)

    def _is_two_way(self, rows: int) -> bool:
        return self.n <= _MOST_TWO_WAY_COLUMNS and rows > _LEAST_FOLD_ROWS

    def _fits(self, rows: int) -> bool:
        if not self._is_two_way(rows):
            return rows <= self._fit(self.row_bytes)
        pieces, length = self._fold(rows)
        return length * self._fold_row_bytes(pieces) + SCRATCH_BYTES <= self.chip.ub_bytes

    def _fold(self, rows: int) -> tuple[int, int]:
        most = max(fold for fold in FOLDS if fold * padded(self.n, self.case.item_bytes) <= LANES)
        pieces, length = plain_fold(rows, most, _LEAST_FOLD_ROWS)
        return int(pieces), int(length)

    def _fold_row_bytes(self, pieces: int) -> int:
        """What each row of the pieces takes: in the matrix, in its copy, and unfolded."""
        return self.copies * LANES * self.case.item_bytes + pieces * self.n * SUM_BYTES
