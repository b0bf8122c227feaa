"""A selection as lines that a maintainer could review, in the vendor's names for the fields."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from autotune.selection.recipe import How, Recipe, Way
from autotune.selection.selector import Bound, Leaf, Selection, leaves
from operators.case import MAX_ELEMENTS
from operators.knobs import Knob


def in_words(selection: Selection) -> Iterator[str]:
    family = selection.family
    served = [(bounds, leaf) for bounds, leaf in leaves(selection.tree) if leaf]
    for bounds, leaf in served:
        yield f"for {region(selection, bounds)}, use {letters(leaf)}"
    yield f"{'elsewhere' if served else 'everywhere'}, {family.example.whose} tiling stays"
    for letter, recipe in zip(ascii_uppercase, selection.recipes, strict=False):
        yield f"{letter} is {recipe_in_words(selection, recipe)}"


def letters(leaf: Leaf) -> str:
    return " or, if that is illegal, ".join(ascii_uppercase[n] for n in leaf)


def region(selection: Selection, bounds: Sequence[Bound]) -> str:
    ends: dict[str, list[int | None]] = {}
    for feature, most, is_within in bounds:  # a later bound on a feature is the tighter
        ends.setdefault(feature, [None, None])[is_within] = most + (not is_within)

    def condition(feature: str, least: int | None, most: int | None) -> str:
        floor, ceiling = selection.family.dims.get(feature, (0 if "%" in feature else None, None))
        least, most = floor if least is None else least, ceiling if most is None else most
        if least == most:
            return f"{feature} = {least}"
        if most is None:
            return f"{feature} >= {least}"
        return f"{least} <= {feature} <= {most}" if least else f"{feature} <= {most}"

    return (
        " and ".join(condition(feature, *each) for feature, each in ends.items()) or "every shape"
    )


def recipe_in_words(selection: Selection, recipe: Recipe) -> str:
    if selection.family.example.is_from_source:
        chip = selection.family.chip
        whole = {"cores": chip.cores, "ub_bytes": chip.ub_bytes}
        changed = (f"{n} = {way.amount}" for n, way in recipe.ways if way.amount != whole.get(n))
        return ", ".join(changed) or "the source as it is"
    knobs = selection.family.example.template(recipe.template).knobs
    parts = (
        f"{knob.field or name} = {_way_in_words(knob, way)}"
        for knob, (name, way) in zip(knobs, recipe.ways, strict=True)
        if way.amount or knob.extent or knob.least  # 0 turns such a knob off
    )
    return f"{recipe.template} with {'; '.join(parts)}"


def _way_in_words(knob: Knob, way: Way) -> str:
    how, amount, most, multiple = way
    if how is How.FIXED or not knob.extent:
        return str(amount)
    if how is How.FROM_END:
        return f"rank - {amount}"
    extent, aligned = knob.extent.label, f", in multiples of {multiple}" * (multiple > 1)
    if how in (How.CAP, How.EVEN):
        limit = f", at most {amount}" * (amount < MAX_ELEMENTS)
        return f"{extent}{limit}{f', evened out{aligned}' * (how is How.EVEN and bool(limit))}"
    cut = f"{extent} / {amount}" if how is How.PARTS else f"{extent} cut to fill {amount} cores"
    return f"{cut}{aligned}{f', at most {most}' * (most < MAX_ELEMENTS)}"
