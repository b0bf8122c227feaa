"""NotEqual's case."""

import math
from dataclasses import dataclass

import numpy as np

from cost_models.tensors import Array, Tensor, numpy_dtype
from operators.case import Case


@dataclass(frozen=True, kw_only=True)
class NotEqualCase(Case):
    DTYPES = ("float16", "bfloat16", "float32", "int32", "int8", "uint8", "bool")

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(Tensor(name, self.shape, self.dtype, padded=True) for name in ("x1", "x2"))

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (Tensor("y", self.shape, "bool", padded=True),)

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        special = [-0.0, np.inf, np.nan] if "float" in self.dtype else [-128, 127]
        # Few distinct values, so that equal and unequal pairs are both common.
        values = np.array([0, 0, 0, 1, -1, *special]).astype(numpy_dtype(self.dtype))
        picks = rng.integers(len(values), size=(2, self.elements), dtype=np.uint8)
        return tuple(values[pick].reshape(self.shape) for pick in picks)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        return (np.asarray(inputs[0] != inputs[1]),)
