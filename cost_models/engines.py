"""What the engines that only 3510 has use: the N-dimensional DMA and SIMT threads."""

from collections.abc import Iterable

import numpy as np

from cost_models.arith import SECTOR_BYTES, Amount, grain
from cost_models.copies import Copy
from cost_models.instructions import Ops, ops
from cost_models.tensors import Array

WARP_THREADS = 32
THREAD_START = ops(simt_start=1)
"""What a core pays once, before its first thread runs."""

_MERGING_LEVELS = 2


def nddma(elements: Amount, item_bytes: int, run: Amount | None = None) -> Ops:
    """The engine time of an N-dimensional DMA, which moves element by element.

    `run` is the elements that reach UB in one piece; see `nddma_run`. None means long pieces.
    A piece's first element pays for starting it, and the rest stream.
    """
    pieces = 0 if run is None else elements / run
    streamed = elements - pieces
    return ops(nddma_piece=pieces, nddma_byte=streamed * item_bytes, nddma_element=streamed)


def nddma_run(levels: Iterable[tuple[Amount, Amount]]) -> Amount:
    """The elements of one piece, from each level's count and UB stride, innermost first.

    The engine joins neighbours in UB only along its two innermost loops. Where the axis that is
    contiguous in UB lies further out, each element is a piece of its own.
    """
    run, loops = 1, 0
    for count, ub_stride in levels:
        run = run + (count - 1) * ((ub_stride == 1) & (loops < _MERGING_LEVELS))
        loops = loops + (count > 1)
    return run


def threads(elements: Amount, divisions: int, warp_sectors: float) -> Ops:
    """Threads that each find an element by dividing its number, and then read it."""
    sectors = elements * warp_sectors / WARP_THREADS
    return ops(simt_divide=elements * divisions, simt_sector=sectors)


def sectors_per_warp(addresses: Array) -> float:
    """How many sectors a warp reads on average, given a row of byte addresses for each warp."""
    sectors = np.sort(addresses // SECTOR_BYTES, axis=1)
    return 1 + np.count_nonzero(np.diff(sectors, axis=1)) / len(sectors)


def thread_traffic(tensor: str, size_bytes: Amount, run_bytes: int) -> Copy:
    """Memory traffic of threads that touch runs of this length.

    The data cache fetches whole sectors, and keeps them for the threads that want the rest.
    """
    burst_bytes = max(run_bytes, SECTOR_BYTES)
    bursts = size_bytes / burst_bytes
    return Copy(tensor, 0, bursts, size_bytes, burst_bytes, grain(burst_bytes), dma=False)
