"""A survey: all that the picture of a sweep or a selector needs, so that drawing runs no kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autotune.core.trial import Basis
from autotune.selection.family import Place


class Spot(NamedTuple):
    """The times of one shape."""

    place: Place
    baseline_us: float
    chosen_us: float | None = None
    """With the selector's tiling or, in a sweep, the tuned one. None where that is not known."""
    recipe: str | None = None
    """What gives that time. None where today's tiling stays."""
    best_us: float | None = None
    """When a selector's shape is also tuned by itself."""


class Transect(NamedTuple):
    """The shapes that differ from `through` on one axis alone."""

    axis: int
    through: Place

    def at(self, value: int) -> Place:
        return (*self.through[: self.axis], value, *self.through[self.axis + 1 :])

    def holds(self, place: Place) -> bool:
        return place == self.at(place[self.axis])


class Plane(NamedTuple):
    """A grid over two axes."""

    axes: tuple[int, int]
    values: tuple[Sequence[int], Sequence[int]]
    through: Place

    @property
    def rows(self) -> list[list[Place]]:
        starts = map(Transect(self.axes[1], self.through).at, self.values[1])
        return [list(map(Transect(self.axes[0], start).at, self.values[0])) for start in starts]


class Cliff(NamedTuple):
    """Two neighbouring shapes, whose predicted times with today's tiling are far apart."""

    axis: int
    before: Spot
    after: Spot
    changes: tuple[str, ...]
    """Each starts with the name of what changes."""

    @property
    def factor(self) -> float:
        times_us = self.before.baseline_us, self.after.baseline_us
        return max(times_us) / min(times_us)

    @property
    def is_rise(self) -> bool:
        return self.after.baseline_us > self.before.baseline_us


@dataclass(frozen=True, repr=False)
class Survey:
    title: str
    names: tuple[str, ...]
    """Of the axes."""
    author: str
    whose: str
    spots: tuple[Spot, ...]
    lines: tuple[Transect, ...]
    plane: Plane | None
    cliffs: tuple[Cliff, ...]
    """The largest first."""
    is_learned: bool = False
    basis: str = Basis.PREDICTED

    def along(self, line: Transect) -> list[Spot]:
        return sorted((spot for spot in self.spots if line.holds(spot.place)), key=lambda s: s[0])

    def held(self, place: Place, *moving: int) -> str:
        """The other axes, as in `B=4 H=32`."""
        pairs = enumerate(zip(self.names, place, strict=True))
        return " ".join(f"{name}={value}" for n, (name, value) in pairs if n not in moving)
