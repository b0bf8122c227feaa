"""The `export` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from autotune.cli import options as o
from autotune.cli.progress import progress_bar
from autotune.exports.formats import Format
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.api import Results


def export(
    study: o.Study,
    format_: Annotated[Format, Option("--format", case_sensitive=False)] = Format.JSON,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A folder for bin. [default: standard output]"
        ),
    ] = None,
    uncertain: Annotated[
        bool, Option("--uncertain", help="Put the uncertain cases in cpp and bin too.")
    ] = False,
    jobs: o.Jobs = None,
) -> None:
    """Export the results, once the tilings in them have had their last check.

    json and csv hold every case. cpp (a header) and bin hold the faster and repaired ones, and
    those whose vendor tiling breaks the study's limits. patch is a diff of your own kernel.
    """
    from autotune.api import load

    stored = load(study)
    if format_ is Format.BIN and output is None:
        raise AutotuneError("--format bin writes a folder: name it with -o")
    selector = stored.selector if format_ in (Format.CPP, Format.PATCH) else None
    with progress_bar("Checking", study) as progress:
        shipping = [] if selector else format_.held(stored, uncertain=uncertain)
        results = stored.checked(shipping, jobs, progress)
    path = None if output == Path("-") and format_ is not Format.BIN else output
    text = results.export(format_, path, uncertain=uncertain)
    if path is None:  # a patch's lines must be the source's, whatever their encoding
        o.show_file((text or "").encode(errors="surrogateescape"))
    if selector:
        does = f"{len(selector.recipes)} recipes" if selector.recipes else "nothing to gain"
        o.tell(f"Exported the selector of {selector.family}: {does}.")
    elif format_ is Format.PATCH:
        _tell_patches(results, is_shown=path is None and not o.is_piped())
    elif format_ in (Format.CPP, Format.BIN):
        _tell_shipped(results, format_, uncertain)
    if not selector:
        _tell_of_a_selector_left_out(stored)
    o.tell_failures(results.failed)
    is_whole = results and not any(failure.is_unfinished for failure in results.failed)
    raise typer.Exit(0 if is_whole and len(results.failed) == len(stored.failed) else 1)


def _tell_of_a_selector_left_out(results: "Results") -> None:
    from autotune.store.selectors import NAME

    if results.selector:
        o.tell("The selector is not in this export: only cpp or patch, from its folder, holds it.")
    elif results.folder and (results.folder.path / NAME).is_file():
        o.tell(
            "The folder's selector is left out, since other cases were tuned into it. "
            "Run the same learn command again to have it back."
        )


def _tell_patches(results: "Results", is_shown: bool) -> None:
    from autotune.exports.patch import in_words

    for patch in results.patches:
        if not (patch.diff and is_shown):
            o.tell("\n".join(in_words(patch)))


def _tell_shipped(results: "Results", form: Format, uncertain: bool) -> None:
    from autotune.core.trial import Basis
    from autotune.exports.cpp import distinct
    from autotune.views.sweeps import coverage, sample_coverage

    shipped = form.held(results, uncertain=uncertain)
    left = len(form.held(results, uncertain=True)) - len(shipped)
    if form is Format.CPP:
        shipped, conflicts = distinct(shipped)
        for kept, dropped in conflicts:
            o.tell(
                f"left out: {dropped.name}: it has the case, cores and UB size of {kept.name}, "
                "whose tiling it will get"
            )
    measured = sum(result.basis == Basis.MEASURED for result in shipped)
    bases = f"{measured} measured, {len(shipped) - measured} predicted"
    o.tell(f"Exported {len(shipped)} of {len(results)} cases ({bases}).")
    if unreached := [result for result in shipped if result.unreached]:
        o.tell(
            f"{len(unreached)} of them serve only a direct launch, and are marked so. For "
            f"{unreached[0].name}, {unreached[0].unreached}."
        )
    for operator in dict.fromkeys(result.problem.operator for result in shipped):
        if provenance := operator.provenance:
            caveat = f"; {provenance.caveat}" * bool(provenance.caveat)
            o.tell(f"{operator.vendor_type} is for CANN {provenance.cann}{caveat}.")
    if own := sum(result.problem.is_from_source for result in results):
        o.tell(f"{own} are of kernels from source, which --format patch ships.")
    if left:
        o.tell(f"--uncertain adds {left} more, whose gain is not established.")
    for line in coverage(results, shipped):
        o.tell(line)
    if results.selector:
        o.tell(sample_coverage(results.selector.family, shipped))
