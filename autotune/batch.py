"""Running a workload into a study folder: on this machine's cores, or on a cluster."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import joblib
import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend

from autotune.core.problem import Problem
from autotune.core.settings import Settings
from autotune.measure.settling import settle
from autotune.search.study import Measure, new_study
from autotune.search.tuning import tune_with
from autotune.store.folder import Folder, case_key
from autotune.store.records import Record, to_record
from autotune.workloads import Entry
from cost_models.errors import AutotuneError

_WORTH_WORKERS = 4
"""Fewer cases than this end sooner than worker processes start."""
_CONNECT_SECONDS = 15


class Workers(NamedTuple):
    jobs: int | None = None
    """Processes on this machine. By default one for each core, if the study is long enough."""
    scheduler: str | None = None


class _Outcome(NamedTuple):
    key: str
    record: Record | None = None
    journal: str = ""
    reason: str = ""


def run_study(
    entries: Sequence[Entry],
    settings: Settings,
    folder: Folder,
    workers: Workers,
    progress: Callable[[int, int], object] = lambda done, total: None,
    measure: Measure | None = None,
) -> None:
    """Tune the cases that the folder lacks. The caller holds the folder for `writing`."""
    cases: list[Record] = []
    problems: dict[str, Problem] = {}
    command = str(measure) if measure else None
    for entry in entries:
        cases.append({"name": entry.name, "count": entry.launches})
        if entry.problem is None:
            cases[-1]["reason"] = entry.reason
        else:
            cases[-1]["key"] = key = case_key(entry.problem, settings, command)
            cases[-1] |= {"command": command} if command else {}
            problems[key] = entry.problem
    missing = [key for key in problems if not folder.is_finished(key)]
    reasons = {}
    # A card times one kernel at a time, and only this process may store the times.
    with _parallel(Workers(jobs=1) if measure else workers, len(missing)) as parallel:
        folder.list_cases(cases)
        done = len(problems) - len(missing)
        progress(done, len(problems))
        calls = (joblib.delayed(_tune)(key, problems[key], settings, measure) for key in missing)
        for outcome in parallel(calls):
            if outcome.record:
                folder.save(outcome.key, outcome.record, outcome.journal)
            else:
                reasons[outcome.key] = {"reason": outcome.reason}
            progress(done := done + 1, len(problems))
    if reasons:
        folder.list_cases([case | reasons.get(case.get("key"), {}) for case in cases])
    settle(folder)


def _tune(key: str, problem: Problem, settings: Settings, measure: Measure | None) -> _Outcome:
    """A worker touches no file, so that a cluster needs no shared file system."""
    try:
        result = tune_with(problem, settings, measure)
    except AutotuneError as error:
        return _Outcome(key, reason=str(error))
    except Exception as error:  # a bug met in one case must not cost the others
        return _Outcome(key, reason=f"internal error, please report it: {error!r}")
    return _Outcome(key, to_record(result), _journal(result.study) if result.study else "")


@contextmanager
def _parallel(workers: Workers, cases: int) -> Iterator[Any]:
    jobs = workers.jobs or (-1 if cases >= _WORTH_WORKERS else 1)
    with ExitStack() as stack:
        if workers.scheduler and cases:
            stack.enter_context(_client(workers.scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask", wait_for_workers_timeout=60))
            jobs = -1
        else:
            jobs = max(min(joblib.effective_n_jobs(jobs), cases), 1)
        yield joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise AutotuneError("--scheduler needs dask: install the [cluster] extra") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise AutotuneError(f"cannot reach the scheduler at {address}: {error}") from error


class _Lines(BaseJournalBackend):
    """A journal in memory. One on disk would sync after every operation."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def _journal(study: optuna.Study) -> str:
    lines = _Lines()
    copy = new_study(study.study_name, optuna.samplers.RandomSampler(), JournalStorage(lines))
    copy.add_trials(study.get_trials(deepcopy=False))
    return "".join(json.dumps(log) + "\n" for log in lines.logs)
