"""Which knobs matter, and what time costs in cores, UB and workspace."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from autotune.core.result import Result
from autotune.views.figures.frames import MARKS, framed, legend_below, time_axis
from autotune.views.figures.style import PALETTE, TUNED, VENDOR, plain_log_ticks

_RESOURCES = (
    ("cores", 1, "vector cores"),
    ("ub_bytes", 2**10, "UB (KiB)"),
    ("workspace_bytes", 2**20, "user workspace (MiB)"),
)


def importance(table: pd.DataFrame, result: Result) -> Figure:
    model = "" if result.problem.is_from_source else ", analytic model"
    title = f"Which knobs matter (predicted{model})"
    figure = framed(title, result, (10, 1.9 + 0.32 * max(len(table), 2)))
    left, right = figure.subplots(1, 2, sharey=True)
    names = [f"{knob} = {value}" for knob, value in zip(table["knob"], table["tuned"], strict=True)]
    shares, slowdowns = table["importance"], table["predicted_slowdown"]
    bars = left.barh(names, shares.fillna(0), 0.6, color=TUNED)
    left.bar_label(bars, ["" if pd.isna(s) else f"{s:.0%}" for s in shares], padding=3, size=8)
    left.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    left.set_xlim(0, 1.1)
    right.axvline(1, color=VENDOR, linewidth=1)
    right.plot(slowdowns, range(len(names)), "o", color=PALETTE[1])
    for row, slowdown in enumerate(slowdowns):
        beside = {"xytext": (7, 0), "textcoords": "offset points", "va": "center", "size": 8}
        right.annotate(f"{slowdown:,.2f}x", (slowdown, row), **beside)
    high = max(slowdowns.max(), 1.5)
    right.set(xscale="log", xlim=(min(slowdowns.min(), 1) / high**0.05, high**1.2))
    plain_log_ticks(right.xaxis, 1, high, "x")
    for axes in (left, right):
        axes.grid(axis="x")
    left.set_ylim(len(table) - 0.3, -0.7)
    left.set_xlabel("importance over the template's space\n(PED-ANOVA share)")
    right.set_xlabel(
        "predicted slow-down at the worst value from half\nto double, or in the next best template"
    )
    return figure


def pareto(table: pd.DataFrame, result: Result) -> Figure:
    """A panel for each resource. Its line is the best time that a budget of it alone allows."""
    figure = framed(
        "Pareto front of predicted time against cores, UB and workspace", result, (12, 4.8)
    )
    front, rest = table[table["on_front"]], table[~table["on_front"]]
    panels = figure.subplots(1, len(_RESOURCES), sharey=True)
    for axes, (column, unit, name) in zip(panels, _RESOURCES, strict=True):
        best = front.groupby(column)["predicted_us"].min().cummin()
        axes.step(
            best.index / unit,
            best,
            where="post",
            color=TUNED,
            linewidth=1,
            label="best within the budget",
        )
        groups = [
            (front, {"label": "on the front", "color": TUNED, "s": 22, "zorder": 3}),
            (rest, {"label": "off the front", "color": VENDOR, "s": 22, "marker": "x"}),
            *(
                (table[table["mark"].str.contains(n, na=False)], {"label": n, **MARKS[n]})
                for n in (result.problem.author, "tuned")
            ),
        ]
        for rows, style in groups:
            axes.scatter(rows[column] / unit, rows["predicted_us"], **style)
        most = table[column].max() / unit
        axes.set(xlabel=name, xlim=(-0.06 * (most or 1), 1.06 * (most or 1)))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=column == "cores" or not most))
        axes.grid()
    time_axis(panels[0], table["predicted_us"])
    legend_below(figure, panels[0].get_legend_handles_labels()[0], columns=5)
    return figure
