"""NotEqual's one template: each core streams a contiguous share through three double buffers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cost_models.analytic import Phase, Work
from cost_models.arith import SECTOR_BYTES, Amount, align_up, cdiv, int32
from cost_models.chip import Chip
from cost_models.copies import Copy
from cost_models.emulator import Core
from cost_models.errors import KernelFault
from cost_models.tensors import ITEM_BYTES
from operators.knobs import (
    Extent,
    Knobs,
    Rule,
    at_most,
    cores_over,
    fits_cores,
    fits_ub,
    shortened,
)
from operators.not_equal.case import NotEqualCase
from operators.not_equal.fields import NotEqualFields
from operators.not_equal.templates.compare import compare, compare_ops
from operators.template import Template
from operators.tiling import Tiling

UNIT = 512
"""Elements are dealt to cores in units of this many."""
INT32_MAX = 2**31 - 1


def share(elements: int, index: Amount, cores: Amount) -> tuple[Amount, Amount]:
    """A core's first element, and how many it takes."""
    units = cdiv(elements, UNIT)
    start = UNIT * (units * index // cores)
    return start, np.minimum(UNIT * (units * (index + 1) // cores), elements) - start


@dataclass(frozen=True)
class Stream(Template[NotEqualCase, NotEqualFields]):
    """The defaults are the vendor's constants. Any other value is a kernel edit."""

    name = "stream"
    knobs = (
        cores_over(Extent("units of 512 elements", lambda case, *_: cdiv(case.elements, UNIT))),
    )

    tile_bytes: int = 30720
    buffers: int = 2
    padding_bytes: int = 0
    """After each queue's buffers."""

    @property
    def queue_bytes(self) -> int:
        return self.buffers * self.tile_bytes + self.padding_bytes

    def tile_elements(self, dtype: str) -> int:
        """A tile fills a buffer in its working type, which is float16 or four bytes wide."""
        return self.tile_bytes // (4 if dtype in ("bfloat16", "float32", "int32") else 2)

    def furthest_position(self, case: NotEqualCase, cores: Amount) -> Amount:
        """Where the last core's tile loop stops, which is the largest position of any core."""
        start, length = share(case.elements, cores - 1, cores)
        return start + align_up(length, self.tile_elements(case.dtype))

    def space(self, case: NotEqualCase, chip: Chip) -> Iterable[Knobs]:
        # Cores beyond the number of units would get nothing.
        return [{"cores": np.arange(1, min(chip.cores, cdiv(case.elements, UNIT)) + 1)}]

    def rules(self, case: NotEqualCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield fits_cores(knobs["cores"], chip)
        yield fits_ub(3 * self.queue_bytes, chip.ub_bytes)
        yield at_most(
            "the 32-bit loop position", self.furthest_position(case, knobs["cores"]), INT32_MAX
        )

    def build(self, case: NotEqualCase, chip: Chip, knobs: Knobs) -> Tiling[NotEqualFields]:
        return Tiling(0, knobs["cores"], chip.sys_workspace, NotEqualFields(int32(case.elements)))

    def recover(self, case: NotEqualCase, chip: Chip, tiling: Tiling[NotEqualFields]) -> Knobs:
        return {"cores": tiling.block_dim}

    def work(self, case: NotEqualCase, chip: Chip, knobs: Knobs) -> Work:
        cores, elements, tile = knobs["cores"], case.elements, self.tile_elements(case.dtype)
        # Shares differ by at most a unit, and a tile is whole units.
        fewest, longer = np.divmod(cdiv(elements, UNIT), cores)
        tiles_of = [cdiv(units * UNIT, tile) for units in (fewest, fewest + 1)]
        tiles = (cores - longer) * tiles_of[0] + longer * tiles_of[1]
        busiest = np.minimum((fewest + (longer > 0)) * UNIT, elements)

        def copy(tensor: str, item_bytes: int) -> Copy:
            burst_bytes = align_up(np.minimum(busiest, tile) * item_bytes)
            size_bytes = align_up(elements * item_bytes)
            return Copy(tensor, tiles, tiles, size_bytes, burst_bytes, SECTOR_BYTES)

        phase = Phase(
            steps=cdiv(busiest, tile),
            sharing=elements / busiest,
            loads=(copy("x1", case.item_bytes), copy("x2", case.item_bytes)),
            stores=(copy("y", 1),),
            vector=compare_ops(chip, tiles, elements, case.dtype, self.queue_bytes),
            buffers=self.buffers,
            chained=False,
        )
        return Work(cores, (phase,))

    def kernel(self, core: Core, key: int, fields: NotEqualFields, dtype: str) -> None:
        item_bytes, tile = ITEM_BYTES[dtype], self.tile_elements(dtype)
        sizes = [self.tile_bytes] * (self.buffers - 1) + [self.tile_bytes + self.padding_bytes]
        x1, x2, y = ([core.allocate(name, size) for size in sizes] for name in ("x1", "x2", "y"))
        first, length = map(int, share(fields.elements, core.index, core.count))
        if first + align_up(length, tile) > INT32_MAX:
            raise KernelFault("the kernel's signed 32-bit loop position overflows")
        for _ in core.alike(length):
            for start, count in core.tiles(length, tile, period=self.buffers):
                turn, at = start // tile % self.buffers, first + start
                for name, queue in (("x1", x1), ("x2", x2)):
                    source = core.gm[name].at(at * item_bytes)
                    core.load(queue[turn], source, align_up(count * item_bytes), grain_bytes=UNIT)
                compare(core, y[turn], x1[turn], x2[turn], count, dtype)
                core.store(core.gm["y"].at(at), y[turn], align_up(count), grain_bytes=UNIT)

    def smaller(
        self, case: NotEqualCase, chip: Chip, knobs: Knobs
    ) -> Iterator[tuple[NotEqualCase, Knobs]]:
        # Whole tiles leave every core's share, so each keeps its remainder.
        tiles_on_all_cores = knobs["cores"] * self.tile_elements(case.dtype)
        for tiles in (3, 2):
            yield replace(case, shape=(shortened(case.elements, tiles_on_all_cores, tiles),)), knobs


STREAM = Stream()
