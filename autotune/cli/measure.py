"""The `measure` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from autotune.cli import options as o
from autotune.views.terminal import ShellLine
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.measure.kit import KitCase
    from autotune.store.selectors import Learned


def measure(
    study: Annotated[Path, Argument(metavar="DIR", help="A study folder.")],
    kit: Annotated[
        Path | None, Option(metavar="PATH", help="Write a kit to run on a machine with a card.")
    ] = None,
    import_: Annotated[
        Path | None,
        Option("--import", metavar="PATH", help="Read msprof op's folders, or a CSV of times."),
    ] = None,
    finalists: Annotated[
        int, Option(min=1, help="Tilings of each case in the kit, beside the vendor's.")
    ] = 4,
    shapes: Annotated[
        int, Option(min=1, help="Shapes in a learned study's kit. Each recipe gets at least one.")
    ] = 24,
    encoding: o.Encoding = None,
) -> None:
    """Time the best tilings on a card, and let those times decide.

    The kit of a learned study times its selector against the vendor, and takes no finalists.
    """
    if kit and not import_:
        _write_kit(study, kit, finalists, shapes)
    elif import_ and not kit:
        _import(study, import_, encoding)
    else:
        raise AutotuneError("give either --kit PATH, to write a kit, or --import PATH")


def _write_kit(study: Path, root: Path, finalists: int, shapes: int) -> None:
    from autotune.api import load
    from autotune.core.spelling import counted
    from autotune.measure.kit import kit_case, obstacle, write_kit
    from autotune.store.selectors import learned_in

    results = load(study)
    learned = results.folder and learned_in(results.folder, results)
    if learned and not learned.selection.family.example.is_from_source:
        obstacles, cases = {}, _selector_cases(learned, shapes)
    else:
        obstacles = {result.name: reason for result in results if (reason := obstacle(result))}
        cases = [kit_case(r, finalists) for r in results if r.name not in obstacles]
    if not cases:
        why = next(iter(obstacles.values()), "none is tuned")
        raise AutotuneError(f"{study} has no case that can be measured: {why}")
    write_kit(cases, root)
    o.tell_failures(results.failed)
    for name, reason in obstacles.items():
        o.tell(f"left out: {name}: {reason}")
    tilings = counted(sum(len(case.tilings) for case in cases), "tiling")
    o.tell(
        f"Wrote {tilings} of {counted(len(cases), 'case')} to {root}.",
        "On the machine with the card:",
        ShellLine(["python3", root / "run.py", "KERNELS"]),
        "Then here:",
        ShellLine(["autotune", "measure", study, "--import", root]),
    )


def _selector_cases(learned: "Learned", shapes: int) -> "list[KitCase]":
    from autotune.measure.selectors import duels, sampled

    if not (every := duels(learned)):
        raise AutotuneError("the selector changes no tiling that a kit could time")
    chosen = sampled(every, shapes)
    covered, recipes = len({duel.recipe for duel in chosen}), len(learned.selection.recipes)
    rest = "; no shape that was priced uses the rest" * (covered < recipes)
    o.tell(f"The kit covers {covered} of the selector's {recipes} recipes{rest}.")
    return [duel.case for duel in chosen]


def _import(study: Path, path: Path, encoding: str | None) -> None:
    from autotune.api import load
    from autotune.measure.importer import read_times
    from autotune.measure.selectors import duels, timed
    from autotune.measure.settling import settle
    from autotune.store.folder import Folder
    from autotune.store.measurements import add_new, stored
    from autotune.store.selectors import learned_in
    from autotune.views.measured import measured_in_words
    from autotune.views.summary import summary

    if study.is_file():
        raise AutotuneError(f"{study} is a file, but measurements are kept in the study's folder")
    folder, before = Folder(study), load(study)
    learned = learned_in(folder, before)
    every = duels(learned) if learned else []
    runs, skipped = read_times(path, before, encoding, (duel.case for duel in every))
    if not runs:
        more = f" (nor can {len(skipped) - 1} more rows be used)" if skipped[1:] else ""
        raise AutotuneError(f"{skipped[0].where}: {skipped[0].reason}{more}")
    with folder.writing():
        new = add_new(folder, runs)
        settle(folder)
        results = folder.results()
        if learned:
            times = timed(every, stored(folder))
            o.show(*measured_in_words(learned.selection, times))
        else:
            o.show(*summary(results, str(study), is_whole=o.is_piped()))
        fresh, given = (sum(bool(run.times_us) for run in each) for each in (new, runs))
        o.tell(f"Imported {fresh} new runs; {given - fresh} were already there.")
        for where, reason in skipped:
            o.tell(f"not imported: {where}: {reason}")
        for run in (wrong := [run for run in runs if run.values_ok is False]):
            o.tell(f"warning: on the card, tiling {run.tiling} gives wrong values: {run.failure}")
        if slow := sum(run.throttled for run in runs):
            o.tell(
                f"warning: {slow} runs were below the card's rated frequency; "
                "they count only for tilings that have no other run"
            )
        o.leave_overview(results, study)
    raise typer.Exit(1 if skipped or wrong else 0)
