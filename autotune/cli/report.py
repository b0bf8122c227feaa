"""The `report` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options as o

if TYPE_CHECKING:
    pass


def report(
    study: o.Study,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="[default: report.html in DIR]")
    ] = None,
) -> None:
    """Write a study as one HTML page that works offline."""
    from autotune.api import load
    from autotune.store.files import write_whole
    from autotune.views.report import page

    output = output or (study / "report.html" if study.is_dir() else study.with_suffix(".html"))
    results = load(study)
    write_whole(output, page(results, study.resolve().stem, results.folder))
    o.tell(f"Wrote {output}")
