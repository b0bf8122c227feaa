"""Options that several commands take, and what they turn into."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.problem import Problem
    from autotune.result import Failure

Study = Annotated[Path, Argument(metavar="DIR", help="A study folder, or a JSON export.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")]

Op = Annotated[str | None, Option(help="The operator of a single case.")]
Shape = Annotated[str | None, Option(help="Its input shape, such as 8x64.")]
Dtype = Annotated[str | None, Option(help="Its dtype, such as float16.")]
Perm = Annotated[str | None, Option(help="Its permutation, such as 0,2,1.")]
Axis = Annotated[str | None, Option(help="Its axis.")]
IndexShape = Annotated[str | None, Option(help="The shape of its index.")]
Exclusive = Annotated[bool, Option("--exclusive", help="Its scan leaves out the current element.")]
Reverse = Annotated[bool, Option("--reverse", help="Its scan starts from the end.")]
Iterations = Annotated[str | None, Option(help="Its number of sweeps.")]
Extra = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other keyword of the case.")
]
ChipName = Annotated[
    str | None, Option(help="A built-in chip, a CANN platform .ini or a calibrated .json.")
]
L2 = Annotated[str | None, Option("--l2", help="L2 at launch: cold (the default) or warm.")]


def assignments(option: str, given: Iterable[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise AutotuneError(f"{option} takes NAME=VALUE, not {name!r}")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def case_keywords(extra: list[str] | None, **flags: str | bool | None) -> dict[str, Any]:
    """The keywords of the case that the flags describe."""
    given = {
        name: value for name, value in flags.items() if value is not None and value is not False
    }
    return given | assignments("--set", extra)


def flagged_problem(
    op: str | None, keywords: dict[str, Any], chip: str | None, l2: str | None
) -> "Problem":
    from autotune.problem import Problem
    from autotune.spelling import plain

    if op is None:
        raise AutotuneError("a case from flags needs --op; `autotune list` shows the operators")
    return Problem(op, **{"chip": chip, "l2": plain(l2 or "cold"), **keywords})


def tell(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    print(message, file=sys.stderr)


def tell_failures(failed: Iterable["Failure"]) -> None:
    for name, reason, launches in failed:
        tell(f"not tuned: {name}{f' ({launches} launches)' if launches > 1 else ''}: {reason}")
