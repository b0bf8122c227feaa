"""Which rows meet when. One tournament orders both the sets and the rows of a bucket."""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from cost_models.arith import Amount
from cost_models.tensors import Array
from operators.knobs import Knobs

MAX_SWEEPS = 2**16 - 1

Pair: TypeAlias = tuple[int, int]
Step: TypeAlias = tuple[Array, Array]
"""The left and the right row of each pair that one step rotates."""


class RowRange(NamedTuple):
    """Consecutive rows of a matrix: a set, or a bucket."""

    start: int
    rows: int


class Sets(NamedTuple):
    """A matrix's rows, cut into large sets and then small ones."""

    total: Amount
    large: Amount
    large_rows: Amount
    small_rows: Amount

    @classmethod
    def of(cls, rows: int, knobs: Knobs) -> "Sets":
        total, spread = 2 * knobs["cores"], knobs["set_spread"]
        small_rows = rows // total - knobs["set_deficit"]
        return cls(total, (rows - total * small_rows) // spread, small_rows + spread, small_rows)

    @property
    def knobs(self) -> Knobs:
        return {
            "cores": self.total // 2,
            "set_deficit": self.rows // self.total - self.small_rows,
            "set_spread": self.large_rows - self.small_rows,
        }

    @property
    def small(self) -> Amount:
        return self.total - self.large

    @property
    def rows(self) -> Amount:
        return self.large * self.large_rows + self.small * self.small_rows

    @property
    def longest(self) -> Amount:
        return self.small_rows + (self.large > 0) * (self.large_rows - self.small_rows)

    def run(self, number: int) -> RowRange:
        before = min(number, self.large)
        start = before * self.large_rows + (number - before) * self.small_rows
        return RowRange(start, self.large_rows if number < self.large else self.small_rows)


def stages_for(players: int) -> int:
    return (players - 1).bit_length()


def floor_power_of_two(count: int) -> int:
    return 1 << (int(count).bit_length() - 1)


def tournament(players: int, stages: int, tables: int) -> list[list[Pair | None]]:
    """The pair at each table in each phase. Stage s pairs off neighbouring groups of 2^s."""
    phases = []
    for width in (1 << stage for stage in range(stages)):
        seats = [divmod(table, width) for table in range(max(tables, width))]
        for turn in range(width):
            pairs = [
                (2 * width * group + seat, (2 * group + 1) * width + (seat + turn) % width)
                for group, seat in seats
            ]
            phase = [pair if pair[1] < players else None for pair in pairs]
            if width > tables:  # the pairs that exist move up to the first tables
                phase = [pair for pair in phase if pair] + [None] * tables
            phases.append(phase[:tables])
    return phases


@lru_cache(maxsize=32)
def itineraries(sets: int, stages: int, cores: int) -> tuple[tuple[Pair | None, ...], ...]:
    """For each core, the two sets that it holds in each phase of a sweep."""
    return tuple(zip(*tournament(sets, stages, cores), strict=True))


@lru_cache
def self_steps(rows: int) -> tuple[Step, ...]:
    """The steps that pair all rows of one bucket."""
    stages = stages_for(rows)
    phases = tournament(rows, stages, tables=2**stages // 2)
    sides = (np.array([pair for pair in phase if pair]).T for phase in phases)
    return tuple((left, right) for left, right in sides)


@lru_cache
def cross_steps(left_rows: int, right_rows: int) -> tuple[Step, ...]:
    """The steps that pair two buckets. The shorter stands still while the longer turns."""
    if left_rows > right_rows:
        return tuple((left, right) for right, left in cross_steps(right_rows, left_rows))
    still = np.arange(left_rows)
    return tuple((still, (still + turn) % right_rows) for turn in range(right_rows))
