"""The shape of one copy call: its limits, its bounds and the bytes that it moves."""

import math
from functools import lru_cache
from typing import NamedTuple

from cost_models.arith import BLOCK_BYTES, align_up, grain
from cost_models.copies import MAX_BURST_BYTES, Copy
from cost_models.emulator.memory import Pointer
from cost_models.errors import KernelFault

MAX_GAP_BYTES = {2201: 2**32 - 1, 3510: 2**40 - 1}
_MAX_LOOPS = {2201: 0, 3510: 2}
_MAX_LOOP_COUNT = 2**21 - 1
_NDDMA_LEVELS = 5
MAX_NDDMA_COUNT = 2**20 - 1


class Level(NamedTuple):
    """One loop of a copy."""

    steps: int
    gm_pitch_bytes: int
    ub_pitch_bytes: int


class Pattern(NamedTuple):
    """Bursts on a grid, slowest level first. A kernel has few patterns, so each is built once."""

    burst_bytes: int
    steps: tuple[int, ...]
    gm_pitches: tuple[int, ...]
    ub_pitches: tuple[int, ...]
    gm_extent_bytes: int
    ub_extent_bytes: int

    def check_bounds(self, ub: Pointer, gm: Pointer, *, load: bool) -> None:
        gm.check(self.gm_extent_bytes, "load" if load else "store")
        ub.check(self.ub_extent_bytes, "write" if load else "read")
        ub.check_aligned("copy")

    def move(self, ub: Pointer, gm: Pointer, *, load: bool) -> None:
        in_gm = gm.strided(self.burst_bytes, self.steps, self.gm_pitches)
        in_ub = ub.strided(self.burst_bytes, self.steps, self.ub_pitches)
        if load:
            in_ub[...] = in_gm
        else:
            in_gm[...] = in_ub

    def zero_padding(self, ub: Pointer) -> None:
        if pad_bytes := -self.burst_bytes % BLOCK_BYTES:
            pads = ub.at(self.burst_bytes).strided(pad_bytes, self.steps, self.ub_pitches)
            pads[...] = bytes(pad_bytes)


@lru_cache(maxsize=4096)
def burst_pattern(
    arch: int,
    burst_bytes: int,
    bursts: int,
    pitch_bytes: int | None,
    ub_pitch_bytes: int | None,
    loops: tuple[Level, ...],
    max_bursts: int,
) -> Pattern:
    """That of a `DataCopyPad`, or a fault if it breaks one of that instruction's limits."""
    gm_pitch = burst_bytes if pitch_bytes is None else pitch_bytes
    ub_pitch = align_up(burst_bytes) if ub_pitch_bytes is None else ub_pitch_bytes
    _require("bytes in a burst", burst_bytes, MAX_BURST_BYTES)
    _require("bursts", bursts, max_bursts)
    if bursts > 1:
        least = -burst_bytes if arch == 3510 else 0  # 3510 can repeat a burst
        _require("bytes between bursts", gm_pitch - burst_bytes, MAX_GAP_BYTES[arch], least)
    _require("loops", len(loops), _MAX_LOOPS[arch], 0)
    for loop in loops:
        _require("turns of a loop", loop.steps, _MAX_LOOP_COUNT)
        if loop.steps > 1 and loop.ub_pitch_bytes % BLOCK_BYTES:
            raise KernelFault(f"a copy loop steps by {loop.ub_pitch_bytes} bytes, not by blocks")
    return _pattern(burst_bytes, (Level(bursts, gm_pitch, ub_pitch), *loops))


@lru_cache(maxsize=1024)
def element_pattern(arch: int, item_bytes: int, levels: tuple[Level, ...]) -> Pattern:
    """The same for an N-dimensional DMA."""
    if arch != 3510:
        raise KernelFault(f"architecture {arch} has no N-dimensional DMA")
    _require("levels", len(levels), _NDDMA_LEVELS)
    for level in levels:
        _require("elements on a level", level.steps, MAX_NDDMA_COUNT)
    return _pattern(item_bytes, levels)


@lru_cache(maxsize=4096)
def as_copy(pattern: Pattern, tensor: str, start_grain_bytes: int | None, sharers: float) -> Copy:
    length, bursts = pattern.burst_bytes, math.prod(pattern.steps)
    pitches = (p for n, p in zip(pattern.steps, pattern.gm_pitches, strict=True) if n > 1)
    aligned = grain(length if start_grain_bytes is None else start_grain_bytes, *pitches)
    return Copy(tensor, 1, bursts, bursts * length, length, aligned, sharers=sharers)


def _pattern(burst_bytes: int, levels: tuple[Level, ...]) -> Pattern:
    gm_bytes = ub_bytes = burst_bytes
    for count, gm_pitch, ub_pitch in levels:
        if count > 1 and min(gm_pitch, ub_pitch) < 0:
            raise KernelFault("a copy has a negative stride")
        gm_bytes += (count - 1) * gm_pitch
        ub_bytes += (count - 1) * ub_pitch
    steps, gm_pitches, ub_pitches = zip(*reversed(levels), strict=True)
    return Pattern(burst_bytes, steps, gm_pitches, ub_pitches, gm_bytes, align_up(ub_bytes))


def _require(what: str, amount: int, most: int, least: int = 1) -> None:
    if not least <= amount <= most:
        raise KernelFault(f"a copy has {amount} {what}; the instruction takes {least} to {most}")
