"""The vendor's cost against the tuned one, for one case or hundreds."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autotune.core.result import Findings, Result
from autotune.views.figures.style import (
    TUNED,
    VENDOR,
    VERDICT_STYLES,
    drawable,
    labels,
    plain_log_ticks,
)
from cost_models.errors import AutotuneError

_MOST_ROWS = 36
_TITLES = {"vendor": "Vendor heuristic", "yours": "Your tiling", "baseline": "Today's tiling"}
_TOP_SAVERS = 24


def comparison(results: Findings) -> Figure:
    """A row for each case. Many cases become a scatter, beside those that save the most time."""
    timed, basis = results.by_time_saved, results.basis
    if not timed:
        raise AutotuneError("there is nothing to plot: no case of the study has a time")
    if len(timed) <= _MOST_ROWS:
        figure = Figure((11, 2.1 + 0.34 * max(len(timed), 2)), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        _times(left, timed, basis)
        _speedups(right, timed, basis)
        right.tick_params(labelleft=False)
    else:
        figure = Figure((13, 6.8), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        _scatter(left, timed, basis)
        _speedups(right, timed[:_TOP_SAVERS], basis)
        right.set_title(f"The {_TOP_SAVERS} cases that save the most time")
    reached, unreached = results.by_reach
    before, after = reached.total_us
    title = f"{_TITLES[results.author]} against tuned tiling ({basis})"
    if len(timed) > 1 and after:
        title += f": {len(reached.timed)} cases, {before / after:.2f}x in total, weighted by count"
    apart = f"; {len(unreached)} more, marked \N{DAGGER}, serve only a direct launch"
    where = f"on {results.chips}" + apart * bool(unreached)
    figure.suptitle(f"{title}\n{fill(drawable(where), 120)}", fontsize=12)
    entries = {
        n: h
        for axes in (left, right)
        for h, n in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))
    return figure


def _pairs(results: Sequence[Result]) -> np.ndarray:
    return np.array([(result.baseline_us, result.tuned_us) for result in results], float).T


def _times(axes: Axes, results: Sequence[Result], basis: str) -> None:
    rows, (before, after) = np.arange(len(results)), _pairs(results)
    for offset, times, colour, name in (
        (-0.2, before, VENDOR, Findings(tuple(results)).author),
        (0.2, after, TUNED, "tuned"),
    ):
        bars = axes.barh(rows + offset, times, 0.38, color=colour, label=name)
        texts = [f"{time:,.0f}" if time >= 100 else f"{time:.3g}" for time in times]
        axes.bar_label(bars, texts, padding=3, fontsize=7.5)
    low, high = min(before.min(), after.min()), max(before.max(), after.max())
    logarithmic = high > 30 * low
    if logarithmic:
        axes.set(xscale="log", xlim=(low / 2, high * (high / low) ** 0.12))
        plain_log_ticks(axes.xaxis, low / 2, high)
    else:
        axes.set_xlim(0, high * 1.12)
    axes.set_xlabel(f"{basis} time of one launch (µs{', log scale' if logarithmic else ''})")
    axes.grid(axis="x")


def _speedups(axes: Axes, results: Sequence[Result], basis: str) -> None:
    gains = np.array([result.speedup for result in results], float)
    lows, highs = np.array([result.speedup_range for result in results], float).T
    for verdict, (colour, marker) in VERDICT_STYLES.items():
        if rows := [n for n, result in enumerate(results) if result.verdict == verdict]:
            axes.hlines(rows, lows[rows], highs[rows], colour, linewidth=1.5)
            axes.scatter(gains[rows], rows, 28, colour, marker=marker, label=verdict, zorder=3)
    for row, result in enumerate(results):
        text = f"{gains[row]:.2f}x" + (f" {result.basis}" if result.basis != basis else "")
        axes.annotate(
            text, (highs[row], row), (6, 0), textcoords="offset points", va="center", size=8
        )
    low, high = min(lows.min(), 1) / 1.05, max(highs.max(), 1.3)
    axes.set(xscale="log", xlim=(low, high * (high / low) ** 0.25), ylim=(len(results) - 0.4, -0.6))
    plain_log_ticks(axes.xaxis, low, high, "x")
    axes.axvline(1, color="black", linewidth=0.8)
    marks = (" \N{DAGGER}" * bool(result.unreached) for result in results)
    axes.set_yticks(range(len(results)), list(map(str.__add__, labels(results), marks)))
    axes.set_xlabel(f"{basis} speed-up, with its range")
    axes.grid(axis="x")


def _scatter(axes: Axes, results: Sequence[Result], basis: str) -> None:
    times = _pairs(results)
    ends = np.array([times.min() / 1.5, times.max() * 1.5])
    for factor, line in ((1, "-"), (2, "--"), (10, ":")):
        name = "no gain" if factor == 1 else f"{factor}x"
        axes.plot(ends, ends / factor, line, color="#555555", linewidth=0.8, label=name)
    for verdict, (colour, marker) in VERDICT_STYLES.items():
        if rows := [n for n, result in enumerate(results) if result.verdict == verdict]:
            before, after = times[:, rows]
            axes.scatter(
                before, after, 20, colour, marker=marker, alpha=0.8, linewidths=0, label=verdict
            )
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, title="Every case")
    axes.set(
        xlabel=f"{Findings(tuple(results)).author}: {basis} time (µs)",
        ylabel=f"tuned: {basis} time (µs)",
    )
    for axis in (axes.xaxis, axes.yaxis):
        plain_log_ticks(axis, *ends)
    axes.grid()
