// The state of a launch: its cores, its memory and its trace.
#pragma once

#include <ucontext.h>

#include <memory>

#include "global_memory.h"
#include "order.h"
#include "recorder.h"

namespace emu {

struct Flag {
    Counts finished{};
    int pending = 0;  // Sets less waits. A wait may be issued ahead of its set, on another pipe.
    Call waiter{};
};

struct Slot {
    Place place;
    bool is_free = true;
    Flag filled{}, freed{};
};

inline constexpr int kEventIds = 8;
inline constexpr int kEvents = kPipes * kPipes * kEventIds;
inline constexpr int64_t kScalarLineBytes = 64;

// What starts afresh for each block.
struct Block {
    int64_t index = 0;
    Registers registers;
    std::array<Flag, kEvents> events{};
    std::vector<Slot> slots;
    int64_t pipe_buffers = 0, buffers_end = 0;
    std::vector<uintptr_t> cached_lines;  // The scalar unit's data cache, direct-mapped.
    int64_t moved_bytes = 0;
    bool is_count_form = false;  // Of the vector instruction that comes next.
    Where awaited_read;          // The last step, if it was a scalar read of UB that had to wait.
    Lane lane;
    int64_t awaited_cores = 0;     // While it waits in SyncAll.
    const bool* signal = nullptr;  // While it waits in IBSet or IBWait,
    bool awaited_signal = false;   // for this value.
    Call pause{};
};

// A core has a stack of its own, so that SyncAll can stop it while the others catch up.
struct Core : Block {
    uint8_t* ub;
    uint8_t* stack;
    Order order{ub_bytes()};
    ucontext_t context{};
};

struct Hazard {
    Where where, other;
    std::string message;
};

struct Machine {
    GlobalMemory memory;
    Recorder recorder;
    Core* running = nullptr;
    std::vector<Hazard> hazards;
    std::vector<Place> buffers;
    std::map<uintptr_t, int64_t> line_writers;  // Of scalar stores, since the last barrier.
    std::map<const void*, bool> signals;  // Kept apart from memory, so that every run has them.
    int64_t scalar_reads = 0, buffers_end = 0;
    const bool stops_at_read = !item("stop_at_read").words.empty();
    const bool has_auto_sync = item("auto_sync").number();
};

extern Machine* machine;

inline Core& running(Call call) {
    if (!machine->running)
        fail(Flaw::broken_rule, call.where, "%s is called outside the kernel", call.name);
    return *machine->running;
}

inline Recorder::Uses& record(Call call, Pipe pipe, const char* kind, int32_t subject,
                              int64_t first = 0, int64_t second = 0, uint32_t placement = 0) {
    const Step step{call.where, kind, {first, second}, subject, static_cast<int32_t>(pipe)};
    Core& own = running(call);
    own.awaited_read = {};
    return machine->recorder.add(own.lane, step, placement);
}

// Checks some bytes of UB, and makes the pipe's current instruction wait for their last user.
void touch(Pipe, const Operand&, bool writes, Call);

// Adds an instruction whose operands have been touched to the trace.
void record_vector(const Instruction&, std::initializer_list<Operand> writes,
                   std::initializer_list<Operand> reads, Call);

}  // namespace emu
