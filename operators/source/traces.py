"""What a kernel's run did, and the same in the terms that the emulator's clocks price."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from cost_models.analytic import Phase, Work
from cost_models.calls import COPY_CALL, COUNT_CALL, MASK_CALL, QUEUE_CALL
from cost_models.chip import Chip
from cost_models.copies import Copy, Footprint
from cost_models.cost import Buffer
from cost_models.emulator import Run
from cost_models.emulator.trace import BARRIER, Pipe, Recording, Repeat, Step, Trace
from cost_models.instructions import NOTHING, Ops, instruction, ops
from operators.source.child import Reply
from operators.source.texts import SourceFile

_BLOCK_BYTES, _BANK_ROW_BYTES, _BANK_BYTES = 32, 512, 2**16
_OPERANDS_BIT, _COUNT_FORM_BIT = 48, 50
"""In a vector step's `b`, above a block stride of 16 bits for each operand."""
_HOST_MEMORY = "the host's memory"
_FLAGS_A_PIPE = 32
"""Flags are numbered by the pipe that sets them, and then by the one that waits and their id."""
_FLAG_CALLS = {"give": QUEUE_CALL, "take": QUEUE_CALL, "set": "scalar_op", "wait": "scalar_op"}


class Touches(NamedTuple):
    """What all cores did to one tensor."""

    name: str
    size_bytes: int
    touched_bytes: int
    """In whole sectors."""
    loaded_bytes: int
    stored_bytes: int
    restored_bytes: int
    """Stored more than once."""
    adds_to_junk: bool
    gaps: Sequence[Sequence[int]]
    """The start and end of the first stretches that were never stored to."""
    gaps_digest: int
    reuse_bytes: int

    @property
    def unwritten_bytes(self) -> int:
        return self.size_bytes - self.stored_bytes


@dataclass(frozen=True, eq=False)
class Traced:
    """Plain data, with loops folded and equal cores merged, so a result can store it."""

    steps: Sequence[Sequence[Any]] = field(repr=False)
    loops: Sequence[Sequence[Any]] = field(repr=False)
    cores: Sequence[int] = field(repr=False)
    buffers: Sequence[Sequence[Any]]
    touches: Sequence[Sequence[Any]] = field(repr=False)
    hazards: Sequence[Sequence[str]]
    """The two lines that each is between, and what it is."""
    events: int

    @cached_property
    def digest(self) -> str:
        """Runs with one digest take one time."""
        described = json.dumps([self.steps, self.loops, self.cores, self.buffers])
        return hashlib.sha256(described.encode()).hexdigest()

    @cached_property
    def tensors(self) -> dict[str, Touches]:
        return {each[0]: Touches(*each) for each in self.touches}

    @property
    def size(self) -> int:
        """What pricing it has to read."""
        return len(self.steps) + sum(len(body) for _, _, body in self.loops)


def traced(reply: Reply, files: Mapping[str, SourceFile]) -> Traced:
    touches, seen = [], Counter[str]()
    for tensor in reply["tensors"]:
        name = _numbered(tensor["name"], seen)
        touches.append([name, *(tensor[key] for key in Touches._fields[1:])])
    steps = [[node, _place(where), *rest] for node, where, *rest in sorted(reply["steps"])]
    seen = Counter()
    buffers = [[_numbered(_buffer_name(at, files), seen), *ends] for at, *ends in reply["buffers"]]
    hazards = [[_place(where), _place(other), text] for where, other, text in reply["hazards"]]
    loops = sorted(reply["loops"])
    return Traced(steps, loops, reply["cores"], buffers, touches, hazards, reply["events"])


def _place(where: Sequence[Any] | None) -> str:
    return "{}:{}".format(*where) if where else ""


def _numbered(name: str, seen: Counter[str]) -> str:
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"


def _buffer_name(where: Sequence[Any] | None, files: Mapping[str, SourceFile]) -> str:
    """That of the queue in the line that made it."""
    if not where or where[0] not in files:
        return "buffer"
    line = "".join(files[where[0]].code.split("\n")[where[1] - 1 :][:1])
    named = re.search(r"InitBuf\w*\s*\(\s*(?:\w+\s*(?:->|\.)\s*)*(\w+)", line)
    return named[1] if named else f"line {where[1]}"


@lru_cache(maxsize=8)
def as_run(trace: Traced, chip: Chip, warm: bool) -> Run:
    recording, names = Recording(), list(trace.tensors)
    numbers = {BARRIER: BARRIER}
    for node, *step in trace.steps:
        numbers[node] = recording.number(_step(chip, names, *step))
    for node, turns, body in trace.loops:  # a loop is numbered after all that it holds
        numbers[node] = recording.number(Repeat(turns, tuple([numbers[each] for each in body])))
    recording.buffers.update(dict.fromkeys(Buffer(*each) for each in trace.buffers))
    traces = [(numbers[node],) for node in trace.cores]
    return Run(traces, recording, _footprint(trace, warm), len(traces))


def _footprint(trace: Traced, warm: bool) -> Footprint:
    sizes, reused = {_HOST_MEMORY: 0}, {}
    for name, touches in trace.tensors.items():
        sizes[name] = min(touches.touched_bytes, touches.size_bytes)
        if touches.reuse_bytes:
            reused[name] = min(touches.reuse_bytes, sizes[name])
    return Footprint(sizes, warm, reused)


def _step(
    chip: Chip,
    tensors: Sequence[str],
    place: str,
    kind: str,
    pipe_number: int,
    subject: int,
    a: int,
    b: int,
    placements: Sequence[Sequence[int]],
    sharers: float,
) -> Step:
    """`runtime/recorder.h` says what the subject, `a`, `b` and a placement are for each kind."""
    pipe, label, total = Pipe(pipe_number), f"{kind} {place}", sum(n for _, n in placements)
    match kind:
        case "copy":
            tensor = tensors[subject] if subject >= 0 else _HOST_MEMORY
            grain_bytes = min(placement for placement, _ in placements)
            copy = Copy(tensor, 1, a, a * b, b, grain_bytes, sharers=sharers)
            return Step(pipe, copy, label=label, call=COPY_CALL)
        case "set" | "give":
            return Step(pipe, NOTHING, sets=subject, label=label, call=_FLAG_CALLS[kind])
        case "wait" | "take":
            flag = subject if subject >= 0 else None
            use = _waiting(pipe, subject // _FLAGS_A_PIPE) if kind == "wait" else NOTHING
            return Step(pipe, use, awaits=flag, label=label, call=_FLAG_CALLS[kind])
        case "drain":
            return Step(pipe, _waiting(pipe, subject), after=Pipe(subject), label=label)
        case "call":
            return Step(pipe, ops(scalar_op=a), label=label)
        case "ub_access":
            return Step(pipe, ops(scalar_ub_access=a, scalar_ub_latency=b), label=label)
        case "gm_access":
            missed = sum(n for has_missed, n in placements if has_missed) / total
            return Step(pipe, ops(scalar_gm_read=1, scalar_gm_miss=missed), label=label)
    uses = (_instruction(chip, kind, subject, a, b, at) * (n / total) for at, n in placements)
    call = COUNT_CALL if b >> _COUNT_FORM_BIT else MASK_CALL
    return Step(pipe, ops(**sum(uses, NOTHING).totals()), label=label, call=call)


def _waiting(pipe: Pipe, awaited: int) -> Ops:
    """A wait for a copy has that copy's latency instead."""
    return ops(scalar_vector_wait=1) if (pipe, awaited) == (Pipe.SCALAR, Pipe.VEC) else NOTHING


@lru_cache(maxsize=4096)
def _instruction(
    chip: Chip, name: str, item_bytes: int, repeats: int, strides: int, placement: int
) -> Ops:
    addresses = operand_addresses(placement, operand_count(strides))
    block_strides = [strides >> 16 * n & 0xFFFF for n in range(len(addresses))]
    return instruction(chip, name, item_bytes, repeats, *addresses, block_strides=block_strides)


def operand_count(b: int) -> int:
    """Of a vector step."""
    return b >> _OPERANDS_BIT & 0b11


def operand_addresses(placement: int, operands: int) -> list[int]:
    """Operands in one bank are different data: the same source twice is recorded once."""
    banks = (divmod(placement >> 8 * n & 0xFF, 16) for n in range(operands))
    return [
        bank * _BANK_BYTES + group * _BLOCK_BYTES + n * _BANK_ROW_BYTES
        for n, (bank, group) in enumerate(banks)
    ]


def as_work(run: Run, trace: Traced) -> Work:
    """A run's counts for the analytic model, which knows nothing of their order."""
    recording, kinds = run.recording, Counter(run.traces)
    tally = Counter[int]()
    for kind, cores in kinds.items():
        tally.update({number: n * cores for number, n in recording.tally(kind).items()})
    tally.pop(BARRIER, None)
    uses = [(recording.step(number), n) for number, n in tally.items()]

    def copies(pipe: Pipe) -> tuple[Copy, ...]:
        return tuple(s.use.times(n) for s, n in uses if s.pipe == pipe and isinstance(s.use, Copy))

    def computing(pipe: Pipe) -> Ops:
        total = Counter[str]()
        for step, n in uses:
            if step.pipe == pipe and isinstance(step.use, Ops):
                total.update({name: amount * n for name, amount in step.use.totals().items()})
        return ops(**total)

    made = Counter[str]()
    for step, n in uses:
        if step.call:
            made[step.call] += n
    moved = {kind: sum(size for _, size, _ in _copies(recording, kind)) + 1 for kind in kinds}
    busiest = max(kinds, key=moved.__getitem__)
    calls = Counter[str]()
    for label, _, n in _copies(recording, busiest):
        calls[label] += n
    phase = Phase(
        steps=max(calls.values(), default=1),
        sharing=sum(moved[kind] * cores for kind, cores in kinds.items()) / moved[busiest],
        loads=copies(Pipe.MTE2),
        stores=copies(Pipe.MTE3),
        vector=computing(Pipe.VEC),
        scalar=computing(Pipe.SCALAR),
        buffers=2 if any(name.endswith(" #2") for name, _, _ in trace.buffers) else 1,
        chained=False,
        calls=ops(**made),
    )
    barriers = recording.tally(busiest).get(BARRIER, 0)
    return Work(run.block_dim, (phase,), 0, run.footprint.working_set_bytes, barriers)


def _copies(recording: Recording, trace: Trace) -> Iterator[tuple[str, float, int]]:
    """Each one's line, bytes in all, and count."""
    for number, n in recording.tally(trace).items():
        if number != BARRIER and isinstance((step := recording.step(number)).use, Copy):
            yield step.label, float(step.use.size_bytes) * n, n
