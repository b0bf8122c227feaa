"""How keys 0 and 1 deal rows to groups of cores, and each row's extent to a group's cores."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cost_models.arith import Amount, cdiv, where
from cost_models.chip import Chip
from operators.gather_elements.case import GatherCase
from operators.gather_elements.fields import GroupFields, ScalarFields
from operators.gather_elements.templates.extents import ROWS
from operators.knobs import (
    Extent,
    Kind,
    Knob,
    Knobs,
    Rule,
    at_most,
    branch,
    cores_over,
    fits_cores,
    select,
    shortened,
)


def grouping_knobs(shared: Extent) -> tuple[Knob, ...]:
    """The knobs that `Grouping.deal` reads, for cores that share this extent of all rows."""
    return (
        cores_over(shared),
        Knob(
            "groups",
            "Groups of cores. Each takes whole rows, which its cores share",
            kind=Kind.SPLIT,
            extent=ROWS,
            field="params.coreGroupNum",
        ),
        Knob(
            "share_align",
            "A core's share of a row is a multiple of this many elements",
            kind=Kind.CHOICE,
        ),
    )


class EqualGroups(NamedTuple):
    """Equal groups. The first `wide_cores` of each take the wide share, the rest the narrow one."""

    groups: Amount
    rows: Amount
    cores: Amount
    wide_cores: Amount
    wide: Amount
    narrow: Amount


class Grouping(NamedTuple):
    former: EqualGroups
    tail: EqualGroups

    @staticmethod
    def deal(rows: int, extent: int, knobs: Knobs) -> "Grouping":
        """Former groups get the spare rows or the spare cores; no legal tiling has both."""
        cores, groups, align = knobs["cores"], knobs["groups"], knobs["share_align"]
        spare = rows % groups + cores % groups
        former = spare + groups * (spare == 0)
        return Grouping(
            _group(former, cdiv(rows, groups), cdiv(cores, groups), extent, align),
            _group(groups - former, rows // groups, np.maximum(cores // groups, 1), extent, align),
        )

    @staticmethod
    def read(f: GroupFields, shares: GroupFields | ScalarFields) -> "Grouping":
        former = f.former_groups, f.former_rows, f.former_cores, f.former_wide_cores
        tail = f.tail_groups, f.tail_rows, f.tail_cores, f.tail_wide_cores
        return Grouping(
            EqualGroups(*former, shares.former_wide, shares.former_narrow),
            EqualGroups(*tail, shares.tail_wide, shares.tail_narrow),
        )

    def write(self, case: GatherCase) -> GroupFields:
        former, tail = self
        shares = [(g.wide_cores, g.cores - g.wide_cores, g.wide, g.narrow) for g in self]
        counts = former.groups + tail.groups, former.groups, tail.groups
        sizes = former.rows, tail.rows, former.cores, tail.cores
        return GroupFields(*case.x, *case.index, *counts, *sizes, *shares[0], *shares[1])

    def knobs(self, rows: int, extent: int, cores: int) -> Knobs:
        """The inverse of `deal`. Shares that no alignment explains count as even ones."""
        former, tail = self
        found = {"cores": cores, "groups": max(former.groups + tail.groups, 1)}
        small = [
            n for n in range(1, math.isqrt(min(former.wide, extent)) + 1) if former.wide % n == 0
        ]
        for align in (*small, *(former.wide // n for n in reversed(small))):
            if self == Grouping.deal(rows, extent, found | {"share_align": align}):
                return found | {"share_align": align}
        return found | {"share_align": 1}

    def place(self, block: int) -> tuple[range, range]:
        """A block's rows, and its share of each."""
        group, first_row = self.former, 0
        if block >= group.groups * group.cores:
            block -= group.groups * group.cores
            group, first_row = self.tail, group.groups * group.rows
        number, core = divmod(block, group.cores)
        first_row += number * group.rows
        wide_before = min(core, group.wide_cores)
        start = wide_before * group.wide + (core - wide_before) * group.narrow
        size = group.wide if core < group.wide_cores else group.narrow
        return range(first_row, first_row + group.rows), range(start, start + size)

    @property
    def shares(self) -> list[tuple[Amount, Amount]]:
        """Each size of share, with how many of them there are over all rows."""
        return [
            (size, group.groups * group.rows * cores)
            for group in self
            for size, cores in (
                (group.wide, group.wide_cores),
                (group.narrow, group.cores - group.wide_cores),
            )
        ]

    @property
    def busiest(self) -> tuple[Amount, Amount]:
        """The rows and the share of the busiest core."""
        return self.former.rows, self.tail.wide

    @property
    def start_bits(self) -> Amount:
        """Every share starts at a multiple of this number's lowest set bit; see `arith.grain`."""
        former, tail = (
            g.wide * (g.cores > 1) | g.narrow * (g.cores > g.wide_cores + 1) for g in self
        )
        return former | tail


def _group(groups: Amount, rows: Amount, cores: Amount, extent: int, align: Amount) -> EqualGroups:
    """A group has only two sizes of share. A ragged extent spends the second on its remainder."""
    units = cdiv(extent, align)
    wide = np.minimum(cdiv(units, cores) * align, extent)
    ragged = extent % align != 0
    wide_cores = where(ragged, cores - 1, (units - 1) % cores + 1)
    narrow = where(ragged, extent - (cores - 1) * wide, units // cores * align)
    return EqualGroups(groups, rows, cores, wide_cores, wide, narrow)


def grouping_rules(case: GatherCase, chip: Chip, extent: int, knobs: Knobs) -> Iterator[Rule]:
    cores, groups, rows = knobs["cores"], knobs["groups"], case.index.rows
    yield Rule(case.flattens, "this key merges axes on which the index is shorter than x")
    yield fits_cores(cores, chip)
    yield at_most("the number of groups", groups, np.minimum(cores, rows))
    message = "{} groups divide neither the {} cores nor the {} rows"
    yield Rule((cores % groups == 0) | (rows % groups == 0), message, (groups, cores, rows))
    for group in Grouping.deal(rows, extent, knobs):
        message = "{} elements in multiples of {} leave one of a group's {} cores without a share"
        yield Rule(group.narrow > 0, message, (extent, knobs["share_align"], group.cores))


def groupings(case: GatherCase, chip: Chip, extent: int, aligns: Sequence[int]) -> Knobs:
    """For each size of the busiest core's work and each alignment, the grouping with fewest cores.

    More cores with the same busiest one only add to the launch.
    """
    table = branch({}, "cores", range(1, chip.cores + 1))
    table = branch(table, "groups", range(1, min(chip.cores, case.index.rows) + 1))
    table = branch(table, "share_align", aligns)
    legal = np.ones(len(table["cores"]), bool)
    for rule in grouping_rules(case, chip, extent, table):
        legal &= rule.holds
    table = select(table, legal)
    dealt = Grouping.deal(case.index.rows, extent, table)
    bits = dealt.start_bits | max(aligns)
    effects = np.stack([*dealt.busiest, bits & -bits], axis=1)
    return select(table, np.sort(np.unique(effects, axis=0, return_index=True)[1]))


def small_groupings(
    grouping: Grouping, tile: int, tiles: int, knobs: Knobs
) -> Iterator[tuple[int, int, Knobs]]:
    """Rows, extent and knobs of ever fewer cores, whose shares have at most this many full tiles.

    The widest and the narrowest share keep their remainders, since rules may forbid any other.
    """
    former, tail = grouping
    sizes = tail.wide, min(former.narrow, tail.narrow)
    for most_groups, most_cores in ((2, 2), (1, 2), (1, 1)):
        groups, cores = min(former.groups + tail.groups, most_groups), min(tail.cores, most_cores)
        rows = groups + (former.rows > 1 and most_groups > 1)
        shares = [shortened(int(size), tile, tiles) for size in sizes[:cores]]
        dealt = {"cores": int(groups * cores), "groups": int(groups), "share_align": max(shares)}
        yield int(rows), sum(shares), {**knobs, **dealt}
