// Compare writes a bit for each element, and Select chooses by those bits.
#pragma once

#include "emu/device/lanes.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace emu {

template <typename T>
bool holds(AscendC::CMPMODE mode, T a, T b) {
    // For each mode, a bit for each outcome: unordered, less, equal, greater.
    static constexpr uint8_t kOutcomes[] = {0b0010, 0b1000, 0b0100, 0b0110, 0b1100, 0b1011};
    return kOutcomes[static_cast<int>(mode)] >> ((a < b) + 2 * (a == b) + 3 * (a > b)) & 1;
}

template <typename U>
View<Bit> bits_of(const AscendC::LocalTensor<U>& tensor, const Lanes& lanes, Strides strides = {}) {
    return {tensor.template ReinterpretCast<Bit>(), lanes, strides};
}

// A comparison handles whole repeats: it drops the rest of a count, and ignores a mask. Its bits
// follow each other, whatever the strides of `dst`.
inline Form whole_repeats(Call call, int64_t item_bytes, uint32_t count) {
    return {call, unmasked(item_bytes, count * item_bytes / kRepeatBytes)};
}

template <typename T, typename U>
void compare(const Form& form, const AscendC::LocalTensor<U>& dst,
             const AscendC::LocalTensor<T>& src0, const AscendC::LocalTensor<T>& src1,
             AscendC::CMPMODE mode) {
    const auto function = [=](Wide<T> a, Wide<T> b) { return holds(mode, a, b); };
    map_lanes("Compare", form.call, form.lanes, function, bits_of(dst, form.lanes),
              View(src0, form.lanes, form.src0), View(src1, form.lanes, form.src1));
}

template <typename T, typename U>
void compare(const Form& form, const AscendC::LocalTensor<U>& dst,
             const AscendC::LocalTensor<T>& src, Wide<T> scalar, AscendC::CMPMODE mode) {
    const auto function = [=](Wide<T> a) { return holds(mode, a, scalar); };
    map_lanes("CompareScalar", form.call, form.lanes, function, bits_of(dst, form.lanes),
              View(src, form.lanes, form.src0));
}

// The first mode uses the bits of one repeat in every repeat. The others read on, and pass an
// operand through the library's own part of UB.
template <typename U>
View<Bit> chooser(const Form& form, const AscendC::LocalTensor<U>& bits, AscendC::SELMODE mode) {
    if (mode == AscendC::SELMODE::VSEL_CMPMASK_SPR) return bits_of(bits, form.lanes, {1, 0});
    if (buffers_end() > AscendC::TMP_UB_OFFSET) {
        hazard(form.call.where,
               "Select in this mode writes to UB from byte %u, and the buffers reach byte %ld",
               AscendC::TMP_UB_OFFSET, buffers_end());
    }
    return bits_of(bits, form.lanes);
}

template <typename T, typename U>
void select(const Form& form, const AscendC::LocalTensor<T>& dst,
            const AscendC::LocalTensor<U>& bits, const AscendC::LocalTensor<T>& src0,
            const AscendC::LocalTensor<T>& src1, AscendC::SELMODE mode) {
    const auto function = [](T a, T b, Bit takes_a) { return takes_a ? a : b; };
    map_lanes("Select", form.call, form.lanes, function, View(dst, form.lanes, form.dst),
              View(src0, form.lanes, form.src0), View(src1, form.lanes, form.src1),
              chooser(form, bits, mode));
}

template <typename T, typename U>
void select(const Form& form, const AscendC::LocalTensor<T>& dst,
            const AscendC::LocalTensor<U>& bits, const AscendC::LocalTensor<T>& src, T scalar,
            AscendC::SELMODE mode) {
    const auto function = [=](T a, Bit takes_a) { return takes_a ? a : scalar; };
    map_lanes("Select", form.call, form.lanes, function, View(dst, form.lanes, form.dst),
              View(src, form.lanes, form.src0), chooser(form, bits, mode));
}

}  // namespace emu

#define EMU_COMPARISON(Name, Second, Params)                                                       \
    template <typename T, typename U>                                                              \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const Second& src1,           \
              CMPMODE mode, uint32_t count, EMU_HERE) {                                            \
        emu::compare(emu::whole_repeats({#Name, where}, sizeof(T), count), dst, src0, src1, mode); \
    }                                                                                              \
    template <typename T, typename U, bool isSetMask = true>                                       \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const Second& src1,           \
              CMPMODE mode, emu::Mask, uint8_t repeats, const Params& params, EMU_HERE) {          \
        const emu::Lanes lanes = emu::unmasked(sizeof(T), repeats);                                \
        emu::compare(emu::strided({#Name, where}, lanes, params), dst, src0, src1, mode);          \
    }

#define EMU_SELECT(Second)                                                                         \
    template <typename T, typename U>                                                              \
    void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, \
                const Second& src1, SELMODE mode, uint32_t count, EMU_HERE) {                      \
        emu::select(emu::count_form({"Select", where}, sizeof(T), count), dst, bits, src0, src1,   \
                    mode);                                                                         \
    }                                                                                              \
    template <typename T, typename U, bool isSetMask = true>                                       \
    void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, \
                const Second& src1, SELMODE mode, emu::Mask mask, uint8_t repeats,                 \
                const BinaryRepeatParams& params, EMU_HERE) {                                      \
        emu::select(                                                                               \
            emu::mask_form({"Select", where}, sizeof(T), mask, repeats, isSetMask, params), dst,   \
            bits, src0, src1, mode);                                                               \
    }

namespace AscendC {

EMU_COMPARISON(Compare, LocalTensor<T>, BinaryRepeatParams)
EMU_COMPARISON(CompareScalar, emu::Like<T>, UnaryRepeatParams)
EMU_COMPARISON(Compares, emu::Like<T>, UnaryRepeatParams)

EMU_SELECT(LocalTensor<T>)
EMU_SELECT(emu::Like<T>)

}  // namespace AscendC

#undef EMU_COMPARISON
#undef EMU_SELECT
