"""The `compare` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from autotune.cli import options as o
from autotune.cli.explore import Files

if TYPE_CHECKING:
    from pandas import DataFrame

    from autotune.views.terminal import Shown


@o.flattened
def compare(
    studies: Annotated[
        list[Path], Argument(metavar="DIR DIR...", help="Study folders, or JSON exports.")
    ],
    files: Files,
) -> None:
    """Show studies of the same cases side by side, such as on two chips."""
    from autotune import explore
    from autotune.api import load
    from autotune.views.figures.studies import studies_figure

    loaded = {str(path): load(path) for path in studies}
    table = explore.compare(loaded)
    written = files.save("compare", table, lambda: studies_figure(table))
    o.show(*_lines(table))
    for name, results in loaded.items():
        if extra := len(results) + len(results.failed) - len(table) // len(loaded):
            o.tell(
                f"left out: {extra} of the cases of {name}, since some study has no time for them"
            )
    o.tell_cautions(result.problem.chip for results in loaded.values() for result in results)
    o.tell(written)


def _lines(table: "DataFrame") -> Iterator["Shown"]:
    from autotune.core.spelling import microseconds
    from autotune.explore.studies import totals
    from autotune.views.terminal import TextTable

    sums = totals(table).to_dict("records")
    rows = [
        [
            *(number, total["study"], total["chip"].replace("Ascend", ""), total["basis"]),
            *map(microseconds, (total["baseline_us"], total["tuned_us"])),
            f"{total['time_against_first']:.2f}",
        ]
        for number, total in enumerate(sums, 1)
    ]
    header = ["", "study", "chip", "basis", "today us", "tuned us", "against 1"]
    yield TextTable(header, rows, "><<<>>>")
    yield "Totals are weighted by count. The tuned us of one launch, and that against study 1:\n"
    rows = []
    for name, case in table.groupby("name", sort=False):
        pairs = zip(case["tuned_us"], case["time_against_first"], strict=True)
        cells = [cell for us, ratio in pairs for cell in (microseconds(us), f"{ratio:.2f}")]
        rows.append([name, cells[0], *cells[2:]])
    header = [cell for n in range(2, len(sums) + 1) for cell in (f"{n}: us", "ratio")]
    yield TextTable(["case", "1: us", *header], rows, "<>" + ">" * len(header))
