"""Published runs that only bound a kernel's time, since they time other kernels with it."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

from autotune import Problem


class UpperBound(NamedTuple):
    name: str
    at_most_us: float
    emulated_us: float


def replayed_bounds() -> list[UpperBound]:
    """With the vendor's tiling."""
    with (Path(__file__).parent / "data/bounds.csv").open(encoding="utf-8", newline="") as file:
        return list(map(_replayed, csv.DictReader(file)))


def _replayed(row: dict[str, Any]) -> UpperBound:
    at_most_us, _ = float(row.pop("at_most_us")), row.pop("source")
    problem = Problem(**row)
    return UpperBound(str(problem), at_most_us, problem.emulate(problem.heuristic()).time_us)
