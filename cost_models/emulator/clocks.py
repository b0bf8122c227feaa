"""One core's timeline: a clock for each pipe, buffer, flag and shared resource. No event queue."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter, sub
from typing import NamedTuple

from cost_models.copies import Price
from cost_models.emulator.trace import Pipe, Recording, Step, Trace

# Clocks 0 to 3 say when each pipe is free, and 4 to 7 when its results can be seen.
_DONE, _MEMORY, _L2, _BUFFERS = 4, 8, 9, 10
# Those of buffers and flags follow. A kernel orders its pipes by one or by the other.
_SCALAR = int(Pipe.SCALAR)
_STEADY = 1e-3
_MOST_TURNS = 8
_LONG_BODY = 24


class Issue(NamedTuple):
    """The scalar unit's cycles on a step's calls: until the step can start, and from then on."""

    before: float
    after: float


class _Timed(NamedTuple):
    pipe: int
    waits_for: Callable[[list[float]], tuple[float, ...]]
    advances: tuple[int, ...]
    cycles: float
    memory: float
    l2: float
    latency: float
    issue: Issue


class Busy(NamedTuple):
    """A pipe's time on one step, or on the turns of a loop that were extrapolated."""

    pipe: int
    start: float
    end: float
    number: int
    skipped_turns: int = 0


def busy_cycles(price: Price, sharing: float) -> float:
    """A step's time on its pipe while `sharing` cores draw on memory."""
    return float(max(price.pipe, sharing * price.memory, sharing * price.l2))


def finish_cycles(
    trace: Trace,
    recording: Recording,
    prices: Mapping[int, Price],
    issues: Mapping[int, Issue],
    sharing: float,
    latency: float,
    log: list[Busy] | None = None,
) -> float:
    """When a core that starts this barrier-free trace at 0 has finished it. `log` gets how."""
    steps = {number: recording.step(number) for number in recording.tally(trace)}
    timed = {n: _time(step, prices[n], issues[n], sharing, latency) for n, step in steps.items()}
    slots = [slot for step in steps.values() for slot in step.reads + step.writes]
    flags = [(step.sets or step.awaits or 0) // 2 for step in steps.values()]
    clocks = [0.0] * (_BUFFERS + 2 * max(slots + flags, default=0) + 2)

    def run(body: Trace) -> int:
        """Advance the clocks, and return how many steps that took."""
        taken = len(body)
        for number in body:
            step = timed.get(number)
            if step is None:
                taken += repeat(number)
                continue
            pipe, waits_for, advances, cycles, memory, l2, delay, (before, after) = step
            if log is not None and before:
                now = clocks[_SCALAR]
                log.append(Busy(_SCALAR, now, now + before + after, number))
            clocks[_SCALAR] += before
            start = max(waits_for(clocks))
            end = start + cycles
            if l2:
                # Loads and stores share memory. Either may use the time that the other left idle.
                since = min(start, clocks[Pipe.MTE3 - pipe])
                clocks[_MEMORY] = max(clocks[_MEMORY], since) + memory
                clocks[_L2] = max(clocks[_L2], since) + l2
                end = max(end, clocks[_MEMORY], clocks[_L2])
            clocks[pipe] = end
            if log is not None and cycles:
                log.append(Busy(pipe, start, end, number))
            end += delay
            if after:
                clocks[_SCALAR] += after
                end = max(end, clocks[_SCALAR])
            for clock in advances:
                if clocks[clock] < end:
                    clocks[clock] = end
        return taken

    def repeat(number: int) -> int:
        """Run turns until each clock grows steadily, and add that growth for the rest."""
        loop = recording.repeat(number)
        if loop.times <= 2:
            return sum(run(loop.body) for _ in range(loop.times))
        history = [clocks.copy()]
        taken = 0
        for turn in range(1, loop.times + 1):
            taken += run(loop.body)
            history.append(clocks.copy())
            if growth := _steady_growth(history, long_body=taken >= _LONG_BODY * turn):
                left = loop.times - turn
                clocks[:] = [now + left * step for now, step in zip(clocks, growth, strict=True)]
                if log is not None:
                    log.extend(Busy(p, history[-1][p], clocks[p], number, left) for p in Pipe)
                break
        return taken

    run(trace)
    return max(clocks)


def _steady_growth(history: list[list[float]], *, long_body: bool) -> list[float] | None:
    turns = len(history) - 1
    if turns < 2:
        return None
    growth = list(map(sub, history[-1], history[-2]))
    if long_body:  # its first turn has already filled the pipeline
        return growth
    if turns == _MOST_TURNS:  # the growth oscillates
        return [(now - then) / 4 for now, then in zip(history[-1], history[-5], strict=True)]
    change = map(sub, growth, map(sub, history[-2], history[-3]))
    return growth if turns > 2 and max(map(abs, change)) <= _STEADY * max(growth) else None


def _time(step: Step, price: Price, issue: Issue, sharing: float, latency: float) -> _Timed:
    if step.sets is not None:  # the flag's clock moves, and the pipe goes on
        waits_for = itemgetter(int(step.pipe), _DONE + step.pipe, _SCALAR)
        return _Timed(_BUFFERS + step.sets, waits_for, (), 0.0, 0.0, 0.0, 0.0, issue)
    return _Timed(
        int(step.pipe),
        *_clocks_of(step.pipe, step.reads, step.writes, step.after, step.awaits),
        busy_cycles(price, sharing),
        sharing * price.memory,
        sharing * price.l2,
        latency if price.l2 else 0.0,
        issue,
    )


@lru_cache(maxsize=4096)
def _clocks_of(
    pipe: Pipe,
    reads: tuple[int, ...],
    writes: tuple[int, ...],
    after: Pipe | None,
    flag: int | None,
) -> tuple[Callable[[list[float]], tuple[float, ...]], tuple[int, ...]]:
    """Those that a step waits for, and those that it advances.

    Each buffer has two: when its contents are ready, and when its last user is done.
    """
    ready = [_BUFFERS + 2 * slot for slot in reads + writes]
    written = ready[len(reads) :]
    waits_for = [pipe, Pipe.SCALAR, *(clock + 1 for clock in written)]
    advances = [_DONE + pipe, *written]
    if pipe != Pipe.MTE2:  # loads into one buffer queue up without waiting for each other
        waits_for += ready
        advances += [clock + 1 for clock in ready]
    if after is not None:
        waits_for.append(_DONE + after)
    if flag is not None:
        waits_for.append(_BUFFERS + flag)
    return itemgetter(*map(int, waits_for)), tuple(advances)
