"""The picture of a survey: times and gains along each axis, above its maps."""

from collections.abc import Sequence
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from autotune.sweeps.survey import Survey, Transect
from autotune.views.figures.maps import draw_maps
from autotune.views.figures.style import PALETTE, TUNED, VENDOR, drawable, plain_log_ticks

_CLIFF, _BEST = PALETTE[4], PALETTE[6]
_MOST_MARKED = 3
_MOST_DOTS = 40


def survey_figure(survey: Survey) -> Figure:
    width = (10, 12, 14, 16)[len(survey.lines) - 1]
    heights = [5.6, 4.6] if survey.plane else [6.2]
    figure = Figure((width, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    figure.suptitle(fill(drawable(f"{survey.title} ({survey.basis})"), 10 * width), fontsize=12)
    _draw_lines(parts[0], survey)
    if survey.plane:
        draw_maps(parts[1], survey, survey.plane)
    return figure


def _draw_lines(part: SubFigure, survey: Survey) -> None:
    grid = part.subplots(2, len(survey.lines), sharex="col", squeeze=False, height_ratios=(5, 2))
    for line, times, gains in zip(survey.lines, *grid, strict=True):
        name, held = drawable(survey.names[line.axis]), survey.held(line.through, line.axis)
        _curves(times, gains, survey, line)
        _cliffs(times, survey, line)
        _scales(times, gains, [spot.place[line.axis] for spot in survey.along(line)], survey)
        times.set_title(drawable(f"Along {name}, at {held}") if held else "")
        gains.set_xlabel(name)
    grid[0, 0].set_ylabel(f"{survey.basis} time (µs)")
    grid[1, 0].set_ylabel(f"{survey.basis} speed-up")
    entries = {n: h for a in grid[0] for h, n in zip(*a.get_legend_handles_labels(), strict=True)}
    part.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))


def _curves(times: Axes, gains: Axes, survey: Survey, line: Transect) -> None:
    spots = survey.along(line)
    today = [(spot.place[line.axis], spot.baseline_us) for spot in spots]
    # Wide and pale, so that it shows where the others lie on it.
    times.plot(*zip(*today, strict=True), color=VENDOR, lw=3.5, alpha=0.7, label=survey.author)
    chosen = [(spot, spot.chosen_us) for spot in spots if spot.chosen_us]
    best = [(spot, spot.best_us) for spot in spots if spot.best_us]
    # Nothing is known between a sweep's cases, and a line would cut across the cliffs.
    stroke = "-" if survey.is_learned else "o"
    dot, ring = (6 if len(each) <= _MOST_DOTS else 3.5 for each in (chosen, best))
    curves = {
        "selector" if survey.is_learned else "tuned": (chosen, stroke, TUNED, TUNED, dot),
        "each shape tuned alone": (best, "o", _BEST, "none", ring),
    }
    for label, (known, form, colour, face, size) in curves.items():
        values = [spot.place[line.axis] for spot, _ in known]
        for axes, heights in (
            (times, [time_us for _, time_us in known]),
            (gains, [spot.baseline_us / time_us for spot, time_us in known]),
        ):
            if known:
                axes.plot(values, heights, form, c=colour, mfc=face, ms=size, mew=0.8, label=label)
    gains.axhline(1, color=VENDOR, linewidth=1, zorder=1)


def _cliffs(axes: Axes, survey: Survey, line: Transect) -> None:
    """Their labels are stacked in the corner that rising times leave empty."""
    cliffs = [c for c in survey.cliffs if c.axis == line.axis and line.holds(c.before.place)]
    marked = sorted(cliffs[:_MOST_MARKED], key=lambda cliff: cliff.before.place)
    for row, cliff in enumerate(marked):
        ends = cliff.before, cliff.after
        values, times_us = [e.place[line.axis] for e in ends], [e.baseline_us for e in ends]
        axes.plot(values, times_us, "_-", color=_CLIFF, linewidth=2, label="predicted cliff")
        way = "slower" if cliff.is_rise else "faster"
        axes.annotate(
            f"{values[0]} \N{RIGHTWARDS ARROW} {values[1]}: {cliff.factor:.1f}x {way}",
            (values[cliff.is_rise], max(times_us)),
            (0.03, 0.97 - 0.07 * (len(marked) - 1 - row)),
            textcoords="axes fraction",
            va="top",
            color=_CLIFF,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": _CLIFF, "lw": 0.5, "relpos": (1, 0.5)},
        )


def _scales(times: Axes, gains: Axes, values: Sequence[int], survey: Survey) -> None:
    if values and 0 < 8 * values[0] <= values[-1]:
        gains.set_xscale("log", base=2)
        gains.xaxis.set_major_locator(LogLocator(2, numticks=11 - len(survey.lines)))
        gains.xaxis.set_minor_locator(NullLocator())
    else:
        gains.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    gains.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))
    low, high = times.dataLim.intervaly
    if high > 8 * low:
        times.set(yscale="log", ylim=(low / 1.2, high * (high / low) ** 0.15))
        plain_log_ticks(times.yaxis, low, high)
        times.yaxis.set_minor_locator(NullLocator())
    else:
        times.set_ylim(0, high * 1.25)
        times.yaxis.set_major_formatter("{x:,.10g}")
    low, high = gains.get_ylim()
    gains.set_ylim(min(low, 0.95), max(high, 1.25))
    gains.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    gains.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    times.grid()
    gains.grid()
