"""Jacobi SVD's case, and what its outputs must satisfy whether or not the sweeps converge."""

import math
from dataclasses import dataclass

import numpy as np

from cost_models.errors import CaseError
from cost_models.tensors import Array, Tensor
from operators.case import Case

TOLERANCE = 1e-4
_WORST_CONDITION = 50


@dataclass(frozen=True, kw_only=True)
class JacobiCase(Case):
    DTYPES = ("float32",)

    dtype: str = "float32"
    iterations: int = 10
    """Sweeps. The kernel has no test of convergence."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.shape) < 2:
            raise CaseError(f"shape {list(self.shape)} is no matrix: it needs rank 2 or more")
        if self.rows > self.columns:
            raise CaseError(
                f"the kernel takes no more rows than columns, not {self.rows} x {self.columns}; "
                "transpose the matrix"
            )
        if not 1 <= self.iterations < 2**32:
            raise CaseError(f"iterations must be from 1 to 2^32 - 1, not {self.iterations}")

    @property
    def batch(self) -> int:
        return math.prod(self.shape[:-2])

    @property
    def rows(self) -> int:
        return self.shape[-2]

    @property
    def columns(self) -> int:
        return self.shape[-1]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (Tensor("a", self.shape, self.dtype),)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (
            Tensor("u", (*self.shape[:-1], self.rows), self.dtype),
            Tensor("s", self.shape[:-1], self.dtype),
            Tensor("v", self.shape, self.dtype),
        )

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        # Near a loss of rank the kernel's running norms turn to NaN, whatever the tiling. Square
        # normal matrices come that near too often, so their singular values are lifted.
        u, s, v = np.linalg.svd(rng.standard_normal(self.shape), full_matrices=False)
        lifted = s + s[..., :1] / _WORST_CONDITION
        return (((u * lifted[..., None, :]) @ v).astype(np.float32),)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        u, s, v = np.linalg.svd(inputs[0].astype(np.float64), full_matrices=False)
        return u.mT, s, v

    def mismatch(self, inputs: tuple[Array, ...], outputs: tuple[Array, ...]) -> str | None:
        """Checks what every sweep preserves. How far the sweeps converge is `Rounding`'s matter."""
        with np.errstate(all="ignore"):  # rows that were never written hold junk
            a, u, s, v = (array.astype(np.float64) for array in (*inputs, *outputs))
            scale = largest(a) or 1.0
            errors = {
                "the rows of U are not orthonormal": skew(u),
                "the rows of V are not of unit length": largest(np.linalg.norm(v, axis=-1) - 1),
                "A is not reconstructed": largest(u.mT @ (s[..., None] * v) - a) / scale,
            }
        rotations_per_row = self.iterations * self.rows
        limit = TOLERANCE + rotations_per_row * float(np.finfo(np.float32).eps)
        for what, error in errors.items():
            if error > limit:
                return f"{what}: the error is {error:.2g}, over the limit of {limit:.2g}"
        return "S has negative values" if (s < 0).any() else None


def largest(errors: Array) -> float:
    """The largest magnitude, where NaN counts as infinite."""
    worst = float(np.abs(errors).max())
    return math.inf if math.isnan(worst) else worst


def skew(vectors: Array) -> float:
    """How far the rows of each matrix are from orthonormal."""
    return largest(vectors @ vectors.mT - np.eye(vectors.shape[-2]))
