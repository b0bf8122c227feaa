"""A recipe: knobs that carry over from one shape to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

from cost_models.arith import Amount, align_up, cdiv, larger, smaller
from cost_models.chip import Chip
from operators.case import Case
from operators.knobs import Kind, Knob, Knobs
from operators.space import AnyTemplate


class How(StrEnum):
    """How a knob follows from the extent that it cuts."""

    FIXED = auto()
    CAP = auto()
    """At most `amount`."""
    EVEN = auto()
    """At most `amount`, and no more than gives the same number of pieces."""
    PARTS = auto()
    """The extent over `amount`, rounded up; at most `most`."""
    FILL = auto()
    """Cut until all knobs together give `amount` cores a piece each; at most `most`."""
    FROM_END = auto()
    """An axis, counted back from the rank."""


class Way(NamedTuple):
    how: How
    amount: Any
    """An array of them prices many recipes at once. So for the next two."""
    most: Any = 0
    multiple: Any = 1
    """What is worked out is rounded up to this, within the extent."""


@dataclass(frozen=True)
class Recipe:
    template: str
    ways: tuple[tuple[str, Way], ...]
    """For each of its knobs, in their order."""

    def knobs(self, template: AnyTemplate, case: Case, chip: Chip) -> Knobs:
        """They may break the template's rules. The case's lengths may be symbols."""
        ways = dict(self.ways)
        filling = next((k for k in template.knobs if ways[k.name].how is How.FILL), None)
        if filling is None:
            return _worked_out(template, ways, case, chip)
        # First with that knob at its most, to see how many pieces the others make.
        way = ways[filling.name]
        first = _worked_out(template, {**ways, filling.name: Way(How.CAP, way.most)}, case, chip)
        own = cdiv(extent_of(filling, case, chip, first), first[filling.name])
        others = larger(_pieces(template, ways, case, chip, first) // own, 1)
        parts = way._replace(how=How.PARTS, amount=larger(way.amount // others, 1))
        return _worked_out(template, {**ways, filling.name: parts}, case, chip)


def extent_of(knob: Knob, case: Case, chip: Chip, earlier: Knobs) -> Amount:
    assert knob.extent
    return larger(knob.extent.length(case, chip, earlier), 1)


def _worked_out(template: AnyTemplate, ways: Mapping[str, Way], case: Case, chip: Chip) -> Knobs:
    knobs: dict[str, Amount] = {}
    for knob in template.knobs:
        way = ways[knob.name]
        is_fixed = way.how is How.FIXED
        knobs[knob.name] = (
            way.amount if is_fixed else applied(way, extent_of(knob, case, chip, knobs))
        )
    return knobs


def applied(way: Way, extent: Amount) -> Amount:
    how, amount, most, multiple = way
    if how is How.FROM_END:
        return extent - amount
    if how is How.CAP:
        return smaller(amount, extent)
    parts, most = (cdiv(extent, amount), amount) if how is How.EVEN else (amount, most)
    return smaller(smaller(align_up(cdiv(extent, parts), multiple), most), extent)


def _pieces(
    template: AnyTemplate, ways: Mapping[str, Way], case: Case, chip: Chip, knobs: Knobs
) -> Amount:
    """What cores share: the extent of the core count, or else the product of the splits."""
    pieces: Amount = 1
    for knob in (knob for knob in template.knobs if knob.extent):
        if knob.counts_cores:
            return extent_of(knob, case, chip, knobs)
        if knob.kind is Kind.SPLIT and ways[knob.name].how is not How.FIXED and knob.least:
            pieces = pieces * cdiv(extent_of(knob, case, chip, knobs), knobs[knob.name])
    return pieces
