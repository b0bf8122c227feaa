"""An explanation as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from autotune.core.problem import Problem
from autotune.core.result import Result
from autotune.core.spelling import microseconds, spans
from autotune.explain.advice import Advice
from autotune.explain.anatomy import Anatomy
from autotune.explain.explanation import Explanation, vendor_flaw
from autotune.views.summary import columns, remarks

_BAR_WIDTH = 30
_MOST_LOADS = 6
_FOOTNOTE = """\
Predicted times come from an emulator, not from a card. Pipes are the slowest core's, and overlap.
A loss is what removing that cause alone would save, so losses do not add up."""


def problem_remarks(problem: Problem) -> list[str]:
    flaw, whose = vendor_flaw(problem), problem.whose.removeprefix("the ")
    repaired = [f"{whose} tiling: {flaw}; its repair is timed"] if flaw else []
    return [f"{problem}, {problem.l2} L2", *repaired]


def result_remarks(result: Result) -> list[str]:
    if not result.speedup_range:
        return list(remarks(result))
    before, after = map(microseconds, (result.baseline_us, result.tuned_us))
    gain = "{:.2f}x, range {:.2f}-{:.2f}".format(result.speedup or 1, *result.speedup_range)
    verdict = f"verdict: {result.verdict}; {result.basis} {before} -> {after} us, {gain}"
    return [*remarks(result), verdict]


def as_text(explanation: Explanation, other: str, about: Iterable[str] = ()) -> str:
    """`other` is what to call the tiling that is not the vendor's."""
    author = explanation.problem.author
    sides = dict(zip((author, other), explanation.sides, strict=True))
    before, after = (side.cost.time_us for side in explanation.sides)
    headline = (
        f"Predicted: {author} {microseconds(before)} us, {other} {microseconds(after)} us, "
        f"{before / after:.2f}x"
    )
    is_same = explanation.vendor.tiling == explanation.other.tiling
    distinct = {author: explanation.vendor} if is_same else sides
    warnings = (f"warning: {warning}" for warning in explanation.warnings)
    blocks = [
        [*about, *warnings, headline],
        _side_by_side(explanation, other),
        _gains(explanation),
        *(_ub_map(name, side, explanation.problem.chip.ub_bytes) for name, side in sides.items()),
        *(_loads(name, side, explanation) for name, side in sides.items()),
        *(_advice(name, explanation.advice(side)) for name, side in distinct.items()),
        [_FOOTNOTE],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _side_by_side(explanation: Explanation, other: str) -> list[str]:
    rows: list[Sequence[str]] = []
    for title, section in explanation.sections.items():
        rows += [("", "", ""), (title, explanation.problem.author, other)]
        rows += [(f"  {row.label}", row.vendor, row.other) for row in section]
    return columns(rows[1], rows[2:], "<>>")


def _gains(explanation: Explanation) -> list[str]:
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
    return columns(header, rows, "<>>") if rows else []


def _advice(name: str, found: Sequence[Advice]) -> list[str]:
    header = [f"Advice, {name}", "saves up to (us)", ""]
    rows = ([f"  {place}", microseconds(cost_us), finding] for place, finding, cost_us in found)
    return columns(header, rows, "<><") if found else []


def _ub_map(name: str, side: Anatomy, ub_bytes: int) -> list[str]:
    rows = [
        [f"  {buffer}", start, end - start, _bar(start / ub_bytes, end / ub_bytes)]
        for buffer, start, end in side.cost.buffers
        if end > start
    ]
    if not rows:
        return [f"UB map, {name}: no buffers"]
    return columns([f"UB map, {name}", "start", "bytes", f"of {ub_bytes}"], rows, "<>><")


def _loads(name: str, side: Anatomy, explanation: Explanation) -> list[str]:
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
    return columns([f"Load per core, {name}", "predicted us", used], rows, "<><")


def _bar(start: float, end: float) -> str:
    first = min(round(start * _BAR_WIDTH), _BAR_WIDTH - 1)
    length = max(min(round(end * _BAR_WIDTH), _BAR_WIDTH) - first, int(end > start))
    return ("." * first + "#" * length).ljust(_BAR_WIDTH, ".")
