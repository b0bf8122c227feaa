"""What the six plain templates share. None of them rearranges data inside UB."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cost_models import engines
from cost_models.analytic import Phase, Work
from cost_models.arith import BLOCK_BYTES, Amount, align_down, cdiv, even_share, grain
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core, Level, Pointer
from cost_models.emulator.dma import MAX_NDDMA_COUNT
from cost_models.errors import KernelFault
from operators.case import MAX_RANK
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    branch,
    fits_cores,
)
from operators.structs import filled
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import NDDMA_RANK, WORKSPACE_BYTES, PlainFields, checked
from operators.transpose.templates.options import core_counts, without_small_tiles
from operators.transpose.templates.tiles import (
    Extents,
    fewer_tiles,
    first_core_elements,
    tile_count,
    tile_setup,
    working_sets,
)

_AXES = Extent("the axes", lambda case, _, __: case.axes.rank)
IN_CUT = Knob(
    "in_cut",
    "The input axis that is cut; later ones are whole",
    0,
    kind=Kind.AXIS,
    extent=_AXES,
    field="inCutIndex",
)
IN_FACTOR = Knob(
    "in_factor",
    "Steps of the input's cut axis in a tile",
    extent=Extent("the input's cut axis", lambda case, _, knobs: case.axes.shape[knobs["in_cut"]]),
    field="inUbFactor",
)
OUT_FACTOR = Knob(
    "out_factor",
    "Steps of the output's cut axis in a tile",
    extent=Extent(
        "the output's cut axis", lambda case, _, knobs: case.axes.out_shape[knobs["out_cut"]]
    ),
    field="outUbFactor",
)
OUT_CUT = Knob(
    "out_cut",
    "The output position that is cut; later ones are whole",
    0,
    kind=Kind.AXIS,
    extent=_AXES,
    field="outCutIndex",
)

DMA_LEVELS = 3
"""A copy's block count and its two loops."""


def usable_ub_bytes(chip: Chip) -> int:
    """All of UB, as far as it halves into whole blocks."""
    return int(align_down(chip.ub_bytes, 2 * BLOCK_BYTES))


def plain_tiling(
    key: int, axes: Axes, chip: Chip, cores: int, units: int, **own: Amount
) -> Tiling[PlainFields]:
    """A tiling that splits `units` evenly over the cores, with a template's own fields on top."""
    fields = PlainFields(
        rank=axes.rank,
        cores=cores,
        core_share=units // cores,
        leftover=units % cores,
        ub_bytes=usable_ub_bytes(chip),
        tile_elements=1,
        shape=filled(axes.shape, MAX_RANK),
        out_shape=filled(axes.out_shape, MAX_RANK),
        perm=filled(axes.perm, MAX_RANK),
        level_axes=filled([-1], NDDMA_RANK),
    )
    if axes.rank <= NDDMA_RANK:
        wide = axes.expanded(NDDMA_RANK)
        fields = replace(
            fields,
            expanded_perm=wide.perm,
            expanded_shape=wide.shape,
            expanded_out_shape=wide.out_shape,
        )
    return Tiling(key, cores, WORKSPACE_BYTES, replace(fields, **own))


class Tiled(Template[TransposeCase, PlainFields]):
    """A plain template that cuts a grid of tiles, and deals them evenly to the cores."""

    key: int
    buffers = 1

    @abstractmethod
    def extents(self, axes: Axes, knobs: Knobs) -> Extents:
        """A full tile, by input axis."""

    @abstractmethod
    def grid_order(self, axes: Axes) -> Sequence[int]:
        """The input axes in the order that numbers the tiles, slowest first."""

    @abstractmethod
    def copies(self, case: TransposeCase, knobs: Knobs) -> tuple[Copy, Copy]:
        """The loads, one for each tile, and the stores."""

    def busiest_elements(self, axes: Axes, extents: Extents, tiles: Amount) -> Amount:
        return first_core_elements(axes, extents, self.grid_order(axes), tiles)

    def work(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Work:
        axes, cores, extents = case.axes, knobs["cores"], self.extents(case.axes, knobs)
        load, store = self.copies(case, knobs)
        most = cdiv(load.calls, cores)
        phase = Phase(
            steps=most,
            sharing=axes.elements / self.busiest_elements(axes, extents, most),
            loads=(load,),
            stores=(store,),
            setup=tile_setup(axes.rank) * load.calls,
            buffers=self.buffers,
        )
        kept = working_sets(axes, case.item_bytes, extents, self.grid_order(axes), cores)
        return Work(cores, (phase,), working_set_bytes=kept)

    def tiles(self, axes: Axes, knobs: Knobs) -> Amount:
        return tile_count(axes.shape, self.extents(axes, knobs))

    def with_cores(self, case: TransposeCase, chip: Chip, table: Knobs) -> Knobs:
        """Finish a table of tiles."""
        table = without_small_tiles(case, chip, table, math.prod(self.extents(case.axes, table)))
        tiles = self.tiles(case.axes, table)
        return branch(table, "cores", [np.minimum(n, tiles) for n in core_counts(case, chip)])

    def core_rules(self, axes: Axes, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        cores, tiles = knobs["cores"], self.tiles(axes, knobs)
        yield fits_cores(cores, chip)
        yield Rule(cores <= tiles, "{} cores cannot share {} tiles", (cores, tiles))

    def smaller(
        self, case: TransposeCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[TransposeCase, Knobs]]:
        for small in fewer_tiles(case, self.extents(case.axes, knobs)):
            cores = min(knobs["cores"], cdiv(self.tiles(small.axes, knobs), 3))
            yield small, {**knobs, "cores": cores}


def names_axis(name: str, knobs: Knobs, axes: Axes) -> Rule:
    return at_most(f"{name}, which counts the reduced axes from 0,", knobs[name], axes.rank - 1)


def nddma_rules(extents: Extents) -> Iterator[Rule]:
    for extent in extents:
        yield at_most("a level of the N-dimensional DMA", extent, MAX_NDDMA_COUNT)


def element_loads(case: TransposeCase, extents: Extents, ub_strides: Extents) -> Copy:
    """The N-dimensional DMAs of all tiles. Memory sees the runs that are contiguous in x."""
    axes, item = case.axes, case.item_bytes
    run, runs, moves, whole = 1, 1, 0, True
    for length, extent, stride in zip(
        axes.shape[::-1], extents[::-1], axes.in_strides[::-1], strict=True
    ):
        joined = 1 + (extent - 1) * whole
        run, runs = run * joined, runs * cdiv(length, joined)
        moves = moves | joined * stride * (joined < length)
        whole = whole & (extent == length)
    piece = engines.nddma_run(zip(extents[::-1], ub_strides[::-1], strict=True))
    engine = engines.nddma(axes.elements, item, piece)
    tiles = tile_count(axes.shape, extents)
    return Copy("x", tiles, runs, case.size_bytes, run * item, grain(moves * item), engine)


# The kernels' side


def read_axes(shape: Sequence[int], perm: Sequence[int], rank: int) -> Axes:
    checked("the rank", rank, 1, len(shape))
    axes = Axes(tuple(shape[:rank]), tuple(perm[:rank]))
    if sorted(axes.perm) != list(range(rank)) or min(axes.shape) < 1:
        raise KernelFault(f"shape {list(axes.shape)} and perm {list(axes.perm)} are no transpose")
    return axes


def own_share(core: Core, fields: PlainFields) -> tuple[int, int]:
    """The core's first unit of work, and how many it takes."""
    first, count = even_share(core.index, fields.core_share, fields.leftover)
    return first, count if core.index < fields.cores else 0


def load_elements(
    core: Core, ub: Pointer, x: Pointer, item_bytes: int, levels: Sequence[Level], grain_bytes: int
) -> None:
    """One N-dimensional DMA, over levels that are given innermost first."""
    elements = math.prod(level.steps for level in levels)
    run_bytes = item_bytes
    for steps, pitch_bytes, _ in levels:
        if pitch_bytes == run_bytes:
            run_bytes *= steps
        elif steps > 1:
            grain_bytes = grain(grain_bytes, pitch_bytes)
    piece = engines.nddma_run((steps, pitch // item_bytes) for steps, _, pitch in levels)
    size_bytes, engine = elements * item_bytes, engines.nddma(elements, item_bytes, piece)
    copy = Copy("x", 1, size_bytes // run_bytes, size_bytes, run_bytes, grain_bytes, engine)
    core.load_elements(ub, x, item_bytes, levels, copy)


def store_levels(
    core: Core, y: Pointer, ub: Pointer, burst_bytes: int, levels: Sequence[Level], grain_bytes: int
) -> None:
    """Store bursts over levels, innermost first. Those that the DMA lacks are scalar loops."""
    if len(levels) > DMA_LEVELS:
        *inner, (steps, y_pitch, ub_pitch) = levels
        aligned = grain(grain_bytes, y_pitch * (steps > 1))
        for step in core.loop(steps):
            target, source = y.at(step * y_pitch), ub.at(step * ub_pitch)
            store_levels(core, target, source, burst_bytes, inner, aligned)
        return
    (count, pitch, _), *loops = levels or [Level(1, 0, 0)]
    core.store(y, ub, burst_bytes, count, pitch_bytes=pitch, loops=loops, grain_bytes=grain_bytes)
