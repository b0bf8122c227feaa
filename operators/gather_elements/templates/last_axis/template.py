"""What key 2's six paths share. Each core takes whole rows, and nothing overlaps."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cost_models.analytic import Phase
from cost_models.arith import Amount, align_up, cdiv, even_share
from cost_models.chip import Chip
from cost_models.emulator import Core, Pipe, Pointer
from cost_models.errors import KernelFault
from cost_models.tensors import ITEM_BYTES
from operators.case import MAX_RANK
from operators.gather_elements.case import INDEX_BYTES, GatherCase
from operators.gather_elements.fields import GatherElementsFields, LastAxisFields
from operators.knobs import Knobs, Rule, branch, fits_cores, fits_ub, useful_cores
from operators.structs import filled
from operators.template import Template
from operators.tiling import Tiling

SLOT_BYTES = 2 * INDEX_BYTES
"""The index buffer holds each index in its first half, and as much scratch in its second."""


def index_buffer_bytes(count: Amount) -> Amount:
    return align_up(count * SLOT_BYTES, 64)


class CoreRows(NamedTuple):
    """One core's view of key 2: its buffers, and copies with the waits that surround each."""

    core: Core
    f: LastAxisFields
    item_bytes: int
    x: Pointer
    y: Pointer
    values: Pointer

    @property
    def x_length(self) -> int:
        return self.f.x_shape[self.f.rank - 1]

    @property
    def length(self) -> int:
        return self.f.index_shape[self.f.rank - 1]

    @property
    def scratch(self) -> Pointer:
        return self.values.at(self.f.index_bytes // SLOT_BYTES * INDEX_BYTES)

    @property
    def share(self) -> tuple[int, int]:
        """The core's first row, and how many it takes."""
        return even_share(self.core.index, self.f.core_rows, self.f.longer_cores)

    def x_start(self, row: int) -> int:
        """The element of x at which a row of the index starts."""
        rest, start = row * self.length, 0
        for axis in range(self.f.rank - 1):
            coordinate, rest = divmod(rest, self.f.index_strides[axis])
            start += coordinate * self.f.x_strides[axis]
        return start

    def load_x(
        self, element: int, count: int, rows: int = 1, *, step: int = 0, at: int = 0
    ) -> None:
        self._load(self.x.at(at), "x", self.item_bytes, element, count, rows, self.x_length | step)

    def load_index(self, element: int, count: int, rows: int = 1, *, step: int = 0) -> None:
        self._load(self.values, "index", INDEX_BYTES, element, count, rows, self.length | step)

    def store_y(self, element: int, count: int, rows: int = 1, *, step: int = 0) -> None:
        core, item = self.core, self.item_bytes
        target, start_bits = core.gm["y"].at(element * item), (self.length | step) * item
        core.store(target, self.y, count * item, rows, grain_bytes=start_bits)
        core.wait(Pipe.VEC, after=Pipe.MTE3)

    def _load(
        self, ub: Pointer, tensor: str, item: int, element: int, count: int, rows: int, bits: int
    ) -> None:
        core = self.core
        core.wait(Pipe.MTE2, after=Pipe.VEC)
        core.load(
            ub, core.gm[tensor].at(element * item), count * item, rows, grain_bytes=bits * item
        )
        core.wait(Pipe.VEC, after=Pipe.MTE2)


class LastAxis(Template[GatherCase, GatherElementsFields]):
    """A path supplies its own part of the space, rules, fields and kernel."""

    @abstractmethod
    def choices(self, case: GatherCase, chip: Chip, table: Knobs) -> Knobs:
        """Add the path's knobs to a table of core counts."""

    @abstractmethod
    def path_fields(self, case: GatherCase, knobs: Knobs) -> LastAxisFields:
        """The fields that select the path and size its buffers, for one tiling or a table."""

    @abstractmethod
    def path_rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterable[Rule]: ...

    @abstractmethod
    def run(self, rows: CoreRows) -> None: ...

    def space(self, case: GatherCase, chip: Chip) -> Iterable[Knobs]:
        if case.x.columns > 1:
            return []
        return [self.choices(case, chip, branch({}, "cores", useful_cores(case.index.rows, chip)))]

    def rules(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        yield Rule(case.x.columns == 1, "key 2 needs every axis after the gather axis to be 1 long")
        yield fits_cores(knobs["cores"], chip)
        yield from self.path_rules(case, chip, knobs)
        f = self.path_fields(case, knobs)
        yield fits_ub(align_up(f.x_bytes) + f.y_bytes + f.index_bytes, chip.ub_bytes)

    def build(self, case: GatherCase, chip: Chip, knobs: Knobs) -> Tiling[GatherElementsFields]:
        x_shape, index_shape = zip(*case.leading, (case.x.length, case.index.length), strict=True)
        f = self.path_fields(case, knobs)
        core_rows, longer_cores = (0, 0) if f.pieces else divmod(case.index.rows, knobs["cores"])
        f = replace(
            f,
            x_shape=filled(x_shape, MAX_RANK),
            index_shape=filled(index_shape, MAX_RANK),
            x_strides=_strides(x_shape),
            index_strides=_strides(index_shape),
            rank=len(x_shape),
            core_rows=core_rows,
            longer_cores=longer_cores,
        )
        return Tiling(2, knobs["cores"], chip.sys_workspace, GatherElementsFields(last_axis=f))

    def kernel(self, core: Core, key: int, fields: GatherElementsFields, dtype: str) -> None:
        f = fields.last_axis
        if not 1 <= f.rank <= MAX_RANK:
            raise KernelFault(f"the kernel reads axis {f.rank} of shapes that hold {MAX_RANK}")
        if f.ub_gap_blocks:
            raise KernelFault("the copies leave gaps between rows that the vector steps ignore")
        x = core.allocate("x", 0 if f.scalar else f.x_bytes)
        y, values = core.allocate("y", f.y_bytes), core.allocate("index", f.index_bytes)
        self.run(CoreRows(core, f, ITEM_BYTES[dtype], x, y, values))


def busiest_rows(case: GatherCase, knobs: Knobs) -> Amount:
    return cdiv(case.index.rows, knobs["cores"])


def serial_phase(case: GatherCase, knobs: Knobs, rows_per_step: Amount, **parts: Amount) -> Phase:
    """A phase whose busiest core takes its rows in steps of this many."""
    most = busiest_rows(case, knobs)
    return Phase(steps=np.ceil(most / rows_per_step), sharing=case.index.rows / most, **parts)


def with_rows(case: GatherCase, rows: int, x_length: int, length: int) -> GatherCase:
    """A case of about this many rows, which skips rows of x if the original does."""
    if case.x_has_gaps and rows > 1:
        half = cdiv(rows, 2)
        return replace(case, shape=(2, half + 1, x_length), index_shape=(2, half, length), axis=2)
    return replace(case, shape=(rows, x_length), index_shape=(rows, length), axis=1)


def _strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return filled((math.prod(shape[axis + 1 :]) for axis in range(len(shape))), MAX_RANK, 1)
