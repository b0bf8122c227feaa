"""A case of a kernel from source: its tensors and attributes, worked out from the kernel file."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from cost_models.errors import CaseError
from cost_models.tensors import Array, Tensor
from operators.case import Case, check_shape
from operators.source import fills
from operators.source.arithmetic import evaluate
from operators.source.declaration import AttrValue, Port
from operators.source.dtypes import DTYPES
from operators.source.sources import Sources

MAX_COPIES = 256
MOST_CORES = 64
"""What `cores` is in a tensor's shape, where no chip is named."""


class Verbatim(str):
    """The type of an attribute that is text, which is passed on just as it was typed."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True)
class SourceCase(Case):
    """`case_type` adds a field for each attribute."""

    SOURCES: ClassVar[Sources]

    def __post_init__(self) -> None:
        super().__post_init__()
        declaration = self.SOURCES.declaration
        if (axes := declaration.axes) is not None and len(axes) != len(self.shape):
            raise CaseError(
                f"{declaration.name} takes a shape of {' x '.join(axes)}, not {list(self.shape)}"
            )
        for port in self.members(*declaration.ports):
            check_shape(port.name, self.tensor(port).shape)

    @property
    def attrs(self) -> dict[str, AttrValue]:
        return {name: getattr(self, name) for name, _ in self.SOURCES.declaration.attrs}

    @cached_property
    def names(self) -> dict[str, Any]:
        """What a length, a fill or the launch statement can use."""
        axes = dict(zip(self.SOURCES.declaration.axes or (), self.shape, strict=False))
        return {**axes, **self.attrs, "shape": self.shape, "elements": math.prod(self.shape)}

    def amount(self, text: str, cores: int = MOST_CORES) -> Any:
        return evaluate(text, {**self.names, "cores": cores}.__getitem__)

    def tensor(self, port: Port, cores: int = MOST_CORES) -> Tensor:
        try:
            lengths = [self.amount(text, cores) for text in port.lengths]
        except CaseError as error:
            raise CaseError(f"the shape of {port.name}: {error}") from None
        shape = tuple(int(n) for each in lengths for n in np.atleast_1d(each).tolist())
        if (dtype := port.dtype(self.dtype)) not in DTYPES:
            raise CaseError(f"{port.name} cannot be {dtype}; it can be {', '.join(DTYPES)}")
        return Tensor(port.name, shape, dtype)

    def members(self, *ports: Port) -> list[Port]:
        """One for each tensor that is there. A dynamic input or output is several."""
        found = []
        for port in (port for port in ports if not port.is_absent):
            if port.copies is None:
                found.append(port)
            elif 1 <= (count := self.amount(port.copies)) <= MAX_COPIES:
                found += [dataclasses.replace(port, name=f"{port.name}[{n}]") for n in range(count)]
            else:
                raise CaseError(f"{port.name} has {count} copies, outside 1 to {MAX_COPIES}")
        return found

    @property
    def input_ports(self) -> list[Port]:
        return self.members(*self.SOURCES.declaration.inputs)

    @property
    def output_ports(self) -> list[Port]:
        return self.members(*self.SOURCES.declaration.outputs)

    @cached_property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self.tensor, self.input_ports))

    @cached_property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self.tensor, self.output_ports))

    @property
    def size_bytes(self) -> int:
        return sum(tensor.size_bytes for tensor in self.inputs + self.outputs)

    def values(self, port: Port, rng: np.random.Generator, *, is_positive: bool = False) -> Array:
        try:
            return fills.filled(self, self.tensor(port), port.fill, rng, is_positive)
        except CaseError as error:
            raise CaseError(f"the fill of {port.name}: {error}") from None

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return tuple(self.values(port, rng) for port in self.input_ports)

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        if not (function := self.SOURCES.declaration.reference):
            raise CaseError("the kernel file names no reference")
        declaration, left = self.SOURCES.declaration, iter(inputs)
        given: dict[str, object] = {}
        for port in declaration.inputs:
            own = [next(left) for _ in self.members(port)]
            given[port.name] = own if port.copies else next(iter(own), None)
        result = fills.called(self.SOURCES, function, {**self.names, **given}, [*given.values()])
        arrays = _flat(result)
        sizes = [math.prod(tensor.shape) for tensor in self.outputs]
        if [np.size(array) for array in arrays] != sizes:
            raise CaseError(
                f"{function.name} must return {', '.join(t.name for t in self.outputs)} with "
                f"{sizes} elements, not {[np.size(array) for array in arrays]}"
            )
        return tuple(np.reshape(a, t.shape) for a, t in zip(arrays, self.outputs, strict=True))


def _flat(result: Any) -> list[Any]:
    is_several = isinstance(result, tuple | list)
    return [array for each in result for array in _flat(each)] if is_several else [result]


_TYPES: Mapping[type, type] = {str: Verbatim}


@lru_cache(maxsize=64)
def case_type(sources: Sources) -> type[SourceCase]:
    def type_of(default: AttrValue) -> Any:
        if isinstance(default, tuple):
            return tuple[float, ...] if any(type(n) is float for n in default) else tuple[int, ...]
        return _TYPES.get(type(default), type(default))

    declaration = sources.declaration
    return dataclasses.make_dataclass(
        "SourceCase",
        [
            (name, type_of(value), dataclasses.field(default=value))
            for name, value in declaration.attrs
        ],
        bases=(SourceCase,),
        namespace={"SOURCES": sources, "DTYPES": declaration.dtypes or tuple(DTYPES)},
        frozen=True,
        kw_only=True,
    )
