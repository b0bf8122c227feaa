"""A tiling: the five outputs of a host tiling function, and what is known about them."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from operators.structs import Struct

S = TypeVar("S", bound=Struct)


@dataclass(frozen=True)
class Tiling(Generic[S]):
    """Vendor, tuned, hand-typed and decoded tilings are equal when the kernel sees the same."""

    tiling_key: int
    block_dim: int
    workspace_bytes: int
    struct: S = field(repr=False)
    schedule_mode: int = 0
    choice: tuple[tuple[str, int | str], ...] | None = field(default=None, compare=False)
    """The items of `knobs`."""
    fault: str | None = field(default=None, compare=False)
    """Why a vendor tiling is wrong."""
    hazard: str | None = field(default=None, compare=False)
    """Why a vendor tiling is unsafe."""

    @property
    def fields(self) -> dict[str, Any]:
        """A copy of the tiling data, under the vendor's names."""
        return self.struct.vendor_fields()

    @property
    def knobs(self) -> dict[str, Any] | None:
        """The `template` and its knob values, or None for a decoded tiling."""
        return None if self.choice is None else dict(self.choice)

    def to_bytes(self) -> bytes:
        return self.struct.to_bytes()
