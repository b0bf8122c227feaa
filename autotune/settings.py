"""How a case is searched and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from cost_models.errors import AutotuneError

SAMPLERS = ("guided", "tpe", "cmaes", "random", "nsga2")
MAX_TRIALS = 10_000

_RANGES = {
    "trials": (1, MAX_TRIALS),
    "seed": (0, 2**32 - 1),
    "max_cores": (1, 1024),
    "max_ub_bytes": (4096, 2**24),
    "max_workspace_bytes": (0, 2**62),
}


@dataclass(frozen=True)
class Settings:
    sampler: str = "guided"
    trials: int = 24
    """The baseline is the first of them."""
    seed: int = 0
    full_check: bool = False
    """Check the winner's values on the whole case, however long that takes."""
    knobs: Mapping[str, Any] = field(default_factory=dict)
    """A value pins a knob, and a pair bounds it. `template` takes a name or a list of names."""
    max_cores: int | None = None
    max_ub_bytes: int | None = None
    max_workspace_bytes: int | None = None
    """Beyond the system's workspace."""

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            known = ", ".join(SAMPLERS)
            raise AutotuneError(f"unknown sampler {self.sampler!r}; the samplers are {known}")
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name.startswith("max_"):
                continue
            if not _is_whole(value) or not least <= value <= most:
                raise AutotuneError(
                    f"{name} must be a whole number from {least} to {most}, not {value!r}"
                )
            object.__setattr__(self, name, int(value))
        object.__setattr__(self, "knobs", {n: _limit(n, v) for n, v in sorted(self.knobs.items())})


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _limit(name: str, given: Any) -> list[Any]:
    """The templates that are allowed, or a knob's least and greatest value."""
    several = isinstance(given, list | tuple)
    if name == "template":
        return [str(template) for template in (given if several else [given])]
    ends = list(given) if several else [given, given]
    if len(ends) != 2 or not all(map(_is_whole, ends)) or not 0 <= ends[0] <= ends[1] <= 2**40:
        raise AutotuneError(f"the knob {name} takes a whole number or [least, most], not {given!r}")
    return [int(end) for end in ends]
