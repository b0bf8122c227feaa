// Sums and extremes: of pairs, of blocks, of repeats, and of a whole tensor.
#pragma once

#include "emu/device/lanes.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

}  // namespace AscendC

namespace emu {

// A tensor of half or float, which is all that a reduction or a sort takes.
struct Reals {
    template <typename T>
    Reals(const AscendC::LocalTensor<T>& tensor)
        : place(tensor.place()),
          item_bytes(sizeof(T)),
          is_legal(AscendC::SupportType<T, half, float>()) {}

    void check(Call call) const {
        if (!is_legal) fail(Flaw::broken_rule, call.where, "%s takes half or float", call.name);
    }

    Place place;
    int64_t item_bytes;
    bool is_legal;
};

enum class Group { pair, block, repeat };

struct Reduction {
    AscendC::ReduceType type;
    Group group;
    AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
};

// The stride of `dst` counts the results of one repeat.
void reduce_groups(const Reduction&, const Reals& dst, const Reals& src, Mask, int64_t repeats,
                   bool sets_mask, int64_t dst_stride, Strides src_strides, Call);

// The scalar unit waits for the result and writes it to dst[0], and perhaps its index to dst[1].
void reduce_all(AscendC::ReduceType, const Reals& dst, const Reals& src, const Reals& scratch,
                const Lanes&, Strides, bool gives_index, Call);

}  // namespace emu

// Mind the order: only the Whole reductions take the mask before the repeats.
#define EMU_WHOLE_REDUCE(Name, type)                                                               \
    template <typename T, bool isSetMask = true>                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, emu::Mask mask,                \
              int32_t repeats, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,   \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, EMU_HERE) {                      \
        emu::reduce_groups({ReduceType::type, emu::Group::repeat, order}, dst, src, mask, repeats, \
                           isSetMask, dstRepStride, {srcBlkStride, srcRepStride}, {#Name, where}); \
    }

#define EMU_PART_REDUCE(Name, type, group)                                                         \
    template <typename T, bool isSetMask = true>                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,               \
              emu::Mask mask, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,    \
              EMU_HERE) {                                                                          \
        emu::reduce_groups({ReduceType::type, emu::Group::group}, dst, src, mask, repeats,         \
                           isSetMask, dstRepStride, {srcBlkStride, srcRepStride}, {#Name, where}); \
    }

// The newer spelling of both.
#define EMU_TYPED_REDUCE(Name, group)                                                            \
    template <ReduceType type, typename T, typename U, bool isSetMask = true>                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, emu::Mask mask,              \
              int32_t repeats, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, EMU_HERE) {                    \
        emu::reduce_groups({type, emu::Group::group, order}, dst, src, mask, repeats, isSetMask, \
                           dstRepStride, {srcBlkStride, srcRepStride}, {#Name, where});          \
    }

#define EMU_REDUCE_ALL(Name, type)                                                                 \
    template <typename T, bool isSetMask = true>                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, \
              int32_t count, bool calIndex = false, EMU_HERE) {                                    \
        const emu::Call call{#Name, where};                                                        \
        const emu::Lanes lanes = emu::counted(sizeof(T), count, call);                             \
        emu::reduce_all(ReduceType::type, dst, src, scratch, lanes, {}, calIndex, call);           \
    }                                                                                              \
    template <typename T>                                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, \
              emu::Mask mask, int32_t repeats, int32_t srcRepStride, bool calIndex = false,        \
              EMU_HERE) {                                                                          \
        const emu::Call call{#Name, where};                                                        \
        const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, true, call);                \
        emu::reduce_all(ReduceType::type, dst, src, scratch, lanes, {1, srcRepStride}, calIndex,   \
                        call);                                                                     \
    }

namespace AscendC {

EMU_WHOLE_REDUCE(WholeReduceSum, SUM)
EMU_WHOLE_REDUCE(WholeReduceMax, MAX)
EMU_WHOLE_REDUCE(WholeReduceMin, MIN)
EMU_PART_REDUCE(BlockReduceSum, SUM, block)
EMU_PART_REDUCE(BlockReduceMax, MAX, block)
EMU_PART_REDUCE(BlockReduceMin, MIN, block)
EMU_PART_REDUCE(PairReduceSum, SUM, pair)
EMU_TYPED_REDUCE(ReduceRepeat, repeat)
EMU_TYPED_REDUCE(ReduceDataBlock, block)
EMU_TYPED_REDUCE(ReducePairElem, pair)
EMU_REDUCE_ALL(ReduceSum, SUM)
EMU_REDUCE_ALL(ReduceMax, MAX)
EMU_REDUCE_ALL(ReduceMin, MIN)

template <typename T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
                     int32_t mask, int32_t /*dstBlkStride*/, int32_t srcBlkStride,
                     int32_t dstRepStride, int32_t srcRepStride, EMU_HERE) {
    emu::reduce_groups({ReduceType::SUM, emu::Group::repeat}, dst, src, mask, repeats, isSetMask,
                       dstRepStride, {srcBlkStride, srcRepStride}, {"RepeatReduceSum", where});
}

// These read what the last reduction of repeats found over all of them.

template <typename T>
T GetAccVal(EMU_HERE) {
    emu::scalar_reads_result({"GetAccVal", where});
    return emu::core.registers->reduced;
}

// The register itself, whose low half is a float.
inline int64_t GetAccVal(EMU_HERE) { return std::bit_cast<uint32_t>(GetAccVal<float>(where)); }

template <typename T>
T GetReduceRepeatSumSpr(EMU_HERE) {
    return GetAccVal<T>(where);
}

// The index comes as its integer bits.
template <typename T>
void GetReduceMaxMinCount(T& value, T& index, EMU_HERE) {
    value = GetAccVal<T>(where);
    std::memcpy(&index, &emu::core.registers->reduced_index, sizeof index);
}

template <typename T>
void GetReduceRepeatMaxMinSpr(T& value, T& index, EMU_HERE) {
    GetReduceMaxMinCount(value, index, where);
}

}  // namespace AscendC

#undef EMU_WHOLE_REDUCE
#undef EMU_PART_REDUCE
#undef EMU_TYPED_REDUCE
#undef EMU_REDUCE_ALL
