"""What a card says of a selector."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from autotune.measure.accuracy import APART, agreement
from autotune.measure.selectors import TimedDuel
from autotune.selection.selector import Selection
from autotune.views.terminal import Shown, TextTable


def measured_in_words(selection: Selection, times: Sequence[TimedDuel]) -> Iterator[Shown]:
    family = selection.family
    if not times:
        yield f"No shape has a time yet for both {family.example.whose} tiling and the selector's."
        return

    def row(name: str, some: Sequence[TimedDuel]) -> list[object]:
        worst = min(some, key=lambda each: each.speedup)
        measured = geometric_mean(each.speedup for each in some)
        predicted = geometric_mean(each.duel.predicted.speedup for each in some)
        ratios = (f"{ratio:.2f}x" for ratio in (measured, predicted, worst.speedup))
        return [name, len(some), *ratios, family.label(worst.duel.predicted.place)]

    recipes = sorted({each.duel.recipe for each in times})
    rows = [row(name, [each for each in times if each.duel.recipe == name]) for name in recipes]
    header = ["recipe", "shapes", "measured", "predicted", "worst measured", "at"]
    yield f"The selector's speed-up over {family.example.whose} tiling, on shapes that it serves:"
    yield TextTable(header, [*rows, row("all", times)], "<>>>><", indent="  ")
    if slower := sum(each.speedup < 1 / APART for each in times):
        yield f"It measured over {APART - 1:.0%} slower on {slower} of the {len(times)}."
    yield f"The model against these times: {agreement(map(_compared_us, times))}"


def _compared_us(each: TimedDuel) -> list[tuple[float, float]]:
    predicted = each.duel.predicted
    selected_us = predicted.selected_us or predicted.baseline_us
    return [(predicted.baseline_us, each.baseline_us), (selected_us, each.selected_us)]
