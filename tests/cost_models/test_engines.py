import itertools

import numpy as np
import pytest

from cost_models import engines
from cost_models.chip import Chip
from cost_models.cost import copy_counts
from cost_models.emulator import Launch, emulate
from cost_models.emulator.grid import Grid, walk
from cost_models.instructions import ops

CHIP = Chip.load("Ascend950PR_9589")


@pytest.mark.parametrize(
    ("levels", "run"),
    [
        ([(40, 1), (9, 40)], 40),
        ([(40, 9), (9, 1)], 9),
        ([(40, 9), (1, 9), (9, 1)], 9),
        ([(40, 18), (2, 9), (9, 1)], 1),
        ([(40, 16), (1, 1)], 1),
    ],
    ids=["copy", "transpose", "idle level", "reversal", "padded column"],
)
def test_nddma_joins_elements_along_its_two_inner_loops(levels, run):
    assert engines.nddma_run(levels) == run
    as_arrays = [(np.full(2, count), np.full(2, stride)) for count, stride in levels]
    assert engines.nddma_run(as_arrays).tolist() == [run, run]


def test_nddma_slows_from_streaming_to_one_piece_an_element():
    cycles = [engines.nddma(4096, 2, run).cycles(CHIP.rates) for run in (None, 256, 8, 1)]
    assert cycles == sorted(set(cycles))
    assert cycles[0] == engines.nddma(4096, 2).cycles(CHIP.rates)
    assert cycles[-1] == 4096 * CHIP.rates["nddma_piece"]


@pytest.mark.parametrize(
    ("stride_bytes", "sectors"), [(0, 1), (4, 1), (8, 2), (128, 32), (999, 32)]
)
def test_a_warp_reads_each_sector_once(stride_bytes, sectors):
    addresses = np.arange(engines.WARP_THREADS) * stride_bytes + np.array([[0], [1280]])
    assert engines.sectors_per_warp(addresses) == sectors


def test_thread_traffic_is_no_dma():
    traffic = engines.thread_traffic("x", 4096, 2)
    assert traffic.size_bytes == 4096
    assert not any(copy_counts([traffic], [traffic]).values())


def walk_counts(grid, share, values=None):
    """The tiles of each kind in each buffer on three cores, and how many tiles really ran."""
    ran = []

    def kernel(core):
        for buffer, digits in walk(core, grid, core.index * share, share, buffers=2):
            kind = [digits[axis] == grid.steps[axis] - 1 for axis in grid.ragged]
            core.scalar(ops(scalar_op=1), counts={f"{kind} {buffer}": 1})
            ran.append(tuple(digits))

    return emulate(Launch(kernel, (), (), block_dim=3), CHIP, values).counts, ran


@pytest.mark.parametrize("ragged", [(), (0,), (3,), (2, 1), (0, 3)])
@pytest.mark.parametrize("steps", [(3, 5, 7, 4), (9, 1, 2, 11), (6, 6, 6, 1)])
def test_a_timed_walk_counts_what_a_full_walk_does(steps, ragged):
    grid, share = Grid(steps, ragged), int(np.prod(steps)) // 3
    counts, ran = walk_counts(grid, share, values=())
    assert sorted(ran) == list(itertools.product(*map(range, steps)))
    assert walk_counts(grid, share)[0] == counts


def test_a_timed_walk_runs_few_tiles_of_a_huge_grid_and_reaches_the_last():
    steps = (3003, 1001, 999, 1003)
    tiles = int(np.prod(steps))
    counts, ran = walk_counts(Grid(steps, (1, 3)), tiles // 3)
    assert counts["issued"] == tiles
    assert len(ran) < 20
    assert max(ran) == tuple(count - 1 for count in steps)
