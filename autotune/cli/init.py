"""The `init` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autotune.cli import options as o
from cost_models.errors import AutotuneError


def init(
    folder: Annotated[Path, Argument(help="An operator's folder, such as one with op_kernel.")],
    source: Annotated[
        Path | None,
        Option(metavar="FILE", help="Its kernel's file, from that folder, if it has several."),
    ] = None,
    entry: Annotated[str | None, Option(metavar="NAME", help="Its __global__ function.")] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="[default: FOLDER/kernel.toml]")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a kernel file that is there.")] = False,
) -> None:
    """Write a kernel file for your Ascend C source, which this builds and runs on one case."""
    from autotune.core.spelling import spelled
    from autotune.store.files import write_whole
    from autotune.views.terminal import ShellLine
    from operators.source.drafting.init import drafted
    from operators.source.sources import DEFAULT_NAME

    path = out or folder / DEFAULT_NAME
    if path.suffix != ".toml":
        raise AutotuneError(f"a kernel file's name ends in .toml, unlike {path}")
    if path.exists() and not force:
        raise AutotuneError(f"{path} is already there: give --force to replace it, or -o")
    attempt = drafted(folder, path, source, entry)
    write_whole(path, attempt.draft.text)
    case = ["--shape", spelled("shape", attempt.shape), "--dtype", attempt.dtype]
    outcome = f"it needs an edit: {attempt.trouble}" if attempt.trouble else "it runs."
    o.show(f"Wrote {path}. With {' '.join(case)}, {outcome}")
    if guesses := attempt.draft.guesses:
        o.show("Check these guesses, which it marks:", *(f"  {guess}" for guess in guesses))
    o.show("Next:", ShellLine(["autotune", "tune", "--kernel", path, *case]))
