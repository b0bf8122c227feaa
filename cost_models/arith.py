"""Integer arithmetic that serves one tiling and an array of tilings alike."""

from typing import Any, TypeAlias

import numpy as np

Amount: TypeAlias = Any
"""A number, or a NumPy array with one number per tiling."""

BLOCK_BYTES = 32
"""UB is addressed in blocks."""
REPEAT_BYTES = 256
"""One repeat of a vector instruction on 2201, one vector register on 3510."""
SECTOR_BYTES = 128
"""The smallest request that a copy makes of global memory."""


def larger(a: Amount, b: Amount) -> Amount:
    """`np.maximum`, which takes ten times as long on two plain numbers."""
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.maximum(a, b)
    return a if a > b else b


def smaller(a: Amount, b: Amount) -> Amount:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.minimum(a, b)
    return a if a < b else b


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
