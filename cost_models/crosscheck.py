"""Whether the vector and scalar work given to the analytic model is what a kernel issues.

The two are written apart, so each checks the other. A closed form may be exact in total, or exact
for the busiest core and scaled up by its phase's `sharing`. Either will do.

A work need not say which of its instructions are slow ones. Where it does, that is checked too.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

from cost_models.analytic import Work
from cost_models.chip import Chip, Rates
from cost_models.emulator.timing import Run, Timer
from cost_models.emulator.trace import Pipe, Recording, Trace
from cost_models.instructions import NOTHING, Ops, ops
from cost_models.prices import extra_rows

COUNT_TOLERANCE = 0.02
"""Counts of instructions and elements are exact, but for the slowest path through barriers."""
STALL_TOLERANCE = 0.3
"""Of a pipe's cycles. Stalls turn on each tile's size and address; closed forms take one tile."""

_STALLS = ("bank_conflict", "bank_overlap", "scalar_gm_miss", "simt_sector")
_NEARLY_BUSIEST = 0.75

_Amounts: TypeAlias = Mapping[str, float]


def disagreement(
    work: Work,
    run: Run,
    chip: Chip,
    *,
    count_tolerance: float = COUNT_TOLERANCE,
    needs_names: bool = False,
) -> str | None:
    """How one tiling's work differs from its recorded run, or None.

    With `needs_names`, a work may not price a slow instruction as a simple one.
    """
    timer = Timer(run, chip)
    for pipe in (Pipe.VEC, Pipe.SCALAR):
        said_in_all, said_of_busiest = _said(work, pipe)
        rows = () if needs_names else extra_rows(chip.arch)
        unnamed = {row.parameter for row in rows} - set(said_in_all)
        # The busiest core is the one that the work would take it to be.
        rates = {**chip.rates, **dict.fromkeys(unnamed, 0)}
        in_all, least, most = _issued(timer, run.recording, pipe, rates)
        differences = partial(_differences, chip=chip, tolerance=count_tolerance, unnamed=unnamed)
        wrong_in_all = list(differences(said_in_all, in_all, in_all))
        wrong = list(differences(said_of_busiest, least, most))
        if wrong_in_all and wrong:
            return f"in all, {wrong_in_all[0]}; on the busiest core, {wrong[0]}"
    return None


def _said(work: Work, pipe: Pipe) -> tuple[_Amounts, _Amounts]:
    """What the work gives a pipe: on all cores, and on the busiest."""
    in_all = busiest = NOTHING
    for phase in work.phases:
        use = phase.vector if pipe is Pipe.VEC else phase.scalar + phase.setup
        in_all, busiest = in_all + use, busiest + use * (1 / max(phase.sharing, 1))
    return in_all.totals(), busiest.totals()


def _issued(
    timer: Timer, recording: Recording, pipe: Pipe, rates: Rates
) -> tuple[_Amounts, _Amounts, _Amounts]:
    """What a run gives a pipe: on all cores, and the least and the most on the busiest.

    A short last tile can take an extra instruction, so a closed form cannot always tell which core
    is the busiest. Between two barriers, it may say as little as a core that comes near, and as
    much as any core does.
    """
    in_all = least = most = NOTHING
    for times, stretch in timer.stretches():
        uses = [_use(segment, recording, pipe) * times for segment in stretch.segments]
        in_all = sum(map(Ops.__mul__, uses, timer.kinds.values()), in_all)
        enough = _NEARLY_BUSIEST * max(use.cycles(rates) for use in uses)
        every = [use.totals() for use in uses]
        busy = [use.totals() for use in uses if use.cycles(rates) >= enough]
        least += ops(**{name: min(each.get(name, 0) for each in busy) for name in _names(busy)})
        most += ops(**{name: max(each.get(name, 0) for each in every) for name in _names(every)})
    return in_all.totals(), least.totals(), most.totals()


def _use(segment: Trace, recording: Recording, pipe: Pipe) -> Ops:
    steps = ((recording.step(number), times) for number, times in recording.tally(segment).items())
    uses = (s.use * times for s, times in steps if s.pipe is pipe and isinstance(s.use, Ops))
    return sum(uses, NOTHING)


def _differences(
    said: _Amounts,
    least: _Amounts,
    most: _Amounts,
    *,
    chip: Chip,
    tolerance: float,
    unnamed: Collection[str],
) -> Iterator[str]:
    unnamed_cycles = sum(most.get(name, 0) * chip.rates[name] for name in unnamed)
    cycles = ops(**most).cycles(chip.rates)
    by_repeat = {row.parameter for row in extra_rows(chip.arch) if not row.is_by_start}
    for name in _names([said, most]):
        if name in unnamed:
            continue
        amount, low, high = (amounts.get(name, 0) for amounts in (said, least, most))
        slack = tolerance * high
        if name in ("vector_slot", *by_repeat):  # each instruction rounds its own last repeat up
            slack += most.get("vector_call", 0)
        if name in _STALLS:
            # A slow instruction hides stalls that a work has if it takes it for a simple one.
            over = (amount - high) * chip.rates[name] - unnamed_cycles
            under = (low - amount) * chip.rates[name]
            is_near = max(over, under) <= STALL_TOLERANCE * cycles
        else:
            is_near = low - slack <= amount <= high + slack
        if not is_near:
            issued = min(max(amount, low), high)
            yield f"the work has {amount:g} of {name} and the kernel issues {issued:g}"


def _names(amounts: Iterable[_Amounts]) -> list[str]:
    return sorted({name for each in amounts for name in each})
