"""The `explain` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options as o
from autotune.cli.subject import Subject
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.core.problem import AnyTiling, Problem

_MAX_DUMP_BYTES = 2**16


@dataclass(frozen=True)
class Dump:
    tiling: Annotated[
        Path | None, Option(metavar="FILE", help="Explain this dumped tiling.bin.")
    ] = None
    tiling_key: Annotated[int | None, Option(help="The key that it was launched with.")] = None
    block_dim: Annotated[int | None, Option(help="Its block dim.")] = None
    workspace_bytes: Annotated[
        int | None, Option(help="Its workspace, the system's part included.")
    ] = None

    def decode(self, problem: "Problem") -> "AnyTiling":
        path, key, blocks, size = self.tiling, self.tiling_key, self.block_dim, self.workspace_bytes
        if path is None or key is None or blocks is None or size is None:
            missing = (f"--{n.replace('_', '-')}" for n, v in vars(self).items() if v is None)
            raise AutotuneError(f"a dumped tiling also needs {', '.join(missing)}")
        with path.open("rb") as file:
            data = file.read(_MAX_DUMP_BYTES + 1)
        if len(data) > _MAX_DUMP_BYTES:
            raise AutotuneError(f"{path} has over {_MAX_DUMP_BYTES} bytes, so it is no tiling")
        return problem.decode(data, tiling_key=key, block_dim=blocks, workspace_bytes=size)


@o.flattened
def explain(
    subject: Subject,
    dump: Dump,
    knob: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Explain these knobs; the rest stay as they are."),
    ] = None,
    trace: Annotated[
        Path | None, Option(metavar="FILE", help="Write both timelines as JSON, for Perfetto.")
    ] = None,
) -> None:
    """Show today's tiling beside the tuned one, your own knobs or a dumped tiling."""
    from autotune.explain.explanation import explain, explain_result, unsupported
    from autotune.explain.perfetto import trace_json
    from autotune.store.files import write_whole
    from autotune.views.explanation import as_text, problem_remarks, result_remarks

    if knob and dump != Dump():
        raise AutotuneError("give --knob or a dumped tiling, not both")
    if knob or dump != Dump():
        problem, name = subject.problem(), "typed" if knob else "dumped"
        if problem.baseline() is None:
            raise unsupported(problem)
        tiling = problem.tiling(**o.assignments("--knob", knob)) if knob else dump.decode(problem)
        explanation, about = explain(problem, tiling), problem_remarks(problem)
    else:
        result, name = subject.result(), "tuned"
        explanation, about = explain_result(result), result_remarks(result)
        problem, tiling = result.problem, explanation.other.tiling
    if trace:
        tilings = {problem.author: explanation.vendor.tiling, name: tiling}
        write_whole(trace, trace_json(problem, tilings))
        o.tell(f"Wrote {trace}: open it in Perfetto")
    print(as_text(explanation, name, about))
