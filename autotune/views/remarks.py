"""What a result's figures do not say, in words."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from autotune.core.problem import AnyTiling
from autotune.core.result import Coverage, Result, Verdict, changed_knobs
from autotune.core.spelling import counted, first_few, microseconds, spelled_change
from autotune.core.trial import Basis, Ground
from autotune.measure.accuracy import agreement
from autotune.search.judging import CLEAR_GAIN, LEAST_GAIN

MEANINGS = {
    Verdict.FASTER: f"it gains {CLEAR_GAIN:.2f}x or more, and {LEAST_GAIN:.2f}x or more at the "
    "low end of its range",
    Verdict.UNCERTAIN: "the gain is small, or may not hold on a card",
    Verdict.TIE: f"no tiling gains {LEAST_GAIN:.2f}x, so today's stays",
    Verdict.LIMITED: "today's tiling breaks your limits, and this is the best within them",
    Verdict.REPAIRED: "today's tiling is wrong or unsafe, so the gain is over its smallest repair",
    Verdict.UNSUPPORTED: "no tiling of this kernel computes the case",
}
COVERAGE = {
    Coverage.BOTH: "published card runs cover the data flows of today's tiling and the winner",
    Coverage.BASELINE: "published card runs cover today's data flow, but not the winner's",
    Coverage.TUNED: "published card runs cover the winner's data flow, but not today's",
    Coverage.NEITHER: "no published card run covers today's data flow or the winner's",
}
_MOST_FIELDS = 6


def baseline_name(result: Result) -> str:
    return "repair" if result.vendor_problem else result.problem.author


def changes(before: AnyTiling | None, after: AnyTiling | None) -> str:
    """A new template's knobs count only where they are set."""
    changed = changed_knobs(before, after).items() if before and after else ()
    return ", ".join(
        spelled_change(name, old, new)
        for name, (old, new) in changed
        if old is not None or new not in (0, 1)
    )


def repaired(faulty: AnyTiling, repair: AnyTiling) -> dict[str, tuple[Any, Any]]:
    """The knobs that a repair changes or, if it changes none, the fields."""
    if faulty.knobs and (knobs := changed_knobs(faulty, repair)):
        return {name: ends for name, ends in knobs.items() if ends[0] is not None}
    old, new = flat_fields(faulty), flat_fields(repair)
    return {name: (old.get(name, "-"), new[name]) for name in new if old.get(name) != new[name]}


def repair_in_words(faulty: AnyTiling | None, repair: AnyTiling) -> str:
    if faulty is None:
        return f"tiling key {repair.tiling_key}, block dim {repair.block_dim}"
    named = [
        spelled_change(name.rpartition(".")[2], *ends)
        for name, ends in repaired(faulty, repair).items()
    ]
    return first_few(named, _MOST_FIELDS)


def fault_and_repair(result: Result) -> Iterator[tuple[str, str]]:
    if flaw := result.vendor_problem:
        yield f"{result.problem.whose.removeprefix('the ')} tiling", flaw
        if result.baseline:
            yield "repair", repair_in_words(result.heuristic, result.baseline)


def cautions(result: Result, *, with_background: bool) -> Iterator[tuple[str, str]]:
    """By topic, what could change a decision to ship."""
    background = () if with_background else result.problem.operator.background_topics
    for topic, note in result.notes.items():
        if note != result.vendor_problem and topic not in background:
            yield topic, note
    if why := result.unreached:
        yield "direct launch only", why
    if disagreement := result.profile_disagreement:
        yield "the profile disagrees with the model", disagreement
    if result.numerics:
        yield "results depend on the tiling", _rounding(result.numerics)


def remarks(result: Result) -> Iterator[str]:
    """All that there is to say."""
    yield f"{result.problem}, {result.problem.l2} L2"
    said = *fault_and_repair(result), *cautions(result, with_background=True)
    yield from (f"{topic}: {note}" for topic, note in said)
    if result.baseline is None:
        yield f"no tiling of {result.problem.whose} kernel computes this case"
    if result.tuned != result.baseline and result.basis == Basis.PREDICTED:
        yield COVERAGE[result.silicon or Coverage.NEITHER]
    if result.depends_on:
        meanings = {each.name: each.meaning for each in result.problem.chip.parameters}
        name = result.depends_on.parameter
        yield f"the gain depends most on {name}" + f' ("{meanings.get(name)}")' * (name in meanings)
    if result.basis == Basis.MEASURED:
        yield against_prediction(result)
    if result.value_check:
        yield f"value check: {result.value_check}"
        space = counted(result.space_size, "tiling")
        yield f"{counted(len(result.trials), 'trial')} in a space of {space}"
    yield from (f"rejected: {count} {why}; {example}" for why, count, example in result.rejected)


def against_prediction(result: Result) -> str:
    pairs = result.compared_us
    error, right, apart = agreement([pairs])
    before, after = (result.trial_of(tiling) for tiling in (result.baseline, result.tuned))
    predicted = " -> ".join(microseconds(trial.emulated_us) for trial in (before, after) if trial)
    failures = sum(trial.is_barred_for(Ground.UNMEASURED) for trial in result.trials)
    return (
        f"the model gave {predicted} us; over {counted(len(pairs), 'measured tiling')} its median "
        f"error is {error:.1%}, and it ranks {right} of {counted(apart, 'pair')} right"
    ) + (f"; {failures} more failed to be measured" if failures else "")


def flat_fields(tiling: AnyTiling) -> dict[str, str]:
    launch = {"tiling key": tiling.tiling_key, "block dim": tiling.block_dim}
    return dict(_leaves({**launch, "workspace": tiling.workspace_bytes, **tiling.fields}))


def _leaves(fields: Mapping[str, Any], owner: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{owner}{name}.")
        elif isinstance(value, list):
            runs = ((each, len(list(run))) for each, run in groupby(value))
            parts = (f"{each} x{n}" if n > 2 else ", ".join([str(each)] * n) for each, n in runs)
            yield owner + name, ", ".join(parts)
        else:
            yield owner + name, str(value)


def _rounding(numerics: Mapping[str, Any]) -> str:
    def error(side: str, name: str) -> str:
        return "NaN" if numerics[side][name] is None else f"{numerics[side][name]:.1e}"

    errors = (f"{n} {error('baseline', n)} -> {error('tuned', n)}" for n in numerics["baseline"])
    return f"error against float64 on {numerics['case']}: {', '.join(errors)}"
