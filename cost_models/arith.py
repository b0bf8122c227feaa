"""Integer arithmetic that serves one tiling, an array of tilings and symbols alike."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import numpy as np

Amount: TypeAlias = Any
"""A number, a NumPy array with one number per tiling, or a symbol that is being traced."""
T = TypeVar("T")

BLOCK_BYTES = 32
"""UB is addressed in blocks."""
REPEAT_BYTES = 256
"""One repeat of a vector instruction on 2201, one vector register on 3510."""
SECTOR_BYTES = 128
"""The smallest request that a copy makes of global memory."""


class Symbolic:
    """A number that only the generated C++ will know. It answers to NumPy's functions."""

    def deferred(self, function: Callable[..., Any], arguments: Sequence[Amount]) -> Any:
        """What stands for the result of an `out_of_line` function."""
        raise NotImplementedError


_NOT_PLAIN: tuple[type[Any], ...] = np.ndarray, Symbolic


def out_of_line(function: Callable[..., T]) -> Callable[..., T]:
    """Keeps a function from amounts to a nested struct as one function in generated C++.

    Its branches then do not multiply with its caller's, who may store the struct but not read it.
    """

    @wraps(function)
    def called(*arguments: Amount) -> Any:
        for argument in arguments:
            if isinstance(argument, Symbolic):
                return argument.deferred(function, arguments)
        return function(*arguments)

    return called


def where(condition: Amount, a: Amount, b: Amount) -> Amount:
    """`np.where`, which keeps plain numbers plain. Unlike an `if`, it is traced as one route."""
    if isinstance(condition, _NOT_PLAIN):
        return np.where(condition, a, b)
    return a if condition else b


def larger(a: Amount, b: Amount) -> Amount:
    """`np.maximum`, which takes ten times as long on two plain numbers."""
    if isinstance(a, _NOT_PLAIN) or isinstance(b, _NOT_PLAIN):
        return np.maximum(a, b)
    return a if a > b else b


def smaller(a: Amount, b: Amount) -> Amount:
    if isinstance(a, _NOT_PLAIN) or isinstance(b, _NOT_PLAIN):
        return np.minimum(a, b)
    return a if a < b else b


def bit_length(a: Amount) -> Amount:
    if isinstance(a, np.ndarray):
        return np.frexp(a)[1].astype(np.int64)
    number: Amount = a if isinstance(a, Symbolic) else int(a)
    return number.bit_length()


def cdiv(a: Amount, b: Amount) -> Amount:
    return -(-a // b)


def align_up(a: Amount, multiple: Amount = BLOCK_BYTES) -> Amount:
    return -(-a // multiple) * multiple


def align_down(a: Amount, multiple: Amount = BLOCK_BYTES) -> Amount:
    return a // multiple * multiple


def grain(*steps_bytes: Amount) -> Amount:
    """The alignment, up to a sector, of every address made of these steps. Zero steps are free."""
    bits = SECTOR_BYTES
    for step in steps_bytes:
        bits = bits | step
    return bits & -bits


def int32(value: int) -> int:
    """What signed 32-bit arithmetic leaves of a value."""
    return (value + 2**31) % 2**32 - 2**31


def even_share(number: int, size: int, longer: int) -> tuple[int, int]:
    """The start and length of one of a run of shares, the first `longer` of which have one more."""
    return number * size + min(number, longer), size + (number < longer)
