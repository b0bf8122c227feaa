"""Times on other hardware, and with an edited kernel."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from autotune.core.result import Findings, Result
from autotune.core.spelling import microseconds
from autotune.views.figures.frames import framed, legend_below, time_axis
from autotune.views.figures.style import PALETTE, TUNED, VENDOR

_MOST_LABELLED = 18


def hardware(table: pd.DataFrame, about: Result | Sequence[Result]) -> Figure:
    results = Findings((about,) if isinstance(about, Result) else tuple(about))
    varied, chip = str(table.columns[0]), results[0].problem.chip
    figure = framed(f"Predicted time against {varied}, tuned again at each point", about, (12, 5.4))
    left, right = figure.subplots(1, 2, sharex=True)
    is_amount = pd.api.types.is_numeric_dtype(table[varied])
    table = table.sort_values(varied) if is_amount else table
    places = table[varied] if is_amount else table[varied].str.removeprefix("Ascend")
    line = "" if varied == "chip" else "-"
    _times(left, places, table, results.author, line)
    _against_stock(right, places, table, line)
    units = {p.name: f" ({p.unit})" for p in chip.parameters}
    for axes in (left, right):
        if is_amount:
            for own in {result.problem.chip.values[varied] for result in results}:
                axes.axvline(own, color="black", linestyle=":", linewidth=0.9, label="stock chip")
            axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.tick_params("x", labelrotation=60 if varied == "chip" else 0)
        axes.set_xlabel(varied + units.get(varied, "") * is_amount)
        axes.margins(x=0.08)
    handles = {h.get_label(): h for a in (left, right) for h in a.get_legend_handles_labels()[0]}
    legend_below(figure, list(handles.values()), columns=6)
    return figure


def _times(axes: Axes, places: pd.Series, table: pd.DataFrame, author: str, line: str) -> None:
    before, after = (table[f"{side}_predicted_us"].astype(float) for side in (author, "tuned"))
    axes.plot(places, before, "s" + line, color=VENDOR, markersize=9, label=author)
    axes.plot(places, after, "o" + line, color=TUNED, label="tuned")
    _annotate(axes, places, after, table["speedup"].map("{:.2f}x".format), -16)
    if len(failed := places[after.isna()]):
        floor = axes.get_xaxis_transform()
        axes.plot(failed, [0.04] * len(failed), "kx", transform=floor, label="cannot be tuned")
    time_axis(axes, [before, after])
    axes.set_title("Today's and the tuned time, with the speed-up")


def _against_stock(axes: Axes, places: pd.Series, table: pd.DataFrame, line: str) -> None:
    ratios, lows, highs = (table[n].astype(float) for n in ("time_against_stock", "low", "high"))
    axes.errorbar(places, ratios, [ratios - lows, highs - ratios], fmt="o" + line, color=TUNED)
    if (warned := table["warning"].notna()).any():
        style = {"markersize": 13, "fillstyle": "none", "color": PALETTE[4]}
        axes.plot(places[warned], ratios[warned], "D", label="see its warning", **style)  # type: ignore[arg-type]
    _annotate(axes, places, highs, ratios.map("{:.2f}".format), 12)
    axes.axhline(1, color="black", linewidth=0.8)
    time_axis(axes, [lows, highs], "times the stock chip's")
    axes.set_title("Tuned time against the stock chip, with its range")


def _annotate(
    axes: Axes, places: pd.Series, heights: pd.Series, texts: pd.Series, offset: float
) -> None:
    every = -(-len(places) // _MOST_LABELLED)
    for place, height, text in list(zip(places, heights, texts, strict=True))[::every]:
        if not pd.isna(height):
            where = {"textcoords": "offset points", "ha": "center", "size": 8}
            axes.annotate(text, (place, height), (0, offset), **where)  # type: ignore[arg-type]


def kernel(table: pd.DataFrame, result: Result) -> Figure:
    title = "Kernel what-ifs (predicted): hatched bars need a kernel edit, and are never exported"
    figure = framed(title, result, (10, 2.1 + 0.42 * len(table)))
    axes, edited = figure.subplots(), table["needs_kernel_edit"]
    names = table["what_if"] + ("\n" + table["variant"].astype("str")).where(edited, "")
    colours = (
        table["what_if"].map({result.problem.author: VENDOR, "tuned": TUNED}).fillna(PALETTE[1])
    )
    hatches = ["//" if edit else "" for edit in edited]
    bars = axes.barh(
        names, table["predicted_us"], 0.62, color=colours, hatch=hatches, edgecolor="white"
    )
    texts = [
        f"{microseconds(time_us)} µs" + (f", {gain:.2f}x over tuned" if edit else "")
        for time_us, gain, edit in zip(
            table["predicted_us"], table["speedup_over_tuned"], edited, strict=True
        )
    ]
    axes.bar_label(bars, texts, padding=4, size=8)
    axes.set(xlabel="predicted time (µs)", xlim=(0, table["predicted_us"].max() * 1.35))
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.grid(axis="x")
    meaning = "needs a kernel edit" if edited.any() else "no kernel edit applies to this case"
    key = Patch(facecolor=PALETTE[1], edgecolor="white", hatch="//", label=meaning)
    legend_below(figure, [key], columns=1)
    return figure
