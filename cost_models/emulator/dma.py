"""The shape of one copy call: its limits, its bounds and the bytes that it moves."""

import math
from typing import NamedTuple

from cost_models.arith import BLOCK_BYTES, align_up, grain
from cost_models.chip import Chip
from cost_models.copies import MAX_BURST_BYTES, MAX_BURSTS, Copy
from cost_models.emulator.memory import Pointer
from cost_models.errors import KernelFault

MAX_GAP_BYTES = {2201: 2**32 - 1, 3510: 2**40 - 1}
_MAX_LOOPS = {2201: 0, 3510: 2}
_MAX_LOOP_COUNT = 2**21 - 1
_NDDMA_LEVELS = 5
_MAX_NDDMA_COUNT = 2**20 - 1


class Level(NamedTuple):
    """One loop of a copy."""

    steps: int
    gm_pitch_bytes: int
    ub_pitch_bytes: int


class Transfer(NamedTuple):
    """Bursts on a grid of levels, innermost first."""

    ub: Pointer
    gm: Pointer
    burst_bytes: int
    levels: tuple[Level, ...]

    def check_copy_limits(self, chip: Chip, max_bursts: int = MAX_BURSTS) -> None:
        bursts, *loops = self.levels
        _require("bytes in a burst", self.burst_bytes, MAX_BURST_BYTES)
        _require("bursts", bursts.steps, max_bursts)
        if bursts.steps > 1:
            gap_bytes = bursts.gm_pitch_bytes - self.burst_bytes
            least = -self.burst_bytes if chip.arch == 3510 else 0  # 3510 can repeat a burst
            _require("bytes between bursts", gap_bytes, MAX_GAP_BYTES[chip.arch], least)
        _require("loops", len(loops), _MAX_LOOPS[chip.arch], 0)
        for loop in loops:
            _require("turns of a loop", loop.steps, _MAX_LOOP_COUNT)
            if loop.steps > 1 and loop.ub_pitch_bytes % BLOCK_BYTES:
                raise KernelFault(
                    f"a copy loop steps by {loop.ub_pitch_bytes} bytes, not by blocks"
                )

    def check_nddma_limits(self, chip: Chip) -> None:
        if chip.arch != 3510:
            raise KernelFault(f"{chip.name} has no N-dimensional DMA")
        _require("levels", len(self.levels), _NDDMA_LEVELS)
        for level in self.levels:
            _require("elements on a level", level.steps, _MAX_NDDMA_COUNT)

    def check_bounds(self, *, load: bool) -> None:
        gm_bytes = ub_bytes = self.burst_bytes
        for steps, gm_pitch, ub_pitch in self.levels:
            if steps > 1 and min(gm_pitch, ub_pitch) < 0:
                raise KernelFault("a copy has a negative stride")
            gm_bytes += (steps - 1) * gm_pitch
            ub_bytes += (steps - 1) * ub_pitch
        self.gm.check(gm_bytes, "load" if load else "store")
        self.ub.check(align_up(ub_bytes), "write" if load else "read")
        self.ub.check_aligned("copy")

    def as_copy(self, start_grain_bytes: int | None, sharers: float = 1) -> Copy:
        bursts = math.prod(level.steps for level in self.levels)
        pitches = (level.gm_pitch_bytes for level in self.levels if level.steps > 1)
        start = self.burst_bytes if start_grain_bytes is None else start_grain_bytes
        size_bytes = bursts * self.burst_bytes
        return Copy(
            self.gm.name,
            1,
            bursts,
            size_bytes,
            self.burst_bytes,
            grain(start, *pitches),
            sharers=sharers,
        )

    def move(self, *, load: bool) -> None:
        counts, gm_pitches, ub_pitches = zip(*reversed(self.levels), strict=True)
        in_gm = self.gm.strided(self.burst_bytes, counts, gm_pitches)
        in_ub = self.ub.strided(self.burst_bytes, counts, ub_pitches)
        if load:
            in_ub[...] = in_gm
        else:
            in_gm[...] = in_ub

    def zero_padding(self) -> None:
        if pad_bytes := -self.burst_bytes % BLOCK_BYTES:
            counts, _, pitches = zip(*reversed(self.levels), strict=True)
            self.ub.at(self.burst_bytes).strided(pad_bytes, counts, pitches)[...] = bytes(pad_bytes)


def _require(what: str, amount: int, most: int, least: int = 1) -> None:
    if not least <= amount <= most:
        raise KernelFault(f"a copy has {amount} {what}; the instruction takes {least} to {most}")
