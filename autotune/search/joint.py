"""The one setting that a patch gives a kernel from source, for all of a study's cases."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from autotune.core.limits import Limits
from autotune.core.patch import Outcome, Patch
from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.core.settings import Settings
from autotune.core.trial import Basis
from autotune.search.judging import LEAST_GAIN, NEAR_BEST
from cost_models.errors import TilingError
from operators.source import patches
from operators.source.declaration import CHIP_KNOBS
from operators.source.kernel import Kernel
from operators.source.launches import Question

Changes: TypeAlias = tuple[tuple[str, int], ...]
"""The knobs that differ from the source's own. One of the chip's is a cap."""
Mapper: TypeAlias = Callable[[Callable[..., Any], Sequence[tuple[object, ...]]], list[Any]]
"""Calls a function with each tuple of arguments, perhaps on many workers."""

_RUNS, _FEWEST, _MOST = 2000, 6, 48
"""So many runs in all decide how many finalists there are, between these two."""
_ROUNDS = 3
_MOST_CHECKED = 4


def patch_for(kernel: Kernel, results: Sequence[Result], mapped: Mapper) -> Patch:
    """Of the settings that are sound on every case, the best in the weighted total."""
    results = [result for result in results if result.tuned]
    is_needed = any(r.vendor_problem or r.vendor_breaks_limits for r in results)
    before_us = _total_us(results, [result.baseline_us for result in results])
    refusal = "no setting tried is sound on every case" if is_needed or not results else ""
    for changes, times_us in _ranked(kernel, results, mapped)[:_MOST_CHECKED]:
        if not changes or not (is_needed or _total_us(results, times_us) * LEAST_GAIN <= before_us):
            break
        checks = mapped(_checked, [(result.problem, changes) for result in results])
        if wrong := next((wrong for wrong, _ in checks if wrong), None):
            refusal = f"the best setting for all cases gives wrong values: {wrong}"
            continue
        try:
            files = patches.patched(
                kernel.sources, dict(changes), (q for _, a in checks for q in a)
            )
        except TilingError as error:
            refusal = str(error)
            continue
        outcomes = (
            Outcome(r.name, r.count, _baseline_us(r, len(results)), time_us)
            for r, time_us in zip(results, times_us, strict=True)
        )
        basis = results[0].basis if len(results) == 1 else Basis.PREDICTED
        return Patch(
            kernel.name, dict(changes), *patches.diff(kernel.sources, files), tuple(outcomes), basis
        )
    gainless = "no setting that is sound on every case gains 3% in total"
    return Patch(kernel.name, reason=refusal or gainless)


def _baseline_us(result: Result, cases: int) -> float:
    """A card has timed the patch only if it is one case's own winner."""
    return (cases == 1 and result.baseline_us) or result.trials[0].emulated_us


def _total_us(results: Sequence[Result], times_us: Sequence[float | None]) -> float:
    weights = [result.count for result in results]
    weights = weights if any(weights) else [1] * len(results)
    return sum(weight * (time or 0) for weight, time in zip(weights, times_us, strict=True))


def _ranked(
    kernel: Kernel, results: Sequence[Result], mapped: Mapper
) -> list[tuple[Changes, list[float]]]:
    """Best first, and of those as good as makes no odds, the one that changes least."""
    if len(results) == 1:
        (only,) = results
        return [
            (_changes(kernel, only, only.tuned.knobs if only.tuned else None), [only.tuned_us or 0])
        ]
    most = min(max(_RUNS // len(results), _FEWEST), _MOST) if results else 0
    rows: dict[Changes, list[float]] = {}
    finalists = _finalists(kernel, results)
    for _ in range(_ROUNDS if most == _MOST else 1):
        if not (fresh := list(islice((c for c in finalists if c not in rows), most))):
            break
        columns = mapped(_priced, [(r.problem, r.settings, fresh) for r in results])
        rows |= zip(fresh, map(list, zip(*columns, strict=True)), strict=True)
        # The next round is around the best so far: that which is sound on the most cases.
        leader = min(rows, key=lambda c: (rows[c].count(0), _total_us(results, rows[c])))
        finalists = _around(kernel, results[0], leader)
    sound = [(changes, times_us) for changes, times_us in rows.items() if all(times_us)]
    best_us = min((_total_us(results, times_us) for _, times_us in sound), default=0)

    def rank(row: tuple[Changes, list[float]]) -> tuple[float, int, float]:
        total_us = _total_us(results, row[1])
        return max(total_us, best_us * NEAR_BEST), len(row[0]), total_us

    return sorted(sound, key=rank)


def _around(kernel: Kernel, result: Result, centre: Changes) -> Iterator[Changes]:
    lattice = Limits(result.problem, result.settings).lattice
    start = lattice.setting(_knobs(result.problem, centre))
    built = [n for n, dial in enumerate(lattice.dials) if dial.needs_builds and not dial.is_choice]
    near = islice(lattice.around(start), _RUNS)
    cheap = (setting for setting in near if all(setting[n] == start[n] for n in built))
    return (_changes(kernel, result, lattice.knobs(setting)) for setting in cheap)


def _changes(kernel: Kernel, result: Result, knobs: Mapping[str, Any] | None) -> Changes:
    chip = result.problem.chip
    own = {"cores": chip.cores, "ub_bytes": chip.ub_bytes, **kernel.sources.own_values}
    return tuple((name, knobs[name]) for name in own if knobs and knobs[name] != own[name])


def _finalists(kernel: Kernel, results: Sequence[Result]) -> Iterator[Changes]:
    """The winners, the trials that did best where they were tried, and parts of winners."""
    saved_us, winners = Counter[Changes](), Counter[Changes]()
    for result in results:
        baseline_us, weight = result.trials[0].emulated_us, max(result.count, 1)
        for trial in (trial for trial in result.trials if not trial.bar):
            changes = _changes(kernel, result, trial.tiling.knobs)
            saved_us[changes] += round(1000 * weight * (baseline_us - trial.emulated_us))
            if trial.tiling == result.tuned:
                winners[changes] += round(1000 * weight * baseline_us)
    ranked = [[changes for changes, _ in each.most_common()] for each in (winners, saved_us)]
    parts = (c[:n] + c[n + 1 :] for c in ranked[0] for n in range(len(c)))
    singles = ((change,) for changes in ranked[0] for change in changes)
    # Where today's is unsound, a case's own trials may be all the settings that suit it.
    needy = (
        [_changes(kernel, r, trial.tiling.knobs) for trial in r.ranked if not trial.bar]
        for r in results
        if r.vendor_problem
    )
    return iter(dict.fromkeys([(), *_in_turn(*ranked, parts, singles, *islice(needy, _FEWEST))]))


def _in_turn(*sources: Iterable[Changes]) -> Iterator[Changes]:
    pending = [iter(source) for source in sources]
    while pending:
        if (changes := next(source := pending.pop(0), None)) is not None:
            yield changes
            pending.append(source)


def _knobs(problem: Problem, changes: Changes) -> dict[str, int]:
    assert problem.bench
    own = problem.bench.own_knobs
    capped = {name: min(value, own[name]) for name, value in changes if name in CHIP_KNOBS}
    return {**own, **dict(changes), **capped}


def _priced(problem: Problem, settings: Settings, finalists: Sequence[Changes]) -> list[float]:
    """0 for a setting that is unsound here, or outside the limits."""

    def time_us(changes: Changes) -> float:
        assert problem.bench
        try:
            tiling = problem.bench.tiling(_knobs(problem, changes))
        except TilingError:
            return 0
        cost = problem.emulate(tiling)
        return 0 if Limits(problem, settings).broken_by(tiling, cost) else cost.time_us

    return list(map(time_us, finalists))


def _checked(problem: Problem, changes: Changes) -> tuple[str | None, Sequence[Question]]:
    """How its values are wrong, if they are, and where the host asks about the chip."""
    bench, knobs = problem.bench, _knobs(problem, changes)
    assert bench
    wrong, _ = bench.mismatch(bench.tiling(knobs))
    return wrong and f"{problem.name}: {wrong}", bench.launching(knobs).asked
