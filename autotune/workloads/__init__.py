"""Workloads: the files that say which cases to tune, told apart by their content."""

from autotune.workloads.entries import Entry, Row, Target, Workload, collect, entries_of
from autotune.workloads.own import own_csv
from autotune.workloads.reader import ready_made
from autotune.workloads.study_file import Plan, read_plan

__all__ = [
    "Entry",
    "Plan",
    "Row",
    "Target",
    "Workload",
    "collect",
    "entries_of",
    "own_csv",
    "read_plan",
    "ready_made",
]
