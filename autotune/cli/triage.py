"""The `triage` command."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autotune.cli import options as o

if TYPE_CHECKING:
    from autotune.explain.triage import Triage
    from autotune.views.terminal import Shown


def triage(
    profile: Annotated[
        Path,
        Argument(help="kernel_details.csv, op_summary.csv, the profiler's folder or its .db."),
    ],
    chip: o.ChipName = None,
    chip_set: o.ChipSet = None,
    kernel: o.KernelFiles = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .png, .svg or .pdf. [default: out/triage.png; none with --json]",
        ),
    ] = None,
    encoding: o.Encoding = None,
) -> None:
    """Show where a profile's measured time goes, what could be saved, and what to tune."""
    from autotune import api
    from autotune.views.figures.style import format_of, shown
    from autotune.views.figures.triage import triage_figure
    from autotune.views.triage import triage_text

    if output := output or (None if as_json else Path("out/triage.png")):
        format_of(output)
    overrides, kernels = o.assignments("--chip-set", chip_set), o.kernels_in(kernel)
    found = api.triage(profile, chip, kernels=kernels, chip_set=overrides, encoding=encoding)
    command = ["autotune", "tune", profile, "--chip", chip or found.chip.name]
    command += [f"--chip-set={text}" for text in chip_set or ()]
    command += [f"--kernel={path}" for path in kernel or ()]
    then = list(_next_steps(found, command))
    if as_json:
        o.show_file(f"{json.dumps(found.to_record(), indent=1)}\n".encode())
        o.tell(*then)
    else:
        o.show(*triage_text(found, then, is_whole=o.is_piped()))
    o.tell_files(found.files)
    if output:
        shown(lambda: triage_figure(found), output)
        o.tell(f"Wrote {output}")


def _next_steps(found: "Triage", tune: Sequence[object]) -> Iterator["Shown"]:
    from autotune.explain.triage import NextStep
    from autotune.views.terminal import ShellLine
    from autotune.workloads.entries import one_line

    def types(step: NextStep) -> list[str]:
        return [one_line(each.type) for each in found.operators if each.next is step]

    if ready := types(NextStep.TUNE):
        yield f"To tune {', '.join(ready)}:"
        yield ShellLine(tune)
    if wanted := types(NextStep.KERNEL):
        yield f"To tune one marked --kernel, such as {wanted[0]}, from the folder of its source:"
        yield ShellLine(["autotune", "init", "FOLDER", "-o", "kernel.toml"])
        yield ShellLine([*tune, "--kernel", "kernel.toml"])
