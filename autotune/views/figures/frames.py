"""What the figures about one case share: a title, a time axis and the two marked tilings."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from autotune.core.result import Findings, Result
from autotune.views.figures.style import PALETTE, drawable, plain_log_ticks

_SQUARE = {"marker": "s", "s": 110, "color": "white", "edgecolor": "black", "zorder": 4}
MARKS: Mapping[str, dict[str, Any]] = {
    "vendor": _SQUARE,
    "yours": _SQUARE,
    "tuned": {"marker": "*", "s": 190, "color": PALETTE[4], "edgecolor": "black", "zorder": 5},
}
_CHARACTERS_PER_INCH = 12
_LINEAR_SPAN = 10


def framed(
    title: str, about: Result | Sequence[Result], size_inches: tuple[float, float]
) -> Figure:
    lines = title, drawable(subject_of(about))
    width = int(size_inches[0] * _CHARACTERS_PER_INCH)
    figure = Figure(size_inches, layout="constrained")
    figure.suptitle("\n".join(textwrap.fill(line, width) for line in lines), fontsize=10.5)
    return figure


def subject_of(about: Result | Sequence[Result]) -> str:
    first, *others = [about] if isinstance(about, Result) else about
    if others:
        return f"{len(others) + 1} cases, weighted by count, on {Findings((first, *others)).chips}"
    is_named = first.name != first.problem.name and drawable(first.name) == first.name
    return f"{first.name}: " * is_named + str(first.problem)


def time_axis(axes: Axes, times_us: ArrayLike, text: str = "predicted time (µs)") -> None:
    """From 0 or, where that would flatten the short times, logarithmic."""
    times_us = np.asarray(times_us, float)
    known = times_us[~np.isnan(times_us)]
    if known.size and known.max() > _LINEAR_SPAN * known.min():
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis, known.min(), known.max())
    else:
        axes.axhline(0, linewidth=0).sticky_edges.y.append(0)
        axes.margins(y=0.12)
        axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel(text)
    axes.grid(axis="y")


def legend_below(figure: Figure, handles: Sequence[Any], columns: int) -> None:
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, labelspacing=0.9)
