"""The `autotune` command. Each command imports what it needs when it runs, so help is quick."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from autotune.cli.calibrate import calibrate
from autotune.cli.cases import cases
from autotune.cli.compare import compare
from autotune.cli.explain import explain
from autotune.cli.explore import app as explore
from autotune.cli.export import export
from autotune.cli.guard import guarded
from autotune.cli.init import init
from autotune.cli.learn import learn
from autotune.cli.list import list_
from autotune.cli.measure import measure
from autotune.cli.options import tell
from autotune.cli.plot import plot
from autotune.cli.report import report
from autotune.cli.triage import triage
from autotune.cli.tune import tune
from autotune.core.version import VERSION
from cost_models.errors import AutotuneError, AutotuneWarning

_UsageError: Any = typer.BadParameter.__base__
"""Typer does not export it, and only some of its versions take it from Click."""

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (tune, triage, learn, init, cases, plot, export, measure, calibrate, explain):
    app.command()(guarded(command))
app.add_typer(explore, name="explore")
app.command()(guarded(compare))
app.command()(guarded(report))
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
        with _warnings_as_lines():
            sys.exit(app(prog_name="autotune", standalone_mode=False))
    except _UsageError as error:
        error.show(words := io.StringIO())
        tell(words.getvalue().rstrip())
        sys.exit(error.exit_code)
    except AutotuneError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    said: set[str] = set()
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if category is not AutotuneWarning:
            usual(message, category, *where, **more)
        elif str(message) not in said:
            said.add(str(message))
            tell(f"warning: {message}")

    with warnings.catch_warnings(action="always", category=AutotuneWarning):
        warnings.showwarning = show
        warnings.filterwarnings("ignore", module="<unknown>")  # Python's, on a typed formula
        yield


def _fail(message: str) -> None:
    tell(f"error: {' '.join(message.splitlines())}")
    sys.exit(2)
