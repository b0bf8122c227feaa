"""Queues, flags, waits between cores, lists of tensors, and what calls add to the trace."""

from collections import Counter

import numpy as np
import pytest

from tests.operators.source.bench import (
    MTE2,
    MTE3,
    SCALAR,
    SETTING,
    VECTOR,
    Kernels,
    instructions,
    needs_compiler,
    steps,
)

pytestmark = needs_compiler
kernels = Kernels('#include "op_kernel/math_util.h"\n#include "op_kernel/platform_util.h"')
X = np.arange(4096, dtype=np.float32)


def kernel(body):
    return kernels.add(SETTING + body)


def spans(reply):
    return [(begin, end) for _, begin, end in reply["buffers"]]


DOUBLED = kernel("""
    TQue<TPosition::VECIN, 1> loads; TQue<QuePosition::VECOUT, 1> stores;
    pipe.InitBuffer(loads, 2, 1020); pipe.InitBuffer(stores, 2, 1024);
    for (int at = GetBlockIdx() * 256; at < 4096; at += GetBlockNum() * 256) {
        auto u = loads.AllocTensor<float>(); DataCopy(u, in[at], 256); loads.EnQue(u);
        u = loads.DeQue<float>(); auto v = stores.AllocTensor<float>();
        Add(v, u, u, 256); stores.EnQue(v); loads.FreeTensor(u);
        stores.DeQue(); DataCopy(out[at], v, 256); stores.FreeTensor(v);
    }""")


def test_queues_order_a_pipeline_without_the_compilers_help(tmp_path):
    _, y, reply = kernels.run(DOUBLED, tmp_path, X, 0 * X, cores=4, auto_sync=False)
    assert (y == 2 * X).all()
    assert reply["hazards"] == []
    assert spans(reply) == [(n, n + 1024) for n in range(0, 6144, 1024)]
    flags = Counter((s.kind, s.pipe) for s in steps(reply) for _ in range(s.uses))
    for kind in ("give", "take"):
        assert [flags[kind, pipe] for pipe in (MTE2, VECTOR, MTE3)] == [16, 32, 16]


def test_a_run_without_values_has_the_same_trace_and_equal_cores_share_it(tmp_path):
    *_, valued = kernels.run(DOUBLED, tmp_path, X, X, cores=4)
    bare = kernels.trace(DOUBLED, cores=4)
    assert [bare[key] for key in ("steps", "loops")] == [valued["steps"], valued["loops"]]
    assert len(set(bare["cores"])) == 1


BOUND = kernel("""
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> queue; pipe.InitBuffer(queue, 2, 32);
    for (int at : {0, 8}) {
        auto u = queue.AllocTensor<float>(); DataCopy(u, in[at], 8); queue.EnQue(u);
    }
    out.SetValue(16, queue.GetTensorCountInQue()); out.SetValue(17, queue.HasTensorInQue());
    out.SetValue(18, queue.VacantInQue() || queue.HasIdleBuffer());
    for (int at : {8, 0}) {
        auto u = queue.DeQue<float>(); DataCopy(out[at], u, 8); queue.FreeTensor(u);
    }""")


def test_a_bound_queue_goes_from_load_to_store_oldest_first(tmp_path):
    _, y, reply = kernels.run(BOUND, tmp_path, X, X)
    assert y[:19].tolist() == [*X[8:16], *X[:8], 2, 1, 0]
    assert VECTOR not in {step.pipe for step in steps(reply)}
    assert reply["hazards"] == []


PLACED = kernel("""
    TBufPool<TPosition::VECCALC> pool; pipe.InitBufPool(pool, 512);
    TBuf<> part; pool.InitBuffer(part, 64); pool.Reset(); pool.InitBuffer(part, 96);
    LocalTensor<float> spare; PopStackBuffer<float, TPosition::LCM>(spare);
    LocalMemAllocator<> heap(8192); heap.Alloc<half>(10); auto own = heap.Alloc<float, 8>();
    int n = 0;
    for (auto tensor : {part.GetWithOffset<float>(4, 32), spare, own[2]}) {
        out(n++) = uint32_t(tensor.GetPhyAddr()); out(n++) = tensor.GetSize();
    }
    pipe.Reset(); pipe.InitBuffer(part, 32); out(n) = uint32_t(part.Get<half>().GetPhyAddr());
    pipe.Destroy()""")


def test_buffers_are_placed_in_the_order_of_their_calls(tmp_path):
    _, y, _ = kernels.run(PLACED, tmp_path, X, X)
    assert y[:7].tolist() == [2080, 4, 2560, (196608 - 2560) / 4, 8232, 6, 0]


EVENTS = kernel("""
    constexpr auto event = HardEvent::V_MTE2;
    out(0) = GetTPipePtr()->FetchEventID(event); out(1) = pipe.AllocEventID<event>();
    out(2) = pipe.AllocEventID<event>(); out(3) = pipe.FetchEventID<HardEvent::MTE2_V>();
    pipe.ReleaseEventID<event>(0); out(4) = pipe.FetchEventID<event>()""")


def test_an_event_id_is_taken_only_by_allocating_it(tmp_path):
    _, y, _ = kernels.run(EVENTS, tmp_path, X, X)
    assert y[:5].tolist() == [0, 0, 1, 0, 0]


def load_then_add(between):
    return kernel(f"DataCopy(a, in, 64); {between}; Adds(b, a, 1.0f, 64)")


@pytest.mark.parametrize(
    "number",
    [
        load_then_add("SetFlag<HardEvent::MTE2_V>(3); WaitFlag<HardEvent::MTE2_V>(3)"),
        load_then_add("set_flag(PIPE_MTE2, PIPE_V, 0); wait_flag(PIPE_MTE2, PIPE_V, 0)"),
        load_then_add("TQueSync<PIPE_MTE2, PIPE_V> sync; sync.SetFlag(1); sync.WaitFlag(1)"),
        load_then_add("PipeBarrier<PIPE_ALL>()"),
        load_then_add("pipe_barrier(PIPE_ALL)"),
        load_then_add("DataSyncBarrier<MemDsbT::ALL>()"),
    ],
)
def test_each_spelling_of_a_wait_orders_two_pipes(number):
    assert kernels.trace(number)["hazards"] == []


RACE = load_then_add("PipeBarrier<PIPE_V>()")


def test_a_race_is_a_hazard_and_is_timed_as_if_it_waited():
    reply = kernels.trace(RACE)
    ((*_, message),) = reply["hazards"]
    assert message == (
        f"Adds reads UB on V, and nothing waits for the write on MTE2 at {kernels.place(RACE)}"
    )
    assert ("drain", VECTOR, MTE2) in {(s.kind, s.pipe, s.subject) for s in steps(reply)}


BARE_READ = kernel("Abs(b, a, 8); out.SetValue(0, b.GetValue(0))")


@pytest.mark.parametrize("number", [BARE_READ, kernel("Duplicate(a, 1.0f, 8); Abs(b, a, 8)")])
def test_the_compilers_own_synchronisation_can_be_turned_off(number):
    assert kernels.trace(number)["hazards"] == []
    assert len(kernels.trace(number, auto_sync=False)["hazards"]) == 1


def test_a_run_without_values_stops_where_it_would_need_them():
    assert kernels.trace(BARE_READ, ("stop_at_read", 1))["needs_values"]


HIGH_SELECT = kernel("""TBuf<> high; pipe.InitBuffer(high, 186 * 1024);
    Select(a, b, a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64)""")
SHARED_LINE = kernel("out.SetValue(GetBlockIdx(), 1)")


@pytest.mark.parametrize(
    ("number", "words"), [(HIGH_SELECT, "writes to UB from byte 188416"), (SHARED_LINE, "may undo")]
)
def test_what_may_go_wrong_on_the_device_is_a_hazard(number, words):
    ((*_, message),) = kernels.trace(number, cores=2)["hazards"]
    assert words in message


def passing_on(wait):
    """Each core stores its number, waits, and fetches the next core's."""
    return kernel(f"""
        Duplicate(a, float(GetBlockIdx()), 8); PipeBarrier<PIPE_ALL>();
        DataCopy(in[GetBlockIdx() * 8], a, 8); {wait};
        DataCopy(b, in[(GetBlockIdx() + 1) % GetBlockNum() * 8], 8); PipeBarrier<PIPE_ALL>();
        DataCopy(out[GetBlockIdx() * 8], b, 8)""")


SIGNALS = "out.ReinterpretCast<int32_t>()[1024], b.ReinterpretCast<int32_t>()"


@pytest.mark.parametrize("order", [[], [("backwards", 1)]], ids=["forwards", "backwards"])
@pytest.mark.parametrize(
    "number",
    [
        passing_on("SyncAll()"),
        passing_on(f"SyncAll({SIGNALS}, 5)"),
        passing_on("CrossCoreSetFlag<0, PIPE_MTE3>(8); CrossCoreWaitFlag(8)"),
        passing_on(f"""IBSet({SIGNALS}, GetBlockIdx(), 1);
            IBWait({SIGNALS}, (GetBlockIdx() + 1) % GetBlockNum(), 1)"""),
    ],
)
def test_a_core_sees_what_the_others_stored_before_it_waited(number, order, tmp_path):
    _, y, _ = kernels.run(number, tmp_path, X, X, *order, cores=5)
    assert y[:40:8].tolist() == [1, 2, 3, 4, 0]


RELAY = kernel(f"""for (int turn = GetBlockIdx(); turn < 9; turn += 3) {{
        if (turn) IBWait({SIGNALS}, (turn - 1) % 3, 0);
        out(16 * turn) = turn ? 2 * out(16 * turn - 16) : 1;
        IBSet({SIGNALS}, turn % 3, 0);
    }}
    SyncAll()""")


def test_a_signal_can_be_used_again(tmp_path):
    _, y, _ = kernels.run(RELAY, tmp_path, X, X, cores=3)
    assert y[:144:16].tolist() == [2**turn for turn in range(9)]


TOTAL = kernel("""
    if (GetBlockIdx() == 0) InitOutput(out, 8);
    SyncAll(); DataCopy(a, in[GetBlockIdx() * 8], 8); PipeBarrier<PIPE_ALL>();
    SetAtomicAdd<float>(); DataCopy(out, a, 8); SetAtomicNone()""")


def test_cores_add_to_one_total(tmp_path):
    _, y, reply = kernels.run(TOTAL, tmp_path, X, X, cores=48)
    assert (y[:8] == X[:384].reshape(48, 8).sum(0)).all()
    assert reply["tensors"][1]["restored_bytes"] == 0


SURROUNDINGS = kernel("""
    InitSocState(); SetSysWorkspace(x); in.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    AscendC::printf("%d", 1); DumpTensor(a, 0, 8); ASSERT(g_coreType == AIV);
    if ASCEND_IS_AIV { out(0) = GetUserWorkspace(x) - x; }
    out(1) = GetSystemCycle(); out(2) = block_idx + GetSubBlockIdx(); out(3) = Ceil(7, 2);
    DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(out)""")


def test_the_surroundings_are_those_of_a_vector_core(tmp_path):
    _, y, _ = kernels.run(SURROUNDINGS, tmp_path, X, X)
    assert y[:4].tolist() == [16 * 2**20, 0, 0, 4]


VENDORS = kernel("""
    struct Tiling { float first, second; };
    GET_TILING_DATA_WITH_STRUCT(Tiling, copied, x + 8);
    GET_TILING_DATA_MEMBER(Tiling, second, one, x);
    GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, pointer, x + 16);
    const __tiling_data_ptr__ Tiling* tiling = pointer;
    static constexpr TQueConfig config{.consumer = {TPosition::MAX}};
    TQue<TPosition::VECIN, 1, &config> queue; pipe.InitBuffer(queue, 1, ONE_REPEAT_BYTE_SIZE);
    constexpr int INT_MAX = 6, FLT_MAX = 7; PRELOAD(2);
    int n = 0;
    for (float v : {copied.second, one, tiling->first, 1.0f * INT_MAX * FLT_MAX}) out(n++) = v;
    out(n++) = queue.AllocTensor<float>().GetSize() / AscendCUtils::GetC0Count(sizeof(float));
    out(n++) = Ops::Base::CeilAlign(33u, Ops::Base::GetUbBlockSize())""")


def test_the_idioms_of_the_vendors_kernels_build_and_run(tmp_path):
    _, y, _ = kernels.run(VENDORS, tmp_path, X, X)
    assert y[:6].tolist() == [3, 1, 4, 42, 8, 64]


LISTED = kernel("""
    auto words = (uint64_t*)emu::tensor_list(7); ListTensorDesc list(words);
    uint64_t shape[8]; TensorDesc<float> desc; desc.SetShapeAddr(shape); list.GetDesc(desc, 1);
    out(0) = list.GetSize(); out(1) = desc.GetDim(); out(2) = desc.GetShape(1);
    out(3) = desc.GetIndex(); out(4) = desc.GetDataObj().GetSize(); out(5) = desc.GetDataPtr()[9];
    out(6) = list.GetDataPtr<uint8_t>(0) == y; out(7) = words[words[0] / 8 + 1] == uint64_t(x)""")


def test_a_list_gives_the_address_and_shape_of_each_member(tmp_path):
    members = ("member", 7, 1), ("member", 2, 0, 5), ("member", 7, 0, 32, 128)
    _, y, _ = kernels.run(LISTED, tmp_path, X, X, *members)
    assert y[:8].tolist() == [2, 2, 128, 1, 4096, 9, 1, 1]


HALVES = "auto h = a.ReinterpretCast<half>(); auto g = b.ReinterpretCast<half>();"
LIST = "uint64_t to[16], from[16]; for (int n = 0; n < 16; ++n)"


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (kernel("Exp(a, b, 65)"), [("Exp", 4, 2)]),
        (kernel("Add(a, b, b, 3, 200, {0, 0, 0, 0, 0, 0})"), [("Add", 4, 200)]),
        (kernel(f"{HALVES} Cast(h, b, RoundMode::CAST_RINT, 128)"), [("Cast", 4, 2)]),
        (kernel("DataCopy(a, b, 256)"), [("Copy", 4, 4)]),
        (kernel("ReduceSum(a, b, b, 256)"), [("WholeReduceSum", 4, 4)]),
        (kernel("ReduceMax(a, b, a, 256)"), [("WholeReduceMax", 4, n) for n in (4, 1)]),
        (kernel("Silu(a, b, 128)"), [(name, 4, 2) for name in ("Muls", "Exp", "Adds", "Div")]),
        (kernel(f"{HALVES} Floor(h, g, 128)"), [("Cast", 4, 2)] * 3),
        (kernel(f"{HALVES} Floor(h, g, g[384], 128)"), [("Cast", 4, 1)] * 6),
        (
            kernel(f"""{LIST} to[n] = a[8 * n].GetPhyAddr(), from[n] = b[16 * n].GetPhyAddr();
                TransDataTo5HD<float>(to, from, {{false, false, 2, 16, 1}})"""),
            [("TransDataTo5HD", 4, 4)],
        ),
        (
            kernel("Sort<float, true>(a, b, b.ReinterpretCast<uint32_t>(), b, 4)"),
            [("Sort32", 8, 4), ("MrgSort", 8, 4), ("Copy", 8, 4)],
        ),
    ],
)
def test_a_call_is_recorded_as_its_instructions(number, expected):
    """Each is a name, the bytes of an element, and repeats."""
    recorded = instructions(kernels.trace(number))
    assert [(s.kind, s.subject, s.first) for s in recorded for _ in range(s.uses)] == expected
    assert {"{}:{}".format(*step.place) for step in recorded} == {kernels.place(number)}


SUMMED = kernel("ReduceSum(a, b, b, 256)")


def test_a_sum_of_everything_holds_the_scalar_unit():
    waits = {(s.pipe, s.subject) for s in steps(kernels.trace(SUMMED)) if s.kind == "drain"}
    assert waits == {(SCALAR, VECTOR)}
