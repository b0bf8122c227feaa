"""The record of what kernels issue, kept apart from what it costs.

Equal steps and equal loops are stored once and named by number. A core's trace is a tuple of those
numbers, so cores that do equal work have equal traces.
"""

from collections.abc import Hashable, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeAlias, cast

from cost_models.copies import Copy
from cost_models.cost import Buffer
from cost_models.emulator.memory import Pointer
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
    sets: int | None = None
    """A flag, by number, that goes up when all that this pipe was given has finished."""
    awaits: int | None = None
    """A flag that holds this pipe until it is up. A queue is two flags for each of its buffers."""
    label: str = ""
    """The call and its line, where the step comes from source."""
    call: str = ""
    """The parameter that prices the scalar unit's part of that call. Without it, `use` tells."""


class Repeat(NamedTuple):
    times: int
    body: Trace


class Segment(NamedTuple):
    """What a core issues between two barriers, and how often a loop brings it round."""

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
        self.allocated: dict[Hashable, Pointer] = {}
        self._numbers: dict[Step | Repeat, int] = {}
        self._tallies: dict[Hashable, dict[int, int]] = {}
        self._splits = {(BARRIER, unroll): [Segment(1, ())] * 2 for unroll in (False, True)}

    def number(self, node: Step | Repeat) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def step(self, number: int) -> Step:
        return cast(Step, self.nodes[number])

    def repeat(self, number: int) -> Repeat:
        return cast(Repeat, self.nodes[number])

    def tally(self, trace: Trace) -> Mapping[int, int]:
        """How often each step runs, with loops multiplied out."""
        if (total := self._tallies.get(trace)) is None:
            total = self._tallies[trace] = {}
            for number in trace:
                if isinstance(node := self.nodes[number], Repeat):
                    for step, count in self.tally(node.body).items():
                        total[step] = total.get(step, 0) + count * node.times
                else:
                    total[number] = total.get(number, 0) + 1
        return total

    def segments(self, trace: Trace, *, unroll: bool = False) -> list[Segment]:
        """The trace cut at each barrier. A loop's middle turns are listed once, unless unrolled."""
        done: list[Segment] = []
        current: list[int] = []
        for number in trace:
            first, *later = self._split(number, unroll)
            current += first.body
            if later:
                done += [Segment(1, tuple(current)), *later[:-1]]
                current = list(later[-1].body)
        return [*done, Segment(1, tuple(current))]

    def _split(self, number: int, unroll: bool) -> list[Segment]:
        """A node's segments. The first and the last run once, and join their neighbours."""
        if (number, unroll) not in self._splits:
            node, split = self.nodes[number], [Segment(1, (number,))]
            parts = self.segments(node.body, unroll=unroll) if isinstance(node, Repeat) else []
            if isinstance(node, Repeat) and len(parts) > 1:
                turn = [*parts[1:-1], Segment(1, parts[-1].body + parts[0].body)]
                if unroll or node.times == 1:
                    middle = turn * (node.times - 1)
                else:
                    middle = [Segment(times * (node.times - 1), body) for times, body in turn]
                split = [parts[0], *middle, *parts[1:]]
            self._splits[number, unroll] = split
        return self._splits[number, unroll]
