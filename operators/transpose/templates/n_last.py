"""Key 10004: the last axis stays, so a tile is a contiguous load and a store of scattered rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cost_models.arith import BLOCK_BYTES, cdiv
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.emulator import Core, Level
from cost_models.emulator.grid import Grid, walk
from cost_models.tensors import ITEM_BYTES
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_ub,
)
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import PlainFields, checked
from operators.transpose.templates import plain
from operators.transpose.templates.options import factors, fitted_factors
from operators.transpose.templates.tiles import (
    Extents,
    bursts,
    declare_working_sets,
    origin,
    origin_grain,
    padded_bytes,
    padded_strides,
    tile_setup,
)


class NLast(plain.Tiled):
    name = "n_last"
    key = 10004
    buffers = 2
    knobs = (
        plain.IN_CUT,
        plain.IN_FACTOR,
        cores_over(Extent("tiles", lambda case, _, knobs: N_LAST.tiles(case.axes, knobs))),
    )

    def extents(self, axes: Axes, knobs: Knobs) -> Extents:
        cut = knobs["in_cut"]
        return [*[1] * cut, np.minimum(knobs["in_factor"], axes.shape[cut]), *axes.shape[cut + 1 :]]

    def space(self, case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
        axes, item, room = case.axes, case.item_bytes, plain.usable_ub_bytes(chip) // 2
        for cut, length in enumerate(axes.shape if axes.keeps_last else ()):
            later, step_bytes = axes.shape[cut + 1 :], axes.in_strides[cut] * item
            most = room // (padded_bytes(later, len(later) - 1, item) if later else item)
            if most:
                sizes = factors(length, step_bytes, room)
                sizes += fitted_factors(length, step_bytes, most, math.prod(axes.shape[:cut]), chip)
                yield self.with_cores(case, chip, branch({"in_cut": cut}, "in_factor", sizes))

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        axes, item = case.axes, case.item_bytes
        yield Rule(axes.rank > 1, "n_last needs two axes that do not merge")
        yield Rule(axes.keeps_last, "n_last needs the last axis to stay in place")
        yield plain.names_axis("in_cut", knobs, axes)
        extents = self.extents(axes, knobs)
        yield fits_ub(2 * padded_bytes(extents, axes.rank - 1, item), plain.usable_ub_bytes(chip))
        yield at_most("a tile's row count", math.prod(extents[:-1]), MAX_BURSTS)
        yield from self.core_rules(axes, chip, knobs)

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        axes, cut, factor = case.axes, knobs["in_cut"], knobs["in_factor"]
        own = {"in_cut": cut, "in_factor": factor, "in_tail": axes.shape[cut] % factor}
        tiles = self.tiles(axes, knobs)
        return plain.plain_tiling(self.key, axes, chip, knobs["cores"], tiles, **own)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        f = tiling.struct
        return {"in_cut": f.in_cut, "in_factor": f.in_factor, "cores": f.cores}

    def grid_order(self, axes: Axes) -> Sequence[int]:
        return range(axes.rank)

    def copies(self, case: TransposeCase, knobs: Knobs) -> tuple[Copy, Copy]:
        axes, item, cut = case.axes, case.item_bytes, knobs["in_cut"]
        extents, tiles, last = self.extents(axes, knobs), self.tiles(axes, knobs), axes.rank - 1
        if axes.shape[last] * item % BLOCK_BYTES:
            load = bursts("x", axes.shape, last, extents[last], item, tiles)
        else:
            load = bursts("x", axes.shape, cut, extents[cut], item, tiles)
        # Each step of an axis that the DMA has no level for is a call of its own.
        looped = last - plain.DMA_LEVELS
        calls = math.prod(axes.shape[:looped]) if cut < looped else tiles
        return load, bursts("y", axes.out_shape, last, extents[last], item, calls)

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        item, axes = ITEM_BYTES[dtype], plain.read_axes(fields.shape, fields.perm, fields.rank)
        cut, factor = checked("the cut axis", fields.in_cut, 0, axes.rank - 1), fields.in_factor
        steps = (*axes.shape[:cut], cdiv(axes.shape[cut], factor))
        in_moves = (*axes.in_strides[:cut], axes.in_strides[cut] * factor)
        out_moves = (*axes.out_strides[:cut], axes.out_strides[cut] * factor)
        declare_working_sets(core, fields.cores, steps, in_moves, out_moves)
        buffers = [core.allocate(name, fields.ub_bytes // 2) for name in ("ping", "pong")]
        grid = Grid(steps, (cut,) if fields.in_tail else ())
        for buffer, digits in walk(core, grid, *plain.own_share(core, fields), buffers=2):
            is_tail = fields.in_tail and digits[cut] == steps[cut] - 1
            extents = [*[1] * cut, fields.in_tail if is_tail else factor, *axes.shape[cut + 1 :]]
            rows, row_bytes = math.prod(extents[:-1]), extents[-1] * item
            x = core.gm["x"].at(origin(digits, in_moves) * item)
            y = core.gm["y"].at(origin(digits, out_moves) * item)
            ub, in_grain = buffers[buffer], origin_grain(steps, in_moves, item)
            core.scalar(tile_setup(axes.rank))
            if row_bytes % BLOCK_BYTES:
                core.load(ub, x, row_bytes, rows, grain_bytes=in_grain)
            else:
                core.load(ub, x, row_bytes * rows, grain_bytes=in_grain)
            ub_strides = padded_strides(extents, axes.rank - 1, item)
            levels = [
                Level(extents[axis], axes.out_strides[axis] * item, ub_strides[axis] * item)
                for axis in reversed(range(axes.rank - 1))
            ]
            plain.store_levels(core, y, ub, row_bytes, levels, origin_grain(steps, out_moves, item))


N_LAST: NLast = NLast()
