"""Knobs, the rules that bind them, and tables of their values.

`Knobs` maps each name to one value, or to an array with a value for each tiling. A space grows one
knob at a time, so that each range may depend on the knobs before it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cost_models.arith import Amount, cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array

Knobs: TypeAlias = Mapping[str, Amount]

BLOCK_DIM = "block_dim"
"""The `field` of the knob that sets how many cores are launched."""


class Kind(StrEnum):
    TILE = auto()
    """How much is handled at a time. On another shape it holds as a cap."""
    SPLIT = auto()
    """How work is shared out, as a number of shares or their size. It suits one shape only."""
    AXIS = auto()
    """Which axis is cut."""
    ORDER = auto()
    """A permutation of axes."""
    CHOICE = auto()
    """A flag, a mode or a padding."""

    @property
    def is_amount(self) -> bool:
        """Amounts are near or far on a log scale. Other values are only equal or different."""
        return self in (Kind.TILE, Kind.SPLIT)


@dataclass(frozen=True)
class Extent:
    """The length that a tile or a split cuts, or the rank in which a knob names an axis."""

    label: str
    length: Callable[[Any, Chip, Knobs], Amount]
    """Of a case, a chip and one tiling or a table. It reads only knobs that are declared earlier.

    It is in the knob's unit or, if the knob counts shares, in the least that a share can hold.
    """


@dataclass(frozen=True)
class Knob(Sequence[Any]):
    """It is also a sequence of its three positional members."""

    name: str
    meaning: str
    least: int = 1
    _: KW_ONLY
    kind: Kind = Kind.TILE
    extent: Extent | None = None
    field: str | None = None
    """The vendor's name for the field that it sets, dotted if nested. None if no one field is."""

    @property
    def counts_cores(self) -> bool:
        return self.field == BLOCK_DIM

    def __len__(self) -> int:
        return 3

    def __getitem__(self, index: int | slice) -> Any:
        return (self.name, self.meaning, self.least)[index]


CORES = Knob("cores", "Vector cores in use", kind=Kind.SPLIT, field=BLOCK_DIM)


def cores_over(extent: Extent) -> Knob:
    """`CORES`, with what they share."""
    return replace(CORES, extent=extent)


class Rule(NamedTuple):
    """A condition of the unchanged kernel. `message` has a {} for each of the amounts."""

    holds: Amount
    message: str
    amounts: tuple[Amount, ...] = ()


def at_most(what: str, amount: Amount, limit: Amount) -> Rule:
    message = what + " is {}, over the limit of {} by {}"
    return Rule(amount <= limit, message, (amount, limit, amount - limit))


def fits_cores(cores: Amount, chip: Chip) -> Rule:
    return at_most("the core count", cores, chip.cores)


def fits_ub(size_bytes: Amount, limit_bytes: int) -> Rule:
    message = "the buffers need {} bytes of UB, {} more than the {} there are"
    return Rule(
        size_bytes <= limit_bytes, message, (size_bytes, size_bytes - limit_bytes, limit_bytes)
    )


def first_broken(rules: Iterable[Rule]) -> str | None:
    """For one tiling, what is wrong with it. Later rules may rely on earlier ones."""
    return next((rule.message.format(*rule.amounts) for rule in rules if not rule.holds), None)


def size_of(table: Knobs) -> int:
    return int(np.broadcast(1, *table.values()).size)


def branch(table: Knobs, name: str, options: Iterable[Amount], least: int = 1) -> Knobs:
    """Add a knob: each row gets every distinct option of at least `least`.

    An option is one value for all rows, or an array with a value for each.
    """
    options = list(options)
    values = np.empty((size_of(table), len(options)), np.int64)
    for column, option in enumerate(options):
        values[:, column] = option
    values.sort(axis=1)
    wanted = values >= least
    wanted[:, 1:] &= values[:, 1:] != values[:, :-1]
    return {**select(table, np.nonzero(wanted)[0]), name: values[wanted]}


def select(table: Knobs, rows: Array | slice) -> Knobs:
    """Some rows of a table. A knob with one value for all rows stays as it is."""
    return {name: v[rows] if isinstance(v, np.ndarray) else v for name, v in table.items()}


def ladder(most: int, least: int = 1) -> list[int]:
    """Sizes from `least` to `most`, two to an octave: 1, 2, 3, 4, 6, 8, 12, ..."""
    rungs = {size << shift for shift in range(int(most).bit_length()) for size in (1, 3)}
    return sorted(size for size in rungs | {least, most} if least <= size <= most)


def useful_cores(work_units: int, chip: Chip) -> list[int]:
    """Core counts that shorten the longest share. Any other only adds to the launch."""
    counts = range(1, min(work_units, chip.cores) + 1)
    return sorted({cdiv(work_units, cdiv(work_units, cores)) for cores in counts})


def balanced(length: Amount, most: Amount, multiple: Amount = 1) -> Amount:
    """The smallest tile, in multiples, that cuts a length into as few tiles as `most` does."""
    return cdiv(cdiv(length, cdiv(length, np.maximum(most, 1))), multiple) * multiple


def shortened(length: int, tile: int, tiles: int) -> int:
    """A length cut down to at most `tiles` full tiles, with its remainder kept."""
    return min(length, tiles * tile + length % tile)


def row_hashes(rows: Array) -> Array:
    """One 64-bit number for each row, which sorts far faster than the rows do."""
    weights = np.random.default_rng(0).integers(2**62, size=rows.shape[1]) * 2 + 1
    hashes: Array = rows @ weights
    return hashes
