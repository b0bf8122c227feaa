// Runs a launch's blocks, and stops them for each other at SyncAll, IBSet and IBWait.
#include "launch.h"

#include "cores.h"

namespace emu {

Current core;
Machine* machine;

namespace {

constexpr int64_t kStackBytes = 16 << 20, kMostBlocks = 65535;

ucontext_t scheduler;
void (*kernel_body)(void*);
void* kernel_closure;

Core* new_core() {
    constexpr int64_t k4GiB = int64_t{1} << 32;
    const auto reserve = reinterpret_cast<uintptr_t>(map_memory(0, 0, 2 * k4GiB));
    auto* ub = reinterpret_cast<uint8_t*>(ceil_div(reserve, k4GiB) * k4GiB);
    mprotect(ub, ub_bytes(), PROT_READ | PROT_WRITE);
    return new Core{{}, ub, map_memory(0, kStackBytes, 2 * kStackBytes)};
}

void start(Core& own, int64_t index) {
    static_cast<Block&>(own) = {};
    own.index = index;
    if (core.has_values) fill_with_junk(own.ub, ub_bytes());
    getcontext(&own.context);
    own.context.uc_stack = {own.stack, 0, kStackBytes};
    own.context.uc_link = &scheduler;
    makecontext(&own.context, [] { kernel_body(kernel_closure); }, 0);
}

// Runs a core until it waits for others or ends. Both drain its pipes.
void resume(Core& own) {
    machine->running = &own;
    core.ub = own.ub, core.registers = &own.registers;
    block_idx = progress.core = core.index = own.index;
    own.awaited_cores = 0, own.signal = nullptr;
    swapcontext(&scheduler, &own.context);
    for (const Flag& flag : own.events) {
        if (flag.pending >= 0) continue;
        fail(Flaw::deadlock, flag.waiter.where, "deadlock: %s waits for a flag that is never set",
             flag.waiter.name);
    }
    own.order.finish_all();
    machine->running = nullptr;
    progress.core = -1;
}

void check_all_arrived(const std::vector<Core*>& waiting) {
    for (const Core* own : waiting) {
        if (own->awaited_cores == std::ssize(waiting)) continue;
        progress.core = own->index;
        fail(Flaw::deadlock, own->pause.where, "deadlock: %s waits for %ld cores, and %zu reach it",
             own->pause.name, own->awaited_cores, waiting.size());
    }
}

Core* take_signalled(std::vector<Core*>& blocked) {
    const auto found = std::find_if(blocked.begin(), blocked.end(),
                                    [](Core* own) { return *own->signal == own->awaited_signal; });
    if (found == blocked.end()) {
        const Core& first = *blocked.front();
        progress.core = first.index;
        fail(Flaw::deadlock, first.pause.where, "deadlock: %s waits for an %s that no core reaches",
             first.pause.name, first.awaited_signal ? "IBSet" : "IBWait");
    }
    Core* const own = *found;
    blocked.erase(found);
    return own;
}

}  // namespace

void sync_all(int64_t cores, Call call) {
    Core& own = running(call);
    own.awaited_cores = cores ? cores : core.count;
    own.pause = call;
    if (own.awaited_cores > chip().cores) {
        fail(Flaw::deadlock, call.where, "deadlock: %s waits for %ld cores, and the chip has %ld",
             call.name, own.awaited_cores, chip().cores);
    }
    record(call, Pipe::scalar, "call", 0, 1);
    own.lane.recent.push_back(kBarrier);
    ++own.lane.barriers;
    swapcontext(&own.context, &scheduler);
}

void pass_signal(const void* gm, bool raises, Call call) {
    Core& own = running(call);
    if (core.count > chip().cores) {
        fail(Flaw::deadlock, call.where,
             "deadlock: %s needs all %ld blocks to run at once, and the chip has %ld cores",
             call.name, core.count, chip().cores);
    }
    check_bounds(gm, kBlockBytes, call);
    // The trace cannot hold a wait for one other core. It has a look at the signal, and a store.
    for (int n = 0; n < 2; ++n) record(call, Pipe::scalar, "gm_access", 0, 1, 0, true);
    bool& signal = machine->signals[gm];
    if (signal == raises) {
        own.signal = &signal, own.awaited_signal = !raises, own.pause = call;
        swapcontext(&own.context, &scheduler);
    }
    signal = raises;
}

Nodes run_blocks(int64_t count, void (*body)(void*), void* closure, Where where) {
    if (count < 1 || count > kMostBlocks) {
        fail(Flaw::broken_rule, where, "the block dim is %ld, outside 1 to %ld", count,
             kMostBlocks);
    }
    kernel_body = body, kernel_closure = closure;
    block_num = core.count = count;
    Nodes traces(count);
    std::vector<int64_t> passed(count);
    std::vector<Core*> waiting, blocked;
    const auto advance = [&](Core* own) {
        resume(*own);
        if (own->awaited_cores) return waiting.push_back(own), false;
        if (own->signal) return blocked.push_back(own), false;
        traces[own->index] = machine->recorder.close(own->lane);
        passed[own->index] = own->lane.barriers;
        return true;
    };
    // Where cores store to the same bytes, the two orders show whether that matters.
    const bool is_backwards = !item("backwards").words.empty();
    Core* spare = nullptr;
    for (int64_t n = 0; n < count; ++n) {
        Core* own = spare ? spare : new_core();
        start(*own, is_backwards ? count - 1 - n : n);
        spare = advance(own) ? own : nullptr;
        if (std::ssize(waiting) > chip().cores) check_all_arrived(waiting);
    }
    for (;;) {
        while (!blocked.empty()) advance(take_signalled(blocked));
        if (waiting.empty()) break;
        check_all_arrived(waiting);
        machine->line_writers.clear();
        for (Core* own : std::exchange(waiting, {})) advance(own);
    }
    // A core that a SyncAll left out is timed as if it had waited there with nothing to do.
    const int64_t barriers = *std::max_element(passed.begin(), passed.end());
    for (int64_t n = 0; n < count; ++n) {
        traces[n] = machine->recorder.with_barriers(traces[n], barriers - passed[n]);
    }
    return traces;
}

}  // namespace emu
