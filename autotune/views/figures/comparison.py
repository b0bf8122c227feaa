"""The vendor's cost against the tuned one, for one case or hundreds."""

from collections.abc import Sequence
from itertools import cycle
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autotune.core.result import Findings, Result
from autotune.views.figures.style import (
    MARKERS,
    PALETTE,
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
_PHONE_INCHES = 3.7
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 1}
_OPERATOR_COLOURS = (*PALETTE[2:6], "#5D3A9B", "#7A5C00", "#555555")
"""Not those of the commonest verdicts, which stand beside them."""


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
        left.legend(loc="upper left")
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
    listed = (left, right) if len(timed) <= _MOST_ROWS else (right,)
    handles = [handle for axes in listed for handle in axes.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def narrow_comparison(results: Findings) -> Figure:
    """For a phone: only the speed-ups, of the cases that save the most time."""
    shown = results.by_time_saved[:_TOP_SAVERS]
    figure = Figure((_PHONE_INCHES, 1.7 + 0.4 * len(shown)), layout="constrained")
    axes = figure.subplots()
    _speedups(axes, shown, results.basis)
    # Each name goes above its row, which leaves the whole width to the axis.
    for row, name in enumerate([label.get_text() for label in axes.get_yticklabels()]):
        axes.text(0.01, row - 0.27, name, transform=axes.get_yaxis_transform(), bbox=_BACKING)
    axes.set(yticks=[], ylim=(len(shown) - 0.5, -0.9))
    part = f"The {len(shown)} cases that save the most time, " * (len(results.timed) > len(shown))
    figure.suptitle(fill(drawable(f"{part}on {results.chips}"), 42), fontsize=10)
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _pairs(results: Sequence[Result]) -> np.ndarray:
    return np.array([(result.baseline_us, result.tuned_us) for result in results], float).T


def _times(axes: Axes, results: Sequence[Result], basis: str) -> None:
    """Paired dots: on a logarithmic axis, the length of a bar would mean nothing."""
    rows, (before, after) = np.arange(len(results)), _pairs(results)
    axes.hlines(rows, after, before, "#BBBBBB", linewidth=1.5)
    author = Findings(tuple(results)).author
    axes.scatter(
        before, rows, 55, "white", edgecolors=VENDOR, linewidths=1.6, label=author, zorder=2
    )
    axes.scatter(after, rows, 22, "black", label="tuned", zorder=3)
    for row, pair in enumerate(zip(before, after, strict=True)):
        ends = [(max(pair), 7, "left"), (min(pair), -7, "right")][: len(set(pair))]
        for time_us, offset, side in ends:
            text = f"{time_us:,.0f}" if time_us >= 100 else f"{time_us:.3g}"
            place = {"textcoords": "offset points", "ha": side, "va": "center", "size": 8}
            axes.annotate(text, (time_us, row), (offset, 0), **place)  # type: ignore[arg-type]
    low, high = min(before.min(), after.min()), max(before.max(), after.max())
    logarithmic = high > 8 * low
    if logarithmic:
        margin = (high / low) ** 0.13
        axes.set(xscale="log", xlim=(low / margin, high * margin))
        plain_log_ticks(axes.xaxis, low, high)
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
    ops = np.array([result.problem.op for result in results])
    for op, colour, marker in zip(sorted(set(ops)), cycle(_OPERATOR_COLOURS), cycle(MARKERS)):
        before, after = times[:, ops == op]
        style = {"alpha": 0.8, "linewidths": 0, "label": f" {drawable(op)}"}
        axes.scatter(before, after, 22, colour, marker=marker, **style)  # type: ignore[arg-type]
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, title="Every case")
    axes.set(
        xlabel=f"{Findings(tuple(results)).author}: {basis} time (µs)",
        ylabel=f"tuned: {basis} time (µs)",
    )
    for axis in (axes.xaxis, axes.yaxis):
        plain_log_ticks(axis, *ends)
    axes.grid()
