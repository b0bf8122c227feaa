"""Times on other hardware, and with an edited kernel."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from autotune.core.result import Result
from autotune.core.spelling import microseconds
from autotune.views.figures.frames import framed, legend_below, time_axis
from autotune.views.figures.style import PALETTE, TUNED, VENDOR

_MOST_LABELLED = 12


def hardware(table: pd.DataFrame, result: Result) -> Figure:
    varied, chip = str(table.columns[0]), result.problem.chip
    figure = framed(f"Predicted time against {varied}, tuned again at each point", result, (9, 5))
    author = result.problem.author
    axes, named = figure.subplots(), varied == "chip"
    table = table if named else table.sort_values(varied)
    places = table[varied].str.removeprefix("Ascend") if named else table[varied]
    before, after = (table[f"{side}_predicted_us"].astype(float) for side in (author, "tuned"))
    line = "" if named else "-"
    axes.plot(places, before, "s" + line, color=VENDOR, markersize=9, label=author)
    axes.plot(places, after, "o" + line, color=TUNED, label="tuned")
    every = -(-len(table) // _MOST_LABELLED)
    for place, time_us, speedup in list(zip(places, after, table["speedup"], strict=True))[::every]:
        if not pd.isna(time_us):
            text, offset = f"{speedup:.2f}x", (0, -16)
            axes.annotate(
                text,
                (place, time_us),
                offset,
                textcoords="offset points",
                ha="center",
                size=8,
                backgroundcolor="white",
            )
    if len(failed := places[after.isna()]):
        floor = axes.get_xaxis_transform()
        axes.plot(failed, [0.04] * len(failed), "kx", transform=floor, label="cannot be tuned")
    units = {p.name: f" ({p.unit})" for p in chip.parameters}
    if not named:
        own = {**chip.to_record(), **{p.name: p.value for p in chip.parameters}}[varied]
        axes.axvline(own, color="black", linestyle=":", linewidth=0.9, label=chip.name)
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.set_xlabel(varied + units.get(varied, ""))
    axes.margins(x=0.08, y=0.12)
    time_axis(axes, [before, after])
    legend_below(figure, axes.get_legend_handles_labels()[0], columns=4)
    return figure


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
