import numpy as np
import pytest

from autotune import CaseError, Chip, KernelFault
from cost_models.emulator import Launch, emulate
from cost_models.tensors import WORKSPACE, Tensor

CHIP = Chip.load("Ascend910B2")


def launch(kernel, elements=64, cores=1, workspace_bytes=0):
    x, y = (Tensor(name, (elements,), "int32") for name in "xy")
    return Launch(kernel, (x,), (y,), cores, workspace_bytes)


def negating(tiles, buffers, cores=1, tile=2048, turns=None):
    def kernel(core):
        ins, outs = ([core.allocate(name, tile * 4) for _ in range(buffers)] for name in "xy")
        for turn in core.loop(tiles, period=buffers):
            x, y, at = (
                ins[turn % buffers],
                outs[turn % buffers],
                (core.index * tiles + turn) * tile * 4,
            )
            core.load(x, core.gm["x"].at(at), tile * 4)
            core.map(np.negative, y.span(np.int32, tile), x.span(np.int32, tile))
            core.store(core.gm["y"].at(at), y, tile * 4)
            if turns is not None:
                turns.append(turn)

    return launch(kernel, cores * tiles * tile, cores)


@pytest.mark.parametrize("buffers", [1, 2, 3])
def test_a_timing_run_agrees_with_the_value_run(buffers):
    x = np.arange(3 * 100 * 2048, dtype=np.int32)
    full, fast = (emulate(negating(100, buffers, 3), CHIP, values) for values in ([x], None))
    assert np.array_equal(full.outputs[0], -x)
    assert (fast.counts, fast.time_us) == (full.counts, pytest.approx(full.time_us, rel=0.005))


def test_a_timing_run_takes_the_same_turns_whatever_the_size():
    small, large = [], []
    emulate(negating(100, 2, turns=small), CHIP)
    assert emulate(negating(10**7, 2, turns=large), CHIP).counts["loads"] == 10**7
    assert len(small) == len(large) == 4


def test_double_buffering_hides_latency_but_not_shared_memory():
    def gain(cores):
        runs = (negating(2000, buffers, cores, tile=8192) for buffers in (1, 2))
        single, double = (emulate(run, CHIP).time_us for run in runs)
        return single / double

    assert gain(1) > 1.5
    assert gain(48) < 1.05


def test_a_warm_l2_spares_hbm():
    run = negating(40, 2, cores=48, tile=4096)
    assert emulate(run, CHIP, warm=True).time_us < 0.9 * emulate(run, CHIP).time_us


def test_ub_workspace_and_outputs_start_as_junk():
    def kernel(core):
        untouched, buffer = core.allocate("a", 64), core.allocate("b", 64)
        core.load(buffer, core.gm[WORKSPACE], 64)
        core.store(core.gm["y"], untouched, 64)
        core.store(core.gm["y"].at(64), buffer, 64)

    (y,) = emulate(launch(kernel, workspace_bytes=64), CHIP, [np.zeros(64, np.int32)]).outputs
    assert y.view(np.uint8).min() > 1


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda core, ub: core.load(ub, core.gm["x"], 65), "leaves the UB buffer 'small'"),
        (lambda core, ub: core.load(ub, core.gm["x"].at(200), 64), "leaves x"),
        (lambda core, ub: core.store(core.gm["y"].at(-4), ub, 4), "leaves y"),
        (lambda core, ub: core.load(ub.at(4), core.gm["x"], 4), "not a multiple of 32"),
        (lambda core, ub: core.load(ub, core.gm["x"], 4, 4096), "4096 bursts"),
        (lambda core, ub: core.map(np.abs, ub.span(np.int32, 17)), "a write of 68 bytes"),
        (lambda core, ub: core.allocate("large", CHIP.ub_bytes), "ends at byte"),
    ],
)
def test_faults(step, message):
    def kernel(core):
        small, _ = core.allocate("small", 64), core.allocate("next", 64)
        step(core, small)

    with pytest.raises(KernelFault, match=message):
        emulate(launch(kernel), CHIP)


def test_a_barrier_orders_cores_and_has_a_price():
    def kernel(core):
        buffer = core.allocate("row", 128)
        core.load(buffer, core.gm["x"].at(core.index * 128), 128)
        core.store(core.gm[WORKSPACE].at(core.index * 128), buffer, 128)
        yield core.barrier()
        core.load(buffer, core.gm[WORKSPACE].at((1 - core.index) * 128), 128)
        core.store(core.gm["y"].at(core.index * 128), buffer, 128)

    swap, x = launch(kernel, cores=2, workspace_bytes=256), np.arange(64, dtype=np.int32)
    assert np.array_equal(emulate(swap, CHIP, [x]).outputs[0], np.roll(x, 32))
    cheap, dear = (emulate(swap, Chip.load(CHIP, barrier=us)).time_us for us in (1, 3))
    assert dear - cheap == pytest.approx(2)


def test_mismatched_barriers_fault():
    def kernel(core):
        for _ in core.loop(10 + core.index):
            yield core.barrier()

    with pytest.raises(KernelFault, match="one core passes 11 and another 10"):
        emulate(launch(kernel, cores=2), CHIP)


def test_inputs_must_be_the_cases():
    with pytest.raises(CaseError, match="x must be int32"):
        emulate(negating(1, 1), CHIP, [np.zeros(2048)])
