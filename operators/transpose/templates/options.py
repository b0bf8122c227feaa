"""The cut factors and core counts that the spaces try.

A factor matters through its size, its remainder, its alignment and the tiles that it gives each
core. The options are those that are good in one of these ways; the rest lie close to one of them.
"""

import math

import numpy as np

from cost_models.arith import SECTOR_BYTES, Amount, align_down, align_up, cdiv
from cost_models.chip import Chip
from operators.knobs import Knobs, balanced, ladder, select, size_of
from operators.transpose.case import TransposeCase

_WAVES = (1, 2, 3, 4, 6, 8)
_SMALL_TILE_BYTES = 4096
_SMALL_SHARE_BYTES = 64 * 1024


def factors(length: int, step_bytes: int, room_bytes: int) -> list[int]:
    """Four factors to an octave, each also evened out over the axis and rounded to sectors."""
    most = min(length, max(room_bytes // step_bytes, 1))
    rungs, sector = np.array(ladder(most)), _sector_steps(step_bytes)
    rungs = np.append(rungs, (rungs[1:] + rungs[:-1]) // 2)
    found = rungs, balanced(length, rungs), balanced(length, rungs, sector)
    return sorted({min(int(factor), most) for factor in np.concatenate(found)})


def fitted_factors(
    length: int, step_bytes: int, most: Amount, other_tiles: Amount, chip: Chip
) -> list[Amount]:
    """Factors up to `most` that fill the buffer, or give every core the same few tiles."""
    sector = _sector_steps(step_bytes)
    even = [cdiv(length, np.maximum(waves * chip.cores // other_tiles, 1)) for waves in _WAVES]
    found = [most, align_down(most, sector), balanced(length, most), *even]
    found += [align_up(factor, sector) for factor in even]
    return [np.minimum(factor, np.minimum(most, length)) for factor in found]


def core_counts(case: TransposeCase, chip: Chip) -> list[int]:
    """A ladder of core counts.

    Idle cores save a fraction of a microsecond of launch, and no published run shows that a few
    cores can saturate memory. So over a quarter of them idle only while the shares stay small.
    """
    least = min(cdiv(3 * chip.cores, 4), cdiv(case.size_bytes, _SMALL_SHARE_BYTES))
    return ladder(chip.cores, least)


def without_small_tiles(case: TransposeCase, chip: Chip, table: Knobs, elements: Amount) -> Knobs:
    """Drop tiles that move in less time than one copy's latency, if larger ones fill the cores."""
    tile_bytes = np.broadcast_to(elements * case.item_bytes, size_of(table))
    share_bytes = case.size_bytes // (2 * chip.cores)
    least = min(_SMALL_TILE_BYTES, share_bytes, tile_bytes.max(initial=0) // 2)
    return select(table, tile_bytes >= least)


def _sector_steps(step_bytes: int) -> int:
    return SECTOR_BYTES // math.gcd(SECTOR_BYTES, step_bytes)
