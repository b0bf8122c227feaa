// The mask register, and the lanes that it and an instruction's arguments leave live.
#include "emu/device/lanes.h"

#include "cores.h"

namespace emu {
namespace {

Lanes first_lanes(int64_t item_bytes, int64_t count) {
    Lanes lanes{item_bytes};
    const int shift =
        std::countr_zero<uint64_t>(kRepeatBytes) - std::countr_zero<uint64_t>(item_bytes);
    lanes.repeats = (count + (1 << shift) - 1) >> shift;
    lanes.width = std::min<int64_t>(count, 1 << shift);
    lanes.last_width = count - ((lanes.repeats - 1) << shift);
    return lanes;
}

uint64_t low_bits(int64_t count) {
    return count <= 0 ? 0 : ~0ull >> std::max<int64_t>(64 - count, 0);
}

}  // namespace

Lanes counted(int64_t item_bytes, int64_t count, Call call) {
    if (count < 0)
        fail(Flaw::broken_rule, call.where, "%s is given a count of %ld", call.name, count);
    Registers& registers = running(call).registers;
    registers.is_counter_mode = false;
    registers.mask[0] = registers.mask[1] = ~0ull;
    return first_lanes(item_bytes, count);
}

Lanes masked(int64_t item_bytes, Mask mask, int64_t repeats, bool sets_mask, Call call) {
    Registers& registers = running(call).registers;
    Lanes lanes{item_bytes};
    const int64_t most = std::min<int64_t>(lanes.in_a_repeat(), 128);
    if (sets_mask && mask.bits) {
        registers.mask[0] = mask.bits[0], registers.mask[1] = most > 64 ? mask.bits[1] : 0;
    } else if (sets_mask && registers.is_counter_mode) {
        registers.mask[0] = mask.count, registers.mask[1] = 0;
    } else if (sets_mask) {
        if (mask.count > static_cast<uint64_t>(most)) {
            fail(Flaw::broken_rule, call.where,
                 "%s is given a mask of %ld, and a repeat has %ld lanes", call.name,
                 static_cast<int64_t>(mask.count), most);
        }
        registers.mask[0] = low_bits(mask.count), registers.mask[1] = low_bits(mask.count - 64);
    }
    if (registers.is_counter_mode)
        return first_lanes(item_bytes, static_cast<uint32_t>(registers.mask[0]));

    const uint64_t low = registers.mask[0] & low_bits(most),
                   high = registers.mask[1] & low_bits(most - 64);
    const int64_t width = high ? 64 + std::bit_width(high) : std::bit_width(low);
    const bool has_holes = std::popcount(low) + std::popcount(high) < width;
    return {item_bytes, width ? repeats : 0, width, width, has_holes, {low, high}};
}

}  // namespace emu
