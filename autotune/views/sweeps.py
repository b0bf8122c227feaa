"""A study's surveys, and what they show as text for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from autotune.core.result import Findings, Result
from autotune.core.spelling import first_few, microseconds
from autotune.selection.family import Family
from autotune.store.folder import Folder
from autotune.store.selectors import learned_in
from autotune.store.surveys import stored_cliffs
from autotune.sweeps.cliffs import LEAST_FACTOR
from autotune.sweeps.series import MOST_SURVEYED, series_in, surveyed
from autotune.sweeps.survey import Cliff, Survey

_MOST_CLIFFS, _MOST_CHANGES = 5, 4


def surveys_of(results: Findings, folder: Folder | None) -> list[Survey]:
    """From what is stored. Only a folder has cliffs, or a selector."""
    if folder and (learned := learned_in(folder, results)):
        return [learned.survey] if learned.survey else []
    if not (sweeps := surveyed(results)):
        return []
    cliffs = chain(stored_cliffs(folder) if folder else (), repeat(()))
    return [series.survey(each) for series, each in zip(sweeps, cliffs, strict=False)]


def largest_cliffs(survey: Survey) -> list[Cliff]:
    """Of those that go one way along one axis for one cause, only the largest."""
    kinds: dict[object, Cliff] = {}
    for cliff in survey.cliffs:
        cause = [change.split()[0] for change in cliff.changes[:2]]
        if cause[:1] == ["template"]:
            cause = [cliff.changes[0]]
        kinds.setdefault((cliff.axis, cliff.is_rise, *cause), cliff)
    return list(kinds.values())[:_MOST_CLIFFS]


def edge(survey: Survey, cliff: Cliff) -> str:
    axis, before, after, _ = cliff
    held = survey.held(before.place, axis)
    step = f"{survey.names[axis]} {before.place[axis]} -> {after.place[axis]}"
    return f"{step} at {held}" if held else step


def jump(cliff: Cliff) -> str:
    return f"{cliff.factor:.1f}x {'slower' if cliff.is_rise else 'faster'}"


def what_changes(cliff: Cliff) -> str:
    named = first_few(cliff.changes, _MOST_CHANGES)
    return named or "the tiling stays, and only the lengths change"


def cliffs_in_words(survey: Survey) -> Iterator[str]:
    where = f"in {survey.whose} heuristic" + f" for {survey.title}" * (not survey.is_learned)
    if not survey.cliffs:
        yield f"No predicted cliff of {LEAST_FACTOR}x or more was found {where}."
        return
    yield f"Largest predicted cliffs {where}:"
    for cliff in largest_cliffs(survey):
        before, after = (microseconds(end.baseline_us) for end in (cliff.before, cliff.after))
        yield f"  {edge(survey, cliff)}: {before} -> {after} us, {jump(cliff)}"
        yield f"      {what_changes(cliff)}"


def cliffs_summary(results: Findings, folder: Folder) -> Iterator[str]:
    """Lines that follow a study's summary. There are none unless it has a sweep."""
    for survey in (surveys := surveys_of(results, folder)):
        yield from ["", *cliffs_in_words(survey)]
    if len(surveys) == MOST_SURVEYED < len(series_in(results.timed)):
        yield f"Only the first {MOST_SURVEYED} sweeps are drawn and searched for cliffs."


def coverage(results: Findings, shipped: Sequence[Result]) -> Iterator[str]:
    """What an export of exact shapes leaves out of each sweep."""
    names = {result.name for result in shipped}
    sweeps = [series for series in series_in(results) if not series.example.is_from_source]
    sparse = [series for series in sweeps if len(series.results) < series.size]
    for series in sparse[:MOST_SURVEYED]:
        held = sum(result.name in names for result in series.results.values())
        pairs = zip(series.swept.axes, series.values, strict=True)
        ranges = ", ".join(f"{name} {values[0]}..{values[-1]}" for name, values in pairs)
        noun = "shapes" if series.values[1:] else "lengths"
        yield f"{series.title}: this covers {held:,} of {series.size:,} {noun} in {ranges}."
    if sparse:
        yield (
            "An export matches exact shapes, and all others keep the vendor's tiling. "
            "`autotune learn` makes a rule for a whole range."
        )


def sample_coverage(family: Family, shipped: Sequence[Result]) -> str:
    """The same for the shapes that score a selector."""
    covered = f"{len(shipped):,} of the family's {family.size:,} shapes"
    return f"This covers {covered}. --format cpp ships the selector, which is for them all."
