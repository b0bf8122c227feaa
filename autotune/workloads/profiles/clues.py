"""Which chip a profile is from. It never says, but its block dims and its clock narrow it down."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from autotune.core.spelling import listed
from autotune.workloads.profiles.tasks import Profile
from cost_models.chip import Chip, chip_names
from cost_models.errors import AutotuneError
from operators.registry import AnyOperator

_CLOCK_TOLERANCE = 0.012
"""Half the step between the nearest clocks of real parts."""
_CLOCKS_MHZ = 500, 3000
_FULL_QUANTILE = 0.95
"""A few kernels launch more blocks than there are cores."""


class ChipClues(NamedTuple):
    blocks: int | None
    """The most that its vector kernels commonly launch."""
    mhz: float | None

    def __str__(self) -> str:
        parts = [f"use up to {self.blocks} blocks"] * bool(self.blocks)
        parts += [f"run at {self.mhz or 0:.0f} MHz"] * bool(self.mhz)
        return f"its vector kernels {' and '.join(parts)}"

    def allow(self, chip: Chip) -> bool:
        """A count of blocks that some part has as its cores is taken to be all of them."""
        blocks = self.blocks or 0
        is_all = blocks in {each.cores for each in _parts()}
        has_cores = chip.cores == blocks if is_all else chip.cores >= blocks
        offsets = (abs((self.mhz or mhz) / mhz - 1) for mhz in chip.clocks_mhz)
        return has_cores and min(offsets) < _CLOCK_TOLERANCE

    @property
    def chips(self) -> list[Chip]:
        return list(filter(self.allow, _parts()))

    @property
    def in_words(self) -> str:
        names = [chip.name.removeprefix("Ascend") for chip in self.chips]
        return f"{self}, as on {listed(names, 'or') or 'no built-in chip'}"

    def default_chip(self, operators: Iterable[AnyOperator]) -> Chip:
        """The one default of these operators that the profile can be from."""
        defaults = sorted({operator.default_chip for operator in operators})
        allowed = [chip for chip in map(Chip.load, defaults) if self.allow(chip)]
        if len(allowed) == 1:
            return allowed[0]
        if allowed:
            why = f"its operators default to {' and '.join(defaults)}, and the rows suit either"
        else:
            why = f"{self.in_words}, so it is not from the default, {' or '.join(defaults)}"
        raise AutotuneError(f"name the profile's chip with --chip: {why}")


def clues_in(profile: Profile) -> ChipClues:
    rows, most = profile.rows, max(chip.cores for chip in _parts())
    blocks = rows["block_dim"]
    usable = profile.is_vector[profile.kinds] & (blocks >= 1) & (blocks <= most)
    if not usable.any():
        return ChipClues(None, None)
    weights = profile.times_us[usable] + 1e-3
    full = np.quantile(blocks[usable], _FULL_QUANTILE, weights=weights, method="inverted_cdf")
    usable &= (blocks <= full) & (rows["vector_us"] > 0)
    clocks = rows["vector_cycles"][usable] / (rows["vector_us"][usable] * blocks[usable])
    sane = clocks[(clocks > _CLOCKS_MHZ[0]) & (clocks < _CLOCKS_MHZ[1])]  # counters can be nonsense
    return ChipClues(int(full), float(np.median(sane)) if sane.size else None)


def _parts() -> list[Chip]:
    return [Chip.load(name) for name in chip_names()]
