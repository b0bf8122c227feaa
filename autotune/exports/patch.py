"""The patches of a study, as one text for `patch -p1`."""

from collections.abc import Iterator, Mapping, Sequence

from autotune.core.patch import Patch
from autotune.core.result import Findings
from autotune.core.spelling import microseconds
from autotune.selection import words
from autotune.selection.score import Scorecard
from autotune.selection.selector import Selection, leaves
from cost_models.errors import AutotuneError
from operators.source.declaration import CHIP_KNOBS

_MOST_NAMED = 3
_NOISE = 1.03


def patch_export(results: Findings) -> str:
    """What comes before a diff is for the reader: patch and git apply pass over it."""
    return "".join(
        "".join(f"# {line}\n" for line in in_words(patch)) + patch.diff
        for patch in patches_of(results)
        if patch.diff
    )


def selector_export(selection: Selection, score: Scorecard, patch: Mapping[str, str] | None) -> str:
    if not selection.family.example.is_from_source:
        raise AutotuneError("a patch is for a kernel learned with --kernel: use --format cpp")
    if not patch:
        return ""
    if "reason" in patch:
        raise AutotuneError(f"this selector has no patch: {patch['reason']}")
    lines = [
        str(selection.family),
        f"Predicted on {len(score.shapes)} shapes: {score.speedup:.2f}x",
    ]
    lines += words.in_words(selection)
    if all(leaf for _, leaf in leaves(selection.tree)):
        lines.append(
            "A constant that it sets holds outside the family too, where nothing was checked."
        )
    lines += [f"Apply it in {patch['folder']}"] * (patch["folder"] != ".")
    return "".join(f"# {' '.join(line.split())}\n" for line in lines) + patch["diff"]


def patches_of(results: Findings) -> Sequence[Patch]:
    if results.patches:
        return results.patches
    if not results:
        raise AutotuneError("no case of this study was tuned, so there is nothing to patch")
    if any(result.problem.is_from_source for result in results):
        raise AutotuneError("this study was stopped before it chose a patch: run tune again")
    raise AutotuneError("a patch is for a kernel tuned with --kernel; for others use --format cpp")


def in_words(patch: Patch) -> Iterator[str]:
    if not patch.diff:
        yield f"{patch.kernel}: there is nothing to patch, since {patch.reason}."
        return
    before_us, after_us = patch.total_us
    changes = (
        f"at most {value} {name}" if name in CHIP_KNOBS else f"{name} = {value}"
        for name, value in patch.knobs.items()
    )
    cases = f"{len(patch.outcomes)} cases, weighted by count" if patch.outcomes[1:] else "1 case"
    gain = f", {before_us / after_us:.2f}x" if after_us else ""
    yield f"{patch.kernel}: {', '.join(changes)}".replace("ub_bytes", "bytes of UB")
    yield (
        f"{patch.basis.capitalize()} for {cases}: "
        f"{microseconds(before_us)} us -> {microseconds(after_us)} us{gain}"
    )
    if slower := [each for each in patch.outcomes if each.patched_us > each.baseline_us * _NOISE]:
        slower.sort(key=lambda each: each.baseline_us / each.patched_us)
        named = (f"{e.name} {e.baseline_us / e.patched_us:.2f}x" for e in slower[:_MOST_NAMED])
        yield f"It slows {len(slower)} of them: {', '.join(named)}"
    yield "It was checked on the shapes that were tuned, and on no others."
    if patch.folder != ".":
        yield f"It changes a file outside the kernel file's folder, so apply it in {patch.folder}"
