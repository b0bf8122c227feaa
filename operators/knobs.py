"""Knobs, the rules that bind them, and tables of their values.

`Knobs` maps each name to one value, or to an array with a value for each tiling. A space grows one
knob at a time, so that each range may depend on the knobs before it.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from cost_models.arith import Amount, cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array

Knobs: TypeAlias = Mapping[str, Amount]


class Knob(NamedTuple):
    name: str
    meaning: str
    least: int = 1


CORES = Knob("cores", "Vector cores in use")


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
    rows = size_of(table)
    values = np.sort(np.stack([np.broadcast_to(o, rows) for o in options], axis=1), axis=1)
    wanted = values >= least
    wanted[:, 1:] &= values[:, 1:] != values[:, :-1]
    return {**select(table, np.nonzero(wanted)[0]), name: values[wanted].astype(np.int64)}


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
