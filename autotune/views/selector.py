"""A learned selector as text for a terminal."""

from collections.abc import Iterator

from autotune.selection.score import Scorecard
from autotune.selection.selector import Selection
from autotune.selection.words import in_words
from autotune.views.terminal import ShellLine, Shown, spaced

_WORTH_SHIPPING = 1.03


def selector_summary(selection: Selection, score: Scorecard, study: str) -> list[Shown]:
    commands: list[Shown] = ["Next:", *shipping(selection, study).values()]
    blocks = (
        [str(selection.family)],
        score_in_words(selection, score),
        commands * bool(selection.recipes),
    )
    return spaced(*blocks, in_words(selection))


def shipping(selection: Selection, study: str) -> dict[str, ShellLine]:
    is_patch = selection.family.example.is_from_source
    form, file = ("patch", "tuned.patch") if is_patch else ("cpp", "selector.h")
    command = ShellLine(["autotune", "export", study, "--format", form, "-o", file])
    return {f"Write the {'patch' if is_patch else 'header'}": command} if selection.recipes else {}


def score_in_words(selection: Selection, score: Scorecard) -> Iterator[str]:
    family, best = selection.family, f"{score.best_speedup:.2f}x"
    unseen = len(score.shapes) - score.seen
    shapes = f"{unseen} unseen shapes" + f" and {score.seen} that learning saw" * bool(score.seen)
    if not selection.recipes:
        ending = ", but no rule gains it safely" * (score.best_speedup >= _WORTH_SHIPPING)
        yield f"Nothing to gain: on {shapes}, tuning each alone gives a predicted {best}{ending}."
    else:
        low, high = score.speedup_range
        yield f"Predicted, on {shapes}:"
        yield f"  served      {score.served:.0%} of them"
        yield f"  speed-up    {score.speedup:.2f}x over all of them, range {low:.2f}-{high:.2f}"
        yield f"  gain kept   {score.kept:.0%} of the {best} from tuning each alone"
        if worst := score.worst:
            where = f", at {family.label(worst.place)}" if worst.speedup < 1 else ""
            yield f"  worst case  {worst.speedup:.3f}x{where}"
    if faulty := [each for each in score.shapes if each.is_faulty]:
        mended = sum(each.selected_us is not None for each in faulty)
        wrong = f"{family.example.whose} tiling is wrong on {len(faulty)}"
        yield f"  faults      {wrong}, and the selector mends {mended}"
