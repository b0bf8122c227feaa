"""The `export` command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options as o
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.core.result import Result, Results


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"
    CPP = "cpp"
    BIN = "bin"


def export(
    study: o.Study,
    format_: Annotated[Format, Option("--format", case_sensitive=False)] = Format.JSON,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A folder for bin. [default: standard output]"
        ),
    ] = None,
    uncertain: Annotated[
        bool, Option("--uncertain", help="Put the uncertain cases in cpp and bin too.")
    ] = False,
) -> None:
    """Export the results.

    json and csv hold every case. cpp (a header) and bin hold the faster and repaired ones, and
    those whose vendor tiling breaks the study's limits.
    """
    from autotune.api import load
    from autotune.exports.binary import worth_shipping, write_bin
    from autotune.exports.text import csv_export, json_export

    results = load(study)
    shipped = worth_shipping(results, uncertain=uncertain)
    match format_:
        case Format.JSON:
            _write(json_export(results), output)
        case Format.CSV:
            _write(csv_export(results), output)
        case Format.CPP:
            _tell_shipped(_write_header(shipped, output), results, uncertain)
        case Format.BIN:
            if output is None:
                raise AutotuneError("--format bin writes a folder: name it with -o")
            write_bin(shipped, output)
            _tell_shipped(shipped, results, uncertain)
    o.tell_failures(results.failed)


def _write(text: str, output: Path | None) -> None:
    from autotune.store.files import write_whole

    if output and output != Path("-"):
        write_whole(output, text)
    else:
        print(text, end="", flush=True)


def _write_header(shipped: list["Result"], output: Path | None) -> list["Result"]:
    """Returns the results that it holds."""
    from autotune.exports.cpp import cpp_export, distinct

    _write(cpp_export(shipped), output)
    held, conflicts = distinct(shipped)
    for kept, dropped in conflicts:
        o.tell(
            f"left out: {dropped.name}: it has the case, cores and UB size of {kept.name}, "
            "whose tiling it will get"
        )
    return held


def _tell_shipped(shipped: list["Result"], results: "Results", uncertain: bool) -> None:
    from autotune.exports.binary import worth_shipping

    measured = sum(result.basis == "measured" for result in shipped)
    bases = f"{measured} measured, {len(shipped) - measured} predicted"
    o.tell(f"Exported {len(shipped)} of {len(results)} cases ({bases}).")
    if not uncertain and (
        left := len(worth_shipping(results, uncertain=True)) - len(worth_shipping(results))
    ):
        o.tell(f"--uncertain adds {left} more, whose gain is not established.")
