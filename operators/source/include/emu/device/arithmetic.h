// Elementwise arithmetic. Reals are computed in float, and rounded after each instruction.
#pragma once

#include "emu/device/lanes.h"

namespace emu {

template <typename T>
using Wide = std::conditional_t<kIsReal<T> && sizeof(T) == 2, float, T>;

}  // namespace emu

#define EMU_BINARY(Name, expression)                                                             \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
              int32_t count, EMU_HERE) {                                                         \
        const emu::Call call{#Name, where};                                                      \
        const emu::Lanes lanes = emu::counted(sizeof(T), count, call);                           \
        emu::map_lanes(                                                                          \
            #Name, call, lanes, [](emu::Wide<T> a, emu::Wide<T> b) { return expression; },       \
            emu::View(dst, lanes), emu::View(src0, lanes), emu::View(src1, lanes));              \
    }                                                                                            \
    template <typename T, bool isSetMask = true>                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
              emu::Mask mask, uint8_t repeats, const BinaryRepeatParams& p, EMU_HERE) {          \
        const emu::Call call{#Name, where};                                                      \
        const emu::Lanes lanes = emu::masked(sizeof(T), mask, repeats, isSetMask, call);         \
        emu::map_lanes(                                                                          \
            #Name, call, lanes, [](emu::Wide<T> a, emu::Wide<T> b) { return expression; },       \
            emu::View(dst, lanes, {p.dstBlkStride, p.dstRepStride}),                             \
            emu::View(src0, lanes, {p.src0BlkStride, p.src0RepStride}),                          \
            emu::View(src1, lanes, {p.src1BlkStride, p.src1RepStride}));                         \
    }

namespace AscendC {

EMU_BINARY(Add, a + b)
EMU_BINARY(Sub, a - b)
EMU_BINARY(Mul, a* b)

}  // namespace AscendC
