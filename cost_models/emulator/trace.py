"""The record of what kernels issue, kept apart from what it costs.

Equal steps and equal loops are stored once and named by number. A core's trace is a tuple of those
numbers, so cores that do equal work have equal traces.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import IntEnum
from typing import NamedTuple, TypeAlias, cast

from cost_models.copies import Copy
from cost_models.cost import Buffer
from cost_models.instructions import Ops

Trace: TypeAlias = tuple[int, ...]


class Pipe(IntEnum):
    """In the order of `cost.PIPES`."""

    MTE2 = 0
    VEC = 1
    MTE3 = 2
    SCALAR = 3


class Step(NamedTuple):
    pipe: Pipe
    use: Copy | Ops
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    """UB buffers, by slot."""
    counts: tuple[tuple[str, int], ...] = ()
    after: Pipe | None = None
    """Another pipe that must finish first."""


class Repeat(NamedTuple):
    times: int
    body: Trace


BARRIER = 0
"""The number of the all-core barrier."""


class Recording:
    """What the cores of one run share: the numbered nodes, and what they said about them."""

    def __init__(self) -> None:
        self.nodes: list[Step | Repeat | None] = [None]
        self.alike: dict[Hashable, int] = {}
        self.working_set_bytes: dict[str, int] = {}
        self.buffers: dict[Buffer, None] = {}
        self._numbers: dict[Step | Repeat, int] = {}
        self._tallies: dict[int, Counter[int]] = {}
        self._splits: dict[int, list[Trace]] = {BARRIER: [(), ()]}

    def number(self, node: Step | Repeat) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def step(self, number: int) -> Step:
        return cast(Step, self.nodes[number])

    def repeat(self, number: int) -> Repeat:
        return cast(Repeat, self.nodes[number])

    def tally(self, trace: Iterable[int]) -> Counter[int]:
        """How often each step runs, with loops multiplied out."""
        total: Counter[int] = Counter()
        for number, times in Counter(trace).items():
            node = self.nodes[number]
            if not isinstance(node, Repeat):
                total[number] += times
                continue
            if number not in self._tallies:
                self._tallies[number] = self.tally(node.body)
            for step, count in self._tallies[number].items():
                total[step] += count * node.times * times
        return total

    def segments(self, trace: Trace) -> list[Trace]:
        """The trace cut at each barrier, with the loops that hold one unrolled."""
        done: list[Trace] = []
        current: list[int] = []
        for number in trace:
            first, *later = self._split(number)
            current += first
            if later:
                done += [tuple(current), *later[:-1]]
                current = list(later[-1])
        return [*done, tuple(current)]

    def _split(self, number: int) -> list[Trace]:
        if number not in self._splits:
            node = self.nodes[number]
            parts = self.segments(node.body) if isinstance(node, Repeat) else []
            if isinstance(node, Repeat) and len(parts) > 1:
                turn = [*parts[1:-1], parts[-1] + parts[0]]
                self._splits[number] = [parts[0], *turn * (node.times - 1), *parts[1:]]
            else:
                self._splits[number] = [(number,)]
        return self._splits[number]
