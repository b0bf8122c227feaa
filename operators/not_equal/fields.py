"""NotEqual's tiling struct: one word."""

from dataclasses import dataclass

from operators.structs import I32, Struct, member


@dataclass(frozen=True)
class NotEqualFields(Struct):
    ALIGNMENT = 4  # a plain C struct

    elements: int = member("size", I32)
