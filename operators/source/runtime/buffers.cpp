// Buffers in UB, and the checks on every access to them.
#include <cstdarg>

#include "cores.h"

namespace emu {
namespace {

constexpr size_t kListedBuffers = 256, kListedHazards = 32;
constexpr const char* kPipeNames[] = {"MTE2", "V", "MTE3", "S"};

bool is_same(Where a, Where b) { return a.line() == b.line() && a.file_name() == b.file_name(); }

bool is_new_hazard(Where where, Where other) {
    for (const Hazard& known : machine->hazards) {
        if (is_same(known.where, where) && is_same(known.other, other)) return false;
    }
    return machine->hazards.size() < kListedHazards;
}

// The compiler orders the scalar unit with every pipe, and vector instructions with each other.
// A pipe starts its instructions in order, which is enough unless the earlier one writes.
bool is_race(Pipe pipe, bool writes, const Order::Conflict& earlier) {
    if (pipe == Pipe::scalar) return !machine->has_auto_sync;
    if (pipe != earlier.pipe) return true;
    return pipe == Pipe::vector && earlier.wrote && !writes && !machine->has_auto_sync;
}

// The trace waits as if the missing flag were there, so that a race never looks fast.
[[gnu::noinline]] void resolve(Pipe pipe, bool writes, const Order::Conflict& earlier, Call call) {
    if (is_race(pipe, writes, earlier) && is_new_hazard(call.where, earlier.where)) {
        char text[1024];
        std::snprintf(text, sizeof text,
                      "%s %s UB on %s, and nothing waits for the %s on %s at %s:%u", call.name,
                      writes ? "writes" : "reads", kPipeNames[static_cast<int>(pipe)],
                      earlier.wrote ? "write" : "read", kPipeNames[static_cast<int>(earlier.pipe)],
                      earlier.where.file_name(), earlier.where.line());
        machine->hazards.push_back({call.where, earlier.where, text});
    }
    if (earlier.pipe != pipe) drain(pipe, earlier.pipe, call);
}

// Sources that are the same bytes in every repeat are read once, and so never conflict in banks.
bool is_one_read(const Operand& a, const Operand& b) {
    return a.place.address == b.place.address && a.block_stride == b.block_stride &&
           (a.runs == 1 || a.pitch_bytes == b.pitch_bytes);
}

[[noreturn]] void overrun(const Place& place, int64_t bytes, bool writes, Call call) {
    const char* verb = writes ? "writes" : "reads";
    if (place.end < 0) {
        fail(Flaw::overrun, call.where, "%s %s a LocalTensor that has no buffer", call.name, verb);
    }
    const int64_t offset = place.address - place.begin;
    fail(Flaw::overrun, call.where,
         "%s %s bytes %ld to %ld of the UB buffer from %s:%u, which has %d", call.name, verb,
         offset, offset + bytes, place.origin.file_name(), place.origin.line(),
         place.end - place.begin);
}

}  // namespace

void hazard(Where where, const char* format, ...) {
    if (!is_new_hazard(where, {})) return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    machine->hazards.push_back({where, {}, text});
}

void touch(Pipe pipe, const Operand& operand, bool writes, Call call) {
    const auto& [place, runs, run_bytes, last_bytes, pitch, block_stride, alignment] = operand;
    const int64_t before_last = runs > 1 ? (runs - 2) * pitch + run_bytes : 0;
    const int64_t bytes = std::max((runs - 1) * pitch + last_bytes, before_last);
    if (runs <= 0 || bytes <= 0) return;
    if (place.address < place.begin || place.address + bytes > place.end) {
        overrun(place, bytes, writes, call);
    }
    if (place.address & (alignment - 1)) {
        fail(Flaw::misaligned, call.where,
             "%s starts at byte %ld of the UB buffer from %s:%u, which is no multiple of %d",
             call.name, place.address - place.begin, place.origin.file_name(), place.origin.line(),
             alignment);
    }
    const auto access = [&](int64_t begin, int64_t size) {
        running(call).order.access(pipe, begin, begin + size, writes, call.where,
                                   [&](const Order::Conflict& earlier) {
                                       if (earlier.pipe == Pipe::scalar)
                                           return;  // done before this was issued
                                       if (earlier.pipe == pipe && machine->has_auto_sync) return;
                                       resolve(pipe, writes, earlier, call);
                                   });
    };
    if (pitch <= whole_blocks(run_bytes)) return access(place.address, bytes);
    for (int64_t run = 0; run < runs; ++run) {
        access(place.address + run * pitch, run + 1 < runs ? run_bytes : last_bytes);
    }
}

// A platform reports UB less the bytes that it keeps back, which a kernel may use all the same.
int64_t ub_bytes() { return chip().ub_bytes + 256; }

Place place_buffer(int64_t address, int64_t bytes, Call call) {
    const int64_t end = address + whole_blocks(bytes);
    if (address < 0 || end < address || end > ub_bytes()) {
        fail(Flaw::ub_full, call.where, "%s needs UB up to byte %ld, and there are %ld", call.name,
             end, ub_bytes());
    }
    const Place place{address, static_cast<int32_t>(address), static_cast<int32_t>(end), -1,
                      call.where};
    machine->buffers_end = std::max(machine->buffers_end, end);
    bool is_new = machine->buffers.size() < kListedBuffers;
    for (size_t n = 0; is_new && n < machine->buffers.size(); ++n) {
        const Place& known = machine->buffers[n];
        is_new = known.begin != place.begin || known.end != place.end;
    }
    if (is_new) machine->buffers.push_back(place);
    return place;
}

Place slot_buffer(Place room, Call call) {
    std::vector<Slot>& slots = running(call).slots;
    room.origin = call.where;
    // A pool that is reset in a loop hands out the same buffers again.
    for (Slot& slot : slots) {
        const bool is_again = slot.place.begin == room.begin && slot.place.end == room.end &&
                              room.end > room.begin && is_same(slot.place.origin, call.where);
        if (is_again) return slot.is_free = true, slot.place;
    }
    room.slot = slots.size();
    return slots.emplace_back(Slot{room}).place;
}

Place next_buffer(int64_t bytes, Call call) {
    Core& own = running(call);
    if (own.pipe_buffers++ >= kMostBuffers) {
        fail(Flaw::broken_rule, call.where, "a TPipe holds at most %d buffers", kMostBuffers);
    }
    const Place place = place_buffer(own.buffers_end, bytes, call);
    own.buffers_end = place.end;
    return slot_buffer(place, call);
}

Place spare_ub(Call call) {
    const int32_t begin = running(call).buffers_end;
    return {begin, begin, static_cast<int32_t>(ub_bytes()), -1, call.where};
}

Place place_at(uint64_t pointer, Call call) {
    const int64_t address = static_cast<int32_t>(pointer);
    for (const Slot& slot : running(call).slots) {
        const Place& buffer = slot.place;
        if (buffer.begin <= address && address < buffer.end)
            return buffer + (address - buffer.begin);
    }
    return {address, 0, static_cast<int32_t>(ub_bytes()), -1, call.where};
}

void check_bounds(const Place& place, int64_t bytes, Call call) {
    if (place.address < place.begin || place.address + bytes > place.end) {
        overrun(place, bytes, false, call);
    }
}

int64_t buffers_end() { return machine->buffers_end; }

void release_buffers() {
    if (!machine->running) return;
    machine->running->slots.clear();
    machine->running->buffers_end = machine->running->pipe_buffers = 0;
}

void vector(const Instruction& instruction, std::initializer_list<Operand> writes,
            std::initializer_list<Operand> reads, Call call) {
    running(call).order.begin_instruction(Pipe::vector);
    for (const Operand& operand : reads) touch(Pipe::vector, operand, false, call);
    for (const Operand& operand : writes) touch(Pipe::vector, operand, true, call);
    record_vector(instruction, writes, reads, call);
}

void record_vector(const Instruction& instruction, std::initializer_list<Operand> writes,
                   std::initializer_list<Operand> reads, Call call) {
    // Banks repeat every 16 blocks within each 64 KiB, so that is all that an address decides.
    uint32_t placement = 0;
    int64_t strides = 0, operands = 0;
    const auto place = [&](const Operand& operand) {
        const int64_t address = operand.place.address;
        placement |= (address / kBlockBytes % 16 | address >> 16 << 4) % 256 << 8 * operands;
        strides |= int64_t{operand.block_stride & 0xFFFF} << 16 * operands++;
    };
    if (writes.size()) place(*writes.begin());
    for (auto read = reads.begin(); read != reads.end() && operands < 3; ++read) {
        if (read == reads.begin() || !is_one_read(*read, *reads.begin())) place(*read);
    }
    const int64_t is_count_form = std::exchange(running(call).is_count_form, false);
    record(call, Pipe::vector, instruction.name, instruction.item_bytes, instruction.repeats,
           strides | operands << 48 | is_count_form << 50, placement);
}

}  // namespace emu
