"""The `learn` command."""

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
    from autotune.store.folder import Folder
    from autotune.views.selector import selector_summary
    from autotune.views.sweeps import cliffs_in_words
    from autotune.workloads import Target, collect, read_plan
    from operators.registry import including

    folder = out or Path("out/selector")
    with including(case.kernels):
        family = _family(case, study, dim, encoding)
        entries = None
        if weights:
            Folder(folder).check_spares((plan := read_plan(weights, encoding)).files)
            found = collect(plan.rows, Target([family.chip], family.l2))
            o.tell_left_out(found)
            entries = found.entries
    o.tell_cautions([family.chip])
    with progress_bar("Learning", folder, counts_cases=False) as progress:
        selector = api.learn(
            family,
            folder,
            weights=entries,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    o.show(*selector_summary(selector, selector.score, str(folder)))
    if selector.survey:
        o.show("", *cliffs_in_words(selector.survey))
    o.tell(f"Results are in {folder}; the picture is {folder / 'selector.png'}")


def _family(
    case: o.CaseFlags, study: str | None, dim: list[str] | None, encoding: str | None
) -> "Family":
    from autotune.core.spelling import plain
    from autotune.selection.family import Family
    from autotune.workloads.study_file import Plan, read_family
    from cost_models.chip import Chip
    from operators.registry import find_operator

    dims = o.assignments("--dim", dim)
    if study and (case.op or case.keywords):
        raise AutotuneError("give a study file or a case from flags, not both")
    if study:
        row, swept, plan = read_family(study, encoding)
        op, keywords, dims = row.op, dict(row.keywords), swept | dims
    elif case.op or case.keywords:
        op, keywords, plan = case.op_name, case.keywords, Plan(())
    else:
        raise AutotuneError("give a family, with --op and such as --shape B,4096 --dim B=1..256")
    if "dims" in keywords:
        raise AutotuneError("give the range of an axis with --dim, not as dims")
    own_chip, own_l2 = keywords.pop("chip", None), keywords.pop("l2", None)
    target = plan.target(case.chip or own_chip, case.l2 or own_l2, case.overrides)
    chip = Chip.load(next(iter(target.chips), find_operator(op).default_chip))
    l2 = plain(target.l2 or "cold")
    return Family(op, dims, chip=chip.with_overrides(target.chip_set), l2=l2, **keywords)
