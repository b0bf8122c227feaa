"""Each hardware effect on its own, against the published figure that it comes from."""

import numpy as np
import pytest

from autotune import Chip
from cost_models import banks, instructions
from cost_models.analytic import Phase, Work, estimate
from cost_models.arith import grain
from cost_models.copies import Copy, Footprint
from cost_models.emulator import Launch, emulate
from cost_models.tensors import Tensor

A2, A5 = Chip.load("Ascend910B1"), Chip.load("Ascend950PR_9589")


def reading_us(chip, bursts, burst_bytes, pitch_bytes=24576):
    """Both models' time for the vendor's copy example: all cores read a 288 MiB matrix."""
    x = Tensor("x", (12288, pitch_bytes), "uint8")
    down, across = 12288 // chip.cores // bursts, pitch_bytes // burst_bytes

    def kernel(core):
        buffer = core.allocate("x", bursts * burst_bytes)
        for row in core.loop(down):
            for column in core.loop(across):
                at = (core.index * down + row) * bursts * pitch_bytes + column * burst_bytes
                core.load(buffer, core.gm["x"].at(at), burst_bytes, bursts, pitch_bytes=pitch_bytes)

    one = Copy("x", 1, bursts, bursts * burst_bytes, burst_bytes, grain(burst_bytes, pitch_bytes))
    phase = Phase(down * across, chip.cores, (one.times(down * across * chip.cores),), buffers=1e9)
    analytic = estimate(Work(chip.cores, (phase,)), Footprint({"x": x.size_bytes}), chip)
    emulated = emulate(Launch(kernel, (x,), (), chip.cores), chip)
    return np.array([analytic.time_us, emulated.time_us]) / (across * burst_bytes / pitch_bytes)


@pytest.mark.parametrize(("chip", "ratio"), [(A2, 1.09), (A5, 1.11)])
def test_short_bursts(chip, ratio):
    assert reading_us(chip, 64, 128) / reading_us(chip, 64, 2048) == pytest.approx(ratio, abs=0.03)


@pytest.mark.parametrize(("chip", "measured_us"), [(A2, 564.84), (A5, 884.06)])
def test_single_short_bursts_wait_for_their_issue(chip, measured_us):
    assert reading_us(chip, 1, 128) == pytest.approx(measured_us, rel=0.04)


@pytest.mark.parametrize(("chip", "ratio"), [(A2, 1.28), (A5, 1.02)])
def test_misalignment(chip, ratio):
    shifted = reading_us(chip, 64, 2048, pitch_bytes=24574)
    assert shifted / reading_us(chip, 64, 2048) == pytest.approx(ratio, abs=0.035)


def test_the_cacheline_that_a_heuristic_is_told_has_no_price():
    def misaligned(**overrides):
        return reading_us(Chip.load(A5, **overrides), 64, 2048, pitch_bytes=24574)[1]

    assert misaligned(cacheline=512) == misaligned() < misaligned(hardware_cacheline=512)


@pytest.mark.parametrize(
    ("blocks", "cycles"), [(1, 1), (8, 4), (16, 8), (144, 8), (145, 1), (0, 1)]
)
def test_block_strides_on_2201(blocks, cycles):
    assert banks.strided_cycles(A2, blocks * 32) == cycles


def test_a_conflicting_stride_costs_6_7_times_the_vector_time():
    """The vendor's nd2nz example copies 144 repeats at a block stride of 144, and then of 145."""

    def cycles(stride):
        write = banks.strided_cycles(A2, stride * 32, write=True)
        use = instructions.elementwise(A2, 144) + instructions.conflicts(144, write, hidden=1)
        return use.cycles(A2.rates)

    assert cycles(144) / cycles(145) == pytest.approx(6.7, rel=0.08)


@pytest.mark.parametrize(
    ("destination", "sources", "cycles"),
    [
        (131072, (0, 65792), 86),
        (65536, (0, 16384), 150),
        (82176, (0, 65536), 150),
        (16384, (0, 65792), 86),
        (16416, (0, 65792), 135),
        (65792, (0, 65792), 86),
    ],
)
def test_placement_of_an_add_on_2201(destination, sources, cycles):
    use = instructions.elementwise(A2, 64, destination, *sources)
    assert use.cycles(A2.rates) == pytest.approx(cycles, rel=0.02)


def test_3510_has_its_own_geometry():
    assert [banks.strided_cycles(A5, 256, write=write) for write in (False, True)] == [4, 8]
    assert banks.lane_stride_cycles(4, 64) == 1  # two lanes to a word
    assert [banks.lane_stride_cycles(pitch, 32) for pitch in (128, 160, 136, 128 + 4096)] == [
        16,
        4,
        1,
        16,
    ]
