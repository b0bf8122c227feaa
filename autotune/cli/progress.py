"""A progress bar on standard error, for work that a study folder remembers."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import typer

from autotune.cli.options import tell


@contextmanager
def progress_bar(
    doing: str, folder: Path, *, counts_cases: bool = True
) -> Iterator[Callable[[int, int], None]]:
    """It appears when it is first told how far the work is, and only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
    with ExitStack() as stack:

        def update(done: int, total: int) -> None:
            if not bar.tasks:
                if done and counts_cases:
                    tell(f"{done} of {total} cases are already in {folder}")
                stack.enter_context(bar).add_task(doing, total=total)
            bar.update(bar.task_ids[0], completed=done)

        try:
            yield update
        except KeyboardInterrupt:
            tell(f"Stopped. Finished cases are in {folder}: run the command again to go on.")
            raise typer.Exit(130) from None
