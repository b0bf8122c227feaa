// Every access to global memory: copies, and the scalar unit's reads and writes.
#include "cores.h"

namespace emu {
namespace {

constexpr int64_t kMostBursts = 4095, kMostBurstBytes = (1 << 21) - 1;
constexpr int64_t kSectorBytes = 128, kSharedLineBytes = 512;

// The tensor that these bytes are in, or -1 for a struct that a launcher handed over in place.
int checked(const void* address, int64_t bytes, int64_t overhang, const char* verb, Call call) {
    const int number = machine->memory.near(address);
    if (number < 0) {
        if (reinterpret_cast<uintptr_t>(address) >= uintptr_t{1} << 22) return number;
        fail(Flaw::overrun, call.where, "%s %s a GlobalTensor that has no memory", call.name, verb);
    }
    const Tensor& tensor = machine->memory.tensors[number];
    const int64_t offset = static_cast<const uint8_t*>(address) - tensor.start;
    if (offset < 0 || offset + bytes > tensor.size_bytes + overhang) {
        fail(Flaw::overrun, call.where, "%s %s bytes %ld to %ld of %s, which has %ld", call.name,
             verb, offset, offset + bytes, tensor.name.c_str(), tensor.size_bytes);
    }
    return number;
}

void note_store(Tensor& tensor, int64_t offset, int64_t bytes, bool is_atomic) {
    const int64_t again = tensor.stored.add(offset, offset + bytes);
    if (!is_atomic) tensor.restored_bytes += again;
    const bool is_first = again < std::min(bytes, tensor.size_bytes - offset);
    tensor.adds_to_junk |= is_atomic && is_first && !tensor.has_contents;
}

// All of a copy but its data. `ub_bytes` is the room that a burst takes in UB.
void issue_copy(Pipe pipe, const Place& ub, const void* gm, const Bursts& bursts, int64_t ub_bytes,
                Call call) {
    const auto [count, bytes, gm_gap, ub_gap] = bursts;
    if (count > kMostBursts || bytes > kMostBurstBytes) {
        fail(Flaw::broken_rule, call.where,
             "%s moves %ld bursts of %ld bytes; the limits are %ld and %ld", call.name, count,
             bytes, kMostBursts, kMostBurstBytes);
    }
    Core& own = running(call);
    const bool is_load = pipe == Pipe::mte2;
    const int64_t pitch = bytes + gm_gap;
    // Rounding the last copy up to a block is common, and allocations leave room for it.
    const int number =
        checked(gm, count * pitch - gm_gap, kBlockBytes - 1, is_load ? "reads" : "writes", call);
    own.order.begin_instruction(pipe);
    touch(pipe, {ub, count, ub_bytes, ub_bytes, ub_bytes + ub_gap}, is_load, call);

    const auto address = static_cast<int64_t>(reinterpret_cast<uintptr_t>(gm));
    const int64_t steps = (number < 0 ? 0 : address) | (count > 1 ? pitch : 0) | kSectorBytes;
    Recorder::Uses& uses = record(call, pipe, "copy", number, count, bytes, steps & -steps);
    if (number < 0) return;
    const bool is_first = std::exchange(uses.last_core, own.index) != own.index;
    if (is_first && !own.lane.barriers && own.index < chip().cores) {
        uses.first_lines.push_back(address / kSharedLineBytes);
    }
    Tensor& tensor = machine->memory.tensors[number];
    const bool may_leave_l2 = 2 * tensor.size_bytes > chip().l2_bytes;
    const int64_t time = own.moved_bytes * std::min(core.count, chip().cores);
    own.moved_bytes += count * std::max(bytes, kSectorBytes);
    const int64_t runs = gm_gap ? count : 1, run_bytes = gm_gap ? bytes : count * bytes;
    for (int64_t run = 0; run < runs; ++run) {
        const int64_t offset = static_cast<const uint8_t*>(gm) - tensor.start + run * pitch;
        if (may_leave_l2) tensor.reuse.touch(offset, offset + run_bytes, time);
        if (is_load) tensor.loaded.add(offset, offset + run_bytes);
        if (!is_load) note_store(tensor, offset, run_bytes, own.registers.atomic);
    }
}

void pad(uint8_t* at, int64_t bytes, const void* value, int64_t item_bytes) {
    if (!value) return fill_with_junk(at, bytes);
    for (int64_t n = 0; n < bytes; ++n) at[n] = static_cast<const uint8_t*>(value)[n % item_bytes];
}

// From here on the trace may depend on data that a run without values does not have.
void note_read() {
    ++machine->scalar_reads;
    if (machine->stops_at_read) reply({{"needs_values", true}});
}

}  // namespace

void check_bounds(const void* gm, int64_t bytes, Call call) { checked(gm, bytes, 0, "uses", call); }

void load(const Place& to, const void* from, const Bursts& bursts, const Padding& padding,
          Call call) {
    const auto [item_bytes, left, right, value] = padding;
    if (!bursts.count || !bursts.bytes) return scalar_work("call", 1, call);
    if (std::max(left, right) > kBlockBytes) {
        fail(Flaw::broken_rule, call.where, "%s pads by %ld bytes; the limit is %ld", call.name,
             std::max(left, right), kBlockBytes);
    }
    const int64_t data_end = left + bursts.bytes, room = whole_blocks(data_end + right);
    issue_copy(Pipe::mte2, to, from, bursts, room, call);
    for (int64_t n = 0; core.has_values && n < bursts.count; ++n) {
        uint8_t* const burst = core.ub + to.address + n * (room + bursts.ub_gap_bytes);
        const int64_t offset = n * (bursts.bytes + bursts.gm_gap_bytes);
        std::memcpy(burst + left, static_cast<const uint8_t*>(from) + offset, bursts.bytes);
        // With no padding asked for, the rest of the block repeats the burst's first element.
        const void* filler = left || right ? value : burst;
        pad(burst, left, filler, item_bytes);
        pad(burst + data_end, room - data_end, filler, item_bytes);
    }
}

void store(void* to, const Place& from, const Bursts& bursts, Call call) {
    if (!bursts.count || !bursts.bytes) return scalar_work("call", 1, call);
    const int64_t room = whole_blocks(bursts.bytes);
    issue_copy(Pipe::mte3, from, to, bursts, room, call);
    const auto atomic = core.registers->atomic;
    for (int64_t n = 0; core.has_values && n < bursts.count; ++n) {
        uint8_t* const target =
            static_cast<uint8_t*>(to) + n * (bursts.bytes + bursts.gm_gap_bytes);
        const uint8_t* const burst = core.ub + from.address + n * (room + bursts.ub_gap_bytes);
        if (atomic) atomic(target, burst, bursts.bytes);
        if (!atomic) std::memcpy(target, burst, bursts.bytes);
    }
}

void fill_global(void* to, const void* item, int64_t item_bytes, int64_t count, Call call) {
    const Place spare = spare_ub(call);
    const int64_t bytes = count * item_bytes;
    if (!bytes) return scalar_work("call", 1, call);
    const int64_t room =
        std::clamp<int64_t>(spare.end - spare.begin, kBlockBytes, 255 * kRepeatBytes);
    const int64_t piece = std::min(room, bytes);
    drain(Pipe::vector, Pipe::mte3, call);
    vector({"Duplicate", static_cast<int32_t>(item_bytes), ceil_div(piece, kRepeatBytes)},
           {stretch(spare, piece)}, {}, call);
    if (core.has_values) pad(core.ub + spare.address, piece, item, item_bytes);
    drain(Pipe::mte3, Pipe::vector, call);
    for (int64_t done = 0; done < bytes; done += piece) {
        store(static_cast<uint8_t*>(to) + done, spare, {1, std::min(piece, bytes - done)}, call);
    }
    drain(Pipe::scalar, Pipe::mte3, call);
}

void* scalar_access(const Place& place, int64_t bytes, Access access, Call call) {
    running(call).order.begin_instruction(Pipe::scalar);
    touch(Pipe::scalar, stretch(place, bytes, 1), access != Access::read, call);
    if (access != Access::write) note_read();
    // The two reads of `a.GetValue(i) + b.GetValue(i)` wait together. The turns of a loop do not.
    Where& earlier = running(call).awaited_read;
    const bool is_second = earlier.line() && (earlier.line() != call.where.line() ||
                                              earlier.column() != call.where.column());
    const bool waits = access != Access::write && !is_second;
    record(call, Pipe::scalar, "ub_access", 0, 1, waits);
    if (waits) earlier = call.where;
    return core.ub + place.address;
}

void* scalar_access(const void* gm, int64_t bytes, Access access, Call call) {
    Core& own = running(call);
    const char* verb = access == Access::write ? "writes" : "reads";
    const int number = checked(gm, bytes, 0, verb, call);
    const uintptr_t line = reinterpret_cast<uintptr_t>(gm) / kScalarLineBytes;
    own.cached_lines.resize(chip().scalar_cache_bytes / kScalarLineBytes);
    const bool misses =
        std::exchange(own.cached_lines[line % own.cached_lines.size()], line) != line;
    record(call, Pipe::scalar, "gm_access", 0, 1, 0, misses);
    if (number < 0) return const_cast<void*>(gm);

    Tensor& tensor = machine->memory.tensors[number];
    const int64_t offset = static_cast<const uint8_t*>(gm) - tensor.start;
    if (access == Access::write || (access == Access::either && !tensor.has_contents)) {
        note_store(tensor, offset, bytes, false);
        // Each core writes whole lines back, so one core's line can undo another's store.
        if (misses &&
            machine->line_writers.try_emplace(line, own.index).first->second != own.index) {
            hazard(call.where,
                   "%s on two cores writes to the same %ld bytes of %s, and one "
                   "core's data cache may undo the other's store",
                   call.name, kScalarLineBytes, tensor.name.c_str());
        }
    } else {
        tensor.loaded.add(offset, offset + bytes);
        if (!tensor.has_values || tensor.stored.bytes()) note_read();
    }
    return const_cast<void*>(gm);
}

void scalar_work(const char* what, int64_t count, Call call) {
    record(call, Pipe::scalar, what, 0, count);
}

void scalar_reads_result(Call call) {
    drain(Pipe::scalar, Pipe::vector, call);
    note_read();
}

}  // namespace emu
