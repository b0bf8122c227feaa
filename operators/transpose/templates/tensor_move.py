"""Key 10000: a transpose that reduces to one axis is a double-buffered copy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import align_up, cdiv, grain
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core
from cost_models.tensors import ITEM_BYTES
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_cores,
    fits_ub,
    shortened,
)
from operators.template import Template
from operators.tiling import Tiling
from operators.transpose.case import TransposeCase
from operators.transpose.fields import PlainFields, checked
from operators.transpose.templates.options import core_counts, factors, without_small_tiles
from operators.transpose.templates.plain import IN_FACTOR, own_share, plain_tiling, usable_ub_bytes

_ELEMENTS = Extent("elements", lambda case, *_: case.axes.elements)
_SHARE = Extent(
    "a core's elements", lambda case, _, knobs: cdiv(case.axes.elements, knobs["cores"])
)


class TensorMove(Template[TransposeCase, PlainFields]):
    name = "tensor_move"
    key = 10000
    knobs = (cores_over(_ELEMENTS), replace(IN_FACTOR, extent=_SHARE))

    def space(self, case: TransposeCase, chip: Chip) -> Iterator[Knobs]:
        if case.axes.rank > 1:
            return
        for cores in core_counts(case, chip):
            share = cdiv(case.axes.elements, cores)
            sizes = factors(share, case.item_bytes, usable_ub_bytes(chip) // 2)
            table = branch({"cores": cores}, "in_factor", sizes)
            yield without_small_tiles(case, chip, table, table["in_factor"])

    def rules(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield Rule(case.axes.rank == 1, "tensor_move cannot change the order of the elements")
        yield fits_cores(knobs["cores"], chip)
        yield at_most("the core count, with an element each,", knobs["cores"], case.axes.elements)
        yield fits_ub(2 * align_up(knobs["in_factor"] * case.item_bytes), usable_ub_bytes(chip))

    def build(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Tiling[PlainFields]:
        axes, factor = case.axes, knobs["in_factor"]
        return plain_tiling(self.key, axes, chip, knobs["cores"], axes.elements, in_factor=factor)

    def recover(self, case: TransposeCase, chip: Chip, tiling: Tiling[PlainFields]) -> Knobs:
        return {"cores": tiling.struct.cores, "in_factor": tiling.struct.in_factor}

    def work(self, case: TransposeCase, chip: Chip, knobs: Knobs) -> Work:
        cores, factor, item = knobs["cores"], knobs["in_factor"], case.item_bytes
        share, longer = divmod(case.axes.elements, cores)
        calls = longer * cdiv(share + 1, factor) + (cores - longer) * cdiv(share, factor)
        most = share + (longer > 0)
        starts = (share | most) * (cores > 1) | factor * (most > factor)
        burst_bytes = np.minimum(factor, most) * item
        load = Copy("x", calls, calls, case.size_bytes, burst_bytes, grain(starts * item))
        sharing = case.axes.elements / most
        phase = Phase(cdiv(most, factor), sharing, (load,), (load._replace(tensor="y"),), buffers=2)
        return Work(cores, (phase,))

    def kernel(self, core: Core, key: int, fields: PlainFields, dtype: str) -> None:
        item, share = ITEM_BYTES[dtype], fields.core_share
        factor = checked("the piece", fields.in_factor, 1, 2**63)
        first, count = own_share(core, fields)
        most = share + (fields.leftover > 0)
        aligned = grain(((share | most) * (fields.cores > 1) | factor * (most > factor)) * item)
        for _ in core.alike(count):
            buffers = [core.allocate(name, fields.ub_bytes // 2) for name in ("ping", "pong")]
            for start, size in core.tiles(count, factor, period=2):
                ub, at = buffers[start // factor % 2], (first + start) * item
                core.load(ub, core.gm["x"].at(at), size * item, grain_bytes=aligned)
                core.store(core.gm["y"].at(at), ub, size * item, grain_bytes=aligned)

    def smaller(
        self, case: TransposeCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[TransposeCase, Knobs]]:
        share, longer = divmod(case.axes.elements, knobs["cores"])
        cores = min(knobs["cores"], 4)
        elements = cores * shortened(share, knobs["in_factor"], 3) + min(longer, cores - 1)
        yield replace(case, shape=(elements,), perm=(0,)), {**knobs, "cores": cores}


TENSOR_MOVE = TensorMove()
