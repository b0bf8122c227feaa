"""An explanation as text for a terminal."""

from collections import defaultdict
from collections.abc import Sequence

from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.core.spelling import microseconds, spans, spelled_range
from autotune.explain.advice import Advice
from autotune.explain.anatomy import Anatomy
from autotune.explain.explanation import Explanation, vendor_flaw
from autotune.views.answer import PREDICTED
from autotune.views.remarks import remarks
from autotune.views.terminal import Shown, TextTable, spaced

_BAR_WIDTH = 24
_MOST_LOADS = 6
_FOOTNOTE = (
    f"{PREDICTED} Pipes are the slowest core's, and overlap. A loss is what removing that cause "
    "alone would save, so losses do not add up."
)


def problem_remarks(problem: Problem) -> list[str]:
    flaw, whose = vendor_flaw(problem), problem.whose.removeprefix("the ")
    repaired = [f"{whose} tiling: {flaw}; its repair is timed"] if flaw else []
    return [f"{problem}, {problem.l2} L2", *repaired]


def result_remarks(result: Result) -> list[str]:
    subject, *rest = remarks(result)
    if not result.speedup_range:
        return [subject, *rest]
    before, after = map(microseconds, (result.baseline_us, result.tuned_us))
    gain = f"{result.speedup or 1:.2f}x, range {spelled_range(result.speedup_range)}"
    verdict = f"verdict: {result.verdict}; {result.basis} {before} -> {after} us, {gain}"
    return [subject, verdict, *rest]


def as_text(explanation: Explanation, other: str, about: Sequence[Shown]) -> list[Shown]:
    """`other` is what to call the tiling that is not the baseline. `about` starts with the case."""
    own = explanation.baseline_name
    sides = dict(zip((own, other), explanation.sides, strict=True))
    before, after = (side.cost.time_us for side in explanation.sides)
    headline = (
        f"Predicted: {own} {microseconds(before)} us, {other} {microseconds(after)} us, "
        f"{before / after:.2f}x"
    )
    is_same = explanation.vendor.tiling == explanation.other.tiling
    distinct = {own: explanation.vendor} if is_same else sides
    warnings = (f"warning: {warning}" for warning in explanation.warnings)
    return spaced(
        [about[0], *warnings, headline],
        ["Why:", *(f"  {reason}" for reason in explanation.reasons(other))],
        about[1:],
        [_side_by_side(explanation, other)],
        _gains(explanation),
        *(_ub_map(name, side, explanation.problem.chip.ub_bytes) for name, side in sides.items()),
        *(_loads(name, side, explanation) for name, side in sides.items()),
        *(_advice(name, explanation.advice(side)) for name, side in distinct.items()),
        [_FOOTNOTE],
    )


def _side_by_side(explanation: Explanation, other: str) -> TextTable:
    rows: list[Sequence[str]] = []
    for title, section in explanation.sections.items():
        rows += [("", "", ""), (title, explanation.baseline_name, other)]
        rows += [(f"  {row.label}", row.vendor, row.other) for row in section]
    return TextTable(rows[1], rows[2:], "<>>")


def _gains(explanation: Explanation) -> list[Shown]:
    whole_us = explanation.saved_us
    rows = [
        [
            f"  {gain}",
            microseconds(gain.saved_us),
            f"{gain.saved_us / whole_us:.0%}" if whole_us else "-",
        ]
        for gain in explanation.gains
    ]
    header = ["Changes, one after another", "predicted us saved", "share"]
    return [TextTable(header, rows, "<>>")] if rows else []


def _advice(name: str, found: Sequence[Advice]) -> list[Shown]:
    header = [f"Advice, {name}", "saves up to (us)"]
    rows = [
        row
        for place, finding, cost_us in found
        for row in ([f"  {place}", microseconds(cost_us)], finding)
    ]
    return [TextTable(header, rows, "<>")] if found else []


def _ub_map(name: str, side: Anatomy, ub_bytes: int) -> list[Shown]:
    rows = [
        [f"  {buffer}", start, end - start, _bar(start / ub_bytes, end / ub_bytes)]
        for buffer, start, end in side.cost.buffers
        if end > start
    ]
    if not rows:
        return [f"UB map, {name}: no buffers"]
    return [TextTable([f"UB map, {name}", "start", "bytes", f"of {ub_bytes}"], rows, "<>><")]


def _loads(name: str, side: Anatomy, explanation: Explanation) -> list[Shown]:
    longest_us = max(max(each.core_us) for each in explanation.sides) or 1
    cores = defaultdict(list)
    for core, busy_us in enumerate(side.core_us):
        cores[float(f"{busy_us:.3g}")].append(core)
    times = sorted(cores, reverse=True)
    rows = [
        [
            f"  {spans(cores[time])}",
            microseconds(side.core_us[cores[time][0]]),
            _bar(0, time / longest_us),
        ]
        for time in times
    ]
    if len(rows) > _MOST_LOADS:
        between = sum(len(cores[time]) for time in times[_MOST_LOADS - 2 : -1])
        rows[_MOST_LOADS - 2 : -1] = [[f"  {between} more", "...", ""]]
    used = f"{len(side.core_us)} of {explanation.problem.chip.cores} cores"
    return [TextTable([f"Load per core, {name}", "predicted us", used], rows, "<><")]


def _bar(start: float, end: float) -> str:
    first = min(round(start * _BAR_WIDTH), _BAR_WIDTH - 1)
    length = max(min(round(end * _BAR_WIDTH), _BAR_WIDTH) - first, int(end > start))
    return ("." * first + "#" * length).ljust(_BAR_WIDTH, ".")
