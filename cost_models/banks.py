"""UB bank conflicts, from each architecture's geometry.

A 32-byte block at address a lies in group (a / 32) mod `bank_groups`. On 2201 a group serves one
read and one write a cycle. On 3510 it serves one write, and one read from each of its two banks.
"""

from functools import cache

import numpy as np

from cost_models.arith import BLOCK_BYTES, REPEAT_BYTES, Amount, cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array

_WORD_BYTES = 8
_SUB_BANKS = 32  # 3510: 8 groups of four 8-byte sub-banks
_PERIOD_BYTES = 512  # both geometries repeat after this many bytes


def strided_cycles(
    chip: Chip, pitch_bytes: Amount, rows: int = 8, row_blocks: int = 1, *, write: bool = False
) -> Amount:
    """Cycles in which UB serves `rows` runs of `row_blocks` blocks, `pitch_bytes` apart."""
    ports = chip.bank_groups if write or chip.arch == 2201 else 2 * chip.bank_groups
    cycles = _busiest_port(ports, rows, row_blocks)[pitch_bytes // BLOCK_BYTES % ports]
    return np.where(pitch_bytes == 0, 1, cycles)  # a pitch of 0 reads its blocks once


@cache
def _busiest_port(ports: int, rows: int, row_blocks: int) -> Array:
    """For each pitch in blocks, the most accesses that one port gets."""
    starts = np.arange(ports)[:, None, None] * np.arange(rows)[:, None]
    visited = (starts + np.arange(row_blocks)).reshape(ports, -1) % ports
    return np.array([np.bincount(row).max() for row in visited])


def sources_collide(a: Amount, b: Amount) -> Amount:
    """On 2201, whether two contiguous sources meet in a group. Only half a period apart is free."""
    return ((a - b) % _PERIOD_BYTES != REPEAT_BYTES) & (a != b)


def write_overlaps(chip: Chip, destination: Amount, source: Amount) -> Amount:
    """On 2201, whether a write shares some of a source's banks. Sharing all eight costs nothing."""
    same_banks = destination // chip.bank_span_bytes == source // chip.bank_span_bytes
    return same_banks & ((destination - source) % REPEAT_BYTES != 0)


def lane_cycles(addresses: Array) -> Array:
    """On 3510, cycles to gather the byte addresses along the last axis.

    A sub-bank serves one 8-byte word a cycle, and lanes that read the same word merge.
    """
    words = np.sort(addresses // _WORD_BYTES, axis=-1).reshape(-1, addresses.shape[-1])
    fresh = np.ones(words.shape, bool)
    fresh[:, 1:] = words[:, 1:] != words[:, :-1]
    ports = words % _SUB_BANKS + _SUB_BANKS * np.arange(len(words))[:, None]
    visits = np.bincount(ports[fresh], minlength=_SUB_BANKS * len(words))
    busiest: Array = visits.reshape(*addresses.shape[:-1], _SUB_BANKS).max(axis=-1)
    return busiest


def lane_stride_cycles(stride_bytes: Amount, lanes: int) -> Amount:
    """`lane_cycles` for lanes at a constant stride."""
    period = _SUB_BANKS * _WORD_BYTES
    # Past one period no two lanes share a word, so only the stride's remainder matters.
    folded = stride_bytes - period * np.maximum(cdiv(stride_bytes + 1, period) - 2, 0)
    return _stride_table(lanes)[folded]


@cache
def _stride_table(lanes: int) -> Array:
    return lane_cycles(np.arange(2 * _SUB_BANKS * _WORD_BYTES)[:, None] * np.arange(lanes))
