"""The commands that close the loop on a card: `measure` and `calibrate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from autotune.cli import options as o
from autotune.cli.tuning import write_overview
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.accuracy import Agreement
    from autotune.measuring.calibration import Calibration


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
    encoding: o.Encoding = None,
) -> None:
    """Time the best tilings on a card, and let those times decide."""
    if kit and not import_:
        _write_kit(study, kit, finalists)
    elif import_ and not kit:
        _import(study, import_, encoding)
    else:
        raise AutotuneError("give either --kit PATH, to write a kit, or --import PATH")


def calibrate(
    studies: Annotated[
        list[Path], Argument(metavar="DIR...", help="Measured studies, or their JSON exports.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The chip file, for --chip.")
    ] = Path("chip.json"),
    chip: Annotated[str | None, Option(help="Use only this chip's measurements.")] = None,
) -> None:
    """Fit the timing parameters to measured times, and write a chip file."""
    from autotune.exports.tree import json_bytes
    from autotune.files import write_whole
    from autotune.folder import load
    from autotune.measuring import calibration
    from cost_models.chip import Chip

    if output.suffix.lower() != ".json":
        raise AutotuneError(f"the name of a chip file must end in .json, and {output} does not")
    results = [result for study in studies for result in load(study)]
    if chip:
        name = Chip.load(chip).name
        results = [result for result in results if result.problem.chip.name == name]
    found = calibration.calibrate(results)
    write_whole(output, json_bytes(found.chip.to_record()))
    print("\n".join(_calibration_lines(found)), flush=True)
    o.tell(f"Wrote {output}; tune with --chip {output}")


def _write_kit(study: Path, root: Path, finalists: int) -> None:
    from autotune.folder import load
    from autotune.measuring.kit import kit_case, obstacle, write_kit

    results = load(study)
    obstacles = {result.name: reason for result in results if (reason := obstacle(result))}
    cases = [kit_case(result, finalists) for result in results if result.name not in obstacles]
    if not cases:
        why = next(iter(obstacles.values()), "none is tuned")
        raise AutotuneError(f"{study} has no case that can be measured: {why}")
    write_kit(cases, root)
    o.tell_failures(results.failed)
    for name, reason in obstacles.items():
        o.tell(f"left out: {name}: {reason}")
    o.tell(
        f"Wrote {sum(len(case.tilings) for case in cases)} tilings of {len(cases)} cases to {root}."
        f"\nOn the machine with the card: python3 {root / 'run.py'} KERNELS"
        f"\nThen here: autotune measure {study} --import {root}"
    )


def _import(study: Path, path: Path, encoding: str | None) -> None:
    from autotune.accuracy import agreement
    from autotune.folder import Folder, load
    from autotune.measuring.importer import read_times
    from autotune.measuring.store import add_new, settle
    from autotune.summary import summary

    if study.is_file():
        raise AutotuneError(f"{study} is a file, but measurements are kept in the study's folder")
    runs, skipped = read_times(path, load(study), encoding)
    if not runs:
        more = f" (nor can {len(skipped) - 1} more rows be used)" if skipped[1:] else ""
        raise AutotuneError(f"{skipped[0].where}: {skipped[0].reason}{more}")
    folder = Folder(study)
    with folder.writing():
        new = add_new(folder, runs)
        settle(folder)
        results = folder.results()
        groups = [result.compared_us for result in results]
        print(summary(results))
        print(f"The model against every measured tiling: {_scores(agreement(groups))}", flush=True)
        o.tell(f"Imported {len(new)} new runs; {len(runs) - len(new)} were already there.")
        for where, reason in skipped:
            o.tell(f"not imported: {where}: {reason}")
        if slow := sum(run.throttled for run in runs):
            o.tell(
                f"warning: {slow} runs were below the card's rated frequency; "
                "they count only for tilings that have no other run"
            )
        write_overview(results, study)
    raise typer.Exit(1 if skipped else 0)


def _scores(scores: "Agreement") -> str:
    error, right, apart = scores
    return f"median error {error:.1%}, {right} of {apart} pairs ranked right"


def _calibration_lines(found: "Calibration") -> Iterator[str]:
    from autotune.summary import columns

    yield f"{found.chip.name}: {found.tilings} measured tilings of {found.cases} cases"
    yield f"before: {_scores(found.before)}"
    yield f"after:  {_scores(found.after)} (cross-validated by case)"
    if found.chip == found.shipped:
        yield "The fit predicts other cases no better, so the chip file keeps the shipped values."
        return
    rows = []
    for old, new in zip(found.shipped.parameters, found.chip.parameters, strict=True):
        if old != new:
            narrowed = new.high / new.low < old.high / old.low
            values = (f"{p.value:g} ({p.low:g}-{p.high:g})" for p in (old, new))
            rows.append([old.name, old.unit, *values, "narrowed" if narrowed else "not narrowed"])
    yield from ["", *columns(["parameter", "unit", "shipped", "fitted", "range"], rows, "<<<<<")]
