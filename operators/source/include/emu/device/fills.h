// Calls that fill a tensor: with a scalar, a progression, or copies of another's elements.
#pragma once

#include "emu/device/composite.h"

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

struct CopyRepeatParams {
    CopyRepeatParams() = default;
    CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,
                     uint16_t src_repeat)
        : dstStride(dst_block),
          srcStride(src_block),
          dstRepeatSize(dst_repeat),
          srcRepeatSize(src_repeat) {}

    uint16_t dstStride = 1, srcStride = 1, dstRepeatSize = 8, srcRepeatSize = 8;
};

}  // namespace AscendC

namespace emu {

template <typename T>
void duplicate(Call call, const Lanes& lanes, const AscendC::LocalTensor<T>& dst, Strides strides,
               T scalar) {
    map_lanes("Duplicate", call, lanes, [=] { return scalar; }, View(dst, lanes, strides));
}

// Each repeat goes on from the one before, as if all of its lanes had been live.
template <typename T>
void number_lanes(Call call, const Lanes& lanes, const AscendC::LocalTensor<T>& dst,
                  Strides strides, Wide<T> first) {
    int64_t made = 0;
    const auto next = [&] {
        const int64_t n = made++;
        return first +
               static_cast<Wide<T>>(n / lanes.width * lanes.in_a_repeat() + n % lanes.width);
    };
    map_lanes("CreateVecIndex", call, lanes, next, View(dst, lanes, strides));
}

inline void fill_with_item(uint8_t* to, const uint8_t* item, int64_t item_bytes, int64_t count) {
    uint64_t bits;
    std::memcpy(&bits, item, item_bytes);
    for (int64_t n = 0; n < count; ++n) std::memcpy(to + n * item_bytes, &bits, item_bytes);
}

}  // namespace emu

namespace AscendC {

template <typename T>
void Duplicate(const LocalTensor<T>& dst, emu::Like<T> scalar, int32_t count, EMU_HERE) {
    const emu::Call call{"Duplicate", where};
    emu::duplicate(call, emu::counted(sizeof(T), count, call), dst, {}, scalar);
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, emu::Like<T> scalar, emu::Mask mask, uint8_t repeats,
               uint16_t dstBlkStride, uint8_t dstRepStride, EMU_HERE) {
    const emu::Call call{"Duplicate", where};
    const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, isSetMask, call);
    emu::duplicate(call, lanes, dst, {dstBlkStride, dstRepStride}, scalar);
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, emu::Like<T> first, uint32_t count, EMU_HERE) {
    const emu::Call call{"CreateVecIndex", where};
    emu::number_lanes(call, emu::counted(sizeof(T), count, call), dst, {}, first);
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, emu::Like<T> first, emu::Mask mask, uint8_t repeats,
                    uint16_t dstBlkStride, uint8_t dstRepStride, EMU_HERE) {
    const emu::Call call{"CreateVecIndex", where};
    const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, true, call);
    emu::number_lanes(call, lanes, dst, {dstBlkStride, dstRepStride}, first);
}

// The scalar unit writes one block. Adds makes the rest of a repeat from it, then the other
// repeats.
template <typename T>
void ArithProgression(const LocalTensor<T>& dst, emu::Like<T> first, emu::Like<T> step,
                      int32_t count, EMU_HERE) {
    const emu::Call call{"ArithProgression", where};
    const emu::Lanes lanes = emu::counted(sizeof(T), count, call);
    const int64_t in_a_block = emu::kBlockBytes / sizeof(T);
    for (int64_t n = 0; n < std::min<int64_t>(count, in_a_block); ++n) {
        emu::scalar_access(dst[n].place(), sizeof(T), emu::Access::write, call);
    }
    const int64_t additions = emu::ceil_div(lanes.width, in_a_block) - 1 + lanes.repeats - 1;
    const emu::Operand all = emu::first_of(dst, count);
    for (int64_t n = 0; n < additions; ++n) emu::vector({"Adds", sizeof(T), 1}, {all}, {all}, call);
    for (int64_t n = 0; emu::core.has_values && n < count; ++n) {
        using Wide = emu::Wide<T>;
        emu::set_element<T>(dst.data(), n, Wide(first) + Wide(n) * Wide(step));
    }
}

template <typename T>
void Arange(const LocalTensor<T>& dst, emu::Like<T> first, emu::Like<T> step, int32_t count,
            EMU_HERE) {
    ArithProgression(dst, first, step, count, where);
}

// Each repeat reads 8 elements and fills a block with each.
template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats,
          const BrcbRepeatParams& params, EMU_HERE) {
    const emu::Lanes lanes = emu::unmasked(sizeof(T), repeats);
    const emu::View target(dst, lanes, {params.dstBlkStride, params.dstRepStride});
    emu::vector({"Brcb", sizeof(T), repeats}, {target.operand(lanes)},
                {emu::first_of(src, 8 * repeats)}, {"Brcb", where});
    for (int repeat = 0; emu::core.has_values && repeat < repeats; ++repeat) {
        uint8_t items[8][sizeof(T)];
        std::memcpy(items, src[8 * repeat].data(), sizeof items);
        for (int n = 0; n < 8; ++n) {
            emu::fill_with_item(target.block(repeat, n), items[n], sizeof(T),
                                emu::kBlockBytes / sizeof(T));
        }
    }
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, emu::Mask mask, uint8_t repeats,
          const CopyRepeatParams& params, EMU_HERE) {
    const emu::Call call{"Copy", where};
    const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, isSetMask, call);
    const auto copy = [&](int64_t row, emu::Strides to, emu::Strides from) {
        const int64_t elements = row * emu::kBlockBytes / sizeof(T);
        emu::map_lanes(
            "Copy", call, lanes, [](T a) { return a; },
            emu::View(dst[elements * params.dstRepeatSize], lanes, to),
            emu::View(src[elements * params.srcRepeatSize], lanes, from));
    };
    const auto [dst_block, src_block, dst_repeat, src_repeat] = params;
    if (!emu::core.registers->is_counter_mode) {
        return copy(0, {dst_block, dst_repeat}, {src_block, src_repeat});
    }
    // For this call alone, the counter is the length of each repeat.
    for (int row = 0; row < repeats; ++row) {
        copy(row, {dst_block, 8 * dst_block}, {src_block, 8 * src_block});
    }
}

// Stretches one axis of length 1, in one or two dimensions.
template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, const emu::Scratch& scratch = {}, EMU_HERE) {
    static_assert(0 <= axis && axis < dim && dim <= 2, "Broadcast takes one or two dimensions");
    const emu::Call call{"Broadcast", where};
    const int64_t rows = dim == 2 ? dstShape[0] : 1, columns = dstShape[dim - 1];
    const int64_t src_rows = dim == 2 ? srcShape[0] : 1, src_columns = srcShape[dim - 1];
    if ((src_rows != rows && src_rows != 1) || (src_columns != columns && src_columns != 1)) {
        emu::fail(emu::Flaw::broken_rule, where, "Broadcast cannot stretch %ld x %ld to %ld x %ld",
                  src_rows, src_columns, rows, columns);
    }
    const auto record = [&](const emu::Recipe& recipe, int64_t count) {
        emu::expand(recipe, sizeof(T), count, emu::first_of(dst, rows * columns),
                    {emu::first_of(src, src_rows * src_columns)}, scratch, call);
    };
    const int64_t padded_columns = emu::whole_blocks(columns * sizeof(T)) / sizeof(T);
    if (src_columns != columns) record({{{"Brcb"}}}, src_rows * emu::kBlockBytes / sizeof(T));
    record({{{"Copy"}}}, rows * padded_columns);
    if (rows > 1 && padded_columns != columns) record({{{"GatherMask"}}}, rows * padded_columns);
    // From the end, so that it works in place.
    for (int64_t row = rows; emu::core.has_values && row--;) {
        const uint8_t* const from = src[row % src_rows * src_columns].data();
        uint8_t* const to = dst[row * columns].data();
        if (src_columns == columns) std::memmove(to, from, columns * sizeof(T));
        if (src_columns != columns) emu::fill_with_item(to, from, sizeof(T), columns);
    }
}

template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>
void BroadCast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, const emu::Scratch& scratch = {}, EMU_HERE) {
    Broadcast<T, dim, axis>(dst, src, dstShape, srcShape, scratch, where);
}

}  // namespace AscendC
