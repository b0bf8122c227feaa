// Which elements a vector instruction handles, and where they lie in each of its tensors.
//
// A repeat is 8 blocks. Lane j of repeat r is in block r * repeat_stride + j / lanes_in_a_block *
// block_stride. A count form is one instruction over as many repeats as its count needs.
#pragma once

#include "emu/device/tensors.h"

// Opens a list that a macro was given in parentheses.
#define EMU_LIST(...) __VA_ARGS__

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat,
                      uint8_t src_repeat, bool /*halfBlock*/ = false)
        : dstBlkStride(dst_block),
          srcBlkStride(src_block),
          dstRepStride(dst_repeat),
          srcRepStride(src_repeat) {}

    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block,
                       uint8_t dst_repeat, uint8_t src0_repeat, uint8_t src1_repeat)
        : dstBlkStride(dst_block),
          src0BlkStride(src0_block),
          src1BlkStride(src1_block),
          dstRepStride(dst_repeat),
          src0RepStride(src0_repeat),
          src1RepStride(src1_repeat) {}

    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

}  // namespace AscendC

namespace emu {

// A mask argument: the first so many lanes, or a bit for each.
struct Mask {
    template <typename Whole>
        requires(!std::is_pointer_v<Whole> && std::is_convertible_v<Whole, uint64_t>)
    Mask(Whole lanes) : count(lanes) {}
    Mask(const uint64_t* words) : bits(words) {}

    uint64_t count = 0;
    const uint64_t* bits = nullptr;
};

struct Lanes {
    int64_t item_bytes;  // Of the widest type, which sets the lanes of a repeat.
    int64_t repeats = 0;
    int64_t width = 0;       // Up to the last live lane of a repeat.
    int64_t last_width = 0;  // The same in the last repeat.
    bool has_holes = false;
    uint64_t mask[2] = {};

    int64_t in_a_repeat() const { return kRepeatBytes >> __builtin_ctzll(item_bytes); }
    int64_t width_of(int64_t repeat) const { return repeat + 1 < repeats ? width : last_width; }
    int64_t span() const { return repeats ? (repeats - 1) * in_a_repeat() + last_width : 0; }
    bool is_live(int64_t lane) const { return !has_holes || mask[lane / 64] >> lane % 64 & 1; }
};

// Those of a count form, which leaves normal mode and a full mask behind.
Lanes counted(int64_t item_bytes, int64_t count, Call);

// Those of a mask form. Unless it `sets_mask`, it takes the core's.
Lanes masked(int64_t item_bytes, Mask, int64_t repeats, bool sets_mask, Call);

// Every lane of so many repeats, for an instruction that ignores the mask.
inline Lanes unmasked(int64_t item_bytes, int64_t repeats) {
    return {item_bytes, repeats, kRepeatBytes / item_bytes, kRepeatBytes / item_bytes};
}

void check_range(const char* what, int64_t value, int64_t least, int64_t most, Call);

// In blocks, from start to start. By default the elements follow each other.
struct Strides {
    int64_t block = 1, repeat = -1;
};

// Where an instruction's lanes lie in one tensor.
struct Spread {
    Place place;
    int64_t item_bits, block_bytes, repeat_bytes;

    Spread(const Place& start, int64_t bits, const Lanes& lanes, Strides strides = {});

    Operand operand(const Lanes&) const;
    uint8_t* block(int64_t repeat, int64_t number) const {
        return core.ub + place.address + repeat * repeat_bytes + number * block_bytes;
    }
    void read_repeat(int64_t repeat, int64_t width, void* packed) const;
};

template <typename T>
struct View : Spread {
    View(const AscendC::LocalTensor<T>& tensor, const Lanes& lanes, Strides strides = {})
        : Spread(tensor.place(), kBits<T>, lanes, strides) {}
};

// Computes `count` packed elements. It is all that is compiled anew for each call and type.
struct Loop {
    void (*run)(const void* function, uint8_t* out, const uint8_t* const* in, int64_t count);
    const void* function;
};

template <typename Function, typename Out, typename... Ins>
[[gnu::flatten]] void run_loop(const void* erased, uint8_t* out, const uint8_t* const* in,
                               int64_t count) {
    [&]<size_t... k>(std::index_sequence<k...>) {
        Function function = *static_cast<const Function*>(erased);
        [[maybe_unused]] const uint8_t* const sources[] = {in[k]..., nullptr};
        for (int64_t n = 0; n < count; ++n) {
            set_element(out, n, static_cast<Out>(function(element<Ins>(sources[k], n)...)));
        }
    }(std::index_sequence_for<Ins...>{});
}

using Sources = std::initializer_list<const Spread*>;

// Computes each live lane of `dst` from the same lane of up to three sources. A repeat reads all
// of its lanes before it writes any, as tensors may overlap.
void compute_lanes(const Lanes&, Loop, const Spread& dst, Sources);

// The same as one instruction: checked, recorded, and computed if the run has values.
void issue_lanes(const char* priced_as, Call, const Lanes&, Loop, const Spread& dst, Sources);

template <typename Function, typename Out, typename... Ins>
void map_lanes(const char* priced_as, Call call, const Lanes& lanes, const Function& function,
               const View<Out>& dst, const View<Ins>&... sources) {
    issue_lanes(priced_as, call, lanes, {run_loop<Function, Out, Ins...>, &function}, dst,
                {&sources...});
}

// What the count form and the mask form of a call come down to.
struct Form {
    Call call;
    Lanes lanes;
    Strides dst{}, src0{}, src1{};
};

inline Form count_form(Call call, int64_t item_bytes, int64_t count) {
    return {call, counted(item_bytes, count, call)};
}

inline Form strided(Call call, const Lanes& lanes, const AscendC::UnaryRepeatParams& p) {
    return {call, lanes, {p.dstBlkStride, p.dstRepStride}, {p.srcBlkStride, p.srcRepStride}};
}

inline Form strided(Call call, const Lanes& lanes, const AscendC::BinaryRepeatParams& p) {
    return {call,
            lanes,
            {p.dstBlkStride, p.dstRepStride},
            {p.src0BlkStride, p.src0RepStride},
            {p.src1BlkStride, p.src1RepStride}};
}

template <typename Params>
Form mask_form(Call call, int64_t item_bytes, Mask mask, int64_t repeats, bool sets_mask,
               const Params& params) {
    return strided(call, masked(item_bytes, mask, repeats, sets_mask, call), params);
}

template <typename... Types>
inline constexpr int64_t kWidestBytes = std::max({sizeof(Types)...});

// Reals are computed in float, and rounded after each instruction.
template <typename T>
using Wide = std::conditional_t<kIsReal<T> && sizeof(T) == 2, float, T>;

}  // namespace emu
