"""Where a profile's time goes, beside what its vector kernels could save."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autotune.core.spelling import microseconds, percent
from autotune.explain.triage import NextStep, Spending, Triage
from autotune.views.figures.style import PALETTE, VENDOR, drawable, shortened

_MOST_ROWS = 16
_ENGINES = {"vector": PALETTE[0], "cube": PALETTE[2], "communication": PALETTE[3]}
_STEPS = {
    NextStep.TUNE: ("could be saved: tune it here", PALETTE[4], "xx"),
    NextStep.KERNEL: ("could be saved: give its source with --kernel", PALETTE[1], "//"),
    NextStep.NOTHING: ("could be saved, but not worth it", PALETTE[5], ""),
}


def triage_figure(triage: Triage) -> Figure:
    longest = sorted(triage.operators, key=lambda each: -each.counted_us)[:_MOST_ROWS]
    savers = [each for each in triage.operators if each.saving_us][:_MOST_ROWS]
    figure = Figure((12.5 if savers else 8, 2.4 + 0.3 * len(longest)), layout="constrained")
    panels = figure.subplots(1, 1 + bool(savers), squeeze=False)[0]
    _shares(panels[0], longest, len(triage.operators))
    if savers:
        _savings(panels[1], savers)
    basis = "" if triage.chip_basis == "given" else f" ({triage.chip_basis})"
    title = f"Where {microseconds(triage.counted_us)} µs go, on {triage.chip.title}{basis}"
    figure.suptitle(drawable(title), fontsize=12)
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def _shares(axes: Axes, shown: Sequence[Spending], types: int) -> None:
    for engine in (*_ENGINES, "other"):
        own = {n: s for n, s in enumerate(shown) if engine == _drawn_as(s.engine)}
        if own:
            times_us = [each.counted_us for each in own.values()]
            bars = axes.barh(list(own), times_us, color=_ENGINES.get(engine, "black"), label=engine)
            axes.bar_label(bars, [percent(each.share) for each in own.values()], padding=3, size=8)
    part = f": the longest {len(shown)} of {types} types" if types > len(shown) else ""
    _frame(axes, shown, f"Time{part}", "measured µs; communication only where compute waits")


def _drawn_as(engine: str) -> str:
    return engine if engine in _ENGINES else "other"


def _savings(axes: Axes, shown: Sequence[Spending]) -> None:
    kept_us = [each.time_us - (each.saving_us or 0) for each in shown]
    axes.barh(range(len(shown)), kept_us, color=VENDOR, label="would remain")
    for step, (meaning, colour, hatch) in _STEPS.items():
        if rows := [n for n, each in enumerate(shown) if each.next is step]:
            savings_us, left = [shown[n].saving_us or 0 for n in rows], [kept_us[n] for n in rows]
            style = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
            bars = axes.barh(rows, savings_us, left=left, label=meaning, **style)  # type: ignore[arg-type]
            axes.bar_label(bars, [f"{microseconds(us)} µs" for us in savings_us], padding=3, size=8)
    _frame(axes, shown, "What vector kernels could save at most (predicted)", "measured µs")


def _frame(axes: Axes, shown: Sequence[Spending], title: str, unit: str) -> None:
    axes.set_yticks(range(len(shown)), shortened([drawable(each.type) for each in shown]))
    axes.set(title=title, xlabel=unit, ylim=(len(shown) - 0.4, -0.6))
    axes.set_xlim(0, axes.dataLim.x1 * 1.2 or 1)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.grid(axis="x")
