"""The scalar unit's part of each call, for kernels in Python, in both models."""

from dataclasses import replace

import pytest

from cost_models import analytic, emulator
from cost_models.chip import Chip
from cost_models.instructions import ops
from studies.silicon.stream import OperandCopy, TileStream

CHIP = Chip.load("Ascend910B2")
RATES = CHIP.rates
TILE, TILES = OperandCopy(1, 256, 256, 256), 1000


def stream(buffers, sync="split", calls=1):
    output, vector = (None, ops()) if sync == "none" else (TILE, ops(vector_call=calls))
    return TileStream(1, TILES, TILES, (TILE,), output, buffers, sync, vector)


def analytic_cost(stream, chip, warm):
    footprint = replace(stream.footprint, warm=warm)
    return analytic.estimate(stream.work, footprint, chip)


def emulated_cost(stream, chip, warm):
    return emulator.emulate(stream.launch, chip, warm=warm)


@pytest.fixture(params=[analytic_cost, emulated_cost])
def cost(request):
    return request.param


@pytest.mark.parametrize("calls", [1, 4])
def test_short_tiles_go_as_fast_as_their_calls_are_made(cost, calls):
    a_tile = 2 * RATES["scalar_copy_call"] + 8 * RATES["scalar_queue_call"]
    a_tile += RATES["scalar_count_call"] + (calls - 1) * RATES["scalar_mask_call"]
    found = cost(stream(8, calls=calls), CHIP, False)
    assert found.pipes["scalar"] * CHIP.mhz == pytest.approx(TILES * a_tile)
    assert found.cycles == pytest.approx(TILES * a_tile, rel=0.03)


def test_a_buffer_that_no_other_pipe_uses_needs_no_queue(cost):
    busy_us = cost(stream(1, "none"), CHIP, False).pipes["scalar"]
    assert busy_us * CHIP.mhz == pytest.approx(TILES * RATES["scalar_copy_call"])


def test_a_warm_l2_answers_sooner(cost):
    cold, warm = (cost(stream(1, "chain"), CHIP, warm).cycles for warm in (False, True))
    saved = 2 * TILES * RATES["copy_latency"] * (1 - RATES["warm_latency"])
    assert cold - warm == pytest.approx(saved, rel=0.03)


def test_the_950_pays_nothing_more(cost):
    assert cost(stream(2), Chip.load("Ascend950PR_9589"), False).pipes["scalar"] == 0
