// Which elements a vector instruction handles, and where they lie in each of its tensors.
//
// A repeat is 8 blocks. Lane j of repeat r is in block r * repeat_stride + j / lanes_in_a_block *
// block_stride. A count form is one instruction over as many repeats as its count needs.
#pragma once

#include "emu/device/tensors.h"

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat,
                      uint8_t src_repeat)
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
    int64_t width = 0,
            last_width = 0;  // Up to the last live lane: in a repeat, and in the last one.
    bool has_holes = false;
    uint64_t mask[2] = {};

    int64_t in_a_repeat() const { return kRepeatBytes / item_bytes; }
    int64_t width_of(int64_t repeat) const { return repeat + 1 < repeats ? width : last_width; }
    bool is_live(int64_t lane) const { return !has_holes || mask[lane / 64] >> lane % 64 & 1; }
};

// Those of a count form, which leaves normal mode and a full mask behind.
Lanes counted(int64_t item_bytes, int64_t count, Call);

// Those of a mask form. Unless it `sets_mask`, it takes the core's.
Lanes masked(int64_t item_bytes, Mask, int64_t repeats, bool sets_mask, Call);

// In blocks, from start to start. By default the elements follow each other.
struct Strides {
    int64_t block = 1, repeat = -1;
};

template <typename T>
class View {
public:
    View(const AscendC::LocalTensor<T>& tensor, const Lanes& lanes, Strides strides = {})
        : place_(tensor.place()),
          lanes_(lanes),
          block_bytes_(strides.block * kBlockBytes),
          repeat_bytes_(strides.repeat < 0 ? bytes_of<T>(lanes.in_a_repeat())
                                           : strides.repeat * kBlockBytes) {}

    Operand operand() const {
        return {place_,
                lanes_.repeats,
                reach(lanes_.width),
                reach(lanes_.last_width),
                repeat_bytes_,
                static_cast<int32_t>(block_bytes_ / kBlockBytes)};
    }

    T get(int64_t repeat, int64_t lane) const {
        return element<T>(block(repeat, lane), lane % kInABlock);
    }
    void set(int64_t repeat, int64_t lane, T value) const {
        set_element(block(repeat, lane), lane % kInABlock, value);
    }

private:
    static constexpr uint64_t kInABlock = 8 * kBlockBytes / kBits<T>;

    uint8_t* block(int64_t repeat, uint64_t lane) const {
        return core.ub + place_.address + repeat * repeat_bytes_ + lane / kInABlock * block_bytes_;
    }

    // How far so many lanes reach from the start of their repeat.
    int64_t reach(int64_t width) const {
        if (width <= 0) return 0;
        const int64_t full_blocks = (width - 1) / kInABlock;
        const int64_t in_last = bytes_of<T>(width - full_blocks * kInABlock);
        return std::max(full_blocks * block_bytes_ + in_last, full_blocks ? kBlockBytes : 0);
    }

    Place place_;
    const Lanes& lanes_;
    int64_t block_bytes_, repeat_bytes_;
};

// One instruction that computes each live lane of `dst` from the same lane of its sources.
// A repeat reads all of its lanes before it writes any, as tensors may overlap.
template <typename Out, typename Function, typename... Ins>
void map_lanes(const char* priced_as, Call call, const Lanes& lanes, Function function,
               const View<Out>& dst, const View<Ins>&... sources) {
    vector({priced_as, static_cast<int32_t>(lanes.item_bytes), lanes.repeats}, {dst.operand()},
           {sources.operand()...}, call);
    if (!core.has_values) return;
    Out results[kRepeatBytes];
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        const int64_t width = lanes.width_of(repeat);
        for (int64_t lane = 0; lane < width; ++lane) {
            results[lane] = static_cast<Out>(function(sources.get(repeat, lane)...));
        }
        for (int64_t lane = 0; lane < width; ++lane) {
            if (lanes.is_live(lane)) dst.set(repeat, lane, results[lane]);
        }
    }
}

}  // namespace emu
