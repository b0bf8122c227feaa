"""A case: one call of an operator, with what it must compute."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from cost_models.errors import CaseError
from cost_models.tensors import ITEM_BYTES, Array, Tensor, bits_dtype

MAX_RANK = 8
MAX_ELEMENTS = 2**40


@dataclass(frozen=True, kw_only=True)
class Case(ABC):
    """Its fields are the keywords of `Problem`. An invalid case cannot be made."""

    DTYPES: ClassVar[tuple[str, ...]]

    shape: tuple[int, ...]
    dtype: str

    def __post_init__(self) -> None:
        if self.dtype not in self.DTYPES:
            known = ", ".join(self.DTYPES)
            raise CaseError(f"the kernel is not built for dtype {self.dtype}; it takes {known}")
        check_shape("shape", self.shape)

    @property
    def item_bytes(self) -> int:
        return ITEM_BYTES[self.dtype]

    @property
    @abstractmethod
    def inputs(self) -> tuple[Tensor, ...]: ...

    @property
    @abstractmethod
    def outputs(self) -> tuple[Tensor, ...]: ...

    @property
    def least_read_bytes(self) -> int:
        """What any kernel must read."""
        return sum(tensor.size_bytes for tensor in self.inputs)

    @abstractmethod
    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        """Inputs on which a misplaced or missing element shows."""

    @abstractmethod
    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        """NumPy's outputs."""

    def mismatch(self, inputs: tuple[Array, ...], outputs: tuple[Array, ...]) -> str | None:
        """How the outputs differ from NumPy's, or None. By default every bit must agree."""
        for tensor, got, want in zip(self.outputs, outputs, self.reference(inputs), strict=True):
            bits = bits_dtype(got.itemsize)
            if wrong := np.count_nonzero(got.view(bits) != np.asarray(want).view(bits)):
                return f"{wrong} of the {got.size} elements of {tensor.name} differ from NumPy's"
        return None


class Call(NamedTuple):
    """What a profile or a test list says of one call. A profile has no attributes."""

    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[str, ...]
    output_shapes: tuple[tuple[int, ...], ...]
    attributes: Mapping[str, Any]
    output_dtypes: tuple[str, ...] = ()


class Unsettled(CaseError):
    """A call fits several cases, which differ in one keyword."""

    def __init__(self, keywords: Mapping[str, Any], name: str, values: Sequence[Any]) -> None:
        """The likeliest value comes first."""
        typed = (",".join(map(str, v)) if isinstance(v, tuple) else str(v) for v in values)
        super().__init__(f"the shapes do not settle the {name}: {' or '.join(typed)}")
        self.candidates = [{**keywords, name: value} for value in values]


def settled(keywords: Mapping[str, Any], name: str, values: Sequence[Any]) -> dict[str, Any]:
    """The keywords with the only value that fits."""
    if len(values) > 1:
        raise Unsettled(keywords, name, values)
    return {**keywords, name: values[0]}


class Argument(NamedTuple):
    """A tensor that the device kernel takes. Any values will do, unless it says otherwise."""

    tensor: Tensor
    is_output: bool = False
    values: tuple[int, ...] | None = None
    """An attribute that travels as a tensor."""
    below: int | None = None
    """It holds whole numbers from 0 up to this."""
    run: int = 1
    """So many elements in a row are equal."""
    scan_stride: int | None = None
    """Its floats are such that no sum of neighbours this far apart rounds."""
    agrees_in: Literal["bits", "values", "norm"] | None = None
    """How an output compares between two right tilings. By default `Operator.rounding` decides."""


def assumption(default: str) -> Any:
    """A keyword that describes the data, which a host function cannot see."""
    return field(default=default, metadata={"assumption": True})


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise CaseError(f"{name} has rank {len(shape)}; the limit is {MAX_RANK}")
    if any(length < 0 for length in shape):
        raise CaseError(f"{name} {list(shape)} has a negative length; give the real one")
    if 0 in shape:
        raise CaseError(f"{name} {list(shape)} is an empty tensor, so there is nothing to tune")
    if math.prod(shape) > MAX_ELEMENTS:
        raise CaseError(f"{name} {list(shape)} has over 2^40 elements, which is the limit")


def normalised_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise CaseError(f"axis {axis} is out of range for rank {rank}: use {-rank} to {rank - 1}")
    return axis % rank
