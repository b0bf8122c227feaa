"""The `tune` command."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from autotune.cli import options as o
from autotune.cli.progress import progress_bar
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.workloads import Plan, Workload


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
    keep: Annotated[
        bool, Option("--keep", help="Keep the folder's other cases in its results and exports.")
    ] = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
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
    from autotune.batch import Workers, check_plan, others_in, tune_into, warn_of_leaving
    from autotune.measure.command import Command
    from autotune.store.folder import Folder
    from autotune.views.summary import summary
    from autotune.views.sweeps import cliffs_summary
    from autotune.workloads import collect
    from operators.registry import including

    with including(case.kernels):
        plan = _plan(workload, encoding, case)
        settings = plan.settings_with(given)
        found = collect(plan.rows, plan.target(case.chip, case.l2, case.overrides))
    found.check_has_cases(str(workload))
    entries, workers = found.entries, Workers(jobs, scheduler)
    check_plan(entries, settings, workers)
    folder = Folder(out or Path("out/study"))
    folder.check_spares(plan.files)
    _tell_about(found)

    command = None if measure is None else Command.parse(measure, measure_timeout, folder)
    if command and (scheduler or jobs not in (None, 1)):
        raise AutotuneError("--measure times one trial at a time: leave out --jobs and --scheduler")
    with folder.writing():
        others = others_in(folder, entries)
        with progress_bar("Tuning", folder.path) as progress:
            kept = others if keep else ()
            tune_into(folder, entries, settings, workers, command, progress, kept=kept)
        warn_of_leaving(folder, () if keep else others, "--keep")
        results = folder.results()
        o.show(
            *summary(results, str(folder.path), top, is_whole=o.is_piped()),
            *cliffs_summary(results, folder),
        )
        o.tell_failures(results.failed)
        o.leave_overview(results, folder.path)
    raise typer.Exit(1 if results.failed else 0)


def _tell_about(workload: "Workload") -> None:
    o.tell_left_out(workload)
    o.tell_cautions(workload.chips)
    for origin, chip in product(workload.origins, workload.chips):
        if not chip.changes and not origin.clues.allow(chip):
            o.tell(
                f"warning: the profile seems not to be from {chip.name}: {origin.clues.in_words}"
            )


def _plan(workload: str | None, encoding: str | None, case: o.CaseFlags) -> "Plan":
    from autotune.workloads import Plan, Row, read_plan

    is_flagged = case.op or case.keywords
    if workload is not None and is_flagged:
        raise AutotuneError("give a workload or a case from flags, not both")
    if workload is not None:
        return read_plan(workload, encoding)
    if not is_flagged and case.kernel:
        raise AutotuneError("give the kernel a case, with --shape and --dtype, or a workload")
    if not is_flagged:
        raise AutotuneError(
            "give a workload, such as demo, or a case with --op, --shape and --dtype"
        )
    problem = case.flagged_problem()  # a bad case is then bad usage, not a failed row
    return Plan([Row("", problem.op, case.keywords)])
