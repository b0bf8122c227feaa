"""Many cases on many workers: on this machine's cores, or on a cluster."""

import copy
import gc
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

import joblib

from autotune.core.limits import check_knob_names
from autotune.core.patch import Patch
from autotune.core.problem import Problem
from autotune.core.result import Depth, Failure, Findings, Result
from autotune.core.settings import Settings
from autotune.core.spelling import counted
from autotune.measure.settling import is_command, lacks_its_runs, settle
from autotune.search.checking import check
from autotune.search.joint import patch_for
from autotune.search.judging import judge
from autotune.search.trials import Measure
from autotune.search.tuning import search
from autotune.store import measurements
from autotune.store.fingerprint import fingerprint
from autotune.store.folder import Folder, case_key
from autotune.store.journal import journal
from autotune.store.measurements import runs_by_tiling
from autotune.store.records import Record, from_record, profiled_record, swept_record, to_record
from autotune.store.surveys import save_cliffs, stored_cliffs
from autotune.sweeps.series import surveyed
from autotune.workloads import Entry
from cost_models.errors import AutotuneError, AutotuneWarning
from operators.registry import is_built_in
from operators.source.kernel import Kernel

K = TypeVar("K")
T = TypeVar("T")
Progress = Callable[[int, int], object]
"""Is told how many cases are done, and of how many."""

_WORTH_WORKERS = 16
"""Fewer cases than this end sooner than worker processes start."""
_CONNECT_SECONDS = 15
_YOUNG_OBJECTS = 100_000
"""The emulator makes many short-lived tuples, so collecting often is wasted."""


class Workers(NamedTuple):
    jobs: int | None = None
    """Processes on this machine. By default one for each core, if the study is long enough."""
    scheduler: str | None = None


class _Failed(NamedTuple):
    reason: str


def _silent(done: int, total: int) -> None:
    pass


def check_plan(entries: Sequence[Entry], settings: Settings, workers: Workers) -> None:
    """Refuse what cannot work, before a folder is touched."""
    if workers.jobs == 0:
        raise AutotuneError("--jobs must not be 0; -1 means one for each core")
    if operators := {entry.problem.operator for entry in entries if entry.problem}:
        check_knob_names(settings, operators)


def tune_into(
    folder: Folder,
    entries: Sequence[Entry],
    settings: Settings,
    workers: Workers,
    measure: Measure | None = None,
    progress: Progress = _silent,
    *,
    with_patches: bool = True,
    kept: Sequence[Record] = (),
) -> None:
    """Tune the cases that the folder lacks or has stale. The caller holds it for `writing`.

    `kept` are cases that it lists now, and goes on listing.
    """
    operators = {entry.problem.operator for entry in entries if entry.problem}
    sources = {operator: fingerprint(operator) for operator in operators}
    command = str(measure) if measure else None
    own_sampler = None if isinstance(settings.sampler, str) else joblib.hash(settings.sampler)
    cases, names = list(kept), {case["name"] for case in kept}
    earlier_patches = folder.patches if kept else ()
    problems: dict[str, Problem] = {}
    for entry in entries:
        about = swept_record(entry.swept) | profiled_record(entry.profiled)
        spellings = chain([entry.name], (f"{entry.name}_{n}" for n in count(2)))
        names.add(name := next(each for each in spellings if each not in names))
        cases.append({"name": name, "count": entry.launches, **about})
        if (problem := entry.problem) is None:
            cases[-1]["reason"] = entry.reason
        else:
            key = case_key(problem, settings, command, own_sampler, sources[problem.operator])
            cases[-1] |= {"key": key} | ({"command": command} if command else {})
            problems[key] = problem
    missing = {key: problem for key, problem in problems.items() if not folder.is_finished(key)}
    if is_command(command):
        runs_of = runs_by_tiling(measurements.stored(folder))
        own = (case for case in cases[len(kept) :] if "key" in case)
        lost = (case["key"] for case in own if lacks_its_runs(folder.result(case), runs_of))
        missing |= {key: problems[key] for key in lost}
    reasons = {}
    with _tuning(missing, settings, workers, measure) as outcomes:
        folder.list_cases(cases)
        progress(done := len(problems) - len(missing), len(problems))
        for key, outcome in outcomes():
            if isinstance(outcome, _Failed):
                reasons[key] = {"reason": outcome.reason}
            else:
                folder.save(key, *outcome)
            progress(done := done + 1, len(problems))
    if reasons:
        folder.list_cases([case | reasons.get(case.get("key", ""), {}) for case in cases])
    settle(folder)
    is_patched = with_patches and any(operator.source_digest for operator in operators)
    if (is_patched or earlier_patches) and (missing or not folder.patches):
        patches = _patches(Folder(folder.path, tuple(operators)).results(), workers)
        by_kernel = {patch.kernel: patch for patch in (*earlier_patches, *patches)}
        folder.save_patches(list(by_kernel.values()))
    is_swept = any(entry.swept and entry.swept.patterns for entry in entries)
    if is_swept and (missing or not stored_cliffs(folder)):
        sweeps = surveyed(Folder(folder.path, tuple(operators)).results())
        save_cliffs(folder, [series.cliffs(among=len(sweeps)) for series in sweeps])


def others_in(folder: Folder, entries: Sequence[Entry]) -> list[Record]:
    """The tuned cases that the folder lists, and that these entries do not replace."""

    def identity(problem: Problem) -> object:
        return problem.op, repr(problem.keywords), problem.chip.title, problem.l2

    try:
        found = [(case, folder.result(case)) for case in folder.cases]
    except AutotuneError:  # it is new, or its list is damaged
        return []
    given = {identity(entry.problem) for entry in entries if entry.problem}
    return [c for c, r in found if isinstance(r, Result) and identity(r.problem) not in given]


def warn_of_leaving(folder: Folder, others: Sequence[Record], how: str) -> None:
    if others:
        named = ", ".join(case["name"] for case in others[:3]) + ", ..." * bool(others[3:])
        warnings.warn(
            f"{folder.path} no longer lists {counted(len(others), 'earlier case')} ({named}), so "
            f"exports leave them out. To have both, run their command again with {how}",
            AutotuneWarning,
            stacklevel=3,
        )


def tune_all(
    entries: Sequence[Entry],
    settings: Settings,
    workers: Workers,
    measure: Measure | None = None,
    *,
    with_patches: bool = True,
) -> Findings:
    """The same with no folder."""
    problems = {number: entry.problem for number, entry in enumerate(entries) if entry.problem}
    with _tuning(problems, settings, workers, measure) as outcomes:
        ended = dict(outcomes())

    def found(number: int, entry: Entry) -> Result | Failure:
        outcome = ended.get(number) or _Failed(entry.reason or "")
        if isinstance(outcome, _Failed):
            return Failure(entry.name, outcome.reason, entry.launches)
        result = from_record(outcome[0], [problems[number].operator])
        listed = replace(result, name=entry.name, count=entry.launches, swept=entry.swept)
        return listed.beside(entry.profiled)

    findings = Findings.of(found(*numbered) for numbered in enumerate(entries))
    return replace(findings, patches=_patches(findings, workers) if with_patches else ())


def mapped(
    workers: Workers, function: Callable[..., T], calls: Sequence[tuple[object, ...]]
) -> list[T]:
    """In order. If any call fails, so does this."""
    with _parallel(workers, function, dict(enumerate(calls))) as outcomes:
        ended = [outcome for _, outcome in sorted(outcomes(), key=lambda pair: pair[0])]
    for failed in (each for each in ended if isinstance(each, _Failed)):
        raise AutotuneError(failed.reason)
    return [each for each in ended if not isinstance(each, _Failed)]


def _patches(results: Findings, workers: Workers) -> tuple[Patch, ...]:
    def patch(kernel: Kernel) -> Patch:
        try:
            own = [result for result in results if result.problem.operator == kernel]
            return patch_for(kernel, own, partial(mapped, workers))
        except AutotuneError as error:
            return Patch(kernel.name, reason=f"a run failed: {error}")

    operators = dict.fromkeys(result.problem.operator for result in results)
    return tuple(patch(each) for each in operators if isinstance(each, Kernel))


def check_further(
    results: Sequence[Result], workers: Workers, progress: Progress = _silent
) -> Iterator[Result | Failure]:
    """Each result after the check that shipping needs, or its failure, in any order."""
    calls = {
        n: (r.problem, r.tuned, Depth.STANDARD, r.settings.seed) for n, r in enumerate(results)
    }
    with _parallel(workers, check, calls) as outcomes:
        progress(0, len(results))
        for done, (number, outcome) in enumerate(outcomes(), 1):
            result = results[number]
            if isinstance(outcome, _Failed):
                yield Failure(result.name, outcome.reason, result.count)
            else:
                yield replace(result, value_check=outcome.summary, check_depth=outcome.depth)
            progress(done, len(results))


def _tuning(
    problems: Mapping[K, Problem], settings: Settings, workers: Workers, measure: Measure | None
) -> Any:
    calls = {key: (problem, settings, measure) for key, problem in problems.items()}
    # A card times one kernel at a time, and only this process may store the times.
    return _parallel(Workers(jobs=1) if measure else workers, _tune, calls)


def _tune(problem: Problem, settings: Settings, measure: Measure | None) -> tuple[Record, str]:
    """A worker touches no file, so that a cluster needs no shared file system."""
    # Any other operator may have changed, or be gone, by the time of an export.
    depth = Depth.BRIEF if is_built_in(problem.operator) else Depth.STANDARD
    # Each case starts from the user's sampler as it was, whichever cases ran before.
    result = judge(search(problem, copy.deepcopy(settings), measure), depth)
    return to_record(result), journal(result)


def _guarded(key: K, function: Callable[..., T], *arguments: object) -> tuple[K, T | _Failed]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        return key, function(*arguments)
    except AutotuneError as error:
        return key, _Failed(str(error))
    except Exception as error:  # a bug met in one case must not cost the others
        return key, _Failed(f"internal error, please report it: {error!r}")
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _parallel(
    workers: Workers, function: Callable[..., T], calls: Mapping[K, tuple[object, ...]]
) -> Iterator[Callable[[], Iterator[tuple[K, T | _Failed]]]]:
    """Connects to the workers, and gives what starts the calls."""
    jobs = workers.jobs or (-1 if len(calls) >= _WORTH_WORKERS else 1)
    with ExitStack() as stack:
        if workers.scheduler and calls:
            stack.enter_context(_client(workers.scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask", wait_for_workers_timeout=60))
            jobs = -1
        else:
            jobs = max(min(joblib.effective_n_jobs(jobs), len(calls)), 1)
        run = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        yield lambda: run(joblib.delayed(_guarded)(k, function, *call) for k, call in calls.items())


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise AutotuneError("--scheduler needs dask: install the [cluster] extra") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise AutotuneError(f"cannot reach the scheduler at {address}: {error}") from error
