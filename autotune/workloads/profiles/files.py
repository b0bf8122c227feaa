"""Which of the profiler's files hold its tasks, and what the others are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from autotune.core.spelling import listed
from autotune.workloads.documents import Document
from autotune.workloads.profiles.database import task_sheet
from autotune.workloads.tables import Sheet
from cost_models.errors import AutotuneError

GIVE = "give kernel_details.csv, op_summary_*.csv or the profiler's folder"
_PATTERNS = "kernel_details.csv", "op_summary*.csv", "ascend_*_profiler*.db", "msprof*.db"
"""A folder may hold the same tasks in each of these forms, so only the first is read."""
_DEEPEST = 4
_NEIGHBOURS = {
    ("optype", "totaltimeus"): "the profiler's sums by operator type, which have no shapes",
    ("callstack", "hostselfdurationus"): "the profiler's list of PyTorch calls, not of kernels",
    ("apiname", "timeus"): "the profiler's sums of host API calls",
    ("computing", "communication"): "the profiler's times by step, which have no kernels",
}


def is_profile(header: Sequence[str]) -> bool:
    return {"optype", "taskdurationus"} <= set(header) or {"type", "acceleratorcore"} <= set(header)


def is_profilers(header: Sequence[str]) -> bool:
    """A profile, or one of the tables that lie beside it."""
    return is_profile(header) or any(set(columns) <= set(header) for columns in _NEIGHBOURS)


def check_has_tasks(path: Path, header: Sequence[str]) -> None:
    if "ratedfreq" in header:
        raise AutotuneError("msprof op times a kernel and records no shapes: use measure --import")
    for columns, what in _NEIGHBOURS.items():
        if set(columns) <= set(header) and not is_profile(header):
            raise AutotuneError(f"{path} is {what}: {GIVE}")


def task_files(path: Path) -> list[Path]:
    """A file itself or, in a folder, each rank's and each slice's."""
    if not path.exists():
        raise AutotuneError(f"there is no file {path}: {GIVE}")
    if not path.is_dir():
        return [path]
    for pattern in _PATTERNS:
        if found := sorted(f for n in range(_DEEPEST + 1) for f in path.glob("*/" * n + pattern)):
            whole = [file.parent for file in found if "_slice_" not in file.name]
            for folder in (folder for folder in whole if whole.count(folder) > 1):
                raise AutotuneError(f"{folder} holds several {pattern}: name one of them")
            return found
    raise AutotuneError(
        f"{path} is a folder with no {listed(_PATTERNS, 'or')} in it: give a workload file"
    )


@contextmanager
def task_tables(document: Document) -> Iterator[list[Sheet]]:
    if document.is_database:
        with task_sheet(document) as table:
            yield [table]
        return
    with document.tables(is_profilers) as tables:
        if not tables:
            raise AutotuneError(f"{document} is no profile: {GIVE}")
        own = [table for table in tables if is_profile(table.header)]
        check_has_tasks(document.path, (own or tables)[0].header)
        yield own
