// The scratch that elementwise composite calls need on a 2201 core, in bytes.
//
// Most keep some copies of their input, each of at least one repeat. The counts are CANN's.
#pragma once

#include <algorithm>

#include "emu/host/scratch/units.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace emu::host::scratch {

struct Copies {
    uint32_t of_half, of_float;
    uint32_t saved_by_reuse = 0;  // if a float input may be overwritten

    uint32_t count(uint32_t element_bytes, bool reuses = false) const {
        return element_bytes == sizeof(float) ? of_float - reuses * saved_by_reuse : of_half;
    }

    void bounds(const ge::Shape& shape, uint32_t element_bytes, bool reuses, uint32_t& most,
                uint32_t& least) const {
        const uint32_t copies = count(element_bytes, reuses);
        least = copies * kRepeatBytes;
        most = std::max<uint32_t>(least, copies * shape.GetShapeSize() * element_bytes);
    }
};

}  // namespace emu::host::scratch

namespace AscendC {

#define EMU_BOUNDS(function, ...)                                                                  \
    inline void function(const ge::Shape& shape, uint32_t element_bytes, bool reuses,              \
                         uint32_t& most, uint32_t& least) {                                        \
        emu::host::scratch::Copies{__VA_ARGS__}.bounds(shape, element_bytes, reuses, most, least); \
    }
#define EMU_FACTOR(Call, ...)                                                            \
    inline void Get##Call##TmpBufferFactorSize(uint32_t element_bytes, uint32_t& copies, \
                                               uint32_t& extra_bytes) {                  \
        copies = emu::host::scratch::Copies{__VA_ARGS__}.count(element_bytes);           \
        extra_bytes = 0;                                                                 \
    }
#define EMU_COPIES(Call, ...) \
    EMU_BOUNDS(Get##Call##MaxMinTmpSize, __VA_ARGS__) EMU_FACTOR(Call, __VA_ARGS__)

// clang-format off
EMU_COPIES(Acos, 6, 2)      EMU_COPIES(Acosh, 2, 1)   EMU_COPIES(Asin, 6, 2)
EMU_COPIES(Asinh, 3, 3)     EMU_COPIES(Atan, 12, 5)   EMU_COPIES(Atanh, 4, 1)
EMU_COPIES(Ceil, 2, 1)      EMU_COPIES(Cos, 8, 3, 1)  EMU_COPIES(Cosh, 6, 2)
EMU_COPIES(Digamma, 16, 7, 1)  EMU_COPIES(Erf, 8, 3)  EMU_COPIES(Erfc, 16, 7)
EMU_COPIES(Floor, 2, 0)     EMU_COPIES(Fmod, 8, 1)    EMU_COPIES(Frac, 4, 0)
EMU_COPIES(GeGLU, 4, 0)     EMU_COPIES(Log, 0, 0)     EMU_COPIES(Log10, 0, 0)
EMU_COPIES(Sign, 3, 3)      EMU_COPIES(Sin, 8, 3, 1)  EMU_COPIES(Sinh, 4, 1)
EMU_COPIES(Tan, 10, 4)      EMU_COPIES(Tanh, 4, 1)    EMU_COPIES(Trunc, 2, 1)
EMU_COPIES(Xor, 1, 1)

EMU_BOUNDS(GetAxpyMaxMinTmpSize, 4, 0)        EMU_FACTOR(Axpy, 4, 1)
EMU_BOUNDS(GetLgammaMaxMinTmpSize, 26, 8, 1)  EMU_FACTOR(Lgamma, 13, 8)
EMU_BOUNDS(GetSigmoidMaxMinTmpSize, 1, 1)
EMU_BOUNDS(GetSiluTmpSize, 0, 0)
EMU_BOUNDS(GetSwishTmpSize, 0, 0)
EMU_FACTOR(Clamp, 1, 1)  EMU_FACTOR(Exp, 8, 3)  EMU_FACTOR(Log2, 2, 0)  EMU_FACTOR(SwiGLU, 6, 0)
// clang-format on

#undef EMU_COPIES
#undef EMU_FACTOR
#undef EMU_BOUNDS

}  // namespace AscendC

// The rest differ in their arguments, or keep copies of another width than the input's.
namespace AscendC {

inline void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most,
                                   uint32_t& least, bool reuses = false) {
    emu::host::scratch::Copies{6, 0}.bounds(shape, element_bytes, reuses, most, least);
}

inline void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& shape,
                                  uint32_t element_bytes, bool reuses, uint32_t& most,
                                  uint32_t& least) {
    emu::host::scratch::Copies{1, 0}.bounds(shape, element_bytes, reuses, most, least);
}

inline bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses,
                                uint32_t& most, uint32_t& least) {
    const uint32_t floats = emu::host::scratch::Copies{4, 3, 1}.count(element_bytes, reuses);
    emu::host::scratch::Copies{0, floats}.bounds(shape, sizeof(float), false, most, least);
    return true;
}

inline void GetLog2MaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool,
                                 uint32_t& most, uint32_t& least) {
    const uint32_t floats = element_bytes == 2;
    emu::host::scratch::Copies{0, floats}.bounds(shape, sizeof(float), false, most, least);
}

inline void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most,
                                 uint32_t& least) {
    emu::host::scratch::Copies{0, 3}.bounds(shape, sizeof(float), false, most, least);
}

inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes) {
    uint32_t most, least;
    GetGeluMaxMinTmpSize(shape, element_bytes, most, least);
    return most;
}

inline uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t element_bytes) {
    return GetGeluMaxTmpSize(ge::Shape(), element_bytes);
}

// One byte for each element.
inline void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool,
                                  uint32_t& most, uint32_t& least) {
    least = element_bytes == sizeof(float) ? 64 : 128;
    most = std::max<uint32_t>(least, shape.GetShapeSize());
}

inline void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most,
                                        uint32_t& least) {
    least = 2 * emu::host::scratch::kRepeatBytes;
    most = std::max(least, emu::host::scratch::whole_blocks(2 * shape.GetShapeSize()));
}

inline void GetPowerTmpBufferFactorSize(bool base_is_tensor, bool exponent_is_tensor,
                                        bool is_integer, uint32_t element_bytes, uint32_t& copies,
                                        uint32_t& extra_bytes) {
    const uint32_t for_scalar = !(base_is_tensor && exponent_is_tensor);
    copies = is_integer ? 6 + for_scalar : element_bytes == sizeof(float) ? 4 + for_scalar : 14;
    extra_bytes = is_integer ? 0 : emu::host::scratch::kRepeatBytes;
}

// A shape of [1] stands for a scalar.
inline void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool is_integer,
                                  uint32_t element_bytes, bool, uint32_t& most, uint32_t& least) {
    const auto is_tensor = [](const ge::Shape& s) {
        return s.GetDimNum() != 1 || s.GetDim(0) != 1;
    };
    uint32_t copies, extra_bytes;
    GetPowerTmpBufferFactorSize(is_tensor(base), is_tensor(exponent), is_integer, element_bytes,
                                copies, extra_bytes);
    const uint32_t lanes = 64;  // it computes in 32 bits
    const uint32_t elements = (is_tensor(base) ? base : exponent).GetShapeSize();
    least = copies * lanes * element_bytes + extra_bytes;
    most = copies * std::max(lanes, elements) * element_bytes + extra_bytes;
}

inline void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }

}  // namespace AscendC
