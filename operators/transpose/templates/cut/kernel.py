"""The kernels of cut once and cut twice, which see every case at rank 5."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cost_models.arith import align_up, cdiv
from cost_models.emulator import Core, Level, Pointer
from cost_models.emulator.grid import Grid, walk
from operators.transpose.case import Axes
from operators.transpose.fields import NDDMA_RANK, PlainFields, checked
from operators.transpose.templates import plain
from operators.transpose.templates.tiles import (
    declare_working_sets,
    origin,
    origin_grain,
    padded_strides,
    tile_setup,
)


class _CutGeometry(NamedTuple):
    """What the kernel derives from the fields before its first tile."""

    axes: Axes
    rank: int
    item_bytes: int
    out_cut: int
    partial: list[int]
    """The output positions that a main tile does not span. These, not the cut, shape the store."""
    in_grain_bytes: int
    out_grain_bytes: int

    def load(
        self,
        core: Core,
        ub: Pointer,
        start: Sequence[int],
        source: Sequence[int],
        target: Sequence[int],
    ) -> None:
        axes, item = self.axes, self.item_bytes
        ub_strides = axes.by_axis(padded_strides(target, self.out_cut, item))
        levels = [
            Level(source[axis], axes.in_strides[axis] * item, ub_strides[axis] * item)
            for axis in reversed(range(NDDMA_RANK))
        ]
        x = core.gm["x"].at(origin(start, axes.in_strides) * item)
        core.scalar(tile_setup(self.rank))
        plain.load_elements(core, ub, x, item, levels, self.in_grain_bytes)

    def store(
        self, core: Core, ub: Pointer, start: Sequence[int], burst: int, levels: Sequence[Level]
    ) -> None:
        y = core.gm["y"].at(origin(start, self.axes.out_strides) * self.item_bytes)
        plain.store_levels(core, y, ub, burst * self.item_bytes, levels, self.out_grain_bytes)

    def y_pitch_bytes(self, position: int) -> int:
        return self.axes.out_strides[self.axes.perm[position]] * self.item_bytes


@lru_cache(maxsize=8)
def _geometry(fields: PlainFields, item_bytes: int) -> _CutGeometry:
    axes = plain.read_axes(fields.expanded_shape, fields.expanded_perm, NDDMA_RANK)
    rank = checked("the rank", fields.rank, 1, NDDMA_RANK)
    cut = checked("the cut position", fields.out_cut, 0, rank - 1) + NDDMA_RANK - rank
    partial = [k for k in range(NDDMA_RANK) if fields.main_target[k] != axes.out_shape[k]]
    steps = list(map(cdiv, axes.shape, fields.main_source))
    in_grain, out_grain = (
        origin_grain(steps, map(int.__mul__, fields.main_source, strides), item_bytes)
        for strides in (axes.in_strides, axes.out_strides)
    )
    return _CutGeometry(axes, rank, item_bytes, cut, partial, in_grain, out_grain)


def cut_once(core: Core, fields: PlainFields, item_bytes: int) -> None:
    """Tiles go in output order, and each output position is a level of the store."""
    geometry, ub = _geometry(fields, item_bytes), core.allocate("tile", fields.ub_bytes)
    cut, steps = geometry.out_cut, tuple(map(cdiv, geometry.axes.out_shape, fields.main_target))
    moves = map(geometry.axes.by_position, (geometry.axes.in_strides, geometry.axes.out_strides))
    declare_working_sets(core, fields.cores, steps, *moves)
    grid = Grid(steps, (cut,) if fields.out_tail else ())
    for _, digits in walk(core, grid, *plain.own_share(core, fields)):
        source, target = fields.main_source, fields.main_target
        if fields.out_tail and digits[cut] == steps[cut] - 1:
            source, target = fields.corner_source, fields.corner_target
        digits[cut] *= fields.out_factor
        start = geometry.axes.by_axis(digits)
        geometry.load(core, ub, start, source, target)
        # With no partial position, the burst is the whole tile and yet the levels stay.
        burst = math.prod(target[max(geometry.partial, default=0) :])
        ub_strides = padded_strides(target, cut, item_bytes)
        levels = [
            Level(target[k], geometry.y_pitch_bytes(k), ub_strides[k] * item_bytes)
            for k in reversed(range(max(geometry.partial, default=NDDMA_RANK - 1)))
        ]
        geometry.store(core, ub, start, burst, levels)


def cut_twice(core: Core, fields: PlainFields, item_bytes: int) -> None:
    """Tiles go kind by kind, and within a kind in input order."""
    f, geometry, ub = fields, _geometry(fields, item_bytes), core.allocate("tile", fields.ub_bytes)
    shape, out_axis = geometry.axes.shape, geometry.axes.perm[geometry.out_cut]
    in_axis = checked("the cut axis", f.in_cut, 0, f.rank - 1) + NDDMA_RANK - f.rank
    in_tail, out_tail = {in_axis: f.in_tail}, {out_axis: f.out_tail}
    no_tail: dict[int, int] = {}
    kinds = (
        (0, f.main_last, no_tail, f.main_source, f.main_target),
        (f.in_tail_first, f.in_tail_last, in_tail, f.in_tail_source, f.in_tail_target),
        (f.out_tail_first, f.out_tail_last, out_tail, f.out_tail_source, f.out_tail_target),
        (f.corner_first, f.corner_last, in_tail | out_tail, f.corner_source, f.corner_target),
    )
    all_steps = list(map(cdiv, shape, f.main_source))
    declare_working_sets(
        core, f.cores, all_steps, geometry.axes.in_strides, geometry.axes.out_strides
    )
    own_first, own_count = plain.own_share(core, f)
    for kind, (first, last, tails, source, target) in enumerate(kinds):
        begin, end = max(first, own_first), min(last + 1, own_first + own_count)
        if begin >= end or not all(tails.values()):
            continue
        steps = tuple(1 if k in tails else shape[k] // f.main_source[k] for k in range(NDDMA_RANK))
        for _, digits in walk(core, Grid(steps, name=kind), begin - first, end - begin):
            start = [
                shape[axis] - tails[axis] if axis in tails else digit * f.main_source[axis]
                for axis, digit in enumerate(digits)
            ]
            geometry.load(core, ub, start, source, target)
            geometry.store(core, ub, start, *_merged_levels(geometry, target))


def _merged_levels(geometry: _CutGeometry, target: Sequence[int]) -> tuple[int, list[Level]]:
    """The burst's elements, and levels that each reach out to the next partial position."""
    edges = sorted({0, *geometry.partial}, reverse=True)
    burst = math.prod(target[edges[0] :])
    levels, ub_pitch = [], align_up(burst * geometry.item_bytes)
    for inner, outer in pairwise(edges):
        steps = math.prod(target[outer:inner])
        levels.append(Level(steps, geometry.y_pitch_bytes(inner - 1), ub_pitch))
        ub_pitch *= steps
    return burst, levels
