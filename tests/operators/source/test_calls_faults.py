"""A call that breaks a rule names the user's line, the core and the amounts."""

import numpy as np
import pytest

from operators.source.flaws import Flaw, Rejected
from tests.operators.source.bench import SETTING, Kernels, needs_compiler

pytestmark = needs_compiler
kernels = Kernels()

QUEUE = "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 2, 32);"
WORDS = "auto w = b.ReinterpretCast<uint32_t>();"
SIGNALS = "out.ReinterpretCast<int32_t>(), b.ReinterpretCast<int32_t>()"
SPILL = f"{QUEUE} auto c = q.AllocTensor<float>();"
BUFFER = "of the UB buffer from HERE, which"

# `a` and `b` have 1024 bytes, and `in` and `out` 16384.
FAULTS = {
    Flaw.OVERRUN: {
        "Add(a, b, b[256], 8)": f"Add reads bytes 1024 to 1056 {BUFFER} has 1024",
        "Abs(a, b, 64, 2, {1, 1, 25, 8})": f"Abs writes bytes 0 to 1056 {BUFFER} has 1024",
        "Abs(a, b, 9, 1, {1, 8000, 8, 8})": f"Abs reads bytes 0 to 256004 {BUFFER} has 1024",
        "a = a + b[256]": f"Add reads bytes 1024 to 2048 {BUFFER} has 1024",
        """using L = const LocalTensor<float>&; void (*f)(L, L, const int32_t&) = Exp;
        f(a, b, 257)""": "Exp writes bytes 0 to 1028",
        "a.GetValue(256)": f"GetValue reads bytes 1024 to 1028 {BUFFER} has 1024",
        "Brcb(a, b, 5, {})": f"Brcb writes bytes 0 to 1280 {BUFFER} has 1024",
        "Tanh(a, b, 257)": f"Tanh writes bytes 0 to 1028 {BUFFER} has 1024",
        "WholeReduceSum(a, b, 64, 2, 256, 1, 8)": "WholeReduceSum writes bytes 0 to 1028",
        f"{WORDS} Sort32(a, b, w, 5)": "Sort32 writes bytes 0 to 1280",
        f"{WORDS} Duplicate(w, 1u << 20, 8); Gather(a, a, w, 0, 8)": "Gather reads bytes 1048576",
        """uint64_t list[16]; for (int n = 0; n < 16; ++n) list[n] = a[8 * n].GetPhyAddr();
        TransDataTo5HD<float>(list, list, {false, false, 3, 16, 0})""": (
            f"TransDataTo5HD writes bytes 0 to 1056 {BUFFER} has 1024"
        ),
        "Abs(a, LocalTensor<float>(), 8)": "Abs reads a LocalTensor that has no buffer",
        "DataCopy(a, in, 264)": f"DataCopy writes bytes 0 to 1056 {BUFFER} has 1024",
        "DataCopy(a, in[4090], 16)": "DataCopy reads bytes 16360 to 16424 of x, which has 16384",
        "DataCopy(out[-8], a, 8)": "DataCopy writes bytes -32 to 0 of y, which has 16384",
        "InitOutput(out, 5000)": "InitOutput writes bytes 0 to 20000 of y",
        "out.SetValue(4096, 0)": "SetValue writes bytes 16384 to 16388 of y",
        f"{SPILL} q.AllocTensor<float>(); Abs(c, a, 16)": f"Abs writes bytes 0 to 64 {BUFFER}",
        f"{SPILL} Abs(c[8], a, 8); q.AllocTensor<float>(); Abs(a, c[8], 8)": (
            f"Abs reads bytes 32 to 64 {BUFFER}"
        ),
        "DataCopy(a, in[1LL << 50], 8)": "DataCopy reads far outside every tensor",
        "b.SetValue(300, 1); b.GetValue(301)": f"GetValue reads bytes 1204 to 1208 {BUFFER}",
        "b.SetValue(300, 1); TBuf<> c; pipe.InitBuffer(c, 256); b.SetValue(300, 2)": (
            f"SetValue writes bytes 1200 to 1204 {BUFFER} has 1024"
        ),
        "DataCopy(a, GlobalTensor<float>(), 8)": "reads a GlobalTensor that has no memory",
    },
    Flaw.MISALIGNED: {
        "Muls(a[1], b, 2.0f, 8)": f"Muls starts at byte 4 {BUFFER} is no multiple of 32",
        "DataCopyPad(out, a[3], {1, 4, 0, 0, 0})": "DataCopyPad starts at byte 12",
        f"{WORDS} Duplicate(w, 2u, 8); Gather(a, a, w, 0, 8)": "is given an offset of 2",
    },
    Flaw.UB_FULL: {
        "TBuf<> c; pipe.InitBuffer(c, 194561)": "needs UB up to byte 196640, and there are 196608",
        "TBufPool<TPosition::LCM> p; TBuf<> c; pipe.InitBufPool(p, 64); p.InitBuffer(c, 96)": (
            "InitBuffer needs 96 bytes of a pool that has 64"
        ),
        "TBuf<> c; pipe.InitBuffer(c, 194560); Sigmoid(a, b, 8)": (
            "Sigmoid needs 32 bytes of scratch, and the buffers leave 0"
        ),
        "Sin(a, a, b[248], 8)": "Sin needs 96 bytes of scratch, and is lent 32",
    },
    Flaw.BROKEN_RULE: {
        "Abs(a, b, 65, 1, {})": "Abs is given a mask of 65, and a repeat has 64 lanes",
        "Abs(a, b, -1)": "Abs is given a count of -1",
        "BlockReduceMax(a, b, 256, 8, 0, 1, 0)": "takes repeats from 0 to 255, not 256",
        f"{WORDS} ReduceSum(w, w, w, 8)": "ReduceSum takes half or float",
        "DataCopy(a, in, {4096, 1, 0, 0})": "moves 4096 bursts of 32 bytes; the limits are 4095",
        "DataCopy(a, in, 1 << 19)": "DataCopy moves 65536 blocks; the limit is 65535",
        "DataCopyPad(a, in, {1, 4, 0, 0, 0}, {true, 9, 0, 0})": "pads by 36 bytes; the limit is 32",
        "uint64_t n; GatherMask(a, b, 8, false, 0, {}, n)": "a pattern from 1 to 7, not 8",
        "MrgSort(a, MrgSortSrcList<float>(), MrgSort4Info())": "a validBit of 3, 7 or 15, not 0",
        "uint32_t to[] = {2, 8}, from[] = {2, 4}; Broadcast<float, 2, 1>(a, b, to, from)": (
            "Broadcast cannot stretch 2 x 4 to 2 x 8"
        ),
        "SetFlag<HardEvent::V_S>(8)": "SetFlag takes an event id from 0 to 7, not 8",
        f"{QUEUE} q.EnQue(q.AllocTensor<half>()); q.EnQue(q.AllocTensor<half>())": (
            "EnQue finds its queue full, at a depth of 1"
        ),
        "TQue<TPosition::VECIN, 1> q; q.AllocTensor<half>()": "needs a buffer from InitBuffer",
        "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 63, 32)": "holds at most 64 buffers",
        "ListTensorDesc(emu::tensor_list(0)).GetDataPtr<half>(1)": "an index from 0 to 0, not 1",
    },
    Flaw.DEADLOCK: {
        f"{QUEUE} for (int n = 0; n < 3; ++n) q.AllocTensor<half>()": "all 2 buffers of its queue",
        f"{QUEUE} q.DeQue<half>()": "DeQue finds its queue empty",
        "WaitFlag<HardEvent::V_S>(0)": "WaitFlag waits for a flag that is not set",
        "WaitFlag<HardEvent::V_MTE3>(0)": "WaitFlag waits for a flag that is never set",
        "SyncAll()": "SyncAll waits for 3 cores, and 1 reach it",
        f"IBWait({SIGNALS}, 0, 0)": "IBWait waits for an IBSet that no core reaches",
        f"IBSet({SIGNALS}, 1, 0); IBSet({SIGNALS}, 1, 0)": "IBSet waits for an IBWait",
    },
    Flaw.REFUSED: {"ASSERT(1 > 2)": "the assertion 1 > 2 fails", "Trap()": "it calls Trap"},
    Flaw.UNSUPPORTED: {
        "TBuf<TPosition::A1> c; pipe.InitBuffer(c, 32)": "only vector kernels are supported",
        "PipeBarrier<PIPE_M>()": "PipeBarrier names a pipe of the Cube unit",
        "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2)": "launches Cube cores",
        "CrossCoreSetFlag<2, PIPE_V>(0)": "supported in mode 0, not 2",
    },
    Flaw.CRASH: {
        "volatile int zero = 0; out(0) = 7 / zero": "a whole number is divided by 0",
        "x[1 << 20] = 0": "a pointer reaches byte 1048576 of x, which has 16384",
    },
    Flaw.ENDLESS: {"for (volatile int n = 0; !n;) {}": "an endless loop"},
    Flaw.TOO_LONG: {"for (;;) Abs(a, b, 8)": "the trace is past its limit of 1000000 steps"},
}
CASES = [
    pytest.param(
        kernels.add(f"{SETTING} if (GetBlockIdx() == 1) {{ {body}; }}"), flaw, words, id=words
    )
    for flaw, bodies in FAULTS.items()
    for body, words in bodies.items()
]


@pytest.mark.parametrize(("number", "flaw", "words"), CASES)
def test_a_fault(number, flaw, words):
    with pytest.raises(Rejected) as caught:
        kernels.trace(number, ("values", 1), ("member", 0, 0), cores=3)
    place = kernels.place(number)
    assert str(caught.value).startswith(f"{place}: core 1: ")
    assert words.replace("HERE", place) in str(caught.value)
    assert caught.value.flaw == flaw


@pytest.mark.parametrize(
    "number", [kernels.add("SyncAll()"), kernels.add(f"{SETTING} IBSet({SIGNALS}, 0, 0)")]
)
def test_blocks_cannot_wait_for_each_other_if_they_outnumber_the_cores(number):
    with pytest.raises(Rejected, match=r"deadlock: .* 49 .* the chip has 48"):
        kernels.trace(number, cores=49)


OVERREADS = {
    "Add(a, b, b[8], 256)": "Add reads 32",
    "Sum(a, b, SumParams{5, 64, 60})": "Sum reads 256",
    "DataCopy(out, a, 272)": "DataCopy reads 64",
}


@pytest.mark.parametrize(
    ("number", "words"), [(kernels.add(f"{SETTING} {c}"), words) for c, words in OVERREADS.items()]
)
def test_a_read_that_runs_on_past_its_buffer_is_only_a_hazard(number, words):
    ((*_, message),) = kernels.trace(number)["hazards"]
    assert message.startswith(f"{words} bytes past the end of the UB buffer from")


STRAY = kernels.add(f"{SETTING} DataCopy(b[512], in, 8); out.SetValue(0, b.GetValue(513))")


def test_a_write_above_all_buffers_is_only_a_hazard_and_can_be_read_back(tmp_path):
    _, y, reply = kernels.run(STRAY, tmp_path, np.arange(8, dtype="f4"), np.zeros(8, "f4"))
    ((*_, message),) = reply["hazards"]
    assert (y[0], message.endswith("which has 1024, but reaches no buffer in use")) == (1, True)


SPILLING = kernels.add(f"{SETTING} {SPILL} Abs(c[8], a, 8); Abs(a, c[8], 8)")


def test_a_vector_call_may_borrow_a_free_buffer_of_a_queue():
    ((*_, message),) = kernels.trace(SPILLING)["hazards"]
    assert message.endswith("which has 32, but reaches no buffer in use")


ROWS = kernels.add(f"""{SETTING} DataCopy(b, in, 256); SetMaskCount();
    Copy(a, b, 104, 2, {{1, 0, 16, 1}}); SetMaskNorm(); DataCopy(out, a, 256)""")


def test_a_counted_copy_has_that_count_in_each_repeat(tmp_path):
    x = np.arange(256, dtype="f4")
    _, y, _ = kernels.run(ROWS, tmp_path, x, x)
    assert np.array_equal(y.reshape(2, 128)[:, :104], np.tile(x[:16].reshape(2, 8), 13))


OVERHANG = kernels.add(f"{SETTING} DataCopy(out[4089], a, 8)")


def test_the_last_copy_may_be_rounded_up_to_a_block():
    assert kernels.trace(OVERHANG)["tensors"][1]["stored_bytes"] == 28


PADDED = kernels.add(f"{SETTING} DataCopy(a, in, 128); DataCopy(out, a, 128)")


def test_a_copy_into_the_padding_of_an_allocation_is_only_a_hazard(tmp_path):
    x = np.arange(100, dtype="f4")
    _, y, reply = kernels.run(PADDED, tmp_path, x, 0 * x)
    assert np.array_equal(y, x)
    assert reply["hazards"][0][2].startswith("DataCopy reads 112 bytes past the end of x")
