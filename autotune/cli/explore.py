"""The `explore` commands. Each prints a table and draws it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from autotune.cli import options as o
from autotune.cli.guard import guarded
from autotune.cli.subject import Subject
from autotune.views import explorations as words
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from autotune.core.result import Result

app = typer.Typer(no_args_is_help=True, help="Explore the design space around a case or a study.")

_MOST_PRINTED = 40


@dataclass(frozen=True)
class Files:
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .png, .svg or .pdf. [default: out/COMMAND.png]",
        ),
    ] = None
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Save the whole table, with every knob.")
    ] = None

    def __post_init__(self) -> None:
        from autotune.views.figures.style import format_of

        if self.output:
            format_of(self.output)  # before the work, not after it

    def save(self, command: str, table: "DataFrame", draw: "Callable[[], Figure]") -> str:
        """Returns what it did, in words."""
        from autotune.store.files import frame_text, write_whole
        from autotune.views.figures.style import shown

        shown(draw, output := self.output or Path("out") / f"{command}.png")
        if self.csv:
            write_whole(self.csv, frame_text(table))
        return f"Wrote {output}" + (f" and {self.csv}" if self.csv else "")

    def show(
        self,
        about: "Result | Sequence[Result]",
        table: "DataFrame",
        answer: str,
        draw: "Callable[[DataFrame, Any], Figure]",
        printed: "DataFrame | None" = None,
    ) -> None:
        from autotune.views.figures.frames import subject_of

        written = self.save(draw.__name__, table, lambda: draw(table, about))
        printed = table if printed is None else printed
        o.show(subject_of(about), answer, "", words.as_text(printed))
        if len(printed) < len(table) and not self.csv:
            o.tell(f"These are {len(printed)} of {len(table)} rows; --csv saves them all")
        o.tell(written)


@app.command()
@guarded
@o.flattened
def landscape(
    subject: Subject,
    files: Files,
    over: Annotated[
        list[str] | None,
        Option(
            metavar="KNOB[=8..64]",
            help="A knob to vary; give one or two. [default: the two that matter most]",
        ),
    ] = None,
    around: Annotated[
        str, Option(help="Hold the other knobs as in: tuned, vendor or yours.")
    ] = "tuned",
    points: Annotated[int, Option(help="Values of each knob, up to 128.")] = 32,
) -> None:
    """The time over one or two knobs, with the illegal regions."""
    from autotune import explore
    from autotune.views.figures import landscapes

    knobs = [text.partition("=")[0].strip().replace("-", "_") for text in over or ()]
    bounded = o.assignments("--over", (text for text in over or () if "=" in text))
    ranges = {name: _ends(name, text) for name, text in bounded.items()}
    result = subject.result()
    table = explore.landscape(result, *knobs, around=around, ranges=ranges, points=points)
    fastest = table["predicted_us"].rank(method="first") <= _MOST_PRINTED // 4
    brief = table[fastest | table["mark"].notna()].sort_values("predicted_us")
    printed = brief if len(table) > _MOST_PRINTED else None
    files.show(result, table, words.fastest_point(table), landscapes.landscape, printed)


@app.command()
@guarded
@o.flattened
def importance(subject: Subject, files: Files) -> None:
    """Which knobs matter."""
    from autotune import explore
    from autotune.views.figures import trade_offs

    result = subject.result()
    table = explore.importance(result)
    files.show(result, table, words.weightiest_knob(table), trade_offs.importance)


@app.command()
@guarded
@o.flattened
def pareto(
    subject: Subject,
    files: Files,
    caps: o.CapFlags,
    trials: Annotated[int, Option(help="Budgets to try, up to 500.")] = 32,
) -> None:
    """The Pareto front of time against cores, UB and workspace."""
    from dataclasses import replace

    from autotune import explore
    from autotune.search.tuning import tune_with
    from autotune.views.figures import trade_offs

    result = subject.result()
    if caps:
        result = tune_with(result.problem, replace(result.settings, **caps))
    table = explore.pareto(result, trials)
    printed = table[table["on_front"] | table["mark"].notna()]
    files.show(result, table, words.front(table), trade_offs.pareto, printed)


@app.command()
@guarded
@o.flattened
def hardware(
    subject: Subject,
    files: Files,
    vary: Annotated[
        str,
        Option(
            metavar="NAME",
            help=f"chip, {', '.join(o.CHIP_FACTS)}, hbm_rate (or bandwidth, in TB/s), l2_rate, or "
            "another of `autotune list parameters`. cacheline is only the heuristics' constant.",
        ),
    ] = "cores",
    values: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Up to 32, such as 8,16 or 0.5x,2x. [default: 0.25x to 2x]"),
    ] = None,
    jobs: o.Jobs = None,
) -> None:
    """Today's and the tuned time as the hardware varies, tuned again at each point.

    A study with no --case is tuned again whole, and its times are totals weighted by count.
    """
    from functools import partial

    from autotune import explore
    from autotune.batch import Workers, mapped
    from autotune.views.figures import what_ifs

    texts = [text.strip() for text in values.split(",")] if values else []
    results, name = subject.results(), vary.strip().replace("-", "_")
    if results[1:]:
        o.tell(f"Tuning {len(results)} cases again at each value of {vary}")
    table = explore.hardware(results, name, texts, mapped=partial(mapped, Workers(jobs)))
    files.show(
        results, table, words.best_hardware(table), what_ifs.hardware, table.drop(columns="warning")
    )
    warnings = (text for each in table["warning"].dropna() for text in each.split("; "))
    for warning in dict.fromkeys(warnings):
        o.tell(f"warning: {warning}")


@app.command()
@guarded
@o.flattened
def kernel(subject: Subject, files: Files) -> None:
    """What an edit to the kernel would bring. These are never exported."""
    from autotune import explore
    from autotune.views.figures import what_ifs

    result = subject.result()
    table = explore.kernel_edits(result)
    files.show(result, table, words.best_edit(table, result.problem.op), what_ifs.kernel)


def _ends(name: str, text: str) -> list[int]:
    from autotune.core.spelling import whole_number

    if len(ends := text.split("..")) != 2:
        raise AutotuneError(f"--over takes a range such as {name}=8..64, not {text!r}")
    return [whole_number(name, end) for end in ends]
