"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autotune.cli import options as o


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
    results, title = load(study), study.resolve().name if study.is_dir() else study.stem
    write_whole(output, page(results, title, results.folder, str(study)))
    o.tell(f"Wrote {output}")
