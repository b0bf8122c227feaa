"""The commands that read a workload: `tune` and `cases`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from autotune.cli import options as o
from autotune.settings import SAMPLERS, Settings
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.result import Results
    from autotune.workloads import Plan, Workload

_WORKLOAD_HELP = "A CSV of cases, a profile, a test list, a TOML study or a ready-made study."
_NAMED_OTHERS = 5


@o.flattened
def tune(
    case: o.CaseFlags,
    workload: Annotated[str | None, Argument(help=_WORKLOAD_HELP)] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="The study folder. [default: out/study]"),
    ] = None,
    sampler: Annotated[str | None, Option(help=f"{', '.join(SAMPLERS)}. [default: guided]")] = None,
    trials: Annotated[int | None, Option(help="Trials for each case. [default: 24]")] = None,
    seed: Annotated[
        int | None, Option(help="Seeds the search and the checks. [default: 0]")
    ] = None,
    knob: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Pin a knob, or bound it as 8..32.")
    ] = None,
    max_cores: o.MaxCores = None,
    max_ub_bytes: o.MaxUbBytes = None,
    max_workspace_bytes: o.MaxWorkspaceBytes = None,
    full_check: Annotated[
        bool, Option("--full-check", help="Check values on the whole case, however slow.")
    ] = False,
    top: Annotated[int, Option(min=0, metavar="K", help="Show each case's best K trials.")] = 0,
    jobs: Annotated[
        int | None, Option(help="Worker processes. [default: one for each core]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
    ] = None,
    measure: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Time each trial on a card with this command. It reads the files $AUTOTUNE_TILING "
            "and $AUTOTUNE_LAUNCH, and prints microseconds on its last line.",
        ),
    ] = None,
    measure_timeout: Annotated[
        float, Option(metavar="SECONDS", help="Give up on one such trial after this long.")
    ] = 600,
    encoding: o.Encoding = None,
) -> None:
    """Tune a workload, or one case given by flags.

    Running it again does only the cases that are missing or stale.
    """
    from autotune.folder import Folder
    from autotune.limits import check_knob_names
    from autotune.measuring.command import Command
    from autotune.runner import Workers, run_study
    from autotune.summary import summary

    plan = _plan(workload, encoding, case)
    flags = {
        "sampler": sampler and sampler.lower(),
        "trials": trials,
        "seed": seed,
        "full_check": full_check or None,
        "knobs": {**plan.settings.get("knobs", {}), **_knob_limits(knob)},
        "max_cores": max_cores,
        "max_ub_bytes": max_ub_bytes,
        "max_workspace_bytes": max_workspace_bytes,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    settings = Settings(**{**plan.settings, **given})
    if jobs == 0:
        raise AutotuneError("--jobs must not be 0; -1 means one for each core")
    entries = _collect(plan, case.chip, case.l2).entries
    if not entries:
        raise AutotuneError(f"{workload} has no case of an operator that autotune knows")
    if operators := {entry.problem.operator for entry in entries if entry.problem}:
        check_knob_names(settings, operators)

    folder = Folder(out or Path("out/study"))
    command = None if measure is None else Command.parse(measure, measure_timeout, folder)
    if command and (scheduler or jobs not in (None, 1)):
        raise AutotuneError("--measure times one trial at a time: leave out --jobs and --scheduler")
    with folder.writing():
        with _progress_bar(folder.path) as progress:
            run_study(entries, settings, folder, Workers(jobs, scheduler), progress, command)
        results = folder.results()
        print(summary(results, top), flush=True)
        o.tell_failures(results.failed)
        write_overview(results, folder.path)
    raise typer.Exit(1 if results.failed else 0)


def cases(
    file: Annotated[str, Argument(help=_WORKLOAD_HELP)],
    chip: o.ChipName = None,
    encoding: o.Encoding = None,
) -> None:
    """Print a workload's cases as a CSV that you can edit and pass to tune."""
    from autotune.result import Failure
    from autotune.workloads import own_csv, read_plan

    entries = _collect(read_plan(file, encoding), chip, None).entries
    print(own_csv(entries), end="", flush=True)
    failed = [
        Failure(entry.name, entry.reason, entry.launches) for entry in entries if entry.reason
    ]
    o.tell_failures(failed)
    raise typer.Exit(1 if failed else 0)


def write_overview(results: "Results", folder: Path) -> None:
    """Leave a table and a plot beside the stored results."""
    from autotune.exports.text import csv_export
    from autotune.figures.comparison import comparison
    from autotune.figures.style import drawing, save
    from autotune.files import write_whole

    write_whole(folder / "results.csv", csv_export(results))
    if results.timed:
        with drawing():
            save(comparison(results), folder / "comparison.png")
        o.tell(f"Results are in {folder}; the plot is {folder / 'comparison.png'}")
    else:
        (folder / "comparison.png").unlink(missing_ok=True)


def _plan(workload: str | None, encoding: str | None, case: o.CaseFlags) -> "Plan":
    from autotune.workloads import Plan, Row, read_plan

    is_flagged = case.op or case.keywords
    if workload is not None and is_flagged:
        raise AutotuneError("give a workload or a case from flags, not both")
    if workload is not None:
        return read_plan(workload, encoding)
    if not is_flagged:
        raise AutotuneError(
            "give a workload, such as demo, or a case with --op, --shape and --dtype"
        )
    problem = case.flagged_problem()  # a bad case is then bad usage, not a failed row
    return Plan([Row("", problem.op, case.keywords)])


def _collect(plan: "Plan", chip: str | None, l2: str | None) -> "Workload":
    from autotune.workloads import collect

    workload = collect(plan.rows, [chip] if chip else plan.chips, l2 or plan.l2)
    if others := workload.other_operators:
        named = ", ".join(f"{op} {count}" for op, count in others.most_common(_NAMED_OTHERS))
        more = ", ..." if len(others) > _NAMED_OTHERS else ""
        o.tell(f"Rows of other operators, left out: {others.total()} ({named}{more})")
    if workload.profiled:
        where = "" if chip or plan.chips else ", and each operator its default chip (see --chip)"
        o.tell(
            "A profile has no attributes, so perms and axes are inferred from the shapes. "
            f"Other attributes take their defaults{where}."
        )
    return workload


def _knob_limits(given: list[str] | None) -> dict[str, Any]:
    from autotune.spelling import whole_number

    return {
        name: text.split(",")
        if name == "template"
        else [whole_number(name, end) for end in (text.split("..") if ".." in text else [text] * 2)]
        for name, text in o.assignments("--knob", given).items()
    }


@contextmanager
def _progress_bar(folder: Path) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:

        def update(done: int, total: int) -> None:
            if not bar.tasks:
                if done:
                    o.tell(f"{done} of {total} cases are already in {folder}")
                bar.add_task("Tuning", total=total)
            bar.update(bar.task_ids[0], completed=done)

        try:
            yield update
        except KeyboardInterrupt:
            o.tell(f"Stopped. Finished cases are in {folder}: run the command again to go on.")
            raise typer.Exit(130) from None
