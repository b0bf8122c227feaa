"""Cumsum's case, and what counts as a right result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cost_models.tensors import Array, Tensor, numpy_dtype
from operators.case import Case, normalised_axis

TOLERANCES = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
"""The usual limit of `relative_error` for each float type."""

_MOST_ROUNDINGS = 8  # a tile's, one in each of six cross-core rounds, and the reference's
_EXACT_SUMS = 128  # every float type holds the difference of two whole numbers up to this


@dataclass(frozen=True, kw_only=True)
class CumsumCase(Case):
    DTYPES = (*TOLERANCES, "int8", "uint8", "int32", "int64", "uint64")

    axis: int
    exclusive: bool = False
    reverse: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "axis", normalised_axis(self.axis, len(self.shape) or 1))

    @cached_property
    def lengths(self) -> tuple[int, int, int]:
        """M, R and N: the axes before the scanned one merged, that axis, and those after it."""
        shape, axis = self.shape or (1,), self.axis
        return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])

    def with_lengths(self, m: int, r: int, n: int) -> "CumsumCase":
        return replace(self, shape=(m, r, n), axis=1)

    @property
    def is_float(self) -> bool:
        return self.dtype in TOLERANCES

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (Tensor("x", self.shape, self.dtype),)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (Tensor("y", self.shape, self.dtype),)

    @property
    def least_read_bytes(self) -> int:
        m, r, n = self.lengths
        return m * (r - self.exclusive) * n * self.item_bytes

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        """Floats are the steps between small whole numbers, so that no sum of a run rounds."""
        dtype = numpy_dtype(self.dtype)
        if not self.is_float:
            return (np.frombuffer(rng.bytes(self.inputs[0].size_bytes), dtype).reshape(self.shape),)
        sums = 2 * rng.integers(1, 33, self.lengths, dtype=np.int8)
        sums[:, ::2] -= 1  # neighbours differ, so no element is 0 and none can go missing unseen
        steps = np.diff(sums, axis=1, prepend=np.int8(0))
        return (self._in_scan_order(steps).astype(dtype).reshape(self.shape),)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        (x,) = inputs
        return (self._sums(x).astype(x.dtype, copy=False).reshape(self.shape),)

    def relative_error(self, x: Array, y: Array) -> float:
        """The largest error against float64, as a share of the largest sum of its scan."""
        want = self._sums(x)
        peak = np.maximum(np.abs(want).max(axis=1), np.finfo(np.float32).tiny)
        error = np.abs(y.reshape(self.lengths).astype(np.float64) - want).max(axis=1)
        return float(np.nan_to_num(error / peak, nan=np.inf, posinf=np.inf).max())

    def mismatch(self, inputs: tuple[Array, ...], outputs: tuple[Array, ...]) -> str | None:
        """Every bit must agree, unless the inputs are floats whose sums can round."""
        wrong = super().mismatch(inputs, outputs)
        if wrong is None or not self.is_float or self._sums_are_exact(*inputs):
            return wrong
        error, limit = self.relative_error(*inputs, *outputs), TOLERANCES[self.dtype]
        if error <= _MOST_ROUNDINGS * limit:
            return None
        return f"y is off by {error:.2g} of a scan's largest sum, which rounding cannot explain"

    def _sums_are_exact(self, x: Array) -> bool:
        sums = self._sums(x)
        return bool(np.all(sums == np.rint(sums)) and np.abs(sums).max() <= _EXACT_SUMS)

    def _sums(self, x: Array) -> Array:
        """The result as [M, R, N]: floats in float64, integers wrapping in their own type."""
        sums = np.zeros(self.lengths, np.float64 if self.is_float else x.dtype)
        rows, shift = self._in_scan_order(x.reshape(self.lengths)), int(self.exclusive)
        sums[:, shift:] = rows[:, : rows.shape[1] - shift]
        return self._in_scan_order(np.cumsum(sums, axis=1, out=sums))

    def _in_scan_order(self, values: Array) -> Array:
        return values[:, ::-1] if self.reverse else values
