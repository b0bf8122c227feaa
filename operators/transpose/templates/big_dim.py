"""Key 10005: a tile is a contiguous piece of the output, which one N-dimensional DMA collects."""

import math
from collections.abc import Iterator, Sequence

from cost_models.arith import cdiv
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core, Level
from cost_models.emulator.grid import Grid, walk
from cost_models.tensors import ITEM_BYTES
from operators.case import MAX_RANK
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_ub,
)
from operators.structs import filled
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase, dense_strides
from operators.transpose.fields import NDDMA_RANK, PlainFields, checked
from operators.transpose.templates import plain
from operators.transpose.templates.options import factors, fitted_factors
from operators.transpose.templates.tiles import (
    Extents,
    bursts,
    declare_working_sets,
    origin,
    origin_grain,
    tile_setup,
)


class BigDim(plain.Tiled):
    name = "big_dim"
    key = 10005
    knobs = (
        plain.OUT_CUT,
        plain.OUT_FACTOR,
        cores_over(Extent("tiles", lambda case, _, knobs: BIG_DIM.tiles(case.axes, knobs))),
    )

    def extents(self, axes: Axes, knobs: Knobs) -> Extents:
        cut = knobs["out_cut"]
        return axes.by_axis([*[1] * cut, knobs["out_factor"], *axes.out_shape[cut + 1 :]])

    def space(self, case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
        axes, room = case.axes, plain.usable_ub_bytes(chip)
        for cut in range(axes.rank - NDDMA_RANK, axes.rank) if axes.rank >= NDDMA_RANK else ():
            length, rows = axes.out_shape[cut], math.prod(axes.out_shape[:cut])
            step_bytes = math.prod(axes.out_shape[cut + 1 :]) * case.item_bytes
            if most := room // step_bytes:
                sizes = factors(length, step_bytes, room)
                sizes += fitted_factors(length, step_bytes, most, rows, chip)
                yield self.with_cores(case, chip, branch({"out_cut": cut}, "out_factor", sizes))

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        axes, cut = case.axes, knobs["out_cut"]
        yield Rule(axes.rank >= NDDMA_RANK, "big_dim needs five axes that do not merge")
        yield plain.names_axis("out_cut", knobs, axes)
        yield at_most("the number of axes in a tile", axes.rank - cut, NDDMA_RANK)
        yield at_most("out_factor", knobs["out_factor"], axes.out_shape[cut])
        tile_bytes = math.prod(self.extents(axes, knobs)) * case.item_bytes
        yield fits_ub(tile_bytes, plain.usable_ub_bytes(chip))
        yield from plain.nddma_rules(self.extents(axes, knobs))
        yield from self.core_rules(axes, chip, knobs)

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        axes, cut, factor = case.axes, knobs["out_cut"], knobs["out_factor"]
        extents, levels = self.extents(axes, knobs), sorted(axes.perm[-NDDMA_RANK:])
        ub_strides = _ub_strides(axes, extents)
        return plain.plain_tiling(
            self.key,
            axes,
            chip,
            knobs["cores"],
            self.tiles(axes, knobs),
            out_cut=cut,
            out_factor=factor,
            out_tail=axes.out_shape[cut] % factor,
            tile_elements=math.prod(extents),
            in_strides=filled(axes.in_strides, MAX_RANK),
            level_axes=tuple(levels),
            level_ub_strides=tuple(ub_strides[axis] for axis in levels),
        )

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        f = tiling.struct
        if f.out_cut < f.rank - NDDMA_RANK:  # one step of this axis is all of the next
            cut = f.rank - NDDMA_RANK
            return {"out_cut": cut, "out_factor": f.out_shape[cut], "cores": f.cores}
        factor = min(f.out_factor, f.out_shape[f.out_cut])
        return {"out_cut": f.out_cut, "out_factor": factor, "cores": f.cores}

    def grid_order(self, axes: Axes) -> Sequence[int]:
        return axes.perm

    def copies(self, case: TransposeCase, knobs: Knobs) -> tuple[Copy, Copy]:
        axes, cut, factor = case.axes, knobs["out_cut"], knobs["out_factor"]
        extents = self.extents(axes, knobs)
        load = plain.element_loads(case, extents, _ub_strides(axes, extents))
        return load, bursts("y", axes.out_shape, cut, factor, case.item_bytes, load.calls)

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        item, axes = ITEM_BYTES[dtype], plain.read_axes(fields.shape, fields.perm, fields.rank)
        cut = checked("the cut position", fields.out_cut, 0, axes.rank - 1)
        factor, tail = fields.out_factor, fields.out_tail
        steps = (*axes.out_shape[:cut], cdiv(axes.out_shape[cut], factor))
        in_moves, out_moves = (
            (*strides[:cut], strides[cut] * factor)
            for strides in map(axes.by_position, (fields.in_strides, axes.out_strides))
        )
        declare_working_sets(core, fields.cores, steps, in_moves, out_moves)
        ub, grid = core.allocate("tile", fields.ub_bytes), Grid(steps, (cut,) if tail else ())
        for _, digits in walk(core, grid, *plain.own_share(core, fields)):
            extent = tail if tail and digits[cut] == steps[cut] - 1 else factor
            extents = axes.by_axis([*[1] * cut, extent, *axes.out_shape[cut + 1 :]])
            levels: list[Level] = []
            for axis, ub_stride in zip(fields.level_axes, fields.level_ub_strides, strict=True):
                count = extents[checked("a level's axis", axis, 0, axes.rank - 1)]
                levels.insert(0, Level(count, fields.in_strides[axis] * item, ub_stride * item))
            x = core.gm["x"].at(origin(digits, in_moves) * item)
            y = core.gm["y"].at(origin(digits, out_moves) * item)
            core.scalar(tile_setup(axes.rank))
            plain.load_elements(core, ub, x, item, levels, origin_grain(steps, in_moves, item))
            size_bytes = fields.tile_elements * extent // factor * item
            core.store(y, ub, size_bytes, grain_bytes=origin_grain(steps, out_moves, item))


def _ub_strides(axes: Axes, extents: Extents) -> Extents:
    return axes.by_axis(dense_strides(axes.by_position(extents)))


BIG_DIM: BigDim = BigDim()
