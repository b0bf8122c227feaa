"""The `cases` command."""

from typing import Annotated

import typer
from typer import Argument

from autotune.cli import options as o


def cases(
    file: Annotated[str, Argument(help=o.WORKLOAD_HELP)],
    chip: o.ChipName = None,
    encoding: o.Encoding = None,
    kernel: o.KernelFiles = None,
) -> None:
    """Print a workload's cases as a CSV that you can edit and pass to tune."""
    from autotune.core.result import Failure
    from autotune.workloads import own_csv, read_plan
    from operators.registry import including

    with including(o.kernels_in(kernel)):
        entries = o.collected(read_plan(file, encoding), chip, None).entries
        print(own_csv(entries), end="", flush=True)
    failed = [
        Failure(entry.name, entry.reason, entry.launches) for entry in entries if entry.reason
    ]
    o.tell_failures(failed)
    raise typer.Exit(1 if failed else 0)
