"""The case that `explain` and `explore` are about: one of a study, or one given by flags."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autotune.cli import options as o
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from autotune.api import Results
    from autotune.core.problem import Problem
    from autotune.core.result import Result

_NAMED_CASES = 5


@dataclass(frozen=True, kw_only=True)
class Subject(o.CaseFlags):
    study: Annotated[
        Path | None, Argument(metavar="[DIR]", help="A study folder, or a JSON export.")
    ] = None
    case: Annotated[str | None, Option(metavar="NAME", help="Which of its cases.")] = None

    def problem(self) -> "Problem":
        return self.result().problem if self.study else self._flagged()

    def result(self) -> "Result":
        """The stored result or, for a case from flags, a fresh one."""
        from autotune.api import tune

        return self._stored(self.study) if self.study else tune(self._flagged())

    def _flagged(self) -> "Problem":
        if self.case or not (self.op or self.keywords):
            raise AutotuneError(
                "give a study folder and --case, or a case with --op, --shape and --dtype"
            )
        problem = self.flagged_problem()
        o.tell_cautions([problem.chip])
        return problem

    def results(self) -> "Sequence[Result]":
        """The one case or, where none is named, all of a study's that have a time."""
        if self.study and not self.case and (timed := self._loaded(self.study).timed)[1:]:
            return timed
        return [self.result()]

    def _loaded(self, study: Path) -> "Results":
        from autotune.api import load

        if self.op or self.keywords or self.chip or self.chip_set or self.l2:
            raise AutotuneError("give a study or a case from flags, not both")
        results = load(study, self.kernels)
        names = {kernel.name for kernel in self.kernels}
        for problem in (r.problem for r in results if r.problem.op in names):
            if problem.is_from_source and not problem.bench:
                raise AutotuneError(
                    f"{problem.op} has changed since {study} was tuned: tune it again"
                )
        return results

    def _stored(self, study: Path) -> "Result":
        from difflib import get_close_matches

        results = self._loaded(study)
        named = {result.name: result for result in results}
        if self.case in named or (self.case is None and len(named) == 1):
            return named.get(self.case or "", results[0])
        for failure in results.failed:
            if failure.name == self.case or not named:
                raise AutotuneError(f"{failure.name} was not tuned: {failure.reason}")
        close = get_close_matches(self.case or "", named, _NAMED_CASES) or [*named][:_NAMED_CASES]
        trouble = f"no case {self.case}" if self.case else f"{len(named)} cases"
        raise AutotuneError(f"{study} has {trouble}: give --case, such as {', '.join(close)}")
