"""Which setting of a kernel from source to run next.

These are generators. Whoever takes a setting enters its time in `times_us` before taking the next.
"""

import math
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import combinations, islice, permutations, product
from typing import TypeAlias

from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from autotune.core.study import new_study
from autotune.search.trials import sampling
from operators.source.lattice import Dial, Lattice, Setting, changed, octaves

Times: TypeAlias = Mapping[Setting, float]

_GAIN = 1.002
"""A smaller gain is not worth another round."""
_LOST = 1.25
"""A sweep turns back after two steps that are this much slower than its best."""
_FEW_SETTINGS = 128
_NEARBY, _NEAR_OCTAVES = 3, 1.0
_LEAST_LEGAL = 24
_MOST_EVEN = 64


def guided(lattice: Lattice, times_us: Times, *, is_exhaustive: bool) -> Iterator[Setting]:
    """A pattern search: each knob by octaves, then knobs in pairs, then the values in between."""
    return (s for s in _guided(lattice, times_us, is_exhaustive) if s not in times_us)


def _guided(lattice: Lattice, times_us: Times, is_exhaustive: bool) -> Iterator[Setting]:
    def best() -> Setting:
        found = min(times_us, key=times_us.__getitem__)
        return found if times_us[found] < math.inf else lattice.own

    yield lattice.own
    stages, stage = (_sweeps, _crossings, _polish), 0
    while stage < len(stages):
        before_us = times_us[best()]
        yield from stages[stage](lattice, best(), times_us)
        stage = 0 if times_us[best()] * _GAIN < before_us else stage + 1
    builds = math.prod(len(dial.values) for dial in lattice.dials if dial.needs_builds)
    is_small = lattice.size <= _FEW_SETTINGS and builds <= _FEW_SETTINGS // 16
    built = [(n, {s[n] for s in times_us}) for n, d in enumerate(lattice.dials) if d.needs_builds]
    # Where few settings are legal, as with no handling of tails, they lie far apart.
    is_sparse = sum(time_us < math.inf for time_us in times_us.values()) < len(times_us) / 2
    most = None if is_exhaustive or is_small else 64 * _LEAST_LEGAL if is_sparse else _LEAST_LEGAL
    for setting in islice(lattice.around(best()), most):
        if not most or all(setting[n] in values for n, values in built):
            yield setting


def _sweeps(lattice: Lattice, start: Setting, times_us: Times) -> Iterator[Setting]:
    for n, dial in enumerate(lattice.dials):
        start = yield from _sweep(start, n, dial, times_us)


def _sweep(
    start: Setting, n: int, dial: Dial, times_us: Times
) -> Generator[Setting, None, Setting]:
    """Up the ladder and then down it. It returns the best that it met."""
    best = start
    above = [value for value in dial.ladder if value > start[n]]
    for values in (above, [value for value in reversed(dial.ladder) if value < start[n]]):
        losses = 0
        for value in values:
            yield (setting := changed(start, n, value))
            best = min(best, setting, key=times_us.__getitem__)
            if (losses := losses + (times_us[best] * _LOST < times_us[setting] < math.inf)) == 2:
                break
    return best


def _crossings(lattice: Lattice, start: Setting, times_us: Times) -> Iterator[Setting]:
    """One knob's best often hangs on another's: a second buffer needs a smaller tile."""
    dials = list(enumerate(lattice.dials))
    for (n, one), (m, other) in combinations(dials, 2):
        for first, second in product(_steps(one, start[n]), _steps(other, start[m])):
            yield changed(changed(start, n, first), m, second)
    for (n, choice), (m, other) in permutations(dials, 2):
        for value in _steps(choice, start[n]) if choice.is_choice else ():
            yield (moved := changed(start, n, value))
            yield from _sweep(moved, m, other, times_us)


def _steps(dial: Dial, value: int) -> list[int]:
    """To about half and twice, or to any other of a few values."""
    near = dial.ladder if dial.is_choice else (dial.nearest(value / 2), dial.nearest(value * 2))
    return [each for each in dict.fromkeys(near) if each != value]


def _polish(lattice: Lattice, start: Setting, times_us: Times) -> Iterator[Setting]:
    def along(n: int, values: Iterable[int]) -> list[Setting]:
        return [changed(start, n, value) for value in values]

    for n, dial in enumerate(lattice.dials):
        near = (v for v in sorted(dial.round_values) if octaves(v, start[n]) <= _NEAR_OCTAVES)
        yield from along(n, near)
        # Half way to the nearest values tried finds the edge of what fits.
        tried = sorted(s[n] for s in times_us if changed(s, n, start[n]) == start)
        at = tried.index(start[n])
        halves = [dial.nearest((start[n] + each) / 2) for each in tried[max(at - 1, 0) : at + 2]]
        yield from along(n, halves)
        yield from along(n, dial.neighbours(start[n], 1 if dial.needs_builds else _NEARBY))


def sampled(lattice: Lattice, sampler: BaseSampler, times_us: Times) -> Iterator[Setting]:
    """An Optuna sampler's, on a unit cube. Where it repeats itself, a neighbour is next."""
    study, live = new_study("search", sampler), [d for d in lattice.dials if len(d.values) > 1]
    axes: dict[str, BaseDistribution] = {dial.name: FloatDistribution(0, 1) for dial in live}
    while True:
        with sampling(sampler):
            asked = study.ask(axes)
        drawn = {dial.name: _value_at(dial, asked.params[dial.name]) for dial in live}
        setting = lattice.setting({dial.name: dial.values[0] for dial in lattice.dials} | drawn)
        if (
            untried := next((s for s in lattice.around(setting) if s not in times_us), None)
        ) is None:
            return
        yield untried
        with sampling(sampler):
            is_timed = times_us[setting] < math.inf
            state = TrialState.COMPLETE if is_timed else TrialState.FAIL
            study.tell(asked, times_us[setting] if is_timed else None, state)


def _value_at(dial: Dial, position: float) -> int:
    """Many values lie on a log scale."""
    values = dial.values
    if len(values) <= _MOST_EVEN:
        return values[min(int(position * len(values)), len(values) - 1)]
    return dial.nearest((values[0] + 1) * ((values[-1] + 1) / (values[0] + 1)) ** position - 1)
