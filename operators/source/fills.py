"""The values that a tensor starts with, and the NumPy functions that a kernel file names."""

import inspect
import math
import traceback
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from cost_models.errors import CaseError
from cost_models.tensors import Array, Tensor, numpy_dtype
from operators.source.declaration import Counted, Drawn, Fill, Function, Listed
from operators.source.sources import Sources

_POOL = 1_000_003
"""Random values repeat after this many: a prime, so that no misplaced tile lands on its equal."""
_WHOLE_NUMBERS = 1, 7
"""Small enough for most indices and counts, and safe to divide by."""


class Scope(Protocol):
    @property
    def SOURCES(self) -> Sources: ...

    @property
    def names(self) -> Mapping[str, Any]: ...

    def amount(self, text: str) -> Any: ...


def filled(
    scope: Scope, tensor: Tensor, fill: Fill | None, rng: np.random.Generator, is_positive: bool
) -> Array:
    def amount(given: str | float) -> Any:
        return scope.amount(given) if isinstance(given, str) else given

    size, dtype = math.prod(tensor.shape), numpy_dtype(tensor.dtype)
    is_whole = dtype.kind in "iub"
    match fill:
        case Listed(listed):
            values = np.hstack([amount(each) for each in listed])
        case Counted(start, step):
            values = amount(start) + amount(step) * np.arange(size)
        case Drawn(least, most, is_sorted, is_distinct):
            count = size if is_sorted or is_distinct else min(size, _POOL)
            values = _drawn(rng, amount(least), amount(most), count, is_whole, is_distinct)
            values = np.sort(values) if is_sorted else values
        case Function():
            offered = {**scope.names, "shape": tensor.shape, "dtype": dtype, "rng": rng}
            values = np.asarray(called(scope.SOURCES, fill, offered))
            if values.size != size:
                raise CaseError(f"{fill.name} returns {values.size} elements, not {size}")
        case None if is_whole:
            least, most = (0, 1) if dtype.kind == "b" else _WHOLE_NUMBERS
            values = rng.integers(least, most + 1, min(size, _POOL))
        case None:
            low, high = (0.1, 0.9) if is_positive else (-2.0, 2.0)
            values = rng.uniform(low, high, min(size, _POOL))
    if dtype.kind in "iu" and not np.array_equal(values.astype(dtype), values):
        raise CaseError(f"its values, {values.min()} to {values.max()}, are not all {tensor.dtype}")
    return np.resize(values.astype(dtype), tensor.shape)


def _drawn(
    rng: np.random.Generator, least: Any, most: Any, count: int, is_whole: bool, is_distinct: bool
) -> Array:
    if most < least:
        raise CaseError(f"it runs from {least} down to {most}")
    if not is_whole:
        return rng.uniform(least, most, count)
    if is_distinct and most - least + 1 < count:
        raise CaseError(f"{least} to {most} has fewer than {count} distinct values")
    return int(least) + rng.choice(int(most - least) + 1, count, replace=not is_distinct)


def called(
    sources: Sources, named: Function, offered: Mapping[str, Any], in_order: Sequence[Any] = ()
) -> Any:
    """A parameter gets the value of its name or, if none has that name, the next in order."""
    try:
        function = _script(sources, named.file).get(named.name)
        if not callable(function):
            raise CaseError(f"{named.file} has no function {named.name}")
        given = {}
        for position, (name, parameter) in enumerate(
            inspect.signature(function).parameters.items()
        ):
            if name in offered:
                given[name] = offered[name]
            elif position < len(in_order):
                given[name] = in_order[position]
            elif parameter.default is parameter.empty:
                raise CaseError(f"{named.name} takes {name}; it can take {', '.join(offered)}")
        with np.errstate(all="ignore"):
            return function(**given)
    except CaseError:
        raise
    except (Exception, SystemExit) as error:  # the user's code may fail in any way
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join(
            [f":{frame.lineno}" for frame in frames if frame.filename == named.file][-1:]
        )
        raise CaseError(f"{named.file}{line}: {type(error).__name__}: {error}") from None


@lru_cache(maxsize=16)
def _script(sources: Sources, file: str) -> dict[str, Any]:
    """Not imported, since Python would write a cache beside it."""
    names: dict[str, Any] = {"__name__": "kernel_functions"}
    text = sources.scripts[file].encode("utf-8", "surrogateescape")
    exec(compile(text, file, "exec"), names)
    return names
