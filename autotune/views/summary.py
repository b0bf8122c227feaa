"""A study's results for a terminal, with the answer first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from autotune.core.profiled import Profiled
from autotune.core.result import Findings, Result, Verdict
from autotune.core.spelling import counted, first_few, microseconds, spelled_knobs, spelled_range
from autotune.core.trial import Basis
from autotune.views.answer import answer, next_commands, tally
from autotune.views.remarks import baseline_name, cautions, changes, fault_and_repair
from autotune.views.terminal import Shown, TextTable, spaced

_TOP_CASES, _MOST_CASES, _MOST_NAMED = 10, 16, 3


def summary(results: Findings, study: str, top: int = 0, *, is_whole: bool = True) -> list[Shown]:
    """Unless `is_whole`, a large study shows only the cases that save the most time."""
    if not results:
        return []
    is_cut = not is_whole and len(results) > _MOST_CASES
    shown = sorted(results, key=_rank)[:_TOP_CASES] if is_cut else list(results)
    lines = [
        [heading * (not number), line]
        for heading, lines in answer(results).items()
        for number, line in enumerate(lines)
    ]
    commands = list(next_commands(results, study).values())
    return spaced(
        [_subject(results)],
        [TextTable((), lines, "<<")],
        ["Next:", *commands] if commands else [],
        _cases(results, shown) if len(results) > 1 else [],
        _against_profile(shown),
        _notes(results, shown, is_whole=is_whole),
        *(_candidates(result, top) for result in shown),
    )


def _subject(results: Findings) -> str:
    if len(results) > 1:
        return f"{len(results):,} cases on {results.chips}"
    name, problem = results[0].name, results[0].problem
    return f"{name}: " * (name != problem.name) + f"{problem}, {problem.l2} L2"


def _rank(result: Result) -> tuple[bool, float]:
    return result.verdict == Verdict.TIE, -result.saved_us


def _cases(results: Findings, shown: Sequence[Result]) -> Iterator[Shown]:
    rows: list[Sequence[object] | str] = []
    for result in shown:
        rows.append(_row(result))
        rows += (f"{topic}: {text}" for topic, text in fault_and_repair(result))
        if changed := changes(result.baseline, result.tuned):
            rows.append("tuned: " * bool(result.vendor_problem) + changed)
    header = ["case", "chip", "count", f"{results.author} us", "tuned us", "saved us", "speed-up"]
    spare = ["basis"] * (len({result.basis for result in results.timed}) < 2)
    spare += ["chip", "count", "saved us", "tuned us", f"{results.author} us"]
    names = {result.name for result in shown}
    if rest := [result for result in results if result.name not in names]:
        yield f"The {len(shown)} that save the most time:"
    yield TextTable([*header, "range", "basis", "verdict"], rows, "<<>>>>>><<", spare)
    if rest:
        yield f"and {len(rest):,} more: {tally(rest)}."
        yield "results.csv has them all, and so has this output when it is piped."


def _row(result: Result) -> list[str]:
    gain = ["-"] * 4
    if result.speedup and result.speedup_range:
        spread = spelled_range(result.speedup_range)
        gain = [microseconds(result.saved_us), f"{result.speedup:.2f}x", spread, result.basis]
    chip = result.problem.chip.title.removeprefix("Ascend")
    times = map(microseconds, (result.baseline_us, result.tuned_us))
    return [result.name, chip, f"{result.count:,}", *times, *gain, result.verdict]


def _notes(results: Findings, shown: Sequence[Result], *, is_whole: bool) -> Iterator[str]:
    """Cases with the same note share it. Unless `is_whole`, the first stands for its topic."""
    is_alone, notes = len(results) == 1, defaultdict(list)
    for result in shown:
        rejected = [
            f"{count} {why}" + f"; {example}" * is_alone for why, count, example in result.rejected
        ]
        said = cautions(result, with_background=is_whole)
        for topic, text in [*said, *(("rejected", each) for each in rejected)]:
            notes[topic, text * (is_whole or is_alone)].append((result.name, text))
    for (topic, _), members in sorted(notes.items(), key=lambda each: each[0][0]):
        text = members[0][1]
        same = [name for name, own in members if own == text]
        who, named = first_few(same, _MOST_NAMED), set(same)
        if alike := list(dict.fromkeys(name for name, _ in members if name not in named)):
            who += f"; much the same for {first_few(alike, _MOST_NAMED)}"
        yield f"{topic}: {text}" + f" ({who})" * (not is_alone)


def _candidates(result: Result, top: int) -> Iterator[Shown]:
    """The baseline's trial, and then the best."""
    if not top or not result.trials:
        return
    baseline, rows = result.trials[0], []
    ranks = {trial: rank for rank, trial in enumerate(result.ranked, 1)}
    skipped = result.basis != Basis.MEASURED
    for trial in dict.fromkeys([baseline, *result.ranked[:top]]):
        roles = {baseline_name(result): trial is baseline, "tuned": trial.tiling == result.tuned}
        times = trial.time_us(Basis.MEASURED), trial.emulated_us, trial.analytic_us
        knobs = changes(baseline.tiling, trial.tiling) or spelled_knobs(trial.tiling.knobs or {})
        knobs += f" (cannot win: {trial.barred})" if trial.barred else ""
        role = ", ".join(filter(roles.get, roles))
        rows.append([ranks[trial], role, *map(microseconds, times[skipped:]), knobs])
    titles = ["measured us", "emulated us", "analytic us"][skipped:]
    yield f"The best of {counted(len(result.trials), 'trial')} for {result.name}:"
    yield TextTable(["rank", "", *titles, "knobs"], rows, f"><{'>' * len(titles)}<")


def _against_profile(shown: Sequence[Result]) -> Iterator[Shown]:
    def row(result: Result, profiled: Profiled) -> list[object]:
        baseline = result.trials[0]
        return [
            result.name,
            *map(microseconds, (profiled.launch_us, baseline.emulated_us)),
            profiled.block_dim or "-",
            (result.heuristic or baseline.tiling).block_dim,
            "disagrees" if result.profile_disagreement else "agrees",
        ]

    if rows := [row(r, r.profiled) for r in shown if r.profiled and r.speedup]:
        header = ["today's tiling", "profiled us", "predicted us", "profiled blocks", "blocks"]
        yield TextTable([*header, "model"], rows, "<>>>><")
