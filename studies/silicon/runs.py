"""Published runs, each ready for both models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autotune.core.problem import Problem
from autotune.core.spelling import plain
from autotune.search.ranges import range_of, scenarios_of
from autotune.workloads.documents import Document
from cost_models import analytic, emulator
from cost_models.arith import Amount
from cost_models.chip import Chip, Rates
from cost_models.copies import Footprint
from cost_models.cost import Cost
from cost_models.errors import AutotuneError, CaseError
from cost_models.reach import LEFT_OUT_ERROR
from studies.silicon import rows
from studies.silicon.stream import TileStream

SHIPPED = tuple(
    Path(str(resources.files(__package__) / "data" / name))
    for name in ("experiments.csv", "operator_timings.csv")
)
_Replay = tuple[Chip, analytic.Work, Footprint, Callable[[Chip], Cost], int]
_NOT_ELEMENTWISE = ("gather_elements", "cumsum", "jacobi_svd")


@dataclass(frozen=True)
class MeasuredRun:
    group: str
    name: str
    kind: str
    """The family of runs that its error is reported with."""
    measured_us: float
    chip: Chip
    work: analytic.Work
    footprint: Footprint
    emulate: Callable[[Chip], Cost]
    moved_bytes: int
    fold: str
    """Runs that a cross-validation leaves out together."""
    ranked: bool = False
    """Its group varies one thing on one workload, so the order of its times means something."""
    repeats: str = ""
    """The group and name of the run that this one quotes again."""

    def analytic_us(self, rates: Rates | None = None) -> Amount:
        return analytic.breakdown(self.work, self.footprint, self.chip, rates).total / self.chip.mhz

    def range_us(self, time_us: float, factor: float = LEFT_OUT_ERROR) -> tuple[float, float]:
        """Of a prediction for this run."""
        times_us = np.asarray(self.analytic_us(scenarios_of(self.chip)))
        return range_of(time_us * times_us / times_us[0], factor=factor)


class Omission(NamedTuple):
    name: str
    reason: str


def read_runs(paths: Iterable[Path] = SHIPPED) -> tuple[list[MeasuredRun], list[Omission]]:
    runs, skipped = [], []
    for path in paths:
        with Document(path).tables(_is_known) as tables:
            if (table := next(iter(tables), None)) is None:
                raise AutotuneError(
                    f"{path} needs the columns group and time_us, or op and measured_us"
                )
            instructions: Sequence[str] = ()
            for line, cells in table.rows:
                row = dict(zip(table.header, map(str.strip, cells), strict=False))
                name = row.get("variant") or row.get("id") or f"line {line}"
                try:
                    if "timeus" in table.header:
                        run, instructions = _experiment(row, name, instructions)
                    else:
                        run = _timing(row, name)
                    run.emulate(
                        run.chip
                    )  # a row whose tiles cannot run is skipped here, with the reason
                    runs.append(run)
                except (AutotuneError, ValueError, TypeError, KeyError, ZeroDivisionError) as error:
                    reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
                    skipped.append(
                        Omission(f"{row['group']}/{name}" if "group" in row else name, reason)
                    )
    return runs, skipped


def _is_known(header: Sequence[str]) -> bool:
    return {"group", "timeus"} <= {*header} or {"op", "measuredus"} <= {*header}


def _time_us(cell: str) -> float:
    if not 0 < (time_us := float(cell)) < float("inf"):
        raise CaseError(f"{cell} is no time")
    return time_us


def _streamed(stream: TileStream, chip: Chip) -> _Replay:
    def emulate(chip: Chip) -> Cost:
        # A published kernel had all of its UB, which is a little more than a tiling may allocate.
        roomy = Chip.load(chip, ub_bytes=2 * chip.ub_bytes)
        return emulator.emulate(stream.launch, roomy, warm=stream.footprint.warm)

    return chip, stream.work, stream.footprint, emulate, stream.moved_bytes


def _transposed(row: rows.Row, chip: Chip) -> _Replay:
    """The vendor's tiling, or its repair where that would overflow UB."""
    on = partial(Problem, "transpose", shape=row["shape"], perm=row["perm"], dtype=row["dtype"])
    problem = on(chip=chip)
    tiling = problem.baseline() or problem.heuristic()
    return (
        chip,
        problem.work(tiling),
        problem.footprint,
        lambda chip: on(chip=chip).emulate(tiling),
        2 * problem.case.least_read_bytes,
    )


def _experiment(
    row: rows.Row, name: str, earlier: Sequence[str]
) -> tuple[MeasuredRun, Sequence[str]]:
    chip = rows.chip_of(row)
    stream, instructions = rows.experiment(row, chip, earlier)
    kind = (
        "copy, add and nd2nz"
        if len(instructions) <= 1 or stream.scalar.amounts
        else "gelu and Hadamard"
    )
    measured, replayed = _time_us(row["timeus"]), _streamed(stream, chip)
    group, repeats = row["group"], row.get("samerunas", "")
    return MeasuredRun(group, name, kind, measured, *replayed, group, True, repeats), instructions


def _timing(row: rows.Row, name: str) -> MeasuredRun:
    op, chip, measured = plain(row["op"]), rows.chip_of(row), _time_us(row["measuredus"])
    fold = f"{op} on {chip.name}"
    if op in _NOT_ELEMENTWISE or row.get("scope") == "sequence":
        raise CaseError("it times another kernel than ours, or several kernels together")
    if op != "transpose":
        kind = (
            "elementwise, in a model"
            if row.get("cache") == "in_model"
            else "elementwise, benchmark"
        )
        kind = "elementwise, graph-compiled" if "Fusion" in row.get("kernels", "") else kind
        return MeasuredRun(
            row["op"], name, kind, measured, *_streamed(rows.elementwise(row, chip), chip), fold
        )
    # All transposes are one operator on one chip, so each is a fold of its own.
    return MeasuredRun(row["op"], name, "950 transposes", measured, *_transposed(row, chip), name)
