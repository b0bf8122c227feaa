// Calls that pick elements: by offset, or by a pattern of bits.
#pragma once

#include "emu/device/lanes.h"

namespace AscendC {

struct GatherRepeatParams {
    GatherRepeatParams() = default;
    GatherRepeatParams(uint8_t block, uint8_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint8_t dstBlkStride = 1, dstRepStride = 8;
};

struct GatherMaskParams {
    GatherMaskParams() = default;
    GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t repeat, uint8_t pattern_repeat)
        : src0BlockStride(block),
          repeatTimes(repeats),
          src0RepeatStride(repeat),
          src1RepeatStride(pattern_repeat) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };

}  // namespace AscendC

namespace emu {

// The lanes are elements, or whole blocks. Their offsets follow each other, and count bytes.
void gather(const char* priced_as, const Lanes&, const Spread& dst, const Place& src,
            int64_t base_bytes, const Place& offsets, Call);

// A tensor of bits, or else one of the seven fixed patterns.
struct Pattern {
    template <typename U>
    Pattern(const AscendC::LocalTensor<U>& tensor) : bits(&tensor.place()) {}
    Pattern(uint8_t number) : fixed(number) {}

    const Place* bits = nullptr;
    int fixed = 0;
};

// Returns how many elements it kept.
uint64_t gather_by_pattern(const Place& dst, const Place& src, int64_t item_bytes, Pattern,
                           bool is_counted, uint32_t count, const AscendC::GatherMaskParams&, Call);

}  // namespace emu

namespace AscendC {

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count, EMU_HERE) {
    const emu::Call call{"Gather", where};
    const emu::Lanes lanes = emu::counted(sizeof(T), count, call);
    emu::gather("Gather", lanes, emu::View(dst, lanes), src.place(), base, offsets.place(), call);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, emu::Mask mask, uint8_t repeats,
            uint16_t dstRepStride, EMU_HERE) {
    const emu::Call call{"Gather", where};
    const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, true, call);
    emu::gather("Gather", lanes, emu::View(dst, lanes, {1, dstRepStride}), src.place(), base,
                offsets.place(), call);
}

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& offsets, uint8_t repeats,
             const GatherRepeatParams& params, EMU_HERE) {
    const emu::Lanes blocks = emu::unmasked(emu::kBlockBytes, repeats);
    const emu::Spread target(dst.place(), 8 * emu::kBlockBytes, blocks,
                             {params.dstBlkStride, params.dstRepStride});
    emu::gather("Gatherb", blocks, target, src.place(), 0, offsets.place(), {"Gatherb", where});
}

// If `is_counted`, each repeat is `count` elements long. Otherwise it is 256 bytes.
template <typename T, typename U, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                bool is_counted, uint32_t count, const GatherMaskParams& params, uint64_t& kept,
                EMU_HERE) {
    kept = emu::gather_by_pattern(dst.place(), src.place(), sizeof(T), pattern, is_counted, count,
                                  params, {"GatherMask", where});
}

template <typename T, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool is_counted, uint32_t count, const GatherMaskParams& params, uint64_t& kept,
                EMU_HERE) {
    kept = emu::gather_by_pattern(dst.place(), src.place(), sizeof(T), pattern, is_counted, count,
                                  params, {"GatherMask", where});
}

}  // namespace AscendC
