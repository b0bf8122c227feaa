"""Transpose's case, and the reduced axes that every template works on."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cost_models.arith import Amount
from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES, Array, Tensor, numpy_dtype
from operators.case import Case, check_shape

_MAX_BYTES = 2**40
_MOST_PERMS = 24


def dense_strides(extents: Sequence[Amount]) -> list[Amount]:
    return [math.prod(extents[axis + 1 :]) for axis in range(len(extents))]


@dataclass(frozen=True)
class Axes:
    """An *axis* counts in the input and a *position* in the output. Strides are in elements."""

    shape: tuple[int, ...]
    perm: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def keeps_last(self) -> bool:
        return self.perm[-1] == self.rank - 1

    @cached_property
    def out_shape(self) -> tuple[int, ...]:
        return self.by_position(self.shape)

    @cached_property
    def in_strides(self) -> tuple[int, ...]:
        return tuple(dense_strides(self.shape))

    @cached_property
    def out_strides(self) -> tuple[int, ...]:
        """The stride that each input axis has in the output."""
        return self.by_axis(dense_strides(self.out_shape))

    def by_position(self, by_axis: Sequence[Amount]) -> tuple[Amount, ...]:
        return tuple(by_axis[axis] for axis in self.perm)

    def by_axis(self, by_position: Sequence[Amount]) -> tuple[Amount, ...]:
        return tuple(by_position[self.perm.index(axis)] for axis in range(self.rank))

    def reduced(self) -> "Axes":
        """Without axes of length 1, and with neighbours that stay neighbours merged."""
        # Merging comes first, so that tracing need not ask of a merged axis whether it is 1 long.
        merged = self._merged(range(self.rank))
        return merged._merged([axis for axis, length in enumerate(merged.shape) if length > 1])

    def _merged(self, kept: Sequence[int]) -> "Axes":
        runs: list[list[int]] = []
        for axis in filter(kept.__contains__, self.perm):
            if runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1:
                runs[-1].append(axis)
            else:
                runs.append([axis])
        in_order = sorted(runs)
        shape = tuple(math.prod(self.shape[axis] for axis in run) for run in in_order)
        return Axes(shape, tuple(map(in_order.index, runs))) if runs else Axes((1,), (0,))

    def expanded(self, rank: int) -> "Axes":
        """With leading axes of length 1, up to this rank."""
        added = rank - self.rank
        perm = (*range(added), *(axis + added for axis in self.perm))
        return Axes((1,) * added + self.shape, perm)


@dataclass(frozen=True, kw_only=True)
class TransposeCase(Case):
    DTYPES = tuple(name for name in ITEM_BYTES if name != "float64")

    perm: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        rank, given = len(self.shape), list(self.perm)
        if rank == 0:
            raise CaseError("x has rank 0, so there are no axes to permute")
        if len(given) != rank:
            raise CaseError(f"perm {given} has {len(given)} entries, but x has rank {rank}")
        if outside := [axis for axis in given if not -rank <= axis < rank]:
            raise CaseError(
                f"perm {given} names axis {outside[0]}; rank {rank} has {-rank} to {rank - 1}"
            )
        perm = tuple(axis % rank for axis in given)
        if repeated := [axis for axis in perm if perm.count(axis) > 1]:
            raise CaseError(f"perm {given} repeats axis {repeated[0]}; name each axis once")
        object.__setattr__(self, "perm", perm)
        if self.size_bytes > _MAX_BYTES:
            raise CaseError(f"x has {self.size_bytes} bytes; a copy's strides reach 2^40 at most")

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.shape, self.perm).reduced()

    @property
    def size_bytes(self) -> int:
        return self.axes.elements * self.item_bytes

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (Tensor("x", self.shape, self.dtype),)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (Tensor("y", tuple(self.shape[axis] for axis in self.perm), self.dtype),)

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        bits = np.frombuffer(rng.bytes(self.size_bytes), numpy_dtype(self.dtype))
        return (bits.reshape(self.shape),)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        return (np.transpose(inputs[0], self.perm),)


def fitting_perms(shape: tuple[int, ...], out_shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """One for each way to move the elements between two shapes, the likeliest first."""
    check_shape("shape", shape)
    if sorted(shape) != sorted(out_shape):
        raise CaseError(f"no perm gives the output shape {list(out_shape)}")
    found: dict[Axes, tuple[int, ...]] = {}
    for perm in itertools.permutations(range(len(shape))):
        if all(shape[axis] == length for axis, length in zip(perm, out_shape, strict=True)):
            found.setdefault(Axes(shape, perm).reduced(), perm)
            if len(found) > _MOST_PERMS:
                raise CaseError(f"over {_MOST_PERMS} perms fit the shapes: type the case in a CSV")
    # Models move few groups of axes, and launch no kernel to move none.
    return [found[axes] for axes in sorted(found, key=lambda axes: (axes.rank == 1, axes.rank))]
