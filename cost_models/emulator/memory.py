"""Checked memory: UB buffers and tensors in global memory, with or without their values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cost_models.arith import BLOCK_BYTES
from cost_models.errors import KernelFault
from cost_models.tensors import Array

# No byte is 0 or 1, and the length is prime, so that junk never passes for a result.
_JUNK = np.random.default_rng(0).integers(2, 256, 4099, dtype=np.uint8)


def junk(size_bytes: int) -> Array:
    return np.tile(_JUNK, size_bytes // len(_JUNK) + 1)[:size_bytes]


class Pointer(NamedTuple):
    """A byte address inside one buffer or tensor, which no access through it may leave."""

    name: str
    data: Array | None
    """All of UB or of the tensor. A timing run has none."""
    slot: int
    """A UB buffer's number, by which the pipes wait for each other; -1 in global memory."""
    base: int
    end: int
    address: int

    def at(self, offset_bytes: int) -> "Pointer":
        name, data, slot, base, end, address = self
        return Pointer(name, data, slot, base, end, address + offset_bytes)

    def window(self, size_bytes: int) -> "Pointer":
        """A pointer confined to the next `size_bytes`, such as one core's part of the workspace."""
        end = min(self.end, self.address + size_bytes)
        return self._replace(base=max(self.base, self.address), end=end)

    def span(self, dtype: DTypeLike, count: int) -> "Span":
        return Span(self, np.dtype(dtype), count)

    def rest(self, dtype: DTypeLike) -> "Span":
        """Everything from here to the end, for reads whose places the data decides."""
        return self.span(dtype, max(self.end - self.address, 0) // np.dtype(dtype).itemsize)

    def check(self, size_bytes: int, access: str) -> None:
        if self.address < self.base or not 0 <= size_bytes <= self.end - self.address:
            place = self.name if self.slot < 0 else f"the UB buffer '{self.name}'"
            raise KernelFault(
                f"a {access} of {size_bytes} bytes at byte {self.address - self.base} "
                f"leaves {place}, which has {self.end - self.base}"
            )

    def check_aligned(self, access: str) -> None:
        if self.address % BLOCK_BYTES:
            raise KernelFault(
                f"a {access} starts at byte {self.address - self.base} of the UB buffer "
                f"'{self.name}', which is not a multiple of {BLOCK_BYTES}"
            )

    def strided(self, item_bytes: int, counts: Sequence[int], pitches: Sequence[int]) -> Array:
        """The values as opaque items on a grid. The caller has checked its bounds."""
        return np.ndarray(counts, f"V{item_bytes}", self.data, self.address, pitches)


class Span(NamedTuple):
    """Consecutive elements that an instruction reads or writes."""

    start: Pointer
    dtype: np.dtype[Any]
    length: int

    @property
    def size_bytes(self) -> int:
        return self.length * self.dtype.itemsize

    def values(self) -> Array:
        return np.ndarray(self.length, self.dtype, self.start.data, self.start.address)


def take(table: Array, positions: Array, what: str) -> Array:
    """`table[positions]`, or a fault where the data points outside the table."""
    if positions.size and not 0 <= positions.min() <= positions.max() < len(table):
        raise KernelFault(f"a read at a position given by the data leaves {what}")
    return table.take(positions)
