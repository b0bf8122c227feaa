"""The case that `explain` and `explore` are about: one of a study, or one given by flags."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from autotune.cli import options as o
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.problem import Problem
    from autotune.result import Result

_NAMED_CASES = 5


@dataclass(frozen=True)
class Subject:
    study: Annotated[
        Path | None, Argument(metavar="[DIR]", help="A study folder, or a JSON export.")
    ] = None
    case: Annotated[str | None, Option(metavar="NAME", help="Which of its cases.")] = None
    op: o.Op = None
    shape: o.Shape = None
    dtype: o.Dtype = None
    perm: o.Perm = None
    axis: o.Axis = None
    index_shape: o.IndexShape = None
    exclusive: o.Exclusive = False
    reverse: o.Reverse = False
    iterations: o.Iterations = None
    extra: o.Extra = None
    chip: o.ChipName = None
    l2: o.L2 = None

    def problem(self) -> "Problem":
        return self.result().problem if self.study else self._flagged()

    def result(self) -> "Result":
        """The stored result or, for a case from flags, a fresh one."""
        from autotune.tuning import tune

        return self._stored(self.study) if self.study else tune(self._flagged())

    @property
    def _keywords(self) -> dict[str, Any]:
        others = ("study", "case", "op", "extra", "chip", "l2")
        return o.case_keywords(
            self.extra, **{n: v for n, v in vars(self).items() if n not in others}
        )

    def _flagged(self) -> "Problem":
        if self.case or not (self.op or self._keywords):
            raise AutotuneError(
                "give a study folder and --case, or a case with --op, --shape and --dtype"
            )
        return o.flagged_problem(self.op, self._keywords, self.chip, self.l2)

    def _stored(self, study: Path) -> "Result":
        from difflib import get_close_matches

        from autotune.folder import load

        if self.op or self._keywords or self.chip or self.l2:
            raise AutotuneError("give a study or a case from flags, not both")
        results = load(study)
        named = {result.name: result for result in results}
        if self.case in named or (self.case is None and len(named) == 1):
            return named.get(self.case or "", results[0])
        for failure in results.failed:
            if failure.name == self.case or not named:
                raise AutotuneError(f"{failure.name} was not tuned: {failure.reason}")
        close = get_close_matches(self.case or "", named, _NAMED_CASES) or [*named][:_NAMED_CASES]
        trouble = f"no case {self.case}" if self.case else f"{len(named)} cases"
        raise AutotuneError(f"{study} has {trouble}: give --case, such as {', '.join(close)}")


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
