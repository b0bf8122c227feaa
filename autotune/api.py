"""The Python API: `tune`, `load` and `Results`.

What is slow to import is imported where it is used, so that opening a study stays quick.
"""

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from autotune.core.limits import check_knob_names
from autotune.core.problem import Problem
from autotune.core.result import Depth, Failure, Findings, Result
from autotune.core.settings import Settings
from autotune.exports.formats import Format
from autotune.selection.family import Family
from autotune.selection.score import Scorecard
from autotune.selection.selector import Selection
from autotune.selection.words import in_words
from autotune.store import selectors
from autotune.store.files import write_output
from autotune.store.folder import Folder, read_results
from autotune.store.measurements import stored
from autotune.sweeps.survey import Survey
from autotune.workloads import Entry, Target, collect, entries_of, read_plan
from cost_models.chip import Chip
from cost_models.errors import AutotuneError, AutotuneWarning
from operators.registry import including
from operators.source.kernel import Kernel

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from autotune.batch import Progress
    from autotune.explain.triage import Triage
    from autotune.search.trials import Measure

Location = str | os.PathLike[str]
Cases = Location | Iterable[Problem] | Mapping[str, Problem]

_SETTINGS_BY_POSITION = 3


@dataclass(frozen=True, repr=False)
class Results(Findings):
    """A study's results in workload order, which a case's name also indexes."""

    folder: Folder | None = field(default=None, compare=False)
    selector: "Selector | None" = field(default=None, compare=False, kw_only=True)
    """If the study was learned. Its results are then the shapes that score it."""

    @cached_property
    def frame(self) -> "DataFrame":
        """A row for each result, with the columns of the CSV export."""
        from autotune.exports.text import as_frame

        return as_frame(self)

    def plot(self, path: Location | None = None) -> "Figure":
        """The vendor's cost against the tuned one. A path to a .png, .svg or .pdf saves it too."""
        from autotune.views.figures.comparison import comparison
        from autotune.views.figures.style import shown

        return shown(partial(comparison, self), path)

    def plot_sweeps(self) -> "list[Figure]":
        """For each sweep, the times along its axes and its maps."""
        from autotune.views.figures.style import shown
        from autotune.views.figures.sweeps import survey_figure
        from autotune.views.sweeps import surveys_of

        return [shown(partial(survey_figure, each)) for each in surveys_of(self, self.folder)]

    def export(
        self, format: str = "json", path: Location | None = None, *, uncertain: bool = False
    ) -> str | None:
        """As `autotune export`. It returns the text, except for `bin`, whose path is a folder."""
        from autotune.exports.binary import write_bin
        from autotune.exports.cpp import cpp_export
        from autotune.exports.patch import patch_export
        from autotune.exports.text import csv_export, json_export

        form = Format.named(format)
        if form is Format.BIN and path is None:
            raise AutotuneError("the format bin writes a folder: name it with -o, or as path")
        if form in (Format.CPP, Format.BIN) and self and self.author == "yours":
            raise AutotuneError(
                "a kernel from source ships as a change to it: use the format patch"
            )
        if self.selector and form in (Format.CPP, Format.PATCH):
            return self.selector.export(form, path)
        results = self.checked(form.held(self, uncertain=uncertain))
        for name, reason, _ in results.failed[len(self.failed) :]:
            warnings.warn(f"{name} is left out: {reason}", AutotuneWarning, stacklevel=2)
        held = form.held(results, uncertain=uncertain)
        if form is Format.BIN:
            write_bin(held, Path(path or ""))
            return None
        if form is Format.CPP:
            others = (result.problem for result in results if not result.problem.is_from_source)
            text = cpp_export(held, [problem.operator for problem in others])
        elif form is Format.PATCH:
            text = patch_export(results)
        else:
            text = json_export(results) if form is Format.JSON else csv_export(results)
        if path is not None:
            write_output(Path(path), text)
        return text

    def checked(
        self,
        shipping: Iterable[Result],
        jobs: int | None = None,
        progress: "Progress | None" = None,
    ) -> "Results":
        """These results, once those that are to ship have had the check that shipping needs.

        One that fails it joins `failed`. No check runs twice: the study folder remembers it.
        """
        done = self._checked
        due = [r for r in shipping if r.check_depth is Depth.BRIEF and r.name not in done]
        if due:
            from autotune.batch import Workers, check_further

            tuned = {result.name: result for result in due}
            for outcome in check_further(due, Workers(jobs), progress or (lambda *_: None)):
                done[outcome.name] = outcome
                # A folder that is read-only, or in use, is still exported.
                with suppress(OSError, AutotuneError):
                    if self.folder:
                        self.folder.remember_check(tuned[outcome.name], outcome)
        found = Findings.of([*self.failed, *(done.get(r.name, r) for r in self)])
        return Results(
            found.results, found.failed, self.folder, patches=self.patches, selector=self.selector
        )

    @cached_property
    def _checked(self) -> dict[str, Result | Failure]:
        return {}

    def _repr_html_(self) -> str:
        shown = ["name", "op", "verdict", "basis", "baseline_us", "tuned_us", "speedup"]
        table = self.frame[shown].to_html(max_rows=20, float_format="{:.2f}".format)
        return f"{table}<p>{len(self)} results, {len(self.failed)} failed</p>"


@overload
def tune(problem: Problem, *first: Any, **options: Any) -> Result: ...
@overload
def tune(problem: Cases, *first: Any, **options: Any) -> Results: ...
def tune(problem: Problem | Cases, *first: Any, **options: Any) -> Result | Results:
    """Search for the fastest tiling of one problem, or of each of several.

    Several are a list, a mapping by name, a workload's path or a ready-made study's name. For them
    `out` may come second, and a case that fails is listed in `failed` and stops no other.
    A workload's rows may name any of `kernels`, which are from `Kernel.load`. It also takes
    `chip`, which a profile may need, `chip_set`, a mapping of overrides, and `l2`.

    `Settings` describes most options. `out` is a study folder, in which only missing and stale
    cases are tuned. With `keep` it goes on listing its other cases.
    `jobs` and `scheduler` are as on the command line. `measure(problem, tiling)`
    gives a tiling's time on a card, which is then the objective in place of the emulator's.
    """
    if not isinstance(problem, Problem):
        return _tune_many(problem, *first, **options)
    if len(first) > _SETTINGS_BY_POSITION:
        raise TypeError(f"tune takes {1 + _SETTINGS_BY_POSITION} positional arguments at most")
    return _tune_one(problem, *first, **options)


@dataclass(frozen=True, repr=False)
class Selector(Selection):
    """A rule that tiles a whole family of shapes, with its score on shapes that it has not seen."""

    score: Scorecard = field(default=Scorecard(()), compare=False)
    patch: Mapping[str, str] | None = field(default=None, compare=False)
    survey: Survey | None = field(default=None, compare=False)
    wrong_on_card: str | None = field(default=None, compare=False)
    """How a tiling that it gives failed the kit's value check, if one did."""

    def __repr__(self) -> str:
        return f"<Selector of {self.family}: {len(self.recipes)} recipes, {self.score}>"

    def __str__(self) -> str:
        return "\n".join(in_words(self))

    def plot(self, path: Location | None = None) -> "Figure":
        """Predicted times along each axis, and maps of recipes and gains. A path saves it too."""
        from autotune.views.figures.style import shown
        from autotune.views.figures.sweeps import survey_figure

        if self.survey is None:
            raise AutotuneError(
                "this selector has no picture yet: run the same learn command again"
            )
        return shown(partial(survey_figure, self.survey), path)

    @staticmethod
    def load(path: Location, kernels: Sequence[Kernel] = ()) -> "Selector":
        """From the folder that `learn` wrote. One of a kernel from source needs that kernel."""
        return _selector(selectors.read(Path(path), kernels), Folder(Path(path)))

    def export(self, format: str = "cpp", path: Location | None = None) -> str:
        """A header with `Select` or, for a kernel from source, a `patch`."""
        from autotune.exports.cpp import cpp_export
        from autotune.exports.patch import selector_export

        form = Format.named(format)
        if self.wrong_on_card:
            raise AutotuneError(f"this selector must not ship: on the card, {self.wrong_on_card}")
        if form is Format.PATCH:
            text = selector_export(self, self.score, self.patch)
        elif form is Format.CPP and not self.family.example.is_from_source:
            text = cpp_export([], [self.family.operator], [self])
        else:
            raise AutotuneError("a selector ships as cpp or, for a kernel from source, as a patch")
        if path is not None:
            write_output(Path(path), text)
        return text


def _selector(learned: selectors.Learned, folder: Folder | None = None) -> Selector:
    if learned.score is None:
        raise AutotuneError(
            "this selector has not been scored yet: run the same learn command again"
        )
    selection, runs = learned.selection, stored(folder) if folder else []
    return Selector(
        selection.family,
        selection.recipes,
        selection.tree,
        learned.score,
        learned.patch,
        learned.survey,
        next((run.failure for run in runs if run.values_ok is False), None),
    )


def learn(
    family: Family,
    out: Location | None = None,
    *,
    weights: "Cases | Sequence[Entry] | None" = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: "Progress | None" = None,
) -> Selector:
    """Learn which tiling to give each shape of a family, and where to keep today's.

    `weights` are problems or a workload's path, whose shapes then count as much as all others.
    `out` is a study folder, in which a second run goes on from where the first stopped.
    """
    from autotune.batch import Workers, check_plan
    from autotune.learning.study import learn_into
    from autotune.views.overview import write_overview

    workers, shown = Workers(jobs, scheduler), progress or (lambda *_: None)
    check_plan([], Settings(seed=seed), workers)
    entries = _weighing(family, weights, out)
    if out is None:
        return _selector(learn_into(None, family, workers, seed, entries, shown)[0])
    folder = Folder(Path(out), (family.operator,))
    with folder.writing():
        learned, results = learn_into(folder, family, workers, seed, entries, shown)
        write_overview(results, folder.path)
    return _selector(learned, folder)


def _weighing(family: Family, weights: Any, out: Location | None) -> Sequence[Entry]:
    if weights is None:
        return ()
    if isinstance(weights, str | os.PathLike):
        with including([family.operator]):
            plan = read_plan(os.fspath(weights))
            if out is not None:
                Folder(Path(out)).check_spares(plan.files)
            weights = collect(plan.rows, Target([family.chip], family.l2)).entries
    listed = weights if isinstance(weights, Mapping) else list(weights)
    if not listed:
        raise AutotuneError("the workload has no case of an operator that autotune knows")
    return list(listed) if all(isinstance(each, Entry) for each in listed) else entries_of(listed)


def triage(
    profile: Location,
    chip: "str | Chip | None" = None,
    *,
    kernels: Sequence[Kernel] = (),
    chip_set: Mapping[str, Any] | None = None,
    encoding: str | None = None,
) -> "Triage":
    """Where the measured time of a profile, or a profiler's folder, goes, and what can be saved.

    Without `chip`, it takes the first built-in one that the rows suit.
    """
    from autotune.explain.triage import triage_of
    from autotune.workloads.profiles.tasks import read_profile

    with including(kernels):
        given = Chip.load(chip) if chip else None
        return triage_of(read_profile(Path(profile), encoding), given, chip_set or {})


def load(path: Location, kernels: Sequence[Kernel] = ()) -> Results:
    """The results in a study folder or a JSON export.

    Those of a kernel from source can run new tilings only if it is among `kernels`, unchanged.
    """
    found = read_results(Path(path), kernels)
    folder = Folder(Path(path), tuple(kernels)) if Path(path).is_dir() else None
    if folder and (folder.measurements.exists() or any(result.compared_us for result in found)):
        from autotune.measure.settling import settled

        found = settled(folder, found)
    learned = folder and selectors.learned_in(folder, found)
    selector = _selector(learned, folder) if learned else None
    return Results(found.results, found.failed, folder, patches=found.patches, selector=selector)


def _tune_one(
    problem: Problem,
    *first: Any,
    measure: "Measure | None" = None,
    out: Location | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep: bool = False,
    **rest: Any,
) -> Result:
    from autotune.search.judging import judge
    from autotune.search.tuning import search

    settings = Settings(*first, **rest)
    if out is None and scheduler is None:
        check_knob_names(settings, [problem.operator])
        evidence = search(problem, settings, measure)
        result = judge(evidence, Depth.STANDARD)  # no export need follow, so it is ready to ship
        if result.study and evidence.sampler:
            result.study.sampler = evidence.sampler
        return result
    where: dict[str, Any] = {"measure": measure, "jobs": jobs, "scheduler": scheduler, "keep": keep}
    results = _tune_many([problem], out, **where, **vars(settings))
    results = results.checked(results[-1:])  # kept cases come first
    for failure in results.failed:
        raise AutotuneError(failure.reason)
    return results[-1]


def _tune_many(
    cases: Cases,
    out: Location | None = None,
    *,
    measure: Any = None,
    jobs: Any = None,
    scheduler: Any = None,
    kernels: Any = (),
    chip: Any = None,
    chip_set: Any = None,
    l2: str | None = None,
    keep: bool = False,
    **given: Any,
) -> Results:
    from autotune.batch import Workers, check_plan, others_in, tune_all, tune_into, warn_of_leaving
    from autotune.views.overview import write_overview

    if isinstance(cases, str | os.PathLike):
        with including(kernels):
            plan = read_plan(os.fspath(cases))
            chip = os.fspath(chip) if isinstance(chip, os.PathLike) else chip
            workload = collect(plan.rows, plan.target(chip, l2, chip_set))
        workload.check_has_cases(os.fspath(cases))
        if out is not None:
            Folder(Path(out)).check_spares(plan.files)
        entries, settings = workload.entries, plan.settings_with(given)
    elif chip or chip_set or l2:
        raise AutotuneError(
            "l2, chip and chip_set are for a workload's path: a problem has its own"
        )
    else:
        entries, settings = entries_of(cases), Settings(**given)
    if not entries:
        raise AutotuneError("there is no case to tune")
    workers = Workers(jobs, scheduler)
    check_plan(entries, settings, workers)
    if out is None:
        found = tune_all(entries, settings, workers, measure)
        return Results(found.results, found.failed, patches=found.patches)
    operators = dict.fromkeys(entry.problem.operator for entry in entries if entry.problem)
    folder = Folder(Path(out), tuple(operators))
    with folder.writing():
        others = others_in(folder, entries)
        tune_into(folder, entries, settings, workers, measure, kept=others if keep else ())
        warn_of_leaving(folder, () if keep else others, "keep=True")
        found = folder.results()
        write_overview(found, folder.path)
    return Results(found.results, found.failed, folder, patches=found.patches)


def _with_settings(function: Callable[..., object]) -> inspect.Signature:
    """What help and completion show: the settings by name, where the function has stars."""
    own = inspect.signature(function)
    subject, _, *options, _ = own.parameters.values()
    settings = list(inspect.signature(Settings).parameters.values())
    first, rest = settings[:_SETTINGS_BY_POSITION], settings[_SETTINGS_BY_POSITION:]
    named = [setting.replace(kind=setting.KEYWORD_ONLY) for setting in rest]
    subject = subject.replace(annotation="Problem | Cases")
    return inspect.Signature([subject, *first, *named, *options])


vars(tune)["__signature__"] = _with_settings(_tune_one)
