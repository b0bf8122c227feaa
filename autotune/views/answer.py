"""What a study comes to: what to ship, what that gains, how sure it is, and what to run next."""

from collections.abc import Iterator, Sequence

from autotune.core.result import Coverage, Findings, Result, Verdict
from autotune.core.spelling import counted, microseconds, percent, spelled_range
from autotune.core.trial import Basis
from autotune.exports.formats import Format
from autotune.exports.patch import in_words
from autotune.measure.accuracy import agreement
from autotune.views.remarks import (
    COVERAGE,
    MEANINGS,
    against_prediction,
    baseline_name,
    changes,
    fault_and_repair,
)
from autotune.views.terminal import ShellLine

PREDICTED = "Predicted times come from an emulator, not from a card."
_NOTABLE_SHARE = 0.1


def answer(results: Findings) -> dict[str, list[str]]:
    """Sentences under each heading that has any."""
    is_alone = len(results) == 1
    parts = {
        "Ship": _ship(results),
        "Gain": _gain_of(results[0]) if is_alone else _total_gain(results),
        "Profile": profile_share(results),
        "How sure": _sureness_of(results[0]) if is_alone else _total_sureness(results),
        "Not counted": _not_counted(results),
    }
    return {heading: lines for heading, part in parts.items() if (lines := list(part))}


def next_commands(results: Findings, study: str) -> dict[str, ShellLine]:
    """By what each is for."""
    study = "./" * study.startswith("-") + study
    found: dict[str, Sequence[str]] = {}
    if Format.CPP.held(results):
        found["Write the header"] = "export", study, "--format", "cpp", "-o", "tuned_tilings.h"
    if any(patch.diff for patch in results.patches):
        found["Write the patch"] = "export", study, "--format", "patch", "-o", "tuned.patch"
    if any(_is_worth_measuring(result) for result in results):
        found["Time it on a card"] = "measure", study, "--kit", "kit"
    if best := results.by_time_saved[:1]:
        name = best[0].name
        case = [f"--case={name}"] if name.startswith("-") else ["--case", name]
        found["See why"] = "explain", study, *case * (len(results) > 1)
    return {purpose: ShellLine(["autotune", *words]) for purpose, words in found.items()}


def _is_worth_measuring(result: Result) -> bool:
    is_open = result.verdict == Verdict.UNCERTAIN and result.basis == Basis.PREDICTED
    return is_open and not result.problem.is_from_source


def tally(results: Sequence[Result]) -> str:
    return ", ".join(f"{n} {verdict}" for verdict, n in Findings(tuple(results)).verdicts.items())


def _ship(results: Findings) -> Iterator[str]:
    built_in = [result for result in results if not result.problem.is_from_source]
    shipped = Format.CPP.held(built_in)
    for patch in results.patches:
        first, *rest = in_words(patch)
        yield f"A patch for {first}" if patch.diff else first
        yield from rest if len(results) > 1 else rest[1:]
    if len(results) == 1 and built_in:
        yield _ship_one(built_in[0])
    elif built_in:
        kept = [result for result in built_in if not result.replaces_vendor()]
        nothing = "No tiling of a built-in operator." if results.patches else "No tiling."
        yield (
            f"{counted(len(shipped), 'tiling')}: {tally(shipped)}." if shipped else nothing
        ) + f" {counted(len(kept), 'case')} left as today: {tally(kept)}." * bool(kept)
    if not built_in and not results.patches:
        yield "Nothing." if results else "Nothing: no case was tuned."
    if len(results) == 1:
        yield from (f"{topic.capitalize()}: {text}" for topic, text in fault_and_repair(results[0]))


def _ship_one(result: Result) -> str:
    changed = changes(result.baseline, result.tuned)
    if result.replaces_vendor():
        return f"The tuned tiling: {changed}" if changed else "The repair."
    if result.verdict == Verdict.UNCERTAIN:
        return f"Nothing yet. Exporting with --uncertain ships: {changed}"
    if result.baseline:
        return f"Nothing: keep {result.problem.whose} tiling."
    return f"Nothing: no tiling of {result.problem.whose} kernel computes this case."


def _gain_of(result: Result) -> Iterator[str]:
    if result.speedup:
        before, after = map(microseconds, (result.baseline_us, result.tuned_us))
        yield (
            f"{result.speedup:.2f}x {result.basis}: {baseline_name(result)} {before} us, "
            f"tuned {after} us."
        )
        if result.count > 1 and result.saved_us:
            yield f"Over {result.count:,} launches that saves {microseconds(result.saved_us)} us."


def _sureness_of(result: Result) -> Iterator[str]:
    spread = f" (range {spelled_range(ends)})" if (ends := result.speedup_range) else ""
    yield f"{result.verdict}{spread}: {MEANINGS[result.verdict]}."
    if result.basis == Basis.MEASURED:
        yield _sentence(against_prediction(result))
    elif result.speedup:
        covered = _sentence(COVERAGE[result.silicon or Coverage.NEITHER])
        yield PREDICTED + f" {covered}" * (result.tuned != result.baseline)
    if result.value_check and result.tuned != result.heuristic:
        yield f"Value check: {result.value_check}."


def _total_gain(results: Findings) -> Iterator[str]:
    reached = Findings(tuple(results.by_reach[0].timed))
    before_us, after_us = reached.total_us
    if not after_us:
        return
    saved_us = before_us - after_us
    yield (
        f"{before_us / after_us:.2f}x in total, weighted by count ({reached.basis}): it "
        f"{'saves' if saved_us >= 0 else 'adds'} {microseconds(abs(saved_us))} us, "
        f"{percent(abs(saved_us) / before_us)} of the {microseconds(before_us)} us that "
        f"the launches of {counted(len(reached), 'case')} take today."
    )
    if saved_us and results.patches:
        yield "That is with each shape's own best setting, which one patch may not reach."
    if shaky := [result for result in reached if result.verdict == Verdict.UNCERTAIN]:
        shaky_us = microseconds(sum(result.saved_us for result in shaky))
        yield f"Of that, {shaky_us} us is from {counted(len(shaky), 'uncertain case')}."
    same = Findings(tuple(result for result in reached if not result.saved_us))
    same_us = same.total_us[0]
    if saved_us and same_us > _NOTABLE_SHARE * before_us:
        largest = max(same, key=lambda result: result.count * (result.baseline_us or 0))
        who = largest.name + f" and {len(same) - 1} more" * (len(same) > 1)
        yield (
            f"{percent(same_us / before_us)} of that total does not change ({who}). The other "
            f"cases gain {(before_us - same_us) / (after_us - same_us):.2f}x."
        )


def _gain_that_ships(results: Findings) -> Iterator[str]:
    """A kernel from source ships one patch, and not each shape's best."""
    before_us = (reached := results.by_reach[0]).total_us[0]
    patched = {patch.kernel for patch in results.patches}
    tilings = [r for r in reached.timed if r.replaces_vendor() and r.problem.op not in patched]
    patches = [patch.total_us for patch in results.patches if patch.diff]
    saved_us = sum(r.saved_us for r in tilings) + sum(before - after for before, after in patches)
    if patches:  # A range is that of a shape's own best setting, so a patch has none.
        yield f"What ships gains {before_us / (before_us - saved_us):.2f}x in total."
    elif tilings:
        least_us = sum(
            result.count * (result.baseline_us or 0) * (1 - 1 / result.speedup_range[0])
            for result in tilings
            if result.speedup_range
        )
        yield (
            f"What ships gains {before_us / (before_us - saved_us):.2f}x in total, and "
            f"{before_us / (before_us - least_us):.2f}x at the low end of every range."
        )


def _total_sureness(results: Findings) -> Iterator[str]:
    yield from _gain_that_ships(results)
    predicted = [result for result in results.timed if result.basis == Basis.PREDICTED]
    if changed := [result for result in predicted if result.tuned != result.baseline]:
        covered = sum(result.silicon == Coverage.BOTH for result in changed)
        yield (
            f"{PREDICTED} Published card runs cover the data flows of both tilings for {covered} "
            f"of {counted(len(changed), 'changed case')}."
        )
    elif predicted:
        yield PREDICTED
    if any(pairs := [result.compared_us for result in results]):
        yield f"The model against every measured tiling: {agreement(pairs)}."


def _not_counted(results: Findings) -> Iterator[str]:
    def amount(launches: Sequence[int]) -> str:
        return f"{counted(len(launches), 'case')} ({counted(sum(launches), 'launch')})"

    if results.failed:
        yield f"{amount([each.launches for each in results.failed])} that could not be tuned."
    if len(results) == 1:
        return
    if untimed := [result.count for result in results if not result.speedup]:
        yield f"{amount(untimed)} that no tiling computes."
    apart = Findings(tuple(results.by_reach[1].timed))
    if apart:
        before_us, after_us = apart.total_us
        yield (
            f"{amount([result.count for result in apart])} that only a direct launch reaches: "
            f"{microseconds(before_us)} us -> {microseconds(after_us)} us, "
            f"{before_us / after_us:.2f}x."
        )


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def profile_share(results: Findings) -> Iterator[str]:
    if not (gain := results.profile_gain):
        return

    def amount(time_us: float) -> str:
        return f"{microseconds(time_us)} us, {percent(time_us / gain.whole_us)}"

    yield (
        f"Of the whole profile's measured {microseconds(gain.whole_us)} us, the tuned rows take "
        f"{amount(gain.covered_us)}. The {results.basis} saving is {amount(gain.saved_us)}."
    )
    if gain.each_best_us > 1.01 * gain.saved_us:
        yield f"Each shape's best tiling, not one patch, saves {amount(gain.each_best_us)}."
    if doubted := sum(result.is_doubted for result in results):
        yield (
            f"That leaves out {counted(doubted, 'case')} where the profile disagrees with the model"
            + f" ({amount(gain.doubted_us)})" * bool(gain.doubted_us)
            + "."
        )
