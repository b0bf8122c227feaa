"""What a kernel's trace shows its author, each with its line and what it is predicted to cost.

A cost is what the same trace saves with that one thing put right, so costs do not add up.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from autotune.core.problem import Problem
from autotune.explain.anatomy import Anatomy
from cost_models import banks
from cost_models.arith import SECTOR_BYTES
from cost_models.calls import COPY_CALL, COUNT_CALL, MASK_CALL, QUEUE_CALL
from cost_models.chip import Chip
from cost_models.cost import launch_cycles
from cost_models.emulator.timing import time_run
from cost_models.emulator.trace import Pipe
from operators.source.citing import Citations
from operators.source.traces import Traced, as_run, operand_addresses, operand_count

MOST_ADVICE = 8

_LEAST_SHARE = 0.02
_MOST_PRICED = 12
"""Lines of one kind, the most often run first."""
_SHORT_BYTES = 512
_FIRST_SLOT_FLAG = 128
"""From here on, each buffer of a queue has a flag for "filled" and then one for "freed"."""
_NO_CONFLICT = 0x28_10_00
"""Three operands in a bank each, with the inputs half a period apart."""
_OPERANDS = "the output", "the first input", "the second input"
_PER_TILE = "copy_issue", "copy_latency", COPY_CALL, QUEUE_CALL, COUNT_CALL, MASK_CALL


class Advice(NamedTuple):
    place: str
    finding: str
    cost_us: float


class _Recorded(NamedTuple):
    """A step of a trace. `runtime/recorder.h` says what its numbers are for each kind."""

    node: int
    place: str
    kind: str
    pipe: int
    subject: int
    a: int
    b: int
    placements: Sequence[Sequence[int]]
    sharers: float

    @property
    def operands(self) -> int:
        return operand_count(self.b)


def advice(problem: Problem, side: Anatomy, cited: Citations, bound_us: float) -> list[Advice]:
    """The costliest first. There is none for a built-in operator, which is not the user's."""
    if not problem.is_from_source:
        return []
    review = _Review(problem, side, cited)
    found = (
        *review.copies(),
        *review.queues(),
        *review.bank_conflicts(),
        *review.scalar_reads(),
        *review.idle_cores(bound_us),
        *review.unused_ub(),
    )
    worth = (each for each in found if each.cost_us >= _LEAST_SHARE * side.cost.time_us)
    return sorted(worth, key=lambda each: -each.cost_us)[:MOST_ADVICE]


class _Review:
    def __init__(self, problem: Problem, side: Anatomy, cited: Citations) -> None:
        self._chip, self._warm, self._side, self._cited = (
            problem.chip,
            problem.l2 == "warm",
            side,
            cited,
        )
        self._trace = problem.trace(side.tiling)
        self._steps = [_Recorded(*step) for step in self._trace.steps]

    @cached_property
    def _runs(self) -> Counter[int]:
        """How often all cores issue each step."""
        return Counter({step.node: sum(n for _, n in step.placements) for step in self._steps})

    def _saved_us(self, trace: Traced, chip: Chip | None = None) -> float:
        run = as_run(trace, self._chip, self._warm)
        return self._side.cost.time_us - time_run(run, chip or self._chip).time_us

    def _saved_by(
        self, steps: Sequence[_Recorded], change: Callable[[_Recorded], _Recorded]
    ) -> float:
        nodes = {step.node for step in steps}
        changed = [change(s) if s.node in nodes else s for s in self._steps]
        return self._saved_us(replace(self._trace, steps=changed))

    def _by_line(self, is_wanted: Callable[[_Recorded], object]) -> list[list[_Recorded]]:
        """In each line's list too, the most often run comes first."""
        lines = defaultdict(list)
        for step in sorted(filter(is_wanted, self._steps), key=lambda s: -self._runs[s.node]):
            lines[step.place, step.kind, step.pipe].append(step)
        return list(lines.values())[:_MOST_PRICED]

    def copies(self) -> Iterator[Advice]:
        def named(step: _Recorded) -> str:
            tensor = list(self._trace.tensors)[step.subject]
            return f"the load of {tensor}" if step.pipe == Pipe.MTE2 else f"the store to {tensor}"

        def is_copy(step: _Recorded) -> bool:
            return step.kind == "copy" and step.subject >= 0

        def lengthened(step: _Recorded) -> _Recorded:
            # Beside the cost of a call, that of so few bytes is nothing.
            if step.a == 1:
                return _nothing(step)
            return step._replace(a=1, b=step.a * step.b)

        for steps in self._by_line(lambda s: is_copy(s) and s.b <= _SHORT_BYTES / 2):
            step = steps[0]
            what = f"{step.a} bursts of {step.b} bytes" if step.a > 1 else f"only {step.b} bytes"
            finding = f"{named(step)} moves {what}: move {_SHORT_BYTES} or more at a time"
            if step.a > 1 or self._runs[step.node] > len(self._trace.cores):
                yield Advice(step.place, finding, self._saved_by(steps, lengthened))
        for steps in self._by_line(lambda s: is_copy(s) and _grain(s) < SECTOR_BYTES):
            finding = (
                f"{named(steps[0])} starts on multiples of only {min(map(_grain, steps))} bytes "
                f"in GM: align it to {SECTOR_BYTES}"
            )
            aligned = self._saved_by(steps, lambda s: s._replace(placements=[[SECTOR_BYTES, 1]]))
            yield Advice(steps[0].place, finding, aligned)

    def queues(self) -> Iterator[Advice]:
        """One queue's second buffer gains little while another has none, so they go together."""
        sizes = {name: end - start for name, start, end in self._trace.buffers}
        single = [n for n in sizes if "#" not in n and f"{n} #2" not in sizes]
        freed = {_FIRST_SLOT_FLAG + 2 * slot + 1: n for slot, n in enumerate(sizes) if n in single}
        takes = (step for step in self._steps if step.kind == "take" and step.subject in freed)
        waits = [step for step in takes if self._runs[step.node] > len(self._trace.cores)]
        if names := list(dict.fromkeys(freed[step.subject] for step in waits)):
            more_bytes = sum(sizes[name] for name in names)
            fits = self._side.cost.ub_bytes + more_bytes <= self._chip.ub_bytes
            need = f"takes {more_bytes} bytes" if fits else "needs a smaller tile"
            finding = f"each tile waits for the one buffer of {', '.join(names)}: a second {need}"
            place = self._cited.buffers.get(names[0]) or waits[0].place
            yield Advice(place, finding, self._saved_by(waits, lambda s: s._replace(subject=-1)))

    def bank_conflicts(self) -> Iterator[Advice]:
        def apart(step: _Recorded) -> _Recorded:
            return step._replace(placements=[[_NO_CONFLICT, 1]])

        for steps in self._by_line(lambda step: step.kind[0].isupper() and self._clashing(step)):
            step, pair = steps[0], self._clashing(steps[0]) or ()
            written = self._cited.arguments.get(f"{step.kind} {step.place}", [])
            names = written if len(written) >= step.operands else _OPERANDS
            gap = "an odd multiple of 256" if pair == (1, 2) else "a multiple of 256"
            finding = (
                f"in {step.kind}, {' and '.join(names[n] for n in pair)} meet in UB's banks: "
                f"start them {gap} bytes apart"
            )
            yield Advice(step.place, finding, self._saved_by(steps, apart))

    def _clashing(self, step: _Recorded) -> tuple[int, int] | None:
        """Which two operands, at the placement that is most common."""
        placement, _ = max(step.placements, key=lambda each: each[1])
        output, *inputs = operand_addresses(placement, step.operands) or [0]
        if len(inputs) == 2 and banks.sources_collide(*inputs):
            return 1, 2
        overlapping = (
            n for n, at in enumerate(inputs, 1) if banks.write_overlaps(self._chip, output, at)
        )
        return next(((0, n) for n in overlapping), None)

    def scalar_reads(self) -> Iterator[Advice]:
        from_vector = {s.subject for s in self._steps if s.kind == "set" and s.pipe == Pipe.VEC}

        def stalls(step: _Recorded) -> bool:
            awaited = (
                from_vector if step.kind == "wait" else {Pipe.VEC} if step.kind == "drain" else ()
            )
            return step.pipe == Pipe.SCALAR and step.subject in awaited

        # A reduction may read its own result, and a read that the author wrote says more.
        calls = {step.place for step in self._steps if step.kind[0].isupper()}
        reads = [step for step in self._steps if step.kind == "ub_access"]
        if reads and (waits := list(filter(stalls, self._steps))):
            later = [read for read in reads if read.node > waits[0].node] or reads
            read = min(later, key=lambda step: (step.place in calls, -self._runs[step.node]))
            finding = (
                "the scalar unit waits for the vector pipe to read UB, and then the pipe waits "
                "for it: keep the value in UB, as with Brcb, or read many at once"
            )
            yield Advice(read.place, finding, self._saved_by(waits, _nothing))

    def idle_cores(self, bound_us: float) -> Iterator[Advice]:
        chip, core_us = self._chip, self._side.core_us
        busy = sum(time_us > max(core_us) / 10 for time_us in core_us)
        if busy < chip.cores:
            launch_us = launch_cycles(chip.cores, chip.rates) / chip.mhz
            even_us = max(launch_us + sum(core_us) / chip.cores, bound_us)
            finding = (
                f"{chip.cores - busy} of {chip.cores} cores are idle: share the work among all"
            )
            yield Advice(self._cited.launch, finding, self._side.cost.time_us - even_us)

    def unused_ub(self) -> Iterator[Advice]:
        """Larger tiles are fewer, and so pay less of what each copy costs whatever its size."""
        used_bytes, chip = self._side.cost.ub_bytes, self._chip
        loops = (self._runs[s.node] for s in self._steps if s.kind == "copy")
        tiles = max(loops, default=0) / len(self._trace.cores)
        if 0 < used_bytes <= chip.ub_bytes / 2 and tiles >= 2:
            share = max(used_bytes / chip.ub_bytes, 1 / tiles)
            rates = {**chip.rates, **{name: chip.rates[name] * share for name in _PER_TILE}}
            largest, _, _ = max(self._trace.buffers, key=lambda each: each[2] - each[1])
            finding = (
                f"{1 - used_bytes / chip.ub_bytes:.0%} of UB is unused: "
                f"tiles could be {1 / share:.0f} times as large"
            )
            saved_us = self._saved_us(self._trace, chip.at_rates(rates))
            yield Advice(self._cited.buffers.get(largest, ""), finding, saved_us)


def _grain(copy: _Recorded) -> int:
    return min(placement for placement, _ in copy.placements)


def _nothing(step: _Recorded) -> _Recorded:
    return step._replace(kind="wait", subject=-1)
