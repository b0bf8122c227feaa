// The device's keywords, element types and sizes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>

#include "emu/device/constants.h"
#include "emu/machine.h"

#define __aicore__
#define __global__
#define __vector__
#define __host__
#define __aiv__
#define __gm__
#define __ubuf__
#define __kfc_workspace__
#define __tiling_data_ptr__
#define __BLOCK_LOCAL__
#define __forceinline__ inline
#define __schedmode__(mode)
#define GM_ADDR uint8_t*

#ifndef likely
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#endif

#if defined(__aarch64__) && __GNUC__ < 13
using half = __fp16;
#else
using half = _Float16;
#endif
using float16_t = half;
using float32_t = float;

struct bfloat16_t {
    uint16_t bits;

    bfloat16_t() = default;
    constexpr bfloat16_t(float value) : bits(nearest(value)) {}
    constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

private:
    static constexpr uint16_t nearest(float value) {
        const auto wide = std::bit_cast<uint32_t>(value);
        return value != value ? wide >> 16 | 0x40 : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
    }
};
#define __bf16 bfloat16_t

namespace AscendC {

using ::bfloat16_t;
using ::half;

// In a tensor, two share a byte, the first in its low half.
struct int4b_t {
    int8_t value;

    int4b_t() = default;
    constexpr int4b_t(int whole) : value(static_cast<int8_t>(whole << 4) >> 4) {}
    constexpr operator int() const { return value; }
};

enum class TPosition {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    MAX,
};
using QuePosition = TPosition;
enum class Hardware { GM, UB, L1, L0A, L0B, L0C };

template <typename A, typename B>
using IsSameType = std::is_same<A, B>;

template <bool condition, typename A, typename B>
using Conditional = std::conditional<condition, A, B>;

template <typename T, typename... Those>
constexpr bool SupportType() {
    return (std::is_same_v<T, Those> || ...);
}

template <typename T>
using PrimT = T;

namespace Std {

using std::bool_constant, std::integral_constant, std::true_type, std::false_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_base_of, std::is_convertible, std::is_same, std::is_same_v;
using std::is_integral, std::is_integral_v, std::is_floating_point, std::is_floating_point_v;
using std::tuple, std::make_tuple, std::get, std::tuple_size, std::tuple_element;

}  // namespace Std
}  // namespace AscendC

using AscendC::int4b_t;

namespace emu {

// An element of what Compare writes and Select reads. The lowest bit of a byte is its first.
enum Bit : bool {};

template <typename T>
inline constexpr int64_t kBits = 8 * sizeof(T);
template <>
inline constexpr int64_t kBits<int4b_t> = 4;
template <>
inline constexpr int64_t kBits<Bit> = 1;

template <typename T>
constexpr int64_t bytes_of(int64_t elements) {
    return (elements * kBits<T> + 7) >> 3;
}

template <typename T>
inline constexpr bool kIsReal =
    AscendC::SupportType<std::remove_cv_t<T>, half, bfloat16_t, float, double>();

// An argument that takes its type from the tensors, whatever type it is written in.
template <typename T>
using Like = std::type_identity_t<T>;

template <typename T>
T element(const uint8_t* bytes, int64_t index) {
    if constexpr (kBits<T> < 8) {
        const uint64_t bit = index * kBits<T>;
        return static_cast<T>(bytes[bit / 8] >> bit % 8 & ((1 << kBits<T>)-1));
    } else {
        T value;
        std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
        return value;
    }
}

template <typename T>
void set_element(uint8_t* bytes, int64_t index, T value) {
    if constexpr (kBits<T> < 8) {
        const uint64_t bit = index * kBits<T>, ones = (1 << kBits<T>)-1;
        bytes[bit / 8] = (bytes[bit / 8] & ~(ones << bit % 8)) | (value & ones) << bit % 8;
    } else {
        std::memcpy(bytes + index * sizeof(T), &value, sizeof(T));
    }
}

}  // namespace emu
