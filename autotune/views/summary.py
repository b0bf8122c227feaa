"""Results as text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from autotune.core.profiled import Profiled
from autotune.core.result import Coverage, Findings, Result, describe_changes
from autotune.core.spelling import counted, microseconds, percent, spelled_knobs
from autotune.core.trial import Basis, Ground
from autotune.exports.patch import in_words
from autotune.measure.accuracy import agreement

COVERAGE = {
    Coverage.BOTH: "runs on silicon cover the data flows of today's tiling and the winner",
    Coverage.BASELINE: "runs on silicon cover today's data flow, but not the winner's",
    Coverage.TUNED: "runs on silicon cover the winner's data flow, but not today's",
    Coverage.NEITHER: "no run on silicon covers today's data flow or the winner's",
}
_MOST_SAVERS = 10


def columns(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> list[str]:
    """Aligned lines, which are never wrapped or cut. `align` has a < or a > for each column."""
    table = [list(map(str, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if side == "<" else space + cell

    return ["  ".join(map(padded, row, widths, align)).rstrip() for row in table]


def summary(results: Findings, top: int = 0) -> str:
    lines = []
    if results:
        header = [
            "case",
            "chip",
            f"{results.author} us",
            "tuned us",
            "speed-up",
            "range",
            "x bound",
        ]
        header += ["basis", "verdict", "changed knobs"]
        heading, *rows = columns(header, map(_row, results), "<<>>>>><<<")
        lines.append(heading)
        for result, row in zip(results, rows, strict=True):
            details = [*remarks(result, brief=len(results) > 1), *_candidates(result, top)]
            lines += [row, *(f"    {line}" for line in details)]
        lines += ["", *_against_profile(results), *_totals(results)]
    return "\n".join(lines)


def _row(result: Result) -> list[str]:
    times = [microseconds(result.baseline_us), microseconds(result.tuned_us)]
    gain = ["-"] * 4
    if result.speedup and result.speedup_range and result.tuned_us:
        bound = result.tuned_us / result.bound_us
        spread = "{:.2f}-{:.2f}".format(*result.speedup_range)
        gain = [
            f"{result.speedup:.2f}x",
            spread,
            f"{bound:.1f}" if bound < 1000 else ">1000",
            result.basis,
        ]
    chip = result.problem.chip.title.removeprefix("Ascend")
    return [result.name, chip, *times, *gain, result.verdict, describe_changes(result)]


def remarks(result: Result, *, brief: bool = False) -> Iterator[str]:
    """What the figures do not say. `brief` keeps what could change a decision."""
    if not brief:
        yield f"{result.problem}, {result.problem.l2} L2"
    if flaw := result.vendor_problem:
        yield f"{result.problem.whose.removeprefix('the ')} tiling: {flaw}" + (
            "; its repair is timed" if result.baseline else ""
        )
    if result.baseline is None:
        yield f"no tiling of {result.problem.whose} kernel computes this case"
    yield from (f"{topic}: {note}" for topic, note in result.notes.items() if note != flaw)
    if result.tuned != result.baseline and result.basis == Basis.PREDICTED:
        yield COVERAGE[result.silicon or Coverage.NEITHER]
    if result.depends_on and not brief:
        yield f"the gain depends most on {result.depends_on.parameter}"
    if disagreement := result.profile_disagreement:
        yield f"the profile disagrees with the model: {disagreement}"
    if result.numerics:
        yield _rounding(result)
    if result.basis == Basis.MEASURED:
        yield _against_prediction(result)
    if not brief and result.value_check:
        yield f"value check: {result.value_check}"
        yield f"{len(result.trials)} trials in a space of {result.space_size:,} tilings"
        for reason, count, example in result.rejected:
            yield f"rejected: {count} {reason}; {example}"
    elif result.rejected:
        yield "rejected: " + ", ".join(f"{count} {reason}" for reason, count, _ in result.rejected)


def _rounding(result: Result) -> str:
    numerics = result.numerics or {}

    def error(side: str, name: str) -> str:
        return "NaN" if numerics[side][name] is None else f"{numerics[side][name]:.1e}"

    errors = (f"{n} {error('baseline', n)} -> {error('tuned', n)}" for n in numerics["baseline"])
    return (
        f"results depend on the tiling; error against float64 on {numerics['case']}: "
        + ", ".join(errors)
    )


def _against_prediction(result: Result) -> str:
    pairs = result.compared_us
    error, right, apart = agreement([pairs])
    before, after = (result.trial_of(tiling) for tiling in (result.baseline, result.tuned))
    predicted = " -> ".join(microseconds(trial.emulated_us) for trial in (before, after) if trial)
    failures = sum(trial.is_barred_for(Ground.UNMEASURED) for trial in result.trials)
    return (
        f"predicted {predicted} us; over {len(pairs)} measured tilings the model's median error is "
        f"{error:.1%}, and it ranks {right} of {apart} pairs right"
    ) + (f"; {failures} more failed to be measured" if failures else "")


def _candidates(result: Result, top: int) -> list[str]:
    """The vendor's trial, and then the best."""
    if not top or not result.trials:
        return []
    baseline, rows = result.trials[0], []
    ranks = {trial: rank for rank, trial in enumerate(result.ranked, 1)}
    for trial in dict.fromkeys([baseline, *result.ranked[:top]]):
        roles = [result.problem.author] * (trial is baseline) + ["tuned"] * (
            trial.tiling == result.tuned
        )
        times = trial.time_us(Basis.MEASURED), trial.emulated_us, trial.analytic_us
        knobs = spelled_knobs(trial.tiling.knobs or {})
        knobs += f" (cannot win: {trial.barred})" if trial.barred else ""
        rows.append([ranks[trial], ", ".join(roles), *map(microseconds, times), knobs])
    header = ["rank", "", "measured us", "emulated us", "analytic us", "knobs"]
    if result.basis == Basis.MEASURED:
        return columns(header, rows, "><>>><")
    return columns(header[:2] + header[3:], (row[:2] + row[3:] for row in rows), "><>><")


def _against_profile(results: Findings) -> Iterator[str]:
    def row(result: Result, profiled: Profiled) -> list[object]:
        baseline = result.trials[0]
        return [
            result.name,
            *map(microseconds, (profiled.launch_us, baseline.emulated_us)),
            profiled.block_dim or "-",
            (result.heuristic or baseline.tiling).block_dim,
            "disagrees" if result.profile_disagreement else "agrees",
        ]

    if rows := [row(result, result.profiled) for result in results.timed if result.profiled]:
        header = ["today's tiling", "profiled us", "predicted us", "profiled blocks", "blocks"]
        yield from [*columns([*header, "model"], rows, "<>>>><"), "", *profile_share(results)]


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


def _totals(results: Findings) -> Iterator[str]:
    reached, unreached = results.by_reach
    if len(results) > 1 and results.total_us[1]:
        yield ", ".join(f"{count} {verdict}" for verdict, count in results.verdicts.items())
        apart = f"Apart, {counted(len(unreached), 'case')} that only a direct launch reaches"
        for title, part in (
            (f"Total, weighted by count ({results.basis})", reached),
            (apart, unreached),
        ):
            before, after = part.total_us
            if after:
                times = " -> ".join(f"{microseconds(us)} us" for us in (before, after))
                yield f"{title}: {times}, {before / after:.2f}x"
        savers = [result for result in results.by_time_saved[:_MOST_SAVERS] if result.saved_us > 0]
        rows = [[r.name, r.count, microseconds(r.saved_us), r.verdict] for r in savers]
        if rows:
            yield from [
                "",
                *columns(["most time saved", "count", "us", "verdict"], rows, "<>><"),
                "",
            ]
    for patch in results.patches if len(results) > 1 else ():
        yield from (
            f"Patch for {line}" if n == 0 else f"    {line}"
            for n, line in enumerate(in_words(patch))
        )
    if Basis.PREDICTED in results.basis:
        yield "Predicted times come from an emulator, not from a card."
    yield "'x bound' is the tuned time over the bandwidth bound, which no tiling can beat."
