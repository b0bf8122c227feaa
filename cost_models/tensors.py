"""Tensors in global memory, and their element types."""

import math
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cost_models.errors import CaseError

Array: TypeAlias = NDArray[Any]

WORKSPACE = "workspace"
"""The name of the user's part of the workspace, which follows the system's part."""

ITEM_BYTES = {
    **dict.fromkeys(["bool", "int8", "uint8", "float8_e4m3fn", "float8_e5m2", "hifloat8"], 1),
    **dict.fromkeys(["int16", "uint16", "float16", "bfloat16"], 2),
    **dict.fromkeys(["int32", "uint32", "float32"], 4),
    **dict.fromkeys(["int64", "uint64", "float64"], 8),
}
_OTHER_NAMES = {
    **dict.fromkeys(["fp16", "f16", "half"], "float16"),
    **dict.fromkeys(["fp32", "f32", "float"], "float32"),
    **dict.fromkeys(["fp64", "f64", "double"], "float64"),
    "bf16": "bfloat16",
    "int": "int32",
    "long": "int64",
    "boolean": "bool",
}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    padded: bool = False
    """The kernel relies on the allocation being rounded up to 32 bytes."""
    run: int = 1
    """So many elements in a row are equal, which matters where they are indices."""

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]


def dtype_named(what: str, text: str) -> str:
    """Our name for a dtype as CANN, PyTorch, NumPy or C++ spells it."""
    name = re.sub(r"^(dt_|acl_|torch\.|np\.|numpy\.)|_t$", "", text.strip().lower())
    name = _OTHER_NAMES.get(name, name)
    if name not in ITEM_BYTES:
        raise CaseError(f"unknown {what} {text!r}; the dtypes are {', '.join(ITEM_BYTES)}")
    return name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "hifloat8":
        return np.dtype(np.uint8)  # no library has this type, so it travels as its bits
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes  # slow to import, and most cases never need it

        scalar_type: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar_type)
    return np.dtype(name)


def bits_dtype(item_bytes: int) -> np.dtype[Any]:
    """The type in which a kernel moves elements whose meaning it never reads."""
    return np.dtype(f"u{item_bytes}")
