"""The `calibrate` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autotune.cli import options as o
from autotune.views.terminal import Shown, TextTable
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.measure.calibration import Calibration


def calibrate(
    studies: Annotated[
        list[Path], Argument(metavar="DIR...", help="Measured studies, or their JSON exports.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The chip file, for --chip.")
    ] = Path("chip.json"),
    chip: Annotated[str | None, Option(help="Use only this chip's measurements.")] = None,
    chip_set: o.ChipSet = None,
) -> None:
    """Fit the timing parameters to measured times, and write a chip file."""
    from autotune.api import load
    from autotune.exports.tree import json_bytes
    from autotune.measure import calibration
    from autotune.store.files import write_whole
    from cost_models.chip import Chip

    if output.suffix.lower() != ".json":
        raise AutotuneError(f"the name of a chip file must end in .json, and {output} does not")
    results = [result for study in studies for result in load(study)]
    if chip:
        name = Chip.load(chip).name
        results = [result for result in results if result.problem.chip.name == name]
    if overrides := o.assignments("--chip-set", chip_set):
        chips = {result.problem.chip for result in results}
        wanted = {Chip.load(chip or each.name).with_overrides(overrides).title for each in chips}
        results = [result for result in results if result.problem.chip.title in wanted]
    found = calibration.calibrate(results)
    write_whole(output, json_bytes(found.chip.to_record()))
    o.show(*_calibration_lines(found))
    o.tell(f"Wrote {output}; tune with --chip {output}")


def _calibration_lines(found: "Calibration") -> Iterator[Shown]:
    yield f"{found.shipped.title}: {found.tilings} measured tilings of {found.cases} cases"
    yield f"before: {found.before}"
    yield f"after:  {found.after} (cross-validated by case)"
    if found.chip == found.shipped:
        yield "The fit predicts other cases no better, so the chip file keeps the shipped values."
        return
    rows = []
    for old, new in zip(found.shipped.parameters, found.chip.parameters, strict=True):
        if old != new:
            narrowed = new.high / new.low < old.high / old.low
            values = (f"{p.value:g} ({p.low:g}-{p.high:g})" for p in (old, new))
            rows.append([old.name, old.unit, *values, "narrowed" if narrowed else "not narrowed"])
    yield ""
    yield TextTable(["parameter", "unit", "shipped", "fitted", "range"], rows, "<<<<<", ["unit"])
