// Flags and barriers: between the pipes of a core, and between cores.
#pragma once

#include "emu/device/tensors.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

namespace emu {

inline Pipe pipe_named(pipe_t pipe, Call call) {
    switch (pipe) {
        case PIPE_S: return Pipe::scalar;
        case PIPE_V: return Pipe::vector;
        case PIPE_MTE2: return Pipe::mte2;
        case PIPE_MTE3: return Pipe::mte3;
        default:
            fail(Flaw::unsupported, call.where,
                 "%s names a pipe of the Cube unit, and only vector kernels are supported",
                 call.name);
    }
}

constexpr uint8_t event_between(pipe_t from, pipe_t to) { return from << 4 | to; }

}  // namespace emu

inline void set_flag(pipe_t from, pipe_t to, int id, EMU_HERE) {
    const emu::Call call{"SetFlag", where};
    emu::set_flag(emu::pipe_named(from, call), emu::pipe_named(to, call), id, call);
}

inline void wait_flag(pipe_t from, pipe_t to, int id, EMU_HERE) {
    const emu::Call call{"WaitFlag", where};
    emu::wait_flag(emu::pipe_named(from, call), emu::pipe_named(to, call), id, call);
}

inline void pipe_barrier(pipe_t pipe, EMU_HERE) {
    using emu::Pipe;
    const emu::Call call{"PipeBarrier", where};
    if (pipe != PIPE_ALL)
        return emu::drain(emu::pipe_named(pipe, call), emu::pipe_named(pipe, call), call);
    for (const Pipe each : {Pipe::mte2, Pipe::vector, Pipe::mte3})
        emu::drain(Pipe::scalar, each, call);
}

namespace emu {

inline void signal_between_cores(const AscendC::GlobalTensor<int32_t>& signals,
                                 const AscendC::LocalTensor<int32_t>& room, int64_t block,
                                 int64_t event, bool raises, Call call) {
    check_bounds(room.place(), kBlockBytes, call);
    pipe_barrier(PIPE_ALL, call.where);
    pass_signal(signals.GetPhyAddr((event * core.count + block) * kBlockBytes / 4), raises, call);
}

}  // namespace emu

namespace AscendC {

using TEventID = int8_t;

#define EMU_EVENT(from, to) from##_##to = emu::event_between(PIPE_##from, PIPE_##to)
enum class HardEvent : uint8_t {
    EMU_EVENT(S, V),
    EMU_EVENT(S, MTE2),
    EMU_EVENT(S, MTE3),
    EMU_EVENT(V, S),
    EMU_EVENT(V, V),
    EMU_EVENT(V, MTE2),
    EMU_EVENT(V, MTE3),
    EMU_EVENT(MTE2, S),
    EMU_EVENT(MTE2, V),
    EMU_EVENT(MTE2, MTE3),
    EMU_EVENT(MTE3, S),
    EMU_EVENT(MTE3, V),
    EMU_EVENT(MTE3, MTE2),
};
#undef EMU_EVENT

template <HardEvent event>
void SetFlag(int32_t id, EMU_HERE) {
    set_flag(pipe_t(static_cast<int>(event) >> 4), pipe_t(static_cast<int>(event) & 15), id, where);
}

template <HardEvent event>
void WaitFlag(int32_t id, EMU_HERE) {
    wait_flag(pipe_t(static_cast<int>(event) >> 4), pipe_t(static_cast<int>(event) & 15), id,
              where);
}

template <pipe_t pipe>
void PipeBarrier(EMU_HERE) {
    pipe_barrier(pipe, where);
}

template <pipe_t from, pipe_t to>
struct TQueSync {
    void SetFlag(TEventID id, EMU_HERE) { set_flag(from, to, id, where); }
    void WaitFlag(TEventID id, EMU_HERE) { wait_flag(from, to, id, where); }
};

template <bool isAIVOnly = true>
void SyncAll(EMU_HERE) {
    emu::sync_all(0, {"SyncAll", where});
}

// The form that counts in memory needs a block there for each core.
template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& counters, const LocalTensor<int32_t>& room,
             int32_t cores = 0, EMU_HERE) {
    const emu::Call call{"SyncAll", where};
    const int64_t last = (cores ? cores : emu::core.count) * emu::kBlockBytes / 4 - 1;
    emu::check_bounds(counters.GetPhyAddr(), 4 * (last + 1), call);
    emu::scalar_access(room[last].place(), 4, emu::Access::write, call);
    emu::sync_all(cores, call);
}

// A signal from one core to another: a block of `signals` for each event and each core.

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& signals, const LocalTensor<int32_t>& room, int32_t block,
           int32_t event, EMU_HERE) {
    emu::signal_between_cores(signals, room, block, event, true, {"IBSet", where});
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& signals, const LocalTensor<int32_t>& room, int32_t block,
            int32_t event, EMU_HERE) {
    emu::signal_between_cores(signals, room, block, event, false, {"IBWait", where});
}

// In mode 0 the two make a SyncAll, which takes place at the wait.
template <uint8_t mode, pipe_t>
void CrossCoreSetFlag(uint16_t, EMU_HERE) {
    if (mode == 0) return emu::scalar_work("call", 1, {"CrossCoreSetFlag", where});
    emu::fail(emu::Flaw::unsupported, where, "CrossCoreSetFlag is supported in mode 0, not %d",
              mode);
}

template <uint8_t = 0, pipe_t = PIPE_S>
void CrossCoreWaitFlag(uint16_t, EMU_HERE) {
    emu::sync_all(0, {"CrossCoreWaitFlag", where});
}

enum class MemDsbT { ALL, DDR, UB, SEQ };

template <MemDsbT>
void DataSyncBarrier(EMU_HERE) {
    pipe_barrier(PIPE_ALL, where);
}

}  // namespace AscendC
