"""The `plot` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options as o

if TYPE_CHECKING:
    pass


def plot(
    study: o.Study,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf. [default: in DIR]"),
    ] = None,
) -> None:
    """Plot the vendor's cost against the tuned one."""
    from autotune.api import load
    from autotune.views.figures.style import format_of

    output = output or (study / "comparison.png" if study.is_dir() else study.with_suffix(".png"))
    format_of(output)
    load(study).plot(output)
    o.tell(f"Wrote {output}")
