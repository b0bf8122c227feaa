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
    from autotune.views.terminal import Shown


@dataclass(frozen=True)
class Dump:
    tiling: Annotated[
        Path | None,
        Option(metavar="FILE", help="Explain this dump: raw or padded bytes, hex or integers."),
    ] = None
    tiling_key: Annotated[int | None, Option(min=0, help="The key that it ran with.")] = None
    block_dim: Annotated[int | None, Option(min=0, help="Its block dim.")] = None
    workspace_bytes: Annotated[
        int | None, Option(min=0, help="Its workspace, the system's part included.")
    ] = None
    word_bits: Annotated[
        int | None, Option(help="The width of its integers, where its length does not tell.")
    ] = None
    encoding: o.Encoding = None

    def decode(self, problem: "Problem") -> "tuple[AnyTiling, str]":
        """The tiling, and how its file was read."""
        from autotune.workloads.dumps import read_dump

        path, key, blocks, size = self.tiling, self.tiling_key, self.block_dim, self.workspace_bytes
        if path is None or key is None or blocks is None or size is None:
            needed = list(vars(self).items())[:4]
            missing = (f"--{name.replace('_', '-')}" for name, value in needed if value is None)
            raise AutotuneError(f"a dumped tiling also needs {', '.join(missing)}")
        data, how = read_dump(path, problem.tiling_bytes(key), self.encoding, self.word_bits)
        return problem.decode(data, tiling_key=key, block_dim=blocks, workspace_bytes=size), how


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
    from autotune.views.dumps import against_best, dump_fields
    from autotune.views.explanation import as_text, problem_remarks, result_remarks

    if knob and dump != Dump():
        raise AutotuneError("give --knob or a dumped tiling, not both")
    if knob or dump != Dump():
        problem, name = subject.problem(), "typed" if knob else "dumped"
        if problem.baseline() is None:
            raise unsupported(problem)
        about: list[Shown] = [*problem_remarks(problem)]
        if knob:
            tiling = problem.tiling(**o.assignments("--knob", knob))
            explanation = explain(problem, tiling)
        else:
            (tiling, how), result = dump.decode(problem), subject.result()
            explanation = explain(problem, tiling)
            best = against_best(result, tiling, explanation.other.cost.time_us)
            about += [*best, *dump_fields(result, tiling, how)]
    else:
        result, name = subject.result(), "tuned"
        explanation, about = explain_result(result), [*result_remarks(result)]
        problem, tiling = result.problem, explanation.other.tiling
    if trace:
        tilings = {problem.author: explanation.vendor.tiling, name: tiling}
        write_whole(trace, trace_json(problem, tilings))
        o.tell(f"Wrote {trace}: open it in Perfetto")
    o.show(*as_text(explanation, name, about))
