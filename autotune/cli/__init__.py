"""The `autotune` command. Each command imports what it needs when it runs, so help is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from autotune.cli.calibrate import calibrate
from autotune.cli.cases import cases
from autotune.cli.compare import compare
from autotune.cli.explain import explain
from autotune.cli.explore import app as explore
from autotune.cli.export import export
from autotune.cli.init import init
from autotune.cli.learn import learn
from autotune.cli.list import list_
from autotune.cli.measure import measure
from autotune.cli.plot import plot
from autotune.cli.report import report
from autotune.cli.triage import triage
from autotune.cli.tune import tune
from autotune.core.version import VERSION
from cost_models.errors import AutotuneError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(tune)
app.command()(triage)
app.command()(learn)
app.command()(init)
app.command()(cases)
app.command()(plot)
app.command()(export)
app.command()(measure)
app.command()(calibrate)
app.command()(explain)
app.add_typer(explore, name="explore")
app.command()(compare)
app.command()(report)
app.command("list")(list_)


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Search, price and export tilings for Ascend operators.

    Exit status: 0 done, 1 some cases failed, 2 bad usage or input.
    """


def main() -> None:
    # Arrays here are too small for BLAS threads to help, and they slow every start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # what we print is what we read, in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="autotune")
    except AutotuneError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"error: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)
