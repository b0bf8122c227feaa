"""Studies of the same cases, side by side."""

from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from autotune.explore.studies import totals
from autotune.views.figures.style import MARKERS, PALETTE, drawable, plain_log_ticks, shortened

_MOST_ROWS = 30


def studies_figure(table: pd.DataFrame) -> Figure:
    """Tuned times, of the cases that take the longest in the first study."""
    sums = totals(table)
    times = table.pivot(index="name", columns="study", values="tuned_us")
    counts = table.drop_duplicates("name").set_index("name")["count"]
    shown = times.loc[(times[sums["study"][0]] * counts).nlargest(_MOST_ROWS).index]
    figure = Figure((11, 1.7 + 0.3 * len(shown) + 0.25 * len(sums)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    rows, ratios = np.arange(len(shown)), shown.div(shown[sums["study"][0]], axis="index")
    for total, colour, marker in zip(sums.itertuples(), cycle(PALETTE), cycle(MARKERS)):
        about = f"{total.study}, on {total.chip}: {total.time_against_first:.2f} in total"
        style = {"color": colour, "marker": marker, "linestyle": "", "alpha": 0.85}
        left.plot(shown[total.study], rows, label=" " + fill(drawable(about), 130), **style)
        right.plot(ratios[total.study], rows, **style)
    for axes, values, text in (
        (left, shown, "tuned time of one launch (µs)"),
        (right, ratios, "tuned time against the first study's"),
    ):
        low, high = values.min().min() / 1.2, values.max().max() * 1.2
        axes.hlines(rows, values.min(axis="columns"), values.max(axis="columns"), "#BBB", zorder=1)
        axes.set(xscale="log", xlim=(low, high), xlabel=text)
        plain_log_ticks(axes.xaxis, low, high)
        axes.grid(axis="x")
    left.set_yticks(rows, shortened(list(map(drawable, shown.index))))
    left.set_ylim(len(shown) - 0.4, -0.6)
    part = f", for the longest {len(shown)} of {len(times)} cases" * (len(times) > len(shown))
    basis = " and ".join(sorted(table["basis"].unique()))
    figure.suptitle(f"Tuned times in {len(sums)} studies ({basis}){part}", fontsize=12)
    figure.legend(loc="outside lower center")
    return figure
