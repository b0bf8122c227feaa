"""A profile's triage as text for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autotune.core.spelling import counted, microseconds, percent
from autotune.explain.triage import NextStep, Spending, Triage
from autotune.views.terminal import Shown, TextTable, spaced
from autotune.workloads.entries import one_line

STEPS = {NextStep.TUNE: "tune", NextStep.KERNEL: "--kernel", NextStep.NOTHING: "nothing"}
_MOST_ROWS = 12
_FOOTNOTE = (
    "Times and shares are measured. 'bytes' is the predicted time of reading each input and "
    "writing each output once, from a cold L2. 'room' is the measured time over that and the "
    "launches, and 'save' the difference. A tiling may not reach it, least of all where the vec "
    "pipe is busy."
)


def triage_text(
    triage: Triage, then: Sequence[Shown] = (), *, is_whole: bool = True
) -> list[Shown]:
    """`then` says what to do next. Unless `is_whole`, each table shows only its first rows."""
    tables = (_cut(table) if not is_whole else [table] for table in _tables(triage))
    return spaced(
        _headline(triage),
        then,
        *tables,
        (f"note: {note}" for note in triage.notes),
        [_FOOTNOTE] * any(each.headroom for each in triage.operators),
    )


def _cut(table: TextTable) -> list[Shown]:
    if (more := len(table.rows) - _MOST_ROWS) < 2:
        return [table]
    rest = f"and {more} more, which --json or a pipe shows"
    return [replace(table, rows=table.rows[:_MOST_ROWS]), rest]


def _headline(triage: Triage) -> Iterator[str]:
    launches = sum(each.launches for each in triage.operators)
    yield f"Measured: {microseconds(triage.total_us)} us in {counted(launches, 'launch')}."
    if any(each.engine == "communication" for each in triage.operators):
        exposed_us = max(triage.counted_us - triage.compute_us, 0)
        yield (
            f"Shares are of {microseconds(triage.counted_us)} us: "
            f"{microseconds(triage.compute_us)} of compute, and {microseconds(exposed_us)} of "
            "communication that it does not hide."
        )
    why = {
        "given": "",
        "inferred": f", inferred: {triage.clues.in_words}. --chip names another",
        "assumed": ", assumed, since the rows do not tell. --chip names another",
    }
    yield f"Chip: {triage.chip.title}{why[triage.chip_basis]}."
    if triage.saving_us:
        yield (
            f"Vector kernels could save a predicted {microseconds(triage.saving_us)} us at most, "
            f"{percent(triage.saving_us / triage.counted_us)} of the profile."
        )


def _tables(triage: Triage) -> Iterator[TextTable]:
    sized = [each for each in triage.operators if each.headroom]
    unsized = [each for each in triage.operators if each.bytes_unknown]
    others = [each for each in triage.operators if not (each.headroom or each.bytes_unknown)]
    times, use = ["count", "us", "share"], ["idle", "busiest", "next"]
    if sized:
        header = ["vector kernels", *times, "bytes us", "room", "save us", *use]
        rows = [[*_times(each), *_room(each), *_use(each)] for each in sized]
        yield TextTable(header, rows, "<>>>>>>>><", spare=["bytes us", "count", "idle"])
    if unsized:
        rows = [[*_times(each), *_use(each), each.bytes_unknown or ""] for each in unsized]
        header = ["bytes unknown", *times, *use, "because"]
        yield TextTable(header, rows, "<>>>>><<", spare=["count", "idle", "busiest"])
    if others:
        rows = [[*_times(each), one_line(each.engine)] for each in others]
        yield TextTable(["nothing to tune", *times, "runs as"], rows, "<>>><")


def _times(each: Spending) -> list[str]:
    return [
        one_line(each.type),
        f"{each.launches:,}",
        microseconds(each.time_us),
        percent(each.share),
    ]


def _room(each: Spending) -> list[str]:
    return [microseconds(each.bytes_us), f"{each.headroom:.1f}x", microseconds(each.saving_us)]


def _use(each: Spending) -> list[str]:
    idle = "-" if each.idle_cores is None else f"{each.idle_cores:.0%}"
    pipe = f"{each.busiest_pipe} {each.pipe_ratio:.0%}" if each.busiest_pipe else "-"
    return [idle, pipe, STEPS[each.next]]
