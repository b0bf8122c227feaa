"""How a case is searched and checked."""

from dataclasses import dataclass

from cost_models.errors import AutotuneError

SAMPLERS = ("guided", "tpe", "cmaes", "random", "nsga2")
MAX_TRIALS = 10_000


@dataclass(frozen=True)
class Settings:
    sampler: str = "guided"
    trials: int = 24
    """The baseline is the first of them."""
    seed: int = 0
    full_check: bool = False
    """Check the winner's values on the whole case, however long that takes."""

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            known = ", ".join(SAMPLERS)
            raise AutotuneError(f"unknown sampler {self.sampler!r}; the samplers are {known}")
        for name, least, most in (("trials", 1, MAX_TRIALS), ("seed", 0, 2**32 - 1)):
            value = getattr(self, name)
            if not isinstance(value, int) or not least <= value <= most:
                raise AutotuneError(
                    f"{name} must be a whole number from {least} to {most}, not {value!r}"
                )
