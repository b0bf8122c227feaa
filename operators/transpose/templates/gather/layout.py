"""Which axes a gather tile spans, and how it lies in the two buffers.

A load's burst spans the last `in_axes` axes of the input, and a store's the last `out_axes` of the
output. The outermost of each is cut. What one side borrows and the other lacks are that other
side's loops.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cost_models.arith import REPEAT_BYTES, Amount, align_down, align_up
from operators.knobs import Knobs
from operators.transpose.case import Axes
from operators.transpose.templates.tiles import Extents, padded_bytes, padded_strides

MAX_LOOPS = 3
MAX_OUT_AXES = 3
ORDERS = ("load_order", "store_order", "grid_order")


def index_item_bytes(item_bytes: int) -> int:
    return 2 if item_bytes <= 2 else 4


def spell_order(order: Iterable[int]) -> int:
    """Axes, slowest first, as the digits of a number. They count from 1, so that none is lost."""
    return int("".join(str(axis + 1) for axis in order))


def read_order(number: int) -> tuple[int, ...]:
    return tuple(int(digit) - 1 for digit in str(number))


def source_strides(source: Extents, loops: int, item_bytes: int) -> list[Amount]:
    """Strides in the input buffer. The bursts of the innermost loop are packed, then padded."""
    return padded_strides(source, max(loops - 1, 0), item_bytes)


@dataclass(frozen=True)
class TileLayout:
    """Each member lists input axes, slowest first."""

    axes: Axes
    load_loops: tuple[int, ...]
    load_burst: tuple[int, ...]
    store_loops: tuple[int, ...]
    store_burst: tuple[int, ...]
    grid: tuple[int, ...]

    @staticmethod
    def of(axes: Axes, knobs: Knobs) -> "TileLayout":
        """The layout that the axis counts and orders give. An order left out is the vendor's."""
        ascending = tuple(range(axes.rank))
        load_burst, store_burst = ascending[-knobs["in_axes"] :], axes.perm[-knobs["out_axes"] :]
        lanes_last = sorted(ascending, key=lambda axis: axis == axes.perm[-1])
        loads, stores, grid = (
            read_order(knobs[name]) if knobs.get(name) else vendor
            for name, vendor in zip(ORDERS, (lanes_last, axes.perm, ascending), strict=True)
        )
        load_loops = tuple(k for k in loads if k in store_burst and k not in load_burst)
        store_loops = tuple(k for k in stores if k in load_burst and k not in store_burst)
        return TileLayout(axes, load_loops, load_burst, store_loops, store_burst, tuple(grid))

    @property
    def in_cut(self) -> int:
        return self.load_burst[0]

    @property
    def out_cut(self) -> int:
        return self.store_burst[0]

    @property
    def source(self) -> tuple[int, ...]:
        return self.load_loops + self.load_burst

    @property
    def target(self) -> tuple[int, ...]:
        return self.store_loops + self.store_burst

    def must_be_whole(self, axis: int) -> bool:
        """Whether the axis lies inside either burst."""
        return axis in self.load_burst[1:] or axis in self.store_burst[1:]

    def extents(self, in_factor: Amount, out_factor: Amount) -> list[Amount]:
        spanned = self.source
        extents = [n if axis in spanned else 1 for axis, n in enumerate(self.axes.shape)]
        extents[self.out_cut], extents[self.in_cut] = out_factor, in_factor
        return extents

    def source_bytes(self, extents: Extents, item_bytes: int) -> Amount:
        packed_from = max(len(self.load_loops) - 1, 0)
        return padded_bytes(pick(extents, self.source), packed_from, item_bytes)

    def data_bytes(self, extents: Extents, item_bytes: int) -> Amount:
        """The least size of each of the four data buffers."""
        target = padded_bytes(pick(extents, self.target), len(self.store_loops), item_bytes)
        return np.maximum(self.source_bytes(extents, item_bytes), target)

    def tails(self, extents: Extents) -> tuple[Amount, Amount]:
        """Whether there are input tails, and output tails. One axis cut for both has the former."""
        in_tail, out_tail = (
            self.axes.shape[k] % extents[k] > 0 for k in (self.in_cut, self.out_cut)
        )
        return in_tail, out_tail & (self.in_cut != self.out_cut)

    def index_bytes(self, extents: Extents, item_bytes: int) -> Amount:
        """The least size of the index buffer: a slot for each tile kind up to the last in use."""
        factor, length = extents[self.out_cut], self.axes.shape[self.out_cut]
        step_bytes = math.prod(pick(extents, self.store_burst[1:])) * index_item_bytes(item_bytes)
        last_bytes = ((length - 1) % factor + 1) * step_bytes
        if len(self.store_burst) > 1:  # a table's first vector is then stored without a mask
            last_bytes = np.maximum(last_bytes, REPEAT_BYTES)
        in_tail, out_tail = self.tails(extents)
        return (in_tail + 2 * out_tail) * align_up(factor * step_bytes) + align_up(last_bytes)


def pick(values: Sequence[Amount], axes: Iterable[int]) -> list[Amount]:
    return [values[axis] for axis in axes]


def vendor_buffers(ub_bytes: int, item_bytes: int) -> tuple[int, int]:
    """The vendor's data and index buffers, which each hold the same number of elements."""
    width = index_item_bytes(item_bytes)
    data_bytes = align_down(ub_bytes // (4 * item_bytes + width) * item_bytes)
    return data_bytes, data_bytes * width // item_bytes
