"""The sweeps of an ordinary study, and their surveys."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from autotune.core.keywords import describe
from autotune.core.problem import Problem
from autotune.core.result import Findings, Result
from autotune.core.swept import Swept, filled
from autotune.core.trial import Basis
from autotune.selection.family import MAX_AXES, Place
from autotune.sweeps.cliffs import Terrain, find_cliffs
from autotune.sweeps.survey import Cliff, Plane, Spot, Survey, Transect
from operators.source.kernel import Kernel

MOST_SURVEYED = 8
_CLIFF_SHAPES, _CLIFF_SHAPES_FROM_SOURCE = 400, 60


@dataclass(frozen=True, repr=False)
class Series:
    """The cases that one row of a study sweeps out on one chip."""

    swept: Swept
    """Of any of them."""
    results: dict[Place, Result]

    @property
    def example(self) -> Problem:
        return next(iter(self.results.values())).problem

    @property
    def title(self) -> str:
        _, *words = describe(self.example.case).split()
        fixed = (word for word in words if word.partition("=")[0] not in self.swept.patterns)
        return " ".join([self.swept.case, *fixed, "on", self.example.chip.title])

    @cached_property
    def values(self) -> list[list[int]]:
        return [sorted(set(column)) for column in zip(*self.results, strict=True)]

    @property
    def size(self) -> int:
        """How many shapes lie within its ends."""
        lengths = self.swept.lengths
        pairs = zip(self.swept.axes, self.values, strict=True)
        return math.prod(v[-1] - v[0] + 1 if name in lengths else len(v) for name, v in pairs)

    @cached_property
    def lines(self) -> list[Transect]:
        """Through a case in the upper middle, the axis with the most values first."""

        def distance(place: Place) -> int:
            pairs = zip(place, self.values, strict=True)
            return sum(abs(values.index(n) - 2 * len(values) // 3) for n, values in pairs)

        centre = min(self.results, key=distance)
        moving = [axis for axis, values in enumerate(self.values) if values[1:]]
        moving.sort(key=lambda axis: -len(self.values[axis]))
        return [Transect(axis, centre) for axis in moving[:MAX_AXES]]

    def cliffs(self, among: int = 1) -> tuple[Cliff, ...]:
        """Also between the swept values. `among` so many sweeps share the effort."""
        example, names = self.example, list(self.swept.axes)
        operator = example.operator
        operator = operator.hasty() if isinstance(operator, Kernel) else operator

        def problem_at(place: Place) -> Problem:
            axes = dict(zip(names, place, strict=True))
            keywords = {k: filled(v, axes) for k, v in self.swept.patterns.items()}
            given = {"chip": example.chip, "l2": example.l2, **example.keywords, **keywords}
            return Problem(operator, **given)

        lines = [line for line in self.lines if names[line.axis] in self.swept.lengths]
        ends = max(self.results), min(self.results)
        lines += [Transect(line.axis, through) for through in ends for line in lines]
        shapes = _CLIFF_SHAPES_FROM_SOURCE if example.is_from_source else _CLIFF_SHAPES
        ranges = [(values[0], values[-1]) for values in self.values]
        return find_cliffs(Terrain(problem_at), lines, ranges, shapes // math.isqrt(among))

    def survey(self, cliffs: Sequence[Cliff]) -> Survey:
        basis, plane = Findings(tuple(self.results.values())).basis, None
        spots = {
            place: Spot(place, result.baseline_us, result.tuned_us, _recipe(result))
            for place, result in self.results.items()
            if result.baseline_us
        }
        if basis == Basis.PREDICTED:
            spots = {s.place: s for cliff in cliffs for s in (cliff.before, cliff.after)} | spots
        if self.lines[1:]:
            (across, centre), (up, _), *_ = self.lines
            plane = Plane((across, up), (self.values[across], self.values[up]), centre)
        return Survey(
            self.title,
            tuple(self.swept.axes),
            self.example.author,
            self.example.whose,
            tuple(spots.values()),
            tuple(self.lines),
            plane,
            tuple(cliffs),
            basis=basis,
        )


def series_in(results: Iterable[Result]) -> list[Series]:
    """A learned study has none: its cases are a sample, and its selector has the survey."""
    found: dict[object, Series] = {}
    for result in results:
        if (swept := result.swept) and swept.patterns:
            problem = result.problem
            fixed = {k: v for k, v in problem.keywords.items() if k not in swept.patterns}
            key = swept.case, problem.op, problem.chip, problem.l2, str([swept.patterns, fixed])
            series = found.setdefault(key, Series(swept, {}))
            series.results[tuple(swept.axes[name] for name in series.swept.axes)] = result
    return list(found.values())


def surveyed(results: Findings) -> list[Series]:
    """The first few sweeps that have a line to draw."""
    return [series for series in series_in(results.timed) if series.lines][:MOST_SURVEYED]


def _recipe(result: Result) -> str | None:
    if not result.tuned or not result.replaces_vendor(uncertain=True):
        return None
    is_plain = result.problem.is_from_source or not result.problem.operator.templates[1:]
    return "tuned" if is_plain else f"tuned: {(result.tuned.knobs or {}).get('template')}"
