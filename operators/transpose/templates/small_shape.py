"""Key 10001: SIMT threads copy each output element straight from the input, without UB."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from cost_models import engines
from cost_models.analytic import Phase, Work
from cost_models.arith import SECTOR_BYTES, Amount, align_up, cdiv, larger
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core, Pipe, take
from cost_models.instructions import Ops
from cost_models.tensors import ITEM_BYTES, Array, bits_dtype
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_cores,
    select,
)
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import Axes, TransposeCase
from operators.transpose.fields import PlainFields
from operators.transpose.templates.plain import plain_tiling, read_axes
from operators.transpose.templates.tiles import offsets

_SAMPLED_WARPS = 61  # a prime, so that the sample does not fall in step with an axis
_SECTORS = Extent("sectors of the output", lambda case, *_: cdiv(case.size_bytes, SECTOR_BYTES))


class SmallShape(Template[TransposeCase, PlainFields]):
    name = "small_shape"
    key = 10001
    knobs = (
        replace(
            cores_over(_SECTORS),
            meaning="Cores to divide the output by; shares round to whole sectors",
        ),
    )

    def space(self, case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
        table = branch({}, "cores", range(1, chip.cores + 1))
        shares = _share(case, table["cores"])
        # A block beyond the core count waits for a second wave; equal shares are one tiling.
        wanted = (shares * chip.cores >= case.axes.elements) & (np.diff(shares, prepend=0) != 0)
        yield select(table, wanted)

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield Rule(case.axes.rank > 1, "small_shape needs two axes that do not merge")
        yield at_most("the element count, in 32-bit arithmetic,", case.axes.elements, 2**31 - 1)
        yield fits_cores(knobs["cores"], chip)

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        elements, share = case.axes.elements, _share(case, knobs["cores"])
        own = {"core_share": share, "leftover": elements % share}
        return plain_tiling(self.key, case.axes, chip, cdiv(elements, share), elements, **own)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        shares = _share(case, np.arange(1, chip.cores + 1))
        return {"cores": 1 + np.abs(shares - tiling.struct.core_share).argmin()}

    def work(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Work:
        elements, share = case.axes.elements, _share(case, knobs["cores"])
        blocks = cdiv(elements, share)
        second_wave = np.clip(elements - chip.cores * share, 0, share)
        reads, threads, writes = _use(case.axes, case.item_bytes, elements)
        copying = Phase(
            steps=cdiv(blocks, chip.cores),
            sharing=elements / (share + second_wave),
            loads=(reads,),
            stores=(writes,),
            vector=threads,
        )
        return Work(blocks, (Phase(1, 1, scalar=engines.THREAD_START), copying))

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        if core.index >= fields.cores:
            return
        is_last = core.index == fields.cores - 1
        count = fields.leftover if is_last and fields.leftover else fields.core_share
        first, starts = core.index * fields.core_share, core.index < core.chip.cores
        for _ in core.alike(count, starts):
            item = ITEM_BYTES[dtype]
            perm = (1, 0) if fields.rank == 2 else fields.perm
            axes, bits = read_axes(fields.shape, perm, fields.rank), bits_dtype(item)
            x, y = core.gm["x"].span(bits, axes.elements), core.gm["y"].at(first * item)
            reads, threads, writes = _use(axes, item, count)
            if starts:  # a block of a second wave finds the threads running
                core.scalar(engines.THREAD_START)
            core.traffic(Pipe.MTE2, reads)
            core.wait(Pipe.VEC, after=Pipe.MTE2)
            core.vector(threads, partial(_copy, axes, first), [y.span(bits, count)], [x])
            core.wait(Pipe.MTE3, after=Pipe.VEC)
            core.traffic(Pipe.MTE3, writes)

    def smaller(
        self, case: TransposeCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[TransposeCase, Knobs]]:
        for longest in (1021, 127, 13, 5):
            shape = tuple(min(length, longest) for length in case.axes.shape)
            yield replace(case, shape=shape, perm=case.axes.perm), knobs


def _share(case: TransposeCase, cores: Amount) -> Amount:
    """Elements for each block. It divides downwards, so the blocks can outnumber the cores."""
    sector = SECTOR_BYTES // case.item_bytes
    return larger(align_up(case.axes.elements // cores, sector), 1)


def _sources(axes: Axes, numbers: Array) -> Array:
    return offsets(numbers, axes.out_shape, axes.by_position(axes.in_strides))


def _copy(axes: Axes, first: int, y: Array, x: Array) -> None:
    y[...] = take(x, _sources(axes, first + np.arange(len(y))), "x")


@lru_cache(maxsize=256)
def _use(axes: Axes, item_bytes: int, elements: int) -> tuple[Copy, Ops, Copy]:
    """The reads, the threads' own time and the writes for this many output elements."""
    warp = engines.WARP_THREADS
    warps = np.arange(_SAMPLED_WARPS) * cdiv(axes.elements, warp) // _SAMPLED_WARPS
    numbers = np.minimum(warps[:, None] * warp + np.arange(warp), axes.elements - 1)
    sectors = engines.sectors_per_warp(_sources(axes, numbers) * item_bytes)
    run = axes.shape[-1] if axes.keeps_last else 1
    return (
        engines.thread_traffic("x", elements * item_bytes, run * item_bytes),
        engines.threads(elements, axes.rank, sectors),
        engines.thread_traffic("y", elements * item_bytes, warp * item_bytes),
    )


SMALL_SHAPE = SmallShape()
