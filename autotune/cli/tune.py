"""The `tune` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from autotune.cli import options as o
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.workloads import Plan


@o.flattened
def tune(
    case: o.CaseFlags,
    given: o.SettingFlags,
    workload: Annotated[str | None, Argument(help=o.WORKLOAD_HELP)] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="The study folder. [default: out/study]"),
    ] = None,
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
    from autotune.batch import Workers, run_study
    from autotune.core.limits import check_knob_names
    from autotune.measure.command import Command
    from autotune.store.folder import Folder
    from autotune.views.summary import summary

    plan = _plan(workload, encoding, case)
    settings = plan.settings_with(given)
    if jobs == 0:
        raise AutotuneError("--jobs must not be 0; -1 means one for each core")
    entries = o.collected(plan, case.chip, case.l2).entries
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
        o.leave_overview(results, folder.path)
    raise typer.Exit(1 if results.failed else 0)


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
