"""A trial: one tiling that a search timed."""

import statistics
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from autotune.core.problem import AnyTiling


class Word(StrEnum):
    """An outcome that a program may also compare with, and print as, its plain name."""

    def __repr__(self) -> str:
        return repr(self.value)


class Basis(Word):
    """Where times come from: the emulator, or a card."""

    PREDICTED = auto()
    MEASURED = auto()


class Ground(Word):
    OUTSIDE_LIMITS = auto()
    UNMEASURED = auto()
    """The card gave it no time."""
    INEXACT = auto()
    WRONG_VALUES = auto()
    RACE = auto()
    """It has one that the baseline lacks."""


class Bar(NamedTuple):
    """Why a trial cannot win. The ground decides; the reason is for people."""

    ground: Ground
    reason: str


@dataclass(frozen=True)
class Trial:
    number: int
    tiling: AnyTiling
    analytic_us: float
    emulated_us: float
    measured_us: tuple[float, ...] = ()
    """Each repeat on a card."""
    bar: Bar | None = None

    @property
    def barred(self) -> str | None:
        return self.bar.reason if self.bar else None

    def is_barred_for(self, ground: Ground) -> bool:
        return self.bar is not None and self.bar.ground is ground

    def time_us(self, basis: str) -> float | None:
        if basis == Basis.PREDICTED:
            return self.emulated_us
        return statistics.median(self.measured_us) if self.measured_us else None
