"""A learned study: the shapes that are tuned for it, its selection, and the score."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from autotune.batch import Progress, Workers, mapped, tune_all, tune_into
from autotune.core.result import Findings, Result
from autotune.core.settings import Settings
from autotune.core.swept import Swept
from autotune.core.trial import Trial
from autotune.core.version import VERSION
from autotune.exports.selector_patch import selector_patch
from autotune.exports.tracing.checking import check_traceable
from autotune.learning.learner import FROM_SOURCE, USUAL, Learner, edges
from autotune.learning.samples import probed
from autotune.search.ranges import spreads
from autotune.selection.family import Family, Place
from autotune.selection.score import Scorecard, Scored
from autotune.selection.selector import Selection
from autotune.store.fingerprint import fingerprint
from autotune.store.folder import Folder
from autotune.store.records import digest
from autotune.store.selectors import Learned, family_record, save, stored
from autotune.sweeps.of_selectors import survey_of
from autotune.workloads import Entry
from cost_models.errors import AutotuneError, CaseError, TilingError

_MOST_DRAWS = 20
"""Times the shapes wanted: many of a family's may be no valid case."""
_RARE = 0.005
_STEPS_SHARE = 0.5


def learn_into(
    folder: Folder | None,
    family: Family,
    workers: Workers,
    seed: int,
    workload: Iterable[Entry],
    progress: Progress,
) -> tuple[Learned, Findings]:
    """The folder keeps each tuned shape and then the selection, for a second run to go on from."""
    effort = FROM_SOURCE if family.example.is_from_source else USUAL
    counts, settings = _counts(family, workload), Settings(seed=seed, trials=effort.trials)
    key = digest(
        family_record(family), fingerprint(family.operator), seed, [*counts.items()], VERSION
    )
    steps = 4 + effort.regrowths + effort.carvings
    per_step = round((effort.tuned + effort.scored) * _STEPS_SHARE / (1 - _STEPS_SHARE) / steps)
    total, ticks = effort.tuned + effort.scored + steps * per_step, count(1)

    def tuned(places: Sequence[Place], before: int) -> Findings:
        entries = [_entry(family, place) for place in places]
        if not folder:
            return tune_all(entries, settings, workers, with_patches=False)
        tune_into(
            folder,
            entries,
            settings,
            workers,
            None,
            lambda done, _: progress(before + done, total),
            with_patches=False,
        )
        return folder.results()

    def step() -> None:
        progress(effort.tuned + min(next(ticks), steps) * per_step, total)

    learned = stored(folder, key) if folder else None
    if not learned:
        if not family.example.is_from_source:
            check_traceable(family)
        learner = Learner(family, workers, effort, np.random.default_rng([seed, 0]), counts, step)
        scorer = replace(learner, rng=np.random.default_rng([seed, 1]), seen=set())
        places = _valid(family, scorer.drawn, effort.scored)
        # The shortest lengths have no neighbours to stand in for them, so learning must see them.
        learner.held_out = {p for p in places if family.chance(p) < _RARE and p not in counts}
        training = tuned(_valid(family, learner.drawn, effort.tuned), 0)
        if not training.timed:
            raise CaseError(f"the family has no case that can be tuned: {_why(training)}")
        selection = learner.learned(training.timed)
        learned = Learned(selection, key, tuple(places), len(learner.seen.intersection(places)))
        if family.example.is_from_source and selection.recipes:
            learned = learned._replace(patch=_patch(selection, sorted(learner.seen)))
        if folder:
            save(folder, learned)
    results = tuned(learned.places, total - effort.scored)
    if not learned.score:
        rows = mapped(workers, _scored, [(learned.selection, result) for result in results.timed])
        learned = learned._replace(score=Scorecard(tuple(rows), learned.seen))
        if folder:
            save(folder, learned)
    if learned.score and not learned.survey:
        learned = learned._replace(survey=survey_of(learned.selection, learned.score, settings))
        if folder:
            save(folder, learned)
    progress(total, total)
    return learned, results


def _patch(selection: Selection, seen: Sequence[Place]) -> dict[str, str]:
    hasty = replace(selection, family=selection.family.hasty())
    near = list(dict.fromkeys(edges(selection, seen)))
    try:
        return selector_patch(hasty, [each.place for each in probed(hasty, near)])
    except TilingError as error:
        return {"reason": str(error)}


def _entry(family: Family, place: Place) -> Entry:
    swept = Swept(family.op, family.axes(place), {})
    return Entry(_name(family, place), 1, family.problem_at(place), swept=swept)


def _name(family: Family, place: Place) -> str:
    return "_".join([family.op, *(f"{name}{value}" for name, value in family.axes(place).items())])


def _why(found: Findings) -> str:
    reasons = [failure.reason for failure in found.failed] + [r.vendor_problem or "" for r in found]
    return next(filter(None, reasons), "no tiling computes any")


def _counts(family: Family, workload: Iterable[Entry]) -> Mapping[Place, int]:
    counts: dict[Place, int] = {}
    entries = list(workload)
    for entry in entries:
        if entry.problem and (place := family.place_of(entry.problem)):
            counts[place] = counts.get(place, 0) + entry.launches
    if entries and not counts:
        raise CaseError(f"no case of the workload is in the family: {family}")
    return counts


def _valid(family: Family, drawn: Callable[[int], list[Place]], wanted: int) -> list[Place]:
    found: dict[Place, None] = {}
    for _ in range(_MOST_DRAWS):
        for place in drawn(wanted) if len(found) < wanted else ():
            with suppress(AutotuneError):
                if family.case_at(family.axes(place)):
                    found[place] = None
    return sorted(list(found)[:wanted])


def _scored(selection: Selection, result: Result) -> Scored:
    problem, baseline = result.problem, result.trials[0]
    place = selection.family.place_of(problem)
    assert place and result.tuned_us
    known = place, baseline.emulated_us, result.tuned_us, bool(result.vendor_problem)
    if (tiling := selection.tiling(problem)) is None:
        return Scored(*known)
    time_us = problem.emulate(tiling).time_us
    ((low, high, _),) = spreads(problem, baseline, [Trial(0, tiling, time_us, time_us)])
    return Scored(*known, time_us, (low, high))
