// The lanes that the mask register and an instruction's arguments leave live, and their values.
#include "emu/device/lanes.h"

#include "cores.h"

namespace emu {
namespace {

constexpr int kMostSources = 3;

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

// How far so many lanes reach from the start of their repeat.
int64_t reach(const Spread& spread, int64_t width) {
    const int64_t bytes = (width * spread.item_bits + 7) >> 3;
    if (bytes <= kBlockBytes) return bytes;
    const int64_t full_blocks = (bytes - 1) / kBlockBytes;
    return std::max(bytes + full_blocks * (spread.block_bytes - kBlockBytes), kBlockBytes);
}

bool is_packed(const Spread& spread, const Lanes& lanes) {
    const bool repeats_abut = lanes.width == lanes.in_a_repeat() &&
                              spread.repeat_bytes * 8 == lanes.width * spread.item_bits;
    return spread.block_bytes == kBlockBytes && (lanes.repeats == 1 || repeats_abut);
}

// Whether one pass from the front reads each element of `source` before it is written over.
bool stays_ahead(const Spread& source, const Spread& dst, int64_t count) {
    const int64_t lead_bits = 8 * (source.place.address - dst.place.address);
    return lead_bits >= count * dst.item_bits || -lead_bits >= count * source.item_bits ||
           (lead_bits >= 0 && source.item_bits >= dst.item_bits);
}

void write_repeat(const Spread& dst, const Lanes& lanes, int64_t repeat, const uint8_t* packed) {
    const int64_t bits = dst.item_bits, end = lanes.width_of(repeat) * bits;
    for (int64_t bit = 0, step; bit < end; bit += step) {
        const int64_t in_block = bit % (8 * kBlockBytes);
        const int64_t whole_bytes = std::min(end - bit, 8 * kBlockBytes - in_block) / 8;
        step = lanes.has_holes || !whole_bytes ? bits : 8 * whole_bytes;
        if (lanes.has_holes && !lanes.is_live(bit / bits)) continue;
        uint8_t* const target = dst.block(repeat, bit / (8 * kBlockBytes)) + in_block / 8;
        if (step >= 8) {
            std::memcpy(target, packed + bit / 8, step / 8);
        } else {
            const int own = low_bits(bits) << bit % 8;
            *target = (*target & ~own) | (packed[bit / 8] & own);
        }
    }
}

}  // namespace

void check_range(const char* what, int64_t value, int64_t least, int64_t most, Call call) {
    if (least <= value && value <= most) return;
    fail(Flaw::broken_rule, call.where, "%s takes %s from %ld to %ld, not %ld", call.name, what,
         least, most, value);
}

Lanes counted(int64_t item_bytes, int64_t count, Call call) {
    if (count < 0)
        fail(Flaw::broken_rule, call.where, "%s is given a count of %ld", call.name, count);
    running(call).is_count_form = true;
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

Spread::Spread(const Place& start, int64_t bits, const Lanes& lanes, Strides strides)
    : place(start),
      item_bits(bits),
      block_bytes(strides.block * kBlockBytes),
      repeat_bytes(strides.repeat < 0 ? lanes.in_a_repeat() * bits >> 3
                                      : strides.repeat * kBlockBytes) {}

Operand Spread::operand(const Lanes& lanes) const {
    return {place,
            lanes.repeats,
            reach(*this, lanes.width),
            reach(*this, lanes.last_width),
            repeat_bytes,
            static_cast<int32_t>(block_bytes / kBlockBytes)};
}

void Spread::read_repeat(int64_t repeat, int64_t width, void* packed) const {
    const int64_t bytes = ceil_div(width * item_bits, 8);
    for (int64_t at = 0; at < bytes; at += kBlockBytes) {
        std::memcpy(static_cast<uint8_t*>(packed) + at, block(repeat, at / kBlockBytes),
                    std::min(kBlockBytes, bytes - at));
    }
}

void compute_lanes(const Lanes& lanes, Loop loop, const Spread& dst, Sources sources) {
    const uint8_t* in[kMostSources];
    bool is_one_pass = !lanes.has_holes && is_packed(dst, lanes);
    for (int n = 0; const Spread* source : sources) {
        is_one_pass &= is_packed(*source, lanes) && stays_ahead(*source, dst, lanes.span());
        in[n++] = source->block(0, 0);
    }
    if (is_one_pass) return loop.run(loop.function, dst.block(0, 0), in, lanes.span());

    uint8_t packed[kMostSources][kRepeatBytes], results[kRepeatBytes];
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        for (int n = 0; const Spread* source : sources) {
            source->read_repeat(repeat, lanes.width_of(repeat), packed[n]);
            in[n] = packed[n], ++n;
        }
        loop.run(loop.function, results, in, lanes.width_of(repeat));
        write_repeat(dst, lanes, repeat, results);
    }
}

void issue_lanes(const char* priced_as, Call call, const Lanes& lanes, Loop loop, const Spread& dst,
                 Sources sources) {
    const auto issue = [&](std::initializer_list<Operand> reads) {
        vector({priced_as, static_cast<int32_t>(lanes.item_bytes), lanes.repeats},
               {dst.operand(lanes)}, reads, call);
    };
    const auto read = [&](int n) { return sources.begin()[n]->operand(lanes); };
    switch (sources.size()) {
        case 0: issue({}); break;
        case 1: issue({read(0)}); break;
        case 2: issue({read(0), read(1)}); break;
        default: issue({read(0), read(1), read(2)});
    }
    if (core.has_values) compute_lanes(lanes, loop, dst, sources);
}

}  // namespace emu
