"""The core that a kernel programs.

One kernel text serves two runs. A value run takes every step and moves real data. A timing run has
no data and takes only the steps that differ, so a kernel must keep to these rules:

- take loops from `loop` and `tiles`, and addresses from their indices, never from a running sum;
- never branch on data;
- issue the same sizes, at the same price, in all turns that a loop is told are equal.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from cost_models import instructions
from cost_models.arith import align_up
from cost_models.chip import Chip
from cost_models.copies import MAX_BURSTS, Copy
from cost_models.cost import Buffer
from cost_models.emulator.dma import Level, Pattern, as_copy, burst_pattern, element_pattern
from cost_models.emulator.memory import Pointer, Span, junk
from cost_models.emulator.trace import BARRIER, Pipe, Recording, Repeat, Step
from cost_models.errors import KernelFault
from cost_models.instructions import NOTHING, Ops
from cost_models.tensors import Array, Tensor

_instruction = lru_cache(maxsize=1024)(instructions.instruction)
_UFUNC_NAMES = {
    np.exp: "Exp",
    np.log: "Ln",
    np.sqrt: "Sqrt",
    np.divide: "Div",
    np.reciprocal: "Reciprocal",
}


class Core:
    def __init__(
        self,
        index: int,
        count: int,
        chip: Chip,
        gm: Mapping[str, Pointer],
        recording: Recording,
        *,
        has_values: bool,
        inputs: Sequence[Tensor] = (),
    ) -> None:
        self.index = index
        """The block index, counted in vector cores."""
        self.count = count
        """The vector cores launched."""
        self.chip = chip
        self.gm = gm
        """The operator's tensors and the workspace, by name."""
        self._inputs = inputs
        self.trace: list[int] = []
        self._recording = recording
        self._has_values = has_values
        self._ub = junk(chip.ub_bytes) if has_values else None
        self._buffers: list[Pointer] = []

    # Memory

    def run_of(self, tensor: str) -> int:
        """How many elements in a row of an input are equal. A timing run has no values to tell."""
        return next(each.run for each in self._inputs if each.name == tensor)

    def allocate(self, name: str, size_bytes: int) -> Pointer:
        """The next buffer in UB, rounded up to whole blocks."""
        base = self._buffers[-1].end if self._buffers else 0
        request = name, len(self._buffers), base, size_bytes
        # Without values, the cores of a run have the same buffers, so one checks them for all.
        buffer = None if self._has_values else self._recording.allocated.get(request)
        if buffer is None:
            end = base + align_up(size_bytes)
            if not base <= end <= self.chip.ub_bytes:
                raise KernelFault(
                    f"the buffer '{name}' ends at byte {end} of UB, which has {self.chip.ub_bytes}"
                )
            buffer = Pointer(name, self._ub, len(self._buffers), base, end, base)
            self._recording.allocated[request] = buffer
            self._recording.buffers[Buffer(name, base, end)] = None
        self._buffers.append(buffer)
        return buffer

    def release(self) -> None:
        """Give all of UB back."""
        self._buffers.clear()

    def working_set(self, tensor: str, size_bytes: int) -> None:
        """Say that all cores come back to a tensor's lines within this many bytes of it.

        For the workspace this is also all that they touch, however much was asked for.
        """
        self._recording.working_set_bytes[tensor] = size_bytes

    # Loops

    def loop(self, count: int, *, period: int = 1, first_differs: bool = False) -> Iterator[int]:
        """`range(count)`, where turns a period apart are equal and only the last may differ.

        A timing run takes one period, which stands for the middle, and then the last turns, which
        reach the furthest addresses.
        """
        start = int(first_differs and count > 0)
        periods = (count - start - 1) // period
        if self._has_values or periods < 2:
            yield from range(count)
            return
        yield from range(start)
        mark = len(self.trace)
        yield from range(start, start + period)
        self._fold(mark, periods)
        yield from range(start + periods * period, count)

    def tiles(
        self, length: int, tile: int, *, period: int = 1, first_differs: bool = False
    ) -> Iterator[tuple[int, int]]:
        """The start and size of each full tile of a length, and then of the remainder."""
        for turn in self.loop(-(-length // tile), period=period, first_differs=first_differs):
            yield turn * tile, min(tile, length - turn * tile)

    def alike(self, *key: Hashable) -> Iterator[None]:
        """A loop of one turn, whose body is the same work wherever the key is the same.

        A timing run takes the body once for each key, over all cores. This is how a kernel says
        which cores, or which turns of an irregular loop, are equal.
        """
        known = self._recording.alike
        if self._has_values:
            yield
        elif key in known:
            self.trace.append(known[key])
        else:
            mark = len(self.trace)
            yield
            known[key] = self._fold(mark, 1)

    def _fold(self, mark: int, times: int) -> int:
        number = self._recording.number(Repeat(times, tuple(self.trace[mark:])))
        self.trace[mark:] = [number]
        return number

    # Copies

    def load(
        self,
        ub: Pointer,
        gm: Pointer,
        burst_bytes: int,
        bursts: int = 1,
        *,
        pitch_bytes: int | None = None,
        ub_pitch_bytes: int | None = None,
        loops: Sequence[Level] = (),
        grain_bytes: int | None = None,
        sharers: float = 1,
        zero_pad: bool = False,
        max_bursts: int = MAX_BURSTS,
    ) -> None:
        """One `DataCopyPad` into UB.

        Bursts follow each other in global memory and are padded to blocks in UB, unless pitches are
        given. `grain_bytes` is the alignment that the start has in every turn and on every core;
        by default, that of the burst's length. `sharers` is that of `Copy`. `max_bursts` is for a
        vendor kernel that is known to pass the documented limit.
        """
        grid = bursts, pitch_bytes, ub_pitch_bytes, tuple(loops), max_bursts
        pattern = burst_pattern(self.chip.arch, burst_bytes, *grid)
        self._copy(ub, gm, pattern, as_copy(pattern, gm.name, grain_bytes, sharers), load=True)
        if zero_pad and self._has_values:
            pattern.zero_padding(ub)

    def store(
        self,
        gm: Pointer,
        ub: Pointer,
        burst_bytes: int,
        bursts: int = 1,
        *,
        pitch_bytes: int | None = None,
        ub_pitch_bytes: int | None = None,
        loops: Sequence[Level] = (),
        grain_bytes: int | None = None,
        sharers: float = 1,
        max_bursts: int = MAX_BURSTS,
    ) -> None:
        """The mirror of `load`."""
        grid = bursts, pitch_bytes, ub_pitch_bytes, tuple(loops), max_bursts
        pattern = burst_pattern(self.chip.arch, burst_bytes, *grid)
        self._copy(ub, gm, pattern, as_copy(pattern, gm.name, grain_bytes, sharers), load=False)

    def load_elements(
        self, ub: Pointer, gm: Pointer, item_bytes: int, levels: Sequence[Level], copy: Copy
    ) -> None:
        """One N-dimensional DMA over levels of elements, innermost first, priced as `copy`."""
        pattern = element_pattern(self.chip.arch, item_bytes, tuple(levels))
        self._copy(ub, gm, pattern, copy, load=True)

    def traffic(self, pipe: Pipe, copy: Copy) -> None:
        """Charge what threads read (MTE2) or write (MTE3) in global memory, bypassing UB."""
        self._issue(Step(pipe, copy))

    def _copy(self, ub: Pointer, gm: Pointer, pattern: Pattern, copy: Copy, *, load: bool) -> None:
        pattern.check_bounds(ub, gm, load=load)
        buffer = (ub.slot,)
        self._issue(Step(Pipe.MTE2, copy, (), buffer) if load else Step(Pipe.MTE3, copy, buffer))
        if self._has_values:
            pattern.move(ub, gm, load=load)

    # Computation

    def map(
        self,
        function: Callable[..., object],
        out: Span,
        *sources: Span,
        name: str | None = None,
        mask: Span | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """One vector instruction, `out = function(*sources)`, priced from its name and addresses.

        `name` is the Ascend C call. Without it, NumPy's `exp`, `log`, `sqrt`, `divide` and
        `reciprocal` are their namesakes, and any other function is a simple instruction.

        A bit mask, which is too small to conflict, is passed ahead of the sources.
        """

        def assign(result: Array, *operands: Array) -> None:
            result[...] = function(*operands)

        spans = (out, *sources)
        repeats = instructions.repeats_of(max([span.size_bytes for span in spans]))
        item_bytes = max([span.dtype.itemsize for span in spans])
        addresses = [span.start.address for span in spans]
        use = _instruction(self.chip, name or _name_of(function), item_bytes, repeats, *addresses)
        self.vector(use, assign, (out,), (mask, *sources) if mask else sources, counts)

    def vector(
        self,
        use: Ops,
        function: Callable[..., object],
        writes: Sequence[Span],
        reads: Sequence[Span] = (),
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """One counted block on the vector pipe: `function(*writes, *reads)`, on their values."""
        for span in (*writes, *reads):
            if span.start.slot >= 0:
                span.start.check_aligned("vector access")
        self._compute(Pipe.VEC, use, function, writes, reads, counts)

    def scalar(
        self,
        use: Ops,
        function: Callable[..., object] | None = None,
        writes: Sequence[Span] = (),
        reads: Sequence[Span] = (),
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """The same on the scalar unit, which issues nothing else meanwhile."""
        self._compute(Pipe.SCALAR, use, function, writes, reads, counts)

    def _compute(
        self,
        pipe: Pipe,
        use: Ops,
        function: Callable[..., object] | None,
        writes: Sequence[Span],
        reads: Sequence[Span],
        counts: Mapping[str, int] | None,
    ) -> None:
        for access, spans in (("write", writes), ("read", reads)):
            for span in spans:
                span.start.check(span.size_bytes, access)
        counted = tuple(counts.items()) if counts else ()
        self._issue(Step(pipe, use, _slots(reads), _slots(writes), counted))
        if function and self._has_values:
            function(*[span.values() for span in (*writes, *reads)])

    # Order. Pipes already wait for each other's use of a buffer, as the device's queues do.

    def wait(self, pipe: Pipe, *, after: Pipe) -> None:
        """Hold `pipe` until everything issued to `after` has finished."""
        self._issue(Step(pipe, NOTHING, after=after))

    def barrier(self) -> None:
        """An all-core barrier. The kernel must then `yield`, so that the others can catch up."""
        self.trace.append(BARRIER)

    def _issue(self, step: Step) -> None:
        self.trace.append(self._recording.number(step))


def _name_of(function: Callable[..., object]) -> str:
    return _UFUNC_NAMES.get(function, "Add") if isinstance(function, np.ufunc) else "Add"


def _slots(spans: Sequence[Span]) -> tuple[int, ...]:
    return tuple([span.start.slot for span in spans if span.start.slot >= 0])
