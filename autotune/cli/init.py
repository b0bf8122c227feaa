"""The `init` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    from operators.source.drafting.init import drafted
    from operators.source.sources import DEFAULT_NAME

    path = out or folder / DEFAULT_NAME
    if path.suffix != ".toml":
        raise AutotuneError(f"a kernel file's name ends in .toml, unlike {path}")
    if path.exists() and not force:
        raise AutotuneError(f"{path} is already there: give --force to replace it, or -o")
    attempt = drafted(folder, path, source, entry)
    write_whole(path, attempt.draft.text)
    print(f"Wrote {path}.")
    if guesses := attempt.draft.guesses:
        print(
            "Check these guesses, which it marks:", *(f"  {guess}" for guess in guesses), sep="\n"
        )
    case = f"--shape {spelled('shape', attempt.shape)} --dtype {attempt.dtype}"
    print(
        f"With {case}, "
        + (f"it needs an edit: {attempt.trouble}" if attempt.trouble else "it runs.")
    )
    print(f"Next: autotune tune --kernel {shlex.quote(str(path))} {case}")
