"""What each step of a run costs the scalar unit, which issues them all."""

from collections.abc import Mapping

from cost_models.calls import COUNT_CALL, copy_calls, queue_rounds, vector_calls
from cost_models.chip import Rates
from cost_models.copies import Copy
from cost_models.emulator.clocks import Issue
from cost_models.emulator.trace import Pipe, Recording, Step


def issues_of(tally: Mapping[int, int], recording: Recording, rates: Rates) -> dict[int, Issue]:
    steps = {number: recording.step(number) for number in tally}
    copies = sum(tally[number] for number, step in steps.items() if isinstance(step.use, Copy))
    round_cycles = float(queue_rounds(1).cycles(rates))
    uses: dict[int, list[int]] = {}
    for number, step in steps.items():
        for slot in step.reads + step.writes:
            uses.setdefault(slot, [0] * len(Pipe))[step.pipe] += tally[number]

    def issue(step: Step, times: int) -> Issue:
        if step.call:
            return Issue(float(rates[step.call]), 0.0)
        if isinstance(step.use, Copy):
            # A buffer goes round its queue for each copy, or for each use by another pipe if fewer.
            buffers = (uses[slot] for slot in step.reads + step.writes)
            rounds = sum(min(sum(by_pipe) / by_pipe[step.pipe] - 1, 1) for by_pipe in buffers)
            return Issue(float(copy_calls(step.use).cycles(rates)), rounds * round_cycles)
        # What comes more often than copies do is in a loop within a tile.
        cycles = float(vector_calls(step.use, tiles=min(copies / times, 1)).cycles(rates))
        first = min(cycles, float(rates[COUNT_CALL]))
        return Issue(first, cycles - first)

    return {number: issue(step, tally[number]) for number, step in steps.items()}
