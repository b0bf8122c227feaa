"""The commands that turn a study into a file: `plot` and `export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from autotune.cli import options as o


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"


def plot(
    study: o.Study,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf. [default: in DIR]"),
    ] = None,
) -> None:
    """Plot the vendor's cost against the tuned one."""
    from autotune.figures.comparison import comparison
    from autotune.figures.style import drawing, format_of, save
    from autotune.folder import load

    output = output or (study / "comparison.png" if study.is_dir() else study.with_suffix(".png"))
    format_of(output)
    with drawing():
        save(comparison(load(study)), output)
    o.tell(f"Wrote {output}")


def export(
    study: o.Study,
    format_: Annotated[Format, Option("--format", case_sensitive=False)] = Format.JSON,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PATH", help="[default: standard output]")
    ] = None,
) -> None:
    """Export the results."""
    from autotune.exports.text import csv_export, json_export
    from autotune.files import write_whole
    from autotune.folder import load

    results = load(study)
    text = json_export(results) if format_ is Format.JSON else csv_export(results)
    o.tell_failures(results.failed)
    if output:
        write_whole(output, text)
    else:
        print(text, end="")
