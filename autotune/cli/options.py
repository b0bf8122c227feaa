"""Options that several commands take, and what they turn into."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.problem import Problem
    from autotune.result import Failure

Study = Annotated[Path, Argument(metavar="DIR", help="A study folder, or a JSON export.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")]

MaxCores = Annotated[int | None, Option(help="Use at most this many cores.")]
MaxUbBytes = Annotated[int | None, Option(help="Use at most this much UB.")]
MaxWorkspaceBytes = Annotated[
    int | None, Option(help="Use at most this much workspace beyond the system's.")
]
ChipName = Annotated[
    str | None, Option(help="A built-in chip, a CANN platform .ini or a calibrated .json.")
]


@dataclass(frozen=True, kw_only=True)
class CaseFlags:
    """One case, given on the command line. `chip` and `l2` also apply to a workload."""

    op: Annotated[str | None, Option(help="The operator of a single case.")] = None
    shape: Annotated[str | None, Option(help="Its input shape, such as 8x64.")] = None
    dtype: Annotated[str | None, Option(help="Its dtype, such as float16.")] = None
    perm: Annotated[str | None, Option(help="Its permutation, such as 0,2,1.")] = None
    axis: Annotated[str | None, Option(help="Its axis.")] = None
    index_shape: Annotated[str | None, Option(help="The shape of its index.")] = None
    exclusive: Annotated[
        bool, Option("--exclusive", help="Its scan leaves out the current element.")
    ] = False
    reverse: Annotated[bool, Option("--reverse", help="Its scan starts from the end.")] = False
    iterations: Annotated[str | None, Option(help="Its number of sweeps.")] = None
    extra: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other keyword of the case."),
    ] = None
    chip: ChipName = None
    l2: Annotated[str | None, Option("--l2", help="L2 at launch: cold (default) or warm.")] = None

    @property
    def keywords(self) -> dict[str, Any]:
        given = {
            flag.name: getattr(self, flag.name)
            for flag in dataclasses.fields(CaseFlags)
            if flag.name not in ("op", "extra", "chip", "l2")
            and getattr(self, flag.name) is not flag.default
        }
        return given | assignments("--set", self.extra)

    def flagged_problem(self) -> "Problem":
        from autotune.problem import Problem
        from autotune.spelling import plain

        if self.op is None:
            raise AutotuneError("a case from flags needs --op; `autotune list` shows the operators")
        options: dict[str, Any] = {"chip": self.chip, "l2": plain(self.l2 or "cold")}
        return Problem(self.op, **options | self.keywords)


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: a dataclass parameter becomes an option for each field."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name in own for p in members.get(name, {name: own[name]}).values()]

    @wraps(command)
    def run(**given: Any) -> None:
        built = {n: groups[n](**{field: given.pop(field) for field in members[n]}) for n in groups}
        command(**built, **given)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


def assignments(option: str, given: Iterable[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise AutotuneError(f"{option} takes NAME=VALUE, not {name!r}")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def tell(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    print(message, file=sys.stderr)


def tell_failures(failed: Iterable["Failure"]) -> None:
    for name, reason, launches in failed:
        tell(f"not tuned: {name}{f' ({launches} launches)' if launches > 1 else ''}: {reason}")
