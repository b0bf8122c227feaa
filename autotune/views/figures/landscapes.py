"""The time over one knob as a line, or over two as a map. Illegal regions are hatched."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PatchCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from autotune.core.result import Result
from autotune.core.spelling import microseconds
from autotune.explore.start import marked
from autotune.views.figures.frames import MARKS, framed, legend_below, time_axis
from autotune.views.figures.style import TUNED, plain_log_ticks

_HATCHES = ("///", "...", "\\\\\\", "xxx")
_ILLEGAL: dict[str, Any] = {"facecolor": "#F4F4F4", "edgecolor": "#B0B0B0", "linewidth": 0}
_AMOUNT = re.compile(r"(\d+)")
_LEGEND_WIDTH = 58
_MOST_TICKS = 16
_WIDEST_SCALE = 8
"""Times beyond this multiple of the best share one colour, so that the valley keeps its detail."""
_TIME = "predicted time (µs)"


def landscape(table: pd.DataFrame, result: Result) -> Figure:
    knobs, around = list(table.columns[:-3]), table.attrs.get("around", "tuned")
    template = marked(result)[around].knobs["template"]
    over = " and ".join(knobs)
    subject = "" if result.problem.is_from_source else f" of the {template} template (analytic)"
    title = f"Predicted time{subject} over {over}; other knobs as {around}"
    figure = framed(title, result, (9, 6.4 if len(knobs) == 2 else 5))
    axes = figure.subplots()
    # Knob values are spread unevenly, so each takes one step along its axis.
    places = table[knobs].rank(method="dense").to_numpy(int) - 1
    for knob, axis in zip(knobs, (axes.xaxis, axes.yaxis), strict=False):
        _ticks(axis, knob, np.unique(table[knob]))
    times_us = table["predicted_us"].to_numpy()
    if len(knobs) == 2:
        _map(figure, axes, places, times_us)
        points = places.astype(float)
    else:
        axes.plot(places[:, 0], times_us, ".-", color=TUNED)
        axes.set_xlim(-0.5, len(table) - 0.5)
        time_axis(axes, times_us, _TIME)
        points = np.column_stack([places[:, 0], times_us])
    marks = list(_marks(axes, table, result, knobs, points))
    legend_below(figure, [*marks, *_hatch_illegal(axes, table["broken_rule"], places)], columns=2)
    return figure


def _ticks(axis: Axis, knob: str, values: np.ndarray) -> None:
    shown = range(0, len(values), -(-len(values) // _MOST_TICKS))
    tilt = 45 if values[-1] > 9999 and axis.axis_name == "x" else 0  # type: ignore[attr-defined]
    axis.set_ticks(shown, [str(values[place]) for place in shown], rotation=tilt)
    axis.set_label_text(knob + (" (uneven steps)" if len(set(np.diff(values))) > 1 else ""))


def _map(figure: Figure, axes: Axes, places: np.ndarray, times_us: np.ndarray) -> None:
    grid = np.full(places.max(axis=0)[::-1] + 1, np.nan)
    grid[places[:, 1], places[:, 0]] = times_us
    legal = times_us[~np.isnan(times_us)]
    low, worst = (legal.min(), legal.max()) if legal.size else (1, 1)
    high = np.clip(worst, low * 1.05, low * _WIDEST_SCALE)
    image = axes.imshow(
        grid, "viridis_r", LogNorm(low, high), aspect="auto", origin="lower", interpolation="none"
    )
    if legal.size:
        bar = figure.colorbar(image, label=_TIME, extend="max" if worst > high else "neither")
        plain_log_ticks(bar.ax.yaxis, low, high)
        if high < 2 * low:
            bar.set_ticks([float(f"{tick:.3g}") for tick in np.geomspace(low, high, 7)[1:-1]])


def _marks(
    axes: Axes, table: pd.DataFrame, result: Result, knobs: list[str], points: np.ndarray
) -> Iterator[Any]:
    """A tiling whose other knobs differ is only projected here, so it comes with its own time."""
    marks = marked(result)
    centre = marks[table.attrs.get("around", "tuned")].knobs
    for name, mark in marks.items():
        problem = result.problem
        time_us = (
            mark.emulated_us if problem.is_from_source else problem.estimate(mark.tiling).time_us
        )
        at = points[[name in str(text) for text in table["mark"]]]
        differing = [
            n for n, value in mark.knobs.items() if n not in knobs and centre.get(n) != value
        ]
        if "template" in differing:
            aside = f", not shown: its template is {mark.knobs['template']}"
        elif not len(at):
            aside = ", outside this range"
        else:
            aside = ", with other knobs that differ" if differing else ""
        if len(knobs) == 1:
            at[:, 1] = time_us
        label = f"{name}: {microseconds(time_us)} µs{aside}"
        yield axes.scatter(at[:, 0], at[:, 1], label=label, clip_on=False, **MARKS[name])


def _hatch_illegal(axes: Axes, broken: "pd.Series[Any]", places: np.ndarray) -> Iterator[Patch]:
    """One pattern for each of the commonest rules."""
    rules = [_AMOUNT.sub("0", text) if isinstance(text, str) else "" for text in broken]
    common = [rule for rule, _ in Counter(filter(None, rules)).most_common()]
    named = common if len(common) <= len(_HATCHES) else common[: len(_HATCHES) - 1]
    groups = {_in_common(broken[np.isin(rules, [rule])]): [rule] for rule in named}
    if rest := common[len(named) :]:
        groups["illegal: other rules"] = rest
    flat = places.shape[1] == 1
    for (name, members), hatch in zip(groups.items(), _HATCHES, strict=False):
        cells = [
            Rectangle((place[0] - 0.5, 0 if flat else place[1] - 0.5), 1, 1)
            for place in places[np.isin(rules, members)]
        ]
        transform = axes.get_xaxis_transform() if flat else axes.transData
        region = PatchCollection(cells, hatch=hatch, transform=transform, zorder=0.9, **_ILLEGAL)
        axes.add_collection(region, autolim=False)
        yield Patch(hatch=hatch, label=name, **_ILLEGAL)


def _in_common(messages: Iterable[str]) -> str:
    """Messages of one rule as one, with the range of each amount that differs among them."""

    def merged(versions: Sequence[str]) -> str:
        if len(set(versions)) == 1:
            return versions[0]
        return f"{min(map(int, versions))} to {max(map(int, versions))}"

    words = zip(*(_AMOUNT.split(message) for message in messages), strict=True)
    return textwrap.fill(f"illegal: {''.join(map(merged, words))}", _LEGEND_WIDTH)
