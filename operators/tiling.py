"""A tiling: the five outputs of a host tiling function, and what is known about them."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from operators.structs import Struct

S = TypeVar("S", bound=Struct)

RACE = "pipe_race: "
"""How the hazard of a tiling with a race between pipes starts."""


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
    """Why it is unsafe. Only a vendor tiling has any hazard but a race."""

    @property
    def race(self) -> str | None:
        """What its pipes fail to wait for, if that is its hazard."""
        hazard = self.hazard or ""
        return hazard.removeprefix(RACE) if hazard.startswith(RACE) else None

    @property
    def flaw(self) -> str | None:
        """What calls for a repair. A race does not: the vendor ships it, and it may never fire."""
        return self.fault or (None if self.race else self.hazard)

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
