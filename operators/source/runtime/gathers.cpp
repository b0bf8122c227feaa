// Gathers. What they read or write depends on values, and their trace must not.
#include "emu/device/gathers.h"

#include "cores.h"

namespace emu {
namespace {

// A stray offset is harmless on the device while it stays in UB and its result goes unused.
[[gnu::cold]] void check_stray(const Place& src, int64_t address, int64_t bytes, Call call) {
    const int64_t offset = address - src.begin;
    if (address < 0 || address + bytes > ub_bytes()) {
        fail(Flaw::overrun, call.where,
             "%s reads bytes %ld to %ld of the UB buffer from %s:%u, which has %d", call.name,
             offset, offset + bytes, src.origin.file_name(), src.origin.line(),
             src.end - src.begin);
    }
    if (address % bytes) {
        fail(Flaw::misaligned, call.where,
             "%s is given an offset of %ld, which is no multiple of %ld", call.name,
             address - src.address, bytes);
    }
    hazard(call.where, "%s reads byte %ld of a UB buffer that has %d", call.name, offset,
           src.end - src.begin);
}

// Patterns 1 and 2 keep one of every two elements, 3 to 6 one of every four, and 7 all.
struct Period {
    int64_t length, phase;

    explicit Period(int pattern)
        : length(pattern < 3   ? 2
                 : pattern < 7 ? 4
                               : 1),
          phase(pattern < 3 ? pattern - 1 : (pattern - 3) % 4) {}
};

}  // namespace

void gather(const char* priced_as, const Lanes& lanes, const Spread& dst, const Place& src,
            int64_t base_bytes, const Place& offsets, Call call) {
    const int64_t bytes = lanes.item_bytes, in_a_block = kBlockBytes / bytes;
    // It is ordered as if it read as much as it writes, from the start of its source.
    const int64_t read_bytes =
        std::min(lanes.span() * bytes, std::max(src.end - src.address, bytes));
    vector({priced_as, static_cast<int32_t>(std::min<int64_t>(bytes, 8)), lanes.repeats},
           {dst.operand(lanes)}, {stretch(src, read_bytes), stretch(offsets, 4 * lanes.span())},
           call);
    for (int64_t repeat = 0; core.has_values && repeat < lanes.repeats; ++repeat) {
        uint32_t own[kRepeatBytes];
        const int64_t width = lanes.width_of(repeat);
        std::memcpy(own, core.ub + offsets.address + 4 * repeat * lanes.in_a_repeat(), 4 * width);
        for (int64_t lane = 0; lane < width; ++lane) {
            if (!lanes.is_live(lane)) continue;
            const int64_t address = static_cast<int32_t>(src.address + base_bytes + own[lane]);
            if (address < src.begin || address + bytes > src.end || address & (bytes - 1)) {
                check_stray(src, address, bytes, call);
            }
            uint8_t* const to =
                dst.block(repeat, lane * bytes / kBlockBytes) + (lane & (in_a_block - 1)) * bytes;
            std::memmove(to, core.ub + address, bytes);
        }
    }
}

uint64_t gather_by_pattern(const Place& dst, const Place& src, int64_t item_bytes, Pattern pattern,
                           bool is_counted, uint32_t count, const AscendC::GatherMaskParams& params,
                           Call call) {
    if (!pattern.bits) check_range("a pattern", pattern.fixed, 1, 7, call);
    const int64_t width = is_counted ? count : kRepeatBytes / item_bytes,
                  repeats = params.repeatTimes;
    Lanes lanes = counted(item_bytes, width, call);
    const Instruction instruction{"GatherMask", static_cast<int32_t>(item_bytes),
                                  repeats * lanes.repeats};
    lanes = {item_bytes, repeats, width, width};
    const Spread source(src, 8 * item_bytes, lanes,
                        {params.src0BlockStride, params.src0RepeatStride});
    const Spread bits(pattern.bits ? *pattern.bits : Place{}, 1, lanes,
                      {1, params.src1RepeatStride});
    const Period period(pattern.fixed);
    const auto for_each_kept = [&](auto visit) {
        for (int64_t repeat = 0; repeat < repeats; ++repeat) {
            for (int64_t lane = 0; lane < width; ++lane) {
                const bool is_kept = pattern.bits ? bool{element<Bit>(bits.block(repeat, 0), lane)}
                                                  : (lane & (period.length - 1)) == period.phase;
                const int64_t at = lane * item_bytes;
                if (is_kept) visit(source.block(repeat, at / kBlockBytes) + at % kBlockBytes);
            }
        }
    };
    int64_t kept = 0;
    if (pattern.bits) {
        touch(Pipe::vector, bits.operand(lanes), false, call);
        if (core.has_values) for_each_kept([&](const uint8_t*) { ++kept; });
        vector(instruction, {stretch(dst, std::max<int64_t>(kept, 1) * item_bytes)},
               {source.operand(lanes), bits.operand(lanes)}, call);
        scalar_reads_result(call);
    } else {
        kept = repeats * ceil_div(width - period.phase, period.length);
        vector(instruction, {stretch(dst, kept * item_bytes)}, {source.operand(lanes)}, call);
    }
    if (!core.has_values) return kept;
    std::vector<uint8_t> packed;
    for_each_kept(
        [&](const uint8_t* item) { packed.insert(packed.end(), item, item + item_bytes); });
    std::copy(packed.begin(), packed.end(), core.ub + dst.address);
    return kept;
}

}  // namespace emu
