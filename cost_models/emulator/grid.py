"""A walk over flat tile numbers in a mixed-radix grid, whose timing run ignores the grid's size."""

import math
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cost_models.emulator.core import Core


class Grid(NamedTuple):
    """Tiles that are equal work, except on the last step of each ragged axis."""

    steps: tuple[int, ...]
    """The tile count of each axis, slowest first."""
    ragged: tuple[int, ...] = ()
    """The axes that end in a remainder."""
    name: Hashable = None
    """Tells apart the grids of a kernel that has several."""

    def phase(self, number: int) -> int:
        """Equally long walks from tiles of one phase are equal work."""
        return number % math.prod(self.steps[min(self.ragged) :]) if self.ragged else 0

    def digits(self, number: int) -> list[int]:
        """A tile's step on each axis. A number past the grid wraps around."""
        digits = []
        for steps in reversed(self.steps):
            number, digit = divmod(number, steps)
            digits.append(digit)
        return digits[::-1]


def walk(
    core: Core, grid: Grid, first: int, count: int, *, buffers: int = 1
) -> Iterator[tuple[int, list[int]]]:
    """The buffer and the digits of `count` tiles from number `first`, taking buffers in turn.

    The pattern of full and short tiles repeats with each cycle of the slowest ragged axis. So a
    range is a broken cycle, a loop of whole ones and another broken one; and a cycle is a full and
    a short stretch, which the next ragged axis divides in the same way.
    """
    cycles = _cycles(grid)

    def stretch(start: int, stop: int, short: tuple[bool, ...]) -> Iterator[int]:
        """Tiles that agree on which of the first `len(short)` ragged axes they are short."""
        if start >= stop:
            return
        settled = len(short) == len(cycles)
        cycle = 1 if settled else cycles[len(short)][0]
        phase = start % cycle, (start - first) % buffers
        for _ in core.alike(grid, short, phase, stop - start):
            if start // cycle < (stop - 1) // cycle:
                head = start + -start % cycle
                whole = (stop - head) // cycle
                yield from stretch(start, head, short)
                for turn in core.loop(whole, period=buffers):
                    yield from stretch(head + turn * cycle, head + (turn + 1) * cycle, short)
                yield from stretch(head + whole * cycle, stop, short)
            elif settled:
                yield start
            else:
                edge = start - start % cycle + cycle - cycles[len(short)][1]
                yield from stretch(start, min(stop, edge), (*short, False))
                yield from stretch(max(start, edge), stop, (*short, True))

    if count <= 0:
        return
    last = first + count - 1
    for number in stretch(first, last, ()):
        yield (number - first) % buffers, grid.digits(number)
    # The last tile reaches furthest, so no earlier one may stand in for its bounds check.
    short = tuple(last % cycle >= cycle - step for cycle, step in cycles)
    for _ in core.alike(grid, short, (count - 1) % buffers):
        yield (count - 1) % buffers, grid.digits(last)


@lru_cache(maxsize=64)
def _cycles(grid: Grid) -> list[tuple[int, int]]:
    """For each ragged axis, the tiles in one cycle and in its last step."""
    return [
        (math.prod(grid.steps[axis:]), math.prod(grid.steps[axis + 1 :]))
        for axis in sorted(set(grid.ragged))
    ]
