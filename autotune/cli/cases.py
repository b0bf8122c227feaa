"""The `cases` command."""

import csv
import io
from dataclasses import replace
from typing import Annotated

import typer
from typer import Argument

from autotune.cli import options as o
from autotune.views.terminal import TextTable


def cases(
    file: Annotated[str, Argument(help=o.WORKLOAD_HELP)],
    chip: o.ChipName = None,
    chip_set: o.ChipSet = None,
    encoding: o.Encoding = None,
    kernel: o.KernelFiles = None,
) -> None:
    """Print a workload's cases as a CSV that you can edit and pass to tune."""
    from autotune.core.result import Failure
    from autotune.workloads import collect, own_csv, read_plan
    from operators.registry import including

    with including(o.kernels_in(kernel)):
        plan = read_plan(file, encoding)
        target = plan.target(chip, None, o.assignments("--chip-set", chip_set))
        workload = collect(plan.rows, replace(target, checks_default=False))
        text = own_csv(entries := workload.entries)
        header, *rows = csv.reader(io.StringIO(text))
        o.show_file(text.encode(errors="replace"), TextTable(header, rows, "<" * len(header)))
        o.tell_left_out(workload)
    if target.chip_set:
        o.tell("A CSV holds no change to a chip: give tune the same --chip-set.")
    failed = [
        Failure(entry.name, entry.reason, entry.launches) for entry in entries if entry.reason
    ]
    o.tell_failures(failed)
    raise typer.Exit(1 if failed else 0)
