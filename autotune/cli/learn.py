"""The `learn` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autotune.cli import options as o
from autotune.cli.progress import progress_bar
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.selection.family import Family


@o.flattened
def learn(
    case: o.CaseFlags,
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="A TOML study with one swept case.")
    ] = None,
    dim: Annotated[
        list[str] | None,
        Option(metavar="NAME=LEAST..MOST", help="The range of an axis that a shape names."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="FILE", help="A profile or workload whose shapes count most.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="The study folder. [default: out/selector]"),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Decides which shapes are drawn.")] = 0,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    encoding: o.Encoding = None,
) -> None:
    """Learn a rule that tiles a whole range of shapes, such as --shape B,S,128 --dim B=1..32.

    Running it again goes on from where it stopped.
    """
    from autotune import api
    from autotune.views.selector import selector_summary
    from autotune.views.sweeps import cliffs_in_words
    from autotune.workloads import read_plan
    from operators.registry import including

    folder = out or Path("out/selector")
    with including(case.kernels):
        family = _family(case, study, dim, encoding)
        plan = weights and read_plan(weights, encoding)
        entries = o.collected(plan, family.chip, family.l2).entries if plan else None
    with progress_bar("Learning", folder) as progress:
        selector = api.learn(
            family,
            folder,
            weights=entries,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    print(selector_summary(selector, selector.score), flush=True)
    if selector.survey:
        print("", *cliffs_in_words(selector.survey), sep="\n", flush=True)
    o.tell(f"Results are in {folder}; the picture is {folder / 'selector.png'}")
    if selector.recipes:
        form = "patch" if family.example.is_from_source else "cpp"
        o.tell(f"To ship it: autotune export {shlex.quote(str(folder))} --format {form}")


def _family(
    case: o.CaseFlags, study: str | None, dim: list[str] | None, encoding: str | None
) -> "Family":
    from autotune.core.spelling import plain
    from autotune.selection.family import Family
    from autotune.workloads.study_file import read_family

    dims = o.assignments("--dim", dim)
    if len(dims) < len(dim or ()):
        raise AutotuneError("--dim gives one axis two ranges")
    if study and (case.op or case.keywords):
        raise AutotuneError("give a study file or a case from flags, not both")
    if study:
        op, swept, keywords = read_family(study, encoding)
        dims = swept | dims
    elif case.op or case.keywords:
        op, keywords = case.op_name, case.keywords
    else:
        raise AutotuneError("give a family, as in --op cumsum --shape B,4096 --dim B=1..256")
    given = {"chip": case.chip, "l2": case.l2 and plain(case.l2)}
    return Family(op, dims, **keywords | {name: value for name, value in given.items() if value})
