"""GatherElements' case, and the views that the kernel's keys take of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cost_models.errors import CaseError
from cost_models.tensors import Array, Tensor, numpy_dtype
from operators.case import Case, assumption, check_shape, normalised_axis

INDEX_BYTES = 4


class Flat(NamedTuple):
    """A tensor with the axes before the gather axis merged, and those after it."""

    rows: int
    length: int
    columns: int


@dataclass(frozen=True, kw_only=True)
class GatherCase(Case):
    DTYPES = ("float16", "bfloat16", "float32", "int32")

    index_shape: tuple[int, ...]
    axis: int
    indices: str = assumption("random")
    """Or "rows": equal along the axes after the gathered one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_shape("index_shape", self.index_shape)
        if self.indices not in ("random", "rows"):
            raise CaseError(f"indices must be random or rows, not {self.indices!r}")
        rank = len(self.shape)
        if rank == 0:
            raise CaseError("x has rank 0, so there is no axis to gather along")
        if len(self.index_shape) != rank:
            raise CaseError(f"x has rank {rank} but the index has rank {len(self.index_shape)}")
        object.__setattr__(self, "axis", normalised_axis(self.axis, rank))
        for axis, (x, index) in enumerate(zip(self.shape, self.index_shape, strict=True)):
            if axis != self.axis and index > x:
                raise CaseError(
                    f"the index is longer than x on axis {axis} ({index} against {x}), "
                    f"but the gather axis is {self.axis}"
                )
        if self.x.length >= 2**31:
            raise CaseError(f"an int32 index cannot reach the {self.x.length} elements of the axis")

    @cached_property
    def x(self) -> Flat:
        return self._flat(self.shape)

    @cached_property
    def index(self) -> Flat:
        return self._flat(self.index_shape)

    def _flat(self, shape: tuple[int, ...]) -> Flat:
        axis = self.axis
        return Flat(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))

    @cached_property
    def flattens(self) -> bool:
        """Whether merged axes still pair each index with its place in x, as keys 0 and 1 assume."""
        pairs = list(zip(self.shape, self.index_shape, strict=True))
        for side in (pairs[: self.axis], pairs[self.axis + 1 :]):
            first = next((n for n, (_, index) in enumerate(side) if index > 1), len(side))
            if any(x != index for x, index in side[first + 1 :]):
                return False
        return True

    @cached_property
    def leading(self) -> tuple[tuple[int, int], ...]:
        """Key 2's leading axes, as lengths in x and the index. Neighbours that agree are merged."""
        merged: list[tuple[int, int]] = []
        for x, index in zip(self.shape[: self.axis], self.index_shape, strict=False):
            if merged and x == index and merged[-1][0] == merged[-1][1]:
                merged[-1] = (merged[-1][0] * x,) * 2
            else:
                merged.append((x, index))
        return tuple(merged)

    @property
    def x_has_gaps(self) -> bool:
        """Whether the index skips rows of x before its last."""
        return any(x != index for x, index in self.leading[1:])

    @property
    def index_run(self) -> int:
        return self.index.columns if self.indices == "rows" else 1

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        index = Tensor("index", self.index_shape, "int32", run=self.index_run)
        return Tensor("x", self.shape, self.dtype), index

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (Tensor("y", self.index_shape, self.dtype),)

    @property
    def least_read_bytes(self) -> int:
        rows, length, columns = self.index
        picked = rows * min(length, self.x.length) * columns
        return rows * length * columns * INDEX_BYTES + picked * self.item_bytes

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        x = np.frombuffer(rng.bytes(self.inputs[0].size_bytes), numpy_dtype(self.dtype))
        count = math.prod(self.index_shape) // self.index_run
        index = rng.integers(-self.x.length, self.x.length, count, dtype=np.int32)
        return x.reshape(self.shape), index.repeat(self.index_run).reshape(self.index_shape)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        x, index = inputs
        reached = [slice(length) for length in index.shape]
        reached[self.axis] = slice(None)
        return (np.take_along_axis(x[tuple(reached)], index, self.axis),)
