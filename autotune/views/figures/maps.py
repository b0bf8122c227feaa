"""Maps over two axes of a survey: which recipe serves each shape, and what it gains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from autotune.sweeps.survey import Plane, Spot, Survey
from autotune.views.figures.style import PALETTE, drawable

_Cells = Sequence[Sequence[Spot | None]]

_STAYS = "#E6E6E6"
_COLOURS = (*PALETTE[:6], "#F0E442", "#999933", "#882255", "#44AA99", "#332288", "#AA4499")
_MOST_LABELS = 16
_MOST_DIGITS = 48
_LEAST_SHOWN = 1.03


def draw_maps(part: SubFigure, survey: Survey, plane: Plane) -> None:
    known = {spot.place: spot for spot in survey.spots if spot.chosen_us}
    cells = [[known.get(place) for place in row] for row in plane.rows]
    left, right = part.subplots(1, 2)
    _recipes(left, survey, cells)
    _gains(right, cells, has_room=max(map(len, plane.values)) <= _MOST_LABELS)
    held = survey.held(plane.through, *plane.axes)
    chosen = "the selector" if survey.is_learned else "tuning"
    titles = "Which tiling serves", f"{survey.basis.capitalize()} speed-up from {chosen}"
    for axes, title in zip((left, right), titles, strict=True):
        axes.set_title(drawable(f"{title}, at {held}" if held else title))
        for axis, number, values in zip((axes.xaxis, axes.yaxis), *plane[:2], strict=True):
            ticks = range(0, len(values), -(-len(values) // _MOST_LABELS))
            axis.set_ticks([n + 0.5 for n in ticks], [str(values[n]) for n in ticks], size=8)
            axis.set_label_text(drawable(survey.names[number]))
        across = plane.values[0]
        is_crowded = min(len(across), _MOST_LABELS) * len(str(across[-1])) > _MOST_DIGITS
        axes.tick_params("x", labelrotation=45 * is_crowded)


def _recipes(axes: Axes, survey: Survey, cells: _Cells) -> None:
    spots = [spot for row in cells for spot in row]
    recipes = sorted({spot.recipe for spot in spots if spot and spot.recipe})
    colours = {name: _COLOURS[n % len(_COLOURS)] for n, name in enumerate(recipes)}
    numbers = [[[None, *recipes].index(s.recipe) if s else np.nan for s in row] for row in cells]
    shades = ListedColormap([to_rgba(_STAYS), *(to_rgba(c, 0.7) for c in colours.values())])
    axes.pcolormesh(numbers, cmap=shades, vmin=-0.5, vmax=len(recipes) + 0.5)
    for y, row in enumerate(cells if survey.is_learned else ()):
        for x, spot in enumerate(row):
            if spot and spot.recipe:
                _write(axes, x, y, spot.recipe)
    prefix = "recipe " * survey.is_learned
    keys = [Patch(fc=c, alpha=0.7, label=drawable(prefix + name)) for name, c in colours.items()]
    keys.append(Patch(fc=_STAYS, label=f"{survey.whose} tiling"))
    keys += [Patch(fc="white", ec="#999999", label="no time")] * (None in spots)
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)


def _gains(axes: Axes, cells: _Cells, *, has_room: bool) -> None:
    gains = np.array(
        [[s.baseline_us / s.chosen_us if s and s.chosen_us else np.nan for s in r] for r in cells]
    )
    octaves = np.log2(gains)
    reach = max(np.abs(np.nan_to_num(octaves)).max(), 0.5)
    mesh = axes.pcolormesh(octaves, cmap="RdBu", vmin=-reach, vmax=reach)
    bar = axes.figure.colorbar(mesh, ax=axes, pad=0.02)
    least = np.nan_to_num(octaves).min()
    ticks = [*([least] if least < -reach / 10 else []), *np.linspace(0, reach, 5)]
    bar.set_ticks(ticks, labels=[f"{2**tick:.2f}x" for tick in ticks])
    bar.ax.set_ylim(least, reach)
    for (y, x), gain in np.ndenumerate(gains) if has_room else ():
        if max(gain, 1 / gain) >= _LEAST_SHOWN:
            text = f"{gain:.{2 if gain < 2 else 1 if gain < 10 else 0}f}"
            _write(axes, x, y, text, "white" if abs(octaves[y, x]) > 0.6 * reach else "black")


def _write(axes: Axes, x: int, y: int, text: str, colour: str = "black") -> None:
    # Leaving hundreds of texts out of the layout halves the time to draw.
    axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=7, c=colour, in_layout=False)
